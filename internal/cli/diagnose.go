package cli

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/console"
	"ucentral-agent/internal/explain"
)

// proseWidth is where diagnose breaks its lines.
const proseWidth = 100

func diagnoseCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "diagnose", Short: "Rank what may be slowing the fabric, with evidence; a standing alarm gives exit status 1", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := ask(cmd, a, "diagnose", api.Order{}, showDiagnosis)
			return console.FailIf(len(report.Health.Reasons) > 0, "the switch is not healthy: "+report.Verdict, err)
		},
	}
}

func showDiagnosis(out *printer, r explain.Report) {
	out.wrap("Verdict: ", r.Verdict)
	out.Say("Health:  %d of 100", r.Health.Score)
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
		out.Say("\n%s%s (%s, %s)", label, f.Code, f.Severity, when)
		out.wrap(indent, f.Summary)
		for _, evidence := range f.Evidence {
			out.wrap(indent+"- ", evidence)
		}
		if f.NextStep != "" {
			out.wrap(indent+"Next: ", f.NextStep)
		}
	}
	if r.Omitted > 0 {
		out.Say("\n%d less likely findings are left out.", r.Omitted)
	}
	if len(r.Unseen) > 0 {
		out.Say("\nNot seen:")
	}
	for _, unseen := range r.Unseen {
		out.wrap("   - ", unseen)
	}
}

// wrap prints text after a label, with its further lines indented as far.
func (p *printer) wrap(label, text string) {
	line := label
	for i, word := range strings.Fields(text) {
		switch {
		case i == 0:
		case utf8.RuneCountInString(line+word) >= proseWidth:
			p.Say("%s", line)
			line = strings.Repeat(" ", len(label))
		default:
			line += " "
		}
		line += word
	}
	p.Say("%s", line)
}

func showAlarms(out *printer, v api.AlarmsView) {
	out.Say("Health: %d of 100. Alarms standing: %d.", v.Health.Score, len(v.Active))
	var costs, active, cleared [][]any
	for _, reason := range v.Health.Reasons {
		costs = append(costs, []any{reason.Code, reason.Penalty})
	}
	for _, alarm := range v.Active {
		active = append(active, []any{alarm.Code, alarm.Severity, clock(alarm.Raised), alarm.Summary + silencedBy(alarm.Silenced)})
	}
	for _, alarm := range v.Cleared {
		cleared = append(cleared, []any{alarm.Code, clock(alarm.Cleared), ago(alarm.Raised, alarm.Cleared), alarm.Summary})
	}
	out.Paragraph(alarmHeader, active)
	showSilences(out, v.Silences)
	out.Paragraph("CAUSE POINTS-LOST", costs)
	out.Paragraph("CLEARED AT LASTED DETAIL", cleared)
}
