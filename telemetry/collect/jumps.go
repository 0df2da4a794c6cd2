package collect

import (
	"math"
	"slices"

	"ucentral-agent/telemetry"
)

const (
	// clockSlack allows for a window that is a little off, on a port at its line rate.
	clockSlack    = 1.1
	smallestFrame = 64
)

// ceiling is the most that a counter can grow: for each byte that its port can carry, for each byte that the
// whole switch can carry, and for each second.
type ceiling struct{ port, whole, second float64 }

func ceilingOf(stat telemetry.Stat) ceiling {
	switch stat {
	case telemetry.RxBytes, telemetry.TxBytes, telemetry.QueueBytes, telemetry.ECNMarkedBytes:
		return ceiling{port: 1}
	case telemetry.FECCorrectedBits, telemetry.FECSymbolErrors:
		return ceiling{port: 8}
	case telemetry.QueueDroppedBytes, telemetry.WREDDroppedBytes:
		return ceiling{whole: 1}
	case telemetry.TxDiscards, telemetry.TxErrors, telemetry.TxBufferDrops, telemetry.Trimmed, telemetry.QueueDroppedPackets, telemetry.WREDDroppedPackets:
		return ceiling{whole: 1.0 / smallestFrame}
	}
	if stat.Group() == telemetry.GroupPause {
		return ceiling{second: 2e6} // the watchdog's polls and the reads are not in step
	}
	return ceiling{port: 1.0 / smallestFrame}
}

// forgetJumps gives no growth to an object of which a counter grew by more than its port could carry.
// Its other counters are then not of this window either.
func forgetJumps(s *telemetry.Snapshot, group telemetry.Group) {
	switch group {
	case telemetry.GroupWatchdog, telemetry.GroupQueuePeak, telemetry.GroupIngressPeak, telemetry.GroupPool:
		return // levels
	}
	table, info := &s.Tables[group], group.Info()
	if table.Previous == nil || table.Window <= 0 {
		return
	}
	seconds, width := table.Window.Seconds(), info.Width()
	bytesPerMbit := clockSlack * seconds * 1e6 / 8
	var whole float64
	for _, link := range s.Links {
		whole += float64(link.Speed) * bytesPerMbit
	}
	var cells []int
	limits, limitsSpeed := make([]uint64, width), 0
	check := func(object telemetry.Object) {
		first := object.Row * width
		for column, limit := range limits {
			now, before := table.Values[first+column], table.Previous[first+column]
			if now > before && now-before > limit && now != telemetry.Absent {
				for cell := range width {
					cells = append(cells, first+cell)
				}
				return
			}
		}
	}
	for i := range s.Ports {
		port := &s.Ports[i]
		speed := s.Link(port).Speed
		if speed == 0 {
			continue
		}
		for column := 0; column < width && speed != limitsSpeed; column++ {
			c := ceilingOf(info.First + telemetry.Stat(column))
			limits[column] = uint64(min(c.port*float64(speed)*bytesPerMbit+c.whole*whole+c.second*seconds, math.MaxInt64))
		}
		limitsSpeed = speed
		switch info.Kind {
		case telemetry.KindPort:
			check(port.Object)
		case telemetry.KindQueue:
			for _, queue := range port.Queues {
				check(queue.Object)
			}
		case telemetry.KindPriorityGroup:
			for _, priorityGroup := range port.PriorityGroups {
				check(priorityGroup.Object)
			}
		}
	}
	forget(table, cells)
}

// forget leaves some cells without a growth. The earlier values belong to a published snapshot, so they are copied.
func forget(table *telemetry.Table, cells []int) {
	if len(cells) == 0 {
		return
	}
	table.Previous = slices.Clone(table.Previous)
	for _, cell := range cells {
		table.Previous[cell] = telemetry.Absent
	}
}
