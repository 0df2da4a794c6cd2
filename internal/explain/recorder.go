package explain

import (
	"math"
	"slices"
	"time"

	"ucentral-agent/telemetry"
)

const (
	recorderSpan = 15 * time.Minute
	fineSpan     = time.Minute
	coarseStep   = 10 * time.Second
	// fineBudget, in bytes, shortens fineSpan where hundreds of ports are polled several times a second.
	fineBudget = 2 << 20
)

// signal is one recorded quantity of a port.
type signal int

const (
	rxBits signal = iota
	txBits
	pauseFramesIn
	pauseFramesOut
	pausedShare
	ecnMarks
	queueDepth
	queuePeak
	headroomPeak
	losslessDrops
	discards
	receiveErrors
	preFECBER
	linkDown
	signalCount
)

func (s signal) String() string {
	return [signalCount]string{
		"rx-bits-per-second", "tx-bits-per-second", "pfc-rx-per-second", "pfc-tx-per-second", "paused-ratio",
		"ecn-marks-per-second", "queue-depth-bytes", "queue-peak-bytes", "headroom-peak-bytes",
		"lossless-drops-per-second", "discards-per-second", "rx-errors-per-second", "pre-fec-ber", "link-down",
	}[s]
}

// compact is a float32 without its sign and with 8 bits of mantissa. It is within 0.2% at any
// magnitude, and its size does not depend on how noisy the counters are.
type compact uint16

const noValue compact = math.MaxUint16

func pack(g telemetry.Gauge) compact {
	if !g.Valid {
		return noValue
	}
	return compact((math.Float32bits(float32(g.Value)) + 1<<14) >> 15)
}

func (c compact) unpack() telemetry.Gauge {
	if c == noValue {
		return telemetry.Gauge{}
	}
	return telemetry.Known(float64(math.Float32frombits(uint32(c) << 15)))
}

// frame is every port over one stretch of time that ends at end.
type frame struct {
	end        time.Time
	rows       map[string]int // shared among frames
	mean, peak []compact      // by row and signal; one slice for a single poll
}

// recorder keeps every poll for fineSpan, and steps with their peaks for recorderSpan.
type recorder struct {
	started      time.Time
	fine, coarse []frame
	inventory    *telemetry.Inventory
	rows         map[string]int
	polled       time.Time
	pending      int // the latest fine frames that are in no step yet
}

// record adds a frame if the snapshot holds a new poll of the ports.
func (r *recorder) record(s *telemetry.Snapshot) *frame {
	table := &s.Tables[telemetry.GroupPort]
	if table.Stale || table.At.Equal(r.polled) || len(s.Ports) == 0 {
		return nil
	}
	r.polled = table.At
	if r.started.IsZero() {
		r.started = s.At
	}
	if r.pending > 0 && (s.Inventory != r.inventory || s.At.Sub(r.fine[len(r.fine)-r.pending].end) >= coarseStep) {
		r.closeStep()
	}
	if s.Inventory != r.inventory {
		r.inventory, r.rows = s.Inventory, make(map[string]int, len(s.Ports))
		for _, port := range s.Ports {
			r.rows[port.Name] = port.Row
		}
	}
	values := make([]compact, 0, len(s.Ports)*int(signalCount))
	for i := range s.Ports {
		for _, g := range measure(s, &s.Ports[i]) {
			values = append(values, pack(g))
		}
	}
	r.fine = append(r.fine, frame{end: s.At, rows: r.rows, mean: values, peak: values})
	r.pending++
	for len(r.fine) > r.pending && (s.At.Sub(r.fine[0].end) > fineSpan || 2*len(values)*len(r.fine) > fineBudget) {
		r.fine = slices.Delete(r.fine, 0, 1)
	}
	for len(r.coarse) > 0 && s.At.Sub(r.coarse[0].end) > recorderSpan {
		r.coarse = slices.Delete(r.coarse, 0, 1)
	}
	return &r.fine[len(r.fine)-1]
}

func (r *recorder) closeStep() {
	polls := r.fine[len(r.fine)-r.pending:]
	last := polls[len(polls)-1]
	step := frame{end: last.end, rows: last.rows, mean: make([]compact, len(last.mean)), peak: make([]compact, len(last.mean))}
	for i := range step.mean {
		var t tally
		for p := range polls {
			t.add(polls[p].mean[i], polls[p].peak[i], 1)
		}
		step.mean[i], step.peak[i] = pack(t.mean()), pack(t.peak)
	}
	r.coarse, r.pending = append(r.coarse, step), 0
}

type tally struct {
	sum, weight float64
	peak        telemetry.Gauge
}

