package ucentral

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/testenv"
)

const serial = "0200000000ab"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func parse[T any](text []byte) (value T) {
	check(json.Unmarshal(text, &value))
	return value
}

// fakeDevice applies every document, unless its hooks say otherwise.
type fakeDevice struct {
	onConfigure func(ctx context.Context, document []byte) Status
	onState     func() (any, error)

	uuid, configures atomic.Uint64
	interval         atomic.Int64
	document         atomic.Pointer[[]byte]
}

func (d *fakeDevice) Describe(context.Context) (string, map[string]any) {
	return "1.0", map[string]any{"model": "fake"}
}

func (d *fakeDevice) UUID() uint64 { return d.uuid.Load() }

func (d *fakeDevice) Configure(ctx context.Context, uuid uint64, document []byte, _ Origin, _ time.Time) Status {
	d.configures.Add(1)
	status := Status{Text: "applied"}
	if d.onConfigure != nil {
		status = d.onConfigure(ctx, document)
	}
	if status.Error < Refused {
		d.document.Store(&document)
		d.uuid.Store(uuid)
	}
	return status
}

func (d *fakeDevice) State(context.Context) (any, error) {
	if d.onState != nil {
		return d.onState()
	}
	return members{"version": 1}, nil
}

func (d *fakeDevice) Health(context.Context) (int, any) { return 100, nil }

func (d *fakeDevice) Intervals() (state, health time.Duration) {
	return time.Duration(d.interval.Load()), time.Duration(d.interval.Load())
}

type logBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

// rig is a client and the lab's controller on loopback. Any protocol fault fails the test.
type rig struct {
	*controller.Controller
	t      *testing.T
	ctx    context.Context
	ca     *controller.CA
	dir    string
	config Config
	device *fakeDevice
	client *Client
	log    logBuffer
}

func newRig(t *testing.T) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	r := &rig{t: t, ctx: ctx, ca: must(controller.NewCA()), dir: t.TempDir(), device: &fakeDevice{}}
	r.issue(controller.Identity{Name: " 0200000000AB"})
	r.config = Config{
		CertFile: filepath.Join(r.dir, "cert.pem"), KeyFile: filepath.Join(r.dir, "key.pem"), CAFile: filepath.Join(r.dir, "cas.pem"),
		MinBackoff: 5 * time.Millisecond, MaxBackoff: 20 * time.Millisecond,
		Log: slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	r.serve(r.ca, controller.Identity{})
	return r
}

func (r *rig) issue(id controller.Identity) { check(r.ca.WriteFiles(r.dir, id)) }

func (r *rig) serve(ca *controller.CA, id controller.Identity) {
	if id.Hosts == nil {
		id.Hosts = []string{"127.0.0.1"}
	}
	c := must(controller.New(ca, id))
	c.Start(must(net.Listen("tcp", "127.0.0.1:0")))
	r.t.Cleanup(func() {
		c.Stop()
		if faults := c.Faults(); len(faults) > 0 {
			r.t.Errorf("protocol faults: %v", faults)
		}
	})
	r.Controller, r.config.Server = c, c.Address()
}

func (r *rig) run() *rig {
	r.client = NewClient(r.config, r.device)
	var running sync.WaitGroup
	running.Go(func() { check(r.client.Run(r.ctx)) })
	r.t.Cleanup(running.Wait)
	return r
}

// connect runs the client, and waits for the reports that follow connect.
func (r *rig) connect() *rig {
	r.run()
	r.await("healthcheck", 0)
	r.await("state", 0)
	return r
}

func (r *rig) await(method string, after int) controller.Notification {
	return must(r.WaitNotification(r.ctx, serial, method, after))
}

func (r *rig) command(method string, params members) controller.Reply {
	return must(r.Command(r.ctx, serial, method, params))
}

func (r *rig) raw(id uint64, frame []byte) (controller.Reply, error) {
	call, err := r.SendRaw(serial, id, frame)
	if err != nil {
		return controller.Reply{}, err
	}
	return call.Wait(r.ctx)
}

func (r *rig) sendConfigure(uuid int) *controller.Call {
	return must(r.Send(serial, "configure", members{"uuid": uuid, "config": members{"uuid": uuid}}))
}

func (r *rig) awaitProblem(code ProblemCode) (link Link) {
	r.t.Helper()
	r.eventually(func() bool { link = r.client.Link(); return link.ProblemCode == code })
	return link
}

func (r *rig) eventually(holds func() bool) {
	r.t.Helper()
	testenv.Eventually(r.t, func() error {
		if holds() {
			return nil
		}
		return fmt.Errorf("link %+v", r.client.Link())
	})
}

// hold makes Configure wait until release is called.
func (r *rig) hold() (release func()) {
	released := make(chan struct{})
	r.device.onConfigure = func(ctx context.Context, _ []byte) Status {
		select {
		case <-released:
			return Status{}
		case <-ctx.Done():
			return Status{Error: Refused}
		}
	}
	return func() { close(released) }
}
