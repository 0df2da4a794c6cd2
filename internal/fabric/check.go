package fabric

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/configdb"
)

// Summary describes a checked plan.
type Summary struct {
	SuperSpines int `json:"super-spines,omitempty"`
	Pods        int `json:"pods,omitempty"`
	Spines      int `json:"spines"`
	Leaves      int `json:"leaves"`
	Rails       int `json:"rails"`
	Servers     int `json:"servers"`
	NICs        int `json:"nics"`
	Cables      int `json:"cables"`
	// SeparateRails means that each rail has its own spines, so that no traffic passes between rails.
	SeparateRails bool `json:"separate-rails"`
	// SharedSpines is the fewest that two leaves under the same spines have in common. It is absent without such a pair.
	SharedSpines *int `json:"fewest-shared-spines,omitempty"`
}

func (s Summary) String() string {
	text := fmt.Sprintf("%s, %s on %s, %s with %s, %s.", Plural(s.Spines, Spine), Plural(s.Leaves, Leaf), Plural(s.Rails, "rail"),
		Plural(s.Servers, Server), Plural(s.NICs, "NIC"), Plural(s.Cables, "cable"))
	leaves := "leaves"
	if s.SeparateRails {
		text += "\nEach rail has its own spines: traffic between rails must pass inside a server."
		leaves = "leaves of a rail"
	}
	if s.SuperSpines > 0 {
		text = fmt.Sprintf("%s over %s, with %s", Plural(s.SuperSpines, SuperSpine), Plural(s.Pods, "pod"), text)
		leaves += " in one pod"
	}
	if s.SharedSpines != nil {
		text += fmt.Sprintf("\nAny two %s share at least %s.", leaves, Plural(*s.SharedSpines, Spine))
	}
	return text
}

// Check adds every problem of a plan whose cells have been assigned. Those of the accepted kinds become one note.
func (p *Plan) Check(accept ...Kind) Summary {
	p.accepted = map[Kind]int{}
	for _, kind := range accept {
		p.accepted[kind] = 0
	}
	defer p.sortProblems()
	c := checker{p}
	c.checkASNs()
	c.checkAddresses()
	leaves, spines := p.withRole(Leaf), p.withRole(Spine)
	summary := Summary{Spines: len(spines), Leaves: len(leaves), Servers: len(p.Servers), Cables: len(p.Cables)}
	summary.SuperSpines = len(p.Switches) - len(spines) - len(leaves)
	if !p.Whole() {
		return summary
	}
	pods := podsOf(p)
	if summary.SuperSpines > 0 {
		summary.Pods = len(pods)
	}
	rails := map[int]bool{}
	for _, leaf := range leaves {
		rails[leaf.Rail] = true
		if leaf.Rail == noRail {
			p.switchProblem(Shape, leaf, "%s is a leaf, and needs a rail number", leaf.Name)
		}
		summary.NICs += leaf.count(Server)
	}
	summary.Rails = len(rails)
	c.checkCables()
	c.checkCapacity(leaves, Server, Spine)
	c.checkCapacity(spines, Leaf, SuperSpine)
	if !rails[noRail] {
		c.checkRails(slices.Sorted(maps.Keys(rails)))
		c.checkHoming()
		meshOf(p).check(pods, &summary)
		c.checkTop(pods)
	}
	for _, kind := range slices.Sorted(maps.Keys(p.accepted)) {
		if p.accepted[kind] > 0 {
			p.note("%s accepted in %s", kind, Plural(p.accepted[kind], "place"))
		}
	}
	return summary
}

// checker has the rules of a whole plan.
type checker struct{ *Plan }

// checkASNs lets only those share that never pass routes to each other: BGP drops a route that already holds the receiver's ASN.
func (c checker) checkASNs() {
	holders := map[uint32]*Device{}
	for _, s := range c.Switches {
		if other := holders[s.ASN]; other == nil {
			holders[s.ASN] = s
		} else if s.ASN != 0 && !s.MayShareASN(other) {
			c.switchProblem(Duplicate, s, "%s has ASN %d, as does %s on line %d; only spines may share one, within their tier and pod", s.Name, s.ASN, other.Name, other.line)
		}
	}
}

