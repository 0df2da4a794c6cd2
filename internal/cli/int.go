package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/telemetry"
	"ucentral-agent/telemetry/inband"
)

// intRows is how many rows of each INT table are printed; --json has them all.
const intRows = 20

func showINT(out *printer, v api.INTView) {
	showSection(out, v.Section)
	switch {
	case v.View == nil:
		out.Say("Receiver: off (int.listen in agent.yaml turns it on)")
		return
	case v.Problem != "":
		out.Say("Receiver: not listening: %s", v.Problem)
	default:
		out.Say("Receiver: listening on %s", v.Listen)
	}
	t := v.Totals
	out.Say("Reports: %d decoded, %d malformed, %d incomplete. Datagrams: %d received, %d lost, %d denied.",
		t.Reports, t.Malformed, t.Incomplete, t.Datagrams, t.Lost, t.Denied)
	if v.LastProblem != "" {
		out.Say("Last malformed: %s", v.LastProblem)
	}
	if v.LastDenied != "" {
		out.Say("Last denied: %s", v.LastDenied)
	}
	worst := v.Worst(intRows)
	intTable(out, "SENDER NODE VERSION DATAGRAMS LOST AGE", worst.Senders, len(v.Senders), func(s inband.SenderView) []any {
		return []any{s.Address, optional(s.Node), s.Version, s.Datagrams, s.Lost, age(s.Age)}
	})
	intTable(out, "NODE PORT QUEUE DEPTH-BYTES PEAK-BYTES UTILISATION LATENCY-P50/P99 REPORTS AGE", worst.Hops, len(v.Hops), func(h inband.HopView) []any {
		depth, peak := meanAndPeak(h.QueueBytes)
		used, _ := meanAndPeak(h.Utilisation)
		return []any{h.Node, optional(h.EgressPort), optional(h.Queue), scaled(depth), scaled(peak), percentage(used), latencies(h.Percentiles), h.Reports, age(h.Age)}
	})
	intTable(out, "PATH PACKETS LATENCY-P50/P99 AGE", worst.Paths, len(v.Paths), func(p inband.PathView) []any {
		return []any{strings.ReplaceAll(strings.Trim(fmt.Sprint(p.Nodes), "[]"), " ", " > "), p.Packets, latencies(p.Percentiles), age(p.Age)}
	})
	intTable(out, "SOURCE DESTINATION QUEUE-PAIR REPORTS CNPS MARKED NAKS DROPS LATENCY-P50/P99", worst.QueuePairs, len(v.QueuePairs), func(q inband.QueuePairView) []any {
		return []any{q.Source, q.Destination, q.QueuePair, q.Reports, q.CNPs, q.ECNMarked, q.OutOfSequence, q.Drops, latencies(q.Percentiles)}
	})
	intTable(out, "NODE PORT QUEUE DROP-REASON DROPS AGE", worst.Drops, len(v.Drops), func(d inband.DropView) []any {
		return []any{d.Node, optional(d.EgressPort), optional(d.Queue), cmp.Or(d.ReasonName, fmt.Sprint(optional(d.Reason))), d.Count, age(d.Age)}
	})
}

func intTable[T any](out *printer, header string, shown []T, all int, cells func(T) []any) {
	var rows [][]any
	for _, item := range shown {
		rows = append(rows, cells(item))
	}
	out.Paragraph(header, rows)
	if all > len(shown) {
		out.Say("and %d more (--json)", all-len(shown))
	}
}

func meanAndPeak(r *inband.Reading) (mean, peak telemetry.Gauge) {
	if r == nil {
		return mean, peak
	}
	return telemetry.Known(r.Mean), telemetry.Known(r.Peak)
}

func age(since inband.Age) time.Duration { return since.Duration().Round(time.Second) }

func latencies(p *inband.Percentiles) string {
	if p == nil {
		return ""
	}
	return fmt.Sprintf("%.1f/%.1f us", float64(p.P50)/1000, float64(p.P99)/1000)
}
