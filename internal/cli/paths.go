package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/console"
	"ucentral-agent/telemetry"
)

// shownChanges is how many of the latest changes the table has; --json has all that are kept.
const shownChanges = 5

func showPaths(out *printer, v api.PathsView) {
	switch {
	case v.Pinned:
		out.Say("paths: pinned, as `show pins` lists them; these groups take the rest")
	case v.Mode == "ecmp":
		out.Say("paths: plain ECMP")
	default:
		showSection(out, api.Section{Name: v.Mode + " weights", State: v.State, Reason: v.Reason})
	}
	if v.BMP != nil && !v.BMP.Connected {
		out.Say("%s", strings.TrimSuffix("bgpd is not connected to the BMP station, so its sessions are polled: "+v.BMP.Problem, ": "))
	}
	if v.Drained.Switch {
		out.Say("Drained: the whole switch")
	}
	if len(v.Drained.Ports) > 0 {
		out.Say("Drained: %s", strings.Join(v.Drained.Ports, ", "))
	}
	for _, port := range slices.SortedFunc(maps.Keys(v.Quarantined), configdb.CompareNames) {
		out.Say("In quarantine: %s, since %s", port, clock(v.Quarantined[port]))
	}
	for _, g := range v.Groups {
		showGroup(out, g)
	}
	var links, changes [][]any
	for _, l := range v.Links {
		advertised, state := fmt.Sprint(l.Advertised), "in service"
		for _, as := range slices.Sorted(maps.Keys(l.Behind)) {
			advertised += fmt.Sprintf(", %d for AS %d", l.Behind[as], as)
		}
		if !l.InService {
			state = "unused"
		}
		links = append(links, []any{
			l.Port, fmt.Sprintf("%gG", float64(l.Speed)/1000), state, fmt.Sprint(l.Out.Level, "%"), fmt.Sprint(l.In.Level, "%"),
			figure("%.0f", l.Out.QueueBytes), figure("%.0f", l.In.QueueBytes), advertised,
		})
	}
	out.Paragraph("LINK SPEED STATE LEVEL-OUT LEVEL-IN QUEUE-OUT QUEUE-IN ADVERTISED", links)
	for _, c := range v.Changes[max(len(v.Changes)-shownChanges, 0):] {
		changes = append(changes, []any{clock(c.Time), c.Cause, c.Reason})
	}
	out.Paragraph("CHANGED CAUSE REASON", changes)
}

func showGroup(out *printer, g api.GroupView) {
	out.Say("\nGroup for %s", configdb.Brief(g.Routes))
	if g.ARS {
		out.Say("Balanced by ARS")
	}
	if g.LastChange != nil {
		out.Say("Changed at %s: %s", clock(g.LastChange.Time), g.LastChange.Reason)
	}
	var rows [][]any
	for _, m := range g.Members {
		rows = append(rows, []any{m.Port, m.Weight, fmt.Sprintf("%.1f%%", 100*m.Share), figure("%.1f%%", m.Load.Times(100))})
	}
	out.Table("PORT WEIGHT SHARE LOAD", rows)
}

func figure(format string, g telemetry.Gauge) string {
	if !g.Valid {
		return ""
	}
	return fmt.Sprintf(format, g.Value)
}

func drainCommand(a *app) *cobra.Command {
	var order api.Order
	cmd := &cobra.Command{
		Use: "drain [PORT...]", Short: "Move traffic off some ports, or off the whole switch, and wait until it is gone",
		RunE: func(cmd *cobra.Command, ports []string) error {
			order.Ports = ports
			if order.Duration <= 0 || order.QuietRate < 1 {
				return console.Usagef("--wait and --quiet-rate must be above 0")
			}
			result, err := ask(cmd, a, "drain", order, func(out *printer, r api.DrainResult) { showDrain(out, r, len(ports) == 0) })
			return console.FailIf(!result.Safe, result.Text, err)
		},
	}
	cmd.Flags().DurationVar(&order.Duration, "wait", time.Minute, "how long the traffic may take to go")
	cmd.Flags().IntVar(&order.QuietRate, "quiet-rate", 50, "a port is quiet below this many `PACKETS` a second each way")
	return cmd
}

func showDrain(out *printer, r api.DrainResult, wholeSwitch bool) {
	var stranded []string
	for _, route := range r.Stranded {
		stranded = append(stranded, route.String())
	}
	out.Say("%s", r.Text)
	if len(stranded) > 0 {
		fmt.Fprintln(out.Err, "warning: no other path leads to", configdb.Brief(stranded))
	}
	if r.Safe && wholeSwitch {
		out.Warn("note: an idle fabric looks the same, so check with `show paths` on a neighbour that it has another path")
	}
}

func undrainCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "undrain [PORT...]", Short: "End the drain or quarantine of some ports, or of everything",
		RunE: func(cmd *cobra.Command, ports []string) error {
			_, err := ask(cmd, a, "undrain", api.Order{Ports: ports}, showDone)
			return err
		},
	}
}
