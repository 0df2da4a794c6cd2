package services

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// Subnets gives the switch's own addresses, by the path of the entry of `interfaces` that has them.
type Subnets map[string][]netip.Prefix

// route is where one prefix goes. The unspecified address stands for a blackhole.
type route struct {
	distances map[netip.Addr]int64
	at        jsondoc.Value
}

type routes map[netip.Prefix]route

// Routes translates globals.ipv4-blackhole, and the ipv4.gateway of each interface.
// frrcfgd says that frrcfgd will read the rows, and not bgpcfgd.
func Routes(globals, interfaces jsondoc.Value, subnets Subnets, frrcfgd bool) []configdb.Rule {
	all := routes{}
	for _, entry := range globals.Get("ipv4-blackhole").Items() {
		if prefix, served := destination(entry); served {
			all.add(prefix, netip.IPv4Unspecified(), 0, entry)
		}
	}
	for _, iface := range interfaces.Items() {
		gateways := iface.Get("ipv4").Get("gateway")
		if _, ofAccessPoint := gateways.Plain().(string); ofAccessPoint {
			gateways.Unsupported("a switch's gateway is a list of prefix and nexthop")
			continue
		}
		for _, entry := range gateways.Items() {
			all.addGateway(entry, subnets[iface.Path()])
		}
	}

	var rules []configdb.Rule
	for _, prefix := range slices.SortedFunc(maps.Keys(all), netip.Prefix.Compare) {
		rule := all[prefix].rule(prefix)
		if frrcfgd {
			maps.Copy(rule.Set, CorrectRoute(rule.Set))
		}
		rules = append(rules, rule)
	}
	return rules
}

func destination(entry jsondoc.Value) (prefix netip.Prefix, served bool) {
	if entry.Get("vrf").Present() {
		entry.Unsupported("static routes are written only in the default VRF, so this route is left out")
		return prefix, false
	}
	at := entry.Get("prefix").Required()
	prefix, err := netip.ParsePrefix(strings.TrimSpace(at.Text(64, "")))
	served = err == nil && prefix.Addr().Is4() && prefix == prefix.Masked()
	if !served && at.Present() {
		at.Expected("an IPv4 network, such as 10.20.0.0/16")
	}
	return prefix, served
}

func (all routes) addGateway(entry jsondoc.Value, subnets []netip.Prefix) {
	prefix, served := destination(entry)
	if !served {
		return
	}
	at, distance := entry.Get("nexthop").Required(), entry.Get("metric").Int(0, 255, 0)
	hop, err := netip.ParseAddr(strings.TrimSpace(at.Text(64, "")))
	switch {
	case !at.Present():
	case err != nil || !hop.Is4() || !hop.IsGlobalUnicast():
		at.Expected("a unicast IPv4 address")
	case len(subnets) == 0:
		entry.Unsupported("its interface gets no address in the default VRF, so this route is left out")
	case !slices.ContainsFunc(subnets, func(own netip.Prefix) bool { return own.Contains(hop) && own.Addr() != hop }):
		at.Expected("another host in a subnet of this interface")
	default:
		all.add(prefix, hop, distance, entry)
	}
}

func (all routes) add(prefix netip.Prefix, hop netip.Addr, distance int64, at jsondoc.Value) {
	r, known := all[prefix]
	if !known {
		r = route{map[netip.Addr]int64{}, at}
		all[prefix] = r
	}
	_, dropped := r.distances[netip.IPv4Unspecified()]
	switch earlier, repeated := r.distances[hop]; {
	case dropped && !hop.IsUnspecified():
		at.Invalid("%s is a blackhole already, by %s", prefix, r.at.Path())
	case repeated && earlier != distance:
		at.Invalid("%s goes through %s already, with another metric", prefix, hop)
	}
	r.distances[hop] = distance
}

// rule writes lists of one length: frrcfgd and bgpcfgd drop a route whose lists differ.
func (r route) rule(prefix netip.Prefix) configdb.Rule {
	var hops, distances, blackholes []string
	for _, hop := range slices.SortedFunc(maps.Keys(r.distances), netip.Addr.Compare) {
		hops = append(hops, hop.String())
		distances = append(distances, strconv.FormatInt(r.distances[hop], 10))
		blackholes = append(blackholes, strconv.FormatBool(hop.IsUnspecified()))
	}
	rule := configdb.Row("STATIC_ROUTE|default|"+prefix.String(), configdb.Fields{
		"nexthop": strings.Join(hops, ","), "distance": strings.Join(distances, ","), "blackhole": strings.Join(blackholes, ","),
		"advertise": "false", // bgpcfgd would, and frrcfgd would not
	}, configdb.From(r.at, ""))
	rule.Unset = []string{"ifname", "nexthop-vrf"}
	return rule
}

// CorrectRoute returns what a route needs under frrcfgd, whose boot template drops it unless even advertise
// has one value for each next hop. bgpcfgd takes only the single word.
func CorrectRoute(row configdb.Fields) configdb.Fields {
	others := strings.Count(row["nexthop"], ",")
	if others == 0 || row["advertise"] != "false" {
		return nil
	}
	return configdb.Fields{"advertise": "false" + strings.Repeat(",false", others)}
}
