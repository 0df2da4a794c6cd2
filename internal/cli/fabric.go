package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/fabric"
)

func fabricCommand(a *app) *cobra.Command {
	return group("fabric", "Design, check, draw and deploy a whole fabric from two CSV files; needs no daemon",
		designCommand(a), generateCommand(a), drawCommand(a), pushCommand(a))
}

func require(cmd *cobra.Command, flags ...string) *cobra.Command {
	for _, flag := range flags {
		_ = cmd.MarkFlagRequired(flag)
	}
	return cmd
}

// planFiles are the flags that name a plan.
type planFiles struct{ inventory, topology string }

func (f *planFiles) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.inventory, "inventory", "", "`CSV` of switches: hostname,mac,role,rail,asn,loopback,vlan,gateway")
	cmd.Flags().StringVar(&f.topology, "topology", "", "`CSV` of cables: device,port,peer,peer-port,speed,length")
	require(cmd, "inventory", "topology")
}

func (f *planFiles) read() (*fabric.Plan, error) {
	inventory, inventoryErr := fabric.ReadFile(f.inventory, fabric.MaxInventoryBytes)
	topology, topologyErr := fabric.ReadFile(f.topology, fabric.MaxTopologyBytes)
	if err := errors.Join(inventoryErr, topologyErr); err != nil {
		return nil, err
	}
	return fabric.Read(inventory, topology), nil
}

func planProblems(out *printer, plan *fabric.Plan, label string) {
	for _, note := range plan.Notes {
		out.warn("note: %s", note)
	}
	for _, problem := range plan.Problems {
		hint := ""
		if label == "error" && (problem.Kind == fabric.Oversubscription || problem.Kind == fabric.RailPattern) {
			hint = fmt.Sprintf(" (--accept %s allows it)", problem.Kind)
		}
		out.warn("%s: %v%s", label, problem, hint)
	}
	if plan.Unlisted > 0 {
		out.warn("%s: and %d more", label, plan.Unlisted)
	}
}

// generation is the result of fabric generate.
type generation struct {
	fabric.Summary
	Documents int              `json:"documents"`
	Problems  []fabric.Problem `json:"problems"`
	Unlisted  int              `json:"unlisted-problems,omitempty"`
	Notes     []string         `json:"notes"`
}

func generateCommand(a *app) *cobra.Command {
	var files planFiles
	var out string
	var accept []string
	options := fabric.DefaultOptions()
	cmd := &cobra.Command{
		Use: "generate --inventory CSV --topology CSV --out DIR", Short: "Check a plan, and write <hostname>.json for each switch", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			for _, kind := range accept {
				options.Accept = append(options.Accept, fabric.Kind(kind))
			}
			if err := options.Check(); err != nil {
				return usageError{err}
			}
			plan, err := files.read()
			if err != nil {
				return err
			}
			summary, err := plan.Generate(out, options)
			if err != nil {
				return err
			}
			result := generation{summary, 0, append([]fabric.Problem{}, plan.Problems...), plan.Unlisted, append([]string{}, plan.Notes...)}
			if len(plan.Problems) == 0 {
				result.Documents = len(plan.Switches)
			}
			return failIf(result.Documents == 0, "the plan has problems, so no document was written", emit(a, result, func(*printer, generation) {
				planProblems(&a.printer, plan, "error")
				if result.Documents == 0 {
					a.say("No document was written.")
				} else {
					a.say("%s\nDocuments written to %s: %d", summary, out, result.Documents)
				}
			}))
		},
	}
	files.register(cmd)
	flags, pools, style := cmd.Flags(), &options.Pools, &options.Style
	flags.StringVar(&out, "out", "", "`DIR` for the documents, and for the record of what the pools gave")
	flags.StringSliceVar(&accept, "accept", nil, "allow a `PROBLEM`: oversubscription or rail-pattern")
	flags.TextVar(&pools.ASNs, "asn-pool", pools.ASNs, "`FIRST-LAST` for empty asn cells")
	flags.TextVar(&pools.VLANs, "vlan-pool", pools.VLANs, "`FIRST-LAST` for empty vlan cells; rail n gets FIRST+n")
	flags.TextVar(&pools.Loopbacks, "loopback-pool", pools.Loopbacks, "`SUBNET` for empty loopback cells")
	flags.TextVar(&pools.Gateways, "gateway-pool", pools.Gateways, "`SUBNET` for empty gateway cells")
	flags.IntVar(&pools.SubnetLength, "subnet-length", 0, "prefix length of a leaf's subnet from the pool (default 24, or 23 if a leaf needs it)")
	flags.IntVar(&style.MTU, "mtu", style.MTU, "of every cabled port")
	flags.StringVar(&style.ARS, "ars", style.ARS, "adaptive routing: flowlet, packet-spray or off")
	flags.StringVar(&style.IncastLevel, "incast-level", style.IncastLevel, "low, medium or high")
	flags.StringVar(&style.TrafficModel, "traffic-model", style.TrafficModel, "throughput, latency or balance")
	flags.StringVar(&style.LeafType, "leaf-type", "", "SONiC's device `TYPE` for the leaves, which gives their hash seed: ToRRouter, LeafRouter or SpineRouter")
	flags.StringVar(&style.SpineType, "spine-type", "", "the same `TYPE` for the spines")
	flags.BoolVar(&options.Force, "force", false, "replace documents that were edited")
	return require(cmd, "out")
}

