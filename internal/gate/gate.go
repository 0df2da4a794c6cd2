// Package gate bounds the connections of a listener, so that those which say nothing keep nobody out.
//
// A new connection waits. Its server admits it once the peer has shown that it speaks the protocol,
// and only then does it take one of the listener's places.
package gate

import (
	"fmt"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	// Handshake is how long a connection may wait before it is closed.
	Handshake = 10 * time.Second
	// maxWaiting is how many may wait. One more takes the place of the oldest.
	maxWaiting = 256
	// grace keeps a burst of good clients from pushing each other out.
	grace = time.Second
)

// Listener hands out connections that Admit knows.
type Listener struct {
	net.Listener
	places int

	mu       sync.Mutex
	waiting  []*conn // oldest first
	admitted map[*conn]bool
}

// New returns a listener with places for so many admitted connections.
func New(listener net.Listener, places int) *Listener {
	return &Listener{Listener: listener, places: places, admitted: map[*conn]bool{}}
}

type conn struct {
	net.Conn
	gate *Listener

	// These are under the gate's lock.
	since    time.Time
	deadline *time.Timer
	closed   bool
}

// Accept returns the next connection, which is closed unless it is admitted in time.
func (l *Listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.makeRoom()
	c := &conn{Conn: accepted, gate: l}
	l.mu.Lock()
	defer l.mu.Unlock()
	c.startWaiting()
	return c, nil
}

func (l *Listener) makeRoom() {
	for {
		oldest, waited := l.surplus()
		switch {
		case oldest == nil:
			return
		case waited >= grace:
			_ = oldest.Close()
		default:
			time.Sleep(grace / 100) // new clients wait in the kernel's backlog meanwhile
		}
	}
}

// surplus returns the oldest waiting connection if no more may wait, and else nil.
func (l *Listener) surplus() (oldest *conn, waited time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) < maxWaiting {
		return nil, 0
	}
	return l.waiting[0], time.Since(l.waiting[0].since)
}

// Admit ends the handshake of a connection that a Listener accepted. It fails if no place is free.
func Admit(accepted net.Conn) error {
	c := accepted.(*conn)
	l := c.gate
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.closed {
		return net.ErrClosed
	}
	if len(l.admitted) >= l.places {
		return fmt.Errorf("the limit of %d connections is reached; try again later", l.places)
	}
	c.leave()
	l.admitted[c] = true
	return nil
}

// release frees the place of a connection that stays open, and lets it wait again.
func (c *conn) release() {
	c.gate.mu.Lock()
	defer c.gate.mu.Unlock()
	c.leave()
	if !c.closed {
		c.startWaiting()
	}
}

func (c *conn) Close() error {
	c.gate.mu.Lock()
	c.closed = true
	c.leave()
	c.gate.mu.Unlock()
	return c.Conn.Close()
}

func (c *conn) startWaiting() {
	c.since = time.Now()
	c.deadline = time.AfterFunc(Handshake, func() { _ = c.Close() })
	c.gate.waiting = append(c.gate.waiting, c)
}

func (c *conn) leave() {
	c.deadline.Stop()
	c.gate.waiting = slices.DeleteFunc(c.gate.waiting, func(other *conn) bool { return other == c })
	delete(c.gate.admitted, c)
}
