package document_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/tables"
	"ucentral-agent/internal/testenv"
)

// fourPorts has a factory /31 with its neighbour on port 1, a VLAN on port 2, and a management address.
func fourPorts() configdb.DB {
	db := configdb.DB{
		configdb.Metadata:                          {"hostname": "sonic"},
		"MGMT_INTERFACE|eth0|192.168.0.5/24":       {},
		"INTERFACE|Ethernet0":                      {},
		"INTERFACE|Ethernet0|10.0.0.0/31":          {},
		"BGP_NEIGHBOR|10.0.0.1":                    {"asn": "65200"},
		"BGP_NEIGHBOR|10.0.0.99":                   {"asn": "65200"},
		"VLAN|Vlan7":                               {"vlanid": "7"},
		"VLAN_MEMBER|Vlan7|Ethernet4":              {"tagging_mode": "untagged"},
		"BUFFER_POOL|ingress_lossless_pool":        {"size": "32000000", "mode": "dynamic", "type": "ingress"},
		"CABLE_LENGTH|AZURE":                       {"Ethernet0": "5m", "Ethernet4": "5m", "Ethernet8": "5m", "Ethernet12": "5m"},
		"LOOPBACK_INTERFACE|Loopback0":             {},
		"LOOPBACK_INTERFACE|Loopback0|fc00::1/128": {},
	}
	for i := range 4 {
		db[fmt.Sprint("PORT|Ethernet", 4*i)] = configdb.Fields{"index": fmt.Sprint(i), "alias": fmt.Sprint("etp", i+1), "speed": "100000", "lanes": "0,1,2,3"}
	}
	return db
}

func translate(text string, image configdb.Image) (*document.Translation, configdb.DB) {
	db := fourPorts()
	t := document.Translate([]byte(text), &configdb.Facts{DB: db, Ports: configdb.NewPorts(db, nil), Image: image})
	return t, configdb.Overlay(db, t.Rules)
}

func fabric(members string) string {
	return `{"third-party": {"fabric": {"version": 1, ` + members + `}}}`
}

const underlay = `"bgp": {"asn": 65101, "loopback": "10.1.0.11", "peer-groups": [{"name": "UP", "select-ports": ["1-2"]}]}`

func TestRefusalsNamePathAndCause(t *testing.T) {
	vlan := func(id int, port, prefix string) string {
		return fmt.Sprintf(`{"vlan": {"id": %d}, "ethernet": [{"select-ports": [%q]}], "ipv4": {"subnet": [{"prefix": %q}]}}`, id, port, prefix)
	}
	interfaces := func(entries ...string) string { return `{"interfaces": [` + strings.Join(entries, ",") + `]}` }
	for text, want := range map[string]string{
		`[]`:                                                       "found a list, expected a JSON object",
		`{"Third-Party": {}}`:                                      `did you mean "third-party"`,
		`{"third-party": {"Fabric": {}}}`:                          `did you mean "fabric"`,
		`{"third-party": {"fabric": {}}}`:                          "third-party.fabric.version: is required",
		`{"unit": {"hostname": "a b;c"}}`:                          `unit.hostname: found "a b;c"`,
		`{"strict": true, "radios": [{}]}`:                         "radios: this agent does not configure it",
		fabric(`"rocee": []`):                                      `unknown key; did you mean "roce"`,
		fabric(`"ports": [{"mtu": 9100}]`):                         "ports[0].select-ports: is required",
		fabric(`"ports": [{"select-ports": ["4-5"]}]`):             `"4-5" matches no port`,
		fabric(`"ports": [{"select-ports": ["1"], "speed": 400}]`): "found 400, expected a speed in Mb/s",
		fabric(`"ports": [{"select-ports": ["1"], "description": "\u001b[2J"}]`):                                        "expected printable text",
		fabric(strings.Replace(underlay, "UP", `UP\nno router bgp`, 1)):                                                 "peer-groups[0].name: found",
		fabric(strings.Replace(underlay, "UP", "Ethernet0", 1)):                                                         "not a port's",
		fabric(strings.Replace(underlay, "10.1.0.11", "10.1.0.11/24", 1)):                                               "expected a /32",
		fabric(strings.Replace(underlay, `"name"`, `"keepalive": 5, "hold-time": 9, "name"`, 1)):                        "three times the keepalive",
		fabric(`"ars": {"instances": [{"name": "a"}]}`):                                                                 "either destination or select-ports",
		fabric(`"ars": {"instances": [{"name": "a", "select-ports": ["1"]}, {"name": "b", "select-ports": ["etp1"]}]}`): "already in the instance a",
		interfaces(vlan(10, "3", "10.5.0.1/24"), vlan(11, "3", "10.6.0.1/24")):                                          "already untagged in Vlan10",
		interfaces(vlan(10, "3", "10.5.0.1/16"), vlan(11, "4", "10.5.9.1/24")):                                          "10.5.9.1/24 overlaps 10.5.0.1/16 on Vlan10",
		interfaces(vlan(10, "3", "192.168.0.1/25")):                                                                     "overlaps 192.168.0.5/24 on eth0",
		interfaces(vlan(10, "3", "10.5.0.255/24")):                                                                      "not its network or broadcast address",
		`{"interfaces": [` + vlan(10, "2", "10.5.0.1/24") + "]," + fabric(underlay)[1:]:                                 "Ethernet4: already used by interfaces[0]",
	} {
		if got, _ := translate(text, configdb.Image{}); !got.Refused || got.Rules != nil || !strings.Contains(fmt.Sprint(got.Problems), want) {
			t.Errorf("%s\ngot %v, want a refusal with %q", text, got.Problems, want)
		}
	}
}

