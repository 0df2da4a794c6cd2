package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"ucentral-agent/configdb"
)

// HistoryLength is how many revisions are kept.
const HistoryLength = 50

// Revision is one committed change.
type Revision struct {
	Number int             `json:"revision"`
	Time   time.Time       `json:"time"`
	Who    string          `json:"who"`
	Action string          `json:"action"`
	UUID   uint64          `json:"uuid"`
	Hash   string          `json:"hash"`
	Impact configdb.Impact `json:"impact"`
	Diff   []configdb.Edit `json:"diff"`
	// Rollout is the document's mark, if ucentral-fabric sent it.
	Rollout string `json:"rollout,omitempty"`
	// Document is "" where the agent then owned nothing.
	Document string `json:"document,omitempty"`
}

func (s Store) revisionPath(number int) string {
	return filepath.Join(historyDir, fmt.Sprintf("%06d.json", number))
}

// revisions returns the numbers on disk, oldest first.
func (s Store) revisions() ([]int, error) {
	names, err := s.Disk.List(historyDir)
	var numbers []int
	for _, name := range names {
		if number, err := strconv.Atoi(strings.TrimSuffix(name, ".json")); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// Record adds a revision ahead of its commit.
func (s Store) Record(revision Revision) error {
	return s.write(s.revisionPath(revision.Number), revision)
}

// Trim drops the revisions that have aged out of the history.
func (s Store) Trim(committed int) error {
	numbers, err := s.revisions()
	for _, number := range numbers {
		if number <= committed-HistoryLength {
			err = errors.Join(err, s.Disk.Remove(s.revisionPath(number)))
		}
	}
	return err
}

// Revision reads one revision.
func (s Store) Revision(number int) (Revision, error) {
	var revision Revision
	err := s.readRevision(number, &revision)
	return revision, err
}

// Summary reads a revision without its diff and its document, and returns how many rows it changed.
func (s Store) Summary(number int) (revision Revision, rows int, err error) {
	var summary struct {
		Revision
		Diff []struct{} `json:"diff"`
	}
	err = s.readRevision(number, &summary)
	summary.Document = ""
	return summary.Revision, len(summary.Diff), err
}

func (s Store) readRevision(number int, into any) error {
	found, err := s.read(s.revisionPath(number), into)
	if !found {
		return fmt.Errorf("revision %d is not in the history", number)
	}
	return err
}
