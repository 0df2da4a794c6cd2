package inband

import (
	"slices"
	"time"
)

const (
	journeySets  = 256
	journeyWays  = 4
	journeyStops = 8
	// journeyTime is how long the postcards of one packet are awaited.
	journeyTime = 100 * time.Millisecond
)

// postcards joins the reports that each switch sends for one packet in INT-MX and INT-XD into its path.
// When more packets are under way than it holds, paths are made from a sample of them.
type postcards struct {
	keys      [journeySets][journeyWays]uint64 // 0 while unused
	journeys  [journeySets][journeyWays]journey
	open      int
	nextSweep time.Duration
	// turnedAway is the last packet that found a set full. Its later postcards must not pass for a shorter path.
	turnedAway [journeySets]uint64
}

type journey struct {
	began        time.Duration
	queuePairKey uint64
	isRoCE       bool
	dropped      bool
	length       uint8
	stops        [journeyStops]stop
}

type stop struct {
	node, latency uint32
	has           field
	ttl           uint8
}

func (a *Aggregator) addPostcard(r *report, flow uint64, now time.Duration) {
	p, h := &r.packet, &r.hops[0]
	if !p.isIP {
		return
	}
	key := mix(flow, uint64(p.sourcePort)<<48|uint64(p.id)<<32|uint64(p.serial)) ^ uint64(p.destinationPort)
	j := a.postcards.journey(key|1<<63, now)
	if j == nil {
		return
	}
	j.queuePairKey, j.isRoCE = flow, p.isRoCE
	j.dropped = j.dropped || r.flags&flagDropped != 0
	stops := j.stops[:j.length]
	if len(stops) == journeyStops || slices.ContainsFunc(stops, func(s stop) bool { return s.node == h.node }) {
		return
	}
	// Postcards arrive in any order, but the TTL falls along the path.
	at := len(stops)
	for ; at > 0 && j.stops[at-1].ttl < p.ttl; at-- {
		j.stops[at] = j.stops[at-1]
	}
	j.stops[at] = stop{node: h.node, latency: h.latency, has: h.has, ttl: p.ttl}
	j.length++
}

// journey finds or begins a packet's journey, or returns nil if there is no room.
func (p *postcards) journey(key uint64, now time.Duration) *journey {
	set := key % journeySets
	if way := slices.Index(p.keys[set][:], key); way >= 0 {
		return &p.journeys[set][way]
	}
	way := slices.Index(p.keys[set][:], 0)
	if way < 0 || p.turnedAway[set] == key {
		p.turnedAway[set] = key
		return nil
	}
	p.keys[set][way], p.journeys[set][way] = key, journey{began: now}
	p.open++
	return &p.journeys[set][way]
}

// finishJourneys turns the journeys whose time is up into paths.
func (a *Aggregator) finishJourneys(now time.Duration) {
	p := &a.postcards
	if p.open == 0 || now < p.nextSweep {
		return
	}
	p.nextSweep = now + journeyTime/2
	for set := range p.keys {
		for way, key := range p.keys[set] {
			if j := &p.journeys[set][way]; key != 0 && now-j.began >= journeyTime {
				a.finishJourney(j)
				p.keys[set][way] = 0
				p.open--
			}
		}
	}
}

func (a *Aggregator) finishJourney(j *journey) {
	if j.length < 2 || j.dropped {
		return
	}
	var hops [journeyStops]hop
	for i, s := range j.stops[:j.length] {
		hops[i] = hop{node: s.node, latency: s.latency, has: s.has}
	}
	var queuePair *queuePairStats
	if _, e := a.queuePairs.probe(j.queuePairKey); j.isRoCE && e != nil {
		queuePair = &e.value
	}
	a.addPath(hops[:j.length], queuePair, j.began)
}
