package writer

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/store"
)

func refusal(cause error) api.Outcome {
	return api.Outcome{Result: api.Refused, Text: "refused: " + cause.Error(), Problems: []jsondoc.Problem{{Severity: jsondoc.Invalid, Reason: cause.Error()}}}
}

func refusalFor(problems []jsondoc.Problem) api.Outcome {
	return api.Outcome{Result: api.Refused, Text: "refused: " + jsondoc.Summarise(problems, jsondoc.Invalid, jsondoc.Unsupported), Problems: problems}
}

// renumber takes the gateway's new uuid for a document that it has pushed before. A local change since then stays.
func (p *push) renumber() api.Outcome {
	next := *p.Records.State
	next.ControllerUUID = *p.ControllerUUID
	err := p.Records.SaveState(&next)
	if err != nil {
		return refusal(err)
	}
	return api.Outcome{Result: api.Unchanged, Text: "unchanged: the switch has taken this document before", Impact: configdb.Hitless}
}

// adopt takes a document that changes no row. The disk is spared too, unless its uuid or its timer is news.
func (p *push) adopt(next *store.State, proposed *proposal) api.Outcome {
	current := p.Records.State
	if next.ControllerUUID != current.ControllerUUID || next.ControllerHash != current.ControllerHash ||
		next.Unconfirmed != current.Unconfirmed || next.Intent.Inputs.Agent != current.Intent.Inputs.Agent ||
		next.Intent.Inputs.Defaults != current.Intent.Inputs.Defaults {
		if err := p.Records.SaveState(next); err != nil {
			return refusal(err)
		}
		p.RequestRepair()
	}
	outcome := api.Outcome{Result: api.Unchanged, Text: "unchanged: the switch has this configuration already", Problems: proposed.problems, Impact: configdb.Hitless}
	if proposed.intent.Translation.Empty {
		outcome.Text = "unchanged: the document asks for nothing"
	}
	if next.Unconfirmed != nil {
		outcome.ConfirmBy = next.Unconfirmed.Deadline
	} else if current.Unconfirmed != nil {
		p.save(&outcome)
	}
	return noteOmissions(outcome)
}

func (p *push) applied(proposed *proposal) api.Outcome {
	c, next := proposed.change, p.Records.State
	outcome := api.Outcome{Result: api.Applied, Problems: proposed.problems, Writes: c.plan.Writes(), Impact: c.impact(), LastWrite: c.lastWrite}
	outcome.Text = fmt.Sprintf("applied as revision %d: %d rows written, %s", next.Revision, outcome.Writes, outcome.Impact)
	if len(c.clockSteps) > 0 {
		outcome.Text += "; PTP changed"
	}
	warn(&outcome, c.notRestarted)
	p.caughtUp(c.reading)
	if next.Unconfirmed != nil {
		outcome.ConfirmBy = next.Unconfirmed.Deadline
	} else {
		p.save(&outcome)
	}
	warn(&outcome, p.keepOriginal(c.reading))
	p.Alarms.Set(alarms.RolledBack, nil)
	p.edits.EndFights()
	warn(&outcome, p.Records.ForgetRolledBack(next.Intent.Translation.Hash))
	return noteOmissions(outcome)
}

// save brings config_db.json in line. A failure makes the outcome less than a plain success, since a boot would lose the change.
func (p *push) save(o *api.Outcome) {
	err := p.saved.Save()
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		warn(o, err)
		return
	}
	o.Unsaved, o.Text = true, o.Text+"; NOT saved for the next boot"
	o.Problems = append(o.Problems, jsondoc.Problem{Severity: jsondoc.Pending, Reason: err.Error()})
}

func warn(o *api.Outcome, cause error) {
	if cause != nil {
		o.Problems = append(o.Problems, jsondoc.Problem{Severity: jsondoc.Warning, Reason: cause.Error()})
	}
}

func noteOmissions(o api.Outcome) api.Outcome {
	if omitted := jsondoc.Summarise(o.Problems, jsondoc.Unsupported); omitted != "" {
		o.Text += "; left out: " + omitted
	}
	return o
}

// report completes, remembers and logs an outcome, but not the gateway's endless repeats of one.
func (p *push) report(outcome api.Outcome) api.Outcome {
	outcome.Who, outcome.Time, outcome.Revision = p.Who, p.Arrived, p.Records.State.Revision
	outcome.Problems = append([]jsondoc.Problem{}, outcome.Problems...)
	last := p.Records.Last
	if outcome.Result != api.Unchanged || last == nil || last.Failed() {
		p.Records.Last = &outcome
	}
	p.Records.Push = time.Time{}
	p.Records.SetActivity("")
	switch {
	case p.Records.Last == last || (last != nil && last.Text == outcome.Text):
	case outcome.Failed():
		p.Log.Errorf("%s by %s: %s", p.Action, p.Who, outcome.Text)
	default:
		p.Log.Infof("%s by %s: %s", p.Action, p.Who, outcome.Text)
	}
	return outcome
}
