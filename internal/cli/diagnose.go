package cli

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/agent"
	"ucentral-agent/internal/telemetry/explain"
)

// proseWidth is where diagnose breaks its lines.
const proseWidth = 100

func (a *app) diagnoseCommand() *cobra.Command {
	return &cobra.Command{
		Use: "diagnose", Short: "Rank what may be slowing the fabric, with evidence; a standing alarm gives exit status 1", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := ask(cmd, a, "diagnose", agent.Order{}, a.showDiagnosis)
			return failIf(len(report.Health.Reasons) > 0, err)
		},
	}
}

func (a *app) showDiagnosis(r explain.Report) {
	a.wrap("Verdict: ", r.Verdict)
	a.say("Health:  %d of 100", r.Health.Score)
	for i, f := range r.Findings {
		when := "for " + ago(f.Since, r.At)
		if !f.Active {
			when = "last seen " + ago(f.LastSeen, r.At) + " ago"
		}
		if f.CausedBy != "" {
			when += ", caused by " + string(f.CausedBy)
		}
		label := fmt.Sprint(i+1, ". ")
		indent := strings.Repeat(" ", len(label))
		a.say("\n%s%s (%s, %s)", label, f.Code, f.Severity, when)
		a.wrap(indent, f.Summary)
		for _, evidence := range f.Evidence {
			a.wrap(indent+"- ", evidence)
		}
		if f.NextStep != "" {
			a.wrap(indent+"Next: ", f.NextStep)
		}
	}
	if r.Omitted > 0 {
		a.say("\n%d less likely findings are left out.", r.Omitted)
	}
	if len(r.Unseen) > 0 {
		a.say("\nNot seen:")
	}
	for _, unseen := range r.Unseen {
		a.wrap("   - ", unseen)
	}
}

// wrap prints text after a label, with its further lines indented as far.
func (a *app) wrap(label, text string) {
	line := label
	for i, word := range strings.Fields(text) {
		switch {
		case i == 0:
		case utf8.RuneCountInString(line+word) >= proseWidth:
			a.say("%s", line)
			line = strings.Repeat(" ", len(label))
		default:
			line += " "
		}
		line += word
	}
	a.say("%s", line)
}

func (a *app) showAlarms(v agent.AlarmsView) {
	a.say("Health: %d of 100. Alarms standing: %d.", v.Health.Score, len(v.Active))
	var costs, active, cleared [][]any
	for _, reason := range v.Health.Reasons {
		costs = append(costs, []any{reason.Code, reason.Penalty})
	}
	for _, alarm := range v.Active {
		active = append(active, []any{alarm.Code, alarm.Severity, clock(alarm.Raised), alarm.Summary})
	}
	for _, alarm := range v.Cleared {
		cleared = append(cleared, []any{alarm.Code, clock(alarm.Cleared), ago(alarm.Raised, alarm.Cleared), alarm.Summary})
	}
	a.paragraph(alarmHeader, active)
	a.paragraph("CAUSE POINTS-LOST", costs)
	a.paragraph("CLEARED AT LASTED DETAIL", cleared)
}
