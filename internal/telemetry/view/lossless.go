package view

import "ucentral-agent/internal/telemetry"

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
	Counters Counters `json:"counters"`
}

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
			list.Priorities = append(list.Priorities, LosslessPriority{port.Name, l, counters})
		}
	}
	return list
}
