package explain

import (
	"time"

	"ucentral-agent/telemetry"
)

const (
	steadySpan  = 10 * time.Second
	steadyPolls = 5
)

// streak follows a trouble from poll to poll. It outlasts a short lull, since a job sends in waves.
type streak struct {
	first, last time.Time
	polls       int
}

func longestLull(table *telemetry.Table) time.Duration {
	return max(steadySpan, table.Interval*3/2, table.Window*3/2)
}

// extend notes that the table's latest poll shows the trouble, and reports whether it has become steady.
func (s *streak) extend(table *telemetry.Table) bool {
	if !table.At.Equal(s.last) {
		if table.At.Sub(s.last) > longestLull(table) {
			*s = streak{first: table.At}
		}
		s.last = table.At
		s.polls++
	}
	polls := steadyPolls
	if table.Interval > steadySpan/steadyPolls {
		polls = 2
	}
	return s.polls >= polls && s.last.Sub(s.first) >= steadySpan*9/10
}
