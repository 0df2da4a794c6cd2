package e2e

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/testenv"
)

const (
	traditionalSwitch = "dell-z9332f-32x400g-traditional"
	dynamicSwitch     = "nvidia-sn5600-64x800g-dynamic"
)

func files(t *testing.T, pattern string) []string {
	found := must(filepath.Glob(pattern))(t)
	if len(found) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	return found
}

func validate(t *testing.T, schemaFile string, instance []byte) error {
	schema := must(jsonschema.NewCompiler().Compile(schemaFile))(t)
	return schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(instance)))(t))
}

func TestExamplesRenderToValidYANG(t *testing.T) {
	for _, config := range files(t, testenv.Reference(t, "data/sonic/configs/rendered-*.json")) {
		name := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(config), "rendered-"), ".json")
		for _, document := range []string{"leaf-1", "spine-1"} {
			for flavour, withARS := range map[string]bool{"stock": false, "ars": true} {
				t.Run(name+"/"+document+"/"+flavour, func(t *testing.T) {
					t.Parallel()
					_, platform := reference(t, name)
					models := testenv.Models(t, withARS)
					status, rendered, warnings := command(example(t, document), "render", "-", "--config-db", config, "--hwsku", platform, "--yang", models)
					if status != 0 {
						t.Fatalf("exit status %d: %s", status, warnings)
					}
					db := must(configdb.ParseJSON([]byte(rendered)))(t)
					if hasARS := len(db.Keys("ARS_INTERFACE")) > 0; hasARS != withARS || strings.Contains(warnings, "unsupported") == withARS {
						t.Errorf("ARS rows: %t; warnings: %s", hasARS, warnings)
					}
					if len(db.Keys("BGP_NEIGHBOR")) < 16 || len(db.Keys("PFC_WD")) < 32 {
						t.Errorf("the underlay or the lossless rows are missing")
					}
					testenv.CheckYANG(t, models, []byte(rendered))
				})
			}
		}
	}
}

func TestExamplesPassTheSchemas(t *testing.T) {
	for _, file := range append(files(t, testenv.Repo("examples/*.json")), files(t, testenv.Repo("examples/features/*.json"))...) {
		text := testenv.ReadFile(t, file)
		var document struct {
			ThirdParty struct{ Fabric json.RawMessage } `json:"third-party"`
		}
		check(t, json.Unmarshal(text, &document))
		for schema, instance := range map[string][]byte{
			testenv.Repo("docs/fabric.schema.json"):                                       document.ThirdParty.Fabric,
			testenv.Reference(t, "data/ucentral/schemas/owgw-builtin-switch.schema.json"): text,
		} {
			if err := validate(t, schema, instance); err != nil {
				t.Errorf("%s: %v", filepath.Base(file), err)
			}
		}
	}
}

func connectedSwitch(t *testing.T) (*box, *controller.Controller) {
	db, platform := reference(t, "arista-7050cx3-32x100g-traditional")
	b := bareBox(t, db, testenv.Models(t, false), platform)
	gateway := b.connect()
	t.Cleanup(func() {
		if faults := gateway.Faults(); len(faults) > 0 {
			t.Errorf("protocol faults: %v", faults)
		}
	})
	return b, gateway
}

func TestStateAndCapabilitiesPassThePublishedSchemas(t *testing.T) {
	_, gateway := connectedSwitch(t)
	reply := must(gateway.Push(t.Context(), serial, []byte(example(t, "leaf-1"))))(t)
	if reply.Status.Error != 1 || len(reply.Status.Rejected) != 1 || reply.Status.Rejected[0].Parameter != "third-party.fabric.ars" {
		t.Fatalf("on a stock image only ARS should be left out: %+v", reply.Status)
	}
	before := len(gateway.Notifications(serial, "state"))
	must(gateway.Command(t.Context(), serial, "request", map[string]any{"message": "state", "request_uuid": "1"}))(t)
	var report struct{ State json.RawMessage }
	check(t, json.Unmarshal(must(gateway.WaitNotification(t.Context(), serial, "state", before))(t).Params, &report))
	capabilities := gateway.Device(serial).Capabilities

	check(t, validate(t, testenv.Reference(t, "data/ucentral/schemas/ucentral.state.pretty.json"), report.State))
	check(t, validate(t, testenv.Reference(t, "data/ucentral/schemas/ucentral.capabilities.pretty.json"), capabilities))
	for _, part := range []string{`"front-panel-number":32`, `"ars":false`, `"roce":true`, `"hw-sku":"Arista-7050CX3-32S-C32"`} {
		if !bytes.Contains(capabilities, []byte(part)) {
			t.Errorf("the capabilities lack %s", part)
		}
	}
}

