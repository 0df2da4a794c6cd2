package controller

import (
	"bytes"
	"compress/zlib"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"time"
)

// maxInflated bounds a compressed notification.
const maxInflated = 32 << 20

type object = map[string]json.RawMessage

// requiredParams lists what a notification needs besides serial (src/AP_WS_Process_<method>.cpp).
func requiredParams(method string) (names []string, known bool) {
	switch method {
	case "connect":
		return []string{"uuid", "firmware", "capabilities"}, true
	case "state":
		return []string{"uuid", "state"}, true
	case "healthcheck":
		return []string{"uuid", "sanity", "data"}, true
	case "log":
		return []string{"log", "severity"}, true
	case "ping":
		return []string{"uuid"}, true
	case "cfgpending":
		return []string{"uuid", "active"}, true
	case "recovery":
		return []string{"uuid", "firmware", "reboot", "loglines"}, true
	case "crashlog":
		return []string{"uuid", "loglines"}, true
	case "rebootLog":
		return []string{"uuid", "date", "type", "info"}, true
	case "event", "alarm", "telemetry":
		return []string{"data"}, true
	case "deviceupdate":
		return nil, true
	}
	return nil, false
}

// params holds the members that the gateway converts, and so fails on.
type params struct {
	Serial       string          `json:"serial"`
	UUID         uint64          `json:"uuid"`
	Firmware     string          `json:"firmware"`
	Capabilities json.RawMessage `json:"capabilities"`
	Sanity       uint64          `json:"sanity"`
	Severity     uint64          `json:"severity"`
}

// handle takes one text message. An error closes the connection.
func (s *session) handle(frame []byte) error {
	var message struct {
		JSONRPC, Method       string
		ID                    uint64
		Params, Result, Error json.RawMessage
	}
	if err := json.Unmarshal(frame, &message); err != nil {
		return breach("malformed message: " + err.Error())
	}
	switch {
	case message.JSONRPC == "":
		s.softError("a message without jsonrpc")
	case message.Method != "":
		return s.notification(message.Method, message.Params)
	case message.Result != nil:
		s.reply(message.ID, message.Result)
	case message.Error != nil:
		s.fault("a JSON-RPC error for id %d, which the gateway discards", message.ID)
	default:
		s.softError("a message with neither method nor result")
	}
	return nil
}

func (s *session) notification(method string, raw json.RawMessage) error {
	required, known := requiredParams(method)
	if !known {
		s.softError("unknown method %q", method)
		return nil
	}
	n := Notification{Time: time.Now(), Params: raw}
	members, err := n.open()
	if err != nil {
		s.softError("%s: %v", method, err)
		return nil
	}
	var p params
	if err := json.Unmarshal(n.Params, &p); err != nil {
		return breach(method + ": " + err.Error())
	}
	if err := s.checkSerial(normalSerial(p.Serial)); err != nil {
		return err
	}
	if method != "connect" && !s.connected {
		s.softError("%s before connect", method)
		return nil
	}
	if problem := incomplete(method, required, members); problem != "" {
		if method == "connect" {
			s.softErrors++
		}
		s.fault("%s %s", method, problem)
		return nil
	}
	s.connected = true
	var resync []byte
	s.controller.update(func() { resync = s.accept(method, p, n) })
	if resync == nil {
		return nil
	}
	return s.write(resync)
}

// open inflates the params if need be, and splits them into members.
func (n *Notification) open() (object, error) {
	var members object
	if err := json.Unmarshal(n.Params, &members); err != nil || members == nil {
		return nil, breach("params is not an object")
	}
	if members["compress_64"] == nil || n.Compressed {
		return members, nil
	}
	var packed compressed
	if err := json.Unmarshal(n.Params, &packed); err != nil {
		return nil, fmt.Errorf("bad compressed data: %w", err)
	}
	reader, err := zlib.NewReader(bytes.NewReader(packed.Data))
	if err == nil {
		n.Params, err = io.ReadAll(io.LimitReader(reader, maxInflated))
	}
	if err != nil {
		return nil, fmt.Errorf("bad compressed data: %w", err)
	}
	if len(n.Params) != packed.Size {
		return nil, fmt.Errorf("compress_sz is %d, but the data inflates to %d", packed.Size, len(n.Params))
	}
	n.Compressed = true
	return n.open()
}

