package show

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/redact"
	"ucentral-agent/internal/store"
)

// history lists the revisions, newest first. It leaves out their diffs, which together can take a gigabyte.
func (v Views) history(ctx context.Context, _ api.Order) ([]api.HistoryEntry, error) {
	current, entries := v.Status.Snapshot(), []api.HistoryEntry{}
	for back := range min(current.State.Revision, store.HistoryLength) {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		number := current.State.Revision - back
		entry := api.HistoryEntry{Back: back}
		var err error
		entry.Revision, entry.Rows, err = v.Store.Summary(number)
		if err != nil {
			entry.Error = err.Error()
		}
		entry.Number = number
		entries = append(entries, entry)
	}
	return entries, current.Damage
}

// revision returns one revision with its diff.
func (v Views) revision(_ context.Context, o api.Order) (api.HistoryEntry, error) {
	entry := api.HistoryEntry{Back: v.Status.Snapshot().State.Revision - o.Number}
	if entry.Back < 0 { // its file is written ahead of the commit
		return entry, fmt.Errorf("revision %d is not in the history", o.Number)
	}
	var err error
	entry.Revision, err = v.Store.Revision(o.Number)
	if err != nil {
		entry.Error = err.Error()
	}
	entry.Number = o.Number
	entry.Rows = len(entry.Diff)
	entry.Document = "" // a document can hold passwords, and any admin may read this
	return entry, nil
}

// document returns the running document without its secrets.
func (v Views) document(context.Context, api.Order) (json.RawMessage, error) {
	current := v.Status.Snapshot()
	if current.Damage != nil {
		return nil, current.Damage
	}
	if current.State.Intent.Document == "" {
		return nil, errors.New("no document is in force: the agent owns nothing")
	}
	return redact.Message([]byte(current.State.Intent.Document)), nil
}
