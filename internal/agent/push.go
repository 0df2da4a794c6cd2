package agent

import (
	"context"
	"fmt"
	"slices"
	"time"

	"ucentral-agent/internal/agent/store"
	"ucentral-agent/internal/agent/ucentral"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/jsondoc"
)

// The gateway adopts a document that is not answered within 120 s, whatever became of it.
const (
	forwardDeadline = 85 * time.Second
	answerDeadline  = 110 * time.Second
)

// The results of a push.
const (
	Applied    = "applied"
	Unchanged  = "unchanged"
	Refused    = "refused"
	RolledBack = "rolled back"
)

// Outcome is what became of a push.
type Outcome struct {
	Result   string            `json:"result"`
	Text     string            `json:"text"`
	Problems []jsondoc.Problem `json:"problems"`
	Who      string            `json:"who"`
	Time     time.Time         `json:"time"`
	Revision int               `json:"revision"`
	Writes   int               `json:"writes"`
	Impact   configdb.Impact   `json:"impact,omitempty"`
	// LastWrite is when the last row was written, and JournalMs how long the journal's syncs took before that.
	LastWrite time.Time `json:"last-write,omitzero"`
	JournalMs float64   `json:"journal-ms,omitempty"`
	ConfirmBy time.Time `json:"confirm-by,omitzero"`
}

// Failed reports whether the document is not in force.
func (o Outcome) Failed() bool { return o.Result == Refused || o.Result == RolledBack }

// request is a document to put in force.
type request struct {
	// text is "" to give back everything.
	text        string
	who, action string
	// controllerUUID and origin are set for the controller's pushes.
	controllerUUID *uint64
	origin         ucentral.Origin
	confirm        time.Duration
	retry          bool
	// revert marks a return to an earlier state, which may have had no fabric.
	revert bool
}

// push puts a document in force, or leaves the switch as it was. It goes on if its caller leaves.
func (a *Agent) push(ctx context.Context, r request) Outcome {
	start := time.Now()
	if err := a.takePen(ctx); err != nil {
		return refusal(err)
	}
	done, undoing := make(chan Outcome, 1), make(chan Outcome, 1)
	go func() {
		defer a.dropPen()
		spareTime()
		defer spareMemory()
		ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), start.Add(forwardDeadline))
		defer cancel()
		a.doing(r.action + " by " + r.who)
		outcome := a.attempt(ctx, r, start, undoing)
		outcome.Who, outcome.Time, outcome.Revision = r.who, start, a.now().state.Revision
		outcome.Problems = append([]jsondoc.Problem{}, outcome.Problems...)
		a.report(r, outcome)
		done <- outcome
	}()
	select {
	case outcome := <-done:
		return outcome
	case <-time.After(time.Until(start.Add(answerDeadline))):
	}
	select {
	case outcome := <-done:
		return outcome
	case outcome := <-undoing:
		return outcome
	}
}

// report remembers and logs an outcome, but not the gateway's endless repeats of one.
func (a *Agent) report(r request, outcome Outcome) {
	last := a.now().last
	if outcome.Result == Unchanged && last != nil && !last.Failed() {
		return
	}
	a.update(func(k *known) { k.last = &outcome })
	if severity := severityInfo; last == nil || last.Text != outcome.Text {
		if outcome.Failed() {
			severity = severityError
		}
		a.tell(severity, "%s by %s: %s", r.action, r.who, outcome.Text)
	}
}

func refusal(cause error) Outcome {
	return Outcome{Result: Refused, Text: "refused: " + cause.Error(), Problems: []jsondoc.Problem{{Severity: jsondoc.Invalid, Reason: cause.Error()}}}
}

func (a *Agent) attempt(ctx context.Context, r request, start time.Time, undoing chan<- Outcome) Outcome {
	if damage := a.now().damage; damage != nil {
		return refusal(damage)
	}
	if r.text == "" && !r.revert {
		return refusal(errEmptyFile)
	}
	if err := a.undo(ctx); err != nil {
		return refusal(err)
	}
	current := a.now().state
	var journal store.Journal
	p, err := a.propose(ctx, r.text, r.revert, func(p *proposal, live configdb.DB) {
		// Another document is a new revision whatever its course, so its journal need not wait for that.
		if p.intent.Translation.Hash != current.Intent.Translation.Hash {
			journal = newJournal(nextState(current, r, p, true), live)
		}
	})
	if err != nil {
		return refusal(err)
	}
	if p.course == nil {
		return Outcome{Result: Refused, Text: "refused: " + summarise(p.problems, jsondoc.Invalid, jsondoc.Unsupported), Problems: p.problems}
	}
	hash := p.intent.Translation.Hash
	if r.origin == ucentral.Requested && hash == current.ControllerHash {
		return a.renumber(current, *r.controllerUUID)
	}
	failure := a.earlierFailure(hash, r.origin != ucentral.Pushed)
	if failure != nil && !r.retry {
		return refusal(failure)
	}
	if r.controllerUUID == nil {
		p.problems = append(p.problems, a.gatewayWarnings(r.text)...)
	}

	next := journal.State
	if next == nil {
		next = nextState(current, r, p, len(p.course.changes)+len(p.course.clockSteps) > 0)
		if len(p.course.plan.Stages) == 0 && next.Revision == current.Revision {
			return a.adopt(ctx, current, next, p)
		}
		journal = newJournal(next, p.course.live)
	}
	sessions := a.sessionsAtRisk(ctx, p.course)
	disk, err := a.begin(journal)
	if err != nil {
		return refusal(err)
	}
	if len(sessions) > 0 && r.controllerUUID != nil {
		err = a.noteProbation(hash, start)
	}
	if err == nil {
		err = a.sail(ctx, p.course, true)
	}
	if err == nil {
		err = a.judge(ctx, p.course, sessions)
	}
	if err == nil {
		err = a.tryClock(ctx, p.course)
	}
	if err == nil {
		err = a.commit(next, newRevision(next, r.who, r.action, p.course))
	}
	if err != nil {
		return a.rollBack(ctx, hash, err, undoing)
	}
	outcome := a.applied(ctx, next, p)
	outcome.JournalMs = (disk + p.course.preparing).Seconds() * 1000
	return outcome
}

