package writer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/planes"
	"ucentral-agent/internal/store"
)

// Place leases a job its planes, or renews that. It also takes the new planes of other jobs that have had to make room.
func (w *Writer) Place(ctx context.Context, o api.Order) (api.Done, error) {
	if o.Duration <= 0 || o.Duration > planes.LongestLease {
		return api.Done{}, fmt.Errorf("a lease lasts for more than 0 and at most %d days", planes.LongestLease/(24*time.Hour))
	}
	if len(o.Placements) == 0 {
		return api.Done{}, errors.New("the order has no placement")
	}
	return w.act(ctx, w.changes, func(ctx context.Context) (string, error) {
		all := w.env.Records.Notes.Placements.At(time.Now())
		for _, p := range o.Placements {
			err := p.Check(w.env.Records.State.Intent.Translation.Paths.Pins)
			if err != nil {
				return "", err
			}
			earlier := slices.IndexFunc(all, func(held planes.Placement) bool { return held.Job == p.Job })
			switch {
			case p.Job == o.Job:
				p.Expires = time.Now().Add(o.Duration).UTC()
				all = append(all.Without(p.Job), p)
			case earlier >= 0: // or else it has ended meanwhile
				all[earlier].Hosts = p.Hosts
			}
		}
		err := all.CheckSize()
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("job %s placed by %s", o.Job, o.Who), w.repairer.changeNotes(ctx, func(n *store.Notes) { n.Placements = all })
	})
}

// Unplace ends a job's lease, if it has one.
func (w *Writer) Unplace(ctx context.Context, o api.Order) (api.Done, error) {
	return w.act(ctx, w.changes, func(ctx context.Context) (string, error) {
		rest := w.env.Records.Notes.Placements.At(time.Now()).Without(o.Job)
		return fmt.Sprintf("the placement of job %.64q ended by %s", o.Job, o.Who), w.repairer.changeNotes(ctx, func(n *store.Notes) { n.Placements = rest })
	})
}
