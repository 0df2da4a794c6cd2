package writer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ucentral-agent/agent/internal/drift"
	"ucentral-agent/agent/internal/guard"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/linuxptp"
	"ucentral-agent/internal/peers"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/tables"
	"ucentral-agent/internal/ucentral/schema"
	"ucentral-agent/ptp"
)

// proposal is a document checked against the switch, with the change that would apply it.
type proposal struct {
	intent store.Intent
	kept   []configdb.Edit
	// problems are the document's, and those that only the live switch shows.
	problems []jsondoc.Problem
	// change is nil if the document is refused.
	change *change
}

func (p *proposal) refuse(path string, cause error) {
	p.add([]jsondoc.Problem{{Severity: jsondoc.Invalid, Path: path, Reason: cause.Error()}})
}

// add records problems. An error among them refuses the document.
func (p *proposal) add(problems []jsondoc.Problem) {
	p.problems = append(p.problems, problems...)
	if slices.ContainsFunc(problems, jsondoc.Problem.Refuses) {
		p.change = nil
	}
}

// propose does everything that a push does before its first write. The empty text gives back all that is owned.
func (e *env) propose(ctx context.Context, text string, revert bool) (*proposal, error) {
	running := &e.Records.State.Intent
	s, err := e.read(ctx)
	if err != nil {
		return nil, err
	}
	owned := e.holdings(s)
	base := tables.Kinds.Baseline(s.whole, owned)
	facts, inputs, err := e.Facts.ForPush(ctx, base, running)
	if err != nil {
		return nil, err
	}
	var foreign guard.Foreign
	if others := e.foreignSessions(); others.MayExist(s.live) {
		foreign = others.Read(ctx, s.live)
	}
	facts.Established = foreign.Established
	p := &proposal{intent: e.withNotes(newIntent(text, facts, inputs), base, owned)}
	translation := &p.intent.Translation
	p.problems = slices.Clone(translation.Problems)
	if translation.Refused {
		return p, nil
	}
	if translation.Empty {
		p.change = &change{plan: &configdb.Plan{}}
		return p, nil
	}
	if running.Translation.HasFabric && !translation.HasFabric && !revert {
		p.refuse("third-party.fabric", errors.New(`is missing, and this switch runs a fabric; to take it down, send "fabric": {"version": 1, "accept-route-loss": true}`))
		return p, nil
	}

	if err := e.noteEarlierPasswords(ctx, &p.intent, base); err != nil {
		p.refuse("third-party.fabric.bgp", err)
		return p, nil
	}
	p.kept = e.handEditsToKeep(s, p)
	p.intent.Owned = configdb.Take(base, translation.Rules, owned)
	c, err := e.stages.planChange(ctx, s, goal{intent: &p.intent, base: base, leaving: owned, kept: p.kept, wayBack: revert})
	if err != nil {
		p.refuse("", err)
		return p, nil
	}
	p.change, p.problems = c, append(p.problems, e.clockProblems(ctx, c)...)
	for _, dependent := range c.dependents {
		p.refuse("", errors.New(dependent.String()))
	}
	for _, caveat := range c.plan.Caveats() {
		p.problems = append(p.problems, jsondoc.Problem{Severity: jsondoc.Warning, Reason: caveat})
	}
	if text != "" {
		p.add(translation.Losses(&running.Translation, s.live, c.target, revert))
		p.add(e.controller.LockOuts(ctx, c.live, c.target, c.changes, translation.Rules))
		p.add(e.saved.UnsavedNeeds(&p.intent))
	} else {
		p.add(translation.Dependants(s.live, c.target, true))
		p.add(translation.Stranded(&running.Translation, s.live, c.target))
	}
	// What one document was allowed to do, the way back from it is too.
	takeOver := translation.TakeOver || (revert && running.Translation.TakeOver)
	if err := e.checkSessions(ctx, c, foreign, takeOver || text == ""); err != nil {
		p.refuse("third-party.fabric.bgp", err)
	}
	return p, nil
}

