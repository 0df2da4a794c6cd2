package document_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/tables"
)

var splittable = configdb.Image{
	Platform: `{"interfaces": {
		"Ethernet0": {"index": "0,0,0,0", "lanes": "0,1,2,3", "breakout_modes": {
			"1x100G[40G]": ["etp1"], "2x50G[25G]": ["etp1a", "etp1b"], "4x25G[10G]": ["etp1a", "etp1b", "etp1c", "etp1d"],
			"2x100G[50G]": ["etp1a", "etp1b"], "2x100G[40G]": ["etp1a", "etp1b"], "2x25G(2)+1x100G(2)": ["etp1a", "etp1b", "etp1c"]}},
		"Ethernet4": {"index": "1,1,1,1", "lanes": "4,5,6,7", "breakout_modes": {"1x100G": ["etp2"], "2x50G": ["etp2a", "etp2b"]}},
		"Ethernet8": {"index": "2,2,2,2", "lanes": "8,9,10,11", "breakout_modes": {"2x50G": ["etp3a", "etp3b"]}}}}`,
	HeadroomTable: "25000 5m 32048 2048 30000 0\n50000 5m 52048 2048 50000 0\n100000 5m 92048 2048 90000 0\n",
}

// cages gives fourPorts lanes of their own, and the first one stock QoS rows.
func cages(more configdb.DB) configdb.DB {
	db := configdb.DB{
		"PORT|Ethernet0":                            {"admin_status": "up", "fec": "rs"},
		"PORT|Ethernet4":                            {"lanes": "4,5,6,7"},
		"PORT|Ethernet8":                            {"lanes": "8,9,10,11"},
		"PORT|Ethernet12":                           {"lanes": "12,13,14,15"},
		"BREAKOUT_CFG|Ethernet0":                    {"brkout_mode": "1x100G[40G]"},
		"BREAKOUT_CFG|Ethernet4":                    {"brkout_mode": "1x100G"},
		"BUFFER_PROFILE|lossy":                      {"pool": "ingress_lossless_pool", "size": "0"},
		"BUFFER_PROFILE|pg_lossless_100000_profile": {"pool": "ingress_lossless_pool", "size": "1024", "xoff": "90000"},
		"BUFFER_PG|Ethernet0|0":                     {"profile": "lossy"},
		"BUFFER_PG|Ethernet0|3-4":                   {"profile": "pg_lossless_100000_profile"},
		"PORT_QOS_MAP|Ethernet0":                    {"pfc_enable": "3,4"},
	}
	for key, row := range more {
		db[key] = db[key].With(row, nil)
	}
	return db
}

func breakout(mode string, selectors ...string) string {
	return fmt.Sprintf(`"breakout": [{"select-ports": ["%s"], "mode": %q}]`, strings.Join(selectors, `", "`), mode)
}

