package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/redact"
)

func historyCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "history [N]", Short: "List the last 50 revisions, or show the diff of the one N back", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			back, err := stepsBack(args, -1)
			if err != nil {
				return err
			}
			entries, err := listHistory(cmd.Context(), a)
			switch {
			case err != nil:
				return err
			case back >= len(entries):
				return fmt.Errorf("the history has %d revisions", len(entries))
			case back < 0 && a.JSON && len(entries) > 0:
				return streamHistory(cmd.Context(), a, entries)
			case back < 0:
				return emit(a, entries, showHistory)
			}
			entry, err := withDiff(cmd.Context(), a, entries[back])
			if err != nil {
				return err
			}
			return emit(a, entry, showRevision)
		},
	}
}

// listHistory returns the revisions without their diffs.
func listHistory(ctx context.Context, a *app) ([]api.HistoryEntry, error) {
	return api.Call[[]api.HistoryEntry](ctx, a.host(), "history", api.Order{})
}

// withDiff asks by number, since a push meanwhile would shift what BACK counts.
func withDiff(ctx context.Context, a *app, listed api.HistoryEntry) (api.HistoryEntry, error) {
	entry, err := api.Call[api.HistoryEntry](ctx, a.host(), "history/revision", api.Order{Number: listed.Number})
	entry.Back = listed.Back
	return entry, err
}

// streamHistory prints a JSON list of whole revisions, and holds one of them at a time.
func streamHistory(ctx context.Context, a *app, entries []api.HistoryEntry) error {
	separator := "["
	for _, listed := range entries {
		entry, err := withDiff(ctx, a, listed)
		if err != nil && separator != "[" {
			fmt.Fprintln(a.Out, "\n]") // so that the error follows a whole list
		}
		if err != nil {
			return err
		}
		var compact, indented bytes.Buffer
		encoder := json.NewEncoder(&compact)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(entry); err != nil {
			return err
		}
		if err := json.Indent(&indented, bytes.TrimSpace(redact.JSON(compact.Bytes())), "  ", "  "); err != nil {
			return err
		}
		if _, err := fmt.Fprintf(a.Out, "%s\n  %s", separator, indented.Bytes()); err != nil {
			return err
		}
		separator = ","
	}
	_, err := fmt.Fprintln(a.Out, "\n]")
	return err
}

func showRevision(out *printer, entry api.HistoryEntry) {
	showHistory(out, []api.HistoryEntry{entry})
	out.Edits(entry.Diff)
}

func showHistory(out *printer, entries []api.HistoryEntry) {
	if len(entries) == 0 {
		out.Say("Nothing has been applied yet.")
	}
	var rows [][]any
	for _, e := range entries {
		row := []any{e.Back, e.Number, clock(e.Time), e.Who, nonZero(e.UUID), e.Rows, e.Impact, e.Action}
		if e.Error != "" {
			row = []any{e.Back, e.Number, "", "", "", "", "", e.Error}
		}
		rows = append(rows, row)
	}
	out.Table("BACK REVISION TIME WHO UUID ROWS IMPACT ACTION", rows)
}