func drawCommand(a *app) *cobra.Command {
	var files planFiles
	var out string
	cmd := &cobra.Command{
		Use: "draw --inventory CSV --topology CSV [--out SVG]", Short: "Draw a plan as SVG, even one with problems", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			plan, err := files.read()
			if err != nil {
				return err
			}
			summary := plan.Check()
			if !plan.Whole() {
				planProblems(&a.printer, plan, "error")
				return shownError{"the plan cannot be read", plan.Problems}
			}
			planProblems(&a.printer, plan, "warning")
			if out != "" {
				return os.WriteFile(out, plan.Draw(summary), 0o644)
			}
			_, err = a.out.Write(plan.Draw(summary))
			return err
		},
	}
	files.register(cmd)
	cmd.Flags().StringVar(&out, "out", "", "the `SVG` file to write (default: standard output)")
	return cmd
}

func designCommand(a *app) *cobra.Command {
	var needs fabric.Needs
	var out, speed, uplink, server string
	cmd := &cobra.Command{
		Use: "design --gpus N --rails R --radix K [--out DIR]", Args: cobra.NoArgs,
		Short: "Write inventory.csv and topology.csv for a rail-optimised two-tier Clos",
		RunE: func(*cobra.Command, []string) (err error) {
			needs.Speed, err = fabric.ParseSpeed(speed)
			if err != nil {
				return usageError{fmt.Errorf("--speed: %w", err)}
			}
			needs.UplinkMetres, err = fabric.ParseLength(uplink)
			if err != nil {
				return usageError{fmt.Errorf("--uplink-length: %w", err)}
			}
			needs.ServerMetres, err = fabric.ParseLength(server)
			if err != nil {
				return usageError{fmt.Errorf("--server-length: %w", err)}
			}
			design, err := fabric.NewDesign(needs)
			if err != nil {
				return err
			}
			inventory, topology := filepath.Join(out, "inventory.csv"), filepath.Join(out, "topology.csv")
			if err := writeDesign(design, inventory, topology); errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%w; remove it, or name another directory with --out", err)
			} else if err != nil {
				return err
			}
			return emit(a, design, func(*printer, *fabric.Design) {
				a.say("%s\nWrote %s and %s. Put in each switch's own MAC before you push.", design, inventory, topology)
			})
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&needs.GPUs, "gpus", 0, "GPUs in all, each with its own NIC")
	flags.IntVar(&needs.Rails, "rails", 0, "GPUs in a server")
	flags.IntVar(&needs.Radix, "radix", 0, "ports of a switch")
	flags.IntVar(&needs.Lanes, "lanes", 4, "the step between port names: 4 gives Ethernet0, Ethernet4, ...")
	flags.StringVar(&speed, "speed", "400G", "of every link")
	flags.StringVar(&uplink, "uplink-length", "40m", "of the cables from leaves to spines")
	flags.StringVar(&server, "server-length", "5m", "of the cables from leaves to servers")
	flags.StringVar(&out, "out", ".", "`DIR` for the two files")
	return require(cmd, "gpus", "rails", "radix")
}

// writeDesign writes both files or neither. It replaces none, since people edit them.
func writeDesign(design *fabric.Design, inventory, topology string) (err error) {
	if err := os.MkdirAll(filepath.Dir(inventory), 0o755); err != nil {
		return err
	}
	var files []*os.File
	defer func() {
		for _, file := range files {
			err = errors.Join(err, file.Close())
		}
		for _, file := range files {
			if err != nil {
				_ = os.Remove(file.Name())
			}
		}
	}()
	for _, path := range []string{inventory, topology} {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	return design.Write(files[0], files[1])
}
