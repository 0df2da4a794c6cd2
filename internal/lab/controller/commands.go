package controller

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"
	"time"
)

const (
	commandTimeout = 120 * time.Second // the gateway's wait for configure
	refused        = 2
)

// ErrNoReply means that the device let a command time out.
var ErrNoReply = errors.New("no reply within 120 s")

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

	// The configuration to adopt, if any.
	uuid     uint64
	document json.RawMessage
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
func (s *session) open(call *Call) *Call {
	call.session, call.done = s, make(chan struct{})
	if earlier := s.calls[call.id]; earlier != nil {
		earlier.finish(Reply{}, errors.New("its id was used again"))
	}
	call.timeout = time.AfterFunc(commandTimeout, func() {
		s.controller.update(func() { call.finish(Reply{}, ErrNoReply) })
	})
	s.calls[call.id] = call
	if call.method == "configure" {
		s.configures++
	}
	if !s.controller.sessions[s] {
		call.document = nil // never sent
		call.finish(Reply{}, ErrNotConnected)
	}
	return call
}

// finish ends a call. The caller holds the lock.
func (call *Call) finish(reply Reply, err error) {
	s := call.session
	if s.calls[call.id] != call {
		return
	}
	delete(s.calls, call.id)
	call.timeout.Stop()
	if call.method == "configure" {
		s.configures--
	}
	// Anything but error 2, silence included, makes the gateway adopt the configuration.
	if call.document != nil && (err != nil || reply.Status.Error != refused) {
		r := s.controller.record(s.name)
		r.Stored, r.StoredUUID = call.document, call.uuid
	}
	call.reply, call.err = reply, err
	close(call.done)
}

// Push sends a document as the gateway's REST API does, and awaits the reply. The uuid is the time in seconds, so
// quick pushes share one. The command is compressed if the device offered compress_cmd.
func (c *Controller) Push(ctx context.Context, serial string, document []byte) (Reply, error) {
	uuid := uint64(time.Now().Unix())
	numbered, err := withUUID(document, uuid)
	if err != nil {
		return Reply{}, err
	}
	var capabilities struct {
		Compress bool `json:"compress_cmd"`
	}
	params := configureParams(serial, uuid, numbered)
	if json.Unmarshal(c.Device(serial).Capabilities, &capabilities) == nil && capabilities.Compress {
		params = Compress(params)
	}
	call := &Call{id: c.nextID(), method: "configure", uuid: uuid, document: numbered}
	if err := c.send(serial, call, command(call.id, call.method, params)); err != nil {
		return Reply{}, err
	}
	return call.Wait(ctx)
}

// Store edits a device's record and sends nothing: the push follows its next connect or state.
func (c *Controller) Store(serial string, uuid uint64, document []byte) error {
	numbered, err := withUUID(document, uuid)
	if err != nil {
		return err
	}
	c.update(func() {
		r := c.record(serial)
		r.Stored, r.StoredUUID = numbered, uuid
	})
	return nil
}

// Command sends any method, with serial added to its params, and awaits the reply.
func (c *Controller) Command(ctx context.Context, serial, method string, params map[string]any) (Reply, error) {
	call, err := c.Send(serial, method, params)
	if err != nil {
		return Reply{}, err
	}
	return call.Wait(ctx)
}

// Send is Command without the wait. Unlike the gateway's REST API, it lets commands overlap.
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
	c.update(func() { s.open(call) })
	return s.write(frame)
}

func (c *Controller) nextID() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	return c.lastID
}

// resync pushes the stored configuration, uncompressed, to a device that reports another uuid
// (src/AP_WS_LookForUpgrade.cpp). The caller holds the lock.
func (s *session) resync(r *record) {
	if r.Stored == nil || r.ReportedUUID == 0 || r.ReportedUUID == r.StoredUUID || s.configures > 0 {
		return
	}
	uuid := r.StoredUUID
	if r.ReportedUUID > uuid {
		uuid = r.ReportedUUID + 2 // the device never wins
	}
	document, _ := withUUID(r.Stored, uuid) // it passed when it was stored
	c := s.controller
	c.lastID++
	r.Resyncs++
	call := s.open(&Call{id: c.lastID, method: "configure", uuid: uuid, document: document})
	c.workers.Go(func() { _ = s.write(command(call.id, call.method, configureParams(s.name, uuid, document))) })
}

// withUUID numbers a document and serialises it anew with sorted keys, as the gateway does.
func withUUID(document []byte, uuid uint64) (json.RawMessage, error) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	var members map[string]any
	if err := decoder.Decode(&members); err != nil {
		return nil, fmt.Errorf("the document is not a JSON object: %w", err)
	}
	if _, err := decoder.Token(); members == nil || err != io.EOF {
		return nil, errors.New("the document is not one JSON object")
	}
	members["uuid"] = json.Number(strconv.FormatUint(uuid, 10))
	return json.Marshal(members)
}

func configureParams(serial string, uuid uint64, document []byte) []byte {
	return fmt.Appendf(nil, `{"config":%s,"serial":%q,"uuid":%d,"when":0}`, document, serial, uuid)
}

func command(id uint64, method string, params []byte) []byte {
	name, _ := json.Marshal(method)
	return fmt.Appendf(nil, `{"id":%d,"jsonrpc":"2.0","method":%s,"params":%s}`, id, name, params)
}
