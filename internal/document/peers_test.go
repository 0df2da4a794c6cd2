package document_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
)

// numbered is a bgp section for the switch of underBgpcfgd or underFrrcfgd, with more members for the section, its group and its peer.
func numbered(section, group, peer string) string {
	return `{"interfaces": [{"ethernet": [{"select-ports": ["1"]}], "ipv4": {"subnet": [{"prefix": "10.0.0.0/31"}]}}],
"third-party": {"fabric": {"version": 1, "bgp": {"asn": 65101, "loopback": "10.1.0.11"` + section + `,
"peer-groups": [{"name": "UP"` + group + `}], "peers": [{"address": "10.0.0.1", "asn": 65200, "group": "UP"` + peer + `}]}}}}`
}

func underBgpcfgd() configdb.DB {
	db := fourPorts()
	delete(db, "BGP_NEIGHBOR|10.0.0.99")
	db[configdb.Metadata]["bgp_asn"], db["PORT|Ethernet0"]["admin_status"] = "65101", "up"
	db["LOOPBACK_INTERFACE|Loopback0|10.1.0.11/32"] = configdb.Fields{}
	return db
}

func underFrrcfgd() configdb.DB {
	db := underBgpcfgd()
	delete(db, "BGP_NEIGHBOR|10.0.0.1")
	maps.Copy(db[configdb.Metadata], configdb.Fields{"frr_mgmt_framework_config": "true", "docker_routing_config_mode": "unified"})
	maps.Copy(db, configdb.DB{
		configdb.BGPGlobals:                         {"local_asn": "65101", "router_id": "192.0.2.1"},
		"BGP_PEER_GROUP|default|UP":                 {"asn": "65200", "auth_password": "hunter2"},
		"BGP_PEER_GROUP_AF|default|UP|ipv4_unicast": {"admin_status": "up", "prefix_list_in": "MINE", "route_map_out@": "OUT"},
		"BGP_NEIGHBOR|default|10.0.0.1":             {"peer_group_name": "UP"},
		"PREFIX_SET|MINE":                           {"mode": "IPv4"},
		"PREFIX|MINE|10|10.0.0.0/8|8..24":           {"action": "permit"},
		"ROUTE_MAP_SET|OUT":                         {},
		"ROUTE_MAP|OUT|10":                          {"route_operation": "deny"},
	})
	return db
}

func TestMistakesInPeersAreNamed(t *testing.T) {
	with := func(old, replacement string) string {
		return strings.Replace(numbered("", "", ""), old, replacement, 1)
	}
	for text, want := range map[string]string{
		with(`"10.0.0.1"`, `"10.0.0.0"`):                               "10.0.0.0 is this switch's own address on Ethernet0",
		with(`"10.0.0.1"`, `"10.0.0.1/31"`):                            "without a length",
		with(`"10.0.0.1"`, `"10.7.0.1"`):                               "10.7.0.1 is in no subnet of this switch",
		with(`"group": "UP"`, `"group": "up"`):                         `peers[0].group: found "up", expected the name of an entry of peer-groups`,
		with(`, "group": "UP"`, ``):                                    "select-ports: is missing, and no entry of peers names this group",
		numbered("", "", `}, {"address": "10.0.0.1", "asn": 1`):        "10.0.0.1 is named twice",
		numbered("", "", `, "description": "x' -c 'no router bgp"`):    "without quotes",
		numbered("", `, "password": "hunter2 x"`, ""):                  "password: expected 1 to 80 letters",
		numbered("", `, "password": "(redacted)"`, ""):                 "needs it written in again",
		numbered("", `, "accept": ["10.0.0.1/8"]`, ""):                 `accept[0]: found "10.0.0.1/8", expected an IPv4 or IPv6 network`,
		numbered("", `, "accept": [{"prefix": "::/8", "le": 7}]`, ""):  "accept[0].le: found 7",
		numbered("", `, "accept": [{"prefix": "::/8", "ge": 9}]`, ""):  "accept[0].ge",
		numbered("", `, "accept": []`, ""):                             "accept: is empty",
		numbered("", `, "max-prefix": 0`, ""):                          "max-prefix: found 0",
		numbered(`, "networks": ["10.0.0.0/8", "everything"]`, "", ""): "networks[1]",
	} {
		found := fmt.Sprint(render(text, factsOf(underBgpcfgd())).errors())
		if !strings.Contains(found, want) || strings.Contains(found, "hunter2") {
			t.Errorf("got %s, want %q", found, want)
		}
	}
}

