package ucentral

import (
	"bytes"
	"context"

	"golang.org/x/sync/semaphore"
)

// Limits on the documents that wait for their turn.
const (
	maxBacklog      = 64
	maxBacklogBytes = 3 * maxDocument
)

// backlog holds the documents that are yet to be applied. It outlives a connection, because the gateway adopts
// a document that got no answer, and may never send it again: quick pushes share a uuid.
type backlog struct {
	pushes chan push
	bytes  *semaphore.Weighted
}

type push struct {
	*command
	from *session
}

func newBacklog() *backlog {
	return &backlog{make(chan push, maxBacklog), semaphore.NewWeighted(maxBacklogBytes)}
}

// queueConfigure blocks while the backlog is full. Reading then stops, and TCP holds the controller back.
func (s *session) queueConfigure(ctx context.Context, cmd *command) {
	if cmd.uuid == nil || len(cmd.document) == 0 || cmd.document[0] != '{' {
		s.refuse(cmd, "configure needs a uuid, and a config that is a JSON object")
		return
	}
	if cmd.frameSize > 2*len(cmd.document) {
		cmd.document = bytes.Clone(cmd.document) // or it would pin a frame that the backlog does not count
	}
	backlog, size := s.client.backlog, int64(len(cmd.document))
	if backlog.bytes.Acquire(ctx, size) != nil {
		return
	}
	s.client.unanswered.Add(1)
	select {
	case backlog.pushes <- push{cmd, s}:
	case <-ctx.Done():
		s.client.unanswered.Add(-1)
		backlog.bytes.Release(size)
	}
}

// configureInTurn applies one document at a time until ctx ends.
func (c *Client) configureInTurn(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case next := <-c.backlog.pushes:
			c.configure(ctx, next)
		case <-ctx.Done():
		}
	}
}

func (c *Client) configure(ctx context.Context, p push) {
	status := c.device.Configure(ctx, *p.uuid, p.document)
	c.backlog.bytes.Release(int64(len(p.document)))
	if status.Error != Applied && status.Error != AppliedInPart {
		status.Error = Refused
	}
	// No state follows: after a refusal it would draw the same document again, without end.
	p.from.reply(p.command, status, nil)
	c.unanswered.Add(-1)
	c.IntervalsChanged()
}

// IntervalsChanged has the device's intervals read anew. After a Configure that happens by itself.
func (c *Client) IntervalsChanged() {
	c.mu.Lock()
	current := c.current
	c.mu.Unlock()
	if current != nil {
		current.readIntervals()
	}
}
