package transport

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
)

// Samples returns the sample of each state that the gateway recorded between two times, oldest first, and at most 100.
// It is nil for a state that has none.
func (g *Gateway) Samples(ctx context.Context, s *fabric.Device, from, to time.Time) ([]*api.Sample, error) {
	var page struct {
		Data []struct {
			Data struct {
				ThirdParty struct{ Fabric struct{ Sample *api.Sample } } `json:"third-party"`
			}
		}
	}
	path := fmt.Sprintf("/device/%s/statistics?startDate=%d&endDate=%d&limit=100", s.Serial(), from.Unix(), to.Unix())
	if err := g.call(ctx, http.MethodGet, path, nil, &page); err != nil {
		return nil, err
	}
	samples := make([]*api.Sample, len(page.Data))
	for i, state := range page.Data {
		samples[i] = state.Data.ThirdParty.Fabric.Sample
	}
	return samples, nil
}
