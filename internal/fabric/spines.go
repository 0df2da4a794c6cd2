package fabric

import (
	"maps"
	"slices"

	"ucentral-agent/configdb"
)

// plane is a set of spines and the leaves that they join: the whole fabric, or one rail of it.
type plane struct {
	rail           int // noRail for the whole fabric
	spines, leaves []*Device
}

// planesOf goes by what most spines do, so that one wrong cable is one problem and does not change the fabric's kind.
func planesOf(spines, leaves []*Device) []plane {
	whole := plane{noRail, spines, leaves}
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

// mesh is how a plan's spines and leaves are joined.
type mesh struct {
	plan  *Plan
	reach [][]int // the distinct neighbours of each switch in the other tier, by index
}

func meshOf(p *Plan) mesh {
	reach := make([][]int, len(p.Switches))
	for _, s := range p.Switches {
		for _, other := range s.peers(map[bool]string{true: Spine, false: Leaf}[s.Role == Leaf]) {
			reach[s.index] = append(reach[s.index], other.index)
		}
		slices.Sort(reach[s.index])
		reach[s.index] = slices.Compact(reach[s.index])
	}
	return mesh{plan: p, reach: reach}
}

func (m mesh) isolated(s *Device) bool { return len(m.reach[s.index]) == 0 }

func (m mesh) check(pods []pod, summary *Summary) {
	for _, spine := range m.plan.withRole(Spine) {
		if m.isolated(spine) {
			m.plan.switchProblem(Shape, spine, "every leaf misses the spine %s", spine.Name)
		}
	}
	var planes []plane
	for _, one := range pods {
		planes = append(planes, planesOf(one.spines, one.leaves)...)
	}
	summary.SeparateRails = len(planes) > len(pods)
	for _, plane := range planes {
		plane.spines = slices.DeleteFunc(slices.Clone(plane.spines), m.isolated)
		m.checkReach(plane)
		shared, paired := m.checkSharing(plane)
		if paired && (summary.SharedSpines == nil || shared < *summary.SharedSpines) {
			summary.SharedSpines = &shared
		}
	}
}

// checkReach wants every leaf on every spine. Where no leaf has the uplinks for that, it wants each on as many as the others.
func (m mesh) checkReach(plane plane) {
	member := map[*Device]bool{}
	for _, spine := range plane.spines {
		member[spine] = true
	}
	var usual tally[int]
	fullMesh := false
	for _, leaf := range plane.leaves {
		usual.add(len(m.reach[leaf.index]))
		fullMesh = fullMesh || leaf.count(Spine) >= len(plane.spines)
	}
	for _, leaf := range plane.leaves {
		for cable, spine := range leaf.peers(Spine) {
			if !member[spine] && spine.Pod == leaf.Pod {
				m.plan.cableProblem(Shape, cable, "%s is on rail %d, but %s serves another rail", leaf.Name, leaf.Rail, spine.Name)
			}
		}
		switch reached := m.reach[leaf.index]; {
		case len(reached) == 0 && len(m.plan.Switches) > 1:
			m.plan.switchProblem(Shape, leaf, "%s has no cable to any spine", leaf.Name)
		case fullMesh:
			var missed []string
			for _, spine := range plane.spines {
				if _, found := slices.BinarySearch(reached, spine.index); !found {
					missed = append(missed, spine.Name)
				}
			}
			if len(missed) > 0 {
				m.plan.switchProblem(Shape, leaf, "%s misses %s", leaf.Name, configdb.Brief(missed))
			}
		case len(reached) < usual.commonest:
			m.plan.switchProblem(Shape, leaf, "%s misses a spine: it reaches %d, and other leaves reach %d", leaf.Name, len(reached), usual.commonest)
		}
	}
}

// checkSharing returns the fewest spines that two leaves have in common. Two without any have no route between them.
func (m mesh) checkSharing(plane plane) (fewest int, paired bool) {
	leaves := slices.DeleteFunc(slices.Clone(plane.leaves), m.isolated)
	shared := make([]int, len(m.plan.Switches))
	fewest = maxPorts
	for i, leaf := range leaves {
		for _, spine := range m.reach[leaf.index] {
			for _, other := range m.reach[spine] {
				shared[other]++
			}
		}
		for _, other := range leaves[:i] {
			fewest = min(fewest, shared[other.index])
			if shared[other.index] == 0 {
				m.plan.switchProblem(Shape, leaf, "%s shares no spine with %s", leaf.Name, other.Name)
				break
			}
		}
		clear(shared)
	}
	return fewest, len(leaves) > 1
}
