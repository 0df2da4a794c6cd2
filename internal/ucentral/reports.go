package ucentral

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

const (
	defaultInterval = time.Minute
	maxRequests     = 16
)

// schedule paces one kind of report: at once when started, then at its interval, and on request.
type schedule struct {
	interval atomic.Int64 // 0 while stopped
	changed  chan struct{}
	requests chan string // each one's request_uuid
}

func newSchedule() *schedule {
	return &schedule{changed: make(chan struct{}, 1), requests: make(chan string, maxRequests)}
}

func (s *schedule) set(interval time.Duration) {
	previous := s.interval.Swap(int64(interval))
	if previous != int64(interval) {
		wake(s.changed)
	}
}

func (s *schedule) run(ctx context.Context, report func(ctx context.Context, requestUUID string)) {
	var last time.Time
	for ctx.Err() == nil {
		var due <-chan time.Time
		if interval := time.Duration(s.interval.Load()); interval > 0 {
			due = time.After(time.Until(last.Add(interval)))
		} else {
			last = time.Time{}
		}
		select {
		case <-due:
			last = time.Now()
			report(ctx, "")
		case requestUUID := <-s.requests:
			report(ctx, requestUUID)
		case <-s.changed:
		case <-ctx.Done():
		}
	}
}

func wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// readIntervals takes the device's intervals. State cannot be switched off: the gateway pushes an edited record
// only in answer to one.
func (s *session) readIntervals() {
	s.pacing.Lock()
	defer s.pacing.Unlock()
	state, health := s.client.device.Intervals()
	for schedule, interval := range map[*schedule]time.Duration{s.state: state, s.health: health} {
		if interval <= 0 {
			interval = defaultInterval
		}
		schedule.set(interval)
	}
}

// StateChanged has a state sent now. Without a connection it does nothing, since each one begins with a state.
func (c *Client) StateChanged() {
	c.mu.Lock()
	current := c.current
	c.mu.Unlock()
	if current == nil {
		return
	}
	select {
	case current.state.requests <- "":
	default: // enough are waiting
	}
}

func (s *session) sendState(ctx context.Context, requestUUID string) {
	if state := s.readState(ctx, "state"); state != nil {
		s.report("state", requestUUID, members{"state": state})
	}
}

func (s *session) sendHealth(ctx context.Context, requestUUID string) {
	sanity, data := s.client.device.Health(ctx)
	encoded, err := encodeData(data)
	if err != nil {
		s.unsent("healthcheck", err)
		return
	}
	s.report("healthcheck", requestUUID, members{"sanity": min(max(sanity, 0), 100), "data": encoded})
}

// sendTelemetry uses the layout of TIP's switch client (ols-ucentral-client, proto.c).
func (s *session) sendTelemetry(ctx context.Context, _ string) {
	state := s.readState(ctx, "telemetry")
	if state == nil || s.telemetry.interval.Load() == 0 {
		return
	}
	now := time.Now().Unix()
	sample := members{"uuid": s.client.uuid(), "serial": s.serial, "state": state}
	frame, err := notificationFrame("telemetry", members{
		"serial": s.serial, "data": members{"state": [][]any{{now, sample}}, "timestamp": now},
	})
	if err != nil {
		s.unsent("telemetry", err)
		return
	}
	s.send(frame)
}

// readState returns the device's state as JSON, or nil after saying why there is none.
func (s *session) readState(ctx context.Context, method string) json.RawMessage {
	var encoded json.RawMessage
	state, err := s.client.device.State(ctx)
	if err == nil {
		encoded, err = encodeData(state)
	}
	if err == nil && encoded[0] != '{' {
		err = errors.New("the state is not a JSON object")
	}
	if err == nil {
		return encoded
	}
	if ctx.Err() == nil {
		s.unsent(method, err)
	}
	return nil
}

// report sends a notification that carries the uuid. That is read under the lock, since an old one that followed
// the reply to a configure would draw a needless resync.
func (s *session) report(method, requestUUID string, params members) {
	s.writing.Lock()
	defer s.writing.Unlock()
	params["serial"], params["uuid"] = s.serial, s.reportedUUID()
	if requestUUID != "" {
		params["request_uuid"] = requestUUID
	}
	frame, err := notificationFrame(method, params)
	if err != nil {
		s.unsent(method, err)
		return
	}
	s.write(websocket.TextMessage, frame)
}

// unsent counts a notification that could not be made, and tells both logs why.
func (s *session) unsent(method string, err error) {
	const syslogWarning = 4
	s.client.drop(method, err)
	s.client.Log(syslogWarning, method+" was not sent: "+err.Error())
}

// encodeData turns nothing into an empty object: the gateway discards a notification that lacks its data.
func encodeData(data any) (json.RawMessage, error) {
	encoded, err := json.Marshal(data)
	if string(encoded) == "null" {
		return json.RawMessage("{}"), nil
	}
	return encoded, err
}
