package roce

import (
	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/feature"
)

var (
	toProfile = map[string]string{"profile": "BUFFER_PROFILE|$v"}
	toMaps    = map[string]string{
		"dscp_to_tc_map": "DSCP_TO_TC_MAP|$v", "tc_to_queue_map": "TC_TO_QUEUE_MAP|$v", "tc_to_pg_map": "TC_TO_PRIORITY_GROUP_MAP|$v",
		"pfc_to_queue_map": "MAP_PFC_PRIORITY_TO_QUEUE|$v", "pfc_to_pg_map": "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP|$v",
		"dot1p_to_tc_map": "DOT1P_TO_TC_MAP|$v", "tc_to_dscp_map": "TC_TO_DSCP_MAP|$v",
	}
)

// Tables describes the tables of buffers, queues and PFC.
var Tables = []feature.Table{
	{
		Kind:  configdb.Kind{Name: "BUFFER_POOL", CreateOnly: []string{"type", "mode"}, Indivisible: true, Standalone: true, Impact: feature.LossyToChange},
		Check: checkPool, Compared: "size xoff type mode",
	},
	profileListTable("BUFFER_PORT_INGRESS_PROFILE_LIST"),
	profileListTable("BUFFER_PORT_EGRESS_PROFILE_LIST"),
	{
		Kind:  configdb.Kind{Name: "DEFAULT_LOSSLESS_BUFFER_PARAMETER", After: []string{"BUFFER_POOL"}},
		Check: checkCalculation, Compared: "default_dynamic_th over_subscribe_ratio",
	},
	{Kind: configdb.Kind{Name: "LOSSLESS_TRAFFIC_PATTERN"}, Check: checkCalculation, Compared: "mtu small_packet_percentage"},
	{
		Kind: configdb.Kind{
			Name: "BUFFER_PROFILE", Links: map[string]string{"pool": "BUFFER_POOL|$v"}, After: []string{"SWITCH_TRIMMING"},
			Indivisible: true, Object: "BUFFER_PROFILE", Impact: profileImpact, LastValues: retireTemplate,
		},
		Check: checkRetiredTemplate, Compared: "pool size xon xon_offset xoff dynamic_th static_th headroom_type packet_discard_action",
	},
	{
		Kind:  configdb.Kind{Name: "BUFFER_PG", Parents: []string{"PORT|$1"}, Links: toProfile, Lingers: true, Impact: feature.AlwaysLossy},
		Check: checkPriorityGroup, Compared: "profile",
	},
	{
		Kind:  configdb.Kind{Name: "BUFFER_QUEUE", Parents: []string{"PORT|$1"}, Links: toProfile, Lingers: true, Impact: feature.AlwaysLossy},
		Check: checkBufferQueue, Compared: "profile",
	},
	{
		Kind:  configdb.Kind{Name: "CABLE_LENGTH", FieldsArePorts: true, Holds: holdZeroLengths, Impact: cableImpact},
		Check: checkCableLengths, Compared: evidence.EveryField,
	},
	{Kind: configdb.Kind{Name: "PORT"}, Check: checkPortHeadroom},

	{Kind: configdb.Kind{Name: "WRED_PROFILE", Object: "WRED"}, Check: evidence.ThroughUsers, Compared: evidence.EveryField},
	{Kind: configdb.Kind{Name: "SCHEDULER", Object: "SCHEDULER"}, Check: checkScheduler, Compared: "type weight meter_type cir pir"},
	{
		Kind: configdb.Kind{
			Name: "QUEUE", Parents: []string{"PORT|$1"}, After: []string{"BUFFER_PG", "BUFFER_QUEUE"}, Lingers: true,
			Links: map[string]string{"scheduler": "SCHEDULER|$v", "wred_profile": "WRED_PROFILE|$v"},
		},
		Check: checkQueue, Compared: "scheduler wred_profile",
	},

	mapTable("DSCP_TO_TC_MAP"),
	mapTable("TC_TO_QUEUE_MAP"),
	mapTable("TC_TO_PRIORITY_GROUP_MAP"),
	mapTable("MAP_PFC_PRIORITY_TO_QUEUE"),
	mapTable("PFC_PRIORITY_TO_PRIORITY_GROUP_MAP"),
	mapTable("DOT1P_TO_TC_MAP"),
	mapTable("TC_TO_DSCP_MAP"),
	// PFC starts with headroom in place.
	{
		Kind: configdb.Kind{
			Name: "PORT_QOS_MAP", Parents: []string{"PORT|$1"}, Links: toMaps, After: []string{"QUEUE"},
			AlsoRemakes: remakeWatchdog, Impact: feature.AlwaysLossy,
		},
		Check:    checkPortQoS,
		Compared: "dot1p_to_tc_map tc_to_dscp_map dscp_to_tc_map tc_to_queue_map tc_to_pg_map pfc_to_queue_map pfc_to_pg_map pfc_enable pfcwd_sw_enable",
	},
	{Kind: configdb.Kind{Name: "PORT_QOS_MAP|global", Links: toMaps}},

	// A running watchdog keeps its first action, and an update during a storm makes it forget to end the mitigation.
	{
		Kind: configdb.Kind{
			Name: "PFC_WD", Parents: []string{"PORT|$1"}, After: []string{"PORT_QOS_MAP", configdb.WatchdogGlobal},
			CreateOnly: []string{"*"}, Indivisible: true,
		},
		Check: checkWatchdog, Compared: "action detection_time restoration_time pfc_stat_history POLL_INTERVAL",
	},
	// Deleting this row crashes orchagent.
	{Kind: configdb.Kind{Name: configdb.WatchdogGlobal, Permanent: true}},
}

func profileListTable(name string) feature.Table {
	return feature.Table{
		Kind: configdb.Kind{
			Name: name, Parents: []string{"PORT|$1"}, Links: map[string]string{"profile_list": "BUFFER_PROFILE|$v"}, Lingers: true, Impact: feature.AlwaysLossy,
		},
		Check: checkProfileList, Compared: "profile_list",
	}
}

func mapTable(name string) feature.Table {
	reprogrammedWhole := func(_ configdb.DB, c configdb.Change) configdb.Impact {
		return feature.LossyIf(c.Old != nil && c.New != nil)
	}
	return feature.Table{Kind: configdb.Kind{Name: name, Object: "QOS_MAP", Impact: reprogrammedWhole}, Check: evidence.ThroughUsers, Compared: evidence.EveryField}
}

func profileImpact(_ configdb.DB, c configdb.Change) configdb.Impact {
	return feature.LossyIf(c.New != nil && c.Updates("xoff", "xon", "size") && !isRetirement(c))
}

func cableImpact(live configdb.DB, _ configdb.Change) configdb.Impact {
	return feature.LossyIf(live.DynamicBuffers())
}

// holdZeroLengths gives a port its real length back last. buffermgrd then binds the port itself, and must have the last word.
func holdZeroLengths(live configdb.DB, c configdb.Change) configdb.Fields {
	held := configdb.Fields{}
	for port, length := range c.Old {
		if length == "0m" && c.Differs(port) && !live.DynamicBuffers() {
			held[port] = length
		}
	}
	return held
}

// remakeWatchdog is needed because the watchdog learns its queues when its row is made.
func remakeWatchdog(_ configdb.DB, c configdb.Change, _ bool) []string {
	if !c.Differs("pfcwd_sw_enable") {
		return nil
	}
	return []string{"PFC_WD|" + configdb.Part(c.Key, 1)}
}
