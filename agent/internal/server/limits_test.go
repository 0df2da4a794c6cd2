package server

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/gate"
	"ucentral-agent/internal/sonic"
)

// busyDaemon answers no apply until the test ends.
type busyDaemon struct {
	t       *testing.T
	host    sonic.Host
	arrived chan struct{}
	running sync.WaitGroup
}

func startBusyDaemon(t *testing.T) *busyDaemon {
	root, err := os.MkdirTemp("", "api") // a test's own directory is too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	d := &busyDaemon{t: t, host: sonic.Host(root), arrived: make(chan struct{}, 2*maxCallers)}
	if err := os.MkdirAll(d.host.Path(api.RunDir), 0o755); err != nil {
		t.Fatal(err)
	}
	listener, err := Listen(d.host, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	mux := http.NewServeMux()
	Reads(mux, "alive", func(context.Context, api.Order) (int, error) { return 1, nil })
	Changes(mux, "apply", func(ctx context.Context, _ api.Order) (int, error) {
		d.arrived <- struct{}{}
		<-ctx.Done()
		return 0, ctx.Err()
	})
	d.running.Go(func() { _ = Serve(t.Context(), listener, mux) })
	t.Cleanup(d.running.Wait)
	return d
}

func (d *busyDaemon) queue(callers int, document string) {
	for range callers {
		d.running.Go(func() { _, _ = api.Call[int](d.t.Context(), d.host, "apply", api.Order{Document: document}) })
		select {
		case <-d.arrived:
		case <-time.After(time.Minute):
			d.t.Fatal("a caller within the limits was not let in")
		}
	}
}

func (d *busyDaemon) expect(operation, document, want string) {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), gate.Handshake-time.Second) // before silent connections end by themselves
	defer cancel()
	_, err := api.Call[int](ctx, d.host, operation, api.Order{Document: document})
	if !strings.Contains(fmt.Sprint(err), want) {
		d.t.Errorf("%s: got %v, want %s", operation, err, want)
	}
}

func TestWaitingCallersDoNotStarveTheWatchdog(t *testing.T) {
	d := startBusyDaemon(t)
	d.queue(maxCallers, "{}")
	d.expect("alive", "", "<nil>")
	d.expect("apply", "{}", "limit of 64 callers of apply")
}

func TestWaitingDocumentsAreBounded(t *testing.T) {
	d := startBusyDaemon(t)
	large := strings.Repeat("<", 4e6)
	d.queue(4, large)
	d.expect("apply", large, "limit of 16 MiB")
	d.expect("apply", strings.Repeat(large, 3), "larger than the limit")
	d.expect("alive", "", "<nil>")
}

func TestSilentConnectionsDoNotStarveTheWatchdog(t *testing.T) {
	d := startBusyDaemon(t)
	for range 100 {
		conn, err := net.Dial("unix", d.host.Path(api.SocketPath))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
	}
	d.expect("alive", "", "<nil>")
}
