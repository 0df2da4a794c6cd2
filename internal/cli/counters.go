package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	views "ucentral-agent/internal/view"
	"ucentral-agent/telemetry"
)

// portView returns a command that shows the named ports, or all. show learns whether any was named.
func portView[T any](a *app, name, short string, show func(out *printer, result T, named bool)) *cobra.Command {
	return &cobra.Command{Use: name + " [PORT...]", Short: short, RunE: func(cmd *cobra.Command, ports []string) error {
		_, err := ask(cmd, a, "show/"+name, api.Order{Ports: ports}, func(out *printer, result T) { show(out, result, len(ports) > 0) })
		return err
	}}
}

func showPorts(out *printer, list views.PortList, named bool) {
	out.warnIfStale(list.Freshness)
	var rows [][]any
	for _, p := range list.Ports {
		state := p.Oper
		if p.Admin == "down" {
			state = "shut"
		}
		rows = append(rows, []any{
			p.Name, state, speed(p.Speed), strings.TrimSpace(p.Neighbor.System + " " + p.Neighbor.PortID),
			scaled(p.RxBits), percentage(p.RxUtilisation), scaled(p.TxBits), percentage(p.TxUtilisation),
			count(p.Counters, "rx-errors"), count(p.Counters, "rx-discards"), count(p.Counters, "tx-discards"), measured("%.0e", p.PreFECBER),
		})
	}
	out.Table("PORT STATE SPEED NEIGHBOUR RX-BIT/S RX% TX-BIT/S TX% RX-ERRORS RX-DROPS TX-DROPS BER", rows)
	for _, p := range list.Ports {
		if named {
			var counters [][]any
			for _, name := range slices.SortedFunc(maps.Keys(p.Counters), configdb.CompareNames) {
				counters = append(counters, []any{p.Name, name, p.Counters[name]})
			}
			out.Paragraph("PORT COUNTER VALUE", counters)
		}
	}
}

func showBuffers(out *printer, list views.BufferList, _ bool) {
	out.warnIfStale(list.Freshness)
	class := map[bool]string{true: "lossless", false: "lossy"}
	var pools, queues, groups [][]any
	for _, q := range list.Queues {
		marking, c := "", q.Counters
		if q.ECN != nil {
			marking = fmt.Sprintf("%d-%d", q.ECN.Min, q.ECN.Max)
		}
		queues = append(queues, []any{
			q.Port, q.Index, class[q.Lossless], count(c, "packets"), count(c, "dropped-packets"), count(c, "ecn-marked-packets"),
			marking, count(c, "depth-bytes"), count(c, "peak-bytes"),
		})
	}
	for _, g := range list.PriorityGroups {
		c := g.Counters
		groups = append(groups, []any{g.Port, g.Index, class[g.Lossless], count(c, "dropped-packets"), count(c, "peak-bytes"), count(c, "headroom-peak-bytes")})
	}
	for _, p := range list.Pools {
		pools = append(pools, []any{p.Name, count(p.Counters, "peak-bytes"), count(p.Counters, "headroom-peak-bytes")})
	}
	if len(pools)+len(queues)+len(groups) == 0 {
		out.Say("No buffer is lossless or has been used.")
	}
	out.Table("PORT QUEUE CLASS PACKETS DROPS ECN-MARKS ECN-BYTES DEPTH-BYTES PEAK-BYTES", queues)
	out.Paragraph("PORT PRIORITY-GROUP CLASS DROPS PEAK-BYTES HEADROOM-PEAK-BYTES", groups)
	out.Paragraph("POOL PEAK-BYTES HEADROOM-PEAK-BYTES", pools)
}

func showOptics(out *printer, list views.OpticList, _ bool) {
	out.warnIfStale(list.Freshness)
	var rows [][]any
	for _, o := range list.Optics {
		var received, sent []string
		for _, lane := range o.Lanes {
			light := cmp.Or(measured("%.1f", lane.RxPower), "-")
			if lane.NoLight {
				light = "dark"
			}
			received, sent = append(received, light), append(sent, cmp.Or(measured("%.1f", lane.TxPower), "-"))
		}
		module := strings.TrimSpace(o.Vendor + " " + o.Model)
		if !o.Present {
			module = "none"
		}
		rows = append(rows, []any{
			o.Port, module, o.Serial, measured("%.0f", o.Temperature), strings.Join(received, " "),
			measured("%.1f", o.Limits.RxPower.LowWarning), strings.Join(sent, " "), measured("%.0e", o.PreFECBER),
		})
	}
	out.Table("PORT MODULE SERIAL TEMP-C RX-DBM RX-WARNS-AT TX-DBM BER", rows)
}

// showLossless leaves out the priorities on which nothing has ever happened; --json has them all.
func showLossless(out *printer, list views.LosslessList) {
	out.warnIfStale(list.Freshness)
	var rows [][]any
	quiet := 0
	for _, p := range list.Priorities {
		c := p.Counters
		if len(c) == 0 {
			continue
		}
		if !p.Stormed && slices.Max(slices.Collect(maps.Values(c))) == 0 {
			quiet++
			continue
		}
		storms := count(c, "storms-detected")
		if p.Stormed {
			storms = fmt.Sprint(storms, ", one now")
		}
		withRate := func(name string, rate telemetry.Gauge) any {
			if rate.Value == 0 {
				return count(c, name)
			}
			return fmt.Sprintf("%d (%s/s)", c[name], scaled(rate))
		}
		rows = append(rows, []any{
			p.Port, p.Priority, withRate("pfc-rx", p.PFCRx), withRate("pfc-tx", p.PFCTx), percentage(p.Paused),
			withRate("ecn-marked-packets", p.Marks), count(c, "ingress-dropped-packets"), count(c, "queue-dropped-packets"), storms,
		})
	}
	out.Paragraph("PORT PRIORITY PFC-RX PFC-TX PAUSED ECN-MARKS IN-DROPS OUT-DROPS STORMS", rows)
	if quiet > 0 {
		out.Say("\n%d of %d lossless priorities have counted no pause, mark or drop.", quiet, len(list.Priorities))
	}
	showPauseHistory(out, list.Priorities)
}

func showPauseHistory(out *printer, priorities []views.LosslessPriority) {
	span := func(micros uint64) string { return fmt.Sprintf("%.1fs", float64(micros)/1e6) }
	var rows [][]any
	for _, p := range priorities {
		if h := p.History; h != nil {
			rows = append(rows, []any{p.Port, p.Priority, h.LatestStart.Format(time.RFC3339), span(h.LatestMicros), span(h.TotalMicros)})
		}
	}
	out.Paragraph("PORT PRIORITY LATEST-PAUSE LASTED-AT-MOST IN-ALL-AT-MOST", rows)
}

// showCNPs leaves out the ports that have sent none.
func showCNPs(out *printer, ports []views.PortCNP) {
	var rows [][]any
	for _, p := range ports {
		if p.Packets > 0 || (p.Dropped != nil && *p.Dropped > 0) {
			rows = append(rows, []any{p.Port, p.Queue, p.Packets, scaled(p.Rate), optional(p.Dropped)})
		}
	}
	out.Paragraph("PORT CNP-QUEUE CNPS-SENT CNPS/S CNP-DROPS", rows)
	if len(rows) < len(ports) {
		out.Say("\n%d of %d ports have sent no congestion notification.", len(ports)-len(rows), len(ports))
	}
}
