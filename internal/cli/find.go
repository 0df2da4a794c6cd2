package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/api"
)

func findCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "find WHAT", Short: "Find the port of a server, an address, a MAC or a front-panel number", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			found, err := ask(cmd, a, "find", api.Order{Key: args[0]}, showFound)
			switch {
			case err != nil || len(found.Matches) > 0:
				return err
			case len(found.Unknown) > 0:
				return fmt.Errorf("%.60q was not found, but not everything could be searched", args[0])
			}
			return fmt.Errorf("no port of this switch is known to have %.60q", args[0])
		},
	}
}

func showFound(out *printer, found api.Found) {
	var rows [][]any
	for _, m := range found.Matches {
		rows = append(rows, []any{m.Port, m.Alias, nonZero(m.FrontPanel), m.State, m.Neighbor, strings.Join(m.Evidence, "; ")})
	}
	out.Table("PORT ALIAS FRONT-PANEL STATE NEIGHBOUR EVIDENCE", rows)
	if found.Unlisted > 0 {
		out.Say("and %d more", found.Unlisted)
	}
	for _, what := range found.Unknown {
		out.Warn("warning: cannot read %s", what)
	}
}
