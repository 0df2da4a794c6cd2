package agent

import (
	"context"
	"fmt"
	"slices"
	"time"

	"ucentral-agent/internal/agent/store"
	"ucentral-agent/internal/configdb"
)

func newJournal(next *store.State, live configdb.DB) store.Journal {
	next.Down = slices.DeleteFunc(live.Keys("PORT"), func(key string) bool { return !isShut(live[key]) })
	return store.NewJournal(next)
}

// begin journals a change. From then until commit, any failure or crash leads to undo.
func (a *Agent) begin(journal store.Journal) (time.Duration, error) {
	a.noticeSave()
	disk, err := a.store.Begin(journal)
	if err != nil {
		return 0, fmt.Errorf("cannot write the journal, so nothing was changed: %w", err)
	}
	a.journal = journal.State
	return disk, nil
}

// commit makes the journalled state the committed one. revision is recorded if the state has a new number.
func (a *Agent) commit(next *store.State, revision store.Revision) error {
	if next.Revision != a.now().state.Revision {
		if err := a.store.Record(revision); err != nil {
			return fmt.Errorf("cannot write the history: %w", err)
		}
	}
	if err := a.store.Commit(); err != nil {
		return fmt.Errorf("cannot commit the journal: %w", err)
	}
	a.journal = nil
	a.update(func(k *known) { k.state = next })
	a.poke()
	if err := a.store.Trim(next.Revision); err != nil {
		a.log.Warn("cannot trim the history", "error", err)
	}
	return nil
}

func newRevision(next *store.State, who, action string, c *course) store.Revision {
	revision := store.Revision{
		Number: next.Revision, Time: time.Now(), Who: who, Action: action, Impact: c.impact(), Diff: []configdb.Edit{},
		UUID: next.Intent.Translation.UUID, Hash: next.Intent.Translation.Hash, Document: next.Intent.Document,
	}
	configdb.SortChanges(c.changes)
	for _, change := range c.changes {
		revision.Diff = append(revision.Diff, change.Edit())
	}
	for _, step := range c.clockSteps {
		revision.Diff = append(revision.Diff, step.Edits()...)
	}
	return revision
}

// undo takes the switch back to the committed state from wherever an unfinished change left it.
// It needs no record of how far that got: both ownerships together say what every touched field held.
func (a *Agent) undo(ctx context.Context) error {
	if a.journal == nil {
		return nil
	}
	a.doing("undoing an unfinished change")
	state := a.now().state
	s, err := a.look(ctx)
	var c *course
	if err == nil {
		leaving := slices.Concat(a.journal.Intent.Owned, a.holdings(s))
		c, err = a.chart(ctx, s, heading{intent: &state.Intent, base: configdb.Baseline(s.whole, leaving), leaving: leaving, kept: slices.Concat(a.journal.Kept, a.shutMeanwhile(s))})
	}
	if err == nil {
		err = a.sail(ctx, c, false)
	}
	if err == nil {
		err = a.store.Abandon(state.Revision)
	}
	if err != nil {
		return fmt.Errorf("an unfinished change cannot be undone yet: %w", err)
	}
	a.withdrawUnjudged(a.journal.Intent.Translation.Hash)
	a.journal = nil
	a.tell(severityWarning, "undid an unfinished change: %d rows written, back at revision %d", c.plan.Writes(), state.Revision)
	a.tellKept(c)
	return nil
}

// shutMeanwhile returns what has been shut down by hand since the unfinished change began.
func (a *Agent) shutMeanwhile(s scene) []configdb.Edit {
	unwanted := keysOf(findDrift(s.whole, &a.journal.Intent, nil).shut)
	return slices.DeleteFunc(a.deviations(s).shut, func(edit configdb.Edit) bool {
		return !slices.Contains(unwanted, edit.Key) || slices.Contains(a.journal.Down, edit.Key)
	})
}

// tellKept names the rows that a change which could not be refused had to leave behind.
func (a *Agent) tellKept(c *course) {
	for _, dependent := range c.dependents {
		a.tell(severityWarning, "left in place: %s", dependent)
	}
}
