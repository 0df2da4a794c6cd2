// Package records is the writer's memory: the committed state, the journal and the notes, kept in step with the store.
// It publishes an immutable snapshot of them, which is all that watchers and readers get to see.
package records

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/store"
)

// Snapshot is what the writer knows at one moment. Neither it nor anything that it points to ever changes.
type Snapshot struct {
	State *store.State
	Notes store.Notes
	// Journal is the state of a change that is still to be committed or undone.
	Journal *store.State
	// Damage is why the store cannot be trusted. Nothing is written while it is set.
	Damage error
	// Activity says what the writer is changing, or is "".
	Activity string
	// Push is when the push under way arrived, or the zero time.
	Push  time.Time
	Last  *api.Outcome
	Drift []api.Drift
}

// Records is the store's contents in memory. Only the writer's goroutine may use it, but for Latest.
type Records struct {
	Snapshot
	Store store.Store
	// Lifted has the rows that a plan deletes only to make them again.
	Lifted configdb.DB

	// owner is the base MAC that the store belongs to, and mac that of the switch.
	owner, mac string
	// behind is what the disk has refused of the memory's contents.
	behind backlog

	latest atomic.Pointer[Snapshot]
}

// Latest returns the snapshot that was last published. Any goroutine may call it.
func (r *Records) Latest() *Snapshot { return r.latest.Load() }

// Publish shows the readers what has been changed in the snapshot.
func (r *Records) Publish() { r.latest.Store(new(r.Snapshot)) }

// SetActivity publishes what the writer is changing.
func (r *Records) SetActivity(activity string) {
	r.Activity = activity
	r.Publish()
}

// Load reads the store. With a damaged one the agent still runs, to say so.
func (r *Records) Load() {
	contents, err := r.Store.Load()
	r.owner, r.behind = contents.Owner, backlog{}
	if err == nil && r.owner != "" && r.mac != "" && r.owner != r.mac {
		err = r.Store.OtherOwner(r.owner, r.mac)
	}
	if err != nil {
		contents = store.Contents{State: &store.State{}}
		err = fmt.Errorf("the agent changes nothing until its state can be used: %w", err)
	}
	r.State, r.Notes, r.Damage = contents.State, contents.Notes, err
	r.Journal, r.Lifted = contents.Journal, contents.Lifted
	r.Publish()
}

// Identify says which switch this is. A store that belongs to another counts as damaged, and one that belongs to none is taken.
func (r *Records) Identify(mac string) {
	r.mac = strings.ToLower(mac)
	switch {
	case r.mac == "" || r.mac == r.owner:
	case r.owner != "":
		r.Load()
	default:
		if err := r.Store.SaveOwner(r.mac, r.Notes); err == nil { // or else the next look tries again
			r.owner = r.mac
		}
	}
}

// SaveState replaces the state, for a change that writes no rows.
func (r *Records) SaveState(next *store.State) error {
	if err := r.Flush(); err != nil {
		return err
	}
	if err := r.Store.SaveState(next); err != nil {
		return err
	}
	r.State = next
	r.Publish()
	return nil
}

// SaveNotes changes the notes, if they can be written.
func (r *Records) SaveNotes(change func(*store.Notes)) error {
	notes := r.Notes
	change(&notes)
	if err := r.Store.SaveNotes(notes); err != nil {
		return err
	}
	r.Notes = notes
	r.Publish()
	return nil
}

// Begin journals a change, and returns how long the disk took. From then until Commit, any failure or crash leads to an undo.
func (r *Records) Begin(next *store.State) (time.Duration, error) {
	var disk time.Duration
	err := r.Flush()
	if err == nil {
		disk, err = r.Store.Begin(next)
	}
	if err != nil {
		return 0, fmt.Errorf("cannot write the journal: %w", err)
	}
	r.Journal = next
	r.Publish()
	return disk, nil
}

// Commit makes the journalled state the committed one. revision is recorded if the state has a new number.
func (r *Records) Commit(revision store.Revision) error {
	if r.Journal.Revision != r.State.Revision {
		if err := r.Store.Record(revision); err != nil {
			return fmt.Errorf("cannot write the history: %w", err)
		}
	}
	if err := r.Store.Commit(); err != nil {
		return fmt.Errorf("cannot commit the journal: %w", err)
	}
	r.State, r.Journal = r.Journal, nil
	_ = r.SetLifted(nil) // Flush tries again
	r.Publish()
	_ = r.Store.Trim(r.State.Revision) // the next commit tries again
	return nil
}
