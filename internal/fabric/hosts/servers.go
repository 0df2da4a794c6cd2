package hosts

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/intent"
)

// server is one that has a NIC on a lossless port.
type server struct {
	*fabric.Device
	settings
	links []*link
}

// link is what gets an address: a NIC, or the bond of several, or a VLAN on either.
type link struct {
	access
	nics []nic
	// base is the NIC or the bond, and name is that or the VLAN's interface.
	base, name string
	address    netip.Addr
}

// nic is a cable as its server sees it, with the name that Linux has for its port.
type nic struct {
	fabric.Link
	name string
}

func (p *Plan) findServers(all *switches) {
	layers := settingsOf(p.fabric)
	lags := map[string]nic{}
	var lossy []string
	for _, device := range byName(p.fabric.Servers) {
		s := &server{Device: device, settings: layers[device]}
		for _, cable := range device.Links() {
			if a, lossless := all.access[cable.Cable]; lossless {
				p.addNIC(s, nic{cable, s.interfaceOf(cable.Near.Port)}, a, lags)
			} else {
				lossy = append(lossy, cable.Near.String())
			}
		}
		if len(s.links) > 0 {
			s.nameLinks()
			p.checkNames(s)
			p.servers = append(p.servers, s)
		}
	}
	p.noteAbout(lossy, "NICs on lossy-ports carry no RoCE, and are left out")
}

// addNIC gives a NIC a link of its own, or adds it to the bond of its LAG. lags has the first NIC of each.
func (p *Plan) addNIC(s *server, n nic, a access, lags map[string]nic) {
	first, joins := lags[a.lag]
	if !joins {
		s.links = append(s.links, &link{access: a, nics: []nic{n}})
		if a.lag != "" {
			lags[a.lag] = n
		}
		return
	}
	if first.Near.Device != s.Device {
		cableProblem(p.fabric, fabric.Mismatch, n.Link, "%s leads to both %s and %s; a LAG ends on one server", a.lag, first.Near, n.Near)
		return
	}
	bond := s.links[slices.IndexFunc(s.links, func(l *link) bool { return l.lag == a.lag })]
	bond.nics = append(bond.nics, n)
	if p.needsOf(a) != p.needsOf(bond.access) {
		cableProblem(p.fabric, fabric.Mismatch, n.Link, "no bond on %s suits both ends of %s: %s has %s, and %s has %s",
			s.Name, a.lag, first.Far, p.needsOf(bond.access), n.Far, p.needsOf(a))
	}
}

// needsOf describes what a port asks of its NIC.
func (p *Plan) needsOf(a access) string {
	tag := "untagged"
	if a.tag != 0 {
		tag = fmt.Sprint("in VLAN ", a.tag)
	}
	return fmt.Sprintf("%s %s with RoCE on priority %d", a.gateway.Masked(), tag, a.classes.of[p.DSCP])
}

func (s *server) nameLinks() {
	for i, l := range s.links {
		made := fmt.Sprint("fabric", i+1) // a NIC's own name may leave no room for the VLAN's number
		l.base = l.nics[0].name
		if l.lag != "" {
			l.base = made
		}
		l.name = l.base
		if l.tag != 0 {
			l.name = fmt.Sprint(made, ".", l.tag)
		}
	}
}

// checkNames refuses a name that cannot be a folder's or an interface's, or that stands for two things.
func (p *Plan) checkNames(s *server) {
	if slices.Contains(reservedNames, strings.ToLower(s.Name)) {
		cableProblem(p.fabric, fabric.Duplicate, s.links[0].nics[0].Link, "a server cannot be called %s, since the output has that name for its own use", s.Name)
	}
	users := map[string]string{s.socketInterface(): "hosts.socket-interface"}
	for _, l := range s.links {
		if l.lag != "" {
			users[l.base] = "the bond to " + l.lag
		}
		if l.tag != 0 {
			users[l.name] = "the interface of " + l.vlan
		}
	}
	for _, l := range s.links {
		for _, n := range l.nics {
			switch other, used := users[n.name]; {
			case !intent.IsInterfaceName(n.name):
				cableProblem(p.fabric, fabric.Unreadable, n.Link, "%s: %q cannot be a NIC's name in Linux; give that under hosts.interfaces in the intent", n.Near, n.name)
			case used:
				cableProblem(p.fabric, fabric.Duplicate, n.Link, "%s is called %s, as is %s; change hosts.interfaces in the intent", n.Near, n.name, other)
			}
			users[n.name] = n.Near.String()
		}
	}
}

// sharesSubnet reports whether another link of the server is in the subnet of one.
func (s *server) sharesSubnet(l *link) bool {
	return slices.ContainsFunc(s.links, func(other *link) bool { return other != l && other.gateway.Masked() == l.gateway.Masked() })
}

func (l *link) prefix() netip.Prefix { return netip.PrefixFrom(l.address, l.gateway.Bits()) }

func (l *link) nicNames() (names []string) {
	for _, n := range l.nics {
		names = append(names, n.name)
	}
	return names
}
