package balance

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"ucentral-agent/internal/lab"
	"ucentral-agent/internal/lab/control"
)

const (
	settlePatience = time.Minute
	// warmUp is how long flows run over healthy links before one is cut.
	warmUp           = 3 * time.Second
	reactionPatience = 15 * time.Second
)

// Options say what to measure.
type Options struct {
	Scenarios []string `json:"scenarios"`
	Modes     []string `json:"modes"`
	Patterns  []string `json:"patterns"`
	Repeats   int      `json:"repeats"`
	Megabits  int      `json:"link_mbit_s"`
	Flows     int      `json:"flows_per_pair"`
	KiB       int      `json:"flow_kib"`
	// WatchSeconds is how long adaptive weights are kept under load after they have reacted.
	WatchSeconds int `json:"watch_s"`
}

// DefaultOptions returns the whole benchmark.
func DefaultOptions() Options {
	return Options{
		Scenarios: []string{Healthy, Uneven, Congested, CongestedFar}, Modes: []string{ECMP, Static, Adaptive}, Patterns: []string{AllToAll, Ring, Long},
		Repeats: 5, Megabits: 20, Flows: 64, KiB: 96, WatchSeconds: 60,
	}
}

// Check returns a usage error for options that cannot be run.
func (o Options) Check() error {
	all := DefaultOptions()
	err := cmp.Or(control.CheckChoice(o.Scenarios, all.Scenarios), control.CheckChoice(o.Modes, all.Modes), control.CheckChoice(o.Patterns, all.Patterns))
	if err != nil {
		return err
	}
	within := func(n, low, high int) bool { return n >= low && n <= high }
	if !within(o.Repeats, 1, 20) || !within(o.Megabits, 4, 1000) || !within(o.Flows, 1, 512) || !within(o.KiB, 1, 65536) || !within(o.WatchSeconds, 0, 3600) {
		return control.Usagef("expected 1 to 20 repeats, 4 to 1000 Mb/s, 1 to 512 flows of 1 to 65536 KiB, and a watch of 0 to 3600 s")
	}
	return nil
}

type bench struct {
	Options
	lab      *lab.Lab
	network  *network
	progress func(format string, args ...any)
}

// Measure runs the benchmark on a lab of Fabric, from a process inside it.
func Measure(ctx context.Context, l *lab.Lab, options Options, progress func(format string, args ...any)) (Report, error) {
	report := Report{Options: options, Runs: []Run{}}
	network, err := openNetwork(l.Fabric)
	if err != nil {
		return report, err
	}
	b := bench{options, l, network, progress}
	for _, s := range l.Fabric.Switches {
		if err := l.Inject(ctx, "int-collectors", s.Name, "self,neighbours"); err != nil {
			return report, err
		}
	}
	for _, name := range options.Scenarios {
		for _, mode := range options.Modes {
			trial, err := b.trial(ctx, name, mode)
			if err != nil {
				return report, fmt.Errorf("%s, %s: %w", name, mode, err)
			}
			report.add(trial)
		}
	}
	return report, nil
}

func (b bench) trial(ctx context.Context, name, mode string) (Trial, error) {
	trial, wrong := Trial{Scenario: name, Mode: mode}, scenarioNamed(name)
	if mode == Adaptive { // a change of mode forgets the levels of the scenario before
		if err := b.configure(ctx, wrong, Static); err != nil {
			return trial, err
		}
	}
	if err := b.configure(ctx, wrong, mode); err != nil {
		return trial, err
	}
	start := time.Now()
	sessions, err := b.sessionDrops(ctx)
	if err != nil {
		return trial, err
	}
	watched := mode == Adaptive && len(wrong.reacting) > 0
	if watched {
		trial.ReactionSeconds, err = b.reaction(ctx, wrong)
	}
	err = errors.Join(err, b.network.shape(b.Megabits, wrong.slowed))
	if err != nil {
		return trial, err
	}
	reacted := time.Now()
	for _, pattern := range b.Patterns {
		if pattern == Long && mode != Adaptive {
			continue
		}
		series, err := b.series(ctx, pattern)
		if err != nil {
			return trial, err
		}
		b.progress("%s, %s, %s: P95 %.2f s", name, mode, pattern, series.P95)
		trial.Series = append(trial.Series, series)
	}
	if rest := time.Duration(b.WatchSeconds)*time.Second - time.Since(reacted); watched && rest > 0 {
		if err := b.underLoad(ctx, func() error { return pause(ctx, rest) }); err != nil {
			return trial, err
		}
	}
	trial.Seconds = time.Since(start).Seconds()
	if mode == Adaptive {
		if err := b.countChanges(ctx, &trial, start); err != nil {
			return trial, err
		}
	}
	trial.SessionResets, err = b.sessionDrops(ctx)
	trial.SessionResets -= sessions
	return trial, err
}

func (b bench) series(ctx context.Context, pattern string) (Series, error) {
	var samples []Sample
	for repeat := range b.Repeats {
		sample, err := b.sample(ctx, b.load(pattern), repeat)
		if err != nil {
			return Series{}, err
		}
		samples = append(samples, sample)
		if pattern == Long {
			break
		}
	}
	return newSeries(pattern, samples), nil
}

func (b bench) sample(ctx context.Context, l load, repeat int) (Sample, error) {
	all, err := connect(ctx, b.lab.Fabric.NICs(), l, repeat)
	if err != nil {
		return Sample{}, err
	}
	defer all.close()
	before, err := b.network.sent()
	if err != nil {
		return Sample{}, err
	}
	var times []float64
	start := time.Now()
	for range l.steps {
		seconds, err := all.transfer(ctx, l.bytes)
		if err != nil {
			return Sample{}, err
		}
		times = append(times, seconds...)
	}
	elapsed := time.Since(start).Seconds()
	after, err := b.network.sent()
	if err != nil {
		return Sample{}, err
	}
	perfect, hashed := leastSeconds(b.network.lanes, before, after)
	return Sample{P95: percentile(times, 95), Completion: elapsed, Utilisation: perfect / elapsed, HashLimit: perfect / hashed}, nil
}