func TestRecordedConfigureFrames(t *testing.T) {
	b, gateway := connectedSwitch(t)
	wanted := map[string]int{
		"configure-plain": 1, "configure-compressed": 1, "configure-queued": 1, "configure-resync-newer": 1, "configure-resync-older": 1,
		"configure-no-platform": 0, "configure-value-roundtrip": 0, "configure-default-ap": 2,
	}
	for name, code := range wanted {
		frame := testenv.ReadFile(t, testenv.Reference(t, "data/ucentral/frames", name+".json"))
		var head struct{ ID uint64 }
		check(t, json.Unmarshal(frame, &head))
		before := b.writes()
		reply := must(must(gateway.SendRaw(serial, head.ID, frame))(t).Wait(t.Context()))(t)
		if reply.Status.Error != code || (code != 0) != (len(reply.Status.Rejected) > 0) {
			t.Errorf("%s: got %+v, want error %d", name, reply.Status, code)
		}
		if name == "configure-no-platform" && b.writes() != before {
			t.Errorf("a document with only a uuid wrote rows")
		}
	}
}

// TIP's samples are written for access switches whose ports are Ethernet0, Ethernet1 and so on.
func TestTIPSamplesGetAReason(t *testing.T) {
	db := configdb.DB{configdb.Metadata: {"hostname": "sonic"}}
	for n := range 56 {
		name := must(json.Marshal(n))(t)
		db["PORT|Ethernet"+string(name)] = configdb.Fields{"lanes": string(name), "index": string(name), "speed": "1000"}
	}
	b := bareBox(t, db, testenv.Models(t, false), "")
	gateway := b.connect()
	counts := map[int]int{}
	for _, file := range files(t, testenv.Reference(t, "data/ucentral/samples/*/*.json")) {
		b.change("release", api.Order{})
		name, before := filepath.Base(file), b.writes()
		params := `{"serial":"` + serial + `","uuid":5,"config":` + string(testenv.ReadFile(t, file)) + `}`
		frame := `{"jsonrpc":"2.0","id":9,"method":"configure","params":` + params + `}`
		status := must(must(gateway.SendRaw(serial, 9, []byte(frame)))(t).Wait(t.Context()))(t).Status
		counts[status.Error]++
		t.Logf("%s: %d %s", name, status.Error, status.Text)
		unexplained := slices.ContainsFunc(status.Rejected, func(r controller.Rejection) bool { return r.Reason == "" })
		if (status.Error != 0) != (len(status.Rejected) > 0) || unexplained {
			t.Errorf("%s: %+v", name, status)
		}
		// The other two have a port both tagged and untagged, and an interval below the model's least.
		wrong := strings.Contains(name, "wrong_type") || name == "cfg-28port-3vlan-many-properties.json" || name == "cfg_igmp_wave_v2.json"
		if wrong != (status.Error == 2) {
			t.Errorf("%s: %s", name, status.Text)
		}
		if status.Error == 2 && b.writes() != before {
			t.Errorf("%s was refused, yet wrote rows", name)
		}
		if name == "cfg4.json" || name == "cfg6_dhcp.json" {
			testenv.CheckYANG(t, testenv.Models(t, false), b.rows().JSON())
		}
	}
	if len(counts) != 3 {
		t.Errorf("expected samples applied, applied in part and refused; got %v", counts)
	}
}

func TestLeastChange(t *testing.T) {
	for _, name := range []string{traditionalSwitch, dynamicSwitch} {
		t.Run(name, func(t *testing.T) {
			db, platform := reference(t, name)
			b := bareBox(t, db, testenv.Models(t, true), platform)
			gateway, document := b.connect(), example(t, "spine-1")
			push := func(document string) {
				if status := must(gateway.Push(t.Context(), serial, []byte(document)))(t).Status; status.Error == 2 {
					t.Fatal(status)
				}
			}
			push(document)
			rows, writes := b.rows(), b.writes()

			push(document)
			b.kill()
			b.start()
			must(gateway.WaitDevice(t.Context(), serial))(t)
			b.apply(document)
			if again := b.writes() - writes; again != 0 {
				t.Errorf("the same push, and a restart, made %d writes", again)
			}

			b.apply(strings.Replace(document, "409600", "512000", 1))
			changes := configdb.Diff(rows, b.rows())
			if len(changes) != 1 || configdb.Table(changes[0].Key) != "WRED_PROFILE" || b.writes()-writes != 1 {
				t.Errorf("one ECN threshold made %d writes: %v", b.writes()-writes, changes)
			}
		})
	}
}
