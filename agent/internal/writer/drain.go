package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/bgpcfgd"
	"ucentral-agent/internal/peers"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/tables"
)

// wantedDrain returns the agent's own drain, and that of the whole switch if it is isolated by SONiC's commands, which frrcfgd ignores.
func (e *env) wantedDrain(intent *store.Intent, base configdb.DB) bgp.Drain {
	drain := e.Records.Notes.WantedDrain(intent.Translation.Paths)
	drain.Switch = drain.Switch || isolation(intent, base).Isolated()
	return drain
}

// isolation returns none for an intent without sessions of frrcfgd's, which leaves that to bgpcfgd.
func isolation(intent *store.Intent, db configdb.DB) bgpcfgd.Isolation {
	if found := bgpcfgd.ReadIsolation(db); found.Isolated() && len(peers.Steerable(intent.Translation.Rules)) > 0 {
		return found
	}
	return bgpcfgd.Isolation{}
}

// endIsolation does what TSB does. It reports whether the switch was isolated.
func (e *env) endIsolation(ctx context.Context) (bool, error) {
	s, err := e.read(ctx)
	found := isolation(&e.Records.State.Intent, s.live)
	if err != nil || !found.Isolated() {
		return false, err
	}
	row := s.live[bgpcfgd.State]
	return true, e.stages.write(ctx, []configdb.Change{{Key: bgpcfgd.State, Old: row, New: row.With(found.Undo, nil)}})
}

// withNotes lays the drain and the placements over an intent. Their rows are then owned and kept like the document's own.
func (e *env) withNotes(intent store.Intent, base configdb.DB, earlier configdb.Ownership) store.Intent {
	if !e.hasNotes(&intent, base) {
		intent.Inputs.Drain, intent.Inputs.Placed = e.wantedDrain(&intent, base), e.Records.Notes.WantedPlaces(intent.Translation.Paths)
		intent.Translation.Rules = intent.Inputs.Placed.Apply(intent.Inputs.Drain.Apply(intent.Translation.Rules, base))
		intent.Owned = configdb.Take(base, intent.Translation.Rules, earlier)
	}
	return intent
}

// hasNotes reports whether an intent has the drain and the placements that are wanted now.
func (e *env) hasNotes(intent *store.Intent, base configdb.DB) bool {
	placed := maps.Equal(e.Records.Notes.WantedPlaces(intent.Translation.Paths), intent.Inputs.Placed)
	return intent.Document == "" || (placed && e.wantedDrain(intent, base).Equal(intent.Inputs.Drain))
}

// timerLacksDrain reports whether the intent that a confirm timer goes back to has another drain than is wanted now.
func (e *env) timerLacksDrain(base configdb.DB) bool {
	timer := e.Records.State.Unconfirmed
	return timer != nil && timer.Previous.Document != "" && !e.wantedDrain(&timer.Previous, base).Equal(timer.Previous.Inputs.Drain)
}

// drainedTimer returns the confirm timer with the drain laid over the intent that it goes back to.
// That rollback has no journal, so the state must name its rows beforehand.
func (e *env) drainedTimer(s reading, g goal) *store.Unconfirmed {
	timer := e.Records.State.Unconfirmed
	if !e.timerLacksDrain(g.base) {
		return timer
	}
	leaving := slices.Concat(g.leaving, timer.Previous.Owned)
	return &store.Unconfirmed{Deadline: timer.Deadline, Previous: e.withNotes(timer.Previous, tables.Kinds.Baseline(s.whole, leaving), leaving)}
}

// followNotes returns followed, or else the running intent, with the drain and placements that are wanted now. It returns nil if there is nothing new to journal.
func (r *repairer) followNotes(g goal, followed *store.Intent) *store.Intent {
	intent := cmp.Or(followed, g.intent)
	r.raiseDrainAlarms(intent, g.base)
	if intent.Document == "" || (r.hasNotes(intent, g.base) && !r.timerLacksDrain(g.base)) {
		return followed
	}
	return new(r.withNotes(*intent, g.base, g.intent.Owned))
}

func (r *repairer) raiseDrainAlarms(intent *store.Intent, base configdb.DB) {
	notes, drained, held := r.Records.Notes, map[string]string{}, map[string]string{}
	if notes.Drain.Switch {
		drained[""] = "the switch is drained, until `ucentral-agent undrain`"
	} else if found := isolation(intent, base); found.Isolated() {
		drained[""] = found.Reason
	}
	for _, port := range notes.Drain.Ports {
		drained[port] = port + " is drained, until `ucentral-agent undrain " + port + "`"
	}
	for port := range notes.QuarantinedUnder(intent.Translation.Paths) {
		held[port] = port + " is drained because its session keeps dropping; check its cable and optics"
	}
	r.Alarms.Replace(alarms.Drained, drained)
	r.Alarms.Replace(alarms.Quarantined, held)
}

// changeNotes notes a change, which the writer keeps from then on, and has it written at once.
func (r *repairer) changeNotes(ctx context.Context, note func(*store.Notes)) error {
	if err := r.Records.SaveNotes(note); err != nil {
		return err
	}
	revision := r.Records.State.Revision
	err := r.reconcile(ctx)
	if err == nil && r.Records.State.Revision != revision { // a rollback or a correction came first
		err = r.reconcile(ctx)
	}
	if err != nil {
		r.RequestRepair()
		return fmt.Errorf("noted, but not in force yet: %w", err)
	}
	return nil
}

