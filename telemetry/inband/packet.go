package inband

import (
	"encoding/binary"
	"net/netip"
)

const (
	etherIPv4     = 0x0800
	etherIPv6     = 0x86dd
	etherVLAN     = 0x8100
	etherQinQ     = 0x88a8
	etherControl  = 0x8808
	etherBridging = 0x6558

	protocolTCP = 6
	protocolUDP = 17
	protocolGRE = 47

	portVXLAN    = 4789
	portVXLANGPE = 4790
	portRoCE     = 4791
	portGeneve   = 6081

	opcodeAcknowledge = 0x11
	opcodeCNP         = 0x81
	ecnCongested      = 3

	maxTunnels = 3
)

// address is an IPv6 address, or an IPv4 address mapped into one, in a form that is quick to hash.
type address struct{ high, low uint64 }

func address4(b []byte) address { return address{low: 0xffff<<32 | uint64(be32(b))} }
func address6(b []byte) address { return address{be64(b), be64(b[8:])} }

func (a address) String() string {
	var b [16]byte
	binary.BigEndian.PutUint64(b[:], a.high)
	binary.BigEndian.PutUint64(b[8:], a.low)
	return netip.AddrFrom16(b).Unmap().String()
}

// packet is the traffic that a report is about. Inside a tunnel it is the innermost packet.
type packet struct {
	source, destination         address
	sourcePort, destinationPort uint16
	id                          uint16 // IPv4 identification
	serial                      uint32 // the PSN, TCP sequence number or UDP checksum: with id, it tells a flow's packets apart
	queuePair                   uint32
	protocol, dscp, ecn         uint8
	ttl                         uint8 // of the outermost header, which is the one that switches lower
	opcode                      uint8
	isIP, isRoCE, isPFC         bool
	isGlobalPause               bool
	globalQuanta                uint16
	outOfSequence               bool
	pausedPriorities            uint8
	pauseQuanta                 [8]uint16
}

func (p *packet) isCNP() bool { return p.isRoCE && p.opcode == opcodeCNP }

// skip drops n bytes. Reports carry only the start of a packet, so running out is no error.
func skip(b []byte, n int) []byte { return b[min(n, len(b)):] }

func (d *decoder) ethernet(b []byte, r *report, tunnels int) {
	if len(b) >= 14 {
		d.network(be16(b[12:]), b[14:], r, tunnels)
	}
}

func stripVLANs(etherType uint16, b []byte) (uint16, []byte) {
	for (etherType == etherVLAN || etherType == etherQinQ) && len(b) >= 4 {
		etherType, b = be16(b[2:]), b[4:]
	}
	return etherType, b
}

func (d *decoder) network(etherType uint16, b []byte, r *report, tunnels int) {
	etherType, b = stripVLANs(etherType, b)
	switch etherType {
	case etherIPv4, etherIPv6:
		d.ip(b, r, tunnels)
	case etherControl:
		r.packet.readPFC(b)
	}
}

func (d *decoder) ip(b []byte, r *report, tunnels int) {
	p := &r.packet
	var class, ttl uint8
	switch {
	case len(b) >= 20 && b[0]>>4 == 4 && b[0]&0xf >= 5:
		p.source, p.destination, p.id = address4(b[12:]), address4(b[16:]), be16(b[4:])
		p.protocol, class, ttl = b[9], b[1], b[8]
		if laterFragment := be16(b[6:])&0x1fff != 0; laterFragment {
			b = nil
		} else {
			b = skip(b, 4*int(b[0]&0xf))
		}
	case len(b) >= 40 && b[0]>>4 == 6:
		const hopByHop, routing, destinationOptions = 0, 43, 60
		p.source, p.destination, p.id = address6(b[8:]), address6(b[24:]), 0
		p.protocol, class, ttl = b[6], uint8(be16(b)>>4), b[7]
		b = b[40:]
		for (p.protocol == hopByHop || p.protocol == routing || p.protocol == destinationOptions) && len(b) >= 8 {
			p.protocol, b = b[0], skip(b, 8+8*int(b[1]))
		}
	default:
		return
	}
	p.isIP, p.dscp, p.ecn, p.sourcePort, p.destinationPort = true, class>>2, class&3, 0, 0
	if tunnels == 0 {
		p.ttl = ttl
	}
	switch p.protocol {
	case protocolUDP, protocolTCP:
		d.transport(b, r, tunnels)
	case protocolGRE:
		d.gre(b, r, tunnels)
	case d.ifaProtocol:
		d.ifa(b, r)
	}
}

// readPorts reads the TCP or UDP header that p.protocol announces, and returns its payload.
func (p *packet) readPorts(b []byte) (payload []byte, ok bool) {
	switch {
	case p.protocol == protocolUDP && len(b) >= 8:
		p.serial, payload = uint32(be16(b[6:])), b[8:]
	case p.protocol == protocolTCP && len(b) >= 20:
		p.serial, payload = be32(b[4:]), skip(b, max(20, 4*int(b[12]>>4)))
	default:
		p.sourcePort, p.destinationPort = 0, 0
		return nil, false
	}
	p.sourcePort, p.destinationPort = be16(b), be16(b[2:])
	return payload, true
}

