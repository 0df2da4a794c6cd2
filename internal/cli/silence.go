package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/console"
	"ucentral-agent/internal/explain"
)

func silenceCommand(a *app) *cobra.Command {
	var order api.Order
	var end bool
	cmd := &cobra.Command{
		Use: "silence PORT|CODE (--for TIME [--reason TEXT] | --end)", Args: cobra.ExactArgs(1),
		Short: "Send no alarm of a port or a code for a while; show alarms still lists it",
		RunE: func(cmd *cobra.Command, args []string) error {
			order.Key = args[0]
			operation := "silence"
			if end {
				operation = "unsilence"
			} else if order.Duration < time.Second || order.Duration > explain.MaxSilence {
				return console.Usagef("--for needs a time from 1s to 168h, which is a week")
			}
			_, err := ask(cmd, a, operation, order, showDone)
			return err
		},
	}
	cmd.Flags().DurationVar(&order.Duration, "for", 0, "how long the silence lasts, as a `TIME` such as 2h")
	cmd.Flags().StringVar(&order.Reason, "reason", "", "`TEXT` that tells others why")
	cmd.Flags().BoolVar(&end, "end", false, "send its alarms again from now")
	cmd.MarkFlagsOneRequired("for", "end")
	cmd.MarkFlagsMutuallyExclusive("for", "end")
	cmd.MarkFlagsMutuallyExclusive("reason", "end")
	return cmd
}

// silencedBy is the note after an alarm's text.
func silencedBy(s *explain.Silence) string {
	if s == nil {
		return ""
	}
	return fmt.Sprintf(" [silenced by %s]", strings.TrimSuffix(s.Who+": "+s.Reason, ": "))
}

func showSilences(out *printer, silences explain.Silences) {
	var rows [][]any
	for _, s := range silences {
		rows = append(rows, []any{s.Subject(), deadline(s.Until), s.Who, s.Reason})
	}
	out.Paragraph("SILENCED UNTIL BY REASON", rows)
}
