package agent_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/agent"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/tables"
	"ucentral-agent/internal/testenv"
)

type (
	rows   = configdb.DB
	fields = configdb.Fields
)

const (
	firstNeighbour = "BGP_NEIGHBOR|default|Ethernet0"
	firstFamily    = "BGP_NEIGHBOR_AF|default|Ethernet0|ipv4_unicast"
	spines         = "BGP_PEER_GROUP|default|SPINES"
	spinesFamily   = "BGP_PEER_GROUP_AF|default|SPINES|ipv4_unicast"
	deviceState    = "BGP_DEVICE_GLOBAL|STATE"
)

// routedLeaf returns a document with two uplinks, and with more members in its bgp section.
func routedLeaf(more string) []byte {
	return []byte(`{"third-party": {"fabric": {"version": 1, "bgp": {` + more + `"asn": 65101, "loopback": "10.1.0.11/32",
		"peer-groups": [{"name": "SPINES", "select-ports": ["1-2"], "bfd": true}]}}}}`)
}

func leafWith(more ...rows) rows {
	db := rows{configdb.Metadata: {"hostname": "leaf"}}
	for i := range 4 {
		db[fmt.Sprint("PORT|Ethernet", 4*i)] = fields{"index": fmt.Sprint(i), "lanes": fmt.Sprint(i), "speed": "100000", "admin_status": "up"}
	}
	for _, some := range more {
		maps.Copy(db, some)
	}
	return db
}

// givesBack checks that a release would return to the rows that a document was pushed to.
func givesBack(t *testing.T, text []byte, before rows, image configdb.Image) {
	t.Helper()
	rules := document.Translate(text, &configdb.Facts{DB: before, Ports: configdb.NewPorts(before, nil), Image: image}).Rules
	for _, change := range configdb.Diff(before, tables.Kinds.Baseline(configdb.Overlay(before, rules), configdb.Take(before, rules, nil))) {
		t.Errorf("a release leaves %v", change.Edit())
	}
}

func TestAnIsolatedSwitchStaysOutOfService(t *testing.T) {
	for _, c := range []struct {
		state      fields
		more, want string
	}{
		{fields{"tsa_enabled": "true"}, "", "true"},
		{fields{"tsa_enabled": "true"}, `"take-over": true, `, "true"},
		{fields{"idf_isolation_state": "isolated_no_export"}, "", "true"},
		{fields{"tsa_enabled": "false", "idf_isolation_state": "isolated_withdraw_all"}, "", "true"},
		{fields{"tsa_enabled": "false", "idf_isolation_state": "unisolated", "wcmp_enabled": "false"}, "", ""},
	} {
		target, problems, err := agent.Render(routedLeaf(c.more), leafWith(rows{deviceState: c.state}), configdb.Image{})
		named := strings.Contains(fmt.Sprint(problems), deviceState)
		if got := target[configdb.BGPGlobals]["graceful_shutdown"]; err != nil || got != c.want || named != (c.want != "") || !maps.Equal(target[deviceState], c.state) {
			t.Errorf("%v: graceful_shutdown is %q, %v, %v", c.state, got, problems, err)
		}
	}
}

func TestWhatEndsWithBgpcfgdIsNeverLeftShowing(t *testing.T) {
	model, err := configdb.LoadModel(os.DirFS(testenv.Models(t, false)))
	if err != nil {
		t.Fatal(err)
	}
	image := configdb.Image{Model: model}
	for _, c := range []struct {
		key     string
		row     fields
		refused bool
		after   fields
	}{
		{"BGP_ALLOWED_PREFIXES|DEPLOYMENT_ID|0", fields{"prefixes_v4@": "10.0.0.0/8"}, true, nil},
		{"BGP_BBR|all", fields{"status": "enabled"}, true, nil},
		{deviceState, fields{"wcmp_enabled": "true"}, true, fields{"wcmp_enabled": "false"}},
		{"BGP_MONITORS|10.9.9.9", fields{"asn": "65101"}, false, nil},
	} {
		before := leafWith(rows{c.key: c.row})
		_, problems, err := agent.Render(routedLeaf(""), before, image)
		if (err != nil) != c.refused || !strings.Contains(fmt.Sprint(problems), c.key) {
			t.Errorf("%s: %v, %v", c.key, problems, err)
		}
		text := routedLeaf(`"take-over": true, `)
		target, _, err := agent.Render(text, before, image)
		if err != nil || !maps.Equal(target[c.key], c.after) {
			t.Errorf("%s is %v after a take-over: %v", c.key, target[c.key], err)
		}
		givesBack(t, text, before, image)
	}
}

