package writer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/store"
)

// Limits of the timers that an operator sets.
const (
	maxConfirm = 24 * time.Hour
	maxHold    = 7 * 24 * time.Hour
)

// Apply puts a local document in force.
func (w *Writer) Apply(ctx context.Context, o api.Order) (api.Outcome, error) {
	if o.Duration < 0 || o.Duration > maxConfirm {
		return api.Outcome{}, fmt.Errorf("the time to confirm is at most %s", maxConfirm)
	}
	return w.Push(ctx, Request{Text: o.Document, Who: o.Who, Action: "apply", Confirm: o.Duration, Retry: o.Retry, AcceptRouteLoss: o.AcceptRouteLoss}), nil
}

// Rollback applies the document of an earlier revision to the switch as it is today. It counts from what was on the switch when
// it was asked for. So a push under way is the first step back, and is undone at once.
func (w *Writer) Rollback(ctx context.Context, o api.Order) (api.Outcome, error) {
	seen := w.Snapshot()
	if seen.Damage != nil {
		return api.Outcome{}, seen.Damage
	}
	newest := seen.State.Revision
	unfinished := seen.Journal != nil && seen.Journal.Revision > newest
	interrupts := o.Back > 0 && (unfinished || !seen.Push.IsZero())
	if interrupts {
		newest++
	}
	// Revision 0 is the switch before the agent, for as long as the history reaches back to it.
	if reach := min(newest, store.HistoryLength-1); o.Back < 0 || o.Back > reach {
		return api.Outcome{}, fmt.Errorf("cannot go back %d revisions: the history reaches back %d", o.Back, reach)
	}
	revision := store.Revision{}
	if number := newest - o.Back; number > 0 {
		var err error
		revision, err = w.env.Records.Store.Revision(number)
		if err != nil {
			return api.Outcome{}, err
		}
	}
	r := Request{
		Text: revision.Document, Who: o.Who, Action: fmt.Sprint("rollback to revision ", revision.Number),
		Retry: true, AcceptRouteLoss: o.AcceptRouteLoss, revert: true, oneStep: o.Back == 1,
	}
	if interrupts {
		if r.oneStep {
			r.doneAt = &revision.Number
		}
		_ = w.start(ctx, w.asides, func() { // a writer that is too busy for this refuses the rollback too
			if p := w.env.pushing; p != nil && p.Arrived.Equal(seen.Push) {
				p.cancel(errors.New(o.Who + " asked for a rollback"))
			}
		})
	}
	return w.Push(ctx, r), nil
}

// Release gives back everything that the agent has taken.
func (w *Writer) Release(ctx context.Context, o api.Order) (api.Outcome, error) {
	return w.Push(ctx, Request{Who: o.Who, Action: "release", AcceptRouteLoss: true, revert: true}), nil
}

// Confirm keeps the change that waits for it. Once its time has run out, nothing does.
func (w *Writer) Confirm(ctx context.Context, o api.Order) (api.Done, error) {
	e, seen := w.env, w.Snapshot().State.Revision
	return w.act(ctx, w.changes, func(context.Context) (string, error) {
		next := *e.Records.State
		switch {
		case next.Unconfirmed == nil:
			return "", errors.New("no change is waiting to be confirmed")
		case e.Records.Journal != nil || e.expired():
			return "", errors.New("a rollback is under way")
		case next.Revision != seen:
			return "", fmt.Errorf("revision %d has replaced revision %d meanwhile; look at it, and confirm again", next.Revision, seen)
		}
		next.Unconfirmed = nil
		if err := e.Records.SaveState(&next); err != nil {
			return "", err
		}
		text := fmt.Sprintf("revision %d confirmed by %s", next.Revision, o.Who)
		err := e.saved.Save()
		if errors.Is(err, fs.ErrNotExist) {
			return text + "; " + err.Error(), nil
		}
		if err != nil {
			return "", fmt.Errorf("%s, but %w", text, err)
		}
		return text, nil
	})
}

