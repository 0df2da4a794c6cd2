package document_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/tables"
)

func labModel(t *testing.T, flavour string) *configdb.Model {
	root := t.TempDir()
	if err := image.Build(root, image.Spec{Flavour: flavour}); err != nil {
		t.Fatal(err)
	}
	model, err := configdb.LoadModel(os.DirFS(root + "/" + image.ModelDir))
	if err != nil {
		t.Fatal(err)
	}
	return model
}

// onFlavour translates for four ports with the lab's skeletal models, and with an ASIC's capabilities unless they are nil.
func onFlavour(t *testing.T, flavour, text string, capabilities configdb.Fields) (*document.Translation, configdb.DB) {
	model, db := labModel(t, flavour), fourPorts()
	db["FEATURE|iccpd"], db[configdb.Metadata]["type"] = configdb.Fields{"state": "disabled"}, "LeafRouter"
	db["BUFFER_PROFILE|lossy"], db["BUFFER_QUEUE|Ethernet8|0-2"] = configdb.Fields{"size": "0"}, configdb.Fields{"profile": "lossy"}
	facts := &configdb.Facts{DB: db, Ports: configdb.NewPorts(db, nil), Image: configdb.Image{Model: model}}
	if capabilities != nil {
		facts.State = configdb.DB{configdb.SwitchCapability: capabilities}
	}
	got := document.Translate([]byte(text), facts)
	return got, configdb.Overlay(db, got.Rules)
}

// withVLAN returns a document whose VLAN 10 has port 3, a gateway and the given further ipv4 keys.
func withVLAN(ipv4, members string) string {
	return `{"interfaces": [{"vlan": {"id": 10}, "ethernet": [{"select-ports": ["3"]}], "ipv4": {` + ipv4 + `"subnet": [{"prefix": "10.5.0.1/24"}]}}],` +
		fabric(members)[1:]
}

const (
	pair     = `"lags": [{"id": 1, "select-ports": ["3-4"]}]`
	tenant   = underlay + `, "evpn": {"mtu": 9000, "vrfs": [{"name": "VrfRed", "vni": 5, "vlan": 50, "gateway-vlans": [10]}]}`
	trimming = `"trimming": {"select-ports": ["3"], "queues": [1], "dscp": 40}`
)

