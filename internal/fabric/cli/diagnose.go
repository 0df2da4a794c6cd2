package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/console"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/diagnosis"
	"ucentral-agent/internal/fabric/nodelist"
)

// The text shows this many causes, and of each the victims on this many switches.
const (
	maxCauses  = 10
	maxVictims = 6
)

func diagnoseCommand(a *app) *cobra.Command {
	var when momentFlags
	cmd := &cobra.Command{
		Use: "diagnose [NODELIST]", Short: "Find why the fabric is slow, or a job on the servers of a Slurm node list", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, plan, err := a.readPlan()
			if err != nil {
				return err
			}
			job, err := serversOf(plan, args)
			if err != nil {
				return console.UsageError{Err: err}
			}
			picture, err := when.picture(cmd.Context(), a, in, plan)
			if err != nil {
				return err
			}
			report := diagnosis.Diagnose(plan, picture, job)
			return console.FailIf(!report.Healthy(), verdict(report), a.Emit(report, func() {
				if when.at != "" {
					a.Say("At %s:\n", report.Time.Format(time.RFC3339))
				}
				showCauses(a, report)
			}))
		},
	}
	when.register(cmd)
	return cmd
}

func serversOf(plan *fabric.Plan, lists []string) ([]*fabric.Device, error) {
	if len(lists) == 0 {
		return nil, nil
	}
	names, err := nodelist.Parse(lists[0])
	if err != nil {
		return nil, err
	}
	return diagnosis.FindServers(plan, names)
}

func verdict(report diagnosis.Report) string {
	switch {
	case len(report.Causes) > 0:
		return fabric.Plural(len(report.Causes), "cause") + " found"
	case !report.Healthy():
		return "no cause found, but not everything was seen"
	}
	return "no cause found"
}

func showCauses(a *app, report diagnosis.Report) {
	for i, cause := range report.Causes[:min(len(report.Causes), maxCauses)] {
		a.Say("%d. %s: %s", i+1, cause.Code, cause.Summary)
		a.list("   - ", cause.Evidence)
		showVictims(a, cause.Victims)
		a.Say("   Next: %s\n", cause.Next)
	}
	if more := len(report.Causes) - maxCauses; more > 0 {
		a.Say("and %d more, which --json lists\n", more)
	}
	var unseen []string
	for _, s := range report.Unseen {
		unseen = append(unseen, fmt.Sprintf("%s is unseen: %s", s.Switch, s.Why))
	}
	for _, s := range report.Gaps {
		unseen = append(unseen, fmt.Sprintf("%s is seen in part: %s", s.Switch, s.Why))
	}
	a.list("", unseen)
	a.Say("Verdict: %s", verdict(report))
}

// showVictims gives a line to each switch, the nearest first.
func showVictims(a *app, victims []diagnosis.Place) {
	const named = 3
	var switches []string
	ports, peers := map[string]int{}, map[string][]string{}
	for _, victim := range victims {
		if ports[victim.Switch] == 0 {
			switches = append(switches, victim.Switch)
		}
		ports[victim.Switch]++
		if !slices.Contains(peers[victim.Switch], victim.Peer) {
			peers[victim.Switch] = append(peers[victim.Switch], victim.Peer)
		}
	}
	if len(victims) > 0 {
		a.Say("   Victims: %s on %s", fabric.Plural(len(victims), "port"), fabric.Plural(len(switches), "switch"))
	}
	for _, name := range switches[:min(len(switches), maxVictims)] {
		to := strings.Join(peers[name][:min(len(peers[name]), named)], ", ")
		if more := len(peers[name]) - named; more > 0 {
			to += fmt.Sprintf(" and %d more", more)
		}
		a.Say("     %s: %s, to %s", name, fabric.Plural(ports[name], "port"), to)
	}
	if more := len(switches) - maxVictims; more > 0 {
		a.Say("     and %d more, which --json lists", more)
	}
}
