package fabric

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func pinned(t *testing.T, dir, inventory, topology string, routed bool) *Plan {
	options := DefaultOptions()
	options.Style.Pinned, options.Style.Routed = true, routed
	p := Read(File{Name: "inventory.csv", Content: []byte(inventory)}, File{Name: "topology.csv", Content: []byte(topology)})
	_, ledger, err := p.Complete(dir, options)
	if err == nil {
		err = ledger.Save()
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func sheetsOf(t *testing.T, needs Needs) (inventory, topology string) {
	needs.Speed, needs.Lanes, needs.UplinkMetres, needs.ServerMetres = 400_000, 4, 40, 5
	design, err := NewDesign(needs)
	var switches, cables bytes.Buffer
	if err == nil {
		err = design.Write(&switches, &cables)
	}
	if err != nil {
		t.Fatal(err)
	}
	return switches.String(), cables.String()
}

// withoutServers leaves out the cables of some servers.
func withoutServers(topology string, gone func(line string) bool) string {
	var kept strings.Builder
	for line := range strings.Lines(topology) {
		if !strings.Contains(line, "gpu-") || !gone(line) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

func TestPinnedDocumentsFitTheStockModels(t *testing.T) {
	inventory, topology := sheetsOf(t, Needs{GPUs: 128, Rails: 2, Radix: 16, Pods: 2})
	for _, routed := range []bool{false, true} {
		p, style := pinned(t, t.TempDir(), inventory, topology, routed), DefaultStyle()
		if len(p.Problems) > 0 {
			t.Fatal(p.Problems)
		}
		style.Pinned, style.Routed = true, routed
		conformIn(t, style, p.withRole(Leaf)[0], p.withRole(Spine)[0])
		if has := Document(p.withRole(Leaf)[0], style).Get("globals", "ipv4-blackhole") != nil; has != routed {
			t.Errorf("with routed servers %t, a blackhole for those that are down: %t", routed, has)
		}
		if text := Document(p.withRole(SuperSpine)[0], style).Text(); bytes.Contains(text, []byte("pinned")) {
			t.Errorf("a super-spine is in no plane: %s", text)
		}
	}
}

func TestAPlaneIsOneLinkOfEveryLeafToOneSpine(t *testing.T) {
	inventory, topology := sheetsOf(t, Needs{GPUs: 32, Rails: 1, Radix: 16})
	p, spineOf := pinned(t, t.TempDir(), inventory, topology, false), map[int]*Device{}
	for _, leaf := range p.withRole(Leaf) {
		pins := leaf.Pins()
		for _, l := range leaf.linksTo(Spine) {
			if spine := spineOf[l.plane]; len(pins.Ports[l.plane]) != 1 || (spine != nil && spine != l.Far.Device) {
				t.Errorf("%s is in plane %d: %v", l.Near, l.plane, pins.Ports)
			}
			spineOf[l.plane] = l.Far.Device
		}
	}
	// 6 loopbacks, 4 subnets and 32 hosts
	if routes := p.Switches[0].PlaneSet().Routes; len(spineOf) != 8 || routes != 42 {
		t.Errorf("%d planes, %d routes", len(spineOf), routes)
	}
}

func TestPartlyUsedRacksFillAllPlanes(t *testing.T) {
	inventory, topology := sheetsOf(t, Needs{GPUs: 32, Rails: 1, Radix: 16})
	seen := 0
	half := withoutServers(topology, func(string) bool {
		seen++
		return (seen-1)%8 >= 4
	})
	hosts := map[int]int{}
	for _, leaf := range pinned(t, t.TempDir(), inventory, half, false).withRole(Leaf) {
		for _, plane := range leaf.Pins().Hosts {
			hosts[plane]++
		}
	}
	if got := fmt.Sprint(hosts); got != "map[1:2 2:2 3:2 4:2 5:2 6:2 7:2 8:2]" {
		t.Errorf("hosts by plane: %s", got)
	}
}

func TestANewServerRenumbersNoOther(t *testing.T) {
	inventory, topology := sheetsOf(t, Needs{GPUs: 32, Rails: 1, Radix: 16})
	dir := t.TempDir()
	before := pinned(t, dir, inventory, withoutServers(topology, func(line string) bool { return strings.Contains(line, "gpu-01") }), false)
	after := pinned(t, dir, inventory, topology, false)
	for _, server := range before.Servers {
		if was, is := server.Links()[0].Address(), after.Find(server.Name).Links()[0].Address(); was != is || !is.IsValid() {
			t.Errorf("%s had %s, and has %s", server.Name, was, is)
		}
		if was, is := server.Links()[0].plane, after.Find(server.Name).Links()[0].plane; was != is {
			t.Errorf("%s was in plane %d, and is in %d", server.Name, was, is)
		}
	}
	if hosts := after.withRole(Leaf)[0].Pins().Hosts; len(hosts) != 8 {
		t.Error(hosts)
	}
}

func TestANewUplinkRenumbersNoPlane(t *testing.T) {
	inventory, topology := sheetsOf(t, Needs{GPUs: 32, Rails: 1, Radix: 16})
	dir := t.TempDir()
	before := pinned(t, dir, inventory, topology, false).Find("leaf-r1-1").Pins()
	after := pinned(t, dir, inventory, topology+"leaf-r1-1,Ethernet200,spine-1,Ethernet200,400G,40m\n", false).Find("leaf-r1-1").Pins()
	before.Ports[9] = []string{"Ethernet200"}
	if fmt.Sprint(before) != fmt.Sprint(after) {
		t.Errorf("got %v, want %v", after, before)
	}
}

func TestAServerIsFoundWithoutItsDomain(t *testing.T) {
	inventory, topology := sheetsOf(t, Needs{GPUs: 32, Rails: 1, Radix: 16})
	p := pinned(t, t.TempDir(), inventory, strings.ReplaceAll(topology, "gpu-07", "gpu-07.dc.example"), false)
	if found := p.Find("GPU-07"); found == nil || found.Name != "gpu-07.dc.example" {
		t.Errorf("found %v", found)
	}
}

func TestPlansThatPinsWouldSlowAreRefused(t *testing.T) {
	for want, needs := range map[string]Needs{
		"faster than an uplink": {GPUs: 32, Rails: 1, Radix: 16, UplinkSpeed: 100_000},
		"pinned paths need all": {GPUs: 200, Rails: 1, Radix: 16, UplinkSpeed: 400_000},
	} {
		inventory, topology := sheetsOf(t, needs)
		if got := fmt.Sprint(pinned(t, t.TempDir(), inventory, topology, false).Problems); !strings.Contains(got, want) {
			t.Errorf("got %.300s, want %q", got, want)
		}
	}
}