func TestAShutdownIsNotUndoneByATakeOver(t *testing.T) {
	for key, before := range map[string]rows{
		"BGP_NEIGHBOR|10.0.0.1": {"INTERFACE|Ethernet0": {}, "INTERFACE|Ethernet0|10.0.0.0/31": {}, "BGP_NEIGHBOR|10.0.0.1": {"asn": "65000", "admin_status": "down"}},
		"BGP_NEIGHBOR|10.0.0.57": {
			"PORTCHANNEL|PortChannel1": {}, "PORTCHANNEL_MEMBER|PortChannel1|Ethernet0": {}, "PORTCHANNEL_INTERFACE|PortChannel1": {},
			"PORTCHANNEL_INTERFACE|PortChannel1|10.0.0.56/31": {}, "BGP_NEIGHBOR|10.0.0.57": {"asn": "65000", "admin_status": "down"},
		},
		spines: {configdb.BGPGlobals: {"local_asn": "65101"}, spines: {"admin_status": "down"}},
	} {
		_, problems, err := agent.Render(routedLeaf(`"take-over": true, `), leafWith(before), configdb.Image{})
		if err == nil || !strings.Contains(fmt.Sprint(problems), key+" has admin_status down") {
			t.Errorf("%s: %v, %v", key, problems, err)
		}
	}
}

func TestWhatBgpcfgdDoesUnaskedIsKeptOrNamed(t *testing.T) {
	for role, want := range map[string]string{"ToRRouter": "true 240 true", "LeafRouter": "  "} {
		target, _, err := agent.Render(routedLeaf(""), leafWith(rows{configdb.Metadata: {"type": role}}), configdb.Image{})
		row := target[configdb.BGPGlobals]
		if got := row["graceful_restart_enable"] + " " + row["gr_restart_time"] + " " + row["gr_preserve_fw_state"]; err != nil || got != want {
			t.Errorf("%s: graceful restart is %q: %v", role, got, err)
		}
	}
	const subnet = "VLAN_INTERFACE|Vlan7|192.168.0.1/21"
	before := leafWith(rows{"VLAN|Vlan7": {"vlanid": "7"}, "VLAN_INTERFACE|Vlan7": {}, subnet: {}, "BGP_NEIGHBOR|10.0.0.1": {"asn": "65000"}})
	if _, problems, _ := agent.Render(routedLeaf(""), before, configdb.Image{}); !strings.Contains(fmt.Sprint(problems), subnet+": bgpcfgd advertises") {
		t.Errorf("got %v", problems)
	}
}

