package view

import (
	"fmt"
	"time"

	"ucentral-agent/telemetry"
)

// LosslessList is the live part of "show roce".
type LosslessList struct {
	Freshness
	Priorities []LosslessPriority `json:"priorities"`
	CNPs       []PortCNP          `json:"cnps"`
}

// LosslessPriority is one lossless priority of a port: its rates, and its totals.
type LosslessPriority struct {
	Port string `json:"port"`
	Lossless
	// Counters has pfc-rx, pfc-tx, ecn-marked-packets, queue-dropped-packets, ingress-dropped-packets and storms-detected.
	Counters Counters      `json:"counters"`
	History  *PauseHistory `json:"pause-history,omitempty"`
}

// PauseHistory is the watchdog's estimate of the time for which the neighbour paused a priority. It counts
// in whole polls of the watchdog, so each time is an upper bound.
type PauseHistory struct {
	TotalMicros  uint64    `json:"total-us"`
	LatestStart  time.Time `json:"latest-start"`
	LatestMicros uint64    `json:"latest-us"`
}

// historyOf picks a priority's history out of the counters of its port, which only a detailed snapshot has.
func historyOf(port Counters, priority int) *PauseHistory {
	prefix := fmt.Sprintf("pfc-%d-history-", priority)
	start, paused := port[prefix+"latest-unix-us"]
	if !paused || start > latestMicros {
		return nil
	}
	return &PauseHistory{port[prefix+"paused-us"], time.UnixMicro(int64(start)).UTC(), port[prefix+"latest-us"]}
}

// latestMicros is in the year 9892. JSON carries no time after 9999.
const latestMicros = 25e16

// LosslessPorts shows the lossless priorities of every port.
func LosslessPorts(s *telemetry.Snapshot) LosslessList {
	list := LosslessList{
		Freshness: FreshnessOf(s, telemetry.KindPort, telemetry.KindQueue, telemetry.KindPriorityGroup), Priorities: []LosslessPriority{}, CNPs: []PortCNP{},
	}
	for i := range s.Ports {
		port := &s.Ports[i]
		if cnp := CNPOf(s, port); cnp != nil {
			list.CNPs = append(list.CNPs, PortCNP{port.Name, *cnp})
		}
		ofPort := countersOf(s, port.Object)
		for _, l := range losslessOf(s, port) {
			counters := Counters{}
			count := func(name string, object telemetry.Object, stat telemetry.Stat) {
				if value, ok := s.Value(object, stat); ok {
					counters[name] = value
				}
			}
			count("pfc-rx", port.Object, telemetry.PFCRx.For(l.Priority))
			count("pfc-tx", port.Object, telemetry.PFCTx.For(l.Priority))
			if queue := port.Queue(l.Priority); queue != nil {
				count("ecn-marked-packets", queue.Object, telemetry.ECNMarkedPackets)
				count("queue-dropped-packets", queue.Object, telemetry.QueueDroppedPackets)
				count("storms-detected", queue.Object, telemetry.WatchdogDetected)
			}
			if group := port.PriorityGroup(l.Priority); group != nil {
				count("ingress-dropped-packets", group.Object, telemetry.IngressDroppedPackets)
			}
			list.Priorities = append(list.Priorities, LosslessPriority{port.Name, l, counters, historyOf(ofPort, l.Priority)})
		}
	}
	return list
}
