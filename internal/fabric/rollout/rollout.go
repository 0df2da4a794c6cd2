// Package rollout changes a fabric in waves, each of which must prove itself: a push, its rollback, or an upgrade of the images.
// It keeps nothing. What a later run needs to go on is on the switches.
package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/inspect"
	"ucentral-agent/internal/fabric/transport"
)

// The outcomes beside those of a push.
const (
	NotSent   transport.Outcome = "not-sent"
	Undone    transport.Outcome = "undone"
	Unchanged transport.Outcome = "unchanged"
	Returned  transport.Outcome = "rolled-back"
	Upgraded  transport.Outcome = "upgraded"
)

// Risk is something that a rollout refuses unless it is named.
type Risk string

// The risks.
const (
	RouteLoss    Risk = "route-loss"
	Lossy        Risk = "lossy"
	Unidentified Risk = "unidentified"
	Outage       Risk = "outage"
)

// Options are the choices of one run.
type Options struct {
	// Switches are all that are asked, and Targets those of them that may be changed.
	Switches, Targets []*fabric.Device
	// Canary may be nil.
	Canary *fabric.Device
	Wave   int
	// Settle is the time after a wave in which its faults can show, and Patience the further time that it has to prove itself.
	Settle, Patience time.Duration
	Accept           []Risk
	// Progress is told of each step, by one goroutine at a time.
	Progress func(text string)
}

// Result is one switch's part in a rollout.
type Result struct {
	Switch string `json:"switch"`
	Serial string `json:"serial"`
	Wave   int    `json:"wave"` // 0 is the canary
	// InWave is false for a switch that needs no change, and for all if the rollout is refused.
	InWave bool `json:"-"`
	transport.Answer
	// Changed says that the switch is not as it was before the rollout.
	Changed bool `json:"changed"`
}

// Report is what a run did.
type Report struct {
	Rollout  string                    `json:"rollout,omitempty"`
	Outcomes map[transport.Outcome]int `json:"outcomes"`
	Switches []*Result                 `json:"switches"`
	// Stopped says why it did not finish, or is "". Problems has the detail.
	Stopped  string   `json:"stopped,omitempty"`
	Problems []string `json:"problems,omitempty"`
	Seconds  float64  `json:"seconds"`
}

// Run is one rollout under way.
type Run struct {
	Options
	plan *fabric.Plan
	way  transport.Transport

	// mark names the rollout on the switches. before is how they were when it began, and now their latest word.
	mark        string
	before, now *inspect.Seen
	// waiting has the switches whose turn has not come.
	waiting map[*fabric.Device]bool

	started time.Time
	mu      sync.Mutex
	results map[*fabric.Device]*Result
	report  Report
}

// New prepares a run, which can be used once.
func New(plan *fabric.Plan, way transport.Transport, options Options) *Run {
	r := &Run{
		Options: options, plan: plan, way: way, started: time.Now(),
		before: inspect.NewSeen(), now: inspect.NewSeen(), waiting: map[*fabric.Device]bool{}, results: map[*fabric.Device]*Result{},
	}
	for _, s := range options.Switches {
		r.results[s] = &Result{Switch: s.Name, Serial: s.Serial(), Answer: transport.Answer{Outcome: NotSent}}
	}
	return r
}

func (r *Run) accepts(risk Risk) bool { return slices.Contains(r.Accept, risk) }

func (r *Run) say(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Progress(fmt.Sprintf(format, args...))
}

func (r *Run) note(s *fabric.Device, outcome transport.Outcome, format string, args ...any) {
	r.results[s].Answer = transport.Answer{Outcome: outcome, Text: fmt.Sprintf(format, args...)}
}

// stop is why a run ends early.
type stop struct {
	reason   string
	problems []string
}

func (s *stop) Error() string { return s.reason }

var errInterrupted = errors.New("interrupted; run the command again to go on")

