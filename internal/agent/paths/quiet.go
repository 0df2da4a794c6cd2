package paths

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ucentral-agent/internal/telemetry"
)

// quietPolls in a row must be quiet, so that one pause between two bursts does not pass for a drain.
const quietPolls = 2

// AwaitQuiet waits until each port carries fewer than limit packets a second both ways, and otherwise says why not.
func AwaitQuiet(ctx context.Context, source telemetry.Source, ports []string, limit float64, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	polled, quiet, alive := time.Now(), 0, false
	why := errors.New("the port counters have not been polled")
	for seq := uint64(0); ; {
		s, err := source.Next(ctx, seq)
		if err != nil {
			return why
		}
		table := &s.Tables[telemetry.TxUnicast.Group()]
		if seq = s.Seq; !table.At.After(polled) {
			continue
		}
		polled = table.At
		moving, err := measureQuiet(s, ports, limit)
		if alive = alive || moving; err != nil {
			quiet, why = 0, err
			continue
		}
		if quiet++; quiet >= quietPolls && alive {
			return nil
		}
		why = errors.New("the counters have not been quiet for long enough")
		if !alive {
			why = errors.New("the counters do not count even BGP's own packets, so they may be frozen")
		}
	}
}

// measureQuiet returns an error unless the ports are quiet. moving says that the counters can be
// believed: a link that is up always carries some keepalives.
func measureQuiet(s *telemetry.Snapshot, ports []string, limit float64) (moving bool, err error) {
	anyUp := false
	for _, name := range ports {
		port := s.ByName[name]
		if port == nil || s.Unreachable != "" {
			return false, fmt.Errorf("the counters of %s cannot be read", name)
		}
		anyUp = anyUp || s.Link(port).Oper != "down"
		for _, way := range []struct {
			verb string
			stat telemetry.Stat
		}{{"sends", telemetry.TxUnicast}, {"receives", telemetry.RxUnicast}} {
			rate := s.Rate(port.Object, way.stat)
			if !rate.Valid {
				return false, fmt.Errorf("%s has no fresh packet counters", name)
			}
			if rate.Value >= limit {
				return true, fmt.Errorf("%s still %s %.0f packets a second", name, way.verb, rate.Value)
			}
			moving = moving || rate.Value > 0
		}
	}
	return moving || !anyUp, nil
}
