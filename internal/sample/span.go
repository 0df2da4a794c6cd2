package sample

import (
	"slices"
	"time"

	"ucentral-agent/telemetry"
)

// span is a group's latest polls, which follow each other without a break.
type span struct {
	at     time.Time
	values []uint64
	// steps are a second or longer, so there are few of them however often the group is polled.
	steps []step
}

type step struct {
	from   []uint64
	length time.Duration
}

// extend takes a table, and keeps the polls of the given length of time.
// It reports whether the table is a new poll, and whether that begins where the last one ended.
func (s *span) extend(table *telemetry.Table, keep time.Duration) (polled, unbroken bool) {
	if table.At.Equal(s.at) {
		return false, false
	}
	// A skipped snapshot, a reset and a counter that jumped all show as other values to begin with.
	unbroken = table.Window > 0 && table.Previous != nil && slices.Equal(table.Previous, s.values)
	s.at, s.values = table.At, table.Values
	if !unbroken {
		s.steps = nil
	}
	switch last := len(s.steps) - 1; {
	case table.Window <= 0 || table.Previous == nil:
	case last >= 0 && s.steps[last].length < time.Second*9/10:
		s.steps[last].length += table.Window
	default:
		s.steps = append(s.steps, step{table.Previous, table.Window})
	}
	for len(s.steps) > 1 && s.length() > keep+time.Second/2 {
		s.steps = slices.Delete(s.steps, 0, 1)
	}
	return true, unbroken
}

func (s *span) length() (total time.Duration) {
	for _, step := range s.steps {
		total += step.length
	}
	return total
}

// widen makes the rates of a copy of the latest table those of the whole span.
func (s *span) widen(table *telemetry.Table) {
	if len(s.steps) > 0 && len(s.steps[0].from) == len(table.Values) {
		table.Previous, table.Window = s.steps[0].from, s.length()
	}
}
