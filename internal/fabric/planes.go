package fabric

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/fabric/tree"
	"ucentral-agent/internal/planes"
)

// PlaneSet is leaves that share their spines, as those of a pod or of a separate rail do. Paths are pinned within one.
type PlaneSet struct {
	Leaves []*Device
	// Routes is the most that one of its switches must hold.
	Routes int

	spines []*Device
}

// PlaneSet returns nil unless the plan's paths are pinned, and d is a leaf or a spine with a link between those tiers.
func (d *Device) PlaneSet() *PlaneSet { return d.planeSet }

// Plane returns that of a link between a leaf and a spine, or the one that a NIC is pinned to.
func (c *Cable) Plane() int { return c.plane }

// planeRecord is what earlier runs have given, so that a new link or server moves no other. All names are in lower case.
type planeRecord struct {
	// Spines has the planes of a leaf's first link to each spine, of its second, and so on.
	Spines map[string][]int `json:"spines"`
	// Leaves has the plane of the NIC on each port.
	Leaves map[string]map[string]int `json:"leaves"`
}

// pin gives each uplink its plane, and each NIC one of its leaf's.
func (p *Plan) pin(earlier planeRecord) planeRecord {
	record, most := planeRecord{map[string][]int{}, map[string]map[string]int{}}, 0
	for _, set := range planeSetsOf(p) {
		if !set.number(p, earlier.Spines, record.Spines) {
			continue
		}
		set.spread(p, earlier.Leaves, record.Leaves)
		set.countRoutes(p)
		most = max(most, set.Routes)
	}
	if most > 0 {
		p.note("pinned paths need up to %d routes on a switch; `diff` and `push` hold that against each ASIC", most)
	}
	return record
}

func planeSetsOf(p *Plan) (sets []*PlaneSet) {
	for _, leaf := range p.withRole(Leaf) {
		if leaf.planeSet != nil || leaf.count(Spine) == 0 {
			continue
		}
		set := &PlaneSet{}
		leaf.planeSet = set
		for queue := []*Device{leaf}; len(queue) > 0; queue = queue[1:] {
			s, otherTier := queue[0], Spine
			if s.Role == Leaf {
				set.Leaves = append(set.Leaves, s)
			} else {
				set.spines, otherTier = append(set.spines, s), Leaf
			}
			for _, peer := range s.peers(otherTier) {
				if peer.planeSet == nil {
					peer.planeSet, queue = set, append(queue, peer)
				}
			}
		}
		order := func(a, b *Device) int { return cmp.Or(a.Rail-b.Rail, configdb.CompareNames(a.Name, b.Name)) }
		slices.SortFunc(set.Leaves, order)
		slices.SortFunc(set.spines, order)
		sets = append(sets, set)
	}
	return sets
}

// number makes a plane of every leaf's nth link to one spine. It reports whether the set can be pinned.
func (set *PlaneSet) number(p *Plan, earlier, record map[string][]int) bool {
	planesOf, position := map[*Device][]int{}, map[*Cable]int{}
	for _, leaf := range set.Leaves {
		counts := map[*Device]int{}
		for _, l := range leaf.linksTo(Spine) {
			spine := l.Far.Device
			position[l.Cable] = counts[spine]
			counts[spine]++
			if counts[spine] > len(planesOf[spine]) {
				planesOf[spine] = append(planesOf[spine], planes.None)
			}
		}
		if len(counts) < len(set.spines) {
			p.switchProblem(Shape, leaf, "%s reaches %d of %d spines, and pinned paths need all; use `paths: ecmp`", leaf.Name, len(counts), len(set.spines))
			return false
		}
	}
	taken := map[int]bool{planes.None: true}
	for _, spine := range set.spines {
		for i, plane := range earlier[strings.ToLower(spine.Name)] {
			if i < len(planesOf[spine]) && plane > 0 && plane <= planes.Max && !taken[plane] {
				planesOf[spine][i], taken[plane] = plane, true
			}
		}
	}
	free := planes.None
	for _, spine := range set.spines {
		for i, plane := range planesOf[spine] {
			if plane != planes.None {
				continue
			}
			for taken[free] {
				free++
			}
			planesOf[spine][i], taken[free] = free, true
		}
		record[strings.ToLower(spine.Name)] = planesOf[spine]
		for cable := range spine.peers(Leaf) {
			cable.plane = planesOf[spine][position[cable]]
		}
	}
	if free > planes.Max {
		p.switchProblem(Shape, set.Leaves[0], "pinned paths would need more than %d planes for the leaves beside %s", planes.Max, set.Leaves[0].Name)
	}
	return free <= planes.Max
}

