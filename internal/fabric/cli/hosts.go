package cli

import (
	"github.com/spf13/cobra"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/hosts"
)

// hostFiles is the result of hosts.
type hostFiles struct {
	Servers int `json:"servers"`
	NICs    int `json:"nics"`
	hosts.Traffic
	Removed []string `json:"removed"`
	Notes   []string `json:"notes"`
}

func hostsCommand(a *app) *cobra.Command {
	var out string
	var force bool
	cmd := &cobra.Command{
		Use: "hosts --out DIR", Short: "Write each server's addresses, NIC settings and nccl.conf, and the topology for Slurm and Kubernetes", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.writeHosts(out, force) },
	}
	cmd.Flags().StringVar(&out, "out", "", "`DIR` for a folder for each server, and for slurm and kubernetes")
	cmd.Flags().BoolVar(&force, "force", false, "replace or remove files that were edited")
	a.source.acceptFlag(cmd, "")
	return require(cmd, "out")
}

func (a *app) writeHosts(out string, force bool) error {
	f, err := a.openSound()
	if err != nil {
		return err
	}
	f.Notes = nil // they are about the switches, and check shows them
	plan, err := hosts.New(f)
	if err != nil {
		return err
	}
	if plan == nil {
		return a.refuse(f.Plan, "no settings of the servers would be right, so nothing was written")
	}
	removed, err := plan.Write(out, force)
	if err != nil {
		return err
	}
	result := hostFiles{Traffic: plan.Traffic, Removed: append([]string{}, removed...), Notes: append([]string{}, plan.Notes...)}
	result.Servers, result.NICs = plan.Count()
	return a.Emit(result, func() {
		for _, note := range plan.Notes {
			a.Warn("note: %s", note)
		}
		a.Say("RoCE has DSCP %d (ToS %d), CNPs have DSCP %d, and the MTU is %d.", plan.DSCP, plan.ToS, plan.CNPDSCP, plan.MTU)
		a.Say("Written to %s: %s with %s", out, fabric.Plural(result.Servers, fabric.Server), fabric.Plural(result.NICs, "NIC"))
		if len(removed) > 0 {
			a.Say("Removed: %s", configdb.Brief(removed))
		}
	})
}