// checkSerial is the gateway with openwifi.certificates.allowmismatch off, as its container sets it.
func (s *session) checkSerial(serial string) error {
	if _, err := strconv.ParseUint(serial, 16, 64); err != nil {
		return breach(fmt.Sprintf("serial %q is not hexadecimal", serial))
	}
	if serial != s.name {
		return breach(fmt.Sprintf("serial %s differs from the certificate's %q", serial, s.name))
	}
	return nil
}

func incomplete(method string, required []string, members object) string {
	for _, name := range required {
		value := members[name]
		if value == nil || string(value) == "null" {
			return "lacks " + name
		}
		mustBeObject := name == "state" || name == "capabilities" || method == "telemetry"
		if mustBeObject && value[0] != '{' {
			return "has a " + name + " that is not an object"
		}
	}
	if method == "event" {
		var data struct{ Event []json.RawMessage }
		if json.Unmarshal(members["data"], &data) != nil || len(data.Event) != 2 {
			return "lacks data.event as [time, event]"
		}
	}
	return ""
}

// accept stores a sound notification, and returns the resync that it draws, if any. The caller holds the lock.
func (s *session) accept(method string, p params, n Notification) []byte {
	r := s.controller.record(s.name)
	r.LastContact = n.Time.Unix()
	n.Number = 1
	if kept := r.notifications[method]; len(kept) > 0 {
		n.Number += kept[len(kept)-1].Number
	}
	r.notifications[method] = appendBounded(r.notifications[method], n)

	if method == "connect" {
		if r.session != nil && r.session != s {
			r.session.close() // the newest connect wins
		}
		r.session, r.Connected, r.Firmware, r.Capabilities = s, true, p.Firmware, p.Capabilities
		r.latest = s
		if r.Connects == 0 {
			r.capability("model", &r.Model)
		}
		r.Connects++
	}
	if method != "connect" && method != "state" {
		return nil
	}
	r.ReportedUUID = p.UUID
	return s.resync(r, p.UUID)
}

func (s *session) reply(id uint64, result json.RawMessage) {
	if id <= 1 {
		return
	}
	reply := Reply{Result: result}
	var fields struct {
		Serial string
		UUID   uint64
		Status *Status
	}
	malformed := json.Unmarshal(result, &fields)
	reply.Serial, reply.UUID = fields.Serial, fields.UUID
	if fields.Status != nil {
		reply.Status = *fields.Status
	}

	c := s.controller
	c.update(func() {
		call := s.calls[id]
		problem := ""
		switch {
		case call == nil:
			problem = "was not asked for on this connection"
		case malformed != nil:
			problem = "is malformed: " + malformed.Error()
		case fields.Status == nil && call.method != "ping":
			problem = "lacks status"
		case reply.Status.Error < 0:
			problem = "has a negative error"
		case call.method == "configure" && normalSerial(reply.Serial) != s.name:
			problem = "lacks the device's serial"
		}
		var err error
		if problem != "" {
			err = breach(fmt.Sprintf("the reply to id %d %s", id, problem))
			c.faults = appendBounded(c.faults, Fault{s.name, err.Error()})
		}
		switch {
		case call == nil:
		case err != nil || call.method != "script" || !isPending(result):
			call.finish(reply, err)
		case len(call.deferred) == 0:
			call.deferred <- reply
		}
	})
}

// isPending reports whether a reply is the first of the two to a deferred script.
func isPending(result json.RawMessage) bool {
	var fields struct {
		Status struct {
			Error  int
			Result string
		}
	}
	return json.Unmarshal(result, &fields) == nil && fields.Status.Error == 0 && fields.Status.Result == "pending"
}
