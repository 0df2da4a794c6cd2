package collect

import (
	"slices"
	"time"

	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/telemetry"
)

// pacer follows syncd's polling of one group. A reader on a timer of its own would now and then
// see no poll or two, and report a rate of zero or double.
type pacer struct {
	interval time.Duration
	disabled bool

	read  time.Time // when the group was last read
	stamp uint64    // syncd's stamp at that read, or 0
	// earliest is when the next stamp can come: an interval after the last look that did not find this one.
	earliest time.Time

	// Without a stamp, the sentinel is a cell whose moving shows the phase of the polls.
	hasSentinel bool
	sentinel    int
	probed      *redisdb.CounterFields
	probedAt    time.Time
	moved       time.Time // when the sentinel was seen to move, or zero
	polled      time.Time // the estimated time of the poll that was last read
	overrun     bool      // one expected poll has not come
	lostPhase   bool      // Redis was away, so the polls since the last read cannot be counted

	// A group that stands still is idle or not being polled. Either way, its next growth is that of the whole gap.
	still     time.Duration // the windows of the reads that found nothing new
	lastPhase time.Time     // when the sentinel moved before that, or zero
	busy      bool          // the last growth was too great to end without a trace
}

// busyBytes a second, on one port or queue, are more than the chatter of protocols.
const busyBytes = 1e6

// rides reports whether a group is polled too often to follow, so that it is read along with the ports.
func (p *pacer) rides(group telemetry.Group) bool {
	return group == telemetry.GroupWatchdog || group == telemetry.GroupPause && p.interval < 500*time.Millisecond
}

func (p *pacer) staleAfter() time.Duration { return 3*p.interval + 2*statusInterval }

func (p *pacer) probeInterval() time.Duration { return p.interval / 20 }

func (p *pacer) wantsProbe(now time.Time) bool {
	return p.hasSentinel && !p.disabled && p.moved.IsZero() && now.Sub(p.probedAt) >= p.probeInterval()
}

// rest returns how long the group can go without a look.
func (p *pacer) rest(group telemetry.Group, now time.Time) time.Duration {
	switch {
	case p.rides(group):
		return p.read.Add(statusInterval).Sub(now)
	case p.stamp == 0:
		return p.probeInterval()
	}
	// A group of a minute need not be awaited as eagerly as the ports.
	return max(p.earliest.Sub(now), p.interval/100)
}

func (p *pacer) due(group telemetry.Group, now time.Time, stamp uint64, withPorts bool) bool {
	switch {
	case p.read.IsZero():
		return true
	case p.disabled, stamp != 0 && stamp == p.stamp:
		// Nothing is polled, yet what Redis holds may be cleared or corrected.
		return now.Sub(p.read) > p.staleAfter()
	case p.rides(group):
		return withPorts || now.Sub(p.read) >= statusInterval
	case stamp != p.stamp:
		return true
	case !p.moved.IsZero():
		// The sentinel may come early in syncd's pass: let the pass end.
		return now.Sub(p.moved) >= min(p.interval/3, time.Second)
	case p.overrun:
		return now.Sub(p.polled) >= p.interval*5/2
	case p.hasSentinel:
		return now.Sub(p.polled) >= p.interval*3/2
	}
	return now.Sub(p.polled) >= p.interval
}

