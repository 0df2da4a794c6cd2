package document_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/testenv"
)

// rail is a leaf on the lab's factory switch: uplinks on ports 1 and 2, and servers on 3 and 4.
func rail(members string) string {
	return `{"interfaces": [{"vlan": {"id": 10}, "ethernet": [{"select-ports": ["3-4"]}], "ipv4": {"subnet": [{"prefix": "10.5.0.1/24"}]}}],` +
		fabric(underlay + members)[1:]
}

const allLossless = `, "roce": [{"select-ports": ["1-4"]}]`

// factory returns eight ports with SONiC's stock QoS rows, and cables of 300 m.
func factory() configdb.DB {
	db := configdb.DB{}
	for table, rows := range image.Factory(image.Spec{Ports: 8}) {
		for name, row := range rows {
			delete(row, "NULL")
			db[configdb.Key(table, name)] = row
		}
	}
	db["FEATURE|iccpd"] = configdb.Fields{"state": "disabled"}
	return db
}

func factsOf(db configdb.DB) *configdb.Facts {
	table := "100000 5m 2000 2000 100000 0\n100000 300m 2000 2000 200000 0\n"
	return &configdb.Facts{DB: db, Ports: configdb.NewPorts(db, nil), Image: configdb.Image{HeadroomTable: table}}
}

// outcome is what render would print.
type outcome struct {
	*document.Translation
	rows     configdb.DB
	problems []jsondoc.Problem
}

func render(text string, facts *configdb.Facts) outcome {
	t := document.Translate([]byte(text), facts)
	rows := configdb.Overlay(facts.DB, t.Rules)
	return outcome{t, rows, slices.Concat(t.Problems, t.Losses(&document.Translation{}, facts.DB, rows, false))}
}

func (o outcome) errors() (texts []string) {
	for _, problem := range o.problems {
		if problem.Refuses() {
			texts = append(texts, problem.String())
		}
	}
	return texts
}

func (o outcome) follow(key, field, table string) configdb.Fields {
	return o.rows[table+"|"+o.rows[key][field]]
}

func accepted(t *testing.T, text string, facts *configdb.Facts) outcome {
	t.Helper()
	o := render(text, facts)
	if o.errors() != nil {
		t.Fatalf("%s\nis refused: %q", text, o.errors())
	}
	return o
}

