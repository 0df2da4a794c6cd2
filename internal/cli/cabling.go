package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/console"
)

func cablingCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "cabling", Short: "The planned cables beside what LLDP says; a wrong or unknown one gives exit status 1", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			view, err := ask(cmd, a, "show/cabling", api.Order{}, showCabling)
			return console.FailIf(view.Wrong+view.Unknown > 0, fmt.Sprintf("%d cables are wrong, and %d unknown", view.Wrong, view.Unknown), err)
		},
	}
}

func showCabling(out *printer, view api.CablingView) {
	if len(view.Cables) == 0 {
		out.Say("cabling: none (the running document plans no cable)")
		return
	}
	out.Say("cabling: %d correct, %d wrong, %d unknown", view.Correct, view.Wrong, view.Unknown)
	var rows [][]any
	for _, v := range view.Cables {
		rows = append(rows, []any{v.Port, v.State, v.Planned(), v.Heard(), v.Text})
	}
	out.Paragraph("PORT STATE PLANNED FOUND DETAIL", rows)
	if view.DCBXProblem != "" {
		out.Say("\nDCBX is not checked everywhere: %s", view.DCBXProblem)
	}
}
