package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"ucentral-agent/agent/internal/probation"
	"ucentral-agent/internal/answer"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/ucentral"
)

// The gateway adopts a document that is not answered within 120 s, whatever became of it.
const (
	forwardDeadline = 85 * time.Second
	answerDeadline  = 110 * time.Second
	// latestStart leaves a push that has waited behind others the time for its probation.
	latestStart = 35 * time.Second
)

// Request is a document to put in force.
type Request struct {
	// Text is "" to give back everything.
	Text        string
	Who, Action string
	// ControllerUUID and Origin are set for the controller's pushes.
	ControllerUUID *uint64
	Origin         ucentral.Origin
	// Arrived is when the agent received it. The zero time stands for now.
	Arrived time.Time
	// Veto is why the document must be refused whatever it says.
	Veto    error
	Confirm time.Duration
	Retry   bool
	// AcceptRouteLoss spares it the probation of sessions and routes.
	AcceptRouteLoss bool

	// revert marks a return to an earlier state, which may have had no fabric. oneStep says that it only takes back the last change.
	revert, oneStep bool
	// doneAt is the revision at which nothing is left to do.
	doneAt *int
}

// push is one request on its way.
type push struct {
	*env
	Request
	// cancel ends the wait for evidence or the probation, and so leads to the undo.
	cancel context.CancelCauseFunc
	// loadsBefore is how often SONiC had loaded CONFIG_DB when the push read it.
	loadsBefore int64
	// hash is the document's, and reach what it must not lose.
	hash  string
	reach *probation.Reach
	// undoing gets the answer for a caller that cannot wait for the undo to end.
	undoing chan api.Outcome
}

// Push puts a document in force, or leaves the switch as it was. It goes on if its caller leaves.
func (w *Writer) Push(ctx context.Context, r Request) api.Outcome {
	r.Arrived = cmp.Or(r.Arrived, time.Now())
	p := &push{env: w.env, Request: r, undoing: make(chan api.Outcome, 1)}
	done := make(chan api.Outcome, 1)
	err := w.start(ctx, w.changes, func() {
		ctx, stopTimer := p.untilExpiry(context.WithoutCancel(ctx))
		defer stopTimer()
		ctx, stopDeadline := context.WithDeadlineCause(ctx, r.Arrived.Add(forwardDeadline), errTooLong)
		defer stopDeadline()
		ctx, p.cancel = context.WithCancelCause(ctx)
		defer p.cancel(nil)
		p.Records.Push = r.Arrived
		p.Records.SetActivity(r.Action + " by " + r.Who)
		done <- p.report(p.run(ctx))
	})
	if err != nil {
		return refusal(err)
	}
	select {
	case outcome := <-done:
		return outcome
	case <-time.After(time.Until(r.Arrived.Add(answerDeadline))):
	}
	select {
	case outcome := <-done:
		return outcome
	case outcome := <-p.undoing:
		return outcome
	}
}

// run is the path of a push.
func (p *push) run(ctx context.Context) api.Outcome {
	if err := p.admit(ctx); err != nil {
		return refusal(err)
	}
	p.pushing, p.loadsBefore = p, p.loads.Load()
	defer func() { p.pushing = nil }()
	if p.doneAt != nil && (*p.doneAt == p.Records.State.Revision || *p.doneAt <= p.lastExpired) {
		return api.Outcome{Result: api.Unchanged, Text: fmt.Sprintf("the push under way was undone, and revision %d is in force", p.Records.State.Revision)}
	}

	// Decode, translate, diff and plan. Nothing is written yet.
	proposed, err := p.propose(ctx, p.Text, p.revert)
	if err != nil {
		return refusal(err)
	}
	c, hash, current := proposed.change, proposed.intent.Translation.Hash, p.Records.State
	if c == nil {
		return refusalFor(proposed.problems)
	}
	if p.onlyRenumbers(hash) {
		return p.renumber()
	}
	if failure := p.Records.EarlierFailure(hash, p.Origin != ucentral.Pushed); failure != nil && !p.Retry {
		return refusal(failure)
	}
	if p.ControllerUUID == nil {
		proposed.problems = append(proposed.problems, p.gatewayWarnings(p.Text)...)
	}
	next := p.nextState(proposed)
	if len(c.plan.Stages) == 0 && next.Revision == current.Revision {
		return p.adopt(next, proposed)
	}

	// Note what works now, and make sure of the way back.
	reach, err := p.reachBefore(ctx, proposed)
	if err == nil && len(c.plan.Stages) > 0 {
		err = p.stages.checkRoom(ctx, c.plan, p.roomToSpare())
	}
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return refusal(err)
	}
	controllerAtRisk := p.controller.AtRisk(c.live, c.changes)

	// Journal. From here on, any failure or crash leads to the undo.
	if p.revert {
		_ = p.Records.Store.UseReserve() // the journal says so if that was needed
	}
	disk, err := p.begin(next, c.live)
	if err != nil {
		return refusal(err)
	}
	p.hash, p.reach = hash, reach
	if err := p.noteProbation(); err != nil {
		return p.rollBack(ctx, answer.Of(err), blameless)
	}

	// Write each stage, and wait for its evidence.
	taken, err := p.stages.try(ctx, c)
	if err != nil {
		return p.rollBack(ctx, answer.Of(err), blameless)
	}
	if !taken.Good() {
		return p.rollBack(ctx, taken, doubtful)
	}

	// Probation: what worked must work again.
	if sessions := p.probation.AwaitSessions(ctx, reach); !sessions.Good() {
		return p.rollBack(ctx, sessions, ifUndoHelps)
	}
	if settled := p.stages.awaitSettled(ctx, c); !settled.Good() {
		return p.rollBack(ctx, settled, doubtful)
	}
	if routes := p.probation.AwaitRoutes(ctx, reach); !routes.Good() {
		return p.rollBack(ctx, routes, ifUndoHelps)
	}
	rest := answer.Good()
	if controllerAtRisk {
		rest = p.probation.AwaitController(ctx)
	}
	rest = rest.Then(func() answer.Answer { return p.stages.tryClock(ctx, c) })
	if !rest.Good() {
		return p.rollBack(ctx, rest, certain)
	}

	// Commit.
	if err := p.commitNow(ctx, c); err != nil {
		return p.rollBack(ctx, answer.Of(err), blameless)
	}
	outcome := p.applied(proposed)
	outcome.JournalMs = (disk + c.preparing).Seconds() * 1000
	return outcome
}

