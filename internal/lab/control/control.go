// Package control carries one command line, and its result, over a Unix socket of the lab.
package control

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// MaxRequest bounds a command line. It is far above the agent's limit for a document, so that the limit can be tried.
const MaxRequest = 128 << 20

// UsageError is a command line that is wrong, as opposed to one that failed.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// Usagef formats a UsageError.
func Usagef(format string, args ...any) error { return UsageError(fmt.Sprintf(format, args...)) }

// ExitStatus returns 0 for no error, 2 for wrong usage and 1 otherwise.
func ExitStatus(err error) int {
	if err == nil {
		return 0
	}
	if _, isUsage := errors.AsType[UsageError](err); isUsage {
		return 2
	}
	return 1
}

type reply struct {
	Output, Error string
	Usage         bool
}

// A Handler runs a command line, which has at least one word.
type Handler func(ctx context.Context, args []string) (output string, err error)

// Serve answers until ctx ends, and then waits for the handlers. A command runs on even if its caller dies.
func Serve(ctx context.Context, listener net.Listener, handle Handler) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	var handlers sync.WaitGroup
	defer handlers.Wait()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		handlers.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			var args []string
			if gob.NewDecoder(io.LimitReader(conn, MaxRequest)).Decode(&args) != nil || len(args) == 0 {
				return
			}
			output, err := handle(ctx, args)
			answer := reply{Output: output, Usage: ExitStatus(err) == 2}
			if err != nil {
				answer.Error = err.Error()
			}
			_ = gob.NewEncoder(conn).Encode(answer)
		})
	}
}

// Call runs a command line at the other end of socket.
func Call(ctx context.Context, socket string, args ...string) (string, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var answer reply
	err = gob.NewEncoder(conn).Encode(args)
	if err == nil {
		err = gob.NewDecoder(conn).Decode(&answer)
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("no answer from %s: %w", socket, errors.Join(ctx.Err(), err))
	case answer.Usage:
		return answer.Output, UsageError(answer.Error)
	case answer.Error != "":
		return answer.Output, errors.New(answer.Error)
	}
	return answer.Output, nil
}

// ServerPID returns the process that listens on socket, as the caller's PID namespace numbers it.
func ServerPID(socket string) (int, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	file, err := conn.File()
	if err != nil {
		return 0, err
	}
	defer file.Close()
	peer, err := unix.GetsockoptUcred(int(file.Fd()), unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	if peer.Pid <= 0 {
		return 0, fmt.Errorf("%s is served from a PID namespace that is not visible here", socket)
	}
	return int(peer.Pid), nil
}

// CheckChoice returns a usage error unless a flag's list has some of the accepted names, and no other.
func CheckChoice(given, accepted []string) error {
	if len(given) == 0 || slices.ContainsFunc(given, func(name string) bool { return !slices.Contains(accepted, name) }) {
		return Usagef("found %q, expected some of %s", given, strings.Join(accepted, ", "))
	}
	return nil
}
