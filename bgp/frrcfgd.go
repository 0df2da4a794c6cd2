package bgp

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/peers"
	"ucentral-agent/internal/planes"
)

const (
	// FRR exchanges no prefix over eBGP without a policy in each direction.
	importMap, exportMap = "UC_FABRIC_IN", "UC_FABRIC_OUT"
	// ipv6ImportMap makes routes use the neighbour's global address, as bgpcfgd does. The ASIC is not told of a link-local one.
	ipv6ImportMap, preferGlobal = importMap + ipv6Suffix, "set_ipv6_next_hop_prefer_global"
	// permitAll is the one clause of each.
	permitAll  = 100
	ipv4Family = peers.IPv4
	// The FRR of SONiC is built for 256 paths, and so is Debian's.
	fewestPaths, mostPaths = 64, 256
)

// frrcfgdRules returns the rows of the section in frrcfgd's tables.
func (c *Config) frrcfgdRules(subnets []Subnet, facts *configdb.Facts) (rules []configdb.Rule) {
	if c.adopts {
		rules = c.keptInstance(facts.DB)
	} else {
		rules = c.instance(facts)
	}
	var networks []string
	for _, subnet := range append(subnets, Subnet{Prefix: c.Loopback, Row: configdb.Key(Loopback, c.Loopback.String()), At: c.LoopbackAt}) {
		key := network("default", subnet.Prefix)
		if c.adopts && !subnet.isNew(facts.DB) && !facts.DB.Has(key) {
			continue // it is advertised in another way, or on purpose not at all
		}
		networks = append(networks, key)
		rules = append(rules, configdb.Row(key, nil, configdb.From(subnet.At, "the loopback and the gateway subnets are advertised")))
	}
	byDefault := c.activatesByDefault(facts)
	if byDefault {
		rules = append(rules, configdb.Row(configdb.BGPGlobals, configdb.Fields{activeByDefault: "true"},
			configdb.From(c.at, "on this release no admin_status suits both frrcfgd and the YANG model")))
	}
	for _, group := range c.Groups {
		if c.keeps(group.key(), facts.DB) {
			rules = append(rules, c.keptGroup(group, facts)...)
		} else {
			rules = append(rules, group.rules(byDefault, facts)...)
		}
	}
	for _, p := range c.peers {
		if c.keeps(p.key(), facts.DB) && !p.at.Get("group").Present() {
			rules = append(rules, p.keptRule("", facts))
		}
	}
	if !facts.KeepsFormerDefaults() && !c.adopts {
		rules = slices.Concat(rules, c.overrides(networks, facts.DB), c.handOver(subnets, facts))
	}
	if c.paths.Pins != nil {
		rules = append(rules, c.pinRules(subnets, networks, facts)...)
	}
	if c.paths.Mode != "" {
		rules = append(rules, c.weightPolicies(rules, facts.DB)...)
	}
	return rules
}

func (c *Config) instance(facts *configdb.Facts) []configdb.Rule {
	origin := configdb.From(c.at, "")
	asn, loopback := strconv.FormatInt(c.ASN, 10), configdb.Key(Loopback, c.Loopback.String())
	paths := configdb.Fields{configdb.MaxPaths: strconv.Itoa(min(max(len(c.Ports())+len(c.peers), fewestPaths), mostPaths))}
	pathsOrigin := configdb.From(c.at, "max_ebgp_paths = the number of sessions, kept within 64 to 256")
	rules := slices.Concat([]configdb.Rule{
		configdb.Row(configdb.Metadata, modeFields(facts.Image.Release), configdb.From(c.at, "only frrcfgd can configure unnumbered neighbours and peer groups")),
		configdb.Row(configdb.Metadata, configdb.Fields{"bgp_asn": asn}, configdb.From(c.at.Get("asn"), "")),
		configdb.Row(loopback, nil, configdb.From(c.LoopbackAt, "")),
	}, c.policies(), []configdb.Rule{
		configdb.Row(configdb.BGPGlobals, configdb.Fields{
			"local_asn": asn, "router_id": c.Loopback.Addr().String(), "load_balance_mp_relax": "true", "log_nbr_state_changes": "true",
		}, origin),
		configdb.Row(configdb.BGPFamily, paths, pathsOrigin),
		{Keys: displaced(facts.DB, loopback), Aside: true, Origin: configdb.From(c.at, "bgp claims Loopback0's IPv4 addresses and bgpcfgd's neighbours")},
	})
	if c.hasIPv6() {
		rules = append(rules, configdb.Row("BGP_GLOBALS_AF|default|"+peers.IPv6, paths, pathsOrigin))
	}
	return rules
}

