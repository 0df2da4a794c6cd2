package install

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"

	"ucentral-agent/internal/agent/document"
	"ucentral-agent/internal/agent/store"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/sonic"
)

// Migrate fits the agent's rows in the saved configuration to a new image, before that image loads it: a row
// or a value that it does not model would stop the boot. It returns what it changed, and can be repeated.
func Migrate(host sonic.Host, files store.Store) ([]configdb.Change, error) {
	saved, err := host.SavedConfig()
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	model, err := configdb.LoadModel(os.DirFS(host.Path(sonic.ModelDir)))
	if err != nil {
		return nil, err
	}
	contents, err := files.Load()
	if err != nil {
		return nil, err
	}
	state := contents.State
	intent := &state.Intent
	if state.Unconfirmed != nil { // such a change is never saved
		intent = &state.Unconfirmed.Previous
	}

	base := configdb.Baseline(saved, intent.Owned)
	dropLeftovers(base, model, files, state.Revision)
	facts := &configdb.Facts{
		DB: base, Ports: configdb.NewPorts(base, intent.Inputs.Cages), Learned: intent.Inputs.Learned,
		Image: configdb.Image{Model: model, Release: host.Version().Number(), FRR: intent.Inputs.FRR},
	}
	if facts.Image.HeadroomTable, err = sonic.HeadroomTable(host.HWSKUDir(base)); err != nil {
		return nil, err
	}
	rules := document.Translate(lenient(intent.Document), facts).Rules
	// What the old image lacked waits for the daemon, which can ask the ASIC.
	rules = slices.DeleteFunc(rules, func(rule configdb.Rule) bool {
		return !slices.ContainsFunc(intent.Translation.Rules, func(old configdb.Rule) bool { return old.Section == rule.Section })
	})
	rules = intent.Inputs.Drain.Apply(rules, document.BGP) // a switch is often drained for its upgrade
	changes := configdb.Diff(saved, configdb.Overlay(base, rules))
	if len(changes) == 0 {
		return nil, nil
	}
	// The daemon must know the rows of both translations for its own: a warm boot keeps the old ones.
	intent.Owned = slices.Concat(intent.Owned, configdb.Take(base, rules, intent.Owned))
	if err := files.SaveState(state); err != nil {
		return nil, err
	}
	configdb.SortChanges(changes)
	return changes, host.EditSavedConfig(changes)
}

// lenient returns a document without strict, under which one unsupported part would cost all the others.
func lenient(text string) []byte {
	var members map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &members) != nil {
		return []byte(text)
	}
	delete(members, "strict")
	rest, _ := json.Marshal(members) // it was JSON a moment ago
	return rest
}

// dropLeftovers removes unmodelled rows that earlier revisions made. SONiC copies the configuration when the
// image is installed, and pushes can follow before the reboot.
func dropLeftovers(base configdb.DB, model *configdb.Model, files store.Store, latest int) {
	made := map[string]bool{}
	for number := latest; number > max(latest-store.HistoryLength, 0); number-- {
		revision, _ := files.Revision(number) // one that is lost only names no rows
		for _, edit := range revision.Diff {
			if edit.Action == configdb.Create {
				made[edit.Key] = true
			}
		}
	}
	maps.DeleteFunc(base, func(key string, _ configdb.Fields) bool { return made[key] && model != nil && !model.HasRow(key) })
}
