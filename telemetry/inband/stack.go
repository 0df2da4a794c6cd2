package inband

import (
	"math"
	"math/bits"
)

// The instruction bitmap of INT 2.1, "INT-MD Metadata Header Format".
const (
	itemNode uint16 = 0x8000 >> iota
	itemPorts
	itemLatency
	itemQueue
	itemIngressTime
	itemEgressTime
	itemWidePorts // in 0.5: one word of congestion status
	itemUtilisation
	itemBuffer
	itemLast uint16 = 1 // in a stack the checksum complement, in a report the drop reason
)

const (
	typeMD      = 1
	typeMX      = 3
	unavailable = math.MaxUint32
)

// itemBytes returns the size of a bitmap's items in a version of INT.
func itemBytes(items uint16, version uint8) int {
	var doubleWords uint16
	switch version {
	case 2:
		doubleWords = itemIngressTime | itemEgressTime | itemWidePorts
	case 1:
		doubleWords = itemWidePorts
	}
	return 4 * (bits.OnesCount16(items) + bits.OnesCount16(items&doubleWords))
}

// readItems adds a bitmap's items to h. The caller has checked that b holds them.
func (d *decoder) readItems(b []byte, items uint16, version uint8, h *hop) {
	at, has := 0, h.has
	if items&itemNode != 0 {
		if word := be32(b); word != unavailable {
			h.node, has = word, has|hasNode
		}
		at += 4
	}
	if items&itemPorts != 0 {
		if word := be32(b[at:]); word != unavailable {
			h.ingressPort, h.egressPort, has = word>>16, word&0xffff, has|hasPorts
		}
		at += 4
	}
	if items&itemLatency != 0 {
		if word := be32(b[at:]); word != unavailable {
			h.latency, has = d.nanoseconds(uint64(word)), has|hasLatency
		}
		at += 4
	}
	if items&itemQueue != 0 {
		if word := be32(b[at:]); word != unavailable {
			h.queue, h.depth, has = uint8(word>>24), word&0xffffff, has|hasQueue|hasDepth
		}
		at += 4
	}
	h.has = has
	if items&(itemIngressTime|itemEgressTime) != 0 {
		at += d.readTimes(b[at:], items, version, h)
	}
	if items&itemWidePorts != 0 {
		if version > 0 && h.has&hasPorts == 0 && be64(b[at:]) != math.MaxUint64 {
			h.ingressPort, h.egressPort, h.has = be32(b[at:]), be32(b[at+4:]), h.has|hasPorts
		}
		at += itemBytes(itemWidePorts, version)
	}
	if items&itemUtilisation != 0 {
		if word := be32(b[at:]); word != unavailable {
			h.utilisation, h.has = word, h.has|hasUtilisation
		}
		at += 4
	}
	if items&itemBuffer != 0 && version == 2 {
		if word := be32(b[at:]); word != unavailable {
			h.buffer, h.bufferDepth, h.has = uint8(word>>24), word&0xffffff, h.has|hasBuffer
		}
	}
}

// readTimes reads the time stamps, takes a missing latency from them, and returns their size.
func (d *decoder) readTimes(b []byte, items uint16, version uint8, h *hop) int {
	at := 0
	read := func(into *uint64, known field) {
		stamp, allOnes, size := uint64(be32(b[at:])), uint64(unavailable), 4
		if version == 2 {
			stamp, allOnes, size = be64(b[at:]), math.MaxUint64, 8
		}
		if stamp != allOnes {
			*into, h.has = stamp, h.has|known
		}
		at += size
	}
	if items&itemIngressTime != 0 {
		read(&h.ingressTime, hasIngressTime)
	}
	if items&itemEgressTime != 0 {
		read(&h.egressTime, hasEgressTime)
	}
	if h.has&(hasLatency|hasIngressTime|hasEgressTime) == hasIngressTime|hasEgressTime {
		elapsed := h.egressTime - h.ingressTime
		if version < 2 {
			elapsed &= math.MaxUint32 // 32-bit clocks wrap every 4.29 s
		}
		if int64(elapsed) >= 0 {
			h.latency, h.has = d.nanoseconds(uint64(saturate(elapsed))), h.has|hasLatency
		}
	}
	return at
}

func (d *decoder) nanoseconds(units uint64) uint32 {
	if d.latencyUnit == 1 {
		return uint32(units)
	}
	return saturate(uint64(float64(units) * d.latencyUnit))
}

// shim is what the INT shim after TCP or UDP says about the rest of the packet.
type shim struct {
	length   int    // of everything that INT inserted
	port     uint16 // the original destination port, if INT replaced it
	protocol uint8  // the protocol whose header follows, if INT brought a UDP header of its own
}

// transportShim decodes INT at the start of a TCP or UDP payload. It reports false if there is none.
func (d *decoder) transportShim(b []byte, r *report) (shim, bool) {
	if len(b) < 12 {
		return shim{}, false
	}
	if b[0] == typeMD { // before 2.0 the type fills a byte
		return d.oldShim(b, r)
	}
	s := shim{length: 4 + 4*int(b[1])}
	switch b[0] >> 2 & 3 { // the next protocol type; the reserved bits after it are to be ignored
	case 0:
	case 1:
		s.port = be16(b[2:])
	case 2:
		s.protocol = b[3]
	default:
		return shim{}, false
	}
	return s, d.header(b[0]>>4, b[4:], s.length-4, r)
}

