package bgp

import (
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/feature"
	"ucentral-agent/internal/planes"
)

const familyFields = "admin_status soft_reconfiguration_in route_map_in@ route_map_out@ max_prefix_limit prefix_list_in prefix_list_out"

var toPolicies = map[string]string{
	"route_map_in@": "ROUTE_MAP_SET|$v", "route_map_out@": "ROUTE_MAP_SET|$v", "prefix_list_in": "PREFIX_SET|$v", "prefix_list_out": "PREFIX_SET|$v",
}

// Tables describes the tables that configure FRR and the overlay.
var Tables = []feature.Table{
	// The routing mode is compared with the running one by status, and the ASN shows through BGP_GLOBALS.
	{
		Kind:  configdb.Kind{Name: "DEVICE_METADATA"},
		Check: evidence.ThroughUsers, Compared: "bgp_asn frr_mgmt_framework_config docker_routing_config_mode",
	},

	// vxlanmgrd takes no update to any of these, and holds the overlay's deletion while a map is left.
	{
		Kind:  configdb.Kind{Name: "VXLAN_TUNNEL", CreateOnly: []string{"src_ip", "dst_ip"}, Indivisible: true},
		Check: checkInApplDB, Compared: "src_ip",
	},
	{
		Kind:  configdb.Kind{Name: "VXLAN_EVPN_NVO", Links: map[string]string{"source_vtep": "VXLAN_TUNNEL|$v"}, CreateOnly: []string{"*"}, Indivisible: true},
		Check: checkInApplDB, Compared: "source_vtep",
	},
	{
		Kind: configdb.Kind{
			Name: "VXLAN_TUNNEL_MAP", Parents: []string{"VXLAN_TUNNEL|$1"}, Links: map[string]string{"vlan": "VLAN|$v"},
			After: []string{"VXLAN_EVPN_NVO"}, CreateOnly: []string{"*"}, Indivisible: true, Impact: feature.LossyToRemove,
		},
		Check: checkVNIMap, Compared: "vlan vni",
	},
	{
		Kind:  configdb.Kind{Name: "VRF", IsName: isVRFName, After: []string{"VXLAN_TUNNEL_MAP"}, First: unbindVNIs, Impact: feature.LossyToChange},
		Check: checkVRF, Compared: "vni",
	},

	// advertise is always false, which shows as the route's tag under bgpcfgd and needs nothing under frrcfgd.
	{
		Kind: configdb.Kind{
			Name: "STATIC_ROUTE", Indivisible: true, Impact: feature.LossyToChange,
			After: []string{"DEVICE_METADATA", "INTERFACE|*|*", "VLAN_INTERFACE|*|*", "PORTCHANNEL_INTERFACE|*|*"},
		},
		Check: checkStaticRoute, Compared: "nexthop distance blackhole advertise",
	},
	{Kind: configdb.Kind{Name: "ROUTE_MAP_SET", After: []string{"DEVICE_METADATA"}}, Check: evidence.ThroughUsers},
	{
		Kind:  configdb.Kind{Name: "COMMUNITY_SET", After: []string{"DEVICE_METADATA"}, Indivisible: true},
		Check: checkFRRLines, Compared: "set_type match_action action community_member@",
	},
	{
		Kind:  configdb.Kind{Name: "ROUTE_MAP", Links: map[string]string{"match_community": "COMMUNITY_SET|$v"}, After: []string{"DEVICE_METADATA"}},
		Check: checkFRRLines, Compared: "route_operation set_community_inline@ match_community call_route_map " + preferGlobal,
	},
	// frrcfgd drops an entry that comes before its list. An old entry stays until the new ones are there.
	{Kind: configdb.Kind{Name: "PREFIX_SET", After: []string{"DEVICE_METADATA"}, Indivisible: true}, Check: evidence.ThroughUsers, Compared: "mode"},
	{
		Kind:  configdb.Kind{Name: "PREFIX", Parents: []string{"PREFIX_SET|$1"}, Indivisible: true, Lingers: true, Impact: feature.LossyToRemove},
		Check: checkPrefix, Compared: "action",
	},
	{Kind: configdb.Kind{Name: "ROUTE_REDISTRIBUTE", After: []string{"BGP_GLOBALS"}}},

	{
		Kind: configdb.Kind{
			Name: "BGP_GLOBALS", Parents: []string{"VRF|$1"}, After: []string{"DEVICE_METADATA"}, CreateOnly: []string{"local_asn"},
			Indivisible: true, Standalone: true, AlsoRemakes: remakeRedistribution, First: resetRouteMapDelay, Impact: sessionImpact,
		},
		Check: checkFRRLines,
		Compared: "local_asn router_id load_balance_mp_relax log_nbr_state_changes graceful_shutdown route_map_process_delay " +
			"default_ipv4_unicast graceful_restart_enable gr_restart_time gr_preserve_fw_state " + planes.ImportCheck,
	},
	{
		Kind:  configdb.Kind{Name: "BGP_GLOBALS_AF", Parents: []string{"BGP_GLOBALS|$1"}, Indivisible: true, Impact: familyImpact},
		Check: checkFRRLines, Compared: "max_ebgp_paths advertise-all-vni advertise-ipv4-unicast",
	},
	{
		Kind: configdb.Kind{
			Name: "BGP_GLOBALS_AF_NETWORK", Parents: []string{"BGP_GLOBALS|$1"}, Links: map[string]string{"policy": "ROUTE_MAP_SET|$v"},
			After: []string{"ROUTE_MAP"}, Impact: networkImpact,
		},
		Check: checkFRRLines, Compared: "policy",
	},
	{Kind: configdb.Kind{Name: "BGP_GLOBALS_AF_AGGREGATE_ADDR", Parents: []string{"BGP_GLOBALS|$1"}}},
	{Kind: configdb.Kind{Name: "BGP_GLOBALS_LISTEN_PREFIX", Parents: []string{"BGP_GLOBALS|$1"}, Links: map[string]string{"peer_group": "BGP_PEER_GROUP|$1|$v"}}},

	// frrcfgd remembers a deleted group's values, and skips them when they return. An empty row makes it forget.
	{
		Kind: configdb.Kind{
			Name: "BGP_PEER_GROUP", Parents: []string{"BGP_GLOBALS|$1"},
			CreateOnly: []string{"asn"}, Indivisible: true, Standalone: true, StartsEmpty: true, Impact: sessionImpact,
		},
		Check: checkFRRLines, Compared: "peer_type capability_ext_nexthop bfd conn_retry keepalive holdtime",
	},
	{
		Kind: configdb.Kind{
			Name: "BGP_PEER_GROUP_AF", Parents: []string{"BGP_PEER_GROUP|$1|$2"}, Links: toPolicies,
			After: []string{"ROUTE_MAP", "PREFIX"}, Indivisible: true, AlsoRemakes: remakeOwner, Impact: sessionImpact,
		},
		Check: checkFRRLines, Compared: familyFields,
	},
	// A session attracts traffic, so it comes last: the port is lossless by then, and its groups get ARS as they are made.
	// FRR refuses a member's own AS, and does not go back to the group's value for every field that a member loses.
	// bgpd 8.4 crashes when a link returns whose unnumbered neighbour was deleted while it was down.
	{
		Kind: configdb.Kind{
			Name: "BGP_NEIGHBOR", Parents: []string{"BGP_GLOBALS|$1", "PORT|$2"}, Links: map[string]string{"peer_group_name": "BGP_PEER_GROUP|$1|$v"},
			After:      []string{"BGP_PEER_GROUP_AF", "BGP_GLOBALS_AF", "INTERFACE", "ARS_INTERFACE", "PORT_QOS_MAP"},
			CreateOnly: append([]string{"peer_group_name"}, neighbourOverrides...), Indivisible: true, Standalone: true, GoesBeforeLink: true, Impact: sessionImpact,
		},
		Check: checkFRRLines, Compared: "peer_group_name admin_status asn peer_type name keepalive holdtime local_addr",
	},
	{
		Kind:  configdb.Kind{Name: "BGP_NEIGHBOR_AF", Parents: []string{"BGP_NEIGHBOR|$1|$2"}, Links: toPolicies, AlsoRemakes: remakeOwner, Impact: sessionImpact},
		Check: checkFRRLines, Compared: familyFields,
	},
	// bgpcfgd's neighbours have no VRF in their keys. Of an update it takes only admin_status.
	{Kind: configdb.Kind{
		Name: "BGP_NEIGHBOR|*", After: []string{"DEVICE_METADATA", "INTERFACE|*|*"},
		CreateOnly: []string{"asn", "name", "keepalive", "holdtime", "local_addr"},
	}},

	// Only bgpcfgd acts on these. The agent turns them off or sets them aside, so nothing is to be seen.
	{Kind: configdb.Kind{Name: "BGP_DEVICE_GLOBAL"}, Check: evidence.ThroughUsers, Compared: "wcmp_enabled"},
	{Kind: configdb.Kind{Name: "BGP_PEER_RANGE"}},
	{Kind: configdb.Kind{Name: "BGP_ALLOWED_PREFIXES"}},
	{Kind: configdb.Kind{Name: "BGP_MONITORS"}},
	{Kind: configdb.Kind{Name: "BGP_BBR"}},
}

