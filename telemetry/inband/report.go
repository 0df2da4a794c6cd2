package inband

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
)

// Errors are fixed values so that bad input allocates nothing either.
var (
	errShort      = errors.New("the report ends inside a header")
	errVersion    = errors.New("not Telemetry Report 0.5, 1.0 or 2.0")
	errLength     = errors.New("the report's lengths disagree with its content")
	errReportType = errors.New("unknown report type")
	errOversized  = errors.New("the datagram is longer than 9216 bytes")
	errStackShape = errors.New("the INT header's lengths disagree with its instructions")
	errStackCut   = errors.New("the packet was cut inside its INT stack, so the first hops are missing")
	errManyHops   = errors.New("more than 16 hops, so the first ones are left out")
	errHopSkipped = errors.New("a switch left its hop out (hop limit or MTU)")
	errSourceOnly = errors.New("the stack ends in source-only data of unknown length: set int.source-only-words")
	errIFALayout  = errors.New("an IFA layout that is not described (fragments, tail stamps, checksums or a namespace other than 1)")
)

const maxHops = 16

// field is a set of the values that a hop carries.
type field uint16

const (
	hasNode field = 1 << iota
	hasPorts
	hasLatency
	hasQueue
	hasDepth
	hasIngressTime
	hasEgressTime
	hasUtilisation
	hasBuffer
)

// hop is what one switch said about one packet. Latency is in nanoseconds; the rest is in the device's units.
type hop struct {
	ingressTime, egressTime uint64
	node                    uint32
	ingressPort, egressPort uint32
	latency                 uint32
	depth                   uint32
	utilisation             uint32
	bufferDepth             uint32
	has                     field
	queue, buffer           uint8
}

// mode says how a report's hops were gathered.
type mode uint8

const (
	modeXD mode = iota // postcards: the packet carries nothing
	modeMX
	modeMD
	modeIFA
)

func (m mode) String() string { return [...]string{"INT-XD", "INT-MX", "INT-MD", "IFA"}[m] }

// stacked reports whether the packet carried its own path.
func (m mode) stacked() bool { return m >= modeMD }

// The association flags, placed as in version 2.0.
const (
	flagDropped = 0x80 >> iota
	flagCongested
	flagTracked
	flagIntermediate
)

// origin is what the reports of one datagram share.
type origin struct {
	version   uint8 // the first nibble: 0 stands for 0.5
	hardware  uint8
	nodeKnown bool
	node      uint32
	sequence  uint32
}

// content is the part of a report that is cleared before each decoding.
type content struct {
	flags           uint8
	mode            mode
	dropReasonKnown bool
	dropReason      uint8
	hopCount        int
	flaw            error // why the hops are not the whole path
	packet          packet
}

// report is one decoded report. It is reused, and refers to none of the bytes that it came from.
type report struct {
	origin
	content
	hops [maxHops + 1]hop // a full stack and the reporter
}

// path returns the hops from first to last.
func (r *report) path() []hop { return r.hops[:r.hopCount] }

// decoder knows what marks INT in this network.
type decoder struct {
	byShape         bool
	udpPort         uint16
	dscp, dscpMask  uint8
	probeMarker     uint64
	ifaProtocol     uint8
	sourceOnlyBytes int
	latencyUnit     float64
}

func be16(b []byte) uint16 { return binary.BigEndian.Uint16(b) }
func be32(b []byte) uint32 { return binary.BigEndian.Uint32(b) }
func be64(b []byte) uint64 { return binary.BigEndian.Uint64(b) }

// readOrigin reads who sent a datagram and returns the bytes to give to next.
func readOrigin(b []byte, o *origin) ([]byte, error) {
	if len(b) < 12 {
		return nil, errShort
	}
	switch b[0] >> 4 {
	case 2:
		*o = origin{version: 2, hardware: uint8(be16(b) >> 6 & 0x3f), sequence: be32(b) & (1<<22 - 1), node: be32(b[4:]), nodeKnown: true}
		return b[8:], nil
	case 1:
		*o = origin{version: 1, hardware: b[3] & 0x3f, node: be32(b[4:]), nodeKnown: true, sequence: be32(b[8:])}
		return b, nil
	case 0:
		*o = origin{hardware: b[3] & 0x3f, sequence: be32(b[4:])}
		return b, nil
	}
	return nil, errVersion
}

// next decodes one report into r, whose origin is set, and returns the reports that follow it.
func (d *decoder) next(b []byte, r *report) (rest []byte, err error) {
	r.content = content{}
	switch r.version {
	case 2:
		return d.reportV2(b, r)
	case 1:
		return nil, d.reportV1(b, r)
	}
	return nil, d.reportV05(b, r)
}

