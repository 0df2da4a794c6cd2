package weights

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// Tuning is the settings of the control loop.
type Tuning struct {
	// A link has a queue from QueueBytes of depth, or from Latency of waiting.
	QueueBytes float64       `json:"queue-bytes"`
	Latency    time.Duration `json:"latency"`
	// Hold is the least time between two changes of one link.
	Hold time.Duration `json:"hold"`
	// Stale is how long a link may go unreported before it falls back to its static weight.
	Stale time.Duration `json:"stale"`
	// Floor is the lowest level, in percent.
	Floor int `json:"floor"`
}

// DefaultTuning returns the settings of a document that gives none.
func DefaultTuning() Tuning {
	return Tuning{QueueBytes: 100_000, Latency: 50 * time.Microsecond, Hold: 10 * time.Second, Stale: 10 * time.Second, Floor: 12}
}

// Queued reports whether a reading shows a queue.
func (t Tuning) Queued(r Reading) bool {
	return r.HasQueue && (r.QueueBytes >= t.QueueBytes || r.Latency >= t.Latency)
}

const (
	// Levels halve, so the nearest one changes at a ratio of 0.71. Moving only beyond 0.6 is the hysteresis.
	hysteresis = 0.6
	// A queue must have stood this long, and over the whole time in which the rate was measured.
	standing = 750 * time.Millisecond
	// In a longer gap between two readings, a queue could have emptied and filled again.
	longestGap = 500 * time.Millisecond
	// The measurement during which a link was cut is a mixture, and would call for too high a level.
	// So the one before it must have been short of the link's level already.
	short = 0.9
	// lopsided is how long a link must queue, while its parallel links are half idle, to lose a level.
	lopsided = 10 * time.Second
	// A link without a queue gets a level back after firstProbe, and waits twice as long each time that fails.
	firstProbe, longestProbe = 30 * time.Second, 16 * time.Minute
	// changesPerMinute bounds the whole switch. The last is kept for falling back to static weights.
	changesPerMinute = 3
)

// Lane is one direction of a link.
type Lane struct {
	Port string
	// Inbound is the direction from the neighbour to this switch.
	Inbound bool
}

func (l Lane) String() string {
	if l.Inbound {
		return "into " + l.Port
	}
	return "out of " + l.Port
}

// Reading is what telemetry says about a lane now.
type Reading struct {
	Lane
	// AS is the neighbour's. Lanes of one direction and AS can take each other's traffic.
	AS uint32
	// HasQueue says that QueueBytes or Latency is fresh.
	HasQueue   bool
	QueueBytes float64
	Latency    time.Duration
	// Utilisation is the share of the port's speed that was carried since MeasuredFrom, which is zero if it is unknown.
	Utilisation  float64
	MeasuredFrom time.Time
	// Exempt marks a lane that must keep its static weight.
	Exempt bool
}

// Move is a lane going to another level.
type Move struct {
	Lane
	Level  int
	Reason string
}

// Loop finds the lanes that can carry less than their speed, and by how much.
//
// A queue alone proves nothing: on a healthy fabric under a collective, every link has one. But a
// link with a standing queue sends as fast as it can, so if another carries far more for its speed
// at the same time, the ratio is what is left of its capacity.
type Loop struct {
	tuning  Tuning
	lanes   map[Lane]*laneState
	changes []time.Time
}

type laneState struct {
	level int
	// limit is the utilisation at which the lane queued when it was last cut.
	limit                   float64
	heard, changed          time.Time
	queuedSince, lastQueued time.Time
	lopsidedSince           time.Time
	probeAfter              time.Duration
	probing                 bool
	// share is the utilisation relative to the busiest lane's, measured from shareFrom, and earlierShare the one before.
	share, earlierShare float64
	// rate and earlierRate are the utilisations themselves.
	rate, earlierRate float64
	shareFrom         time.Time
}

// NewLoop returns a loop in which every lane has its static weight.
func NewLoop(tuning Tuning) *Loop { return &Loop{tuning: tuning, lanes: map[Lane]*laneState{}} }

// Level returns the percentage of its static weight that a lane has.
func (l *Loop) Level(lane Lane) int {
	if s := l.lanes[lane]; s != nil {
		return s.level
	}
	return Full
}

