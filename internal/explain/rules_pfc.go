package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"ucentral-agent/telemetry"
)

const (
	longestPauseBits = 65535 * 512 // IEEE 802.1Qbb: a 16-bit timer in quanta of 512 bit times
	fewPauseFrames   = 250         // a second: fewer are the everyday work of PFC at any speed
	heavyPause       = 0.1         // of the time
	stalled          = 0.02        // of the line rate
	draining         = 0.5         // of the line rate
	fewMarks         = 0.001       // of the packets sent
	manyMarks        = 0.02
	pauseDelay       = 3 * time.Second
)

// pauseCover returns the share of the time that PFC frames at this rate can keep a link paused at most.
func pauseCover(s *telemetry.Snapshot, port *telemetry.Port, frames telemetry.Stat) float64 {
	rate, speed := s.Rate(port.Object, frames), s.Link(port).Speed
	if !rate.AtLeast(fewPauseFrames) || speed == 0 {
		return 0
	}
	return rate.Value * longestPauseBits / (float64(speed) * 1e6)
}

// heldBack returns the share of the time for which the neighbour pauses a port: measured, or else its upper bound.
func heldBack(s *telemetry.Snapshot, port *telemetry.Port, priority int) float64 {
	if measured := measuredPause(s, port, priority); measured.Valid {
		return measured.Value
	}
	most := min(pauseCover(s, port, telemetry.PFCRx.For(priority)), 1)
	if estimate := s.Paused(port, priority); estimate.Valid {
		return min(most, estimate.Value)
	}
	return most
}

// measuredPause leaves out the estimate of the pause history, which reads 100% on a link that is only busy.
func measuredPause(s *telemetry.Snapshot, port *telemetry.Port, priority int) telemetry.Gauge {
	if estimated := s.Tables[telemetry.GroupPause].Estimated; port.Row < len(estimated) && estimated[port.Row] {
		return telemetry.Gauge{}
	}
	return s.Paused(port, priority)
}

// pausesOf is one priority across the switch.
type pausesOf struct {
	priority int
	stormed  []*telemetry.Port // stopped by their neighbours
	held     []*telemetry.Port // slowed by their neighbours
	pausing  []*telemetry.Port // sending many pause frames
	hot      *telemetry.Port   // the egress with the deepest queue, or else the busiest
	depth    uint64
}

func surveyPauses(s *telemetry.Snapshot, priority int) pausesOf {
	p, busiest := pausesOf{priority: priority}, -1.0
	for i := range s.Ports {
		port := &s.Ports[i]
		if !port.Lossless.Has(priority) {
			continue
		}
		held, sent := heldBack(s, port, priority), s.Utilisation(port, telemetry.TxBytes)
		// Even a fierce incast lets each sender through now and then. A storm does not.
		if watchdogFired(s, port, priority) || held >= 0.9 && sent.Below(stalled) || measuredPause(s, port, priority).AtLeast(0.99) {
			p.stormed = append(p.stormed, port)
		} else if held >= heavyPause {
			p.held = append(p.held, port)
		}
		if pauseCover(s, port, telemetry.PFCTx.For(priority)) >= heavyPause {
			p.pausing = append(p.pausing, port)
		}
		var depth uint64
		if queue := port.Queue(priority); queue != nil {
			depth, _ = s.Value(queue.Object, telemetry.QueueDepth)
		}
		if cmp.Or(cmp.Compare(depth, p.depth), cmp.Compare(sent.Value, busiest)) > 0 {
			p.hot, p.depth, busiest = port, depth, sent.Value
		}
	}
	return p
}

// watchdogFired also looks at the count of storms, since one can start and end between two reads.
func watchdogFired(s *telemetry.Snapshot, port *telemetry.Port, priority int) bool {
	queue := port.Queue(priority)
	if queue == nil {
		return false
	}
	stormed, _ := s.Value(queue.Object, telemetry.WatchdogStormed)
	detected, _ := s.Delta(queue.Object, telemetry.WatchdogDetected)
	return stormed == 1 || detected > 0
}

func (x *examination) checkPauses(priorities telemetry.Priorities) {
	var victims []observation
	for priority := range priorities.All() {
		p := surveyPauses(x.Snapshot, priority)
		victims = x.addVictims(victims, p)
		x.reportBackpressure(p)
		switch {
		case len(p.pausing) == 0 || len(p.stormed) > 0:
			if x.Tables[telemetry.GroupPort].Window > 0 {
				delete(x.engine.memory.pressure, priority)
			}
		case slices.Contains(p.held, p.hot):
			// This switch only passes on the pauses that it receives.
		default:
			if stuck := stuckIngress(x.Snapshot, p); len(stuck) > 0 {
				x.reportStormSource(p, stuck)
			} else {
				x.reportCongestion(p)
			}
		}
	}
	x.found = append(x.found, victims...)
}

