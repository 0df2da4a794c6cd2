package monitor

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/switchtest"
	"ucentral-agent/internal/testenv"
	"ucentral-agent/telemetry"
)

// rig is a monitor on a simulated switch, in virtual time.
type rig struct {
	*switchtest.Switch
	t         *testing.T
	monitor   *Monitor
	announced []explain.Alarm
	sessions  []telemetry.BGPSession
	changes   []telemetry.Change
	others    []explain.Finding
	flaps     int
	eachTick  func()
}

// skippedService is the unit whose condition the rig's systemd finds unmet.
const skippedService = "smartswitch-only"

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{Switch: switchtest.New(t, 6), t: t, flaps: 1}
	r.Write(switchtest.Appl, "ROUTE_TABLE:10.2.0.0/25", "ifname", "Ethernet12,Ethernet16,Ethernet20", "nexthop", "fe80::1,fe80::2,fe80::3")
	r.monitor = New(Options{
		Root:     r.Root,
		BGP:      func() []telemetry.BGPSession { return r.sessions },
		Changes:  func() []telemetry.Change { return r.changes },
		Findings: func() []explain.Finding { return r.others },
		Skipped:  func(service string) bool { return service == skippedService },
		OnAlarm:  func(a explain.Alarm) { r.announced = append(r.announced, a) },
	})
	t.Cleanup(r.monitor.collector.Close)
	return r
}

func (r *rig) run(seconds int) {
	for range seconds {
		if r.eachTick != nil {
			r.eachTick()
		}
		r.Advance(time.Second)
		r.monitor.step(r.t.Context(), r.Now)
	}
}

func (r *rig) setLink(port, state string) {
	r.flaps++
	r.Write(switchtest.Appl, "PORT_TABLE:"+port, "oper_status", state, "flap_count", r.flaps)
}

// heal undoes every incident.
func (r *rig) heal() {
	r.eachTick, r.sessions, r.others = nil, nil, nil
	for _, port := range r.Ports {
		r.Calm(port)
		r.Set(port+":3", telemetry.WatchdogStormed, 0)
		r.Rate(port+":3", telemetry.QueueDroppedPackets, 0)
		r.Rate(port+":3", telemetry.IngressDroppedPackets, 0)
		r.Rate(port, telemetry.FECUncorrectable, 0)
		r.Write(switchtest.Appl, "PORT_TABLE:"+port, "oper_status", "up")
		r.Write(switchtest.State, "TRANSCEIVER_DOM_SENSOR|"+port, "rx1power", 0.5)
	}
	r.Write(switchtest.State, "FAN_INFO|fan1", "status", "True")
	r.Write(switchtest.State, "PSU_INFO|PSU 1", "presence", "true")
	r.Write(switchtest.State, "TEMPERATURE_INFO|ASIC", "temperature", 60)
	r.Write(switchtest.State, "ALL_SERVICE_STATUS|swss", "service_status", "OK")
	testenv.WriteFile(r.t, filepath.Join(r.Root, "proc/meminfo"), "MemTotal: 100 kB\nMemAvailable: 50 kB\n", 0o644)
	r.NextPoll[telemetry.GroupPort] = r.Now
}

func (r *rig) pausedByNeighbor(port string, share float64) {
	r.Rate(port, telemetry.PFCRx.For(3), 24_000*share)
	r.Rate(port, telemetry.PauseMicros.For(3), 1e6*share)
	r.Load(port, 0.6, 1-share)
	r.Set(port+":3", telemetry.QueueDepth, 3e6)
	r.Rate("Ethernet0", telemetry.PFCTx.For(3), 20_000)
	r.Load("Ethernet0", 1-share, 0.6)
}

func (r *rig) incast(depth, marks float64) {
	r.Load("Ethernet8", 0.1, 1)
	r.Set("Ethernet8:3", telemetry.QueueDepth, depth)
	r.Set("Ethernet8:3", telemetry.QueuePeak, depth)
	r.Rate("Ethernet8:3", telemetry.ECNMarkedPackets, marks)
	for _, port := range []string{"Ethernet0", "Ethernet4", "Ethernet12"} {
		r.Load(port, 0.33, 0.6)
		r.Rate(port, telemetry.PFCTx.For(3), 15_000)
	}
}

