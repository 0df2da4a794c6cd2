package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"ucentral-agent/internal/agent/store"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
	"ucentral-agent/internal/jsondoc"
)

const (
	// A command such as `config qos clear` is many writes, and is left to finish: a look waits
	// for a pause in the events, but not so long that a repair would take 2 s.
	quietTime   = 200 * time.Millisecond
	longestWait = 1200 * time.Millisecond
	// fullLook catches what sends no event, such as FLUSHDB.
	fullLook  = 30 * time.Second
	retryLook = time.Second
	// passingFault is how long Redis may be away, or a reload last, before that is an alarm.
	passingFault = 5 * time.Minute
)

// tend keeps the switch at its intent between pushes.
func (a *Agent) tend(ctx context.Context) {
	var failingSince time.Time
	for {
		if a.takePen(ctx) != nil {
			if ctx.Err() != nil {
				return
			}
			continue
		}
		err := a.reconcile(ctx)
		a.dropPen()
		debug.FreeOSMemory() // a push or a look leaves copies of CONFIG_DB behind

		next := fullLook
		if err == nil {
			failingSince = time.Time{}
		} else if next = retryLook; failingSince.IsZero() {
			failingSince = time.Now()
			a.log.Warn("waiting to check the configuration", "error", err)
		}
		if _, lasting := errors.AsType[*blockedError](err); lasting {
			next = fullLook
		}
		if err == nil || next == fullLook || errors.Is(err, redisdb.ErrMultiASIC) || time.Since(failingSince) > passingFault {
			a.alarms.set(alarmBlocked, err)
		}
		if !a.waitForChange(ctx, min(next, a.untilTimer())) {
			return
		}
	}
}

// blockedError reports that the intent cannot be kept until something changes.
type blockedError struct{ cause error }

func (e *blockedError) Error() string {
	return "the running document cannot be kept in force: " + e.cause.Error()
}

// untilTimer returns the time to the end of the hold or of the time to confirm.
func (a *Agent) untilTimer() time.Duration {
	current, wait := a.now(), fullLook
	if left := time.Until(current.notes.HoldUntil); left > 0 {
		wait = min(wait, left)
	}
	if unconfirmed := current.state.Unconfirmed; unconfirmed != nil {
		wait = min(wait, max(time.Until(unconfirmed.Deadline), quietTime))
	}
	return wait
}

func (a *Agent) waitForChange(ctx context.Context, limit time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(limit):
		return true
	case <-a.wake:
	}
	for start := time.Now(); time.Since(start) < longestWait; {
		if !sleep(ctx, quietTime) {
			return false
		}
		select {
		case <-a.wake:
		default:
			return true
		}
	}
	return true
}

// reconcile does whatever is due: it undoes an unfinished or unconfirmed change, follows the
// ports and the routes, and repairs hand edits.
func (a *Agent) reconcile(ctx context.Context) error {
	if a.now().damage != nil {
		if a.load(); a.now().damage != nil { // it may have been restored since
			return nil //nolint:nilerr // the damage has an alarm of its own
		}
	}
	if err := a.undo(ctx); err != nil {
		return err
	}
	s, err := a.look(ctx)
	if err != nil {
		return err
	}
	state := a.now().state
	a.watchBGPUnit(ctx, s.live)
	found := a.deviations(s)
	a.reportDrift(found)
	repairs, contested, kept := a.triage(found)

	// A correction that fails must stop neither a rollback nor a repair.
	uncorrected := a.correctSavedConfig(ctx)
	if state.Unconfirmed != nil && time.Now().After(state.Unconfirmed.Deadline) {
		return a.expire(ctx, s, kept)
	}
	begun, err := a.correct(ctx, s, kept)
	if begun {
		return err // its commit asks for another look
	}
	uncorrected = errors.Join(uncorrected, err)
	owned := a.holdings(s)
	h := heading{intent: &state.Intent, base: configdb.Baseline(s.whole, owned), leaving: owned, kept: kept, repair: true}
	followed, err := a.follow(ctx, h, repairs)
	if err != nil {
		return err
	}
	if followed = a.followDrain(h, followed); followed != nil {
		h.intent = followed
	} else if len(owned) == len(state.Intent.Owned) {
		h.base, h.leaving = s.whole, nil // no earlier revision has left rows, so nothing is given back
	}
	if err := a.steer(ctx, s, h, followed != nil); err != nil {
		return err
	}
	a.watching.repaired(repairs, contested, time.Now())
	a.caughtUp(s)
	a.saveIfOwed(ctx)
	if uncorrected != nil {
		uncorrected = &blockedError{uncorrected}
	}
	return errors.Join(a.restoreVNIs(ctx), a.retryPins(ctx, s.live), a.restoreHops(ctx), uncorrected)
}