func TestWhatWouldHarmIsRefused(t *testing.T) {
	const stretched = `, "ports": [{"select-ports": ["1-2"], "mtu": 9216}], "evpn": {"vnis": [{"vlan": 10, "vni": 5}]}`
	const shared = `, "lags": [{"id": 1, "select-ports": ["3-4"], "mclag": true}], "mclag": {"source": "10.1.0.11", "peer": "10.1.0.12", "peer-link": "5"}`
	model := labModel(t, image.Extended)
	modelled := func(db configdb.DB) *configdb.Facts {
		facts := factsOf(db)
		facts.Image.Model = model
		return facts
	}
	set := func(key, field, value string) func(configdb.DB) {
		return func(db configdb.DB) { db[key] = maps.Clone(db[key]); db[key][field] = value }
	}
	inVRF := func(key string) func(configdb.DB) {
		return func(db configdb.DB) { db[key] = configdb.Fields{"vrf_name": "VrfOld"} }
	}
	for name, c := range map[string]struct {
		prepare       func(configdb.DB)
		text, refusal string
		// cure is replaced in text by the next, which makes it acceptable.
		cure [2]string
	}{
		"left-out-tears-down/interface": {nil, strings.Replace(rail(""), "interfaces", "interface", 1), `interface: unknown key, with a list; did you mean "interfaces"`, [2]string{"interface", "interfaces"}},
		"left-out-tears-down/subnets":   {nil, strings.Replace(rail(""), "subnet", "subnets", 1), `ipv4.subnets: unknown key, with a list; did you mean "subnet"`, [2]string{"subnets", "subnet"}},
		"left-out-tears-down/fabrics":   {nil, strings.Replace(rail(""), "fabric", "fabrics", 1), `third-party.fabrics: unknown key`, [2]string{"fabrics", "someone-elses"}},
		"left-out-tears-down/moved":     {nil, `{"roce": [{"select-ports": ["1"]}]}`, "write it as third-party.fabric.roce", [2]string{"roce", "radios"}},

		"hand-vrf-leaks/vlan":      {inVRF("VLAN_INTERFACE|Vlan10"), rail(""), "VLAN_INTERFACE|Vlan10 is in VrfOld", [2]string{`"id": 10`, `"id": 11`}},
		"hand-vrf-leaks/loopback":  {inVRF("LOOPBACK_INTERFACE|Loopback0"), rail(""), "Loopback0 is in VrfOld", [2]string{underlay, `"role": "leaf"`}},
		"hand-vrf-leaks/uplink":    {inVRF("INTERFACE|Ethernet4"), rail(""), "INTERFACE|Ethernet4 is in VrfOld", [2]string{"1-2", "1"}},
		"hand-vrf-leaks/member":    {inVRF("INTERFACE|Ethernet12"), rail(""), "INTERFACE|Ethernet12 is in VrfOld", [2]string{"3-4", "3"}},
		"hand-vrf-leaks/stretched": {nil, rail(stretched), "vnis[0]: Vlan10 has its gateway in the default VRF", [2]string{`"vni": 5`, `"vni": 5, "vrf": "default"`}},
		"spine-mtu-unchecked":      {nil, fabric(underlay + `, "evpn": {}`), "must have at least 9216, not 9100", [2]string{`{}`, `{"mtu": 9000}`}},
		"peer-link-outside-vlan": {nil, rail(shared), "peer-link: Ethernet16 is not in Vlan10",
			[2]string{`"ethernet": [`, `"ethernet": [{"select-ports": ["5"], "vlan-tag": "tagged"}, `}},

		"assumed-cable-length": {set("CABLE_LENGTH|AZURE", "Ethernet4", "0m"), rail(allLossless), "roce[0].cable-length: is missing, and the switch's CABLE_LENGTH has no length for Ethernet4",
			[2]string{`["1-4"]`, `["1-4"], "cable-length": "5m"`}},
		"lossy-on-the-way/uplinks": {nil, rail(`, "roce": [{"select-ports": ["3-4"]}]`),
			"Ethernet0, Ethernet4: on RoCE's way and in no entry, and DSCP 26 goes to traffic class 1 and priority group 0, which has no PFC", [2]string{`"roce"`, `"lossy-ports": ["1-2"], "roce"`}},
		"lossy-on-the-way/server":  {nil, rail(`, "roce": [{"select-ports": ["1-3"]}]`), "Ethernet12: on RoCE's way", [2]string{"1-3", "1-4"}},
		"lossy-on-the-way/no dscp": {nil, rail(`, "roce": [{"select-ports": ["1-4"], "dscp-map": {"24-39": 0}}]`), "dscp-map: no DSCP leads to a lossless queue", [2]string{"24-39", "32-39"}},
		"lossy-on-the-way/classes": {nil, rail(`, "roce": [{"select-ports": ["1-2"]}, {"select-ports": ["3-4"], "dscp-map": {"26": 4}}]`),
			"goes to traffic class 4, and on Ethernet0 to 3", [2]string{`"26": 4`, `"8": 0`}},
		"lossy-on-the-way/named dscp": {nil, rail(`, "roce": [{"select-ports": ["1-2"]}, {"select-ports": ["3-4"], "dscp-map": {"40": 3}}]`),
			"Ethernet0, Ethernet4: DSCP 40 goes to traffic class 5", [2]string{`["1-2"]}, {`, `["1-2"], "dscp-map": {"40": 3}}, {`}},
		"hand-vrf-leaks/member of its VLAN": {func(db configdb.DB) {
			db["VLAN_MEMBER|Vlan50|Ethernet12"], db["VLAN_INTERFACE|Vlan50"] = configdb.Fields{"tagging_mode": "untagged"}, configdb.Fields{"vrf_name": "VrfOld"}
		}, rail(""), "VLAN_MEMBER|Vlan50|Ethernet12 is in VrfOld", [2]string{"3-4", "3"}},
		"lossy-on-the-way/zero profiles": {set("BUFFER_PG|Ethernet8|0", "profile", "ingress_lossy_pg_zero_profile"), rail(allLossless),
			"Ethernet8: the buffers are those of an unused port", [2]string{`"roce"`, `"ports": [{"select-ports": ["3"], "enabled": false}], "roce"`}},
		"lossy-on-the-way/headroom pool": {set("BUFFER_POOL|ingress_lossless_pool", "xoff", "150000"), rail(allLossless),
			"needs 200000 bytes of headroom, but has 2000 of its own and a headroom pool of 150000", [2]string{`["1-4"]`, `["1-4"], "cable-length": "5m"`}},
		"lossy-on-the-way/someone's uplink": {func(db configdb.DB) { db["BGP_NEIGHBOR|default|Ethernet16"] = configdb.Fields{} }, rail(allLossless),
			"Ethernet16: on RoCE's way", [2]string{"1-4", "1-5"}},
		"trimmed into a lossless queue": {nil, rail(allLossless + `, "trimming": {"select-ports": ["1"], "queues": [0], "dscp": 26}`), "lossless queue 3", [2]string{"26", "46"}},
	} {
		t.Run(name, func(t *testing.T) {
			db := factory()
			if c.prepare != nil {
				c.prepare(db)
			}
			if found := render(c.text, modelled(db)).errors(); !strings.Contains(fmt.Sprint(found), c.refusal) {
				t.Errorf("got %q, want %q", found, c.refusal)
			}
			accepted(t, strings.Replace(c.text, c.cure[0], c.cure[1], 1), modelled(db))
		})
	}
}

