// Package rollout sends a fabric's documents through the OpenWiFi gateway: one canary, then waves.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"ucentral-agent/internal/fabric"
)

// MaxWave is the most switches in a wave.
const MaxWave = 256

// Outcome is what became of one switch's document.
type Outcome string

// The outcomes. Any but the first two stops the rollout.
const (
	Applied    Outcome = "applied"
	Partial    Outcome = "partial" // applied without what the switch does not support
	Refused    Outcome = "refused"
	Failed     Outcome = "failed" // the gateway did not take it
	Unanswered Outcome = "unanswered"
	NotSent    Outcome = "not-sent"
)

// Result is one switch's part in a rollout.
type Result struct {
	Switch   string   `json:"switch"`
	Serial   string   `json:"serial"`
	Wave     int      `json:"wave"` // 0 is the canary
	Outcome  Outcome  `json:"outcome"`
	Text     string   `json:"text,omitempty"`
	Rejected []string `json:"rejected,omitempty"`
}

// Taken reports whether the switch runs the document.
func (r Result) Taken() bool { return r.Outcome == Applied || r.Outcome == Partial }

// Waves orders the switches: the canary (by default the first leaf), the leaves, then the spines.
// A wave never holds more than half of the spines, so that the others carry the traffic.
func Waves(switches []*fabric.Device, canary string, size int) ([][]*fabric.Device, error) {
	if size < 1 || size > MaxWave {
		return nil, fmt.Errorf("a wave of %d: expected 1 to %d switches", size, MaxWave)
	}
	byRole := map[string][]*fabric.Device{}
	for _, s := range switches {
		byRole[s.Role] = append(byRole[s.Role], s)
	}
	ordered := slices.Concat(byRole[fabric.Leaf], byRole[fabric.Spine])
	first := slices.IndexFunc(ordered, func(s *fabric.Device) bool { return canary == "" || strings.EqualFold(s.Name, canary) })
	if first < 0 {
		return nil, fmt.Errorf("the canary %q is not in the inventory", canary)
	}
	waves := [][]*fabric.Device{{ordered[first]}}
	for _, role := range []string{fabric.Leaf, fabric.Spine} {
		if role == fabric.Spine {
			size = min(size, max(len(byRole[role])/2, 1))
		}
		rest := slices.DeleteFunc(byRole[role], func(s *fabric.Device) bool { return s == ordered[first] })
		// Neighbours in the inventory tend to share a rail, so they are dealt to different waves.
		dealt := make([][]*fabric.Device, (len(rest)+size-1)/size)
		for i, s := range rest {
			dealt[i%len(dealt)] = append(dealt[i%len(dealt)], s)
		}
		waves = append(waves, dealt...)
	}
	return waves, nil
}

// Run sends the documents in dir wave by wave, and starts no wave after one in which a switch did not take its own.
// It sends nothing unless all can be read and are within the gateway's limits.
// Each answer goes to progress as it comes, one at a time.
func Run(ctx context.Context, gateway *Gateway, dir string, waves [][]*fabric.Device, progress func(Result)) ([]Result, error) {
	defer gateway.client.CloseIdleConnections()
	var unreadable []error
	for _, s := range slices.Concat(waves...) {
		if _, err := load(dir, s); err != nil && len(unreadable) < 20 {
			unreadable = append(unreadable, err)
		}
	}
	if len(unreadable) > 0 {
		return nil, fmt.Errorf("nothing was sent:\n%w", errors.Join(unreadable...))
	}
	var all []Result
	var reporting sync.Mutex
	stopped := false
	// A push that waited inside the HTTP client for a connection would use up its time there.
	connections := make(chan struct{}, maxConnections)
	for number, wave := range waves {
		results := make([]Result, len(wave))
		var sending sync.WaitGroup
		for i, s := range wave {
			result := &results[i]
			*result = (Result{Switch: s.Name, Serial: s.Serial(), Wave: number, Outcome: NotSent})
			if stopped || ctx.Err() != nil {
				continue
			}
			sending.Go(func() {
				connections <- struct{}{}
				defer func() { <-connections }()
				if text, err := load(dir, s); err != nil {
					result.Outcome, result.Text = Failed, err.Error()
				} else {
					result.Outcome, result.Text, result.Rejected = gateway.configure(ctx, result.Serial, text)
				}
				reporting.Lock()
				defer reporting.Unlock()
				progress(*result)
			})
		}
		sending.Wait()
		stopped = slices.ContainsFunc(results, func(r Result) bool { return !r.Taken() })
		all = append(all, results...)
	}
	return all, nil
}
