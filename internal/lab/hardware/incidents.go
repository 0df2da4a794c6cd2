package hardware

import (
	"maps"
	"math"
	"slices"
	"time"
)

// Kind is a simulated trouble.
type Kind int

// The kinds. All but FanFailure strike a port.
const (
	Storm Kind = iota
	Incast
	DyingOptic
	CNPLoss
	FanFailure
)

type cause struct {
	kind Kind
	part string
}

// causes is what shapes the simulated figures.
type causes struct {
	active map[cause]time.Time // since when
	load   float64             // the share of the line rate that a simulated job takes at its peaks
}

// Set begins or ends a trouble of a port or a fan.
func (h *Hardware) Set(kind Kind, part string, active bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if key := (cause{kind, part}); !active {
		delete(h.causes.active, key)
	} else if !h.causes.has(kind, part) {
		h.causes.active[key] = time.Now()
	}
}

// SetLoad has every port that is up carry a simulated training job, at a share of its speed from 0 to 1.
func (h *Hardware) SetLoad(share float64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.causes.load = share
}

func (h *Hardware) currentCauses() causes {
	h.mu.Lock()
	defer h.mu.Unlock()
	return causes{maps.Clone(h.causes.active), h.causes.load}
}

func (c causes) has(kind Kind, part string) bool {
	_, active := c.active[cause{kind, part}]
	return active
}

// lightLost is how many dB a port's first lane has faded.
func (c causes) lightLost(port string, now time.Time) float64 {
	const perSecond, most = 2, 8.5
	if since, dying := c.active[cause{DyingOptic, port}]; dying {
		return min(now.Sub(since).Seconds()*perSecond, most)
	}
	return 0
}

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

// activities returns the traffic of the ports, which are up and in order.
func (c causes) activities(ports []port, now time.Time) map[string]*activity {
	all := map[string]*activity{}
	for i, p := range ports {
		// A job sends in waves, and at their crests queues grow, ECN marks and PFC acts a little.
		wave := 0.5 + 0.5*math.Sin(float64(now.UnixMilli())/1500+float64(i)/2)
		load := c.load * (0.35 + 0.65*wave)
		crest := max(load-0.7, 0) / 0.3
		all[p.name] = &activity{
			rx: load * 0.96, tx: load, pausing: 0.02 * crest, paused: 0.01 * crest, marked: 0.01 * crest, depth: 2e4*load + 2e5*crest,
			bitErrorRatio: 1e-9 * math.Pow(10, c.lightLost(p.name, now)/2),
		}
	}
	for _, p := range ports {
		const senders, deepQueue = 4, 3e6
		others := slices.DeleteFunc(slices.Clone(ports), func(other port) bool { return other.name == p.name })
		others = others[:min(len(others), senders)]
		switch a := all[p.name]; {
		case c.has(Storm, p.name) && p.watched: // the watchdog drops the queue, so the pause stops here
			a.tx, a.marked, a.depth, a.paused, a.dropped = 0, 0, 0, 1, 0.5
		case c.has(Storm, p.name):
			a.tx, a.marked, a.depth, a.paused = 0, 0, deepQueue, 1
			for _, other := range others {
				all[other.name].rx, all[other.name].pausing = 0, 1
			}
		case c.has(Incast, p.name):
			a.tx, a.marked, a.depth = 1, 0.2, deepQueue
			for _, other := range others {
				all[other.name].rx, all[other.name].pausing = 1/float64(len(others)), 0.6
			}
		case c.has(CNPLoss, p.name):
			a.tx, a.marked, a.depth = 0.9, 0.05, 2e5
		}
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