func TestBreakout(t *testing.T) {
	halves := configdb.DB{
		"PORT|Ethernet0": {"lanes": "0,1"}, "PORT|Ethernet2": {"index": "0", "lanes": "2,3", "speed": "50000"},
		"BREAKOUT_CFG|Ethernet0": {"brkout_mode": "2x50G[25G]"}, "BUFFER_PG|Ethernet2|0": {"profile": "lossy"}, "CABLE_LENGTH|AZURE": {"Ethernet2": "40m"},
	}
	cases := map[string]portCase{
		"rows as portconfig.py makes them": {text: breakout("4X25g", "Ethernet1", "etp1c", "etp1", "1"), want: []string{
			"PORT|Ethernet3 alias=etp1d", "PORT|Ethernet3 lanes=3", "PORT|Ethernet3 speed=25000", "PORT|Ethernet3 index=0", "PORT|Ethernet3 subport=4",
			"PORT|Ethernet0 fec=", "PORT|Ethernet0 admin_status=", "BREAKOUT_CFG|Ethernet0 brkout_mode=4x25G[10G]", "BGP_NEIGHBOR|10.0.0.1 asn=",
		}},
		"mixed widths": {text: breakout("2x25G(2)+1x100G(2)", "1"), want: []string{
			"PORT|Ethernet2 lanes=2,3", "PORT|Ethernet2 subport=2", "PORT|Ethernet2 fec=rs", "PORT|Ethernet1 fec=", "PORT|Ethernet3 lanes=",
		}},
		"legs in no entry get headroom for their speed": {text: breakout("2x50G", "1"), want: []string{
			"BUFFER_PG|Ethernet2|0 profile=lossy", "PORT_QOS_MAP|Ethernet2 pfc_enable=3,4", "CABLE_LENGTH|AZURE Ethernet2=0m",
			"BUFFER_PG|Ethernet0|3-4 profile=breakout_50000_5m_profile", "BUFFER_PROFILE|breakout_50000_5m_profile xoff=50000",
		}},
		"the same document uses the legs": {
			text: breakout("4x25G", "Ethernet1") + `, "ports": [{"select-ports": ["etp1b"], "speed": "10G"}], "roce": [{"select-ports": ["1"]}], ` +
				`"bgp": {"asn": 65101, "loopback": "10.1.0.11", "peer-groups": [{"name": "UP", "select-ports": ["Ethernet0", "Ethernet1"]}]}`,
			want: []string{"PORT|Ethernet1 speed=10000", "PORT|Ethernet1 admin_status=up", "INTERFACE|Ethernet0 ipv6_use_link_local_only=enable", "BUFFER_PG|Ethernet3|0 profile=lossy"},
		},
		"a leg's speeds are not the old port's": {
			text:    breakout("4x25G", "1") + `, "ports": [{"select-ports": ["Ethernet0"], "speed": "40G"}]`,
			state:   configdb.DB{"PORT_TABLE|Ethernet0": {"supported_speeds": "40000,100000"}},
			refusal: "on 1 lane, by platform.json: 10000, 25000",
		},
		"legs are joined": {rows: halves, text: breakout("1x100G", "Ethernet2"), want: []string{
			"PORT|Ethernet0 lanes=0,1,2,3", "PORT|Ethernet0 subport=0", "PORT|Ethernet2 lanes=", "BUFFER_PG|Ethernet2|0 profile=", "CABLE_LENGTH|AZURE Ethernet2=",
		}},
		"a cage in its mode is left alone": {rows: halves, text: breakout("2x50G", "1"), want: []string{"PORT|Ethernet0 fec=rs", "BGP_NEIGHBOR|10.0.0.1 asn=65200"}},

		"a mode that the platform lacks": {text: breakout("8x10G", "2"), refusal: `breakout[0].mode: found "8x10G", expected exactly one of the modes that platform.json has for Ethernet4: 1x100G, 2x50G`},
		"a mode that stands for two":     {text: breakout("2x100G", "1"), refusal: "2x100G[40G], 2x100G[50G]"},
		"a port of another mode":         {text: breakout("2x50G", "Ethernet1"), refusal: "expected a port that 2x50G[25G] makes: Ethernet0, Ethernet2"},
		"no such port":                   {text: breakout("2x50G", "Ethernet99"), refusal: "matches no port"},
		"no BREAKOUT_CFG row":            {text: breakout("2x50G", "3"), refusal: "BREAKOUT_CFG has no row for Ethernet8"},
		"a cage without modes":           {text: breakout("2x50G", "4"), refusal: "selects Ethernet12, for whose lanes platform.json has no breakout_modes"},
		"no mode":                        {text: `"breakout": [{"select-ports": ["1"]}]`, refusal: "breakout[0].mode"},
		"two modes": {
			text:    `"breakout": [{"select-ports": ["Ethernet0"], "mode": "2x50G"}, {"select-ports": ["Ethernet1"], "mode": "4x25G"}]`,
			refusal: "which third-party.fabric.breakout[0].mode makes 2x50G[25G]",
		},

		"someone's VLAN":          {text: breakout("2x50G", "2"), refusal: "delete Ethernet4, but VLAN_MEMBER|Vlan7|Ethernet4"},
		"someone's subnet":        {rows: configdb.DB{"INTERFACE|Ethernet0|10.9.0.1/24": {}}, text: breakout("2x50G", "1"), refusal: "INTERFACE|Ethernet0|10.9.0.1/24"},
		"someone's ACL":           {rows: configdb.DB{"ACL_TABLE|A": {"ports@": "Ethernet8,Ethernet0"}}, text: breakout("2x50G", "1"), refusal: "ACL_TABLE|A"},
		"someone's sub-interface": {rows: configdb.DB{"VLAN_SUB_INTERFACE|Eth0.10": {}}, text: breakout("2x50G", "1"), refusal: "VLAN_SUB_INTERFACE|Eth0.10"},
		"a far end of that name":  {rows: configdb.DB{"DEVICE_NEIGHBOR|Ethernet8": {"port": "Ethernet0"}}, text: breakout("2x50G", "1")},
	}
	for name, c := range cases {
		c.rows, c.image, c.text = cages(c.rows), splittable, fabric(c.text)
		cases[name] = c
	}
	cases["no platform.json"] = portCase{text: fabric(breakout("2x50G", "1")), refusal: "has no platform.json"}
	runCases(t, cases)
}