func (r *Run) finish(ctx context.Context, err error) Report {
	if err != nil && ctx.Err() != nil {
		err = errInterrupted
	}
	if err != nil {
		r.report.Stopped = err.Error()
	}
	if stopped, is := errors.AsType[*stop](err); is {
		r.report.Problems = stopped.problems
	}
	r.report.Rollout, r.report.Outcomes = r.mark, map[transport.Outcome]int{}
	r.report.Seconds = time.Since(r.started).Round(100 * time.Millisecond).Seconds()
	for _, s := range r.Switches {
		if result := r.results[s]; slices.Contains(r.Targets, s) || result.Outcome != NotSent {
			r.report.Switches = append(r.report.Switches, result)
			r.report.Outcomes[result.Outcome]++
		}
	}
	slices.SortStableFunc(r.report.Switches, func(a, b *Result) int { return cmp.Compare(a.Wave, b.Wave) })
	return r.report
}

const (
	firstPause   = 250 * time.Millisecond
	longestPause = 3 * time.Second
)

// until repeats a look until it has no objection, and otherwise returns the last ones.
func until(ctx context.Context, patience time.Duration, look func() []string) []string {
	deadline := time.Now().Add(patience)
	for pause := firstPause; ; pause = min(pause*3/2, longestPause) {
		objections := look()
		if len(objections) == 0 || time.Now().After(deadline) || !sleep(ctx, pause) {
			return objections
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}

// lookFirst waits for what an interrupted run may have left under way, and fails unless every switch then answers.
func (r *Run) lookFirst(ctx context.Context, patience time.Duration) error {
	r.say("asking %s", fabric.Plural(len(r.Switches), "switch"))
	awaited := r.Switches
	until(ctx, patience, func() (busy []string) {
		r.now.Refresh(ctx, r.way, awaited)
		resuming := r.unfinished(func(string) bool { return true }) != ""
		awaited = slices.DeleteFunc(slices.Clone(awaited), func(s *fabric.Device) bool {
			found := r.now.Switches[s]
			return found == nil && !resuming || found != nil && found.Status.Activity == "" && !found.Installing
		})
		return names(awaited)
	})
	for _, s := range r.Switches {
		if err := r.now.Silent[s]; err != nil {
			r.note(s, transport.Failed, "%v", err)
		}
	}
	if len(r.now.Silent) > 0 {
		return fmt.Errorf("nothing was changed: %s cannot be seen; --skip leaves one out", fabric.Plural(len(r.now.Silent), "switch"))
	}
	return r.checkAddresses()
}

// checkAddresses refuses where ssh leads to another switch than the inventory means. The gateway finds a switch by its MAC.
func (r *Run) checkAddresses() (err error) {
	if _, byAddress := r.way.(transport.SSH); !byAddress {
		return nil
	}
	for _, s := range r.Switches {
		if mac := r.now.Switches[s].MAC; mac != s.MAC.String() {
			r.note(s, transport.Refused, "the switch at its address has the MAC %s, and the inventory says %s", mac, s.MAC)
			err = errors.New("nothing was sent: correct the inventory's MACs or addresses")
		}
	}
	return err
}

// unfinished returns the mark of a rollout of some kind that has begun and not ended, or "".
func (r *Run) unfinished(fits func(mark string) bool) string {
	for _, s := range r.Switches {
		if found := r.now.Switches[s]; found != nil && found.Unfinished != "" && fits(found.Unfinished) {
			return found.Unfinished
		}
	}
	return ""
}

// begin has every switch remember how it stands, unless it does from an earlier run of this rollout.
func (r *Run) begin(ctx context.Context) error {
	r.before.Ask(ctx, r.way, r.Switches, "rollout/begin", api.Order{Rollout: r.mark})
	var problems []string
	for _, s := range r.Switches {
		if err := r.before.Silent[s]; err != nil {
			problems = append(problems, fmt.Sprintf("%s cannot be seen: %v", s.Name, err))
			continue
		}
		for _, what := range r.before.Switches[s].Unknown {
			problems = append(problems, fmt.Sprintf("%s cannot tell %s", s.Name, what))
		}
	}
	if problems != nil {
		return &stop{"nothing more was changed, since no wave could be judged", problems}
	}
	return nil
}

func (r *Run) end(ctx context.Context) {
	transport.Each(r.Switches, func(_ int, s *fabric.Device) {
		ctx, cancel := context.WithTimeout(ctx, r.Patience)
		defer cancel()
		_ = r.way.Call(ctx, s, "rollout/end", api.Order{Rollout: r.mark}, nil) // audit names a switch that has missed it
	})
}

// planWaves also numbers the results.
func (r *Run) planWaves(members []*fabric.Device) [][]*fabric.Device {
	waves := (&wavePlanner{all: r.plan.Switches, carries: r.carries()}).waves(members, r.Canary, r.Wave)
	r.number(waves)
	return waves
}

func (r *Run) number(waves [][]*fabric.Device) {
	for number, wave := range waves {
		for _, s := range wave {
			r.results[s].Wave, r.results[s].InWave, r.waiting[s] = number, true, true
		}
	}
}

// carries returns a test of whether a switch had a session with one below it, and was not drained by someone else.
func (r *Run) carries() func(upper, lower *fabric.Device) bool {
	above := map[*fabric.Device]map[*fabric.Device]bool{}
	return func(upper, lower *fabric.Device) bool {
		if above[lower] == nil {
			above[lower] = map[*fabric.Device]bool{}
			for _, l := range lower.Links() {
				_, up := r.before.Switches[lower].Session(l.Near.Port)
				above[lower][l.Far.Device] = above[lower][l.Far.Device] || up
			}
		}
		found := r.now.Switches[upper]
		return above[lower][upper] && (found == nil || !found.Drained || found.DrainedFor == r.mark)
	}
}

// roll takes the waves in turn. change does one switch's part, and reports whether it has taken.
// The first wave that fails, or does not prove itself, ends it.
func (r *Run) roll(ctx context.Context, waves [][]*fabric.Device, change func(*fabric.Device) bool) error {
	for number, wave := range waves {
		name := waveName(number, len(waves))
		if err := r.changeWave(name, wave, change); err != nil {
			return err
		}
		if err := r.prove(ctx, name, r.around(wave), r.Settle); err != nil {
			return err
		}
	}
	return r.prove(ctx, "the whole fabric", r.Switches, 0)
}

func (r *Run) changeWave(name string, wave []*fabric.Device, change func(*fabric.Device) bool) error {
	taken := make([]bool, len(wave))
	transport.Each(wave, func(i int, s *fabric.Device) {
		taken[i] = change(s)
		r.say("%s: %s %s", name, s.Name, r.results[s].Outcome)
	})
	var failed []*fabric.Device
	for i, s := range wave {
		delete(r.waiting, s)
		if !taken[i] {
			failed = append(failed, s)
		}
	}
	if failed != nil {
		return &stop{reason: fmt.Sprintf("stopped at %s: %s %s", name, failed[0].Name, r.results[failed[0]].Outcome)}
	}
	return nil
}

// prove waits until some switches are no worse off than before the rollout.
func (r *Run) prove(ctx context.Context, name string, watched []*fabric.Device, settle time.Duration) error {
	if !sleep(ctx, settle) {
		return ctx.Err()
	}
	problems := until(ctx, r.Patience, func() []string {
		r.now.Refresh(ctx, r.way, watched)
		return r.gate().objections(watched)
	})
	if problems != nil {
		return &stop{fmt.Sprintf("stopped, since %s did not prove itself within %s", name, r.Settle+r.Patience), problems}
	}
	r.say("%s: proved on %s", name, fabric.Plural(len(watched), "switch"))
	return nil
}

func (r *Run) gate() gate {
	return gate{before: r.before, now: r.now, waiting: r.waiting, routeLoss: r.accepts(RouteLoss), lossy: r.accepts(Lossy)}
}

// around returns some switches and their neighbours. Without a topology, that may be any.
func (r *Run) around(switches []*fabric.Device) []*fabric.Device {
	near := map[*fabric.Device]bool{}
	for _, s := range switches {
		neighbours := s.Neighbours()
		if len(neighbours) == 0 {
			return r.Switches
		}
		for _, d := range append(neighbours, s) {
			near[d] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(r.Switches), func(s *fabric.Device) bool { return !near[s] })
}

func names(switches []*fabric.Device) (all []string) {
	for _, s := range switches {
		all = append(all, s.Name)
	}
	return all
}
