package fabricsim

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"ucentral-agent/internal/fabric"
)

// Setting is the circumstances of a trial.
type Setting string

// The settings.
const (
	Single       Setting = "single"
	TwoAtOnce    Setting = "two at once"
	Noisy        Setting = "with noise"
	WithSilent   Setting = "silent switches"
	Healthy      Setting = "healthy"
	HealthyNoisy Setting = "healthy with noise"
)

// Trial is a run whose fabric and scenario were drawn by chance.
type Trial struct {
	Plan *fabric.Plan
	Scenario
	Outcome
}

// Design returns the plan of a two-tier fabric of 400G links.
func Design(gpus, rails, radix int) (*fabric.Plan, error) { return DesignPods(gpus, rails, radix, 1) }

// DesignPods is Design with a third tier, if there is more than one pod.
func DesignPods(gpus, rails, radix, pods int) (*fabric.Plan, error) {
	design, err := fabric.NewDesign(fabric.Needs{
		GPUs: gpus, Rails: rails, Radix: radix, Pods: pods, Speed: defaultSpeed, UplinkSpeed: defaultSpeed, Lanes: 8, UplinkMetres: 30, ServerMetres: 3,
	})
	if err != nil {
		return nil, err
	}
	var inventory, topology bytes.Buffer
	err = design.Write(&inventory, &topology)
	if err != nil {
		return nil, err
	}
	plan := fabric.Read(fabric.File{Name: "inventory.csv", Content: inventory.Bytes()}, fabric.File{Name: "topology.csv", Content: topology.Bytes()})
	if len(plan.Problems) > 0 {
		return nil, plan.Problems[0]
	}
	return plan, nil
}

// Draw runs a trial on one of some plans. Seeds in a row take turns at the kinds of incident.
// With an age of zero, the incidents are 15 to 45 s old.
func Draw(plans []*fabric.Plan, setting Setting, seed uint64, age time.Duration) (Trial, error) {
	d := newDice(seed, 2)
	for range 100 {
		trial := Trial{Plan: oneOf(d, plans...), Scenario: drawScenario(d, setting, Kinds[seed%uint64(len(Kinds))])}
		if age > 0 {
			trial.Age = age
		}
		var err error
		trial.Outcome, err = Run(trial.Plan, trial.Scenario)
		if !errors.Is(err, ErrNoPlace) {
			return trial, err
		}
	}
	return Trial{}, fmt.Errorf("seed %d: %w", seed, ErrNoPlace)
}

func drawScenario(d dice, setting Setting, kind Kind) Scenario {
	s := Scenario{
		Seed:      d.Uint64(),
		Time:      time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC).Add(time.Duration(d.IntN(1200)) * stepTime),
		Age:       time.Duration(d.from(15, 45)) * time.Second,
		Incidents: []Kind{kind},
		Watchdog:  oneOf(d, WatchdogOff, WatchdogOff, WatchdogAlerts, WatchdogDrops, WatchdogDrops, WatchdogDrops),
		Noise:     setting == Noisy || setting == HealthyNoisy,
	}
	switch setting {
	case Healthy, HealthyNoisy:
		s.Incidents = nil
	case TwoAtOnce:
		s.Incidents = append(s.Incidents, oneOf(d, Kinds...))
	case WithSilent:
		s.SilentRoot = slices.Contains(Traceable, kind) && d.chance(0.6)
		if !s.SilentRoot {
			s.SilentBystanders = d.from(1, 2)
		}
	}
	// A watchdog that drops ends a deadlock, and keeps a storm from showing on any other switch.
	if s.Watchdog == WatchdogDrops && (slices.Contains(s.Incidents, Deadlock) || s.SilentRoot && kind == Storm) {
		s.Watchdog = WatchdogOff
	}
	return s
}
