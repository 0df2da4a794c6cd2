package clock

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/linuxptp"
	"ucentral-agent/ptp"
	"ucentral-agent/telemetry"
)

// The codes of the findings.
const (
	Down               explain.Code = "ptp-down"
	GrandmasterLost    explain.Code = "ptp-grandmaster-lost"
	GrandmasterChanged explain.Code = "ptp-grandmaster-changed"
	OffsetHigh         explain.Code = "ptp-offset"
	PortFaulty         explain.Code = "ptp-port-faulty"
)

const (
	// lasting is how long a trouble must last to count. A restart by systemd and a change of grandmaster are quicker.
	lasting = 5 * time.Second
	// changeShown is how long a change of grandmaster stays a finding.
	changeShown = time.Minute
	// settlingAnnounces is how many announce intervals an election may take, over several hops.
	settlingAnnounces = 10
	missedSyncs       = 4
	// farOff is the offset, in nanoseconds, past which a clock is not locked. ptp4l calls one so for as long as it slews it.
	farOff = 1_000_000
)

// noTrap rests on swss's copporch.cpp, which knows no trap for PTP.
const noTrap = "no PTP frame has reached the CPU, and stock SONiC cannot trap PTP"

// Sample is one look at the daemons.
type Sample struct {
	At time.Time
	linuxptp.Reading
	// Unreadable says why there is no reading, and Helper why phc2sys or synce4l does not run.
	Unreadable, Helper error
	LinkUp             func(port string) bool
}

// Verdict is what a sample means.
type Verdict struct {
	telemetry.PTP
	// Failed marks daemons that do not run as configured, and Settled a clock that plays its role.
	Failed, Settled bool
	Reason          string
	Findings        []explain.Finding
	// Stuck names what a restart of ptp4l should mend, or is "".
	Stuck string
}

// Watch follows one ptp4l. The zero Watch is ready.
type Watch struct {
	// examined is what the last reading showed. It stands while ptp4l is silent, since silence mends nothing.
	examined  []explain.Finding
	file      string
	started   time.Time
	since     map[explain.Code]time.Time // of the troubles that hold
	lastSync  int64
	lastMoved time.Time
	stuck     stuck

	// heard is the grandmaster since heardSince, and established the last one that stayed.
	heard, established string
	heardSince         time.Time
	change             string
	changedAt          time.Time
	changes            uint64
}

// Observe judges the next sample.
func (w *Watch) Observe(config *ptp.Config, s Sample) Verdict {
	if file := config.File(ptp.PTP4L); file != w.file {
		*w = Watch{file: file, started: s.At, changes: w.changes}
	}
	v := Verdict{PTP: telemetry.PTP{Role: config.Role, Profile: config.Profile, Domain: int(config.Domain), Ports: []telemetry.PTPPort{}}}
	if config.OffsetLimit > 0 {
		v.OffsetLimit = telemetry.Known(float64(config.OffsetLimit))
	}
	if s.Unreadable != nil {
		v.Problem, v.Stuck = s.Unreadable.Error(), w.stuck.observe([]string{socket}, s.At)
	} else {
		w.examined = w.examine(config, s, &v)
	}
	troubles := slices.Clone(w.examined)
	if fault := cmp.Or(s.Unreadable, Mismatch(config, s.Reading), s.Helper); fault != nil {
		v.Failed, v.Settled, v.Reason = true, false, fault.Error()
		troubles = append(troubles, finding(Down, explain.Warning, "See journalctl -u 'ucentral-*'.", "PTP: %v", fault))
	}
	v.Changes, v.Findings = w.changes, w.keepLasting(troubles, s.At)
	if w.change != "" && s.At.Sub(w.changedAt) < changeShown {
		v.Findings = append(v.Findings, finding(GrandmasterChanged, explain.Warning,
			"Look at the former grandmaster and the links to it, and check that the new one is meant to be one.", "%s", w.change))
	}
	return v
}

// Mismatch returns an error unless ptp4l runs the configured ports with the configured time stamps.
func Mismatch(config *ptp.Config, reading linuxptp.Reading) error {
	if !slices.EqualFunc(config.Ports, reading.Ports, func(name string, p linuxptp.Port) bool {
		return p.Name == name && p.Timestamping == config.Timestamping
	}) {
		return fmt.Errorf("ptp4l does not run %s with %s time stamps, as it was told to", configdb.Brief(config.Ports), config.Timestamping)
	}
	return nil
}

func finding(code explain.Code, severity explain.Severity, nextStep, format string, args ...any) explain.Finding {
	return explain.Finding{Code: code, Severity: severity, Resource: "ptp", Summary: fmt.Sprintf(format, args...), NextStep: nextStep}
}

func (w *Watch) keepLasting(troubles []explain.Finding, now time.Time) []explain.Finding {
	earlier := w.since
	w.since = map[explain.Code]time.Time{}
	return slices.DeleteFunc(troubles, func(f explain.Finding) bool {
		w.since[f.Code] = cmp.Or(earlier[f.Code], now)
		return now.Sub(w.since[f.Code]) < lasting
	})
}

