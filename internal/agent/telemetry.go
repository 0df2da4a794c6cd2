package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"ucentral-agent/internal/telemetry"
	"ucentral-agent/internal/telemetry/collect"
	"ucentral-agent/internal/telemetry/explain"
	"ucentral-agent/internal/telemetry/gnmi"
	"ucentral-agent/internal/telemetry/inband"
	"ucentral-agent/internal/telemetry/monitor"
)

const (
	listenRetry = 5 * time.Second
	maxScrapers = 16
	// maxChanges is how many revisions, and how many hand edits, diagnose may cite.
	maxChanges = 4
)

// TelemetrySettings is telemetry's part of agent.yaml. Without it no port is open.
type TelemetrySettings struct {
	// Metrics is the TCP address at which Prometheus finds /metrics.
	Metrics   string            `yaml:"metrics"`
	INT       inband.Settings   `yaml:"int"`
	GNMI      gnmi.Settings     `yaml:"gnmi"`
	PauseUnit collect.PauseUnit `yaml:"pause-unit"`
	// AlarmClearAfter is how long a cause must stay away for its alarm to clear. Zero means the default.
	AlarmClearAfter time.Duration `yaml:"alarm-clear-after"`
}

func (s *TelemetrySettings) check() error {
	problems := []error{s.INT.Validate(), s.GNMI.Validate()}
	_, port, _ := net.SplitHostPort(s.Metrics)
	if _, err := strconv.ParseUint(port, 10, 16); s.Metrics != "" && err != nil {
		problems = append(problems, fmt.Errorf(`metrics: found %q, expected an address and port, such as ":9101"`, s.Metrics))
	}
	if unit := s.PauseUnit; unit != "" && unit != collect.PauseMicroseconds && unit != collect.PauseQuanta {
		problems = append(problems, fmt.Errorf("pause-unit: found %q, expected %s or %s", unit, collect.PauseMicroseconds, collect.PauseQuanta))
	}
	if wait := s.AlarmClearAfter; wait != 0 && (wait < time.Second || wait > 10*time.Minute) {
		problems = append(problems, fmt.Errorf("alarm-clear-after: found %s, expected 1s to 10m", wait))
	}
	return errors.Join(problems...)
}

// prepareTelemetry makes the monitor and the INT receiver. It opens nothing.
func (a *Agent) prepareTelemetry() {
	a.monitor = monitor.New(monitor.Options{
		Root: string(a.host), Log: a.log, PauseUnit: a.settings.PauseUnit, ClearAfter: a.settings.AlarmClearAfter,
		BGP: a.sessions.latest, PTP: a.ptp.state, Changes: a.recentChanges, Findings: a.findings, OnAlarm: a.sendAlarm, OnLink: a.linkChanged,
	})
	if a.settings.INT.Enabled() {
		a.intReceiver, _ = inband.NewAggregator(a.settings.INT) // the settings have been checked
	}
}

// findings is what other parts of the agent find wrong with the fabric now. The monitor ranks
// these and raises their alarms. It asks after every sweep, so nothing here may block.
func (a *Agent) findings() []explain.Finding {
	var found []explain.Finding
	found = append(found, a.cabling.findings()...)
	found = append(found, a.ptp.findings()...)
	return found
}

// runTelemetry watches the switch and serves the exporters until ctx ends.
func (a *Agent) runTelemetry(ctx context.Context) {
	spareMemory()
	var parts sync.WaitGroup
	defer parts.Wait()
	parts.Go(func() { a.monitor.Run(ctx) })
	parts.Go(func() { a.followSessions(ctx) })
	parts.Go(func() { a.watchCabling(ctx) })
	parts.Go(func() { a.watchClock(ctx) })
	if a.settings.Metrics != "" {
		parts.Go(func() { a.keepOpen(ctx, alarmMetrics, a.openMetrics) })
	}
	if a.settings.INT.Enabled() {
		parts.Go(func() { a.keepOpen(ctx, alarmINT, func() (service, error) { return a.intReceiver.Listen() }) })
	}
	if a.settings.GNMI.Enabled() {
		parts.Go(func() {
			a.keepOpen(ctx, alarmGNMI, func() (service, error) { return gnmi.Listen(a.settings.GNMI, string(a.host), a.monitor) })
		})
	}
}

// service is an open port, which Run serves until its context ends.
type service interface {
	Run(ctx context.Context) error
}

// keepOpen retries under an alarm. A port is no reason to stop configuring the switch, and
// its address may be one that only the document brings.
func (a *Agent) keepOpen(ctx context.Context, kind alarmKind, open func() (service, error)) {
	for {
		port, err := open()
		if err == nil {
			a.alarms.set(kind, nil)
			err = port.Run(ctx)
		}
		if a.alarms.set(kind, err); !sleep(ctx, listenRetry) {
			return
		}
	}
}

type metricsPort struct {
	listener net.Listener
	server   *http.Server
}

func (a *Agent) openMetrics() (service, error) {
	listener, err := net.Listen("tcp", a.settings.Metrics)
	if err != nil {
		return nil, fmt.Errorf("metrics: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", a.metricsHandler())
	return metricsPort{
		netutil.LimitListener(listener, maxScrapers),
		&http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, MaxHeaderBytes: 16 << 10},
	}, nil
}

func (p metricsPort) Run(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { _ = p.server.Close() })()
	if err := p.server.Serve(p.listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("metrics: %w", err)
	}
	return nil
}

// linkChanged sends the event of TIP's switch client.
func (a *Agent) linkChanged(event telemetry.LinkEvent) {
	a.sessions.stirred.Store(true)
	kind := "wired.carrier-down"
	if event.Up {
		kind = "wired.carrier-up"
	}
	if a.link != nil {
		a.link.Event(kind, map[string]any{"name": event.Port})
	}
}

// recentChanges lists the latest revisions and hand edits.
func (a *Agent) recentChanges() []telemetry.Change {
	var changes []telemetry.Change
	k := a.now()
	for number := k.state.Revision; number > max(k.state.Revision-maxChanges, 0); number-- {
		if r, err := a.store.Revision(number); err == nil {
			summary := fmt.Sprintf("revision %d, %s by %s, changed %d rows (%s)", number, r.Action, r.Who, len(r.Diff), r.Impact)
			changes = append(changes, telemetry.Change{At: r.Time, Summary: summary})
		}
	}
	for _, edit := range k.drift[max(len(k.drift)-maxChanges, 0):] {
		changes = append(changes, telemetry.Change{At: edit.Time, Summary: "by hand, " + edit.String()})
	}
	return changes
}
