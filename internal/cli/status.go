package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/console"
)

// driftShown is how many of the latest hand edits status prints; --json has them all.
const driftShown = 5

func statusCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show what is in force, and what has not taken effect", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := ask(cmd, a, "status", api.Order{}, showStatus)
			return console.FailIf(!status.Healthy, "the switch is not healthy", err)
		},
	}
}

func showStatus(out *printer, s api.Status) {
	head := [][]any{{"Controller", describeLink(s)}, {"Document", describeDocument(s)}}
	add := func(label, text string, shown bool) {
		if shown {
			head = append(head, []any{label, text})
		}
	}
	add("Lossless hash", s.LosslessHash, s.LosslessHash != "")
	add("Unconfirmed", "rolls back at "+deadline(s.ConfirmBy), !s.ConfirmBy.IsZero())
	add("Hold", "hand edits stay until "+deadline(s.HoldUntil), !s.HoldUntil.IsZero())
	for _, lease := range s.Placements {
		add("Placed", describeLease(lease), true)
	}
	add("Busy", s.Activity, s.Activity != "")
	add("Problem", s.Problem, s.Problem != "")
	add("Fabric alarms", fmt.Sprintf("%d, about traffic or hardware: run `ucentral-agent diagnose`", s.FabricAlarms), s.FabricAlarms > 0)
	if last := s.LastPush; last != nil {
		add("Last push", fmt.Sprintf("%s by %s: %s", clock(last.Time), last.Who, last.Text), true)
	}
	out.Table("", head)

	var sections, drift [][]any
	for _, section := range s.Sections {
		sections = append(sections, []any{section.Name, section.State, section.Reason})
	}
	for _, d := range s.Drift[max(len(s.Drift)-driftShown, 0):] {
		drift = append(drift, []any{clock(d.Time), d})
	}
	out.Paragraph("SECTION STATE DETAIL", sections)
	out.Paragraph(alarmHeader, alarmRows(s.Alarms))
	out.Paragraph("TIME HAND-EDIT", drift)
}

const alarmHeader = "ALARM SEVERITY SINCE DETAIL"

func alarmRows(alarms []api.Alarm) [][]any {
	var rows [][]any
	for _, alarm := range alarms {
		rows = append(rows, []any{alarm.Code, alarm.Severity, clock(alarm.Since), alarm.Text})
	}
	return rows
}

func describeLink(s api.Status) string {
	switch link := s.Controller; {
	case link == nil:
		return "none (standalone)"
	case link.Connected:
		return fmt.Sprintf("%s, connected as %s since %s", link.Server, link.Serial, clock(link.Since))
	case link.Problem == "":
		return link.Server + ", connecting"
	default:
		return link.Server + ", not connected: " + link.Problem
	}
}

func describeDocument(s api.Status) string {
	switch {
	case s.Source == "controller":
		return fmt.Sprintf("revision %d, the controller's (uuid %d)", s.Revision, s.UUID)
	case s.Source == "none" && s.UUID != 0:
		return fmt.Sprintf("none: the agent owns nothing; NOT the controller's (uuid %d)", s.UUID)
	case s.Source == "none":
		return "none: the agent owns nothing"
	case s.UUID != 0:
		return fmt.Sprintf("revision %d, applied locally; NOT the controller's (uuid %d), whose next push replaces it", s.Revision, s.UUID)
	}
	return fmt.Sprintf("revision %d, applied locally", s.Revision)
}