// addVictims makes one finding of each neighbour, on however many links and priorities it storms.
func (x *examination) addVictims(victims []observation, p pausesOf) []observation {
	for _, port := range p.stormed {
		x.remembered(port).stormedAt = x.At
		subject := cmp.Or(x.remembered(port).neighbor.System, port.Name)
		if x.standing(PFCStorm, port.Name) {
			subject = port.Name // the storm began before LLDP knew the neighbour
		}
		i := slices.IndexFunc(victims, func(o observation) bool { return o.subject == subject })
		if i < 0 {
			o := x.about(port, PFCStorm, Critical)
			o.subject, o.delay, o.Priority, o.Role = subject, pauseDelay, &p.priority, RoleVictim
			o.Summary = fmt.Sprintf("PFC storm on %s priority %d from %s; this switch is a victim", port.Name, p.priority, x.farEnd(port))
			o.NextStep = fmt.Sprintf("Look at %s. If it is a switch, run diagnose there; if a server, reset its NIC or shut %s.", x.farEnd(port), port.Name)
			if spread := slices.DeleteFunc(portNames(p.pausing), func(name string) bool { return name == port.Name }); len(spread) > 0 {
				o.cite("the pause spreads from here to the senders on %s", listed(spread))
			}
			i, victims = len(victims), append(victims, o)
		}
		o := &victims[i]
		if !slices.Contains(o.Ports, port.Name) {
			o.Ports = append(o.Ports, port.Name)
		}
		if watchdogFired(x.Snapshot, port, p.priority) {
			o.delay = 0
			o.cite("the PFC watchdog found a storm on %s queue %d", port.Name, p.priority)
		}
		citePauses(x.Snapshot, o, port, p.priority)
	}
	return victims
}

func citePauses(s *telemetry.Snapshot, o *observation, port *telemetry.Port, priority int) {
	if frames := s.Rate(port.Object, telemetry.PFCRx.For(priority)); frames.Valid {
		o.cite("%s receives %.0f pause frames/s on priority %d", port.Name, frames.Value, priority)
	}
	o.restOn(s, port, priority, telemetry.PFCRx.For(priority))
	if paused := measuredPause(s, port, priority); paused.Valid {
		o.cite("%s priority %d is paused %s of the time", port.Name, priority, percent(paused.Value))
	} else if estimate := s.Paused(port, priority); estimate.Valid {
		o.cite("by its pause history, %s priority %d is paused at most %s of the time", port.Name, priority, percent(estimate.Value))
	}
}

func (x *examination) reportBackpressure(p pausesOf) {
	if len(p.held) == 0 {
		return
	}
	worst := slices.MaxFunc(p.held, func(a, b *telemetry.Port) int {
		return cmp.Compare(heldBack(x.Snapshot, a, p.priority), heldBack(x.Snapshot, b, p.priority))
	})
	o := x.about(worst, Backpressure, Notice)
	o.subject, o.delay, o.Priority = strconv.Itoa(p.priority), pauseDelay, &p.priority
	o.Summary = fmt.Sprintf("%s is slowed by pauses from %s on priority %d", worst.Name, x.farEnd(worst), p.priority)
	o.NextStep = fmt.Sprintf("The bottleneck is at or beyond %s: look there.", x.farEnd(worst))
	citePauses(x.Snapshot, &o, worst, p.priority)
	for _, port := range p.held {
		x.remembered(port).congestedAt = x.At
		if port != worst {
			o.Ports = append(o.Ports, port.Name)
		}
	}
	x.report(o)
}

// stuckIngress returns the ports that this switch keeps paused although no busy egress explains it.
func stuckIngress(s *telemetry.Snapshot, p pausesOf) []*telemetry.Port {
	if len(p.pausing) > 1 && s.Utilisation(p.hot, telemetry.TxBytes).AtLeast(draining) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.pausing), func(port *telemetry.Port) bool {
		return pauseCover(s, port, telemetry.PFCTx.For(p.priority)) < 0.9 || !s.Utilisation(port, telemetry.RxBytes).Below(stalled)
	})
}

func (x *examination) reportStormSource(p pausesOf, stuck []*telemetry.Port) {
	o := x.about(stuck[0], PFCStorm, Critical)
	o.subject, o.delay, o.Priority, o.Role, o.Ports = "|"+RoleSource, pauseDelay, &p.priority, RoleSource, portNames(stuck)
	o.Summary = fmt.Sprintf("PFC storm on %s priority %d towards %s; this switch is the source", stuck[0].Name, p.priority, x.farEnd(stuck[0]))
	o.NextStep = "Look for a buffer that does not drain (show buffers) and at the latest change to buffers or scheduling; drain this switch if it lasts."
	o.cite("no neighbour stops priority %d here, and no busy egress explains the pauses", p.priority)
	for _, port := range stuck {
		x.remembered(port).stormedAt = x.At
		o.restOn(x.Snapshot, port, p.priority, telemetry.PFCTx.For(p.priority))
		o.cite("%s sends %.0f pause frames/s and receives next to nothing", port.Name, x.Rate(port.Object, telemetry.PFCTx.For(p.priority)).Value)
	}
	x.report(o)
}

