// Package saved keeps the agent's rows in config_db.json, from which the switch boots. Only the writer calls it.
//
// It saves the agent's own rows and no others. So the file has an ownership of its own, as CONFIG_DB has:
// what the file held before can differ from what ran.
package saved

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/drift"
	"ucentral-agent/agent/internal/records"
	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/planes"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/tables"
)

// Files reaches config_db.json.
type Files interface {
	SavedConfig() (configdb.DB, error)
	SavedAt() time.Time
	EditSavedConfig([]configdb.Change) error
}

// Config is the saved configuration of one switch.
type Config struct {
	Files   Files
	Records *records.Records
	Alarms  *alarms.Set
	// Enabled is the setting config-save.
	Enabled bool
	// MaySave returns an error while a save must wait.
	MaySave func() error

	// revision, drain and placed are those in the file. owed says that the last save has failed.
	revision int
	drain    bgp.Drain
	placed   planes.Assignment
	owed     bool
	// written is the time of the file as the agent last wrote or read it.
	written time.Time
}

// Open finds out which revision the file holds.
func (f *Config) Open() {
	if state, err := f.Records.Store.Saved(); err == nil {
		f.holds(state)
	}
}

func (f *Config) holds(state *store.State) {
	f.revision, f.drain, f.placed = state.Revision, state.Intent.Inputs.Drain, state.Intent.Inputs.Placed
}

// Current reports whether the file holds the committed revision, with its drain and placements.
func (f *Config) Current() bool {
	state := f.Records.State
	return f.revision == state.Revision && f.drain.Equal(state.Intent.Inputs.Drain) && maps.Equal(f.placed, state.Intent.Inputs.Placed)
}

// baseline returns config_db.json as it is and as it would be without the agent, and what the agent holds of it.
func (f *Config) baseline() (file, base configdb.DB, held configdb.Ownership, err error) {
	file, err = f.Files.SavedConfig()
	if err == nil {
		held, err = f.Records.Store.SavedHoldings()
	}
	return file, tables.Kinds.Baseline(file, held), held, err
}

// UnsavedNeeds refuses rules that rest on someone's unsaved change. They would work now, and not after a boot.
func (f *Config) UnsavedNeeds(intent *store.Intent) []jsondoc.Problem {
	if !f.Enabled {
		return nil
	}
	file, base, _, err := f.baseline()
	if err != nil {
		return nil // the save says so
	}
	target := configdb.Overlay(base, rulesForFile(intent, base))
	_, dependents, err := tables.Kinds.Settle(file, target, nil)
	var cause string
	if missing, isMissing := errors.AsType[*configdb.MissingError](err); isMissing {
		cause = fmt.Sprintf("%s needs %s, which runs but is not in config_db.json", missing.Key, missing.Referent)
	} else if len(dependents) > 0 {
		cause = fmt.Sprintf("%s would be removed, but config_db.json has %s, which refers to it", dependents[0].Needs, dependents[0].Key)
	} else if ports := unsavedPorts(intent, target); ports != nil {
		cause = "the breakout that made " + configdb.Brief(ports) + " runs but is not in config_db.json"
	} else {
		return nil
	}
	return []jsondoc.Problem{{
		Severity: jsondoc.Invalid,
		Reason:   cause + ", so the switch would not boot to this state; the agent saves only its own rows, so run `config save` first",
	}}
}

// unsavedPorts returns those of the document's cages that a file lacks. The agent makes no port of a cage that it finds in its mode.
func unsavedPorts(intent *store.Intent, file configdb.DB) (ports []string) {
	for port, lanes := range intent.Translation.Lanes {
		if file["PORT|"+port]["lanes"] != lanes {
			ports = append(ports, port)
		}
	}
	slices.SortFunc(ports, configdb.CompareNames)
	return ports
}

