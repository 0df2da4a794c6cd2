package fabric

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Range is the numbers from First to Last.
type Range struct{ First, Last int64 }

// MarshalText writes FIRST-LAST.
func (r Range) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%d-%d", r.First, r.Last), nil }

// UnmarshalText reads FIRST-LAST.
func (r *Range) UnmarshalText(text []byte) error {
	from, to, _ := strings.Cut(string(text), "-")
	first, firstErr := strconv.ParseInt(from, 10, 64)
	last, lastErr := strconv.ParseInt(to, 10, 64)
	if firstErr != nil || lastErr != nil || first > last {
		return fmt.Errorf("expected FIRST-LAST, such as %d-%d", r.First, r.Last)
	}
	*r = Range{first, last}
	return nil
}

// Pools fill the cells that an inventory leaves empty.
type Pools struct {
	ASNs, VLANs         Range
	Loopbacks, Gateways netip.Prefix
	// SubnetLength is that of each leaf's subnet. 0 means 24, or less if a leaf has too many NICs for that.
	SubnetLength int
}

// DefaultPools returns private numbers (RFC 6996 and RFC 1918), enough for the largest plan.
func DefaultPools() Pools {
	return Pools{
		ASNs: Range{4_200_000_000, maxASN}, VLANs: Range{100, maxVLAN},
		Loopbacks: netip.MustParsePrefix("10.112.0.0/12"), Gateways: netip.MustParsePrefix("10.128.0.0/9"),
	}
}

// Check refuses pools that cannot be used.
func (p Pools) Check() error {
	switch {
	case p.ASNs.First < 1 || p.ASNs.Last > maxASN:
		return fmt.Errorf("the ASN pool must be within 1-%d", int64(maxASN))
	case p.VLANs.First < 2 || p.VLANs.Last > maxVLAN:
		return fmt.Errorf("the VLAN pool must be within 2-%d", maxVLAN)
	case !p.Loopbacks.Addr().Is4() || !p.Loopbacks.Addr().IsGlobalUnicast() || p.Loopbacks.Bits() < 12:
		return fmt.Errorf("the loopback pool %s must be an IPv4 unicast subnet no larger than a /12", p.Loopbacks)
	case !p.Gateways.Addr().Is4() || !p.Gateways.Addr().IsGlobalUnicast() || p.Gateways.Bits() < 8:
		return fmt.Errorf("the gateway pool %s must be an IPv4 unicast subnet no larger than a /8", p.Gateways)
	case p.SubnetLength != 0 && (p.SubnetLength < widestRail || p.SubnetLength > 30):
		return fmt.Errorf("the subnet length must be %d to 30", widestRail)
	}
	return nil
}

// Assigned is what the pools gave one switch.
type Assigned struct {
	ASN      uint32       `json:"asn,omitzero"`
	VLAN     int          `json:"vlan,omitzero"`
	Loopback netip.Prefix `json:"loopback,omitzero"`
	Gateway  netip.Prefix `json:"gateway,omitzero"`
}

// hold reports whether the pools could have given these values.
func (p Pools) hold(a Assigned) bool {
	among := func(r Range, n int64) bool { return n == 0 || (n >= r.First && n <= r.Last) }
	inside := func(pool, prefix netip.Prefix) bool { return !prefix.IsValid() || pool.Contains(prefix.Addr()) }
	return among(p.ASNs, int64(a.ASN)) && among(p.VLANs, int64(a.VLAN)) && inside(p.Loopbacks, a.Loopback) && inside(p.Gateways, a.Gateway) &&
		(p.SubnetLength == 0 || !a.Gateway.IsValid() || a.Gateway.Bits() == p.SubnetLength)
}

// Assignments are by host name in lower case.
type Assignments map[string]Assigned

// pool hands out slots of equal width from a range of numbers.
type pool struct {
	first, width, slots int64
	round               int64           // a family of names starts at a multiple of this
	skip                map[int64]int64 // from each taken slot towards the next free one
}

func newPool(first, last, width, round int64) *pool {
	return &pool{first, width, (last - first + 1) / width, round, map[int64]int64{}}
}

// free returns the first free slot from a given one on.
func (p *pool) free(from int64) int64 {
	slot := from
	for p.skip[slot] != 0 {
		slot = p.skip[slot]
	}
	for from != slot {
		next := p.skip[from]
		p.skip[from], from = slot, next
	}
	return slot
}

func (p *pool) reserve(first, last int64) {
	if last < p.first {
		return
	}
	for slot := p.free(max(first-p.first, 0) / p.width); slot < p.slots && slot <= (last-p.first)/p.width; slot = p.free(slot) {
		p.skip[slot] = slot + 1
	}
}

