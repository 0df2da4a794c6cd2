package inband

import (
	"fmt"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

// Packet describes one packet of a capture. For a report datagram, Report is the first report and Flow is the
// datagram's own addressing.
type Packet struct {
	Number   int       `json:"number"`
	Time     time.Time `json:"time,omitzero"`
	Length   int       `json:"length"`
	Protocol string    `json:"protocol"`
	Traffic
	Report
	FurtherReports []Report `json:"further-reports,omitempty"`
	LLDP           *LLDP    `json:"lldp,omitempty"`
	PTP            *PTP     `json:"ptp,omitempty"`
	Error          string   `json:"error,omitempty"`

	// MirroredBy and MirroredTo are the addresses of the mirror session that sent the frame which the other fields describe.
	MirroredBy          string  `json:"mirrored-by,omitempty"`
	MirroredTo          string  `json:"mirrored-to,omitempty"`
	MirrorEncapsulation string  `json:"mirror-encapsulation,omitempty"`
	MirrorSession       *uint16 `json:"mirror-session,omitempty"`
}

// Report is the INT in a packet. Header is nil for a packet that was caught on its way, with INT inside it.
type Report struct {
	Header     *ReportHeader `json:"report,omitempty"`
	Mode       string        `json:"mode,omitempty"`
	Hops       []Hop         `json:"hops,omitzero"` // in path order
	Incomplete string        `json:"incomplete,omitempty"`
	Inner      *Traffic      `json:"inner,omitempty"`
}

// ReportHeader says who reported, and why.
type ReportHeader struct {
	Version      string  `json:"version"`
	Node         *uint32 `json:"node_id,omitempty"`
	HardwareID   uint8   `json:"hardware-id"`
	Sequence     uint32  `json:"sequence"`
	Dropped      bool    `json:"dropped"`
	Congested    bool    `json:"congested"`
	Tracked      bool    `json:"tracked"`
	Intermediate bool    `json:"intermediate"`
	DropReason   *uint8  `json:"drop-reason,omitempty"`
}

// Hop is what one switch said about a packet, in its own units except for the latency.
type Hop struct {
	Node        *uint32 `json:"node_id,omitempty"`
	IngressPort *uint32 `json:"ingress-port,omitempty"`
	EgressPort  *uint32 `json:"egress-port,omitempty"`
	LatencyNS   *uint32 `json:"latency-ns,omitempty"`
	Queue       *uint8  `json:"queue,omitempty"`
	QueueDepth  *uint32 `json:"queue-depth,omitempty"`
	IngressTime *uint64 `json:"ingress-time,omitempty"`
	EgressTime  *uint64 `json:"egress-time,omitempty"`
	Utilisation *uint32 `json:"utilisation,omitempty"`
	Buffer      *uint8  `json:"buffer,omitempty"`
	BufferDepth *uint32 `json:"buffer-depth,omitempty"`
}

// Traffic describes a packet's headers.
type Traffic struct {
	Flow *Flow   `json:"flow,omitempty"`
	RoCE *RoCE   `json:"roce,omitempty"`
	PFC  []Pause `json:"pfc,omitzero"`
	// GlobalPause is the time in a frame that stops every priority. As in a Pause, none means resume.
	GlobalPause *uint16 `json:"global-pause-quanta,omitempty"`
}

// Flow is an IP packet's addressing.
type Flow struct {
	Source          string `json:"source"`
	Destination     string `json:"destination"`
	IPProtocol      uint8  `json:"ip-protocol"`
	SourcePort      uint16 `json:"source-port,omitempty"`
	DestinationPort uint16 `json:"destination-port,omitempty"`
	DSCP            uint8  `json:"dscp"`
	ECN             uint8  `json:"ecn"`
}

// RoCE is a RoCEv2 base transport header.
type RoCE struct {
	Opcode        uint8  `json:"opcode"`
	QueuePair     uint32 `json:"queue-pair"`
	PSN           uint32 `json:"psn"`
	CNP           bool   `json:"cnp"`
	OutOfSequence bool   `json:"out-of-sequence-nak"`
}

// Pause is one priority of a PFC frame. A quantum is 512 bit times; none means resume.
type Pause struct {
	Priority int    `json:"priority"`
	Quanta   uint16 `json:"quanta"`
}

type describer struct {
	decoder decoder
	// reportPorts are the UDP ports known to carry reports, where a datagram that does not decode is an error.
	reportPorts map[uint16]bool
}

func (d *describer) describe(number int, f frame) Packet {
	p := Packet{Number: number, Time: f.info.Timestamp.UTC(), Length: f.info.Length}
	if p.Time.Year() < 0 || p.Time.Year() > 9999 { // JSON cannot carry it
		p.Time = time.Time{}
	}
	d.describeFrame(f, &p, 0)
	return p
}

func (d *describer) describeFrame(f frame, p *Packet, mirrors int) {
	etherType, payload, err := stripLink(f)
	if err != nil {
		p.Protocol, p.Error = "unknown", err.Error()
		return
	}
	decoded := gopacket.NewPacket(payload, layers.EthernetType(etherType), gopacket.Default)
	if m, found := d.decoder.unwrapMirror(decoded); found && mirrors < maxMirrors {
		p.MirroredBy, p.MirroredTo, p.MirrorEncapsulation, p.MirrorSession = m.from, m.to, m.encapsulation, m.session
		d.describeFrame(m.frame, p, mirrors+1)
		return
	}
	var r report
	d.decoder.network(etherType, payload, &r, 0)
	p.Traffic = r.packet.describe()

	udp, _ := decoded.TransportLayer().(*layers.UDP)
	switch {
	case etherType == uint16(layers.EthernetTypeLinkLayerDiscovery):
		p.Protocol = "LLDP"
		p.LLDP, err = describeLLDP(decoded)
	case etherType == etherPTP:
		p.Protocol = "PTP"
		p.PTP, err = describePTP(payload)
	case udp != nil && (udp.DstPort == portPTPEvent || udp.DstPort == portPTPGeneral):
		p.Protocol = "PTP"
		p.PTP, err = describePTP(udp.Payload)
	case r.mode != modeXD:
		p.Protocol, p.Report = r.mode.String(), r.describeHops()
	case r.packet.isCNP():
		p.Protocol = "CNP"
	case r.packet.isRoCE:
		p.Protocol = "RoCEv2"
	case r.packet.isPFC:
		p.Protocol = "PFC"
	case r.packet.isGlobalPause:
		p.Protocol = "PAUSE"
	case udp != nil && d.describeReports(udp, p):
		p.Protocol = "INT report"
	default:
		p.Protocol = innermostLayer(etherType, payload, decoded)
	}
	if err != nil {
		p.Error = err.Error()
	}
}

// stripLink returns what follows a frame's link header and VLAN tags.
func stripLink(f frame) (etherType uint16, payload []byte, err error) {
	const linuxSLL2 = 276 & 0xff // gopacket keeps a link type in one byte
	var typeAt, length int
	switch f.link {
	case layers.LinkTypeEthernet:
		typeAt, length = 12, 14
	case layers.LinkTypeLinuxSLL:
		typeAt, length = 14, 16
	case linuxSLL2:
		typeAt, length = 0, 20
	case layers.LinkTypeRaw, layers.LinkTypeIPv4, layers.LinkTypeIPv6:
		if len(f.data) > 0 && f.data[0]>>4 == 6 {
			return etherIPv6, f.data, nil
		}
		return etherIPv4, f.data, nil
	default:
		return 0, nil, fmt.Errorf("link type %d is not Ethernet, Linux cooked or raw IP", f.link)
	}
	if len(f.data) < length {
		return 0, nil, fmt.Errorf("a frame of %d bytes ends inside its link header", len(f.data))
	}
	etherType, payload = stripVLANs(be16(f.data[typeAt:]), f.data[length:])
	return etherType, payload, nil
}

func innermostLayer(etherType uint16, payload []byte, decoded gopacket.Packet) string {
	const largestLength = 1500 // up to here IEEE 802.3 has a length in place of the type
	if etherType <= largestLength {
		decoded = gopacket.NewPacket(payload, layers.LayerTypeLLC, gopacket.Default)
	}
	name := fmt.Sprintf("EtherType 0x%04x", etherType)
	for _, layer := range decoded.Layers() {
		switch kind := layer.LayerType(); kind {
		case gopacket.LayerTypePayload, gopacket.LayerTypeDecodeFailure:
		case layers.LayerTypeCiscoDiscovery:
			return "CDP"
		case layers.LayerTypeICMPv6:
			return "ICMPv6"
		default:
			name = kind.String()
		}
	}
	return name
}

// Decode returns the reports in the payload of one UDP datagram. The zero settings suit the specifications' defaults.
func Decode(datagram []byte, settings Settings) ([]Report, error) {
	checked, err := settings.check()
	if err != nil {
		return nil, err
	}
	reports, _, err := checked.decoder.describeAll(datagram)
	return reports, err
}

// describeAll also says whether any report is about a packet or a switch.
func (d *decoder) describeAll(datagram []byte) (reports []Report, convincing bool, err error) {
	var r report
	rest, err := readOrigin(datagram, &r.origin)
	for err == nil && len(rest) > 0 {
		rest, err = d.next(rest, &r)
		if err == nil {
			reports = append(reports, r.describe())
			convincing = convincing || r.packet.isIP || r.packet.isPFC || r.version == 2 && r.hopCount > 0
		}
	}
	return reports, convincing, err
}

// describeReports reports whether a datagram holds reports. No port is assigned to them, so on an unknown one
// it must decode to the last byte and say something about a packet or a switch.
func (d *describer) describeReports(udp *layers.UDP, p *Packet) bool {
	reports, convincing, err := d.decoder.describeAll(udp.Payload)
	port := uint16(udp.DstPort)
	if !d.reportPorts[port] && (err != nil || !convincing) {
		return false
	}
	d.reportPorts[port] = true
	if len(reports) > 0 {
		p.Report, p.FurtherReports = reports[0], reports[1:]
	}
	if err != nil {
		p.Error = err.Error()
	}
	return true
}

func (r *report) describe() Report {
	described := r.describeHops()
	described.Header = &ReportHeader{
		Version: r.versionName(), Node: optional(r.node, r.nodeKnown), HardwareID: r.hardware, Sequence: r.sequence,
		Dropped: r.flags&flagDropped != 0, Congested: r.flags&flagCongested != 0,
		Tracked: r.flags&flagTracked != 0, Intermediate: r.flags&flagIntermediate != 0,
		DropReason: optional(r.dropReason, r.dropReasonKnown),
	}
	described.Inner = optional(r.packet.describe(), r.packet.isIP || r.packet.isPFC || r.packet.isGlobalPause)
	return described
}

func (r *report) describeHops() Report {
	described := Report{Mode: r.mode.String(), Hops: []Hop{}}
	if r.flaw != nil {
		described.Incomplete = r.flaw.Error()
	}
	for _, h := range r.path() {
		has := func(f field) bool { return h.has&f != 0 }
		described.Hops = append(described.Hops, Hop{
			Node:        optional(h.node, has(hasNode)),
			IngressPort: optional(h.ingressPort, has(hasPorts)),
			EgressPort:  optional(h.egressPort, has(hasPorts)),
			LatencyNS:   optional(h.latency, has(hasLatency)),
			Queue:       optional(h.queue, has(hasQueue)),
			QueueDepth:  optional(h.depth, has(hasDepth)),
			IngressTime: optional(h.ingressTime, has(hasIngressTime)),
			EgressTime:  optional(h.egressTime, has(hasEgressTime)),
			Utilisation: optional(h.utilisation, has(hasUtilisation)),
			Buffer:      optional(h.buffer, has(hasBuffer)),
			BufferDepth: optional(h.bufferDepth, has(hasBuffer)),
		})
	}
	return described
}

func (p *packet) describe() Traffic {
	t := Traffic{
		Flow: optional(Flow{p.source.String(), p.destination.String(), p.protocol, p.sourcePort, p.destinationPort, p.dscp, p.ecn}, p.isIP),
		RoCE: optional(RoCE{p.opcode, p.queuePair, p.serial, p.isCNP(), p.outOfSequence}, p.isRoCE),
	}
	t.GlobalPause = optional(p.globalQuanta, p.isGlobalPause)
	if p.isPFC {
		t.PFC = []Pause{}
		for _, priority := range priorities(p.pausedPriorities) {
			t.PFC = append(t.PFC, Pause{priority, p.pauseQuanta[priority]})
		}
	}
	return t
}

// priorities lists the set bits of a PFC enable vector.
func priorities(vector uint8) []int {
	set := []int{}
	for priority := range 8 {
		if vector>>priority&1 != 0 {
			set = append(set, priority)
		}
	}
	return set
}
