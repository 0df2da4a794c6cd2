package diagnosis

import (
	"cmp"
	"slices"
)

// Shares of the time, of the speed and of the packets.
const (
	heavyPause = 0.1
	fullPause  = 0.9
	trickle    = 0.02
	busy       = 0.35
	crowded    = 0.82
	full       = 0.86
	saturated  = 0.94
	// longPause is more than a count of PFC frames makes of a short burst.
	longPause = 0.7
	// backlog is a queue that stands, in bytes.
	backlog    = 300_000
	manyMarks  = 0.02
	heavyMarks = 0.1
)

// held reports whether the port waits for its neighbour for more than the everyday work of PFC.
func (p *port) held() bool { return !p.down() && (p.own.Stormed || p.paused.AtLeast(heavyPause)) }

// timed reports whether the port's pauses were measured. A count of PFC frames can make several times as much of them.
func (p *port) timed() bool { return p.own.Paused.Valid && !p.own.Untimed }

// stalled tells a storm from congestion, which lets each sender through now and then.
func (p *port) stalled() bool {
	return p.held() && (p.own.Stormed || p.paused.AtLeast(fullPause) && p.tx.Value-p.own.Lossy.Value < trickle)
}

// congested reports whether the port has a backlog of its own making.
// Marks alone do not show that, since a burst of a few milliseconds is marked too. So the fewer they are, the more load it takes.
func (p *port) congested() bool {
	marked, queue, load := p.own.Marked, p.own.Queue, p.lastingLoad()
	switch {
	case p.down() || p.held():
		return false
	case p.rises() && p.takesMostFlows():
		return true
	case marked.Valid:
		return marked.AtLeast(manyMarks) && load >= saturated || marked.AtLeast(heavyMarks) && load >= crowded
	}
	// A queue's depth is that of one instant, so it needs more load to bear it out than marks do.
	deep := load >= saturated && queue.AtLeast(backlog) || load >= full && queue.AtLeast(3*backlog)
	return deep || load >= full && p.rises() && p.standsOut(3)
}

// sustained is the load over the longer span, where the switch gives that.
func (p *port) sustained() float64 { return either(p.own.Sustained, p.tx).Value }

// lastingLoad is the load that the port has now and has had for a while. A few of a healthy job's bursts can nearly fill the shorter span.
func (p *port) lastingLoad() float64 {
	const noRest = 0.99
	if p.tx.AtLeast(noRest) {
		return p.tx.Value
	}
	return min(p.tx.Value, p.sustained())
}

// takesMostFlows reports whether an uplink is overloaded while a job sends, although the job's rests keep its mean load down.
// Flows that collide by chance also give one uplink some times the load of the others, so the fewer the marks, the more it takes.
func (p *port) takesMostFlows() bool {
	marked := p.own.Marked
	var times float64
	switch {
	case p.sustained() < busy:
		return false
	case marked.AtLeast(heavyMarks):
		times = 5
	case marked.AtLeast(manyMarks):
		times = 8
	case !marked.Valid && p.lastingLoad() >= 0.5 && p.hasSeveralSenders():
		times = 9
	default:
		return false
	}
	var others, load float64
	for _, other := range p.siblings() {
		if other != p && !other.down() {
			others, load = others+1, load+other.sustained()
		}
	}
	return others > 0 && p.sustained() >= times*load/others
}

// hasSeveralSenders reports whether an uplink carries more than any one port brings from below. One flow alone overloads nothing.
func (p *port) hasSeveralSenders() bool {
	return !slices.ContainsFunc(p.node.ports, func(other *port) bool { return !other.rises() && other.far.tx.AtLeast(p.tx.Value/1.1) })
}

// standsOut reports whether the port carries some times as much as any other of its group. Flows that collide by chance load several.
func (p *port) standsOut(times float64) bool {
	others := slices.DeleteFunc(p.siblings(), func(other *port) bool { return other == p || other.down() })
	return len(others) > 0 && !slices.ContainsFunc(others, func(other *port) bool { return other.tx.AtLeast(p.tx.Value / times) })
}

