package collect

import (
	"context"
	"slices"
	"time"

	"ucentral-agent/telemetry"
)

// rareStats stay at 0 on a healthy port. While they and its errors do, they are read only every rareInterval.
var rareStats = [...]telemetry.Stat{telemetry.RxOversize, telemetry.RxUndersize, telemetry.RxGlobalPause}

const rareInterval = 5 * time.Second

var portWidth = new(telemetry.GroupPort.Info()).Width()

// rareCounters is the state of reading the rareStats.
type rareCounters struct {
	due time.Time
	// skipped marks the ports that the latest sweep left out, and skippedBefore those of the sweep before. Either may be nil.
	skipped, skippedBefore []bool
}

func counts(value uint64) bool { return value != 0 && value != telemetry.Absent }

// quietPorts marks the rows of a port table that have counted no error and nothing rare.
func quietPorts(values []uint64) []bool {
	quiet := make([]bool, len(values)/portWidth)
	for row := range quiet {
		cells := values[row*portWidth:]
		quiet[row] = !counts(cells[telemetry.RxErrors]) && !slices.ContainsFunc(rareStats[:], func(stat telemetry.Stat) bool { return counts(cells[stat]) })
	}
	return quiet
}

// readSparingly reads some groups, and carries over the rare counters of the quiet ports unless those are due.
func (c *Collector) readSparingly(ctx context.Context, reader tableReader, groups []telemetry.Group, now time.Time) (*groupValues, error) {
	if !slices.Contains(groups, telemetry.GroupPort) {
		return reader.read(ctx, groups)
	}
	earlier := c.working.Tables[telemetry.GroupPort].Values
	c.rare.skipped = nil
	if due(&c.rare.due, now, rareInterval) || earlier == nil {
		return reader.read(ctx, groups)
	}
	reader.quiet = quietPorts(earlier)
	values, err := reader.read(ctx, groups)
	if err != nil {
		return nil, err
	}
	ports := values[telemetry.GroupPort]
	for row, quiet := range reader.quiet {
		if !quiet {
			continue
		}
		if counts(ports[row*portWidth+int(telemetry.RxErrors)]) {
			reader.quiet = nil // a port's first errors are told apart by the counters of the same poll
			return reader.read(ctx, groups)
		}
		for _, stat := range rareStats {
			ports[row*portWidth+int(stat)] = earlier[row*portWidth+int(stat)]
		}
	}
	c.rare.skipped = reader.quiet
	return values, nil
}

// forgetLateGrowth gives no rate to a rare counter that began to grow while it was not read.
// On a port with new errors, the growth is taken to have come with them.
func (c *Collector) forgetLateGrowth(table *telemetry.Table) {
	var cells []int
	for row, skipped := range c.rare.skippedBefore {
		first := row * portWidth
		if !skipped || first >= len(table.Previous) {
			continue
		}
		for _, stat := range rareStats {
			withErrors := stat != telemetry.RxGlobalPause && counts(table.Values[first+int(telemetry.RxErrors)])
			if counts(table.Values[first+int(stat)]) && !withErrors {
				cells = append(cells, first+int(stat))
			}
		}
	}
	forget(table, cells)
	c.rare.skippedBefore = c.rare.skipped
}