func (t *tally) add(mean, peak compact, weight float64) {
	if mean != noValue {
		t.sum, t.weight = t.sum+mean.unpack().Value*weight, t.weight+weight
		t.peak = greater(t.peak, peak.unpack())
	}
}

func (t *tally) mean() telemetry.Gauge {
	if t.weight == 0 {
		return telemetry.Gauge{}
	}
	return telemetry.Known(t.sum / t.weight)
}

func greater(a, b telemetry.Gauge) telemetry.Gauge {
	return telemetry.Gauge{Value: max(a.Value, b.Value), Valid: a.Valid || b.Valid}
}

func sum(a, b telemetry.Gauge) telemetry.Gauge {
	return telemetry.Gauge{Value: a.Value + b.Value, Valid: a.Valid || b.Valid}
}

// measure sums a port's lossless priorities, or takes the worst of them.
func measure(s *telemetry.Snapshot, port *telemetry.Port) (m [signalCount]telemetry.Gauge) {
	level := func(object telemetry.Object, stat telemetry.Stat) telemetry.Gauge {
		value, ok := s.Value(object, stat)
		return telemetry.Gauge{Value: float64(value), Valid: ok && !s.Tables[stat.Group()].Stale}
	}
	m[rxBits] = s.Rate(port.Object, telemetry.RxBytes).Times(8)
	m[txBits] = s.Rate(port.Object, telemetry.TxBytes).Times(8)
	m[discards] = sum(s.Rate(port.Object, telemetry.RxDiscards), s.Rate(port.Object, telemetry.TxDiscards))
	m[receiveErrors] = s.Rate(port.Object, telemetry.RxErrors)
	m[preFECBER] = s.PreFECBER(port)
	if link := s.Link(port); link.Up() {
		m[linkDown] = telemetry.Known(0)
	} else if link.Oper != "" {
		m[linkDown] = telemetry.Known(1)
	}
	for priority := range port.Lossless.All() {
		m[pauseFramesIn] = sum(m[pauseFramesIn], s.Rate(port.Object, telemetry.PFCRx.For(priority)))
		m[pauseFramesOut] = sum(m[pauseFramesOut], s.Rate(port.Object, telemetry.PFCTx.For(priority)))
		m[pausedShare] = greater(m[pausedShare], s.Paused(port, priority))
		if queue := port.Queue(priority); queue != nil {
			m[ecnMarks] = sum(m[ecnMarks], s.Rate(queue.Object, telemetry.ECNMarkedPackets))
			m[losslessDrops] = sum(m[losslessDrops], s.Rate(queue.Object, telemetry.QueueDroppedPackets))
			m[queueDepth] = greater(m[queueDepth], level(queue.Object, telemetry.QueueDepth))
			m[queuePeak] = greater(m[queuePeak], level(queue.Object, telemetry.QueuePeak))
		}
		if group := port.PriorityGroup(priority); group != nil {
			m[losslessDrops] = sum(m[losslessDrops], s.Rate(group.Object, telemetry.IngressDroppedPackets))
			m[headroomPeak] = greater(m[headroomPeak], level(group.Object, telemetry.HeadroomPeak))
		}
	}
	return m
}

func (r *recorder) covers(from time.Time) bool { return !r.started.IsZero() && !r.started.After(from) }

// since returns the steps, then the single polls, that end after from.
func (r *recorder) since(from time.Time) (steps, polls []frame) {
	after := func(frames []frame, t time.Time) int {
		if i := slices.IndexFunc(frames, func(f frame) bool { return f.end.After(t) }); i >= 0 {
			return i
		}
		return len(frames)
	}
	polls = r.fine[after(r.fine, from):]
	if len(r.fine) == 0 || len(polls) < len(r.fine) {
		return nil, polls
	}
	// The step that holds the oldest poll also holds polls that are gone, so it stands in for all of its own.
	end := min(after(r.coarse, r.fine[0].end.Add(-1))+1, len(r.coarse))
	steps = r.coarse[min(after(r.coarse, from), end):end]
	if len(steps) == 0 || r.fine[0].end.Equal(r.started) {
		return nil, polls
	}
	return steps, r.fine[after(r.fine, steps[len(steps)-1].end):]
}

// summarise returns the mean and the peak of a port's signal since from.
func (r *recorder) summarise(port string, which signal, from time.Time) (mean, peak telemetry.Gauge) {
	steps, polls := r.since(from)
	var t tally
	for _, frames := range [][]frame{steps, polls} {
		for _, f := range frames {
			if row, ok := f.rows[port]; ok {
				i := row*int(signalCount) + int(which)
				t.add(f.mean[i], f.peak[i], min(f.end.Sub(from), coarseStep).Seconds())
			}
			from = f.end
		}
	}
	return t.mean(), t.peak
}
