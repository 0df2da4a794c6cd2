package collect

import (
	"bytes"
	"context"
	"slices"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/telemetry"
)

// sweepAttempts bounds the retries of a sweep that keeps running into the next poll.
const sweepAttempts = 3

type stamps [telemetry.FirstDetail]uint64

// readStamps reads syncd's monotonic clock at each group's latest poll, or 0 (sonic-sairedis, FlexCounter.cpp).
func readStamps(ctx context.Context, reader *redisdb.CounterReader) (stamps, error) {
	var found stamps
	err := reader.Hash(ctx, configdb.CountersDB, "COUNTERS:TIME_STAMP", func(field, value []byte) {
		stamp := parseCounter(value)
		for group := range telemetry.FirstDetail {
			if stamp != telemetry.Absent && bytes.HasPrefix(field, []byte(group.Info().SyncdName)) {
				found[group] = max(found[group], stamp)
			}
		}
	})
	return found, err
}

// probe looks whether syncd has written a group that has no stamp.
func (c *Collector) probe(ctx context.Context, group telemetry.Group, now time.Time) error {
	p, info := &c.pacers[group], group.Info()
	row, stat := p.sentinel/info.Width(), info.First+telemetry.Stat(p.sentinel%info.Width())
	if p.probed == nil {
		p.probed = redisdb.NewCounterFields(stat.Info().Field)
	}
	p.probedAt = now
	return c.reader.Fields(ctx, configdb.CountersDB, "COUNTERS:", c.objects.oids[info.Kind][row:row+1],
		func(int) *redisdb.CounterFields { return p.probed },
		func(_, _ int, value []byte) {
			if parseCounter(value) != c.working.Tables[group].Values[p.sentinel] {
				p.moved = now
			}
		})
}

func (c *Collector) dueGroups(ctx context.Context, now time.Time, seen stamps) ([]telemetry.Group, error) {
	var groups []telemetry.Group
	for group := range telemetry.FirstDetail {
		p := &c.pacers[group]
		if seen[group] == 0 && !p.rides(group) && p.wantsProbe(now) {
			if err := c.probe(ctx, group, now); err != nil {
				return nil, err
			}
		}
		if p.due(group, now, seen[group], slices.Contains(groups, telemetry.GroupPort)) {
			groups = append(groups, group)
		}
	}
	return groups, nil
}

// sweep reads the groups that syncd has polled since they were last read.
func (c *Collector) sweep(ctx context.Context, now time.Time) (bool, error) {
	before, err := readStamps(ctx, c.reader)
	if err != nil {
		return false, err
	}
	groups, err := c.dueGroups(ctx, now, before)
	if err != nil {
		return false, err
	}
	if len(groups) == 0 {
		c.swept = now
		return false, nil
	}
	if fingerprint, err := readFingerprint(ctx, c.reader); err != nil || fingerprint != c.objects.fingerprint {
		c.Refresh() // the ids in hand may be orphans
		return false, err
	}
	for attempt := 1; ; attempt++ {
		reader := tableReader{
			reader: c.reader, objects: c.objects, links: c.working.Links, pauseUnit: c.options.PauseUnit,
			estimated: make([]bool, len(c.objects.portNames)),
		}
		values, err := c.readSparingly(ctx, reader, groups, now)
		if err != nil {
			return false, err
		}
		after, err := readStamps(ctx, c.reader)
		if err != nil {
			return false, err
		}
		overtaken := func(g telemetry.Group) bool { return after[g] != before[g] && !c.pacers[g].rides(g) }
		if attempt < sweepAttempts && slices.ContainsFunc(groups, overtaken) {
			before = after
			continue
		}
		for _, group := range groups {
			p := &c.pacers[group]
			if before[group] != p.stamp {
				p.earliest = c.swept.Add(p.interval)
			}
			table := &c.working.Tables[group]
			p.accept(group, table, values[group], now, before[group])
			if overtaken(group) {
				table.Window = 0 // the rows are of two polls
			}
			switch group {
			case telemetry.GroupPort:
				c.forgetLateGrowth(table)
			case telemetry.GroupPause:
				table.Estimated = reader.estimated
			}
			forgetJumps(&c.working, group)
		}
		c.swept = now
		return true, nil
	}
}
