package configdb

import (
	"iter"
	"maps"
	"slices"
	"strings"
)

// kind is what the writer knows about one sort of row. The order of writing follows from it.
type kind struct {
	// parents are the rows that a key refers to; $1 to $3 stand for its parts.
	parents []string
	// links are the rows that fields refer to; $v stands for the field's value.
	links map[string]string
	// after names kinds that SONiC needs first although no row refers to them.
	after []string
	// createOnly names fields that SONiC reads only when the row is made; "*" is all of them.
	createOnly []string
	// defaults are written before their field is deleted, since deleting leaves the old value in force.
	defaults Fields
	// outlivesRow marks rows whose defaults must also be written before the whole row is deleted.
	outlivesRow bool
	// object is the SAI type of a row that others use by name, and that orchagent will not remove while they do.
	object string
	// lingers marks bindings that are deleted last, once PFC no longer relies on them.
	lingers bool
	// indivisible marks rows that mean nothing, or break their model, with only some of their fields.
	indivisible bool
}

// Kinds that are not a whole table.
const (
	addressSuffix   = "/address"
	bgpcfgdNeighbor = "BGP_NEIGHBOR/bgpcfgd"
	globalQoSMap    = "PORT_QOS_MAP/global"
	watchdogGlobal  = "PFC_WD/GLOBAL"
)

const peerGroups = "BGP_PEER_GROUP"

// Rows that the plan treats in a way of their own.
const (
	WatchdogGlobal   = "PFC_WD|GLOBAL"
	BGPGlobals       = "BGP_GLOBALS|default"
	BGPFamily        = "BGP_GLOBALS_AF|default|ipv4_unicast"
	PinningTable     = "ACL_TABLE|" + PinningTableName
	PinningTableName = "UC_PINNING"
	MaxPaths         = "max_ebgp_paths"
	RouteMapDelay    = "route_map_process_delay"
)

const onPort, onLAG, inVRF = "PORT|$1", "PORTCHANNEL|$1", "BGP_GLOBALS|$1"

var (
	routeMaps = map[string]string{"route_map_in@": "ROUTE_MAP_SET|$v", "route_map_out@": "ROUTE_MAP_SET|$v"}
	qosMaps   = map[string]string{
		"dscp_to_tc_map": "DSCP_TO_TC_MAP|$v", "tc_to_queue_map": "TC_TO_QUEUE_MAP|$v", "tc_to_pg_map": "TC_TO_PRIORITY_GROUP_MAP|$v",
		"pfc_to_queue_map": "MAP_PFC_PRIORITY_TO_QUEUE|$v", "pfc_to_pg_map": "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP|$v",
	}
	bufferProfile = map[string]string{"profile": "BUFFER_PROFILE|$v"}
	vrf           = map[string]string{"vrf_name": "VRF|$v"}
	vrfBinding    = []string{"vrf_name", "vnet_name"}
)

