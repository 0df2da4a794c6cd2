package explain

import (
	"slices"

	"ucentral-agent/telemetry"
)

// basis is what a finding was read from. While that cannot be read, silence is no sign of recovery.
type basis struct {
	link     bool // the state of the resource's link
	counters []counter
	optic    *telemetry.Optic // as it was read then
	sensors  []string
}

// counter names a counter across snapshots. The index is that of its queue or priority group.
type counter struct {
	port  string
	index int
	stat  telemetry.Stat
}

// rateOf returns the rate of a counter of a port, or of its queue or priority group with this index.
func rateOf(s *telemetry.Snapshot, port *telemetry.Port, index int, stat telemetry.Stat) telemetry.Gauge {
	if rate := s.Rate(port.Object, stat); rate.Valid {
		return rate
	}
	if queue := port.Queue(index); queue != nil {
		if rate := s.Rate(queue.Object, stat); rate.Valid {
			return rate
		}
	}
	if group := port.PriorityGroup(index); group != nil {
		return s.Rate(group.Object, stat)
	}
	return telemetry.Gauge{}
}

// restOn adds a counter to the basis, if the switch has it.
func (o *observation) restOn(s *telemetry.Snapshot, port *telemetry.Port, index int, stat telemetry.Stat) {
	if len(o.basis.counters) < maxListed && rateOf(s, port, index, stat).Valid {
		o.basis.counters = append(o.basis.counters, counter{port.Name, index, stat})
	}
}

// hidden reports whether the evidence of a finding cannot be read.
func (o *observation) hidden(s *telemetry.Snapshot) bool {
	switch {
	case o.Severity == Notice:
		return false // it holds no alarm
	case o.Code == HostOverloaded:
		return !s.Host.MemoryTotal.Valid && len(s.Host.CPU) == 0
	case s.Unreachable != "":
		return o.Code != BGPDown || o.basis.link
	case o.Code == CountersStale:
		ports := &s.Tables[telemetry.GroupPort]
		return ports.Empty() && !ports.Disabled
	case o.Code == FanFailed:
		return !slices.ContainsFunc(s.Chassis.Fans, func(f telemetry.Fan) bool { return f.Name == o.Resource && f.Condition != "" })
	case o.Code == PSUFailed:
		return !slices.ContainsFunc(s.Chassis.PSUs, func(p telemetry.PSU) bool { return p.Name == o.Resource && p.Condition != "" })
	case len(s.Ports) == 0 && (o.basis.link || o.basis.counters != nil):
		return true // the databases are being filled again
	}
	unmeasured := func(name string) bool {
		return !slices.ContainsFunc(s.Chassis.Sensors, func(t telemetry.Sensor) bool { return t.Name == name && t.Temperature.Valid })
	}
	uncounted := func(c counter) bool { return c.hidden(s, o.Code) }
	return o.linkHidden(s) || slices.ContainsFunc(o.basis.sensors, unmeasured) || slices.ContainsFunc(o.basis.counters, uncounted)
}

// hidden is false for a port that can no longer have the trouble: one that is gone, down, or out of RoCE.
func (c counter) hidden(s *telemetry.Snapshot, code Code) bool {
	port := s.ByName[c.port]
	if port == nil || s.Link(port).Oper == "down" || s.Link(port).Admin == "down" {
		return false
	}
	ofAnyPort := code == LinkErrors || code == OpticDegrading || code == OversizeFrames || code == UndersizeFrames
	return (ofAnyPort || port.Lossless != 0) && !rateOf(s, port, c.index, c.stat).Valid
}

func (o *observation) linkHidden(s *telemetry.Snapshot) bool {
	port := s.ByName[o.Resource]
	if !o.basis.link || port == nil || s.Link(port).Admin == "down" {
		return false
	}
	link, earlier, optic := s.Link(port), o.basis.optic, s.Optics[o.Resource]
	if earlier == nil || !link.Up() {
		return link.Oper == ""
	}
	return optic == nil || optic.Serial == earlier.Serial && readings(optic) < readings(earlier)
}

// readings counts the measurements and the limits that a module gives.
func readings(optic *telemetry.Optic) int {
	l := &optic.Limits
	gauges := []telemetry.Gauge{
		optic.Temperature, optic.Voltage,
		l.Temperature.HighWarning, l.Voltage.LowWarning, l.RxPower.LowWarning, l.TxPower.LowWarning, l.TxBias.HighWarning,
	}
	for _, lane := range optic.Lanes {
		gauges = append(gauges, lane.RxPower, lane.TxPower, lane.TxBias)
	}
	return len(slices.DeleteFunc(gauges, func(g telemetry.Gauge) bool { return !g.Valid }))
}
