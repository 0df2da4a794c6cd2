package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/labtest"
	"ucentral-agent/internal/testenv"
)

var (
	seed  = flag.Uint64("seed", 1, "seed of the random walks")
	walks = flag.Int("walks", 3, "random walks for each buffer model")
)

type object = map[string]any

// dice makes random choices.
type dice struct{ *rand.Rand }

func newDice(stream int) dice { return dice{rand.New(rand.NewPCG(*seed, uint64(stream)))} }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// maybe sets a key two times in three.
func (d dice) maybe(in object, key string, value any) {
	if d.IntN(3) > 0 {
		in[key] = value
	}
}

// split deals front-panel ports 1 to 8 into lists, leaving some out. No list is empty.
func (d dice) split(lists int) [][]string {
	dealt := make([][]string, lists+1)
	for i, port := range d.Perm(8) {
		if i >= lists {
			i = d.IntN(lists + 1)
		}
		dealt[i] = append(dealt[i], fmt.Sprint(port+1))
	}
	return dealt[:lists]
}

// document returns an acceptable fabric document that uses the first twelve ports.
func (d dice) document(speeds []int, alwaysBGP bool) string {
	const n = 8 // the last four are for dual homing
	roles, lossless := d.split(4), d.split(2)
	// All entries need one class in common.
	queueChoices := pick(d, [][]int{{3, 4}}, [][]int{{3, 4}, {3}, {2, 3}}, [][]int{{3, 4}, {3}, {2, 3}}, [][]int{{2, 4}})
	fabric, root := object{"version": 1, "role": pick(d, "leaf", "spine")}, object{}
	d.maybe(root, "unit", object{"hostname": pick(d, "one", "two")})

	var interfaces, groups, entries []object
	for i, members := range roles[:d.IntN(3)] {
		entry := object{
			"vlan":     object{"id": 100 + 10*i + d.IntN(2)},
			"ethernet": []object{{"select-ports": members, "vlan-tag": pick(d, "un-tagged", "un-tagged", "tagged")}},
		}
		d.maybe(entry, "ipv4", object{"subnet": []object{{"prefix": fmt.Sprintf("10.%d.%d.1/24", 20+i, d.IntN(2))}}})
		interfaces = append(interfaces, entry)
	}
	for i, members := range roles[2 : 3+d.IntN(2)] {
		group := object{"name": fmt.Sprint(pick(d, "A", "B"), i), "select-ports": members, "bfd": true}
		d.maybe(group, "keepalive", 1+d.IntN(3))
		groups = append(groups, group)
	}
	for _, members := range lossless[:d.IntN(3)] {
		entry := object{"select-ports": members}
		d.maybe(entry, "cable-length", pick(d, "5m", "40m", "100m"))
		d.maybe(entry, "incast-level", pick(d, "low", "medium"))
		d.maybe(entry, "ecn", pick(d, object{"enabled": false}, object{"probability": 1 + d.IntN(99)}))
		d.maybe(entry, "pfc", pick(d, object{"dynamic-th": -d.IntN(3)}, object{"watchdog": false}))
		entries = append(entries, entry)
	}
	settings := object{"select-ports": d.split(1)[0]}
	d.maybe(settings, "mtu", pick(d, 4200, 9216))
	d.maybe(settings, "speed", pick(d, speeds...))
	d.maybe(settings, "fec", "rs")
	if settings["speed"] == 40000 && settings["fec"] != nil {
		settings["fec"] = "fc"
	}
	d.maybe(settings, "enabled", d.IntN(4) > 0)
	d.maybe(fabric, "ports", []object{settings})
	if alwaysBGP || d.IntN(4) > 0 {
		fabric["bgp"] = object{"asn": pick(d, 65101, 4200000001), "loopback": pick(d, "10.1.0.11/32", "10.1.0.1/32"), "peer-groups": groups}
	}
	adaptive := object{"mode": pick(d, "flowlet", "packet-spray")}
	d.maybe(adaptive, "instances", []object{{"name": pick(d, "x", "y"), "select-ports": roles[2], "idle-time-us": 100 + d.IntN(2)}})
	d.maybe(fabric, "ars", adaptive)
	root["interfaces"], fabric["roce"], root["third-party"] = interfaces, entries, object{"fabric": fabric}
	d.addServices(root, fabric)
	d.addDualHoming(root, fabric, n, pick(d, speeds...))
	d.completeRoCE(fabric, queueChoices)
	d.addTenants(root, fabric)
	d.addForwarding(fabric, roles[2][0])
	text, _ := json.Marshal(root)
	return string(text)
}