// Save makes a commit survive a cold boot even without the agent. An alarm stands from a failure until a save works.
// A switch that has no config_db.json gets an os.ErrNotExist, and no alarm.
func (f *Config) Save() error {
	if !f.Enabled {
		return nil
	}
	err := cmp.Or(f.MaySave(), f.Records.Flush())
	if err == nil {
		err = f.saveRows(f.Records.State)
	}
	if err == nil {
		f.holds(f.Records.State)
		f.written = f.Files.SavedAt()
		err = f.Records.Store.MarkSaved()
	}
	f.owed = err != nil
	if err != nil {
		err = fmt.Errorf("the configuration was not saved to config_db.json: %w", err)
	}
	if !errors.Is(err, os.ErrNotExist) {
		f.Alarms.Set(alarms.Unsaved, err)
	}
	return err
}

func (f *Config) saveRows(state *store.State) error {
	file, base, held, err := f.baseline()
	if err != nil {
		return err
	}
	rules := rulesForFile(&state.Intent, base)
	target := configdb.Overlay(base, rules)
	configdb.Keep(target, editsIn(file, state.Kept))
	changes, dependents, err := tables.Kinds.Settle(file, target, nil)
	if err != nil {
		return err
	}
	holding := configdb.Take(base, rules, held)
	if len(dependents) > 0 { // what has to stay for them is still ours
		holding = slices.Concat(holding, held.Without(holding.Knows()))
	}
	// Until the file is replaced, it may hold the rows of either.
	if err := f.Records.Store.SaveHoldings(slices.Concat(held, holding)); err != nil {
		return err
	}
	if err := f.Files.EditSavedConfig(changes); err != nil {
		return err
	}
	return f.Records.Store.SaveHoldings(holding)
}

// rulesForFile returns an intent's rules for a file that may lack someone's changes. The rows that contradict them there are set aside too.
func rulesForFile(intent *store.Intent, base configdb.DB) []configdb.Rule {
	if intent.Document == "" {
		return nil
	}
	var rules []configdb.Rule
	for _, rule := range intent.Translation.Rules {
		// The speed of a port that an unsaved breakout has made does not fit the port of that name in the file.
		rule.Keys = slices.DeleteFunc(slices.Clone(rule.Keys), func(key string) bool {
			return configdb.Table(key) == "PORT" && intent.Remade(base, configdb.Part(key, 1))
		})
		rules = append(rules, rule)
	}
	facts := &configdb.Facts{DB: base, Ports: configdb.NewPorts(base, intent.Inputs.Cages)}
	return append(document.Claims([]byte(intent.Document), intent.Translation.Rules, facts), rules...)
}

// editsIn returns those of some hand edits that their author has saved.
func editsIn(file configdb.DB, edits []configdb.Edit) []configdb.Edit {
	return slices.DeleteFunc(slices.Clone(edits), func(edit configdb.Edit) bool {
		row, saved := file[edit.Key], file.Has(edit.Key) != (edit.Action == configdb.Create)
		for _, field := range (configdb.Change{Old: edit.Old, New: edit.New}).Fields() {
			saved = saved && row[field] == edit.Old[field]
		}
		return !saved
	})
}

// NoticeSave is called before an intent leaves the switch. If someone else has written config_db.json under it,
// that may have been a `config save`, which put the intent's rows in the file.
func (f *Config) NoticeSave(leaving *store.State) {
	written := f.Files.SavedAt()
	if !written.After(f.Records.Store.Committed()) || written.Equal(f.written) {
		return
	}
	file, _, held, err := f.baseline()
	if err != nil {
		return
	}
	holding := held.Extended(leaving.Intent.Owned)
	savedWhole := len(drift.Find(file, &leaving.Intent, nil).Edits) == 0
	if savedWhole && !f.Enabled { // no save of ours will trim the record
		holding = leaving.Intent.Owned
	}
	if err := f.Records.Store.SaveHoldings(holding); err != nil {
		return
	}
	f.written = written
	if leaving != f.Records.State { // a change that was undone must leave the file again
		f.revision = -1
		return
	}
	if !savedWhole {
		return
	}
	if err := f.Records.Store.MarkSaved(); err == nil {
		f.holds(leaving)
	}
}

// SaveIfOwed makes up for a save that a crash or a failure prevented, and saves after a timed rollback or a drain.
func (f *Config) SaveIfOwed() {
	if f.Records.State.Unconfirmed == nil && (f.owed || !f.Current()) {
		_ = f.Save() // its alarm tells, and the next look tries again
	}
}
