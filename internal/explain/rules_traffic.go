package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"ucentral-agent/telemetry"
)

// checkLosslessDrops keeps apart the drops that the watchdog makes on purpose to end a storm.
func (x *examination) checkLosslessDrops() {
	own := observation{subject: "switch"}
	stormy := observation{subject: "storm", Finding: Finding{CausedBy: PFCStorm}}
	count := func(port *telemetry.Port, object telemetry.Object, stat telemetry.Stat, priority int, where, advice string) {
		dropped, _ := x.Delta(object, stat)
		if dropped == 0 {
			return
		}
		o, table := &own, &x.Tables[stat.Group()]
		if x.remembered(port).stormedAt.After(table.At.Add(-max(table.Window, table.Interval) - pauseDelay)) {
			o, advice = &stormy, "End the storm: the watchdog drops this traffic to keep it from spreading."
		}
		if o.Code == "" {
			o.Code, o.Severity, o.Resource, o.Priority, o.Neighbor, o.NextStep = LosslessDrops, Critical, port.Name, new(priority), x.neighbor(port), advice
		}
		if n := len(o.Ports); n == 0 || o.Ports[n-1] != port.Name { // the ports come in turn
			o.Ports = append(o.Ports, port.Name)
		}
		if !o.full() {
			o.restOn(x.Snapshot, port, priority, stat)
			o.cite("%s dropped %d packets in %s %d in the latest poll", port.Name, dropped, where, priority)
		}
	}
	for i := range x.Ports {
		port := &x.Ports[i]
		for priority := range port.Lossless.All() {
			if group := port.PriorityGroup(priority); group != nil {
				count(port, group.Object, telemetry.IngressDroppedPackets, priority, "priority group",
					"The headroom ran out: check that cable-length is not too short and that the neighbour obeys PFC on this priority.")
			}
			queue := port.Queue(priority)
			if queue == nil {
				continue
			}
			count(port, queue.Object, telemetry.WREDDroppedPackets, priority, "the WRED of queue",
				"WRED drops what it cannot mark: have the senders set the ECN-capable bit, and check that the queue has ECN on.")
			count(port, queue.Object, telemetry.QueueDroppedPackets, priority, "queue",
				"Check that the queue has a lossless buffer profile, and that the traffic is ECN-capable and arrives on a lossless priority.")
		}
	}
	for _, o := range []observation{own, stormy} {
		if o.Code != "" {
			o.Summary = "Lossless traffic is dropped on " + listed(o.Ports)
			x.report(o)
		}
	}
}

const (
	burstDrain = 100 * time.Microsecond // a queue is deep when it takes this long to empty
	quietPort  = 0.5
)

// checkMicrobursts looks for queues that filled although no poll saw their port busy.
func (x *examination) checkMicrobursts() {
	table := &x.Tables[telemetry.GroupQueuePeak]
	from := table.At.Add(-table.Interval)
	if table.Stale || !x.engine.recorder.covers(from) {
		return
	}
	o := observation{subject: "switch"}
	for i := range x.Ports {
		port := &x.Ports[i]
		m, speed := x.remembered(port), x.Link(port).Speed
		if speed == 0 || m.stormedAt.After(from) || m.congestedAt.After(from) {
			continue
		}
		for _, queue := range port.Queues {
			deep := uint64(float64(speed) * 1e6 / 8 * burstDrain.Seconds())
			if queue.ECN != nil && queue.ECN.Max > 0 {
				deep = queue.ECN.Max
			}
			peak, _ := x.Value(queue.Object, telemetry.QueuePeak)
			if peak < deep {
				continue
			}
			_, busiest := x.engine.recorder.summarise(port.Name, txBits, from)
			if load := busiest.Times(1 / (float64(speed) * 1e6)); load.Below(quietPort) {
				o.Ports = append(o.Ports, port.Name)
				o.cite("%s queue %d reached %d bytes, yet no poll saw the port above %s", port.Name, queue.Index, peak, percent(load.Value))
			}
			break
		}
	}
	if len(o.Ports) > 0 {
		o.Code, o.Severity, o.Resource = Microbursts, Notice, o.Ports[0]
		o.Summary = "Microbursts fill queues on " + listed(o.Ports)
		o.NextStep = "Pace or stagger the senders; if PFC or drops follow, raise incast-level for these ports."
		x.report(o)
	}
}

const (
	balanceWindow = 30 * time.Second
	hotUplink     = 0.8
	unevenShare   = 0.6 // the group's load as a part of its hottest member's
)

func (x *examination) checkBalance() {
	from := x.At.Add(-balanceWindow)
	if x.Tables[telemetry.GroupPort].Stale || !x.engine.recorder.covers(from) {
		return
	}
	type uplink struct {
		port        *telemetry.Port
		load, speed float64
	}
	loads := map[string]telemetry.Gauge{}
	var worst observation
	lowest := unevenShare
	for _, group := range x.Routing.Groups {
		var members []uplink
		var carried, capacity float64
		for _, hop := range group.Members {
			port := x.ByName[hop.Interface]
			if port == nil || !x.Link(port).Up() || x.Link(port).Speed == 0 {
				continue
			}
			bits, known := loads[port.Name]
			if !known {
				bits, _ = x.engine.recorder.summarise(port.Name, txBits, from)
				loads[port.Name] = bits
			}
			if speed := float64(x.Link(port).Speed) * 1e6; bits.Valid {
				members = append(members, uplink{port, bits.Value / speed, speed})
				carried, capacity = carried+bits.Value, capacity+speed
			}
		}
		slices.SortStableFunc(members, func(a, b uplink) int { return cmp.Compare(b.load, a.load) })
		if len(members) < 2 || members[0].load < hotUplink || carried/capacity/members[0].load >= lowest {
			continue
		}
		hottest, coolest := members[0], members[len(members)-1]
		lowest = carried / capacity / hottest.load
		worst = x.about(hottest.port, UnevenUplinks, Notice)
		worst.subject = "switch"
		worst.Summary = fmt.Sprintf("Uplinks are uneven: %s runs at %s while its group averages %s", hottest.port.Name, percent(hottest.load), percent(carried/capacity))
		worst.NextStep = "Few large flows share a hash bucket: use more queue pairs, or turn on ars or bgp.wcmp. With pinned paths, place the job instead."
		worst.cite("the group has %d paths and serves routes such as %s", len(members), group.Example)
		worst.cite("over %s its idlest path, %s, ran at %s", balanceWindow, coolest.port.Name, percent(coolest.load))
	}
	if worst.Code != "" {
		x.report(worst)
	}
}
