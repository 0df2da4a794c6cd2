package inband

import (
	"math/rand/v2"
	"net/netip"
	"sync"
	"time"
)

// maxDatagram is SONiC's largest MTU.
const maxDatagram = 9216

// Table sizes. With the receiver's buffers they come to under 4 MiB.
const (
	hopSlots       = 2048
	pathSlots      = 512
	queuePairSlots = 2048
	dropSlots      = 512
	senderSlots    = 1024
)

// place is a switch's egress queue. Its port and queue are zero unless has names them.
type place struct {
	node, port uint32
	queue      uint8
	has        field
}

func (h *hop) place() place {
	return place{h.node, h.egressPort, h.queue, h.has & (hasPorts | hasQueue)}
}

func (p place) hash(seed uint64) uint64 {
	// Adding keeps apart the places that differ only in what is added, and saves a second mix.
	return mix(seed, uint64(p.node)<<32|uint64(p.port)) + (uint64(p.has)<<8|uint64(p.queue))*0x9e3779b1
}

// hopStats begins with what every report touches, which with its entry's header fills two cache lines.
type hopStats struct {
	reports                     uint64
	windowEnd                   time.Duration
	depth, latency, utilisation gauge

	latencies                               histogram
	pastDepth, pastLatency, pastUtilisation pastGauges
	congested                               uint64
	frozen                                  bool
	place                                   place
}

func (s *hopStats) beginWindow(now time.Duration) {
	s.windowEnd = now.Truncate(gaugeWindow) + gaugeWindow
	s.pastDepth.finish(&s.depth)
	s.pastLatency.finish(&s.latency)
	s.pastUtilisation.finish(&s.utilisation)
	s.latencies.age(now)
}

type pathStats struct {
	packets   uint64
	latencies histogram
	nodes     [maxHops + 1]uint32
	length    int
}

type queuePairStats struct {
	reports                               uint64
	latencies                             histogram
	cnps, ecnMarked, outOfSequence, drops uint64
	source, destination                   address
	number                                uint32
}

type dropStats struct {
	place       place
	reason      uint8
	reasonKnown bool
	count       uint64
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

	mu                       sync.Mutex
	report                   report
	totals                   Totals
	lastError                error
	lastAccepted, lastDenied netip.Addr
	hops                     table[hopStats]
	paths                    table[pathStats]
	queuePairs               table[queuePairStats]
	drops                    table[dropStats]
	senders                  table[senderStats]
	postcards                postcards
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

// Datagrams returns how many have arrived.
func (a *Aggregator) Datagrams() uint64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.totals.Datagrams
}

// lock takes the lock, brings the statistics up to date and returns the time.
func (a *Aggregator) lock() time.Duration {
	a.mu.Lock()
	now := time.Since(a.start)
	a.finishJourneys(now)
	return now
}

func (a *Aggregator) accepts(from netip.Addr) bool {
	if from == a.lastAccepted {
		return from.IsValid()
	}
	for i := range a.config.sources {
		if a.config.sources[i].Contains(from) {
			a.lastAccepted = from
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
	var understood, frozen bool
	for len(rest) > 0 {
		rest, err = a.config.decoder.next(rest, r)
		if err != nil {
			a.malformed(err)
			continue
		}
		if !understood { // the sequence number of junk would only invent losses
			frozen = a.addSender(from, &r.origin, now)
		}
		understood = true
		a.addReport(r, frozen, now)
	}
}

func (a *Aggregator) malformed(err error) {
	a.totals.Malformed++
	a.lastError = err
}

// addSender counts a datagram, and reports whether its sender's sequence is frozen.
func (a *Aggregator) addSender(from netip.Addr, o *origin, now time.Duration) (frozen bool) {
	key, width := mix(a.seed, uint64(o.node)<<32|uint64(o.version)<<8|uint64(o.hardware)), uint8(32)
	switch o.version {
	case 0: // 0.5 does not always name its switch
		raw := from.As16()
		key = mix(mix(mix(a.seed, uint64(o.hardware)), be64(raw[:])), be64(raw[8:]))
	case 2:
		width = 22
	}
	s, _ := a.senders.touch(key, now)
	if s == nil {
		return false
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
	return s.sequence.frozen()
}

func (a *Aggregator) addReport(r *report, frozen bool, now time.Duration) {
	a.totals.Reports++
	if r.flaw != nil {
		a.totals.Incomplete++
		a.lastError = r.flaw
	}
	hops := r.path()
	if last := a.addHops(hops, frozen, now); r.flags&flagCongested != 0 && last != nil {
		last.congested++
	}
	dropped := r.flags&flagDropped != 0
	if dropped {
		a.addDrop(r, now)
	}
	if r.packet.isPFC {
		a.totals.PFCFrames++
	}
	flow := r.packet.hash(a.seed)
	var queuePair *queuePairStats
	if r.packet.isRoCE {
		queuePair = a.addQueuePair(&r.packet, flow, dropped, now)
	}
	switch {
	case len(hops) == 0 || r.flaw != nil:
	case !r.mode.stacked():
		a.addPostcard(r, flow, now)
	case !dropped && r.flags&flagIntermediate == 0:
		a.addPath(hops, queuePair, now)
	}
}

// addHops returns the statistics of the last hop, if it has any.
func (a *Aggregator) addHops(hops []hop, frozen bool, now time.Duration) (s *hopStats) {
	for i := range hops {
		h := &hops[i]
		s = nil
		if h.has&hasNode == 0 {
			continue
		}
		key := h.place().hash(a.seed)
		if _, e := a.hops.probe(key); e != nil {
			e.seen, s = now, &e.value
		} else {
			s = a.hops.insert(key, now)
			if s == nil {
				continue
			}
			s.place = h.place()
		}
		if now >= s.windowEnd {
			s.beginWindow(now)
		}
		s.reports++
		s.frozen = frozen
		if h.has&hasDepth != 0 {
			s.depth.add(h.depth, now)
		}
		if h.has&hasLatency != 0 {
			s.latency.add(h.latency, now)
			s.latencies.count(h.latency)
		}
		if h.has&hasUtilisation != 0 {
			s.utilisation.add(h.utilisation, now)
		}
	}
	return s
}

func (a *Aggregator) addDrop(r *report, now time.Duration) {
	a.totals.Drops++
	where, known := place{node: r.node}, r.nodeKnown
	if r.hopCount > 0 {
		// Only the reporter dropped the packet, and it need not be in the stack.
		if last := &r.hops[r.hopCount-1]; last.has&hasNode != 0 && (!known || last.node == r.node) {
			where, known = last.place(), true
		}
	}
	if !known {
		return
	}
	reason := uint64(r.dropReason)
	if r.dropReasonKnown {
		reason++
	}
	if s, _ := a.drops.touch(mix(where.hash(a.seed), reason), now); s != nil {
		s.place, s.reason, s.reasonKnown = where, r.dropReason, r.dropReasonKnown
		s.count++
	}
}

// hash covers the addresses and the queue pair. Its halves are independent, so that the processor overlaps them.
func (p *packet) hash(seed uint64) uint64 {
	from := mix(mix(seed, p.source.high), p.source.low)
	to := mix(mix(^seed, p.destination.high), p.destination.low)
	return mix(from+to, uint64(p.queuePair))
}

func (a *Aggregator) addQueuePair(p *packet, key uint64, dropped bool, now time.Duration) *queuePairStats {
	if p.isCNP() {
		a.totals.CNPs++
	}
	s, fresh := a.queuePairs.touch(key, now)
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