// kinds follows the leafrefs of SONiC's models and the order that its daemons need. A table
// that is not listed refers to nothing.
var kinds = map[string]kind{
	// Any write to PORT wakes buffermgrd, which must already see the cable length of 0m. A LAG's member takes no MTU but the LAG's.
	"PORT":               {after: []string{"CABLE_LENGTH", "PORTCHANNEL"}, defaults: Fields{"mtu": "9100", "admin_status": "down", "autoneg": "off"}},
	"FLEX_COUNTER_TABLE": {defaults: Fields{"FLEX_COUNTER_STATUS": "disable"}, outlivesRow: true},

	"PORTCHANNEL":                           {createOnly: []string{"min_links", "fallback", "fast_rate", "lacp_key"}, indivisible: true},
	"PORTCHANNEL_MEMBER":                    {parents: []string{onLAG, "PORT|$2"}},
	"PORTCHANNEL_INTERFACE":                 {parents: []string{onLAG}, links: vrf, createOnly: vrfBinding},
	"PORTCHANNEL_INTERFACE" + addressSuffix: {parents: []string{"PORTCHANNEL_INTERFACE|$1"}},
	"VLAN_MEMBER":                           {parents: []string{"VLAN|$1", "PORT|$2", "PORTCHANNEL|$2"}, createOnly: []string{"tagging_mode"}},
	"VLAN_INTERFACE":                        {parents: []string{"VLAN|$1"}, links: vrf, createOnly: vrfBinding},
	"VLAN_INTERFACE" + addressSuffix:        {parents: []string{"VLAN_INTERFACE|$1"}},
	"INTERFACE":                             {parents: []string{onPort}, links: vrf, createOnly: vrfBinding, defaults: Fields{"ipv6_use_link_local_only": "disable"}},
	"INTERFACE" + addressSuffix:             {parents: []string{"INTERFACE|$1"}},
	"LOOPBACK_INTERFACE":                    {links: vrf, createOnly: vrfBinding},
	"LOOPBACK_INTERFACE" + addressSuffix:    {parents: []string{"LOOPBACK_INTERFACE|$1"}},

	"MCLAG_DOMAIN":    {links: map[string]string{"peer_link": "PORTCHANNEL|$v"}, after: []string{"FEATURE", "PORTCHANNEL_MEMBER"}, indivisible: true},
	"MCLAG_INTERFACE": {parents: []string{"MCLAG_DOMAIN|$1", "PORTCHANNEL|$2"}},
	"MCLAG_UNIQUE_IP": {parents: []string{"VLAN|$1"}, after: []string{"MCLAG_DOMAIN"}},

	"CFG_L2MC_TABLE":               {parents: []string{"VLAN|$1"}, after: []string{"VLAN_MEMBER"}, indivisible: true},
	"CFG_L2MC_STATIC_MEMBER_TABLE": {parents: []string{"CFG_L2MC_TABLE|$1", "VLAN_MEMBER|$1|$3"}},

	// vxlanmgrd takes no update to any of these, and holds the overlay's deletion while a map is left.
	"VXLAN_TUNNEL":   {createOnly: []string{"src_ip", "dst_ip"}, indivisible: true},
	"VXLAN_EVPN_NVO": {links: map[string]string{"source_vtep": "VXLAN_TUNNEL|$v"}, createOnly: []string{"*"}, indivisible: true},
	"VXLAN_TUNNEL_MAP": {
		parents: []string{"VXLAN_TUNNEL|$1"}, links: map[string]string{"vlan": "VLAN|$v"},
		after: []string{"VXLAN_EVPN_NVO"}, createOnly: []string{"*"}, indivisible: true,
	},
	"VRF": {after: []string{"VXLAN_TUNNEL_MAP"}},

	// A port cannot join a LAG while a table is bound to it, so the table is made anew after the ports have their roles.
	"ACL_TABLE": {
		links: map[string]string{"ports@": "PORTCHANNEL|$v"}, after: []string{"VLAN_MEMBER", "PORTCHANNEL_MEMBER"},
		createOnly: []string{"ports@"}, indivisible: true,
	},
	"ACL_RULE": {parents: []string{"ACL_TABLE|$1"}, after: []string{"BGP_NEIGHBOR"}, indivisible: true},

	// orchagent cannot remove this row, so it first gets SAI's defaults.
	"SWITCH_TRIMMING": {defaults: Fields{"size": "128", "dscp_value": "0", "queue_index": "0"}, outlivesRow: true},

	"BUFFER_PROFILE": {links: map[string]string{"pool": "BUFFER_POOL|$v"}, after: []string{"SWITCH_TRIMMING"}, indivisible: true, object: "BUFFER_PROFILE"},
	"WRED_PROFILE":   {object: "WRED"},
	"SCHEDULER":      {object: "SCHEDULER"},

	"DSCP_TO_TC_MAP":                     {object: "QOS_MAP"},
	"TC_TO_QUEUE_MAP":                    {object: "QOS_MAP"},
	"TC_TO_PRIORITY_GROUP_MAP":           {object: "QOS_MAP"},
	"MAP_PFC_PRIORITY_TO_QUEUE":          {object: "QOS_MAP"},
	"PFC_PRIORITY_TO_PRIORITY_GROUP_MAP": {object: "QOS_MAP"},

	"BUFFER_PG":    {parents: []string{onPort}, links: bufferProfile, lingers: true},
	"BUFFER_QUEUE": {parents: []string{onPort}, links: bufferProfile, lingers: true},
	"QUEUE": {
		parents: []string{onPort}, links: map[string]string{"scheduler": "SCHEDULER|$v", "wred_profile": "WRED_PROFILE|$v"},
		after: []string{"BUFFER_PG", "BUFFER_QUEUE"}, lingers: true,
	},
	globalQoSMap:   {links: qosMaps},
	"PORT_QOS_MAP": {parents: []string{onPort}, links: qosMaps, after: []string{"QUEUE"}}, // PFC starts with headroom in place
	// A running watchdog keeps its first action, and an update during a storm makes it forget to end the mitigation.
	"PFC_WD": {parents: []string{onPort}, after: []string{"PORT_QOS_MAP", watchdogGlobal}, createOnly: []string{"*"}, indivisible: true},

	"ARS_PROFILE": {links: map[string]string{"default_ars_object": "ARS_OBJECT|$v"}},
	// orchagent crashes when an interface row is rewritten, and hangs when the profile goes before it.
	"ARS_INTERFACE": {
		parents: []string{onPort}, links: map[string]string{"ars_obj_name": "ARS_OBJECT|$v"},
		after: []string{"ARS_PROFILE"}, createOnly: []string{"*"},
	},

	// dtelorch answers a write to a session by deleting its object, although events still use it.
	"DTEL_REPORT_SESSION": {createOnly: []string{"*"}, indivisible: true},
	"DTEL_EVENT":          {links: map[string]string{"EVENT_REPORT_SESSION": "DTEL_REPORT_SESSION|$v"}, indivisible: true},
	"DTEL_QUEUE_REPORT":   {parents: []string{onPort}, after: []string{"DTEL_EVENT"}, indivisible: true},

	bgpcfgdNeighbor:          {after: []string{"DEVICE_METADATA", "INTERFACE" + addressSuffix}},
	"STATIC_ROUTE":           {after: []string{"DEVICE_METADATA", "INTERFACE" + addressSuffix, "VLAN_INTERFACE" + addressSuffix, "PORTCHANNEL_INTERFACE" + addressSuffix}, indivisible: true},
	"ROUTE_MAP_SET":          {after: []string{"DEVICE_METADATA"}},
	"ROUTE_MAP":              {after: []string{"DEVICE_METADATA"}},
	"BGP_GLOBALS":            {parents: []string{"VRF|$1"}, after: []string{"DEVICE_METADATA"}, createOnly: []string{"local_asn"}, indivisible: true},
	"BGP_GLOBALS_AF":         {parents: []string{inVRF}, indivisible: true},
	"BGP_GLOBALS_AF_NETWORK": {parents: []string{inVRF}},
	"ROUTE_REDISTRIBUTE":     {after: []string{"BGP_GLOBALS"}},
	"BGP_PEER_GROUP":         {parents: []string{inVRF}, indivisible: true},
	"BGP_PEER_GROUP_AF":      {parents: []string{"BGP_PEER_GROUP|$1|$2"}, links: routeMaps, after: []string{"ROUTE_MAP"}, indivisible: true},
	// A session attracts traffic, so it comes last: the port is lossless by then, and its groups get ARS as they are made.
	"BGP_NEIGHBOR": {
		parents: []string{inVRF, "PORT|$2"}, links: map[string]string{"peer_group_name": "BGP_PEER_GROUP|$1|$v"},
		after:      []string{"BGP_PEER_GROUP_AF", "BGP_GLOBALS_AF", "INTERFACE", "ARS_INTERFACE", "PORT_QOS_MAP"},
		createOnly: []string{"peer_group_name"}, indivisible: true,
	},
	"BGP_NEIGHBOR_AF":               {parents: []string{"BGP_NEIGHBOR|$1|$2"}, links: routeMaps},
	"BGP_GLOBALS_AF_AGGREGATE_ADDR": {parents: []string{inVRF}},
	"BGP_GLOBALS_LISTEN_PREFIX":     {parents: []string{inVRF}, links: map[string]string{"peer_group": "BGP_PEER_GROUP|$1|$v"}},
}