func TestSomeoneElsesRowsCanBeLosslessEnough(t *testing.T) {
	db, text := factory(), rail(`, "roce": [{"select-ports": ["3-4"]}]`)
	db["DSCP_TO_TC_MAP|AZURE"]["26"] = "3"
	accepted(t, text, factsOf(db))
	db["CABLE_LENGTH|AZURE"]["Ethernet4"] = "7m" // buffermgrd's table lacks it
	if found := render(text, factsOf(db)).errors(); !strings.Contains(fmt.Sprint(found), "Ethernet4: on RoCE's way and in no entry, and priority group 3 has no headroom") {
		t.Errorf("got %q", found)
	}
}

func TestANumberedSessionIsOnTheWayOnlyWhileItIsUp(t *testing.T) {
	const text = `{"third-party": {"fabric": {"version": 1, "roce": [{"select-ports": ["3-4"]}]}}}`
	accepted(t, text, factsOf(factory()))
	facts := factsOf(factory())
	facts.Established = map[string]bool{"10.0.0.1": true}
	if found := render(text, facts).errors(); !strings.Contains(fmt.Sprint(found), "Ethernet0: on RoCE's way") {
		t.Errorf("got %q", found)
	}
}

func TestRoCEIsNeverLeftOut(t *testing.T) {
	models := t.TempDir()
	if err := image.Build(models, image.Spec{}); err != nil {
		t.Fatal(err)
	}
	models = filepath.Join(models, image.ModelDir)
	files, _ := filepath.Glob(models + "/*")
	for _, file := range files {
		testenv.WriteFile(t, file, strings.ReplaceAll(string(testenv.ReadFile(t, file)), "container PFC_WD ", "container GONE "), 0o644)
	}
	lacking := func() *configdb.Facts {
		facts := factsOf(factory())
		facts.Image.Model, _ = configdb.LoadModel(os.DirFS(models))
		return facts
	}
	if found := render(rail(allLossless), lacking()).errors(); !strings.Contains(fmt.Sprint(found), "does not model PFC_WD, so the ports would not be lossless") {
		t.Errorf("got %q", found)
	}
	accepted(t, rail(`, "roce": [{"select-ports": ["1-4"], "pfc": {"watchdog": false}}]`), lacking())
}

