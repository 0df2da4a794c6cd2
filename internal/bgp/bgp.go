// Package bgp translates the underlay: unnumbered eBGP through frrcfgd's tables.
package bgp

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/jsondoc"
)

// Loopback is the base row of the interface that carries the switch's own address.
const Loopback = "LOOPBACK_INTERFACE|Loopback0"

const (
	// FRR exchanges no prefix over eBGP without a policy in each direction.
	importMap, exportMap = "UC_FABRIC_IN", "UC_FABRIC_OUT"
	// The FRR of SONiC is built for 256 paths, and so is Debian's.
	fewestPaths, mostPaths = 64, 256
)

// A group's name reaches vtysh through frrcfgd, so it is kept to one plain word.
var groupName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,31}$`)

// Config is a checked bgp section.
type Config struct {
	ASN        int64
	Loopback   netip.Prefix
	LoopbackAt jsondoc.Value
	Groups     []Group
	// TakeOver allows the restart into frrcfgd mode to drop someone else's sessions.
	TakeOver bool

	paths Paths
	at    jsondoc.Value
}

// Group is a set of ports with the same session settings.
type Group struct {
	Name                string
	Ports               []*configdb.Port
	PortsAt             jsondoc.Value
	BFD                 bool
	Keepalive, HoldTime int64

	at jsondoc.Value
}

// Read checks the section. It returns nil if there is none.
func Read(section jsondoc.Value, facts *configdb.Facts) *Config {
	if !section.Present() {
		return nil
	}
	section.Closed("asn", "loopback", "peer-groups", "take-over", "wcmp", "quarantine")
	c := &Config{
		ASN:        section.Get("asn").Required().Int(1, 1<<32-2, 1),
		LoopbackAt: section.Get("loopback").Required(),
		TakeOver:   section.Get("take-over").Bool(false),
		at:         section,
	}
	if c.Loopback = c.LoopbackAt.IPv4(); c.Loopback.IsValid() && !c.Loopback.IsSingleIP() {
		c.LoopbackAt.Expected("a /32")
	}
	if mode := facts.DB[configdb.Metadata][modeField]; strings.HasPrefix(mode, "split") {
		section.Invalid("docker_routing_config_mode is %q, in which FRR's files are the operator's; set it to %s to let the agent configure BGP",
			mode, modeFields(facts.Image.Release)[modeField])
	}
	names := map[string]bool{}
	for _, entry := range section.Get("peer-groups").Items() {
		group := readGroup(entry, facts)
		if names[group.Name] && group.Name != "" {
			entry.Get("name").Invalid("another group is already named %s", group.Name)
		}
		names[group.Name] = true
		c.Groups = append(c.Groups, group)
	}
	c.readPaths(facts)
	return c
}

func readGroup(entry jsondoc.Value, facts *configdb.Facts) Group {
	entry.Closed("name", "select-ports", "bfd", "keepalive", "hold-time")
	name, holdTime := entry.Get("name").Required(), entry.Get("hold-time")
	g := Group{
		Name:    name.Match(groupName, "1 to 32 letters, digits, _ or -, starting with a letter"),
		PortsAt: entry.Get("select-ports"),
		BFD:     entry.Get("bfd").Bool(false),
		at:      entry,
	}
	if facts.Ports.Lookup(g.Name) != nil {
		name.Expected("a name that is not a port's, since FRR would take it for one")
	}
	// frrcfgd takes the timers only as a pair, so one implies the other.
	g.HoldTime = holdTime.Int(3, 65535, 0)
	g.Keepalive = entry.Get("keepalive").Int(1, 21845, g.HoldTime/3)
	if g.Keepalive == 0 {
		g.Keepalive = 3
	}
	if g.HoldTime == 0 {
		g.HoldTime = 3 * g.Keepalive
	}
	if g.HoldTime < 3*g.Keepalive {
		holdTime.Expected("at least three times the keepalive")
	}
	g.Ports = facts.Ports.Select(g.PortsAt)
	if i := slices.IndexFunc(g.Ports, func(port *configdb.Port) bool { return port.LAG != nil }); i >= 0 {
		g.PortsAt.Invalid("%s is in %s, and sessions run on single ports, over which ECMP spreads the traffic", g.Ports[i].Name, g.Ports[i].LAG.Name)
	}
	return g
}

// Ports returns every port with a session.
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
	At     jsondoc.Value
}

// Rules returns the rows of the underlay, which advertises the loopback and the given subnets.
func (c *Config) Rules(subnets []Subnet, facts *configdb.Facts) []configdb.Rule {
	origin := configdb.From(c.at, "")
	asn, loopback := strconv.FormatInt(c.ASN, 10), configdb.Key(Loopback, c.Loopback.String())
	paths := min(max(len(c.Ports()), fewestPaths), mostPaths)
	policies := []string{importMap, exportMap}
	rules := []configdb.Rule{
		configdb.Row(configdb.Metadata, modeFields(facts.Image.Release), configdb.From(c.at, "only frrcfgd can configure unnumbered neighbours")),
		configdb.Row(configdb.Metadata, configdb.Fields{"bgp_asn": asn}, configdb.From(c.at.Get("asn"), "")),
		configdb.Row(loopback, nil, configdb.From(c.LoopbackAt, "")),
		{Keys: configdb.KeysOf("ROUTE_MAP_SET", policies), Origin: origin},
		{
			Keys: configdb.KeysOf("ROUTE_MAP", policies, "100"), Set: configdb.Fields{"route_operation": "permit"},
			Origin: configdb.From(c.at, "FRR exchanges no prefix over eBGP without a policy"),
		},
		configdb.Row(configdb.BGPGlobals, configdb.Fields{
			"local_asn": asn, "router_id": c.Loopback.Addr().String(), "load_balance_mp_relax": "true", "log_nbr_state_changes": "true",
		}, origin),
		configdb.Row(configdb.BGPFamily, configdb.Fields{configdb.MaxPaths: strconv.Itoa(paths)},
			configdb.From(c.at, "max_ebgp_paths = the number of sessions, kept within 64 to 256")),
		{Keys: displaced(facts.DB, loopback), Aside: true, Origin: configdb.From(c.at, "bgp claims Loopback0's IPv4 addresses and bgpcfgd's neighbours")},
	}
	for _, subnet := range append(subnets, Subnet{c.Loopback, c.LoopbackAt}) {
		rules = append(rules, configdb.Row(network("default", subnet.Prefix), nil,
			configdb.From(subnet.At, "the loopback and the gateway subnets are advertised")))
	}
	for _, group := range c.Groups {
		rules = append(rules, group.rules(facts.Image.Release)...)
	}
	if c.paths.Mode != "" {
		rules = append(rules, portPolicies(configdb.Names(c.Ports()), configdb.From(c.at.Get("wcmp"), "each port has its own route maps, to which the daemon adds the weights"))...)
	}
	return rules
}

func network(vrf string, subnet netip.Prefix) string {
	return configdb.Key("BGP_GLOBALS_AF_NETWORK", vrf, "ipv4_unicast", subnet.Masked().String())
}

// activation is the admin_status that turns an address family on.
func activation(release int) string {
	if release != 0 && release <= 202411 { // frrcfgd knew only true and false then, although the model rejects both
		return "true"
	}
	return "up"
}

func (g Group) rules(release int) []configdb.Rule {
	origin, names := configdb.From(g.at, ""), configdb.Names(g.Ports)
	activate, neighbor := activation(release), configdb.Fields{"peer_group_name": g.Name, "admin_status": "up"}
	var unset []string
	if activate != "up" {
		neighbor, unset = configdb.Fields{"peer_group_name": g.Name}, []string{"admin_status"}
	}
	return []configdb.Rule{
		configdb.Row("BGP_PEER_GROUP|default|"+g.Name, configdb.Fields{
			"peer_type": "external", "capability_ext_nexthop": "true", "bfd": strconv.FormatBool(g.BFD), "conn_retry": "1",
			"keepalive": strconv.FormatInt(g.Keepalive, 10), "holdtime": strconv.FormatInt(g.HoldTime, 10),
		}, origin),
		configdb.Row("BGP_PEER_GROUP_AF|default|"+g.Name+"|ipv4_unicast", configdb.Fields{
			"admin_status": activate, "soft_reconfiguration_in": "true", "route_map_in@": importMap, "route_map_out@": exportMap,
		}, origin),
		{
			Keys: configdb.KeysOf("INTERFACE", names), Set: configdb.Fields{"ipv6_use_link_local_only": "enable"},
			Origin: configdb.From(g.PortsAt, "without it no route over a link-local next hop reaches the ASIC"),
		},
		{Keys: configdb.KeysOf("BGP_NEIGHBOR|default", names), Set: neighbor, Unset: unset, Origin: configdb.From(g.PortsAt, "")},
	}
}

// displaced returns the rows that cannot stay beside the underlay.
func displaced(db configdb.DB, loopback string) []string {
	var keys []string
	for key := range db {
		address, onLoopback := strings.CutPrefix(key, Loopback+"|")
		peer, isNeighbor := strings.CutPrefix(key, "BGP_NEIGHBOR|")
		if (onLoopback && key != loopback && !strings.Contains(address, ":")) || (isNeighbor && !strings.Contains(peer, "|")) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
