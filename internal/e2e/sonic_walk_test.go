//go:build sonic

package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/testenv"
)

var (
	sequences     = flag.Int("sequences", 200, "random sequences on SONiC's programs")
	firstSequence = flag.Int("first", 0, "the seed of the first sequence")
)

const stepsInASequence = 3

// platforms returns both buffer models with each vendor's scripts.
func platforms() (specs []image.Spec) {
	for _, model := range []string{image.Traditional, image.Dynamic} {
		for _, vendor := range []string{image.Broadcom, image.Marvell, image.NVIDIA} {
			specs = append(specs, image.Spec{Flavour: image.Extended, BufferModel: model, ASIC: vendor})
		}
	}
	return specs
}

func TestSONiCExamples(t *testing.T) {
	t.Parallel()
	examples := slices.Concat(files(t, testenv.Repo("examples/*.json")), files(t, testenv.Repo("examples/features/*.json")))
	for _, spec := range platforms() {
		t.Run(spec.BufferModel+"/"+spec.ASIC, func(t *testing.T) {
			t.Parallel()
			spec.Ports = image.DefaultPorts
			j := sonicPrograms(t).boot(t, spec)
			previous := ""
			for _, path := range examples {
				t.Log(filepath.Base(path))
				document := string(testenv.ReadFile(t, path))
				if previous != "" && restartsBGP(previous, document) {
					j.bootsAlike() // the agent allows itself few restarts between boots
				}
				previous = document
				j.change("apply", api.Order{Document: document, AcceptRouteLoss: true}) // not every example has the uplinks
				j.holds(document)
			}
			j.bootsAlike()
		})
	}
}

// TestSONiCSequences takes one switch of each platform through its share of the sequences, each ended by a cold boot.
func TestSONiCSequences(t *testing.T) {
	t.Parallel()
	specs := platforms()
	for first, spec := range specs {
		t.Run(spec.BufferModel+"/"+spec.ASIC, func(t *testing.T) {
			t.Parallel()
			// A failure ends a lab, and the next one goes on from there.
			for next, before := first, -1; next < *sequences && next != before; { // -run can pass the subtest over
				before = next
				t.Run(fmt.Sprint("from ", next), func(t *testing.T) { walkFrom(t, spec, &next, len(specs)) })
			}
		})
	}
}

func walkFrom(t *testing.T, spec image.Spec, next *int, stride int) {
	var w *walker
	for *next < *sequences {
		sequence := *next
		*next += stride
		if sequence < *firstSequence {
			continue
		}
		if w == nil {
			w = &walker{judged: sonicPrograms(t).boot(t, spec), revisions: []string{""}}
			w.set("PFC_WD|GLOBAL", "POLL_INTERVAL", "1000")
		}
		w.dice, w.restarts = newDice(sequence), 0
		var steps []string
		for range stepsInASequence {
			steps = append(steps, w.step())
		}
		w.bootsAlike()
		t.Logf("sequence %d: %s", sequence, strings.Join(steps, ", "))
	}
}

func restartsBGP(from, to string) bool {
	return strings.Contains(from, `"bgp"`) != strings.Contains(to, `"bgp"`)
}

type walker struct {
	judged
	dice
	// revisions has the document of each revision, from the factory's empty one on.
	revisions []string
	// restarts counts those of bgp since the boot. The agent allows itself two.
	restarts int
}

// step takes a random step, checks the switch, and names the step.
func (w *walker) step() string {
	current := w.revisions[len(w.revisions)-1]
	for {
		operation, order := "apply", api.Order{Document: w.sonicDocument()}
		document := order.Document
		switch w.IntN(6) {
		case 0:
			operation, order, document = "release", api.Order{}, ""
		case 1:
			back := w.IntN(min(len(w.revisions), 4))
			operation, order, document = "rollback", api.Order{Back: back}, w.revisions[len(w.revisions)-1-back]
		}
		restarts := restartsBGP(current, document)
		if document == current || restarts && w.restarts == 2 {
			continue
		}
		if restarts {
			w.restarts++
		}
		order.AcceptRouteLoss = true // the dice move the sessions to any port
		if w.change(operation, order).Revision == len(w.revisions) {
			w.revisions = append(w.revisions, document)
		}
		w.holds(document)
		return operation
	}
}

// sonicDocument adds to a random document what only SONiC's own programs can judge.
func (d dice) sonicDocument() string {
	var root object
	_ = json.Unmarshal([]byte(d.document([]int{40000, 100000}, false)), &root)
	fabric := root["third-party"].(object)["fabric"].(object)
	if bgp, has := fabric["bgp"].(object); has && d.IntN(3) == 0 {
		bgp["wcmp"] = "static"
	}
	if fabric["bgp"] == nil { // static routes are then bgpcfgd's, which is not run
		delete(root, "globals")
	}
	// Polling is most of what an idle virtual switch does.
	fabric["telemetry"] = object{"poll-interval-ms": object{"queues": pick(d, 20000, 30000), "ports": 10000}}
	action := pick(d, "drop", "drop", "forward")
	for _, entry := range fabric["roce"].([]any) {
		pfc, _ := entry.(object)["pfc"].(object)
		if _, off := pfc["watchdog"]; !off {
			with := object{"watchdog": object{"action": action, "detection-time-ms": 1000, "restoration-time-ms": pick(d, 1000, 2000)}}
			maps.Copy(with, pfc)
			entry.(object)["pfc"] = with
		}
	}
	text, _ := json.Marshal(root)
	return string(text)
}

