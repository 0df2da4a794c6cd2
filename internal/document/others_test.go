package document_test

import (
	"fmt"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/tables"
)

func TestRowsThatDependOnAnAddress(t *testing.T) {
	// The underlay takes 10.9.0.11 from the loopback, and 10.0.0.0/31 from the first port.
	with := func(key string, row configdb.Fields) configdb.DB {
		return configdb.DB{"LOOPBACK_INTERFACE|Loopback0|10.9.0.11/32": {}, key: row}
	}
	cases := map[string]portCase{}
	for key, row := range (configdb.DB{
		"VXLAN_TUNNEL|vtep":                        {"src_ip": "10.9.0.11"},
		"STATIC_ROUTE|default|198.51.100.0/24":     {"nexthop": "10.0.0.1"},
		"STATIC_ROUTE|198.51.100.0/24":             {"nexthop": "192.168.0.1,10.0.0.1"},
		"MIRROR_SESSION|everflow":                  {"src_ip": "10.9.0.11", "dst_ip": "203.0.113.1"},
		"SYSLOG_SERVER|203.0.113.1":                {"source": "10.9.0.11", "vrf": "default"},
		"SNMP_AGENT_ADDRESS_CONFIG|10.9.0.11|161|": {},
		"TUNNEL|MuxTunnel0":                        {"dst_ip": "10.9.0.11"},
		"NEIGH|Ethernet0|10.0.0.1":                 {"neigh": "02:00:00:00:00:01"},
		"ACL_RULE|t|r":                             {"PACKET_ACTION": "REDIRECT:10.0.0.1@Ethernet0"},
		"NTP|global":                               {"src_intf": "Ethernet0"},
		"BGP_NEIGHBOR|default|10.9.0.12":           {"local_addr": "10.9.0.11"},
		"A_VENDORS_TABLE|x":                        {"source_ip": "10.0.0.0"},
	}) {
		cases[key] = portCase{rows: with(key, row), text: fabric(underlay), refusal: "but " + key + ", which the agent did not write, depends on it"}
	}
	vtep, route := with("VXLAN_TUNNEL|vtep", configdb.Fields{"src_ip": "10.9.0.11"}), with("STATIC_ROUTE|default|0.0.0.0/0", configdb.Fields{"nexthop": "10.0.0.1"})
	moved := func(prefix string) string {
		return whole(strings.Replace(inVLAN(`"1"`, ""), "10.5.0.1/24", prefix, 1), "")
	}
	cases["the address stays"] = portCase{rows: vtep, text: fabric(strings.Replace(underlay, "10.1.0.11", "10.9.0.11", 1))}
	cases["the subnet moves to a VLAN"] = portCase{rows: route, text: moved("10.0.0.0/31")}
	cases["the next hop becomes ours"] = portCase{rows: route, text: moved("10.0.0.1/31"), refusal: "INTERFACE|Ethernet0|10.0.0.0/31 would be removed"}
	cases["a route's interface"] = portCase{rows: with("STATIC_ROUTE|::/0", configdb.Fields{"ifname": "Ethernet0"}), text: moved("10.5.0.1/24"), refusal: "(ifname Ethernet0)"}
	cases["another VRF's route"] = portCase{rows: with("STATIC_ROUTE|VrfRed|0.0.0.0/0", configdb.Fields{"nexthop": "10.0.0.1"}), text: fabric(underlay)}
	cases["an ACL only matches"] = portCase{rows: with("ACL_RULE|t|r", configdb.Fields{"src_ip": "10.9.0.11/32"}), text: fabric(underlay)}
	cases["bgpcfgd stops anyway"] = portCase{rows: with("BGP_PEER_RANGE|r", configdb.Fields{"src_address": "10.9.0.11"}), text: fabric(underlay)}
	cases["a server"] = portCase{rows: with("NTP_SERVER|10.0.0.1", configdb.Fields{}), text: fabric(underlay), warning: "NTP_SERVER|10.0.0.1"}
	cases["take-over"] = portCase{
		rows: with("BGP_NEIGHBOR|default|10.9.0.12", configdb.Fields{"local_addr": "10.9.0.11"}), text: fabric(strings.Replace(underlay, `"asn"`, `"take-over": true, "asn"`, 1)),
	}
	runCases(t, cases)
}

func TestGivingBackAnAddressThatOthersBuiltOn(t *testing.T) {
	running, live := translate(whole(inVLAN(`"3"`, ""), ""), configdb.Image{})
	live["STATIC_ROUTE|default|10.7.0.0/16"] = configdb.Fields{"nexthop": "10.5.0.9"}
	target := tables.Kinds.Baseline(live, configdb.Take(fourPorts(), running.Rules, nil))
	said := fmt.Sprint((&document.Translation{}).Dependants(live, target, true))
	if !strings.Contains(said, "VLAN_INTERFACE|Vlan10|10.5.0.1/24 would be removed, but STATIC_ROUTE|default|10.7.0.0/16") {
		t.Error(said)
	}
}

