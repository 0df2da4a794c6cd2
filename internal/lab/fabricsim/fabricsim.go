// Package fabricsim works out what each switch of a fabric would report, from flows, ECMP, queues, ECN and PFC.
// It exists to measure the diagnosis, so it shares no code with it. It touches nothing outside its own memory.
//
// The model is a fluid in steps. A step moves 5 µs of traffic through the queues, and the counters take it for 50 ms.
// That fits 40 s into 800 steps, and makes the start of each burst weigh more than it would on a switch.
// An incident changes a NIC, a cable, a setting or the traffic. No incident touches a counter.
package fabricsim

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
)

const (
	stepTraffic = 5 * time.Microsecond
	stepTime    = 50 * time.Millisecond
	// runTime gives every switch its whole windows, also one whose last poll is old.
	runTime = 40 * time.Second
)

// Watchdog is what the PFC watchdog does with a queue that stays paused.
type Watchdog string

// The watchdog's settings.
const (
	WatchdogOff    Watchdog = ""
	WatchdogAlerts Watchdog = "alert"
	WatchdogDrops  Watchdog = "drop"
)

// Scenario is what happens to a fabric. The seed decides all that it leaves open.
type Scenario struct {
	Seed uint64
	// Time is when the picture is taken, and Age how long before that the incidents began. Age is 20 s if zero.
	Time      time.Time
	Age       time.Duration
	Incidents []Kind
	Watchdog  Watchdog
	// Noise adds what a healthy fabric also has: short incasts, NICs that stall for a moment, stray errors, TCP and worse clocks.
	Noise bool
	// SilentBystanders is the number of switches, other than those of the incidents, that give no sample.
	SilentBystanders int
	// SilentRoot silences the switch of the first incident, which must be one of Traceable.
	SilentRoot bool
}

// Outcome is what the switches report, and what really happened.
type Outcome struct {
	Samples map[*fabric.Device]*api.Sample
	// Unseen says of each silent switch that it is.
	Unseen map[*fabric.Device]string
	Truths []Truth
}

// Place is a port of a switch. Without a port it is the whole switch.
type Place struct{ Switch, Port string }

// Truth is an incident, and the places that it may rightly be reported at.
type Truth struct {
	Kind   Kind
	Places []Place
	Story  string
}

// Is reports whether a verdict names this incident.
func (t Truth) Is(code, switchName, port string) bool {
	for _, place := range t.Places {
		if code == string(t.Kind) && place.Switch == switchName && (place.Port == port || place.Port == "") {
			return true
		}
	}
	return false
}

// world is one run.
type world struct {
	Scenario
	*network
	dice
	jobs    []*job
	flows   []*flow
	senders congestionControl
	start   time.Time
	steps   int
	onset   int // the step at which the incidents begin
	events  map[int][]func()
	// involved has the switches that an incident is on.
	involved map[*node]bool
}

// Run simulates a scenario. It fails if the fabric or its traffic has no place for one of the incidents.
func Run(plan *fabric.Plan, scenario Scenario) (Outcome, error) {
	w := newWorld(plan, scenario)
	w.placeJobs()
	if w.Noise {
		w.addNoise()
	}
	var outcome Outcome
	for i, kind := range w.Incidents {
		truth, err := w.arrange(kind, w.SilentRoot && i == 0)
		if err != nil {
			return Outcome{}, fmt.Errorf("%s: %w", kind, err)
		}
		outcome.Truths = append(outcome.Truths, truth)
	}
	w.silenceBystanders()

	pollers := w.newPollers()
	for step := range w.steps {
		for _, event := range w.events[step] {
			event()
		}
		w.advance(step)
		for _, p := range pollers {
			p.poll(step)
		}
	}
	outcome.Samples, outcome.Unseen = map[*fabric.Device]*api.Sample{}, map[*fabric.Device]string{}
	for i, p := range pollers {
		if p.silent {
			outcome.Unseen[plan.Switches[i]] = "it does not answer"
		} else {
			outcome.Samples[plan.Switches[i]] = p.sample()
		}
	}
	return outcome, nil
}

func newWorld(plan *fabric.Plan, scenario Scenario) *world {
	w := &world{Scenario: scenario, network: newNetwork(plan), dice: newDice(scenario.Seed, 1)}
	w.events, w.involved = map[int][]func(){}, map[*node]bool{}
	w.salt = w.Uint64()
	w.senders = congestionControl{cut: w.between(0.1, 0.25), climb: w.between(0.002, 0.006)}
	w.start, w.steps = w.Time.Add(-runTime), stepsIn(runTime)
	w.onset = max(0, w.steps-stepsIn(cmp.Or(w.Age, 20*time.Second)))
	return w
}

func stepsIn(d time.Duration) int { return int(d / stepTime) }

func (w *world) at(step int, event func()) { w.events[step] = append(w.events[step], event) }

func (w *world) silenceBystanders() {
	left := w.SilentBystanders
	for _, s := range shuffled(w.dice, w.switches) {
		if left > 0 && !w.involved[s] {
			s.silent = true
			left--
		}
	}
}

type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(mix(seed), stream))} }

func (d dice) between(low, high float64) float64 { return low + (high-low)*d.Float64() }

func (d dice) from(low, high int) int { return low + d.IntN(high-low+1) }

// magnitude gives each power of ten the same chance.
func (d dice) magnitude(low, high float64) float64 { return low * math.Pow(high/low, d.Float64()) }

func (d dice) chance(p float64) bool { return d.Float64() < p }

func oneOf[T any](d dice, all ...T) T { return all[d.IntN(len(all))] }

func shuffled[T any](d dice, all []T) []T {
	result := make([]T, len(all))
	for i, j := range d.Perm(len(all)) {
		result[i] = all[j]
	}
	return result
}
