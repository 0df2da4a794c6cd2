package weights

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const tick = 200 * time.Millisecond

// fluid is four parallel links on virtual time. The demand is split by the loop's levels, a link
// queues while it is offered more than it can carry, and counters are polled every second.
type fluid struct {
	loop     *Loop
	now      time.Time
	capacity [4]float64
	demand   float64
	pinned   float64 // on the first link, whatever its weight
	silent   bool
	exempt   bool

	sent     [4]float64
	rates    [4]float64
	polled   time.Time
	measured time.Time
	changes  []time.Time
}

func newFluid() *fluid {
	start := time.Unix(1e9, 0)
	return &fluid{loop: NewLoop(DefaultTuning()), now: start, polled: start, capacity: [4]float64{1, 1, 1, 1}, demand: 4.4}
}

func lane(i int) Lane { return Lane{Port: fmt.Sprint(i)} }

func (f *fluid) levels() (levels [4]int) {
	for i := range levels {
		levels[i] = f.loop.Level(lane(i))
	}
	return levels
}

func (f *fluid) run(d time.Duration) {
	for end := f.now.Add(d); f.now.Before(end); {
		f.now = f.now.Add(tick)
		levels, readings := f.levels(), make([]Reading, 4)
		poll := f.now.Sub(f.polled) >= time.Second
		if poll {
			f.measured, f.polled = f.polled, f.now
		}
		for i := range readings {
			offered := f.demand * float64(levels[i]) / float64(levels[0]+levels[1]+levels[2]+levels[3])
			if i == 0 {
				offered += f.pinned
			}
			f.sent[i] += min(offered, f.capacity[i]) * tick.Seconds()
			if poll {
				f.rates[i], f.sent[i] = f.sent[i], 0
			}
			readings[i] = Reading{Lane: lane(i), HasQueue: !f.silent, Utilisation: f.rates[i], MeasuredFrom: f.measured, Exempt: f.exempt}
			if offered > f.capacity[i] {
				readings[i].QueueBytes = 1e6
			}
		}
		if len(f.loop.Step(f.now, readings)) > 0 {
			f.changes = append(f.changes, f.now)
		}
	}
}

func (f *fluid) expect(t *testing.T, first, changes int) {
	t.Helper()
	if want := [4]int{first, Full, Full, Full}; f.levels() != want || len(f.changes) != changes {
		t.Fatalf("levels %v after %d changes, want %v after %d", f.levels(), len(f.changes), want, changes)
	}
}

func cut() *fluid {
	f := newFluid()
	f.capacity[0] = 0.25
	f.run(time.Minute)
	return f
}

func TestBusyHealthyLinksKeepTheirWeights(t *testing.T) {
	f := newFluid()
	for i := range 600 {
		f.demand = []float64{4.4, 0, 8, 2}[i%4]
		f.run(time.Duration(1+i%17) * tick)
	}
	f.expect(t, Full, 0)
}

func TestACutLinkGetsItsLevelInOneChange(t *testing.T) {
	for phase := range 5 {
		f := newFluid()
		f.run(5*time.Second + time.Duration(phase)*tick)
		f.capacity[0] = 0.25
		f.run(2 * time.Second)
		f.expect(t, 25, 1)
		f.run(10 * time.Minute)
		f.expect(t, 25, 1)
	}
}

func TestAQueueSeenOnlyNowAndThenIsNotStanding(t *testing.T) {
	loop, now := NewLoop(DefaultTuning()), time.Unix(1e9, 0)
	for range 30 {
		from := now
		now = now.Add(time.Second)
		if moves := loop.Step(now, []Reading{
			{Lane: lane(0), HasQueue: true, QueueBytes: 1e6, Utilisation: 0.3, MeasuredFrom: from},
			{Lane: lane(1), HasQueue: true, QueueBytes: 1e6, Utilisation: 1, MeasuredFrom: from},
		}); moves != nil {
			t.Fatal(moves)
		}
	}
}

