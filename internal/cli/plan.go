package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/console"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/jsondoc"
)

// exitChanges is for plan --exit-code. It is no failure.
const exitChanges console.Status = 3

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
				return exitChanges
			}
			return console.FailIf(plan.Refused, refusalOf(plan.Problems), err)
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
		out.Say("stage %d: %s", i+1, stage.Impact)
		switch {
		case stage.Restart != "":
			out.Say("  restart %s", stage.Restart)
		case stage.Start != "":
			out.Say("  start %s", stage.Start)
		case stage.Stop != "":
			out.Say("  stop %s", stage.Stop)
		case stage.Authenticates != nil:
			out.Say("  %s: change the password", strings.Join(stage.Authenticates, ", "))
		}
		out.Edits(stage.Changes)
	}
	out.problems(plan.Problems)
	if plan.Confirms > 0 {
		out.Say("Without --confirm, apply also keeps revision %d, which would otherwise be rolled back.", plan.Confirms)
	}
	switch {
	case plan.Refused:
		out.Say("The document would be refused.")
	case len(plan.Stages) > 0:
		out.Say("%d rows in %d stages; impact: %s", plan.Writes, len(plan.Stages), plan.Impact)
	case plan.Changed:
		out.Say("No row would be written; impact: %s", configdb.Hitless)
	default:
		out.Say("No changes.")
	}
}

func showDocumentChanges(out *printer, changes document.Changes) {
	if changes.Count() > 0 {
		out.Say("document:")
	}
	signs := map[string]string{configdb.Create: "+", configdb.Update: "~", configdb.Delete: "-"}
	for _, change := range changes.Listed {
		values := ""
		if change.Old != "" {
			values = fmt.Sprintf("  %s -> %s", change.Old, change.New)
		}
		out.Say("  %s %s%s%s", signs[change.Action], change.Path, values, out.onLine(change.Line))
	}
	if changes.Unlisted > 0 {
		out.Say("  and %d more", changes.Unlisted)
	}
}

func refusalOf(problems []jsondoc.Problem) string {
	return "the document is refused: " + jsondoc.Summarise(problems, jsondoc.Invalid, jsondoc.Unsupported)
}