func TestWhatOverridesTheDocumentIsSetAside(t *testing.T) {
	const network = "BGP_GLOBALS_AF_NETWORK|default|ipv4_unicast|10.1.0.11/32"
	others := rows{
		configdb.Metadata: {"frr_mgmt_framework_config": "true"}, configdb.BGPGlobals: {"local_asn": "65101"},
		firstNeighbour: {}, spines: {}, "ROUTE_MAP_SET|NOTHING": {}, "ROUTE_MAP|NOTHING|10": {"route_operation": "deny"},
		"PREFIX_SET|FEW": {"mode": "IPv4"},
	}
	for _, c := range []struct {
		key         string
		goes, stays fields
	}{
		{firstNeighbour, fields{"asn": "64900"}, fields{"name": "spine-1"}},
		{firstNeighbour, fields{"holdtime": "180", "keepalive": "60", "peer_type": "external"}, fields{"auth_password": "x"}},
		{firstNeighbour, fields{"bfd": "false", "capability_ext_nexthop": "false", "local_asn": "64512"}, nil},
		{firstFamily, fields{"route_map_in@": "NOTHING"}, fields{"admin_status": "up"}},
		{firstFamily, fields{"admin_status": "down", "prefix_list_out": "FEW", "weight": "7"}, fields{"max_prefix_limit": "1000"}},
		{spines, fields{"asn": "64900"}, fields{"name": "uplinks"}},
		{spinesFamily, fields{"filter_list_in": "FEW", "send_community": "none"}, nil},
		{configdb.BGPGlobals, fields{"default_shutdown": "true", "confed_id": "100"}, fields{"local_asn": "65101", "keepalive": "60"}},
		{configdb.BGPFamily, fields{"route_download_filter": "NOTHING"}, nil},
		{network, fields{"policy": "NOTHING"}, nil},
		{"ROUTE_MAP|UC_FABRIC_IN|10", fields{"route_operation": "deny"}, nil},
	} {
		before := leafWith(others, rows{c.key: c.goes.With(c.stays, nil)})
		target, problems, err := agent.Render(routedLeaf(""), before, configdb.Image{})
		if err != nil || !strings.Contains(fmt.Sprint(problems), c.key) {
			t.Errorf("%s is not named: %v, %v", c.key, problems, err)
		}
		for field := range c.goes.With(c.stays, nil) {
			if got := target[c.key][field]; got != c.stays[field] {
				t.Errorf("%s has %s %q, want %q", c.key, field, got, c.stays[field])
			}
		}
		givesBack(t, routedLeaf(""), before, configdb.Image{})
	}
}

// frrcfgd turns the deletion of these fields into commands that leave FRR without the group's value too.
func TestARowThatLosesAnOverrideIsMadeAgain(t *testing.T) {
	for _, c := range []struct {
		release           int
		key, field, value string
		remade            string
	}{
		{0, firstNeighbour, "asn", "64900", firstNeighbour},
		{0, firstFamily, "admin_status", "down", firstNeighbour},
		{202411, spinesFamily, "admin_status", "true", spines},
	} {
		image := configdb.Image{Release: c.release}
		running, _, _ := agent.Render(routedLeaf(""), leafWith(), image)
		running[c.key] = running[c.key].With(fields{c.field: c.value}, nil)
		plan, _, err := agent.Plan(routedLeaf(""), running, image)
		if err != nil || !plan.Lifted.Has(c.remade) || plan.Impact() != configdb.ResetsSessions {
			t.Errorf("%s %s: %v, %+v", c.key, c.field, err, plan)
		}
	}
}

func TestOldReleasesGetNoAdminStatusThatTheirModelForbids(t *testing.T) {
	foreign := rows{configdb.BGPGlobals: {"local_asn": "65101"}, "BGP_NEIGHBOR|default|fc00::2": {"asn": "65000"}}
	for _, c := range []struct {
		release           int
		before            rows
		status, byDefault string
	}{
		{202211, nil, "", "true"},
		{202411, nil, "", "true"},
		{202411, foreign, "true", ""},
		{202505, nil, "up", ""},
	} {
		target, problems, err := agent.Render(routedLeaf(""), leafWith(c.before), configdb.Image{Release: c.release})
		warned := strings.Contains(fmt.Sprint(problems), "config interface breakout")
		if err != nil || target[spinesFamily]["admin_status"] != c.status || target[configdb.BGPGlobals]["default_ipv4_unicast"] != c.byDefault || warned != (c.status == "true") {
			t.Errorf("%d: %v, %v, %v, %v", c.release, target[spinesFamily], target[configdb.BGPGlobals], problems, err)
		}
	}
}

func TestBFDThatTheFirewallWouldDropIsRefused(t *testing.T) {
	closed := leafWith(rows{
		"ACL_TABLE|SSH_ONLY":       {"type": "CTRLPLANE", "services@": "SSH"},
		"ACL_RULE|SSH_ONLY|RULE_1": {"PRIORITY": "9999", "SRC_IP": "192.0.2.0/24", "PACKET_ACTION": "ACCEPT"},
	})
	_, problems, err := agent.Render(routedLeaf(""), closed, configdb.Image{})
	if err == nil || !strings.Contains(fmt.Sprint(problems), "peer-groups[0].bfd: SONiC's firewall drops BFD: since ACL_TABLE|SSH_ONLY") {
		t.Errorf("got %v, %v", problems, err)
	}
	withoutBFD := strings.Replace(string(routedLeaf("")), "true", "false", 1)
	if _, problems, err := agent.Render([]byte(withoutBFD), closed, configdb.Image{}); err != nil {
		t.Errorf("without BFD: %v", problems)
	}
	closed["ACL_TABLE|LINKS"] = fields{"type": "CTRLPLANE", "services@": "ANY"}
	closed["ACL_RULE|LINKS|RULE_1"] = fields{"PRIORITY": "9999", "SRC_IPV6": "fe80::/64", "PACKET_ACTION": "ACCEPT"}
	if _, problems, err := agent.Render(routedLeaf(""), closed, configdb.Image{}); err != nil {
		t.Errorf("after the advice was followed: %v", problems)
	}
}

