package cli

import (
	"cmp"
	"encoding/json"
	"io"
	"os"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/console"
	"ucentral-agent/internal/jsondoc"
)

// callCommand is what ucentral-fabric runs over SSH. The order comes on standard input, so no user's text is in a command line.
func callCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "call OPERATION", Short: "Pass an order in JSON to the daemon, and print its answer", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var order api.Order
			if err := json.NewDecoder(io.LimitReader(a.in, 3*jsondoc.MaxBytes)).Decode(&order); err != nil {
				return console.Usagef("expected an order in JSON on standard input: %w", err)
			}
			order.Who = cmp.Or(os.Getenv("SUDO_USER"), os.Getenv("USER"))
			answer, err := api.Call[json.RawMessage](cmd.Context(), a.host(), args[0], order)
			if err == nil {
				_, err = a.Out.Write(answer)
			}
			return err
		},
	}
}
