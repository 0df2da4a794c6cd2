package writer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/ports"
	"ucentral-agent/internal/store"
	"ucentral-agent/ptp"
)

// follow translates the running document again if what it was translated from has changed, and
// returns nil otherwise.
func (r *repairer) follow(ctx context.Context, g goal, repairs []configdb.Edit) (*store.Intent, error) {
	running := g.intent
	if running.Document == "" {
		return nil, nil
	}
	learned := running.Inputs.Learned
	if r.learnedFor == r.Records.State {
		learned = r.learned
	}
	facts, inputs, err := r.Facts.ForRunning(ctx, g.base, running, learned)
	if err != nil {
		return nil, err
	}
	was := running.Inputs
	moved := inputs.Ports != was.Ports || inputs.Image != was.Image || inputs.ARSCapable != was.ARSCapable ||
		!maps.Equal(inputs.Capabilities, was.Capabilities) || !inputs.Learned.Equal(was.Learned) ||
		(was.Modes != "" && inputs.Modes != was.Modes)
	// Where rows of the agent's are gone, rows that contradict them may have come in their place.
	displaced := slices.ContainsFunc(repairs, func(e configdb.Edit) bool { return e.Action == configdb.Create })
	retimed := timingMoved(running, inputs.Timing)
	if !moved && !displaced && !retimed {
		return nil, nil
	}
	if err := r.awaitNewPorts(ctx, facts, running); err != nil {
		return nil, err
	}
	fresh := newIntent(running.Document, facts, inputs)
	if fresh.Translation.Refused {
		return nil, &blockedError{errors.New(jsondoc.Summarise(fresh.Translation.Problems, jsondoc.Invalid, jsondoc.Unsupported))}
	}
	fresh.Translation.UUID = running.Translation.UUID
	if moved {
		fresh.Owned = configdb.Take(g.base, fresh.Translation.Rules, g.leaving)
		return &fresh, nil
	}
	// Only the claims and the clock are renewed, so that a newer agent still changes no value.
	renewed := *running
	if retimed {
		renewed.Inputs.Timing = inputs.Timing
		renewed.Translation.TakePTP(&fresh.Translation)
	}
	if displaced {
		isClaim := func(rule configdb.Rule) bool { return rule.Aside && rule.Section != ports.BreakoutSection.Name } // those must stay first
		claims := slices.DeleteFunc(fresh.Translation.Rules, func(rule configdb.Rule) bool { return !isClaim(rule) })
		renewed.Translation.Rules = append(slices.DeleteFunc(slices.Clone(running.Translation.Rules), isClaim), claims...)
	}
	renewed.Owned = configdb.Take(g.base, renewed.Translation.Rules, g.leaving)
	return &renewed, nil
}

// awaitNewPorts returns an error while swss has yet to say what a port that a breakout has made can do.
func (r *repairer) awaitNewPorts(ctx context.Context, facts *configdb.Facts, running *store.Intent) error {
	if swss, err := r.Databases.SWSSRunning(ctx); !swss {
		return err
	}
	for _, port := range facts.Ports.All {
		if running.Remade(facts.DB, port.Name) && !facts.State.Has("PORT_TABLE|"+port.Name) {
			return fmt.Errorf("swss has not made the port %s yet", port.Name)
		}
	}
	return nil
}

// timingMoved reports whether a document with a ptp section would now find other programs or drivers.
func timingMoved(running *store.Intent, now configdb.Timing) bool {
	was := running.Inputs.Timing
	same := slices.Equal(was.Programs, now.Programs) && maps.Equal(was.Ports, now.Ports)
	return !same && slices.Contains(running.Translation.Sections(), ptp.Section.Name)
}

// newIntent translates a document, but does not yet say what it owns. The empty text stands for owning nothing.
func newIntent(text string, facts *configdb.Facts, inputs store.Inputs) store.Intent {
	if text == "" {
		return store.Intent{}
	}
	translation := document.Translate([]byte(text), facts)
	maps.DeleteFunc(inputs.FEC, func(port, _ string) bool { return translation.Replaces(port) })
	return store.Intent{Document: text, Translation: *translation, Inputs: inputs}
}
