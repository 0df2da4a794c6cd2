package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"ucentral-agent/telemetry"
)

const (
	// suspectChange is how soon after a change a finding must begin for the change to be cited.
	suspectChange = 2 * time.Minute
	maxFindings   = 32

	// NothingFound is the verdict when no finding explains anything.
	NothingFound = "nothing on this switch"
)

// Report is the answer to "why is the fabric slow?".
type Report struct {
	At       time.Time `json:"time"`
	Verdict  string    `json:"verdict"`
	Health   Health    `json:"health"`
	Findings []Finding `json:"findings"` // the likeliest cause first
	Omitted  int       `json:"omitted-findings,omitempty"`
	Unseen   []string  `json:"not-seen"`
}

func moreSuspect(a, b Finding) int {
	rank := func(f Finding) int {
		score := f.Code.suspicion()
		if !f.Active {
			score /= 3
		}
		if f.CausedBy != "" {
			score /= 2
		}
		return score
	}
	return cmp.Or(cmp.Compare(rank(b), rank(a)), cmp.Compare(b.Severity.penalty(), a.Severity.penalty()),
		a.Since.Compare(b.Since), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Code, b.Code))
}

// Diagnose ranks what stands now and what ended within the recorder's span, together with the configuration's own troubles.
func (e *Engine) Diagnose(changes []telemetry.Change, configuration Alarms) Report {
	health := e.Alarms().With(configuration).Health()
	e.mu.RLock()
	defer e.mu.RUnlock()
	now := e.snapshot.At
	findings := []Finding{}
	for _, ep := range e.episodes {
		if ep.confirmed {
			findings = append(findings, ep.Finding)
		}
	}
	for _, alarm := range slices.Concat(configuration.Active, configuration.Faults) {
		findings = append(findings, Finding{
			Code: alarm.Code, Severity: alarm.Severity, Resource: cmp.Or(alarm.Resource, "configuration"), Summary: alarm.Summary,
			NextStep: "See the agent's status.", Active: true, Since: cmp.Or(alarm.Raised, now), LastSeen: now,
		})
	}
	for _, f := range e.ended {
		again := slices.ContainsFunc(findings, func(g Finding) bool { return g.Code == f.Code && g.Resource == f.Resource })
		if now.Sub(f.LastSeen) <= recorderSpan && !again {
			findings = append(findings, f)
		}
	}
	slices.SortFunc(findings, moreSuspect)
	findings = foldEnded(findings)
	report := Report{At: now, Verdict: NothingFound, Health: health, Omitted: max(len(findings)-maxFindings, 0), Unseen: e.unseen()}
	if len(findings) > 0 {
		report.Verdict = findings[0].Summary
		if !findings[0].Active {
			report.Verdict = fmt.Sprintf("Nothing now. Until %s ago: %s", now.Sub(findings[0].LastSeen).Round(time.Second), report.Verdict)
		}
	}
	report.Findings = citeChanges(findings[:len(findings)-report.Omitted], changes, now)
	return report
}

// foldEnded keeps one ended finding of each code, which names the others: a rebooted spine leaves one on every uplink.
func foldEnded(findings []Finding) []Finding {
	folded, first, others := []Finding{}, map[Code]int{}, map[Code][]string{}
	for _, f := range findings {
		if _, seen := first[f.Code]; seen && !f.Active {
			others[f.Code] = append(others[f.Code], f.Resource)
			continue
		}
		if !f.Active {
			first[f.Code] = len(folded)
		}
		folded = append(folded, f)
	}
	for code, resources := range others {
		f := &folded[first[code]]
		f.Evidence = append(slices.Clip(f.Evidence), "the same has ended on "+listed(resources))
	}
	return folded
}

// citeChanges adds the recent changes as the last suspect, and to the evidence of what began soon after them.
func citeChanges(findings []Finding, changes []telemetry.Change, now time.Time) []Finding {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c telemetry.Change) bool { return now.Sub(c.At) > recorderSpan })
	if len(changes) == 0 {
		return findings
	}
	slices.SortFunc(changes, func(a, b telemetry.Change) int { return b.At.Compare(a.At) })
	o := newObservation(ConfigChange, Notice, "configuration", "The configuration changed recently", "If the trouble began then, compare with history and consider rollback.")
	o.Since, o.LastSeen = changes[len(changes)-1].At, changes[0].At
	for _, change := range changes {
		o.cite("%s ago: %s", max(now.Sub(change.At), 0).Round(time.Second), change.Summary)
	}
	for i, f := range findings {
		for _, change := range changes {
			if gap := f.Since.Sub(change.At); gap >= 0 && gap <= suspectChange {
				findings[i].Evidence = append(slices.Clip(f.Evidence), fmt.Sprintf("it began %s after a change: %s", gap.Round(time.Second), change.Summary))
				break
			}
		}
	}
	return append(findings, o.Finding)
}

