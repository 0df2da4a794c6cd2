package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/agent"
	"ucentral-agent/internal/telemetry"
	"ucentral-agent/internal/telemetry/explain"
	"ucentral-agent/internal/telemetry/inband"
)

func (a *app) debugCommand() *cobra.Command {
	return group("debug", "Look closer, when something is wrong",
		a.decodeCommand(),
		a.recordingCommand(),
		a.messagesCommand(), a.captureCommand(), a.logLevelCommand(), a.bundleCommand(),
	)
}

func (a *app) decodeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "decode FILE", Short: "Describe the INT, RoCEv2, PFC, LLDP and PTP packets of a pcap or pcapng file", Args: cobra.ExactArgs(1),
		Long: "Describe each packet of a pcap or pcapng file, or of standard input for -. It needs no daemon.\n" +
			"With --json, each line is one packet. The int settings of agent.yaml say what marks INT.",
		RunE: func(_ *cobra.Command, args []string) error { return a.decode(args[0]) },
	}
}

func (a *app) decode(path string) error {
	settings, err := agent.LoadSettings(a.host())
	if err != nil {
		fmt.Fprintln(a.err, "warning: decoding without the int settings:", printable(err.Error()))
		settings = agent.Settings{}
	}
	in := a.in
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		in = file
	}
	encoder := json.NewEncoder(a.out)
	encoder.SetEscapeHTML(false)
	for packet, err := range inband.DescribeCapture(in, settings.INT) {
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if !a.json {
			a.say("%s", packet)
		} else if err := encoder.Encode(packet); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) recordingCommand() *cobra.Command {
	return &cobra.Command{
		Use: "recording [PORT...]", Short: "Show the flight recorder's last 15 minutes of some ports, or else its frozen incidents",
		RunE: func(cmd *cobra.Command, ports []string) error {
			_, err := ask(cmd, a, "debug/recording", agent.Order{Ports: ports}, a.showRecording)
			return err
		},
	}
}

func (a *app) showRecording(r agent.Recording) {
	for _, history := range r.Ports {
		a.showPortHistory(history)
	}
	if len(r.Ports)+len(r.Incidents) == 0 {
		a.say("No storm or lossless drop has been recorded.")
	}
	for _, incident := range r.Incidents {
		a.say("%s  %s", clock(incident.Finding.Since), incident.Finding.Summary)
		for _, history := range incident.Ports {
			a.showPortHistory(history)
		}
	}
}

// showPortHistory draws the peaks of each series that is not all zero. --json has the values.
func (a *app) showPortHistory(h explain.History) {
	const columns = 60
	if len(h.Times) == 0 {
		a.say("%s: nothing is recorded yet", h.Port)
		return
	}
	first, last := h.Times[0], h.Times[len(h.Times)-1]
	a.say("%s, from %s to %s", h.Port, clock(first), clock(last))
	var rows [][]any
	for name, series := range h.Series {
		var highest float64
		peaks := make([]telemetry.Gauge, columns)
		for i, peak := range series.Peak {
			column := int(h.Times[i].Sub(first) * (columns - 1) / max(last.Sub(first), 1))
			if highest = max(highest, peak.Value); peak.AtLeast(peaks[column].Value) {
				peaks[column] = peak
			}
		}
		if highest > 0 {
			rows = append(rows, []any{"  " + name, sparkline(peaks, highest), fmt.Sprintf("up to %.3g", highest)})
		}
	}
	slices.SortFunc(rows, func(x, y []any) int { return compareFields(fmt.Sprint(x[0]), fmt.Sprint(y[0])) })
	a.table("", rows)
}