// handEditsToKeep returns the edits that even a push leaves in place, and says so among the problems.
func (e *env) handEditsToKeep(s reading, p *proposal) []configdb.Edit {
	found := e.deviations(s)
	note := func(severity jsondoc.Severity, edits []configdb.Edit, format string) {
		if len(edits) > 0 {
			p.problems = append(p.problems, jsondoc.Problem{Severity: severity, Reason: fmt.Sprintf(format, configdb.Brief(drift.Keys(edits)))})
		}
	}
	note(jsondoc.Warning, found.Shut, "%s: shut down by hand, and left so")
	if until := e.Records.Notes.HoldUntil; time.Now().Before(until) {
		note(jsondoc.Pending, found.Edits, "%s: edited by hand, and held until "+until.UTC().Format(time.RFC3339))
		return slices.Concat(found.Shut, found.Edits)
	}
	return found.Shut
}

// gatewayWarnings names what this switch takes from a file, and the gateway would refuse.
func (e *env) gatewayWarnings(text string) []jsondoc.Problem {
	if e.Link == nil {
		return schema.Check([]byte(text))
	}
	return schema.CheckWithUUID([]byte(text))
}

var errEmptyFile = errors.New("the document is empty")

// clockProblems says what a change does to a running clock, or that a clock which it leaves alone is broken.
func (e *env) clockProblems(ctx context.Context, c *change) []jsondoc.Problem {
	if slices.ContainsFunc(c.clockSteps, func(s linuxptp.Step) bool { return s.Daemon == ptp.PTP4L && s.Old != "" }) {
		return []jsondoc.Problem{{Severity: jsondoc.Warning, Path: "third-party.fabric.ptp",
			Reason: "the running ptp4l is stopped for this: forwarding goes on, but this clock and those that follow it lose their lock"}}
	}
	if c.clock != nil && len(c.clockSteps) == 0 {
		if state, reason := e.ObserveClock(ctx); state == api.Failed {
			return []jsondoc.Problem{{Severity: jsondoc.Pending, Reason: "PTP is configured as asked, but " + reason}}
		}
	}
	return nil
}

// checkSessions returns an error if a change would drop someone else's sessions unasked, or needs a start of bgp that it cannot have.
func (e *env) checkSessions(ctx context.Context, c *change, foreign guard.Foreign, takeOver bool) (err error) {
	if c.restart && c.wantedMode != "" && !takeOver {
		err = e.foreignSessions().MayRestart(ctx, c.live)
	}
	if c.restart && !c.wayBack && !takeOver && slices.ContainsFunc(peers.Wanted(c.plan.Rules), peers.Session.ByBgpcfgd) {
		err = errors.New(`the document needs nothing of frrcfgd, so bgp would go back to bgpcfgd, in a restart that drops every session; set "take-over": true to accept that`)
	}
	if c.restart && !c.wayBack {
		err = errors.Join(err, e.unit.MayRestart(ctx, c.live))
	}
	if err != nil || takeOver {
		return err
	}
	return e.foreignSessions().MayDisturb(c.plan, foreign)
}

// Plan shows what applying a document would do, and does none of it.
func (w *Writer) Plan(ctx context.Context, o api.Order) (api.PlanView, error) {
	e, view := w.env, api.EmptyPlan()
	if strings.TrimSpace(o.Document) == "" {
		return view, errEmptyFile
	}
	err := w.do(ctx, w.changes, func(ctx context.Context) error {
		p, err := e.propose(ctx, o.Document, false)
		if err != nil {
			return err
		}
		if failure := e.Records.EarlierFailure(p.intent.Translation.Hash, false); failure != nil {
			p.problems = append(p.problems, jsondoc.Problem{Severity: jsondoc.Warning, Reason: failure.Error()})
		}
		if p.change != nil && !p.intent.Translation.Empty && !o.AcceptRouteLoss && !p.intent.Translation.AcceptRouteLoss {
			reach, _ := e.probation.Before(ctx, p.change.plan, p.change.target, e.Records.State.Intent.Translation.Rules) // apply looks again, and needs an answer
			if err := reach.TotalLoss(); err != nil {
				p.refuse("third-party.fabric.bgp", fmt.Errorf("%w%s", err, routeLossRemedy))
			}
		}
		view.Refused = p.change == nil
		if !view.Refused {
			p.problems = append(p.problems, e.gatewayWarnings(o.Document)...)
			view.Impact, view.Writes, view.Stages = p.change.impact(), p.change.plan.Writes(), p.change.view()
			p.showBesideRows(&view, e.Records.State)
		}
		view.Problems = append([]jsondoc.Problem{}, p.problems...)
		return nil
	})
	return view, err
}
