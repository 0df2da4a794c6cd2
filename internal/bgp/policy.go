package bgp

import (
	"slices"
	"strconv"

	"ucentral-agent/internal/bgp/frr"
	"ucentral-agent/internal/configdb"
)

// drainOrigin stands where other rules have a path of the document.
const drainOrigin = "drain"

// portPolicies gives each port route maps of its own, in place of its group's.
func portPolicies(ports []string, origin configdb.Origin) []configdb.Rule {
	maps := policyNames(ports)
	rules := []configdb.Rule{
		{Keys: configdb.KeysOf("ROUTE_MAP_SET", maps), Origin: origin},
		{Keys: configdb.KeysOf("ROUTE_MAP", maps, strconv.Itoa(frr.LastClause)), Set: configdb.Fields{"route_operation": "permit"}, Origin: origin},
		// FRR's own delay before a changed map takes effect is 5 s.
		configdb.Row(configdb.BGPGlobals, configdb.Fields{configdb.RouteMapDelay: "1"}, origin),
	}
	for _, port := range ports {
		rules = append(rules, configdb.Row("BGP_NEIGHBOR_AF|default|"+port+"|ipv4_unicast",
			configdb.Fields{"route_map_in@": frr.InMap(port), "route_map_out@": frr.OutMap(port)}, origin))
	}
	return rules
}

func policyNames(ports []string) []string {
	var names []string
	for _, port := range ports {
		names = append(names, frr.InMap(port), frr.OutMap(port))
	}
	return names
}

// Drain is what is to carry no traffic while another path exists.
type Drain struct {
	Switch bool     `json:"switch,omitempty"`
	Ports  []string `json:"ports,omitempty"`
}

// Equal reports whether two drains are the same.
func (d Drain) Equal(other Drain) bool {
	return d.Switch == other.Switch && slices.Equal(d.Ports, other.Ports)
}

// SessionPorts returns the ports on which a document's rules want a session.
func SessionPorts(rules []configdb.Rule) []string {
	var ports []string
	for _, rule := range rules {
		if rule.Set["peer_group_name"] != "" {
			for _, key := range rule.Keys {
				ports = append(ports, configdb.PortOf(key))
			}
		}
	}
	return ports
}

// Apply returns a document's rules with this drain in place of any earlier one. The routes stay,
// marked GRACEFUL_SHUTDOWN (RFC 8326), so that no packet is lost while the neighbours move away.
// An AS-path prepend would not do: frrcfgd's boot template lacks set_asn_list, and misreads set_repeat_asn.
func (d Drain) Apply(rules []configdb.Rule, section string) []configdb.Rule {
	rules = slices.DeleteFunc(slices.Clone(rules), func(rule configdb.Rule) bool { return rule.Origin.Path == drainOrigin })
	sessions, kept := SessionPorts(rules), len(rules)
	origin := configdb.Origin{Path: drainOrigin, Formula: "drained or in quarantine, until `ucentral-agent undrain`"}
	if d.Switch && len(sessions) > 0 {
		rules = append(rules, configdb.Row(configdb.BGPGlobals, configdb.Fields{"graceful_shutdown": "true"}, origin))
	}
	if ports := slices.DeleteFunc(sessions, func(port string) bool { return !slices.Contains(d.Ports, port) }); len(ports) > 0 {
		// The inbound mark travels on, so that other leaves avoid a spine whose last link to a leaf is drained.
		rules = append(append(rules, portPolicies(ports, origin)...), configdb.Rule{
			Keys: configdb.KeysOf("ROUTE_MAP", policyNames(ports), strconv.Itoa(frr.DrainClause)), Origin: origin,
			Set: configdb.Fields{"route_operation": "permit", "set_community_inline@": "65535:0,additive"},
		})
	}
	for i := kept; i < len(rules); i++ {
		rules[i].Section = section
	}
	return rules
}
