package gather

import (
	"context"
	"fmt"
	"sync"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/diagnosis"
	"ucentral-agent/internal/fabric/transport"
)

// maxAge is the oldest that stands for a moment of the past. States leave once a minute by default, and when a finding starts or ends.
const maxAge = 90 * time.Second

// Archive holds the states that the switches have sent.
type Archive interface {
	Samples(ctx context.Context, s *fabric.Device, from, to time.Time) ([]*api.Sample, error)
}

// Stored takes each switch's last state up to a time.
func Stored(ctx context.Context, plan *fabric.Plan, archive Archive, at time.Time) *diagnosis.Picture {
	picture := newPicture(at)
	var mu sync.Mutex
	transport.Each(plan.Switches, func(_ int, s *fabric.Device) {
		sample, err := lastStored(ctx, archive, s, at)
		mu.Lock()
		defer mu.Unlock()
		record(picture, s, sample, err)
	})
	return picture
}

// lastStored looks back in growing steps. The gateway lists the oldest first, and a state can be a megabyte.
func lastStored(ctx context.Context, archive Archive, s *fabric.Device, at time.Time) (*api.Sample, error) {
	for _, age := range []time.Duration{3 * time.Second, 12 * time.Second, 35 * time.Second, maxAge} {
		samples, err := archive.Samples(ctx, s, at.Add(-age), at)
		if err != nil {
			return nil, err
		}
		if len(samples) > 0 {
			return samples[len(samples)-1], nil
		}
	}
	return nil, fmt.Errorf("the gateway has no state of it from the %s before", maxAge)
}
