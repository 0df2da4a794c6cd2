package document_test

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/testenv"
)

func manyPorts(ports int) configdb.DB {
	db := configdb.DB{
		configdb.Metadata:                   {"hostname": "sonic"},
		"BUFFER_POOL|ingress_lossless_pool": {"size": "4000000000", "mode": "dynamic", "type": "ingress"},
		"CABLE_LENGTH|AZURE":                {},
	}
	for i := range ports {
		name := fmt.Sprint("Ethernet", 4*i)
		db["PORT|"+name] = configdb.Fields{"index": fmt.Sprint(i), "speed": "100000", "lanes": "0,1,2,3"}
		db["CABLE_LENGTH|AZURE"][name] = "5m"
	}
	return db
}

func translateOn(db configdb.DB, cages []int, text string) *document.Translation {
	return document.Translate([]byte(text), &configdb.Facts{DB: db, Ports: configdb.NewPorts(db, cages)})
}

func list(length int, entry func(i int) string) string {
	entries := make([]string, length)
	for i := range entries {
		entries[i] = entry(i)
	}
	return "[" + strings.Join(entries, ",") + "]"
}

func trunks(vlans int) string {
	return `{"interfaces": ` + list(vlans, func(i int) string {
		return fmt.Sprintf(`{"vlan": {"id": %d}, "ethernet": [{"select-ports": ["*"], "vlan-tag": "tagged"}]}`, i+2)
	}) + "}"
}

func blackholes(routes int) string {
	return `{"globals": {"ipv4-blackhole": ` + list(routes, func(i int) string {
		return fmt.Sprintf(`{"prefix":"10.%d.%d.%d/32"}`, i>>16, i>>8&255, i&255)
	}) + "}}"
}

func peerGroups(groups int, selector string) string {
	return fabric(`"bgp": {"asn": 65101, "loopback": "10.1.0.11", "peer-groups": ` + list(groups, func(i int) string {
		return fmt.Sprintf(`{"name": "G%d", "select-ports": [%q]}`, i, selector)
	}) + "}")
}

func TestTooManyRowsAreRefusedBeforeTheyAreBuilt(t *testing.T) {
	db := manyPorts(512)
	for _, c := range []struct{ text, path, reason string }{
		{trunks(2000), "interfaces[", "limit of 66384 rows"},
		{peerGroups(2000, "*"), "third-party.fabric.bgp.peer-groups[", "limit of 66384 rows"},
		{peerGroups(20_000, "1"), "third-party.fabric.bgp.peer-groups", "the limit is 1024"},
		{blackholes(100_000), "globals.ipv4-blackhole", "limit of 24096 list entries"},
	} {
		var got *document.Translation
		allocated := testenv.AllocatedMiB(func() { got = translateOn(db, nil, c.text) })
		if !got.Refused || len(got.Problems) != 1 {
			t.Fatalf("%s: refused is %t, with %d problems", c.path, got.Refused, len(got.Problems))
		}
		if problem := got.Problems[0]; !strings.HasPrefix(problem.Path, c.path) || !strings.Contains(problem.Reason, c.reason) {
			t.Errorf("%s: %s", c.path, problem)
		}
		if allocated > 128 {
			t.Errorf("%s: the refusal allocated %d MiB", c.path, allocated)
		}
	}
}

func TestTheRowLimitIsExact(t *testing.T) {
	db := manyPorts(64)
	// Each VLAN is 65 rows, and with the 64 ports that are brought up, 799 of them leave room for 49 more.
	with := func(routes int) string { return strings.TrimSuffix(trunks(799), "}") + "," + blackholes(routes)[1:] }
	if got := translateOn(db, nil, with(49)); got.Refused {
		t.Errorf("at the limit: %v", got.With(jsondoc.Invalid))
	}
	if got := translateOn(db, nil, with(50)); !got.Refused {
		t.Error("one row past the limit is taken")
	}
	if got := translateOn(db, configdb.NewPorts(db, nil).Cages, with(30_000)); got.Refused {
		t.Errorf("a document that already runs: %v", got.With(jsondoc.Invalid))
	}
}

func TestMarkupKeepsItsHashAndCostsLittle(t *testing.T) {
	content := map[string]any{"third-party": map[string]string{"note": ">&\n\u2028" + strings.Repeat("<", 4e6)}}
	escaped, _ := json.Marshal(content)
	sum := sha256.Sum256(escaped)
	text := strings.ReplaceAll(string(escaped), `\u003c`, "<")
	var got *document.Translation
	allocated := testenv.AllocatedMiB(func() { got = translateOn(manyPorts(4), nil, text) })
	if got.Hash != hex.EncodeToString(sum[:16]) || allocated > 64 {
		t.Errorf("hash %s, after %d MiB", got.Hash, allocated)
	}
}

const everyPort = `"roce": [{"select-ports": ["*"]}],
	"bgp": {"asn": 65101, "loopback": "10.1.0.11", "wcmp": {"mode": "static"}, "peer-groups": [{"name": "UP", "select-ports": ["*"]}]}`

func TestTheRowLimitGrowsWithThePorts(t *testing.T) {
	db := manyPorts(5120)
	got := translateOn(db, nil, fabric(everyPort))
	if rows := len(configdb.Overlay(db, got.Rules)); got.Refused || rows < 50_000 {
		t.Errorf("%d rows: %.500s", rows, fmt.Sprint(got.Problems))
	}
}

func BenchmarkTranslate(b *testing.B) {
	for _, ports := range []int{512, 5120} {
		db := manyPorts(ports)
		b.Run(fmt.Sprint(ports, " ports"), func(b *testing.B) {
			for b.Loop() {
				translateOn(db, nil, fabric(everyPort))
			}
		})
	}
}
