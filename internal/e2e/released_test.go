package e2e

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/sonicdb"
	"ucentral-agent/internal/settings"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/testenv"
)

// released holds files exactly as commit c3c3f50 wrote them. Never record them again: users have these.
//
// Each switch has its own files, its CONFIG_DB (running.json), and what `history --json` printed.
// traditional and dynamic have three revisions, a drained port, rows set aside and a running confirm timer.
const released = "testdata/format-1"

// releasedBox is a switch without swss that holds one of the recordings. The agent is not started.
func releasedBox(t *testing.T, name string) *box {
	running := must(configdb.ParseJSON(testenv.ReadFile(t, filepath.Join(released, name, "running.json"))))(t)
	b := bareBox(t, running, "", "")
	check(t, image.Build(b.root, image.Spec{}))
	check(t, os.RemoveAll(filepath.Join(b.root, "etc/sonic")))
	check(t, os.CopyFS(b.root, os.DirFS(filepath.Join(released, name))))
	// The recorded settings name the lab's controller and an INT port, which a test on the host must not use.
	b.file("etc/ucentral/agent.yaml", "")
	b.file("usr/bin/systemctl", "#!/bin/sh\n[ $1 != restart ] || echo >> $0.log")
	b.reportARSCapability()
	b.file("run/ucentral/booted", "")
	return b
}

// moveDeadline rewrites the recorded confirm timer by the rules of format 1, since no test may set the clock.
func (b *box) moveDeadline(to time.Time) {
	const path = "var/lib/ucentral/state.json"
	var envelope struct{ Content json.RawMessage }
	check(b.t, json.Unmarshal(testenv.ReadFile(b.t, filepath.Join(b.root, path)), &envelope))
	deadline := fmt.Sprintf(`"deadline":%q`, to.Format(time.RFC3339))
	content := regexp.MustCompile(`"deadline":"[^"]*"`).ReplaceAll(envelope.Content, []byte(deadline))
	b.file(path, fmt.Sprintf(`{"format":1,"content":%s,"crc32":%d}`, content, crc32.ChecksumIEEE(content)))
}

// lostValue returns the path of a value that recorded has and opened lacks, or "".
func lostValue(path string, recorded, opened any) string {
	switch recorded := recorded.(type) {
	case map[string]any:
		members, _ := opened.(map[string]any)
		for name, member := range recorded {
			if lost := lostValue(path+"."+name, member, members[name]); lost != "" {
				return lost
			}
		}
	case []any:
		items, _ := opened.([]any)
		if len(items) != len(recorded) {
			return path
		}
		for i, item := range recorded {
			if lost := lostValue(fmt.Sprintf("%s[%d]", path, i), item, items[i]); lost != "" {
				return lost
			}
		}
	default:
		if !reflect.DeepEqual(recorded, opened) {
			return path
		}
	}
	return ""
}

func plainJSON(t testing.TB, text []byte) (value any) {
	check(t, json.Unmarshal(text, &value))
	return value
}

func TestReleasedStateOpensWhole(t *testing.T) {
	for _, name := range []string{"traditional", "dynamic", "release-202411"} {
		root := t.TempDir()
		check(t, os.CopyFS(root, os.DirFS(filepath.Join(released, name))))
		files := store.Of(sonic.Host(root))
		contents := must(files.Load())(t)
		opened := map[string]any{"state.json": contents.State, "notes.json": contents.Notes, "saved.json": must(files.Saved())(t)}
		for number := 1; number <= contents.State.Revision; number++ {
			opened[fmt.Sprintf("history/%06d.json", number)] = must(files.Revision(number))(t)
		}
		for file, content := range opened {
			recorded := plainJSON(t, testenv.ReadFile(t, filepath.Join(root, "var/lib/ucentral", file))).(map[string]any)["content"]
			if lost := lostValue(file, recorded, plainJSON(t, must(json.Marshal(content))(t))); lost != "" {
				t.Errorf("%s: %s is lost", name, lost)
			}
		}
	}
}

func TestReleasedSettingsOpenWhole(t *testing.T) {
	s := must(settings.Load(sonic.Host(filepath.Join(released, "traditional"))))(t)
	found := fmt.Sprintln(s.Server, s.ServerName, s.Probation, s.BMP, s.INT.Listen, len(s.INT.Sources))
	if wanted := "192.0.2.1:15002 controller.lab 45s true :32766 4\n"; found != wanted {
		t.Errorf("found %q, wanted %q", found, wanted)
	}
}

func TestReleasedAssignmentsAreKept(t *testing.T) {
	out := t.TempDir()
	check(t, os.CopyFS(out, os.DirFS(filepath.Join(released, "plan"))))
	// With other pools, only the lock can give the recorded values.
	status, said := fabricCommand("generate", "--force", "--out", out, "--asn-pool", "64600-64700", "--loopback-pool", "10.200.0.0/24",
		"--inventory", filepath.Join(out, "inventory.csv"), "--topology", filepath.Join(out, "topology.csv"))
	if status != 0 {
		t.Fatal(said)
	}
	assigned := regexp.MustCompile(`"(asn|loopback|prefix|id)": *[^,\n]+`)
	recorded := assigned.FindAllString(string(testenv.ReadFile(t, filepath.Join(released, "plan/leaf-1.json"))), -1)
	found := assigned.FindAllString(string(testenv.ReadFile(t, filepath.Join(out, "leaf-1.json"))), -1)
	if len(recorded) != 4 || !reflect.DeepEqual(found, recorded) {
		t.Errorf("found %q, recorded %q", found, recorded)
	}
}

