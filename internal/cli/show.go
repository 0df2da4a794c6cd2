package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/agent"
	"ucentral-agent/internal/ars"
)

func (a *app) showCommand() *cobra.Command {
	return group("show", "Show one part of the switch",
		portView(a, "ports", "Links, traffic and errors; with names, all of those ports' counters", a.showPorts),
		portView(a, "buffers", "Queues, priority groups and pools", a.showBuffers),
		portView(a, "optics", "Modules, light levels and bit error ratios", a.showOptics),
		view(a, "int", "What INT reports say of hops, paths and queue pairs", "show/int", a.showINT),
		view(a, "alarms", "Standing and cleared alarms, and the health score", "show/alarms", a.showAlarms),
		view(a, "roce", "Lossless settings, the buffer budget, and pauses, marks and drops", "show/roce", a.showRoCE),
		view(a, "bgp", "Underlay sessions", "show/bgp", a.showBGP),
		view(a, "ars", "Adaptive routing instances", "show/ars", a.showARS),
		view(a, "ptp", "The clock: its grandmaster, offset and ports, and which ports have hardware time stamps", "show/ptp", a.showPTP),
		a.recalculationCommand(),
		a.cablingCommand(),
		view(a, "paths", "ECMP groups, their weights and load, and what is drained", "show/paths", a.showPaths),
	)
}

func (a *app) showSection(section agent.Section) {
	a.say("%s", strings.TrimSuffix(section.Name+": "+section.State+" ("+section.Reason+")", " ()"))
}

func (a *app) showRoCE(v agent.RoCEView) {
	a.showSection(v.Section)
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
	if a.paragraph("PORTS SPEED CABLE INCAST MODEL QUEUES XOFF DYNAMIC-TH ECN WATCHDOG", rows); len(rows) > 0 {
		a.say("\nBuffer budget: %s\nLossless hash: %s", v.Budget, v.Hash)
	}
	a.showLossless(v.Live)
	a.showCNPs(v.Live.CNPs)
}

func (a *app) showBGP(v agent.BGPView) {
	if a.showSection(v.Section); v.ASN != "" {
		a.say("AS %s, router id %s", v.ASN, v.RouterID)
	}
	var rows [][]any
	for _, s := range v.Sessions {
		rows = append(rows, []any{s.Port, s.Group, s.State, s.BFD, s.Peer, nonZero(s.RemoteAS), s.Uptime, optional(s.Received), optional(s.Sent)})
	}
	a.paragraph("PORT GROUP STATE BFD PEER AS UP/DOWN RECEIVED SENT", rows)
}

func (a *app) showARS(v agent.ARSView) {
	a.showSection(v.Section)
	var rows [][]any
	for _, i := range v.Instances {
		idle := ""
		if i.Mode == ars.Flowlet {
			idle = fmt.Sprint(i.IdleTime, "us")
		}
		rows = append(rows, []any{i.Name, i.Mode, idle, i.Destination, portSpan(i.Ports), fmt.Sprintf("%d of %d", i.Balanced, i.Groups)})
	}
	a.paragraph("INSTANCE MODE IDLE DESTINATION PORTS GROUPS-BALANCED", rows)
}

func (a *app) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use: "explain KEY", Short: "Say which part of the document made a CONFIG_DB row, such as 'BUFFER_PG|Ethernet0|3-4'", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := ask(cmd, a, "explain", agent.Order{Key: args[0]}, a.showExplanation)
			return err
		},
	}
}

func (a *app) showExplanation(e agent.Explanation) {
	a.say("%s, in revision %d", e.Key, e.Revision)
	live, before := fields(e.Live), fields(e.Before)
	if e.Live == nil {
		live = "no such row"
	}
	if e.Created {
		before = "no such row"
	}
	a.table("", [][]any{{"  Now", live}, {"  Before the agent", before}})
	for _, r := range e.Reasons {
		var rows [][]any
		add := func(label, text string) {
			if text != "" {
				rows = append(rows, []any{"  " + label, text})
			}
		}
		add("Document", r.Text)
		add("Sets", fields(r.Set))
		add("Removes", strings.Join(r.Unset, " "))
		if r.Aside {
			add("Removes", "the whole row, until no document claims it")
		}
		add("Why", r.Formula)
		for _, name := range slices.Sorted(maps.Keys(r.Inputs)) {
			add(name, r.Inputs[name])
		}
		a.say("\n%s%s", r.Path, onLine(r.Line))
		a.table("", rows)
	}
	if e.Budget != nil {
		a.say("\nBuffer budget: %s", e.Budget)
	}
}
