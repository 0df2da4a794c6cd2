package store

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"ucentral-agent/internal/atomicfile"
)

// Disk is the directory that holds the files. Names are relative to it.
type Disk interface {
	// Path names a file for a message.
	Path(name string) string
	Read(name string) ([]byte, error)
	// Write, Rename and Remove are durable and cannot half happen. Removing what is gone succeeds.
	Write(name string, content []byte) error
	Rename(from, to string) error
	Remove(name string) error
	Link(from, to string) error
	// Allocate makes a file that only takes up room.
	Allocate(name string, size int64) error
	// Modified returns the zero time for a file that is not there.
	Modified(name string) time.Time
	// List returns the names in a folder, which it makes if need be.
	List(folder string) ([]string, error)
	// Free returns the bytes that can be written, which on a read-only disk is an error.
	Free() (int64, error)
}

// directory is a Disk on the file system.
type directory string

func (d directory) Path(name string) string { return filepath.Join(string(d), name) }

func (d directory) Read(name string) ([]byte, error) { return os.ReadFile(d.Path(name)) }

func (d directory) Write(name string, content []byte) error {
	return atomicfile.Write(d.Path(name), content, 0o600)
}

func (d directory) Rename(from, to string) error { return atomicfile.Rename(d.Path(from), d.Path(to)) }

func (d directory) Remove(name string) error {
	if d.Modified(name).IsZero() { // a read-only disk would refuse even this
		return nil
	}
	return errors.Join(os.RemoveAll(d.Path(name)), atomicfile.Remove(d.Path(name)))
}

func (d directory) Link(from, to string) error { return os.Link(d.Path(from), d.Path(to)) }

func (d directory) Modified(name string) time.Time {
	info, err := os.Lstat(d.Path(name))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func (d directory) List(folder string) (names []string, err error) {
	if err := os.MkdirAll(d.Path(folder), 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(d.Path(folder))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}
