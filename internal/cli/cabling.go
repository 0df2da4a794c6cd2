package cli

import (
	"github.com/spf13/cobra"

	"ucentral-agent/internal/agent"
)

func (a *app) cablingCommand() *cobra.Command {
	return &cobra.Command{
		Use: "cabling", Short: "The planned cables beside what LLDP says; a wrong one gives exit status 1", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			view, err := ask(cmd, a, "show/cabling", agent.Order{}, a.showCabling)
			return failIf(view.Wrong > 0, err)
		},
	}
}

func (a *app) showCabling(view agent.CablingView) {
	if len(view.Cables) == 0 {
		a.say("cabling: none (the running document plans no cable)")
		return
	}
	a.say("cabling: %d correct, %d wrong, %d unknown", view.Correct, view.Wrong, view.Unknown)
	var rows [][]any
	for _, v := range view.Cables {
		rows = append(rows, []any{v.Port, v.State, v.Planned(), v.Heard(), v.Text})
	}
	if a.paragraph("PORT STATE PLANNED FOUND DETAIL", rows); view.DCBXProblem != "" {
		a.say("\nDCBX is not checked everywhere: %s", view.DCBXProblem)
	}
}
