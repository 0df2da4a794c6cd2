package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/transport"
)

// convergence is how long an undone wave's sessions get to return, before the next is undone.
const convergence = 15 * time.Second

// longestPush is how long a switch may take over a document, with its probation and its own undo.
const longestPush = 150 * time.Second

// outage is how many switches in a row must stay out of reach before the way to them is taken to be down.
// No further one is then waited for, or a thousand would keep the operator waiting for over an hour.
const outage = 16

// wayBack returns the revision to which a switch is taken back.
type wayBack func(ctx context.Context, s *fabric.Device, now api.Survey) (api.EarlierRevision, error)

// undo takes the waves back in reverse, so the fabric passes only through states that it has been in.
func (r *Run) undo(ctx context.Context, waves [][]*fabric.Device, cause error, back wayBack) error {
	stopped := &stop{reason: cause.Error()}
	if detailed, is := errors.AsType[*stop](cause); is {
		stopped.problems = detailed.problems
	}
	r.say("%s", stopped.reason)
	judge := r.gate()
	judge.withoutAlarms = true
	var undone, stuck []*fabric.Device
	var unreached atomic.Int32
	for _, wave := range slices.Backward(waves) {
		wave = slices.DeleteFunc(slices.Clone(wave), func(s *fabric.Device) bool {
			return !r.results[s].Changed && r.results[s].Outcome != transport.Unanswered
		})
		transport.Each(wave, func(_ int, s *fabric.Device) { r.undoSwitch(ctx, s, back, &unreached) })
		until(ctx, min(convergence, r.Patience), func() (down []string) {
			r.now.Refresh(ctx, r.way, wave)
			for _, s := range wave {
				if r.now.Switches[s] != nil {
					down = append(down, judge.sessions(s)...)
				}
			}
			return down
		})
		for _, s := range wave {
			if r.results[s].Outcome == Undone {
				undone = append(undone, s)
			} else {
				stuck = append(stuck, s)
			}
		}
	}
	if stuck != nil {
		stopped.reason += "; " + configdb.Brief(names(stuck)) + " COULD NOT BE UNDONE"
		return stopped
	}
	watched := r.around(undone)
	remaining := until(ctx, r.Patience, func() []string {
		r.now.Refresh(ctx, r.way, watched)
		return judge.objections(watched)
	})
	r.end(ctx)
	switch {
	case undone == nil:
		stopped.reason += "; no switch was changed"
	case remaining == nil:
		stopped.reason += fmt.Sprintf("; %s undone, and the fabric is as it was", fabric.Plural(len(undone), "switch"))
	default:
		stopped.reason += fmt.Sprintf("; %s undone, but the fabric has not recovered", fabric.Plural(len(undone), "switch"))
		for _, problem := range remaining {
			stopped.problems = append(stopped.problems, "after the undo, "+problem)
		}
	}
	return stopped
}

// awaitIdle surveys a switch once it is idle, since a push that gave no answer may still be at work.
// It counts in unreached the switches that have not answered since the last that did.
func (r *Run) awaitIdle(ctx context.Context, s *fabric.Device, unreached *atomic.Int32) (now api.Survey, objections []string) {
	var err error
	look := func() []string {
		now = api.Survey{}
		err = r.way.Call(ctx, s, "survey", api.Order{}, &now)
		if err != nil {
			return []string{err.Error()}
		}
		unreached.Store(0)
		if now.Status.Activity != "" {
			return []string{"it is still busy: " + now.Status.Activity}
		}
		return nil
	}
	objections = look()
	isWayDown := err != nil && unreached.Load() >= outage
	if objections != nil && !isWayDown {
		objections = until(ctx, max(r.Patience, longestPush), look)
	}
	if err != nil {
		unreached.Add(1)
	}
	return now, objections
}

func (r *Run) undoSwitch(ctx context.Context, s *fabric.Device, back wayBack, unreached *atomic.Int32) {
	result := r.results[s]
	now, busy := r.awaitIdle(ctx, s, unreached)
	if busy != nil {
		result.Text = "not undone: " + busy[0]
		return
	}
	earlier, err := back(ctx, s, now)
	var text string
	if err == nil {
		text, err = r.goBack(ctx, s, earlier, now.Status.Revision, true)
	}
	if err != nil {
		result.Text = "the undo failed: " + err.Error()
		return
	}
	result.Changed = false
	r.note(s, Undone, "%s", text)
	r.say("undo: %s %s", s.Name, text)
}

// goBack puts an earlier revision in force, unless that is the running one.
func (r *Run) goBack(ctx context.Context, s *fabric.Device, to api.EarlierRevision, running int, acceptRouteLoss bool) (string, error) {
	var outcome api.Outcome
	if to.Number != running {
		if err := r.way.Call(ctx, s, "rollout/return", api.Order{Number: to.Number, AcceptRouteLoss: acceptRouteLoss}, &outcome); err != nil {
			return "", err
		}
	}
	if outcome.Failed() {
		return "", errors.New(outcome.Text)
	}
	text := fmt.Sprint("back at revision ", to.Number)
	if to.Number == 0 {
		text = "back as it was before the agent"
	}
	if err := r.way.Follow(ctx, s, to); err != nil {
		text += fmt.Sprintf("; the gateway stores the later document until the next push, since %v", err)
	}
	return text, nil
}
