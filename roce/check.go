package roce

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"ucentral-agent/configdb"
)

// usualDSCP is what NICs give RoCE unless they are told otherwise.
const usualDSCP = 26

// Break is one step at which RoCE stops being lossless.
type Break struct {
	Ports []string `json:"ports"`
	// Cause names the step, and Remedy what to write.
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
}

func (b Break) String() string { return configdb.Brief(b.Ports) + ": " + b.Cause + "; " + b.Remedy }

const markLossy = "list the ports in lossy-ports if they carry no RoCE"

// Check follows RoCE through every port on its way: from DSCP to class, queue and priority group, to PFC and to headroom that
// the buffer backs. facts.DB is all rows, whoever wrote them, and rules are the document's. It returns nothing if no port claims to be lossless.
func Check(summary Summary, rules []configdb.Rule, facts *configdb.Facts) []Break {
	if len(summary.Groups) == 0 {
		return nil
	}
	c := newTranslation(facts).newChecker()
	for _, group := range summary.Groups {
		for _, port := range group.Ports {
			c.claimed[port] = true
		}
	}
	way := onTheWay(facts, rules, c.claimed, summary.Lossy)
	for _, dscp := range summary.Mapped {
		if breaks := c.follow(dscp, way); breaks != nil {
			return breaks
		}
	}
	candidates := summary.DSCPs
	if candidates == nil { // a summary of the first release
		candidates = c.stock.losslessDSCPs(summary.Groups[0].Ports[0]).members()
	}
	if len(candidates) == 0 || slices.Contains(candidates, usualDSCP) {
		return c.follow(usualDSCP, way)
	}
	// The NICs can be on any of these, so one that holds from end to end is enough.
	for _, dscp := range candidates[1:] {
		if c.follow(dscp, way) == nil {
			return nil
		}
	}
	return c.follow(candidates[0], way)
}

type checker struct {
	*translation
	buffers *dynamicModel
	claimed map[string]bool
}

func (t *translation) newChecker() checker {
	if t.pool == (pool{}) {
		t.loadPool()
	}
	return checker{translation: t, claimed: map[string]bool{}, buffers: newDynamicModel(t.facts, t.stock, t.pool)}
}

// follow gathers the ports by what breaks on them, so that one cause makes one error.
func (c checker) follow(dscp int, way []*configdb.Port) (breaks []Break) {
	reference := c.referencePort(dscp, way)
	for _, port := range way {
		cause, remedy := c.step(dscp, port, reference)
		if cause == "" {
			continue
		}
		if !c.claimed[port.Name] {
			cause, remedy = "on RoCE's way and in no entry, and "+cause, "add the ports to a roce entry"
		}
		i := slices.IndexFunc(breaks, func(b Break) bool { return b.Cause == cause })
		if i < 0 {
			i = len(breaks)
			breaks = append(breaks, Break{Cause: cause, Remedy: remedy + ", or " + markLossy})
		}
		breaks[i].Ports = append(breaks[i].Ports, port.Name)
	}
	return breaks
}

// referencePort returns the first port of an entry on which a DSCP is lossless, or "". The others must give it the same class.
func (c checker) referencePort(dscp int, way []*configdb.Port) string {
	for _, port := range way {
		if c.claimed[port.Name] && c.stock.losslessDSCPs(port.Name).has(dscp) {
			return port.Name
		}
	}
	return ""
}