// foreignEdit writes what no document asks for, often in a row that the agent shares, to both Redis and expected.
func (d dice) foreignEdit(b *box, expected configdb.DB) {
	ports := configdb.NewPorts(expected, nil).All
	port := ports[d.IntN(8)].Name
	edit := pick(d,
		[3]string{"PORT|" + port, "description", fmt.Sprint("rack ", d.IntN(9))},
		[3]string{"PORT|" + port, "pfc_asym", "off"},
		[3]string{configdb.Metadata, "region", fmt.Sprint("r", d.IntN(9))},
		[3]string{"SCHEDULER|mine", "type", pick(d, "WRR", "DWRR")},
		[3]string{"VLAN|Vlan900", "vlanid", "900"},
		[3]string{"FLEX_COUNTER_TABLE|PORT", "POLL_INTERVAL", pick(d, "1000", "2000")},
		[3]string{"CABLE_LENGTH|AZURE", ports[len(ports)-1].Name, pick(d, "5m", "40m")},
	)
	key, field, value := edit[0], edit[1], edit[2]
	row := configdb.Fields{}
	maps.Copy(row, expected[key])
	if _, has := row[field]; has && len(row) > 1 && configdb.Table(key) == "PORT" {
		delete(row, field)
		check(b.t, b.config.HDel(context.Background(), key, field).Err())
	} else {
		row[field] = value
		check(b.t, b.config.HSet(context.Background(), key, field, value).Err())
	}
	expected[key] = row
}

// TestRandomWalk goes through documents and foreign edits, starting from a vendor's buffers and the factory's /31s.
// PTP needs real ports, and so is left to TestRandomWalkInTheLab. Breakout needs a platform.json, and has scenarios of its own.
func TestRandomWalk(t *testing.T) {
	t.Parallel()
	var covered sync.Map
	t.Cleanup(func() {
		for _, section := range document.AllSections() {
			if _, seen := covered.Load(section); !seen && !slices.Contains([]string{"ptp", "cabling", "breakout"}, section) && !t.Failed() && !t.Skipped() {
				t.Errorf("no walk had the section %s", section)
			}
		}
	})
	testenv.Reference(t)
	for model, name := range []string{traditionalSwitch, dynamicSwitch} {
		for walk := range *walks {
			t.Run(fmt.Sprint(name, "/", walk), func(t *testing.T) {
				t.Parallel()
				d, models, judges := newDice(2*walk+model), withDTEL(t, extendedModels(t)), extendedModels(t)
				expected, platform := reference(t, name)
				addFactoryPreset(expected)
				addICCPD(expected)
				b := bareBox(t, expected, models, platform)
				b.reportARSCapability()
				b.reportSwitchCapabilities()
				b.start()
				for range 6 {
					d.foreignEdit(b, expected)
					document := d.document([]int{100000, 400000}, false)
					b.apply(document)
					d.foreignEdit(b, expected)

					start := filepath.Join(t.TempDir(), "config_db.json")
					check(t, os.WriteFile(start, expected.JSON(), 0o644))
					_, direct, _ := command(document, "render", "-", "--config-db", start, "--hwsku", platform, "--yang", models)
					found := b.rows()
					if err := difference(found, must(configdb.ParseJSON([]byte(direct)))(t)); err != nil {
						t.Fatalf("the result depends on earlier documents: %v\n%s", err, document)
					}
					maps.DeleteFunc(found, func(key string, _ configdb.Fields) bool { return strings.Contains(key, "DTEL") })
					testenv.CheckYANG(t, judges, found.JSON())
					for _, section := range b.status().Sections {
						if section.State != api.Unsupported {
							covered.Store(section.Name, true)
						}
					}
				}
				b.change("release", api.Order{})
				check(t, difference(b.rows(), expected))
			})
		}
	}
}

