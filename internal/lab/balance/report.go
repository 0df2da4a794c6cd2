package balance

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"
)

// Report is the benchmark's result.
type Report struct {
	// Runs has the medians for all-to-all. Its congested link is on the near side of the spine.
	Runs    []Run   `json:"runs"`
	Trials  []Trial `json:"trials"`
	Options Options `json:"options"`
}

// Run is the headline of a trial.
type Run struct {
	Scenario      string  `json:"scenario"`
	Mode          string  `json:"mode"`
	P95           float64 `json:"p95_fct_s"`
	Utilisation   float64 `json:"utilisation"`
	WeightChanges int     `json:"weight_changes"`
}

// Trial is one mode in one scenario.
type Trial struct {
	Scenario string   `json:"scenario"`
	Mode     string   `json:"mode"`
	Seconds  float64  `json:"duration_s"`
	Series   []Series `json:"patterns"`
	// WeightChanges sums all switches, and MostPerMinute is of the busiest.
	WeightChanges   int      `json:"weight_changes"`
	MostPerMinute   int      `json:"most_changes_per_minute"`
	SessionResets   int      `json:"session_resets"`
	ReactionSeconds *float64 `json:"reaction_s,omitempty"`
}

// Series is the repeats of one pattern, and their medians.
type Series struct {
	Pattern string `json:"pattern"`
	Sample
	Repeats []Sample `json:"repeats"`
}

// Sample is one repeat.
type Sample struct {
	P95        float64 `json:"p95_fct_s"`
	Completion float64 `json:"completion_s"`
	// Utilisation is of the busiest leaf's links, and HashLimit the most that it could be with the flows where they fell.
	Utilisation float64 `json:"utilisation"`
	HashLimit   float64 `json:"hash_limit"`
}

func newSeries(pattern string, samples []Sample) Series {
	median := func(field func(Sample) float64) float64 {
		values := make([]float64, len(samples))
		for i, sample := range samples {
			values[i] = field(sample)
		}
		return percentile(values, 50)
	}
	return Series{pattern, Sample{
		P95: median(func(s Sample) float64 { return s.P95 }), Completion: median(func(s Sample) float64 { return s.Completion }),
		Utilisation: median(func(s Sample) float64 { return s.Utilisation }), HashLimit: median(func(s Sample) float64 { return s.HashLimit }),
	}, samples}
}

// percentile is by nearest rank.
func percentile(values []float64, percent int) float64 {
	return slices.Sorted(slices.Values(values))[(len(values)*percent+99)/100-1]
}

// mostPerMinute returns the most of some ordered times that fall within one minute.
func mostPerMinute(times []time.Time) (most int) {
	first := 0
	for last, t := range times {
		for t.Sub(times[first]) > time.Minute {
			first++
		}
		most = max(most, last-first+1)
	}
	return most
}

func (r *Report) add(t Trial) {
	r.Trials = append(r.Trials, t)
	if series, found := r.series(t.Scenario, t.Mode, AllToAll); found && t.Scenario != CongestedFar {
		r.Runs = append(r.Runs, Run{t.Scenario, t.Mode, series.P95, series.Utilisation, t.WeightChanges})
	}
}

func (r *Report) series(scenario, mode, pattern string) (Series, bool) {
	for _, t := range r.Trials {
		for _, s := range t.Series {
			if t.Scenario == scenario && t.Mode == mode && s.Pattern == pattern {
				return s, true
			}
		}
	}
	return Series{}, false
}

func (s Series) spread() (least, most float64) {
	least = s.P95
	for _, repeat := range s.Repeats {
		least, most = min(least, repeat.P95), max(most, repeat.P95)
	}
	return least, most
}

const caveat = "TCP flows on Linux forwarding, not RoCE on an ASIC"

// Print writes the report as tables.
func (r *Report) Print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PATTERN\tSCENARIO\tMODE\tP95 FCT\tRANGE\tOF ECMP\tUTILISATION\tHASH LIMIT")
	for _, pattern := range r.Options.Patterns {
		for _, t := range r.Trials {
			s, found := r.series(t.Scenario, t.Mode, pattern)
			if !found {
				continue
			}
			ratio := "-"
			if ecmp, found := r.series(t.Scenario, ECMP, pattern); found {
				ratio = fmt.Sprintf("%.2f", s.P95/ecmp.P95)
			}
			least, most := s.spread()
			fmt.Fprintf(table, "%s\t%s\t%s\t%.2f s\t%.2f-%.2f\t%s\t%.0f%%\t%.0f%%\n", pattern, t.Scenario, t.Mode, s.P95, least, most, ratio, 100*s.Utilisation, 100*s.HashLimit)
		}
	}
	fmt.Fprintln(table, "\nSCENARIO\tMODE\tLASTED\tREACTION\tWEIGHT CHANGES\tMOST A MINUTE\tSESSION RESETS")
	for _, t := range r.Trials {
		reaction := "-"
		if t.ReactionSeconds != nil {
			reaction = fmt.Sprintf("%.1f s", *t.ReactionSeconds)
		} else if t.Mode == Adaptive && len(scenarioNamed(t.Scenario).reacting) > 0 {
			reaction = fmt.Sprint("none in ", reactionPatience)
		}
		fmt.Fprintf(table, "%s\t%s\t%.0f s\t%s\t%d\t%d\t%d\n", t.Scenario, t.Mode, t.Seconds, reaction, t.WeightChanges, t.MostPerMinute, t.SessionResets)
	}
	fmt.Fprintf(table, "\nMedians of %d runs over links of %d Mb/s. These are %s.\n", r.Options.Repeats, r.Options.Megabits, caveat)
	return table.Flush()
}