// MayShareASN reports whether two switches can have one AS number.
func (d *Device) MayShareASN(other *Device) bool {
	return d.Role != Leaf && d.Role == other.Role && d.Pod == other.Pod
}

func (c checker) checkAddresses() {
	p := c.Plan
	type claim struct {
		what   string
		prefix netip.Prefix
		by     *Device
	}
	var claims []claim
	reachedAt := map[string]*Device{}
	for _, s := range p.Switches {
		address, _, _ := strings.Cut(strings.ToLower(s.Address), "/")
		if other := reachedAt[address]; other != nil && address != "" {
			p.switchProblem(Duplicate, s, "%s has the address %.80q, as does %s", s.Name, address, other.Name)
		}
		reachedAt[address] = s
		claims = append(claims, claim{"loopback", s.Loopback, s}, claim{"gateway", s.Gateway, s})
		if nics := s.count(Server); s.Role != Leaf && (s.Gateway.IsValid() || s.VLAN != 0) {
			p.switchProblem(Addressing, s, "%s is a %s, and takes no VLAN or gateway", s.Name, s.Role)
		} else if s.Gateway.IsValid() && nics > room(s.Gateway.Bits(), c.routed) {
			p.switchProblem(Addressing, s, "the subnet %s is too small: it has room for %s, and %s has %d",
				s.Gateway.Masked(), Plural(room(s.Gateway.Bits(), c.routed), "NIC"), s.Name, nics)
		}
	}
	claims = slices.DeleteFunc(claims, func(c claim) bool { return !c.prefix.IsValid() })
	for outer, next := range Overlaps(claims, func(c claim) netip.Prefix { return c.prefix }) {
		verb := "overlaps"
		if next.prefix == outer.prefix {
			verb = "duplicates"
		}
		p.switchProblem(Addressing, next.by, "the %s %s of %s %s the %s %s of %s on line %d",
			next.what, next.prefix, next.by.Name, verb, outer.what, outer.prefix, outer.by.Name, outer.by.line)
	}
}

func (c checker) checkCables() {
	var noSpeed, noLength []*Cable
	for _, cable := range c.Cables {
		low, high := cable.A.Device, cable.B.Device
		if low.Tier() > high.Tier() {
			low, high = high, low
		}
		switch {
		case low.Role == high.Role:
			c.cableProblem(Shape, cable, "%s and %s are both of role %s; a cable joins two neighbouring tiers", low.Name, high.Name, low.Role)
		case low.Role == Server && high.Role != Leaf:
			c.cableProblem(Shape, cable, "%s is not in the inventory, and a server cannot connect to the %s %s", low.Name, high.Role, high.Name)
		case high.Tier() > low.Tier()+1:
			c.cableProblem(Shape, cable, "the leaf %s cannot connect to the super-spine %s; a cable joins two neighbouring tiers", low.Name, high.Name)
		case low.Role == Leaf && low.Pod != high.Pod:
			c.cableProblem(Shape, cable, "%s is in pod %s, but %s is in pod %s", low.Name, low.Pod, high.Name, high.Pod)
		}
		if cable.Speed == 0 {
			noSpeed = append(noSpeed, cable)
		}
		if cable.Metres == 0 {
			noLength = append(noLength, cable)
		}
	}
	if len(noSpeed) > 0 {
		c.note("%s:%d: %s without a speed: the ports keep the one they have", c.topology, noSpeed[0].line, Plural(len(noSpeed), "cable"))
	}
	if len(noLength) > 0 {
		c.note("%s:%d: %s without a length: each switch takes the one in its own CABLE_LENGTH, and without one refuses its document",
			c.topology, noLength[0].line, Plural(len(noLength), "cable"))
	}
}

