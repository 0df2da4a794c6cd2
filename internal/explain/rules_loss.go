package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"ucentral-agent/telemetry"
)

const (
	fewDrops     = 50    // a second: fewer are stray packets, such as those of an unknown VLAN
	smallLoss    = 0.001 // of the packets
	idleLossless = 0.1   // of a lossy queue's packets
	// A finding on a port's queues that has explainedShare of its discards stands for them all, since the two are polled at different times.
	explainedShare = 0.02
	fewIgnored     = 10 // pause frames a second
	largestFrame   = 9216
)

// portLosses are the counters of a whole port that tell of lost packets.
var portLosses = [...]struct {
	stat    telemetry.Stat
	inbound bool
	what    string
}{
	{telemetry.RxDiscards, true, "discards"},
	{telemetry.RxBufferDrops, true, "drops for lack of buffer"},
	{telemetry.TxDiscards, false, "discards"},
	{telemetry.TxBufferDrops, false, "drops for lack of buffer"},
	{telemetry.TxErrors, false, "errors"},
}

// losses is how long a RoCE port has been losing packets, or ignoring pauses.
type losses struct {
	lossyQueue, lossyGroup streak
	whole                  [len(portLosses)]streak
	globalPause, otherPFC  streak
}

// lossyDrop is a lossy queue or priority group that drops steadily.
type lossyDrop struct {
	port  *telemetry.Port
	index int
	stat  telemetry.Stat
	rate  float64
	share float64 // of the port's packets
	alone bool    // the lossless queues are idle
}

// checkLosses finds what RoCE ports lose outside their lossless classes, and what they make their neighbours lose.
func checkLosses(x *examination) {
	var drops []lossyDrop
	for i := range x.Ports {
		port := &x.Ports[i]
		if port.Lossless == 0 {
			continue
		}
		m := x.remembered(port)
		out, queueDrops := surveyQueues(x.Snapshot, port)
		if out.rate > 0 && m.losses.lossyQueue.extend(&x.Tables[telemetry.GroupQueue]) {
			drops = append(drops, out)
		}
		in, groupDrops := surveyGroups(x.Snapshot, port)
		if in.rate > 0 && m.losses.lossyGroup.extend(&x.Tables[telemetry.GroupIngressDrop]) {
			drops = append(drops, in)
		}
		// The watchdog drops on purpose, and a NIC that has hung pauses every priority.
		if x.At.Sub(m.stormedAt) > steadySpan {
			checkDiscards(x, port, m, groupDrops, queueDrops)
			checkIgnoredPauses(x, port, m)
		}
	}
	if len(drops) > 0 {
		x.report(lossyTraffic(x, drops))
	}
}

// carried returns a port's packets a second in one direction. The bytes stand in where the packets are not counted.
func carried(s *telemetry.Snapshot, port *telemetry.Port, inbound bool) float64 {
	packets, bytes := telemetry.TxUnicast, telemetry.TxBytes
	if inbound {
		packets, bytes = telemetry.RxUnicast, telemetry.RxBytes
	}
	return max(s.Rate(port.Object, packets).Value, s.Rate(port.Object, bytes).Value/largestFrame)
}

// surveyQueues returns the lossy queue that drops most, if that matters, and the drops that other findings account for.
func surveyQueues(s *telemetry.Snapshot, port *telemetry.Port) (worst lossyDrop, accounted float64) {
	var sent, lossless, sentByWorst float64
	for _, queue := range port.Queues {
		packets, dropped := s.Rate(queue.Object, telemetry.QueuePackets).Value, s.Rate(queue.Object, telemetry.QueueDroppedPackets).Value
		sent += packets
		switch {
		case port.Lossless.Has(queue.Index):
			lossless, accounted = lossless+packets, accounted+dropped
		case dropped > worst.rate && !queue.CNP && queue.Type != "multicast":
			worst, sentByWorst = lossyDrop{port: port, index: queue.Index, stat: telemetry.QueueDroppedPackets, rate: dropped}, packets
		}
	}
	worst.share, worst.alone = worst.rate/max(sent+worst.rate, 1), lossless <= idleLossless*sentByWorst
	if worst.rate < fewDrops || !worst.alone && worst.share < smallLoss {
		return lossyDrop{}, accounted
	}
	return worst, accounted + worst.rate
}