func TestAReleasedSwitchRunsOnUntouched(t *testing.T) {
	t.Parallel()
	b := releasedBox(t, "traditional")
	b.moveDeadline(time.Now().Add(time.Hour))
	writes := b.writes()
	b.start().awaitAlarm("drained")
	status := b.status()
	// This switch has no swss, so its sections cannot be checked.
	unwell := status.Problem != "" || len(status.Alarms) != 1 || slices.ContainsFunc(status.Sections, func(s api.Section) bool { return s.State == api.Failed })
	if status.Revision != 3 || status.ConfirmBy.IsZero() || unwell || b.writes() != writes {
		t.Errorf("%d writes; status: %+v", b.writes()-writes, status)
	}
	_, history, _ := command("", "--root", b.root, "--json", "history")
	recorded := testenv.ReadFile(t, filepath.Join(b.root, "history.json"))
	if lost := lostValue("history", plainJSON(t, recorded), plainJSON(t, []byte(history))); lost != "" {
		t.Errorf("%s is lost", lost)
	}

	b.change("release", api.Order{})
	rows := image.Factory(image.Spec{MAC: "02:00:00:00:00:11"})
	delete(rows, "BREAKOUT_CFG") // the released switch had none
	factory := flatten(rows)
	found := withoutBuffermgrdProfiles(b.rows())
	for key := range found {
		if !factory.Has(key) && configdb.Table(key) == "BUFFER_PG" { // buffermgrd bound these after the factory's boot
			delete(found, key)
		}
	}
	check(t, difference(found, factory))
}

func TestAReleasedConfirmTimerExpires(t *testing.T) {
	t.Parallel()
	b := releasedBox(t, "traditional")
	b.moveDeadline(time.Now().Add(-time.Minute))
	b.start().awaitAlarm("push-rolled-back")
	check(t, difference(b.rows(), flatten(must(sonicdb.Load(sonicdb.SavedFile(b.root)))(t))))
}

func TestRowsThatAbortOrchagentAreCorrectedOnce(t *testing.T) {
	t.Parallel()
	const profile = "BUFFER_PROFILE|roce_p1_100g_pgd"
	b := releasedBox(t, "dynamic")
	b.moveDeadline(time.Now().Add(time.Hour))
	before, savedBefore := b.rows(), must(sonic.Host(b.root).SavedConfig())(t)
	b.start().awaitAlarm("drained")
	// The confirm timer holds back saving, so the saved file must be put right in place.
	for _, pair := range [][2]configdb.DB{{before, b.rows()}, {savedBefore, must(sonic.Host(b.root).SavedConfig())(t)}} {
		changes := configdb.Diff(pair[0], pair[1])
		if len(changes) != 1 || fmt.Sprint(changes[0].Key, changes[0].Edit().New) != profile+"map[xoff:0 xon:0]" {
			t.Errorf("changes: %+v", changes)
		}
	}
	history := must(call[[]api.HistoryEntry](b, "history", api.Order{}))(t)
	if len(history) != 4 || !strings.HasPrefix(history[0].Action, "correction") || b.status().ConfirmBy.IsZero() {
		t.Errorf("history: %+v", history[0])
	}

	writes := b.writes()
	b.kill()
	b.start().awaitAlarm("drained")
	if b.writes() != writes || b.status().Revision != 4 {
		t.Error("the second start changed something")
	}
	b.change("release", api.Order{})
	if b.rows().Has(profile) {
		t.Error("the corrected profile is not given back")
	}
}

func TestAnExpiredTimerBringsBackNoRowThatAbortsOrchagent(t *testing.T) {
	t.Parallel()
	b := releasedBox(t, "dynamic")
	b.moveDeadline(time.Now().Add(-time.Minute))
	b.start().awaitAlarm("push-rolled-back")
	b.awaitField("WRED_PROFILE|roce_p1_100g_ecn", "green_drop_probability", "20")
	b.awaitField("BUFFER_PROFILE|roce_p1_100g_pgd", "xoff", "0")
}

func TestUnifiedModeIsCorrectedOn202411(t *testing.T) {
	t.Parallel()
	b := releasedBox(t, "release-202411")
	b.start().awaitField(configdb.Metadata, "docker_routing_config_mode", "separated")
	testenv.Eventually(t, func() error {
		if revision, restarts := b.status().Revision, b.calls("usr/bin/systemctl.log"); revision != 2 || restarts != 1 {
			return fmt.Errorf("revision %d, %d restarts of bgp", revision, restarts)
		}
		return nil
	})
}

func TestADamagedSavedFileStopsNoRollback(t *testing.T) {
	t.Parallel()
	b := releasedBox(t, "dynamic")
	b.moveDeadline(time.Now().Add(-time.Minute))
	b.file("etc/sonic/config_db.json", "{")
	b.start().awaitAlarm("push-rolled-back")
	b.awaitField("BUFFER_PROFILE|roce_p1_100g_pgd", "xoff", "0")
	b.awaitAlarm("config-blocked")
}
