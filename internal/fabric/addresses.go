package fabric

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"path/filepath"
	"strings"

	"go4.org/netipx"
)

// AddressBookName is beside the intent. It keeps the servers' addresses in a VLAN, so that a new server renumbers no other.
const AddressBookName = "addresses.lock"

// AddressBook is that file.
type AddressBook struct {
	Format int `json:"format"`
	// Servers is by host name and then by port, both in lower case.
	Servers map[string]map[string]netip.Addr `json:"servers"`

	Path string `json:"-"`
}

// ReadAddressBook returns an empty one if the folder has none.
func ReadAddressBook(dir string) (*AddressBook, error) {
	book := &AddressBook{Path: filepath.Join(dir, AddressBookName)}
	err := ReadRecord(book.Path, book)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; restore it, or remove it to number the servers afresh", book.Path, err)
	}
	return book, nil
}

// Of returns a NIC's address, or an invalid one.
func (b *AddressBook) Of(nic End) netip.Addr {
	return b.Servers[strings.ToLower(nic.Device.Name)][strings.ToLower(nic.Port)]
}

// Replace makes some addresses the book's whole content. It reports whether that changes it.
func (b *AddressBook) Replace(addresses map[End]netip.Addr) bool {
	servers := map[string]map[string]netip.Addr{}
	for nic, address := range addresses {
		name := strings.ToLower(nic.Device.Name)
		if servers[name] == nil {
			servers[name] = map[string]netip.Addr{}
		}
		servers[name][strings.ToLower(nic.Port)] = address
	}
	changed := !maps.EqualFunc(b.Servers, servers, maps.Equal)
	b.Servers = servers
	return changed
}

// Save makes no file for a fabric of routed NICs, whose addresses follow from their ports'.
func (b *AddressBook) Save() error {
	if len(b.Servers) == 0 && b.Format == 0 {
		return nil
	}
	b.Format = RecordFormat
	return WriteRecord(b.Path, b)
}

// IsHost reports whether a server can have an address in a gateway's subnet. A /31 has no broadcast address (RFC 3021).
func IsHost(gateway netip.Prefix, address netip.Addr) bool {
	atEdge := address == gateway.Masked().Addr() || address == netipx.PrefixLastIP(gateway)
	return gateway.Contains(address) && (gateway.Bits() == 31 || !atEdge)
}

// Address returns that of the NIC on a cable, with the length of its subnet. It is invalid unless the plan's paths are pinned.
func (c *Cable) Address() netip.Prefix {
	if c.address == nil {
		return netip.Prefix{}
	}
	return *c.address
}

// Claim is a NIC that needs an address in its gateway's subnet.
type Claim struct {
	NIC     End
	Gateway netip.Prefix
}

// Number returns an address for each claim: the book's if that still fits, or else the first that is not taken.
// Where the subnet has none left, the address is invalid. It adds the addresses to taken.
func (p *Plan) Number(book *AddressBook, taken map[netip.Addr]bool, claims []Claim) []netip.Addr {
	addresses := make([]netip.Addr, len(claims))
	for i, claim := range claims {
		earlier := book.Of(claim.NIC)
		if claim.Gateway.Bits() == 31 || !IsHost(claim.Gateway, earlier) { // a routed NIC's follows from its port's
			continue
		}
		if taken[earlier] {
			p.problem(Addressing, book.Path, 0, "%s has %s, as does a switch or another NIC; remove its entry to renumber it", claim.NIC, earlier)
		}
		addresses[i], taken[earlier] = earlier, true
	}
	next := map[netip.Prefix]netip.Addr{}
	for i, claim := range claims {
		if addresses[i].IsValid() {
			continue
		}
		subnet := claim.Gateway.Masked()
		address := cmp.Or(next[subnet], subnet.Addr())
		for subnet.Contains(address) && (taken[address] || !IsHost(subnet, address)) {
			address = address.Next()
		}
		next[subnet] = address
		if subnet.Contains(address) {
			addresses[i], taken[address] = address, true
		}
	}
	return addresses
}

// addressNICs gives each NIC its address, which pinned documents name. It returns the book of a folder if that has changed.
func (p *Plan) addressNICs(dir string) (*AddressBook, error) {
	book, err := ReadAddressBook(dir)
	if err != nil {
		return nil, err
	}
	given := map[End]netip.Addr{}
	for _, leaf := range p.withRole(Leaf) {
		links := leaf.linksTo(Server)
		if p.routed {
			for _, l := range links {
				l.address = new(netip.PrefixFrom(leaf.RoutedAddress(l.Near.Port).Addr().Next(), 31))
			}
			continue
		}
		claims := make([]Claim, len(links))
		for i, l := range links {
			claims[i] = Claim{l.Far, leaf.Gateway}
		}
		// The plan's check has found the subnet large enough.
		for i, address := range p.Number(book, map[netip.Addr]bool{leaf.Gateway.Addr(): true}, claims) {
			links[i].address = new(netip.PrefixFrom(address, leaf.Gateway.Bits()))
			given[links[i].Far] = address
		}
	}
	changed := book.Replace(given)
	if !changed {
		return nil, nil
	}
	return book, nil
}
