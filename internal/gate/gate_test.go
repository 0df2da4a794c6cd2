package gate

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// pipes is a listener in memory, so that its connections run on virtual time.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	c, open := <-p
	if !open {
		return nil, net.ErrClosed
	}
	return c, nil
}

func (p pipes) Close() error { close(p); return nil }
func (pipes) Addr() net.Addr { return nil }

func (p pipes) dial() net.Conn {
	client, server := net.Pipe()
	p <- server
	return client
}

func connect(l *Listener) (client, server net.Conn) {
	client = l.Listener.(pipes).dial()
	server, _ = l.Accept()
	return client, server
}

func isClosed(client net.Conn) bool { return client.SetDeadline(time.Time{}) != nil }

func TestOnlyAnAdmittedConnectionOutlastsTheHandshake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(make(pipes, 1), 1)
		silent, _ := connect(l)
		speaking, accepted := connect(l)
		if err := Admit(accepted); err != nil {
			t.Fatal(err)
		}
		time.Sleep(Handshake + time.Second)
		if !isClosed(silent) || isClosed(speaking) {
			t.Errorf("closed: the silent one %t, the admitted one %t", isClosed(silent), isClosed(speaking))
		}

		_, second := connect(l)
		if err := Admit(second); !strings.Contains(fmt.Sprint(err), "limit of 1 connections") {
			t.Errorf("with no place free: %v", err)
		}
		_ = accepted.Close()
		if err := Admit(second); err != nil {
			t.Errorf("with the place free again: %v", err)
		}
	})
}

func TestANewConnectionDisplacesTheOldestSilentOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, start := New(make(pipes, 1), 1), time.Now()
		var silent []net.Conn
		for range maxWaiting {
			client, _ := connect(l)
			silent = append(silent, client)
		}
		_, accepted := connect(l)
		if err := Admit(accepted); err != nil || time.Since(start) != grace {
			t.Errorf("after %s: %v", time.Since(start), err)
		}
		if !isClosed(silent[0]) || isClosed(silent[1]) {
			t.Errorf("closed: the oldest %t, the next %t", isClosed(silent[0]), isClosed(silent[1]))
		}
	})
}

func TestHTTPHoldsAPlaceOnlyDuringARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := make(pipes, 1)
		server := HTTPServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(time.Minute) }))
		go func() { _ = server.Serve(New(listener, 1)) }()
		defer server.Close()
		expect := func(status int) {
			client := listener.dial()
			_, _ = io.WriteString(client, "GET / HTTP/1.1\r\nHost: switch\r\n\r\n")
			response, err := http.ReadResponse(bufio.NewReader(client), nil)
			if err != nil {
				t.Error(err)
				return
			}
			defer response.Body.Close()
			if response.StatusCode != status {
				t.Errorf("got %s, want %d", response.Status, status)
			}
		}
		expect(http.StatusOK) // its connection stays open
		go expect(http.StatusOK)
		synctest.Wait()
		expect(http.StatusServiceUnavailable)
		time.Sleep(2 * time.Minute)
	})
}
