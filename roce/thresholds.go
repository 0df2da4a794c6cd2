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
	formula                   string
}

// leastBDP keeps slow links from marking the bursts of a collective, which do not shrink with the speed.
const leastBDP = 256 << 10

const (
	markingFormula = "min-th = min(D, aB / (1 + Pa), cap / 2) and max-th = min(4 × D, cap), rounded down to 1024; " +
		"D = f × max(BDP, 262144), " + markingTerms
	earlyMarkingFormula = "min-th = min(max(f × BDP, 2 × MTU), aB / (1 + Pa), cap / 2) and max-th = min(4 × min-th, cap), rounded down to 1024, " +
		"as in the version that took this document; " + markingTerms
	markingTerms = "BDP = Gb/s × 125 × (8 + 8 × metres / 198), cap = aB / (1 + Na), a = 2^dynamic-th"
)

// trafficModels has the factors f. docs/roce.md has the simulation that they were chosen by.
var trafficModels = map[string]struct {
	factor, earlyFactor float64
	probability         int64
}{
	"latency":    {0.5, 0.5, 20},
	"balance":    {4, 1, 10},
	"throughput": {8, 2, 5},
}

// markingFor makes marking start before PFC with all ports congested, and peak before PFC under the expected incast.
// early asks for the thresholds of the versions that marked earlier.
func markingFor(e *entry, l link, pause pausePoint, ports int64, early bool) marking {
	model, frames := trafficModels[e.model], roundUp(2*l.mtu)
	m := marking{probability: tuned(e.probability, model.probability), cap: pause.with(e.senders())}
	m.bdp = float64(l.speed*(198+l.metres)) / 198 // 8 µs, plus four links each way
	latestStart := min(pause.with(ports), m.cap/2, maxThreshold)
	var depth int64
	if early {
		m.factor, m.formula = model.earlyFactor, earlyMarkingFormula
		depth = roundDown(min(max(int64(m.factor*m.bdp), frames), latestStart))
	} else {
		m.factor, m.formula = model.factor, markingFormula
		depth = int64(m.factor * max(m.bdp, leastBDP))
		if e.maxTh != notTuned { // a low max-th alone must leave a range to mark in
			latestStart = min(latestStart, max(e.maxTh/2, frames))
		}
	}
	m.minTh = tuned(e.minTh, roundDown(min(depth, latestStart)))
	// Throughput follows max-th most, so a buffer that lowers min-th does not lower that too.
	m.maxTh = tuned(e.maxTh, roundDown(min(4*tuned(e.minTh, depth), m.cap, maxThreshold)))
	return m
}

func tuned(given, calculated int64) int64 {
	if given == notTuned {
		return calculated
	}
	return given
}