// Hold suspends repair for a while; a duration of 0 resumes it.
func (w *Writer) Hold(ctx context.Context, o api.Order) (api.Done, error) {
	if o.Duration < 0 || o.Duration > maxHold {
		return api.Done{}, fmt.Errorf("a hold lasts at most %s", maxHold)
	}
	return w.act(ctx, w.asides, func(context.Context) (string, error) {
		until, text := time.Time{}, "hold ended by "+o.Who+": hand edits are repaired again"
		if o.Duration > 0 {
			until = time.Now().Add(o.Duration)
			text = fmt.Sprintf("hold set by %s: hand edits stay in place until %s", o.Who, until.UTC().Format(time.RFC3339))
		}
		w.env.edits.EndFights()
		return text, w.env.Records.SaveNotes(func(n *store.Notes) { n.HoldUntil = until })
	})
}

// Retry lets the documents that were rolled back be tried again.
func (w *Writer) Retry(ctx context.Context, o api.Order) (api.Done, error) {
	return w.act(ctx, w.asides, func(context.Context) (string, error) {
		text := fmt.Sprintf("retry allowed by %s: %d rolled-back documents will be tried when sent again", o.Who, len(w.env.Records.Notes.RolledBack))
		w.env.Alarms.Set(alarms.RolledBack, nil)
		return text, w.env.Records.SaveNotes(func(n *store.Notes) { n.RolledBack = nil })
	})
}

// act runs an operation on the agent's own state, and logs what it did.
func (w *Writer) act(ctx context.Context, queue chan<- func(), operation func(context.Context) (string, error)) (api.Done, error) {
	var done api.Done
	err := w.do(ctx, queue, func(ctx context.Context) (err error) {
		done.Text, err = operation(ctx)
		return err
	})
	if err == nil {
		w.env.Log.Infof("%s", done.Text)
		w.RequestRepair()
	}
	return done, err
}

// Learn takes in what the network has shown for the intent of one state.
func (w *Writer) Learn(ctx context.Context, state *store.State, learned configdb.Learned) {
	_ = w.start(ctx, w.asides, func() { // if the writer is too busy, the next look reports it again
		w.repairer.learnedFor, w.repairer.learned = state, learned
		w.RequestRepair()
	})
}

// ConfigureFRR sends FRR some steps, unless commit is given and is no longer in force:
// a command would then bring back a route map or an instance that has been removed.
func (w *Writer) ConfigureFRR(ctx context.Context, commit *store.State, steps []frr.Step) (sent bool, err error) {
	err = w.do(ctx, w.changes, func(ctx context.Context) error {
		sent = commit == nil || (commit == w.env.Records.State && w.env.Records.Journal == nil)
		if !sent {
			return nil
		}
		return w.env.Routing.Configure(ctx, steps)
	})
	return sent, err
}

// RestartClock restarts a ptp4l that is stuck, and reports whether it tried.
func (w *Writer) RestartClock(ctx context.Context, stuckOn string) (tried bool) {
	before := w.Snapshot()
	err := w.do(ctx, w.changes, func(ctx context.Context) error {
		tried = before.Activity == "" && before.State == w.env.Records.State // a push may have replaced the daemon
		if !tried {
			return nil
		}
		w.env.Log.Warningf("restarting ptp4l, which is stuck on %s", stuckOn)
		return w.env.Services.RestartClock(ctx)
	})
	if tried && err != nil {
		w.env.Log.Warn("cannot restart ptp4l", "error", err)
	}
	return tried
}

// Pause waits for a change under way, and allows no other until resume is called.
func (w *Writer) Pause(ctx context.Context, activity string) (resume func(), err error) {
	paused, resume := context.WithCancel(context.WithoutCancel(ctx))
	pause := func() {
		w.env.Records.SetActivity(activity)
		for w.sleep(paused, time.Second) {
			if w.env.expired() { // the timer waits for nothing
				w.repairer.look(paused)
			}
		}
	}
	select {
	case w.changes <- pause:
		return resume, nil
	case <-ctx.Done():
		resume()
		return nil, ctx.Err()
	}
}

// Forget erases the agent's state. It is called only during a pause.
func (w *Writer) Forget() error {
	done := make(chan error, 1)
	w.asides <- func() {
		err := errors.Join(w.env.Records.Store.Erase(), w.env.Services.ForgetOriginal())
		w.env.load()
		done <- err
	}
	return <-done
}
