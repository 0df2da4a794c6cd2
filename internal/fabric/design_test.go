package fabric

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func needs(gpus, rails, radix int) Needs {
	return Needs{GPUs: gpus, Rails: rails, Radix: radix, Speed: 100_000, UplinkSpeed: 100_000, Lanes: 4, UplinkMetres: 40, ServerMetres: 5}
}

func designed(n Needs) (*Design, sheets, error) {
	d, err := NewDesign(n)
	if err != nil {
		return nil, sheets{}, err
	}
	var inventory, topology strings.Builder
	err = d.Write(&inventory, &topology)
	return d, sheets{inventory.String(), topology.String()}, err
}

func TestDesignFindsTheReferenceCabling(t *testing.T) {
	if _, s, err := designed(needs(64, 4, 32)); err != nil || s.topology != reference(t).topology {
		t.Errorf("error %v, cabling\n%s", err, s.topology)
	}
}

func TestEveryDesignPassesTheCheck(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		radix, rails := rapid.IntRange(2, 24).Draw(t, "radix"), rapid.IntRange(1, 3).Draw(t, "rails")
		servers := rapid.IntRange(1, radix).Draw(t, "a") * rapid.IntRange(1, radix*radix/4+1).Draw(t, "b")
		d, s, err := designed(needs(servers*rails, rails, radix))
		if err != nil {
			if servers <= radix/2*radix || !strings.Contains(err.Error(), "do not fit") {
				t.Fatal(err)
			}
			return
		}
		p, summary := s.check()
		if len(p.Problems) > 0 || summary.NICs != servers*rails || summary.Spines != d.Spines || summary.SeparateRails != d.SeparateRails {
			t.Fatalf("%s\n%s\n%v", d, summary, p.Problems)
		}
		for _, device := range p.Switches {
			if len(device.cables) > radix {
				t.Fatalf("%s has %d cables", device.Name, len(device.cables))
			}
		}
		if d.order != 0 && *summary.SharedSpines < d.Uplinks/(d.order+1) {
			t.Fatalf("%s\n%s", d, summary)
		}
	})
}

func TestAnyTwoPointsShareALineInEveryBinaryField(t *testing.T) {
	for q := 2; q <= 128; q *= 2 {
		for a := 1; a < q; a++ {
			for b := 1; b < q; b++ {
				if product := binaryProduct(a, b, q); product == 0 || product >= q {
					t.Fatalf("%d x %d = %d in a field of %d", a, b, product, q)
				}
			}
		}
	}
}

func TestDesignSaysWhyNot(t *testing.T) {
	for n, want := range map[Needs]string{
		needs(100, 8, 64):    "the next number that does is 104",
		needs(4096, 8, 8):    "only 20 can all share a spine, for 640 GPUs",
		needs(1<<20, 1, 2):   "do not fit",
		needs(64, 0, 32):     "expected 1 to 64",
		needs(1<<30, 8, 512): "expected 1 to",
	} {
		if _, err := NewDesign(n); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", n, err, want)
		}
	}
}

func TestARSOnlyWhereThereIsAChoice(t *testing.T) {
	for n, want := range map[Needs]string{needs(64, 4, 32): "true true", needs(12, 2, 4): "false true", needs(2, 2, 2): "false false"} {
		_, s, _ := designed(n)
		p, _ := s.check()
		has := func(role string) bool {
			return bytes.Contains(Document(p.withRole(role)[0], DefaultStyle()).Text(), []byte(`"ars"`))
		}
		if got := fmt.Sprint(has(Spine), has(Leaf)); got != want {
			t.Errorf("%+v: ARS on a spine and a leaf: %s, want %s", n, got, want)
		}
	}
}

func TestOneWrongCableInAPartialMesh(t *testing.T) {
	_, s, _ := designed(needs(128, 2, 8))
	for edit, want := range map[[2]string]string{
		{`^leaf-r1-01,Ethernet0,.*`, ""}:                             "leaf-r1-01 misses a spine: it reaches 3, and other leaves reach 4",
		{`^(leaf-r1-01,Ethernet0),[^,]*,\w+`, "$1,spine-r2-1,etp99"}: "leaf-r1-01 is on rail 1, but spine-r2-1 serves another rail",
	} {
		p, summary := s.edit(edit[0], edit[1]).check()
		if !summary.SeparateRails || !slices.ContainsFunc(p.Problems, func(p Problem) bool { return p.Text == want }) {
			t.Errorf("want %q, got %v", want, p.Problems)
		}
	}
}

func checkXML(t *testing.T, text []byte) {
	for decoder := xml.NewDecoder(bytes.NewReader(text)); ; {
		if _, err := decoder.Token(); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
	}
}

func TestDrawingGrowsWithKindsNotSwitches(t *testing.T) {
	_, large, _ := designed(needs(8192, 2, 64))
	for _, c := range []struct {
		sheets
		boxes, lines int
		text         string
	}{
		{reference(t), 2 + 4 + 1, 8 + 4, "Upper lines: 8 cables of 100G from each leaf to each spine."},
		{reference(t).edit(`^leaf-1,Ethernet0,.*`, ""), 7, 12, "each spine, unless dashed"},
		{large, 2 * (6 + 4 + 4), 2 * (4*3 + 4), "Rail 2: 64 spines, 128 leaves, 4096 servers"},
	} {
		p, summary := c.check()
		svg := p.Draw(summary)
		checkXML(t, svg)
		if got, want := fmt.Sprint(bytes.Count(svg, []byte("<g>")), bytes.Count(svg, []byte("<line"))), fmt.Sprint(c.boxes, c.lines); got != want || !bytes.Contains(svg, []byte(c.text)) {
			t.Errorf("boxes and lines: %s, want %s and %q in\n%s", got, want, c.text, svg)
		}
	}
}