func (r *rig) flap(port string) {
	r.eachTick = func() {
		if r.Now.Unix()%3 == 0 {
			r.setLink(port, []string{"up", "down"}[r.flaps%2])
		}
	}
}

type incident struct {
	inject   func(*rig)
	code     explain.Code
	resource string
	says     string // in the summary, the evidence or the next step
	quiet    bool   // raises no alarm
}

func pfcIncidents() map[string]incident {
	return map[string]incident{
		"storm from a NIC, with the watchdog's drops": {func(r *rig) {
			r.pausedByNeighbor("Ethernet8", 1)
			r.Set("Ethernet8:3", telemetry.WatchdogStormed, 1)
			r.Rate("Ethernet8:3", telemetry.QueueDroppedPackets, 1e6)
		}, explain.PFCStorm, "Ethernet8", "priority 3 from gpu-2 eth2; this switch is a victim", false},
		"storm without a watchdog": {func(r *rig) {
			r.pausedByNeighbor("Ethernet8", 1)
		}, explain.PFCStorm, "Ethernet8", "spreads from here to the senders on Ethernet0", false},
		"storm between two reads": {func(r *rig) {
			r.Set("Ethernet8:4", telemetry.WatchdogDetected, 1)
		}, explain.PFCStorm, "Ethernet8", "queue 4", false},
		"storm from one spine on two links": {func(r *rig) {
			for _, port := range []string{"Ethernet16", "Ethernet20"} {
				r.Write(switchtest.Appl, "LLDP_ENTRY_TABLE:"+port, "lldp_rem_sys_name", "spine-1")
			}
			r.run(10)
			r.pausedByNeighbor("Ethernet16", 1)
			r.pausedByNeighbor("Ethernet20", 1)
		}, explain.PFCStorm, "Ethernet16", "Ethernet20 receives", false},
		"storm from this switch": {func(r *rig) {
			r.Rate("Ethernet4", telemetry.PFCTx.For(3), 24_000)
			r.Load("Ethernet4", 0, 0.6)
		}, explain.PFCStorm, "Ethernet4", "this switch is the source", false},
		"headroom too small": {func(r *rig) {
			r.Rate("Ethernet4:3", telemetry.IngressDroppedPackets, 50)
			r.Rate("Ethernet8:3", telemetry.IngressDroppedPackets, 50)
		}, explain.LosslessDrops, "Ethernet4", "dropped 500 packets in priority group 3", false},
		"incast":              {func(r *rig) { r.incast(3e6, 2e6) }, explain.Incast, "Ethernet8", "pauses Ethernet0, Ethernet4, Ethernet12", false},
		"PFC before ECN":      {func(r *rig) { r.incast(300*1024, 0) }, explain.PFCBeforeECN, "Ethernet8", "Try ecn min-th 76800 and max-th 230400", false},
		"senders without ECN": {func(r *rig) { r.incast(3e6, 0) }, explain.PFCBeforeECN, "Ethernet8", "ECN-capable", false},
		"a bottleneck afar":   {func(r *rig) { r.pausedByNeighbor("Ethernet16", 0.7) }, explain.Backpressure, "Ethernet16", "beyond gpu-4", true},
		"microbursts": {func(r *rig) {
			r.Load("Ethernet4", 0.1, 0.1)
			r.run(70)
			r.Set("Ethernet4:3", telemetry.QueuePeak, 4e6)
		}, explain.Microbursts, "Ethernet4", "reached 4000000 bytes", true},
		"uneven uplinks": {func(r *rig) {
			r.Load("Ethernet12", 0.6, 0.1)
			r.Load("Ethernet16", 0.6, 0.98)
			r.Load("Ethernet20", 0.6, 0.3)
		}, explain.UnevenUplinks, "Ethernet16", "Ethernet12, ran at 10%", true},
	}
}

