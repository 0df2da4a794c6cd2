package document_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/tables"
)

// portCase is a document on fourPorts, with some rows laid over it. It is accepted unless it has a refusal.
type portCase struct {
	rows, state configdb.DB
	image       configdb.Image
	running     bool
	text        string
	// refusal and warning are parts of a message. want has "key field=value", where an empty value means none.
	refusal, warning string
	want             []string
}

func (c portCase) run(t *testing.T) (*document.Translation, configdb.DB) {
	t.Helper()
	db := fourPorts()
	for key, row := range c.rows {
		db[key] = db[key].With(row, nil)
	}
	facts := &configdb.Facts{DB: db, Ports: configdb.NewPorts(db, nil), State: c.state, Image: c.image}
	if c.running {
		facts.Ports = configdb.NewPorts(db, facts.Ports.Cages)
	}
	got := document.Translate([]byte(c.text), facts)
	target := configdb.Overlay(db, got.Rules)
	got.Problems = append(got.Problems, got.Losses(&document.Translation{}, db, target, false)...)
	errors, others := got.With(jsondoc.Invalid), got.With(jsondoc.Warning, jsondoc.Unsupported)
	if (len(errors) > 0) != (c.refusal != "") || !strings.Contains(fmt.Sprint(errors), c.refusal) {
		t.Errorf("errors %v, want %q", errors, c.refusal)
	}
	if !strings.Contains(fmt.Sprint(others), c.warning) {
		t.Errorf("warnings %v, want %q", others, c.warning)
	}
	for _, want := range c.want {
		key, rest, _ := strings.Cut(want, " ")
		field, value, _ := strings.Cut(rest, "=")
		if found, has := target[key][field]; found != value || has != (value != "") {
			t.Errorf("%s is %v, want %s", key, target[key], rest)
		}
	}
	if back := tables.Kinds.Baseline(target, configdb.Take(db, got.Rules, nil)); !back.Equal(db) {
		t.Errorf("not given back: %v", configdb.Diff(back, db))
	}
	return got, target
}

func runCases(t *testing.T, cases map[string]portCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { c.run(t) })
	}
}

// first gives fields and values to the first port.
func first(pairs ...string) configdb.DB {
	row := configdb.Fields{}
	for i := 0; i < len(pairs); i += 2 {
		row[pairs[i]] = pairs[i+1]
	}
	return configdb.DB{"PORT|Ethernet0": row}
}

func onFirst(settings string) string {
	return fabric(`"ports": [{"select-ports": ["1"], ` + settings + `}]`)
}

func listing(speeds string) configdb.DB {
	return configdb.DB{"PORT_TABLE|Ethernet0": {"supported_speeds": speeds}}
}

func portModel(t *testing.T, leaves string) configdb.Image {
	t.Helper()
	model, err := configdb.LoadModel(fstest.MapFS{"p.yang": {Data: []byte(`module p { container p {
		container PORT { list L { leaf admin_status; leaf speed; ` + leaves + ` } }
		container VLAN { list L { leaf vlanid; } } container VLAN_MEMBER { list L { leaf tagging_mode; } } } }`)}})
	if err != nil {
		t.Fatal(err)
	}
	return configdb.Image{Model: model}
}

var platform = configdb.Image{Platform: `{"interfaces": {"Ethernet0": {"lanes": "0, 1, 2, 3", "breakout_modes": {
	"1x100G[40G]": ["a"], "1x200G": ["a"], "1x50G(2)+2x25G[10G](2)": ["a", "b", "c"]}}}}`}

