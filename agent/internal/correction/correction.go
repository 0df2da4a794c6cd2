// Package correction puts right the rows that an earlier version stored, and that are known to crash or mislead SONiC.
// It edits config_db.json itself, and gives the writer the state to reach. Only the writer calls it.
package correction

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"ucentral-agent/agent/internal/records"
	"ucentral-agent/agent/internal/saved"
	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
)

// Corrections is what is known in order to put such rows right.
type Corrections struct {
	Records   *records.Records
	Databases evidence.Databases
	Files     saved.Files
	// Image returns the installed image's version.
	Image func() sonic.Version

	// noAutoFEC says that swss has made the ports, and that they do not list the mode auto.
	noAutoFEC bool
	savedDone bool
}

func (c *Corrections) corrector(frrcfgd bool) document.Corrector {
	return document.Corrector{Release: c.Image().Number(), Frrcfgd: frrcfgd, NoAutoFEC: c.noAutoFEC}
}

// Intent returns a stored intent without the rows that are known to break SONiC, and the keys that this changes.
func (c *Corrections) Intent(intent store.Intent) (store.Intent, []string) {
	rules, keys, added := c.corrector(bgp.ModeOf(intent.Translation.Rules) != "").Rules(intent.Translation.Rules)
	if keys != nil {
		intent.Translation.Rules, intent.Owned = rules, slices.Concat(intent.Owned, added)
	}
	return intent, keys
}

// State is Intent for the running intent and for the one that a confirm timer returns to.
func (c *Corrections) State(state store.State) (next store.State, keys []string) {
	next = state
	next.Intent, keys = c.Intent(state.Intent)
	if keys != nil {
		next.Revision++
	}
	if state.Unconfirmed != nil {
		timer := *state.Unconfirmed
		previous, previousKeys := c.Intent(timer.Previous)
		timer.Previous = previous
		next.Unconfirmed, keys = &timer, slices.Concat(keys, previousKeys)
	}
	return next, keys
}

// learnAutoFEC looks at a port that a stored rule gives the mode auto. The mode is one of the whole ASIC.
func (c *Corrections) learnAutoFEC(ctx context.Context) error {
	rules := c.Records.State.Intent.Translation.Rules
	i := slices.IndexFunc(rules, func(rule configdb.Rule) bool { return rule.Set["fec"] == "auto" })
	if i < 0 || c.noAutoFEC {
		return nil
	}
	key := "PORT_TABLE|" + configdb.Part(rules[i].Keys[0], 1)
	state, err := c.Databases.Rows(ctx, configdb.StateDB, []string{key})
	if state.Has(key) && !strings.Contains(state[key]["supported_fecs"], "auto") {
		c.noAutoFEC, c.savedDone = true, false
	}
	return err
}

// SavedConfig edits config_db.json, once: a boot from its rows is the danger, and saving may be off or held back by a confirm timer.
func (c *Corrections) SavedConfig(ctx context.Context) error {
	err := c.learnAutoFEC(ctx)
	if err != nil || c.savedDone {
		return err
	}
	_, keys := c.State(*c.Records.State)
	older, err := c.Records.Store.Saved()
	if err == nil { // the file can be of an older revision
		_, olderKeys := c.Intent(older.Intent)
		keys = slices.Concat(keys, olderKeys)
	}
	err = c.correctSavedRows(keys)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("correcting the saved configuration: %w", err)
	}
	c.savedDone = true
	return nil
}

func (c *Corrections) correctSavedRows(keys []string) error {
	if keys == nil {
		return nil
	}
	file, err := c.Files.SavedConfig()
	if err != nil {
		return err
	}
	corrector := c.corrector(bgp.ReadsRows(bgp.Mode(file)))
	var changes []configdb.Change
	for _, key := range keys {
		if row, differs := corrector.Row(key, file[key]); differs {
			changes = append(changes, configdb.Change{Key: key, Old: file[key], New: row})
		}
	}
	return c.Files.EditSavedConfig(changes)
}