// reportCongestion tells an incast that ECN works on from one that PFC meets first.
func (x *examination) reportCongestion(p pausesOf) {
	since, known := x.engine.memory.pressure[p.priority]
	if !known {
		since = x.At
		x.engine.memory.pressure[p.priority] = since
	}
	x.remembered(p.hot).congestedAt = x.At
	subject, queue := strconv.Itoa(p.priority), p.hot.Queue(p.priority)
	depth, marks := p.depth, telemetry.Gauge{}
	if queue != nil {
		peak, _ := x.Value(queue.Object, telemetry.QueuePeak)
		depth, marks = max(depth, peak), markedShare(x.Snapshot, queue)
	}
	ecn := &x.Tables[telemetry.GroupECN]
	var early bool
	switch {
	case x.At.Sub(since) < pauseDelay && !x.standing(Incast, subject) && !x.standing(PFCBeforeECN, subject):
		return
	case marks.AtLeast(manyMarks) && ecn.At.After(since):
	case marks.Valid && ecn.At.Add(-ecn.Window).Before(since):
		// The marks were counted, at least in part, before the pauses began.
		early = x.standing(PFCBeforeECN, subject)
		if !early && !x.standing(Incast, subject) {
			return
		}
	default:
		early = marks.Below(fewMarks) || !marks.Valid && queue != nil && (queue.ECN == nil || 0 < depth && depth < queue.ECN.Min)
	}

	o := x.about(p.hot, Incast, Warning)
	o.subject, o.cause, o.Priority = subject, "congestion/"+subject, &p.priority
	o.Ports = append(o.Ports, slices.DeleteFunc(portNames(p.pausing), func(name string) bool { return name == p.hot.Name })...)
	o.Summary = fmt.Sprintf("Incast on %s priority %d towards %s: PFC holds back its senders", p.hot.Name, p.priority, x.farEnd(p.hot))
	o.NextStep = "Check that the senders react to ECN (DCQCN), spread the job's receivers, or raise incast-level for these ports."
	o.cite("this switch pauses %s", listed(portNames(p.pausing)))
	o.restOn(x.Snapshot, p.pausing[0], p.priority, telemetry.PFCTx.For(p.priority))
	if sent := x.Utilisation(p.hot, telemetry.TxBytes); sent.Valid {
		o.cite("%s sends at %s of its speed", p.hot.Name, percent(sent.Value))
	}
	if depth > 0 {
		o.cite("its queue %d reached %d bytes", p.priority, depth)
	}
	if marks.Valid {
		o.cite("ECN marks %.2f%% of that queue's packets", 100*marks.Value)
	}
	if early {
		x.blameThresholds(&o, p.hot, queue, depth)
	}
	x.report(o)
}

func markedShare(s *telemetry.Snapshot, queue *telemetry.Queue) telemetry.Gauge {
	marked, sent := s.Rate(queue.Object, telemetry.ECNMarkedPackets), s.Rate(queue.Object, telemetry.QueuePackets)
	if !marked.Valid || !sent.Valid {
		return telemetry.Gauge{}
	}
	return telemetry.Known(min(marked.Value/max(sent.Value, 1), 1))
}

// blameThresholds suggests a marking range that ends below the depth at which PFC was seen to act.
func (x *examination) blameThresholds(o *observation, port *telemetry.Port, queue *telemetry.Queue, depth uint64) {
	o.Code = PFCBeforeECN
	o.Summary = fmt.Sprintf("PFC fires before ECN on %s priority %d, so senders are paused instead of slowed", port.Name, queue.Index)
	o.NextStep = "Enable ECN on this queue."
	if queue.ECN == nil {
		o.cite("no ECN profile is bound to the queue")
	} else {
		o.cite("marking starts at %d bytes", queue.ECN.Min)
		o.NextStep = "Check that the senders' packets are ECN-capable, and that pfc.dynamic-th leaves the queue room to grow."
		if depth >= queue.ECN.Max {
			return // the queue did pass the whole range, so lower thresholds would mark no more
		}
		depth = min(cmp.Or(depth, queue.ECN.Min), 2*queue.ECN.Min)
	}
	const step = 1024
	if low := depth / 4 / step * step; low >= 2*uint64(cmp.Or(x.Link(port).MTU, 9100)) {
		o.SuggestECN = &telemetry.ECN{Min: low, Max: 3 * low}
		o.NextStep = fmt.Sprintf("Try ecn min-th %d and max-th %d on %s.", low, 3*low, port.Name)
	}
}