func (w *Watch) examine(config *ptp.Config, s Sample, v *Verdict) (troubles []explain.Finding) {
	var upstream linuxptp.Port
	var faulty []string
	serving := 0
	for _, port := range s.Ports {
		v.Timestamping, v.Ports = port.Timestamping, append(v.Ports, telemetry.PTPPort{Name: port.Name, State: port.State})
		switch port.State {
		case linuxptp.Slave, linuxptp.Uncalibrated:
			upstream = port
		case linuxptp.Master:
			serving++
		case linuxptp.Faulty:
			if s.LinkUp(port.Name) { // without a link, ptp4l calls any port faulty
				faulty = append(faulty, port.Name)
			}
		}
	}
	v.Identity = s.Identity
	if config.Role == ptp.Grandmaster || upstream.Name != "" {
		v.Grandmaster, v.GrandmasterClass, v.Steps = s.Grandmaster, telemetry.Known(float64(s.GrandmasterClass)), telemetry.Known(float64(s.Steps))
	}
	if config.Role == ptp.Grandmaster {
		v.Settled, v.Reason = serving > 0, fmt.Sprintf("grandmaster, serving on %d of %d ports", serving, len(s.Ports))
	} else {
		troubles = w.follow(config, s, upstream, v)
	}
	if v.Timestamping == ptp.Software {
		v.Reason += "; software time stamps, so no clock is steered"
	}
	if s.HeardNothing {
		v.HeardNothing, v.Reason = true, v.Reason+"; "+noTrap
		// A grandmaster that gets no delay request gives nobody the time. Software time stamps are only for checking a topology.
		v.Settled = v.Settled && v.Timestamping == ptp.Software
	}
	// An earlier run of the agent may have tried these ports already, and its own restart must not disturb a working clock.
	v.Stuck = w.stuck.observe(faulty, s.At)
	if v.Settled && s.At.Sub(w.started) < stuckAfter {
		w.Restarted(s.At)
	}
	if len(faulty) > 0 {
		v.Reason += "; faulty: " + configdb.Brief(faulty)
		f := finding(PortFaulty, explain.Warning, "See journalctl -u "+linuxptp.Unit(ptp.PTP4L)+"; the driver may not deliver its time stamps.",
			"PTP is faulty on %s, although the link is up", configdb.Brief(faulty))
		f.Ports = faulty
		troubles = append(troubles, f)
	}
	return troubles
}

// follow judges a clock that should have a grandmaster. upstream is the port that has one, if any.
func (w *Watch) follow(config *ptp.Config, s Sample, upstream linuxptp.Port, v *Verdict) []explain.Finding {
	settling := max(lasting, settlingAnnounces*config.AnnounceInterval)
	settled := s.At.Sub(w.started) >= settling
	w.noteGrandmaster(v.Grandmaster, s.At, settling)
	if s.LastSync != w.lastSync {
		w.lastSync, w.lastMoved = s.LastSync, s.At
	}
	// ptp4l repeats its last offset for as long as the announcements go on.
	synced := s.LastSync != 0 && s.PathDelay != 0 && s.At.Sub(w.lastMoved) <= max(lasting, missedSyncs*config.SyncInterval)
	if upstream.Name == "" || !synced {
		v.Reason = "no port hears a grandmaster"
		if upstream.Name != "" {
			v.Reason = fmt.Sprintf("%s hears of the grandmaster %s, but gets no time from it", upstream.Name, s.Grandmaster)
		}
		if !settled {
			return nil
		}
		f := finding(GrandmasterLost, explain.Critical,
			"Check the grandmaster, that domain and transport agree, and that the ASIC traps PTP to the CPU, which stock SONiC cannot arrange.", "PTP has no time source: %s", v.Reason)
		if w.established != "" {
			f.Evidence = []string{"the last grandmaster was " + w.established}
		}
		return []explain.Finding{f}
	}

	v.Offset, v.PathDelay = telemetry.Known(s.Offset), telemetry.Known(s.PathDelay)
	near := math.Abs(s.Offset) <= float64(max(farOff, config.OffsetLimit))
	v.Locked = upstream.State == linuxptp.Slave && upstream.Timestamping == ptp.Hardware && near
	v.Settled, v.Reason = v.Locked || upstream.Timestamping == ptp.Software, fmt.Sprintf("follows %s by %s", s.Grandmaster, upstream.Name)
	if !v.Settled {
		v.Reason += ", and is not locked yet"
	}
	if !settled || !v.OffsetLimit.Below(math.Abs(s.Offset)) {
		return nil
	}
	f := finding(OffsetHigh, explain.Warning, "Look for a change of grandmaster, a clock upstream that is not locked, or a device in the path that does not speak PTP.",
		"The clock is %.0f ns off its master on %s; the limit is %d ns", s.Offset, upstream.Name, config.OffsetLimit)
	f.Ports = []string{upstream.Name}
	return []explain.Finding{f}
}

// noteGrandmaster counts a change only from a grandmaster that had stayed: a first election passes through several.
func (w *Watch) noteGrandmaster(current string, now time.Time, settling time.Duration) {
	if current != w.heard {
		w.heard, w.heardSince = current, now
	}
	switch {
	case current == "" || current == w.established:
	case w.established != "":
		w.change, w.changedAt = fmt.Sprintf("The grandmaster changed from %s to %s", w.established, current), now
		w.established = current
		w.changes++
	case now.Sub(w.heardSince) >= settling:
		w.established = current
	}
}
