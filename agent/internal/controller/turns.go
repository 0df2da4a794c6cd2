package controller

import (
	"time"

	"ucentral-agent/internal/api"
)

const (
	// A switch may send stateBurst extra states in a row, and after that one each stateRefill. The gateway stores every one.
	stateBurst  = 6
	stateRefill = 15 * time.Second
)

// extraStates decides when a state is sent ahead of its interval: when a finding starts or ends,
// and once more when the sample's averages lie wholly after that.
type extraStates struct {
	turns    uint64
	owed     bool
	followUp time.Time // zero if none is owed
	// spent is when the allowance will be whole again.
	spent time.Time
}

// due takes the number of findings that have started or ended so far, and reports whether to send a state now.
func (e *extraStates) due(turns uint64, now time.Time) bool {
	if turns != e.turns {
		e.turns, e.owed, e.followUp = turns, true, now.Add(api.SampleSpan)
	}
	if !e.followUp.IsZero() && !now.Before(e.followUp) {
		e.owed, e.followUp = true, time.Time{}
	}
	if e.spent.Before(now) {
		e.spent = now
	}
	if !e.owed || e.spent.Sub(now) > (stateBurst-1)*stateRefill {
		return false
	}
	e.owed, e.spent = false, e.spent.Add(stateRefill)
	return true
}
