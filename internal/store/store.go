// Package store keeps the agent's state on disk: the committed intent, the journal of a change
// under way, and the history.
package store

import (
	"errors"
	"fmt"
	"time"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/sonic"
)

// The files. A change writes its whole next state as the journal, and commits by renaming it,
// which needs no space and cannot half happen.
const (
	stateFile    = "state.json"
	journalFile  = "journal.json"
	liftedFile   = "lifted.json"
	savedFile    = "saved.json"
	holdingsFile = "saved-rows.json"
	notesFile    = "notes.json"
	ownerFile    = "switch.json"
	rolloutFile  = "rollout.json"
	historyDir   = "history"
)

// Store reads and writes the files on a disk.
type Store struct{ Disk Disk }

// Paths on the switch.
const (
	Dir = "var/lib/ucentral"
	// LastCrashPath has the stack traces of the daemon's latest crash.
	LastCrashPath = Dir + "/last-crash.log"
)

// Of returns the store of a switch.
func Of(host sonic.Host) Store { return Store{directory(host.Path(Dir))} }

// Erase deletes all files. The directory itself stays: it may be a link, or a mount of the unit's sandbox.
func (s Store) Erase() error {
	names, err := s.Disk.List("")
	for _, name := range names {
		err = errors.Join(err, s.Disk.Remove(name))
	}
	return err
}

// SaveBeforeRollout keeps how the switch stood when a rollout began. nil removes that.
func (s Store) SaveBeforeRollout(survey any) error {
	if survey == nil {
		return s.Disk.Remove(rolloutFile)
	}
	return s.write(rolloutFile, survey)
}

// BeforeRollout reads it, and leaves survey as it is if there is none.
func (s Store) BeforeRollout(survey any) error {
	_, err := s.read(rolloutFile, survey)
	return err
}

// Contents is everything but the history.
type Contents struct {
	State *State
	// Journal is the state that an unfinished change was heading for, or nil.
	Journal *State
	// Lifted is the rows that an unfinished plan may have deleted in order to make them again.
	Lifted configdb.DB
	Notes  Notes
	// Owner is the base MAC of the switch that the files belong to, or "".
	Owner string
}

// Load reads the store, and makes it if it is new. It returns a DamagedError rather than guess.
func (s Store) Load() (Contents, error) {
	c := Contents{State: &State{}, Journal: &State{}}
	revisions, historyErr := s.revisions()
	hasState, stateErr := s.read(stateFile, c.State)
	hasJournal, journalErr := s.read(journalFile, c.Journal)
	_, liftedErr := s.read(liftedFile, &c.Lifted)
	hasNotes, notesErr := s.read(notesFile, &c.Notes)
	hasOwner, ownerErr := s.read(ownerFile, &c.Owner)
	if err := errors.Join(stateErr, journalErr, liftedErr, notesErr, ownerErr, historyErr); err != nil {
		return c, err
	}
	if !hasJournal {
		c.Journal = nil
	}
	// The first release wrote its notes only once it had one.
	hadNotes := hasOwner || !c.State.Intent.Inputs.Drain.Equal(bgp.Drain{})
	switch {
	case hasState && hadNotes && !hasNotes:
		return c, &DamagedError{s.Disk.Path(notesFile), errors.New("it is missing, and with it any drain and hold")}
	case hasState:
		return c, nil
	case hasJournal || len(revisions) > 0:
		return c, &DamagedError{s.Disk.Path(stateFile), errors.New("it is missing, although the agent has configured this switch")}
	}
	return c, s.write(stateFile, c.State)
}

// SaveOwner records the base MAC of the switch that the files belong to. From then on the notes must be there too.
func (s Store) SaveOwner(mac string, notes Notes) error {
	if err := s.SaveNotes(notes); err != nil {
		return err
	}
	return s.write(ownerFile, mac)
}

// OtherOwner is the error for files that belong to another switch.
func (s Store) OtherOwner(owner, mac string) error {
	return fmt.Errorf("%s belongs to the switch with the base MAC %s, and this is %s; empty it to start afresh, or delete %s to adopt that switch's configuration",
		s.Disk.Path(""), owner, mac, s.Disk.Path(ownerFile))
}

// Begin puts the next state on disk as the journal. It returns how long the disk took.
func (s Store) Begin(next *State) (time.Duration, error) {
	file, err := encode(next)
	if err != nil {
		return 0, err
	}
	if err := s.roomFor(len(file)); err != nil {
		return 0, err
	}
	start := time.Now()
	err = s.Disk.Write(journalFile, file)
	return time.Since(start), err
}

// Commit makes the journal the state.
func (s Store) Commit() error { return s.Disk.Rename(journalFile, stateFile) }

// Abandon drops the journal, and any revision recorded for it after the committed one.
func (s Store) Abandon(committed int) error {
	if err := s.Disk.Remove(s.revisionPath(committed + 1)); err != nil {
		return err
	}
	return s.Disk.Remove(journalFile)
}

// SaveState replaces the state, for a change that writes no rows.
func (s Store) SaveState(state *State) error { return s.write(stateFile, state) }

// Committed returns when the state was written.
func (s Store) Committed() time.Time { return s.Disk.Modified(stateFile) }

// MarkSaved remembers the committed state as the one that config_db.json holds.
func (s Store) MarkSaved() error {
	const link = savedFile + ".new"
	_ = s.Disk.Remove(link)
	if err := s.Disk.Link(stateFile, link); err != nil {
		return err
	}
	return s.Disk.Rename(link, savedFile)
}

// Saved returns the state that config_db.json was last saved from, or an empty one.
func (s Store) Saved() (*State, error) {
	state := &State{}
	_, err := s.read(savedFile, state)
	return state, err
}

// SavedHoldings returns what the agent has taken of config_db.json. Without a record of its own, that file was saved whole.
func (s Store) SavedHoldings() (configdb.Ownership, error) {
	var held configdb.Ownership
	recorded, err := s.read(holdingsFile, &held)
	if recorded || err != nil {
		return held, err
	}
	saved, err := s.Saved()
	return saved.Intent.Owned, err
}

// SaveHoldings replaces that record.
func (s Store) SaveHoldings(held configdb.Ownership) error { return s.write(holdingsFile, held) }

// SaveNotes replaces the notes.
func (s Store) SaveNotes(notes Notes) error { return s.write(notesFile, notes) }

// SaveLifted replaces the lifted rows.
func (s Store) SaveLifted(rows configdb.DB) error {
	if len(rows) == 0 {
		return s.Disk.Remove(liftedFile)
	}
	return s.write(liftedFile, rows)
}
