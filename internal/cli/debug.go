package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/console"
	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/settings"
	"ucentral-agent/telemetry"
	"ucentral-agent/telemetry/inband"
)

func debugCommand(a *app) *cobra.Command {
	return group("debug", "Look closer, when something is wrong",
		decodeCommand(a),
		recordingCommand(a),
		messagesCommand(a), captureCommand(a), logLevelCommand(a), bundleCommand(a),
	)
}

func decodeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "decode FILE", Short: "Describe the INT, RoCEv2, PFC, LLDP and PTP packets of a pcap or pcapng file", Args: cobra.ExactArgs(1),
		Long: "Describe each packet of a pcap or pcapng file, or of standard input for -. It needs no daemon.\n" +
			"With --json, each line is one packet. The int settings of agent.yaml say what marks INT.",
		RunE: func(_ *cobra.Command, args []string) error { return decode(a, args[0]) },
	}
}

func decode(a *app, path string) error {
	loaded, err := settings.Load(a.host())
	if err != nil {
		fmt.Fprintln(a.Err, "warning: decoding without the int settings:", console.Printable(err.Error()))
		loaded = settings.Settings{}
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
	encoder := json.NewEncoder(a.Out)
	encoder.SetEscapeHTML(false)
	for packet, err := range inband.DescribeCapture(in, loaded.INT) {
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if !a.JSON {
			a.Say("%s", packet)
		} else if err := encoder.Encode(packet); err != nil {
			return err
		}
	}
	return nil
}

func recordingCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "recording [PORT...]", Short: "Show the flight recorder's last 15 minutes of some ports, or else its frozen incidents",
		RunE: func(cmd *cobra.Command, ports []string) error {
			_, err := ask(cmd, a, "debug/recording", api.Order{Ports: ports}, showRecording)
			return err
		},
	}
}

func showRecording(out *printer, r api.Recording) {
	for _, history := range r.Ports {
		showPortHistory(out, history)
	}
	if len(r.Ports)+len(r.Incidents) == 0 {
		out.Say("No storm or lossless drop has been recorded.")
	}
	for _, incident := range r.Incidents {
		out.Say("%s  %s", clock(incident.Finding.Since), incident.Finding.Summary)
		for _, history := range incident.Ports {
			showPortHistory(out, history)
		}
	}
}

// showPortHistory draws the peaks of each series that is not all zero. --json has the values.
func showPortHistory(out *printer, h explain.History) {
	const columns = 60
	if len(h.Times) == 0 {
		out.Say("%s: nothing is recorded yet", h.Port)
		return
	}
	first, last := h.Times[0], h.Times[len(h.Times)-1]
	out.Say("%s, from %s to %s", h.Port, clock(first), clock(last))
	var rows [][]any
	for name, series := range h.Series {
		var highest float64
		peaks := make([]telemetry.Gauge, columns)
		for i, peak := range series.Peak {
			column := int(h.Times[i].Sub(first) * (columns - 1) / max(last.Sub(first), 1))
			highest = max(highest, peak.Value)
			if peak.AtLeast(peaks[column].Value) {
				peaks[column] = peak
			}
		}
		if highest > 0 {
			rows = append(rows, []any{"  " + name, sparkline(peaks, highest), fmt.Sprintf("up to %.3g", highest)})
		}
	}
	slices.SortFunc(rows, func(x, y []any) int { return console.CompareFields(fmt.Sprint(x[0]), fmt.Sprint(y[0])) })
	out.Table("", rows)
}
