package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
)

func TestHistoryIsReadARevisionAtATime(t *testing.T) {
	const rows = 4000
	s := newSite(t)
	files := store.Of(sonic.Host(s.root))
	state := must(files.Load())(t).State
	diff := make([]configdb.Edit, rows)
	for i := range diff {
		diff[i] = configdb.Edit{Key: fmt.Sprintf("QUEUE|Ethernet%d|3", i), Action: configdb.Create, New: configdb.Fields{"scheduler": "lossless"}}
	}
	for state.Revision < store.HistoryLength {
		state.Revision++
		check(t, files.Record(store.Revision{Number: state.Revision, Diff: diff, Document: "{}"}))
	}
	check(t, files.SaveState(state))
	s.start()

	var entries []api.HistoryEntry
	_, out, _ := command("", "--root", s.root, "history", "--json")
	check(t, json.Unmarshal([]byte(out), &entries))
	for back, entry := range entries {
		if entry.Back != back || entry.Number != store.HistoryLength-back || len(entry.Diff) != rows || entry.Document != "" {
			t.Fatalf("entry %d is revision %d, %d back, with %d rows", back, entry.Number, entry.Back, len(entry.Diff))
		}
	}
	t.Logf("the daemon's peak is %.0f MiB", s.memory("VmHWM"))
	if peak := s.memory("VmHWM"); peak > 96 || len(entries) != store.HistoryLength {
		t.Errorf("%d revisions took the daemon to %.0f MiB", len(entries), peak)
	}
	s.prints(" 4000 ", "history")
	s.prints("+ QUEUE|Ethernet3999|3", "history", "49")

	_, packed, _ := command("", "--root", s.root, "debug", "bundle", "--output", "-")
	bundled := 0
	for name, content := range unpack(t, []byte(packed)) {
		if strings.HasPrefix(name, "history") {
			bundled += strings.Count(content, "QUEUE|Ethernet0|3")
		}
	}
	if bundled != store.HistoryLength {
		t.Errorf("the bundle has the diffs of %d revisions", bundled)
	}
}

func TestShowDocumentPrintsWhatRunsWithoutSecrets(t *testing.T) {
	s := newSite(t)
	s.start()
	if status, said := s.cli("show", "document"); status != 1 || !strings.Contains(said, "no document is in force") {
		t.Errorf("before a push: exit status %d: %s", status, said)
	}
	s.apply(`{"unit": {"hostname": "leaf-7", "system-password": "hunter2"}, "config-raw": [["set", "x", "hunter2"]]}`)
	for _, args := range [][]string{{"show", "document"}, {"show", "document", "--json"}} {
		_, said := s.cli(args...)
		if !json.Valid([]byte(said)) || !strings.Contains(said, `"hostname": "leaf-7"`) || strings.Contains(said, "hunter2") {
			t.Errorf("%v: %s", args, said)
		}
	}
}
