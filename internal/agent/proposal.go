package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"ucentral-agent/internal/agent/store"
	"ucentral-agent/internal/agent/ucentral/schema"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/jsondoc"
)

// proposal is a document checked against the switch, with the course that would apply it.
type proposal struct {
	intent store.Intent
	kept   []configdb.Edit
	// problems are the document's, and those that only the live switch shows.
	problems []jsondoc.Problem
	// course is nil if the document is refused.
	course *course
}

func (p *proposal) refuse(path string, cause error) {
	p.problems = append(p.problems, jsondoc.Problem{Severity: jsondoc.Invalid, Path: path, Reason: cause.Error()})
	p.course = nil
}

// propose does everything that a push does before its first write. The empty text gives back all that is owned.
// meanwhile, if given, gets the whole intent while the course is still being charted.
func (a *Agent) propose(ctx context.Context, text string, mayDropFabric bool, meanwhile func(p *proposal, live configdb.DB)) (*proposal, error) {
	running := &a.now().state.Intent
	s, err := a.look(ctx)
	if err != nil {
		return nil, err
	}
	owned := a.holdings(s)
	base := configdb.Baseline(s.whole, owned)
	facts, inputs, err := a.gather(ctx, base, running.Inputs.Learned, nil)
	if err != nil {
		return nil, err
	}
	p := &proposal{intent: a.drained(newIntent(text, facts, inputs), base, owned)}
	translation := &p.intent.Translation
	if p.problems = slices.Clone(translation.Problems); translation.Refused {
		return p, nil
	}
	if translation.Empty {
		p.course = &course{plan: &configdb.Plan{}}
		return p, nil
	}
	if running.Translation.HasFabric && !translation.HasFabric && !mayDropFabric {
		p.refuse("third-party.fabric", errors.New(`is missing, and this switch runs a fabric; to take it down, send "fabric": {"version": 1}`))
		return p, nil
	}

	p.kept = a.handEditsToKeep(s, p)
	var beside sync.WaitGroup
	defer beside.Wait()
	beside.Go(func() {
		if p.intent.Owned = configdb.Take(base, translation.Rules, owned); meanwhile != nil {
			meanwhile(p, s.live)
		}
	})
	c, err := a.chart(ctx, s, heading{intent: &p.intent, base: base, leaving: owned, kept: p.kept})
	if err != nil {
		p.refuse("", err)
		return p, nil
	}
	p.course, p.problems = c, append(p.problems, a.clockProblems(ctx, c)...)
	for _, dependent := range c.dependents {
		p.refuse("", errors.New(dependent.String()))
	}
	if c.plan.LeavesHash() {
		p.problems = append(p.problems, jsondoc.Problem{
			Severity: jsondoc.Warning, Reason: "orchagent cannot remove a hash setting, so the ASIC keeps the present ones until swss restarts",
		})
	}
	if !c.restart {
		return p, nil
	}
	if err := errors.Join(a.mayDropSessions(ctx, c, translation.TakeOver), startAllowed(a.bgpUnit(ctx, s.live))); err != nil {
		p.refuse("third-party.fabric.bgp", err)
	}
	return p, nil
}

// handEditsToKeep returns the edits that even a push leaves in place, and says so among the problems.
func (a *Agent) handEditsToKeep(s scene, p *proposal) []configdb.Edit {
	found := a.deviations(s)
	note := func(severity jsondoc.Severity, edits []configdb.Edit, format string) {
		if len(edits) > 0 {
			p.problems = append(p.problems, jsondoc.Problem{Severity: severity, Reason: fmt.Sprintf(format, configdb.Brief(keysOf(edits)))})
		}
	}
	note(jsondoc.Warning, found.shut, "%s: shut down by hand, and left so")
	if until := a.now().notes.HoldUntil; time.Now().Before(until) {
		note(jsondoc.Pending, found.edits, "%s: edited by hand, and held until "+until.UTC().Format(time.RFC3339))
		return slices.Concat(found.shut, found.edits)
	}
	return found.shut
}

// gatewayWarnings names what this switch takes from a file, and the gateway would refuse.
func (a *Agent) gatewayWarnings(text string) []jsondoc.Problem {
	if a.link == nil {
		return schema.Check([]byte(text))
	}
	return schema.CheckWithUUID([]byte(text))
}

func keysOf(edits []configdb.Edit) []string {
	keys := make([]string, len(edits))
	for i, edit := range edits {
		keys[i] = edit.Key
	}
	return keys
}

// PlanView is what a document would do.
type PlanView struct {
	Refused  bool              `json:"refused"`
	Problems []jsondoc.Problem `json:"problems"`
	Impact   configdb.Impact   `json:"impact,omitempty"`
	Writes   int               `json:"writes"`
	Stages   []StageView       `json:"stages"`
}

// StageView is one stage of a plan: changes to rows, or what happens to a service and its file.
type StageView struct {
	Impact  configdb.Impact `json:"impact"`
	Restart string          `json:"restart,omitempty"`
	Start   string          `json:"start,omitempty"`
	Stop    string          `json:"stop,omitempty"`
	Changes []configdb.Edit `json:"changes,omitempty"`
}

// Plan shows what applying a document would do, and does none of it.
func (a *Agent) Plan(ctx context.Context, text string) (PlanView, error) {
	view := PlanView{Stages: []StageView{}}
	if strings.TrimSpace(text) == "" {
		return view, errEmptyFile
	}
	err := a.withPen(ctx, func() error {
		p, err := a.propose(ctx, text, false, nil)
		if err != nil {
			return err
		}
		if failure := a.earlierFailure(p.intent.Translation.Hash, false); failure != nil {
			p.problems = append(p.problems, jsondoc.Problem{Severity: jsondoc.Warning, Reason: failure.Error()})
		}
		if p.course != nil {
			p.problems = append(p.problems, a.gatewayWarnings(text)...)
		}
		if view.Problems, view.Refused = append([]jsondoc.Problem{}, p.problems...), p.course == nil; view.Refused {
			return nil
		}
		plan := p.course.plan
		view.Impact, view.Writes = p.course.impact(), plan.Writes()
		for _, stage := range plan.Stages {
			shown := StageView{Impact: plan.StageImpact(stage)}
			if stage.RestartBGP {
				shown.Restart = "bgp"
			}
			for _, change := range stage.Changes {
				edit := change.Edit()
				edit.Impact = plan.ChangeImpact(change)
				shown.Changes = append(shown.Changes, edit)
			}
			view.Stages = append(view.Stages, shown)
		}
		view.Stages = append(view.Stages, p.course.clockStages()...)
		return nil
	})
	return view, err
}

var errEmptyFile = errors.New("the document is empty")