// triage sorts hand edits into those to repair, those that another writer insists on, and all that are to stay.
func (a *Agent) triage(found deviations) (repairs, contested, kept []configdb.Edit) {
	// After a boot from a file without the agent's rows, there is no hand edit to respect.
	booting := found.replaced && a.watching.booting
	var why string
	if until := a.now().notes.HoldUntil; time.Now().Before(until) && !booting {
		why = "held until " + until.UTC().Format(time.RFC3339)
	} else if a.settings.Drift == driftReport && !booting {
		why = "not repaired, since the drift setting is report"
	}
	var unrepaired error
	if why != "" && len(found.edits) > 0 {
		unrepaired = fmt.Errorf("%s: edited by hand, and %s", configdb.Brief(keysOf(found.edits)), why)
		kept = found.edits
	} else {
		for _, edit := range found.edits {
			if a.watching.fighting(edit.Key) {
				contested = append(contested, edit)
			} else {
				repairs = append(repairs, edit)
			}
		}
	}
	a.alarms.set(alarmDrift, unrepaired)
	a.alarms.replace(alarmFight, alarmTexts(contested, "is changed back by another writer, so the agent has stopped repairing it; stop that writer, then run `ucentral-agent hold --end`"))
	return repairs, contested, slices.Concat(found.shut, kept, contested)
}

// follow translates the running document again if what it was translated from has changed, and
// returns nil otherwise.
func (a *Agent) follow(ctx context.Context, h heading, repairs []configdb.Edit) (*store.Intent, error) {
	running := h.intent
	if running.Document == "" {
		return nil, nil
	}
	facts, inputs, err := a.gather(ctx, h.base, a.learned(), &running.Inputs)
	if err != nil {
		return nil, err
	}
	was := running.Inputs
	moved := inputs.Ports != was.Ports || inputs.Image != was.Image || inputs.ARSCapable != was.ARSCapable ||
		!maps.Equal(inputs.Capabilities, was.Capabilities) || !inputs.Learned.Equal(was.Learned)
	// Where rows of the agent's are gone, rows that contradict them may have come in their place.
	displaced := slices.ContainsFunc(repairs, func(e configdb.Edit) bool { return e.Action == configdb.Create })
	retimed := timingMoved(running, inputs.Timing)
	if !moved && !displaced && !retimed {
		return nil, nil
	}
	if err := a.awaitNewPorts(ctx, facts, running); err != nil {
		return nil, err
	}
	fresh := newIntent(running.Document, facts, inputs)
	if fresh.Translation.Refused {
		return nil, &blockedError{errors.New(summarise(fresh.Translation.Problems, jsondoc.Invalid, jsondoc.Unsupported))}
	}
	fresh.Translation.UUID = running.Translation.UUID
	if moved {
		fresh.Owned = configdb.Take(h.base, fresh.Translation.Rules, h.leaving)
		return &fresh, nil
	}
	// Only the claims and the clock are renewed, so that a newer agent still changes no value.
	renewed := *running
	if retimed {
		renewed.Inputs.Timing = inputs.Timing
		renewed.Translation.TakePTP(&fresh.Translation)
	}
	if displaced {
		isClaim := func(rule configdb.Rule) bool { return rule.Aside }
		claims := slices.DeleteFunc(fresh.Translation.Rules, func(rule configdb.Rule) bool { return !isClaim(rule) })
		renewed.Translation.Rules = append(slices.DeleteFunc(slices.Clone(running.Translation.Rules), isClaim), claims...)
	}
	renewed.Owned = configdb.Take(h.base, renewed.Translation.Rules, h.leaving)
	return &renewed, nil
}

