package roce

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"ucentral-agent/configdb"
)

// maxSpeed (Mb/s) is twice what SONiC's port model admits.
const maxSpeed = 3_200_000

// group is the ports of one entry that run at one speed over one length. They share a buffer profile and an ECN profile.
type group struct {
	*entry
	link     link // with the largest MTU among the ports
	names    []string
	headroom headroom // not used under the dynamic model
	pause    pausePoint
	marking  marking
	// further marks one whose entry has another of its speed already.
	further bool
}

// groupsOf calculates an entry's settings for each of its speeds and lengths.
func (t *translation) groupsOf(e *entry) []*group {
	var groups []*group
	var unknown []string
	for _, port := range e.ports {
		speed := int64(port.Speed)
		if speed <= 0 || speed > maxSpeed {
			unknown = append(unknown, port.Name)
			continue
		}
		metres := e.lengths[port.Name]
		i := slices.IndexFunc(groups, func(g *group) bool { return g.link.speed == speed && g.link.metres == metres })
		if i < 0 {
			further := slices.ContainsFunc(groups, func(g *group) bool { return g.link.speed == speed })
			i = len(groups)
			groups = append(groups, &group{entry: e, link: link{speed: speed, metres: metres}, further: further})
		}
		g := groups[i]
		g.names, g.link.mtu = append(g.names, port.Name), max(g.link.mtu, int64(port.MTU))
	}
	if unknown != nil {
		e.place("select-ports").Invalid("%s: the speed is not known, and headroom depends on it; give it in ports[].speed", configdb.Brief(unknown))
	}
	for _, g := range groups {
		t.findHeadroom(g)
		t.findPausePoint(g)
		if e.ecn {
			g.marking = markingFor(e, g.link, g.pause, t.portCount(), t.facts.EarlyMarking && t.facts.Ports.Following())
			g.checkMarking()
		}
	}
	return groups
}

func (t *translation) findHeadroom(g *group) {
	g.headroom = headroomFor(g.link, t.table, t.pool.sharedHeadroom > 0)
	switch {
	case t.dynamic:
	case g.headroom.source == sourceRaised:
		g.at.Warn("%s: %s, the %d bytes that can still arrive after a pause", g, g.headroom.formula, g.headroom.xoff)
	case g.headroom.source == sourceFormula:
		g.at.Warn("%s: the platform's pg_profile_lookup.ini has no row for this speed, so xoff %d comes from a general formula and is unverified for this ASIC", g, g.headroom.xoff)
	}
}

func (t *translation) findPausePoint(g *group) {
	g.pause.shared = t.pool.shared
	if !t.pool.static {
		g.pause.dynamicTh = tuned(g.dynamicTh, defaultDynamicTh(t.platformThreshold(g), g.senders()))
		return
	}
	g.pause.staticTh = g.headroom.threshold
	if g.pause.staticTh <= maxDynamicTh { // the table gives no byte count
		g.pause.staticTh = max(1, t.pool.shared/t.portCount())
	}
	if g.dynamicTh != notTuned {
		g.place("pfc", "dynamic-th").Ignored("%s is static on this switch, so PFC starts at a fixed threshold", losslessPool)
	}
}

func (t *translation) platformThreshold(g *group) int64 {
	if t.dynamic {
		return number(t.stock.losslessDefaults["default_dynamic_th"])
	}
	return g.headroom.threshold
}

func (g *group) checkMarking() {
	m, frames := g.marking, 2*g.link.mtu
	switch {
	case m.minTh < frames && g.minTh != notTuned:
		g.place("ecn", "min-th").Expected(fmt.Sprintf("at least %d bytes, two frames at MTU %d", frames, g.link.mtu))
	case m.minTh < frames:
		g.place("pfc", "dynamic-th").Invalid("%s: a shared buffer of %d bytes at dynamic-th %d leaves an ECN min-th of %d, below two frames (%d); raise dynamic-th, lower incast-level or set ecn.min-th",
			g, g.pause.shared, g.pause.dynamicTh, m.minTh, frames)
	case m.maxTh < m.minTh && g.maxTh == notTuned:
		g.place("ecn", "min-th").Invalid("found %d, but with %s incast PFC starts at %d bytes; lower it, or set max-th too", m.minTh, g.incast, m.cap)
	case m.maxTh < m.minTh && g.minTh == notTuned:
		g.place("ecn", "max-th").Invalid("found %d, below the min-th of %d calculated for %s; raise it, or set min-th too", m.maxTh, m.minTh, g)
	case m.maxTh > m.cap:
		g.place("ecn", "max-th").Warn("%d is above the %d bytes at which PFC starts with %s incast, so ports may pause before marking peaks", m.maxTh, m.cap, g.incast)
	}
}

