package rollout

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/transport"
	"ucentral-agent/internal/fabric/tree"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/ucentral/schema"
)

// Documents returns a switch's document. It is called from several goroutines, and more than once for a switch.
type Documents func(*fabric.Device) (tree.Object, error)

// Push is a rollout of documents.
type Push struct {
	*Run
	Documents Documents
	// Retry sends a document to a switch that has rolled it back before.
	Retry bool
	// Ready is called once nothing stands in the way, before the first document is sent. It may be nil.
	Ready func() error

	hashes map[*fabric.Device]string
}

// maxListed bounds the problems of documents that cannot be sent.
const maxListed = 20

// Go sends the documents that differ from what runs. If a wave fails, it takes back all that the rollout has changed.
func (p *Push) Go(ctx context.Context) Report { return p.finish(ctx, p.run(ctx)) }

func (p *Push) run(ctx context.Context) error {
	digest, err := p.readDocuments()
	if err == nil {
		err = p.lookFirst(ctx, p.Patience)
	}
	if err != nil {
		return err
	}
	resumed := p.unfinished(func(mark string) bool { return strings.HasSuffix(mark, "-"+digest) && markNumber(mark) > 0 })
	p.mark = resumed
	if resumed == "" {
		// The clock orders it after the marks of switches that are skipped.
		p.mark = fmt.Sprint(max(markNumber(p.latestMark())+1, int(time.Now().Unix())), "-", digest)
	}
	members, differing := p.sortOut()
	if len(differing) == 0 && resumed == "" {
		p.mark = ""
		return nil
	}
	if err := errors.Join(p.identify(differing), p.rehearse(ctx, differing)); err != nil {
		return err
	}
	if p.Ready != nil {
		if err := p.Ready(); err != nil {
			return err
		}
	}
	if err := p.begin(ctx); err != nil {
		return err
	}

	waves := p.planWaves(members)
	p.say("rollout %s: %s to change, in %s", p.mark, fabric.Plural(len(differing), "switch"), fabric.Plural(len(waves), "wave"))
	err = p.roll(ctx, waves, func(s *fabric.Device) bool { return p.results[s].Taken() || p.send(ctx, s) })
	if err != nil && ctx.Err() == nil {
		return p.undo(ctx, waves, err, p.takeBack)
	}
	if err == nil {
		p.end(ctx)
	}
	return err
}

// readDocuments returns a digest of all that is to run, which tells a second run of a rollout from another one.
func (p *Push) readDocuments() (string, error) {
	_, viaGateway := p.way.(*transport.Gateway)
	p.hashes = map[*fabric.Device]string{}
	sum := sha256.New()
	var problems []string
	for _, s := range p.Targets {
		found, err := p.Documents(s)
		if err != nil {
			problems = append(problems, err.Error())
			continue
		}
		text := tree.Compact(found)
		p.hashes[s] = document.Hash(text)
		fmt.Fprintln(sum, s.Name, s.Serial(), p.hashes[s])
		if viaGateway {
			for _, problem := range schema.Check(text) {
				problems = append(problems, fmt.Sprintf("the document of %s: %s", s.Name, problem))
			}
		}
	}
	if problems != nil {
		return "", &stop{"nothing was sent", problems[:min(len(problems), maxListed)]}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:4]), nil
}

// markNumber returns the place of a push among the fabric's, or 0 for what is not the mark of one.
func markNumber(mark string) int {
	digits, _, _ := strings.Cut(mark, "-")
	number, _ := strconv.Atoi(digits)
	return number
}

// latestMark returns that of the last push of which any switch runs a part.
func (r *Run) latestMark() string {
	var latest api.Survey
	for _, s := range r.Switches {
		found := r.now.Switches[s]
		if number := markNumber(found.Rollout); number > markNumber(latest.Rollout) || number == markNumber(latest.Rollout) && found.Committed.After(latest.Committed) {
			latest = found.Survey
		}
	}
	return latest.Rollout
}

