package controller

import (
	"slices"
	"testing"
	"time"
)

// sentAt returns the seconds at which extra states leave, of the first 600.
func sentAt(turnsBy func(second int) uint64) (seconds []int) {
	var extra extraStates
	for second := range 600 {
		if extra.due(turnsBy(second), time.Unix(1_800_000_000+int64(second), 0)) {
			seconds = append(seconds, second)
		}
	}
	return seconds
}

func TestAFindingDrawsAStateAtOnceAndOneAfterTheSpan(t *testing.T) {
	sent := sentAt(func(second int) uint64 { return uint64(min(second/100, 2)) })
	if !slices.Equal(sent, []int{100, 105, 200, 205}) {
		t.Errorf("sent at %v", sent)
	}
}

func TestRestlessFindingsAreRateLimitedAndTheLastIsSent(t *testing.T) {
	sent := sentAt(func(second int) uint64 { return uint64(min(second, 300)) })
	if last := sent[len(sent)-1]; len(sent) > stateBurst+21 || last < 305 || last > 320 {
		t.Errorf("sent at %v", sent)
	}
}