func TestExclusiveUsesAgainstEachRole(t *testing.T) {
	const lag = `"lags": [{"id": 1, "select-ports": ["3"]}]`
	roles := map[string]string{
		"vlan":    whole(inVLAN(`"3"`, ""), ""),
		"lag":     fabric(lag),
		"routed":  `{"interfaces": [{"ethernet": [{"select-ports": ["3"]}], "ipv4": {"subnet": [{"prefix": "10.5.0.0/31"}]}}]}`,
		"bgp":     fabric(strings.Replace(underlay, "1-2", "3", 1)),
		"tuned":   fabric(`"ports": [{"select-ports": ["3"], "mtu": 9000}]`),
		"bundled": whole(inVLAN(`"PortChannel1"`, ""), lag),
	}
	for _, use := range []struct {
		key      string
		row      configdb.Fields
		rulesOut string
	}{
		{"MIRROR_SESSION|tap", configdb.Fields{"src_port": "Ethernet12", "dst_port": "Ethernet8"}, "vlan lag routed bgp bundled"},
		{"MIRROR_SESSION|source", configdb.Fields{"src_port": "Ethernet8", "dst_port": "Ethernet12"}, ""},
		{"VLAN_SUB_INTERFACE|Ethernet8.10", configdb.Fields{}, "vlan lag bundled"},
		{"VLAN_SUB_INTERFACE|Eth8.10", configdb.Fields{"vlan": "10"}, "vlan lag bundled"},
		{"VLAN_SUB_INTERFACE|Po1.10", configdb.Fields{"vlan": "10"}, "bundled"},
		{"ACL_TABLE|t", configdb.Fields{"ports@": "Ethernet0,Ethernet8"}, "lag bundled"},
		{"PBH_TABLE|t", configdb.Fields{"interface_list@": "Ethernet8"}, "lag bundled"},
		{"PORT|Ethernet8", configdb.Fields{"tpid": "0x9200"}, "lag bundled"},
	} {
		for role, text := range roles {
			c := portCase{rows: configdb.DB{use.key: use.row}, text: text}
			if strings.Contains(use.rulesOut, role) {
				c.refusal = use.key
			}
			t.Run(use.key+" "+role, func(t *testing.T) { c.run(t) })
		}
	}
	portCase{rows: configdb.DB{"MIRROR_SESSION|tap": {"dst_port": "Ethernet8"}}, running: true, text: roles["vlan"], warning: "MIRROR_SESSION|tap"}.run(t)
}

func TestFieldsThatRepeatARoleFollowIt(t *testing.T) {
	listed := func(field, members string) configdb.DB { return configdb.DB{"VLAN|Vlan7": {field: members}} }
	second, withMode := whole(inVLAN(`"2"`, ""), ""), portModel(t, "leaf mode;")
	plain := func(tag string) string {
		return `{"interfaces": [{"vlan": {"id": 7}, "ethernet": [{"select-ports": ["1"], "vlan-tag": "` + tag + `"}]}]}`
	}
	runCases(t, map[string]portCase{
		"the last member leaves": {rows: listed("members@", "Ethernet4"), text: second, want: []string{"VLAN|Vlan7 members@=", "VLAN|Vlan7 vlanid=7"}},
		"one of two leaves":      {rows: listed("members@", "Ethernet4,Ethernet12"), text: fabric(underlay), want: []string{"VLAN|Vlan7 members@=Ethernet12"}},
		"a list as plain text":   {rows: listed("members", "Ethernet12,Ethernet4"), text: second, want: []string{"VLAN|Vlan7 members=Ethernet12"}},
		"one joins, unmodelled":  {rows: listed("members@", "Ethernet4"), image: withMode, text: plain("tagged"), want: []string{"VLAN|Vlan7 members@=Ethernet4,Ethernet0"}},
		"no list is made":        {text: plain("tagged"), want: []string{"VLAN|Vlan7 members@=", "VLAN|Vlan7 members=", "PORT|Ethernet0 mode="}},
		"a LAG's list": {
			rows: configdb.DB{"PORTCHANNEL|PortChannel9": {"members@": "Ethernet8,Ethernet12"}, "PORTCHANNEL_MEMBER|PortChannel9|Ethernet8": {}},
			text: whole(inVLAN(`"3"`, ""), ""), want: []string{"PORTCHANNEL|PortChannel9 members@=Ethernet12"},
		},
		"routed becomes access": {rows: first("mode", "routed"), image: withMode, text: plain("un-tagged"), want: []string{"PORT|Ethernet0 mode=access"}},
		"access becomes trunk":  {rows: first("mode", "access"), image: withMode, text: plain("tagged"), want: []string{"PORT|Ethernet0 mode=trunk"}},
		"trunk becomes routed":  {rows: first("mode", "trunk"), text: fabric(underlay), want: []string{"PORT|Ethernet0 mode=routed"}},
	})
}

func TestAVLANWhoseListWasAmendedCanStillBeDeleted(t *testing.T) {
	got, live := portCase{rows: configdb.DB{"VLAN|Vlan7": {"members@": "Ethernet4,Ethernet12"}}, text: fabric(underlay)}.run(t)
	base := fourPorts()
	base["VLAN|Vlan7"]["members@"] = "Ethernet4,Ethernet12"
	delete(live, "VLAN|Vlan7")
	if after := configdb.Overlay(tables.Kinds.Baseline(live, configdb.Take(base, got.Rules, nil)), got.Rules); after.Has("VLAN|Vlan7") {
		t.Errorf("it came back as %v", after["VLAN|Vlan7"])
	}
}
