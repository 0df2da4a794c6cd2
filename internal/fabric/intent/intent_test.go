package intent

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/tree"
	"ucentral-agent/internal/testenv"
)

const heading = "version: 1\ninventory: inventory.csv\ntopology: topology.csv\n"

// opened lays an intent over the reference sheets. Its own text begins on line 4.
func opened(t testing.TB, text string) (f *Fabric, problems string) {
	in, err := Parse(testenv.Repo("examples/fabric.yaml"), []byte(heading+text))
	if unread, is := errors.AsType[Problems](err); is {
		return nil, fmt.Sprint([]fabric.Problem(unread))
	}
	f, err = in.Open()
	if err != nil {
		t.Fatal(err)
	}
	if len(f.Problems) > 0 {
		return f, fmt.Sprint(f.Problems)
	}
	return f, ""
}

func TestPiecesAreLaidFromTheWidestToTheNarrowest(t *testing.T) {
	f, problems := opened(t, `
switches: {leaf-1: {unit: {location: own}}}
rails: {1: {unit: {location: rail}}, 2: {unit: {location: rail}}}
roles: {leaf: {unit: {location: role}}}
all: {unit: {location: all}}`)
	if problems != "" {
		t.Fatal(problems)
	}
	for name, want := range map[string]string{"leaf-1": "own", "leaf-2": "rail", "leaf-3": "role", "spine-1": "all"} {
		unit := f.Document(f.Find(name)).Object("unit")
		if tree.Word(unit.Get("location")) != want || tree.Word(unit.Get("hostname")) != name {
			t.Errorf("%s: %s", name, tree.Line(unit))
		}
	}
}

func TestAPieceChangesOnlyItsPorts(t *testing.T) {
	f, problems := opened(t, "switches: {leaf-1: {fabric: {ars: null, roce: [{select-ports: [ethernet64], incast-level: high}]}}}")
	if problems != "" {
		t.Fatal(problems)
	}
	leaf := f.Find("leaf-1")
	own, levels := f.Document(leaf).Object("third-party", "fabric"), map[string]int{}
	for _, entry := range own.Entries("roce") {
		levels[tree.Word(entry.Get("incast-level"))+" "+tree.Word(entry.Get("cable-length"))] += len(tree.Words(entry.Get(fabric.SelectPorts)))
	}
	if fmt.Sprint(levels) != "map[high 5m:1 low 40m:16 low 5m:15]" || own.Get("ars") != nil {
		t.Error(tree.Line(own))
	}
	changes := fmt.Sprint(Changes(fabric.Document(leaf, fabric.DefaultStyle()), f.Document(leaf)))
	if !strings.Contains(changes, "Ethernet64") || strings.Contains(changes, "Ethernet68") {
		t.Error(changes)
	}
}