// step returns the first thing on a port that would drop packets of a DSCP.
func (c checker) step(dscp int, port *configdb.Port, reference string) (cause, remedy string) {
	const alike = "give every entry the same lossless-queues and dscp-map"
	if old := c.oldReference(port.Name); old != "" {
		return "orchagent drops the rows that refer to " + old + " in this old form", "push the document again, which writes the bare name"
	}
	own := c.stock.classifierOf(port.Name)
	r := own.route(dscp)
	priority := own.priorityOf(r.group)
	switch {
	case priority == "":
		return fmt.Sprintf("DSCP %d goes to traffic class %s and priority group %s, which has no PFC", dscp, r.class, r.group), alike
	case !own.pauses(priority, r.queue):
		return fmt.Sprintf("DSCP %d goes to traffic class %s and queue %s, which a pause for priority %s does not stop", dscp, r.class, r.queue, priority), alike
	}
	if other := c.stock.classifierOf(reference).route(dscp).class; reference != "" && other != r.class {
		return fmt.Sprintf("DSCP %d goes to traffic class %s, and on %s to %s, so the neighbours pause another queue than the one that it is in", dscp, r.class, reference, other), alike
	}
	if unused := c.zeroProfile(port); unused != "" {
		return "the buffers are those of an unused port (" + unused + "), which drop everything",
			"run `config qos clear`, after which a push renders the platform's templates with every port in use, or shut them"
	}
	if egress := profileAt(c.stock.bufferQueues[port.Name], int(number(r.queue))); strings.Contains(egress, "lossy") {
		return fmt.Sprintf("queue %s has the profile %s, which drops before PFC starts", r.queue, egress), statePools
	}
	return c.checkHeadroom(port, r.group)
}

// oldReference returns one such as [BUFFER_POOL|name] among a port's maps, bindings and their profiles, or "".
func (c checker) oldReference(port string) string {
	values := slices.Sorted(maps.Values(c.stock.mapsOf(port)))
	for _, b := range slices.Concat(c.stock.priorityGroups[port], c.stock.bufferQueues[port]) {
		values = append(values, b.fields["profile"], c.stock.bufferProfiles[b.fields["profile"]]["pool"])
	}
	if i := slices.IndexFunc(values, func(value string) bool { return strings.HasPrefix(value, "[") }); i >= 0 {
		return values[i]
	}
	return ""
}

// zeroProfile returns one that a template has bound to a port that is up, or "".
func (c checker) zeroProfile(port *configdb.Port) string {
	bound := profileLists(c.facts.DB, port.Name)
	for _, b := range slices.Concat(c.stock.priorityGroups[port.Name], c.stock.bufferQueues[port.Name]) {
		if b.covers&span(0, 7) != 0 {
			bound = append(bound, b.fields["profile"])
		}
	}
	if i := slices.IndexFunc(bound, isZeroProfile); i >= 0 && port.Up {
		return bound[i]
	}
	return ""
}

func (c checker) checkHeadroom(port *configdb.Port, group string) (cause, remedy string) {
	h := c.headroomOf(port, int(number(group)))
	if h.xoff <= 0 {
		return "priority group " + group + " has no headroom", "give cable-length"
	}
	shared := c.pool.sharedHeadroom
	calculatedPool := c.dynamic && shared == 0 && c.buffers.oversubscription() > 0
	if h.size+shared < h.xoff && !calculatedPool {
		return fmt.Sprintf("priority group %s needs %d bytes of headroom, but has %d of its own and a headroom pool of %d", group, h.xoff, h.size, shared),
			"use a shorter cable-length or a lower speed, " + statePools
	}
	return "", ""
}

// headroomOf returns the profile that a priority group has, or that buffermgrd will give it.
func (c checker) headroomOf(port *configdb.Port, group int) tableRow {
	name, metres := profileAt(c.stock.priorityGroups[port.Name], group), c.stock.cableMetres(c.facts.DB, port.Name)
	profile := c.stock.referent("BUFFER_PROFILE", name)
	switch calculated := name == "NULL" || profile["headroom_type"] == "dynamic"; {
	case c.dynamic && calculated && metres > 0 && port.Speed > 0 && port.Speed <= maxSpeed:
		return c.buffers.calculatedHeadroom(port, metres)
	case !c.dynamic && name == "":
		// The traditional buffermgrd binds only what its table has.
		if row, listed := c.table.exactly(int64(port.Speed), metres); listed {
			return row
		}
	}
	return tableRow{size: number(profile["size"]), xon: number(profile["xon"]), xoff: number(profile["xoff"])}
}
