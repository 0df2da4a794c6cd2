package weights

import (
	"fmt"
	"math"
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

func link(port string, gigabits int, as uint32) Link {
	return Link{Port: port, Speed: gigabits * 1000, Up: true, Carries: true, AS: as, Send: Full, Receive: Full}
}

func TestASpineAdvertisesWhatLeadsToEachLeaf(t *testing.T) {
	for name, c := range map[string]struct {
		change func(links []Link)
		want   Policy // for the first link of leaf 1
	}{
		"all is well":              {func([]Link) {}, Policy{Advertised: 400}},
		"the link is slow":         {func(l []Link) { l[0].Speed = 100_000 }, Policy{Advertised: 100}},
		"a far link is slow":       {func(l []Link) { l[2].Speed = 100_000 }, Policy{Advertised: 400, Behind: map[uint32]int{2: 250}}},
		"a far link is down":       {func(l []Link) { l[2].Up = false }, Policy{Advertised: 400, Behind: map[uint32]int{2: 200}}},
		"a far link is drained":    {func(l []Link) { l[2].Carries = false }, Policy{Advertised: 400, Behind: map[uint32]int{2: 200}}},
		"a far link is congested":  {func(l []Link) { l[2].Send = 25 }, Policy{Advertised: 400, Behind: map[uint32]int{2: 250}}},
		"one is down on each side": {func(l []Link) { l[1].Up, l[2].Up = false, false }, Policy{Advertised: 400}},
	} {
		links := []Link{link("a1", 400, 1), link("a2", 400, 1), link("b1", 400, 2), link("b2", 400, 2), link("c1", 400, 3), link("c2", 400, 3)}
		c.change(links)
		c.want.Up = true
		if got := NewPlan(links, false)["a1"]; !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

// What a leaf is told over all its links adds up to the maximum flow through the spine, for up to 256 links.
func TestAdvertisedBandwidthIsTheMaximumFlow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var links []Link
		capacity := map[uint32]float64{}
		for i := range rapid.IntRange(2, 256).Draw(t, "links") {
			l := link(fmt.Sprint(i), rapid.SampledFrom([]int{25, 100, 400, 800}).Draw(t, "speed"), uint32(i%3))
			l.Up = rapid.IntRange(0, 4).Draw(t, "up") > 0
			if l.Up {
				capacity[l.AS] += float64(l.Speed / 1000)
			}
			links = append(links, l)
		}
		plan, told, count := NewPlan(links, false), 0.0, 0.0
		for _, l := range links {
			if policy := plan[l.Port]; l.Up && l.AS == 0 {
				bandwidth, less := policy.Behind[1]
				if !less {
					bandwidth = policy.Advertised
				}
				told, count = told+float64(bandwidth), count+1
			}
		}
		if want := min(capacity[0], capacity[1]); capacity[1] > 0 && math.Abs(told-want) > count {
			t.Fatalf("told %g over %g links, and %g leads there", told, count, want)
		}
	})
}

func TestCompareAllowsRoundingAndNothingElse(t *testing.T) {
	wanted := map[string]int{"a": 100, "b": 100, "c": 100, "d": 25}
	for _, c := range []struct {
		installed map[string]int
		takes     bool
	}{
		{map[string]int{"a": 30, "b": 30, "c": 30, "d": 7}, true},
		{map[string]int{"a": 254, "b": 254, "c": 254, "d": 63}, true},
		{map[string]int{"a": 1, "b": 1, "c": 1, "d": 1}, false},
		{map[string]int{"a": 178, "b": 178, "c": 178, "d": 254}, false},
		{map[string]int{"a": 4, "b": 4, "c": 4}, false},
	} {
		if err := Compare(wanted, c.installed); (err == nil) != c.takes {
			t.Errorf("%v: %v", c.installed, err)
		}
	}
}