// header decodes an INT 2.x header and its stack, which claim length bytes of b.
func (d *decoder) header(kind uint8, b []byte, length int, r *report) bool {
	const headerLen, skipped = 12, 0x06 // the E and M bits
	if len(b) < headerLen || length < headerLen || b[0]>>4 != 2 {
		return false
	}
	if kind == typeMX {
		if r.mode != modeMD { // of two headers in a packet, the one with hops says more
			r.mode = modeMX
		}
		return true
	}
	if kind != typeMD {
		return false
	}
	hopLen, items, stackLen := 4*int(b[2]&0x1f), be16(b[4:]), length-headerLen
	itemsLen := itemBytes(items, 2)
	if hopLen == 0 || hopLen < itemsLen {
		return d.misshapen(r)
	}
	if domain, domainItems := be16(b[6:]), be16(b[8:]); domainItems != 0 {
		switch {
		case d.sourceOnlyBytes > 0:
			stackLen -= d.sourceOnlyBytes
		case domain == 0x5453 && domainItems == 0x8000: // the one domain that INT 2.1 spells out: a padded MAC address
			stackLen -= 8
		case hopLen == itemsLen && stackLen%hopLen == 0: // the domain's data would pass for hops
			r.mode, r.flaw = modeMD, errSourceOnly
			return true
		default:
			stackLen -= stackLen % hopLen
		}
	}
	if !d.stack(b[headerLen:], stackLen, hopLen, items, 2, r) {
		return false
	}
	if b[0]&skipped != 0 {
		r.flaw = errHopSkipped
	}
	return true
}

// oldShim decodes INT 1.0 and 0.5, whose length counts the shim, and in 0.5 a tail too.
func (d *decoder) oldShim(b []byte, r *report) (shim, bool) {
	s := shim{length: 4 * int(b[2])}
	version, items := b[4]>>4, be16(b[8:])
	hopLen, stackLen, skipped := 4*int(b[6]&0x1f), s.length-12, b[4]&1 != 0 || b[5]&0x80 != 0
	if version > 1 {
		return shim{}, false
	}
	if version == 0 {
		hopLen, stackLen, skipped = 4*int(b[5]&0x1f), s.length-16, b[4]&1 != 0
		if stackLen != hopLen*int(b[7]) {
			return shim{}, d.misshapen(r)
		}
	}
	if hopLen == 0 || hopLen != itemBytes(items, version) {
		return shim{}, d.misshapen(r)
	}
	stackLen -= stackLen % hopLen // the worked example of 1.0 claims a word more than its hops
	if !d.stack(b[12:], stackLen, hopLen, items, version, r) {
		return shim{}, false
	}
	if skipped {
		r.flaw = errHopSkipped
	}
	if version == 0 && s.length <= len(b) {
		s.port = be16(b[s.length-3:])
	}
	return s, true
}

// stack decodes hops, which come newest first, into path order.
func (d *decoder) stack(b []byte, stackLen, hopLen int, items uint16, version uint8, r *report) bool {
	count := int(int32(stackLen) / int32(hopLen))
	if stackLen < 0 || count*hopLen != stackLen {
		return d.misshapen(r)
	}
	hops := r.beginStack(modeMD, count, hopLen, len(b))
	for i := range hops {
		hops[i] = hop{}
		d.readItems(b[(len(hops)-1-i)*hopLen:], items, version, &hops[i])
	}
	return true
}

// beginStack returns room for as many of count hops as the packet and the report hold.
func (r *report) beginStack(m mode, count, hopLen, available int) []hop {
	if count*hopLen > available {
		count, r.flaw = available/hopLen, errStackCut
	}
	if count > maxHops {
		count, r.flaw = maxHops, errManyHops
	}
	r.mode, r.hopCount = m, count
	return r.hops[:count]
}

// misshapen notes a broken INT header. Without configured marks it is just a payload that began like one.
func (d *decoder) misshapen(r *report) bool {
	if !d.byShape {
		r.flaw = errStackShape
	}
	return false
}

// ifa decodes IFA 2.0 (draft-kumar-ippm-ifa): its header, the original TCP or UDP header, a metadata header, hops.
// The layout is that of a public dissector for Trident 3 and has been checked against no device.
func (d *decoder) ifa(b []byte, r *report) {
	const otherLayout, hopLen = 0x19, 32 // the MF, TS and C bits
	if len(b) < 4 || b[0]>>4 != 2 {
		return
	}
	p := &r.packet
	p.protocol = b[1]
	payload, ok := p.readPorts(b[4:])
	r.mode = modeIFA
	switch {
	case b[2]&otherLayout != 0:
		r.flaw = errIFALayout
		return
	case !ok || len(payload) < 4:
		r.flaw = errStackCut
		return
	}
	stack, stackLen := payload[4:], 4*int(payload[3])
	if stackLen%hopLen != 0 {
		r.flaw = errIFALayout
		return
	}
	hops := r.beginStack(modeIFA, stackLen/hopLen, hopLen, len(stack))
	for i := range hops {
		entry := stack[(len(hops)-1-i)*hopLen:]
		if entry[0]>>4 != 1 {
			r.hopCount, r.flaw = 0, errIFALayout
			return
		}
		hops[i] = hop{
			node:        be32(entry) >> 8 & 0xfffff,
			queue:       uint8(be32(entry[4:]) >> 20 & 0x3f),
			egressPort:  uint32(be16(entry[8:])),
			ingressPort: uint32(be16(entry[10:])),
			ingressTime: uint64(be32(entry[4:])&0xfffff)*1e9 + uint64(be32(entry[12:])),
			latency:     be32(entry[16:]),
			has:         hasNode | hasQueue | hasPorts | hasIngressTime | hasLatency,
		}
	}
	if p.protocol == protocolUDP && p.destinationPort == portRoCE {
		p.readRoCE(skip(stack, stackLen))
	}
}
