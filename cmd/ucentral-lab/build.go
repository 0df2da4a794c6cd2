package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/lab"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/topology"
)

// planFlags are the flags that say what to build.
type planFlags struct {
	lab.Plan
	noAgent bool
}

func (p *planFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&p.Inventory, "inventory", "", "CSV of switches (default: the reference fabric's)")
	flags.StringVar(&p.Topology, "topology", "", "CSV of cables (default: the reference fabric's)")
	flags.StringVar(&p.Flavour, "flavour", image.ARS, "image: stock, ars or extended")
	flags.StringVar(&p.BufferModel, "buffer-model", image.Traditional, "traditional or dynamic")
	flags.StringVar(&p.ASIC, "asic", image.Virtual, "whose watchdog and buffer scripts: vs, broadcom, marvell-teralynx or mellanox")
	flags.IntVar(&p.Release, "release", image.DefaultRelease, "the release of SONiC that each switch names")
	flags.IntVar(&p.Ports, "ports", image.DefaultPorts, "front-panel ports of each switch")
	flags.BoolVar(&p.NoQoS, "no-qos", false, "start with no QoS or buffer rows, as switches leave the factory")
	flags.StringVar(&p.SONiC, "sonic", os.Getenv("SONIC_DIR"), "run SONiC's own programs from `DIR` in place of the stand-in (default: SONIC_DIR)")
	flags.StringVar(&p.Transport, "transport", lab.ByGateway, "how the operator reaches the switches: gateway, or ssh with no controller")
	flags.StringSliceVar(&p.Accept, "accept", nil, "what the operator's intent accepts: oversubscription or rail-pattern")
	flags.StringVar(&p.Agent, "agent", "", "the agent's binary (default: ucentral-agent beside this program)")
	flags.StringArrayVar(&p.AgentLines, "agent-setting", nil, "a line to add to every agent.yaml; may be repeated")
}

func (p *planFlags) plan() (plan lab.Plan, err error) {
	plan = p.Plan
	plan.Fabric, err = topology.Load(p.Inventory, p.Topology)
	if err != nil {
		return plan, err
	}
	plan.Reference = image.FindReference()
	if plan.Reference == "" {
		fmt.Fprintln(os.Stderr, "SONiC's YANG models were not found under REFERENCE_DIR; the switches get the lab's skeletal ones")
	}
	if plan.SONiC != "" {
		plan.SONiC, err = filepath.Abs(plan.SONiC)
	}
	if err != nil {
		return plan, err
	}
	switch {
	case p.noAgent:
		plan.Agent = ""
	case plan.Agent == "":
		plan.Agent, err = os.Executable()
		plan.Agent = filepath.Join(filepath.Dir(plan.Agent), "ucentral-agent")
	default:
		plan.Agent, err = filepath.Abs(plan.Agent)
	}
	return plan, err
}

func (c *cli) up() *cobra.Command {
	var flags planFlags
	var brownfield bool
	cmd := &cobra.Command{
		Use: "up", Short: "Build a fabric in factory state, and wait until its agents are connected", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			plan, err := flags.plan()
			if err != nil {
				return err
			}
			plan.Brownfield = brownfield
			l, err := lab.Up(cmd.Context(), c.dir, plan, true)
			if err != nil {
				return err
			}
			return c.printStatus(cmd.Context(), l, nil)
		},
	}
	cmd.Flags().BoolVar(&brownfield, "brownfield", false, "start as a fabric that was configured by hand, with traffic running")
	flags.register(cmd)
	cmd.Flags().BoolVar(&flags.noAgent, "no-agent", false, "run the switches without agents")
	return cmd
}

func (c *cli) down() *cobra.Command {
	return &cobra.Command{
		Use: "down", Short: "End the lab and remove its files", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return lab.Down(cmd.Context(), c.dir) },
	}
}

func (c *cli) demo() *cobra.Command {
	var flags planFlags
	var keep bool
	cmd := &cobra.Command{
		Use: "demo", Short: "Build a fabric, verify it, push its intent, change one port, measure the result, and find a storm", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			plan, err := flags.plan()
			if err != nil {
				return err
			}
			return c.runDemo(cmd.Context(), plan, keep)
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&keep, "keep", false, "leave the fabric up")
	return cmd
}

func (c *cli) runDemo(ctx context.Context, plan lab.Plan, keep bool) (err error) {
	start := time.Now()
	progress := func(format string, args ...any) {
		fmt.Fprintf(os.Stderr, "[%4.1f s] %s\n", time.Since(start).Seconds(), fmt.Sprintf(format, args...))
	}
	progress("building %d switches, %d NICs and %d cables", len(plan.Fabric.Switches), len(plan.Fabric.NICs()), len(plan.Fabric.Cables))
	l, err := lab.Up(ctx, c.dir, plan, keep)
	if err != nil {
		return err
	}
	defer func() {
		if keep {
			fmt.Fprintf(os.Stderr, "\nThe fabric is up in %s. Try: ucentral-lab exec %s -- ucentral-agent status\nEnd it with: ucentral-lab down\n",
				l.Dir, l.Fabric.Switches[len(l.Fabric.Switches)-1].Name)
		} else {
			err = errors.Join(err, lab.Down(context.WithoutCancel(ctx), l.Dir))
		}
	}()
	progress("every switch is in factory state, with its agent connected")
	report, err := l.Demo(ctx, progress)
	if err != nil {
		return err
	}
	report.Seconds = time.Since(start).Seconds()
	fmt.Fprintln(os.Stderr)
	return errors.Join(c.print(report, func() error { return report.Print(os.Stdout) }), report.Err())
}