// awaitNewPorts returns an error while swss has yet to say what a port that a breakout has made can do.
func (a *Agent) awaitNewPorts(ctx context.Context, facts *configdb.Facts, running *store.Intent) error {
	if swss, err := a.redis.SWSSRunning(ctx); !swss {
		return err
	}
	for _, port := range facts.Ports.All {
		if remade(facts.DB, running, port.Name) && !facts.State.Has("PORT_TABLE|"+port.Name) {
			return fmt.Errorf("swss has not made the port %s yet", port.Name)
		}
	}
	return nil
}

// planRepair plans a change that nobody has asked for. It takes no one's sessions, and spares held edits to PTP unless that is to change.
func (a *Agent) planRepair(ctx context.Context, s scene, h heading, newClock bool) (*course, error) {
	c, err := a.chart(ctx, s, h)
	if err == nil {
		err = a.mayDropSessions(ctx, c, h.intent.Translation.TakeOver)
	}
	if err != nil {
		return nil, err
	}
	held := time.Now().Before(a.now().notes.HoldUntil) || a.settings.Drift == driftReport
	c.leaveClock = held && !newClock && !a.watching.booting
	return c, nil
}

// steer takes the switch to a heading that needs no judging. A new intent is journalled, but is no new revision.
func (a *Agent) steer(ctx context.Context, s scene, h heading, newIntent bool) error {
	c, err := a.planRepair(ctx, s, h, newIntent)
	if err != nil {
		return &blockedError{err}
	}
	if len(c.plan.Stages) > 0 {
		a.doing("repairing the configuration")
	}
	next := *a.now().state
	next.Intent, next.Kept = *h.intent, h.kept
	if newIntent {
		if _, err := a.begin(newJournal(&next, s.live)); err != nil {
			return err
		}
	}
	if err := a.sail(ctx, c, false); err != nil {
		return err
	}
	if writes := c.plan.Writes(); writes > 0 {
		a.tell(severityInfo, "brought the switch in line with revision %d: %d rows written, %s", next.Revision, writes, c.plan.Impact())
	}
	if !newIntent {
		return nil
	}
	a.tellKept(c)
	return a.commit(&next, store.Revision{})
}

// expire goes back to the last confirmed intent. It uses the stored rows, so it cannot be refused.
func (a *Agent) expire(ctx context.Context, s scene, kept []configdb.Edit) error {
	next := *a.now().state
	previous, _ := a.corrected(next.Unconfirmed.Previous)
	leaving := slices.Concat(a.holdings(s), previous.Owned)
	next.Intent, next.Kept, next.Unconfirmed = previous, kept, nil
	next.Revision++
	a.doing("rolling back an unconfirmed change")
	base := configdb.Baseline(s.whole, leaving)
	next.Intent = a.drained(next.Intent, base, leaving)
	c, err := a.chart(ctx, s, heading{intent: &next.Intent, base: base, leaving: leaving, kept: kept})
	if err != nil {
		return &blockedError{err}
	}
	// No journal: the state on disk names both intents already, and a full disk must not stop a rollback.
	if err := a.sail(ctx, c, false); err != nil {
		return err
	}
	if _, err = a.begin(newJournal(&next, s.live)); err == nil {
		err = a.commit(&next, newRevision(&next, "the agent", "rollback, not confirmed in time", c))
	}
	if err != nil {
		a.journal = nil // undoing it would bring the unconfirmed change back
		return err
	}
	a.tellKept(c)
	a.tell(severityWarning, "revision %d was not confirmed in time, and is rolled back", next.Revision-1)
	a.alarms.set(alarmRolledBack, fmt.Errorf("revision %d was not confirmed in time, and was rolled back", next.Revision-1))
	return nil
}
