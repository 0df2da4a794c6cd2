package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/console"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/diagnosis"
	"ucentral-agent/internal/fabric/gather"
	"ucentral-agent/internal/planes"
)

// fabricStatus is the result of status.
type fabricStatus struct {
	Time      time.Time                `json:"time"`
	Healthy   int                      `json:"healthy"`
	Unhealthy int                      `json:"unhealthy"`
	Unseen    int                      `json:"unseen"`
	Switches  []diagnosis.SwitchStatus `json:"switches"`
	// Placements has each job once, with all its NICs and the first end of its lease on any leaf.
	Placements []planes.Lease `json:"placements,omitempty"`
}

func statusCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show each switch's health, revision, sessions and alarms, the worst first", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			plan, way, err := a.reachPlan()
			if err != nil {
				return err
			}
			picture := gather.Live(cmd.Context(), plan, way)
			status := fabricStatus{Time: picture.Time, Switches: diagnosis.Status(plan, picture)}
			status.Placements = leasesOf(status.Switches)
			for _, row := range status.Switches {
				switch row.State {
				case diagnosis.StateHealthy:
					status.Healthy++
				case diagnosis.StateUnhealthy:
					status.Unhealthy++
				default:
					status.Unseen++
				}
			}
			return console.FailIf(status.Unhealthy+status.Unseen > 0, "not every switch is known to be healthy", a.Emit(status, func() { showStatus(a, status) }))
		},
	}
}

func leasesOf(switches []diagnosis.SwitchStatus) []planes.Lease {
	jobs := map[string]planes.Lease{}
	for _, s := range switches {
		for _, lease := range cmp.Or(s.Vitals, &api.Vitals{}).Placements {
			if earlier, known := jobs[lease.Job]; known {
				lease.Hosts += earlier.Hosts
				lease.Expires = slices.MinFunc([]time.Time{lease.Expires, earlier.Expires}, time.Time.Compare)
			}
			jobs[lease.Job] = lease
		}
	}
	return slices.SortedFunc(maps.Values(jobs), func(a, b planes.Lease) int { return configdb.CompareNames(a.Job, b.Job) })
}

func showStatus(a *app, status fabricStatus) {
	var rows [][]any
	for _, s := range status.Switches {
		row := []any{s.Switch, s.State, "", "", "", "", s.Why}
		if s.Vitals != nil {
			row = []any{s.Switch, s.State, s.Health, s.Revision, fmt.Sprintf("%d/%d", s.Established, s.Sessions), len(s.Alarms), s.Why}
			if s.Why == "" && len(s.Alarms) > 0 {
				row[len(row)-1] = s.Alarms[0].Text
			}
		}
		rows = append(rows, row)
	}
	a.Table("SWITCH STATE HEALTH REVISION SESSIONS ALARMS WORST", rows)
	var jobs [][]any
	for _, lease := range status.Placements {
		jobs = append(jobs, []any{lease.Job, lease.Hosts, lease.Expires.Local().Format(time.DateTime)})
	}
	a.Paragraph("PLACED-JOB NICS UNTIL", jobs)
	a.Say("\n%s: %d healthy, %d unhealthy, %d unseen", fabric.Plural(len(rows), "switch"), status.Healthy, status.Unhealthy, status.Unseen)
}
