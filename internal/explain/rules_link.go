package explain

import (
	"fmt"
	"time"

	"ucentral-agent/internal/frr"
	"ucentral-agent/telemetry"
)

const (
	flapTransitions = 5 // the third fall
	flapWindow      = 5 * time.Minute
	downDelay       = 10 * time.Second
	trainingDelay   = 2 * time.Minute // after a boot, modules are set up one by one
	bgpDelay        = 30 * time.Second

	// RS(544,514) copes with random errors up to about 2.4e-4, and with less when they come in bursts.
	highBER  = 1e-5
	berDelay = 5 * time.Second
	fadedDB  = 3 // half the light
)

// onLink starts a finding that shares one alarm with all else that is wrong with the link.
func (x *examination) onLink(port *telemetry.Port, code Code) observation {
	o := x.about(port, code, Warning)
	o.cause, o.basis.link = linkCause(port.Name), true
	return o
}

func linkCause(port string) string { return "link/" + port }

func (x *examination) checkLink(port *telemetry.Port) {
	link, m := x.Link(port), x.remembered(port)
	for range min(link.Transitions-m.transitions, flapTransitions) {
		m.flips, m.errorPolls = appendBounded(m.flips, x.At, flapTransitions), nil
	}
	m.transitions = link.Transitions
	if link.Admin == "down" || link.Oper == "" { // shut, or swss has started afresh
		m.wasUp, m.flips = link.Admin != "down" && x.standing(LinkDown, port.Name), nil
		return
	}
	m.wasUp = m.wasUp || link.Up()

	if n := len(m.flips); n == flapTransitions && x.At.Sub(m.flips[0]) <= flapWindow {
		// A slow flap must not clear between two of its own falls.
		span := m.flips[n-1].Sub(m.flips[0])
		if x.At.Sub(m.flips[n-1]) <= max(2*x.engine.clearAfter, span) {
			o := x.onLink(port, LinkFlapping)
			o.Summary = fmt.Sprintf("%s to %s is flapping", port.Name, x.farEnd(port))
			o.NextStep = fmt.Sprintf("Drain %s, then clean or replace its cable and optics.", port.Name)
			o.cite("it changed state %d times within %s, and %d times in all", n, max(span.Round(time.Second), time.Second), link.Transitions)
			x.report(o)
		}
	}
	if link.Oper == "down" && (m.wasUp || x.engine.cabled(port.Name)) {
		o := x.onLink(port, LinkDown)
		o.delay = downDelay
		o.Summary = fmt.Sprintf("%s to %s is down", port.Name, x.farEnd(port))
		o.NextStep = "Check the far end, the cable and the optics (show optics)."
		if m.wasUp {
			o.cite("the port is enabled and has been up")
		} else {
			o.delay = trainingDelay
			o.cite("the port is enabled, and the document has a cable for it")
		}
		x.report(o)
	}
	checkErrors(x, port, m)
}

func (x *examination) checkOptic(port *telemetry.Port) {
	if !x.Link(port).Up() {
		return
	}
	o := observation{Finding: Finding{Severity: Warning}}
	// A standing finding needs a clear recovery, or a value at its threshold would raise an alarm at every reading.
	var margin float64
	if x.standing(OpticDegrading, port.Name) {
		margin = 1
	}
	optic := x.Optics[port.Name]
	if optic != nil {
		// What the legs of a breakout have in common is told once. A module that gives 0 V measures nothing.
		if !x.modules[optic.SharedFrom] && optic.Voltage != telemetry.Known(0) {
			o.judge("temperature", 0, "C", optic.Temperature, optic.Limits.Temperature, 2*margin)
			o.judge("voltage", 0, "V", optic.Voltage, optic.Limits.Voltage, 0.02*margin)
		}
		x.modules[optic.SharedFrom] = optic.SharedFrom != ""
		o.judgeLanes(x.remembered(port), optic, margin)
	}
	if len(o.Evidence) > 0 {
		o.basis.optic = optic
	}
	if ber := x.PreFECBER(port); ber.AtLeast(highBER / (1 + margin)) {
		if len(o.Evidence) == 0 {
			o.delay = berDelay
		}
		o.cite("the pre-FEC bit error ratio is %.1e", ber.Value)
		o.restOn(x.Snapshot, port, 0, telemetry.FECCorrectedBits)
	}
	if len(o.Evidence) == 0 {
		return
	}
	found := x.onLink(port, OpticDegrading)
	found.Severity, found.Evidence, found.delay = o.Severity, o.Evidence, o.delay
	found.basis.optic, found.basis.counters = o.basis.optic, o.basis.counters
	found.Summary = fmt.Sprintf("The optic or cable of %s to %s is degrading", port.Name, x.farEnd(port))
	found.NextStep = fmt.Sprintf("Drain %s and clean both connectors. If that does not help, replace the module: the far one for weak received light.", port.Name)
	if optic != nil {
		found.cite("the module is %s %s, serial %s", optic.Vendor, optic.Model, optic.Serial)
	}
	x.report(found)
}