// isVRFName leaves out the default VRF, which has no row.
func isVRFName(name string) bool { return strings.HasPrefix(name, "Vrf") }

// resetWhenGiven are the fields that a session states when it opens.
var resetWhenGiven = []string{"graceful_restart_enable", "confed_id", "local_addr"}

func sessionImpact(live configdb.DB, c configdb.Change) configdb.Impact {
	table := configdb.Table(c.Key)
	if table == "BGP_NEIGHBOR_AF" && c.Old["admin_status"] == "" && c.New == nil {
		return configdb.Hitless // it only bound route maps, and the group's apply again
	}
	if table == "BGP_GLOBALS" && c.Key != configdb.BGPGlobals {
		return feature.LossyIf(c.Old != nil) // a tenant's instance has no sessions
	}
	// A session announces its address families when it opens.
	group := configdb.Key("BGP_PEER_GROUP", configdb.Part(c.Key, 1), configdb.Part(c.Key, 2))
	addsFamily := table == "BGP_PEER_GROUP_AF" && c.Old == nil && live.Has(group)
	if c.New == nil || addsFamily || c.Updates("router_id", "keepalive", "holdtime", "bfd", "peer_type", "capability_ext_nexthop", "admin_status") {
		return configdb.ResetsSessions
	}
	if c.Old != nil && slices.ContainsFunc(resetWhenGiven, c.Differs) {
		return configdb.ResetsSessions
	}
	return feature.LossyIf(c.Old != nil && (c.Differs("prefix_list_in") || c.Differs("prefix_list_out")))
}

// networkImpact does not count a pinned host, whose subnet stays.
func networkImpact(live configdb.DB, c configdb.Change) configdb.Impact {
	if planes.IsHostRoute(c.Old) {
		return configdb.Hitless
	}
	return feature.LossyToRemove(live, c)
}

func familyImpact(_ configdb.DB, c configdb.Change) configdb.Impact {
	return feature.LossyIf(c.Updates(configdb.MaxPaths, "advertise-all-vni", "advertise-ipv4-unicast"))
}
