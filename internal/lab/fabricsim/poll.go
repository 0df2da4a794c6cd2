package fabricsim

import (
	"math"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/telemetry"
)

const (
	pollInterval = time.Second
	maxSampleAge = 3 * time.Second
	rocePriority = 3
)

// poller is a switch that reads its counters once a second, at a moment of its own and by a clock of its own.
type poller struct {
	*node
	world *world
	// last is the step of the last poll that reaches the picture.
	last int
	skew time.Duration
	// countsMarks is false on a switch without ECN counters.
	countsMarks bool
	// A pause that is not timed is overstated, since each PFC frame is taken for the longest. No switch times those that it sends.
	timesPauses bool
	overstates  float64

	times []time.Time
	// totals has what each port had sent and received at each of those times.
	totals [][][2]float64
	// older and newer are a sample's span apart.
	older, newer []reading
}

type reading struct {
	counters
	down, stormed bool
}

func (w *world) newPollers() []*poller {
	skew := 20 * time.Millisecond
	if w.Noise {
		skew = 150 * time.Millisecond
	}
	// Most fabrics are of one kind of switch.
	lackMarks, lackTimes := oneOf(w.dice, 0, 0, 0, 0.3, 0.3), oneOf(w.dice, 0, 0, 0, 0.3, 1)
	pollers := make([]*poller, len(w.switches))
	for i, s := range w.switches {
		p := &poller{node: s, world: w, countsMarks: !w.chance(lackMarks), overstates: w.between(1.5, 5)}
		// SONiC polls pause times and queue depths only for the watchdog.
		p.timesPauses = !w.chance(lackTimes) && w.Watchdog != WatchdogOff
		p.last = w.steps - 1 - w.IntN(stepsIn(maxSampleAge-pollInterval))
		p.skew = time.Duration(w.between(-1, 1) * float64(skew))
		pollers[i] = p
	}
	return pollers
}

//go:norace
func (p *poller) poll(step int) {
	if step > p.last || (p.last-step)%stepsIn(pollInterval) != 0 {
		return
	}
	// The time is taken a little after the counters are.
	late := time.Duration(p.world.Int64N(int64(5 * time.Millisecond)))
	p.times = append(p.times, p.world.start.Add(time.Duration(step+1)*stepTime+p.skew+late))
	totals := make([][2]float64, len(p.ports))
	for i, port := range p.ports {
		totals[i] = [2]float64{port.sent, port.received}
	}
	p.totals = append(p.totals, totals)
	if step == p.last || step == p.last-stepsIn(api.SampleSpan) {
		p.older, p.newer = p.newer, make([]reading, len(p.ports))
		for i, port := range p.ports {
			p.newer[i] = reading{port.counters, port.down, port.stormed}
		}
	}
}

func (p *poller) sample() *api.Sample {
	now := p.times[len(p.times)-1]
	sample := &api.Sample{Time: now, WindowsEnd: now.Truncate(api.CountWindow), Ports: make([]api.PortSample, len(p.ports))}
	for i := range p.ports {
		sample.Ports[i] = p.rates(i)
	}
	// A window that rises and falls is the growth from one stretch's mean total to the next one's.
	before := p.meanTotals(sample.WindowsEnd.Add(-api.CountWindows * api.CountWindow))
	for left := api.CountWindows - 1; left >= 0; left-- {
		after := p.meanTotals(sample.WindowsEnd.Add(-time.Duration(left) * api.CountWindow))
		for i := range sample.Ports {
			port := &sample.Ports[i]
			port.Sent = append(port.Sent, uint64(p.packets(max(after[i][0]-before[i][0], 0))))
			port.Received = append(port.Received, uint64(p.packets(max(after[i][1]-before[i][1], 0))))
		}
		before = after
	}
	return sample
}

// packets counts an amount in whole packets.
func (p *poller) packets(amount float64) float64 {
	return math.Floor(amount * p.bytesIn(stepTime) / packetBytes)
}

func (p *poller) bytesIn(d time.Duration) float64 {
	return float64(p.world.fastest) * 1e6 / 8 * d.Seconds()
}

// meanTotals averages the totals over the api.CountWindow before a time. It takes them to grow evenly between two polls,
// which is all that a switch can do.
func (p *poller) meanTotals(end time.Time) [][2]float64 {
	means := make([][2]float64, len(p.ports))
	for next := 1; next < len(p.times); next++ {
		earlier, later := p.times[next-1].Sub(end).Seconds(), p.times[next].Sub(end).Seconds()
		from, to := max(earlier, -api.CountWindow.Seconds()), min(later, 0)
		if from >= to {
			continue
		}
		weight, part := (to-from)/api.CountWindow.Seconds(), ((from+to)/2-earlier)/(later-earlier)
		for i, after := range p.totals[next] {
			for way, before := range p.totals[next-1][i] {
				means[i][way] += weight * (before + part*(after[way]-before))
			}
		}
	}
	return means
}

func (p *poller) rates(i int) api.PortSample {
	port, older, newer := p.ports[i], p.older[i], p.newer[i]
	if newer.down {
		return api.PortSample{Name: port.name, Speed: port.mbps, State: api.PortDown, Flaps: newer.flaps}
	}
	steps := float64(stepsIn(api.SampleSpan))
	load := func(from, to float64) telemetry.Gauge { return share((to - from) / steps / port.speed) }
	pause := func(from, to float64) telemetry.Gauge { return share((to - from) / steps * p.overstates) }
	perSecond := func(from, to float64) telemetry.Gauge {
		return telemetry.Known((p.packets(to) - p.packets(from)) / api.SampleSpan.Seconds())
	}
	sample := api.PortSample{
		Name: port.name, Speed: port.mbps, State: api.PortUp, Flaps: newer.flaps,
		Rx: load(older.received, newer.received), Tx: load(older.sent, newer.sent), Lossy: load(older.sentLossy, newer.sentLossy),
		Priority: rocePriority, Stormed: newer.stormed,
		Paused: pause(older.paused, newer.paused), Pausing: pause(older.pausedOthers, newer.pausedOthers),
		LosslessDrops: perSecond(older.dropped[lossless], newer.dropped[lossless]),
		LossyDrops:    perSecond(older.dropped[lossy], newer.dropped[lossy]),
		Errors:        perSecond(older.damaged, newer.damaged),
	}
	last, polls := len(p.totals)-1, int(api.SustainedSpan/pollInterval)
	sample.Sustained = share((p.totals[last][i][0] - p.totals[last-polls][i][0]) / float64(stepsIn(api.SustainedSpan)) / port.speed)
	sample.Untimed = !p.timesPauses && sample.Paused.Value > 0
	if p.timesPauses {
		sample.Paused = share((newer.paused - older.paused) / steps)
	}
	if p.world.Watchdog != WatchdogOff {
		sample.Queue = telemetry.Known(math.Round(newer.queued * p.bytesIn(stepTraffic)))
	}
	if p.countsMarks {
		roce := newer.sent - newer.sentLossy - (older.sent - older.sentLossy)
		sample.Marked = share((newer.marked - older.marked) / max(roce, trace))
	}
	return sample
}

func share(x float64) telemetry.Gauge { return telemetry.Known(math.Round(min(1, x)*1e4) / 1e4) }
