package roce

import (
	"maps"
	"regexp"
	"slices"
	"sort"
	"strconv"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/feature"
)

// ownProfile matches the name of a buffer profile that the agent has made, and gives its entry's anchor.
var ownProfile = regexp.MustCompile(`^` + namePrefix + `(p\d+(?:_\d+)?)_\d+[gm]_`)

// describe returns entries for the ports on which RoCE is lossless, and marks the others that are up as lossy.
// The rows that an agent has calculated get an entry that calculates them again. All others are adopted.
func describe(facts *configdb.Facts) (parts []feature.Part) {
	c := newTranslation(facts).newChecker()
	dscp, reference := c.commonDSCP()
	if reference == "" {
		return nil
	}
	var adoptable feature.Alike
	var lossy, anchors []string
	calculated, broken := map[string][]*configdb.Port{}, map[string][]string{}
	for _, port := range facts.Ports.All {
		cause, _ := c.step(dscp, port, reference)
		switch anchor := ownProfile.FindStringSubmatch(c.losslessProfile(port)); {
		case anchor != nil:
			if calculated[anchor[1]] == nil {
				anchors = append(anchors, anchor[1])
			}
			calculated[anchor[1]] = append(calculated[anchor[1]], port)
		case cause == "":
			adoptable.Add(port.Name, c.adoptingForms(port)...)
		case port.Up:
			lossy, broken[cause] = append(lossy, port.Name), append(broken[cause], port.Name)
		}
	}
	for _, anchor := range anchors {
		parts = append(parts, c.describeCalculated(calculated[anchor]))
	}
	parts = append(parts, adoptable.Parts(feature.Fabric+"roce[]", "RoCE", facts.Ports)...)
	if parts != nil && lossy != nil {
		parts = append(parts, feature.Part{Path: feature.Fabric + "lossy-ports", Name: "the lossy ports", Forms: []any{feature.Selectors(facts.Ports, lossy)}})
	}
	for _, cause := range slices.Sorted(maps.Keys(broken)) {
		parts = append(parts, feature.Note(configdb.Brief(broken[cause])+": not lossless, since "+cause))
	}
	return parts
}

// commonDSCP returns the usual one if a port has that lossless, or else the one that most ports have, and the first such port.
func (c checker) commonDSCP() (best int, reference string) {
	var counts [lastDSCP + 1]int
	var first [lastDSCP + 1]string
	for _, port := range slices.Backward(c.facts.Ports.All) {
		for _, dscp := range c.stock.losslessDSCPs(port.Name).members() {
			counts[dscp], first[dscp] = counts[dscp]+1, port.Name
		}
	}
	best = slices.Index(counts[:], slices.Max(counts[:]))
	if counts[usualDSCP] > 0 {
		best = usualDSCP
	}
	return best, first[best]
}

func (c checker) losslessProfile(port *configdb.Port) string {
	queues := pausedGroups(c.stock.mapsOf(port.Name)).members()
	if len(queues) == 0 {
		return ""
	}
	return profileAt(c.stock.priorityGroups[port.Name], queues[0])
}

// portSettings returns what a port's rows come to.
func (c checker) portSettings(port *configdb.Port) Group {
	e := &entry{queues: pausedGroups(c.stock.mapsOf(port.Name))}
	key, _ := c.stock.queueRow(port.Name, e.queues.members()[0], e.queues)
	return c.adoptedGroup(port, e, c.stock.referent("WRED_PROFILE", c.facts.DB[key]["wred_profile"]))
}

func (g Group) describeECN() feature.Object {
	if !g.ECN {
		return feature.Object{"enabled", false}
	}
	return feature.Object{"min-th", g.MinTh, "max-th", g.MaxTh, "probability", g.Probability}
}

func (w Watchdog) describe() any {
	if !w.Enabled {
		return false
	}
	return feature.Object{"action", w.Action, "detection-time-ms", w.DetectionMs, "restoration-time-ms", w.RestorationMs}
}

