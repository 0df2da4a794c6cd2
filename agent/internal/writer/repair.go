package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/drift"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/settings"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/tables"
)

const (
	// fullLook catches what sends no event, such as FLUSHDB.
	fullLook  = 30 * time.Second
	retryLook = time.Second
	// passingFault is how long Redis may be away, or a reload last, before that is an alarm.
	passingFault = 5 * time.Minute
	driftHistory = 100
)

// repairer keeps the switch at its intent between pushes.
type repairer struct {
	*env
	failingSince time.Time
	// emptySince is when one of the document's cages was found without ports.
	emptySince time.Time
	// learned is what the network has shown for the intent of learnedFor. Any later commit has taken it in, or outdated it.
	learned    configdb.Learned
	learnedFor *store.State
}

// look does whatever is due, and returns the time until the next look.
func (r *repairer) look(ctx context.Context) time.Duration {
	overdue := r.expired()
	ctx, cancel := r.untilExpiry(ctx)
	defer cancel()
	err := r.reconcile(ctx)
	r.watchWayBack(err)
	r.AfterLook()
	next := retryLook
	if err == nil {
		next, r.failingSince = fullLook, time.Time{}
	} else if r.failingSince.IsZero() {
		r.failingSince = time.Now()
		r.Log.Warn("waiting to check the configuration", "error", err)
	}
	if _, lasting := errors.AsType[*blockedError](err); lasting {
		next = fullLook
	}
	if next == fullLook || errors.Is(err, sonic.ErrMultiASIC) || time.Since(r.failingSince) > passingFault {
		r.Alarms.Set(alarms.Blocked, err)
	}
	if overdue && err != nil {
		return retryLook
	}
	return min(next, r.untilTimer())
}

// watchWayBack raises the alarms about a way back that is stuck, or soon may be. failure is that of the last look.
func (r *repairer) watchWayBack(failure error) {
	switch {
	case r.Records.Damage != nil:
		return
	case r.Records.Journal != nil: // the undo has its own say
	case r.expired() && failure != nil:
		r.Alarms.Set(alarms.Stuck, fmt.Errorf("revision %d was not confirmed in time, and cannot be rolled back yet: %w", r.Records.State.Revision, failure))
	case failure == nil:
		r.Alarms.Set(alarms.Stuck, r.stages.failedRestart)
	}
	unwritten := r.Records.Flush()
	if unwritten != nil {
		unwritten = fmt.Errorf("the switch is at revision %d, but the agent cannot record that, and takes no push: %w", r.Records.State.Revision, unwritten)
	}
	r.Alarms.Set(alarms.Unwritten, unwritten)
	r.Alarms.Set(alarms.Disk, cmp.Or(r.Records.Store.CheckRoom(), r.Records.Store.KeepReserve()))
}

// blockedError reports that the intent cannot be kept until something changes.
type blockedError struct{ cause error }

func (e *blockedError) Error() string {
	return "the running document cannot be kept in force: " + e.cause.Error()
}

// untilTimer returns the time to the end of the hold, of a lease or of the time to confirm.
func (r *repairer) untilTimer() time.Duration {
	current, pause := r.Records, fullLook
	if left := time.Until(current.Notes.HoldUntil); left > 0 {
		pause = min(pause, left)
	}
	for _, placement := range current.Notes.Placements.At(time.Now()) {
		pause = min(pause, time.Until(placement.Expires))
	}
	if unconfirmed := current.State.Unconfirmed; unconfirmed != nil {
		pause = min(pause, max(time.Until(unconfirmed.Deadline), quietTime))
	}
	return pause
}

