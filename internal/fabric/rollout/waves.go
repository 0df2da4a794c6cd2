package rollout

import (
	"fmt"
	"slices"

	"ucentral-agent/internal/fabric"
)

// MaxWave is the most switches in a wave.
const MaxWave = 256

// peerSet is some switches that stand in for each other: the ones above a device, or those of them that are on one rail.
type peerSet struct {
	below *fabric.Device
	rail  int
}

const anyRail = -2

// wavePlanner puts switches into waves.
type wavePlanner struct {
	all []*fabric.Device
	// carries reports whether a switch is of use to one below it just now.
	carries func(upper, lower *fabric.Device) bool
	sizes   map[peerSet]int
}

// setsOf returns the sets that would miss a switch.
func (p *wavePlanner) setsOf(s *fabric.Device) (sets []peerSet) {
	neighbours := s.Neighbours()
	if len(neighbours) == 0 && s.Role != fabric.Leaf { // without a topology, any leaf may have any spine
		return []peerSet{{nil, s.Tier()}}
	}
	for _, below := range neighbours {
		switch {
		case below.Tier() > s.Tier():
		case below.Role == fabric.Server:
			sets = append(sets, peerSet{below, anyRail}, peerSet{below, s.Rail})
		default:
			sets = append(sets, peerSet{below, anyRail})
		}
	}
	return sets
}

// limit returns how many of a set one wave may have: half of those that work, and at least one.
func (p *wavePlanner) limit(set peerSet) int {
	size, known := p.sizes[set]
	if !known {
		size = p.count(set)
		p.sizes[set] = size
	}
	return max(size/2, 1)
}

func (p *wavePlanner) count(set peerSet) int {
	if set.below == nil {
		return len(slices.DeleteFunc(slices.Clone(p.all), func(s *fabric.Device) bool { return s.Tier() != set.rail }))
	}
	planned, working := 0, 0
	for _, s := range set.below.Neighbours() {
		if s.Tier() > set.below.Tier() && (set.rail == anyRail || s.Rail == set.rail) {
			planned++
			if set.below.Role == fabric.Server || p.carries(s, set.below) {
				working++
			}
		}
	}
	if working == 0 { // the first day
		return planned
	}
	return working
}

// waves orders some switches: the canary alone, and then each tier from the leaves up. The canary is by default the first of the lowest tier.
func (p *wavePlanner) waves(switches []*fabric.Device, canary *fabric.Device, size int) (waves [][]*fabric.Device) {
	if len(switches) == 0 {
		return nil
	}
	p.sizes = map[peerSet]int{}
	ordered := slices.Clone(switches)
	slices.SortStableFunc(ordered, func(a, b *fabric.Device) int { return a.Tier() - b.Tier() })
	if !slices.Contains(ordered, canary) {
		canary = ordered[0]
	}
	waves = [][]*fabric.Device{{canary}}
	taken := []map[peerSet]int{nil}
	firstOfTier := 1
	for i, s := range ordered {
		if i > 0 && s.Tier() != ordered[i-1].Tier() {
			firstOfTier = len(waves)
		}
		if s == canary {
			continue
		}
		sets, number := p.setsOf(s), firstOfTier
		full := func(set peerSet) bool { return taken[number][set] >= p.limit(set) }
		for number < len(waves) && (len(waves[number]) == size || slices.ContainsFunc(sets, full)) {
			number++
		}
		if number == len(waves) {
			waves, taken = append(waves, nil), append(taken, map[peerSet]int{})
		}
		waves[number] = append(waves[number], s)
		for _, set := range sets {
			taken[number][set]++
		}
	}
	return waves
}

func waveName(number, count int) string {
	if number == 0 {
		return "the canary"
	}
	return fmt.Sprintf("wave %d of %d", number, count-1)
}