// sortOut returns the switches of the rollout, and those of them that are yet to get their document.
func (p *Push) sortOut() (members, differing []*fabric.Device) {
	_, viaGateway := p.way.(*transport.Gateway)
	for _, s := range p.Targets {
		found := p.now.Switches[s]
		unrepaired := found.Edited && found.Status.HoldUntil.IsZero()
		// The gateway would one day restore the document that it stores, and a confirm timer the one before.
		unsettled := viaGateway && found.Status.Source != "controller" || !found.Status.ConfirmBy.IsZero()
		switch {
		case found.Status.DocumentHash != p.hashes[s] || unrepaired || unsettled:
			members, differing = append(members, s), append(differing, s)
		case found.Rollout == p.mark:
			members, p.results[s].Changed = append(members, s), true
			p.note(s, transport.Applied, "applied by an earlier run")
		default:
			p.note(s, transport.Applied, "unchanged: the switch runs this document already")
		}
	}
	return members, differing
}

// identify refuses unless each switch is the one that its row of the inventory means.
func (p *Push) identify(switches []*fabric.Device) error {
	if p.accepts(Unidentified) {
		return nil
	}
	doubts := p.now.Doubts(p.plan, switches)
	for s, doubt := range doubts {
		p.note(s, transport.Refused, "%s", doubt)
	}
	if len(doubts) > 0 {
		return fmt.Errorf("nothing was sent: the identity of %s is in doubt; correct the sheets or the cables, or use --accept %s",
			fabric.Plural(len(doubts), "switch"), Unidentified)
	}
	return nil
}

// rehearse has each switch plan its document, so that the last wave cannot refuse what the first has taken.
func (p *Push) rehearse(ctx context.Context, switches []*fabric.Device) error {
	switches = slices.DeleteFunc(slices.Clone(switches), func(s *fabric.Device) bool { return p.results[s].Outcome != NotSent })
	transport.Each(switches, func(_ int, s *fabric.Device) {
		var plan struct {
			Refused  bool
			Problems []jsondoc.Problem
		}
		text, err := p.marked(s)
		if err == nil {
			err = p.way.Call(ctx, s, "plan", api.Order{Document: string(text)}, &plan)
		}
		switch {
		case err != nil:
			p.note(s, transport.Failed, "%v", err)
		case plan.Refused:
			p.note(s, transport.Refused, "it would refuse its document: %s", jsondoc.Summarise(plan.Problems, jsondoc.Invalid, jsondoc.Unsupported))
		}
	})
	if unready := slices.DeleteFunc(switches, func(s *fabric.Device) bool { return p.results[s].Outcome == NotSent }); len(unready) > 0 {
		return fmt.Errorf("nothing was sent: %s would not take the rollout", fabric.Plural(len(unready), "switch"))
	}
	return nil
}

// marked returns a document as it is sent. The gateway needs a uuid, although it replaces it.
func (p *Push) marked(s *fabric.Device) ([]byte, error) {
	found, err := p.Documents(s)
	if err != nil {
		return nil, err
	}
	if found.Get("uuid") == nil {
		found = found.Set(1, "uuid")
	}
	if found.Get("third-party", "fabric") != nil {
		found = found.Set(p.mark, "third-party", "fabric", "rollout")
	}
	text := tree.Compact(found)
	if document.Hash(text) != p.hashes[s] {
		return nil, errors.New("its document has changed since the rollout began")
	}
	return text, nil
}

func (p *Push) send(ctx context.Context, s *fabric.Device) bool {
	result := p.results[s]
	text, err := p.marked(s)
	if err == nil && p.Retry {
		err = p.way.Call(ctx, s, "retry", api.Order{}, nil)
	}
	if err != nil {
		p.note(s, transport.Failed, "%v", err)
		return false
	}
	result.Answer = p.way.Push(ctx, s, text)
	result.Changed = result.Taken()
	return result.Taken()
}

// takeBack returns the revision that a switch must go back to. A document without a fabric section has no room for the mark.
func (p *Push) takeBack(ctx context.Context, s *fabric.Device, now api.Survey) (earlier api.EarlierRevision, err error) {
	if now.Rollout == p.mark {
		err = p.way.Call(ctx, s, "rollout/previous", api.Order{Rollout: p.mark}, &earlier)
		return earlier, err
	}
	err = p.way.Call(ctx, s, "rollout/revision", api.Order{Number: p.before.Switches[s].Status.Revision}, &earlier)
	return earlier, err
}