func TestSpeedMustFitTheLanes(t *testing.T) {
	service := configdb.DB{"PORT|Ethernet16": {"index": "4", "lanes": "16", "speed": "10000"}, "PORT|Ethernet17": {"index": "5", "lanes": "17", "speed": "10000"}}
	all := func(speed string) string {
		return fabric(`"ports": [{"select-ports": ["Ethernet*"], "speed": ` + speed + `}]`)
	}
	runCases(t, map[string]portCase{
		"a glob takes service ports": {rows: service, text: all("400000"), refusal: "Ethernet16, Ethernet17 can have on 1 lane"},
		"100G in an SFP cage":        {rows: service, text: all("100000"), refusal: "Ethernet16, Ethernet17 can have on 1 lane"},
		"25G in an SFP cage":         {rows: service, text: all("25000"), want: []string{"PORT|Ethernet16 speed=25000"}},
		"800G on two lanes":          {rows: first("lanes", "0,1"), text: onFirst(`"speed": 800000`), refusal: "Ethernet0 can have on 2 lanes"},
		"40G on one lane":            {rows: first("lanes", "0", "speed", "25000"), text: onFirst(`"speed": 40000`), refusal: "on 1 lane"},
		"100G on one lane":           {rows: first("lanes", "0", "speed", "50000"), text: onFirst(`"speed": 100000`)},
		"200G lanes":                 {rows: first("speed", "400000"), text: onFirst(`"speed": 800000`)},
		"the standard section":       {text: `{"ethernet": [{"select-ports": ["1"], "speed": 1600000}]}`, refusal: "on 4 lanes"},
		"a list of N/A":              {state: listing("N/A"), text: onFirst(`"speed": 40000`)},
		"a list beyond the lanes":    {rows: first("lanes", "0"), state: listing("25000,400000"), text: onFirst(`"speed": 400000`), refusal: "by STATE_DB: 25000"},
		"platform.json lacks it":     {image: platform, text: onFirst(`"speed": 400000`), refusal: "by platform.json: 40000, 100000, 200000"},
		"platform.json has it":       {image: platform, text: onFirst(`"speed": 200000`)},
		"a leg of a mixed mode":      {image: platform, rows: first("lanes", "3", "speed", "25000"), text: onFirst(`"speed": 50000`), refusal: "platform.json: 10000, 25000"},
		"the ASIC goes first":        {image: platform, state: listing("100000,400000"), text: onFirst(`"speed": 400000`)},
		"a broken platform.json":     {image: configdb.Image{Platform: "{"}, text: onFirst(`"speed": 400000`), warning: "platform.json cannot be read"},
		"running, after a breakout": {
			running: true, rows: first("lanes", "0"), text: onFirst(`"speed": 400000`), warning: "left out on Ethernet0", want: []string{"PORT|Ethernet0 speed=100000"},
		},
		"running, while the ASIC's list is gone": {
			running: true, image: platform, text: onFirst(`"speed": 50000`), warning: "is not among", want: []string{"PORT|Ethernet0 speed=50000"},
		},
	})
}

func TestFECMustFitTheSpeed(t *testing.T) {
	fec := func(mode string) []string { return []string{"PORT|Ethernet0 fec=" + mode} }
	runCases(t, map[string]portCase{
		"fc at 400G":             {text: onFirst(`"speed": 400000, "fec": "fc"`), refusal: "Ethernet0 would run at 400000 Mb/s on 4 lanes, which takes rs"},
		"rs at 40G":              {text: onFirst(`"speed": 40000, "fec": "rs"`), refusal: "which takes none or fc"},
		"fc at the switch's":     {text: onFirst(`"fec": "fc"`), refusal: "which takes rs or none"},
		"none on PAM4 lanes":     {rows: first("lanes", "0,1"), text: onFirst(`"fec": "none"`), refusal: "on 2 lanes, which takes rs"},
		"the same, a new speed":  {rows: first("fec", "rs"), text: onFirst(`"speed": 10000, "fec": "rs"`), refusal: "which takes none or fc"},
		"the switch's own pair":  {rows: first("speed", "400000", "fec", "none"), text: onFirst(`"speed": 400000, "fec": "none"`), want: fec("none")},
		"fc at 25G":              {text: onFirst(`"speed": 25000, "fec": "fc"`), want: fec("fc")},
		"inherited rs at 40G":    {rows: first("fec", "rs"), text: onFirst(`"speed": 40000`), want: fec("none")},
		"inherited fc at 100G":   {rows: first("speed", "40000", "fec", "fc"), text: onFirst(`"speed": 100000`), want: fec("rs")},
		"inherited none at 400G": {rows: first("fec", "none"), text: `{"ethernet": [{"select-ports": ["1"], "speed": 400000}]}`, want: fec("rs")},
		"no field, at 200G":      {text: onFirst(`"speed": 200000`), want: fec("rs")},
		"no field, at 40G":       {text: onFirst(`"speed": 40000`), want: fec("")},
		"inherited, and fits":    {rows: first("fec", "rs"), text: onFirst(`"speed": 25000`), want: fec("rs")},
		"auto without autoneg":   {text: onFirst(`"fec": "auto"`), refusal: "auto gives no FEC on Ethernet0, where autoneg is off"},
		"auto, autoneg goes":     {rows: first("autoneg", "on"), text: onFirst(`"fec": "auto", "autoneg": false`), refusal: "auto gives no FEC"},
		"auto, switch's autoneg": {rows: first("autoneg", "on"), text: onFirst(`"fec": "auto"`), want: fec("auto")},
		"inherited auto":         {rows: first("autoneg", "on", "fec", "auto"), text: onFirst(`"autoneg": false`), want: fec("rs")},
		"a negotiated speed":     {rows: first("speed", "25000", "autoneg", "on", "adv_speeds", "100000"), text: onFirst(`"fec": "fc"`), refusal: "at 100000"},
		"running":                {running: true, text: onFirst(`"fec": "fc"`), warning: "which takes rs or none", want: fec("fc")},
	})
}

