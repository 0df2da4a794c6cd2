package ucentral

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// Limits on the commands that a Handler serves.
const (
	maxJobs     = 4
	maxJobFrame = 1 << 20
	// MaxOutput is how much of a script's output a reply holds, even if it is all six-byte escapes.
	MaxOutput = 32 << 10
)

// Handler serves one command, and may go on after it has replied. An error refuses the command or, after the
// reply, goes to both logs. Its context is Run's: it does not end when the link drops.
type Handler func(ctx context.Context, call *Call) error

// Call is a command in the hands of a Handler.
type Call struct {
	// Link is the client that the command came through.
	Link *Client

	cmd     *command
	frame   []byte
	from    *session
	replied bool
	outcome string
	// acknowledged is when the first reply was sent.
	acknowledged time.Time
}

// Params decodes the command's params into a struct.
func (c *Call) Params(into any) error {
	if err := json.Unmarshal(c.frame, &struct{ Params any }{into}); err != nil {
		return fmt.Errorf("a parameter has the wrong type: %w", err)
	}
	return nil
}

// Reply answers the command. Code 0 is success.
func (c *Call) Reply(code int, text string) {
	c.replied = true
	c.send(Status{Error: code, Text: text})
}

// Conclude sets the text of the success that is sent once the handler has returned. By then it has let go of what the next command needs.
func (c *Call) Conclude(text string) { c.outcome = text }

func (c *Call) send(status Status) {
	c.from.reply(c.cmd, status, nil)
	if c.acknowledged.IsZero() {
		c.acknowledged = time.Now()
	}
}

// ReplyWith answers with success, and with a further member of the result. That is compressed, as a large notification's params are.
func (c *Call) ReplyWith(name string, value json.RawMessage) error {
	packed := compress(value)
	if len(packed) > listRoom {
		return fmt.Errorf("the answer takes %d bytes when compressed, and a frame has room for %d", len(packed), listRoom)
	}
	c.replied = true
	c.from.reply(c.cmd, Status{Text: "done"}, members{name: packed})
	return nil
}

// ReplyOutput answers a script.
func (c *Call) ReplyOutput(code int, text, output string) {
	c.cmd.output = &output
	c.Reply(code, text)
}

// Defer sends the first of the two replies to a script whose output is uploaded.
func (c *Call) Defer() { c.send(Status{Text: "pending"}) }

type job struct {
	*Call
	handler Handler
}

func (s *session) queueJob(cmd *command, frame []byte) {
	c := s.client
	switch handler := c.config.Handlers[cmd.method]; {
	case handler == nil:
		s.refuse(cmd, fmt.Sprintf("this switch does not support the command %q", clip(cmd.method, maxEcho)))
	case len(frame) > maxJobFrame:
		s.refuse(cmd, fmt.Sprintf("the command is larger than the limit of %d MiB", maxJobFrame>>20))
	case c.handling.Load() >= maxJobs:
		s.refuse(cmd, fmt.Sprintf("%d commands are still running", maxJobs))
	default:
		c.handling.Add(1)
		c.jobs <- job{&Call{Link: c, cmd: cmd, frame: frame, from: s}, handler} // there is room: no other goroutine sends
	}
}

// work runs one job after another until ctx ends.
func (c *Client) work(ctx context.Context) {
	for {
		select {
		case next := <-c.jobs:
			c.runJob(ctx, next)
			c.handling.Add(-1)
		case <-ctx.Done():
			return
		}
	}
}

func (c *Client) runJob(ctx context.Context, j job) {
	const syslogError = 3
	if j.cmd.method != "fixedconfig" { // ucentral-fabric asks often, and what it changes is logged anyway
		c.log.Info("command from the controller", "method", j.cmd.method)
	}
	switch err := j.handler(ctx, j.Call); {
	case err != nil && !j.replied:
		j.from.refuse(j.cmd, err.Error())
	case err != nil && ctx.Err() == nil:
		c.log.Error("a command failed", "method", j.cmd.method, "error", err)
		c.Log(syslogError, j.cmd.method+" failed: "+err.Error())
	case !j.replied:
		j.Reply(Applied, cmp.Or(j.outcome, "done"))
	}
}
