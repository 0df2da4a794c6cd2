package ucentral

import (
	"bytes"
	"context"
	"time"

	"github.com/gorilla/websocket"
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
	from      *session
	arrived   time.Time
	origin    Origin
	treatment treatment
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
	next := push{command: cmd, from: s, arrived: time.Now()}
	next.origin, next.treatment = s.client.resyncs.arrive(s.resyncs, cmd, s.client.uuid)
	select {
	case backlog.pushes <- next:
	case <-ctx.Done():
		s.client.resyncs.answer(next, Status{}) // the link has ended, and the gateway sends it again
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
	var status Status
	if p.treatment == apply {
		status = c.device.Configure(ctx, *p.uuid, p.document, p.origin, p.arrived)
	} else {
		status = c.resyncs.verdict(p)
		c.log.Info("answered a resync without applying it", "uuid", *p.uuid, "error", status.Error)
	}
	c.backlog.bytes.Release(int64(len(p.document)))
	if status.Error != Applied && status.Error != AppliedInPart {
		status.Error = Refused
	}
	// No state follows: after a refusal it would draw the same document again, without end.
	p.from.answerConfigure(p, status)
	c.IntervalsChanged()
}

func (s *session) answerConfigure(p push, status Status) {
	frame := s.replyFrame(p.command, status, nil)
	s.writing.Lock()
	defer s.writing.Unlock()
	s.client.resyncs.answer(p, status)
	s.write(websocket.TextMessage, frame)
	if p.origin == Pushed && status.Error == Refused {
		s.write(websocket.PingMessage, nil) // its pong shows that the refusal arrived
	}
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
