package bgp_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/testenv"
)

func section(extra string) string {
	return `{"asn": 65101, "loopback": "10.1.0.11/32", "peer-groups": [{"name": "SPINES", "select-ports": ["1-4"]}], ` + extra + `}`
}

func read(t *testing.T, extra string, image configdb.Image) (*bgp.Config, *configdb.Facts, string) {
	db := configdb.DB{}
	for i := range 8 {
		db[fmt.Sprint("PORT|Ethernet", 4*i)] = configdb.Fields{"index": fmt.Sprint(i + 1), "lanes": fmt.Sprint(i), "speed": "100000"}
	}
	facts, report := &configdb.Facts{DB: db, Ports: configdb.NewPorts(db, nil), Image: image}, &jsondoc.Report{}
	root, err := jsondoc.Parse([]byte(section(extra)), report)
	if err != nil {
		t.Fatal(err)
	}
	config, problems := bgp.Read(root, nil, facts), ""
	for _, problem := range report.Problems {
		problems += fmt.Sprintln(problem.Severity, problem)
	}
	return config, facts, problems
}

func TestLocalWeightsDependOnFRR(t *testing.T) {
	for _, c := range []struct {
		image configdb.Image
		local bool
	}{
		{configdb.Image{FRR: [3]int{8, 4, 4}, Release: 202511}, false},
		{configdb.Image{FRR: [3]int{10, 0, 1}}, false},
		{configdb.Image{FRR: [3]int{10, 0, 4}}, true},
		{configdb.Image{FRR: [3]int{10, 3}}, false},
		{configdb.Image{FRR: [3]int{10, 4, 1}}, true},
		{configdb.Image{Release: 202505}, false},
		{configdb.Image{Release: 202511}, true},
	} {
		config, _, problems := read(t, `"wcmp": {"local-weights": [{"select-ports": [2], "weight": 25}]}`, c.image)
		paths := config.Paths()
		if paths.Local != c.local || (paths.Links[1].LocalWeight == 25) != c.local || strings.HasPrefix(problems, "unsupported wcmp.local-weights") == c.local {
			t.Errorf("%+v: %+v, %s", c.image, paths, problems)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for extra, want := range map[string]string{
		`"wcmp": "dynamic"`:          "one of static, adaptive",
		`"wcmp": true`:               "one of static, adaptive",
		`"wcmp": {"mod": "static"}`:  `did you mean "mode"`,
		`"wcmp": {"floor": 0}`:       "from 12 to 50",
		`"quarantine": {"flaps": 3}`: "quarantine.select-ports: is required",

		`"quarantine": {"select-ports": ["4-5"]}`:                                                                      "Ethernet16 has no session of its own",
		`"wcmp": {"advertised-weights": [{"select-ports": [1], "weight": 0}]}`:                                         "from 1 to 100",
		`"wcmp": {"advertised-weights": [{"select-ports": [1], "weight": 5}, {"select-ports": ["1-2"], "weight": 6}]}`: "Ethernet0 has the weight 5 already",
		`"wcmp": {"int-ports": [{"port": 1, "node-id": 7}]}`:                                                           "egress-port: is required",
		`"wcmp": {"int-ports": [{"port": "1-2", "node-id": 7, "egress-port": 1}]}`:                                     "expected one port",
	} {
		if _, _, problems := read(t, extra, configdb.Image{}); !strings.HasPrefix(problems, "invalid") || !strings.Contains(problems, want) {
			t.Errorf("%s: got %q, want %q", extra, problems, want)
		}
	}
}

const everyKey = `"wcmp": {"mode": "adaptive", "queue-bytes": 5000, "latency-us": 10, "hold-time": 20, "stale-time": 30, "floor": 25,
	"local-weights": [{"select-ports": ["1"], "weight": 50}], "advertised-weights": [{"select-ports": ["2"], "weight": 50}],
	"int-ports": [{"port": "Ethernet0", "node-id": 1, "egress-port": 2, "peer-node-id": 3, "peer-egress-port": 4}]},
	"quarantine": {"select-ports": ["1-4"], "flaps": 4, "window": 60, "hold-time": 600, "min-uplinks": 3}`

func TestThePublishedSchemaTakesEveryKey(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(testenv.Repo("docs/fabric.schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	for _, extra := range []string{everyKey, `"wcmp": "static"`} {
		_, _, problems := read(t, extra, configdb.Image{Release: 202511})
		instance, _ := jsonschema.UnmarshalJSON(bytes.NewReader([]byte(`{"version": 1, "bgp": ` + section(extra) + `}`)))
		if err := schema.Validate(instance); err != nil || problems != "" {
			t.Errorf("%v %s", err, problems)
		}
	}
}

func TestPathsSurviveTheStore(t *testing.T) {
	config, _, _ := read(t, everyKey, configdb.Image{Release: 202511})
	text, _ := json.Marshal(config.Paths())
	var stored bgp.Paths
	if err := json.Unmarshal(text, &stored); err != nil || !reflect.DeepEqual(stored, config.Paths()) {
		t.Errorf("%v: %s", err, text)
	}
}

func TestDrainRowsAreValidYANGAndLeaveNothing(t *testing.T) {
	for _, extra := range []string{everyKey, `"take-over": false`} {
		config, facts, _ := read(t, extra, configdb.Image{Release: 202511})
		rules := append(config.Rules(nil, false, facts), configdb.Row(bgp.Loopback, nil, configdb.Origin{}))
		drained := bgp.Drain{Switch: true, Ports: []string{"Ethernet4", "Ethernet28"}}.Apply(rules, nil)
		db := configdb.Overlay(facts.DB, drained)
		testenv.CheckYANG(t, testenv.Models(t, false), db.JSON())
		if !db.Has("ROUTE_MAP|UC_PORT_Ethernet4_OUT|1") || db.Has("ROUTE_MAP|UC_PORT_Ethernet28_OUT|1") || db[configdb.BGPGlobals]["graceful_shutdown"] != "true" {
			t.Errorf("got %v", slices.Sorted(slices.Values(db.Keys("ROUTE_MAP"))))
		}
		if undrained := (bgp.Drain{}).Apply(drained, nil); !reflect.DeepEqual(undrained, rules) {
			t.Error("undraining does not give the document's rules back")
		}
	}
}
