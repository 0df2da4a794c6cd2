package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"ucentral-agent/internal/agent/document"
	"ucentral-agent/internal/agent/store"
	"ucentral-agent/internal/agent/ucentral"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/sonic"
)

var alarmRecalculation = alarmKind{"new-calculation", Warning}

// StoreOf returns the store of a switch, for work on it while no daemon runs.
func StoreOf(host sonic.Host) store.Store { return store.Store(host.Path(stateDir)) }

func (a *Agent) upkeepRoutes(mux *http.ServeMux) {
	route(mux, "alive", reads, func(context.Context, Order) (int, error) { return a.now().state.Revision, nil })
	route(mux, "show/recalculation", reads, func(ctx context.Context, _ Order) (Recalculation, error) { return a.recalculate(ctx, a.now().state) })
	route(mux, "debug/messages", changes, a.messages) // documents say more than every admin may read
	route(mux, "debug/log-level", changes, a.setLogLevel)
}

func (a *Agent) runUpkeep(ctx context.Context) {
	if err := a.recordCrashes(); err != nil {
		a.log.Warn("a crash would not be reported to the controller", "error", err)
	}
	a.watchRecalculation(ctx)
}

func (a *Agent) messages(_ context.Context, o Order) ([]ucentral.Message, error) {
	if a.link == nil {
		return nil, errors.New("the agent is standalone: no server is set")
	}
	return a.link.Messages(o.After), nil
}

// setLogLevel changes the level until the daemon restarts, or with no level reports it.
func (a *Agent) setLogLevel(_ context.Context, o Order) (Done, error) {
	if o.Level != "" {
		if err := a.logLevel.UnmarshalText([]byte(o.Level)); err != nil {
			return Done{}, err
		}
		a.log.Log(context.Background(), max(a.logLevel.Level(), slog.LevelInfo), "log level set", "level", a.logLevel.Level(), "by", o.Who)
	}
	return Done{strings.ToLower(a.logLevel.Level().String())}, nil
}

// Recalculation is how this agent would translate the running document, beside the rows that are in force.
type Recalculation struct {
	CalculatedBy string          `json:"calculated-by"`
	Running      string          `json:"running"`
	Refused      string          `json:"refused,omitempty"`
	Changes      []configdb.Edit `json:"changes"`
}

func (a *Agent) recalculate(ctx context.Context, state *store.State) (Recalculation, error) {
	intent := &state.Intent
	r := Recalculation{CalculatedBy: intent.Inputs.Agent, Running: a.version, Changes: []configdb.Edit{}}
	if intent.Document == "" {
		return r, nil
	}
	live, err := a.redis.ReadConfig(ctx)
	if err != nil {
		return r, err
	}
	base := configdb.Baseline(live, intent.Owned)
	facts, _, err := a.gather(ctx, base, intent.Inputs.Learned, &intent.Inputs)
	if err != nil {
		return r, err
	}
	fresh := document.Translate([]byte(intent.Document), facts)
	if fresh.Refused {
		r.Refused = summarise(fresh.Problems, jsondoc.Invalid, jsondoc.Unsupported)
		return r, nil
	}
	rules := intent.Inputs.Drain.Apply(fresh.Rules, document.BGP)
	changes := configdb.Diff(configdb.Overlay(base, intent.Translation.Rules), configdb.Overlay(base, rules))
	configdb.SortChanges(changes)
	for _, change := range changes {
		r.Changes = append(r.Changes, change.Edit())
	}
	return r, nil
}

// watchRecalculation holds an alarm while the rows in force are another version's, and this one's would differ.
func (a *Agent) watchRecalculation(ctx context.Context) {
	var judged *store.State
	for {
		state := a.now().state
		if by := state.Intent.Inputs.Agent; by == "" || by == a.version {
			a.alarms.set(alarmRecalculation, nil)
		} else if state != judged {
			if r, err := a.recalculate(ctx, state); err == nil {
				a.alarms.set(alarmRecalculation, r.warning())
				judged = state
			}
		}
		if !sleep(ctx, retryLook) {
			return
		}
	}
}

func (r Recalculation) warning() error {
	switch {
	case r.Refused != "":
		return fmt.Errorf("version %s would refuse the running document, whose rows stay in force: %s", r.Running, r.Refused)
	case len(r.Changes) > 0:
		return fmt.Errorf("version %s calculates %s differently than %s did; they change with the next push: see `ucentral-agent show recalculation`",
			r.Running, configdb.Brief(keysOf(r.Changes)), r.CalculatedBy)
	}
	return nil
}
