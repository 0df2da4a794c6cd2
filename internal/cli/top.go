package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/console"
	"ucentral-agent/internal/explain"
	views "ucentral-agent/internal/view"
	"ucentral-agent/telemetry"
)

const (
	topPeriod   = time.Second
	topPatience = 10 * time.Second
	topAlarms   = 4
	// topText is the width of a row without its three sparklines.
	topText            = 67
	minSpark, maxSpark = 4, 60
	pipedWidth         = 100

	// ECMA-48, and xterm's alternate screen.
	enterScreen, leaveScreen = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"
	home, eraseLine, erase   = "\x1b[H", "\x1b[2K", "\x1b[J"
	plain, inverse           = "\x1b[m", "\x1b[7m"
	red, yellow              = "\x1b[31m", "\x1b[33m"
)

func topCommand(a *app) *cobra.Command {
	var rows uint
	var once bool
	cmd := &cobra.Command{
		Use: "top", Short: "Watch the ports live: those with alarms first, then the busiest", Args: cobra.NoArgs,
		Long: "Watch the ports live: those with alarms first, then the busiest. q quits.\nWith --once or --json, or without a terminal, one frame is printed.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			limit := int(min(cmp.Or(rows, math.MaxInt32), math.MaxInt32))
			if screen, isFile := a.Out.(*os.File); isFile && term.IsTerminal(int(screen.Fd())) && !once && !a.JSON {
				return watch(cmd.Context(), a, screen, limit)
			}
			_, err := ask(cmd, a, "top", api.Order{Rows: limit, Polls: sparkWidth(pipedWidth)}, showTop)
			return err
		},
	}
	cmd.Flags().UintVar(&rows, "ports", 0, "show at most `N` ports (default: as many as fit)")
	cmd.Flags().BoolVar(&once, "once", false, "print one frame and exit")
	return cmd
}

func showTop(out *printer, s views.Screen) {
	for _, l := range drawTop(s, pipedWidth) {
		out.Say("%s", strings.TrimRight(l.text, " "))
	}
}

// watch redraws until q or an interrupt. It outlasts a restart of the daemon.
func watch(ctx context.Context, a *app, screen *os.File, limit int) error {
	ctx, quit := context.WithCancel(ctx)
	defer quit()
	if keys, isFile := a.in.(*os.File); isFile {
		if saved, err := term.MakeRaw(int(keys.Fd())); err == nil {
			defer func() { _ = term.Restore(int(keys.Fd()), saved) }()
			go awaitQuit(keys, quit) // ends with the process, if no key comes
		}
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, unix.SIGWINCH)
	defer signal.Stop(resized)
	fmt.Fprint(screen, enterScreen)
	defer fmt.Fprint(screen, leaveScreen)
	for first := true; ; first = false {
		width, height, _ := term.GetSize(int(screen.Fd()))
		width, height = cmp.Or(width, 80), cmp.Or(height, 24) // a serial console has no size
		patient, cancel := context.WithTimeout(ctx, topPatience)
		s, err := api.Call[views.Screen](patient, a.host(), "top", api.Order{Rows: min(limit, height), Polls: sparkWidth(width)})
		cancel()
		lines := drawTop(s, width)
		if err != nil && !errors.Is(err, context.Canceled) {
			if first {
				return err
			}
			lines = []styledLine{{red, err.Error()}}
		}
		fmt.Fprint(screen, frame(lines[:min(len(lines), height)], width))
		select {
		case <-ctx.Done():
			return nil
		case <-resized:
		case <-time.After(topPeriod):
		}
	}
}

func awaitQuit(keys *os.File, quit func()) {
	defer quit()
	for key := make([]byte, 1); !strings.ContainsAny(string(key), "qQ\x03\x04"); {
		if _, err := keys.Read(key); err != nil {
			return
		}
	}
}

type styledLine struct{ style, text string }

func frame(lines []styledLine, width int) string {
	texts := make([]string, len(lines))
	for i, l := range lines {
		if os.Getenv("NO_COLOR") != "" && l.style != inverse {
			l.style = ""
		}
		texts[i] = eraseLine + l.style + fmt.Sprintf("%-*.*s", width-1, width-1, console.Printable(l.text)) + plain
	}
	return home + strings.Join(texts, "\r\n") + erase
}