func (o *observation) judgeLanes(m *portMemory, optic *telemetry.Optic, margin float64) {
	if m.brightest == nil || m.opticSerial != optic.Serial {
		m.opticSerial, m.brightest = optic.Serial, map[int]float64{}
	}
	for _, lane := range optic.Lanes {
		if lane.TxPower.AtLeast(telemetry.UnlitDBm) {
			o.judge("transmit power", lane.Number, "dBm", lane.TxPower, optic.Limits.TxPower, margin/2)
		}
		if lane.TxBias.Value > 0 {
			o.judge("laser bias", lane.Number, "mA", lane.TxBias, optic.Limits.TxBias, margin/5)
		}
		if !lane.RxPower.AtLeast(telemetry.UnlitDBm) {
			continue
		}
		o.judge("received power", lane.Number, "dBm", lane.RxPower, optic.Limits.RxPower, margin/2)
		if best, seen := m.brightest[lane.Number]; !seen || lane.RxPower.Value > best {
			m.brightest[lane.Number] = lane.RxPower.Value
		} else if best-lane.RxPower.Value >= fadedDB-margin/2 {
			o.cite("lane %d received power fell from %.1f to %.1f dBm", lane.Number, best, lane.RxPower.Value)
		}
	}
}

// judge cites a measurement that lies outside the module's own limits, narrowed by margin.
func (o *observation) judge(what string, lane int, unit string, g telemetry.Gauge, l telemetry.Limits, margin float64) {
	if !g.Valid {
		return
	}
	var limit telemetry.Gauge
	var name string
	switch {
	case l.LowAlarm.AtLeast(g.Value):
		limit, name, o.Severity = l.LowAlarm, "low alarm", Critical
	case l.HighAlarm.Below(g.Value):
		limit, name, o.Severity = l.HighAlarm, "high alarm", Critical
	case l.LowWarning.AtLeast(g.Value - margin):
		limit, name = l.LowWarning, "low warning"
	case l.HighWarning.Below(g.Value + margin):
		limit, name = l.HighWarning, "high warning"
	default:
		return
	}
	if lane > 0 {
		what = fmt.Sprintf("lane %d %s", lane, what)
	}
	o.cite("%s is %.2f %s; the %s is at %.2f", what, g.Value, unit, name, limit.Value)
}

func (x *examination) checkBGP() {
	for _, session := range x.BGP {
		if session.Established || session.Idle {
			continue
		}
		o := observation{delay: bgpDelay, Finding: Finding{Code: BGPDown, Severity: Warning, Resource: session.Neighbor}}
		if port := x.ByName[session.Neighbor]; port != nil {
			if !x.Link(port).Up() {
				continue
			}
			o = x.onLink(port, BGPDown)
			o.delay = bgpDelay
			o.cite("the link is up")
		}
		o.Summary = "The BGP session with " + session.Neighbor + " is down"
		o.NextStep = "Compare the AS numbers, passwords and peer settings of both ends (show bgp)."
		if session.State == frr.OverLimit {
			o.cite("the neighbour sent more prefixes than max-prefix allows")
			o.NextStep = "Raise max-prefix, or mend the neighbour and run `clear bgp " + session.Neighbor + "` in vtysh."
		}
		if session.State != "" {
			o.cite("its state is %s", session.State)
		}
		x.report(o)
	}
}
