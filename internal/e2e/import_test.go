package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ucentral-agent/agent"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/testenv"
)

func TestEveryReferenceConfigurationIsImportedWithNoChange(t *testing.T) {
	t.Parallel()
	models := testenv.Models(t, false)
	for _, config := range files(t, testenv.Reference(t, "data/sonic/configs/*.json")) {
		flags, wanted := []string{"--config-db", config, "--yang", models}, []string{`"speed"`}
		name, rendered := strings.CutPrefix(strings.TrimSuffix(filepath.Base(config), ".json"), "rendered-")
		if rendered {
			_, platform := reference(t, name)
			flags, wanted = append(flags, "--hwsku", platform), append(wanted, `"adopt": true`, `"min-th"`)
		}
		if name == "upstream-s6000-traditional" {
			wanted = []string{`"PortChannel0001"`, `"192.168.0.1/21"`, `"fc00::72"`, `"hold-time": 10`, `"10.20.8.129"`, `"adopt": true`}
		}
		status, imported, notes := command("", append([]string{"import"}, flags...)...)
		if status != 0 || !strings.Contains(notes, "that stay as they are: ") || strings.Contains(notes, "left out") {
			t.Errorf("%s: exit status %d: %s", name, status, notes)
		}
		for _, text := range wanted {
			if !strings.Contains(imported, text) {
				t.Errorf("%s: the document lacks %s; the notes: %s", name, text, notes)
			}
		}
		status, planned, problems := command(imported, append([]string{"--json", "plan", "-"}, flags...)...)
		if plan := decode[api.PlanView](t, planned); status != 0 || len(plan.Stages) > 0 {
			t.Errorf("%s: exit status %d: %s%s", name, status, planned, problems)
		}
	}
}

// addPeers gives a document with a bgp section numbered sessions, on port 13.
func (d dice) addPeers(root, fabric object) {
	bgp, has := fabric["bgp"].(object)
	if !has || d.IntN(3) == 0 {
		return
	}
	link := object{"ethernet": []object{{"select-ports": []string{"13"}}}, "ipv4": object{"subnet": []object{{"prefix": "172.16.0.0/31"}}}}
	group, list := object{"name": "NUMBERED"}, []object{{"address": "172.16.0.1", "asn": pick[any](d, 65300, "external"), "group": "NUMBERED"}}
	d.maybe(list[0], "description", "rack 7")
	d.maybe(list[0], "enabled", d.IntN(2) > 0)
	d.maybe(group, "max-prefix", 1+d.IntN(999))
	d.maybe(group, "accept", []any{"10.9.0.0/24", object{"prefix": "10.8.0.0/16", "le": 17 + d.IntN(16)}})
	d.maybe(group, "advertise", []any{object{"prefix": "0.0.0.0/0", "le": 32}})
	d.maybe(bgp, "networks", []string{"10.200.0.0/16"})
	if d.IntN(2) > 0 {
		link["ipv6"] = object{"subnet": "2001:db8::1/126"}
		list = append(list, object{"address": "2001:db8::2", "asn": 65300})
		d.maybe(list[1], "group", "NUMBERED")
	}
	root["interfaces"] = append(root["interfaces"].([]any), link)
	bgp["peers"], bgp["peer-groups"] = list, append(bgp["peer-groups"].([]any), group)
	fabric["lossy-ports"] = append(fabric["lossy-ports"].([]any), "13")
}

// withoutWhatImportLeaves keeps the sections that import describes.
func withoutWhatImportLeaves(root, fabric object) {
	for _, key := range strings.Fields("ars telemetry int ptp cabling storm-control mclag evpn hash trimming pinning") {
		delete(fabric, key)
	}
	lags, _ := fabric["lags"].([]any)
	for _, lag := range lags {
		delete(lag.(object), "mclag")
	}
	for _, entry := range root["interfaces"].([]any) {
		ipv4, _ := entry.(object)["ipv4"].(object)
		delete(ipv4, "multicast")
	}
}

// TestImportIsTheInverseOfRender renders the imported document twice: on the rows that it came from, and on those that the first document started with.
func TestImportIsTheInverseOfRender(t *testing.T) {
	t.Parallel()
	models := testenv.Models(t, false)
	model := must(configdb.LoadModel(os.DirFS(models)))(t)
	for n := range 60 {
		d, spec := newDice(n), image.Spec{Ports: 16, BufferModel: []string{image.Traditional, image.Dynamic}[n%2]}
		root, start := t.TempDir(), flatten(image.Factory(spec))
		check(t, image.Build(root, spec))
		known := configdb.Image{Model: model, HeadroomTable: must(sonic.HeadroomTable(sonic.Host(root).HWSKUDir(start)))(t)}
		render := func(text []byte, from configdb.DB) configdb.DB {
			rows, problems, err := agent.Render(text, from, known)
			if err != nil {
				t.Fatalf("seed %d: %v %v\n%s", n, err, problems, text)
			}
			return rows
		}
		original := decode[object](t, d.document([]int{40000, 100000}, false))
		fabric := original["third-party"].(object)["fabric"].(object)
		withoutWhatImportLeaves(original, fabric)
		d.addPeers(original, fabric)
		// The imported document would have the factory's sessions and addresses, which the first does not.
		maps.DeleteFunc(start, func(key string, _ configdb.Fields) bool {
			return configdb.Table(key) == "BGP_NEIGHBOR" || configdb.Table(key) == "INTERFACE"
		})
		text := must(json.Marshal(original))(t)
		rows := render(text, start)
		imported, notes, err := document.Import(configdb.Facts{DB: rows, Image: known})
		check(t, err)
		for name, from := range map[string]configdb.DB{"its own rows": rows, "the first rows": start} {
			if err := difference(render(imported, from), rows); err != nil {
				t.Errorf("seed %d, on %s: %v\n%s\n%s\n%s", n, name, err, text, must(json.Marshal(json.RawMessage(imported)))(t), fmt.Sprint(notes))
			}
		}
		if n < 8 {
			testenv.CheckYANG(t, models, rows.JSON())
		}
	}
}
