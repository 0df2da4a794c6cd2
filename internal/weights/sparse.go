package weights

import "time"

const (
	// sparseGaps is how often the reports of one queue must break off before that counts as their rate.
	sparseGaps = 5
	// steady is long enough for the loop to have judged a queue: it covers a whole measurement of the rate.
	steady = 2 * time.Second
)

// Sparse finds the lanes whose queue is reported too seldom for the loop, which cannot tell such a queue from bursts.
type Sparse map[Lane]sightings

// sightings are those of one queue, since it was last reported to be short or was seen steadily.
type sightings struct {
	freshSince time.Time
	gaps       int
}

// Observe takes whether the latest report about a lane shows a queue, and whether the loop has a fresh reading.
// It reports whether the lane's reports are too sparse.
func (s Sparse) Observe(now time.Time, lane Lane, queued, fresh bool) bool {
	seen := s[lane]
	switch {
	case !queued:
		seen = sightings{}
	case fresh && seen.freshSince.IsZero():
		seen.freshSince = now
	case fresh && now.Sub(seen.freshSince) >= steady:
		seen.gaps = 0
	case !fresh && !seen.freshSince.IsZero():
		seen = sightings{gaps: seen.gaps + 1}
	}
	s[lane] = seen
	return seen.gaps >= sparseGaps
}