func TestNegotiatedSpeedSetsTheHeadroom(t *testing.T) {
	with := func(settings string) string {
		return fabric(`"ports": [{"select-ports": ["1"], ` + cmp.Or(settings, `"mtu": 9100`) + `}], "roce": [{"select-ports": ["1"]}]`)
	}
	for name, c := range map[string]struct {
		portCase
		speed int
	}{
		"the document's speed is advertised": {portCase{
			rows: first("speed", "400000", "autoneg", "on", "adv_speeds", "400000"), text: with(`"speed": 100000`), want: []string{"PORT|Ethernet0 adv_speeds=100000"},
		}, 100000},
		"the document turns it on": {portCase{text: with(`"speed": 100000, "autoneg": true`), want: []string{"PORT|Ethernet0 adv_speeds=100000"}}, 100000},
		"a list stays a list": {portCase{
			rows: first("autoneg", "on", "adv_speeds@", "100000,400000"), text: with(`"speed": 200000`), want: []string{"PORT|Ethernet0 adv_speeds@=200000", "PORT|Ethernet0 adv_speeds="},
		}, 200000},
		"the document turns it off": {portCase{
			rows: first("autoneg", "on", "adv_speeds", "400000"), text: with(`"autoneg": false`), want: []string{"PORT|Ethernet0 adv_speeds=400000"},
		}, 100000},
		"the fastest advertised": {portCase{rows: first("autoneg", "on", "adv_speeds", "400000,50000"), text: with("")}, 400000},
		"the fastest supported":  {portCase{rows: first("adv_speeds", "all"), state: listing("200000,40000"), text: with(`"autoneg": true`)}, 200000},
		"the platform's fastest": {portCase{rows: first("autoneg", "on"), image: platform, text: with("")}, 200000},
		"that of a port like it": {portCase{rows: configdb.DB{"PORT|Ethernet4": {"speed": "400000"}}, text: with(`"autoneg": true`)}, 400000},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := c.run(t)
			fixed, _ := portCase{rows: first("speed", fmt.Sprint(c.speed)), text: with("")}.run(t)
			if group, want := got.RoCE.Groups[0], fixed.RoCE.Groups[0]; group.Speed != c.speed || group.Xoff != want.Xoff || group.MinTh != want.MinTh {
				t.Errorf("got %+v, want %+v", group, want)
			}
		})
	}
	portCase{rows: first("autoneg", "on"), image: portModel(t, ""), text: onFirst(`"speed": 40000`), refusal: `write "autoneg": false`}.run(t)
}

func inVLAN(selectors, more string) string {
	return `{"vlan": {"id": 10}, "ethernet": [{"select-ports": [` + selectors + `]}], "ipv4": {"subnet": [{"prefix": "10.5.0.1/24"}]}` + more + `}`
}

func whole(interfaces, members string) string {
	return `{"interfaces": [` + interfaces + `], ` + fabric(cmp.Or(members, `"role": "leaf"`))[1:]
}