// surveyGroups is surveyQueues for the way in.
func surveyGroups(s *telemetry.Snapshot, port *telemetry.Port) (worst lossyDrop, accounted float64) {
	for _, group := range port.PriorityGroups {
		switch dropped := s.Rate(group.Object, telemetry.IngressDroppedPackets).Value; {
		case port.Lossless.Has(group.Index):
			accounted += dropped
		case dropped > worst.rate:
			worst = lossyDrop{port: port, index: group.Index, stat: telemetry.IngressDroppedPackets, rate: dropped}
		}
	}
	worst.share = worst.rate / max(carried(s, port, true), worst.rate, 1)
	if worst.rate < fewDrops || worst.share < smallLoss {
		return lossyDrop{}, accounted
	}
	return worst, accounted + worst.rate
}

func (d lossyDrop) place() string {
	if d.stat == telemetry.IngressDroppedPackets {
		return fmt.Sprintf("%s priority group %d", d.port.Name, d.index)
	}
	return fmt.Sprintf("%s queue %d", d.port.Name, d.index)
}

// lossyTraffic makes one finding of all ports, since the cause is a setting that the servers share.
func lossyTraffic(x *examination, drops []lossyDrop) observation {
	worst := slices.MaxFunc(drops, func(a, b lossyDrop) int { return cmp.Compare(a.rate, b.rate) })
	o := x.about(worst.port, LossyTraffic, Warning)
	o.subject, o.Priority = "switch", &worst.index
	o.Summary = worst.place() + " drops traffic that is not in a lossless class"
	o.NextStep = fmt.Sprintf("No DSCP leads to a lossless queue of %s: give it one in dscp-map, and have the servers send RoCE with that.", worst.port.Name)
	if worst.port.LosslessDSCP.Valid {
		const ecnCapable = 2
		dscp := int(worst.port.LosslessDSCP.Value)
		tos := dscp<<2 | ecnCapable
		o.Summary += fmt.Sprintf("; RoCE must carry DSCP %d (ToS %d)", dscp, tos)
		o.NextStep = fmt.Sprintf("If this is RoCE, have the servers send it with DSCP %d: a ToS byte of %d, or %d without the ECN bit. For NCCL, set NCCL_IB_TC=%d.",
			dscp, tos, dscp<<2, tos)
	}
	if worst.alone {
		o.cite("the lossless queues of %s are idle", worst.port.Name)
	}
	for i, d := range drops {
		if d.port != worst.port && (i == 0 || drops[i-1].port != d.port) {
			o.Ports = append(o.Ports, d.port.Name)
		}
		if !o.full() {
			o.restOn(x.Snapshot, d.port, d.index, d.stat)
			o.cite("%s drops %.0f packets a second, %.2g%% of the port's", d.place(), d.rate, 100*d.share)
		}
	}
	return o
}

// checkDiscards reports the loss of a port that its queues and priority groups do not account for.
func checkDiscards(x *examination, port *telemetry.Port, m *portMemory, groupDrops, queueDrops float64) {
	var reported [2]bool
	for i, loss := range portLosses {
		rate := x.Rate(port.Object, loss.stat).Value
		if loss.stat == telemetry.RxDiscards && rate > 0 && m.frames.oversize.last.Equal(x.Tables[telemetry.GroupPort].At) {
			rate -= max(x.Rate(port.Object, telemetry.RxOversize).Value-x.Rate(port.Object, telemetry.RxErrors).Value, 0)
		}
		if rate < fewDrops {
			continue
		}
		way, offered, accounted, detail := 0, carried(x.Snapshot, port, false)+rate, queueDrops, telemetry.QueueDroppedPackets
		if loss.inbound {
			way, offered, accounted, detail = 1, max(carried(x.Snapshot, port, true), rate), groupDrops, telemetry.IngressDroppedPackets
		}
		run := &m.losses.whole[i]
		if rate < smallLoss*offered || !run.extend(&x.Tables[loss.stat.Group()]) || reported[way] {
			continue
		}
		if accounted >= explainedShare*rate || awaited(x.Snapshot, port, detail, run.first) {
			continue
		}
		reported[way] = true
		if subject := port.Name + [...]string{" out", " in"}[way]; !x.renewed(PortDiscards, subject) {
			o := portDiscards(x, port, loss.inbound, rate/offered)
			o.subject = subject
			o.restOn(x.Snapshot, port, 0, loss.stat)
			o.cite("%s counts %.0f %s a second", port.Name, rate, loss.what)
			x.report(o)
		}
	}
}

