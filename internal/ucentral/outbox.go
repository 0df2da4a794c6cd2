package ucentral

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Limits on the notifications that wait for the controller.
const (
	maxOutbox      = 1024
	maxOutboxBytes = 4 << 20
	maxNotice      = 1 << 20  // one event or alarm
	maxLogLines    = 64 << 10 // a crash or reboot log
	maxRecent      = 100      // events kept for the event command
)

// Log queues a line for the controller's device log. Severity is syslog's: 0 emergency to 7 debug.
// Like Event and Alarm, it never blocks, and its message waits while the link is down.
func (c *Client) Log(severity int, text string) {
	text = clip(text, maxText)
	c.outbox.add(notice{"log", members{"log": text, "severity": min(max(severity, 0), 7)}, len(text)})
}

// Event queues an event of a type such as wired.carrier-down, stamped with the time of the call.
func (c *Client) Event(eventType string, payload any) {
	encoded, err := encodeData(payload)
	if err == nil {
		encoded, err = json.Marshal([]any{time.Now().Unix(), members{"type": eventType, "payload": encoded}})
	}
	if err != nil {
		c.drop("event", err)
		return
	}
	c.outbox.remember(event{eventType, encoded})
	c.queueData("event", members{"event": encoded})
}

// Alarm queues an alarm. TIP's switch client gives it id, resource, text, time_created, type_id and severity.
func (c *Client) Alarm(data any) { c.queueData("alarm", data) }

// RebootLog queues the cause of the switch's last boot.
func (c *Client) RebootLog(date time.Time, kind string, info []string) {
	info, size := clipLines(info)
	c.outbox.add(notice{"rebootLog", members{"uuid": c.uuid(), "date": date.Unix(), "type": clip(kind, maxEcho), "info": info}, size})
}

// CrashLog queues the last words of a crash.
func (c *Client) CrashLog(lines []string) {
	lines, size := clipLines(lines)
	c.outbox.add(notice{"crashlog", members{"uuid": c.uuid(), "loglines": lines}, size})
}

// clipLines returns the first lines that fit in maxLogLines bytes, and their size.
func clipLines(lines []string) (kept []string, size int) {
	kept = []string{}
	for _, line := range lines {
		line = clip(line, maxText)
		if size+len(line) > maxLogLines {
			break
		}
		kept, size = append(kept, line), size+len(line)+len(`"",`)
	}
	return kept, size
}

// queueData encodes data at once, so that the caller is free to change it.
func (c *Client) queueData(method string, data any) {
	encoded, err := encodeData(data)
	if len(encoded) > maxNotice {
		err = fmt.Errorf("%d bytes are over the limit of %d", len(encoded), maxNotice)
	}
	if err != nil {
		c.drop(method, err)
		return
	}
	c.outbox.add(notice{method, members{"data": encoded}, len(encoded)})
}

func (c *Client) drop(method string, err error) {
	c.outbox.dropped.Add(1)
	c.log.Warn("dropped a notification", "method", method, "error", err)
}

// drainOutbox waits for a sign of life first, or a controller that refuses this device would swallow the queue.
func (s *session) drainOutbox(ctx context.Context) {
	outbox := s.client.outbox
	for ready := s.heard; ; ready = outbox.filled {
		select {
		case <-ready:
		case <-ctx.Done():
			return
		}
		for next, ok := outbox.take(); ok; next, ok = outbox.take() {
			next.params["serial"] = s.serial
			if frame, err := notificationFrame(next.method, next.params); err != nil {
				s.client.drop(next.method, err)
			} else if !s.send(frame) {
				outbox.putBack(next)
				return
			}
		}
	}
}

type notice struct {
	method string
	params members
	size   int
}

type event struct {
	kind    string
	encoded json.RawMessage
}

// outbox is the bounded queue of logs, events and alarms.
type outbox struct {
	filled  chan struct{}
	dropped atomic.Uint64

	mu          sync.Mutex
	queue       []notice
	bytes       int
	recent      []event
	recentBytes int
}

func newOutbox() *outbox { return &outbox{filled: make(chan struct{}, 1)} }

func (o *outbox) add(n notice) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.insert(len(o.queue), n)
}

func (o *outbox) putBack(n notice) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.insert(0, n)
}

// insert makes room by dropping the oldest log line, or else the oldest notice, so that chatter costs no alarm.
func (o *outbox) insert(at int, n notice) {
	o.queue = slices.Insert(o.queue, at, n)
	o.bytes += n.size
	for len(o.queue) > maxOutbox || o.bytes > maxOutboxBytes {
		o.remove(max(slices.IndexFunc(o.queue, func(n notice) bool { return n.method == "log" }), 0))
		o.dropped.Add(1)
	}
	wake(o.filled)
}

func (o *outbox) take() (notice, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queue) == 0 {
		return notice{}, false
	}
	return o.remove(0), true
}

func (o *outbox) remove(at int) notice {
	n := o.queue[at]
	o.queue = slices.Delete(o.queue, at, at+1)
	o.bytes -= n.size
	return n
}

// remember keeps as many of the latest events as one reply can hold.
func (o *outbox) remember(e event) {
	if len(e.encoded) > listRoom {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.recent = append(o.recent, e)
	o.recentBytes += len(e.encoded)
	for len(o.recent) > maxRecent || o.recentBytes > listRoom {
		o.recentBytes -= len(o.recent[0].encoded)
		o.recent = slices.Delete(o.recent, 0, 1)
	}
}

// recentEvents returns the events of some types, or with none named, all. "wired" covers "wired.carrier-up".
func (o *outbox) recentEvents(types []string) []json.RawMessage {
	o.mu.Lock()
	defer o.mu.Unlock()
	events := []json.RawMessage{}
	for _, e := range o.recent {
		family, _, _ := strings.Cut(e.kind, ".")
		if len(types) == 0 || slices.Contains(types, e.kind) || slices.Contains(types, family) {
			events = append(events, e.encoded)
		}
	}
	return events
}
