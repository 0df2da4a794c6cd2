package main

import (
	"github.com/spf13/cobra"

	"ucentral-agent/internal/lab"
	"ucentral-agent/internal/lab/balance"
	"ucentral-agent/internal/lab/image"
)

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
			var report balance.Report
			if err := c.runBench(cmd.Context(), plan, balanceCommand, options, &report); err != nil {
				return err
			}
			return c.showBench(&report, plot)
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
