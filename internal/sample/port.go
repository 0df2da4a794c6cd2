package sample

import (
	"cmp"
	"math"
	"strconv"

	"ucentral-agent/internal/api"
	"ucentral-agent/telemetry"
)

func portOf(s *telemetry.Snapshot, port *telemetry.Port) api.PortSample {
	link := s.Link(port)
	var p api.PortSample
	if port.Lossless != 0 {
		p = worstPriority(s, port)
	}
	p.Name, p.Speed, p.State = port.Name, link.Speed, stateOf(link)
	if link.Alias != port.Name {
		p.Alias = link.Alias
	}
	if p.State == api.PortDown || p.State == api.PortShut {
		return api.PortSample{Name: p.Name, Alias: p.Alias, Speed: p.Speed, State: p.State}
	}
	p.Rx, p.Tx = s.Utilisation(port, telemetry.RxBytes), s.Utilisation(port, telemetry.TxBytes)
	p.Errors = damaged(s, port)
	addQueues(&p, s, port)
	// More digits are noise, which does not compress.
	for _, share := range []*telemetry.Gauge{&p.Rx, &p.Tx, &p.Lossy, &p.Paused, &p.Pausing, &p.Marked} {
		roundShare(share)
	}
	for _, amount := range []*telemetry.Gauge{&p.Queue, &p.LosslessDrops, &p.LossyDrops, &p.Errors} {
		amount.Value, _ = strconv.ParseFloat(strconv.FormatFloat(amount.Value, 'e', 1, 64), 64)
	}
	return p
}

func roundShare(share *telemetry.Gauge) { share.Value = math.Round(1000*min(share.Value, 1)) / 1000 }

func stateOf(link telemetry.Link) string {
	switch {
	case link.Admin == "down":
		return api.PortShut
	case link.Up():
		return api.PortUp
	case link.Oper == "down":
		return api.PortDown
	}
	return api.PortUnknown
}

// worstPriority returns the figures of the lossless priority that is in most trouble, or else of the busiest.
func worstPriority(s *telemetry.Snapshot, port *telemetry.Port) (worst api.PortSample) {
	mostTrouble, mostPackets := -1.0, 0.0
	for priority := range port.Lossless.All() {
		p := api.PortSample{Priority: priority, Paused: s.Paused(port, priority), Pausing: mostPaused(s, port, telemetry.PFCTx.For(priority))}
		if !p.Paused.Valid {
			p.Paused = mostPaused(s, port, telemetry.PFCRx.For(priority))
			p.Untimed = p.Paused.Value > 0
		}
		var packets telemetry.Gauge
		if queue := port.Queue(priority); queue != nil {
			packets = s.Rate(queue.Object, telemetry.QueuePackets)
			addLosslessQueue(&p, s, queue, packets)
		}
		trouble := p.Paused.Value + p.Pausing.Value + p.Marked.Value
		if p.Stormed {
			trouble = math.Inf(1)
		}
		if cmp.Or(cmp.Compare(trouble, mostTrouble), cmp.Compare(packets.Value, mostPackets)) > 0 {
			worst, mostTrouble, mostPackets = p, trouble, packets.Value
		}
	}
	return worst
}

// mostPaused returns the share of the time for which PFC frames at their rate can have paused a link.
func mostPaused(s *telemetry.Snapshot, port *telemetry.Port, frames telemetry.Stat) telemetry.Gauge {
	const longestPauseBytes = 65535 * 512 / 8 // IEEE 802.1Qbb: a 16-bit timer in quanta of 512 bit times
	return s.Link(port).Share(s.Rate(port.Object, frames).Times(longestPauseBytes))
}

func addLosslessQueue(p *api.PortSample, s *telemetry.Snapshot, queue *telemetry.Queue, packets telemetry.Gauge) {
	if marks := s.Rate(queue.Object, telemetry.ECNMarkedPackets); marks.Valid && packets.Valid {
		const fewPackets = 1000 // a second: a mark on one of a handful says nothing
		p.Marked = marks.Times(1 / max(packets.Value, fewPackets))
	}
	if s.Tables[telemetry.GroupWatchdog].Stale {
		return
	}
	depth, known := s.Value(queue.Object, telemetry.QueueDepth)
	p.Queue = telemetry.Gauge{Value: float64(depth), Valid: known}
	// A storm can start and end between two reads.
	stormed, _ := s.Value(queue.Object, telemetry.WatchdogStormed)
	detected, _ := s.Delta(queue.Object, telemetry.WatchdogDetected)
	p.Stormed = stormed == 1 || detected > 0
}

// addQueues sums up what the lossy queues send, and what both kinds drop on the way in and out.
func addQueues(p *api.PortSample, s *telemetry.Snapshot, port *telemetry.Port) {
	drops := func(index int) *telemetry.Gauge {
		if port.Lossless.Has(index) {
			return &p.LosslessDrops
		}
		return &p.LossyDrops
	}
	for _, queue := range port.Queues {
		if queue.CNP || queue.Type == "multicast" {
			continue
		}
		// Some ASICs count WRED's drops among the queue's, and some do not.
		add(drops(queue.Index), larger(s.Rate(queue.Object, telemetry.QueueDroppedPackets), s.Rate(queue.Object, telemetry.WREDDroppedPackets)))
		if !port.Lossless.Has(queue.Index) {
			add(&p.Lossy, s.Link(port).Share(s.Rate(queue.Object, telemetry.QueueBytes)))
		}
	}
	for _, group := range port.PriorityGroups {
		add(drops(group.Index), s.Rate(group.Object, telemetry.IngressDroppedPackets))
	}
	if p.Tx.Below(p.Lossy.Value) { // the queues are polled less often
		p.Lossy.Value = p.Tx.Value
	}
}

// damaged leaves out the frames that were only of a wrong size, which are not the link's fault.
func damaged(s *telemetry.Snapshot, port *telemetry.Port) telemetry.Gauge {
	const skew = 1.001 // the counters are read in turn
	errors := s.Rate(port.Object, telemetry.RxErrors)
	wrongSize := s.Rate(port.Object, telemetry.RxOversize).Value + s.Rate(port.Object, telemetry.RxUndersize).Value
	errors.Value = max(errors.Value-skew*wrongSize, 0)
	return larger(errors, s.Rate(port.Object, telemetry.FECUncorrectable))
}

func add(sum *telemetry.Gauge, part telemetry.Gauge) {
	if part.Valid {
		*sum = telemetry.Known(sum.Value + part.Value)
	}
}

func larger(a, b telemetry.Gauge) telemetry.Gauge {
	return telemetry.Gauge{Value: max(a.Value, b.Value), Valid: a.Valid || b.Valid}
}
