package bgp

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/peers"
	"ucentral-agent/internal/planes"
)

// Pinned paths are filters, not preferences. frrcfgd's boot template misnames set_local_pref, and a host route on every link would
// cost each leaf hosts times uplinks paths.

const (
	// assumedRoutes is how many the agent takes an ASIC to hold while nothing says so.
	assumedRoutes = 4096
	mostRoutes    = 1 << 24

	anyPin, drainedPin = "UC_PINNED", "UC_PINNED_DRAINED"
)

// readPins reads the key pinned.
func (c *Config) readPins(facts *configdb.Facts) {
	section := c.at.Get("pinned")
	if !section.Present() {
		return
	}
	section.Closed("planes", "hosts", "routes", "route-capacity")
	if c.at.Get("wcmp").Present() {
		section.Invalid("cannot stand beside wcmp, whose route maps would let a host's route into every plane; remove one of them")
	}
	if c.at.Get("adopt").Bool(false) {
		section.Invalid("cannot stand beside adopt, since it replaces the route maps of the sessions; remove one of them")
	}
	pins := &planes.Pins{Ports: readPlanes(section.Get("planes").Required(), c.Ports(), facts)}
	pins.Hosts = readHosts(section.Get("hosts"), pins, facts)
	checkRoom(section, facts)
	c.paths.Pins = pins
	for i := range c.Groups {
		c.Groups[i].besidePlanes = true
	}
}

func readPlanes(list jsondoc.Value, sessions []*configdb.Port, facts *configdb.Facts) map[int][]string {
	ports, planeOf := map[int][]string{}, map[*configdb.Port]int{}
	if !withinLimit(list, planes.Max, facts) {
		return ports
	}
	for _, entry := range list.Items() {
		entry.Closed("plane", "select-ports")
		plane, selector := int(entry.Get("plane").Required().Int(1, planes.Max, 1)), entry.Get("select-ports")
		for _, port := range facts.Ports.Select(selector) {
			switch earlier := planeOf[port]; {
			case !slices.Contains(sessions, port):
				selector.Invalid("%s has no unnumbered session, so it cannot be in a plane", port.Name)
			case earlier == planes.None:
				planeOf[port], ports[plane] = plane, append(ports[plane], port.Name)
			case earlier != plane:
				selector.Invalid("%s is in plane %d already", port.Name, earlier)
			}
		}
	}
	return ports
}

func readHosts(list jsondoc.Value, pins *planes.Pins, facts *configdb.Facts) planes.Assignment {
	hosts := planes.Assignment{}
	if !withinLimit(list, planes.MaxHosts, facts) {
		return hosts
	}
	for _, entry := range list.Items() {
		entry.Closed("address", "plane")
		at, plane := entry.Get("address").Required(), int(entry.Get("plane").Required().Int(1, planes.Max, 1))
		address, err := netip.ParseAddr(strings.TrimSpace(at.Text(64, "")))
		switch {
		case !at.Present():
		case err != nil || !address.Is4():
			at.Expected("an IPv4 address, such as 10.10.1.2")
		case hosts[address] != planes.None:
			at.Invalid("is pinned already")
		case pins.Ports[plane] == nil:
			facts.Ports.Object(entry.Get("plane"), "no port is in plane %d", plane)
		default:
			hosts[address] = plane
		}
	}
	return hosts
}

// checkRoom refuses more routes than the ASIC holds. orchagent would leave the rest out, subnets as well as hosts, or stop.
func checkRoom(section jsondoc.Value, facts *configdb.Facts) {
	at := section.Get("routes").Required()
	needed, stated := int(at.Int(1, mostRoutes, 1)), int(section.Get("route-capacity").Int(1, mostRoutes, 0))
	if stated != 0 && needed > stated {
		at.Invalid("pinned paths need %d routes here, and route-capacity is %d", needed, stated)
	}
	if facts.Image.RouteCapacity == nil {
		return
	}
	switch held := facts.Image.RouteCapacity(); {
	case held != 0 && needed > held:
		at.Invalid("pinned paths need %d routes here, and the ASIC holds %d, as `crm show resources ipv4 route` counts them", needed, held)
	case held == 0 && stated == 0 && needed > assumedRoutes:
		at.Invalid("pinned paths need %d routes here, and SONiC has not said how many the ASIC holds; "+
			"it does so five minutes after swss starts, or you can state route-capacity", needed)
	}
}

