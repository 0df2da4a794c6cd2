package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/console"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/diagnosis"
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
			route, err := diagnosis.Trace(plan, picture, from, to)
			if err != nil {
				return err
			}
			return console.FailIf(!route.Healthy(), verdict(route.Report), a.Emit(route, func() { showRoute(a, route) }))
		},
	}
	when.register(cmd)
	return cmd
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
	a.Say("%s to %s: %s", route.From, route.To, fabric.Plural(route.Paths, "working path"))
	a.Paragraph("HOP FROM TO LINK LOAD PAUSED MARKED ERRORS", rows)
	a.Say("")
	showCauses(a, route.Report)
}
