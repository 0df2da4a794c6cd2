// Package bgp translates the underlay, which is unnumbered and numbered BGP, and the EVPN overlay on it.
// It also describes those tables, what shows that they took effect, and which sessions a plan puts at risk. It does no I/O.
package bgp

import (
	"net/netip"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/firewall"
	"ucentral-agent/internal/jsondoc"
)

// Loopback is the base row of the interface that carries the switch's own address.
const Loopback = "LOOPBACK_INTERFACE|Loopback0"

// ImportPolicy is a row that every bgp section has unless it builds on the switch's own, and that nothing else has.
const ImportPolicy = "ROUTE_MAP_SET|" + importMap

const (
	// maxGroups is two for each port of the largest switch, and maxPeers has both families on each.
	maxGroups, maxPeers = 1024, 2048
)

// Config is a checked bgp section.
type Config struct {
	ASN        int64
	Loopback   netip.Prefix
	LoopbackAt jsondoc.Value
	Groups     []Group
	// Passwords is by the name that each group has in FRR. No row carries them; see docs/routing.md.
	Passwords map[string]string

	peers []*peer
	// networks are advertised beside the document's own subnets.
	networks []Subnet
	// adopts says that what frrcfgd's rows already have stays wherever the document is silent.
	adopts bool
	paths  Paths
	at     jsondoc.Value
}

// TakesOver reports whether the section lets a push drop someone else's sessions.
func TakesOver(section jsondoc.Value) bool { return section.Get("take-over").Bool(false) }

// Read checks the section. It returns nil if there is none, or if it has nothing but take-over.
// network has the rules of the document's interfaces, on which the numbered peers are.
func Read(section jsondoc.Value, network []configdb.Rule, facts *configdb.Facts) *Config {
	members, _ := section.Plain().(map[string]any)
	if !section.Present() || (len(members) == 1 && section.Get("take-over").Present()) {
		return nil
	}
	section.Closed("asn", "loopback", "peer-groups", "peers", "networks", "adopt", "take-over", "wcmp", "quarantine", "pinned")
	c := &Config{
		ASN:        section.Get("asn").Required().Int(1, 1<<32-2, 1),
		LoopbackAt: section.Get("loopback").Required(),
		adopts:     section.Get("adopt").Bool(false) && ReadsRows(Mode(facts.DB)) && facts.DB.Has(configdb.BGPGlobals),
		at:         section,
	}
	c.Loopback = c.LoopbackAt.IPv4()
	if c.Loopback.IsValid() && !c.Loopback.IsSingleIP() {
		c.LoopbackAt.Expected("a /32")
	}
	if mode := facts.DB[configdb.Metadata][modeField]; strings.HasPrefix(mode, "split") {
		section.Invalid("docker_routing_config_mode is %q, in which FRR's files are the operator's; set it to %s to let the agent configure BGP",
			mode, modeFields(facts.Image.Release)[modeField])
	}
	groups, list := section.Get("peer-groups"), section.Get("peers")
	if !withinLimit(groups, maxGroups, facts) || !withinLimit(list, maxPeers, facts) {
		return nil
	}
	c.readGroups(groups, facts)
	c.readPeers(list, network, facts)
	for _, item := range section.Get("networks").Items() {
		if prefix := readNetwork(item.Required()); prefix.IsValid() {
			c.networks = append(c.networks, Subnet{Prefix: prefix, At: item})
		}
	}
	c.collectPasswords()
	c.readPaths(facts)
	c.readPins(facts)
	c.checkFirewall(facts)
	return c
}

func withinLimit(list jsondoc.Value, limit int, facts *configdb.Facts) bool {
	count := len(list.Items())
	if count > limit && !facts.Ports.Following() {
		list.Invalid("has %d entries, and the limit is %d", count, limit)
		return false
	}
	return true
}

// checkFirewall refuses BFD that could never come up.
func (c *Config) checkFirewall(facts *configdb.Facts) {
	chain := firewall.Read(facts.DB, facts.Image.Release)
	for _, group := range c.Groups {
		links := configdb.Names(group.Ports)
		for _, p := range group.peers {
			links = append(links, p.link)
		}
		for _, link := range links {
			if cause := chain.DropsBFD(link); group.BFD && cause != "" {
				facts.Ports.Object(group.at.Get("bfd"), `%s; %s, or write "bfd": false`, cause, firewall.AdmitBFD)
				break
			}
		}
	}
}

// Ports returns every port with an unnumbered session.
func (c *Config) Ports() []*configdb.Port {
	var ports []*configdb.Port
	if c != nil {
		for _, group := range c.Groups {
			ports = append(ports, group.Ports...)
		}
	}
	return ports
}

// Subnet is a network to advertise, and the place that defines it.
type Subnet struct {
	Prefix netip.Prefix
	// Row is the key of the switch's address in it, if it has one.
	Row string
	At  jsondoc.Value
}

// Rules returns the rows of the underlay, which advertises the loopback and the given subnets.
// overlay says that the document has an evpn section.
func (c *Config) Rules(subnets []Subnet, overlay bool, facts *configdb.Facts) []configdb.Rule {
	subnets = c.advertised(subnets)
	if Mode(facts.DB) != Bgpcfgd || len(c.peers) == 0 {
		return c.frrcfgdRules(subnets, facts)
	}
	need, at := c.beyondBgpcfgd(subnets, overlay, facts.DB)
	if need == "" {
		return c.bgpcfgdRules(facts)
	}
	if ModeOf(facts.Running) == "" {
		at.Warn("%s, so bgp changes to frrcfgd, which takes one restart", need)
	}
	return c.frrcfgdRules(subnets, facts)
}

// advertised leaves out the subnets of the links to numbered peers, and those of a family that no session carries.
func (c *Config) advertised(subnets []Subnet) (kept []Subnet) {
	transit := map[netip.Prefix]bool{}
	for _, p := range c.peers {
		transit[p.own.Masked()] = !strings.HasPrefix(p.link, "Vlan")
	}
	carriesIPv6 := c.hasIPv6()
	for _, subnet := range subnets {
		if !transit[subnet.Prefix.Masked()] && (subnet.Prefix.Addr().Is4() || carriesIPv6) {
			kept = append(kept, subnet)
		}
	}
	return append(kept, c.networks...)
}

// isNew is false of a subnet that the switch had an address in before the agent.
func (s Subnet) isNew(db configdb.DB) bool { return !db.Has(s.Row) }