func TestFeatureProblems(t *testing.T) {
	group := func(address, port string) string {
		return fmt.Sprintf(`"multicast": {"igmp": {"static-mcast-groups": [{"address": %q, "egress-ports": [%q]}]}},`, address, port)
	}
	for _, c := range []struct {
		severity   jsondoc.Severity
		want, text string
	}{
		{jsondoc.Invalid, "already a member of PortChannel1", fabric(`"lags": [{"id": 1, "select-ports": ["3-4"]}, {"id": 2, "select-ports": ["4"]}]`)},
		{jsondoc.Invalid, "one speed and one MTU", fabric(pair + `, "ports": [{"select-ports": ["4"], "mtu": 1500}]`)},
		{jsondoc.Invalid, "at most the number of members", fabric(`"lags": [{"id": 1, "select-ports": ["3"], "min-links": 2}]`)},
		{jsondoc.Invalid, "sessions run on single ports", fabric(underlay + `, "lags": [{"id": 1, "select-ports": ["2"]}]`)},
		{jsondoc.Invalid, "the rest of its LAG", fabric(pair + `, "roce": [{"select-ports": ["3"]}, {"select-ports": ["4"]}]`)},
		{jsondoc.Invalid, "needs third-party.fabric.mclag", fabric(`"lags": [{"id": 1, "select-ports": ["3"], "mclag": true}]`)},
		{jsondoc.Invalid, "from 15 to 3600", fabric(`"mclag": {"source": "10.0.0.1", "peer": "10.0.0.2", "keepalive": 5, "session-timeout": 14}`)},
		{jsondoc.Invalid, "may mean a static trunk", `{"ethernet": [{"select-ports": ["3"], "trunk-group": 1}]}`},
		{jsondoc.Invalid, "needs third-party.fabric.bgp", fabric(`"evpn": {}`)},
		{jsondoc.Invalid, "at least 9150, not 9100", withVLAN("", underlay+`, "evpn": {"vnis": [{"vlan": 10, "vni": 5}]}`)},
		{jsondoc.Invalid, "VNI 5 is used already", withVLAN("", strings.Replace(tenant, `"vrfs"`, `"vnis": [{"vlan": 10, "vni": 5}], "vrfs"`, 1))},
		{jsondoc.Invalid, "a VLAN that interfaces defines", fabric(tenant)},
		{jsondoc.Invalid, "the switch has Vlan7 already", withVLAN("", strings.Replace(tenant, "50", "7", 1))},
		{jsondoc.Invalid, "Vrf followed by", withVLAN("", strings.Replace(tenant, "VrfRed", `VrfRed;reboot`, 1))},
		{jsondoc.Invalid, "gateway in the default VRF", withVLAN("", underlay+`, "evpn": {"mtu": 9000, "vnis": [{"vlan": 10, "vni": 5}]}`)},
		{jsondoc.Invalid, "multicast address outside", withVLAN(group("224.0.0.5", "3"), pair)},
		{jsondoc.Invalid, "Ethernet0: not in Vlan10", withVLAN(group("239.0.0.5", "1"), pair)},
		{jsondoc.Invalid, "one of in-port", fabric(`"hash": {"ecmp": {"fields": ["source"]}}`)},
		{jsondoc.Warning, "shares the hash seed 10", fabric(underlay + `, "hash": {}`)},
		{jsondoc.Warning, "shares the hash seed 25 with the other tier", fabric(underlay + `, "hash": {"device-type": "SpineRouter", "peer-device-type": "SpineRouter"}`)},
		{jsondoc.Invalid, "queue 3 is lossless", fabric(`"roce": [{"select-ports": ["3"]}],` + strings.Replace(trimming, "[1]", "[3]", 1))},
		{jsondoc.Invalid, "one port with a BGP session", withVLAN("", underlay+`, "pinning": [{"source": "10.5.0.2", "uplink": 4}]`)},
		{jsondoc.Invalid, "in a subnet of this switch", withVLAN("", underlay+`, "pinning": [{"source": "10.6.0.2", "uplink": 1}]`)},
		{jsondoc.Invalid, "which is trimmed itself", fabric(`"roce": [{"select-ports": ["3"]}],` + strings.Replace(trimming, "40", "8", 1))},
		{jsondoc.Invalid, "not one of this one's", fabric(underlay + `, "mclag": {"source": "10.1.0.12", "peer": "10.1.0.11"}`)},
		{jsondoc.Invalid, "a tenant is on Ethernet8 too", strings.Replace(withVLAN("", underlay+`, "evpn": {"mtu": 9000, "vnis": [{"vlan": 20, "vni": 5}]},
			"pinning": [{"source": "10.5.0.2", "uplink": 1}]`), `[{"vlan": {`, `[{"vlan": {"id": 20}, "ethernet": [{"select-ports": ["3"], "vlan-tag": "tagged"}]}, {"vlan": {`, 1)},
		{jsondoc.Unsupported, "send CNPs itself", fabric(`"roce": [{"select-ports": ["3"], "fast-cnp": true}]`)},
	} {
		got, _ := onFlavour(t, image.Extended, c.text, nil)
		if !strings.Contains(fmt.Sprint(got.With(c.severity)), c.want) || got.Refused != (c.severity == jsondoc.Invalid) {
			t.Errorf("%s\ngot %v, want %s %q", c.text, got.Problems, c.severity, c.want)
		}
	}
}

