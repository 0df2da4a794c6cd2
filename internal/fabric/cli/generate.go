package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ucentral-agent/internal/console"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/intent"
)

// generation is the result of check and generate.
type generation struct {
	fabric.Summary
	Documents int              `json:"documents"`
	Problems  []fabric.Problem `json:"problems"`
	Unlisted  int              `json:"unlisted-problems,omitempty"`
	Notes     []string         `json:"notes"`
}

// conclude shows a checked fabric. done says what became of a sound one.
func (a *app) conclude(f *intent.Fabric, done, refusal string) error {
	result := generation{f.Summary, 0, append([]fabric.Problem{}, f.Problems...), f.Unlisted, append([]string{}, f.Notes...)}
	if len(f.Problems) == 0 {
		result.Documents = len(f.Switches)
	}
	return console.FailIf(result.Documents == 0, "the plan has problems", a.Emit(result, func() {
		a.showProblems(f.Plan, "error")
		if result.Documents == 0 {
			a.Say("%s", refusal)
		} else {
			a.Say("%s\n%s", f.Summary, done)
		}
	}))
}

func checkCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "check", Short: "Check the sheets, the pieces and both ends of every link; needs no network", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			in, err := a.readIntent()
			if err != nil {
				return err
			}
			f, err := open(in)
			if err != nil {
				return err
			}
			return a.conclude(f, "No problems.", fabric.Plural(len(f.Problems)+f.Unlisted, "problem")+".")
		},
	}
	a.source.acceptFlag(cmd, "")
	return cmd
}

func generateCommand(a *app) *cobra.Command {
	var out string
	var force bool
	cmd := &cobra.Command{
		Use: "generate --out DIR", Short: "Check the fabric, and write <hostname>.json for each switch, and the files of ZTP", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			in, err := a.readIntent()
			if err == nil {
				err = placeLedger(in, out)
			}
			if err != nil {
				return err
			}
			amendOptions(&in.Options, cmd.Flags())
			f, err := open(in)
			if err == nil && len(f.Problems) == 0 {
				err = f.Generate(out, force)
			}
			if err == nil && len(f.Problems) == 0 {
				err = in.Site().Write(filepath.Join(out, "ztp"), f.Switches)
			}
			if err != nil {
				return err
			}
			return a.conclude(f, fmt.Sprintf("Documents written to %s: %d", out, len(f.Switches)), "No document was written.")
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&out, "out", "", "`DIR` for the documents")
	flags.BoolVar(&force, "force", false, "replace documents that were edited")
	a.source.acceptFlag(cmd, "")
	optionFlags(flags, new(fabric.DefaultOptions()))
	return require(cmd, "out")
}

func optionFlags(flags *pflag.FlagSet, options *fabric.Options) {
	pools, style := &options.Pools, &options.Style
	flags.TextVar(&pools.ASNs, "asn-pool", pools.ASNs, "`FIRST-LAST` for empty asn cells")
	flags.TextVar(&pools.VLANs, "vlan-pool", pools.VLANs, "`FIRST-LAST` for empty vlan cells; rail n gets FIRST+n")
	flags.TextVar(&pools.Loopbacks, "loopback-pool", pools.Loopbacks, "`SUBNET` for empty loopback cells")
	flags.TextVar(&pools.Gateways, "gateway-pool", pools.Gateways, "`SUBNET` for empty gateway cells")
	flags.IntVar(&pools.SubnetLength, "subnet-length", pools.SubnetLength, "prefix length of a leaf's subnet from the pool (default 24, or less if a leaf needs it)")
	flags.IntVar(&style.MTU, "mtu", style.MTU, "of every cabled port")
	flags.StringVar(&style.ARS, "ars", style.ARS, "adaptive routing: flowlet, packet-spray or off")
	flags.StringVar(&style.IncastLevel, "incast-level", style.IncastLevel, "low, medium or high")
	flags.StringVar(&style.TrafficModel, "traffic-model", style.TrafficModel, "throughput, latency or balance")
	flags.StringVar(&style.LeafType, "leaf-type", "", "SONiC's device `TYPE` for the leaves, which gives their hash seed: ToRRouter, LeafRouter or SpineRouter")
	flags.StringVar(&style.SpineType, "spine-type", "", "the same `TYPE` for the spines")
}

// amendOptions lays the flags that were given over the intent's options.
func amendOptions(options *fabric.Options, given *pflag.FlagSet) {
	bound := pflag.NewFlagSet("", pflag.ContinueOnError)
	optionFlags(bound, options)
	given.Visit(func(flag *pflag.Flag) {
		_ = bound.Set(flag.Name, flag.Value.String()) // the other flags are unknown to it, and these have been read once
	})
}

// placeLedger keeps the record beside the intent, or without one beside the documents. It never starts a second one, which would renumber.
func placeLedger(in *intent.Intent, out string) error {
	if in.File == "" {
		in.LedgerDir = out
		return nil
	}
	_, besideIntent := os.Stat(filepath.Join(in.LedgerDir, fabric.LedgerName))
	_, besideDocuments := os.Stat(filepath.Join(out, fabric.LedgerName))
	if besideIntent != nil && besideDocuments == nil {
		return fmt.Errorf("%s has the addresses that were given out so far; move it beside %s", filepath.Join(out, fabric.LedgerName), in.File)
	}
	return nil
}

func drawCommand(a *app) *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use: "draw [--out SVG]", Short: "Draw the plan as SVG, even one with problems", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			in, err := a.readIntent()
			if err != nil {
				return err
			}
			if in.Topology == "" {
				return errNoTopology
			}
			plan, err := in.ReadSheets()
			if err != nil {
				return err
			}
			summary := plan.Check(in.Options.Accept...)
			if !plan.Whole() {
				return a.refuse(plan, "the plan cannot be read")
			}
			a.showProblems(plan, "warning")
			if out != "" {
				return os.WriteFile(out, plan.Draw(summary), 0o644)
			}
			_, err = a.Out.Write(plan.Draw(summary))
			return err
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the `SVG` file to write (default: standard output)")
	return cmd
}