// policies returns the route maps of the groups that the agent makes.
func (c *Config) policies() []configdb.Rule {
	origin, why := configdb.From(c.at, ""), configdb.From(c.at, "FRR exchanges no prefix over eBGP without a policy")
	names, clause := []string{importMap, exportMap}, strconv.Itoa(permitAll)
	rules := []configdb.Rule{
		{Keys: configdb.KeysOf("ROUTE_MAP_SET", names), Origin: origin},
		{Keys: configdb.KeysOf("ROUTE_MAP", names, clause), Set: configdb.Fields{"route_operation": "permit"}, Origin: why},
	}
	if c.hasIPv6() {
		rules = append(rules, configdb.Row("ROUTE_MAP_SET|"+ipv6ImportMap, nil, origin),
			configdb.Row(configdb.Key("ROUTE_MAP", ipv6ImportMap, clause), configdb.Fields{"route_operation": "permit", preferGlobal: "true"}, why))
	}
	return rules
}

func network(vrf string, subnet netip.Prefix) string {
	return configdb.Key("BGP_GLOBALS_AF_NETWORK", vrf, peers.Family(subnet.Addr()), subnet.Masked().String())
}

// rules returns the rows of a group that the agent makes. byDefault says that the instance turns IPv4 on for it.
func (g Group) rules(byDefault bool, facts *configdb.Facts) []configdb.Rule {
	origin, release := configdb.From(g.at, ""), facts.Image.Release
	row := configdb.Row(g.key(), configdb.Fields{
		"bfd": strconv.FormatBool(g.BFD), "conn_retry": "1",
		"keepalive": strconv.FormatInt(g.Keepalive, 10), "holdtime": strconv.FormatInt(g.HoldTime, 10),
	}, origin)
	if g.unnumbered {
		row.Set["peer_type"], row.Set["capability_ext_nexthop"] = anyOtherAS, "true"
	} else {
		row.Unset = []string{"peer_type"}
	}
	rules := []configdb.Rule{row}
	var overrides []configdb.Rule
	for _, family := range g.families() {
		stated, lists := g.limits(family, facts.DB)
		rules = slices.Concat(rules, lists, []configdb.Rule{g.familyRule(family, stated, byDefault, release)})
		overrides = append(overrides, g.familyOverrides(family, slices.Sorted(maps.Keys(stated)), facts)...)
	}
	rules = append(rules, g.portRules(configdb.Names(g.Ports), release)...)
	for _, p := range g.peers {
		rules = append(rules, p.rule(g.Name, release))
	}
	return slices.Concat(rules, g.overrides(facts), overrides)
}

func (g Group) familyRule(family string, stated configdb.Fields, byDefault bool, release int) configdb.Rule {
	fields := configdb.Fields{"soft_reconfiguration_in": "true", "route_map_in@": importMap, "route_map_out@": exportMap}
	rule := configdb.Row(g.familyKey(family), fields.With(stated, nil), configdb.From(g.at, ""))
	if family == peers.IPv6 {
		rule.Set["route_map_in@"] = ipv6ImportMap
	} else if g.besidePlanes {
		rule.Set["route_map_in@"], rule.Set["route_map_out@"] = planes.Filter(planes.None), planes.Filter(planes.None)
	}
	if byDefault && family == ipv4Family {
		rule.Unset = []string{"admin_status"}
	} else {
		rule.Set["admin_status"] = activation(release)
	}
	return rule
}

// portRules returns the rows of the group's unnumbered sessions on some ports.
func (g Group) portRules(names []string, release int) []configdb.Rule {
	neighbor := configdb.Rule{Keys: configdb.KeysOf("BGP_NEIGHBOR|default", names), Set: configdb.Fields{"peer_group_name": g.Name}, Origin: configdb.From(g.PortsAt, "")}
	startUp(&neighbor, release)
	return []configdb.Rule{{
		Keys: configdb.KeysOf("INTERFACE", names), Set: configdb.Fields{"ipv6_use_link_local_only": "enable"},
		Origin: configdb.From(g.PortsAt, "without it no route over a link-local next hop reaches the ASIC"),
	}, neighbor}
}

func startUp(neighbor *configdb.Rule, release int) {
	if activation(release) == "up" {
		neighbor.Set["admin_status"] = "up"
	} else {
		neighbor.Unset = append(neighbor.Unset, "admin_status")
	}
}

func (p *peer) rule(group string, release int) configdb.Rule {
	rule := configdb.Row(p.key(), p.fields().With(configdb.Fields{"peer_group_name": group}, nil), configdb.From(p.at, ""))
	rule.Unset = []string{"peer_type"}
	if p.asn == anyOtherAS {
		rule.Unset = []string{"asn"}
	}
	switch {
	case !p.down:
		startUp(&rule, release)
	case activation(release) != "up":
		rule.Set["admin_status"] = "false"
	}
	return rule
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