func TestFeatureRows(t *testing.T) {
	hashing := configdb.Fields{"ECMP_HASH_CAPABLE": "true", "HASH|NATIVE_HASH_FIELD_LIST": "SRC_IP,DST_IP"}
	for name, c := range map[string]struct {
		flavour, text string
		capabilities  configdb.Fields
		// Each is a key, then any field=value. A key after ! must be absent.
		rows []string
	}{
		"a member stands for its LAG, and RoCE follows": {image.Stock, withVLAN("", pair+`, "roce": [{"select-ports": ["3"]}]`), nil, []string{
			"VLAN_MEMBER|Vlan10|PortChannel1", "!VLAN_MEMBER|Vlan10|Ethernet8", "PORT_QOS_MAP|Ethernet12 pfc_enable=3,4", "!PORT_QOS_MAP|PortChannel1",
		}},
		"a LAG takes its ports from their old roles": {image.Stock, fabric(`"lags": [{"id": 1, "select-ports": ["1-2"]}], "ports": [{"select-ports": ["portchannel1"], "mtu": 4200}]`), nil, []string{
			"PORTCHANNEL|PortChannel1 mtu=4200", "!INTERFACE|Ethernet0", "!BGP_NEIGHBOR|10.0.0.1", "!VLAN_MEMBER|Vlan7|Ethernet4",
		}},
		"a static trunk forms no loop": {
			image.Stock, `{"ethernet": [{"select-ports": ["3-4"], "trunk-group": 1, "lacp-config": {"lacp-enable": false}}],` + withVLAN("", `"role": "leaf"`)[1:], nil,
			[]string{"VLAN|Vlan10", "!PORTCHANNEL|PortChannel1", "!VLAN_MEMBER|Vlan10|Ethernet8", "!VLAN_MEMBER|Vlan10|PortChannel1"},
		},
		"a tenant's subnet stays out of the underlay": {image.Stock, withVLAN("", tenant), nil, []string{
			"VLAN_INTERFACE|Vlan10 vrf_name=VrfRed", "VRF|VrfRed vni=5", "!BGP_GLOBALS_AF_NETWORK|default|ipv4_unicast|10.5.0.0/24",
		}},
		"tenants may reuse the switch's addresses": {image.Stock, strings.Replace(withVLAN("", tenant), "10.5.0.1", "10.1.0.1", 1), nil, []string{
			"VLAN_INTERFACE|Vlan10|10.1.0.1/24",
		}},
		"either spelling of a hash field": {image.Stock, fabric(`"hash": {"ecmp": {"fields": ["SRC_IP", "dst-ip"]}}`), hashing, []string{
			"SWITCH_HASH|GLOBAL ecmp_hash@=SRC_IP,DST_IP lag_hash@= ecmp_hash_algorithm=",
		}},
		"a field that the ASIC lacks": {image.Stock, fabric(`"hash": {"ecmp": {"fields": ["src-ip", "in-port"]}}`), hashing, []string{"!SWITCH_HASH|GLOBAL"}},
		"a queue pair that it lacks":  {image.Extended, fabric(`"hash": {"ecmp": {"queue-pair": true}}`), hashing, []string{"!SWITCH_HASH|GLOBAL"}},
		"trimming that it cannot do":  {image.Extended, fabric(trimming), hashing, []string{"!SWITCH_TRIMMING|GLOBAL", "BUFFER_QUEUE|Ethernet8|0-2"}},
		"trimming one queue of a range": {image.Stock, fabric(trimming), nil, []string{
			"!BUFFER_QUEUE|Ethernet8|0-2", "BUFFER_QUEUE|Ethernet8|0 profile=lossy", "BUFFER_QUEUE|Ethernet8|1 profile=trim_lossy",
			"BUFFER_QUEUE|Ethernet8|2 profile=lossy", "BUFFER_PROFILE|trim_lossy size=0 packet_discard_action=trim", "BUFFER_PROFILE|lossy packet_discard_action=",
		}},
	} {
		got, db := onFlavour(t, c.flavour, c.text, c.capabilities)
		for _, row := range c.rows {
			words := strings.Fields(row)
			key, absent := strings.CutPrefix(words[0], "!")
			wrong := slices.ContainsFunc(words[1:], func(pair string) bool {
				field, value, _ := strings.Cut(pair, "=")
				return db[key][field] != value
			})
			if got.Refused || db.Has(key) == absent || wrong {
				t.Errorf("%s: want %s, got %v; problems %v", name, row, db[key], got.Problems)
			}
		}
	}
}

