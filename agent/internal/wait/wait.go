// Package wait has the two ways in which the daemon waits: for a time, and for a condition.
package wait

import (
	"context"
	"time"

	"ucentral-agent/internal/answer"
)

// ForReading keeps an answer quick while Redis is busy.
const ForReading = 5 * time.Second

// Sleep waits, and reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Sleeper is Sleep, or the writer's own, which takes requests meanwhile.
type Sleeper func(ctx context.Context, d time.Duration) bool

// Until repeats a look, less and less often, until it is good or patience runs out. It returns the last answer.
func (sleep Sleeper) Until(ctx context.Context, patience time.Duration, look func() answer.Answer) answer.Answer {
	start := time.Now()
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, 500*time.Millisecond) {
		found := look()
		if found.Good() || (time.Since(start) > patience && ctx.Err() == nil) {
			return found
		}
		if !sleep(ctx, pause) {
			return answer.Unknown("%v; at the last look: %s", context.Cause(ctx), found.Reason())
		}
	}
}
