// Package gather makes the picture of a fabric: of now from its switches, or of the past from the gateway or Prometheus. It only reads.
package gather

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/diagnosis"
	"ucentral-agent/internal/fabric/transport"
)

// patience keeps one switch that hangs from holding up the answer about the others.
const patience = 10 * time.Second

// Live asks every switch. One that does not answer in time is unseen.
func Live(ctx context.Context, plan *fabric.Plan, way transport.Transport) *diagnosis.Picture {
	picture := newPicture(time.Now())
	var mu sync.Mutex
	transport.Each(plan.Switches, func(_ int, s *fabric.Device) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		var reading api.Reading
		err := way.Call(ctx, s, "sample", api.Order{}, &reading)
		if errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("it did not answer within %s", patience)
		}
		mu.Lock()
		defer mu.Unlock()
		record(picture, s, reading.Sample, err)
		if err == nil && reading.Sample != nil {
			picture.Vitals[s] = reading.Vitals
		}
	})
	return picture
}

func newPicture(at time.Time) *diagnosis.Picture {
	return &diagnosis.Picture{
		Time: at.Round(time.Millisecond), Samples: map[*fabric.Device]*api.Sample{},
		Unseen: map[*fabric.Device]string{}, Vitals: map[*fabric.Device]api.Vitals{},
	}
}

func record(picture *diagnosis.Picture, s *fabric.Device, sample *api.Sample, err error) {
	switch {
	case err != nil:
		picture.Unseen[s] = err.Error()
	case sample == nil:
		picture.Unseen[s] = "it gave no sample; its agent may be older than ucentral-fabric"
	case sample.Stale != "":
		picture.Unseen[s] = sample.Stale
	default:
		picture.Samples[s] = sample
	}
}
