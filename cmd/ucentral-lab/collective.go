package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/lab"
	"ucentral-agent/internal/lab/collective"
	"ucentral-agent/internal/lab/control"
	"ucentral-agent/internal/lab/image"
)

func (c *cli) collective() *cobra.Command {
	flags := planFlags{Plan: lab.Plan{Flavour: image.Stock, BufferModel: image.Traditional, AgentLines: []string{"int: {}"}}}
	options, size, plot, model := collective.DefaultOptions(), collective.LabSize, "", false
	cmd := &cobra.Command{
		Use: "collective", Short: "Compare how full ECMP, weights, pinned paths and placed jobs keep shaped links (about 6 minutes)", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.Failover && !cmd.Flags().Changed("modes") {
				options.Modes = []string{collective.ECMP, collective.Pinned}
			}
			if err := options.Check(); err != nil {
				return err
			}
			if !model && size != collective.LabSize {
				return control.Usagef("--gpus, --rails and --radix need --model")
			}
			report, err := c.runCollective(cmd.Context(), flags, size, options, model)
			if err != nil {
				return err
			}
			return c.showBench(&report, plot)
		},
	}
	set := cmd.Flags()
	set.StringVar(&flags.Agent, "agent", "", "the agent's binary (default: ucentral-agent beside this program)")
	set.StringSliceVar(&options.Modes, "modes", options.Modes, "which to compare")
	set.StringSliceVar(&options.Patterns, "patterns", options.Patterns, "which to send")
	set.IntVar(&options.Repeats, "repeats", options.Repeats, "runs of each, with other hashes and other random servers")
	set.IntVar(&options.Megabits, "rate", options.Megabits, "Mb/s of every link")
	set.IntVar(&options.Seconds, "seconds", options.Seconds, "how long a transfer takes at best")
	set.BoolVar(&options.AllUp, "all-up", false, "leave out the runs with an uplink down")
	set.BoolVar(&options.Failover, "failover", false, "measure instead how long traffic stops when an uplink fails with no agent running")
	set.StringVar(&plot, "svg", "", "draw the chart into this `FILE`")
	set.BoolVar(&model, "model", false, "build no lab, and count flows on the links of a fabric of any size")
	set.IntVar(&size.GPUs, "gpus", size.GPUs, "of the model")
	set.IntVar(&size.Rails, "rails", size.Rails, "of the model")
	set.IntVar(&size.Radix, "radix", size.Radix, "of the model's switches")
	cmd.MarkFlagsMutuallyExclusive("failover", "model")
	cmd.MarkFlagsMutuallyExclusive("failover", "svg")
	return cmd
}

func (c *cli) runCollective(ctx context.Context, flags planFlags, size collective.Size, options collective.Options, model bool) (report collective.Report, err error) {
	dir, err := os.MkdirTemp("", "collective")
	if err != nil {
		return report, err
	}
	defer os.RemoveAll(dir)
	if err := size.WriteSheets(dir); err != nil {
		return report, err
	}
	if model {
		plan, err := collective.ReadPlan(dir)
		if err != nil {
			return report, err
		}
		return collective.Model(plan, options)
	}
	flags.Inventory, flags.Topology = filepath.Join(dir, collective.Inventory), filepath.Join(dir, collective.Topology)
	plan, err := flags.plan()
	if err == nil {
		err = c.runBench(ctx, plan, collectiveCommand, options, &report)
	}
	return report, err
}
