package install

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/hwsku"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/ports"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/tables"
	"ucentral-agent/roce"
)

// Migrate fits the agent's rows in the saved configuration to a new image, before that image loads it: a row
// or a value that it does not model would stop the boot. It returns what it changed, and can be repeated.
// Where the image cannot serve the running document, it changes nothing and says why.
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

	held, err := files.SavedHoldings()
	if err != nil {
		return nil, err
	}
	held = held.Extended(intent.Owned)
	base := tables.Kinds.Baseline(saved, held)
	dropLeftovers(base, model, files, state.Revision)
	facts := &configdb.Facts{
		DB: base, Ports: configdb.NewPorts(base, intent.Inputs.Cages), Learned: intent.Inputs.Learned,
		Former: intent.Former(), EarlyMarking: intent.EarlyMarking(), Running: intent.Translation.Rules,
		Image: configdb.Image{Model: model, Release: host.Version().Number(), ASIC: host.Version().ASIC, FRR: intent.Inputs.FRR},
	}
	if intent.Translation.RoCE.FromTemplates {
		facts.Image.Templates = func(db configdb.DB) (configdb.DB, error) {
			return hwsku.Folder{Host: host, Dir: host.HWSKUDir(db)}.Render(context.Background(), db)
		}
	}
	facts.Image.Platform, err = sonic.PlatformFile(host.HWSKUDir(base))
	if err != nil {
		return nil, err
	}
	facts.Image.HeadroomTable, err = sonic.HeadroomTable(host.HWSKUDir(base))
	if err != nil {
		return nil, err
	}
	rules, err := translateAnew(intent, facts)
	if err != nil {
		return nil, fmt.Errorf("%s is unchanged, because %w", host.Path(sonic.SavedConfigPath), err)
	}
	// What the old image lacked waits for the daemon, which can ask the ASIC.
	rules = slices.DeleteFunc(rules, func(rule configdb.Rule) bool { return !hasRows(intent.Translation.Rules, rule.Section) })
	rules = intent.Inputs.Drain.Apply(rules, base) // a switch is often drained for its upgrade
	changes := configdb.Diff(saved, configdb.Overlay(base, rules))
	if len(changes) == 0 {
		return nil, nil
	}
	// The daemon must know the rows of both translations for its own: a warm boot keeps the old ones.
	intent.Owned = slices.Concat(intent.Owned, configdb.Take(base, rules, intent.Owned))
	if err := files.SaveState(state); err != nil {
		return nil, err
	}
	if err := files.SaveHoldings(slices.Concat(configdb.Take(base, rules, held), held)); err != nil {
		return nil, err
	}
	configdb.SortChanges(changes)
	return changes, host.EditSavedConfig(changes)
}

// vitalSections are those without which the switch would leave the fabric, or stop being lossless.
var vitalSections = []string{ports.LAGSection.Name, ports.InterfacesSection.Name, roce.Section.Name, bgp.Section.Name, bgp.EVPNSection.Name}

// translateAnew returns the rules of the running document on the new image, unless that cannot serve it.
func translateAnew(intent *store.Intent, facts *configdb.Facts) ([]configdb.Rule, error) {
	if intent.Document == "" {
		return nil, nil
	}
	const remedy = "go back to the earlier image, or apply a document that this one takes"
	fresh := document.Translate(lenient(intent.Document), facts)
	if fresh.Refused {
		return nil, fmt.Errorf("this image refuses the running document: %s; %s", jsondoc.Summarise(fresh.Problems, jsondoc.Invalid), remedy)
	}
	for _, section := range vitalSections {
		if hasRows(intent.Translation.Rules, section) && !hasRows(fresh.Rules, section) {
			causes := slices.DeleteFunc(fresh.Problems, func(p jsondoc.Problem) bool { return document.SectionOf(p.Path) != section })
			cause := cmp.Or(jsondoc.Summarise(causes, jsondoc.Unsupported, jsondoc.Pending, jsondoc.Warning), "none of its rows fits")
			return nil, fmt.Errorf("this image would lose the %s section: %s; %s", section, cause, remedy)
		}
	}
	return fresh.Rules, nil
}

func hasRows(rules []configdb.Rule, section string) bool {
	return slices.ContainsFunc(rules, func(rule configdb.Rule) bool { return rule.Section == section })
}

// lenient returns a document without strict, under which one unsupported part would cost all the others.
func lenient(text string) []byte {
	var members map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &members) != nil {
		return []byte(text)
	}
	delete(members, "strict")
	var rest bytes.Buffer
	encoder := json.NewEncoder(&rest)
	encoder.SetEscapeHTML(false) // escapes could take it past the limit of a document
	_ = encoder.Encode(members)  // it was JSON a moment ago
	return rest.Bytes()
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
