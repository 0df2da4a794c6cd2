package hosts

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ucentral-agent/internal/fabric"
)

// group is a switch as a scheduler sees it. Schedulers know no rails, so the leaves that share some servers are one.
type group struct {
	name   string
	parent *group
	// members are the names of servers in the lowest tier, and of groups above it.
	members []string
	// leaf is one of those below it.
	leaf *fabric.Device
}

type tier []*group

func (p *Plan) groupServers() {
	names, islands := namer{}, islandsOf(p.fabric.Plan)
	// above joins the groups of an island that have the same name for their parent.
	above := func(lower tier, name func(leaf *fabric.Device) string) (upper tier) {
		byKey := map[string]*group{}
		for _, g := range lower {
			k := fmt.Sprint(islands[g.leaf], " ", name(g.leaf))
			if byKey[k] == nil {
				byKey[k] = &group{name: names.take(name(g.leaf)), leaf: g.leaf}
				upper = append(upper, byKey[k])
			}
			g.parent = byKey[k]
			g.parent.members = append(g.parent.members, g.name)
		}
		return upper
	}
	top := leafGroups(p.servers, names)
	p.tiers = []tier{top}
	if p.fabric.Summary.Pods > 0 {
		top = above(top, func(leaf *fabric.Device) string { return "pod-" + leaf.Pod })
		p.tiers = append(p.tiers, top)
	}
	p.tiers = append(p.tiers, above(top, func(*fabric.Device) string { return "fabric" }))
	p.noteNodeNames()
}

// rack is the servers that are cabled to the same leaves.
type rack struct {
	leaves  []*fabric.Device
	servers []string
	group   *group
}

// leafGroups makes a group of each rack. A few servers that lack a NIC stay with the others on their leaves.
func leafGroups(servers []*server, names namer) (groups tier) {
	racks := racksOf(servers)
	slices.SortStableFunc(racks, func(a, b *rack) int { return len(b.leaves) - len(a.leaves) })
	onLeaf := map[*fabric.Device][]*rack{}
	for _, r := range racks {
		first := r.leaves[0]
		if i := slices.IndexFunc(onLeaf[first], r.isPartOf); i >= 0 {
			whole := onLeaf[first][i].group
			whole.members = append(whole.members, r.servers...)
			continue
		}
		r.group = &group{name: names.take(first.Name), members: slices.Clone(r.servers), leaf: first}
		groups = append(groups, r.group)
		for _, leaf := range r.leaves {
			onLeaf[leaf] = append(onLeaf[leaf], r)
		}
	}
	return groups
}

// isPartOf also counts the servers, or one that is cabled into two racks would join them.
func (r *rack) isPartOf(whole *rack) bool {
	isOutside := func(leaf *fabric.Device) bool { return !slices.Contains(whole.leaves, leaf) }
	return len(r.servers) <= len(whole.servers) && !slices.ContainsFunc(r.leaves, isOutside)
}

func racksOf(servers []*server) (racks []*rack) {
	byLeaves := map[string]*rack{}
	for _, s := range servers {
		var leaves []*fabric.Device
		for _, l := range s.links {
			for _, n := range l.nics {
				leaves = append(leaves, n.Far.Device)
			}
		}
		leaves = slices.Compact(byName(leaves))
		var key strings.Builder
		for _, leaf := range leaves {
			key.WriteString(leaf.Name + " ")
		}
		r := byLeaves[key.String()]
		if r == nil {
			r = &rack{leaves: leaves}
			byLeaves[key.String()] = r
			racks = append(racks, r)
		}
		r.servers = append(r.servers, s.Name)
	}
	return racks
}

// islandsOf gives one number to the devices that cables join. A job must not span two islands.
func islandsOf(plan *fabric.Plan) map[*fabric.Device]int {
	islands := map[*fabric.Device]int{}
	for i, start := range plan.Switches {
		if islands[start] != 0 {
			continue
		}
		islands[start] = i + 1
		for queue := []*fabric.Device{start}; len(queue) > 0; queue = queue[1:] {
			for _, next := range queue[0].Neighbours() {
				if islands[next] == 0 {
					islands[next] = i + 1
					queue = append(queue, next)
				}
			}
		}
	}
	return islands
}

// namer gives out names that are both a switch's in Slurm and a label's value in Kubernetes. It counts the uses of each.
type namer map[string]int

// maxStem leaves room for a number within a label's 63 characters.
const maxStem = 55

var notInNames = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

func (used namer) take(wish string) string {
	stem := notInNames.ReplaceAllString(wish, "-") // a pod's name may be any text
	stem = strings.TrimRight(stem[:min(len(stem), maxStem)], "_.-")
	name := stem
	for used[name] > 0 {
		used[stem]++
		name = fmt.Sprint(stem, ".", used[stem])
	}
	used[name]++
	return name
}
