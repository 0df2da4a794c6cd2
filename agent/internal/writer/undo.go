package writer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/drift"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/tables"
)

// begin journals a change, and returns how long the disk took.
func (e *env) begin(next *store.State, live configdb.DB) (time.Duration, error) {
	e.saved.NoticeSave(e.Records.State)
	next.Down = slices.DeleteFunc(live.Keys("PORT"), func(key string) bool { return !drift.IsShut(live[key]) })
	return e.Records.Begin(next)
}

// commit puts the journalled change in force.
func (e *env) commit(revision store.Revision) error {
	defer e.RequestRepair()
	return e.Records.Commit(revision)
}

// undo takes the switch back to the committed state from wherever an unfinished change left it.
// It needs no record of how far that got: both ownerships together say what every touched field held.
func (e *env) undo(ctx context.Context) error {
	journal := e.Records.Journal
	if journal == nil {
		return nil
	}
	e.Records.SetActivity("undoing an unfinished change")
	c, err := e.planUndo(ctx)
	if err == nil {
		e.stages.awaitRemovals(ctx, c)
		err = e.stages.force(ctx, c)
	}
	if err != nil {
		err = fmt.Errorf("an unfinished change cannot be undone yet: %w", err)
		e.Alarms.Set(alarms.Stuck, err)
		return err
	}
	e.Alarms.Set(alarms.Stuck, e.stages.failedRestart)
	e.saved.NoticeSave(journal)
	e.Records.Abandon()
	e.RequestRepair()
	e.withdrawUnjudged(journal.Intent.Translation.Hash)
	e.Log.Warningf("undid an unfinished change: %d rows written, back at revision %d", c.plan.Writes(), e.Records.State.Revision)
	e.logKept(c)
	return nil
}

func (e *env) planUndo(ctx context.Context) (*change, error) {
	s, err := e.read(ctx)
	if err != nil {
		return nil, err
	}
	journal := e.Records.Journal
	leaving := slices.Concat(journal.Intent.Owned, e.holdings(s))
	return e.stages.planChange(ctx, s, goal{
		intent: &e.Records.State.Intent, base: tables.Kinds.Baseline(s.whole, leaving), leaving: leaving,
		kept: slices.Concat(journal.Kept, e.shutMeanwhile(s)), wayBack: true, expired: e.expired(),
	})
}

// shutMeanwhile returns what has been shut down by hand since the unfinished change began.
func (e *env) shutMeanwhile(s reading) []configdb.Edit {
	unwanted := drift.Keys(drift.Find(s.whole, &e.Records.Journal.Intent, nil).Shut)
	return slices.DeleteFunc(e.deviations(s).Shut, func(edit configdb.Edit) bool {
		return !slices.Contains(unwanted, edit.Key) || slices.Contains(e.Records.Journal.Down, edit.Key)
	})
}

// logKept names the rows that a change which could not be refused had to leave behind.
func (e *env) logKept(c *change) {
	for _, dependent := range c.dependents {
		if dependent.Dropped {
			e.Log.Warningf("deleted %s, which the agent did not write, since %s had to go", dependent.Key, dependent.Needs)
		} else {
			e.Log.Warningf("left in place: %s", dependent)
		}
	}
}

// withdrawUnjudged tells the operator and the gateway of a document that was undone in mid-probation.
func (e *env) withdrawUnjudged(hash string) {
	entry := e.Records.Unjudged(hash)
	if entry == nil || hash == e.Records.State.Intent.Translation.Hash {
		return
	}
	e.Alarms.Set(alarms.RolledBack, errors.New("a push was rolled back: "+entry.Cause))
	if e.Link != nil {
		e.Link.Withdraw(entry.Time)
	}
}

// expire goes back to the last confirmed intent. It uses the stored rows, so it cannot be refused.
func (e *env) expire(ctx context.Context, s reading, kept []configdb.Edit) error {
	next := *e.Records.State
	previous, _ := e.corrections.Intent(next.Unconfirmed.Previous)
	leaving := slices.Concat(e.holdings(s), previous.Owned)
	base := tables.Kinds.Baseline(s.whole, leaving)
	kept = withoutRemade(kept, s.live, configdb.Overlay(base, previous.Translation.Rules))
	next.Intent, next.Kept, next.Unconfirmed = previous, kept, nil
	next.Revision++
	e.Records.SetActivity("rolling back an unconfirmed change")
	// A drain that is not in force waits for its journal: after a crash, its rows would pass for someone else's.
	if e.wantedDrain(&previous, base).Equal(e.Records.State.Intent.Inputs.Drain) {
		next.Intent = e.withNotes(previous, base, leaving)
	}
	c, err := e.stages.planChange(ctx, s, goal{intent: &next.Intent, base: base, leaving: leaving, kept: kept, wayBack: true})
	if err != nil {
		return &blockedError{err}
	}
	// No journal: the state on disk names both intents already.
	if err := e.stages.force(ctx, c); err != nil {
		return err
	}
	e.saved.NoticeSave(e.Records.State)
	e.lastExpired = e.Records.State.Revision
	e.Records.Expired(&next, newRevision(&next, "the agent", "rollback, not confirmed in time", c))
	e.RequestRepair()
	e.logKept(c)
	e.Log.Warningf("revision %d was not confirmed in time, and is rolled back", next.Revision-1)
	e.Alarms.Set(alarms.RolledBack, fmt.Errorf("revision %d was not confirmed in time, and was rolled back", next.Revision-1))
	return nil
}
