package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/lab"
	"ucentral-agent/internal/lab/balance"
	"ucentral-agent/internal/lab/collective"
	"ucentral-agent/internal/lab/control"
)

// The hidden commands that measure from inside the lab, where every network can be entered.
const balanceCommand, collectiveCommand = "run-balance", "run-collective"

func (c *cli) bench() *cobra.Command {
	cmd := &cobra.Command{
		Use: "bench", Short: "Measure the agents on a fabric of its own", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return control.Usagef("bench needs a benchmark; see bench --help")
		},
	}
	cmd.AddCommand(c.balance(), c.collective(),
		&cobra.Command{Use: balanceCommand, Hidden: true, Args: cobra.ExactArgs(1), RunE: c.withLab(measureInside(balance.Measure))},
		&cobra.Command{Use: collectiveCommand, Hidden: true, Args: cobra.ExactArgs(1), RunE: c.withLab(measureInside(collective.Measure))})
	return cmd
}

// runBench builds a lab, and has a hidden command fill in a report there.
func (c *cli) runBench(ctx context.Context, plan lab.Plan, command string, options, report any) (err error) {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	l, err := lab.Up(ctx, c.dir, plan, false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lab.Down(context.WithoutCancel(ctx), l.Dir)) }()
	text, _ := json.Marshal(options)
	inside, err := l.Command(ctx, lab.Operator, self, "--dir", l.Dir, "bench", command, string(text))
	if err != nil {
		return err
	}
	inside.Stderr, inside.WaitDelay = os.Stderr, time.Second
	output, err := inside.Output()
	if err != nil {
		return fmt.Errorf("the benchmark did not finish: %w", err)
	}
	status, err := l.Status(ctx)
	if err == nil && status.Faults > 0 {
		err = fmt.Errorf("the switches recorded %d faults", status.Faults)
	}
	return errors.Join(err, json.Unmarshal(output, report))
}

// measureInside returns the hidden command of a benchmark.
func measureInside[Options, Report any](
	measure func(context.Context, *lab.Lab, Options, func(string, ...any)) (Report, error),
) func(context.Context, *lab.Lab, []string) error {
	return func(ctx context.Context, l *lab.Lab, args []string) error {
		var options Options
		if err := json.Unmarshal([]byte(args[0]), &options); err != nil {
			return err
		}
		start := time.Now()
		report, err := measure(ctx, l, options, func(format string, args ...any) {
			fmt.Fprintf(os.Stderr, "[%3.0f s] %s\n", time.Since(start).Seconds(), fmt.Sprintf(format, args...))
		})
		if err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(report)
	}
}

type benchReport interface {
	Print(io.Writer) error
	SVG() []byte
}

// showBench prints a report, and draws it into a file unless that is "".
func (c *cli) showBench(report benchReport, plot string) error {
	err := c.print(report, func() error { return report.Print(os.Stdout) })
	if err != nil || plot == "" {
		return err
	}
	return os.WriteFile(plot, report.SVG(), 0o644)
}
