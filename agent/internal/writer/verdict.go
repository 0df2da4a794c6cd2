package writer

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/probation"
	"ucentral-agent/internal/answer"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/store"
)

var (
	errReloaded = errors.New("CONFIG_DB was loaded anew during the push, by a reload or a restart of Redis")
	errTooLong  = errors.New("the push has run out of time")
)

const routeLossRemedy = `; if that is meant, use --accept-route-loss, or set "accept-route-loss": true in third-party.fabric`

// reachBefore returns what the push must not lose, or an error if it must be refused.
func (p *push) reachBefore(ctx context.Context, proposed *proposal) (*probation.Reach, error) {
	if p.AcceptRouteLoss || proposed.intent.Translation.AcceptRouteLoss {
		return &probation.Reach{}, nil
	}
	reach, seen := p.probation.Before(ctx, proposed.change.plan, proposed.change.target, p.Records.State.Intent.Translation.Rules)
	if !seen.Good() {
		unjudged := "cannot tell which sessions and routes are up, so the push cannot be judged by them: " + seen.Reason()
		if !p.revert && p.Confirm == 0 {
			return nil, errors.New(unjudged + "; try again, or use apply --confirm")
		}
		proposed.problems = append(proposed.problems, jsondoc.Problem{Severity: jsondoc.Warning, Reason: unjudged})
		return &probation.Reach{}, nil
	}
	loss := reach.TotalLoss()
	switch {
	case loss == nil:
		return reach, nil
	case p.oneStep: // whatever was done can be undone
		return &probation.Reach{}, nil
	}
	return nil, fmt.Errorf("%w%s", loss, routeLossRemedy)
}

// overtaken reports whether CONFIG_DB has been loaded anew since the push read it.
func (p *push) overtaken() bool { return p.loads.Load() != p.loadsBefore }

// noteProbation comes before a document of the controller's that could lose reach. If the agent dies
// before the verdict, the gateway adopts the document and sends it again, with nobody asking for that.
func (p *push) noteProbation() error {
	if p.ControllerUUID == nil || !p.reach.AtRisk() {
		return nil
	}
	return p.Records.NoteRolledBack(store.RolledBack{
		Hash: p.hash, Time: p.Arrived, Unjudged: true, Doubtful: p.Records.Doubted(p.hash),
		Cause: "the agent stopped before it had seen the BGP sessions come back",
	})
}

// blame says when a failure is held against the document. One that was the cause is refused from then on:
// the gateway would otherwise break the switch with it again every two minutes.
type blame int

const (
	blameless blame = iota
	// doubtful is for what a slow switch could cause too. Only a second failure counts.
	doubtful
	// ifUndoHelps is certain if the undo brings back what was lost, and otherwise doubtful.
	ifUndoHelps
	certain
)

// rollBack undoes a push that has not passed.
func (p *push) rollBack(ctx context.Context, verdict answer.Answer, guilt blame) api.Outcome {
	p.pushing = nil
	cut := context.Cause(ctx)
	ctx = context.WithoutCancel(ctx)
	switch {
	case p.hash == "" || (cut != nil && !errors.Is(cut, errTooLong)) || p.disturbed(ctx):
		guilt = blameless
	case cut != nil || !verdict.Bad():
		guilt = min(guilt, doubtful)
	}
	outcome := refusal(verdict.Err())
	outcome.Result, outcome.Text = api.RolledBack, "being rolled back: "+verdict.Reason()
	p.undoing <- outcome
	p.Alarms.Set(alarms.RolledBack, fmt.Errorf("a push was rolled back: %w", verdict.Err()))
	p.note(verdict, guilt)
	if err := p.undo(ctx); err != nil {
		warn(&outcome, err)
		p.RequestRepair()
		return outcome
	}
	ctx, cancel := p.untilExpiry(ctx)
	defer cancel()
	if guilt == ifUndoHelps && !p.expired() && p.probation.Recovered(ctx, p.reach).Good() {
		p.note(verdict, certain)
	}
	outcome.Text = strings.TrimPrefix(outcome.Text, "being ")
	return outcome
}

// note remembers a failure. That holds in memory until the disk takes it.
func (p *push) note(verdict answer.Answer, guilt blame) {
	if guilt == blameless {
		_ = p.Records.Excuse(p.hash)
		return
	}
	firstDoubt := guilt != certain && !p.Records.Doubted(p.hash)
	_ = p.Records.NoteRolledBack(store.RolledBack{Hash: p.hash, Time: time.Now(), Cause: verdict.Reason(), Doubtful: firstDoubt})
}

// disturbed reports whether a reload, a boot or a restart of Redis may be what the push has failed of.
func (p *push) disturbed(ctx context.Context) bool {
	unlock, err := p.Services.LockReload()
	if err != nil {
		return true
	}
	unlock()
	return p.overtaken() || p.Databases.Ready(ctx) != nil
}