// pinRules returns the rows of the planes and the hosts. networks has the keys of all else that the document advertises.
func (c *Config) pinRules(subnets []Subnet, networks []string, facts *configdb.Facts) []configdb.Rule {
	pins, section := c.paths.Pins, c.at.Get("pinned")
	why := configdb.From(section, "a pinned route passes only over the links of its plane, and over none that is drained")
	marker := planes.Community(planes.None)
	rules := slices.Concat(
		[]configdb.Rule{communitySet(anyPin, why, marker), communitySet(drainedPin, why, marker, gracefulShutdown)},
		planeFilter(planes.None, why))
	for _, plane := range slices.Sorted(maps.Keys(pins.Ports)) {
		filter := planes.Filter(plane)
		rules = append(rules, planeFilter(plane, why)...)
		rules = append(rules, configdb.Rule{
			Keys: configdb.KeysOf("BGP_NEIGHBOR_AF|default", pins.Ports[plane], peers.IPv4),
			Set:  configdb.Fields{"route_map_in@": filter, "route_map_out@": filter}, Origin: why,
		})
	}
	if len(pins.Hosts) == 0 {
		return rules
	}
	c.checkHosts(subnets, networks, facts)
	why = configdb.From(section.Get("hosts"), "each host is advertised with the community of its plane")
	rules = append(rules, configdb.Row(configdb.BGPGlobals, configdb.Fields{planes.ImportCheck: "false"}, why))
	for _, plane := range slices.Sorted(maps.Keys(pins.Ports)) { // also those without a host, so that a placement makes no row
		tag := configdb.Fields{"set_community_inline@": marker + "," + planes.Community(plane)}
		rules = append(rules, configdb.Row("ROUTE_MAP_SET|"+planes.Tag(plane), nil, why), clause(planes.Tag(plane), 10, "permit", tag, why))
	}
	for _, host := range slices.SortedFunc(maps.Keys(pins.Hosts), netip.Addr.Compare) {
		rules = append(rules, planes.HostRule(host, pins.Hosts[host], why))
	}
	return rules
}

// checkHosts wants a subnet for each host to fall back on, and no network that relies on the import check.
func (c *Config) checkHosts(subnets []Subnet, networks []string, facts *configdb.Facts) {
	at := c.at.Get("pinned").Get("hosts")
	for _, host := range slices.SortedFunc(maps.Keys(c.paths.Pins.Hosts), netip.Addr.Compare) {
		covers := func(s Subnet) bool { return s.Row != "" && s.Prefix.Contains(host) && s.Prefix.Addr() != host }
		if !slices.ContainsFunc(subnets, covers) {
			facts.Ports.Object(at, "%s is no server's address in a subnet that this switch advertises, so nothing would lead to it when its link fails", host)
			break
		}
	}
	const unchecked = "to advertise hosts, FRR must stop checking that a network has a route, and %s would then be advertised without one"
	if len(c.networks) > 0 {
		c.networks[0].At.Invalid(unchecked, c.networks[0].Prefix)
	}
	for _, key := range facts.DB.Keys("BGP_GLOBALS_AF_NETWORK") {
		if configdb.Part(key, 1) == "default" && !slices.Contains(networks, key) {
			facts.Ports.Object(at, unchecked, key)
			break
		}
	}
}

// planeFilter returns the route map of a plane's links. Since they take nothing of other planes, no leaf passes a host's route on.
func planeFilter(plane int, origin configdb.Origin) []configdb.Rule {
	name := planes.Filter(plane)
	matching := func(set string) configdb.Fields { return configdb.Fields{"match_community": set} }
	rules := []configdb.Rule{
		configdb.Row("ROUTE_MAP_SET|"+name, nil, origin),
		clause(name, 30, "deny", matching(anyPin), origin),
		clause(name, permitAll, "permit", nil, origin),
	}
	if plane == planes.None {
		return rules
	}
	// A lower preference would not move traffic off a drained link, since the longest prefix wins.
	return append(rules, communitySet(name, origin, planes.Community(plane)),
		clause(name, 10, "deny", matching(drainedPin), origin), clause(name, 20, "permit", matching(name), origin))
}

func clause(name string, sequence int, operation string, fields configdb.Fields, origin configdb.Origin) configdb.Rule {
	return configdb.Row(configdb.Key("ROUTE_MAP", name, strconv.Itoa(sequence)), configdb.Fields{"route_operation": operation}.With(fields, nil), origin)
}

// communitySet returns the list that matches routes with all of some communities.
func communitySet(name string, origin configdb.Origin, members ...string) configdb.Rule {
	return configdb.Row("COMMUNITY_SET|"+name, configdb.Fields{
		"set_type": "STANDARD", "match_action": "ALL", "action": "permit", "community_member@": strings.Join(members, ","),
	}, origin)
}