func TestTheModeChangesOnlyForWhatBgpcfgdCannotDo(t *testing.T) {
	plain := numbered("", "", "")
	for text, need := range map[string]string{
		plain:                                               "",
		numbered("", `, "keepalive": 5`, ""):                "",
		numbered("", "", `, "enabled": false`):              "",
		numbered(`, "networks": ["fc00::/64"]`, "", ""):     "",
		numbered(`, "networks": ["10.5.0.0/16"]`, "", ""):   "cannot begin to advertise 10.5.0.0/16",
		numbered("", `, "bfd": true`, ""):                   "cannot configure BFD",
		numbered("", `, "password": "x"`, ""):               "cannot configure TCP-MD5",
		numbered("", `, "advertise": ["10.0.0.0/8"]`, ""):   "cannot configure a group's prefix lists",
		numbered("", `, "select-ports": ["3"]`, ""):         "cannot configure unnumbered sessions",
		numbered(`, "wcmp": "static"`, "", ""):              "cannot give a port route maps",
		strings.Replace(plain, "65101", "65102", 1):         "cannot change the AS number",
		strings.Replace(plain, "10.1.0.11", "10.1.0.12", 1): "cannot change the loopback",
	} {
		o := accepted(t, text, factsOf(underBgpcfgd()))
		stays := bgp.Mode(o.rows) == bgp.Bgpcfgd
		if stays != (need == "") || stays != o.rows.Has("BGP_NEIGHBOR|10.0.0.1") || !strings.Contains(fmt.Sprint(o.Problems), need) {
			t.Errorf("%s: the mode is %s, and the problems are %v", text, bgp.Mode(o.rows), o.Problems)
		}
	}
}

func TestAdoptedRowsChangeOnlyAsTheDocumentStates(t *testing.T) {
	const adopt, family = `, "adopt": true`, "BGP_PEER_GROUP_AF|default|UP|ipv4_unicast"
	for text, want := range map[string]string{
		numbered(adopt, "", ""): "",
		numbered(adopt, `, "accept": [{"prefix": "10.0.0.0/8", "le": 24}]`, ""): "",
		numbered(adopt, `, "password": "hunter3"`, ""):                          "",
		numbered(adopt, `, "max-prefix": 9`, ""):                                family + " [max_prefix_limit];",
		numbered(adopt, "", `, "enabled": false`):                               "BGP_NEIGHBOR|default|10.0.0.1 [admin_status];",
		numbered(adopt, `, "accept": ["10.0.0.0/8"]`, ""): family +
			" [prefix_list_in];PREFIX_SET|UC_UP_IN_v4 [mode];PREFIX|UC_UP_IN_v4|10.0.0.0/8|exact [action];",
		// A list of the other family lets nothing of this one pass.
		numbered(adopt, `, "accept": ["fc00::/7"]`, ""): family +
			" [prefix_list_in];PREFIX_SET|UC_UP_IN_NONE_v4 [mode];PREFIX|UC_UP_IN_NONE_v4|0.0.0.0/0|0..32 [action];",
	} {
		changes, found := configdb.Diff(underFrrcfgd(), accepted(t, text, factsOf(underFrrcfgd())).rows), ""
		slices.SortFunc(changes, func(a, b configdb.Change) int { return strings.Compare(a.Key, b.Key) })
		for _, c := range changes {
			found += fmt.Sprint(c.Key, " ", c.Fields(), ";")
		}
		if found != want {
			t.Errorf("%s\ngot  %s\nwant %s", text, found, want)
		}
	}
}

