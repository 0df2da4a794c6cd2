package state

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/sample"
	"ucentral-agent/internal/switchtest"
	"ucentral-agent/internal/testenv"
	"ucentral-agent/telemetry"
	"ucentral-agent/telemetry/collect"
)

func noisy(t *testing.T, ports int) (*telemetry.Snapshot, explain.Alarms) {
	sw := switchtest.Generate(t, ports)
	testenv.WriteFile(t, sw.Root+"/proc/meminfo", "MemTotal: 8 kB\nMemFree: 1 kB\nCached: 1 kB\nBuffers: 1 kB\n", 0o644)
	testenv.WriteFile(t, sw.Root+"/proc/loadavg", "0.1 0.2 0.3 1/2 3\n", 0o644)
	collector, engine := collect.New(collect.Options{Root: sw.Root}), explain.New(0)
	defer collector.Close()
	var s *telemetry.Snapshot
	for range 2 {
		sw.Shake()
		s = collector.Poll(t.Context(), sw.Now)
		engine.Observe(s, nil)
	}
	return s, engine.Alarms()
}

func build(t *testing.T, s *telemetry.Snapshot, alarms explain.Alarms, options Options) (framed int, fabric map[string]json.RawMessage) {
	t.Helper()
	text, err := Build(s, alarms, options)
	var d struct {
		ThirdParty struct{ Fabric map[string]json.RawMessage } `json:"third-party"`
	}
	if err != nil || json.Unmarshal(text, &d) != nil {
		t.Fatal(err)
	}
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write(text)
	_ = w.Close()
	framed = base64.StdEncoding.EncodedLen(packed.Len())
	t.Logf("%d bytes, %d compressed and in base64", len(text), framed)
	return framed, d.ThirdParty.Fabric
}

// closeObjects forbids unknown keys, which the published schema lets pass.
func closeObjects(node any) {
	if object, ok := node.(map[string]any); ok {
		for _, child := range object {
			closeObjects(child)
		}
		if object["type"] == "object" {
			object["additionalProperties"] = false
		}
	}
}

func TestStateFollowsThePublishedSchema(t *testing.T) {
	published := testenv.ReadFile(t, testenv.Reference(t, "data/ucentral/schemas/ucentral.state.pretty.json"))
	s, alarms := noisy(t, 12)
	text, err := Build(s, alarms, Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, strict := range []bool{false, true} {
		source := published
		if strict {
			// The schema checks only ports named as an access point's are. Make it check SONiC's.
			source = bytes.ReplaceAll(published, []byte("^(eth|lan|wan)"), []byte("^Ethernet"))
		}
		schema, errSchema := jsonschema.UnmarshalJSON(bytes.NewReader(source))
		state, errState := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		if errSchema != nil || errState != nil {
			t.Fatal(errSchema, errState)
		}
		if strict {
			closeObjects(schema)
			delete(state.(map[string]any), "third-party")
		}
		compiler := jsonschema.NewCompiler()
		if err := compiler.AddResource("state.json", schema); err != nil {
			t.Fatal(err)
		}
		if err := compiler.MustCompile("state.json").Validate(state); err != nil {
			t.Errorf("strict %v: %v", strict, err)
		}
	}
	var d document
	if err := json.Unmarshal(text, &d); err != nil {
		t.Fatal(err)
	}
	sent, _ := s.Value(s.Ports[0].Object, telemetry.TxBytes)
	if len(d.Links.Upstream) != 8 || len(d.Links.Downstream) != 4 || len(d.Peers.Downstream) != 4 ||
		*d.Links.Upstream["Ethernet0"].Counters.TxBytes != sent || d.Unit.Memory.Total.Value != 8192 || !slices.Equal(d.Unit.Temperature, []float64{39.5, 43}) {
		t.Errorf("state: %s", text)
	}
}

func TestStateFitsAFrameAt512Ports(t *testing.T) {
	s, alarms := noisy(t, 512)
	if size, fabric := build(t, s, alarms, Options{Extra: map[string]any{"ptp": 1}}); size > 200_000 || fabric["omitted"] != nil || fabric["ptp"] == nil {
		t.Errorf("%d bytes, omitted %s", size, fabric["omitted"])
	}

	talkative, random := *s, rand.New(rand.NewPCG(3, 4))
	talkative.Neighbors = map[string]telemetry.Neighbor{}
	for _, port := range s.Ports {
		var n telemetry.Neighbor
		for range 15 {
			n.Description += fmt.Sprintf("%x", random.Uint64())
			n.System += fmt.Sprintf("%x", random.Uint64())
		}
		talkative.Neighbors[port.Name] = n
	}
	if size, fabric := build(t, &talkative, alarms, Options{}); size > 200_000 || string(fabric["omitted"]) != `["ecmp","lldp-peers"]` {
		t.Errorf("with talkative neighbours: %d bytes, omitted %s", size, fabric["omitted"])
	}
}

// noisySample has every figure on every port, and full windows of counts.
func noisySample(s *telemetry.Snapshot) *api.Sample {
	var watcher sample.Watcher
	watcher.Observe(s)
	all, random := watcher.Sample(), rand.New(rand.NewPCG(5, 6))
	for i := range all.Ports {
		for range api.CountWindows {
			all.Ports[i].Sent = append(all.Ports[i].Sent, random.Uint64N(1e9))
			all.Ports[i].Received = append(all.Ports[i].Received, random.Uint64N(1e9))
		}
	}
	return all
}

func TestTheSampleFitsAt512PortsAndGoesLast(t *testing.T) {
	s, alarms := noisy(t, 512)
	options := Options{Sample: noisySample(s)}
	if size, fabric := build(t, s, alarms, options); size > 200_000 || fabric["omitted"] != nil || fabric["sample"] == nil {
		t.Errorf("%d bytes, omitted %s", size, fabric["omitted"])
	}
	ballast := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(ballast)
	options.Extra = map[string]any{"ballast": ballast}
	if size, fabric := build(t, s, alarms, options); size > 200_000 || fabric["ports"] != nil || fabric["sample"] == nil {
		t.Errorf("in a crowded state: %d bytes, omitted %s", size, fabric["omitted"])
	}
}

func TestStateBeforeTheFirstSweepHasNoNull(t *testing.T) {
	text, err := Build(&telemetry.Snapshot{Inventory: &telemetry.Inventory{}}, explain.Alarms{}, Options{})
	if err != nil || bytes.Contains(text, []byte("null")) {
		t.Errorf("%s, %v", text, err)
	}
}
