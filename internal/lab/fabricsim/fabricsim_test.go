package fabricsim

import (
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
)

var noon = time.Date(2026, time.January, 1, 12, 0, 7, 0, time.UTC)

func asJSON(value any) []byte {
	text, _ := json.Marshal(value)
	return text
}

func portOf(plan *fabric.Plan, outcome Outcome, place Place) *api.PortSample {
	if sample := outcome.Samples[plan.Find(place.Switch)]; sample != nil {
		for i, port := range sample.Ports {
			if port.Name == place.Port {
				return &sample.Ports[i]
			}
		}
	}
	return nil
}

// run is an outcome with the port at which its incident starts, and the other end if that is on a switch.
type run struct {
	Outcome
	plan      *fabric.Plan
	root, far *api.PortSample
}

// elsewhere counts the ports of other switches than the root's that pass a test.
func (r run) elsewhere(test func(api.PortSample) bool) (ports int) {
	for device, sample := range r.Samples {
		for _, port := range sample.Ports {
			if device.Name != r.Truths[0].Places[0].Switch && test(port) {
				ports++
			}
		}
	}
	return ports
}

func paused(port api.PortSample) bool { return port.Paused.Value > 0.5 }

func total(counts []uint64) (sum float64) {
	for _, count := range counts {
		sum += float64(count)
	}
	return sum
}

// Each symptom must come out of the model, which is given only the cause.
func TestCausesHaveTheirSymptoms(t *testing.T) {
	const runs = 10
	plan := design(t, 32, 2, 16)
	for _, c := range []struct {
		name     string
		kind     Kind
		watchdog Watchdog
		atLeast  int
		shows    func(run) bool
	}{
		{"a storm stops its port", Storm, WatchdogOff, runs, func(r run) bool { return r.root.Paused.Value == 1 && r.root.Tx.Value == 0 }},
		{"a storm spreads if a sender is on another leaf", Storm, WatchdogOff, 3, func(r run) bool { return r.elsewhere(paused) >= 2 }},
		{"the watchdog contains a storm", Storm, WatchdogDrops, runs, func(r run) bool {
			return r.root.Stormed && r.root.LosslessDrops.Value > 0 && r.elsewhere(paused) == 0
		}},
		{"a slow NIC pauses and receives", SlowReceiver, WatchdogOff, runs, func(r run) bool { return r.root.Paused.Value > 0.1 && r.root.Tx.Value > 0.05 }},
		{"an incast pauses others", Incast, WatchdogOff, runs, func(r run) bool {
			return r.root.Tx.Value > 0.95 && r.root.Paused.Value == 0 && r.elsewhere(func(p api.PortSample) bool { return p.Paused.Value > 0.05 }) > 0
		}},
		{"a cycle locks", Deadlock, WatchdogOff, runs, func(r run) bool {
			return !slices.ContainsFunc(r.Truths[0].Places[:4], func(place Place) bool {
				port := portOf(r.plan, r.Outcome, place)
				return port.Tx.Value > 0.001 || port.Paused.Value < 0.999
			})
		}},
		{"a bad hash fills one uplink", Imbalance, WatchdogOff, runs, func(r run) bool {
			return !slices.ContainsFunc(r.Samples[r.plan.Find(r.Truths[0].Places[0].Switch)].Ports[:8], func(p api.PortSample) bool {
				return p.Name != r.root.Name && p.Tx.Value > r.root.Tx.Value/1.5
			})
		}},
		{"ECN holds a few senders", ECNCongestion, WatchdogOff, runs, func(r run) bool {
			return r.root.Tx.Value > 0.8 && (r.root.Marked.Value > 0.01 || !r.root.Marked.Valid) && r.elsewhere(paused) == 0
		}},
		{"a lossy queue drops", LossyQueue, WatchdogOff, 7, func(r run) bool { return r.root.Lossy == r.root.Tx && r.root.LossyDrops.Value > 0 }},
		{"a dead cable carries nothing", LinkDown, WatchdogOff, runs, func(r run) bool { return r.root.State == api.PortDown && total(r.root.Sent) == 0 }},
		{"damage is counted where it arrives", LinkErrors, WatchdogOff, runs, func(r run) bool {
			return r.far == nil && r.root.Errors.Value > 0 || r.far.Errors.Value > 0 && r.root.Errors.Value == 0
		}},
		{"a silent loss is in no counter of drops", SilentLoss, WatchdogOff, 9, func(r run) bool {
			return total(r.far.Received) < 0.995*total(r.root.Sent) && r.far.Errors.Value == 0 && r.root.LosslessDrops.Value == 0
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			shown := 0
			for seed, done := uint64(0), 0; done < runs; seed++ {
				outcome, err := Run(plan, Scenario{Seed: seed, Time: noon, Age: time.Minute, Incidents: []Kind{c.kind}, Watchdog: c.watchdog})
				if errors.Is(err, ErrNoPlace) && seed < 10*runs {
					continue
				}
				if err != nil {
					t.Fatal(err)
				}
				done++
				places := outcome.Truths[0].Places
				r := run{Outcome: outcome, plan: plan, root: portOf(plan, outcome, places[0])}
				if len(places) > 1 {
					r.far = portOf(plan, outcome, places[1])
				}
				if c.shows(r) {
					shown++
				} else {
					t.Logf("seed %d: %s: %s", seed, outcome.Truths[0].Story, asJSON(r.root))
				}
			}
			if shown < c.atLeast {
				t.Errorf("in %d of %d runs, want %d", shown, runs, c.atLeast)
			}
		})
	}
}