func (c checker) adoptingForms(port *configdb.Port) []feature.Object {
	g, bare := c.portSettings(port), feature.Object{"adopt", true}
	full := bare.With("lossless-queues", g.Queues)
	if g.CableLength != lengthText(0) {
		full = full.With("cable-length", g.CableLength)
	}
	watchdog := feature.Object{"pfc", feature.Object{"watchdog", g.Watchdog.describe()}}
	return []feature.Object{full.With("ecn", g.describeECN()).With(watchdog...), full.With(watchdog...), bare}
}

// metresAlike is how many lengths can share one headroom, which is rounded, and still differ in their thresholds.
const metresAlike = 8

// describeCalculated states the thresholds where the entry has one speed. With several they differ, so it tries each setting that they can follow from.
func (c checker) describeCalculated(ports []*configdb.Port) feature.Part {
	first, selectors := ports[0], feature.Selectors(c.facts.Ports, configdb.Names(ports))
	g := c.portSettings(first)
	pfc := feature.Object{"watchdog", g.Watchdog.describe()}
	if g.StaticTh == 0 {
		pfc = pfc.With("dynamic-th", &g.DynamicTh)
	}
	var forms []any
	longest := c.metresBehind(ports)
	oneSpeed := !slices.ContainsFunc(ports, func(port *configdb.Port) bool { return port.Speed != first.Speed })
	for _, dscps := range c.dscpForms(first) {
		entry := func(metres int64, ecn feature.Object) feature.Object {
			return feature.Object{"select-ports", selectors, "lossless-queues", g.Queues, "cable-length", lengthText(metres), "dscp-map", dscps, "pfc", pfc, "ecn", ecn}
		}
		forms = append(forms, entry(longest, g.describeECN()))
		for metres := longest; !oneSpeed && metres > max(longest-metresAlike, 0); metres-- {
			forms = append(forms, tunings(entry(metres, feature.Object{"probability", g.Probability}))...)
		}
	}
	forms = append(forms, feature.Object{"select-ports", selectors, "adopt", true})
	return feature.Part{Path: feature.Fabric + "roce[]", Name: "RoCE of " + configdb.Brief(configdb.Names(ports)), Forms: forms}
}

func tunings(entry feature.Object) (forms []any) {
	for _, incast := range []string{"low", "medium", "high"} {
		for _, model := range []string{"balance", "latency", "throughput"} {
			forms = append(forms, entry.With("incast-level", incast, "traffic-model", model))
		}
	}
	return forms
}

// metresBehind returns the longest cable that the ports' headroom is enough for. The traditional model has 0m in its place.
func (c checker) metresBehind(ports []*configdb.Port) int64 {
	if c.dynamic {
		return c.stock.cableMetres(c.facts.DB, ports[0].Name)
	}
	links := map[link]int64{} // xoff, by speed and the largest MTU at that speed
	mtus := map[int]int{}
	for _, port := range ports {
		mtus[port.Speed] = max(mtus[port.Speed], port.MTU)
	}
	for _, port := range ports {
		links[link{speed: int64(port.Speed), mtu: int64(mtus[port.Speed])}] = number(c.stock.bufferProfiles[c.losslessProfile(port)]["xoff"])
	}
	return int64(sort.Search(maxCableMetres, func(shorter int) bool {
		for l, xoff := range links {
			l.metres = int64(shorter) + 1
			if l.speed <= 0 || l.speed > maxSpeed || headroomFor(l, c.table, c.pool.sharedHeadroom > 0).xoff > xoff {
				return true
			}
		}
		return false
	}))
}

// dscpForms returns the ways to write dscp-map. The map that entries share needs none,
// and nor may one that only keeps SONiC's DSCP 3 and 4 lossless, since an entry does that unasked.
func (c checker) dscpForms(port *configdb.Port) []feature.Object {
	var changes feature.Object
	var moved dscpSet
	for dscp, usual := range defaultDSCPMap() {
		if class := int(number(c.stock.classifierOf(port.Name).route(dscp).class)); class != usual {
			changes = changes.With(strconv.Itoa(dscp), &class)
			moved |= span(dscp, dscp)
		}
	}
	switch {
	case c.stock.mapsOf(port.Name)["dscp_to_tc_map"] == namePrefix+"dscp":
		return []feature.Object{nil}
	case moved&^span(3, 4) == 0:
		return []feature.Object{nil, changes}
	}
	return []feature.Object{changes}
}
