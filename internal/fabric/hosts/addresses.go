package hosts

import (
	"cmp"
	"fmt"
	"net/netip"

	"ucentral-agent/internal/fabric"
)

// end is a link's place in the address book. A bond has that of its first NIC.
func (l *link) end() fabric.End { return l.nics[0].Near }

func (p *Plan) assignAddresses(all *switches) {
	if p.fabric.Intent.Options.Style.Pinned {
		p.takePinnedAddresses(all.taken)
		return
	}
	fresh := p.keepAddresses(all.taken)
	next := map[netip.Prefix]netip.Addr{}
	for _, l := range fresh {
		subnet := l.gateway.Masked()
		address := cmp.Or(next[subnet], subnet.Addr())
		for subnet.Contains(address) && (all.taken[address] || !fabric.IsHost(subnet, address)) {
			address = address.Next()
		}
		if !subnet.Contains(address) {
			cableProblem(p.fabric, fabric.Addressing, l.nics[0].Link, "the subnet %s of %s has no address left for %s", subnet, l.nics[0].Far, l.end())
		}
		l.address, next[subnet] = address, address
		all.taken[address] = true
	}
}

// takePinnedAddresses gives each link the address that the documents name, since no other has a pinned path.
func (p *Plan) takePinnedAddresses(taken map[netip.Addr]bool) {
	for l := range p.links {
		cable := l.nics[0].Link
		l.address = cable.Address().Addr()
		if !fabric.IsHost(l.gateway, l.address) || taken[l.address] {
			cableProblem(p.fabric, fabric.Addressing, cable, "the path of %s is pinned for %s, which is no free address in the subnet %s that a piece gives %s; "+
				"give the leaf's subnet in the inventory", l.end(), l.address, l.gateway.Masked(), cable.Far)
		}
	}
}

// keepAddresses gives each link its address from the book, and returns those that still need one.
func (p *Plan) keepAddresses(taken map[netip.Addr]bool) (fresh []*link) {
	var moved []string
	for l := range p.links {
		switch earlier := p.addresses.Of(l.end()); {
		case !earlier.IsValid():
			fresh = append(fresh, l)
		case !fabric.IsHost(l.gateway, earlier) || l.gateway.Bits() == 31:
			moved = append(moved, l.end().String())
			fresh = append(fresh, l)
		case taken[earlier]:
			p.fabric.Report(fabric.Addressing, p.addresses.Path, 0,
				fmt.Sprintf("%s has %s, as does a switch or another NIC; remove its entry to renumber it", l.end(), earlier))
		default:
			l.address = earlier
			taken[earlier] = true
		}
	}
	p.noteAbout(moved, "NICs that are in another subnet now get a new address")
	return fresh
}

// saveAddresses records those of the switches, and of the servers in VLANs. With pinned paths, the ledger has both.
func (p *Plan) saveAddresses() error {
	err := p.fabric.Ledger.Save()
	if err != nil || p.fabric.Intent.Options.Style.Pinned {
		return err
	}
	given := map[fabric.End]netip.Addr{}
	for l := range p.links {
		if l.gateway.Bits() != 31 {
			given[l.end()] = l.address
		}
	}
	changed := p.addresses.Replace(given)
	if !changed {
		return nil
	}
	return p.addresses.Save()
}
