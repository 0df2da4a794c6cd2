package collective

import (
	"iter"
	"math/rand/v2"
	"slices"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/placement"
)

// The patterns. In each, every flow carries the same bytes and stays on its rail.
const (
	Ring        = "ring"
	Tree        = "tree"
	AllToAll    = "all-to-all"
	RandomPairs = "random-pairs"
	TwoJobs     = "two-jobs"
)

// job is some servers in the order of their ranks, and which ranks send to which.
type job struct {
	// pattern is never TwoJobs, which is two rings.
	pattern string
	servers []*fabric.Device
}

// jobsOf returns a pattern's jobs. The same draw gives the same ones, so every mode meets them.
func jobsOf(plan *fabric.Plan, pattern string, draw int) []job {
	servers := acrossRacks(plan.Servers)
	if pattern == RandomPairs || pattern == TwoJobs {
		rand.New(rand.NewPCG(uint64(draw), 0)).Shuffle(len(servers), func(i, j int) { servers[i], servers[j] = servers[j], servers[i] })
	}
	if half := len(servers) / 2; pattern == TwoJobs {
		return []job{{Ring, servers[:half]}, {Ring, servers[half:]}}
	}
	return []job{{pattern, servers}}
}

// acrossRacks takes the first server of each leaf, then the second, and so on. Every step of a ring then crosses the spines, which is its worst case.
func acrossRacks(servers []*fabric.Device) []*fabric.Device {
	position, filled := map[*fabric.Device]int{}, map[*fabric.Device]int{}
	for _, server := range servers {
		leaf := server.Links()[0].Far.Device
		position[server] = filled[leaf]
		filled[leaf]++
	}
	return slices.SortedStableFunc(slices.Values(servers), func(a, b *fabric.Device) int { return position[a] - position[b] })
}

// pairs yields the ranks at the two ends of each flow of one rail.
func (j job) pairs() iter.Seq2[int, int] {
	n := len(j.servers)
	return func(yield func(from, to int) bool) {
		for rank := range n {
			for _, pair := range j.pairsOf(rank, n) {
				if !yield(pair[0], pair[1]) {
					return
				}
			}
		}
	}
}

func (j job) pairsOf(rank, n int) (pairs [][2]int) {
	switch j.pattern {
	case Ring:
		return [][2]int{{rank, (rank + 1) % n}}
	case RandomPairs:
		if partner := rank ^ 1; partner < n {
			return [][2]int{{rank, partner}}
		}
	case Tree: // two, of which one mirrors the other; each reduces upwards and broadcasts downwards
		if rank > 0 {
			up, last := parent(rank, n), n-1
			return [][2]int{{rank, up}, {up, rank}, {last - rank, last - up}, {last - up, last - rank}}
		}
	case AllToAll:
		pairs = make([][2]int, n-1)
		for step := range pairs {
			pairs[step] = [2]int{rank, (rank + step + 1) % n}
		}
	}
	return pairs
}

// parent is that of a binary tree whose ranks are in order, so that the odd ones are its leaves.
func parent(rank, n int) int {
	level := rank & -rank
	if above := (rank - level) | 2*level; above < n {
		return above
	}
	return rank - level
}

// flows lists those of all rails.
func (j job) flows() (flows []placement.Flow) {
	for _, rail := range placement.Rails(j.servers) {
		for from, to := range j.pairs() {
			flows = append(flows, placement.Flow{From: rail[from], To: rail[to]})
		}
	}
	return flows
}
