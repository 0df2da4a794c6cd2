package ucentral

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

// session is one connection. A reply belongs to the session of its command, and is lost with it.
type session struct {
	client  *Client
	socket  *websocket.Conn
	serial  string
	end     context.CancelCauseFunc
	writing sync.Mutex

	heard     chan struct{} // closed at the controller's first frame, the only sign that it accepted connect
	inMessage bool          // only the reading goroutine uses it

	resyncs   *linkResyncs
	described map[string]any // the capabilities, as the device gave them
	outdated  atomic.Bool    // they have changed since

	state, health, telemetry *schedule
	pacing                   sync.Mutex // so that intervals read earlier never replace later ones
}

// connect runs one connection from dial to end.
func (c *Client) connect(ctx context.Context) (lasted time.Duration, why *problem) {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	config := c.Config()
	id, why := config.identify()
	if !id.expiry.IsZero() {
		c.mu.Lock()
		c.link.Serial, c.link.CertificateExpiry = id.serial, id.expiry
		c.mu.Unlock()
	}
	if why != nil {
		return 0, why
	}
	socket, why := config.dial(ctx, id.tls)
	if why != nil {
		return 0, why
	}
	s := &session{
		client: c, socket: socket, serial: id.serial, end: end, heard: make(chan struct{}), resyncs: c.resyncs.connected(),
		state: newSchedule(), health: newSchedule(), telemetry: newSchedule(),
	}
	s.announce(ctx)
	started := time.Now()
	if ctx.Err() != nil {
		return 0, s.endProblem(context.Cause(ctx), 0)
	}
	c.up(s)
	s.readIntervals()

	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { s.keepAlive(ctx) })
	workers.Go(func() { s.followRotation(ctx, id) })
	workers.Go(func() { s.drainOutbox(ctx) })
	workers.Go(func() { s.drawResyncs(ctx) })
	workers.Go(func() { s.state.run(ctx, s.sendState) })
	workers.Go(func() { s.health.run(ctx, s.sendHealth) })
	workers.Go(func() { s.telemetry.run(ctx, s.sendTelemetry) })
	end(s.serve(ctx))
	lasted = time.Since(started)
	return lasted, s.endProblem(context.Cause(ctx), lasted)
}

func (s *session) announce(ctx context.Context) {
	firmware, described := s.client.device.Describe(ctx)
	s.described = described
	capabilities := map[string]any{}
	maps.Copy(capabilities, described)
	// The published schema spells it "Switch"; the gateway lower-cases it.
	maps.Copy(capabilities, map[string]any{"platform": "Switch", "compress_cmd": true, "serial": s.serial})
	frame, err := notificationFrame("connect", members{
		"serial": s.serial, "uuid": s.reportedUUID(), "firmware": firmware, "capabilities": capabilities,
	})
	if err != nil {
		s.end(problemf(BadMessage, "cannot announce this switch: %v", err))
		return
	}
	s.send(frame)
}

// followRotation ends the session when another server, other certificates or other capabilities are to be used.
// Files that do not load may be half replaced, so they leave the link as it is.
func (s *session) followRotation(ctx context.Context, current identity) {
	c, ticker := s.client, time.NewTicker(s.client.config.WatchEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		next, why := c.Config().identify()
		changed := next.digest != current.digest || s.outdated.Load()
		if why == nil && changed && c.handling.Load() == 0 && c.resyncs.idle() {
			c.log.Info("the server, the certificates or the capabilities have changed; connecting anew")
			s.end(&problem{})
		}
	}
}

// keepAlive sends empty pings: the gateway prepends a ping's payload to the next message, and then fails on it.
func (s *session) keepAlive(ctx context.Context) {
	ticker := time.NewTicker(s.client.config.PingInterval)
	defer ticker.Stop()
	for {
		s.writing.Lock()
		s.write(websocket.PingMessage, nil)
		s.writing.Unlock()
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// serve reads and handles commands until the connection fails.
func (s *session) serve(ctx context.Context) error {
	s.socket.SetPongHandler(func(string) error {
		s.hear()
		if !s.inMessage {
			s.allow(s.client.config.DeadAfter)
		}
		return nil
	})
	for {
		// The deadline starts here, so that time spent waiting for the backlog is not taken for silence.
		s.inMessage = false
		s.allow(s.client.config.DeadAfter)
		_, message, err := s.socket.NextReader()
		if isTimeout(err) {
			return problemf(DeadLink, "the controller has not answered a ping for %s", s.client.config.DeadAfter)
		} else if err != nil {
			return err
		}

		s.hear()
		s.inMessage = true
		s.allow(s.client.config.StallAfter)
		if err := s.receive(ctx, message); isTimeout(err) {
			return problemf(StalledMessage, "a message from the controller was still incomplete after %s: "+
				"the gateway can stall on documents over 100 kB", s.client.config.StallAfter)
		} else if err != nil {
			return err
		}
	}
}

func (s *session) receive(ctx context.Context, message io.Reader) error {
	frame, err := io.ReadAll(io.LimitReader(message, maxReceivedFrame+1))
	if err != nil {
		return err
	}
	cmd, err := decodeCommand(frame)
	s.client.tap.received(cmd, frame)
	switch {
	case err != nil && cmd.id == nil:
		return problemf(BadMessage, "the controller sent a message that cannot be answered: %v", err)
	case err != nil:
		s.refuse(cmd, err.Error())
	case cmd.id != nil && !cmd.isResponse:
		s.handle(ctx, cmd, frame)
	}
	if len(frame) > maxReceivedFrame {
		// Closing now could lose the refusal, and the gateway takes silence for consent.
		_, err = io.Copy(io.Discard, message)
		return err
	}
	return nil
}

func (s *session) allow(wait time.Duration) { _ = s.socket.SetReadDeadline(time.Now().Add(wait)) }

func (s *session) reportedUUID() uint64 { return s.client.resyncs.report(s.resyncs, s.client.uuid) }

func (s *session) hear() {
	s.client.resyncs.heard(s.resyncs)
	if !s.wasHeard() {
		close(s.heard)
	}
}

func (s *session) wasHeard() bool {
	select {
	case <-s.heard:
		return true
	default:
		return false
	}
}

// send writes one message and says whether it left. A failure ends the session.
func (s *session) send(frame []byte) bool {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.write(websocket.TextMessage, frame)
}

// write needs the writing lock.
func (s *session) write(opcode int, payload []byte) bool {
	_ = s.socket.SetWriteDeadline(time.Now().Add(s.client.config.StallAfter))
	if opcode == websocket.TextMessage {
		s.client.tap.add(toController, payload, len(payload))
	}
	err := s.socket.WriteMessage(opcode, payload)
	if isTimeout(err) {
		err = problemf(DeadLink, "the controller has taken no data for %s", s.client.config.StallAfter)
	}
	if err != nil {
		s.end(err)
	}
	return err == nil
}

func isTimeout(err error) bool {
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout()
}