// reconcile does whatever is due: it undoes an unfinished or unconfirmed change, follows the
// ports and the routes, and repairs hand edits.
func (r *repairer) reconcile(ctx context.Context) error {
	if r.Records.Damage != nil {
		r.load() // it may have been restored since
		if r.Records.Damage != nil {
			return nil //nolint:nilerr // the damage has an alarm of its own
		}
	}
	if err := r.undo(ctx); err != nil {
		return err
	}
	s, err := r.read(ctx)
	if err != nil {
		return err
	}
	state := r.Records.State
	found := r.deviations(s)
	r.reportDrift(found)
	repairs, contested, kept := r.triage(found)

	// A correction that fails must stop neither a rollback nor a repair.
	uncorrected := r.corrections.SavedConfig(ctx)
	if r.expired() {
		return r.expire(ctx, s, kept)
	}
	r.unit.Watch(ctx, s.live)
	if err := r.awaitHandBreakout(s, state.Intent.Translation.Rules); err != nil {
		return err
	}
	if err := r.keepOriginal(s); err != nil {
		r.Log.Warn("cannot keep the original configuration", "error", err)
	}
	begun, err := r.correct(ctx, s, kept)
	if begun {
		return err // its commit asks for another look
	}
	uncorrected = errors.Join(uncorrected, err)
	owned := r.holdings(s)
	g := goal{intent: &state.Intent, base: tables.Kinds.Baseline(s.whole, owned), leaving: owned, kept: kept, repair: true}
	followed, err := r.follow(ctx, g, repairs)
	if err != nil {
		return err
	}
	followed = r.followNotes(g, followed)
	if followed != nil {
		err = r.reachNewIntent(ctx, s, g, followed)
		if _, noJournal := errors.AsType[*journalError](err); noJournal { // the running intent needs none, and is repaired all the same
			followed, uncorrected = nil, errors.Join(uncorrected, err)
		}
	}
	if followed == nil {
		err = r.repair(ctx, s, g)
	}
	if err != nil {
		return err
	}
	r.edits.Repaired(repairs, contested, time.Now())
	r.caughtUp(s)
	r.saved.SaveIfOwed()
	if uncorrected != nil {
		uncorrected = &blockedError{uncorrected}
	}
	return errors.Join(r.restorer.All(ctx, s.live, r.Records.State.Intent.Translation.Rules), uncorrected)
}

// triage sorts hand edits into those to repair, those that another writer insists on, and all that are to stay.
func (r *repairer) triage(found drift.Deviations) (repairs, contested, kept []configdb.Edit) {
	// After a boot from a file without the agent's rows, there is no hand edit to respect.
	booting := found.Replaced && r.booting
	var why string
	if until := r.Records.Notes.HoldUntil; time.Now().Before(until) && !booting {
		why = "held until " + until.UTC().Format(time.RFC3339)
	} else if r.Settings.Drift == settings.DriftReport && !booting {
		why = "not repaired, since the drift setting is report"
	}
	var unrepaired error
	if why != "" && len(found.Edits) > 0 {
		unrepaired = fmt.Errorf("%s: edited by hand, and %s", configdb.Brief(drift.Keys(found.Edits)), why)
		kept = found.Edits
	} else {
		for _, edit := range found.Edits {
			if r.edits.Fighting(edit.Key) {
				contested = append(contested, edit)
			} else {
				repairs = append(repairs, edit)
			}
		}
	}
	r.Alarms.Set(alarms.Drift, unrepaired)
	r.Alarms.Replace(alarms.Fight, alarmTexts(contested, "is changed back by another writer, so the agent has stopped repairing it; stop that writer, then run `ucentral-agent hold --end`"))
	return repairs, contested, slices.Concat(found.Shut, kept, contested)
}

// planRepair plans a change that nobody has asked for. It takes no one's sessions, and spares held edits to PTP unless that is to change.
func (r *repairer) planRepair(ctx context.Context, s reading, g goal, newClock bool) (*change, error) {
	c, err := r.stages.planChange(ctx, s, g)
	if err == nil && c.restart && c.wantedMode != "" && !g.intent.Translation.TakeOver {
		err = r.foreignSessions().MayRestart(ctx, c.live)
	}
	if err != nil {
		return nil, err
	}
	held := r.Records.Notes.Held() || r.Settings.Drift == settings.DriftReport
	c.leaveClock = held && !newClock && !r.booting
	return c, nil
}