// reportV2 follows Telemetry Report 2.0, "Individual Report Header".
func (d *decoder) reportV2(b []byte, r *report) (rest []byte, err error) {
	const innerOnly, withINT, toTheEnd = 0, 1, 0xff
	if len(b) < 4 {
		return nil, errShort
	}
	reportType, innerType, metadataLen := b[0]>>4, b[0]&0xf, 4*int(b[2])
	r.flags = b[3] & 0xf0
	body := b[4:]
	if b[1] != toTheEnd {
		length := 4 * int(b[1])
		if length > len(body) {
			return nil, errLength
		}
		body, rest = body[:length], body[length:]
	}

	own := hop{node: r.node, has: hasNode}
	switch reportType {
	case innerOnly:
	case withINT:
		if len(body) < 8+metadataLen {
			return rest, errLength
		}
		items := be16(body) &^ itemNode // reserved here: the group header names the node
		size := itemBytes(items, 2)
		if size > metadataLen {
			return rest, errLength
		}
		d.readItems(body[8:], items, 2, &own)
		if items&itemLast != 0 {
			r.readDrop(body[8+size-4:], &own)
		}
		body = body[8+metadataLen:]
	default:
		return rest, errReportType
	}

	switch innerType {
	case 0, 2: // nothing, or domain-specific data
	case 1:
		err = d.innerTLVs(body, r)
	case 3:
		d.ethernet(body, r, 0)
	case 4, 5:
		d.ip(body, r, 0)
	default:
		err = errReportType
	}
	if reportType == withINT {
		r.addReporter(&own)
	}
	return rest, err
}

// innerTLVs decodes the first packet among a report's TLVs.
func (d *decoder) innerTLVs(b []byte, r *report) error {
	for len(b) >= 4 {
		end := 4 + 4*int(b[1])
		if end > len(b) {
			return errLength
		}
		switch b[0] >> 4 {
		case 1:
			d.ethernet(b[4:end], r, 0)
			return nil
		case 2, 3:
			d.ip(b[4:end], r, 0)
			return nil
		}
		b = b[end:]
	}
	return nil
}

// reportV1 follows Telemetry Report 1.0, "Telemetry Report Header".
func (d *decoder) reportV1(b []byte, r *report) error {
	first := be32(b)
	length, innerType, items := 4*int(b[0]&0xf), first>>21&7, uint8(first>>15&0x3f)
	if length < 16+4*bits.OnesCount8(items) || length > len(b) {
		return errLength
	}
	if innerType > 2 {
		return errReportType
	}
	r.flags = uint8(first>>1) & (flagDropped | flagCongested | flagTracked)
	own := hop{node: r.node, ingressTime: uint64(be32(b[12:])), has: hasNode | hasIngressTime}
	word := b[16:length]
	for bit := range 6 {
		if items&(0x20>>bit) == 0 {
			continue
		}
		if item := [...]uint16{itemPorts, itemLatency, itemQueue, itemEgressTime, itemLast, itemUtilisation}[bit]; item == itemLast {
			r.readDrop(word, &own)
		} else {
			d.readItems(word, item, 1, &own)
		}
		word = word[4:]
	}
	if innerType == 0 {
		d.ethernet(b[length:], r, 0)
	} else {
		d.ip(b[length:], r, 0)
	}
	r.addReporter(&own)
	return nil
}

// reportV05 follows Telemetry Report 0.5: a fixed header, then a drop or a switch-local header, then a frame.
func (d *decoder) reportV05(b []byte, r *report) error {
	const frameOnly, dropHeader, localHeader = 0, 1, 2
	kind := b[0] & 0xf
	if kind > localHeader {
		return errReportType
	}
	length := [...]int{12, 24, 28}[kind]
	if len(b) < length {
		return errShort
	}
	r.flags = b[1] & (flagDropped | flagCongested | flagTracked)
	d.ethernet(b[length:], r, 0)
	if kind == frameOnly {
		return nil
	}
	own := hop{ingressTime: uint64(be32(b[8:])), has: hasIngressTime}
	if kind == dropHeader {
		d.readItems(b[12:], itemNode|itemPorts, 0, &own)
		r.readDrop(b[20:], &own)
	} else {
		d.readItems(b[12:], itemNode|itemPorts|itemQueue|itemEgressTime, 0, &own)
	}
	r.node, r.nodeKnown = own.node, own.has&hasNode != 0
	r.addReporter(&own)
	return nil
}

func (r *report) readDrop(word []byte, own *hop) {
	own.queue = word[0]
	own.has |= hasQueue
	r.dropReason, r.dropReasonKnown = word[1], true
}

// addReporter ends the path with the reporting switch, which may already have put itself in the stack.
func (r *report) addReporter(own *hop) {
	if r.hopCount > 0 {
		if last := &r.hops[r.hopCount-1]; last.has&hasNode != 0 && last.node == own.node {
			last.fillFrom(own)
			return
		}
	}
	r.hops[r.hopCount] = *own
	r.hopCount++
}

func (h *hop) fillFrom(other *hop) {
	missing := other.has &^ h.has
	if missing&hasPorts != 0 {
		h.ingressPort, h.egressPort = other.ingressPort, other.egressPort
	}
	if missing&hasLatency != 0 {
		h.latency = other.latency
	}
	if missing&hasQueue != 0 {
		h.queue = other.queue
	}
	if missing&hasDepth != 0 {
		h.depth = other.depth
	}
	if missing&hasIngressTime != 0 {
		h.ingressTime = other.ingressTime
	}
	if missing&hasEgressTime != 0 {
		h.egressTime = other.egressTime
	}
	if missing&hasUtilisation != 0 {
		h.utilisation = other.utilisation
	}
	if missing&hasBuffer != 0 {
		h.buffer, h.bufferDepth = other.buffer, other.bufferDepth
	}
	h.has |= missing
}

// saturate keeps a latency in 32 bits: 4.29 s stands for anything longer.
func saturate(nanoseconds uint64) uint32 { return uint32(min(nanoseconds, math.MaxUint32)) }
