package hosts

import (
	"net/netip"
	"slices"

	"ucentral-agent/internal/fabric"
)

// end is a link's place in the address book. A bond has that of its first NIC.
func (l *link) end() fabric.End { return l.nics[0].Near }

func (p *Plan) assignAddresses(all *switches) {
	if p.fabric.Intent.Options.Style.Pinned {
		p.takePinnedAddresses(all.taken)
		return
	}
	links := slices.Collect(p.links)
	claims := make([]fabric.Claim, len(links))
	for i, l := range links {
		claims[i] = fabric.Claim{NIC: l.end(), Gateway: l.gateway}
	}
	var moved []string
	for i, address := range p.fabric.Number(p.addresses, all.taken, claims) {
		l := links[i]
		l.address = address
		switch earlier := p.addresses.Of(l.end()); {
		case !address.IsValid():
			cableProblem(p.fabric, fabric.Addressing, l.nics[0].Link, "the subnet %s of %s has no address left for %s", l.gateway.Masked(), l.nics[0].Far, l.end())
		case earlier.IsValid() && earlier != address:
			moved = append(moved, l.end().String())
		}
	}
	p.noteAbout(moved, "NICs that are in another subnet now get a new address")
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
