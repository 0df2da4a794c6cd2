// Package weights decides how traffic is shared among paths. It has no clock and touches nothing.
package weights

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
)

// Full is the percentage of a link whose whole speed can be used.
const Full = 100

// Link is a port with a BGP session.
type Link struct {
	Port string
	// Address is that of a numbered neighbour.
	Address string
	Speed   int // Mb/s
	// Up says that the session is, and Carries that a route uses it: a link drained at either end carries none.
	Up, Carries bool
	AS          uint32
	// Send and Receive are the percentages of the speed that traffic can use in each direction.
	Send, Receive int
}

// Policy is the bandwidths of one port. They are in Gb/s, so that all switches share one scale
// without asking each other, and FRR is told them as Mb/s: it mishandles more than 34 Gb/s.
type Policy struct {
	Up bool
	// Address is that of a numbered neighbour.
	Address string
	// Advertised is what the neighbour is told, and Behind what it is told instead for the
	// routes from a neighbouring AS to which less capacity leads.
	Advertised int
	Behind     map[uint32]int
	// Local is for the routes learned here, or 0 where FRR cannot use one. Unless it Overrides,
	// it applies only if the neighbour gives none, since the neighbour knows what lies behind it.
	Local     int
	Overrides bool
}

// Plan is the policy of each port.
type Plan map[string]Policy

// NewPlan gives each link its share of the capacity that leads through this switch. What a
// neighbour can send to a destination is limited both by its own links here and by the links
// from here onwards, and the lesser is spread over its links in proportion to their speed.
func NewPlan(links []Link, local bool) Plan {
	onwards, inwards := map[uint32]float64{}, map[uint32]float64{}
	for _, l := range links {
		if l.Up && l.Carries {
			onwards[l.AS] += l.gigabits(l.Send)
			inwards[l.AS] += l.gigabits(l.Receive)
		}
	}
	plan := Plan{}
	for _, l := range links {
		policy := Policy{Up: l.Up, Address: l.Address, Advertised: bandwidth(l.gigabits(l.Receive))}
		for as, capacity := range onwards {
			if !l.Up || as == l.AS || capacity >= inwards[l.AS] {
				continue
			}
			if less := bandwidth(l.gigabits(l.Receive) * capacity / inwards[l.AS]); less < policy.Advertised {
				if policy.Behind == nil {
					policy.Behind = map[uint32]int{}
				}
				policy.Behind[as] = less
			}
		}
		if local {
			policy.Local, policy.Overrides = bandwidth(l.gigabits(l.Send)), l.Send < Full
		}
		plan[l.Port] = policy
	}
	return plan
}

func (l Link) gigabits(percent int) float64 { return float64(l.Speed) / 1000 * float64(percent) / Full }

// mostBandwidth is the most that FRR up to 10.0 accepts.
const mostBandwidth = 25600

// bandwidth is never 0, which FRR would take for no community at all.
func bandwidth(gigabits float64) int { return min(max(int(math.Round(gigabits)), 1), mostBandwidth) }

// tolerance is how far above its due a path's share may be. FRR rounds weights, before 10 to whole percentages.
const tolerance = 1.2

// Compare returns an error if installed weights do not share traffic as the wanted ones would.
func Compare(wanted, installed map[string]int) error {
	ports := slices.Sorted(maps.Keys(wanted))
	if !slices.Equal(ports, slices.Sorted(maps.Keys(installed))) {
		return fmt.Errorf("has other next hops: %d, where %d are wanted", len(installed), len(wanted))
	}
	if len(ports) == 0 {
		return nil
	}
	due, given := Shares(wanted), Shares(installed)
	worst := slices.MaxFunc(ports, func(a, b string) int { return cmp.Compare(given[a]/due[a], given[b]/due[b]) })
	if given[worst] > tolerance*due[worst] {
		return fmt.Errorf("gives %s %.1f%% of the traffic, not %.1f%%", worst, 100*given[worst], 100*due[worst])
	}
	return nil
}

// LessOne reports whether some weights are what fpmsyncd makes of zebra's from SONiC 202405 on.
// Netlink carries each weight less one, and getNextHopWt only turns a 0 into 1 (sonic-swss, fpmsyncd/routesync.cpp).
func LessOne(zebra, arrived map[string]int) bool {
	return maps.EqualFunc(zebra, arrived, func(sent, got int) bool { return got == max(sent-1, 1) })
}

// Shares turns weights into fractions of their sum.
func Shares(weights map[string]int) map[string]float64 {
	total := 0
	for _, weight := range weights {
		total += weight
	}
	shares := map[string]float64{}
	for port, weight := range weights {
		shares[port] = float64(weight) / float64(max(total, 1))
	}
	return shares
}
