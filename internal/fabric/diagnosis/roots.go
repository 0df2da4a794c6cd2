package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
)

// receiver blames the NIC that pauses a leaf's port.
func (t *trail) receiver(p *port) *finding {
	var f *finding
	if p.stalled() {
		f = t.add(Storm, p, "%s sends a PFC storm into %s", p.far, p)
	} else {
		f = t.add(SlowReceiver, p, "%s cannot take what %s sends, and pauses it", p.far, p)
	}
	f.weight = p.paused.Value
	f.Next = remotely(p.far.node, "ethtool -S", p.far.name)
	f.citePause(p)
	return f
}

func (f *finding) citePause(p *port) {
	if p.paused.Valid {
		f.cite("%s is paused %s of the time, and sends at %s of its speed", p, percent(p.paused.Value), percent(p.tx.Value))
	}
	if p.own.Stormed {
		f.cite("the PFC watchdog is acting on %s queue %d", p, p.own.Priority)
	}
	f.citeDrops(p)
}

func (f *finding) citeDrops(p *port) {
	if p.own.LosslessDrops.AtLeast(1) {
		f.cite("%s drops %.0f lossless packets a second", p, p.own.LosslessDrops.Value)
	}
}

// unseenSwitch ends a trail at a switch that gave no data.
func (t *trail) unseenSwitch(p *port) *finding {
	s := p.far.node
	f := t.ofSwitch[s]
	if f == nil {
		f = t.add(UnseenSwitch, p.far, "The pauses lead to %s, which is unseen, so their root is not known", s.Name)
		f.Next = remotely(s, "ucentral-agent diagnose")
		f.cite("%s is unseen: %s", s.Name, t.picture.WhyUnseen(s.Device))
		t.ofSwitch[s] = f
	}
	f.citePause(p)
	return f
}

// pausingSwitch blames a switch that pauses a port although none of its own is blocked or full.
func (t *trail) pausingSwitch(p *port) *finding {
	s := p.far.node
	f := t.ofSwitch[s]
	switch {
	case f != nil:
	case p.stalled():
		f = t.add(Storm, p.far, "%s sends a PFC storm of its own to %s", p.far, p)
	case p.paused.AtLeast(longPause) && (p.timed() || !mayMeetBursts(p)):
		f = t.add(SlowReceiver, p.far, "%s cannot take what %s sends, and pauses it", p.far, p)
	default:
		return nil
	}
	if t.ofSwitch[s] == nil {
		f.Next = remotely(s, "ucentral-agent show buffers")
		f.cite("no paused or full port of %s explains the pauses that it sends", s.Name)
		t.ofSwitch[s] = f
	}
	f.citePause(p)
	return f
}

// mayMeetBursts reports whether a port's traffic may go on to a queue that fills now and then.
func mayMeetBursts(p *port) bool {
	return slices.ContainsFunc(p.far.node.ports, func(egress *port) bool {
		return p.leadsTo(egress) && !egress.down() && !egress.own.Marked.Below(manyMarks)
	})
}

// congestion explains a port with a backlog that nothing pauses. Such ports of one ECMP group share a finding.
func (t *trail) congestion(p *port) *finding {
	const room = 0.7 // of the port's own load
	if t.lossy != nil && slices.Contains(t.lossy.at, p) {
		return t.lossy // lossy traffic obeys no pause, and crowds out the rest
	}
	var lost *finding
	var hot, others []*port
	for _, sibling := range p.siblings() {
		switch {
		case t.dead[sibling] != nil:
			lost = t.dead[sibling]
		case sibling == p || sibling.congested():
			hot = append(hot, sibling)
		case !sibling.held() && sibling.tx.Valid:
			others = append(others, sibling)
		}
	}
	slices.SortStableFunc(hot, byBacklog)
	worst := hot[0]
	var f *finding
	switch {
	case lost != nil:
		f = lost
		f.victims = append(f.victims, hot...)
		f.cite("%s has a backlog on %s, which carry the lost link's share", p.node.Name, portNames(hot))
	case len(others) > 0 && meanLoad(others) < room*worst.tx.Value:
		f = t.add(Imbalance, worst, "ECMP overloads %s while the other paths have room", worst)
		f.Next = remotely(p.node, "ucentral-agent show paths")
		if t.pinned {
			f.Summary = fmt.Sprintf("Pinned flows share %s while the other paths have room, so their job needs placing", worst)
			f.Next = remotely(p.node, "ucentral-agent show pins")
		}
		f.cite("the %d other paths send at %s of their speed on average", len(others), percent(meanLoad(others)))
	case slices.ContainsFunc(hot, pausesItsSenders):
		f = t.add(Incast, worst, "More is sent to %s than %s can carry, so PFC holds back the senders", worst.far, worst)
		f.Next = remotely(p.node, "ucentral-agent diagnose")
	default:
		f = t.add(ECNOnly, worst, "%s to %s is congested, and ECN slows its senders without pauses", worst, worst.far)
		f.Next = remotely(p.node, "ucentral-agent show roce")
	}
	for _, root := range hot {
		t.steps[root] = step{cause: f}
		f.citeBacklog(root)
	}
	if lost == nil {
		f.at, f.weight = hot, worst.own.Marked.Value
	}
	return f
}

func (f *finding) citeBacklog(p *port) {
	f.cite("%s sends at %s of its speed, and is hardly paused", p, percent(p.tx.Value))
	if p.own.Queue.Value > 0 {
		f.cite("its queue holds %.0f kB", p.own.Queue.Value/1000)
	}
	if p.own.Marked.Valid {
		f.cite("ECN marks %s of its packets", percent(p.own.Marked.Value))
	}
	f.citeDrops(p)
}

func byBacklog(a, b *port) int {
	return cmp.Or(cmp.Compare(b.own.Marked.Value, a.own.Marked.Value), deeper(a, b))
}

func meanLoad(ports []*port) float64 {
	var sum float64
	for _, p := range ports {
		sum += p.tx.Value
	}
	return sum / float64(len(ports))
}

// pausesItsSenders reports whether a port's switch often holds back a neighbour that may be sending to it.
func pausesItsSenders(egress *port) bool {
	return slices.ContainsFunc(egress.node.ports, func(ingress *port) bool {
		return ingress.far.paused.AtLeast(4*heavyPause) && ingress.far.leadsTo(egress)
	})
}
