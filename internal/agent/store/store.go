// Package store keeps the agent's state on disk: the committed intent, the journal of a change
// under way, and the history.
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"ucentral-agent/internal/atomicfile"
	"ucentral-agent/internal/configdb"
)

// The files. A change writes its whole next state as the journal, and commits by renaming it,
// which needs no space and cannot half happen.
const (
	stateFile   = "state.json"
	journalFile = "journal.json"
	liftedFile  = "lifted.json"
	savedFile   = "saved.json"
	notesFile   = "notes.json"
	historyDir  = "history"
)

// Store is the directory that holds the files.
type Store string

func (s Store) path(name string) string { return filepath.Join(string(s), name) }

// Contents is everything but the history.
type Contents struct {
	State *State
	// Journal is the state that an unfinished change was heading for, or nil.
	Journal *State
	// Lifted is the rows that an unfinished plan may have deleted in order to make them again.
	Lifted configdb.DB
	Notes  Notes
}

// Load reads the store, and makes it if it is new. It returns a DamagedError rather than guess.
func (s Store) Load() (Contents, error) {
	c := Contents{State: &State{}, Journal: &State{}}
	if err := os.MkdirAll(s.path(historyDir), 0o700); err != nil {
		return c, err
	}
	hasState, stateErr := read(s.path(stateFile), c.State)
	hasJournal, journalErr := read(s.path(journalFile), c.Journal)
	_, liftedErr := read(s.path(liftedFile), &c.Lifted)
	_, notesErr := read(s.path(notesFile), &c.Notes)
	revisions, historyErr := s.revisions()
	if err := errors.Join(stateErr, journalErr, liftedErr, notesErr, historyErr); err != nil {
		return c, err
	}
	if !hasJournal {
		c.Journal = nil
	}
	switch {
	case hasState:
		return c, nil
	case hasJournal || len(revisions) > 0:
		return c, &DamagedError{s.path(stateFile), errors.New("it is missing, although the agent has configured this switch")}
	}
	return c, write(s.path(stateFile), c.State)
}

// spare is the room that must be left beside a journal for the history and the notes.
const spare = 1 << 20

// Journal is a next state, ready to be written.
type Journal struct {
	State *State
	file  []byte
	err   error
}

// NewJournal encodes a state, which must not change afterwards. Begin reports a failure.
func NewJournal(next *State) Journal {
	file, err := encode(next)
	return Journal{next, file, err}
}

// Begin puts the next state on disk as the journal. It returns how long the disk took.
func (s Store) Begin(journal Journal) (time.Duration, error) {
	file, err := journal.file, journal.err
	if err != nil {
		return 0, err
	}
	var disk syscall.Statfs_t
	if err := syscall.Statfs(string(s), &disk); err != nil {
		return 0, err
	}
	// The revision's diff is a few times the size of the journal, in which like rows share an entry.
	if free, need := disk.Bfree*uint64(disk.Bsize), uint64(4*len(file)+spare); free < need {
		return 0, fmt.Errorf("%s has %d kB free, and a change needs %d kB: %w", s, free/1000, need/1000, syscall.ENOSPC)
	}
	start := time.Now()
	err = atomicfile.Write(s.path(journalFile), file, 0o600)
	return time.Since(start), err
}

// Commit makes the journal the state.
func (s Store) Commit() error { return atomicfile.Rename(s.path(journalFile), s.path(stateFile)) }

// Abandon drops the journal, and any revision recorded for it after the committed one.
func (s Store) Abandon(committed int) error {
	if err := atomicfile.Remove(s.revisionPath(committed + 1)); err != nil {
		return err
	}
	return atomicfile.Remove(s.path(journalFile))
}

// SaveState replaces the state, for a change that writes no rows.
func (s Store) SaveState(state *State) error { return write(s.path(stateFile), state) }

// Committed returns when the state was written.
func (s Store) Committed() time.Time {
	info, err := os.Stat(s.path(stateFile))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// MarkSaved remembers the committed state as the one that config_db.json holds.
func (s Store) MarkSaved() error {
	link := s.path(savedFile + ".new")
	_ = os.Remove(link)
	if err := os.Link(s.path(stateFile), link); err != nil {
		return err
	}
	return atomicfile.Rename(link, s.path(savedFile))
}

// Saved returns the state that config_db.json was last saved from, or an empty one.
func (s Store) Saved() (*State, error) {
	state := &State{}
	_, err := read(s.path(savedFile), state)
	return state, err
}

// SaveNotes replaces the notes.
func (s Store) SaveNotes(notes Notes) error { return write(s.path(notesFile), notes) }

// SaveLifted replaces the lifted rows.
func (s Store) SaveLifted(rows configdb.DB) error {
	if len(rows) == 0 {
		return atomicfile.Remove(s.path(liftedFile))
	}
	return write(s.path(liftedFile), rows)
}
