package inband

import (
	"math/rand/v2"
	"net/netip"
	"sync"
	"time"
)

// Table sizes. With the receiver's buffers they come to under 4 MiB.
const (
	hopSlots       = 2048
	pathSlots      = 512
	queuePairSlots = 2048
	dropSlots      = 512
	senderSlots    = 1024
)

// absent stands for a port, queue or drop reason that a report did not give.
const absent = -1

// place is a switch's egress queue.
type place struct {
	node  uint32
	queue int16
	port  int64
}

func (h *hop) place() place {
	p := place{node: h.node, port: absent, queue: absent}
	if h.has&hasPorts != 0 {
		p.port = int64(h.egressPort)
	}
	if h.has&hasQueue != 0 {
		p.queue = int16(h.queue)
	}
	return p
}

func (p place) hash(seed uint64) uint64 {
	return mix(mix(seed, uint64(p.node)<<16|uint64(uint16(p.queue))), uint64(p.port))
}

type hopStats struct {
	reports, congested          uint64
	depth, latency, utilisation gauge
	latencies                   histogram
	place                       place
}

type pathStats struct {
	packets   uint64
	latencies histogram
	nodes     [maxHops + 1]uint32
	length    int
}

type queuePairStats struct {
	reports, cnps, ecnMarked, outOfSequence, drops uint64
	latencies                                      histogram
	source, destination                            address
	number                                         uint32
}

type dropStats struct {
	place  place
	reason int16
	count  uint64
}

type senderStats struct {
	datagrams, skipped, late uint64
	sequence                 sequence
	origin                   origin
	address                  netip.Addr
}

// Aggregator turns report datagrams into statistics, in memory that is fixed when it is made. It is safe for concurrent use.
type Aggregator struct {
	config config
	start  time.Time
	seed   uint64

	mu         sync.Mutex
	report     report
	totals     Totals
	lastError  error
	lastDenied netip.Addr
	hops       table[hopStats]
	paths      table[pathStats]
	queuePairs table[queuePairStats]
	drops      table[dropStats]
	senders    table[senderStats]
	postcards  postcards
}

// NewAggregator makes an aggregator with no socket; Listen makes one with.
func NewAggregator(settings Settings) (*Aggregator, error) {
	c, err := settings.check()
	if err != nil {
		return nil, err
	}
	return &Aggregator{
		config:     c,
		start:      time.Now(),
		seed:       rand.Uint64(),
		hops:       newTable[hopStats](hopSlots),
		paths:      newTable[pathStats](pathSlots),
		queuePairs: newTable[queuePairStats](queuePairSlots),
		drops:      newTable[dropStats](dropSlots),
		senders:    newTable[senderStats](senderSlots),
	}, nil
}

// Add takes one datagram. One that is malformed, or comes from outside the configured sources, is only counted.
func (a *Aggregator) Add(from netip.Addr, datagram []byte) {
	now := a.lock()
	defer a.mu.Unlock()
	a.add(from.Unmap().WithZone(""), datagram, now)
}

// lock takes the lock, brings the statistics up to date and returns the time.
func (a *Aggregator) lock() time.Duration {
	a.mu.Lock()
	now := time.Since(a.start)
	a.finishJourneys(now)
	return now
}

func (a *Aggregator) accepts(from netip.Addr) bool {
	for i := range a.config.sources {
		if a.config.sources[i].Contains(from) {
			return true
		}
	}
	return false
}

func (a *Aggregator) add(from netip.Addr, datagram []byte, now time.Duration) {
	a.totals.Datagrams++
	if !a.accepts(from) {
		a.totals.Denied++
		a.lastDenied = from
		return
	}
	r := &a.report
	rest, err := readOrigin(datagram, &r.origin)
	if len(datagram) > maxDatagram {
		err = errOversized
	}
	if err != nil {
		a.malformed(err)
		return
	}
	understood := false
	for len(rest) > 0 {
		if rest, err = a.config.decoder.next(rest, r); err != nil {
			a.malformed(err)
			continue
		}
		understood = true
		a.addReport(r, now)
	}
	if understood { // the sequence number of junk would only invent losses
		a.addSender(from, &r.origin, now)
	}
}

func (a *Aggregator) malformed(err error) {
	a.totals.Malformed++
	a.lastError = err
}

func (a *Aggregator) addSender(from netip.Addr, o *origin, now time.Duration) {
	key, width := mix(a.seed, uint64(o.version)<<8|uint64(o.hardware)), uint8(32)
	if o.version == 0 { // 0.5 does not always name its switch
		raw := from.As16()
		key = mix(mix(key, be64(raw[:])), be64(raw[8:]))
	} else {
		key = mix(key, uint64(o.node))
	}
	if o.version == 2 {
		width = 22
	}
	s, _ := a.senders.touch(key, now)
	if s == nil {
		return
	}
	if s.address != from || o.nodeKnown && !s.origin.nodeKnown {
		s.address, s.origin = from, *o
	}
	s.datagrams++
	skipped, late := s.sequence.add(o.sequence, width)
	s.skipped += uint64(skipped)
	a.totals.Skipped += uint64(skipped)
	if late {
		s.late++
		a.totals.Late++
	}
}

