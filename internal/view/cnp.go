package view

import "ucentral-agent/telemetry"

// CNP is what a port sends from the queue of congestion notifications. Other control traffic can be among it.
type CNP struct {
	Queue   int             `json:"queue"`
	Rate    telemetry.Gauge `json:"per-second,omitzero"`
	Packets uint64          `json:"packets"`
	Dropped *uint64         `json:"dropped-packets,omitempty"`
}

// PortCNP is a CNP with its port.
type PortCNP struct {
	Port string `json:"port"`
	CNP
}

// CNPOf returns nil for a port that has no such queue, or no counter on it.
func CNPOf(s *telemetry.Snapshot, port *telemetry.Port) *CNP {
	queue := port.CNPQueue()
	if queue == nil {
		return nil
	}
	packets, counted := s.Value(queue.Object, telemetry.QueuePackets)
	if !counted {
		return nil
	}
	cnp := &CNP{Queue: queue.Index, Rate: s.Rate(queue.Object, telemetry.QueuePackets), Packets: packets}
	if dropped, counted := s.Value(queue.Object, telemetry.QueueDroppedPackets); counted {
		cnp.Dropped = &dropped
	}
	return cnp
}
