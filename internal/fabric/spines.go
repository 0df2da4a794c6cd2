package fabric

import (
	"maps"
	"slices"

	"ucentral-agent/internal/configdb"
)

// plane is a set of spines and the leaves that they join: the whole fabric, or one rail of it.
type plane struct {
	rail           int // noRail for the whole fabric
	spines, leaves []*Device
}

// planes goes by what most spines do, so that one wrong cable is one problem and does not change the fabric's kind.
func (p *Plan) planes() []plane {
	whole := plane{noRail, p.withRole(Spine), p.withRole(Leaf)}
	byRail := map[int]plane{}
	for _, leaf := range whole.leaves {
		byRail[leaf.Rail] = plane{rail: leaf.Rail, leaves: append(byRail[leaf.Rail].leaves, leaf)}
	}
	devoted := 0
	for _, spine := range whole.spines {
		var rails tally[int]
		for _, leaf := range spine.peers(Leaf) {
			rails.add(leaf.Rail)
		}
		if len(rails.counts) == 1 {
			devoted++
		}
		if own := byRail[rails.commonest]; len(rails.counts) > 0 {
			own.spines = append(own.spines, spine)
			byRail[own.rail] = own
		}
	}
	if len(byRail) < 2 || devoted*2 <= len(whole.spines) {
		return []plane{whole}
	}
	return slices.SortedFunc(maps.Values(byRail), func(a, b plane) int { return a.rail - b.rail })
}

func (p *Plan) checkSpines(summary *Summary) {
	// The distinct neighbours of each switch in the other tier, by index.
	reach := make([][]int, len(p.Switches))
	for _, s := range p.Switches {
		for _, other := range s.peers(map[bool]string{true: Spine, false: Leaf}[s.Role == Leaf]) {
			reach[s.index] = append(reach[s.index], other.index)
		}
		slices.Sort(reach[s.index])
		if reach[s.index] = slices.Compact(reach[s.index]); s.Role == Spine && len(reach[s.index]) == 0 {
			p.switchProblem(Shape, s, "every leaf misses the spine %s", s.Name)
		}
	}
	planes := p.planes()
	summary.SeparateRails = len(planes) > 1
	for _, plane := range planes {
		plane.spines = slices.DeleteFunc(plane.spines, func(s *Device) bool { return len(reach[s.index]) == 0 })
		p.checkReach(plane, reach)
		if shared, paired := p.checkSharing(plane, reach); paired && (summary.SharedSpines == nil || shared < *summary.SharedSpines) {
			summary.SharedSpines = &shared
		}
	}
}

// checkReach wants every leaf on every spine. Where no leaf has the uplinks for that, it wants each on as many as the others.
func (p *Plan) checkReach(plane plane, reach [][]int) {
	member := map[*Device]bool{}
	for _, spine := range plane.spines {
		member[spine] = true
	}
	var usual tally[int]
	fullMesh := false
	for _, leaf := range plane.leaves {
		usual.add(len(reach[leaf.index]))
		fullMesh = fullMesh || leaf.count(Spine) >= len(plane.spines)
	}
	for _, leaf := range plane.leaves {
		for cable, spine := range leaf.peers(Spine) {
			if !member[spine] {
				p.cableProblem(Shape, cable, "%s is on rail %d, but %s serves another rail", leaf.Name, leaf.Rail, spine.Name)
			}
		}
		switch reached := reach[leaf.index]; {
		case len(reached) == 0 && len(p.Switches) > 1:
			p.switchProblem(Shape, leaf, "%s has no cable to any spine", leaf.Name)
		case fullMesh:
			var missed []string
			for _, spine := range plane.spines {
				if _, found := slices.BinarySearch(reached, spine.index); !found {
					missed = append(missed, spine.Name)
				}
			}
			if len(missed) > 0 {
				p.switchProblem(Shape, leaf, "%s misses %s", leaf.Name, configdb.Brief(missed))
			}
		case len(reached) < usual.commonest:
			p.switchProblem(Shape, leaf, "%s misses a spine: it reaches %d, and other leaves reach %d", leaf.Name, len(reached), usual.commonest)
		}
	}
}

// checkSharing returns the fewest spines that two leaves have in common. Two without any have no route between them.
func (p *Plan) checkSharing(plane plane, reach [][]int) (fewest int, paired bool) {
	leaves := slices.DeleteFunc(slices.Clone(plane.leaves), func(leaf *Device) bool { return len(reach[leaf.index]) == 0 })
	shared := make([]int, len(p.Switches))
	fewest = maxPorts
	for i, leaf := range leaves {
		for _, spine := range reach[leaf.index] {
			for _, other := range reach[spine] {
				shared[other]++
			}
		}
		for _, other := range leaves[:i] {
			if fewest = min(fewest, shared[other.index]); shared[other.index] == 0 {
				p.switchProblem(Shape, leaf, "%s shares no spine with %s", leaf.Name, other.Name)
				break
			}
		}
		clear(shared)
	}
	return fewest, len(leaves) > 1
}
