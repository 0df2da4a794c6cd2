package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/document"
)

// errWouldChange ends plan with exitChanges. It is no failure.
var errWouldChange = errors.New("the document would change the switch")

func planCommand(a *app) *cobra.Command {
	var accept, exitCode bool
	var files switchFiles
	cmd := &cobra.Command{
		Use: "plan DOC", Short: "Show what a document would change, in which order, and what that does to traffic", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := a.readDocument(args[0])
			if err != nil {
				return err
			}
			var plan api.PlanView
			if files != (switchFiles{}) {
				plan, err = files.plan(cmd.Context(), a, text)
			} else {
				plan, err = ask(cmd, a, "plan", api.Order{Document: text, AcceptRouteLoss: accept}, showPlan)
			}
			// A daemon of an earlier version, not yet restarted, sends only the stages.
			if err == nil && exitCode && (plan.Changed || len(plan.Stages) > 0) {
				return errWouldChange
			}
			return failIf(plan.Refused, refusalOf(plan.Problems), err)
		},
	}
	files.register(cmd)
	routeLossFlag(cmd, &accept)
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with 3 if apply would change anything, and with 0 if not")
	return cmd
}

func showPlan(out *printer, plan api.PlanView) {
	showDocumentChanges(out, plan.Changes)
	for i, stage := range plan.Stages {
		out.say("stage %d: %s", i+1, stage.Impact)
		switch {
		case stage.Restart != "":
			out.say("  restart %s", stage.Restart)
		case stage.Start != "":
			out.say("  start %s", stage.Start)
		case stage.Stop != "":
			out.say("  stop %s", stage.Stop)
		case stage.Authenticates != nil:
			out.say("  %s: change the password", strings.Join(stage.Authenticates, ", "))
		}
		out.edits(stage.Changes)
	}
	out.problems(plan.Problems)
	if plan.Confirms > 0 {
		out.say("Without --confirm, apply also keeps revision %d, which would otherwise be rolled back.", plan.Confirms)
	}
	switch {
	case plan.Refused:
		out.say("The document would be refused.")
	case len(plan.Stages) > 0:
		out.say("%d rows in %d stages; impact: %s", plan.Writes, len(plan.Stages), plan.Impact)
	case plan.Changed:
		out.say("No row would be written; impact: %s", configdb.Hitless)
	default:
		out.say("No changes.")
	}
}

func showDocumentChanges(out *printer, changes document.Changes) {
	if changes.Count() > 0 {
		out.say("document:")
	}
	signs := map[string]string{configdb.Create: "+", configdb.Update: "~", configdb.Delete: "-"}
	for _, change := range changes.Listed {
		values := ""
		if change.Old != "" {
			values = fmt.Sprintf("  %s -> %s", change.Old, change.New)
		}
		out.say("  %s %s%s%s", signs[change.Action], change.Path, values, out.onLine(change.Line))
	}
	if changes.Unlisted > 0 {
		out.say("  and %d more", changes.Unlisted)
	}
}