// checkCapacity compares what some switches have towards the tier below with what they have towards the one above.
func (c checker) checkCapacity(switches []*Device, below, above string) {
	var spare []string
	downwards := strings.TrimPrefix(Plural(2, below), "2 ")
	for _, s := range switches {
		if s.count(above) == 0 {
			continue // it is at the top, or another check reports it
		}
		// A cable without a speed counts as the switch's fastest.
		assumed := slices.MaxFunc(s.cables, func(a, b *Cable) int { return a.Speed - b.Speed }).Speed
		capacity := func(role string) (sum int) {
			for cable := range s.peers(role) {
				sum += cmp.Or(cable.Speed, assumed, 1)
			}
			return sum
		}
		if down, up := capacity(below), capacity(above); down > up {
			c.switchProblem(Oversubscription, s, "%s is oversubscribed %.3g:1, with %s to %s and %d to %ss",
				s.Name, float64(down)/float64(up), Plural(s.count(below), "cable"), downwards, s.count(above), above)
		} else if down < up {
			spare = append(spare, s.Name)
		}
	}
	if len(spare) > 0 {
		c.note("more capacity to %ss than to %s on %s", above, downwards, configdb.Brief(spare))
	}
}

// checkHoming finds the server whose two NICs of a rail are on one leaf, where most servers have theirs on two.
func (c checker) checkHoming() {
	leavesByRail := func(server *Device) map[int]int {
		counts := map[int]int{}
		for _, leaf := range server.Neighbours() {
			counts[leaf.Rail]++
		}
		return counts
	}
	usual := make([]tally[int], maxRail+1)
	for _, server := range c.Servers {
		for rail, leaves := range leavesByRail(server) {
			usual[max(rail, 0)].add(leaves)
		}
	}
	for _, server := range c.Servers {
		leaves, first := leavesByRail(server), map[*Device]*Cable{}
		for cable, leaf := range server.peers(Leaf) {
			if wanted := usual[leaf.Rail].commonest; first[leaf] != nil && leaves[leaf.Rail] < wanted {
				c.cableProblem(RailPattern, cable, "%s has a second NIC on %s, beside that of line %d; other servers have %s on rail %d",
					server.Name, leaf.Name, first[leaf].line, Plural(wanted, Leaf), leaf.Rail)
			}
			first[leaf] = cable
		}
	}
}

// checkRails holds each server to what most do: which rail a NIC of some name is on, and how many NICs each rail gets.
func (c checker) checkRails(rails []int) {
	railOf, nicsOn := map[string]*tally[int]{}, make([]tally[int], maxRail+1)
	nic := func(server *Device, cable *Cable) (End, *tally[int]) {
		near, _ := cable.from(server)
		name := strings.ToLower(near.Port)
		if railOf[name] == nil {
			railOf[name] = &tally[int]{}
		}
		return near, railOf[name]
	}
	for _, server := range c.Servers {
		var nics [maxRail + 1]int
		for cable, leaf := range server.peers(Leaf) {
			_, usual := nic(server, cable)
			usual.add(leaf.Rail)
			nics[leaf.Rail]++
		}
		for _, rail := range rails {
			nicsOn[rail].add(nics[rail])
		}
	}
	for _, server := range c.Servers {
		var nics [maxRail + 1]int
		misplaced := false
		for cable, leaf := range server.peers(Leaf) {
			nics[leaf.Rail]++
			if end, usual := nic(server, cable); leaf.Rail != usual.commonest {
				misplaced = true
				c.cableProblem(RailPattern, cable, "%s is on rail %d (%s), but other servers have %s on rail %d",
					end, leaf.Rail, leaf.Name, end.Port, usual.commonest)
			}
		}
		var uneven []string
		for _, rail := range rails {
			if usual := nicsOn[rail].commonest; nics[rail] != usual {
				uneven = append(uneven, fmt.Sprintf("%s on rail %d (others have %d)", Plural(nics[rail], "NIC"), rail, usual))
			}
		}
		if len(uneven) > 0 && !misplaced && server.count(Leaf) > 0 {
			c.problem(RailPattern, c.topology, server.line, "%s is not in the inventory, so it is a server, but it has %s", server.Name, configdb.Brief(uneven))
		}
	}
}