func TestASmallLossIsWithinTheHysteresis(t *testing.T) {
	f := newFluid()
	f.capacity[0] = 0.65
	f.run(5 * time.Minute)
	f.expect(t, Full, 0)
}

func TestNoLinkGoesBelowTheFloor(t *testing.T) {
	for _, floor := range []int{12, 30} {
		f := newFluid()
		f.loop.tuning.Floor, f.capacity[0] = floor, 0.01
		f.run(time.Minute)
		f.expect(t, floor, 1)
	}
}

func TestAMendedLinkGetsItsWeightBack(t *testing.T) {
	f := cut()
	f.capacity[0] = 1
	f.run(2 * time.Minute)
	f.expect(t, Full, 3)
}

func TestFailedProbesGrowRare(t *testing.T) {
	f := newFluid()
	f.demand, f.capacity[0] = 3.1, 0.25
	f.run(time.Hour)
	f.changes = nil
	f.run(time.Hour)
	if count := len(f.changes); count == 0 || count > 8 {
		t.Errorf("%d changes in the second hour", count)
	}
}

func TestWithoutTelemetryWeightsAreStatic(t *testing.T) {
	f := cut()
	f.silent = true
	f.run(DefaultTuning().Stale)
	f.expect(t, 25, 1)
	f.run(tick)
	f.expect(t, Full, 2)
	f.run(time.Hour)
	f.expect(t, Full, 2)
}

func TestALinkThatARSBalancesIsLeftAlone(t *testing.T) {
	f := newFluid()
	f.capacity[0], f.exempt = 0.25, true
	f.run(time.Minute)
	f.expect(t, Full, 0)
}

func TestOtherTrafficMovesAwayFromAFullLink(t *testing.T) {
	f := newFluid()
	f.demand, f.pinned = 1.2, 0.8
	f.run(9 * time.Second)
	f.expect(t, Full, 0)
	f.run(10 * time.Second)
	f.expect(t, 50, 1)
}

func TestNeverMoreThanThreeChangesAMinute(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFluid()
		for range 60 {
			f.capacity[rapid.IntRange(0, 3).Draw(t, "link")] = rapid.SampledFrom([]float64{0.05, 0.25, 0.5, 1, 1}).Draw(t, "capacity")
			f.demand, f.silent = rapid.Float64Range(0, 8).Draw(t, "demand"), rapid.IntRange(0, 3).Draw(t, "silent") == 0
			f.run(time.Duration(rapid.IntRange(1, 15).Draw(t, "seconds")) * time.Second)
			for _, level := range f.levels() {
				if !slices.Contains([]int{12, 25, 50, Full}, level) {
					t.Fatalf("level %d", level)
				}
			}
		}
		for i := 3; i < len(f.changes); i++ {
			if span := f.changes[i].Sub(f.changes[i-3]); span <= time.Minute {
				t.Fatalf("four changes in %s", span)
			}
		}
	})
}

func TestQuarantineNeedsFlapsAndSpareUplinks(t *testing.T) {
	var flaps Flaps
	q := Quarantine{Ports: []string{"a", "b", "c", "server"}, Flaps: 3, Window: time.Minute, MinUplinks: 2}
	now := time.Unix(1e9, 0)
	flaps.Group([]string{"a", "b", "c"})
	for i, step := range []struct {
		after    time.Duration
		dropped  int
		flapping bool
	}{{0, 40, false}, {0, 42, false}, {2 * time.Minute, 43, false}, {0, 0, false}, {time.Second, 2, true}, {time.Minute, 2, false}} {
		now = now.Add(step.after)
		flaps.Count(now, "a", step.dropped)
		flaps.Count(now, "unlisted", step.dropped)
		if flaps.Flapping(now, q, "a") != step.flapping || flaps.Flapping(now, q, "unlisted") {
			t.Errorf("step %d", i)
		}
	}
	all := func(string) bool { return true }
	if !flaps.Spared(q, "a", all) || flaps.Spared(q, "a", func(port string) bool { return port != "b" }) || flaps.Spared(q, "server", all) {
		t.Error("only an uplink with two others in service can be spared")
	}
}