func (g *group) speedLabel() string {
	if g.link.speed%1000 != 0 {
		return itoa(g.link.speed) + "M"
	}
	return itoa(g.link.speed/1000) + "G"
}

func (g *group) cableLength() string { return lengthText(g.link.metres) }

func (g *group) String() string { return g.speedLabel() + " over " + g.cableLength() }

// objectName holds nothing that can be tuned, so that tuning changes an object and none of its bindings.
func (g *group) objectName(kind string) string {
	if g.further {
		kind = g.cableLength() + "_" + kind
	}
	return g.anchor + "_" + strings.ToLower(g.speedLabel()) + "_" + kind
}

// origin adds the inputs that all of a group's formulas share.
func (g *group) origin(origin configdb.Origin, inputs map[string]string) configdb.Origin {
	origin.Inputs = map[string]string{
		"speed": g.speedLabel(), "cable-length": g.cableLength(), "mtu": itoa(g.link.mtu),
		"incast-level": g.incast, "N (congested ports)": itoa(g.senders()),
	}
	maps.Copy(origin.Inputs, inputs)
	return origin
}

// bufferProfile makes the group's lossless profile and returns its name. Each set of fields has
// its own name, since orchagent can neither drop a field nor change the kind of threshold.
func (t *translation) bufferProfile(g *group) string {
	h, kind, formula := g.headroom, "pg", g.headroom.formula
	fields := configdb.Fields{"pool": losslessPool, "size": itoa(h.size), "xon": itoa(h.xon), "xoff": itoa(h.xoff)}
	inputs := map[string]string{"W (bytes in flight after a pause)": itoa(g.link.wireBytes()), "platform threshold": itoa(t.platformThreshold(g))}
	if t.dynamic {
		kind, formula = "pgd", "buffermgrd calculates headroom from speed, MTU and cable length"
		fields = templateFields()
	} else if h.xonOffset >= 0 {
		kind, fields["xon_offset"] = "pgo", itoa(h.xonOffset)
	}
	switch {
	case t.pool.static:
		kind, fields["static_th"] = kind+"s", itoa(g.pause.staticTh)
		formula += "; the pool is static, so static_th is the table's, or else an even share of the pool"
	case g.dynamicTh != notTuned:
		fields["dynamic_th"] = itoa(g.pause.dynamicTh)
		formula += "; dynamic_th is given by pfc.dynamic-th"
	default:
		fields["dynamic_th"] = itoa(g.pause.dynamicTh)
		formula += "; dynamic_th = min(platform threshold, -floor(log2 N))"
	}
	return t.object("BUFFER_PROFILE", g.objectName(kind), fields, g.origin(configdb.From(g.at, formula), inputs))
}

// ecnProfile makes the group's WRED profile and returns its name.
func (t *translation) ecnProfile(g *group) string {
	m := g.marking
	fields := configdb.Fields{"ecn": "ecn_all"}
	for _, colour := range []string{"green", "yellow", "red"} {
		fields["wred_"+colour+"_enable"] = "true"
		fields[colour+"_min_threshold"], fields[colour+"_max_threshold"] = itoa(m.minTh), itoa(m.maxTh)
		fields[colour+"_drop_probability"] = itoa(m.probability)
	}
	inputs := map[string]string{
		"traffic-model": g.model, "f": fmt.Sprint(m.factor), "BDP": itoa(int64(m.bdp)), "cap": itoa(m.cap),
		"B (shared buffer)": itoa(g.pause.shared), "P (ports)": itoa(t.portCount()), "dynamic-th": itoa(g.pause.dynamicTh),
	}
	formula := m.formula + "; f and the probability follow the traffic model"
	if t.pool.static {
		delete(inputs, "dynamic-th")
		formula += "; the pool is static, so both limits are static_th"
	}
	for _, key := range []string{"min-th", "max-th", "probability"} {
		if given := g.at.Get("ecn").Get(key); given.Present() {
			inputs["ecn."+key] = given.Found()
			formula += "; " + key + " is given by the document instead"
		}
	}
	return t.object("WRED_PROFILE", g.objectName("ecn"), fields, g.origin(configdb.From(g.place("ecn"), formula), inputs))
}
