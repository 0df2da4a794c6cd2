package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"ucentral-agent/internal/agent/document"
	"ucentral-agent/internal/agent/store"
	"ucentral-agent/internal/bgp"
	"ucentral-agent/internal/configdb"
)

// corrected returns a stored intent without the rows that are known to break SONiC, and the keys that this changes.
func (a *Agent) corrected(intent store.Intent) (store.Intent, []string) {
	corrector := document.Corrector{Release: a.host.Version().Number(), Frrcfgd: bgp.ModeOf(intent.Translation.Rules) != ""}
	rules, keys, added := corrector.Rules(intent.Translation.Rules)
	if keys != nil {
		intent.Translation.Rules, intent.Owned = rules, slices.Concat(intent.Owned, added)
	}
	return intent, keys
}

// correct is the one change that a newer agent makes without a push. It reports whether there was anything to put right.
func (a *Agent) correct(ctx context.Context, s scene, kept []configdb.Edit) (bool, error) {
	state := a.now().state
	next := *state
	var keys, previousKeys []string
	next.Intent, keys = a.corrected(state.Intent)
	if state.Unconfirmed != nil {
		timer := *state.Unconfirmed
		timer.Previous, previousKeys = a.corrected(timer.Previous)
		next.Unconfirmed = &timer
	}
	if keys == nil && previousKeys == nil {
		return false, nil
	}
	a.doing("correcting rows of an earlier version")
	// First, since a boot from these rows is the danger, and `config save` may be off or held back by a confirm timer.
	if err := a.correctSavedConfig(slices.Concat(keys, previousKeys)); err != nil {
		return true, fmt.Errorf("correcting the saved configuration: %w", err)
	}
	next.Kept = kept
	if keys != nil {
		next.Revision++
	}
	owned := a.holdings(s)
	c, err := a.chart(ctx, s, heading{intent: &next.Intent, base: configdb.Baseline(s.whole, owned), leaving: owned, kept: kept, repair: true})
	if err != nil {
		return true, &blockedError{err}
	}
	if _, err := a.begin(newJournal(&next, s.live)); err != nil {
		return true, err
	}
	if err := a.sail(ctx, c, false); err != nil {
		return true, err
	}
	if err := a.commit(&next, newRevision(&next, "the agent", "correction of rows that an earlier version wrote", c)); err != nil {
		return true, err
	}
	a.tell(severityWarning, "corrected %s, which SONiC cannot run as an earlier version wrote them", configdb.Brief(slices.Concat(keys, previousKeys)))
	return true, nil
}

func (a *Agent) correctSavedConfig(keys []string) error {
	saved, err := a.host.SavedConfig()
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if state, err := a.store.Saved(); err == nil { // the file can be of an older revision
		_, older := a.corrected(state.Intent)
		keys = slices.Concat(keys, older)
	}
	corrector := document.Corrector{Release: a.host.Version().Number(), Frrcfgd: bgp.ReadsRows(bgp.Mode(saved))}
	var changes []configdb.Change
	for _, key := range keys {
		if row, differs := corrector.Row(key, saved[key]); differs {
			changes = append(changes, configdb.Change{Key: key, Old: saved[key], New: row})
		}
	}
	return a.host.EditSavedConfig(changes)
}
