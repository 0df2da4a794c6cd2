package placement

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/transport"
)

// Read asks some leaves, and then those of every job that they hold, until all flows that could meet the new job's are known.
// A silent leaf is an error if it is among the first. Any other is returned, and its flows are not counted.
func Read(ctx context.Context, plan *fabric.Plan, way transport.Transport, leaves []*fabric.Device) (answers Leaves, unseen []string, err error) {
	answers = Leaves{}
	asked := map[*fabric.Device]bool{}
	for _, leaf := range leaves {
		asked[leaf] = true
	}
	for first := true; len(leaves) > 0; first = false {
		said := make([]api.Placing, len(leaves))
		failures := callEach(leaves, func(i int) error { return way.Call(ctx, leaves[i], "placing", api.Order{}, &said[i]) })
		if first && errors.Join(failures...) != nil {
			return nil, nil, summarise(failures)
		}
		var next []*fabric.Device
		for i, leaf := range leaves {
			if failures[i] != nil {
				unseen = append(unseen, leaf.Name)
				continue
			}
			answers[leaf] = said[i]
			for _, placement := range said[i].Placements {
				for _, name := range placement.Leaves {
					if other := plan.Find(name); other != nil && other.Role == fabric.Leaf && !asked[other] {
						next, asked[other] = append(next, other), true
					}
				}
			}
		}
		leaves = next
	}
	return answers, unseen, nil
}

// Lease sends each leaf its part. What some leaves have taken stays if others fail, since every mix of planes carries the traffic.
func (s Solution) Lease(ctx context.Context, way transport.Transport, duration time.Duration) error {
	leaves := slices.SortedFunc(maps.Keys(s.Orders), func(a, b *fabric.Device) int { return a.Line() - b.Line() })
	return summarise(callEach(leaves, func(i int) error {
		return way.Call(ctx, leaves[i], "place", api.Order{Job: s.Job, Duration: duration, Placements: s.Orders[leaves[i]]}, nil)
	}))
}

// End returns a job's NICs on some leaves to their static planes.
func End(ctx context.Context, way transport.Transport, job string, leaves []*fabric.Device) error {
	return summarise(callEach(leaves, func(i int) error { return way.Call(ctx, leaves[i], "unplace", api.Order{Job: job}, nil) }))
}

func callEach(leaves []*fabric.Device, call func(i int) error) []error {
	failures := make([]error, len(leaves))
	transport.Each(leaves, func(i int, leaf *fabric.Device) {
		err := call(i)
		if err != nil {
			failures[i] = fmt.Errorf("%s: %w", leaf.Name, err)
		}
	})
	return failures
}

func summarise(results []error) error {
	failures := slices.DeleteFunc(slices.Clone(results), func(err error) bool { return err == nil })
	if len(failures) == 0 {
		return nil
	}
	return fmt.Errorf("%d of %s failed, the first being %w", len(failures), fabric.Plural(len(results), fabric.Leaf), failures[0])
}