func hardwareIncidents() map[string]incident {
	return map[string]incident{
		"flapping link": {func(r *rig) { r.flap("Ethernet4") }, explain.LinkFlapping, "Ethernet4", "gpu-1", false},
		"cut link, with its session": {func(r *rig) {
			r.setLink("Ethernet4", "down")
			r.sessions = []telemetry.BGPSession{{Neighbor: "Ethernet4"}}
		}, explain.LinkDown, "Ethernet4", "is down", false},
		"dying optic that errs and flaps": {func(r *rig) {
			r.Write(switchtest.State, "TRANSCEIVER_DOM_SENSOR|Ethernet4", "rx1power", -8)
			r.Rate("Ethernet4", telemetry.FECUncorrectable, 5)
			r.run(15)
			r.flap("Ethernet4")
		}, explain.OpticDegrading, "Ethernet4", "the low warning is at -7.40", false},
		"fading light": {func(r *rig) {
			r.Write(switchtest.State, "TRANSCEIVER_DOM_SENSOR|Ethernet4", "rx1power", -4)
		}, explain.OpticDegrading, "Ethernet4", "fell from 0.5 to -4.0 dBm", false},
		"rising BER": {func(r *rig) { r.Rate("Ethernet4", telemetry.FECCorrectedBits, 42.5e6) }, explain.OpticDegrading, "Ethernet4", "1.0e-04", false},
		"bad cable":  {func(r *rig) { r.Rate("Ethernet4", telemetry.FECUncorrectable, 0.2) }, explain.LinkErrors, "Ethernet4", "uncorrectable", false},
		"failed fan, then heat": {func(r *rig) {
			r.Write(switchtest.State, "FAN_INFO|fan1", "status", "False")
			r.run(5)
			r.Write(switchtest.State, "TEMPERATURE_INFO|ASIC", "temperature", 88)
		}, explain.FanFailed, "fan1", "failed", false},
		"heat":       {func(r *rig) { r.Write(switchtest.State, "TEMPERATURE_INFO|ASIC", "temperature", 96) }, explain.Overheating, "chassis", "ASIC is at 96.0", false},
		"pulled PSU": {func(r *rig) { r.Write(switchtest.State, "PSU_INFO|PSU 1", "presence", "false") }, explain.PSUFailed, "PSU 1", "absent", false},
		"session down": {func(r *rig) {
			r.sessions = []telemetry.BGPSession{{Neighbor: "Ethernet4", State: "Active"}}
		}, explain.BGPDown, "Ethernet4", "Active", false},
		"swss down, and the counters with it": {func(r *rig) {
			r.Write(switchtest.State, "ALL_SERVICE_STATUS|swss", "service_status", "Down", "fail_reason", "Inactive")
			r.NextPoll[telemetry.GroupPort] = r.Now.Add(time.Hour)
		}, explain.ServiceDown, "swss", "Inactive", false},
		"frozen counters": {func(r *rig) { r.NextPoll[telemetry.GroupPort] = r.Now.Add(time.Hour) }, explain.CountersStale, "syncd", "latest poll", false},
		"no memory": {func(r *rig) {
			testenv.WriteFile(r.t, filepath.Join(r.Root, "proc/meminfo"), "MemTotal: 100 kB\nMemAvailable: 2 kB\n", 0o644)
		}, explain.HostOverloaded, "host", "2% of the memory", false},
		"another part's finding": {func(r *rig) {
			r.others = []explain.Finding{{Code: "miscabled", Severity: explain.Warning, Resource: "Ethernet0", Summary: "wrong peer"}}
		}, "miscabled", "Ethernet0", "wrong peer", false},
	}
}

func TestEachIncidentRanksFirstAndAlarmsOnce(t *testing.T) {
	for _, incidents := range []map[string]incident{pfcIncidents(), hardwareIncidents()} {
		for name, in := range incidents {
			t.Run(name, func(t *testing.T) { play(newRig(t), in) })
		}
	}
}

