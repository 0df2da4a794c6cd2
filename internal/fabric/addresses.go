package fabric

import (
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

// addressNICs gives each NIC its address, which pinned documents name. It returns the book of a folder if that has changed.
func (p *Plan) addressNICs(dir string) (*AddressBook, error) {
	book, err := ReadAddressBook(dir)
	if err != nil {
		return nil, err
	}
	given := map[End]netip.Addr{}
	for _, leaf := range p.withRole(Leaf) {
		var fresh []Link
		taken := map[netip.Addr]bool{leaf.Gateway.Addr(): true}
		give := func(l Link, address netip.Addr) {
			l.address = new(netip.PrefixFrom(address, leaf.Gateway.Bits()))
			given[l.Far], taken[address] = address, true
		}
		for _, l := range leaf.linksTo(Server) {
			switch earlier := book.Of(l.Far); {
			case p.routed:
				l.address = new(netip.PrefixFrom(leaf.RoutedAddress(l.Near.Port).Addr().Next(), 31))
			case !IsHost(leaf.Gateway, earlier):
				fresh = append(fresh, l)
			case taken[earlier]:
				p.problem(Addressing, book.Path, 0, "%s has %s, as does a switch or another NIC; remove its entry to renumber it", l.Far, earlier)
			default:
				give(l, earlier)
			}
		}
		// The plan's check has found the subnet large enough.
		for address := leaf.Gateway.Masked().Addr().Next(); len(fresh) > 0; address = address.Next() {
			if !taken[address] {
				give(fresh[0], address)
				fresh = fresh[1:]
			}
		}
	}
	changed := book.Replace(given)
	if !changed {
		return nil, nil
	}
	return book, nil
}
