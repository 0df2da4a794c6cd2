package controller

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// placeholderSize is the size under which a switch's stored document is never sent.
const placeholderSize = 20

// The methods of record follow src/storage/storage_device.cpp. Their callers hold the lock.

// setPending keeps a pushed document beside the stored one, and returns it with its new uuid.
func (r *record) setPending(document []byte) (json.RawMessage, error) {
	now := time.Now().Unix()
	uuid := uint64(now)
	if r.changedAt == now {
		uuid++
	}
	numbered, err := withUUID(document, uuid)
	if err != nil {
		return nil, err
	}
	r.Pending, r.PendingUUID = numbered, uuid
	return numbered, nil
}

// conclude acts on the reply to any configure. It does not ask which document that reply was about.
func (r *record) conclude(code int) {
	if code != refused && r.Pending != nil {
		r.Stored = r.Pending
	}
	if code != refused && r.PendingUUID != 0 {
		r.StoredUUID = r.PendingUUID
	}
	r.Pending, r.PendingUUID = nil, 0
	r.changedAt = time.Now().Unix()
	r.cachedUUID = r.StoredUUID
}

// resync returns the frame, if any, that a reported uuid draws (src/AP_WS_LookForUpgrade.cpp). The caller holds the lock.
func (s *session) resync(r *record, reported uint64) []byte {
	switch {
	case reported == 0:
		return nil
	case r.cachedUUID != 0 && (r.cachedUUID == reported || r.cachedUUID == s.resyncUUID):
		s.resyncUUID = 0
		return nil
	case reported == s.resyncUUID:
		r.conclude(0)
		s.resyncUUID = 0
		return nil
	case r.Stored == nil || (r.isSwitch() && len(r.Stored) < placeholderSize):
		return nil
	case reported == r.StoredUUID:
		r.Pending, r.PendingUUID = nil, 0
		r.cachedUUID = reported
		s.resyncUUID = 0
		return nil
	case reported > r.StoredUUID:
		r.StoredUUID = reported + 2 // the device never wins
	}
	r.Stored, _ = withUUID(r.Stored, r.StoredUUID) // it passed when it was stored
	r.PendingUUID = r.StoredUUID
	s.resyncUUID = r.StoredUUID
	r.Resyncs++
	entry := newEntry(r.Serial, "configure", configureParams(r.Serial, r.StoredUUID, r.Stored))
	r.addEntry(entry)
	return s.deliver(r, entry)
}

// capability decodes one of the capabilities, and leaves into as it is if there is none.
func (r *record) capability(name string, into any) {
	var members object
	_ = json.Unmarshal(r.Capabilities, &members)
	_ = json.Unmarshal(members[name], into)
}

func (r *record) isSwitch() bool {
	var platform string
	r.capability("platform", &platform)
	return strings.EqualFold(platform, "switch")
}

// configure takes a push as the REST API does (src/RESTAPI/RESTAPI_device_commandHandler.cpp).
// It commits only after it has called answer, and commits on silence too.
func (c *Controller) configure(serial string, document []byte, when int64, answer func(entry, Reply, error)) error {
	var pushed *entry
	var call *Call
	var err error
	compress := false
	c.update(func() {
		r := c.record(serial)
		if r.busy() {
			err = errBusy
			return
		}
		document, err = r.setPending(document)
		if err != nil {
			return
		}
		pushed = newEntry(serial, "configure", configureParams(serial, r.PendingUUID, document))
		pushed.When = when
		r.capability("compress_cmd", &compress)
		if r.session != nil && when == 0 {
			call = r.session.openLasting(pushed.Command, c.timing.Reply)
		}
	})
	if err != nil {
		return err
	}
	if call == nil {
		answer(c.store(pushed), Reply{}, ErrNotConnected)
		return nil
	}
	params := pushed.Details
	if compress {
		params = Compress(params)
	}
	reply, err := call.exchange(pushed, params)
	if errors.Is(err, errStopped) {
		answer(*pushed, reply, err)
		return nil
	}
	answer(c.store(pushed), reply, err)
	time.Sleep(c.Timing().Database)
	c.update(func() { c.record(serial).conclude(reply.Status.Error) })
	return nil
}

// Push sends a document as the REST API does, once the device is free, and returns when the gateway has committed.
// Unlike the REST API, it checks no schema and queues nothing.
func (c *Controller) Push(ctx context.Context, serial string, document []byte) (Reply, error) {
	type result struct {
		reply Reply
		err   error
	}
	for {
		err := c.wait(ctx, func() bool { return !c.Busy(serial) || !c.Device(serial).Connected })
		if err == nil {
			_, err = c.session(serial)
		}
		if err != nil {
			return Reply{}, err
		}
		done := make(chan result, 1)
		go func() {
			var r result
			refusal := c.configure(serial, document, 0, func(_ entry, reply Reply, err error) { r = result{reply, err} })
			r.err = errors.Join(refusal, r.err)
			done <- r
		}()
		select {
		case r := <-done:
			if !errors.Is(r.err, errBusy) {
				return r.reply, r.err
			}
		case <-ctx.Done():
			return Reply{}, ctx.Err()
		}
	}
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
		r.changedAt = time.Now().Unix()
		r.cachedUUID = uuid
	})
	return nil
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
