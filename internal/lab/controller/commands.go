package controller

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"
)

const refused = 2

// ErrNoReply means that the device let a command time out.
var ErrNoReply = errors.New("no reply in time")

// errStopped means that the controller stopped before the device replied.
var errStopped = fmt.Errorf("the controller has stopped: %w", ErrNotConnected)

// Reply is a device's answer to a command.
type Reply struct {
	Serial string          `json:"serial"`
	UUID   uint64          `json:"uuid"`
	Status Status          `json:"status"`
	Result json.RawMessage `json:"-"` // the whole result, as sent
}

// Status is the verdict in a reply: 0 done, and for configure 1 applied in part and 2 refused.
type Status struct {
	Error    int         `json:"error"`
	Text     string      `json:"text"`
	Rejected []Rejection `json:"rejected,omitempty"`
}

// Rejection is one part of a configuration that the device did not take.
type Rejection struct {
	Parameter any    `json:"parameter"`
	Reason    string `json:"reason"`
}

type compressed struct {
	Data []byte `json:"compress_64"`
	Size int    `json:"compress_sz"`
}

// Call is a command that has been sent.
type Call struct {
	session *session
	id      uint64
	method  string
	timeout *time.Timer
	done    chan struct{}
	reply   Reply
	err     error

	lasting bool
	// deferred takes the first of the two replies to a deferred script.
	deferred chan Reply
	// finished, if set, is called under the lock.
	finished func()
}

// Wait returns the reply. A non-zero status is not an error.
func (call *Call) Wait(ctx context.Context) (Reply, error) {
	select {
	case <-call.done:
		if call.err != nil {
			return call.reply, fmt.Errorf("%s to %s: %w", call.method, call.session.name, call.err)
		}
		return call.reply, nil
	case <-ctx.Done():
		return Reply{}, ctx.Err()
	}
}

// open makes the session await a reply. The caller holds the lock.
func (s *session) open(call *Call, patience time.Duration) *Call {
	c := s.controller
	call.session, call.done, call.deferred = s, make(chan struct{}), make(chan Reply, 1)
	if earlier := s.calls[call.id]; earlier != nil {
		earlier.finish(Reply{}, errors.New("its id was used again"))
	}
	call.timeout = time.AfterFunc(patience, func() {
		c.update(func() { call.finish(Reply{}, ErrNoReply) })
	})
	s.calls[call.id] = call
	c.calls[call] = true
	if c.server == nil {
		call.finish(Reply{}, errStopped)
	} else if !c.sessions[s] {
		call.finish(Reply{}, ErrNotConnected)
	}
	return call
}

// openLasting opens a call that, like the gateway's, does not end with its connection. The caller holds the lock.
func (s *session) openLasting(method string, patience time.Duration) *Call {
	s.controller.lastID++
	return s.open(&Call{id: s.controller.lastID, method: method, lasting: true}, patience)
}

// finish ends a call. The caller holds the lock.
func (call *Call) finish(reply Reply, err error) {
	s := call.session
	if s.calls[call.id] != call {
		return
	}
	delete(s.calls, call.id)
	delete(s.controller.calls, call)
	call.timeout.Stop()
	call.reply, call.err = reply, err
	if call.finished != nil {
		call.finished()
	}
	close(call.done)
}

// Command sends any method, with serial added to its params, and awaits the reply.
func (c *Controller) Command(ctx context.Context, serial, method string, params map[string]any) (Reply, error) {
	call, err := c.Send(serial, method, params)
	if err != nil {
		return Reply{}, err
	}
	return call.Wait(ctx)
}

// Send is Command without the wait. Unlike the gateway's REST API, it lets commands overlap,
// changes no record, and ends with the connection.
func (c *Controller) Send(serial, method string, params map[string]any) (*Call, error) {
	all := map[string]any{"serial": serial}
	maps.Copy(all, params)
	encoded, err := json.Marshal(all)
	if err != nil {
		return nil, err
	}
	call := &Call{id: c.nextID(), method: method}
	return call, c.send(serial, call, command(call.id, method, encoded))
}

// SendRaw sends any bytes as one text frame. The call ends with the reply to id, or with the connection.
func (c *Controller) SendRaw(serial string, id uint64, frame []byte) (*Call, error) {
	var head struct{ Method string }
	_ = json.Unmarshal(frame, &head) // a raw frame may be malformed on purpose
	call := &Call{id: id, method: head.Method}
	return call, c.send(serial, call, frame)
}

// Compress packs a command's params as compress_64 and compress_sz.
func Compress(params []byte) json.RawMessage {
	var packed bytes.Buffer
	writer := zlib.NewWriter(&packed)
	_, _ = writer.Write(params) // a bytes.Buffer takes everything
	_ = writer.Close()
	encoded, _ := json.Marshal(compressed{packed.Bytes(), len(params)})
	return encoded
}

func (c *Controller) send(serial string, call *Call, frame []byte) error {
	s, err := c.session(serial)
	if err != nil {
		return err
	}
	c.update(func() { s.open(call, c.timing.Reply) })
	return s.write(frame)
}

func (c *Controller) nextID() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	return c.lastID
}

func command(id uint64, method string, params []byte) []byte {
	name, _ := json.Marshal(method)
	return fmt.Appendf(nil, `{"id":%d,"jsonrpc":"2.0","method":%s,"params":%s}`, id, name, params)
}
