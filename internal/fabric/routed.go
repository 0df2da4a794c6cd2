package fabric

import (
	"net/netip"
	"strings"
)

// nicSlots says which /31 of its leaf's subnet each port to a server has. It is by host name and then by port, both in lower case.
type nicSlots map[string]map[string]int

// RoutedAddress returns the leaf's own address towards the NIC on a port. The NIC has the next one.
func (d *Device) RoutedAddress(port string) netip.Prefix {
	first, _ := span(d.Gateway)
	return netip.PrefixFrom(address(first+2*int64(d.slots[strings.ToLower(port)])), 31)
}

// assignSlots keeps each port's earlier /31, so that a new cable renumbers no other NIC.
func assignSlots(p *Plan, earlier nicSlots) nicSlots {
	all := nicSlots{}
	for _, leaf := range p.withRole(Leaf) {
		name, size := strings.ToLower(leaf.Name), room(leaf.Gateway.Bits(), true)
		leaf.slots = map[string]int{}
		var fresh []string
		taken := map[int]bool{}
		for _, l := range leaf.Links() {
			port := strings.ToLower(l.Near.Port)
			slot, known := earlier[name][port]
			switch {
			case l.Far.Device.Role != Server:
			case known && slot >= 0 && slot < size && !taken[slot]:
				leaf.slots[port], taken[slot] = slot, true
			default:
				fresh = append(fresh, port)
			}
		}
		for slot := 0; len(fresh) > 0; slot++ {
			if !taken[slot] {
				leaf.slots[fresh[0]], fresh = slot, fresh[1:]
			}
		}
		all[name] = leaf.slots
	}
	return all
}
