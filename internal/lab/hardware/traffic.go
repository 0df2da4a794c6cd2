package hardware

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	deepQueue = 3e6
	// An unbroken storm would end at the watchdog, and have no victims. So the lab's storm breaks off for 200 ms of each second,
	// which lets the watchdog restore the queue. It then needs 200 ms to detect the storm again, in which the pause spreads.
	lull, undetected = 0.2, 0.2
)

// activity is a port's simulated RoCE traffic at one moment.
type activity struct {
	rx, tx        float64 // shares of the line rate
	paused        float64 // share of the time for which the neighbour pauses the port
	pausing       float64 // share of the time for which the port pauses its neighbour
	marked        float64 // share of the packets sent
	dropped       float64 // share of the line rate that the watchdog drops
	depth         float64 // bytes in the egress queue
	notifications float64 // congestion notifications sent a second
	bitErrorRatio float64
}

// ends returns what the switch does to each of its links, which are up and in order.
func (c causes) ends(ports []port, wiring *cables, far map[string]end) map[string]*end {
	const incastSenders, incastPause = 4, 0.6
	all := map[string]*end{}
	for _, p := range ports {
		all[p.name] = &end{Load: c.load}
	}
	for _, p := range ports {
		senders := slices.DeleteFunc(slices.Clone(ports), func(in port) bool { return !wiring.feeds(in.name, p.name) })
		blocked := far[p.name].Pausing
		switch own := all[p.name]; {
		case c.has(Storm, p.name) && p.watched:
			own.Stormed, blocked = 1-lull, undetected
		case c.has(Storm, p.name):
			own.Stormed, blocked = 1, 1
		case c.has(Incast, p.name):
			own.Sends = 1
			few := senders[:min(len(senders), incastSenders)]
			for _, in := range few {
				all[in.name].Takes = 1 / float64(len(few))
				all[in.name].Pausing = max(all[in.name].Pausing, incastPause)
			}
		case c.has(CNPLoss, p.name):
			own.Sends = 0.9
		}
		for _, in := range senders {
			all[in.name].Pausing = max(all[in.name].Pausing, blocked)
		}
	}
	return all
}

// flow returns one direction of a link: its share of the line rate, that of the time for which it is paused,
// and how near the job is to its peak.
func flow(from, to end, now time.Time) (rate, paused, crest float64) {
	// A job sends in waves, and at their crests queues grow, ECN marks and PFC acts a little.
	wave := 0.5 + 0.5*math.Sin(float64(now.UnixMilli())/1500)
	load := max(from.Load, to.Load) * (0.35 + 0.65*wave)
	crest = max(load-0.7, 0) / 0.3
	if from.Stormed > 0 {
		return 0, from.Stormed, 0
	}
	paused = max(to.Pausing, 0.01*crest)
	return min(cmp.Or(from.Sends, to.Takes, load), 1-paused), paused, crest
}

// activities returns the traffic of the ports, which are up and in order.
func (c causes) activities(ports []port, wiring *cables, now time.Time) map[string]*activity {
	far := wiring.farEnds()
	own := c.ends(ports, wiring, far)
	wiring.tell(own)
	all := map[string]*activity{}
	for _, p := range ports {
		a := &activity{bitErrorRatio: 1e-9 * math.Pow(10, c.lightLost(p.name, now)/2)}
		var crest float64
		a.rx, a.pausing, _ = flow(far[p.name], *own[p.name], now)
		a.tx, a.paused, crest = flow(*own[p.name], far[p.name], now)
		a.marked, a.depth = 0.01*crest, max(2e4*a.tx+2e5*crest, deepQueue*a.paused)
		switch {
		case c.has(Storm, p.name) && p.watched:
			a.depth, a.dropped = deepQueue*undetected, 0.5
		case c.has(Storm, p.name):
		case c.has(Incast, p.name):
			a.marked, a.depth = 0.2, deepQueue
		case c.has(CNPLoss, p.name):
			a.marked, a.depth = 0.05, 2e5
		}
		all[p.name] = a
	}
	if !slices.ContainsFunc(ports, func(p port) bool { return c.has(CNPLoss, p.name) }) {
		notify(ports, all)
	}
	return all
}

// notify answers each port's marks. The notifications leave by the other ports, where the senders are.
func notify(ports []port, all map[string]*activity) {
	const marksPerNotification = 8 // a NIC coalesces them
	for _, marker := range ports {
		marks := all[marker.name].marked * all[marker.name].tx * marker.rate / rocePacket
		for _, other := range ports {
			if other.name != marker.name {
				all[other.name].notifications += marks / marksPerNotification / float64(len(ports)-1)
			}
		}
	}
}