// take starts from a place that depends on the name alone, so that other rows seldom matter.
// Names that differ only in a final number get neighbouring values.
func (p *pool) take(name string) (value int64, ok bool) {
	if p.slots == 0 {
		return 0, false
	}
	family := strings.TrimRight(strings.ToLower(name), "0123456789")
	member, _ := strconv.ParseInt(name[len(family):], 10, 32) // 0 without a number
	start := int64(crc32.ChecksumIEEE([]byte(family))) % max(p.slots/p.round, 1) * p.round
	slot := p.free((start + member) % p.slots)
	if slot == p.slots {
		slot = p.free(0)
		if slot == p.slots {
			return 0, false
		}
	}
	p.skip[slot] = slot + 1
	return p.first + slot*p.width, true
}

// Assign fills empty cells, first from what an earlier run assigned and then from the pools. It returns what it filled.
func (p *Plan) Assign(pools Pools, earlier Assignments) Assignments {
	stated := make([]Device, len(p.Switches))
	length := cmp.Or(pools.SubnetLength, 24)
	for i, s := range p.Switches {
		stated[i] = *s
		was := earlier[strings.ToLower(s.Name)]
		s.ASN, s.Loopback = cmp.Or(s.ASN, was.ASN), cmp.Or(s.Loopback, was.Loopback)
		if s.Role == Leaf {
			s.VLAN, s.Gateway = cmp.Or(s.VLAN, was.VLAN), cmp.Or(s.Gateway, was.Gateway)
		}
		for pools.SubnetLength == 0 && s.count(Server) > room(length, p.routed) {
			length--
		}
	}
	p.assignASNs(pools.ASNs)
	p.assignAddresses(pools, length)
	assigned := Assignments{}
	for i, s := range p.Switches {
		if s.Role == Leaf && s.VLAN == 0 { // a VLAN does not leave its leaf, so it need not be unique
			s.VLAN = int(pools.VLANs.First + int64(max(s.Rail, 0))%(pools.VLANs.Last-pools.VLANs.First+1))
		}
		was := stated[i]
		filled := Assigned{added(was.ASN, s.ASN), added(was.VLAN, s.VLAN), added(was.Loopback, s.Loopback), added(was.Gateway, s.Gateway)}
		if filled != (Assigned{}) {
			assigned[strings.ToLower(s.Name)] = filled
		}
	}
	return assigned
}

func added[T comparable](before, after T) (none T) {
	if before == after {
		return none
	}
	return after
}

// assignASNs lets the spines of a pod share an ASN, so that BGP never takes a path through two of them. So do the super-spines.
func (p *Plan) assignASNs(asns Range) {
	numbers := newPool(asns.First, asns.Last, 1, 1000)
	numbers.reserve(asns.First, asns.First)
	for _, s := range p.Switches {
		numbers.reserve(int64(s.ASN), int64(s.ASN))
	}
	shared := map[string]uint32{"": uint32(asns.First)} // by pod, and under "" that of the top tier
	for _, s := range slices.Backward(p.Switches) {
		if s.Role == Spine && s.Pod != "" && s.ASN != 0 {
			shared[s.Pod] = s.ASN
			if s.ASN == shared[""] { // the pod was the top tier once
				delete(shared, "")
			}
		}
	}
	for _, s := range p.Switches {
		name := s.Name
		if s.Role != Leaf {
			s.ASN, name = cmp.Or(s.ASN, shared[s.Pod]), "pod-"+s.Pod
		}
		if s.ASN == 0 {
			asn, ok := numbers.take(name)
			s.ASN = uint32(asn)
			if !ok {
				p.switchProblem(Addressing, s, "the ASN pool %d-%d has nothing left for %s", asns.First, asns.Last, s.Name)
			}
		}
		if s.Role != Leaf {
			shared[s.Pod] = s.ASN
		}
	}
}

func (p *Plan) assignAddresses(pools Pools, length int) {
	first, last := span(pools.Loopbacks)
	loopbacks := newPool(first, last, 1, 256)
	first, last = span(pools.Gateways)
	subnets := newPool(first, last, 1<<(32-length), 256)
	reserve := func(prefix netip.Prefix) {
		if prefix.IsValid() {
			loopbacks.reserve(span(prefix))
			subnets.reserve(span(prefix))
		}
	}
	for _, s := range p.Switches {
		reserve(s.Loopback)
		reserve(s.Gateway)
	}
	for _, s := range p.Switches {
		if !s.Loopback.IsValid() {
			if n, ok := loopbacks.take(s.Name); ok {
				s.Loopback = netip.PrefixFrom(address(n), 32)
				reserve(s.Loopback)
			} else {
				p.switchProblem(Addressing, s, "the loopback pool %s has nothing left for %s", pools.Loopbacks, s.Name)
			}
		}
		if s.Role == Leaf && !s.Gateway.IsValid() {
			if n, ok := subnets.take(s.Name); ok {
				s.Gateway = netip.PrefixFrom(address(n+1), length)
				reserve(s.Gateway)
			} else {
				p.switchProblem(Addressing, s, "the gateway pool %s has no /%d left for %s", pools.Gateways, length, s.Name)
			}
		}
	}
}

// room is how many NICs fit in a subnet: as /31s, or beside its own, broadcast and gateway addresses.
func room(length int, routed bool) int {
	if routed {
		return 1 << (31 - max(length, 0))
	}
	return 1<<(32-length) - 3
}
