package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/console"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/diagnosis"
	"ucentral-agent/internal/fabric/gather"
	"ucentral-agent/internal/fabric/intent"
	"ucentral-agent/telemetry"
)

func traceCommand(a *app) *cobra.Command {
	var when momentFlags
	cmd := &cobra.Command{
		Use: "trace NIC NIC", Short: "Show the paths between two NICs, each written SERVER/PORT, and every hop's load, pauses, marks and errors", Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, plan, err := a.readPlan()
			if err != nil {
				return err
			}
			from, badFrom := diagnosis.FindNIC(plan, args[0])
			to, badTo := diagnosis.FindNIC(plan, args[1])
			if err := errors.Join(badFrom, badTo); err != nil {
				return console.UsageError{Err: err}
			}
			if from == to {
				return console.Usagef("%s is at both ends; give two different NICs", from)
			}
			picture, err := when.picture(cmd.Context(), a, in, plan)
			if err != nil {
				return err
			}
			var chosen map[fabric.End]bool
			if in.Options.Style.Pinned && when == (momentFlags{}) {
				chosen, err = a.nextHops(cmd.Context(), in, plan, from, to)
			}
			if err != nil {
				a.Warn("warning: every path is shown, since the pinned one cannot be read: %v", err)
			}
			route, err := diagnosis.Trace(plan, picture, from, to, chosen)
			if err != nil {
				return err
			}
			return console.FailIf(!route.Healthy(), verdict(route.Report), a.Emit(route, func() { showRoute(a, route) }))
		},
	}
	when.register(cmd)
	return cmd
}

// nextHops asks the switches which links they send one NIC's traffic to another by.
func (a *app) nextHops(ctx context.Context, in *intent.Intent, plan *fabric.Plan, from, to fabric.End) (map[fabric.End]bool, error) {
	_, _, err := plan.Complete(in.LedgerDir, in.Options)
	if err == nil && len(plan.Problems) > 0 {
		err = plan.Problems[0]
	}
	if err != nil {
		return nil, err
	}
	way, err := a.connect(in, plan.Switches)
	if err != nil {
		return nil, err
	}
	return gather.NextHops(ctx, way, from.Link().Far.Device, to.Link().Far.Device, to.Link().Address().Addr())
}

func showRoute(a *app, route diagnosis.Route) {
	figure := func(format string, g telemetry.Gauge) string {
		if !g.Valid {
			return ""
		}
		return fmt.Sprintf(format, g.Value)
	}
	var rows [][]any
	for _, hop := range route.Hops {
		rows = append(rows, []any{
			hop.Number, hop.Device + " " + hop.Port, hop.Peer + " " + hop.PeerPort, hop.State,
			figure("%.0f%%", hop.Load.Times(100)), figure("%.0f%%", hop.Paused.Times(100)), figure("%.1f%%", hop.Marked.Times(100)), figure("%.0f/s", hop.Errors),
		})
	}
	paths := fabric.Plural(route.Paths, "working path")
	if route.FromASICs {
		paths += ", as the ASICs have it"
	}
	a.Say("%s to %s: %s", route.From, route.To, paths)
	a.Paragraph("HOP FROM TO LINK LOAD PAUSED MARKED ERRORS", rows)
	a.Say("")
	showCauses(a, route.Report)
}