// Drain drains some ports, or without any the whole switch. It returns the ports whose traffic must leave.
func (w *Writer) Drain(ctx context.Context, who string, ports []string) (watched []string, err error) {
	_, err = w.act(ctx, w.changes, func(ctx context.Context) (string, error) {
		watched, err = drainable(w.env.Records.State.Intent.Translation.Rules, ports)
		if err != nil {
			return "", err
		}
		return cmp.Or(configdb.Brief(ports), "the switch") + " drained by " + who, w.repairer.changeNotes(ctx, func(n *store.Notes) {
			all := slices.SortedFunc(slices.Values(slices.Concat(n.Drain.Ports, ports)), configdb.CompareNames)
			n.Drain = bgp.Drain{Switch: n.Drain.Switch || len(ports) == 0, Ports: slices.Compact(all)}
			if len(ports) == 0 { // it is the operator's now
				n.DrainedFor = ""
			}
		})
	})
	return watched, err
}

// drainable returns the ports whose traffic must leave if some are drained, or without any the whole switch.
func drainable(rules []configdb.Rule, ports []string) ([]string, error) {
	sessions := peers.Steerable(rules)
	switch {
	case len(sessions) > 0:
	case len(peers.Wanted(rules)) > 0:
		return nil, errors.New("the switch runs bgpcfgd, which cannot mark routes for a drain; SONiC's `TSA` withdraws them instead")
	default:
		return nil, errors.New("the running document has no BGP session, so there is nothing to drain")
	}
	var single, all []string
	for _, s := range sessions {
		single = append(single, s.Port())
		if !strings.HasPrefix(s.Link, "Vlan") { // whose ports lead to servers too
			all = append(all, s.Ports...)
		}
	}
	if i := slices.IndexFunc(ports, func(port string) bool { return !slices.Contains(single, port) }); i >= 0 {
		return nil, fmt.Errorf("%s has no BGP session of its own, so routing cannot move traffic off it", ports[i])
	}
	if len(ports) > 0 {
		return ports, nil
	}
	return slices.Compact(slices.SortedFunc(slices.Values(all), configdb.CompareNames)), nil
}

// Undrain ends the drain and the quarantine of some ports, or without any of everything.
func (w *Writer) Undrain(ctx context.Context, who string, ports []string) (api.Done, error) {
	named := func(port string) bool { return len(ports) == 0 || slices.Contains(ports, port) }
	return w.act(ctx, w.changes, func(ctx context.Context) (string, error) {
		text := cmp.Or(configdb.Brief(ports), "everything") + " undrained by " + who
		if len(ports) == 0 {
			ended, err := w.env.endIsolation(ctx)
			if err != nil {
				return "", err
			}
			if ended {
				text += "; if the isolation in " + bgpcfgd.State + " was saved, run `config save`, or it returns with the next boot"
			}
		} else if w.env.Records.Notes.Drain.Switch || w.env.Records.State.Intent.Inputs.Drain.Switch {
			text += "; the switch as a whole is still drained"
		}
		return text, w.repairer.changeNotes(ctx, func(n *store.Notes) {
			n.Drain = bgp.Drain{Switch: n.Drain.Switch && len(ports) > 0, Ports: slices.DeleteFunc(slices.Clone(n.Drain.Ports), named)}
			if !n.Drain.Switch {
				n.DrainedFor = ""
			}
			n.Quarantined = maps.Clone(n.Quarantined)
			maps.DeleteFunc(n.Quarantined, func(port string, _ time.Time) bool { return named(port) })
		})
	})
}

// DrainForRollout drains the whole switch, unless an operator has.
func (w *Writer) DrainForRollout(ctx context.Context, o api.Order) (api.Done, error) {
	return w.act(ctx, w.changes, func(ctx context.Context) (string, error) {
		if _, err := drainable(w.env.Records.State.Intent.Translation.Rules, nil); err != nil || o.CheckOnly {
			return "a drain was checked by " + o.Who, err
		}
		return "the switch drained for " + o.Rollout + " by " + o.Who, w.repairer.changeNotes(ctx, func(n *store.Notes) {
			if !n.Drain.Switch || n.DrainedFor != "" {
				n.Drain.Switch, n.DrainedFor = true, o.Rollout
			}
		})
	})
}

// EndRolloutDrain leaves an operator's drains and the quarantines in place.
func (w *Writer) EndRolloutDrain(ctx context.Context, o api.Order) (api.Done, error) {
	return w.act(ctx, w.changes, func(ctx context.Context) (string, error) {
		return "the drain for a rollout ended by " + o.Who, w.repairer.changeNotes(ctx, func(n *store.Notes) {
			n.Drain.Switch, n.DrainedFor = n.Drain.Switch && n.DrainedFor == "", ""
		})
	})
}

// Quarantine drains a port whose session flaps, or ends that.
func (w *Writer) Quarantine(ctx context.Context, port string, on bool, why string) error {
	_, err := w.act(ctx, w.changes, func(ctx context.Context) (string, error) {
		text, held := port+" leaves quarantine: ", map[string]time.Time{}
		maps.Copy(held, w.env.Records.Notes.Quarantined)
		delete(held, port)
		if on {
			text, held[port] = port+" is put in quarantine: ", time.Now()
		}
		return text + why, w.repairer.changeNotes(ctx, func(n *store.Notes) { n.Quarantined = held })
	})
	return err
}
