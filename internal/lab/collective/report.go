package collective

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/lab/control"
)

// The modes. The first three are values of the intent's paths, and the last is pinned paths with each job placed.
const (
	ECMP     = "ecmp"
	Weighted = "weighted"
	Pinned   = "pinned"
	Placed   = "place"
)

// Where a report's figures come from.
const (
	FromLab   = "lab"
	FromModel = "model"
)

// Options say what to measure.
type Options struct {
	Modes    []string `json:"modes"`
	Patterns []string `json:"patterns"`
	// Repeats is the draws of the hash, and of the random patterns.
	Repeats  int `json:"repeats"`
	Megabits int `json:"link_mbit_s"`
	// Seconds is how long a transfer takes at best.
	Seconds int `json:"ideal_s"`
	// AllUp leaves out the runs with an uplink down. Failover measures instead how long traffic stops when one fails.
	AllUp    bool `json:"all_up,omitempty"`
	Failover bool `json:"failover,omitempty"`
}

// DefaultOptions returns the whole benchmark.
func DefaultOptions() Options {
	return Options{
		Modes: []string{ECMP, Weighted, Pinned, Placed}, Patterns: []string{Ring, Tree, AllToAll, RandomPairs, TwoJobs},
		Repeats: 1, Megabits: 16, Seconds: 3,
	}
}

// Check returns a usage error for options that cannot be run.
func (o Options) Check() error {
	all := DefaultOptions()
	if o.Repeats < 1 || o.Repeats > 20 || o.Megabits < 4 || o.Megabits > 100 || o.Seconds < 1 || o.Seconds > 10 {
		return control.Usagef("expected 1 to 20 repeats, 4 to 100 Mb/s, and 1 to 10 seconds")
	}
	return cmp.Or(control.CheckChoice(o.Modes, all.Modes), control.CheckChoice(o.Patterns, all.Patterns))
}

// Report is the result of the benchmark.
type Report struct {
	Source    string     `json:"source"`
	Switches  int        `json:"switches"`
	Options   Options    `json:"options"`
	Runs      []Run      `json:"runs"`
	Failovers []Failover `json:"failovers,omitempty"`
}

// Run is one pattern in one mode.
type Run struct {
	Pattern    string `json:"pattern"`
	Mode       string `json:"mode"`
	UplinkDown bool   `json:"uplink_down"`
	// Utilisation is the slowest flow's rate as a share of its ideal on the links that are up. It is the mean of Repeats.
	Utilisation float64   `json:"utilisation"`
	Repeats     []float64 `json:"repeats"`
	// Model is what the model gives for a run of the lab.
	Model *float64 `json:"model,omitempty"`
}

func rounded(share float64) float64 { return math.Round(1e4*share) / 1e4 }

// addRuns measures every pattern.
func (r *Report) addRuns(plan *fabric.Plan, mode string, down *fabric.Cable, measure func(s scene, draw int) (float64, error)) error {
	for _, pattern := range r.Options.Patterns {
		run, sum := Run{Pattern: pattern, Mode: mode, UplinkDown: down != nil}, 0.0
		for draw := range r.Options.Repeats {
			utilisation, err := measure(scene{pattern, jobsOf(plan, pattern, draw), plan, down}, draw)
			if err != nil {
				return fmt.Errorf("%s, %s: %w", mode, pattern, err)
			}
			run.Repeats, sum = append(run.Repeats, rounded(utilisation)), sum+utilisation
		}
		run.Utilisation = rounded(sum / float64(r.Options.Repeats))
		r.Runs = append(r.Runs, run)
	}
	return nil
}

func (r *Report) find(pattern, mode string, down bool) *Run {
	i := slices.IndexFunc(r.Runs, func(run Run) bool { return run.Pattern == pattern && run.Mode == mode && run.UplinkDown == down })
	if i < 0 {
		return nil
	}
	return &r.Runs[i]
}

// method says in one line what the figures are.
func (r *Report) method() string {
	if r.Source == FromModel {
		return fmt.Sprintf("A model, in which no packet was sent: flows counted on the links of %d switches, mean of %s.", r.Switches, fabric.Plural(r.Options.Repeats, "draw"))
	}
	return fmt.Sprintf("UDP over %d Mb/s veth links among %d lab switches, routed by FRR; no ASIC, PFC or ECN. Mean of %s.",
		r.Options.Megabits, r.Switches, fabric.Plural(r.Options.Repeats, "run"))
}

// Print writes a table with a column for each mode.
func (r *Report) Print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if r.Options.Failover {
		fmt.Fprintln(table, "MODE\tLINK\tLONGEST-GAP\tOF-BFD'S-TIME")
		for _, f := range r.Failovers {
			fmt.Fprintf(table, "%s\t%s\t%.3f s\t%.2f\n", f.Mode, f.Failure, slices.Max(f.Seconds), slices.Max(f.Seconds)/f.BFDSeconds)
		}
		return table.Flush()
	}
	modes := slices.DeleteFunc(slices.Clone(r.Options.Modes), func(mode string) bool { return r.find(r.Options.Patterns[0], mode, false) == nil })
	fmt.Fprintln(table, "PATTERN\tLINKS\t"+strings.ToUpper(strings.Join(modes, "\t")))
	for _, down := range []bool{false, true} {
		for _, pattern := range r.Options.Patterns {
			cells := ""
			for _, mode := range modes {
				if run := r.find(pattern, mode, down); run != nil {
					cells += "\t" + run.describe()
				}
			}
			if cells != "" {
				fmt.Fprintf(table, "%s\t%s%s\n", pattern, map[bool]string{false: "all up", true: "one down"}[down], cells)
			}
		}
	}
	fmt.Fprintf(table, "\nThe slowest flow's rate as a share of its ideal. %s\n", r.method())
	return table.Flush()
}

func (run Run) describe() string {
	if run.Model == nil {
		return fmt.Sprintf("%.1f%%", 100*run.Utilisation)
	}
	return fmt.Sprintf("%.1f%% (model %.0f%%)", 100*run.Utilisation, 100**run.Model)
}
