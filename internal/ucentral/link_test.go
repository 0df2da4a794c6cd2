package ucentral

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"ucentral-agent/internal/lab/controller"
)

// serveHTTP puts a plain handler in the controller's place.
func (r *rig) serveHTTP(handler http.HandlerFunc) {
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{must(r.ca.Issue(controller.Identity{Hosts: []string{"127.0.0.1"}}))}}
	server.StartTLS()
	r.t.Cleanup(server.Close)
	r.config.Server = server.Listener.Addr().String()
}

// serveScript puts in the controller's place one that reads connect, follows a script and closes.
func (r *rig) serveScript(script func(*websocket.Conn)) {
	r.serveHTTP(func(w http.ResponseWriter, request *http.Request) {
		socket, err := new(websocket.Upgrader).Upgrade(w, request, nil)
		if err != nil {
			return
		}
		defer socket.Close()
		if _, _, err := socket.ReadMessage(); err == nil {
			script(socket)
		}
	})
}

func readUntilClosed(socket *websocket.Conn) {
	for {
		if _, _, err := socket.ReadMessage(); err != nil {
			return
		}
	}
}

func frameHeader(length int) []byte {
	return binary.BigEndian.AppendUint64([]byte{0x81, 127}, uint64(length))
}

func TestEachProblemHasItsOwnMessage(t *testing.T) {
	past := controller.Identity{Name: serial, NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: time.Now().Add(-24 * time.Hour)}
	future := controller.Identity{Name: serial, NotBefore: time.Now().Add(24 * time.Hour)}
	for _, c := range []struct {
		code    ProblemCode
		words   string
		arrange func(*rig)
	}{
		{WrongCA, "not from a CA in", func(r *rig) { r.serve(must(controller.NewCA()), controller.Identity{}) }},
		{WrongName, `is for ["127.0.0.1"], not "gw.test"`, func(r *rig) { r.config.ServerName = "gw.test" }},
		{CertificateExpired, "this switch's certificate expired", func(r *rig) { r.issue(past) }},
		{ServerExpired, "the controller's certificate expired", func(r *rig) { r.serve(r.ca, past) }},
		{WrongClock, "this switch's certificate is not valid until", func(r *rig) { r.issue(future) }},
		{WrongClock, "the controller's certificate is not valid until", func(r *rig) { r.serve(r.ca, future) }},
		{BadSerial, `is "leaf-1"`, func(r *rig) { r.issue(controller.Identity{Name: "leaf-1"}) }},
		{BadFiles, "key.pem", func(r *rig) { check(os.Remove(r.config.KeyFile)) }},
		{BadFiles, "no PEM certificate", func(r *rig) { check(os.WriteFile(r.config.CAFile, nil, 0o644)) }},
		{Unreachable, "cannot reach", func(r *rig) { r.Stop() }},
		{CertificateRefused, "trusts the issuer", func(r *rig) {
			check(must(controller.NewCA()).WriteFiles(r.dir, controller.Identity{Name: serial}))
			check(os.WriteFile(r.config.CAFile, r.ca.PEM(), 0o644))
		}},
		{HandshakeFailed, "HTTP status 404", func(r *rig) { r.serveHTTP(http.NotFound) }},
		{ClosedAfterConnect, "knows serial " + serial, func(r *rig) { r.serveScript(func(*websocket.Conn) {}) }},
		{ConnectionLost, "another device", func(r *rig) {
			r.serveScript(func(socket *websocket.Conn) {
				_ = socket.SetReadDeadline(time.Now().Add(1500 * time.Millisecond))
				readUntilClosed(socket)
			})
		}},
		{DeadLink, "not answered a ping", func(r *rig) {
			r.config.DeadAfter = 50 * time.Millisecond
			r.serveScript(func(*websocket.Conn) { <-r.ctx.Done() })
		}},
		{StalledMessage, "incomplete", func(r *rig) {
			r.config.StallAfter = 500 * time.Millisecond
			r.serveScript(func(socket *websocket.Conn) {
				_, _ = socket.NetConn().Write(append(frameHeader(300_000), `{"id":5,`...))
				readUntilClosed(socket)
			})
		}},
		{BadMessage, "cannot be answered", func(r *rig) {
			r.serveScript(func(socket *websocket.Conn) {
				_ = socket.WriteMessage(websocket.TextMessage, []byte("hello"))
				readUntilClosed(socket)
			})
		}},
	} {
		t.Run(string(c.code), func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.config.MinBackoff, r.config.MaxBackoff = time.Second, time.Second
			c.arrange(r)
			link := r.run().awaitProblem(c.code)
			if link.Connected || !strings.Contains(link.Problem, c.words) {
				t.Errorf("link %+v", link)
			}
			t.Log(link.Problem)
		})
	}
}

