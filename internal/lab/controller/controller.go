// Package controller is a small uCentral controller for the lab and for tests.
//
// It is as unforgiving as TIP's OpenWiFi gateway (wlan-cloud-ucentralgw 4.2.2) and the builds just before it.
// Wherever those would close the connection or silently lose a message, it does too, and records a Fault.
// It has the gateway's races too: a push is committed after its answer, and any state can draw a resync.
// It shares no code with the agent's client, so that one can judge the other.
package controller

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// History is how many commands, and notifications of each method, are kept for a device, and how many faults in all.
const History = 128

// ErrNotConnected means that the device has no connection, or lost it before it replied.
var ErrNotConnected = errors.New("the device is not connected")

// Fault is a breach of the protocol by a device.
type Fault struct {
	Serial string `json:"serial"` // from the certificate
	Text   string `json:"text"`
}

// Notification is a message from a device that takes no answer.
type Notification struct {
	Number     int             `json:"number"` // counts this device's notifications of this method, from 1
	Time       time.Time       `json:"time"`
	Params     json.RawMessage `json:"params"` // inflated
	Compressed bool            `json:"compressed"`
}

// Device is what the controller knows of one serial.
type Device struct {
	Serial       string          `json:"serial"`
	Connected    bool            `json:"connected"`
	Connects     int             `json:"connects"`
	Pings        int             `json:"pings"`   // WebSocket pings
	Resyncs      int             `json:"resyncs"` // pushes caused by a differing uuid
	Firmware     string          `json:"firmware"`
	Capabilities json.RawMessage `json:"capabilities"`
	ReportedUUID uint64          `json:"reported-uuid"`
	StoredUUID   uint64          `json:"stored-uuid"`
	Stored       json.RawMessage `json:"stored,omitempty"` // the adopted configuration
	PendingUUID  uint64          `json:"pending-uuid,omitempty"`
	Pending      json.RawMessage `json:"pending,omitempty"` // a push that is not yet committed
	Model        string          `json:"model"`             // of the first connect, for good
	LastContact  int64           `json:"last-contact"`      // in Unix seconds
}

type record struct {
	Device
	session       *session
	latest        *session // stays when its connection has ended
	notifications map[string][]Notification
	entries       []*entry
	changedAt     int64  // the second in which the stored document last changed
	cachedUUID    uint64 // in the gateway's memory alone, so lost at a restart
}

// Timing is the gateway's waits. Zero means the gateway's own value.
type Timing struct {
	Reply      time.Duration // for a reply that a caller waits for; 120 s
	Unattended time.Duration // for the reply to a resync or a queued command; 10 minutes
	Queue      time.Duration // between looks at the queue, from the next Start; 30 s
	Database   time.Duration // for storing a command, and then again for committing a push; none
}

// SetTiming changes the waits that begin from now on.
func (c *Controller) SetTiming(t Timing) {
	t.Reply = cmp.Or(t.Reply, 120*time.Second)
	t.Unattended = cmp.Or(t.Unattended, 10*time.Minute)
	t.Queue = cmp.Or(t.Queue, 30*time.Second)
	c.update(func() { c.timing = t })
}

// Timing returns the waits.
func (c *Controller) Timing() Timing {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.timing
}

// Controller keeps its device records across Stop and Start, as the gateway's database does.
type Controller struct {
	tls     *tls.Config
	workers sync.WaitGroup

	mu       sync.Mutex
	changed  chan struct{} // closed and replaced at each change
	server   *http.Server  // nil while stopped
	stopped  chan struct{}
	timing   Timing
	address  string
	calls    map[*Call]bool
	sessions map[*session]bool
	records  map[string]*record
	faults   []Fault
	lastID   uint64
}

// New makes a controller that admits the devices of ca, and presents a certificate from it for server.Hosts.
func New(ca *CA, server Identity) (*Controller, error) {
	certificate, err := ca.Issue(server)
	if err != nil {
		return nil, err
	}
	c := &Controller{
		tls: &tls.Config{
			Certificates: []tls.Certificate{certificate},
			ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: ca.Pool(),
			MinVersion: tls.VersionTLS12,
		},
		changed:  make(chan struct{}),
		calls:    map[*Call]bool{},
		sessions: map[*session]bool{},
		records:  map[string]*record{},
		lastID:   1, // the gateway ignores replies to ids 0 and 1
	}
	c.SetTiming(Timing{})
	return c, nil
}

