package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"

	"ucentral-agent/examples"
)

// Refused is uCentral's error for a document that was not applied.
const Refused = 2

const convergePatience = time.Minute

// Demo takes a lab of the reference fabric from factory state to a routed, lossless-configured network by pushing
// the example documents, and then measures it. It describes each step to progress.
func (l *Lab) Demo(ctx context.Context, progress func(format string, args ...any)) (Report, error) {
	progress("pushing %d documents over mutual TLS", len(l.Fabric.Switches))
	var pushes errgroup.Group
	for _, s := range l.Fabric.Switches {
		pushes.Go(func() error {
			document, err := examples.Files.ReadFile(s.Name + ".json")
			if err != nil {
				return err
			}
			reply, err := l.Push(ctx, s.Name, document)
			if err != nil {
				return err
			}
			progress("%s answered error %d: %q", s.Name, reply.Status.Error, reply.Status.Text)
			if reply.Status.Error >= Refused {
				return fmt.Errorf("%s refused its document: %q %q", s.Name, reply.Status.Text, reply.Status.Rejected)
			}
			return nil
		})
	}
	if err := pushes.Wait(); err != nil {
		return Report{}, err
	}

	progress("waiting for sessions, routes and each agent's evidence")
	var report Report
	err := poll(ctx, convergePatience, func() error {
		// Asking the agents costs the most, so it waits for the rest.
		if report = l.measureRouting(ctx); len(report.Problems) == 0 {
			l.measureSections(ctx, &report)
		}
		return report.Err()
	})
	if err != nil {
		// A fabric that has not converged is still reported in full.
		report = l.measureRouting(ctx)
		l.measureSections(ctx, &report)
	}
	progress("pinging across the rails")
	l.measurePings(ctx, &report)
	l.measureHealth(ctx, &report)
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
	fmt.Fprintln(table, "SWITCH\tBGP\tBFD\tFULL ECMP\tWIDTHS\tSECTIONS")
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
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", s.Name, s.BGP, s.BFD, s.Routes,
			strings.Trim(fmt.Sprint(s.Widths), "[]"), strings.Join(states, "; "))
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
	fmt.Fprintf(table, "\nBGP sessions\t%s\nBFD sessions\t%s\nRoutes with full ECMP\t%s\nPings answered\t%s\nFaults\t%d\n",
		r.BGP, r.BFD, r.Routes, answered, r.Faults)
	fmt.Fprintf(table, "Time\t%.1f s\nMemory (PSS)\t%d MiB in %d processes\n", r.Seconds, r.MemoryBytes>>20, r.Processes)
	return table.Flush()
}