func TestAWordWithTwoReadings(t *testing.T) {
	aliases := configdb.DB{}
	for i := range 4 {
		aliases[fmt.Sprint("PORT|Ethernet", 4*i)] = configdb.Fields{"alias": fmt.Sprint("Ethernet", i+1)}
	}
	member := func(port, mode string) string { return "VLAN_MEMBER|Vlan10|" + port + " tagging_mode=" + mode }
	const both = "can mean Ethernet4 by name, or Ethernet12 by alias"
	named := []string{member("Ethernet4", "untagged"), member("Ethernet12", "")}
	runCases(t, map[string]portCase{
		"beside an alias":      {rows: aliases, text: whole(inVLAN(`"Ethernet3", "Ethernet4"`, ""), ""), refusal: both},
		"in a later section":   {rows: aliases, text: whole(inVLAN(`"ethernet4"`, ""), `"cabling": [{"port": "Ethernet1", "peer": "a"}]`), refusal: both},
		"a glob":               {rows: aliases, text: whole(inVLAN(`"Ethernet[48]", "Ethernet1"`, ""), ""), refusal: "Ethernet4, Ethernet8 by name, or Ethernet12 by alias"},
		"beside an alias glob": {rows: aliases, text: whole(inVLAN(`"Ethernet[13]", "Ethernet4"`, ""), ""), refusal: both},
		"among names":          {rows: aliases, text: whole(inVLAN(`"Ethernet8", "Ethernet4", "1"`, ""), ""), want: named},
		"a glob among names":   {rows: aliases, text: whole(inVLAN(`"Ethernet[48]"`, ""), ""), want: named, warning: "not for the aliases of Ethernet12"},
		"only clear aliases":   {rows: aliases, text: whole(inVLAN(`"Ethernet3", "Ethernet*"`, ""), ""), want: []string{member("Ethernet12", "untagged")}},
		"one alias, two ports": {rows: first("alias", "etp2"), text: whole(inVLAN(`"etp2"`, ""), ""), refusal: "alias of both Ethernet0 and Ethernet4"},
		"running":              {rows: aliases, running: true, text: whole(inVLAN(`"Ethernet3", "Ethernet4"`, ""), ""), warning: both, want: named},
	})
}

func TestMTUReachesEveryInterface(t *testing.T) {
	mtu := func(ports, value string) string {
		return `"ports": [{"select-ports": ["` + ports + `"], "mtu": ` + value + `}]`
	}
	vlan := func(value string) []string { return []string{"VLAN|Vlan10 mtu=" + value} }
	rail := inVLAN(`"3-4"`, "")
	const lag = `"lags": [{"id": 1, "select-ports": ["3-4"]}]`
	runCases(t, map[string]portCase{
		"from the document's ports": {text: whole(rail, mtu("*", "9216")), want: vlan("9216")},
		"from smaller ports":        {text: whole(rail, mtu("*", "4200")), want: vlan("4200")},
		"from the switch's ports":   {rows: first("mtu", "9216"), text: whole(inVLAN(`"1"`, ""), ""), want: vlan("9216")},
		"from a LAG":                {text: whole(inVLAN(`"PortChannel1"`, ""), lag+","+mtu("*", "9216")), want: vlan("9216")},
		"over an earlier one":       {rows: configdb.DB{"VLAN|Vlan10": {"vlanid": "10", "mtu": "1500"}}, text: whole(rail, ""), want: vlan("9100")},
		"the default":               {text: whole(rail, ""), want: vlan("")},
		"ports that differ":         {text: whole(rail, mtu("3", "9216")), want: vlan(""), warning: "Ethernet12 has an MTU of 9100 and Ethernet8 of 9216"},
		"its own":                   {text: whole(inVLAN(`"3-4"`, `, "mtu": 1500`), ""), want: append(vlan("1500"), "PORT|Ethernet8 mtu=")},
		"to its ports and their LAG": {
			text: whole(inVLAN(`"3"`, `, "mtu": 9216`), lag), want: []string{"PORT|Ethernet8 mtu=9216", "PORT|Ethernet12 mtu=9216", "PORTCHANNEL|PortChannel1 mtu=9216"},
		},
		"a port with its own": {text: whole(inVLAN(`"3"`, `, "mtu": 9216`), mtu("3", "9000")), want: []string{"PORT|Ethernet8 mtu=9000"}, warning: "do not reach it"},
		"a narrower uplink":   {text: whole(rail, underlay+","+mtu("3-4", "9216")), warning: "the uplink Ethernet0 has 9100"},
		"someone else's VLAN": {rows: configdb.DB{"VLAN_INTERFACE|Vlan7": {}}, text: fabric(mtu("2", "9216")), warning: "Vlan7, which the agent did not make, has an MTU of 9100"},
		"the VLAN of a VRF": {
			text: whole(rail, underlay+`, "ports": [{"select-ports": ["1-2"], "mtu": 9216}, {"select-ports": ["3-4"], "mtu": 9166}],
				"evpn": {"vrfs": [{"name": "VrfRed", "vni": 5000, "vlan": 3000, "gateway-vlans": [10]}]}`),
			want: append(vlan("9166"), "VLAN|Vlan3000 mtu=9166"),
		},
	})
}
