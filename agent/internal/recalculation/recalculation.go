// Package recalculation tells how this version would translate a document whose rows another version calculated. It only reads.
package recalculation

import (
	"context"
	"fmt"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/drift"
	"ucentral-agent/agent/internal/facts"
	"ucentral-agent/agent/internal/records"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/configdb"
	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/tables"
)

// Watcher compares the two.
type Watcher struct {
	Databases *redisdb.Conn
	Facts     *facts.Gatherer
	Snapshot  func() *records.Snapshot
	Alarms    *alarms.Set
}

// View compares them now.
func (w Watcher) View(ctx context.Context) (api.Recalculation, error) {
	return w.recalculate(ctx, w.Snapshot().State)
}

func (w Watcher) recalculate(ctx context.Context, state *store.State) (api.Recalculation, error) {
	intent := &state.Intent
	r := api.Recalculation{CalculatedBy: intent.Inputs.Agent, Running: w.Facts.Version, Changes: []configdb.Edit{}}
	if intent.Document == "" {
		return r, nil
	}
	live, err := w.Databases.ReadConfig(ctx)
	if err != nil {
		return r, err
	}
	base := tables.Kinds.Baseline(live, intent.Owned)
	known, _, err := w.Facts.ForRunning(ctx, base, intent, intent.Inputs.Learned)
	if err != nil {
		return r, err
	}
	known.Ports = configdb.NewPorts(base, nil) // as the next push would
	fresh := document.Translate([]byte(intent.Document), known)
	if fresh.Refused {
		r.Refused = jsondoc.Summarise(fresh.Problems, jsondoc.Invalid, jsondoc.Unsupported)
		return r, nil
	}
	rules := intent.Inputs.Placed.Apply(intent.Inputs.Drain.Apply(fresh.Rules, base))
	changes := configdb.Diff(configdb.Overlay(base, intent.Translation.Rules), configdb.Overlay(base, rules))
	configdb.SortChanges(changes)
	for _, change := range changes {
		r.Changes = append(r.Changes, change.Edit())
	}
	return r, nil
}

// Run holds an alarm while the rows in force are another version's, and this one's would differ.
func (w Watcher) Run(ctx context.Context) {
	var judged *store.State
	for {
		state := w.Snapshot().State
		if by := state.Intent.Inputs.Agent; by == "" || by == w.Facts.Version {
			w.Alarms.Set(alarms.Recalculation, nil)
		} else if state != judged {
			if r, err := w.recalculate(ctx, state); err == nil {
				w.Alarms.Set(alarms.Recalculation, warning(r))
				judged = state
			}
		}
		if !wait.Sleep(ctx, time.Second) {
			return
		}
	}
}

func warning(r api.Recalculation) error {
	switch {
	case r.Refused != "":
		return fmt.Errorf("version %s would refuse the running document, whose rows stay in force: %s", r.Running, r.Refused)
	case len(r.Changes) > 0:
		return fmt.Errorf("version %s calculates %s differently than %s did; they change with the next push: see `ucentral-agent show recalculation`",
			r.Running, configdb.Brief(drift.Keys(r.Changes)), r.CalculatedBy)
	}
	return nil
}
