package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/lab"
	"ucentral-agent/internal/lab/balance"
	"ucentral-agent/internal/lab/control"
	"ucentral-agent/internal/lab/image"
)

// balanceCommand is the hidden command that measures from inside the lab, where every network can be entered.
const balanceCommand = "run-balance"

func (c *cli) bench() *cobra.Command {
	cmd := &cobra.Command{
		Use: "bench", Short: "Measure the agents on a fabric of its own", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return control.Usagef("bench needs a benchmark; see bench --help")
		},
	}
	cmd.AddCommand(c.balance(), &cobra.Command{
		Use: balanceCommand, Hidden: true, Args: cobra.ExactArgs(1), RunE: c.withLab(measureBalance),
	})
	return cmd
}

func (c *cli) balance() *cobra.Command {
	flags, options, plot := planFlags{Plan: lab.Plan{Flavour: image.Stock, BufferModel: image.Traditional}}, balance.DefaultOptions(), ""
	cmd := &cobra.Command{
		Use: "balance", Short: "Compare ECMP, static and adaptive weights with TCP flows over shaped links (about 10 minutes)", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := options.Check(); err != nil {
				return err
			}
			plan, err := flags.plan()
			if err != nil {
				return err
			}
			plan.Fabric = balance.Fabric()
			report, err := c.runBalance(cmd.Context(), plan, options)
			if err != nil {
				return err
			}
			err = c.print(report, func() error { return report.Print(os.Stdout) })
			if err != nil || plot == "" {
				return err
			}
			return os.WriteFile(plot, report.SVG(), 0o644)
		},
	}
	set := cmd.Flags()
	set.StringVar(&flags.Agent, "agent", "", "the agent's binary (default: ucentral-agent beside this program)")
	set.StringSliceVar(&options.Scenarios, "scenarios", options.Scenarios, "which to run")
	set.StringSliceVar(&options.Modes, "modes", options.Modes, "which to compare")
	set.StringSliceVar(&options.Patterns, "patterns", options.Patterns, "which to send; long runs once, with adaptive weights")
	set.IntVar(&options.Repeats, "repeats", options.Repeats, "runs of each pattern")
	set.IntVar(&options.Megabits, "rate", options.Megabits, "Mb/s of a healthy link")
	set.IntVar(&options.Flows, "flows", options.Flows, "flows from each host to each other")
	set.IntVar(&options.KiB, "size", options.KiB, "KiB of each flow")
	set.IntVar(&options.WatchSeconds, "watch", options.WatchSeconds, "seconds for which adaptive weights stay under load after a cut")
	set.StringVar(&plot, "svg", "balance.svg", "where to write the plot; empty for none")
	return cmd
}

func (c *cli) runBalance(ctx context.Context, plan lab.Plan, options balance.Options) (report *balance.Report, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	l, err := lab.Up(ctx, c.dir, plan, false)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, lab.Down(context.WithoutCancel(ctx), l.Dir)) }()
	text, _ := json.Marshal(options)
	inside, err := l.Command(ctx, plan.Fabric.NICs()[0].String(), self, "--dir", l.Dir, "bench", balanceCommand, string(text))
	if err != nil {
		return nil, err
	}
	inside.Stderr, inside.WaitDelay = os.Stderr, time.Second
	output, err := inside.Output()
	if err != nil {
		return nil, fmt.Errorf("the benchmark did not finish: %w", err)
	}
	status, err := l.Status(ctx)
	if err == nil && status.Faults > 0 {
		err = fmt.Errorf("the switches recorded %d faults", status.Faults)
	}
	err = errors.Join(err, json.Unmarshal(output, &report))
	return report, err
}

func measureBalance(ctx context.Context, l *lab.Lab, args []string) error {
	var options balance.Options
	if err := json.Unmarshal([]byte(args[0]), &options); err != nil {
		return err
	}
	start := time.Now()
	report, err := balance.Measure(ctx, l, options, func(format string, args ...any) {
		fmt.Fprintf(os.Stderr, "[%3.0f s] %s\n", time.Since(start).Seconds(), fmt.Sprintf(format, args...))
	})
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(report)
}