// Start serves devices on a plain TCP listener, in the background, until Stop.
func (c *Controller) Start(listener net.Listener) {
	server := &http.Server{
		Handler:           http.HandlerFunc(c.upgrade),
		ReadHeaderTimeout: 30 * time.Second,
		ErrorLog:          slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug),
	}
	stopped := make(chan struct{})
	c.update(func() { c.server, c.address, c.stopped = server, listener.Addr().String(), stopped })
	c.workers.Go(func() { c.runQueue(stopped) })
	c.workers.Go(func() { _ = server.Serve(tls.NewListener(listener, c.tls)) })
}

// Stop ends the controller as a kill would: pushes under way stay pending. It waits for every connection to end.
func (c *Controller) Stop() {
	var server *http.Server
	var sessions []*session
	c.update(func() {
		server, sessions = c.server, slices.Collect(maps.Keys(c.sessions))
		if server != nil {
			close(c.stopped)
		}
		c.server = nil
		for call := range c.calls {
			call.finish(Reply{}, errStopped)
		}
	})
	if server != nil {
		_ = server.Close()
	}
	for _, s := range sessions {
		s.close()
	}
	c.workers.Wait()
	c.update(func() {
		for _, r := range c.records {
			r.cachedUUID = 0
		}
	})
}

// Resume starts a stopped controller on the address that it had, in the caller's network namespace.
func (c *Controller) Resume() error {
	listener, err := net.Listen("tcp", c.Address())
	if err != nil {
		return err
	}
	c.Start(listener)
	return nil
}

// Address returns the host:port of the latest listener.
func (c *Controller) Address() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.address
}

func (c *Controller) upgrade(w http.ResponseWriter, r *http.Request) {
	// With no subprotocol listed, none is echoed, as with the gateway.
	socket, err := (&websocket.Upgrader{}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	s := newSession(c, socket, r.TLS.PeerCertificates[0].Subject.CommonName)
	c.update(func() {
		if c.server == nil {
			s.close()
			return
		}
		c.sessions[s] = true
		c.workers.Go(s.run)
	})
}

// Device returns the record of a serial; that of an unknown one is empty.
func (c *Controller) Device(serial string) Device {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.records[serial]; r != nil {
		return r.Device
	}
	return Device{Serial: serial}
}

// Serials lists the known devices in order.
func (c *Controller) Serials() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.records))
}

// Faults returns the latest protocol faults of all devices.
func (c *Controller) Faults() []Fault {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.faults)
}

// Notifications returns a device's latest notifications of one method (connect, state, healthcheck, log, event,
// alarm, telemetry and so on), oldest first.
func (c *Controller) Notifications(serial, method string) []Notification {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.records[serial]; r != nil {
		return slices.Clone(r.notifications[method])
	}
	return nil
}

// WaitDevice waits until a device is connected.
func (c *Controller) WaitDevice(ctx context.Context, serial string) (Device, error) {
	var device Device
	if err := c.wait(ctx, func() bool { device = c.Device(serial); return device.Connected }); err != nil {
		return device, fmt.Errorf("waiting for %s to connect: %w", serial, err)
	}
	return device, nil
}

// WaitNotification returns the oldest kept notification of a method whose Number is above after, waiting if need be.
func (c *Controller) WaitNotification(ctx context.Context, serial, method string, after int) (Notification, error) {
	var found Notification
	err := c.wait(ctx, func() bool {
		for _, n := range c.Notifications(serial, method) {
			if n.Number > after {
				found = n
				return true
			}
		}
		return false
	})
	if err != nil {
		return found, fmt.Errorf("waiting for %s from %s: %w", method, serial, err)
	}
	return found, nil
}

// Disconnect closes a device's connection without a close frame.
func (c *Controller) Disconnect(serial string) {
	if s, err := c.session(serial); err == nil {
		s.close()
		<-s.ended
	}
}

func (c *Controller) session(serial string) (*session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.records[serial]; r != nil && r.session != nil {
		return r.session, nil
	}
	return nil, fmt.Errorf("%s: %w", serial, ErrNotConnected)
}

// record finds or makes a device's record. The caller holds the lock.
func (c *Controller) record(serial string) *record {
	if c.records[serial] == nil {
		c.records[serial] = &record{Device: Device{Serial: serial}, notifications: map[string][]Notification{}}
	}
	return c.records[serial]
}

// update makes a change under the lock and wakes those who wait.
func (c *Controller) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *Controller) wait(ctx context.Context, done func() bool) error {
	for {
		c.mu.Lock()
		changed := c.changed
		c.mu.Unlock()
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func appendBounded[T any](list []T, item T) []T {
	if len(list) == History {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, item)
}
