package records

import (
	"ucentral-agent/configdb"
	"ucentral-agent/internal/store"
)

// The way back must work on a disk that is full or read-only. So these methods change the memory whatever the disk says,
// and Flush writes it down later. A restart before that finds the journal or the expired timer, and goes back again.

// backlog is what the disk has refused.
type backlog struct {
	journal, lifted, notes bool
	// revision is the rollback of an unconfirmed change.
	revision *store.Revision
}

// Remember changes the notes. The error says that the disk has not taken them yet.
func (r *Records) Remember(change func(*store.Notes)) error {
	change(&r.Notes)
	r.behind.notes = true
	r.Publish()
	return r.Flush()
}

// SetLifted replaces the lifted rows. The error says that the disk has not taken them yet.
func (r *Records) SetLifted(rows configdb.DB) error {
	if len(rows) == 0 && len(r.Lifted) == 0 {
		return nil
	}
	r.Lifted, r.behind.lifted = rows, true
	return r.Flush()
}

// Abandon drops the journal of a change that has been undone.
func (r *Records) Abandon() {
	r.Journal, r.behind.journal = nil, true
	r.Publish()
	_ = r.Flush() // the next look tries again
}

// Expired puts in force the state that a confirm timer has gone back to.
func (r *Records) Expired(next *store.State, revision store.Revision) {
	r.State, r.behind.revision = next, &revision
	r.Publish()
	_ = r.Flush() // the next look tries again
}

// Flush writes what the disk has refused so far. It may use the reserve for that.
func (r *Records) Flush() error {
	if r.behind == (backlog{}) {
		return nil
	}
	err := r.Store.UseReserve()
	write := func(due *bool, save func() error) {
		if err == nil && *due {
			err = save()
			*due = err != nil
		}
	}
	write(&r.behind.journal, func() error { return r.Store.Abandon(r.State.Revision) })
	if revision := r.behind.revision; err == nil && revision != nil {
		err = r.Store.Record(*revision)
		if err == nil {
			err = r.Store.SaveState(r.State)
		}
		if err == nil {
			r.behind.revision = nil
		}
	}
	write(&r.behind.lifted, func() error { return r.Store.SaveLifted(r.Lifted) })
	write(&r.behind.notes, func() error { return r.Store.SaveNotes(r.Notes) })
	return err
}