func addFactoryPreset(db configdb.DB) {
	db[configdb.Metadata]["bgp_asn"] = "65100"
	db["LOOPBACK_INTERFACE|Loopback0"], db["LOOPBACK_INTERFACE|Loopback0|10.1.0.1/32"] = configdb.Fields{}, configdb.Fields{}
	for i, port := range configdb.NewPorts(db, nil).All {
		local := fmt.Sprintf("10.0.%d.%d", i/128, i%128*2)
		db["INTERFACE|"+port.Name], db["INTERFACE|"+port.Name+"|"+local+"/31"] = configdb.Fields{}, configdb.Fields{}
		db[fmt.Sprintf("BGP_NEIGHBOR|10.0.%d.%d", i/128, i%128*2+1)] = configdb.Fields{"asn": "65200", "local_addr": local, "name": "peer"}
	}
}

// TestRandomWalkOnTheStandIn has the stand-in judge the order of the writes between random documents.
func TestRandomWalkOnTheStandIn(t *testing.T) {
	t.Parallel()
	for model, name := range []string{image.Traditional, image.Dynamic} {
		for walk := range *walks {
			t.Run(fmt.Sprint(name, "/", walk), func(t *testing.T) {
				t.Parallel()
				d := newDice(2*walk + model)
				s, b := standInBox(t, image.Spec{Ports: 12, Flavour: image.Extended, BufferModel: name}, 8)
				b.start()
				s.Run("sync")
				factory := withoutBuffermgrdProfiles(b.rows())
				for range 6 {
					document := d.document([]int{40000, 100000}, true)
					b.change("apply", api.Order{Document: document, AcceptRouteLoss: true}) // the dice move the sessions to any port
					settled(t, s, b)
				}
				b.change("release", api.Order{})
				settled(t, s, b)
				check(t, difference(withoutBuffermgrdProfiles(b.rows()), factory))
			})
		}
	}
}

// TestRandomWalkInTheLab has real Linux, FRR and ptp4l take random documents, and give all of it back.
func TestRandomWalkInTheLab(t *testing.T) {
	l, d, clocks := clockLabUp(t, "--flavour", image.Extended), newDice(0), 0
	rows := func() configdb.DB { return withoutBuffermgrdProfiles(must(readSwitch(l.Root("leaf-1")))(t)) }
	factory := rows()
	for range 4 {
		l.agent("apply -", d.document([]int{40000, 100000}, true), "^applied")
		if l.pid() != "0" {
			clocks++
		}
	}
	l.agent("release", "", "^applied")
	l.await(func() error { return difference(rows(), factory) })
	l.shows("leaf-1", "echo $(ip -o link | grep -c 'Vlan\\|vtep') $(ls $SWITCH_ROOT/run/ucentral/ptp | grep -c conf)", "^0 0$")
	if status := must(l.Status(t.Context()))(t); clocks == 0 || l.pid() != "0" || status.Faults > 0 {
		t.Errorf("%d documents ran ptp4l, and it is now process %s; faults: %+v", clocks, l.pid(), status.Switches)
	}
}

// settled waits until no section has failed and swss is retrying nothing.
func settled(t *testing.T, s *labtest.Switch, b *box) {
	t.Helper()
	testenv.Eventually(t, func() error {
		s.Run("sync")
		if waiting := must(s.Waiting(t.Context()))(t); len(waiting) > 0 {
			return fmt.Errorf("swss is stuck on %q", waiting)
		}
		if status := b.status(); !status.Healthy || status.Activity != "" {
			return fmt.Errorf("%q %+v %+v", status.Activity, status.Sections, status.Alarms)
		}
		return nil
	})
}
