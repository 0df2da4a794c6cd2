package collect

import (
	"math"
	"testing"
	"time"

	"ucentral-agent/internal/switchtest"
	"ucentral-agent/telemetry"
)

// watch looks ten times a second, and fails on any rate of Ethernet0 but the true one. It returns how many it saw.
func (r *rig) watch(seconds int, stat telemetry.Stat, want float64) (seen int) {
	r.t.Helper()
	for range 10 * seconds {
		r.Advance(100 * time.Millisecond)
		r.poll()
		port := r.last.ByName["Ethernet0"]
		object := port.Object
		if stat.Group().Info().Kind == telemetry.KindQueue {
			object = port.Queue(3).Object
		}
		rate := r.last.Rate(object, stat)
		if rate.Valid && math.Abs(rate.Value/want-1) > 0.03 {
			r.t.Fatalf("%s is %.2f of the true rate", stat.Info().Name, rate.Value/want)
		}
		if rate.Valid {
			seen++
		}
	}
	return seen
}

func TestRatesAcrossSkippedPolls(t *testing.T) {
	for name, c := range map[string]struct {
		stat   telemetry.Stat
		rate   float64
		gap    time.Duration
		stamps bool
	}{
		"five polls":             {telemetry.RxBytes, load, 5 * time.Second, false},
		"two polls":              {telemetry.RxBytes, load, 2 * time.Second, false},
		"a poll that is late":    {telemetry.RxBytes, load, 400 * time.Millisecond, false},
		"pause frames":           {telemetry.PFCRx.For(3), 120, 5 * time.Second, false},
		"the bit error ratio":    {telemetry.FECCorrectedBits, 42500, 12 * time.Second, false},
		"queues":                 {telemetry.QueueBytes, load, 30 * time.Second, false},
		"five polls with stamps": {telemetry.RxBytes, load, 5 * time.Second, true},
	} {
		t.Run(name, func(t *testing.T) {
			r, group := newRig(t), c.stat.Group()
			r.NoStamps = !c.stamps
			interval := int(r.Intervals[group].Seconds())
			r.Advance(0)
			r.poll()
			r.watch(3*interval+1, c.stat, c.rate)
			r.NextPoll[group] = r.NextPoll[group].Add(c.gap)
			r.watch(int(c.gap.Seconds())+interval, c.stat, c.rate)
			if r.watch(2*interval, c.stat, c.rate) == 0 {
				t.Error("no rate after the gap")
			}
		})
	}
}

// One counter of the whole switch moves. Its polls stop after second 7, come back at 13, and jump at 17.
func TestOneBusyPortThroughAGapAndAJump(t *testing.T) {
	const steady = 0.8 * switchtest.LineRate
	r := newRig(t)
	r.NoStamps = true
	r.Advance(0)
	seen := map[int]bool{}
	for tick := 3; tick < 200; tick++ {
		second, total := tick/10, float64(tick/10)*steady
		if second >= 17 {
			total += 2e12
		}
		if second <= 7 || second >= 13 {
			r.Write(switchtest.Counters, r.Key("Ethernet0", telemetry.RxBytes), telemetry.RxBytes.Info().Field, uint64(total))
		}
		r.Now = r.Now.Add(100 * time.Millisecond)
		r.poll()
		rate := r.rate("Ethernet0", telemetry.RxBytes)
		if rate.Valid && rate.Value != steady {
			t.Fatalf("at %.1f s the port runs at %.0f%%", float64(tick)/10, 100*rate.Value/switchtest.LineRate)
		}
		seen[second] = rate.Valid
	}
	if !seen[7] || seen[11] || !seen[13] || seen[17] || !seen[18] {
		t.Errorf("the seconds that end with a rate: %v", seen)
	}
}

func TestAJumpGivesNoRate(t *testing.T) {
	for name, c := range map[string]struct {
		object string
		stat   telemetry.Stat
		rate   float64
		to     float64
	}{
		"bytes":        {"Ethernet0", telemetry.RxBytes, load, 2e12},
		"pause frames": {"Ethernet0", telemetry.PFCRx.For(3), 120, 1 << 40},
		"pause time":   {"Ethernet0", telemetry.PauseMicros.For(3), 1500, 1e9},
		"marks":        {"Ethernet0:3", telemetry.ECNMarkedPackets, 30_000, 1 << 50},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.run(11)
			r.Set(c.object, c.stat, c.to)
			if r.watch(2*max(int(r.Intervals[c.stat.Group()].Seconds()), 1)+1, c.stat, c.rate) == 0 {
				t.Error("no rate after the jump")
			}
			r.wantRate("Ethernet4", telemetry.RxBytes, telemetry.Known(load))
		})
	}
}

func TestRareCountersAreReadOnceTheyMove(t *testing.T) {
	r := newRig(t)
	r.run(2)
	r.Rate("Ethernet0", telemetry.RxGlobalPause, 1000)
	r.run(1)
	if pauses, known := r.last.Value(r.last.Ports[0].Object, telemetry.RxGlobalPause); pauses != 0 || !known {
		t.Errorf("a quiet port was read at once: %d, %v", pauses, known)
	}
	r.run(3)
	r.wantRate("Ethernet0", telemetry.RxGlobalPause, telemetry.Gauge{})
	r.run(1)
	r.wantRate("Ethernet0", telemetry.RxGlobalPause, telemetry.Known(1000))

	r.Rate("Ethernet4", telemetry.RxErrors, 50)
	r.Rate("Ethernet4", telemetry.RxOversize, 50)
	r.run(1)
	r.wantRate("Ethernet4", telemetry.RxOversize, telemetry.Known(50))
}
