package drain

import (
	"context"
	"time"

	"ucentral-agent/internal/answer"
	"ucentral-agent/telemetry"
)

// quietPolls in a row must be quiet, so that one pause between two bursts does not pass for a drain.
const quietPolls = 2

// watchLoad looks at the latest poll and at each new one, until stop returns the ports that were not quiet in one of them.
func watchLoad(ctx context.Context, source telemetry.Source, limit float64) (stop func() map[string]bool) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan map[string]bool)
	go func(s *telemetry.Snapshot) {
		busy := map[string]bool{}
		for err := error(nil); err == nil; s, err = source.Next(ctx, s.Seq) {
			for name := range s.ByName {
				_, load := measureQuiet(s, []string{name}, limit)
				busy[name] = busy[name] || load.Bad()
			}
		}
		done <- busy
	}(source.Snapshot())
	return func() map[string]bool {
		cancel()
		return <-done
	}
}

// awaitQuiet waits until each port carries fewer than limit packets a second both ways, and otherwise says why not.
// sawTraffic says that they carried more at some time.
func awaitQuiet(ctx context.Context, source telemetry.Source, ports []string, limit float64, patience time.Duration) (why answer.Answer, sawTraffic bool) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	polled, quiet, alive := time.Now(), 0, false
	why = answer.Unknown("the port counters have not been polled")
	for seq := uint64(0); ; {
		s, err := source.Next(ctx, seq)
		if err != nil {
			return why, sawTraffic
		}
		table := &s.Tables[telemetry.TxUnicast.Group()]
		seq = s.Seq
		if !table.At.After(polled) {
			continue
		}
		polled = table.At
		moving, load := measureQuiet(s, ports, limit)
		alive, sawTraffic = alive || moving, sawTraffic || load.Bad()
		if !load.Good() {
			quiet, why = 0, load
			continue
		}
		quiet++
		if quiet >= quietPolls && alive {
			return answer.Good(), sawTraffic
		}
		why = answer.Unknown("the counters have not been quiet for long enough")
		if !alive {
			why = answer.Unknown("the counters do not count even BGP's own packets, so they may be frozen")
		}
	}
}

// measureQuiet says whether the ports are quiet. moving says that the counters can be
// believed: a link that is up always carries some keepalives.
func measureQuiet(s *telemetry.Snapshot, ports []string, limit float64) (moving bool, quiet answer.Answer) {
	anyUp := false
	for _, name := range ports {
		port := s.ByName[name]
		if port == nil || s.Unreachable != "" {
			return false, answer.Unknown("the counters of %s cannot be read", name)
		}
		anyUp = anyUp || s.Link(port).Oper != "down"
		for _, way := range []struct {
			verb string
			stat telemetry.Stat
		}{{"sends", telemetry.TxUnicast}, {"receives", telemetry.RxUnicast}} {
			rate := s.Rate(port.Object, way.stat)
			if !rate.Valid {
				return false, answer.Unknown("%s has no fresh packet counters", name)
			}
			if rate.Value >= limit {
				return true, answer.Bad("%s still %s %.0f packets a second", name, way.verb, rate.Value)
			}
			moving = moving || rate.Value > 0
		}
	}
	return moving || !anyUp, answer.Good()
}
