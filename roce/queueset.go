package roce

import (
	"math/bits"
	"strconv"
	"strings"
)

// queueSet is a set of queues or priority groups.
type queueSet uint64

const lastQueue = 63

func span(first, last int) queueSet { return (1<<(last-first+1) - 1) << first }

func (s queueSet) has(n int) bool { return s>>n&1 == 1 }
func (s queueSet) count() int     { return bits.OnesCount64(uint64(s)) }

func (s queueSet) members() (members []int) {
	for ; s != 0; s &= s - 1 {
		members = append(members, bits.TrailingZeros64(uint64(s)))
	}
	return members
}

func (s queueSet) singles() []string {
	var singles []string
	for _, n := range s.members() {
		singles = append(singles, strconv.Itoa(n))
	}
	return singles
}

// String returns the form that pfc_enable takes: 3,4.
func (s queueSet) String() string { return strings.Join(s.singles(), ",") }

// runs returns the form that buffer keys take, as buffermgrd spells them: 3-4, or 2 and 5.
func (s queueSet) runs() []string {
	var runs []string
	for s != 0 {
		first := bits.TrailingZeros64(uint64(s))
		last := first + bits.TrailingZeros64(^uint64(s>>first)) - 1
		run := strconv.Itoa(first)
		if last > first {
			run += "-" + strconv.Itoa(last)
		}
		runs = append(runs, run)
		s &^= span(first, last)
	}
	return runs
}

// parseRange reads "n" or "first-last".
func parseRange(text string, limit int) (first, last int, ok bool) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, errFirst := strconv.Atoi(strings.TrimSpace(from))
	last, errLast := strconv.Atoi(strings.TrimSpace(to))
	return first, last, errFirst == nil && errLast == nil && first >= 0 && first <= last && last <= limit
}
