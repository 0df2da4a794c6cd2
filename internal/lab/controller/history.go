package controller

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// queueLife is how long a command waits for its device.
const queueLife = 4 * time.Hour

// entry is a command as the gateway stores and shows it (CommandDetails in src/RESTObjects/RESTAPI_GWobjects.cpp).
type entry struct {
	UUID           string          `json:"UUID"`
	SerialNumber   string          `json:"serialNumber"`
	Command        string          `json:"command"`
	Status         string          `json:"status"`
	Details        json.RawMessage `json:"details"`
	Results        json.RawMessage `json:"results"`
	Submitted      int64           `json:"submitted"`
	Executed       int64           `json:"executed"`
	Completed      int64           `json:"completed"`
	When           int64           `json:"when"`
	ErrorCode      int             `json:"errorCode"`
	ErrorText      string          `json:"errorText"`
	WaitingForFile int             `json:"waitingForFile"`

	file []byte
}

func newEntry(serial, method string, params []byte) *entry {
	var id [16]byte
	_, _ = rand.Read(id[:]) // it never fails
	return &entry{
		UUID: fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]), SerialNumber: serial,
		Command: method, Status: "pending", Details: params, Results: json.RawMessage("{}"), Submitted: time.Now().Unix(),
	}
}

func (e *entry) complete(reply Reply) {
	e.Status, e.Completed = "completed", time.Now().Unix()
	e.ErrorCode, e.ErrorText, e.Results = reply.Status.Error, reply.Status.Text, reply.Result
}

// addEntry also deletes the unfinished commands of the same kind (src/storage/storage_command.cpp). The caller holds the lock.
func (r *record) addEntry(added *entry) {
	r.entries = slices.DeleteFunc(r.entries, func(e *entry) bool { return e.Command == added.Command && e.Completed == 0 })
	r.entries = appendBounded(r.entries, added)
}

// store adds a command that came through the REST API to the history, and returns a copy.
func (c *Controller) store(added *entry) entry {
	time.Sleep(c.Timing().Database)
	stored := *added
	c.update(func() { c.record(added.SerialNumber).addEntry(added) })
	return stored
}

// findEntry returns a stored command and its device, or nils. The caller holds the lock.
func (c *Controller) findEntry(id string) (*record, *entry) {
	for _, r := range c.records {
		for _, e := range r.entries {
			if e.UUID == id {
				return r, e
			}
		}
	}
	return nil, nil
}

// exchange sends an opened call, and notes its outcome in a command that is not stored yet.
func (call *Call) exchange(sent *entry, params []byte) (Reply, error) {
	sent.Executed = time.Now().Unix()
	_ = call.session.write(command(call.id, call.method, params)) // the gateway waits out a lost link too
	select {
	case <-call.done:
	case reply := <-call.deferred:
		sent.complete(reply)
		return reply, nil
	}
	if call.err == nil {
		sent.complete(call.reply)
	}
	return call.reply, call.err
}

// deliver returns the frame of a stored command, for which no caller waits (src/CommandManager.cpp). The caller holds the lock.
func (s *session) deliver(r *record, stored *entry) []byte {
	stored.Status, stored.Executed = "executed", time.Now().Unix()
	call := s.openLasting(stored.Command, s.controller.timing.Unattended)
	call.finished = func() {
		if call.err != nil {
			return
		}
		stored.complete(call.reply)
		if stored.Command == "configure" {
			r.conclude(call.reply.Status.Error)
		}
	}
	return command(call.id, call.method, stored.Details)
}

// runQueue sends the commands that wait for their device or their time, until stopped is closed.
func (c *Controller) runQueue(stopped <-chan struct{}) {
	ticker := time.NewTicker(c.Timing().Queue)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-stopped:
			return
		}
		frames := map[*session][]byte{}
		c.update(func() {
			for _, r := range c.records {
				due := r.dueEntry()
				if due != nil && r.session != nil && !r.busy() {
					frames[r.session] = r.session.deliver(r, due)
				}
			}
		})
		for s, frame := range frames {
			_ = s.write(frame) // a failure ends the session
		}
	}
}

func (r *record) dueEntry() *entry {
	now := time.Now()
	for _, e := range r.entries {
		if e.Executed == 0 && e.When <= now.Unix() && now.Sub(time.Unix(e.Submitted, 0)) < queueLife {
			return e
		}
	}
	return nil
}

var errBusy = errors.New("the device is busy with another command")

// busy stays true after a link is lost, until the device connects again or the command times out.
func (r *record) busy() bool { return r.latest != nil && len(r.latest.calls) > 0 }

// Busy reports whether the REST API would refuse a command to a device because another is unanswered.
func (c *Controller) Busy(serial string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.records[serial]
	return r != nil && r.busy()
}