func TestEveryErrorIsListedAtOnce(t *testing.T) {
	got, _ := translate(fabric(`"role": "core", "bgp": {"asn": 0, "loopback": "x"}, "roce": [{"select-ports": ["9"], "incast-level": 1}], "ars": {"mode": "fast"}`), configdb.Image{})
	if errors := got.With(jsondoc.Invalid); len(errors) < 6 {
		t.Errorf("only %v", errors)
	}
}

func TestClaims(t *testing.T) {
	for text, gone := range map[string][]string{
		`{"interfaces": [{"vlan": {"id": 10}, "ethernet": [{"select-ports": ["1-2"]}]}]}`: {
			"BGP_NEIGHBOR|10.0.0.1", "INTERFACE|Ethernet0", "INTERFACE|Ethernet0|10.0.0.0/31", "VLAN_MEMBER|Vlan7|Ethernet4",
		},
		`{"interfaces": [{"vlan": {"id": 10}, "ethernet": [{"select-ports": ["2"], "vlan-tag": "tagged"}]}]}`: nil,
		fabric(underlay): {"BGP_NEIGHBOR|10.0.0.1", "BGP_NEIGHBOR|10.0.0.99", "INTERFACE|Ethernet0|10.0.0.0/31", "VLAN_MEMBER|Vlan7|Ethernet4"},
		fabric(`"ports": [{"select-ports": ["*"], "mtu": 4000}]`): nil,
	} {
		_, db := translate(text, configdb.Image{})
		var missing []string
		for key := range fourPorts() {
			if !db.Has(key) {
				missing = append(missing, key)
			}
		}
		slices.Sort(missing)
		if !slices.Equal(missing, gone) {
			t.Errorf("%s\nset aside %q, want %q", text, missing, gone)
		}
	}
}

func TestFabricPortsOverrideEthernet(t *testing.T) {
	_, db := translate(`{"ethernet": [{"select-ports": ["Ethernet*"], "speed": 25000, "enabled": true}, {"select-ports": ["ETP4"], "enabled": false}],`+
		fabric(`"ports": [{"select-ports": [1, "4"], "speed": 400000}]`)[1:], configdb.Image{})
	for port, want := range map[string]string{"Ethernet0": "400000 up", "Ethernet4": "25000 up", "Ethernet12": "400000 down"} {
		if row := db["PORT|"+port]; row["speed"]+" "+row["admin_status"] != want {
			t.Errorf("%s: %v, want %s", port, row, want)
		}
	}
}

func TestOldReleasesGetTheAdminStatusThatTheyUnderstand(t *testing.T) {
	for release, want := range map[int]string{202411: "/", 202505: "up/up", 0: "up/up"} {
		_, db := translate(fabric(underlay), configdb.Image{Release: release})
		if got := db["BGP_PEER_GROUP_AF|default|UP|ipv4_unicast"]["admin_status"] + "/" + db[configdb.NeighborKey("Ethernet0")]["admin_status"]; got != want {
			t.Errorf("release %d: %s, want %s", release, got, want)
		}
	}
}

func TestNothingUnmodelledIsWritten(t *testing.T) {
	model, err := configdb.LoadModel(fstest.MapFS{"port.yang": {Data: []byte(
		`module p { container p { container PORT { list PORT_LIST { leaf admin_status; leaf mtu; } } } }`)}})
	if err != nil {
		t.Fatal(err)
	}
	got, db := translate(fabric(underlay+`, "ports": [{"select-ports": ["1"], "mtu": 4000, "fec": "rs"}]`), configdb.Image{Model: model})
	for _, change := range configdb.Diff(fourPorts(), db) {
		if configdb.Table(change.Key) != "PORT" || change.Differs("fec") {
			t.Errorf("wrote %v", change.Edit())
		}
	}
	if problems := fmt.Sprint(got.With(jsondoc.Unsupported)); db["PORT|Ethernet0"]["mtu"] != "4000" || !strings.Contains(problems, "PORT fec") || !strings.Contains(problems, "bgp section is left out") {
		t.Errorf("problems: %s", problems)
	}
}

func TestHashIgnoresWhatTheGatewayRewrites(t *testing.T) {
	first, _ := translate(`{"uuid": 1, "unit": {"hostname": "a"}, "strict": false}`, configdb.Image{})
	again, _ := translate(`{"strict":false,"unit":{"hostname":"a"},"uuid":2}`, configdb.Image{})
	other, _ := translate(`{"uuid": 1, "unit": {"hostname": "b"}, "strict": false}`, configdb.Image{})
	if first.Hash != again.Hash || first.Hash == other.Hash {
		t.Errorf("hashes %s, %s, %s", first.Hash, again.Hash, other.Hash)
	}
}

// FuzzTranslate demands that whatever is accepted can be planned, and taken back field for field.
func FuzzTranslate(f *testing.F) {
	leaf, _ := os.ReadFile(testenv.Repo("internal/e2e/testdata/fabric/leaf-1.json"))
	f.Add(string(leaf))
	f.Add(fabric(underlay))
	f.Add(withVLAN("", tenant+","+pair+","+trimming))
	f.Fuzz(func(t *testing.T, text string) {
		got, target := translate(text, configdb.Image{})
		changes, _, err := tables.Kinds.Settle(fourPorts(), target, nil)
		if err != nil {
			t.Fatal(err)
		}
		tables.Kinds.Plan(fourPorts(), target, changes, configdb.PlanOptions{})
		if back := tables.Kinds.Baseline(target, configdb.Take(fourPorts(), got.Rules, nil)); !back.Equal(fourPorts()) {
			t.Errorf("left behind: %v", configdb.Diff(back, fourPorts()))
		}
	})
}