// repair takes the switch back to the running intent.
func (r *repairer) repair(ctx context.Context, s reading, g goal) error {
	if len(g.leaving) == len(g.intent.Owned) {
		g.base, g.leaving = s.whole, nil // no earlier revision has left rows, so nothing is given back
	}
	c, err := r.planRepair(ctx, s, g, false)
	if err != nil {
		return &blockedError{err}
	}
	return r.write(ctx, c)
}

// journalError reports a change that could not begin.
type journalError struct{ error }

// reachNewIntent takes the switch to another translation of the running document. That is journalled, but is no new revision.
func (r *repairer) reachNewIntent(ctx context.Context, s reading, g goal, intent *store.Intent) error {
	g.intent = intent
	c, err := r.planRepair(ctx, s, g, true)
	if err != nil {
		return &blockedError{err}
	}
	next := *r.Records.State
	next.Intent, next.Kept, next.Unconfirmed = *intent, g.kept, r.drainedTimer(s, g)
	if _, err := r.begin(&next, s.live); err != nil {
		return &journalError{err}
	}
	if err := r.write(ctx, c); err != nil {
		return err
	}
	r.logKept(c)
	return r.commit(store.Revision{})
}

func (r *repairer) write(ctx context.Context, c *change) error {
	if len(c.plan.Stages) > 0 {
		r.Records.SetActivity("repairing the configuration")
	}
	err := r.stages.force(ctx, c)
	if writes := c.plan.Writes(); err == nil && writes > 0 {
		r.Log.Infof("brought the switch in line with revision %d: %d rows written, %s", r.Records.State.Revision, writes, c.plan.Impact())
	}
	return err
}

// correct is the one change that a newer agent makes without a push. It reports whether it has begun one.
func (r *repairer) correct(ctx context.Context, s reading, kept []configdb.Edit) (begun bool, err error) {
	next, keys := r.corrections.State(*r.Records.State)
	if keys == nil {
		return false, nil
	}
	r.Records.SetActivity("correcting rows of an earlier version")
	next.Kept = kept
	owned := r.holdings(s)
	c, err := r.planRepair(ctx, s, goal{intent: &next.Intent, base: tables.Kinds.Baseline(s.whole, owned), leaving: owned, kept: kept, repair: true}, false)
	if err == nil {
		_, err = r.begin(&next, s.live)
	}
	if err != nil {
		return false, fmt.Errorf("correcting %s: %w", configdb.Brief(keys), err)
	}
	err = r.stages.force(ctx, c)
	if err == nil {
		err = r.commit(newRevision(&next, "the agent", "correction of rows that an earlier version wrote", c))
	}
	if err == nil {
		r.Log.Warningf("corrected %s, which SONiC cannot run as an earlier version wrote them", configdb.Brief(keys))
	}
	return true, err
}

// reportDrift logs the hand edits that are new, and raises the alarms for shutdowns.
func (r *repairer) reportDrift(found drift.Deviations) {
	if shut := drift.Keys(found.Shut); !slices.Equal(shut, r.Records.Notes.Shut) {
		_ = r.Records.Remember(func(n *store.Notes) { n.Shut = shut }) // the look ends with an alarm if the disk refuses
	}
	r.Alarms.Replace(alarms.Shut, alarmTexts(found.Shut, "is shut down by hand; the agent leaves it down until you start it up"))
	fresh := r.edits.Fresh(found, time.Now())
	if len(fresh) == 0 {
		return
	}
	all := slices.Concat(r.Records.Drift, fresh)
	r.Records.Drift = slices.Clone(all[max(len(all)-driftHistory, 0):])
	r.Records.Publish()
	lines := make([]string, len(fresh))
	for i, d := range fresh {
		lines[i] = d.String()
	}
	r.Log.Warningf("edited outside the agent: %s", configdb.Brief(lines))
}

func alarmTexts(edits []configdb.Edit, text string) map[string]string {
	texts := map[string]string{}
	for _, edit := range edits {
		texts[edit.Key] = edit.Key + " " + text
	}
	return texts
}
