package fabric

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/fabric/tree"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/testenv"
)

// platform returns a 64-cage switch's factory rows with each cage broken out in two: 128 ports, Ethernet0, Ethernet4 and so on.
func platform(t *testing.T) configdb.DB {
	db, err := configdb.ParseJSON(testenv.ReadFile(t, testenv.Reference(t, "data/sonic/configs/rendered-marvell-tl10-64x800g-traditional.json")))
	if err != nil {
		t.Fatal(err)
	}
	for i := range 128 {
		db[fmt.Sprint("PORT|Ethernet", 4*i)] = configdb.Fields{
			"alias": fmt.Sprintf("etp%d%c", i/2+1, 'a'+i%2), "index": fmt.Sprint(i / 2), "speed": "400000",
			"lanes": fmt.Sprintf("%d,%d,%d,%d", 4*i+1, 4*i+2, 4*i+3, 4*i+4),
		}
	}
	return db
}

// conform holds documents to the gateway's schema, and the rows that they make to SONiC's models.
func conform(t *testing.T, switches ...*Device) { conformIn(t, DefaultStyle(), switches...) }

// conformIn takes the stock models for pinned paths, and otherwise those with ARS.
func conformIn(t *testing.T, style Style, switches ...*Device) {
	schema, err := jsonschema.NewCompiler().Compile(testenv.Reference(t, "data/ucentral/schemas/owgw-builtin-switch.schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	models := testenv.Models(t, !style.Pinned)
	model, err := configdb.LoadModel(os.DirFS(models))
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range switches {
		text := Document(s, style).Text()
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		if err == nil {
			err = schema.Validate(value)
		}
		if err != nil {
			t.Errorf("%s: %v", s.Name, err)
		}
		db := platform(t)
		translation := document.Translate(text, &configdb.Facts{DB: db, Ports: configdb.NewPorts(db, nil), Image: configdb.Image{Model: model}})
		if len(translation.With(jsondoc.Invalid, jsondoc.Unsupported, jsondoc.Pending)) > 0 {
			t.Fatalf("%s: %v", s.Name, translation.Problems)
		}
		rows := configdb.Overlay(db, translation.Rules)
		if got := rows[configdb.BGPGlobals]["local_asn"]; got != fmt.Sprint(s.ASN) {
			t.Errorf("%s has ASN %s, want %d", s.Name, got, s.ASN)
		}
		lengths := map[string]string{}
		for _, group := range translation.RoCE.Groups {
			for _, port := range group.Ports {
				lengths[port] = group.CableLength
			}
		}
		for _, cable := range s.cables {
			near, _ := cable.from(s)
			if got := lengths[near.Port]; got != fmt.Sprint(cable.Metres, "m") {
				t.Fatalf("%s has a cable of %q, want %d m", near, got, cable.Metres)
			}
		}
		testenv.CheckYANG(t, models, rows.JSON())
	}
}

func TestReferenceDocumentsConform(t *testing.T) {
	p, _ := reference(t).check()
	conform(t, p.Switches...)
}

func TestTheMTUReachesThePortsAndTheRailsVLAN(t *testing.T) {
	p, _ := sheets{twoSwitches, fourCables}.check()
	for _, mtu := range []int{9216, 4200, 1500} {
		style, db := DefaultStyle(), platform(t)
		style.MTU = mtu
		text := Document(p.Switches[1], style).Text()
		translation := document.Translate(text, &configdb.Facts{DB: db, Ports: configdb.NewPorts(db, nil)})
		rows := configdb.Overlay(db, translation.Rules)
		for _, key := range []string{"PORT|Ethernet0", "PORT|Ethernet12", "VLAN|Vlan101"} {
			if got := rows[key]["mtu"]; got != fmt.Sprint(mtu) {
				t.Errorf("%s has the MTU %q, want %d: %v", key, got, mtu, translation.Problems)
			}
		}
		// The gateway's schema stops interfaces[].mtu at 1500.
		if interfaces, _, _ := bytes.Cut(text, []byte("third-party")); bytes.Contains(interfaces, []byte("mtu")) {
			t.Errorf("the gateway would refuse %s", interfaces)
		}
	}
}

func TestAQuarterOfAMillionGPUs(t *testing.T) {
	d, s, err := designed(needs(262_144, 8, 128))
	if err != nil {
		t.Fatal(err)
	}
	p, summary := s.check()
	if len(p.Problems) > 0 || summary.Leaves != 8*512 || summary.Spines != 8*256 || !summary.SeparateRails || d.SpinesPerLeaf != 64 {
		t.Fatalf("%s\n%s\n%v", d, summary, p.Problems)
	}
	// The check's figure, by another method.
	fewest, rail := 64, p.withRole(Leaf)[:512]
	for i, leaf := range rail {
		var own [6144]bool
		for _, spine := range leaf.peers(Spine) {
			own[spine.index] = true
		}
		for _, other := range rail[:i] {
			shared := 0
			for _, spine := range other.peers(Spine) {
				if own[spine.index] {
					shared++
				}
			}
			fewest = min(fewest, shared)
		}
	}
	largest := 0
	for _, s := range p.Switches {
		largest = max(largest, len(tree.Compact(Document(s, DefaultStyle()))))
	}
	t.Logf("%d spines shared; the largest document has %d bytes", fewest, largest)
	if fewest == 0 || fewest != *summary.SharedSpines || largest >= 100_000 {
		t.Error(summary)
	}
	conform(t, p.Switches[0], p.Switches[2047], p.Switches[2048], p.Switches[6143])
}