func TestWeightsAreClaimedOnlyWhereTheyArrive(t *testing.T) {
	for release, want := range map[int]string{202111: "no weight", 202311: "whole percentage", 202405: "whole percentage", 202411: ""} {
		_, problems, _ := agent.Render(routedLeaf(`"wcmp": "static", `), leafWith(), configdb.Image{Release: release})
		i := slices.IndexFunc(problems, func(p agent.Problem) bool {
			return strings.HasSuffix(p.Path, "wcmp") && strings.Contains(p.Reason, want)
		})
		if (i >= 0) != (want != "") {
			t.Errorf("%d: %v", release, problems)
		}
	}
}

// Each of these works when written to a running switch of that release, and not through its boot templates.
func TestRowsSuitEachReleasesBootPath(t *testing.T) {
	for release, mode := range map[int]string{202111: "separated", 202405: "separated", 202411: "separated", 202505: "unified"} {
		image := configdb.Image{Release: release}
		before := leafWith(rows{
			configdb.Metadata: {"docker_routing_config_mode": "unified"}, configdb.BGPGlobals: {"local_asn": "65101"},
			firstNeighbour: {}, firstFamily: {"admin_status": "up"},
		})
		target, _, err := agent.Render(routedLeaf(""), before, image)
		if got := target[configdb.Metadata]["docker_routing_config_mode"]; err != nil || got != mode {
			t.Errorf("%d: the mode is %q: %v", release, got, err)
		}
		if kept := target[firstFamily]["admin_status"] == "up"; kept != (release > 202411) { // the older templates make `no neighbor activate` of it
			t.Errorf("%d: the neighbour's family is %v", release, target[firstFamily])
		}
		_, problems, _ := agent.Render(routedLeaf(""), leafWith(rows{configdb.Metadata: {"docker_routing_config_mode": "split"}}), image)
		if !strings.Contains(fmt.Sprint(problems), "set it to "+mode) {
			t.Errorf("%d: the advice for split is %v", release, problems)
		}
	}
}

func TestWhatAnEarlierPushSettledStays(t *testing.T) {
	translate := func(db rows, running ...configdb.Rule) *document.Translation {
		facts := &configdb.Facts{DB: db, Ports: configdb.NewPorts(db, nil), Image: configdb.Image{Release: 202411}, Running: running}
		return document.Translate(routedLeaf(""), facts)
	}
	const shut = "BGP_NEIGHBOR|10.0.0.1"
	before := leafWith(rows{"INTERFACE|Ethernet0": {}, "INTERFACE|Ethernet0|10.0.0.0/31": {}, shut: {"admin_status": "down"}})
	if got := translate(before, configdb.Rule{Keys: []string{shut}, Aside: true}); got.Refused {
		t.Errorf("refused for a row that is no longer there: %v", got.Problems)
	}
	first := translate(leafWith()).Rules
	for _, c := range []struct {
		others  rows
		running []configdb.Rule
		want    string
	}{
		{rows{"BGP_NEIGHBOR|default|192.0.2.1": {}}, first, "true"},
		{rows{"BGP_NEIGHBOR|default|192.0.2.1": {}}, nil, ""},
		{rows{spines: {}}, nil, ""},
	} {
		before := leafWith(c.others)
		if got := configdb.Overlay(before, translate(before, c.running...).Rules)[configdb.BGPGlobals]["default_ipv4_unicast"]; got != c.want {
			t.Errorf("beside %v and after %d rules, default_ipv4_unicast is %q", c.others, len(c.running), got)
		}
	}
}