func play(r *rig, in incident) {
	t := r.t
	r.run(14)
	in.inject(r)
	r.run(70)
	report := r.monitor.Diagnose(explain.Alarms{})
	if len(report.Findings) == 0 {
		t.Fatalf("found nothing: %+v", report)
	}
	first := report.Findings[0]
	if text := fmt.Sprint(first.Summary, first.Evidence, first.NextStep); first.Code != in.code || first.Resource != in.resource || !strings.Contains(text, in.says) {
		t.Errorf("want %s on %s, saying %q; got %+v", in.code, in.resource, in.says, report.Findings)
	}
	if first.Active && (report.Health.Score == 100) != in.quiet {
		t.Errorf("health %+v", report.Health)
	}
	r.heal()
	r.run(90)
	if after := r.monitor.Diagnose(explain.Alarms{}); after.Health.Score != 100 || len(after.Findings) == 0 || slices.ContainsFunc(after.Findings, func(f explain.Finding) bool { return f.Active }) {
		t.Errorf("after the incident: %+v", after)
	}
	got := r.announced
	if in.quiet && len(got) > 0 || !in.quiet && (len(got) != 2 || got[0].Code != in.code || got[0].ID != got[1].ID || !got[0].Cleared.IsZero() || got[1].Cleared.IsZero()) {
		t.Errorf("announced %+v", got)
	}
}

func TestHealthyLoadFindsNothing(t *testing.T) {
	r := newRig(t)
	r.run(20)
	// An all-reduce: phases at line rate with marks, deep queues and some pauses; lossy drops; one server reboots.
	r.eachTick = func() {
		for i, port := range r.Ports {
			busy := float64((r.Now.Unix()/4 + int64(i)) % 2)
			r.Load(port, 0.05+0.93*busy, 0.05+0.93*busy)
			r.Rate(port, telemetry.PFCTx.For(3), 900*busy)
			r.Rate(port+":3", telemetry.ECNMarkedPackets, 5e5*busy)
			r.Rate(port+":0", telemetry.QueueDroppedPackets, 100*busy)
			r.Set(port+":3", telemetry.QueuePeak, 3e6)
		}
	}
	r.run(100)
	r.setLink("Ethernet0", "down")
	r.run(5)
	r.setLink("Ethernet0", "up")
	r.run(100)
	if report := r.monitor.Diagnose(explain.Alarms{}); len(r.announced) > 0 || len(report.Findings) > 0 || report.Verdict != explain.NothingFound || report.Health.Score != 100 {
		t.Errorf("announced %+v; report %+v", r.announced, report)
	}
}

func TestChangeIsCitedAndBlindSpotsAreListed(t *testing.T) {
	r := newRig(t)
	r.Unsupport("", telemetry.IngressDroppedPackets)
	r.Write(switchtest.Config, "FLEX_COUNTER_TABLE|WRED_ECN_QUEUE", "FLEX_COUNTER_STATUS", "disable")
	r.run(10)
	r.changes = []telemetry.Change{{At: r.Now.Add(-time.Hour), Summary: "old"}, {At: r.Now, Summary: "document 7"}}
	if report := r.monitor.Diagnose(explain.Alarms{}); report.Verdict != explain.NothingFound || len(report.Findings) != 1 || len(report.Findings[0].Evidence) != 1 {
		t.Errorf("a change alone gives %+v", report)
	}
	r.incast(200_000, 0)
	r.Set("Ethernet8:3", telemetry.QueuePeak, 0)
	r.run(65)
	report := r.monitor.Diagnose(explain.Alarms{})
	if f := report.Findings; f[0].Code != explain.PFCBeforeECN || !strings.Contains(fmt.Sprint(f[0].Evidence), "after a change: document 7") || f[len(f)-1].Code != explain.ConfigChange {
		t.Errorf("findings %+v", f)
	}
	unseen := strings.Join(report.Unseen, "\n")
	if !strings.Contains(unseen, "ECN marks: polling is disabled") || !strings.Contains(unseen, "ingress drops: no such counters") || strings.Contains(unseen, "pause time") {
		t.Errorf("not seen:\n%s", unseen)
	}
}

