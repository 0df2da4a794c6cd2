package agent

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"ucentral-agent/agent/internal/drain"
	"ucentral-agent/agent/internal/find"
	"ucentral-agent/agent/internal/rollout"
	"ucentral-agent/agent/internal/server"
	"ucentral-agent/agent/internal/show"
	"ucentral-agent/agent/internal/survey"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/ucentral"
)

// operations returns the local API.
func (p *parts) operations(logLevel *slog.LevelVar) *http.ServeMux {
	mux, w := http.NewServeMux(), p.writer
	drains := drain.Commands{Writer: w, Databases: p.redis, Counters: p.monitor, FRR: p.frr}
	server.Changes(mux, "apply", w.Apply)
	server.Changes(mux, "confirm", w.Confirm)
	server.Changes(mux, "rollback", w.Rollback)
	server.Changes(mux, "release", w.Release)
	server.Changes(mux, "hold", w.Hold)
	server.Changes(mux, "silence", p.silences.Set)
	server.Changes(mux, "unsilence", p.silences.End)
	server.Changes(mux, "retry", w.Retry)
	server.Changes(mux, "drain", drains.Drain)
	server.Changes(mux, "undrain", drains.Undrain)
	server.Changes(mux, "place", p.status.Pins.Proving(w.Place))
	server.Changes(mux, "unplace", w.Unplace)
	server.Changes(mux, "debug/messages", p.messages) // documents say more than every admin may read
	server.Changes(mux, "debug/log-level", func(_ context.Context, o api.Order) (api.Done, error) { return p.setLogLevel(logLevel, o) })

	server.Reads(mux, "plan", w.Plan)
	server.Reads(mux, "alive", func(context.Context, api.Order) (int, error) { return w.Snapshot().State.Revision, nil })
	server.Reads(mux, "status", func(ctx context.Context, _ api.Order) (api.Status, error) { return p.status.Now(ctx), nil })
	server.Reads(mux, "sample", withoutOrder(p.status.Reading))
	server.Reads(mux, "names", withoutOrder(p.silences.Names))
	server.Reads(mux, "find", find.Finder{Databases: p.redis, Snapshot: p.records.Latest}.Find)
	server.Reads(mux, "show/cabling", withoutOrder(p.cables.View))
	server.Reads(mux, "show/paths", withoutOrder(p.paths.View))
	server.Reads(mux, "show/pins", withoutOrder(p.status.Pins.View))
	server.Reads(mux, "placing", withoutOrder(p.status.Pins.Placing))
	server.Reads(mux, "next-hops", p.status.Pins.NextHops)
	server.Reads(mux, "show/recalculation", withoutOrder(p.recalculation().View))
	views := show.Views{Status: p.status, Host: p.host, Store: p.records.Store, Facts: p.facts, Settings: p.settings, PTP: p.clock.State, INT: p.int}
	views.Register(mux)
	surveyor := survey.Surveyor{Status: p.status, Host: p.host, Store: p.records.Store, CheckLossless: views.CheckLossless}
	(&rollout.Keeper{Surveyor: surveyor, Writer: w, Machine: p.machine}).Register(mux)
	return mux
}

func withoutOrder[T any](view func(context.Context) (T, error)) func(context.Context, api.Order) (T, error) {
	return func(ctx context.Context, _ api.Order) (T, error) { return view(ctx) }
}

func (p *parts) messages(_ context.Context, o api.Order) ([]ucentral.Message, error) {
	if p.device == nil {
		return nil, errors.New("the agent is standalone: no server is set")
	}
	return p.device.Link.Messages(o.After), nil
}

// setLogLevel changes the level until the daemon restarts, or with no level reports it.
func (p *parts) setLogLevel(level *slog.LevelVar, o api.Order) (api.Done, error) {
	if o.Level != "" {
		if err := level.UnmarshalText([]byte(o.Level)); err != nil {
			return api.Done{}, err
		}
		p.log.Log(context.Background(), max(level.Level(), slog.LevelInfo), "log level set", "level", level.Level(), "by", o.Who)
	}
	return api.Done{Text: strings.ToLower(level.Level().String())}, nil
}
