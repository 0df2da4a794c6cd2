package transport

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
)

// The exit statuses of the agent for wrong usage, and of ssh for its own failures.
const (
	wrongUsage = 2
	sshFailed  = 255
)

// SSH runs the system's ssh, so keys, jump hosts and known hosts are as the operator has set them up.
type SSH struct {
	// User and Port are left to ssh's configuration if they are not set.
	User string
	Port int
	Sudo bool
}

// arguments has no text of a user's in the part that the switch's shell reads.
func (c SSH) arguments(s *fabric.Device, operation string) ([]string, error) {
	destination, err := s.Destination()
	// Many run at once, so none may ask for a password.
	args := []string{"-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10", "-o", "ServerAliveInterval=5", "-o", "ServerAliveCountMax=3", "-o", "LogLevel=ERROR"}
	if c.User != "" {
		args = append(args, "-l", c.User)
	}
	if c.Port != 0 {
		args = append(args, "-p", strconv.Itoa(c.Port))
	}
	command := "ucentral-agent call " + operation
	if c.Sudo {
		command = "sudo -n " + command
	}
	return append(args, "--", destination, command), err
}

// errLost marks a failure after which the switch may have acted all the same.
var errLost = errors.New("ssh")

// Call implements Transport.
func (c SSH) Call(ctx context.Context, s *fabric.Device, operation string, order api.Order, answer any) error {
	args, err := c.arguments(s, operation)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	input, _ := json.Marshal(order) // it holds only text and numbers
	output, complaint := &bounded{room: maxAnswerBytes}, &bounded{room: 2000}
	command := exec.CommandContext(ctx, "ssh", args...)
	command.Stdin, command.Stdout, command.Stderr, command.WaitDelay = bytes.NewReader(input), output, complaint, time.Second
	err = command.Run()

	said := strings.TrimPrefix(strings.Join(strings.Fields(string(complaint.kept)), " "), "ucentral-agent: ")
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%w: %w", errLost, ctx.Err())
	case exited && exit.ExitCode() == sshFailed:
		return fmt.Errorf("%w: %s", errLost, strings.TrimPrefix(said, "ssh: "))
	case exited && exit.ExitCode() == wrongUsage && strings.HasPrefix(said, "unknown command"):
		return errors.New("the switch has no command `call`" + oldAgent)
	case exited:
		return errors.New(cmp.Or(said, exit.String()))
	case err != nil && !errors.Is(err, exec.ErrWaitDelay): // a shared connection may outlive ssh
		return err
	case answer == nil:
		return nil
	}
	if err := json.Unmarshal(output.kept, answer); err != nil {
		return fmt.Errorf("%w: the answer cannot be read; does the login print something of its own? %w", errLost, err)
	}
	return nil
}

// Push implements Transport.
func (c SSH) Push(ctx context.Context, s *fabric.Device, document []byte) Answer {
	var outcome api.Outcome
	if err := c.Call(ctx, s, "apply", api.Order{Document: string(document)}, &outcome); err != nil {
		return Answer{Outcome: Unanswered, Text: err.Error() + "; the document may still be applied"}
	}
	answer := Answer{Outcome: Applied, Text: outcome.Text}
	for _, problem := range outcome.Problems {
		if problem.LeavesOut() {
			answer.Outcome, answer.Rejected = Partial, append(answer.Rejected, problem.String())
		}
	}
	if outcome.Failed() {
		answer.Outcome = Refused
	}
	return answer
}

// Follow implements Transport. Nobody keeps a copy.
func (SSH) Follow(context.Context, *fabric.Device, api.EarlierRevision) error { return nil }

// bounded keeps the start of what is written to it.
type bounded struct {
	kept []byte
	room int
}

func (b *bounded) Write(text []byte) (int, error) {
	b.kept = append(b.kept, text[:min(len(text), b.room-len(b.kept))]...)
	return len(text), nil
}
