package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/transport"
)

// rollbackOf begins the mark of a rollback, which goes on with that of its push.
const rollbackOf = "the rollback of "

// Rollback returns the switches of the last push to what each ran before it.
func (r *Run) Rollback(ctx context.Context) Report { return r.finish(ctx, r.rollBack(ctx)) }

func (r *Run) rollBack(ctx context.Context) error {
	if err := r.lookFirst(ctx, r.Patience); err != nil {
		return err
	}
	// One that was interrupted at its very end must not go on to the push before.
	resumed := r.unfinished(func(mark string) bool { return strings.HasPrefix(mark, rollbackOf) })
	push := cmp.Or(strings.TrimPrefix(resumed, rollbackOf), r.latestMark())
	if push == "" {
		return errors.New("no switch runs a document that `push` has sent, so there is nothing to roll back")
	}
	r.mark = rollbackOf + push
	members := slices.DeleteFunc(slices.Clone(r.Targets), func(s *fabric.Device) bool { return r.now.Switches[s].Rollout != push })
	for _, s := range r.Targets {
		if !slices.Contains(members, s) {
			r.note(s, Unchanged, "it runs no document of rollout %s", push)
		}
	}
	earlier, err := r.findEarlier(ctx, members, push)
	if err == nil {
		err = r.begin(ctx)
	}
	if err != nil {
		return err
	}

	toChange := len(members)
	members = slices.DeleteFunc(slices.Clone(r.Targets), func(s *fabric.Device) bool {
		return r.now.Switches[s].Rollout != push && r.before.Switches[s].Rollout != push
	})
	for _, s := range members {
		if _, pending := earlier[s]; !pending {
			r.note(s, Returned, "rolled back by an earlier run")
			r.results[s].Changed = true
		}
	}
	waves := r.planWaves(members)
	r.say("%s: %s to change, in %s", r.mark, fabric.Plural(toChange, "switch"), fabric.Plural(len(waves), "wave"))
	err = r.roll(ctx, waves, func(s *fabric.Device) bool {
		if r.results[s].Changed {
			return true
		}
		text, err := r.goBack(ctx, s, earlier[s], -1, r.accepts(RouteLoss))
		r.note(s, Returned, "%s", text)
		if err != nil { // it may have gone back all the same, which the undo finds out
			r.note(s, transport.Unanswered, "%v", err)
		}
		r.results[s].Changed = err == nil
		return err == nil
	})
	if err != nil && ctx.Err() == nil {
		return r.undo(ctx, waves, err, func(ctx context.Context, s *fabric.Device, _ api.Survey) (was api.EarlierRevision, err error) {
			err = r.way.Call(ctx, s, "rollout/revision", api.Order{Number: r.before.Switches[s].Status.Revision}, &was)
			return was, err
		})
	}
	if err == nil {
		r.end(ctx)
	}
	return err
}

func (r *Run) findEarlier(ctx context.Context, members []*fabric.Device, push string) (map[*fabric.Device]api.EarlierRevision, error) {
	found, failures := make([]api.EarlierRevision, len(members)), make([]error, len(members))
	transport.Each(members, func(i int, s *fabric.Device) {
		failures[i] = r.way.Call(ctx, s, "rollout/previous", api.Order{Rollout: push}, &found[i])
	})
	earlier := map[*fabric.Device]api.EarlierRevision{}
	var err error
	for i, s := range members {
		earlier[s] = found[i]
		switch {
		case failures[i] != nil:
			r.note(s, transport.Failed, "%v", failures[i])
			err = errors.New("nothing was changed: not every switch has a way back")
		case len(found[i].Document) == 0 && !r.accepts(RouteLoss):
			r.note(s, transport.Refused, "it ran no document before rollout %s", push)
			err = fmt.Errorf("nothing was changed: the rollback would take switches out of the fabric; if that is meant, use --accept %s", RouteLoss)
		}
	}
	return earlier, err
}
