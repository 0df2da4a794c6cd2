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
	Spines  int `json:"spines"`
	Leaves  int `json:"leaves"`
	Rails   int `json:"rails"`
	Servers int `json:"servers"`
	NICs    int `json:"nics"`
	Cables  int `json:"cables"`
	// SeparateRails means that each rail has its own spines, so that no traffic passes between rails.
	SeparateRails bool `json:"separate-rails"`
	// SharedSpines is the fewest that two leaves under the same spines have in common. It is absent without such a pair.
	SharedSpines *int `json:"fewest-shared-spines,omitempty"`
}

func (s Summary) String() string {
	text := fmt.Sprintf("%s, %s on %s, %s with %s, %s.", plural(s.Spines, Spine), plural(s.Leaves, Leaf), plural(s.Rails, "rail"),
		plural(s.Servers, Server), plural(s.NICs, "NIC"), plural(s.Cables, "cable"))
	leaves := "leaves"
	if s.SeparateRails {
		text, leaves = text+"\nEach rail has its own spines: traffic between rails must pass inside a server.", "leaves of a rail"
	}
	if s.SharedSpines != nil {
		text += fmt.Sprintf("\nAny two %s share at least %s.", leaves, plural(*s.SharedSpines, Spine))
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
	p.checkASNs()
	p.checkAddresses()
	leaves := p.withRole(Leaf)
	summary := Summary{Spines: len(p.Switches) - len(leaves), Leaves: len(leaves), Servers: len(p.Servers), Cables: len(p.Cables)}
	if !p.Whole() {
		return summary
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
	p.checkCables()
	p.checkCapacity(leaves)
	if !rails[noRail] {
		p.checkRails(slices.Sorted(maps.Keys(rails)))
		meshOf(p).check(&summary)
	}
	for _, kind := range slices.Sorted(maps.Keys(p.accepted)) {
		if p.accepted[kind] > 0 {
			p.note("%s accepted in %s", kind, plural(p.accepted[kind], "place"))
		}
	}
	return summary
}

// checkASNs lets only spines share: BGP drops a route that already holds the receiver's ASN.
func (p *Plan) checkASNs() {
	holders := map[uint32]*Device{}
	for _, s := range p.Switches {
		if other := holders[s.ASN]; other == nil {
			holders[s.ASN] = s
		} else if s.ASN != 0 && (s.Role == Leaf || other.Role == Leaf) {
			p.switchProblem(Duplicate, s, "%s has ASN %d, as does %s on line %d; only spines may share one", s.Name, s.ASN, other.Name, other.line)
		}
	}
}

func (p *Plan) checkAddresses() {
	type claim struct {
		what   string
		prefix netip.Prefix
		by     *Device
	}
	var claims []claim
	for _, s := range p.Switches {
		claims = append(claims, claim{"loopback", s.Loopback, s}, claim{"gateway", s.Gateway, s})
		if nics := s.count(Server); s.Role == Spine && (s.Gateway.IsValid() || s.VLAN != 0) {
			p.switchProblem(Addressing, s, "%s is a spine, and takes no VLAN or gateway", s.Name)
		} else if s.Gateway.IsValid() && nics > room(s.Gateway.Bits()) {
			p.switchProblem(Addressing, s, "the subnet %s is too small: it has room for %s, and %s has %d",
				s.Gateway.Masked(), plural(room(s.Gateway.Bits()), "NIC"), s.Name, nics)
		}
	}
	claims = slices.DeleteFunc(claims, func(c claim) bool { return !c.prefix.IsValid() })
	slices.SortStableFunc(claims, func(a, b claim) int {
		return cmp.Or(a.prefix.Masked().Addr().Compare(b.prefix.Masked().Addr()), a.prefix.Bits()-b.prefix.Bits())
	})
	var outer claim // subnets nest, so in this order only the last outermost one can hold the next
	for _, c := range claims {
		if !outer.prefix.Overlaps(c.prefix) {
			outer = c
			continue
		}
		verb := "overlaps"
		if c.prefix == outer.prefix {
			verb = "duplicates"
		}
		p.switchProblem(Addressing, c.by, "the %s %s of %s %s the %s %s of %s on line %d",
			c.what, c.prefix, c.by.Name, verb, outer.what, outer.prefix, outer.by.Name, outer.by.line)
	}
}

func (p *Plan) checkCables() {
	var noSpeed, noLength []*Cable
	for _, c := range p.Cables {
		switch a, b := c.A.Device, c.B.Device; {
		case a.Role == b.Role:
			p.cableProblem(Shape, c, "%s and %s are both of role %s; a leaf connects to spines and servers", a.Name, b.Name, a.Role)
		case a.Role == Server && b.Role == Spine:
			p.cableProblem(Shape, c, "%s is not in the inventory, and a server cannot connect to the spine %s", a.Name, b.Name)
		case a.Role == Spine && b.Role == Server:
			p.cableProblem(Shape, c, "%s is not in the inventory, and a server cannot connect to the spine %s", b.Name, a.Name)
		}
		if c.Speed == 0 {
			noSpeed = append(noSpeed, c)
		}
		if c.Metres == 0 {
			noLength = append(noLength, c)
		}
	}
	if len(noSpeed) > 0 {
		p.note("%s:%d: %s without a speed: the ports keep the one they have", p.topology, noSpeed[0].line, plural(len(noSpeed), "cable"))
	}
	if len(noLength) > 0 {
		p.note("%s:%d: %s without a length: each switch takes the one in its own CABLE_LENGTH, and without one refuses its document",
			p.topology, noLength[0].line, plural(len(noLength), "cable"))
	}
	for _, s := range p.Switches {
		// Fewer ports cannot reach the limit, whatever their names.
		if len(s.cables) > 128 && len(Document(s, DefaultStyle())) > maxDocumentBytes {
			p.switchProblem(Shape, s, "the document of %s would pass %d kB, which the gateway may not deliver; use shorter names", s.Name, maxDocumentBytes/1000)
		}
	}
}

func (p *Plan) checkCapacity(leaves []*Device) {
	var spare []string
	for _, leaf := range leaves {
		if leaf.count(Spine) == 0 {
			continue // it stands alone, or the mesh's check reports it
		}
		// A cable without a speed counts as the leaf's fastest.
		assumed := slices.MaxFunc(leaf.cables, func(a, b *Cable) int { return a.Speed - b.Speed }).Speed
		capacity := func(role string) (sum int) {
			for cable := range leaf.peers(role) {
				sum += cmp.Or(cable.Speed, assumed, 1)
			}
			return sum
		}
		if down, up := capacity(Server), capacity(Spine); down > up {
			p.switchProblem(Oversubscription, leaf, "%s is oversubscribed %.3g:1, with %s to servers and %d to spines",
				leaf.Name, float64(down)/float64(up), plural(leaf.count(Server), "cable"), leaf.count(Spine))
		} else if down < up {
			spare = append(spare, leaf.Name)
		}
	}
	if len(spare) > 0 {
		p.note("more capacity to spines than to servers on %s", configdb.Brief(spare))
	}
}

// checkRails holds each server to what most do: which rail a NIC of some name is on, and how many NICs each rail gets.
func (p *Plan) checkRails(rails []int) {
	railOf, nicsOn := map[string]*tally[int]{}, make([]tally[int], maxRail+1)
	nic := func(server *Device, cable *Cable) (End, *tally[int]) {
		near, _ := cable.from(server)
		name := strings.ToLower(near.Port)
		if railOf[name] == nil {
			railOf[name] = &tally[int]{}
		}
		return near, railOf[name]
	}
	for _, server := range p.Servers {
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
	for _, server := range p.Servers {
		var nics [maxRail + 1]int
		misplaced := false
		for cable, leaf := range server.peers(Leaf) {
			nics[leaf.Rail]++
			if end, usual := nic(server, cable); leaf.Rail != usual.commonest {
				misplaced = true
				p.cableProblem(RailPattern, cable, "%s is on rail %d (%s), but other servers have %s on rail %d",
					end, leaf.Rail, leaf.Name, end.Port, usual.commonest)
			}
		}
		var uneven []string
		for _, rail := range rails {
			if usual := nicsOn[rail].commonest; nics[rail] != usual {
				uneven = append(uneven, fmt.Sprintf("%s on rail %d (others have %d)", plural(nics[rail], "NIC"), rail, usual))
			}
		}
		if len(uneven) > 0 && !misplaced && server.count(Leaf) > 0 {
			p.problem(RailPattern, p.topology, server.line, "%s is not in the inventory, so it is a server, but it has %s", server.Name, configdb.Brief(uneven))
		}
	}
}