// kindName returns the name in kinds of a key, or of a template of one.
func kindName(key string) string {
	table, rest, _ := strings.Cut(key, "|")
	switch {
	case key == WatchdogGlobal:
		return watchdogGlobal
	case key == "PORT_QOS_MAP|global":
		return globalQoSMap
	case table == "BGP_NEIGHBOR" && !strings.Contains(rest, "|"):
		return bgpcfgdNeighbor
	case strings.HasSuffix(table, "INTERFACE") && strings.Contains(rest, "|"):
		return table + addressSuffix
	}
	return table
}

func kindOf(key string) kind { return kinds[kindName(key)] }

// depths gives each kind the length of the longest chain of kinds that must come before it.
type depths map[string]int

func (d depths) of(name string) int {
	depth, known := d[name]
	if known {
		return depth
	}
	k := kinds[name]
	for _, before := range k.after {
		depth = max(depth, d.of(before)+1)
	}
	for _, template := range k.parents {
		depth = max(depth, d.of(kindName(template))+1)
	}
	for _, template := range k.links {
		depth = max(depth, d.of(kindName(template))+1)
	}
	d[name] = depth
	return depth
}

// references yields each row that a row refers to, with the field that does it ("" for the key).
func references(key string, row Fields) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		if strings.HasPrefix(key, "CABLE_LENGTH|") { // its fields are port names
			for port := range row {
				if !yield(port, "PORT|"+port) {
					return
				}
			}
		}
		k := kindOf(key)
		for _, template := range k.parents {
			if parent := fill(template, key, ""); namesRow(parent) && !yield("", parent) {
				return
			}
		}
		for field, template := range k.links {
			// NULL asks the dynamic buffer manager to calculate; brackets are the form of 202012 and older.
			for rest := row[field]; rest != "" && rest != "NULL" && rest[0] != '['; {
				var value string
				value, rest, _ = strings.Cut(rest, ",")
				if referent := fill(template, key, value); namesRow(referent) && !yield(field, referent) {
					return
				}
			}
		}
	}
}

