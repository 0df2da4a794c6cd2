// Package monitor runs the one sweep that all of the agent's telemetry shares.
package monitor

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"ucentral-agent/internal/explain"
	"ucentral-agent/telemetry"
	"ucentral-agent/telemetry/collect"
)

const (
	carrierQueue = 1024
	carrierRetry = 30 * time.Second
)

// Options set up a Monitor. Every callback may be nil. All but Changes run on the sweep's goroutine,
// so they must return at once, and what they return must not change afterwards.
type Options struct {
	Root       string // the switch's file system
	PauseUnit  collect.PauseUnit
	ClearAfter time.Duration // zero means explain.DefaultClearAfter
	Log        *slog.Logger
	// Handover is a file that keeps the findings over a restart, or "". It should not outlast a boot.
	Handover string

	BGP     func() []telemetry.BGPSession
	PTP     func() *telemetry.PTP
	Changes func() []telemetry.Change
	// Findings returns what other parts of the agent find wrong now. These are ranked, raised
	// and cleared like the monitor's own; Code and Resource identify one.
	Findings func() []explain.Finding
	// Cabled reports whether a port is meant to have a link.
	Cabled func(port string) bool
	// Skipped is that of collect.Options.
	Skipped func(service string) bool

	OnAlarm func(explain.Alarm) // on raising, and again with Cleared set
	OnLink  func(telemetry.LinkEvent)
}

// Monitor is a telemetry.Source that also explains what it sees. It is safe for concurrent use.
type Monitor struct {
	options   Options
	collector *collect.Collector
	engine    *explain.Engine
	latest    atomic.Pointer[edition]
	refresh   chan struct{}
	handover  handoverFile
}

type edition struct {
	snapshot   *telemetry.Snapshot
	superseded chan struct{}
}

// New returns a monitor that reads nothing until Run.
func New(options Options) *Monitor {
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	m := &Monitor{
		options: options,
		collector: collect.New(collect.Options{
			Root: options.Root, PauseUnit: options.PauseUnit, BGP: options.BGP, PTP: options.PTP, OnLink: options.OnLink, Skipped: options.Skipped,
		}),
		engine:   explain.New(options.ClearAfter),
		refresh:  make(chan struct{}, 1),
		handover: handoverFile{path: options.Handover},
	}
	if options.Cabled != nil {
		m.engine.ExpectCables(options.Cabled)
	}
	m.takeOver()
	m.latest.Store(&edition{&telemetry.Snapshot{Inventory: &telemetry.Inventory{}}, make(chan struct{})})
	return m
}

// Run sweeps until ctx ends. Nothing else ends it: trouble with Redis shows in the snapshots and as an alarm.
func (m *Monitor) Run(ctx context.Context) {
	defer m.collector.Close()
	carrier := make(chan telemetry.LinkEvent, carrierQueue)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	watcher.Go(func() { m.watchCarrier(ctx, carrier) })

	timer := time.NewTimer(0)
	defer timer.Stop()
	var polled time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-carrier:
			m.collector.Carrier(event)
		case <-m.refresh:
			m.collector.Refresh()
		case <-timer.C:
			polled = time.Now()
			m.step(ctx, polled)
		}
		timer.Reset(time.Until(polled.Add(m.collector.Pause())))
	}
}

func (m *Monitor) watchCarrier(ctx context.Context, events chan<- telemetry.LinkEvent) {
	for level := slog.LevelWarn; ; level = slog.LevelDebug {
		err := collect.WatchCarrier(ctx, events)
		if ctx.Err() != nil {
			return
		}
		m.options.Log.Log(ctx, level, "no link events from the kernel; following APPL_DB alone", "error", err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(carrierRetry):
		}
	}
}

func (m *Monitor) step(ctx context.Context, now time.Time) {
	snapshot := m.collector.Poll(ctx, now)
	if snapshot == nil {
		return
	}
	var others []explain.Finding
	if m.options.Findings != nil {
		others = m.options.Findings()
	}
	alarms := m.engine.Observe(snapshot, others)
	close(m.latest.Swap(&edition{snapshot, make(chan struct{})}).superseded)
	m.handOver(now)
	for _, alarm := range alarms {
		if alarm.Cleared.IsZero() {
			m.options.Log.Warn("alarm raised", "code", alarm.Code, "resource", alarm.Resource, "summary", alarm.Summary)
		} else {
			m.options.Log.Info("alarm cleared", "code", alarm.Code, "resource", alarm.Resource)
		}
		if m.options.OnAlarm != nil {
			m.options.OnAlarm(alarm)
		}
	}
}

// Refresh asks for the configuration, routes and all state to be read again soon. Call it after a change.
func (m *Monitor) Refresh() {
	select {
	case m.refresh <- struct{}{}:
	default:
	}
}

// Snapshot returns the latest snapshot.
func (m *Monitor) Snapshot() *telemetry.Snapshot { return m.latest.Load().snapshot }

// Next waits for a snapshot whose Seq is above after. Not every snapshot brings
// new counters: a table's At says when it was polled.
func (m *Monitor) Next(ctx context.Context, after uint64) (*telemetry.Snapshot, error) {
	for {
		latest := m.latest.Load()
		if latest.snapshot.Seq > after {
			return latest.snapshot, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-latest.superseded:
		}
	}
}

// Detail returns the latest snapshot with the counters that no sweep carries, read now.
func (m *Monitor) Detail(ctx context.Context) (*telemetry.Snapshot, error) {
	return m.collector.Detail(ctx)
}

// Diagnose ranks the suspects, with the configuration's own alarms among them.
func (m *Monitor) Diagnose(configuration explain.Alarms) explain.Report {
	var changes []telemetry.Change
	if m.options.Changes != nil {
		changes = m.options.Changes()
	}
	return m.engine.Diagnose(changes, configuration)
}

// Alarms returns the standing and the latest cleared alarms. Their Health method gives the score.
func (m *Monitor) Alarms() explain.Alarms { return m.engine.Alarms() }

// Turns counts the findings that have started or ended.
func (m *Monitor) Turns() uint64 { return m.engine.Turns() }

// History returns a port's recording over the last span.
func (m *Monitor) History(port string, span time.Duration) explain.History {
	return m.engine.History(port, span)
}

// Trend returns a port's latest polls.
func (m *Monitor) Trend(port string, polls int) explain.Trend { return m.engine.Trend(port, polls) }

// Incidents returns the recordings frozen around storms and lossless drops.
func (m *Monitor) Incidents() []explain.Incident { return m.engine.Incidents() }
