package rollout

import (
	"errors"
	"strings"
	"testing"

	"ucentral-agent/internal/store"
)

func TestTheRevisionBeforeARollout(t *testing.T) {
	// Each word is a revision's mark. One that starts with < came back by a rollback, and ? has left the history.
	for _, c := range []struct {
		history, rollout string
		want             int
	}{
		{"a", "a", 0},
		{"a b", "b", 1},
		{"a - b", "b", 2},
		{"a b b", "b", 1},
		{"a b <a", "a", 0},
		{"a b <a <b", "b", 1},
		{"a b <a b", "b", 3},
		{"a b", "c", -1},
		{"? b", "b", -1},
	} {
		marks := strings.Fields(c.history)
		got, err := revisionBefore(c.rollout, len(marks), func(number int) (store.Revision, error) {
			mark, returned := strings.CutPrefix(marks[number-1], "<")
			if mark == "?" {
				return store.Revision{}, errors.New("gone")
			}
			return store.Revision{Rollout: mark, Action: map[bool]string{false: "push", true: "rollback to revision 1"}[returned]}, nil
		})
		if err != nil {
			got = -1
		}
		if got != c.want {
			t.Errorf("%s before %s: revision %d (%v), want %d", c.history, c.rollout, got, err, c.want)
		}
	}
}
