package agent

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/cables"
	"ucentral-agent/agent/internal/clock"
	"ucentral-agent/agent/internal/controller"
	"ucentral-agent/agent/internal/exporters"
	"ucentral-agent/agent/internal/facts"
	"ucentral-agent/agent/internal/keys"
	"ucentral-agent/agent/internal/learn"
	"ucentral-agent/agent/internal/paths"
	"ucentral-agent/agent/internal/pins"
	"ucentral-agent/agent/internal/recalculation"
	"ucentral-agent/agent/internal/records"
	"ucentral-agent/agent/internal/remote"
	"ucentral-agent/agent/internal/sessions"
	"ucentral-agent/agent/internal/silence"
	"ucentral-agent/agent/internal/status"
	"ucentral-agent/agent/internal/units"
	"ucentral-agent/agent/internal/writer"
	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/firewall"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/monitor"
	"ucentral-agent/internal/settings"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/tables"
	"ucentral-agent/telemetry"
	"ucentral-agent/telemetry/inband"
)

// maxChanges is how many revisions, and how many hand edits, diagnose may cite.
const maxChanges = 4

// parts is the daemon while it is being put together.
type parts struct {
	host     sonic.Host
	settings *settings.Settings
	log      *alarms.Log
	alarms   *alarms.Set
	redis    *redisdb.Conn
	frr      frr.Client
	observer evidence.Observer
	facts    *facts.Gatherer
	records  *records.Records
	writer   *writer.Writer

	monitor  *monitor.Monitor
	int      *inband.Aggregator // nil unless the settings ask for it
	sessions *sessions.Watcher
	routing  *sessions.Checker
	cables   *cables.Watcher
	units    *units.Conditions
	clock    *clock.Watcher
	paths    *paths.Manager
	silences *silence.Keeper
	status   *status.Reporter
	machine  *remote.Machine
	device   *controller.Device // nil when standalone
}

// buildParts opens no connection and starts no goroutine.
func buildParts(host sonic.Host, version string, s *settings.Settings, log *slog.Logger) *parts {
	p := &parts{host: host, settings: s, log: &alarms.Log{Logger: log}, redis: redisdb.Open(string(host)), frr: frr.Client{Host: host}}
	p.machine = &remote.Machine{Host: host, VRF: s.VRF, Files: s.Link(host), ImageDir: host.Path(store.Dir), Log: log}
	if s.Server != "" {
		p.device = controller.NewDevice(host, s, p.machine, log)
		p.log.Link = p.device.Link
	}
	p.alarms = &alarms.Set{Log: p.log}
	p.observer = evidence.Observer{Databases: p.redis, Routing: p.frr, Host: host, Proofs: tables.Proofs}
	p.facts = &facts.Gatherer{Version: version, Host: host, Models: &sonic.Models{Host: host}, Databases: p.redis, Routing: p.frr}
	p.records = &records.Records{Store: store.Of(host)}
	p.buildTelemetry()
	p.silences = &silence.Keeper{Databases: p.redis, Snapshot: p.records.Latest, Standing: p.standingAlarms, Deliver: p.log.Deliver}
	p.log.Withhold = p.silences.Withhold

	p.writer = writer.New(writer.Options{
		Databases: p.redis, Routing: p.frr, Services: services{host, clock.Daemons{Host: host}},
		Observer: p.observer, Facts: p.facts, ObserveClock: p.clock.Observe,
		Records: p.records, Settings: s, Alarms: p.alarms, Log: p.log, Link: p.log.Link, AfterLook: debug.FreeOSMemory,
	})
	p.routing.Configure = p.writer.ConfigureFRR
	p.clock.Restart = p.writer.RestartClock
	p.machine.Pause = p.writer.Pause
	p.silences.Change = p.writer.ChangeSilences
	p.paths = paths.New(paths.Options{
		FRR: p.frr, Observer: p.observer, Log: log, AlwaysBMP: s.BMP, Records: p.records.Latest, Snapshot: p.monitor.Snapshot, INT: p.int,
		Configure: p.writer.ConfigureFRR, Quarantine: p.writer.Quarantine, OnSessions: p.sessions.Take, OnGroups: p.monitor.Refresh,
		OnVerdict: func(cause error) { p.alarms.Set(alarms.Weights, cause) },
		OnReports: func(cause error) { p.alarms.Set(alarms.Reports, cause) },
	})
	p.sessions.Streaming = p.paths.Watching
	p.status = &status.Reporter{
		Version: version, Snapshot: p.records.Latest, Databases: p.redis, Routing: p.frr, Observer: p.observer,
		Alarms: p.alarms, Monitor: p.monitor, Link: p.log.Link, Clock: p.clock.Observe, RequestRepair: p.writer.RequestRepair, CheckRouting: p.routing.LookSoon,
		Pins: pins.Reader{FRR: p.frr, Observer: p.observer, Snapshot: p.records.Latest},
	}
	if d := p.device; d != nil {
		d.Databases, d.Facts, d.Writer = p.redis, p.facts, p.writer
		d.Status, d.Alarms, d.INT = p.status, p.alarms, p.int
	}
	return p
}