// Step takes the readings of all lanes, a few times a second, and returns the moves of one change, or none.
func (l *Loop) Step(now time.Time, readings []Reading) []Move {
	l.changes = slices.DeleteFunc(l.changes, func(t time.Time) bool { return now.Sub(t) > time.Minute })
	best, spare := 0.0, map[siblings]bool{}
	for _, r := range readings {
		if !r.MeasuredFrom.IsZero() {
			best = max(best, r.Utilisation)
		}
	}
	for _, r := range readings {
		l.observe(now, r, best)
		if s := l.lanes[r.Lane]; !r.MeasuredFrom.IsZero() && s.queuedSince.IsZero() && s.level == Full && r.Utilisation < best/2 {
			spare[siblings{r.AS, r.Inbound}] = true
		}
	}

	var moves []Move
	for _, r := range readings {
		s := l.lanes[r.Lane]
		if s.queuedSince.IsZero() || !spare[siblings{r.AS, r.Inbound}] {
			s.lopsidedSince = now
		}
		level, reason, allowed := s.level, "", changesPerMinute
		switch {
		case r.Exempt:
			level, reason = Full, "it is down, or ARS balances it"
		case now.Sub(s.heard) > l.tuning.Stale:
			level, reason = Full, fmt.Sprintf("no telemetry for %s", l.tuning.Stale)
		case r.HasQueue && now.Sub(s.changed) >= l.tuning.Hold:
			level, reason = l.judge(now, r, s, best)
			allowed--
		}
		if level != s.level && len(l.changes) < allowed {
			s.move(now, level, r.Utilisation)
			moves = append(moves, Move{r.Lane, level, reason})
		}
	}
	if len(moves) > 0 {
		l.changes = append(l.changes, now)
	}
	return moves
}

type siblings struct {
	as      uint32
	inbound bool
}

func (l *Loop) observe(now time.Time, r Reading, best float64) {
	s := l.lanes[r.Lane]
	if s == nil {
		s = &laneState{level: Full, probeAfter: firstProbe}
		l.lanes[r.Lane] = s
	}
	if r.MeasuredFrom.After(s.shareFrom) {
		s.earlierShare, s.share, s.shareFrom = s.share, 0, r.MeasuredFrom
		s.earlierRate, s.rate = s.rate, r.Utilisation
		if best > 0 {
			s.share = Full * r.Utilisation / best
		}
	}
	if r.HasQueue {
		s.heard = now
	}
	if !l.tuning.Queued(r) {
		s.queuedSince = time.Time{}
		return
	}
	if s.queuedSince.IsZero() || now.Sub(s.lastQueued) > longestGap {
		s.queuedSince = now
	}
	s.lastQueued = now
}

func (l *Loop) judge(now time.Time, r Reading, s *laneState, best float64) (level int, reason string) {
	measured, current := !r.MeasuredFrom.IsZero(), float64(s.level)
	saturated := measured && !s.queuedSince.IsZero() && now.Sub(s.queuedSince) >= standing && !s.queuedSince.After(r.MeasuredFrom)
	sustained := min(s.rate, s.earlierRate) // one late poll can double a rate
	switch {
	case saturated && best > 0 && s.share < hysteresis*current && s.earlierShare < short*current:
		return l.nearest(s.share), fmt.Sprintf("it has a standing queue, yet carries %.0f%% of what the busiest link does", s.share)
	case s.level < Full && measured && s.limit > 0 && hysteresis*sustained > s.limit:
		return l.nearest(current * sustained / s.limit), fmt.Sprintf("it carries %.1f times what it could before", sustained/s.limit)
	case saturated && now.Sub(s.lopsidedSince) >= lopsided:
		return l.nearest(current / 2), fmt.Sprintf("it has queued for %s while a parallel link is half idle", lopsided)
	case s.level < Full && now.Sub(s.lastQueued) >= s.probeAfter && now.Sub(s.changed) >= s.probeAfter:
		return l.nearest(current * 2), fmt.Sprintf("it has had no queue for %s", s.probeAfter)
	}
	return s.level, ""
}

// nearest returns the level for a percentage: 100, 50, 25 or 12, and no less than the floor.
func (l *Loop) nearest(percent float64) int {
	halvings := math.Round(math.Log2(Full / min(max(percent, 1), Full)))
	return max(Full>>int(halvings), l.tuning.Floor)
}

func (s *laneState) move(now time.Time, level int, utilisation float64) {
	if level < s.level {
		s.limit = utilisation
		if s.probing && now.Sub(s.changed) < longestProbe {
			s.probeAfter = min(2*s.probeAfter, longestProbe)
		} else {
			s.probeAfter = firstProbe
		}
	} else {
		s.limit = max(s.limit, utilisation)
	}
	s.level, s.changed, s.probing, s.lopsidedSince = level, now, level > s.level, now
}
