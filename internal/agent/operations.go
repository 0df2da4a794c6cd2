package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ucentral-agent/internal/agent/store"
)

// Limits of the timers that an operator sets.
const (
	maxConfirm = 24 * time.Hour
	maxHold    = 7 * 24 * time.Hour
)

// Order is a request to the local API; each operation reads the fields that it needs.
type Order struct {
	// Who is filled in by the server, from the caller's credentials and the name that sudo passed on.
	Who      string        `json:"who,omitempty"`
	Document string        `json:"document,omitempty"`
	Duration time.Duration `json:"duration,omitempty"`
	Retry    bool          `json:"retry,omitempty"`
	Back     int           `json:"back,omitempty"`
	Key      string        `json:"key,omitempty"`
	Ports    []string      `json:"ports,omitempty"`
	// Rows and Polls are how many ports top shows, and how much of their past.
	Rows  int `json:"rows,omitempty"`
	Polls int `json:"polls,omitempty"`
	// After is the number of the last message that the caller has seen.
	After uint64 `json:"after,omitempty"`
	Level string `json:"level,omitempty"`
	// QuietRate is the packets a second below which a drained port counts as empty.
	QuietRate int `json:"quiet-rate,omitempty"`
}

// Done is the answer to an operation with nothing to show but its effect.
type Done struct {
	Text string `json:"text"`
}

func (a *Agent) apply(ctx context.Context, o Order) (Outcome, error) {
	if o.Duration < 0 || o.Duration > maxConfirm {
		return Outcome{}, fmt.Errorf("the time to confirm is at most %s", maxConfirm)
	}
	return a.push(ctx, request{text: o.Document, who: o.Who, action: "apply", confirm: o.Duration, retry: o.Retry}), nil
}

// rollback applies the document of an earlier revision to the switch as it is today.
func (a *Agent) rollback(ctx context.Context, o Order) (Outcome, error) {
	current := a.now()
	if current.damage != nil {
		return Outcome{}, current.damage
	}
	// Revision 0 is the switch before the agent, for as long as the history reaches back to it.
	if reach := min(current.state.Revision, store.HistoryLength-1); o.Back < 0 || o.Back > reach {
		return Outcome{}, fmt.Errorf("cannot go back %d revisions: the history reaches back %d", o.Back, reach)
	}
	revision := store.Revision{}
	if number := current.state.Revision - o.Back; number > 0 {
		var err error
		if revision, err = a.store.Revision(number); err != nil {
			return Outcome{}, err
		}
	}
	return a.push(ctx, request{
		text: revision.Document, who: o.Who, action: fmt.Sprint("rollback to revision ", revision.Number), revert: true, retry: true,
	}), nil
}

func (a *Agent) release(ctx context.Context, o Order) (Outcome, error) {
	return a.push(ctx, request{who: o.Who, action: "release", revert: true}), nil
}

func (a *Agent) confirm(ctx context.Context, o Order) (Done, error) {
	return a.act(ctx, func() (string, error) {
		next := *a.now().state
		if next.Unconfirmed == nil {
			return "", errors.New("no change is waiting to be confirmed")
		}
		if a.journal != nil {
			return "", errors.New("a rollback is under way")
		}
		next.Unconfirmed = nil
		if err := a.store.SaveState(&next); err != nil {
			return "", err
		}
		a.update(func(k *known) { k.state = &next })
		text := fmt.Sprintf("revision %d confirmed by %s", next.Revision, o.Who)
		if err := a.saveConfig(ctx); err != nil {
			text += "; " + err.Error()
		}
		return text, nil
	})
}

// hold suspends repair for a while; a duration of 0 resumes it.
func (a *Agent) hold(ctx context.Context, o Order) (Done, error) {
	if o.Duration < 0 || o.Duration > maxHold {
		return Done{}, fmt.Errorf("a hold lasts at most %s", maxHold)
	}
	return a.act(ctx, func() (string, error) {
		until, text := time.Time{}, "hold ended by "+o.Who+": hand edits are repaired again"
		if o.Duration > 0 {
			until = time.Now().Add(o.Duration)
			text = fmt.Sprintf("hold set by %s: hand edits stay in place until %s", o.Who, until.UTC().Format(time.RFC3339))
		}
		a.watching.repairs = nil
		return text, a.saveNotes(func(n *store.Notes) { n.HoldUntil = until })
	})
}

// retry lets the documents that were rolled back be tried again.
func (a *Agent) retry(ctx context.Context, o Order) (Done, error) {
	return a.act(ctx, func() (string, error) {
		text := fmt.Sprintf("retry allowed by %s: %d rolled-back documents will be tried when sent again", o.Who, len(a.now().notes.RolledBack))
		a.alarms.set(alarmRolledBack, nil)
		return text, a.saveNotes(func(n *store.Notes) { n.RolledBack = nil })
	})
}

// act runs an operation on the agent's own state, and logs what it did.
func (a *Agent) act(ctx context.Context, operation func() (string, error)) (Done, error) {
	var done Done
	err := a.withPen(ctx, func() (err error) {
		done.Text, err = operation()
		return err
	})
	if err == nil {
		a.tell(severityInfo, "%s", done.Text)
		a.poke()
	}
	return done, err
}

// HistoryEntry is a revision, and how far back `rollback` has to go for it.
type HistoryEntry struct {
	Back int `json:"back"`
	store.Revision
	// Error says why the revision cannot be read.
	Error string `json:"error,omitempty"`
}

// history lists the revisions, newest first.
func (a *Agent) history(context.Context, Order) ([]HistoryEntry, error) {
	current, entries := a.now(), []HistoryEntry{}
	for back := range min(current.state.Revision, store.HistoryLength) {
		number := current.state.Revision - back
		entry := HistoryEntry{Back: back}
		var err error
		if entry.Revision, err = a.store.Revision(number); err != nil {
			entry.Error = err.Error()
		}
		entry.Number, entry.Document = number, "" // a document can hold passwords, and any admin may read this
		entries = append(entries, entry)
	}
	return entries, current.damage
}
