package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"ucentral-agent/internal/configdb"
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
	// Document is "" where the agent then owned nothing.
	Document string `json:"document,omitempty"`
}

func (s Store) revisionPath(number int) string {
	return filepath.Join(s.path(historyDir), fmt.Sprintf("%06d.json", number))
}

// revisions returns the numbers on disk, oldest first.
func (s Store) revisions() ([]int, error) {
	entries, err := os.ReadDir(s.path(historyDir))
	var numbers []int
	for _, entry := range entries {
		if number, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".json")); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// Record adds a revision ahead of its commit.
func (s Store) Record(revision Revision) error {
	return write(s.revisionPath(revision.Number), revision)
}

// Trim drops the revisions that have aged out of the history.
func (s Store) Trim(committed int) error {
	numbers, err := s.revisions()
	for _, number := range numbers {
		if number <= committed-HistoryLength {
			err = errors.Join(err, os.Remove(s.revisionPath(number)))
		}
	}
	return err
}

// Revision reads one revision.
func (s Store) Revision(number int) (Revision, error) {
	var revision Revision
	found, err := read(s.revisionPath(number), &revision)
	if !found {
		err = fmt.Errorf("revision %d is not in the history", number)
	}
	return revision, err
}