func (b bench) underLoad(ctx context.Context, during func() error) error {
	all, err := connect(ctx, b.lab.Fabric.NICs(), b.load(AllToAll), 0)
	if err != nil {
		return err
	}
	return all.flood(during)
}

// reaction cuts the link under load, and returns the seconds until every kernel that must
// react weights it less than another path. It returns nil if they do not.
func (b bench) reaction(ctx context.Context, wrong scenario) (seconds *float64, err error) {
	if err := b.network.shape(b.Megabits, nil); err != nil {
		return nil, err
	}
	destination, _ := b.lab.Fabric.Switch(wrong.leaf)
	err = b.underLoad(ctx, func() error {
		if err := errors.Join(pause(ctx, warmUp), b.network.shape(b.Megabits, wrong.slowed)); err != nil {
			return err
		}
		for cut, waiting := time.Now(), wrong.reacting; time.Since(cut) < reactionPatience; {
			weights, err := b.network.weights(waiting[0], destination.Gateway)
			if len(weights) > 1 && weights[0] < slices.Max(weights) {
				waiting = waiting[1:]
				if len(waiting) == 0 {
					seconds = new(time.Since(cut).Seconds())
					return nil
				}
			} else if err := errors.Join(err, pause(ctx, 20*time.Millisecond)); err != nil {
				return err
			}
		}
		return nil
	})
	return seconds, err
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// configure pushes every switch's document, and waits until its routes have all their paths and its agent has read the weights back.
func (b bench) configure(ctx context.Context, wrong scenario, mode string) error {
	var pushes errgroup.Group
	for _, s := range b.lab.Fabric.Switches {
		pushes.Go(func() error {
			text, err := document(b.lab.Fabric, s, wrong, mode)
			if err != nil {
				return err
			}
			reply, err := b.lab.Push(ctx, s.Name, text)
			if err == nil && reply.Status.Error != 0 {
				err = fmt.Errorf("%s answered %q", s.Name, reply.Status.Text)
			}
			return err
		})
	}
	if err := pushes.Wait(); err != nil {
		return err
	}
	for start := time.Now(); ; {
		unsettled := b.settled(ctx, mode)
		if unsettled == nil || time.Since(start) > settlePatience {
			return unsettled
		}
		if err := pause(ctx, 300*time.Millisecond); err != nil {
			return err
		}
	}
}

func (b bench) settled(ctx context.Context, mode string) error {
	for _, s := range b.lab.Fabric.Switches {
		for _, to := range b.lab.Fabric.Switches {
			if to.Role != "leaf" || to.Name == s.Name {
				continue
			}
			width := map[string]int{"leaf": spines * linksPerSpine, "spine": linksPerSpine}[s.Role]
			weights, err := b.network.weights(s.Name, to.Gateway)
			if err != nil || len(weights) != width || (mode == ECMP && slices.Max(weights) != slices.Min(weights)) {
				return errors.Join(err, fmt.Errorf("%s reaches %s with the weights %v", s.Name, to.Name, weights))
			}
		}
		view, err := b.paths(ctx, s.Name)
		if err != nil || view.Mode != mode || (mode != ECMP && view.State != "confirmed") {
			return errors.Join(err, fmt.Errorf("the %s weights of %s are %s: %s", view.Mode, s.Name, view.State, view.Reason))
		}
	}
	return nil
}

// pathsView is what the benchmark reads of `show paths`.
type pathsView struct {
	Mode, State, Reason string
	Changes             []struct {
		Time          time.Time
		Cause, Reason string
	}
}

func (b bench) ask(ctx context.Context, name string, into any, program string, args ...string) error {
	output, err := exec.CommandContext(ctx, b.lab.Root(name)+"/usr/bin/"+program, args...).Output()
	if err != nil {
		return fmt.Errorf("%s on %s: %w", program, name, err)
	}
	return json.Unmarshal(output, into)
}

func (b bench) paths(ctx context.Context, name string) (view pathsView, err error) {
	err = b.ask(ctx, name, &view, "ucentral-agent", "show", "paths", "--json")
	return view, err
}

func (b bench) countChanges(ctx context.Context, trial *Trial, since time.Time) error {
	for _, s := range b.lab.Fabric.Switches {
		view, err := b.paths(ctx, s.Name)
		if err != nil {
			return err
		}
		var times []time.Time
		for _, change := range view.Changes {
			if change.Time.After(since) {
				b.progress("%s at %.1f s: %s", s.Name, change.Time.Sub(since).Seconds(), change.Reason)
				times = append(times, change.Time)
			}
		}
		trial.WeightChanges += len(times)
		trial.MostPerMinute = max(trial.MostPerMinute, mostPerMinute(times))
	}
	return nil
}

// sessionDrops sums FRR's own count of dropped sessions.
func (b bench) sessionDrops(ctx context.Context) (drops int, err error) {
	for _, s := range b.lab.Fabric.Switches {
		var summary struct {
			Peers map[string]struct{ ConnectionsDropped int }
		}
		if err := b.ask(ctx, s.Name, &summary, "vtysh", "-c", "show bgp ipv4 unicast summary json"); err != nil {
			return 0, err
		}
		for _, peer := range summary.Peers {
			drops += peer.ConnectionsDropped
		}
	}
	return drops, nil
}