func (a *Aggregator) addReport(r *report, now time.Duration) {
	a.totals.Reports++
	if r.flaw != nil {
		a.totals.Incomplete++
		a.lastError = r.flaw
	}
	hops := r.path()
	var last *hopStats
	for i := range hops {
		last = a.addHop(&hops[i], now)
	}
	if r.flags&flagCongested != 0 && last != nil {
		last.congested++
	}
	dropped := r.flags&flagDropped != 0
	if dropped {
		a.addDrop(r, now)
	}
	if r.packet.isPFC {
		a.totals.PFCFrames++
	}
	var queuePair *queuePairStats
	if r.packet.isRoCE {
		queuePair = a.addQueuePair(&r.packet, dropped, now)
	}
	switch {
	case len(hops) == 0 || r.flaw != nil:
	case !r.mode.stacked():
		a.addPostcard(r, now)
	case !dropped && r.flags&flagIntermediate == 0:
		a.addPath(hops, queuePair, now)
	}
}

func (a *Aggregator) addHop(h *hop, now time.Duration) *hopStats {
	if h.has&hasNode == 0 {
		return nil
	}
	where := h.place()
	s, fresh := a.hops.touch(where.hash(a.seed), now)
	if s == nil {
		return nil
	}
	if fresh {
		s.place = where
	}
	s.reports++
	if h.has&hasDepth != 0 {
		s.depth.add(h.depth, now)
	}
	if h.has&hasLatency != 0 {
		s.latency.add(h.latency, now)
		s.latencies.add(h.latency, now)
	}
	if h.has&hasUtilisation != 0 {
		s.utilisation.add(h.utilisation, now)
	}
	return s
}

func (a *Aggregator) addDrop(r *report, now time.Duration) {
	a.totals.Drops++
	where, known := place{node: r.node, port: absent, queue: absent}, r.nodeKnown
	if r.hopCount > 0 {
		// Only the reporter dropped the packet, and it need not be in the stack.
		if last := &r.hops[r.hopCount-1]; last.has&hasNode != 0 && (!known || last.node == r.node) {
			where, known = last.place(), true
		}
	}
	if !known {
		return
	}
	reason := int16(absent)
	if r.dropReasonKnown {
		reason = int16(r.dropReason)
	}
	if s, _ := a.drops.touch(mix(where.hash(a.seed), uint64(reason)), now); s != nil {
		s.place, s.reason = where, reason
		s.count++
	}
}

func (p *packet) hashAddresses(seed uint64) uint64 {
	return mix(mix(mix(mix(seed, p.source.high), p.source.low), p.destination.high), p.destination.low)
}

func (a *Aggregator) queuePairKey(p *packet) uint64 {
	return mix(p.hashAddresses(a.seed), uint64(p.queuePair))
}

func (a *Aggregator) addQueuePair(p *packet, dropped bool, now time.Duration) *queuePairStats {
	if p.isCNP() {
		a.totals.CNPs++
	}
	s, fresh := a.queuePairs.touch(a.queuePairKey(p), now)
	if s == nil {
		return nil
	}
	if fresh {
		s.source, s.destination, s.number = p.source, p.destination, p.queuePair
	}
	s.reports++
	if p.isCNP() {
		s.cnps++
	}
	if p.ecn == ecnCongested {
		s.ecnMarked++
	}
	if p.outOfSequence {
		s.outOfSequence++
	}
	if dropped {
		s.drops++
	}
	return s
}

// addPath counts a packet that crossed hops. Its latency is their sum, if every one of them gave its own.
func (a *Aggregator) addPath(hops []hop, queuePair *queuePairStats, now time.Duration) {
	key, common, latency := a.seed, hasNode|hasLatency, uint64(0)
	for i := range hops {
		key = mix(key, uint64(hops[i].node))
		common &= hops[i].has
		latency += uint64(hops[i].latency)
	}
	timed := common&hasLatency != 0
	if timed && queuePair != nil {
		queuePair.latencies.add(saturate(latency), now)
	}
	if common&hasNode == 0 {
		return
	}
	s, fresh := a.paths.touch(key, now)
	if s == nil {
		return
	}
	if fresh {
		s.length = len(hops)
		for i := range hops {
			s.nodes[i] = hops[i].node
		}
	}
	s.packets++
	if timed {
		s.latencies.add(saturate(latency), now)
	}
}
