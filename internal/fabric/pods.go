package fabric

import (
	"maps"
	"slices"

	"ucentral-agent/configdb"
)

// pod is the leaves and spines below the super-spines that are joined without them. A fabric of two tiers is one pod, named "".
type pod struct {
	name           string
	spines, leaves []*Device
}

func podsOf(p *Plan) []pod {
	byName := map[string]pod{}
	for _, s := range p.Switches {
		one := byName[s.Pod]
		one.name = s.Pod
		switch s.Role {
		case Leaf:
			one.leaves = append(one.leaves, s)
		case Spine:
			one.spines = append(one.spines, s)
		default:
			continue
		}
		byName[s.Pod] = one
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b pod) int { return configdb.CompareNames(a.name, b.name) })
}

// placeInPods reads the column pod only where there are super-spines. Elsewhere it is someone's name for a row of racks.
func placeInPods(p *Plan) {
	threeTiers := slices.ContainsFunc(p.Switches, func(s *Device) bool { return s.Role == SuperSpine })
	for _, s := range p.Switches {
		switch {
		case !threeTiers || s.Role == SuperSpine:
			s.Pod = ""
		case s.Pod == "":
			p.lose(p.inventory, s.line, "%s needs a pod, since the fabric has super-spines", s.Name)
		}
	}
}

// checkTop wants each super-spine to join all pods on the rails that it serves, and each spine to lead upwards.
func (c checker) checkTop(pods []pod) {
	type place struct {
		pod  string
		rail int
	}
	superSpines := c.withRole(SuperSpine)
	if len(superSpines) == 0 {
		return
	}
	railsOf, places := map[*Device]map[int]bool{}, map[place]bool{}
	for _, one := range pods {
		for _, spine := range one.spines {
			railsOf[spine] = map[int]bool{}
			for _, leaf := range spine.peers(Leaf) {
				railsOf[spine][leaf.Rail], places[place{one.name, leaf.Rail}] = true, true
			}
			if spine.count(SuperSpine) == 0 {
				c.switchProblem(Shape, spine, "%s has no cable to any super-spine", spine.Name)
			}
		}
	}
	for _, top := range superSpines {
		reached, served := map[place]bool{}, map[int]bool{}
		for _, spine := range top.peers(Spine) {
			for rail := range railsOf[spine] {
				reached[place{spine.Pod, rail}], served[rail] = true, true
			}
		}
		missed := map[string]bool{}
		for wanted := range places {
			if (served[wanted.rail] || len(served) == 0) && !reached[wanted] {
				missed["pod "+wanted.pod] = true
			}
		}
		if len(missed) > 0 {
			c.switchProblem(Shape, top, "%s misses %s", top.Name, configdb.Brief(slices.SortedFunc(maps.Keys(missed), configdb.CompareNames)))
		}
	}
}
