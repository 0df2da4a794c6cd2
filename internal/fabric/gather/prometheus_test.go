package gather

import (
	"context"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/fabric/diagnosis"
	"ucentral-agent/internal/sample"
	"ucentral-agent/internal/switchtest"
	"ucentral-agent/internal/testenv"
	"ucentral-agent/telemetry"
	"ucentral-agent/telemetry/collect"
	"ucentral-agent/telemetry/prom"
)

// recording is what the agent's exporter gives for a simulated switch, scraped every 10 s of a past hour.
type recording struct {
	*switchtest.Switch
	t         *testing.T
	collector *collect.Collector
	watcher   sample.Watcher
	latest    *telemetry.Snapshot
	past      time.Time
	text      strings.Builder
}

func (r *recording) Snapshot() *telemetry.Snapshot { return r.latest }

func (r *recording) Alarms() explain.Alarms { return explain.Alarms{} }

func (r *recording) run(scrapes int, instances ...string) {
	for range scrapes {
		for range 10 {
			r.Advance(time.Second)
			r.latest = r.collector.Poll(r.t.Context(), r.Now)
			r.watcher.Observe(r.latest)
		}
		r.past = r.past.Add(10 * time.Second)
		page := httptest.NewRecorder()
		prom.Handler(func(context.Context) prom.Scrape { return prom.Scrape{Source: r} }).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
		for line := range strings.Lines(page.Body.String()) {
			name, rest, labelled := strings.Cut(strings.TrimSpace(line), "{")
			for _, instance := range instances {
				if labelled && !strings.HasPrefix(line, "#") {
					fmt.Fprintf(&r.text, "%s{instance=%q,%s %d\n", name, instance, rest, r.past.Unix())
				}
			}
		}
	}
}

// serve loads the recording into a real Prometheus, and returns its address.
func (r *recording) serve() string {
	t, dir := r.t, r.t.TempDir()
	scrapes, config, data := filepath.Join(dir, "scrapes"), filepath.Join(dir, "prometheus.yml"), filepath.Join(dir, "data")
	testenv.WriteFile(t, scrapes, r.text.String()+"# EOF\n", 0o644)
	testenv.WriteFile(t, config, "", 0o644)
	if output, err := exec.Command(testenv.Program(t, "promtool"), "tsdb", "create-blocks-from", "openmetrics", scrapes, data).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_ = free.Close()
	server := exec.Command(testenv.Program(t, "prometheus"), "--config.file", config, "--storage.tsdb.path", data,
		"--web.listen-address", free.Addr().String(), "--log.level", "error")
	server.Stderr, server.SysProcAttr = t.Output(), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	return "http://" + free.Addr().String()
}

func (r *recording) breakEachPort() {
	r.Load("Ethernet0", 0.6, 0)
	r.Rate("Ethernet0", telemetry.PFCRx.For(3), 24_000)
	r.Rate("Ethernet0", telemetry.PauseMicros.For(3), 1e6)
	r.Rate("Ethernet0:3", telemetry.ECNMarkedPackets, 0)
	r.Set("Ethernet0:3", telemetry.WatchdogStormed, 1)
	r.Rate("Ethernet0:3", telemetry.QueueDroppedPackets, 5000)
	r.Rate("Ethernet0:3", telemetry.IngressDroppedPackets, 1000)
	r.Rate("Ethernet4", telemetry.PFCTx.For(3), 3000)
	r.Rate("Ethernet4", telemetry.RxErrors, 800)
	r.Rate("Ethernet8:0", telemetry.QueueBytes, 0.5*switchtest.LineRate)
	r.Rate("Ethernet8:0", telemetry.QueueDroppedPackets, 300)
	r.Write(switchtest.Appl, "PORT_TABLE:Ethernet12", "oper_status", "down")
}

func TestARealPrometheusGivesWhatTheAgentGave(t *testing.T) {
	r := &recording{Switch: switchtest.New(t, 4), t: t, past: time.Now().Add(-time.Hour).Truncate(time.Minute)}
	r.collector = collect.New(collect.Options{Root: r.Root})
	defer r.collector.Close()
	r.run(4, "192.0.2.1:9101", "leaf-2.example.net:9101", "leaf-3", "stranger")
	calm := r.past
	r.breakEachPort()
	r.run(10, "192.0.2.1:9101", "leaf-2.example.net:9101")

	plan := fourLeaves(t)
	server, err := NewPrometheus(r.serve())
	if err != nil {
		t.Fatal(err)
	}
	var before, after *diagnosis.Picture
	testenv.Eventually(t, func() (err error) {
		before, err = server.At(t.Context(), plan, calm)
		if err == nil {
			after, err = server.At(t.Context(), plan, r.past)
		}
		return err
	})
	wantUnseen(t, plan, before, "", "", "", "no scrape")
	wantUnseen(t, plan, after, "", "", "no scrape", "no scrape")
	if report := diagnosis.Diagnose(plan, before, nil); len(report.Causes)+len(report.Gaps) > 0 {
		t.Errorf("while it was calm: %+v", report)
	}
	var causes []string
	for _, cause := range diagnosis.Diagnose(plan, after, nil).Causes {
		causes = append(causes, fmt.Sprint(cause.Code, " ", cause.Peer))
	}
	if got := strings.Join(causes, ", "); got != "pfc-storm gpu-1, link-down gpu-4, link-errors gpu-2, roce-in-lossy-queue gpu-3" {
		t.Error(got)
	}
	scraped := after.Samples[plan.Switches[0]].Ports
	for _, live := range r.watcher.Sample().Ports[:3] {
		compare(t, live, scraped[slices.IndexFunc(scraped, func(p api.PortSample) bool { return p.Name == live.Name })])
	}
}

func compare(t *testing.T, live, scraped api.PortSample) {
	figures := func(p api.PortSample) []telemetry.Gauge {
		return []telemetry.Gauge{p.Rx, p.Tx, p.Lossy, p.Paused, p.Pausing, p.Queue, p.Marked, p.LosslessDrops, p.LossyDrops, p.Errors}
	}
	alike := func(a, b telemetry.Gauge) bool {
		return a.Valid == b.Valid && math.Abs(a.Value-b.Value) <= 0.001+0.01*a.Value
	}
	if !slices.EqualFunc(figures(live), figures(scraped), alike) || live.Stormed != scraped.Stormed || live.Speed != scraped.Speed {
		t.Errorf("the agent gave\n%+v\nand Prometheus\n%+v", live, scraped)
	}
}

func TestAnAnswerThatIsNotPrometheussIsAnError(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }))
	defer other.Close()
	server, _ := NewPrometheus(strings.Replace(other.URL, "//", "//me:secret@", 1))
	if _, err := server.At(t.Context(), fourLeaves(t), time.Now()); err == nil || strings.Contains(err.Error(), "secret") {
		t.Error(err)
	}
}