func (d *decoder) transport(b []byte, r *report, tunnels int) {
	p := &r.packet
	payload, ok := p.readPorts(b)
	if !ok {
		return
	}
	if at, marked := d.marked(p, payload); marked && r.mode == modeXD {
		if s, found := d.transportShim(payload[at:], r); found {
			payload = skip(payload, at+s.length)
			if s.port != 0 {
				p.destinationPort = s.port
			}
			if s.protocol != 0 {
				p.protocol = s.protocol
				payload, _ = p.readPorts(payload)
			}
		}
	}
	if p.protocol != protocolUDP {
		return
	}
	switch p.destinationPort {
	case portRoCE:
		p.readRoCE(payload)
	case portVXLAN:
		d.tunnelled(etherBridging, skip(payload, 8), r, tunnels)
	case portVXLANGPE:
		d.vxlanGPE(payload, r, tunnels)
	case portGeneve:
		d.geneve(payload, r, tunnels)
	}
}

// marked reports whether INT may follow the transport header, and how far into the payload.
func (d *decoder) marked(p *packet, payload []byte) (at int, marked bool) {
	isUDP := p.protocol == protocolUDP
	switch {
	case d.byShape:
		// These ports promise a header of their own, which must never be mistaken for a shim.
		port := p.destinationPort
		return 0, !isUDP || port != portRoCE && port != portVXLAN && port != portVXLANGPE && port != portGeneve
	case d.probeMarker != 0 && len(payload) >= 8 && be64(payload) == d.probeMarker:
		return 8, true
	}
	return 0, isUDP && d.udpPort != 0 && p.destinationPort == d.udpPort || d.dscpMask != 0 && p.dscp&d.dscpMask == d.dscp
}

// readRoCE reads the InfiniBand base transport header.
func (p *packet) readRoCE(b []byte) {
	const sequenceErrorNAK = 0x60
	if len(b) < 12 {
		return
	}
	p.isRoCE, p.opcode, p.queuePair, p.serial = true, b[0], be32(b[4:])&0xffffff, be32(b[8:])&0xffffff
	p.outOfSequence = p.opcode == opcodeAcknowledge && len(b) > 12 && b[12] == sequenceErrorNAK
}

// readPFC reads a MAC control frame: the PFC of IEEE 802.1Qbb, or the global pause of IEEE 802.3, annex 31B.
func (p *packet) readPFC(b []byte) {
	const opcodePause, opcodePFC = 0x0001, 0x0101
	if len(b) >= 4 && be16(b) == opcodePause {
		p.isGlobalPause, p.globalQuanta = true, be16(b[2:])
	}
	if len(b) < 20 || be16(b) != opcodePFC {
		return
	}
	p.isPFC, p.pausedPriorities = true, b[3]
	for priority := range p.pauseQuanta {
		p.pauseQuanta[priority] = be16(b[4+2*priority:])
	}
}

func (d *decoder) tunnelled(etherType uint16, b []byte, r *report, tunnels int) {
	switch {
	case tunnels == maxTunnels:
	case etherType == etherBridging:
		d.ethernet(b, r, tunnels+1)
	default:
		d.network(etherType, b, r, tunnels+1)
	}
}

// gre takes an unknown protocol type for INT if a shim follows, since INT was never assigned one.
func (d *decoder) gre(b []byte, r *report, tunnels int) {
	if len(b) < 4 {
		return
	}
	etherType, length := be16(b[2:]), 4
	for _, optionalWord := range [...]uint8{0x80, 0x20, 0x10} { // checksum, key, sequence number
		if b[0]&optionalWord != 0 {
			length += 4
		}
	}
	b = skip(b, length)
	known := etherType == etherIPv4 || etherType == etherIPv6 || etherType == etherBridging
	if !known && len(b) >= 4 && d.header(b[0]>>4, b[4:], 4*int(b[1]), r) {
		etherType, b = be16(b[2:]), skip(b, 4+4*int(b[1]))
	}
	d.tunnelled(etherType, b, r, tunnels)
}

func (d *decoder) vxlanGPE(b []byte, r *report, tunnels int) {
	const nextIPv4, nextIPv6, nextEthernet, firstShim, nextINT = 1, 2, 3, 0x80, 0x82
	if len(b) < 12 {
		return
	}
	next, b := b[3], b[8:]
	// Every shim gives its length and what follows it, so one of another type can be passed (INT 2.1, "INT over VXLAN GPE").
	for next >= firstShim && len(b) >= 4 {
		length := 4 * int(b[1])
		if next == nextINT {
			d.header(b[0]>>4, b[4:], length, r)
		}
		next, b = b[3], skip(b, 4+length)
	}
	switch next {
	case nextIPv4, nextIPv6:
		d.tunnelled(etherIPv4, b, r, tunnels)
	case nextEthernet:
		d.tunnelled(etherBridging, b, r, tunnels)
	}
}

func (d *decoder) geneve(b []byte, r *report, tunnels int) {
	const classINT = 0x0103
	if len(b) < 8 {
		return
	}
	at := 8
	for end := 8 + 4*int(b[0]&0x3f); at < end && at+4 <= len(b); {
		length := 4 * int(b[at+3]&0x1f)
		if be16(b[at:]) == classINT {
			d.header(b[at+2]&0x7f, b[at+4:], length, r)
		}
		at += 4 + length
	}
	d.tunnelled(be16(b[2:]), skip(b, at), r, tunnels)
}