func nextState(current *store.State, r request, p *proposal, changed bool) *store.State {
	next, translation := *current, &p.intent.Translation
	if r.controllerUUID != nil {
		next.ControllerUUID = *r.controllerUUID
	}
	if translation.Empty {
		return &next
	}
	if next.Intent, next.Kept, next.Unconfirmed = p.intent, p.kept, nil; r.controllerUUID != nil {
		next.ControllerHash, next.Intent.Translation.UUID = translation.Hash, *r.controllerUUID
	}
	if changed {
		next.Revision++
	}
	switch deadline := time.Now().Add(r.confirm); {
	case r.confirm > 0 && current.Unconfirmed != nil: // what is safe is still what was last confirmed
		next.Unconfirmed = &store.Unconfirmed{Deadline: deadline, Previous: current.Unconfirmed.Previous}
	case r.confirm > 0 && changed:
		next.Unconfirmed = &store.Unconfirmed{Deadline: deadline, Previous: current.Intent}
	}
	return &next
}

// renumber takes the gateway's new uuid for a document that it has pushed before. A local change since then stays.
func (a *Agent) renumber(current *store.State, uuid uint64) Outcome {
	next := *current
	next.ControllerUUID = uuid
	err := a.store.SaveState(&next)
	if err != nil {
		return refusal(err)
	}
	a.update(func(k *known) { k.state = &next })
	return Outcome{Result: Unchanged, Text: "unchanged: the switch has taken this document before", Impact: configdb.Hitless}
}

// adopt takes a document that changes no row. The disk is spared too, unless its uuid or its timer is news.
func (a *Agent) adopt(ctx context.Context, current, next *store.State, p *proposal) Outcome {
	if next.ControllerUUID != current.ControllerUUID || next.ControllerHash != current.ControllerHash ||
		next.Unconfirmed != current.Unconfirmed || next.Intent.Inputs.Agent != current.Intent.Inputs.Agent {
		if err := a.store.SaveState(next); err != nil {
			return refusal(err)
		}
		a.update(func(k *known) { k.state = next })
		a.poke()
	}
	outcome := Outcome{Result: Unchanged, Text: "unchanged: the switch has this configuration already", Problems: p.problems, Impact: configdb.Hitless}
	if p.intent.Translation.Empty {
		outcome.Text = "unchanged: the document asks for nothing"
	}
	if next.Unconfirmed != nil {
		outcome.ConfirmBy = next.Unconfirmed.Deadline
	} else if current.Unconfirmed != nil {
		outcome.warn(a.saveConfig(ctx))
	}
	return outcome.noteOmissions()
}

func (a *Agent) applied(ctx context.Context, next *store.State, p *proposal) Outcome {
	c := p.course
	outcome := Outcome{Result: Applied, Problems: p.problems, Writes: c.plan.Writes(), Impact: c.impact(), LastWrite: c.lastWrite}
	outcome.Text = fmt.Sprintf("applied as revision %d: %d rows written, %s", next.Revision, outcome.Writes, outcome.Impact)
	if len(c.clockSteps) > 0 {
		outcome.Text += "; PTP changed"
	}
	outcome.warn(c.notRestarted)
	if next.Unconfirmed != nil {
		outcome.ConfirmBy = next.Unconfirmed.Deadline
	} else {
		outcome.warn(a.saveConfig(ctx))
	}
	a.alarms.set(alarmRolledBack, nil)
	a.watching.repairs = nil
	a.caughtUp(c.scene)
	outcome.warn(a.forgetRolledBack(next.Intent.Translation.Hash))
	return outcome.noteOmissions()
}

func (o *Outcome) warn(cause error) {
	if cause != nil {
		o.Problems = append(o.Problems, jsondoc.Problem{Severity: jsondoc.Warning, Reason: cause.Error()})
	}
}

func (o Outcome) noteOmissions() Outcome {
	if omitted := summarise(o.Problems, jsondoc.Unsupported); omitted != "" {
		o.Text += "; left out: " + omitted
	}
	return o
}

// summarise names the first problem of the first severity that has any. The gateway shows only this text.
func summarise(problems []jsondoc.Problem, severities ...jsondoc.Severity) string {
	for _, severity := range severities {
		matching := slices.DeleteFunc(slices.Clone(problems), func(p jsondoc.Problem) bool { return p.Severity != severity })
		if len(matching) == 1 {
			return matching[0].String()
		}
		if len(matching) > 1 {
			return fmt.Sprintf("%s (and %d more)", matching[0], len(matching)-1)
		}
	}
	return ""
}
