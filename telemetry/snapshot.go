// Package telemetry describes what a switch is doing at one moment.
// It also translates the sections telemetry and int. It does no I/O: the packages below it collect snapshots and export them.
package telemetry

import (
	"context"
	"math"
	"time"
)

// Source hands out snapshots. Neither method returns a nil snapshot without an error.
type Source interface {
	// Snapshot returns the latest snapshot: an empty one, with Seq 0, before the first sweep.
	Snapshot() *Snapshot
	// Next waits for a snapshot whose Seq is above after. A slow caller skips snapshots and delays nobody.
	Next(ctx context.Context, after uint64) (*Snapshot, error)
}

// Snapshot is the switch after one sweep. It never changes once published, and it shares
// what did not change with its predecessor: keep it as long as you like, and never write to it.
type Snapshot struct {
	Seq uint64
	At  time.Time
	// Unreachable says why Redis cannot be read. While it is set, all that came from there is old.
	Unreachable string

	*Inventory
	Tables    [GroupCount]Table
	Links     []Link              // by port row; see Link
	Optics    map[string]*Optic   // by port name
	Neighbors map[string]Neighbor // by port name
	Smoothed  map[string]Smoothed // by port name; only in a detailed snapshot
	Chassis   Chassis
	Services  []Service
	Routing   Routing
	BGP       []BGPSession
	PTP       *PTP // nil unless the document runs a clock
	Host      Host
}

// Absent stands in a table for a counter that the switch does not have.
const Absent = math.MaxUint64

// Table holds one poll of one group, a row for each object and a column for each stat.
type Table struct {
	Values   []uint64
	Previous []uint64      // the poll before, or nil; Absent where the growth since then is not known
	Window   time.Duration // between the two polls; zero when unknown
	At       time.Time     // when Values was polled; zero before the first read
	Interval time.Duration // how often syncd polls the group
	Clock    Clock
	Disabled bool // polling is switched off in FLEX_COUNTER_TABLE
	Stale    bool // Values is older than the interval explains
	// Estimated marks the rows whose pause time is the watchdog's estimate, which is only an upper bound.
	Estimated []bool
}

// Clock says how the time between two polls was found.
type Clock string

// The clocks, best first.
const (
	ClockStamp Clock = "stamp" // syncd's own time stamps
	ClockProbe Clock = "probe" // the moment at which a busy counter moved
	ClockTimer Clock = "timer" // nothing moved, so frozen looks the same as idle
)

// Empty reports whether the switch has none of the table's counters.
func (t *Table) Empty() bool {
	for _, value := range t.Values {
		if value != Absent {
			return false
		}
	}
	return true
}

func (s *Snapshot) cell(object Object, stat Stat) (*Table, int, bool) {
	info := &stats[stat]
	group, table := &groups[info.Group], &s.Tables[info.Group]
	index := object.Row*group.Width() + int(stat-group.First)
	return table, index, object.Kind == group.Kind && index < len(table.Values)
}

// Value returns a counter's total or a gauge's level, and whether the switch has it.
func (s *Snapshot) Value(object Object, stat Stat) (uint64, bool) {
	table, i, ok := s.cell(object, stat)
	if !ok || table.Values[i] == Absent {
		return 0, false
	}
	return table.Values[i], true
}

// Delta returns a counter's growth in the latest poll. There is none for stale data,
// nor across a reset: a counter that fell was cleared, since 64 bits do not wrap.
func (s *Snapshot) Delta(object Object, stat Stat) (uint64, bool) {
	table, i, ok := s.cell(object, stat)
	if !ok || table.Stale || table.Previous == nil {
		return 0, false
	}
	now, before := table.Values[i], table.Previous[i]
	if now == Absent || now < before {
		return 0, false
	}
	return now - before, true
}

// Rate returns a counter's growth per second in the latest poll.
func (s *Snapshot) Rate(object Object, stat Stat) Gauge {
	delta, ok := s.Delta(object, stat)
	window := s.Tables[stat.Group()].Window
	if !ok || window <= 0 {
		return Gauge{}
	}
	return Known(float64(delta) / window.Seconds())
}

// Link returns a port's state.
func (s *Snapshot) Link(port *Port) Link {
	if port.Row >= len(s.Links) {
		return Link{}
	}
	return s.Links[port.Row]
}

// Packets adds a port's unicast and other packets, as SONiC's RX_OK and TX_OK do.
// Pass RxUnicast or TxUnicast.
func (s *Snapshot) Packets(port *Port, unicast Stat) (uint64, bool) {
	a, okA := s.Value(port.Object, unicast)
	b, okB := s.Value(port.Object, unicast+(RxNonUnicast-RxUnicast))
	return a + b, okA && okB
}

// Utilisation returns the share of a port's speed, from 0 to 1, that RxBytes or TxBytes takes.
func (s *Snapshot) Utilisation(port *Port, bytes Stat) Gauge {
	return s.Link(port).Share(s.Rate(port.Object, bytes))
}

// Paused returns the share of the time, from 0 to 1, for which the neighbour paused a priority.
// An estimate counts a whole poll of the watchdog for a single frame, so it is cut to what the frames can have paused.
func (s *Snapshot) Paused(port *Port, priority int) Gauge {
	rate := s.Rate(port.Object, PauseMicros.For(priority))
	rate.Value = min(rate.Value/1e6, 1)
	if estimated := s.Tables[GroupPause].Estimated; port.Row >= len(estimated) || !estimated[port.Row] {
		return rate
	}
	const longestPauseBytes = 65535 * 512 / 8 // IEEE 802.1Qbb: a 16-bit timer in quanta of 512 bit times
	most := s.Link(port).Share(s.Rate(port.Object, PFCRx.For(priority)).Times(longestPauseBytes))
	return Gauge{Value: min(rate.Value, most.Value), Valid: rate.Valid && most.Valid}
}

// PreFECBER returns the bit error ratio before correction, as sonic-swss's port_rates.lua defines it.
func (s *Snapshot) PreFECBER(port *Port) Gauge {
	link, corrected := s.Link(port), s.Rate(port.Object, FECCorrectedBits)
	if !corrected.Valid || link.Lanes == 0 {
		return Gauge{}
	}
	var laneRate float64
	switch link.Speed / link.Lanes {
	case 10_000:
		laneRate = 10.3125e9
	case 25_000:
		laneRate = 25.78125e9
	case 50_000:
		laneRate = 53.125e9
	case 100_000:
		laneRate = 106.25e9
	case 200_000:
		laneRate = 212.5e9
	default:
		return Gauge{}
	}
	return Known(corrected.Value / (laneRate * float64(link.Lanes)))
}