func TestBesideHandMadeRows(t *testing.T) {
	lag := configdb.DB{
		"PORTCHANNEL|PortChannel1":                  {"admin_status": "up", "mtu": "9100", "min_links": "1", "fast_rate": "false"},
		"PORTCHANNEL_MEMBER|PortChannel1|Ethernet8": {}, "PORTCHANNEL_MEMBER|PortChannel1|Ethernet12": {},
	}
	for _, c := range []struct {
		rows       configdb.DB
		text, want string // a part of a problem, or else every row changed but those of PORT
	}{
		{lag, fabric(pair), "changes []"},
		{lag, fabric(`"lags": [{"id": 1, "select-ports": ["3"]}]`), "changes [PORTCHANNEL_MEMBER|PortChannel1|Ethernet12]"},
		{lag, fabric(`"ports": [{"select-ports": ["3"], "mtu": 4200}]`), "takes the MTU of PortChannel1"},
		{configdb.DB{"ACL_TABLE|MINE": {"ports@": "Ethernet0,Ethernet8"}}, fabric(pair), "Ethernet8 is bound to ACL_TABLE|MINE"},
		{configdb.DB{"VLAN_SUB_INTERFACE|Eth8.10": {}}, fabric(pair), "Ethernet8 has VLAN_SUB_INTERFACE|Eth8.10"},
		{configdb.DB{"VRF|VrfOld": {"vni": "5"}}, withVLAN("", tenant), "VRF|VrfOld, which the agent did not write, has this VNI"},
		{configdb.DB{"VXLAN_TUNNEL|old": {}}, withVLAN("", tenant), "SONiC has one VTEP"},
	} {
		db := fourPorts()
		maps.Copy(db, c.rows)
		model := labModel(t, image.Stock)
		got := document.Translate([]byte(c.text), &configdb.Facts{DB: db, Ports: configdb.NewPorts(db, nil), Image: configdb.Image{Model: model}})
		var changed []string
		for _, change := range configdb.Diff(db, configdb.Overlay(db, got.Rules)) {
			if configdb.Table(change.Key) != "PORT" {
				changed = append(changed, change.Key)
			}
		}
		if said := fmt.Sprint(got.Problems, " changes ", changed); !strings.Contains(said, c.want) || (got.Refused && strings.HasPrefix(c.want, "changes")) {
			t.Errorf("%s\ngot %s, want %s", c.text, said, c.want)
		}
	}
}

func TestALAGOutlivesTheBreakoutOfAMember(t *testing.T) {
	db := fourPorts()
	cages := configdb.NewPorts(db, nil).Cages
	db["PORT|Ethernet8"]["speed"], db["PORT|Ethernet10"] = "50000", configdb.Fields{"index": "2", "speed": "50000"}
	got := document.Translate([]byte(fabric(pair)), &configdb.Facts{DB: db, Ports: configdb.NewPorts(db, cages)})
	if members := configdb.Overlay(db, got.Rules).Keys("PORTCHANNEL_MEMBER"); got.Refused || fmt.Sprint(members) != "[PORTCHANNEL_MEMBER|PortChannel1|Ethernet12]" {
		t.Errorf("members %v, problems %v", members, got.Problems)
	}
}

func TestRemakingALAGLeavesACLsInForce(t *testing.T) {
	_, live := onFlavour(t, image.Stock, fabric(pair), nil)
	_, target := onFlavour(t, image.Stock, fabric(strings.Replace(pair, `"id"`, `"fast-rate": true, "id"`, 1)), nil)
	live["ACL_TABLE|MINE"] = configdb.Fields{"ports@": "PortChannel1,Ethernet0"}
	target["ACL_TABLE|MINE"] = live["ACL_TABLE|MINE"]
	if lifted := tables.Kinds.Plan(live, target, configdb.Diff(live, target), configdb.PlanOptions{}).Lifted; len(lifted) != 3 || lifted.Has("ACL_TABLE|MINE") {
		t.Errorf("want the LAG and its two members made anew, got %v", lifted)
	}
}

func TestAVRFLosesItsVNIFirst(t *testing.T) {
	_, live := onFlavour(t, image.Stock, withVLAN("", tenant), nil)
	for _, text := range []string{strings.Replace(tenant, `"vni": 5`, `"vni": 6`, 1), strings.Replace(tenant, "65101", "65102", 1), underlay} {
		_, target := onFlavour(t, image.Stock, withVLAN("", text), nil)
		first := tables.Kinds.Plan(live, target, configdb.Diff(live, target), configdb.PlanOptions{}).Stages[0].Changes
		if len(first) != 1 || first[0].Key != "VRF|VrfRed" || first[0].New["vni"] != "0" {
			t.Errorf("%s: the plan begins with %v", text, first)
		}
	}
}
