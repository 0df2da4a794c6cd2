package inband

import (
	"math"
	"math/bits"
	"time"
)

const (
	subBucketBits = 3 // eight buckets to an octave: a bucket's middle is within 6.25% of its values
	subBuckets    = 1 << subBucketBits
	halfLife      = 10 * time.Second
)

// histogram holds latencies. Its counts are halved as time passes, so that percentiles describe the recent past.
type histogram struct {
	halveAt time.Duration
	counts  [(32 - subBucketBits + 1) * subBuckets]uint16
}

func (h *histogram) add(value uint32, now time.Duration) {
	h.age(now)
	h.count(value)
}

// count is add for a caller that has seen to the ageing.
func (h *histogram) count(value uint32) {
	shift := bits.Len32(value>>subBucketBits|1) - 1
	count := &h.counts[shift*subBuckets+int(value>>(shift&31))]
	*count++
	if *count == math.MaxUint16 {
		h.halve(1)
	}
}

func (h *histogram) age(now time.Duration) {
	if now >= h.halveAt {
		periods := (now-h.halveAt)/halfLife + 1
		h.halve(uint(min(periods, 16)))
		h.halveAt += periods * halfLife
	}
}

func (h *histogram) halve(times uint) {
	for i := range h.counts {
		h.counts[i] >>= times
	}
}

// percentiles returns nil if the histogram is empty.
func (h *histogram) percentiles() *Percentiles {
	total := 0
	for _, count := range h.counts {
		total += int(count)
	}
	if total == 0 {
		return nil
	}
	bucket, below := 0, 0
	upTo := func(percent int) uint32 {
		for 100*(below+int(h.counts[bucket])) < percent*total {
			below += int(h.counts[bucket])
			bucket++
		}
		shift := max(0, bucket/subBuckets-1)
		return uint32(bucket-shift*subBuckets)<<shift + 1<<shift/2
	}
	return &Percentiles{P50: upTo(50), P95: upTo(95), P99: upTo(99)}
}

// gaugeWindow is the step of a gauge's mean and peak, which cover the window of the newest sample and the one before.
const gaugeWindow = time.Second

// gauge is one window of one measurement.
type gauge struct {
	seen              time.Duration
	sum               uint64
	count, peak, last uint32
}

func (g *gauge) add(value uint32, now time.Duration) {
	g.seen, g.last = now, value
	g.sum += uint64(value)
	g.count++
	g.peak = max(g.peak, value)
}

// pastGauges are the two latest finished windows that had samples, newest first.
type pastGauges [2]gauge

func (p *pastGauges) finish(current *gauge) {
	if current.count > 0 {
		p[0], p[1], *current = *current, p[0], gauge{}
	}
}

// reading returns nil if there never was a sample.
func (p pastGauges) reading(current gauge, now time.Duration, multiplier, divisor float64) *Reading {
	p.finish(&current)
	newest, before := p[0], p[1]
	if newest.count == 0 {
		return nil
	}
	if before.seen/gaugeWindow+1 < newest.seen/gaugeWindow {
		before = gauge{}
	}
	samples := int(newest.count + before.count)
	return &Reading{
		Last:    float64(newest.last) * multiplier / divisor,
		Mean:    float64(newest.sum+before.sum) / float64(samples) * multiplier / divisor,
		Peak:    float64(max(newest.peak, before.peak)) * multiplier / divisor,
		Samples: samples,
		Age:     Age(max(0, now-newest.seen)),
	}
}

const (
	reorderWindow = 64
	// A longer jump in a sender's sequence numbers is taken for its restart.
	longestGap = 1 << 16
)

// sequence follows one sender's datagram numbers.
type sequence struct {
	newest  uint32
	arrived uint64 // bit n: number newest-n has been seen
	repeats uint64 // of newest, in a row
}

// frozen reports whether the numbers have stopped. A network may duplicate a datagram, but hardly so often.
func (s *sequence) frozen() bool { return s.repeats >= 3 }

// add returns how many numbers this one skipped, and whether it is one that was skipped before.
func (s *sequence) add(number uint32, width uint8) (skipped uint32, late bool) {
	mask := uint32(1<<width - 1)
	ahead, behind := (number-s.newest)&mask, (s.newest-number)&mask
	if s.arrived != 0 && number == s.newest {
		s.repeats++
	} else {
		s.repeats = 0
	}
	switch {
	case s.arrived != 0 && behind < reorderWindow:
		late = s.arrived&(1<<behind) == 0
		s.arrived |= 1 << behind
	case s.arrived != 0 && ahead <= longestGap:
		s.newest, s.arrived, skipped = number, s.arrived<<ahead|1, ahead-1
	default:
		s.newest, s.arrived = number, math.MaxUint64
	}
	return skipped, late
}
