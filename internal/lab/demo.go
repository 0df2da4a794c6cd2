package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
)

// Refused is uCentral's error for a document that was not applied.
const Refused = 2

const (
	convergePatience = time.Minute
	cablingPatience  = 15 * time.Second
)

// Demo takes a lab from factory state to a routed, lossless-configured network by its intent,
// changes one port, measures it, and finds a storm in it. It describes each step to progress.
func (l *Lab) Demo(ctx context.Context, progress func(format string, args ...any)) (Report, error) {
	return demo{l, progress}.run(ctx)
}

// demo is one run of it.
type demo struct {
	*Lab
	progress func(format string, args ...any)
}

func (l demo) run(ctx context.Context) (Report, error) {
	if err := l.deploy(ctx); err != nil {
		return Report{}, err
	}
	if err := l.tune(ctx); err != nil {
		return Report{}, err
	}
	l.progress("waiting for sessions, routes and each agent's evidence")
	var report Report
	err := Poll(ctx, convergePatience, func() error {
		// Asking the agents costs the most, so it waits for the rest.
		report = l.measureRouting(ctx)
		if len(report.Problems) == 0 {
			l.measureSections(ctx, &report)
		}
		return report.Err()
	})
	if err != nil {
		// A fabric that has not converged is still reported in full.
		report = l.measureRouting(ctx)
		l.measureSections(ctx, &report)
	}
	l.progress("pinging across the rails")
	l.measurePings(ctx, &report)
	l.progress("checking the cabling by LLDP")
	// Two devices may have only just heard each other's new names.
	if err := Poll(ctx, cablingPatience, func() error { return l.measureCabling(ctx, &report) }); err != nil {
		report.problem("%v", err)
	}
	l.measureHealth(ctx, &report)
	if len(report.Problems) == 0 {
		report.Storm, err = l.nameStorm(ctx)
		if err != nil {
			report.problem("%v", err)
		}
	}
	return report, ctx.Err()
}

// Err returns the report's problems, or nil.
func (r Report) Err() error {
	if len(r.Problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(r.Problems, "\n"))
}

// Print writes the report as tables.
func (r Report) Print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SWITCH\tBGP\tBFD\tFULL ECMP\tWIDTHS\tCABLING\tSECTIONS")
	for _, s := range r.Switches {
		byState, states := map[string][]string{}, []string{}
		for _, section := range s.Sections {
			if byState[section.State] == nil {
				states = append(states, section.State)
			}
			byState[section.State] = append(byState[section.State], section.Name)
		}
		for i, state := range states {
			states[i] = state + ": " + strings.Join(byState[state], " ")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", s.Name, s.BGP, s.BFD, s.Routes,
			strings.Trim(fmt.Sprint(s.Widths), "[]"), s.Cabling, strings.Join(states, "; "))
	}
	fmt.Fprintln(table, "\nPING FROM\tTO\tADDRESS\tTTL")
	answered := Count{Wanted: len(r.Pings)}
	for _, ping := range r.Pings {
		ttl := "no answer"
		if ping.TTL > 0 {
			ttl = fmt.Sprint(ping.TTL)
			answered.Found++
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", ping.From, ping.To, ping.Address, ttl)
	}
	fmt.Fprintf(table, "\nBGP sessions\t%s\nBFD sessions\t%s\nRoutes with full ECMP\t%s\nPings answered\t%s\nCables verified\t%s\nFaults\t%d\n",
		r.BGP, r.BFD, r.Routes, answered, r.Cabling, r.Faults)
	if r.Storm != nil {
		fmt.Fprintf(table, "Storm named\t%s %s, after %.1f s\n", r.Storm.Switch, r.Storm.Port, r.Storm.Seconds)
	}
	fmt.Fprintf(table, "Time\t%.1f s\nMemory (PSS)\t%d MiB in %d processes\n", r.Seconds, r.MemoryBytes>>20, r.Processes)
	return table.Flush()
}