func TestProbeSeesARefusalAtTheFirstFrame(t *testing.T) {
	r := newRig(t)
	if link := r.config.Probe(r.ctx); link.Problem != "" || len(r.Faults()) > 0 || len(r.Serials()) > 0 {
		t.Errorf("link %+v, faults %v, devices %v", link, r.Faults(), r.Serials())
	}
	r.serveHTTP(func(w http.ResponseWriter, request *http.Request) {
		if socket, err := new(websocket.Upgrader).Upgrade(w, request, nil); err == nil {
			_, _ = socket.NetConn().Read(make([]byte, 1))
			_ = socket.Close()
		}
	})
	if link := r.config.Probe(r.ctx); link.ProblemCode != ClosedAfterConnect {
		t.Errorf("link %+v", link)
	}
}

func TestCertificatesAreReadAtEachDial(t *testing.T) {
	r := newRig(t)
	check(os.Remove(r.config.CertFile))
	r.run().awaitProblem(BadFiles)
	for connects := range 2 {
		expiry := time.Now().Add(time.Duration(connects+1) * time.Hour).Truncate(time.Second)
		r.issue(controller.Identity{Name: serial, NotAfter: expiry})
		if connects > 0 {
			r.Disconnect(serial)
		}
		r.await("connect", connects)
		if got := r.client.Link().CertificateExpiry; !got.Equal(expiry) {
			t.Errorf("expiry %s, want %s", got, expiry)
		}
	}
}

func TestPongsKeepAQuietLinkUp(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.PingInterval, r.config.DeadAfter = 20*time.Millisecond, time.Second
	r.connect().eventually(func() bool { return r.Device(serial).Pings > 100 })
	if connects := r.Device(serial).Connects; connects != 1 {
		t.Errorf("%d connects", connects)
	}
}

func TestDialHookGetsTheDefaultPort(t *testing.T) {
	r := newRig(t)
	r.serve(r.ca, controller.Identity{Hosts: []string{"gw.test"}})
	r.config.Server = "gw.test"
	r.config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != "gw.test:15002" {
			t.Errorf("dialled %s", address)
		}
		return new(net.Dialer).DialContext(ctx, network, r.Address())
	}
	r.connect()
}

func TestParseServer(t *testing.T) {
	for server, want := range map[string]string{
		"192.0.2.1": "192.0.2.1:15002", "gw.test:443": "gw.test:443",
		"2001:db8::1": "[2001:db8::1]:15002", "[2001:db8::1]": "[2001:db8::1]:15002", "[2001:db8::1]:7": "[2001:db8::1]:7",
		"": "", ":7": "", "gw:0": "", "gw:70000": "", "gw:x": "", "wss://gw": "", "gw/path": "", "user@gw": "", "g w": "",
	} {
		if got, err := ParseServer(server); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: %q, %v", server, got, err)
		}
	}
	client := NewClient(Config{Server: "wss://gw"}, &fakeDevice{})
	if err := client.Run(t.Context()); err == nil || client.Link().ProblemCode != BadServer {
		t.Errorf("error %v, link %+v", err, client.Link())
	}
}

