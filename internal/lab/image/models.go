package image

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// FindReference returns the folder that holds SONiC's own models (REFERENCE_DIR, by default ../shared), or "".
func FindReference() string {
	dir, err := filepath.Abs(cmp.Or(os.Getenv("REFERENCE_DIR"), "../shared"))
	if err != nil {
		return ""
	}
	if _, err := os.Stat(filepath.Join(dir, "data/sonic/yang")); err != nil {
		return ""
	}
	return dir
}

func installModels(root string, spec Spec) error {
	if spec.Reference == "" {
		return writeSkeletons(root, slices.DeleteFunc(shapes(), func(s shape) bool { return s.module == "ars" && spec.Flavour == Stock }))
	}
	if err := os.MkdirAll(filepath.Join(root, ModelDir), 0o755); err != nil {
		return err
	}
	folders := []string{"yang"}
	if spec.Flavour != Stock {
		folders = append(folders, "yang-ars")
	}
	for _, folder := range folders {
		dir := filepath.Join(spec.Reference, "data/sonic", folder)
		files, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		for _, file := range files {
			if filepath.Ext(file.Name()) != ".yang" {
				continue
			}
			if err := os.Symlink(filepath.Join(dir, file.Name()), filepath.Join(root, ModelDir, file.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

// ModelledTables returns the tables for which the switch has a model.
func ModelledTables(root string) (map[string]bool, error) {
	files, err := os.ReadDir(filepath.Join(root, ModelDir))
	if err != nil {
		return nil, err
	}
	container := regexp.MustCompile(`container\s+([A-Z][A-Za-z0-9_]*)`)
	tables := map[string]bool{}
	for _, file := range files {
		text, err := os.ReadFile(filepath.Join(root, ModelDir, file.Name()))
		if err != nil {
			return nil, err
		}
		for _, match := range container.FindAllSubmatch(text, -1) {
			tables[string(match[1])] = true
		}
	}
	return tables, nil
}

// A shape is one list, or one fixed row, of a table. Names are separated by spaces.
type shape struct {
	module, table string
	name          string // of the list or row; by default <table>_LIST
	keys          string // empty for a fixed row
	leaves        string // a leaf-list ends in @
	isMap         bool   // the leaves are the key and the value of an inner list
}

const (
	peerLeaves = "asn peer_type name local_addr keepalive holdtime conn_retry min_adv_interval bfd capability_ext_nexthop " +
		"admin_status shutdown_message passive_mode"
	familyLeaves  = "max_prefix_limit prefix_list_in prefix_list_out admin_status soft_reconfiguration_in route_map_in@ route_map_out@ send_community allow_as_in allow_as_count"
	counterLeaves = "FLEX_COUNTER_STATUS POLL_INTERVAL"
)

func shapes() []shape {
	all := []shape{
		{module: "device_metadata", table: "DEVICE_METADATA", name: "localhost",
			leaves: "hostname platform hwsku mac type bgp_asn buffer_model frr_mgmt_framework_config docker_routing_config_mode"},
		{module: "port", table: "PORT", keys: "name", leaves: "alias index lanes subport speed adv_speeds mtu admin_status fec autoneg description pfc_asym"},
		{module: "breakout_cfg", table: "BREAKOUT_CFG", keys: "port", leaves: "brkout_mode"},
		{module: "vlan", table: "VLAN", keys: "name", leaves: "vlanid mtu description admin_status"},
		{module: "vlan", table: "VLAN_MEMBER", keys: "name port", leaves: "tagging_mode"},
		{module: "vlan", table: "VLAN_INTERFACE", keys: "name", leaves: "vrf_name proxy_arp ipv6_use_link_local_only"},
		{module: "vlan", table: "VLAN_INTERFACE", name: "VLAN_INTERFACE_IPPREFIX_LIST", keys: "name ip-prefix"},
		{module: "interface", table: "INTERFACE", keys: "name", leaves: "vrf_name ipv6_use_link_local_only"},
		{module: "interface", table: "INTERFACE", name: "INTERFACE_IPPREFIX_LIST", keys: "name ip-prefix"},
		{module: "loopback-interface", table: "LOOPBACK_INTERFACE", keys: "name", leaves: "vrf_name"},
		{module: "loopback-interface", table: "LOOPBACK_INTERFACE", name: "LOOPBACK_INTERFACE_IPPREFIX_LIST", keys: "name ip-prefix"},
		{module: "portchannel", table: "PORTCHANNEL", keys: "name", leaves: "admin_status mtu min_links fallback fast_rate lacp_key"},
		{module: "portchannel", table: "PORTCHANNEL_MEMBER", keys: "name port"},
		{module: "portchannel", table: "PORTCHANNEL_INTERFACE", keys: "name", leaves: "vrf_name"},
		{module: "portchannel", table: "PORTCHANNEL_INTERFACE", name: "PORTCHANNEL_INTERFACE_IPPREFIX_LIST", keys: "name ip_prefix"},
		{module: "mclag", table: "MCLAG_DOMAIN", keys: "domain_id", leaves: "source_ip peer_ip peer_link keepalive_interval session_timeout"},
		{module: "mclag", table: "MCLAG_INTERFACE", keys: "domain_id if_name", leaves: "if_type"},
		{module: "mclag", table: "MCLAG_UNIQUE_IP", keys: "if_name", leaves: "unique_ip"},
		{module: "feature", table: "FEATURE", keys: "name", leaves: "state auto_restart delayed has_global_scope has_per_asic_scope high_mem_alert"},
		{module: "vrf", table: "VRF", keys: "name", leaves: "vni"},
		{module: "vxlan", table: "VXLAN_TUNNEL", keys: "name", leaves: "src_ip"},
		{module: "vxlan", table: "VXLAN_TUNNEL_MAP", keys: "name mapname", leaves: "vlan vni"},
		{module: "vxlan", table: "VXLAN_EVPN_NVO", keys: "name", leaves: "source_vtep"},
		{module: "hash", table: "SWITCH_HASH", name: "GLOBAL", leaves: "ecmp_hash@ lag_hash@ ecmp_hash_algorithm lag_hash_algorithm"},
		{module: "trimming", table: "SWITCH_TRIMMING", name: "GLOBAL", leaves: "size dscp_value queue_index"},
		{module: "storm-control", table: "PORT_STORM_CONTROL", keys: "ifname storm_type", leaves: "kbps"},
		{module: "acl", table: "ACL_TABLE", keys: "ACL_TABLE_NAME", leaves: "type stage ports@"},
		{module: "acl", table: "ACL_RULE", keys: "ACL_TABLE_NAME RULE_NAME", leaves: "PRIORITY PACKET_ACTION SRC_IP DST_IP IP_PROTOCOL L4_DST_PORT"},

		{module: "dscp-tc-map", table: "DSCP_TO_TC_MAP", keys: "name", leaves: "dscp tc", isMap: true},
		{module: "tc-queue-map", table: "TC_TO_QUEUE_MAP", keys: "name", leaves: "tc qindex", isMap: true},
		{module: "tc-priority-group-map", table: "TC_TO_PRIORITY_GROUP_MAP", keys: "name", leaves: "tc pg", isMap: true},
		{module: "pfc-priority-queue-map", table: "MAP_PFC_PRIORITY_TO_QUEUE", keys: "name", leaves: "pfc_priority qindex", isMap: true},
		{module: "cable-length", table: "CABLE_LENGTH", keys: "name", leaves: "port length", isMap: true},
		{module: "port-qos-map", table: "PORT_QOS_MAP", keys: "ifname",
			leaves: "dscp_to_tc_map tc_to_queue_map tc_to_pg_map pfc_to_queue_map pfc_to_pg_map pfc_enable pfcwd_sw_enable"},
		{module: "scheduler", table: "SCHEDULER", keys: "name", leaves: "type weight meter_type cir cbs pir pbs"},
		{module: "queue", table: "QUEUE", keys: "ifname qindex", leaves: "scheduler wred_profile"},
		{module: "wred-profile", table: "WRED_PROFILE", keys: "name", leaves: "ecn wred_green_enable wred_yellow_enable wred_red_enable " +
			"green_min_threshold green_max_threshold green_drop_probability yellow_min_threshold yellow_max_threshold " +
			"yellow_drop_probability red_min_threshold red_max_threshold red_drop_probability"},
		{module: "buffer-pool", table: "BUFFER_POOL", keys: "name", leaves: "type mode size xoff"},
		{module: "buffer-profile", table: "BUFFER_PROFILE", keys: "name", leaves: "pool size xon xoff xon_offset dynamic_th static_th headroom_type packet_discard_action"},
		{module: "buffer-pg", table: "BUFFER_PG", keys: "port pg_num", leaves: "profile"},
		{module: "buffer-queue", table: "BUFFER_QUEUE", keys: "port qindex", leaves: "profile"},
		{module: "default-lossless-buffer-parameter", table: "DEFAULT_LOSSLESS_BUFFER_PARAMETER", keys: "name", leaves: "default_dynamic_th over_subscribe_ratio"},
		{module: "lossless-traffic-pattern", table: "LOSSLESS_TRAFFIC_PATTERN", keys: "name", leaves: "mtu small_packet_percentage"},
		{module: "pfcwd", table: "PFC_WD", keys: "ifname", leaves: "action detection_time restoration_time pfc_stat_history POLL_INTERVAL"},

		{module: "routing-policy-sets", table: "PREFIX_SET", keys: "name", leaves: "mode"},
		{module: "routing-policy-sets", table: "PREFIX", keys: "name sequence_number ip_prefix masklength_range", leaves: "action"},
		{module: "routing-policy-sets", table: "PREFIX", name: "PREFIX_NOSEQ_LIST", keys: "name ip_prefix masklength_range", leaves: "action"},
		{module: "routing-policy-sets", table: "COMMUNITY_SET", keys: "name", leaves: "set_type match_action action community_member@"},
		{module: "route-map", table: "ROUTE_MAP_SET", keys: "name"},
		{module: "route-map", table: "ROUTE_MAP", keys: "name stmt_name", leaves: "route_operation set_community_inline@ set_local_pref set_med set_asn set_repeat_asn " +
			"match_community call_route_map set_ipv6_next_hop_prefer_global"},
		{module: "route-common", table: "ROUTE_REDISTRIBUTE", keys: "vrf_name src_protocol dst_protocol addr_family", leaves: "route_map@"},
		{module: "bgp-global", table: "BGP_GLOBALS", keys: "vrf_name",
			leaves: "local_asn router_id load_balance_mp_relax log_nbr_state_changes route_map_process_delay coalesce_time graceful_shutdown default_ipv4_unicast graceful_restart_enable gr_restart_time gr_preserve_fw_state network_import_check"},
		{module: "bgp-global", table: "BGP_GLOBALS_AF", keys: "vrf_name afi_safi", leaves: "max_ebgp_paths advertise-all-vni"},
		{module: "bgp-global", table: "BGP_GLOBALS_AF_NETWORK", keys: "vrf_name afi_safi ip_prefix", leaves: "policy"},
		{module: "bgp-peergroup", table: "BGP_PEER_GROUP", keys: "vrf_name peer_group_name", leaves: peerLeaves},
		{module: "bgp-peergroup", table: "BGP_PEER_GROUP_AF", keys: "vrf_name peer_group_name afi_safi", leaves: familyLeaves},
		{module: "bgp-neighbor", table: "BGP_NEIGHBOR", name: "BGP_NEIGHBOR_TEMPLATE_LIST", keys: "neighbor",
			leaves: "asn name local_addr keepalive holdtime nhopself rrclient admin_status"},
		{module: "bgp-neighbor", table: "BGP_NEIGHBOR", keys: "vrf_name neighbor", leaves: "peer_group_name " + peerLeaves},
		{module: "bgp-neighbor", table: "BGP_NEIGHBOR_AF", keys: "vrf_name neighbor afi_safi", leaves: familyLeaves},

		{module: "ars", table: "ARS_PROFILE", keys: "profile_name",
			leaves: "algorithm ars_nhg_path_selector_mode default_ars_object max_flows sampling_interval ipv4_enable ipv6_enable"},
		{module: "ars", table: "ARS_OBJECT", keys: "ars_obj_name", leaves: "assign_mode flowlet_idle_time max_flows"},
		{module: "ars", table: "ARS_INTERFACE", keys: "if_name", leaves: "ars_obj_name scaling_factor"},
	}
	for _, group := range strings.Fields("PORT QUEUE PFCWD QUEUE_WATERMARK PG_WATERMARK PG_DROP BUFFER_POOL_WATERMARK " +
		"PORT_BUFFER_DROP WRED_ECN_QUEUE WRED_ECN_PORT") {
		all = append(all, shape{module: "flex_counter", table: "FLEX_COUNTER_TABLE", name: group, leaves: counterLeaves})
	}
	return all
}

func leaves(names string) (text string) {
	for _, name := range strings.Fields(names) {
		if list, isList := strings.CutSuffix(name, "@"); isList {
			text += "        leaf-list " + list + " { type string; }\n"
		} else {
			text += "        leaf " + name + " { type string; }\n"
		}
	}
	return text
}

func (s shape) yang() string {
	body := leaves(s.leaves)
	if s.keys == "" {
		return fmt.Sprintf("      container %s {\n%s      }\n", s.name, body)
	}
	if s.isMap {
		body = fmt.Sprintf("        list %s { key %q;\n%s        }\n", s.table, strings.Fields(s.leaves)[0], body)
	}
	return fmt.Sprintf("      list %s {\n        key %q;\n%s%s      }\n", cmp.Or(s.name, s.table+"_LIST"), s.keys, leaves(s.keys), body)
}

const skeleton = `module sonic-%[1]s {
  yang-version 1.1;
  namespace "urn:ucentral-lab:skeleton:%[1]s";
  prefix skeleton;
  description "A skeleton written by ucentral-lab. It names tables and fields and checks no value. It is not SONiC's model.";
  container sonic-%[1]s {
%[2]s  }
}
`

func writeSkeletons(root string, all []shape) error {
	modules := map[string]string{}
	for i, s := range all {
		if i == 0 || all[i-1].table != s.table {
			modules[s.module] += "    container " + s.table + " {\n"
		}
		modules[s.module] += s.yang()
		if i == len(all)-1 || all[i+1].table != s.table {
			modules[s.module] += "    }\n"
		}
	}
	for module, body := range modules {
		if err := WriteFile(root, ModelDir+"/sonic-"+module+".yang", fmt.Sprintf(skeleton, module, body), 0o644); err != nil {
			return err
		}
	}
	return nil
}