// awaited reports whether a port's queues or priority groups are yet to give a rate that lies wholly after some time.
func awaited(s *telemetry.Snapshot, port *telemetry.Port, stat telemetry.Stat, since time.Time) bool {
	const patience = 30 * time.Second
	table := &s.Tables[stat.Group()]
	if table.Stale || s.At.Sub(since) >= patience {
		return false
	}
	return table.At.Add(-table.Interval).Before(since) || !rateOf(s, port, 0, stat).Valid
}

func portDiscards(x *examination, port *telemetry.Port, inbound bool, share float64) observation {
	o, amount := x.about(port, PortDiscards, Warning), percent(share)
	if share < 0.01 {
		amount = fmt.Sprintf("%.1f%%", 100*share)
	}
	if inbound {
		o.Summary = fmt.Sprintf("%s discards %s of what it receives from %s", port.Name, amount, x.farEnd(port))
		o.NextStep = "Check the sender's VLAN tag, that its destinations have routes, and the port's ACLs and storm control. A full buffer shows in show buffers."
	} else {
		o.Summary = fmt.Sprintf("%s discards %s of what it should send to %s", port.Name, amount, x.farEnd(port))
		o.NextStep = "Look for a queue that drops (show buffers), and check the port's MTU and egress ACLs."
	}
	return o
}

// checkIgnoredPauses finds a neighbour that asks for a pause in a way that the port does not obey.
// SONiC obeys no global pause, and PFC only on the priorities that are enabled.
func checkIgnoredPauses(x *examination, port *telemetry.Port, m *portMemory) {
	table := &x.Tables[telemetry.GroupPort]
	global := x.Rate(port.Object, telemetry.RxGlobalPause).AtLeast(fewIgnored) && m.losses.globalPause.extend(table)
	var others telemetry.Priorities
	for priority := range telemetry.PriorityCount {
		if !port.AsymmetricPFC && !port.Lossless.Has(priority) && x.Rate(port.Object, telemetry.PFCRx.For(priority)).AtLeast(fewIgnored) {
			others |= 1 << priority
		}
	}
	if others != 0 && !m.losses.otherPFC.extend(table) {
		others = 0
	}
	if !global && others == 0 || x.renewed(PausesIgnored, port.Name) {
		return
	}
	o, lossless := x.about(port, PausesIgnored, Warning), numbers(port.Lossless)
	if global {
		o.Summary = fmt.Sprintf("%s does not obey the global pause frames of %s, which drops what it cannot take", port.Name, x.farEnd(port))
		o.NextStep = fmt.Sprintf("On %s, turn global pause off (ethtool -A DEVICE rx off tx off) and turn PFC on for priority %s.", x.farEnd(port), lossless)
		citeRate(x.Snapshot, &o, port, telemetry.RxGlobalPause, "global pause frames (802.3x)")
	} else {
		o.Summary = fmt.Sprintf("%s does not obey the pauses of %s on priority %s, which is not lossless here", port.Name, x.farEnd(port), numbers(others))
		o.NextStep = fmt.Sprintf("On %s, put RoCE and PFC on priority %s, and turn PFC off for priority %s.", x.farEnd(port), lossless, numbers(others))
	}
	for priority := range others.All() {
		o.Priority = cmp.Or(o.Priority, &priority)
		citeRate(x.Snapshot, &o, port, telemetry.PFCRx.For(priority), fmt.Sprint("PFC frames for priority ", priority))
	}
	x.report(o)
}

func numbers(priorities telemetry.Priorities) string {
	var words []string
	for priority := range priorities.All() {
		words = append(words, fmt.Sprint(priority))
	}
	return listed(words)
}