func TestBackoffDoublesSpreadsAndIsCapped(t *testing.T) {
	for attempt, window := range []time.Duration{4, 8, 16, 32, 60, 60} {
		window *= time.Second
		var waits []time.Duration
		for range 500 {
			b := backoff{first: 4 * time.Second, limit: time.Minute}
			for range attempt {
				b.next()
			}
			waits = append(waits, b.next())
		}
		if least, most := slices.Min(waits), slices.Max(waits); least < window/10 || most > window || most-least < window*3/4 {
			t.Errorf("retry %d waits from %s to %s", attempt+1, least, most)
		}
	}
}

func TestBackoffIsResetOnlyByALastingConnection(t *testing.T) {
	// With resets the retries come within a millisecond. Without, the twelfth waits at least 204 ms.
	connections := func(t *testing.T, stableAfter time.Duration, count int) (lastGap time.Duration) {
		r := newRig(t)
		r.config.MinBackoff, r.config.MaxBackoff, r.config.StableAfter = time.Millisecond, time.Hour, stableAfter
		arrivals := make(chan time.Time, count)
		r.serveScript(func(*websocket.Conn) {
			select {
			case arrivals <- time.Now():
			default:
			}
		})
		r.run().eventually(func() bool { return len(arrivals) == count })
		for range count - 2 {
			<-arrivals
		}
		previous := <-arrivals
		return (<-arrivals).Sub(previous)
	}
	t.Run("brief", func(t *testing.T) {
		t.Parallel()
		if gap := connections(t, time.Hour, 13); gap < 204*time.Millisecond {
			t.Errorf("the twelfth retry came after %s", gap)
		}
	})
	t.Run("lasting", func(t *testing.T) {
		t.Parallel()
		connections(t, time.Nanosecond, 40) // without resets this would take hours
	})
}

func TestFleetSurvivesAControllerRestart(t *testing.T) {
	const fleet = 500
	r := newRig(t)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	devices := map[string]*fakeDevice{}
	for i := range fleet {
		name := fmt.Sprintf("02000001%04x", i)
		dir := filepath.Join(r.dir, name)
		check(r.ca.WriteFiles(dir, controller.Identity{Name: name}))
		devices[name] = &fakeDevice{}
		client := NewClient(Config{
			Server: r.Address(), CAFile: r.config.CAFile, CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem"),
		}, devices[name])
		running.Go(func() { check(client.Run(r.ctx)) })
	}
	for name := range devices {
		must(r.WaitDevice(r.ctx, name))
		must(r.Push(r.ctx, name, []byte(`{}`)))
	}
	r.Stop()
	check(r.Resume())
	var returned []time.Time
	for name, device := range devices {
		returned = append(returned, must(r.WaitNotification(r.ctx, name, "connect", 1)).Time)
		if record := r.Device(name); device.configures.Load() != 1 || record.ReportedUUID != record.StoredUUID {
			t.Errorf("%d configures, record %+v", device.configures.Load(), record)
		}
	}
	slices.SortFunc(returned, time.Time.Compare)
	spread := returned[fleet*9/10].Sub(returned[fleet/10])
	t.Logf("the middle 80%% returned over %s", spread)
	if spread < time.Second {
		t.Error("the fleet came back in a rush")
	}
}

func TestStopDuringAHungHandshake(t *testing.T) {
	r := newRig(t)
	ctx, stop := context.WithCancel(r.ctx)
	defer stop()
	r.config.StallAfter = time.Hour
	r.serveHTTP(func(http.ResponseWriter, *http.Request) { stop(); <-r.ctx.Done() })
	if err := NewClient(r.config, r.device).Run(ctx); err != nil || errors.Is(r.ctx.Err(), context.DeadlineExceeded) {
		t.Errorf("Run returned %v, with the test's deadline: %v", err, r.ctx.Err())
	}
}