func TestAnOmissionMayNotTakeRunningRows(t *testing.T) {
	withVRF := strings.Replace(rail(""), `"prefix"`, `"vrf": 0, "prefix"`, 1)
	reserved := strings.Replace(rail(""), `"interfaces": [`, `"interfaces": [{"vlan": {"id": 1}}, `, 1)
	for name, c := range map[string]struct{ running, next, refusal string }{
		"vrf":                  {rail(""), withVRF, "subnet[0]: VRFs have names here"},
		"VLAN 1":               {rail(""), strings.Replace(rail(""), `"id": 10`, `"id": 1`, 1), "would remove or give back VLAN_INTERFACE|Vlan10"},
		"a far miss":           {rail(""), strings.Replace(rail(""), "interfaces", "networks", 1), "networks: is not a key"},
		"a far miss within":    {rail(""), strings.Replace(rail(""), "ipv4", "address-family", 1), "interfaces[0].address-family"},
		"one more of a kind":   {reserved, strings.Replace(reserved, `"id": 10`, `"id": 1`, 1), "SONiC reserves VLAN 1"},
		"in another's place":   {rail(""), strings.Replace(rail(""), `"ipv4": {`, `"ipv6": {"addressing": "dynamic", `, 1), "interfaces[0].ipv6"},
		"a LAG that cannot be": {rail(""), `{"ethernet": [{"select-ports": ["3"], "trunk-group": 1, "lacp-config": {"lacp-enable": false}}],` + rail("")[1:], "do not join Vlan10"},
		"beside what stays":    {rail(""), strings.Replace(rail(""), `"3-4"]}]`, `"3"]}], "metric": 1`, 1), ""},
		"nothing runs":         {`{"strict": false}`, withVRF, ""},
		"nothing goes":         {rail(""), `{"comment": "x",` + rail("")[1:], ""},
		"it never had rows":    {rail(""), `{"radios": [{}],` + fabric(underlay)[1:], ""},
		"another section":      {rail(""), fabric(underlay + `, "int": {"source": "10.1.0.11", "collectors": ["192.0.2.7"]}`), ""},
		"it was left out too":  {reserved, strings.Replace(reserved, `"id": 10`, `"id": 11`, 1), ""},
	} {
		running, next := accepted(t, c.running, factsOf(factory())), accepted(t, c.next, factsOf(factory()))
		found := outcome{problems: next.Losses(running.Translation, running.rows, next.rows, false)}.errors()
		if !strings.Contains(fmt.Sprint(found), c.refusal) || (found == nil) != (c.refusal == "") {
			t.Errorf("%s: got %q, want %q", name, found, c.refusal)
		}
	}
}

func TestEachPortHasItsOwnCable(t *testing.T) {
	db := factory()
	db["CABLE_LENGTH|AZURE"]["Ethernet8"] = "5m"
	o := accepted(t, rail(allLossless), factsOf(db))
	for port, want := range map[string]string{"Ethernet0": "200000", "Ethernet8": "100000", "Ethernet12": "200000"} {
		if got := o.follow("BUFFER_PG|"+port+"|3-4", "profile", "BUFFER_PROFILE")["xoff"]; got != want {
			t.Errorf("%s has an xoff of %s, want %s", port, got, want)
		}
	}
}

func TestStockLosslessClassesStay(t *testing.T) {
	for member, want := range map[string]string{
		``:                         "3 4 []",
		`, "lossless-queues": [3]`: "3 3 [third-party.fabric.roce[0].lossless-queues: DSCP 4 stays lossless, but on priority 3 in place of 4",
		`, "dscp-map": {"4": 0}`:   "3 0 [third-party.fabric.roce: DSCP 4 stops being lossless on Ethernet0, Ethernet4, Ethernet8, Ethernet12]",
	} {
		o := accepted(t, rail(`, "roce": [{"select-ports": ["1-4"]`+member+`}]`), factsOf(factory()))
		classes := o.follow("PORT_QOS_MAP|Ethernet0", "dscp_to_tc_map", "DSCP_TO_TC_MAP")
		said := slices.DeleteFunc(o.problems, func(p jsondoc.Problem) bool { return !strings.Contains(p.Reason, "DSCP") })
		if got := fmt.Sprint(classes["3"], " ", classes["4"], " ", said); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", member, got, want)
		}
	}
}

func TestAShutPortStaysShut(t *testing.T) {
	for members, want := range map[string]string{
		`"roce": [{"select-ports": ["*"]}]`:                   "down",
		`"cabling": [{"port": 2, "peer": "spine"}]`:           "down",
		`"ports": [{"select-ports": ["*"], "mtu": 4200}]`:     "down",
		`"ports": [{"select-ports": ["2"], "enabled": true}]`: "up",
		underlay: "up",
	} {
		db := factory()
		db["PORT|Ethernet4"]["admin_status"] = "down"
		if got := accepted(t, fabric(members), factsOf(db)).rows["PORT|Ethernet4"]["admin_status"]; got != want {
			t.Errorf("%s leaves the port %s", members, got)
		}
	}
}

func withClock(facts *configdb.Facts) *configdb.Facts {
	facts.Timing = &configdb.Timing{Programs: []string{"systemctl", "ptp4l"}, Ports: map[string]configdb.PortTiming{}}
	for _, port := range facts.Ports.All {
		facts.Timing.Ports[port.Name] = configdb.PortTiming{Software: true}
	}
	return facts
}