// holds waits until the ASIC and FRR have a document's values, the agent agrees, and orchagent has no pending task.
func (j judged) holds(document string) {
	j.t.Helper()
	wanted := readWishes(j.t, document)
	testenv.Eventually(j.t, func() error {
		state, err := readASIC(j.root)
		if err == nil {
			err = wanted.inASIC(state)
		}
		if err == nil {
			err = errors.Join(wanted.inFRR(j.frrConfig()), j.agrees())
		}
		if err != nil {
			return fmt.Errorf("%w\n%s", err, document)
		}
		return nil
	})
	j.idle()
}

var unheardUplink = regexp.MustCompile(`no neighbour is heard on (\w+)`)

// agrees returns an error unless the agent confirms what can be seen here, and finds no fault in the rest.
func (j judged) agrees() error {
	status := j.status()
	for _, section := range status.Sections {
		seen := slices.Contains([]string{"unit", "ports", "interfaces", "roce", "bgp", "trimming", "telemetry"}, section.Name)
		if section.State == api.Failed && section.Name != "ptp" || seen && section.State != api.Confirmed {
			return fmt.Errorf("the agent says %+v", section)
		}
		uplink := unheardUplink.FindStringSubmatch(section.Reason)
		if uplink != nil && strings.Contains(must(readASIC(j.root))(j.t)[spineRoute], "PORT "+uplink[1]+" ") {
			return fmt.Errorf("the agent still waits: %+v", section)
		}
	}
	if status.Activity != "" {
		return errors.New("the agent is " + status.Activity)
	}
	return nil
}

// bootsAlike checks that a cold boot from the saved file reaches the state that the switch is in.
func (j judged) bootsAlike() {
	j.t.Helper()
	if j.rows().DynamicBuffers() {
		j.awaitPool()
	}
	var before map[string]string
	testenv.Eventually(j.t, func() error { // until it stands still
		j.run("sync")
		earlier := before
		before = j.lasting()
		return errors.Join(j.agrees(), differences(before, earlier))
	})
	j.reboot()
	testenv.Eventually(j.t, func() error {
		if err := differences(before, j.lasting()); err != nil {
			return fmt.Errorf("after the boot: %w", err)
		}
		return j.agrees()
	})
	j.idle()
}

// awaitPool waits until buffermgrd has given the lossless pool its last size, which must be the one that the agent foresaw.
func (j judged) awaitPool() {
	j.t.Helper()
	_, shown, _ := command("", "--root", j.root, "--json", "show", "roce")
	var foreseen struct{ Budget struct{ Shared int64 } }
	if json.Unmarshal([]byte(shown), &foreseen) != nil || foreseen.Budget.Shared == 0 {
		time.Sleep(11 * time.Second) // there is no roce section, and buffermgrd looks every 10 s
		return
	}
	j.has("BUFFER_POOL ingress_lossless_pool SIZE", fmt.Sprint(" ", foreseen.Budget.Shared, " "))
}

// lasting returns the part of the ASIC's and FRR's state that a boot must bring back.
func (j judged) lasting() map[string]string {
	state := withoutDefaultTrimming(must(readASIC(j.root))(j.t))
	// orchagent cannot take a hash setting back, and a push that leaves one behind says so.
	if !j.rows().Has("SWITCH_HASH|GLOBAL") {
		maps.DeleteFunc(state, func(key, _ string) bool {
			return strings.HasPrefix(key, "HASH{") || strings.HasSuffix(key, "_HASH_ALGORITHM")
		})
	}
	// A port copies its LAG's native VLAN only if it joins after the LAG has got one, and keeps it when it leaves. Only a member's counts.
	members := strings.Join(j.rows().Keys("VLAN_MEMBER"), " ") + " "
	maps.DeleteFunc(state, func(key, _ string) bool {
		words := strings.Fields(key)
		return strings.HasSuffix(key, " PORT_VLAN_ID") && !strings.Contains(members, "|"+words[1]+" ")
	})
	for key, value := range maps.Clone(state) { // a pin may use either name of the uplink's neighbour
		if strings.HasPrefix(key, "ACL_ENTRY{") {
			delete(state, key)
			state[strings.Replace(key, "IP=169.254.0.1 ", "IP=fe80::ff:fe00:1 ", 1)] = value
		}
	}
	if len(j.rows().Keys("PFC_WD")) <= 1 { // it stays after the last watchdog, where nothing uses it
		delete(state, "SWITCH PFC_DLR_PACKET_ACTION")
	}
	config := j.frrConfig()
	if !strings.Contains(config, "UC_FABRIC_IN") {
		return state // bgpcfgd's mode, and bgpcfgd is not run
	}
	var node, family string
	for line := range strings.Lines(config) {
		switch text := strings.TrimSpace(line); {
		case text == "!" || text == "" || strings.HasPrefix(text, "exit") || strings.HasPrefix(text, "hostname "):
		case strings.HasPrefix(text, "bmp connect "): // to a port that the agent picks at each start
		case strings.HasSuffix(text, " nht resolve-via-default"): // SONiC's zebra prints this default for each VRF that it has heard of
		case line[0] != ' ':
			node, family = text, ""
			if !strings.HasPrefix(text, "interface ") && !strings.HasPrefix(text, "vrf ") { // these stay when they are empty
				state["FRR "+text] = "+"
			}
		case strings.HasPrefix(text, "address-family"):
			family = text
		default:
			state["FRR "+node+" / "+family+" / "+text] = "+"
		}
	}
	return state
}
