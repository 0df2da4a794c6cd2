package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/capture"
	"ucentral-agent/internal/console"
	"ucentral-agent/internal/ucentral"
)

const (
	tailInterval = 250 * time.Millisecond
	briefMessage = 300
	maxCapture   = 100 << 20
)

func messagesCommand(a *app) *cobra.Command {
	var follow, full bool
	cmd := &cobra.Command{
		Use: "messages", Short: "Show the latest exchange with the controller, without secrets", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return tailMessages(cmd.Context(), a, follow, full) },
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until interrupted")
	cmd.Flags().BoolVar(&full, "full", false, "do not shorten long messages")
	return cmd
}

func tailMessages(ctx context.Context, a *app, follow, full bool) error {
	for last := uint64(0); ; {
		messages, err := api.Call[[]ucentral.Message](ctx, a.host(), "debug/messages", api.Order{After: last})
		if err != nil && ctx.Err() == nil {
			return err
		}
		for _, message := range messages {
			if last > 0 && message.Number > last+1 {
				fmt.Fprintf(a.Err, "warning: %d messages were missed\n", message.Number-last-1)
			}
			last = message.Number
			if err := showMessage(&a.printer, message, full); err != nil {
				return err
			}
		}
		if !follow || !pauseFor(ctx, tailInterval) {
			return nil
		}
	}
}

func showMessage(out *printer, message ucentral.Message, full bool) error {
	if out.JSON {
		return json.NewEncoder(out.Out).Encode(message) // a line each, since the list may have no end
	}
	text := cmp.Or(string(message.Body), "(too large to keep, or not JSON)")
	if !full && len(text) > briefMessage {
		text = strings.ToValidUTF8(text[:briefMessage], "") + "..."
	}
	out.Say("%s %-8s %6d B  %s", message.Time.Local().Format("15:04:05.000"), message.Direction, message.Bytes, text)
	return nil
}

func logLevelCommand(a *app) *cobra.Command {
	levels := []string{"debug", "info", "warn", "error"}
	return &cobra.Command{
		Use: "log-level [debug|info|warn|error]", Short: "Show the daemon's log level, or set it until the next restart",
		Args: cobra.MaximumNArgs(1), ValidArgs: levels,
		RunE: func(cmd *cobra.Command, args []string) error {
			level := strings.ToLower(strings.Join(args, ""))
			if len(args) > 0 && !slices.Contains(levels, level) {
				return console.Usagef("the level is one of %v", levels)
			}
			_, err := ask(cmd, a, "debug/log-level", api.Order{Level: level}, showDone)
			return err
		},
	}
}

func captureCommand(a *app) *cobra.Command {
	var output string
	limits := capture.Limits{Bytes: maxCapture}
	cmd := &cobra.Command{
		Use: "capture PORT", Short: "Record a port's packets to and from the CPU, for debug decode or Wireshark", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if limits.Duration <= 0 || limits.Packets < 0 {
				return console.Usagef("--duration and --count must be positive")
			}
			source, err := capture.Open(args[0])
			if err != nil {
				return err
			}
			defer source.Close()
			return a.writeFile(cmp.Or(output, stampedName(args[0], ".pcap")), func(out io.Writer) error {
				fmt.Fprintf(a.Err, "Listening on %s for up to %s\n", args[0], limits.Duration)
				packets, err := source.Record(cmd.Context(), out, limits)
				fmt.Fprintf(a.Err, "%d packets\n", packets)
				return err
			})
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "new `FILE`, or - for standard output (default PORT-TIME.pcap)")
	cmd.Flags().DurationVar(&limits.Duration, "duration", 10*time.Second, "how long to record")
	cmd.Flags().IntVar(&limits.Packets, "count", 0, "stop after `N` packets")
	return cmd
}

func stampedName(stem, extension string) string {
	return stem + time.Now().UTC().Format("-20060102-150405") + extension
}

// writeFile makes a new file that only its owner can read and prints its name, or writes to standard output for "-".
func (a *app) writeFile(path string, write func(io.Writer) error) error {
	if path == "-" {
		return write(a.Out)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(file)
	if err := errors.Join(write(buffer), buffer.Flush(), file.Close()); err != nil {
		return err
	}
	return emit(a, map[string]string{"file": path}, func(out *printer, _ map[string]string) { out.Say("%s", path) })
}
