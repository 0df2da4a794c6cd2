package cli

import (
	"github.com/spf13/cobra"

	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/internal/console"
	"ucentral-agent/internal/doctor"
)

func doctorCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Check what the agent needs of this switch, also while the daemon is down", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			redisdb.Silence()
			report := doctor.Examine(cmd.Context(), a.host())
			return console.FailIf(!report.Healthy, "a check has failed", emit(a, report, showChecks))
		},
	}
}

func showChecks(out *printer, report doctor.Report) {
	var rows [][]any
	for _, check := range report.Checks {
		rows = append(rows, []any{check.Name, check.Result, check.Detail})
		if check.Fix != "" {
			rows = append(rows, []any{" ", " ", "fix: " + check.Fix})
		}
	}
	out.Table("CHECK RESULT DETAIL", rows)
}