// accept moves a read into the group's table.
func (p *pacer) accept(group telemetry.Group, table *telemetry.Table, values []uint64, now time.Time, stamp uint64) {
	unchanged := slices.Equal(values, table.Values)
	if unchanged {
		values = table.Values
	}
	next := telemetry.Table{Values: values, Previous: table.Values, At: now}
	switch {
	case stamp != 0:
		next.Clock = telemetry.ClockStamp
		switch {
		case stamp == p.stamp:
			next.At = table.At
		case stamp < p.stamp:
			next.Previous = nil // the switch has restarted
		case p.stamp != 0:
			next.Window = time.Duration(stamp - p.stamp)
		}
	case p.rides(group):
		next.Clock, next.Window = telemetry.ClockTimer, now.Sub(p.read).Round(min(p.interval, time.Second))
	case unchanged && table.Clock == telemetry.ClockProbe && !p.overrun:
		// A busy group that stands still altogether has more likely missed a poll than gone idle.
		p.overrun, p.moved = true, time.Time{}
		return
	default:
		next.Clock, next.Window = p.countPolls(now, table.Clock)
	}
	afresh := stamp != 0 || p.read.IsZero() || p.lostPhase || p.stamp != 0 || table.Disabled
	switch {
	case !afresh:
		p.spanGap(&next, unchanged)
	case stamp == 0:
		next.Window, p.polled = 0, now
	}
	if afresh {
		p.still, p.lastPhase, p.busy = 0, time.Time{}, false
	}
	p.read, p.stamp, p.moved, p.overrun, p.lostPhase = now, stamp, time.Time{}, false, false
	if afresh || !unchanged { // through a gap the sentinel stays, to time its end
		p.hasSentinel, p.busy = false, false
	}
	if stamp == 0 && !p.rides(group) && !p.hasSentinel {
		p.chooseSentinel(group, &next)
	}
	*table = next
}

// spanGap corrects the window of a read without a stamp for the time in which the group stood still.
func (p *pacer) spanGap(next *telemetry.Table, unchanged bool) {
	if unchanged {
		p.still += next.Window
		if p.busy {
			next.Previous, next.Window = nil, 0 // a stall, so a rate of 0 would be wrong
		}
		return
	}
	switch {
	case p.still == 0:
	case !p.moved.IsZero() && !p.lastPhase.IsZero():
		next.Window = p.wholePolls(p.moved.Sub(p.lastPhase))
	case p.busy:
		next.Window = 0
	default:
		next.Window += p.still
	}
	p.still, p.lastPhase = 0, p.moved
}

// wholePolls takes the probe's own lateness out of the time between two polls. It leaves a poll that really came late.
func (p *pacer) wholePolls(elapsed time.Duration) time.Duration {
	whole := max(elapsed.Round(p.interval), p.interval)
	if elapsed > p.interval && (elapsed-whole).Abs() > p.interval/4 {
		return elapsed
	}
	return whole
}

// countPolls returns the time since the last read as a whole number of polls.
func (p *pacer) countPolls(now time.Time, previous telemetry.Clock) (telemetry.Clock, time.Duration) {
	if p.moved.IsZero() {
		window := max(now.Sub(p.polled).Truncate(p.interval), p.interval)
		p.polled = p.polled.Add(window)
		return telemetry.ClockTimer, window
	}
	elapsed := p.moved.Sub(p.polled)
	p.polled = p.moved
	if previous != telemetry.ClockProbe {
		return telemetry.ClockProbe, p.interval // the first move since a read at an unknown phase
	}
	return telemetry.ClockProbe, p.wholePolls(elapsed)
}

// chooseSentinel picks the cell that moved most. Only a group's leading columns qualify,
// since the watchdog writes some of the later ones at a pace of its own.
func (p *pacer) chooseSentinel(group telemetry.Group, table *telemetry.Table) {
	info, columns := group.Info(), 1
	switch group {
	case telemetry.GroupPort:
		columns = 2
	case telemetry.GroupPause:
		columns = telemetry.PriorityCount
	}
	var most uint64
	for i, value := range table.Values {
		var before uint64
		if table.Previous != nil {
			before = table.Previous[i]
		}
		if i%info.Width() >= columns || value == telemetry.Absent || before == telemetry.Absent {
			continue
		}
		if change := max(value, before) - min(value, before); change > most {
			most, p.sentinel, p.hasSentinel, p.probed = change, i, true, nil
		}
	}
	countsBytes := group == telemetry.GroupPort || group == telemetry.GroupQueue
	p.busy = countsBytes && table.Previous != nil && float64(most) >= busyBytes*max(table.Window, p.interval).Seconds()
}
