package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/console"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/diagnosis"
	"ucentral-agent/internal/fabric/gather"
	"ucentral-agent/internal/fabric/intent"
)

// momentFlags say of which moment the picture is, and where the past is kept.
type momentFlags struct{ at, prometheus string }

func (f *momentFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.at, "at", "", "look at a past `TIME`: 14:05, '2026-03-01 14:05:30', RFC 3339, or how long ago, as 10m")
	cmd.Flags().StringVar(&f.prometheus, "prometheus", "", "read from the Prometheus at this `URL`, in place of the switches or the gateway")
}

func (f momentFlags) picture(ctx context.Context, a *app, in *intent.Intent, plan *fabric.Plan) (*diagnosis.Picture, error) {
	at, err := parseMoment(f.at, time.Now())
	if err != nil {
		return nil, console.Usagef("--at: %w", err)
	}
	if f.prometheus != "" {
		server, err := gather.NewPrometheus(f.prometheus)
		if err != nil {
			return nil, console.Usagef("--prometheus: %w", err)
		}
		a.Warn("note: silent loss cannot be seen in Prometheus")
		return server.At(ctx, plan, at)
	}
	way, err := a.connect(in, plan.Switches)
	if err != nil {
		return nil, err
	}
	if f.at == "" {
		return gather.Live(ctx, plan, way), ctx.Err()
	}
	archive, stores := way.(gather.Archive)
	if !stores {
		return nil, console.Usagef("ssh reaches only the present; for --at, give --prometheus URL or use a gateway")
	}
	return gather.Stored(ctx, plan, archive, at), ctx.Err()
}

// parseMoment reads a time in now's zone. A time of day is the last one that has been, and "" is now.
func parseMoment(text string, now time.Time) (time.Time, error) {
	at, known := moment(text, now)
	switch {
	case !known:
		return at, fmt.Errorf("%.80q is no time; write 14:05, '2026-03-01 14:05:30', 2026-03-01T14:05:30Z, or 10m for ten minutes ago", text)
	case at.After(now):
		return at, fmt.Errorf("%s has not come yet", at.Format(time.RFC3339))
	}
	return at, nil
}

func moment(text string, now time.Time) (time.Time, bool) {
	if text == "" {
		return now, true
	}
	if ago, err := time.ParseDuration(text); err == nil {
		return now.Add(-ago.Abs()), true
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return at, true
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if clock, err := time.Parse(layout, text); err == nil {
			at := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
			if at.After(now) {
				at = at.AddDate(0, 0, -1)
			}
			return at, true
		}
	}
	return time.Time{}, false
}