func TestNewPortsGetTheRowsOfTemplatesThatDoNotKnowThem(t *testing.T) {
	db := fourPorts()
	delete(db, "BUFFER_POOL|ingress_lossless_pool")
	db["PORT|Ethernet0"], db["BREAKOUT_CFG|Ethernet0"] = db["PORT|Ethernet12"].With(configdb.Fields{"index": "0"}, nil), configdb.Fields{}
	maps.DeleteFunc(db, func(key string, _ configdb.Fields) bool {
		return configdb.Table(key) == "PORT" && key != "PORT|Ethernet0"
	})
	image := splittable
	image.Templates = func(configdb.DB) (configdb.DB, error) {
		return configdb.DB{
			"BUFFER_POOL|ingress_lossless_pool": {"size": "32000000", "mode": "dynamic", "type": "ingress"},
			"BUFFER_PROFILE|lossy":              {"pool": "ingress_lossless_pool", "size": "0"},
			"BUFFER_QUEUE|Ethernet0|0-2":        {"profile": "lossy"},
		}, nil
	}
	text := fabric(breakout("2x50G", "1") + `, "roce": [{"select-ports": ["1"]}]`)
	got := document.Translate([]byte(text), &configdb.Facts{DB: db, Ports: configdb.NewPorts(db, nil), Image: image})
	if row := configdb.Overlay(db, got.Rules)["BUFFER_QUEUE|Ethernet2|0-2"]; row["profile"] != "lossy" {
		t.Errorf("the second leg's lossy queues have %v; problems: %v", row, got.Problems)
	}
}

func TestABreakoutTakesSONiCsSteps(t *testing.T) {
	c := portCase{rows: cages(nil), image: splittable, text: fabric(breakout("2x50G", "1"))}
	_, target := c.run(t)
	c.text = fabric(`"role": "leaf"`)
	c.rows["BGP_NEIGHBOR|default|Ethernet0"] = configdb.Fields{"asn": "65000"}
	_, live := c.run(t)
	plan := tables.Kinds.Plan(live, target, configdb.Diff(live, target), configdb.PlanOptions{})
	stageOf := func(step string) int {
		return slices.IndexFunc(plan.Stages, func(stage configdb.Stage) bool {
			return slices.ContainsFunc(stage.Changes, func(c configdb.Change) bool { return c.Edit().Action+" "+c.Key == step })
		})
	}
	for _, order := range [][]string{
		{"delete BGP_NEIGHBOR|default|Ethernet0", "update PORT|Ethernet0", "delete INTERFACE|Ethernet0", "delete PORT|Ethernet0", "create PORT|Ethernet0", "update BREAKOUT_CFG|Ethernet0"},
		{"delete PORT_QOS_MAP|Ethernet0", "delete BUFFER_PG|Ethernet0|0", "delete PORT|Ethernet0", "create PORT|Ethernet2", "create BUFFER_PG|Ethernet2|0"},
	} {
		for i := 1; i < len(order); i++ {
			if earlier := stageOf(order[i-1]); earlier < 0 || earlier >= stageOf(order[i]) {
				t.Errorf("%s is in stage %d, and %s in %d", order[i-1], earlier, order[i], stageOf(order[i]))
			}
		}
	}
	if plan.Impact() != configdb.ResetsSessions || len(plan.Caveats()) != 1 {
		t.Errorf("the impact is %s, with the caveats %q", plan.Impact(), plan.Caveats())
	}
}