const boundary = `, "ptp": {"role": "boundary", "timestamping": "software", "ports": [{"select-ports": ["1-4"]}]}`

func serveOnlyPorts(o outcome) string {
	var names []string
	for _, port := range regexp.MustCompile(`\[(Ethernet\d+)\][^\[]*(?:server|master)Only\s+1`).FindAllStringSubmatch(o.PTP.File("ptp4l"), -1) {
		names = append(names, port[1])
	}
	return strings.Join(names, " ")
}

func TestNoServerBecomesGrandmaster(t *testing.T) {
	for text, want := range map[string]string{
		rail(boundary): "Ethernet8 Ethernet12",
		strings.Replace(rail(boundary), underlay, `"role": "leaf"`, 1):                "Ethernet8 Ethernet12",
		strings.Replace(rail(boundary), `["1-4"]`, `["1-4"], "serve-only": false`, 1): "",
	} {
		if got := serveOnlyPorts(accepted(t, text, withClock(factsOf(factory())))); got != want {
			t.Errorf("%s\nonly serves on %q, want %q", text, got, want)
		}
	}
}

// A running document is translated again when a port changes or a route is learned. That is no push.
func TestADocumentOfTheFirstReleaseKeepsItsMeaning(t *testing.T) {
	db := factory()
	db["PORT|Ethernet16"]["admin_status"] = "down"
	text := `{"interface": [1],` + rail(`, "roce": [{"select-ports": ["3-5"]}]` + boundary)[1:]
	former := func(cages []int) *configdb.Facts {
		facts := withClock(factsOf(db))
		facts.Ports, facts.Former = configdb.NewPorts(db, cages), &configdb.Former{BroughtUp: map[string]bool{"Ethernet16": true}}
		return facts
	}
	o := accepted(t, text, former(configdb.NewPorts(db, nil).Cages))
	got := fmt.Sprintln(o.follow("BUFFER_PG|Ethernet8|3-4", "profile", "BUFFER_PROFILE")["xoff"],
		o.follow("PORT_QOS_MAP|Ethernet8", "dscp_to_tc_map", "DSCP_TO_TC_MAP")["3"], o.rows["PORT|Ethernet16"]["admin_status"], serveOnlyPorts(o))
	if got != "100000 0 up \n" {
		t.Errorf("xoff, the class of DSCP 3, the port's state and the ports that only serve are %q", got)
	}
	db["PORT|Ethernet8"]["autoneg"] = "on"
	negotiating := accepted(t, rail(`, "ports": [{"select-ports": ["3-5"], "speed": 40000, "mtu": 9216}]`), former(configdb.NewPorts(db, nil).Cages))
	for key, row := range negotiating.rows {
		if row["adv_speeds"] != "" || (configdb.Table(key) == "VLAN" && row["mtu"] != "") {
			t.Errorf("%s has become %v without a push", key, row)
		}
	}
	if found := render(text, former(nil)).errors(); !strings.Contains(fmt.Sprint(found), `Ethernet16 is up only because`) {
		t.Errorf("pushing it again would shut a port, and gives %q", found)
	}
}

// No setting gives an earlier version's thresholds, so import states them, or adopts them where they differ by speed.
func TestImportKeepsEarlierECNThresholds(t *testing.T) {
	for speed, wanted := range map[string]string{"100000": `"max-th": 479232`, "40000": `"adopt": true`} {
		db := factory()
		db["PORT|Ethernet4"]["speed"] = speed
		facts := factsOf(db)
		facts.Ports, facts.EarlyMarking = configdb.NewPorts(db, facts.Ports.Cages), true
		rows := accepted(t, `{"third-party": {"fabric": {"version": 1, "roce": [{"select-ports": ["*"], "cable-length": "40m"}]}}}`, facts).rows
		text, notes, err := document.Import(*factsOf(rows))
		if err != nil || !strings.Contains(string(text), wanted) {
			t.Fatalf("%s is not in %s; %q, %v", wanted, text, notes, err)
		}
		if changes := configdb.Diff(rows, accepted(t, string(text), factsOf(rows)).rows); len(changes) > 0 {
			t.Errorf("%s changes %+v", text, changes)
		}
	}
}
