package show

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"ucentral-agent/agent/internal/guard"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/store"
)

// describeSwitch describes CONFIG_DB as it is, whoever wrote it.
func (v Views) describeSwitch(ctx context.Context, _ api.Order) (api.Imported, error) {
	live, err := v.Status.Databases.ReadConfig(ctx)
	if err != nil {
		return api.Imported{}, err
	}
	facts, _, err := v.Facts.ForPush(ctx, live, &store.Intent{})
	if err != nil {
		return api.Imported{}, err
	}
	facts.Established = guard.Sessions{Databases: v.Status.Databases, Routing: v.Status.Routing}.Read(ctx, live).Established
	text, notes, err := document.Import(*facts)
	if running, _ := v.Status.Routing.RunningConfig(ctx); len(running.Passwords()) > 0 {
		names := slices.Sorted(maps.Keys(running.Passwords()))
		notes = append(notes, configdb.Brief(names)+": FRR's password, which is never printed, stays while the document has none")
	}
	if state := v.Status.Snapshot().State; state.Intent.Document != "" {
		notes = append(notes, fmt.Sprintf("revision %d is in force, and applying this would give back whatever only that has; to change it, start from `show document`", state.Revision))
	}
	return api.Imported{Document: string(text), Notes: notes}, err
}
