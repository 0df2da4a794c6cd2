package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"ucentral-agent/internal/agent/document"
	"ucentral-agent/internal/agent/store"
	"ucentral-agent/internal/bgp"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
)

// corrections is what the agent knows in order to put right the rows of an earlier version.
type corrections struct {
	// noAutoFEC says that swss has made the ports, and that they do not list the mode auto.
	noAutoFEC bool
	savedDone bool
}

func (a *Agent) corrector(frrcfgd bool) document.Corrector {
	return document.Corrector{Release: a.host.Version().Number(), Frrcfgd: frrcfgd, NoAutoFEC: a.corrections.noAutoFEC}
}

// corrected returns a stored intent without the rows that are known to break SONiC, and the keys that this changes.
func (a *Agent) corrected(intent store.Intent) (store.Intent, []string) {
	rules, keys, added := a.corrector(bgp.ModeOf(intent.Translation.Rules) != "").Rules(intent.Translation.Rules)
	if keys != nil {
		intent.Translation.Rules, intent.Owned = rules, slices.Concat(intent.Owned, added)
	}
	return intent, keys
}

// correctedState is corrected for the running intent and for the one that a confirm timer returns to.
func (a *Agent) correctedState(state store.State) (next store.State, keys []string) {
	next = state
	next.Intent, keys = a.corrected(state.Intent)
	if keys != nil {
		next.Revision++
	}
	if state.Unconfirmed != nil {
		timer := *state.Unconfirmed
		previous, previousKeys := a.corrected(timer.Previous)
		timer.Previous = previous
		next.Unconfirmed, keys = &timer, slices.Concat(keys, previousKeys)
	}
	return next, keys
}

// correct is the one change that a newer agent makes without a push. It reports whether it has begun one.
func (a *Agent) correct(ctx context.Context, s scene, kept []configdb.Edit) (begun bool, err error) {
	next, keys := a.correctedState(*a.now().state)
	if keys == nil {
		return false, nil
	}
	a.doing("correcting rows of an earlier version")
	next.Kept = kept
	owned := a.holdings(s)
	c, err := a.planRepair(ctx, s, heading{intent: &next.Intent, base: configdb.Baseline(s.whole, owned), leaving: owned, kept: kept, repair: true}, false)
	if err == nil {
		_, err = a.begin(newJournal(&next, s.live))
	}
	if err != nil {
		return false, fmt.Errorf("correcting %s: %w", configdb.Brief(keys), err)
	}
	err = a.sail(ctx, c, false)
	if err == nil {
		err = a.commit(&next, newRevision(&next, "the agent", "correction of rows that an earlier version wrote", c))
	}
	if err == nil {
		a.tell(severityWarning, "corrected %s, which SONiC cannot run as an earlier version wrote them", configdb.Brief(keys))
	}
	return true, err
}

// learnAutoFEC looks at a port that a stored rule gives the mode auto. The mode is one of the whole ASIC.
func (a *Agent) learnAutoFEC(ctx context.Context) error {
	rules := a.now().state.Intent.Translation.Rules
	i := slices.IndexFunc(rules, func(rule configdb.Rule) bool { return rule.Set["fec"] == "auto" })
	if i < 0 || a.corrections.noAutoFEC {
		return nil
	}
	key := "PORT_TABLE|" + configdb.Part(rules[i].Keys[0], 1)
	state, err := a.redis.Rows(ctx, redisdb.State, []string{key})
	if state.Has(key) && !strings.Contains(state[key]["supported_fecs"], "auto") {
		a.corrections = corrections{noAutoFEC: true}
	}
	return err
}

// correctSavedConfig edits config_db.json, once: a boot from its rows is the danger, and `config save` may be off or held back by a confirm timer.
func (a *Agent) correctSavedConfig(ctx context.Context) error {
	err := a.learnAutoFEC(ctx)
	if err != nil || a.corrections.savedDone {
		return err
	}
	_, keys := a.correctedState(*a.now().state)
	older, err := a.store.Saved()
	if err == nil { // the file can be of an older revision
		_, olderKeys := a.corrected(older.Intent)
		keys = slices.Concat(keys, olderKeys)
	}
	err = a.correctSavedRows(keys)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("correcting the saved configuration: %w", err)
	}
	a.corrections.savedDone = true
	return nil
}

func (a *Agent) correctSavedRows(keys []string) error {
	if keys == nil {
		return nil
	}
	saved, err := a.host.SavedConfig()
	if err != nil {
		return err
	}
	corrector := a.corrector(bgp.ReadsRows(bgp.Mode(saved)))
	var changes []configdb.Change
	for _, key := range keys {
		if row, differs := corrector.Row(key, saved[key]); differs {
			changes = append(changes, configdb.Change{Key: key, Old: saved[key], New: row})
		}
	}
	return a.host.EditSavedConfig(changes)
}