func (p *parts) buildTelemetry() {
	p.routing = &sessions.Checker{Routing: p.frr, Snapshot: p.records.Latest, Firewall: p.readFirewall, Alarms: p.alarms}
	p.sessions = &sessions.Watcher{Routing: p.frr, Snapshot: p.records.Latest, OnCommit: p.committed, OnChange: p.routing.LookSoon}
	p.cables = &cables.Watcher{Databases: p.redis, Snapshot: p.records.Latest}
	p.clock = &clock.Watcher{Host: p.host, Snapshot: p.records.Latest}
	p.units = units.New(p.host)
	p.monitor = monitor.New(monitor.Options{
		Root: string(p.host), Log: p.log.Logger, PauseUnit: p.settings.PauseUnit, ClearAfter: p.settings.AlarmClearAfter,
		BGP: p.sessions.Latest, PTP: p.clock.State, Changes: p.recentChanges, OnAlarm: p.log.Send, OnLink: p.linkChanged,
		Skipped: p.units.Unmet, Cabled: p.cables.Planned, Handover: p.host.Path(api.RunDir, "findings.json"),
		Findings: func() []explain.Finding {
			return slices.Concat(p.cables.Findings(), p.clock.Findings(), p.routing.Findings())
		},
	})
	p.sessions.WereDown = p.monitor.Standing(explain.BGPDown)
	p.clock.Counters, p.cables.Counters = p.monitor.Snapshot, p.monitor.Snapshot
	if p.settings.INT.Enabled() {
		p.int, _ = inband.NewAggregator(p.settings.INT) // the settings have been checked
	}
}

// watchers returns what runs beside the writer, each until its context ends.
func (p *parts) watchers() []func(context.Context) {
	all := []func(context.Context){
		func(ctx context.Context) { p.redis.WatchConfig(ctx, p.writer.ConfigChanged) },
		func(ctx context.Context) { keys.Guard(ctx, p.host, p.alarms, p.settings.Key, p.settings.GNMI.Key) },
		learn.Learner{Databases: p.redis, Routing: p.frr, Snapshot: p.records.Latest, Report: p.writer.Learn}.Run,
		exporters.Ports{Host: p.host, Settings: p.settings, Status: p.status, INT: p.int}.Run,
		p.recalculation().Run,
		p.monitor.Run,
		func(ctx context.Context) { p.status.Samples.Run(ctx, p.monitor) },
		p.sessions.Run,
		p.routing.Run,
		p.cables.Run,
		p.units.Run,
		p.clock.Run,
		p.paths.Run,
		p.silences.Run,
	}
	if p.device != nil {
		all = append(all, p.device.Watch)
	}
	return all
}

func (p *parts) standingAlarms() []explain.Alarm {
	return p.monitor.Alarms().With(p.alarms.Shared()).Active
}

func (p *parts) recalculation() recalculation.Watcher {
	return recalculation.Watcher{Databases: p.redis, Facts: p.facts, Snapshot: p.records.Latest, Alarms: p.alarms}
}

func (p *parts) readFirewall(ctx context.Context) (firewall.Firewall, error) {
	live, err := p.redis.ReadConfig(ctx)
	return firewall.Read(live, p.host.Version().Number()), err
}

func (p *parts) committed() {
	p.monitor.Refresh()
	if p.device != nil {
		p.device.Link.IntervalsChanged()
	}
}

// linkChanged sends the event of TIP's switch client.
func (p *parts) linkChanged(event telemetry.LinkEvent) {
	p.sessions.LinkChanged()
	kind := "wired.carrier-down"
	if event.Up {
		kind = "wired.carrier-up"
	}
	if p.device != nil {
		p.device.Link.Event(kind, map[string]any{"name": event.Port})
	}
}

// recentChanges lists the latest revisions and hand edits.
func (p *parts) recentChanges() []telemetry.Change {
	var changes []telemetry.Change
	k := p.records.Latest()
	for number := k.State.Revision; number > max(k.State.Revision-maxChanges, 0); number-- {
		if r, rows, err := p.records.Store.Summary(number); err == nil {
			summary := fmt.Sprintf("revision %d, %s by %s, changed %d rows (%s)", number, r.Action, r.Who, rows, r.Impact)
			changes = append(changes, telemetry.Change{At: r.Time, Summary: summary})
		}
	}
	for _, edit := range k.Drift[max(len(k.Drift)-maxChanges, 0):] {
		changes = append(changes, telemetry.Change{At: edit.Time, Summary: "by hand, " + edit.String()})
	}
	return changes
}

// services is the switch's programs and files, as the writer needs them.
type services struct {
	sonic.Host
	clock.Daemons
}

// bootMarker is in /run, so it is gone after a boot.
const bootMarker = api.RunDir + "/booted"

func (s services) Booting() bool {
	_, err := os.Stat(s.Path(bootMarker))
	return err != nil
}

func (s services) Booted() error { return os.WriteFile(s.Path(bootMarker), nil, 0o644) }
