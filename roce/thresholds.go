package roce

import (
	"math"
	"math/bits"
)

// maxThreshold is the most that orchagent parses, although YANG says uint64.
const maxThreshold = math.MaxInt32

// pausePoint is where a priority group starts to pause its peer.
type pausePoint struct {
	dynamicTh int64
	staticTh  int64 // above 0 only where the pool is static
	shared    int64 // B
}

// with returns how much each of n congested groups holds when it pauses: aB / (1 + na).
func (p pausePoint) with(n int64) int64 {
	switch {
	case p.staticTh > 0:
		return p.staticTh
	case p.dynamicTh < 0:
		return p.shared / (1<<-p.dynamicTh + n)
	}
	return p.shared << p.dynamicTh / (1 + n<<p.dynamicTh)
}

// defaultDynamicTh lets the expected incast take 50-60% of the pool, and never more than the vendor allows.
func defaultDynamicTh(platform, senders int64) int64 {
	return max(minDynamicTh, min(platform, 1-int64(bits.Len64(uint64(senders)))))
}

// marking is an ECN profile.
type marking struct {
	minTh, maxTh, probability int64
	bdp, factor               float64
	cap                       int64 // where PFC starts under the expected incast
}

const markingFormula = "min-th = min(max(f × BDP, 2 × MTU), aB / (1 + Pa), cap / 2) and max-th = min(4 × min-th, cap), rounded down to 1024; " +
	"BDP = Gb/s × 125 × (8 + 8 × metres / 198), cap = aB / (1 + Na), a = 2^dynamic-th"

// markingFor makes marking start before PFC with all ports congested, and peak before PFC under the expected incast.
func markingFor(e *entry, l link, pause pausePoint, ports int64) marking {
	m := marking{factor: 1, probability: 10, cap: pause.with(e.senders())}
	switch e.model {
	case "latency":
		m.factor, m.probability = 0.5, 20
	case "throughput":
		m.factor, m.probability = 2, 5
	}
	m.bdp = float64(l.speed*(198+l.metres)) / 198 // 8 µs, plus four links each way
	// A slow link's BDP is under two frames, which is no reason to refuse it.
	wanted := max(int64(m.factor*m.bdp), roundUp(2*l.mtu))
	m.minTh = tuned(e.minTh, roundDown(min(wanted, pause.with(ports), m.cap/2, maxThreshold)))
	m.maxTh = tuned(e.maxTh, roundDown(min(4*m.minTh, m.cap, maxThreshold)))
	m.probability = tuned(e.probability, m.probability)
	return m
}

func tuned(given, calculated int64) int64 {
	if given == notTuned {
		return calculated
	}
	return given
}
