// Package rollout is the switch's part in a rollout of ucentral-fabric. That program keeps nothing between runs,
// so the switch remembers for it how things stood when a rollout began. Every change goes through the writer.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"ucentral-agent/agent/internal/remote"
	"ucentral-agent/agent/internal/server"
	"ucentral-agent/agent/internal/survey"
	"ucentral-agent/agent/internal/writer"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/redact"
	"ucentral-agent/internal/store"
)

// Keeper serves the operations of a rollout.
type Keeper struct {
	Surveyor survey.Surveyor
	Writer   *writer.Writer
	Machine  *remote.Machine

	baseline baseline
}

// Register adds the operations to the local API.
func (k *Keeper) Register(mux *http.ServeMux) {
	k.baseline.store = k.Surveyor.Store
	server.Reads(mux, "survey", k.survey)
	server.Changes(mux, "rollout/begin", k.begin)
	server.Changes(mux, "rollout/end", k.end)
	server.Changes(mux, "rollout/previous", k.previous)
	server.Changes(mux, "rollout/revision", k.revision)
	server.Changes(mux, "rollout/return", k.goBack)
	server.Changes(mux, "rollout/drain", k.Writer.DrainForRollout)
	server.Changes(mux, "rollout/undrain", k.Writer.EndRolloutDrain)
	server.Changes(mux, api.Install, k.install)
}

func (k *Keeper) survey(ctx context.Context, _ api.Order) (api.Survey, error) {
	now, err := k.Surveyor.Now(ctx)
	now.Installing, now.InstallFailure = k.Machine.Upgrading()
	now.Unfinished = k.baseline.unfinished()
	return now, err
}

// begin returns the switch as it was when the rollout first began. A run that resumes it is so judged as the first one was.
func (k *Keeper) begin(ctx context.Context, o api.Order) (api.Survey, error) {
	now, err := k.survey(ctx, o)
	if err != nil {
		return now, err
	}
	return k.baseline.begin(o.Rollout, now), nil
}

func (k *Keeper) end(_ context.Context, o api.Order) (api.Done, error) {
	if k.Writer.Snapshot().Notes.DrainedFor != "" {
		return api.Done{}, errors.New("an upgrade has drained the switch, and has not proved it yet")
	}
	return api.Done{Text: "ended"}, k.baseline.end(o.Rollout)
}

func (k *Keeper) install(ctx context.Context, o api.Order) (api.Done, error) {
	if err := k.baseline.checkSaved(); err != nil {
		return api.Done{}, fmt.Errorf("the switch could not be judged after its boot: %w", err)
	}
	return k.Machine.StartUpgrade(ctx, o)
}

// previous returns the revision that ran before the rollout came here.
func (k *Keeper) previous(ctx context.Context, o api.Order) (api.EarlierRevision, error) {
	number, err := revisionBefore(o.Rollout, k.Writer.Snapshot().State.Revision, func(number int) (store.Revision, error) {
		summary, _, err := k.Surveyor.Store.Summary(number)
		return summary, err
	})
	if err != nil {
		return api.EarlierRevision{}, err
	}
	return k.revision(ctx, api.Order{Number: number})
}

// revisionBefore passes over rollbacks, which only bring back the mark of an earlier rollout.
func revisionBefore(rollout string, newest int, read func(int) (store.Revision, error)) (int, error) {
	found := false
	for number := newest; number > 0; number-- {
		r, err := read(number)
		if err != nil {
			return 0, fmt.Errorf("cannot find what ran before the rollout: %w", err)
		}
		if found && r.Rollout != rollout {
			return number, nil
		}
		found = r.Rollout == rollout && !strings.HasPrefix(r.Action, "rollback")
	}
	if !found {
		return 0, errors.New("the history has no revision of that rollout")
	}
	return 0, nil
}

func (k *Keeper) revision(_ context.Context, o api.Order) (api.EarlierRevision, error) {
	if o.Number == 0 {
		return api.EarlierRevision{}, nil
	}
	r, err := k.Surveyor.Store.Revision(o.Number)
	return api.EarlierRevision{Number: o.Number, Hash: r.Hash, Document: redact.Message([]byte(r.Document))}, err
}

// goBack is rollback to a revision by its number, which stays right whatever has come in between.
func (k *Keeper) goBack(ctx context.Context, o api.Order) (api.Outcome, error) {
	seen := k.Writer.Snapshot()
	if !seen.Push.IsZero() {
		return api.Outcome{}, errors.New("a push is under way")
	}
	o.Back = seen.State.Revision - o.Number
	return k.Writer.Rollback(ctx, o)
}