// trail follows pauses. A paused port waits for an egress port of its neighbour, and so on to a root, which waits for no switch.
// Pauses spread in microseconds, so only the shape of this graph tells cause from victim, and not the order of events.
type trail struct {
	*inquiry
	// blocked has each switch's ports that are held or congested, those most likely to hold up others first.
	blocked map[*node][]*port
	steps   map[*port]step
	// ofSwitch has the findings that blame a whole switch.
	ofSwitch map[*node]*finding
}

// step is where a port stands on the trail.
type step struct {
	cause    *finding // nil if the port's pauses lead to nothing
	distance int      // 0 for a root
}

func (q *inquiry) followPauses() {
	t := trail{inquiry: q, blocked: map[*node][]*port{}, steps: map[*port]step{}, ofSwitch: map[*node]*finding{}}
	for p := range q.eachPort {
		if p.held() || p.congested() {
			t.blocked[p.node] = append(t.blocked[p.node], p)
		}
	}
	for _, ports := range t.blocked {
		slices.SortStableFunc(ports, func(a, b *port) int {
			return cmp.Or(cmp.Compare(b.pressure(), a.pressure()), deeper(a, b))
		})
	}
	t.findDeadlocks()
	for p := range q.eachPort {
		if p.held() || p.congested() {
			t.follow(p)
		}
		if nic := p.far; nic.node.isServer() && nic.held() {
			t.follow(nic)
		}
	}
	for _, f := range q.findings {
		slices.SortStableFunc(f.victims, func(a, b *port) int { return t.steps[a].distance - t.steps[b].distance })
	}
}

// pressure ranks the ports of a switch by how well they explain the pauses that it sends.
func (p *port) pressure() float64 {
	switch {
	case p.stalled():
		return 2
	case p.held():
		return p.paused.Value
	}
	return heavyPause + p.own.Marked.Value
}

func deeper(a, b *port) int { return cmp.Compare(b.own.Queue.Value, a.own.Queue.Value) }

// follow returns the cause of a port's pauses or backlog, and lists the port as a victim unless it is the root.
func (t *trail) follow(p *port) step {
	if s, known := t.steps[p]; known {
		return s
	}
	t.steps[p] = step{} // cables within a tier can lead back here
	var s step
	switch {
	case !p.held():
		s.cause = t.congestion(p)
	case p.far.node.isServer():
		s.cause = t.receiver(p)
	default:
		s = t.beyond(p)
		s.distance++
		if s.cause != nil {
			s.cause.victims = append(s.cause.victims, p)
		}
	}
	t.steps[p] = s
	return s
}

// beyond finds why the switch at the far end pauses a port.
func (t *trail) beyond(p *port) step {
	next := p.far.node
	for _, egress := range t.blocked[next] {
		if !p.leadsTo(egress) {
			continue
		}
		if s := t.follow(egress); s.cause != nil {
			return s
		}
	}
	if next.unseen() {
		return step{cause: t.unseenSwitch(p)}
	}
	if p.far.own.Pausing.Below(heavyPause) {
		return step{} // it has ended between the two switches' samples
	}
	if egress := fullest(p); egress != nil {
		return t.follow(egress)
	}
	return step{cause: t.pausingSwitch(p)}
}

// fullest returns the far switch's full port with the deepest queue. It is the root where ECN is not counted, or does not act.
func fullest(p *port) *port {
	var found *port
	for _, egress := range p.far.node.ports {
		// A job that rests between its bursts keeps the mean load down.
		bursts := p.timed() && p.paused.AtLeast(longPause) && egress.own.Marked.AtLeast(manyMarks)
		overloaded := bursts || egress.lastingLoad() >= full && !egress.own.Queue.Below(backlog)
		if !p.leadsTo(egress) || egress.held() || !overloaded {
			continue
		}
		if found == nil || cmp.Or(deeper(egress, found), cmp.Compare(found.tx.Value, egress.tx.Value)) < 0 {
			found = egress
		}
	}
	return found
}
