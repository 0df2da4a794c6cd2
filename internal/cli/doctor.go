package cli

import (
	"github.com/spf13/cobra"

	"ucentral-agent/internal/configdb/redisdb"
	"ucentral-agent/internal/doctor"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Check what the agent needs of this switch, also while the daemon is down", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			redisdb.Silence()
			report := doctor.Examine(cmd.Context(), a.host())
			return failIf(!report.Healthy, emit(a, report, a.showChecks))
		},
	}
}

func (a *app) showChecks(report doctor.Report) {
	var rows [][]any
	for _, check := range report.Checks {
		if rows = append(rows, []any{check.Name, check.Result, check.Detail}); check.Fix != "" {
			rows = append(rows, []any{" ", " ", "fix: " + check.Fix})
		}
	}
	a.table("CHECK RESULT DETAIL", rows)
}