// unseen lists what a quiet report says nothing about.
func (e *Engine) unseen() []string {
	s := e.snapshot
	unseen := []string{}
	note := func(when bool, format string, args ...any) {
		if when {
			unseen = append(unseen, fmt.Sprintf(format, args...))
		}
	}
	if s.Unreachable != "" {
		return append(unseen, "anything in SONiC's database: "+s.Unreachable)
	}
	for _, source := range []struct {
		group telemetry.Group
		what  string
	}{
		{telemetry.GroupPort, "port traffic and PFC frames"},
		{telemetry.GroupPause, "pause time"},
		{telemetry.GroupWatchdog, "the PFC watchdog and queue depth"},
		{telemetry.GroupQueue, "queue traffic and drops"},
		{telemetry.GroupECN, "ECN marks"},
		{telemetry.GroupIngressDrop, "ingress drops"},
		{telemetry.GroupQueuePeak, "queue watermarks, and so microbursts"},
		{telemetry.GroupIngressPeak, "headroom watermarks"},
	} {
		table, key := &s.Tables[source.group], source.group.Info().ConfigKey
		switch {
		case table.Disabled:
			note(true, "%s: polling is disabled (FLEX_COUNTER_TABLE|%s)", source.what, key)
		case table.Empty():
			note(true, "%s: no such counters (unsupported, or FLEX_COUNTER_TABLE|%s is not enabled)", source.what, key)
		default:
			note(table.Stale, "%s: last polled %s ago", source.what, s.At.Sub(table.At).Round(time.Second))
		}
	}
	ports := &s.Tables[telemetry.GroupPort]
	note(ports.Clock == telemetry.ClockTimer && !ports.Empty(), "whether counters are idle or frozen: none moves, and syncd gives no time stamp")
	_, pausesCounted := s.Value(telemetry.Object{Kind: telemetry.KindPort}, telemetry.RxGlobalPause)
	note(!pausesCounted && !ports.Empty(), "global pause frames: no such counter")
	var unlit, unheard, uncorrected, uncounted []string
	lossless := false
	for i := range s.Ports {
		port := &s.Ports[i]
		lossless = lossless || port.Lossless != 0
		if !s.Link(port).Up() {
			continue
		}
		if optic := s.Optics[port.Name]; optic == nil || len(optic.Lanes) == 0 {
			unlit = append(unlit, port.Name)
		}
		if queue := port.CNPQueue(); port.Lossless != 0 && (queue == nil || !counted(s, queue)) {
			uncounted = append(uncounted, port.Name)
		}
		if _, ok := s.Neighbors[port.Name]; !ok {
			unheard = append(unheard, port.Name)
		}
		if _, ok := s.Value(port.Object, telemetry.FECCorrectedBits); !ok {
			uncorrected = append(uncorrected, port.Name)
		}
	}
	note(!lossless, "PFC trouble and lossless drops: no port has a lossless priority")
	note(len(uncounted) > 0, "whether marks draw CNPs: DSCP 48 has no counted queue of its own on %s", listed(uncounted))
	note(len(unlit) > 0, "optical levels on %s", listed(unlit))
	note(len(uncorrected) > 0, "bit error ratios on %s", listed(uncorrected))
	note(len(unheard) > 0, "LLDP neighbours on %s", listed(unheard))
	note(len(s.Routing.Groups) == 0, "uplink balance: no multipath route")
	note(s.Routing.Truncated, "some multipath groups: there are too many routes to read")
	note(len(s.BGP) == 0, "BGP sessions: none is known")
	note(len(s.Chassis.Fans)+len(s.Chassis.PSUs)+len(s.Chassis.Sensors) == 0, "fans, power supplies and temperatures")
	note(len(s.Services) == 0, "the state of SONiC's services")
	note(!s.Host.MemoryTotal.Valid, "CPU and memory")
	if start := e.recorder.started; !start.IsZero() {
		note(s.At.Sub(start) < recorderSpan, "anything earlier than %s ago, when recording began", s.At.Sub(start).Round(time.Second))
	}
	return unseen
}
