package collective

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/placement"
)

const (
	// bfdSeconds is the longest that FRR's BFD takes: three intervals of 300 ms, which no row of SONiC changes.
	bfdSeconds = 0.9
	probeGap   = 5 * time.Millisecond
	// The link fails after lead, and the probes go on for watch.
	lead, watch = 500 * time.Millisecond, 3 * time.Second
)

// The ways in which a link fails. A silent one keeps its carrier, so only BFD notices.
const (
	pulled = "pulled"
	silent = "silent"
)

// Failover is how long a ring's flows were cut when an uplink failed with no agent running.
type Failover struct {
	Mode    string `json:"mode"`
	Failure string `json:"failure"`
	// Seconds has, for each repeat, the longest that any flow went without a packet.
	Seconds    []float64 `json:"seconds"`
	BFDSeconds float64   `json:"bfd_s"`
}

func (b bench) measureFailover(ctx context.Context, report *Report, mode string, whole string) error {
	if err := b.injectAll(ctx, "agent-stop"); err != nil {
		return err
	}
	failing, flows := failingLink(b.plan), jobsOf(b.plan, Ring, 0)[0].flows()
	for _, failure := range []string{pulled, silent} {
		set := func(up bool) error {
			if failure == pulled {
				return b.setLink(ctx, failing, up)
			}
			limit := map[bool]uint32{true: queueLimit, false: 1}[up]
			return errors.Join(b.shapeEnd(failing.Near, limit), b.shapeEnd(failing.Far, limit))
		}
		result := Failover{Mode: mode, Failure: failure, BFDSeconds: bfdSeconds}
		for draw := range b.Repeats {
			gap, err := longestGap(flows, draw, func() error { return set(false) })
			if err := errors.Join(err, set(true), b.awaitRoutes(ctx, whole)); err != nil {
				return err
			}
			time.Sleep(2 * time.Second) // BFD comes up after BGP, and starts at a slower pace
			b.progress("%s, a %s link: %s", mode, failure, gap)
			result.Seconds = append(result.Seconds, rounded(gap.Seconds()))
		}
		report.Failovers = append(report.Failovers, result)
	}
	return b.injectAll(ctx, "agent-start")
}

func (b bench) injectAll(ctx context.Context, incident string) (err error) {
	for _, s := range b.plan.Switches {
		err = errors.Join(err, b.lab.Inject(ctx, incident, s.Name))
	}
	return err
}

func (b bench) setLink(ctx context.Context, l fabric.Link, up bool) error {
	return b.lab.Inject(ctx, map[bool]string{true: "link-up", false: "link-down"}[up], l.Near.Device.Name, l.Near.Port)
}

// longestGap sends probes over flows that each have a receiver of their own, and has something fail meanwhile.
func longestGap(flows []placement.Flow, draw int, fail func() error) (time.Duration, error) {
	all, err := open(flows, draw)
	if err != nil {
		return 0, err
	}
	defer all.close()
	var group sync.WaitGroup
	end, gaps := time.Now().Add(lead+watch), make([]time.Duration, len(flows))
	for i, f := range flows {
		group.Go(func() { gaps[i] = all[f.To.Cable].listen(end) })
	}
	group.Go(func() {
		for ; time.Now().Before(end); time.Sleep(probeGap) {
			for _, h := range all {
				_, _ = h.out.WriteToUDPAddrPort(nil, h.to[0]) // one that is not sent shows as a gap
			}
		}
	})
	time.Sleep(lead)
	err = fail()
	group.Wait()
	return slices.Max(gaps), err
}

// listen returns the longest silence until some time.
func (h *host) listen(end time.Time) (longest time.Duration) {
	_ = h.in.SetDeadline(end)
	for last := time.Now(); ; last = time.Now() {
		_, err := h.in.Read(make([]byte, 1))
		longest = max(longest, time.Since(last))
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return longest
		}
	}
}