func TestProblemsNameTheLineAndBothSwitches(t *testing.T) {
	onLeaf := func(piece string) string { return "switches:\n  leaf-1:\n    fabric: " + piece }
	for text, want := range map[string]string{
		"role: {}":                          `fabric.yaml:4: role: unknown key; did you mean "roles"?`,
		"paths: fastest":                    "fabric.yaml:4: paths",
		"gateway: {url: gw, token: s3cret}": "fabric.yaml:4: gateway.token: a token does not belong",
		"gateway: {url: gw}\nssh: {}":       "fabric.yaml:5: ssh: stands in place of gateway",
		"ssh: {user: -oProxyCommand=x}":     "fabric.yaml:4: ssh.user",
		"ztp: {url: \"http://a/'b\"}":       "fabric.yaml:4: ztp.url",
		"pools: {asn: 9-1}":                 "fabric.yaml:4: pools.asn",
		"all:\n  fabrik: {}":                `fabric.yaml:5: all.fabrik: unknown key; did you mean "fabric"?`,
		"all: [":                            "fabric.yaml:4: ",
		"switches:\n  leaf-9: {unit: {}}":   "fabric.yaml:5: switches.leaf-9 matches no switch",

		"all: {roce: [{select-ports: [servers], incast-level: high}]}":                         "fabric.yaml:4: on spine-1, roce",
		"all: {services: {ntp: {server: a}}}":                                                  "fabric.yaml:4: on spine-1, services.ntp.server",
		"all:\n  fabric:\n    roce: # null\n    # - {}":                                        "fabric.yaml:6: all.fabric.roce: has no value",
		"switches:\n  leaf-9:":                                                                 "fabric.yaml:5: switches.leaf-9: has no value",
		"rails: {1: {interfaces: [{name: rail-1, ipv4: {subnet: [{prefix: 10.10.2.1/25}]}}]}}": "fabric.yaml:4: the subnet 10.10.2.0/25 of leaf-2 overlaps 10.10.2.0/25 of leaf-1",

		onLeaf("{roce: [{select-ports: [], incast-level: high}]}"):            "selects no port",
		onLeaf("{roce: [{select-ports: [Ethernet999], incast-level: high}]}"): `fabric.yaml:6: "Ethernet999" matches no cabled port`,
		onLeaf("{roce: [{select-ports: [servers], incast-level: huge}]}"):     "fabric.yaml:6: on leaf-1, ",
		onLeaf("{bgp: {peer-groups: [{name: SPINE, bfd: false}]}}"):           `fabric.yaml:6: on leaf-1, `,

		onLeaf("{ports: [{select-ports: [Ethernet0], mtu: 1500}]}"):         "fabric.yaml:6: the ends of a link differ in MTU: leaf-1 Ethernet0 has 1500, and spine-1 Ethernet0 has 9100",
		onLeaf("{ports: [{select-ports: [Ethernet0], speed: 40000}]}"):      "differ in speed: leaf-1 Ethernet0 has 40000, and spine-1 Ethernet0 has 100000",
		onLeaf("{ports: [{select-ports: [Ethernet0], fec: rs}]}"):           "differ in FEC: leaf-1 Ethernet0 has rs, and spine-1",
		onLeaf("{roce: [{select-ports: [uplinks], lossless-queues: [3]}]}"): "differ in lossless classes: leaf-1 Ethernet0 has priorities 3, and spine-1",
		onLeaf("{bgp: {peer-groups: [{name: SPINES, bfd: false}]}}"):        "differ in BFD",
		onLeaf("{bgp: {peer-groups: [{name: SPINES, password: s3cret}]}}"):  "are not signed alike",
		onLeaf("{bgp: {asn: 65000}}"):                                       "fabric.yaml:6: leaf-1 has the ASN 65000, as does spine-1",
	} {
		if _, problems := opened(t, text); !strings.Contains(problems, want) || strings.Contains(problems, "s3cret") {
			t.Errorf("%s\nwant %s\ngot %.500s", text, want, problems)
		}
	}
}

func FuzzIntent(f *testing.F) {
	_, pieces, _ := strings.Cut(string(testenv.ReadFile(f, testenv.Repo("examples/fabric.yaml"))), heading)
	f.Add(pieces)
	f.Add("servers: routed\npaths: weighted\nall: {interfaces: [null, {name: a}], fabric: {lossy-ports: ['Ethernet6*']}}")
	f.Fuzz(func(t *testing.T, text string) {
		if found, problems := opened(t, text); problems == "" {
			if _, err := tree.Parse(found.Document(found.Switches[0]).Text()); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestAnAddressIsCheckedWhereItIsUsed(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, dir+"/topology.csv", "device,port,peer,peer-port,speed\ns,etp1,l,etp1,100G\nl,etp2,gpu,nic1,100G\n", 0o644)
	for address, isGood := range map[string]bool{
		"192.0.2.1": true, "192.0.2.1/24": true, "2001:db8::1": true, "s1.example.net": true,
		"192.0.2.300": false, "192.0.2": false, "192.0.2.010": false, "192.0.2.1/33": false, "192.0.2.1 192.0.2.2": false,
	} {
		testenv.WriteFile(t, dir+"/inventory.csv", "hostname,mac,role,rail,address\ns,020000000001,spine,,"+address+"\nl,020000000002,leaf,1,\n", 0o644)
		for setting, isUsed := range map[string]bool{"": false, "ssh: {}": true, "ztp: {url: 'http://192.0.2.9'}": true} {
			in, err := Parse(dir+"/fabric.yaml", []byte(heading+setting))
			if err != nil {
				t.Fatal(err)
			}
			f, err := in.Open()
			if err != nil {
				t.Fatal(err)
			}
			isRefused := strings.Contains(fmt.Sprint(f.Problems), "inventory.csv:2: address")
			if isRefused != (isUsed && !isGood) {
				t.Errorf("%s with %q: %v", address, setting, f.Problems)
			}
		}
	}
}
