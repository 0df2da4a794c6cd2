package roce

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/testenv"
)

// testTable is made up for these tests; it is no vendor's.
const testTable = `# speed cable size xon xoff threshold xon_offset
100000 5m   2000 2000 100000 0 3000
100000 300m 2000 2000 200000 0 3000
400000 5m   2000 2000 300000 0 3000
400000 300m 2000 2000 600000 0 3000
`

// fixture is a switch to translate for.
type fixture struct {
	db, state    configdb.DB
	image        configdb.Image
	cages        []int
	running      []configdb.Rule
	earlyMarking bool
}

// newFixture has the shape of SONiC's stock templates, with ports Ethernet0, Ethernet1 ...
func newFixture(ports, speed int) *fixture {
	db := configdb.DB{
		configdb.Metadata:                        {"hostname": "sonic"},
		"BUFFER_POOL|ingress_lossless_pool":      {"size": "80000000", "xoff": "20000000", "mode": "dynamic", "type": "ingress"},
		"BUFFER_PROFILE|ingress_lossy_profile":   {"size": "0"},
		"BUFFER_PROFILE|egress_lossy_profile":    {"size": "1518"},
		"BUFFER_PROFILE|egress_lossless_profile": {"size": "0"},
		"BUFFER_PROFILE|pg_lossless":             {"size": "1000", "xoff": "50000"},
		"CABLE_LENGTH|AZURE":                     {},
	}
	for i := range ports {
		port := fmt.Sprint("Ethernet", i)
		db["PORT|"+port] = configdb.Fields{"index": fmt.Sprint(i), "speed": fmt.Sprint(speed)}
		db["CABLE_LENGTH|AZURE"][port] = "5m"
		db["PORT_QOS_MAP|"+port] = configdb.Fields{"dscp_to_tc_map": "AZURE", "pfc_enable": "3,4"}
		db["BUFFER_PG|"+port+"|0"] = configdb.Fields{"profile": "ingress_lossy_profile"}
		db["BUFFER_PG|"+port+"|3-4"] = configdb.Fields{"profile": "pg_lossless"}
		db["BUFFER_QUEUE|"+port+"|0-2"] = configdb.Fields{"profile": "egress_lossy_profile"}
		db["BUFFER_QUEUE|"+port+"|3-4"] = configdb.Fields{"profile": "egress_lossless_profile"}
		db["BUFFER_QUEUE|"+port+"|5-6"] = configdb.Fields{"profile": "egress_lossy_profile"}
		for queue := range 7 {
			row := configdb.Fields{"scheduler": "scheduler.0"}
			if queue == 3 || queue == 4 {
				row["wred_profile"] = "AZURE_LOSSLESS"
			}
			db[fmt.Sprint("QUEUE|", port, "|", queue)] = row
		}
	}
	return &fixture{db: db, image: configdb.Image{HeadroomTable: testTable}}
}

func (f *fixture) pool() configdb.Fields { return f.db["BUFFER_POOL|ingress_lossless_pool"] }

func platformTable(t testing.TB, platform string) string {
	return string(testenv.ReadFile(t, testenv.Reference(t, "data/sonic/platforms", platform, "pg_profile_lookup.ini")))
}

func stockModel(t testing.TB) *configdb.Model {
	model, err := configdb.LoadModel(os.DirFS(testenv.Models(t, false)))
	if err != nil {
		t.Fatal(err)
	}
	return model
}

type result struct {
	Summary
	rules    []configdb.Rule
	db       configdb.DB
	problems []jsondoc.Problem
}

// try translates a roce list, or a whole document.
func (f *fixture) try(t testing.TB, text string) result {
	t.Helper()
	if !strings.Contains(text, "third-party") {
		text = `{"third-party":{"fabric":{"roce":` + text + `}}}`
	}
	var report jsondoc.Report
	root, err := jsondoc.Parse([]byte(text), &report)
	if err != nil {
		t.Fatal(err)
	}
	facts := &configdb.Facts{DB: f.db, State: f.state, Image: f.image, Ports: configdb.NewPorts(f.db, f.cages), Running: f.running, EarlyMarking: f.earlyMarking}
	rules, summary := Translate(root.Get("third-party").Get("fabric"), facts)
	return result{summary, rules, configdb.Overlay(f.db, rules), report.Problems}
}

// accept translates what must be accepted, and checks what holds of every set of rules.
func (f *fixture) accept(t testing.TB, text string) result {
	t.Helper()
	r := f.try(t, text)
	if refusals := r.of(jsondoc.Invalid); refusals != nil {
		t.Fatalf("refused %s: %v", text, refusals)
	}
	claims, aside := map[[2]string]bool{}, map[string]bool{}
	for _, rule := range r.rules {
		if rule.Origin.Path == "" || rule.Origin.Line == 0 || rule.Origin.Formula == "" {
			t.Errorf("%s has the origin %+v", rule.Keys[0], rule.Origin)
		}
		for _, key := range rule.Keys {
			if was, seen := aside[key]; seen && (was || rule.Aside) {
				t.Errorf("%s is set aside, and in another rule too", key)
			}
			aside[key] = rule.Aside
			for _, field := range slices.AppendSeq(slices.Clone(rule.Unset), maps.Keys(rule.Set)) {
				if claims[[2]string{key, field}] {
					t.Errorf("two rules name %s %s", key, field)
				}
				claims[[2]string{key, field}] = true
			}
		}
	}
	return r
}

func (r result) of(severity jsondoc.Severity) (texts []string) {
	for _, p := range r.problems {
		if p.Severity == severity {
			texts = append(texts, strings.TrimPrefix(p.String(), "third-party.fabric."))
		}
	}
	return texts
}

func (r result) count(severity jsondoc.Severity, part string) int {
	return len(slices.DeleteFunc(r.of(severity), func(text string) bool { return !strings.Contains(text, part) }))
}

// follow returns the object that a field of a row refers to.
func (r result) follow(key, field, table string) configdb.Fields {
	return r.db[table+"|"+r.db[key][field]]
}

// wantRows compares rows written as "field=value ..." in the order of their fields; "" is no row.
func (r result) wantRows(t *testing.T, want map[string]string) {
	t.Helper()
	for key, fields := range want {
		var got []string
		for _, name := range slices.Sorted(maps.Keys(r.db[key])) {
			got = append(got, name+"="+r.db[key][name])
		}
		if strings.Join(got, " ") != fields {
			t.Errorf("%s is %q, want %q", key, strings.Join(got, " "), fields)
		}
	}
}

// changed lists the keys whose rows differ.
func changed(a, b configdb.DB) []string {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(key string) bool { return maps.Equal(a[key], b[key]) })
}
