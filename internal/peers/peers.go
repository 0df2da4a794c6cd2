// Package peers finds the BGP sessions of the default VRF in some rows, and the links that they run on. It does no I/O.
package peers

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/planes"
)

// Session is one neighbour.
type Session struct {
	// Name is FRR's: the port of an unnumbered neighbour, and otherwise its address.
	Name string
	// Address is invalid for an unnumbered one.
	Address netip.Addr
	Key     string
	Group   string
	// Link is the port, LAG or VLAN that leads to it, or "" if no subnet has its address.
	Link string
	// Ports are those of the link.
	Ports []string
}

// ByBgpcfgd reports whether the row is in bgpcfgd's form, which has no VRF.
func (s Session) ByBgpcfgd() bool { return configdb.Part(s.Key, 2) == "" }

// Port returns the link if that is one port, or "".
func (s Session) Port() string {
	if len(s.Ports) == 1 && s.Ports[0] == s.Link {
		return s.Link
	}
	return ""
}

// GroupKey returns the key of its peer group.
func (s Session) GroupKey() string { return "BGP_PEER_GROUP|default|" + s.Group }

// Family returns the address family that it carries.
func (s Session) Family() string { return Family(s.Address) }

// The address families, as CONFIG_DB names them.
const (
	IPv4 = "ipv4_unicast"
	IPv6 = "ipv6_unicast"
)

// Family returns that of an address. An unnumbered session, which has none, carries IPv4.
func Family(address netip.Addr) string {
	if address.Is6() {
		return IPv6
	}
	return IPv4
}

// Name returns FRR's name for the neighbour in a key, whose address may be in any spelling.
func Name(key string) string {
	address, err := netip.ParseAddr(configdb.PeerOf(key))
	if err != nil {
		return configdb.PeerOf(key)
	}
	return address.String()
}

// In returns the sessions of a CONFIG_DB, sorted by name.
func In(db configdb.DB) (sessions []Session) {
	var links *Links
	for _, key := range db.Keys("BGP_NEIGHBOR") {
		s := Session{Name: Name(key), Key: key, Group: db[key]["peer_group_name"]}
		s.Address, _ = netip.ParseAddr(s.Name)
		if !s.ByBgpcfgd() && configdb.Part(key, 1) != "default" {
			continue
		}
		if s.Name == configdb.PortOf(key) {
			s.Link, s.Ports = s.Name, []string{s.Name}
		} else {
			if links == nil {
				links = ReadLinks(db)
			}
			s.Link = s.Name
			if s.Address.IsValid() {
				s.Link, _ = links.Towards(s.Address)
			}
			s.Ports = links.ports(s.Link)
		}
		sessions = append(sessions, s)
	}
	slices.SortFunc(sessions, func(a, b Session) int {
		return cmp.Or(a.Address.Compare(b.Address), configdb.CompareNames(a.Name, b.Name))
	})
	return sessions
}

// Wanted returns the sessions that some rules ask for. Their links are known only where the rules have those too.
func Wanted(rules []configdb.Rule) []Session {
	concerned := slices.DeleteFunc(slices.Clone(rules), func(rule configdb.Rule) bool {
		if len(rule.Keys) == 0 || rule.Aside {
			return true
		}
		table := configdb.Table(rule.Keys[0])
		return table != "BGP_NEIGHBOR" && !isRouted(table) && !strings.HasSuffix(table, "_MEMBER")
	})
	return In(configdb.Overlay(configdb.DB{}, concerned))
}

// Steerable returns those of the wanted sessions that frrcfgd configures, and that can so be drained.
func Steerable(rules []configdb.Rule) []Session {
	return slices.DeleteFunc(Wanted(rules), Session.ByBgpcfgd)
}

// Names returns the sessions' names.
func Names(sessions []Session) (names []string) {
	for _, s := range sessions {
		names = append(names, s.Name)
	}
	return names
}

func isRouted(table string) bool {
	return table == "INTERFACE" || table == "PORTCHANNEL_INTERFACE" || table == "VLAN_INTERFACE"
}

// Links is the default VRF's subnets, and what they are on.
type Links struct {
	// addresses has the key of the switch's own address in each subnet.
	addresses map[netip.Prefix]string
	members   map[string][]string
}

// ReadLinks finds them in a CONFIG_DB.
func ReadLinks(db configdb.DB) *Links {
	l := &Links{addresses: map[netip.Prefix]string{}, members: map[string][]string{}}
	for key := range db {
		table, link := configdb.Table(key), configdb.Part(key, 1)
		if table == "VLAN_MEMBER" || table == "PORTCHANNEL_MEMBER" {
			l.members[link] = append(l.members[link], configdb.Part(key, 2))
		}
		if !isRouted(table) || db[configdb.Key(table, link)]["vrf_name"] != "" {
			continue
		}
		own, err := netip.ParsePrefix(configdb.Part(key, 2))
		if err == nil {
			l.addresses[own.Masked()] = max(l.addresses[own.Masked()], key)
		}
	}
	return l
}

// Towards returns the link whose subnet has an address, and the switch's own address there. Without one it returns "".
func (l *Links) Towards(address netip.Addr) (link string, own netip.Prefix) {
	for bits := address.BitLen(); bits > 0; bits-- {
		if key := l.addresses[netip.PrefixFrom(address, bits).Masked()]; key != "" {
			return configdb.Part(key, 1), netip.MustParsePrefix(configdb.Part(key, 2))
		}
	}
	return "", netip.Prefix{}
}

func (l *Links) ports(link string) (ports []string) {
	if strings.HasPrefix(link, "Ethernet") {
		return []string{link}
	}
	for _, member := range l.members[link] {
		if member != link && !strings.HasPrefix(member, "Vlan") && (!strings.HasPrefix(link, configdb.LAGPrefix) || !strings.HasPrefix(member, configdb.LAGPrefix)) {
			ports = append(ports, l.ports(member)...)
		}
	}
	slices.SortFunc(ports, configdb.CompareNames)
	return ports
}

// Networks returns the IPv4 prefixes that the default VRF is to advertise, but for pinned hosts, which lie within those.
func Networks(db configdb.DB) (prefixes []netip.Prefix) {
	for _, key := range db.Keys("BGP_GLOBALS_AF_NETWORK") {
		text, isDefault := strings.CutPrefix(key, "BGP_GLOBALS_AF_NETWORK|default|ipv4_unicast|")
		if prefix, err := netip.ParsePrefix(text); isDefault && err == nil && !planes.IsHostRoute(db[key]) {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}