// onlyRenumbers reports whether a resync brings a document that the switch has taken before, and must not take anew.
func (p *push) onlyRenumbers(hash string) bool {
	current := p.Records.State
	// Nobody asked for a resync, so it must not move the running document to newer defaults.
	keepsDefaults := hash == current.Intent.Translation.Hash && current.Intent.Inputs.Defaults != store.CurrentDefaults
	return hash == current.ControllerHash && (p.Origin == ucentral.Requested || (p.Origin == ucentral.Stored && keepsDefaults))
}

// admit returns an error unless the request may be looked at. It finishes any undo that is still due.
func (p *push) admit(ctx context.Context) error {
	if err := cmp.Or(p.Records.Damage, p.Veto); err != nil {
		return err
	}
	if waited := time.Since(p.Arrived); waited > latestStart {
		return fmt.Errorf("the document has waited %.0f s behind others, which leaves no time to judge it; send it again", waited.Seconds())
	}
	if p.expired() && !p.revert {
		return errors.New("an unconfirmed change is being rolled back; try again once that is done")
	}
	if p.Text == "" && !p.revert {
		return errEmptyFile
	}
	return p.undo(ctx)
}

func (p *push) nextState(proposed *proposal) *store.State {
	current, translation := p.Records.State, &proposed.intent.Translation
	next := *current
	if p.ControllerUUID != nil {
		next.ControllerUUID = *p.ControllerUUID
	}
	if translation.Empty {
		return &next
	}
	next.Intent, next.Kept, next.Unconfirmed = proposed.intent, proposed.kept, nil
	changed := translation.Hash != current.Intent.Translation.Hash || len(proposed.change.changes)+len(proposed.change.clockSteps) > 0
	if p.ControllerUUID != nil {
		next.ControllerHash, next.Intent.Translation.UUID = translation.Hash, *p.ControllerUUID
	}
	if changed {
		next.Revision++
	}
	switch deadline := time.Now().Add(p.Confirm); {
	case p.Confirm > 0 && current.Unconfirmed != nil: // what is safe is still what was last confirmed
		next.Unconfirmed = &store.Unconfirmed{Deadline: deadline, Previous: current.Unconfirmed.Previous}
	case p.Confirm > 0 && changed:
		next.Unconfirmed = &store.Unconfirmed{Deadline: deadline, Previous: current.Intent}
	}
	return &next
}

// roomToSpare is the memory that Redis must have left. The way back may use it.
func (p *push) roomToSpare() int64 {
	if p.revert {
		return 0
	}
	return undoRoom
}

// commitNow commits, unless something has cut in. The time to confirm starts here, not with the push.
func (p *push) commitNow(ctx context.Context, c *change) error {
	if p.overtaken() {
		p.cancel(errReloaded)
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if next := *p.Records.Journal; next.Unconfirmed != nil {
		next.Unconfirmed = &store.Unconfirmed{Deadline: time.Now().Add(p.Confirm), Previous: next.Unconfirmed.Previous}
		if _, err := p.Records.Begin(&next); err != nil {
			return err
		}
	}
	return p.commit(newRevision(p.Records.Journal, p.Who, p.Action, c))
}