// namesRow reports whether a filled template is a key of its table. What stands in a port's place
// can also be a LAG, an address, the CPU or a list of ports, and the default VRF has no row.
func namesRow(key string) bool {
	switch table, name, _ := strings.Cut(key, "|"); table {
	case "PORT":
		return strings.HasPrefix(name, "Ethernet") && !strings.ContainsAny(name, ",.")
	case "PORTCHANNEL":
		return strings.HasPrefix(name, LAGPrefix)
	case "VRF":
		return strings.HasPrefix(name, "Vrf")
	case "ACL_TABLE":
		return !strings.HasPrefix(name, "DTEL_") // orchagent makes those itself
	}
	return true
}

func fill(template, key, value string) string {
	before, after, found := strings.Cut(template, "$")
	if !found {
		return template
	}
	part := value
	if after[0] != 'v' {
		part = Part(key, int(after[0]-'0'))
	}
	return before + part + fill(after[1:], key, value)
}

// PortOf returns the port that a row belongs to, or "".
func PortOf(key string) string { return partStarting(key, "Ethernet") }

func partStarting(key, prefix string) string {
	for rest, more := key, true; more; {
		if _, rest, more = strings.Cut(rest, "|"); strings.HasPrefix(rest, prefix) {
			return Table(rest)
		}
	}
	return ""
}

// referrers yields the references of those rows of db that can refer to one of the given kinds.
func referrers(db DB, to map[string]bool) iter.Seq2[string, string] {
	from := map[string]bool{}
	for name, k := range kinds {
		for _, template := range slices.AppendSeq(slices.Clone(k.parents), maps.Values(k.links)) {
			if to[kindName(template)] {
				from[name] = true
			}
		}
	}
	return func(yield func(string, string) bool) {
		if len(from) == 0 {
			return
		}
		for key, row := range db {
			if !from[kindName(key)] {
				continue
			}
			for _, referent := range references(key, row) {
				if !yield(key, referent) {
					return
				}
			}
		}
	}
}
