package explain

import (
	"cmp"
	"fmt"
	"slices"

	"ucentral-agent/telemetry"
)

// Rates a second.
const (
	// chatter is what BGP, BFD and their like may put in a port's queue of notifications.
	chatter = 10
	// Marks must be so many that their notifications, though coalesced and spread over all ports, would stand out from it.
	leastMarks   = 10_000
	marksPerPort = 20 * chatter
)

// checkCNPs looks for marks that nobody answers. A notification comes from the receiver and leaves
// towards the sender, by another port than the one that marked, so only the whole switch can be judged.
func (x *examination) checkCNPs() {
	type marker struct {
		port     *telemetry.Port
		rate     float64
		priority int // one that marks
	}
	var markers []marker
	var lossless []*telemetry.Port
	var marks, notifications float64
	for i := range x.Ports {
		port := &x.Ports[i]
		if !x.Link(port).Up() {
			continue
		}
		var sent telemetry.Gauge
		if queue := port.CNPQueue(); queue != nil {
			sent = x.Rate(queue.Object, telemetry.QueuePackets)
		}
		if sent.Value > chatter || (!sent.Valid && port.Lossless != 0) { // what is not counted may be there
			return
		}
		m := marker{port: port}
		for priority := range port.Lossless.All() {
			if rate := rateOf(x.Snapshot, port, priority, telemetry.ECNMarkedPackets); rate.Value > 0 {
				m.rate, m.priority = m.rate+rate.Value, priority
			}
		}
		marks, notifications = marks+m.rate, notifications+sent.Value
		if m.rate > 0 {
			markers = append(markers, m)
		}
		if port.Lossless != 0 {
			lossless = append(lossless, port)
		}
	}
	if marks < max(leastMarks, marksPerPort*float64(len(lossless))) {
		return
	}
	slices.SortStableFunc(markers, func(a, b marker) int { return cmp.Compare(b.rate, a.rate) })
	o := x.about(markers[0].port, CNPsMissing, Warning)
	// Marks and queues are polled apart, so each must have had a whole poll since it began.
	o.subject, o.Ports, o.delay = "switch", nil, 2*max(x.Tables[telemetry.GroupECN].Interval, x.Tables[telemetry.GroupQueue].Interval)
	o.cite("the queues of DSCP 48 send %.0f packets a second in all, and none more than %d", notifications, chatter)
	if !slices.ContainsFunc(lossless, x.facesServer) {
		o.Severity = Notice
		o.cite("every port leads to another switch, so the notifications may return by another path")
	}
	o.restOn(x.Snapshot, markers[0].port, markers[0].priority, telemetry.ECNMarkedPackets)
	if queue := markers[0].port.CNPQueue(); queue != nil {
		o.restOn(x.Snapshot, markers[0].port, queue.Index, telemetry.QueuePackets)
	}
	for _, m := range markers {
		o.Ports = append(o.Ports, m.port.Name)
		if !o.full() {
			o.cite("%s marks %.0f packets a second", m.port.Name, m.rate)
		}
	}
	o.Summary = fmt.Sprintf("ECN marks on %s draw no congestion notifications, so the senders may not slow down", listed(o.Ports))
	o.NextStep = "Check that the receiving NICs have congestion control on for this priority, and send their CNPs with DSCP 48."
	x.report(o)
}

// facesServer reports whether a port has neither a BGP session nor a multipath route.
func (x *examination) facesServer(port *telemetry.Port) bool {
	return !slices.ContainsFunc(x.BGP, func(s telemetry.BGPSession) bool { return s.Neighbor == port.Name }) &&
		!slices.ContainsFunc(x.Routing.Groups, func(g telemetry.ECMPGroup) bool {
			return slices.ContainsFunc(g.Members, func(hop telemetry.NextHop) bool { return hop.Interface == port.Name })
		})
}

func counted(s *telemetry.Snapshot, queue *telemetry.Queue) bool {
	_, has := s.Value(queue.Object, telemetry.QueuePackets)
	return has
}
