package inband

import (
	"fmt"
	"net"
	"strconv"
	"strings"
)

// String describes the packet for a terminal: one line, then an indented one for each report and hop.
// Text that came from the packet is quoted.
func (p Packet) String() string {
	var out prose
	out.addf("%d %s %s", p.Number, p.Time.Format("15:04:05.000000"), p.Protocol)
	out.traffic(&p.Traffic)
	if p.LLDP != nil {
		out.lldp(p.LLDP)
	}
	if p.PTP != nil {
		out.addf(" %s, domain %d, sequence %d, from %s", p.PTP.Message, p.PTP.Domain, p.PTP.Sequence, p.PTP.SourcePort)
		if p.PTP.CorrectionNS != 0 {
			out.addf(", correction %.3f ns", p.PTP.CorrectionNS)
		}
	}
	if p.MirroredBy != "" {
		out.addf("\n  mirrored by %s to %s, %s", p.MirroredBy, p.MirroredTo, p.MirrorEncapsulation)
		addKnown(&out, ", session %d", p.MirrorSession)
	}
	out.report(&p.Report)
	for i := range p.FurtherReports {
		out.report(&p.FurtherReports[i])
	}
	if p.Error != "" {
		out.addf("\n  error: %s", p.Error)
	}
	return out.String()
}

// prose builds a description from parts.
type prose struct{ strings.Builder }

func (p *prose) addf(format string, values ...any) { fmt.Fprintf(p, format, values...) }

func (p *prose) addIf(condition bool, text string) {
	if condition {
		p.WriteString(text)
	}
}

func addKnown[T any](p *prose, format string, value *T) {
	if value != nil {
		p.addf(format, *value)
	}
}

func (p *prose) traffic(t *Traffic) {
	if f := t.Flow; f != nil {
		p.addf(" %s > %s", endpoint(f.Source, f.SourcePort), endpoint(f.Destination, f.DestinationPort))
		p.addIf(f.ECN == ecnCongested, ", ECN marked")
	}
	if r := t.RoCE; r != nil {
		p.addf(", queue pair %d, opcode 0x%02x, PSN %d", r.QueuePair, r.Opcode, r.PSN)
		p.addIf(r.CNP, ", congestion notification")
		p.addIf(r.OutOfSequence, ", out-of-sequence NAK")
	}
	switch {
	case t.GlobalPause == nil:
	case *t.GlobalPause == 0:
		p.addf(" resume all priorities (802.3x global pause)")
	default:
		p.addf(" pause all priorities for %d quanta (802.3x global pause)", *t.GlobalPause)
	}
	for i, pause := range t.PFC {
		p.addIf(i > 0, ",")
		if pause.Quanta == 0 {
			p.addf(" resume priority %d", pause.Priority)
		} else {
			p.addf(" pause priority %d for %d quanta", pause.Priority, pause.Quanta)
		}
	}
}

func endpoint(address string, port uint16) string {
	if port == 0 {
		return address
	}
	return net.JoinHostPort(address, strconv.Itoa(int(port)))
}

func (p *prose) report(r *Report) {
	if h := r.Header; h != nil {
		p.addf("\n  report %s, %s, sequence %d", h.Version, r.Mode, h.Sequence)
		addKnown(p, ", from node %d", h.Node)
		p.addIf(h.Congested, ", congested")
		p.addIf(h.Dropped, ", dropped")
		addKnown(p, ", drop reason %d", h.DropReason)
	}
	if r.Inner != nil {
		p.addf("\n  about")
		p.traffic(r.Inner)
	}
	for i, h := range r.Hops {
		p.addf("\n  hop %d:", i+1)
		addKnown(p, " node %d", h.Node)
		addKnown(p, ", port %d", h.IngressPort)
		addKnown(p, " > %d", h.EgressPort)
		addKnown(p, ", queue %d", h.Queue)
		addKnown(p, ", depth %d", h.QueueDepth)
		addKnown(p, ", %d ns", h.LatencyNS)
		addKnown(p, ", utilisation %d", h.Utilisation)
	}
	p.addIf(r.Incomplete != "", "\n  incomplete: "+r.Incomplete)
}

func (p *prose) lldp(l *LLDP) {
	p.addf(" chassis %q, port %q", l.ChassisID, l.PortID)
	p.addIf(l.SystemName != "", fmt.Sprintf(", system %q", l.SystemName))
	if l.PFC != nil {
		p.addf("\n  DCBX PFC: priorities %v, willing %t", l.PFC.Priorities, l.PFC.Willing)
	}
	ets := func(title string, e *ETS) {
		if e != nil {
			p.addf("\n  DCBX %s: classes %v, bandwidth %v", title, e.ClassOfPriority, e.BandwidthPercent)
		}
	}
	ets("ETS", l.ETS)
	ets("ETS recommendation", l.RecommendedETS)
	for _, a := range l.Applications {
		p.addf("\n  DCBX application: %s %d has priority %d", a.Selector, a.Protocol, a.Priority)
	}
}
