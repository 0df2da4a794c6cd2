package fabricsim

import "time"

// Thresholds, in steps of the port's own speed. At 400G a step is 250 kB.
const (
	markFrom, markTo, markMost = 1.6, 6.4, 0.1 // past markTo every packet is marked
	pauseFrom, pauseSpan       = 5.0, 2.5      // of what one ingress port has in the buffer
	nicPauseFrom               = 0.5
	lossyLimit                 = 4.0
)

const (
	packetBytes    = 4200
	packetsPerStep = 60
	// resent is how many packets go-back-N sends again for each that is lost.
	resent       = 30
	watchdogTime = 400 * time.Millisecond
	// trace is an amount too small to follow.
	trace = 1e-7
)

// queue is one egress queue. Every flow in it is served in proportion to its backlog.
type queue struct {
	depth float64
	// These are shares of the depth, in this step: what reaches the far end, stays, and is lost.
	arrives, stays, lost float64
	// marks is the share that ECN marks of what leaves.
	marks float64
}

// congestionControl is DCQCN in outline: a CNP or a loss cuts the rate by a share, and without one it climbs.
type congestionControl struct{ cut, climb float64 }

// advance takes one step. The race detector would make it ten times as slow, and a run has one goroutine.
//
//go:norace
func (w *world) advance(step int) {
	for _, j := range w.jobs {
		j.advance()
	}
	for _, p := range w.ports {
		p.decidePause()
	}
	for _, p := range w.ports {
		if w.Watchdog != WatchdogOff && !p.node.server {
			p.watch()
		}
		p.transmit(p.stormed && w.Watchdog == WatchdogDrops)
	}
	for _, f := range w.flows {
		if f.moving || f.left > 0 {
			f.advance(step, w.senders)
		}
	}
}

// decidePause is PFC. Pauses come and go within a step, so between two thresholds a port pauses for a part of it.
//
//go:norace
func (p *port) decidePause() {
	over := p.held - pauseFrom*p.speed
	if p.node.server {
		p.buffer += p.held
		if !p.stalled {
			p.buffer = atLeast(0, p.buffer-p.drain)
		}
		over = p.buffer - nicPauseFrom*p.speed
	}
	p.held = 0
	switch {
	case p.down:
		p.pausing = 0
	case p.jammed:
		p.pausing = 1
	case over <= 0:
		p.pausing = 0
	default:
		p.pausing = atMost(1, over/(pauseSpan*p.speed))
	}
	p.pausedOthers += p.pausing
	p.far.paused += p.pausing
}

// watch is the PFC watchdog. It acts on a queue that is stuck, until the pauses have stopped.
//
//go:norace
func (p *port) watch() {
	stuck := p.far.pausing > 0.999 && p.queues[lossless].depth > trace
	if p.stormed && p.far.pausing == 0 || !p.stormed && stuck {
		p.against++
	} else {
		p.against = 0
	}
	if p.against >= int(watchdogTime/stepTime) {
		p.stormed, p.against = !p.stormed, 0
	}
}

// transmit shares the cable between the two queues, and counts what passes.
//
//go:norace
func (p *port) transmit(discard bool) {
	roce, other := &p.queues[lossless], &p.queues[lossy]
	p.queued = 0
	if roce.depth == 0 && other.depth == 0 {
		return
	}
	speed := p.speed
	if p.down {
		speed, discard = 0, true
	}
	ready := atMost(roce.depth, speed*(1-p.far.pausing))
	if discard {
		ready = 0
	}
	sent := atMost(ready, atLeast(speed/2, speed-other.depth))
	sentLossy := atMost(other.depth, speed-sent)
	kept, keptLossy := roce.depth-sent, other.depth-sentLossy
	// A NIC has no queue to fill: what it cannot send stays in the server's memory.
	if !p.node.server {
		if discard {
			p.dropped[lossless] += kept
			kept = 0
		}
		p.dropped[lossy] += atLeast(0, keptLossy-lossyLimit*speed)
		keptLossy = atMost(keptLossy, lossyLimit*speed)
		p.queued = kept
		roce.marks = marking(kept, p.speed)
	}
	intact := (1 - p.vanish) * (1 - p.damage)
	roce.split(sent*intact, kept)
	other.split(sentLossy*intact, keptLossy)

	p.sent += sent + sentLossy
	p.sentLossy += sentLossy
	p.marked += sent * roce.marks
	arrived := (sent + sentLossy) * (1 - p.vanish)
	p.far.received += arrived
	p.far.damaged += arrived * p.damage
}

//go:norace
func marking(depth, speed float64) float64 {
	switch {
	case depth <= markFrom*speed:
		return 0
	case depth > markTo*speed:
		return 1
	}
	return markMost * (depth/speed - markFrom) / (markTo - markFrom)
}

// split turns amounts into shares. The flows then fill the queue anew.
//
//go:norace
func (q *queue) split(arrives, stays float64) {
	if q.depth > 0 {
		each := 1 / q.depth
		q.arrives, q.stays, q.lost = arrives*each, stays*each, (q.depth-arrives-stays)*each
		q.depth = 0
	}
}

// advance moves a flow one hop along its path, and lets its sender react.
//
//go:norace
func (f *flow) advance(step int, control congestionControl) {
	f.moving = false
	if len(f.hops) == 0 {
		return
	}
	source := &f.hops[0]
	passed := source.backlog * source.queue.arrives
	lost := source.backlog * source.queue.lost
	marks := 0.0
	for i := 1; i < len(f.hops); i++ {
		h := &f.hops[i]
		before := h.backlog
		h.backlog = before*h.queue.stays + passed
		passed = before * h.queue.arrives
		lost += before * h.queue.lost
		marks += h.queue.marks
		if h.backlog < trace {
			h.backlog = 0
			continue
		}
		f.moving = true
		h.queue.depth += h.backlog
		if h.ingress != nil {
			h.ingress.held += h.backlog
		}
	}
	if f.class == lossless {
		f.to.held += passed
	}
	if lost > trace {
		f.left -= passed * passed / (passed + resent*lost)
	} else {
		f.left -= passed
	}

	// Only a packet that arrives is answered by a CNP, so a flow that is stuck is never slowed.
	alarms := packetsPerStep * (passed*atMost(1, marks) + lost)
	if alarms > trace || f.rate < f.demand {
		told := alarms / (1 + alarms)
		f.rate = atMost(f.demand, f.rate*(1-control.cut*told)+control.climb*(1-told))
	}
	if f.message > 0 && step%f.message == 0 {
		f.rate = f.demand
	}
	source.backlog = 0
	if f.left > 0 {
		source.backlog = f.rate
		source.queue.depth += f.rate
		f.moving = true
	}
}

// atLeast and atMost are max and min without their care for NaN, which is costly here.
func atLeast(limit, x float64) float64 {
	if x < limit {
		return limit
	}
	return x
}

func atMost(limit, x float64) float64 {
	if x > limit {
		return limit
	}
	return x
}
