package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"ucentral-agent/internal/api"
	views "ucentral-agent/internal/view"
)

// A bundle holds one part in memory at a time, so what grows with the switch or its history is split into several.

// maxHistoryRows is how many changed rows history.json holds.
const maxHistoryRows = 10_000

func answer(a *app, operation string, order api.Order) part {
	return func(ctx context.Context) ([]byte, error) {
		return api.Call[json.RawMessage](ctx, a.host(), operation, order)
	}
}

func failed(err error) part {
	return func(context.Context) ([]byte, error) { return nil, err }
}

// historyParts returns history.json, which lists every revision, and a file for each revision whose diff does not fit there.
func historyParts(ctx context.Context, a *app) map[string]part {
	ctx, cancel := context.WithTimeout(ctx, bundlePatience)
	defer cancel()
	entries, err := listHistory(ctx, a)
	if err != nil {
		return map[string]part{"history.json": failed(err)}
	}
	parts, rows := map[string]part{}, 0
	var fitting []int
	for i, entry := range entries {
		if rows+entry.Rows > maxHistoryRows {
			parts[fmt.Sprintf("history-%06d.json", entry.Number)] = func(ctx context.Context) ([]byte, error) {
				whole, err := withDiff(ctx, a, entry)
				if err != nil {
					return nil, err
				}
				return json.Marshal(whole)
			}
			continue
		}
		rows += entry.Rows
		fitting = append(fitting, i)
	}
	parts["history.json"] = func(ctx context.Context) ([]byte, error) {
		list := slices.Clone(entries)
		for _, i := range fitting {
			whole, err := withDiff(ctx, a, list[i])
			if err != nil {
				return nil, err
			}
			list[i] = whole
		}
		return json.Marshal(list)
	}
	return parts
}

// recordingParts returns the flight recorder: its frozen incidents, and the last minutes of every port.
func recordingParts(ctx context.Context, a *app) map[string]part {
	ctx, cancel := context.WithTimeout(ctx, bundlePatience)
	defer cancel()
	parts := map[string]part{"recording.json": answer(a, "debug/recording", api.Order{})}
	list, err := api.Call[views.PortList](ctx, a.host(), "show/ports", api.Order{})
	if err != nil {
		parts["recording-PORT.json"] = failed(err)
	}
	for ports := range slices.Chunk(list.Ports, api.MaxRecordedPorts) {
		var order api.Order
		for _, port := range ports {
			order.Ports = append(order.Ports, port.Name)
		}
		parts["recording-"+ports[0].Name+".json"] = func(ctx context.Context) ([]byte, error) {
			recording, err := api.Call[api.Recording](ctx, a.host(), "debug/recording", order)
			if err != nil {
				return nil, err
			}
			return json.Marshal(recording.Ports)
		}
	}
	return parts
}
