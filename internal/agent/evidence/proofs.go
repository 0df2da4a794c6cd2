package evidence

import (
	"slices"
	"strings"

	"ucentral-agent/internal/configdb"
)

// proof is what shows that a table's rows took effect.
type proof struct {
	check func(*view, configdb.Change) *Finding
	// fields are those whose values are compared. Any other field leaves its row unconfirmed.
	fields string
}

const (
	everyField    = "*"
	profileFields = "pool size xon xon_offset xoff dynamic_th static_th headroom_type packet_discard_action"
	familyFields  = "admin_status soft_reconfiguration_in route_map_in@ route_map_out@"
)

// throughUsers is for objects, which have no name in ASIC_DB. The check of each row that uses one compares its values.
func throughUsers(*view, configdb.Change) *Finding { return nil }

var proofs = map[string]proof{
	// The routing mode is compared with the running one by status, and the ASN shows through BGP_GLOBALS.
	"DEVICE_METADATA": {(*view).metadata, "hostname type bgp_asn frr_mgmt_framework_config docker_routing_config_mode"},
	"NTP_SERVER":      {(*view).ntpServer, ""},
	"SYSLOG_SERVER":   {(*view).syslogServer, ""},

	"PORT":                  {(*view).port, "admin_status speed mtu fec autoneg description"},
	"VLAN":                  {(*view).vlan, "vlanid mtu"},
	"VLAN_MEMBER":           {(*view).vlanMember, "tagging_mode"},
	"INTERFACE":             {(*view).routerInterface, "vrf_name ipv6_use_link_local_only"},
	"VLAN_INTERFACE":        {(*view).routerInterface, "vrf_name"},
	"LOOPBACK_INTERFACE":    {(*view).routerInterface, "vrf_name"},
	"PORTCHANNEL_INTERFACE": {(*view).routerInterface, "vrf_name"},
	"PORTCHANNEL":           {(*view).lag, "admin_status mtu"},
	"PORTCHANNEL_MEMBER":    {(*view).lagMember, ""},
	"FEATURE":               {throughUsers, "state"}, // iccpd, which shows through its domain
	"MCLAG_DOMAIN":          {(*view).mclag, ""},

	"CFG_L2MC_STATIC_MEMBER_TABLE": {(*view).snooping, ""},
	"CFG_L2MC_TABLE":               {(*view).snooping, ""},

	"BUFFER_PROFILE":                     {throughUsers, profileFields},
	"BUFFER_PG":                          {(*view).priorityGroup, "profile"},
	"BUFFER_QUEUE":                       {(*view).bufferQueue, "profile"},
	"CABLE_LENGTH":                       {(*view).cableLengths, everyField},
	"WRED_PROFILE":                       {throughUsers, everyField},
	"SCHEDULER":                          {(*view).scheduler, "type weight"},
	"QUEUE":                              {(*view).queue, "scheduler wred_profile"},
	"DSCP_TO_TC_MAP":                     {throughUsers, everyField},
	"TC_TO_QUEUE_MAP":                    {throughUsers, everyField},
	"TC_TO_PRIORITY_GROUP_MAP":           {throughUsers, everyField},
	"MAP_PFC_PRIORITY_TO_QUEUE":          {throughUsers, everyField},
	"PFC_PRIORITY_TO_PRIORITY_GROUP_MAP": {throughUsers, everyField},
	"PORT_QOS_MAP":                       {(*view).portQoS, "dscp_to_tc_map tc_to_queue_map tc_to_pg_map pfc_to_queue_map pfc_to_pg_map pfc_enable pfcwd_sw_enable"},
	"PFC_WD":                             {(*view).watchdog, "action detection_time restoration_time POLL_INTERVAL"},
	"FLEX_COUNTER_TABLE":                 {(*view).counterGroup, "FLEX_COUNTER_STATUS POLL_INTERVAL"},

	// advertise is always false, which shows as the route's tag under bgpcfgd and needs nothing under frrcfgd.
	"STATIC_ROUTE":           {(*view).staticRoute, "nexthop distance blackhole advertise"},
	"ROUTE_MAP_SET":          {throughUsers, ""},
	"ROUTE_MAP":              {(*view).bgp, "route_operation set_community_inline@"},
	"BGP_GLOBALS":            {(*view).bgp, "local_asn router_id load_balance_mp_relax log_nbr_state_changes graceful_shutdown route_map_process_delay"},
	"BGP_GLOBALS_AF":         {(*view).bgp, "max_ebgp_paths advertise-all-vni advertise-ipv4-unicast"},
	"BGP_GLOBALS_AF_NETWORK": {(*view).bgp, ""},
	"BGP_PEER_GROUP":         {(*view).bgp, "peer_type capability_ext_nexthop bfd conn_retry keepalive holdtime"},
	"BGP_PEER_GROUP_AF":      {(*view).bgp, familyFields},
	"BGP_NEIGHBOR":           {(*view).bgp, "peer_group_name admin_status"},
	"BGP_NEIGHBOR_AF":        {(*view).bgp, familyFields},

	"VXLAN_TUNNEL":     {(*view).inApplDB, "src_ip"},
	"VXLAN_EVPN_NVO":   {(*view).inApplDB, "source_vtep"},
	"VXLAN_TUNNEL_MAP": {(*view).vniMap, "vlan vni"},
	"VRF":              {(*view).vrf, "vni"},

	"SWITCH_HASH":     {(*view).hash, everyField},
	"SWITCH_TRIMMING": {(*view).trimming, "size dscp_value queue_index"},
	"ACL_TABLE":       {(*view).acl, ""},
	"ACL_RULE":        {(*view).acl, ""},

	// The selector mode shows in which groups have an ARS object, which each interface's check compares.
	"ARS_PROFILE":   {(*view).arsProfile, "algorithm ars_nhg_path_selector_mode ipv4_enable"},
	"ARS_OBJECT":    {throughUsers, "assign_mode flowlet_idle_time"},
	"ARS_INTERFACE": {(*view).arsPort, "ars_obj_name scaling_factor"},
}

func (v *view) check(c configdb.Change) *Finding {
	p, known := proofs[configdb.Table(c.Key)]
	if !known {
		return unknownIf(c.New != nil, "nothing on the switch shows this row")
	}
	finding := p.check(v, c)
	if finding != nil || !v.Settled || p.fields == everyField {
		return finding
	}
	compared := strings.Fields(p.fields)
	unseen := slices.DeleteFunc(c.Fields(), func(field string) bool {
		_, written := c.New[field]
		return !written || slices.Contains(compared, field)
	})
	return unknownIf(len(unseen) > 0, "nothing on the switch shows its "+strings.ReplaceAll(strings.Join(unseen, ", "), "@", ""))
}

func unknownIf(condition bool, reason string) *Finding {
	if !condition {
		return nil
	}
	return &Finding{Reason: reason}
}

// worst returns the first contradiction, or else the first finding.
func worst(findings ...*Finding) (first *Finding) {
	for _, finding := range findings {
		if finding != nil && (first == nil || finding.Contradicted && !first.Contradicted) {
			first = finding
		}
	}
	return first
}
