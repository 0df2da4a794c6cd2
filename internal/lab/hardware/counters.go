package hardware

import (
	"slices"
	"strconv"
	"time"
)

// cell is one field of one object's hash, and the group that polls it.
type cell struct{ group, id, field string }

const (
	portStat, queueStat, ingressStat = "SAI_PORT_STAT_", "SAI_QUEUE_STAT_", "SAI_INGRESS_PRIORITY_GROUP_STAT_"
	// Linux's traffic counts in queue 0, the simulated RoCE traffic in priority 3, and its notifications in queue 6.
	linuxIndex, roceIndex, cnpIndex = "0", "3", "6"
	cnpPacket                       = 78
	priorities                      = 8
	rocePacket                      = 4174            // bytes on the wire, with an MTU of 4096
	pauseBytes                      = 65535 * 512 / 8 // what the longest pause holds back
	// simulated is no group of syncd's: its cells hold the totals that are added to Linux's.
	simulated = "simulated"
)

// advance brings every counter up to now. Those of objects that have gone are dropped.
func (s *syncd) advance(l layout, wires map[string]wire, causes causes, now time.Time) {
	step := counting{before: s.cells, cells: make(map[cell]float64, len(s.cells)), seconds: now.Sub(s.advanced).Seconds()}
	midway := s.advanced.Add(now.Sub(s.advanced) / 2) // so that switches which poll at different moments count the same
	activities := causes.activities(slices.DeleteFunc(slices.Clone(l.ports), func(p port) bool { return !p.up }), &s.cables, midway)
	var queued float64
	for _, a := range activities {
		queued += a.depth
	}
	for _, pool := range l.pools {
		step.peak(cell{poolGroup, pool, "SAI_BUFFER_POOL_STAT_WATERMARK_BYTES"}, queued)
	}
	for _, p := range l.ports {
		var a activity
		if p.up {
			a = *activities[p.name]
		}
		w, on := wires[p.name]
		step.countPort(p, a, w, on)
		for priority := range priorities {
			index := strconv.Itoa(priority)
			var roce activity
			if index == roceIndex {
				roce = a
				roce.notifications = 0
			}
			if index == cnpIndex {
				roce.notifications = a.notifications
			}
			queue := l.queues[p.name+":"+index]
			step.countPriority(p, index, roce, queue, l.priorityGroups[p.name+":"+index])
			if index == linuxIndex && on {
				step.countLinuxQueue(queue, w)
			}
		}
	}
	s.cells, s.advanced = step.cells, now
}

// counting is one step from the old counters to the new.
type counting struct {
	before, cells map[cell]float64
	seconds       float64
}

// set ignores an object that swss has not published.
func (c counting) set(key cell, value float64) {
	if key.id != "" {
		c.cells[key] = value
	}
}

func (c counting) grow(key cell, perSecond float64) float64 {
	c.set(key, c.before[key]+perSecond*c.seconds)
	return c.cells[key]
}

func (c counting) peak(key cell, level float64) { c.set(key, max(c.before[key], level)) }

func (c counting) countPort(p port, a activity, w wire, on bool) {
	total := func(field string, linux uint64, perSecond float64) {
		key, added := cell{portGroup, p.id, portStat + field}, c.grow(cell{simulated, p.id, field}, perSecond)
		c.set(key, float64(linux)+added)
		if !on {
			c.set(key, c.before[key])
		}
	}
	total("IF_IN_OCTETS", w.rxBytes, a.rx*p.rate)
	total("IF_OUT_OCTETS", w.txBytes, a.tx*p.rate)
	total("IF_IN_UCAST_PKTS", w.rxPackets, a.rx*p.rate/rocePacket)
	total("IF_OUT_UCAST_PKTS", w.txPackets, a.tx*p.rate/rocePacket)
	total("IF_OUT_DISCARDS", w.drops, a.dropped*p.rate/rocePacket)
	total("IF_IN_FEC_CORRECTED_BITS", 0, a.bitErrorRatio*p.rate*8)
	total("IF_IN_FEC_CORRECTABLE_FRAMES", 0, a.bitErrorRatio*p.rate*8)
	for _, field := range []string{
		"IF_IN_NON_UCAST_PKTS", "IF_OUT_NON_UCAST_PKTS", "IF_IN_DISCARDS", "IF_IN_ERRORS", "IF_OUT_ERRORS", "IF_IN_FEC_NOT_CORRECTABLE_FRAMES",
		"ETHER_RX_OVERSIZE_PKTS", "ETHER_STATS_UNDERSIZE_PKTS", "PAUSE_RX_PKTS",
	} {
		total(field, 0, 0)
	}
}

func (c counting) countPriority(p port, index string, a activity, queue, ingress string) {
	// A pause is renewed when half of it has run out.
	framesIfAlways, packets := 2*p.rate/pauseBytes, a.tx*p.rate/rocePacket
	pfc := portStat + "PFC_" + index
	c.grow(cell{portGroup, p.id, pfc + "_RX_PKTS"}, a.paused*framesIfAlways)
	c.grow(cell{portGroup, p.id, pfc + "_TX_PKTS"}, a.pausing*framesIfAlways)
	if p.watched && (index == roceIndex || index == "4") {
		c.grow(cell{watchdogGroup, p.id, pfc + "_RX_PAUSE_DURATION_US"}, a.paused*1e6)
		c.set(cell{watchdogGroup, queue, queueStat + "CURR_OCCUPANCY_BYTES"}, a.depth)
		c.grow(cell{watchdogGroup, queue, "PFC_WD_QUEUE_STATS_DEADLOCK_DETECTED"}, 0)
		c.grow(cell{watchdogGroup, queue, "PFC_WD_QUEUE_STATS_DEADLOCK_RESTORED"}, 0)
	}
	c.grow(cell{queueGroup, queue, queueStat + "BYTES"}, a.tx*p.rate+a.notifications*cnpPacket)
	c.grow(cell{queueGroup, queue, queueStat + "PACKETS"}, packets+a.notifications)
	c.grow(cell{queueGroup, queue, queueStat + "DROPPED_BYTES"}, a.dropped*p.rate)
	c.grow(cell{queueGroup, queue, queueStat + "DROPPED_PACKETS"}, a.dropped*p.rate/rocePacket)
	c.grow(cell{ecnGroup, queue, queueStat + "WRED_ECN_MARKED_PACKETS"}, a.marked*packets)
	c.grow(cell{ecnGroup, queue, queueStat + "WRED_ECN_MARKED_BYTES"}, a.marked*a.tx*p.rate)
	c.peak(cell{queuePeakGroup, queue, queueStat + "SHARED_WATERMARK_BYTES"}, a.depth)
	c.grow(cell{ingressDropGroup, ingress, ingressStat + "DROPPED_PACKETS"}, 0)
	c.peak(cell{ingressPeakGroup, ingress, ingressStat + "SHARED_WATERMARK_BYTES"}, 2e4*a.rx+1e6*a.pausing)
	c.peak(cell{ingressPeakGroup, ingress, ingressStat + "XOFF_ROOM_WATERMARK_BYTES"}, 4e4*a.pausing)
}

func (c counting) countLinuxQueue(queue string, w wire) {
	c.set(cell{queueGroup, queue, queueStat + "BYTES"}, float64(w.txBytes))
	c.set(cell{queueGroup, queue, queueStat + "PACKETS"}, float64(w.txPackets))
	c.set(cell{queueGroup, queue, queueStat + "DROPPED_PACKETS"}, float64(w.drops))
	c.peak(cell{queuePeakGroup, queue, queueStat + "SHARED_WATERMARK_BYTES"}, float64(w.backlog))
}
