package store

import (
	"fmt"
	"syscall"
)

const (
	// reserveFile takes up room that only the way back may use.
	reserveFile = "reserve"
	reserveSize = 4 << 20
	// spare is the room that must be left beside a journal for the history and the notes.
	spare = 1 << 20
	// lowWater is the free room below which the operator is warned, well before a push would be refused.
	lowWater = 32 << 20
)

// CheckRoom returns an error if the disk is nearly full, or cannot be written.
func (s Store) CheckRoom() error {
	free, err := s.Disk.Free()
	if err == nil && free < lowWater {
		err = fmt.Errorf("%s has only %d kB free; make room before pushes are refused", s.Disk.Path(""), free/1000)
	}
	return err
}

// KeepReserve sets room aside for the way back, where there is enough.
func (s Store) KeepReserve() error {
	free, err := s.Disk.Free()
	if err != nil || free < 2*reserveSize || !s.Disk.Modified(reserveFile).IsZero() {
		return err
	}
	return s.Disk.Allocate(reserveFile, reserveSize)
}

// UseReserve gives that room back, if the disk is short of it.
func (s Store) UseReserve() error {
	free, err := s.Disk.Free()
	if err != nil || free >= reserveSize {
		return err
	}
	return s.Disk.Remove(reserveFile)
}

// roomFor returns an error unless a change with a journal of some size can be seen through.
func (s Store) roomFor(journal int) error {
	// The revision's diff is a few times the size of the journal, in which like rows share an entry.
	need := int64(4*journal + spare)
	free, err := s.Disk.Free()
	if err == nil && free < need {
		err = fmt.Errorf("%s has %d kB free, and a change needs %d kB: %w", s.Disk.Path(""), free/1000, need/1000, syscall.ENOSPC)
	}
	return err
}
