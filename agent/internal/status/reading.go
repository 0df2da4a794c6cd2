package status

import (
	"context"
	"time"

	"ucentral-agent/agent/internal/sessions"
	"ucentral-agent/internal/api"
)

// Reading returns what the picture of the whole fabric needs of this switch.
func (r *Reporter) Reading(ctx context.Context) (api.Reading, error) {
	snapshot, o := r.Swept(ctx), r.Overview(ctx)
	vitals := api.NewVitals(o.Status.Revision, o.Alarms().Unsilenced(), snapshot.BGP)
	vitals.Sessions += sessions.Unlisted(snapshot.BGP, r.Snapshot().State.Intent.Translation.Rules)
	vitals.Placements = r.Snapshot().Notes.Placements.At(time.Now()).Leases()
	return api.Reading{Vitals: vitals, Sample: r.Samples.Sample()}, nil
}