// spread gives each NIC the plane that its leaf uses least. Of those it takes the one that all leaves use least,
// or partly used racks would crowd the first planes.
func (set *PlaneSet) spread(p *Plan, earlier, record map[string]map[string]int) {
	inSet, onLeaf := map[int]int{}, map[*Device]map[int]int{}
	give := func(nic Link, plane int) {
		nic.plane, record[strings.ToLower(nic.Near.Device.Name)][strings.ToLower(nic.Near.Port)] = plane, plane
		inSet[plane]++
		onLeaf[nic.Near.Device][plane]++
	}
	var fresh []Link
	planesOf := map[*Device][]int{}
	for _, leaf := range set.Leaves {
		name, nics := strings.ToLower(leaf.Name), leaf.linksTo(Server)
		onLeaf[leaf], record[name] = map[int]int{}, map[string]int{}
		for cable := range leaf.peers(Spine) {
			planesOf[leaf] = append(planesOf[leaf], cable.plane)
		}
		fairShare := (len(nics) + len(planesOf[leaf]) - 1) / len(planesOf[leaf])
		for _, nic := range nics {
			if plane := earlier[name][strings.ToLower(nic.Near.Port)]; slices.Contains(planesOf[leaf], plane) && onLeaf[leaf][plane] < fairShare {
				give(nic, plane)
			} else {
				fresh = append(fresh, nic)
			}
		}
		if leaf.NICsPerUplink() < 1 {
			p.switchProblem(Shape, leaf, "%s has a NIC that is faster than an uplink, and pinned paths would hold it to that link's speed; use `paths: ecmp`", leaf.Name)
		}
	}
	for _, nic := range fresh {
		used := onLeaf[nic.Near.Device]
		give(nic, slices.MinFunc(planesOf[nic.Near.Device], func(a, b int) int { return cmp.Or(used[a]-used[b], inSet[a]-inSet[b], a-b) }))
	}
}

// NICsPerUplink returns how many of a leaf's fastest NICs its slowest uplink carries. Without speeds it is 1.
func (d *Device) NICsPerUplink() float64 {
	nic, uplink := 0, 0
	for cable := range d.peers(Server) {
		nic = max(nic, cable.Speed)
	}
	for cable := range d.peers(Spine) {
		if cable.Speed != 0 {
			uplink = min(cmp.Or(uplink, cable.Speed), cable.Speed)
		}
	}
	if nic == 0 || uplink == 0 {
		return 1
	}
	return float64(uplink) / float64(nic)
}

// countRoutes adds the set's hosts to the loopbacks and subnets that its switches hear of.
func (set *PlaneSet) countRoutes(p *Plan) {
	heard := slices.Concat(set.Leaves, set.spines)
	if set.spines[0].count(SuperSpine) > 0 {
		heard = p.Switches
	}
	for _, s := range heard {
		nics := s.count(Server)
		subnets := min(nics, 1)
		if p.routed {
			subnets = nics
		}
		set.Routes += 1 + subnets
		if s.planeSet == set {
			set.Routes += nics
		}
	}
}

// Pins returns the planes of a switch that has a PlaneSet, with the ports as the topology names them.
func (d *Device) Pins() *planes.Pins {
	pins := &planes.Pins{Ports: map[int][]string{}, Hosts: planes.Assignment{}}
	for _, l := range d.Links() {
		if l.Far.Device.Role == Server {
			pins.Hosts[l.Address().Addr()] = l.plane
		} else if l.plane != planes.None {
			pins.Ports[l.plane] = append(pins.Ports[l.plane], l.Near.Port)
		}
	}
	return pins
}

// pinnedSection returns a switch's bgp.pinned.
func pinnedSection(s *Device) tree.Object {
	pins := s.Pins()
	var entries, hosts []any
	for _, plane := range slices.Sorted(maps.Keys(pins.Ports)) {
		entries = append(entries, tree.Of("plane", plane, SelectPorts, pins.Ports[plane]))
	}
	for _, address := range slices.SortedFunc(maps.Keys(pins.Hosts), netip.Addr.Compare) {
		hosts = append(hosts, tree.Of("address", address.String(), "plane", pins.Hosts[address]))
	}
	section := tree.Of("routes", s.planeSet.Routes, "planes", entries)
	if hosts != nil {
		section = section.Set(hosts, "hosts")
	}
	return section
}
