package probation

import (
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/agent/internal/drift"
	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/peers"
)

// enabledSessions returns those that a CONFIG_DB wants up. A numbered one counts only if own names it, since a factory preset has one on every port.
func enabledSessions(db configdb.DB, own []string) []peers.Session {
	isUp := func(port string) bool { return db["PORT|"+port]["admin_status"] == "up" }
	byFrrcfgd := bgp.Mode(db) != bgp.Bgpcfgd
	return slices.DeleteFunc(peers.In(db), func(s peers.Session) bool {
		if s.Address.IsValid() && (!slices.Contains(own, s.Name) || s.ByBgpcfgd() == byFrrcfgd) {
			return true
		}
		return drift.IsShut(db[s.Key]) || (s.Link != "" && !slices.ContainsFunc(s.Ports, isUp))
	})
}

// bySession turns the ports of some routes into the IPv4 sessions on them. The ASIC's tables name no LAG or VLAN, so "" stands for all of those.
func bySession(routes map[string][]string, sessions []peers.Session) {
	onPort := map[string][]string{}
	for _, s := range sessions {
		if s.Family() == peers.IPv4 {
			onPort[s.Port()] = append(onPort[s.Port()], s.Name)
		}
	}
	for prefix, ports := range routes {
		var names []string
		for _, port := range ports {
			if onPort[port] == nil {
				names = append(names, port)
			}
			names = append(names, onPort[port]...)
		}
		routes[prefix] = names
	}
}

// touchesRouting reports whether a plan could cost a session, a route, or the interface that a prefix is advertised for.
func touchesRouting(plan *configdb.Plan, sessions []peers.Session) bool {
	for _, stage := range plan.Stages {
		for _, c := range stage.Changes {
			table := configdb.Table(c.Key)
			isRouted := strings.HasSuffix(table, "INTERFACE") && table != "ARS_INTERFACE"
			losesMember := strings.HasSuffix(table, "_MEMBER") && c.New == nil
			if isRouted || losesMember || strings.HasPrefix(table, "BGP_") {
				return true
			}
		}
	}
	return len(bgp.Endangered(plan, sessions)) > 0
}

// networks returns the prefixes that a CONFIG_DB advertises in the default VRF.
func networks(db configdb.DB) (prefixes []string) {
	for _, prefix := range peers.Networks(db) {
		prefixes = append(prefixes, prefix.String())
	}
	return prefixes
}

// newSubnets returns the subnets that target gives the switch, and live does not. Each hides BGP's route to it.
// Those that switches share on purpose are left out: a pair's under MCLAG, a stretched VLAN's, and a VTEP's.
func newSubnets(live, target configdb.DB) (subnets []string) {
	shared, paired := map[string]bool{bgp.VTEPInterface: true}, len(target.Keys("MCLAG_DOMAIN")) > 0
	for _, key := range target.Keys("VXLAN_TUNNEL_MAP") {
		shared["VLAN_INTERFACE|"+target[key]["vlan"]] = true
	}
	for key := range target {
		table := configdb.Table(key)
		if !strings.HasSuffix(table, "INTERFACE") || live.Has(key) {
			continue
		}
		address, err := netip.ParsePrefix(configdb.Part(key, 2))
		routed := configdb.Key(table, configdb.Part(key, 1))
		if err == nil && !shared[routed] && target[routed]["vrf_name"] == "" && (!paired || table != "VLAN_INTERFACE") {
			subnets = append(subnets, address.Masked().String())
		}
	}
	return subnets
}