func TestAHealthyFabricIsBusyAndLosesNothing(t *testing.T) {
	plan := design(t, 32, 2, 16)
	for seed := range uint64(10) {
		outcome, err := Run(plan, Scenario{Seed: seed, Time: noon})
		if err != nil {
			t.Fatal(err)
		}
		var sent, received, busiest float64
		for _, sample := range outcome.Samples {
			for _, port := range sample.Ports {
				sent, received, busiest = sent+total(port.Sent), received+total(port.Received), max(busiest, port.Tx.Value)
				if port.LosslessDrops.Value > 0 || port.Paused.Value > 0.05 {
					t.Errorf("seed %d: %s", seed, asJSON(port))
				}
			}
		}
		if busiest < 0.15 || math.Abs(sent/received-1) > 0.02 {
			t.Errorf("seed %d: the busiest port is at %.2f, and %.0f packets came in for %.0f that left", seed, busiest, received, sent)
		}
	}
}

func TestASilentRootShowsOnItsNeighbours(t *testing.T) {
	plan := design(t, 32, 2, 16)
	outcome, err := Run(plan, Scenario{Seed: 1, Time: noon, Incidents: []Kind{Storm}, SilentRoot: true})
	if err != nil {
		t.Fatal(err)
	}
	truth := outcome.Truths[0]
	root := plan.Find(truth.Places[0].Switch)
	if truth.Kind != UnseenSwitch || outcome.Samples[root] != nil || outcome.Unseen[root] == "" {
		t.Errorf("%+v, with %v unseen", truth, outcome.Unseen)
	}
	if !slices.ContainsFunc(truth.Places[1:], func(place Place) bool { return paused(*portOf(plan, outcome, place)) }) {
		t.Error("no neighbour is paused")
	}
}

func TestASeedGivesOneOutcome(t *testing.T) {
	plans := smallPlans(t)
	for seed := range uint64(len(Kinds)) {
		first, err := Draw(plans, TwoAtOnce, seed, 0)
		again, _ := Draw(plans, TwoAtOnce, seed, 0)
		if err != nil || !reflect.DeepEqual(first.Outcome, again.Outcome) {
			t.Errorf("seed %d differs, or %v", seed, err)
		}
	}
}
