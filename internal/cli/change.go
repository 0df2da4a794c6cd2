package cli

import (
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/console"
)

func applyCommand(a *app) *cobra.Command {
	var order api.Order
	cmd := &cobra.Command{
		Use: "apply DOC", Short: "Put a document in force, and roll it back if the switch does not take it", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if cmd.Flags().Changed("confirm") && order.Duration < time.Second {
				return console.Usagef("--confirm needs a time of at least 1s")
			}
			order.Document, err = a.readDocument(args[0])
			if err != nil {
				return err
			}
			return a.change(cmd, "apply", order)
		},
	}
	cmd.Flags().DurationVar(&order.Duration, "confirm", 0, "roll back unless confirmed within this `TIME`, such as 10m")
	cmd.Flags().BoolVar(&order.Retry, "retry", false, "try the document even if it was rolled back before")
	routeLossFlag(cmd, &order.AcceptRouteLoss)
	return cmd
}

func routeLossFlag(cmd *cobra.Command, accept *bool) {
	cmd.Flags().BoolVar(accept, "accept-route-loss", false, "go on although the switch loses BGP sessions or routes, and with them traffic")
}

func (a *app) change(cmd *cobra.Command, operation string, order api.Order) error {
	outcome, err := ask(cmd, a, operation, order, showOutcome)
	return console.FailIf(outcome.Failed() || outcome.Unsaved, outcome.Text, err)
}

func showOutcome(out *printer, outcome api.Outcome) {
	out.problems(outcome.Problems)
	out.Say("%s", outcome.Text)
	if !outcome.ConfirmBy.IsZero() {
		out.Say("Run 'ucentral-agent confirm' by %s, or it is rolled back.", deadline(outcome.ConfirmBy))
	}
}

func showDone(out *printer, done api.Done) { out.Say("%s", done.Text) }

func confirmCommand(a *app) *cobra.Command {
	return view(a, "confirm", "Keep the change made with apply --confirm", "confirm", showDone)
}

func retryCommand(a *app) *cobra.Command {
	return view(a, "retry", "Let documents that were rolled back be tried again", "retry", showDone)
}

// stepsBack reads the optional N of rollback and history.
func stepsBack(args []string, fallback int) (int, error) {
	if len(args) == 0 {
		return fallback, nil
	}
	back, err := strconv.Atoi(args[0])
	if err != nil || back < 0 {
		return 0, console.Usagef("%q is not a number from the BACK column of history", args[0])
	}
	return back, nil
}

func rollbackCommand(a *app) *cobra.Command {
	var accept bool
	cmd := &cobra.Command{
		Use: "rollback [N]", Short: "Go back N revisions (default 1), as the BACK column of history counts them", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			back, err := stepsBack(args, 1)
			if err != nil {
				return err
			}
			return a.change(cmd, "rollback", api.Order{Back: back, AcceptRouteLoss: accept})
		},
	}
	routeLossFlag(cmd, &accept)
	return cmd
}

func releaseCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "release", Short: "Put back everything that the agent took, which takes the fabric down on this switch", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.change(cmd, "release", api.Order{}) },
	}
}

func holdCommand(a *app) *cobra.Command {
	var order api.Order
	var end bool
	cmd := &cobra.Command{
		Use: "hold (--for TIME | --end)", Short: "Keep hand edits in place for a while", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if end {
				order.Duration = 0
			}
			_, err := ask(cmd, a, "hold", order, showDone)
			return err
		},
	}
	cmd.Flags().DurationVar(&order.Duration, "for", time.Hour, "how long to hold, as a `TIME` such as 2h")
	cmd.Flags().BoolVar(&end, "end", false, "repair hand edits again from now")
	cmd.MarkFlagsMutuallyExclusive("for", "end")
	return cmd
}