func TestLosingRedisClearsNoAlarm(t *testing.T) {
	r := newRig(t)
	r.Write(switchtest.State, "FAN_INFO|fan1", "status", "False")
	r.run(3)
	r.DB(0).Save(t.Context())
	r.Kill()
	for range 40 {
		r.Now = r.Now.Add(time.Second)
		r.monitor.step(t.Context(), r.Now)
	}
	if health := r.monitor.Alarms().Health(); health.Score != 60 {
		t.Errorf("health %+v", health)
	}
	r.Start()
	r.run(30)
	if got := r.announced; len(got) != 3 || got[1].Code != explain.RedisDown || got[2].ID != got[1].ID {
		t.Errorf("announced %+v", got)
	}
}

func TestRecorderKeepsPeaksAndFreezesAStorm(t *testing.T) {
	r := newRig(t)
	r.run(200)
	r.pausedByNeighbor("Ethernet8", 1)
	r.run(5)
	stormEnd := r.Now
	r.heal()
	r.run(200)
	paused := func(h explain.History) (mean, peak float64) {
		for i, g := range h.Series["paused-ratio"].Mean {
			mean, peak = max(mean, g.Value), max(peak, h.Series["paused-ratio"].Peak[i].Value)
		}
		return mean, peak
	}
	if mean, peak := paused(r.monitor.History("Ethernet8", time.Hour)); mean < 0.45 || mean > 0.55 || peak != 1 {
		t.Errorf("a step holds the storm as mean %v and peak %v", mean, peak)
	}
	r.run(800)
	h := r.monitor.History("Ethernet8", time.Hour)
	if _, peak := paused(h); peak > 0.01 || len(h.Times) < 135 || len(h.Times) > 150 || r.Now.Sub(h.Times[0]) < 890*time.Second || !slices.IsSortedFunc(h.Times, time.Time.Compare) {
		t.Errorf("the recorder holds %d frames from %s ago, with peak %v", len(h.Times), r.Now.Sub(h.Times[0]), peak)
	}
	if recent := r.monitor.History("Ethernet8", 50*time.Second); len(recent.Times) != 50 {
		t.Errorf("%d polls in 50 s", len(recent.Times))
	}
	frozen := r.monitor.Incidents()
	if len(frozen) != 1 || !frozen[0].Complete || len(frozen[0].Ports) != 2 {
		t.Fatalf("incidents %+v", frozen)
	}
	h = frozen[0].Ports[0]
	if mean, _ := paused(h); h.Port != "Ethernet8" || mean != 1 || stormEnd.Sub(h.Times[0]) < 170*time.Second || h.Times[len(h.Times)-1].Sub(stormEnd) < 55*time.Second {
		t.Errorf("%s is frozen from %s to %s, paused %v", h.Port, h.Times[0], h.Times[len(h.Times)-1], mean)
	}
}

func TestEndedFindingsOfOneCodeAreListedOnce(t *testing.T) {
	r := newRig(t)
	r.Write(switchtest.Appl, "LLDP_ENTRY_TABLE:Ethernet0", "lldp_rem_port_id", "06:00:00:00:19:02", "lldp_rem_port_desc", "nic1")
	r.sessions = []telemetry.BGPSession{{Neighbor: "Ethernet0"}, {Neighbor: "Ethernet4"}, {Neighbor: "Ethernet8"}, {Neighbor: "10.0.0.1", Idle: true}}
	r.run(40)
	if f := r.monitor.Diagnose(explain.Alarms{}).Findings; len(f) != 3 || f[0].Neighbor != "gpu-0 nic1" {
		t.Errorf("while they stand: %+v", f)
	}
	r.heal()
	r.run(20)
	if f := r.monitor.Diagnose(explain.Alarms{}).Findings; len(f) != 1 || !slices.Contains(f[0].Evidence, "the same has ended on Ethernet4, Ethernet8") {
		t.Errorf("once ended: %+v", f)
	}
}
