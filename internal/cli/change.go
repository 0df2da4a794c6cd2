package cli

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/agent"
)

func (a *app) planCommand() *cobra.Command {
	return &cobra.Command{
		Use: "plan DOC", Short: "Show what a document would change, in which order, and what that does to traffic", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := a.readDocument(args[0])
			if err != nil {
				return err
			}
			plan, err := ask(cmd, a, "plan", agent.Order{Document: text}, a.showPlan)
			return failIf(plan.Refused, err)
		},
	}
}

func (a *app) showPlan(plan agent.PlanView) {
	for i, stage := range plan.Stages {
		switch a.say("stage %d: %s", i+1, stage.Impact); {
		case stage.Restart != "":
			a.say("  restart %s", stage.Restart)
		case stage.Start != "":
			a.say("  start %s", stage.Start)
		case stage.Stop != "":
			a.say("  stop %s", stage.Stop)
		}
		a.edits(stage.Changes)
	}
	switch a.problems(plan.Problems); {
	case plan.Refused:
		a.say("The document would be refused.")
	case len(plan.Stages) == 0:
		a.say("No changes.")
	default:
		a.say("%d rows in %d stages; impact: %s", plan.Writes, len(plan.Stages), plan.Impact)
	}
}

func (a *app) applyCommand() *cobra.Command {
	var order agent.Order
	cmd := &cobra.Command{
		Use: "apply DOC", Short: "Put a document in force, and roll it back if the switch does not take it", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if cmd.Flags().Changed("confirm") && order.Duration < time.Second {
				return usageError{errors.New("--confirm needs a time of at least 1s")}
			}
			if order.Document, err = a.readDocument(args[0]); err != nil {
				return err
			}
			return a.change(cmd, "apply", order)
		},
	}
	cmd.Flags().DurationVar(&order.Duration, "confirm", 0, "roll back unless confirmed within this `TIME`, such as 10m")
	cmd.Flags().BoolVar(&order.Retry, "retry", false, "try the document even if it was rolled back before")
	return cmd
}

func (a *app) change(cmd *cobra.Command, operation string, order agent.Order) error {
	outcome, err := ask(cmd, a, operation, order, func(outcome agent.Outcome) {
		a.problems(outcome.Problems)
		if a.say("%s", outcome.Text); !outcome.ConfirmBy.IsZero() {
			a.say("Run 'ucentral-agent confirm' by %s, or it is rolled back.", deadline(outcome.ConfirmBy))
		}
	})
	return failIf(outcome.Failed(), err)
}

func (a *app) showDone(done agent.Done) { a.say("%s", done.Text) }

func (a *app) confirmCommand() *cobra.Command {
	return view(a, "confirm", "Keep the change made with apply --confirm", "confirm", a.showDone)
}

func (a *app) retryCommand() *cobra.Command {
	return view(a, "retry", "Let documents that were rolled back be tried again", "retry", a.showDone)
}

// stepsBack reads the optional N of rollback and history.
func stepsBack(args []string, fallback int) (int, error) {
	if len(args) == 0 {
		return fallback, nil
	}
	back, err := strconv.Atoi(args[0])
	if err != nil || back < 0 {
		return 0, usageError{fmt.Errorf("%q is not a number from the BACK column of history", args[0])}
	}
	return back, nil
}

func (a *app) rollbackCommand() *cobra.Command {
	return &cobra.Command{
		Use: "rollback [N]", Short: "Go back N revisions (default 1), as the BACK column of history counts them", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			back, err := stepsBack(args, 1)
			if err != nil {
				return err
			}
			return a.change(cmd, "rollback", agent.Order{Back: back})
		},
	}
}

func (a *app) releaseCommand() *cobra.Command {
	return &cobra.Command{
		Use: "release", Short: "Put back everything that the agent took, which takes the fabric down on this switch", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.change(cmd, "release", agent.Order{}) },
	}
}

func (a *app) holdCommand() *cobra.Command {
	var order agent.Order
	var end bool
	cmd := &cobra.Command{
		Use: "hold (--for TIME | --end)", Short: "Keep hand edits in place for a while", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if end {
				order.Duration = 0
			}
			_, err := ask(cmd, a, "hold", order, a.showDone)
			return err
		},
	}
	cmd.Flags().DurationVar(&order.Duration, "for", time.Hour, "how long to hold, as a `TIME` such as 2h")
	cmd.Flags().BoolVar(&end, "end", false, "repair hand edits again from now")
	cmd.MarkFlagsMutuallyExclusive("for", "end")
	return cmd
}

func (a *app) historyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "history [N]", Short: "List the last 50 revisions, or show the diff of the one N back", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			back, err := stepsBack(args, -1)
			if err != nil {
				return err
			}
			entries, err := agent.Call[[]agent.HistoryEntry](cmd.Context(), a.host(), "history", agent.Order{})
			switch {
			case err != nil:
				return err
			case back < 0:
				return emit(a, entries, a.showHistory)
			case back >= len(entries):
				return fmt.Errorf("the history has %d revisions", len(entries))
			}
			return emit(a, entries[back], func(entry agent.HistoryEntry) {
				a.showHistory([]agent.HistoryEntry{entry})
				a.edits(entry.Diff)
			})
		},
	}
}

func (a *app) showHistory(entries []agent.HistoryEntry) {
	if len(entries) == 0 {
		a.say("Nothing has been applied yet.")
	}
	var rows [][]any
	for _, e := range entries {
		row := []any{e.Back, e.Number, clock(e.Time), e.Who, nonZero(e.UUID), len(e.Diff), e.Impact, e.Action}
		if e.Error != "" {
			row = []any{e.Back, e.Number, "", "", "", "", "", e.Error}
		}
		rows = append(rows, row)
	}
	a.table("BACK REVISION TIME WHO UUID ROWS IMPACT ACTION", rows)
}