func sparkWidth(width int) int { return min(max((width-topText)/3, minSpark), maxSpark) }

func drawTop(s views.Screen, width int) []styledLine {
	head := fmt.Sprintf("%s  %s  health %d  ports up %d/%d", cmp.Or(s.Hostname, "switch"), s.At.Local().Format(time.TimeOnly), s.Health, s.PortsUp, s.PortsTotal)
	if len(s.Host.CPU) > 0 {
		head += fmt.Sprintf("  cpu %.0f%%", 100*s.Host.CPU[0])
	}
	lines := []styledLine{{"", head}}
	if text := staleness(s.Freshness); text != "" {
		lines = append(lines, styledLine{yellow, text})
	}
	for _, alarm := range s.Alarms[:min(len(s.Alarms), topAlarms)] {
		style := yellow
		if alarm.Severity == explain.Critical {
			style = red
		}
		lines = append(lines, styledLine{style, fmt.Sprintf("%s: %s", alarm.Severity, alarm.Summary)})
	}
	if more := len(s.Alarms) - topAlarms; more > 0 {
		lines = append(lines, styledLine{yellow, fmt.Sprintf("and %d more alarms", more)})
	}

	spark := sparkWidth(width)
	row := func(mark string, cells ...any) string {
		for i, cell := range cells {
			cells[i] = cmp.Or(cell.(string), "-")
		}
		return mark + fmt.Sprintf("%-11s %-12.12s %6s %s %6s %s %6s %s %6s %6s", cells...)
	}
	blank := strings.Repeat(" ", spark)
	lines = append(lines, styledLine{}, styledLine{inverse, row(" ", "PORT", "NEIGHBOUR", "RX b/s", blank, "TX b/s", blank, "PFC/s", blank, "PAUSED", "ECN/s")})
	for _, p := range s.Ports {
		draw := func(values []telemetry.Gauge, full float64) string {
			text := sparkline(values[max(len(values)-spark, 0):], full)
			return blank[utf8.RuneCountInString(text):] + text
		}
		// Pause frames are drawn against the rate that can stop the port: each lasts at most 65535 x 512 bit times.
		lineRate := float64(p.Speed) * 1e6
		frames := total(p.Lossless, func(l views.Lossless) telemetry.Gauge {
			return total([]telemetry.Gauge{l.PFCRx, l.PFCTx}, func(g telemetry.Gauge) telemetry.Gauge { return g })
		})
		rx, tx, mark, style := scaled(p.RxBits), scaled(p.TxBits), " ", ""
		if p.Oper == "down" {
			rx, tx = p.Oper, p.Oper
		}
		if p.Alarmed {
			mark, style = "!", red
		}
		lines = append(lines, styledLine{style, row(mark,
			p.Name, p.Neighbor, rx, draw(p.Trend.Rx, lineRate), tx, draw(p.Trend.Tx, lineRate),
			scaled(frames), draw(p.Trend.PauseFrames, lineRate/(65535*512)), percentage(mostPaused(p.Lossless)),
			scaled(total(p.Lossless, func(l views.Lossless) telemetry.Gauge { return l.Marks })),
		)})
	}
	return lines
}

func mostPaused(priorities []views.Lossless) telemetry.Gauge {
	var most telemetry.Gauge
	for _, l := range priorities {
		if l.Paused.AtLeast(most.Value) {
			most = l.Paused
		}
	}
	return most
}

// sparkline draws values from 0 to full, or to their highest where full is unknown. A missing value is a gap.
func sparkline(values []telemetry.Gauge, full float64) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	if full == 0 && len(values) > 0 {
		full = slices.MaxFunc(values, func(x, y telemetry.Gauge) int { return cmp.Compare(x.Value, y.Value) }).Value
	}
	line := make([]rune, len(values))
	for i, g := range values {
		switch {
		case !g.Valid:
			line[i] = ' '
		case g.Value <= 0:
			line[i] = bars[0]
		default:
			line[i] = bars[int(math.Round(min(g.Value/full, 1)*float64(len(bars)-1)))]
		}
	}
	return string(line)
}
