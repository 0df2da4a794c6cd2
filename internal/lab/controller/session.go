package controller

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// The gateway's limits (src/AP_WS_Connection.cpp). The frame size is that of builds before July 2025.
const (
	maxFrame     = 256_000
	errorBudget  = 10
	idleTimeout  = 600 * time.Second
	writeTimeout = 120 * time.Second
)

// breach is a fault that closes the connection.
type breach string

func (b breach) Error() string { return string(b) }

// session is one connection.
type session struct {
	controller *Controller
	socket     *websocket.Conn
	name       string // the certificate's
	ended      chan struct{}
	writing    sync.Mutex

	// Only the reading goroutine uses these.
	softErrors int
	connected  bool

	// The controller's lock guards these.
	calls      map[uint64]*Call
	resyncUUID uint64 // of the latest resync, until the next state
}

func newSession(c *Controller, socket *websocket.Conn, name string) *session {
	return &session{
		controller: c, socket: socket, name: normalSerial(name),
		ended: make(chan struct{}), calls: map[uint64]*Call{},
	}
}

func normalSerial(serial string) string { return strings.ToLower(strings.TrimSpace(serial)) }

// close drops the TCP connection with no farewell, as the gateway does.
func (s *session) close() {
	conn := s.socket.NetConn()
	if secure, ok := conn.(interface{ NetConn() net.Conn }); ok {
		conn = secure.NetConn()
	}
	_ = conn.Close()
}

func (s *session) run() {
	var fatal breach
	if err := s.read(); errors.As(err, &fatal) {
		s.fault("%s", fatal)
	}
	s.close()
	c := s.controller
	c.update(func() {
		delete(c.sessions, s)
		if r := c.records[s.name]; r != nil && r.session == s {
			r.session, r.Connected = nil, false
		}
		for _, call := range s.calls {
			if !call.lasting {
				call.finish(Reply{}, ErrNotConnected)
			}
		}
	})
	close(s.ended)
}

func (s *session) read() error {
	conn := s.socket.NetConn()
	reader := bufio.NewReader(conn)
	for s.softErrors < errorBudget {
		_ = conn.SetReadDeadline(time.Now().Add(idleTimeout))
		opcode, payload, err := readFrame(reader)
		if err != nil {
			return err
		}
		switch opcode {
		case websocket.TextMessage:
			err = s.handle(payload)
		case websocket.PingMessage, websocket.PongMessage:
			err = s.keepalive(opcode, payload)
		case websocket.CloseMessage:
			return nil
		default:
			err = breach(fmt.Sprintf("a frame with opcode %d, not text", opcode))
		}
		if err != nil {
			return err
		}
	}
	return breach("the error budget is spent")
}

func (s *session) keepalive(opcode int, payload []byte) error {
	if len(payload) > 0 {
		return breach("a ping or pong with a payload")
	}
	if opcode == websocket.PongMessage {
		return nil
	}
	if s.connected {
		s.controller.update(func() {
			r := s.controller.record(s.name)
			r.Pings++
			r.LastContact = time.Now().Unix()
		})
	}
	// Not from this goroutine: it must go on reading while a write waits for a busy device.
	s.controller.workers.Go(func() { _ = s.socket.WriteControl(websocket.PongMessage, nil, time.Now().Add(time.Minute)) })
	return nil
}

// readFrame reads one frame of RFC 6455, section 5.2. WebSocket libraries hide the frame boundaries that we must judge.
func readFrame(r io.Reader) (opcode int, payload []byte, err error) {
	var head [2]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return 0, nil, err
	}
	final, masked := head[0]&0x80 != 0, head[1]&0x80 != 0
	opcode, length := int(head[0]&0x0f), uint64(head[1]&0x7f)
	if length >= 126 {
		var extended [8]byte
		field := extended[:]
		if length == 126 {
			field = extended[6:]
		}
		if _, err := io.ReadFull(r, field); err != nil {
			return 0, nil, err
		}
		length = binary.BigEndian.Uint64(extended[:])
	}
	switch {
	case length > maxFrame:
		return 0, nil, breach(fmt.Sprintf("a frame of %d bytes, over %d", length, maxFrame))
	case !final:
		return 0, nil, breach("a fragmented message")
	case !masked:
		return 0, nil, breach("an unmasked frame")
	}
	body := make([]byte, 4+length)
	if _, err := io.ReadFull(r, body); err != nil {
		return 0, nil, err
	}
	mask, payload := body[:4], body[4:]
	for i := range payload {
		payload[i] ^= mask[i%4]
	}
	return opcode, payload, nil
}

func (s *session) write(frame []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	_ = s.socket.SetWriteDeadline(time.Now().Add(writeTimeout))
	if err := s.socket.WriteMessage(websocket.TextMessage, frame); err != nil {
		s.close()
		return fmt.Errorf("%s: %w: %w", s.name, ErrNotConnected, err)
	}
	return nil
}

func (s *session) fault(format string, args ...any) {
	c := s.controller
	c.update(func() { c.faults = appendBounded(c.faults, Fault{s.name, fmt.Sprintf(format, args...)}) })
}

// softError records a fault that counts against the error budget.
func (s *session) softError(format string, args ...any) {
	s.softErrors++
	s.fault(format, args...)
}
