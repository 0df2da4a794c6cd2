package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ucentral-agent/ars"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/console"
)

func showCommand(a *app) *cobra.Command {
	return group("show", "Show one part of the switch",
		portView(a, "ports", "Links, traffic and errors; with names, all of those ports' counters", showPorts),
		portView(a, "buffers", "Queues, priority groups and pools", showBuffers),
		portView(a, "optics", "Modules, light levels and bit error ratios", showOptics),
		view(a, "int", "What INT reports say of hops, paths and queue pairs", "show/int", showINT),
		view(a, "alarms", "Standing and cleared alarms, and the health score", "show/alarms", showAlarms),
		view(a, "roce", "Lossless settings, the buffer budget, and pauses, marks and drops", "show/roce", showRoCE),
		view(a, "bgp", "Underlay sessions", "show/bgp", showBGP),
		view(a, "ars", "Adaptive routing instances", "show/ars", showARS),
		view(a, "ptp", "The clock: its grandmaster, offset and ports, and which ports have hardware time stamps", "show/ptp", showPTP),
		view(a, "system", "The image, CPU, memory, disks, fans, power, temperatures and ASIC tables", "show/system", showSystem),
		documentCommand(a),
		recalculationCommand(a),
		cablingCommand(a),
		view(a, "paths", "ECMP groups, their weights and load, and what is drained", "show/paths", showPaths),
		view(a, "pins", "Pinned paths: each plane's routes in the ASIC, the hosts, and the jobs that are placed", "show/pins", showPins),
	)
}

func documentCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "document", Short: "The running document, without its secrets", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			text, err := api.Call[json.RawMessage](cmd.Context(), a.host(), "show/document", api.Order{})
			if err != nil {
				return err
			}
			return a.SetResult(text) // it has no other form
		},
	}
}

func showSection(out *printer, section api.Section) {
	out.Say("%s", strings.TrimSuffix(section.Name+": "+section.State+" ("+section.Reason+")", " ()"))
}

func showRoCE(out *printer, v api.RoCEView) {
	showSection(out, v.Section)
	var rows [][]any
	for _, g := range v.Groups {
		ecn, headroom := "off", g.XoffSource
		if g.ECN {
			ecn = fmt.Sprintf("%d-%d %d%%", g.MinTh, g.MaxTh, g.Probability)
		}
		if g.Xoff != 0 {
			headroom = fmt.Sprintf("%d (%s)", g.Xoff, g.XoffSource)
		}
		queues := strings.ReplaceAll(strings.Trim(fmt.Sprint(g.Queues), "[]"), " ", ",")
		rows = append(rows, []any{portSpan(g.Ports), speed(g.Speed), g.CableLength, g.Incast, g.Model, queues, headroom, g.DynamicTh, ecn, g.Watchdog})
	}
	out.Paragraph("PORTS SPEED CABLE INCAST MODEL QUEUES XOFF DYNAMIC-TH ECN WATCHDOG", rows)
	if len(rows) > 0 {
		out.Say("\nBuffer budget: %s\nLossless hash: %s", v.Budget, v.Hash)
	}
	showLossless(out, v.Live)
	showCNPs(out, v.Live.CNPs)
}

func showBGP(out *printer, v api.BGPView) {
	showSection(out, v.Section)
	if v.ASN != "" {
		out.Say("AS %s, router id %s", v.ASN, v.RouterID)
	}
	var rows [][]any
	for _, s := range v.Sessions {
		if s.Address.IsValid() {
			s.Port = strings.TrimSpace(s.Port + " " + s.Address.String())
		}
		rows = append(rows, []any{s.Port, s.Group, s.State, s.BFD, s.Peer, nonZero(s.RemoteAS), s.Uptime, optional(s.Received), optional(s.Sent)})
	}
	out.Paragraph("PORT GROUP STATE BFD PEER AS UP/DOWN RECEIVED SENT", rows)
}

func showARS(out *printer, v api.ARSView) {
	showSection(out, v.Section)
	var rows [][]any
	for _, i := range v.Instances {
		idle := ""
		if i.Mode == ars.Flowlet {
			idle = fmt.Sprint(i.IdleTime, "us")
		}
		rows = append(rows, []any{i.Name, i.Mode, idle, i.Destination, portSpan(i.Ports), fmt.Sprintf("%d of %d", i.Balanced, i.Groups)})
	}
	out.Paragraph("INSTANCE MODE IDLE DESTINATION PORTS GROUPS-BALANCED", rows)
}

func explainCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "explain KEY", Short: "Say which part of the document made a CONFIG_DB row, such as 'BUFFER_PG|Ethernet0|3-4'", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := ask(cmd, a, "explain", api.Order{Key: args[0]}, showExplanation)
			return err
		},
	}
}

func showExplanation(out *printer, e api.Explanation) {
	out.Say("%s, in revision %d", e.Key, e.Revision)
	live, before := console.Fields(e.Live), console.Fields(e.Before)
	if e.Live == nil {
		live = "no such row"
	}
	if e.Created {
		before = "no such row"
	}
	out.Table("", [][]any{{"  Now", live}, {"  Before the agent", before}})
	for _, r := range e.Reasons {
		var rows [][]any
		add := func(label, text string) {
			if text != "" {
				rows = append(rows, []any{"  " + label, text})
			}
		}
		add("Document", r.Text)
		add("Sets", console.Fields(r.Set))
		add("Removes", strings.Join(r.Unset, " "))
		if r.Aside {
			add("Removes", "the whole row, until no document claims it")
		}
		add("Why", r.Formula)
		for _, name := range slices.Sorted(maps.Keys(r.Inputs)) {
			add(name, r.Inputs[name])
		}
		out.Say("\n%s%s", r.Path, out.onLine(r.Line))
		out.Table("", rows)
	}
	if e.Budget != nil {
		out.Say("\nBuffer budget: %s", e.Budget)
	}
}