func TestAnAdoptedGroupIsNeverOpenedUp(t *testing.T) {
	const adopt, ipv4, ipv6 = `, "adopt": true`, "BGP_PEER_GROUP_AF|default|UP|ipv4_unicast", "BGP_PEER_GROUP_AF|default|UP|ipv6_unicast"
	db := underFrrcfgd()
	db["INTERFACE|Ethernet4"], db["INTERFACE|Ethernet4|fc00::1/126"] = configdb.Fields{}, configdb.Fields{}
	db[ipv4]["max_prefix_warning_only"] = "true"
	secondPeer := numbered(adopt, "", `}, {"address": "fc00::2", "asn": 65200, "group": "UP"`)
	for text, want := range map[string]string{
		secondPeer:                               "the switch's own group has no ipv6_unicast",
		numbered(adopt, `, "max-prefix": 9`, ""): "has max_prefix_warning_only",
	} {
		if found := fmt.Sprint(render(text, factsOf(db)).errors()); !strings.Contains(found, want) {
			t.Errorf("got %s, want %q", found, want)
		}
	}

	db["BGP_NEIGHBOR|default|fc00::2"] = configdb.Fields{"peer_group_name": "UP"}
	if changes := configdb.Diff(db, accepted(t, secondPeer, factsOf(db)).rows); len(changes) > 0 {
		t.Errorf("a peer that is in the group already changes %v", changes)
	}

	db[ipv6] = configdb.Fields{"admin_status": "up"}
	rows := accepted(t, numbered(adopt, `, "accept": ["10.0.0.0/8"]`, ""), factsOf(db)).rows
	if rows[ipv6]["prefix_list_in"] != "UC_UP_IN_NONE_v6" {
		t.Errorf("the group's other family is %v", rows[ipv6])
	}
}

func TestTheSwitchsOwnRouteMapIsNeverBypassed(t *testing.T) {
	db := underFrrcfgd()
	rules := accepted(t, numbered(`, "adopt": true`, "", ""), factsOf(db)).Rules
	drained := configdb.Overlay(db, bgp.Drain{Ports: []string{"Ethernet0"}}.Apply(rules, db))
	for _, clause := range []string{"1", "1000"} {
		if row := drained["ROUTE_MAP|UC_PORT_Ethernet0_OUT|"+clause]; row["call_route_map"] != "OUT" {
			t.Errorf("clause %s is %v", clause, row)
		}
	}
	found := fmt.Sprint(render(numbered(`, "adopt": true, "wcmp": "static"`, "", ""), factsOf(db)).errors())
	if !strings.Contains(found, "own route map OUT, which the weights would bypass") {
		t.Errorf("got %s", found)
	}
}

func TestImportLeavesOutWhatItWouldChangeAndEverySecret(t *testing.T) {
	db := underFrrcfgd()
	maps.Copy(db, configdb.DB{
		"VRF|VrfRed": {}, "INTERFACE|Ethernet8": {"vrf_name": "VrfRed"}, "INTERFACE|Ethernet8|10.9.0.0/31": {},
		"BGP_NEIGHBOR|default|Vlan7": {"peer_group_name": "UP"},
		"SNMP_COMMUNITY|hunter2":     {"TYPE": "RO"},
	})
	text, notes, err := document.Import(configdb.Facts{DB: db})
	all := string(text) + strings.Join(notes, "\n")
	for _, want := range []string{`"asn": 65200`, `"le": 24`, "Ethernet8: left out, since a document would change", "BGP_NEIGHBOR|default|Vlan7: left out", "auth_password"} {
		if err != nil || !strings.Contains(all, want) || strings.Contains(all, "hunter2") {
			t.Errorf("%v: want %q in\n%s", err, want, all)
		}
	}
	if changes := configdb.Diff(db, accepted(t, string(text), factsOf(db)).rows); len(changes) > 0 {
		t.Errorf("it changes %v", changes)
	}
}
