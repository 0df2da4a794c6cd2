package cli

import (
	"fmt"
	"math"
	"strings"
	"time"

	"ucentral-agent/internal/console"
	views "ucentral-agent/internal/view"
	"ucentral-agent/telemetry"
)

// scaled shows three digits and an SI prefix. What the switch lacks stays empty.
func scaled(g telemetry.Gauge) string {
	if !g.Valid {
		return ""
	}
	value, prefixes := g.Value, []string{"", "k", "M", "G", "T", "P", "E"}
	for value >= 999.5 && len(prefixes) > 1 {
		value, prefixes = value/1000, prefixes[1:]
	}
	if prefixes[0] == "" {
		value = math.Round(value*10) / 10
	}
	return fmt.Sprintf("%.3g%s", value, prefixes[0])
}

func measured(format string, g telemetry.Gauge) string {
	if !g.Valid {
		return ""
	}
	return fmt.Sprintf(format, g.Value)
}

func percentage(share telemetry.Gauge) string { return measured("%.0f%%", share.Times(100)) }

func speed(megabits int) string {
	if megabits == 0 {
		return ""
	}
	return fmt.Sprintf("%gG", float64(megabits)/1000)
}

// count shows a counter in full, if the switch has it.
func count(counters views.Counters, name string) any {
	if value, has := counters[name]; has {
		return value
	}
	return ""
}

// total adds the values that are there.
func total[T any](items []T, value func(T) telemetry.Gauge) telemetry.Gauge {
	var sum telemetry.Gauge
	for _, item := range items {
		if g := value(item); g.Valid {
			sum = telemetry.Known(sum.Value + g.Value)
		}
	}
	return sum
}

func ago(then, now time.Time) string { return max(now.Sub(then), 0).Round(time.Second).String() }

// staleness says why figures are old, or returns "".
func staleness(f views.Freshness) string {
	switch {
	case f.Unreachable != "":
		return "these figures are old: " + f.Unreachable
	case len(f.Stale) > 0:
		return "these counters are stale: " + strings.Join(f.Stale, ", ")
	}
	return ""
}

func (p *printer) warnIfStale(f views.Freshness) {
	if text := staleness(f); text != "" {
		fmt.Fprintln(p.Err, "warning:", console.Printable(text))
	}
}
