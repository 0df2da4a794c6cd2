package state

import (
	"strconv"

	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/view"
	"ucentral-agent/telemetry"
)

// maxAlarms bounds the list in one frame. The health score counts them all.
const maxAlarms = 64

type fabricPort struct {
	RxUtilisation telemetry.Gauge `json:"rx-utilisation,omitzero"`
	TxUtilisation telemetry.Gauge `json:"tx-utilisation,omitzero"`
	PreFECBER     telemetry.Gauge `json:"pre-fec-ber,omitzero"`
	Uncorrectable *uint64         `json:"fec-uncorrectable,omitempty"`
	GlobalPauses  uint64          `json:"rx-global-pause,omitempty"`
	Flaps         telemetry.Gauge `json:"flaps,omitzero"`
	Lossless      []lossless      `json:"lossless,omitempty"`
	CNP           *view.CNP       `json:"cnp,omitempty"`
}

type lossless struct {
	Priority     int     `json:"priority"`
	PFCRx        *uint64 `json:"pfc-rx,omitempty"`
	PFCTx        *uint64 `json:"pfc-tx,omitempty"`
	Paused       *uint64 `json:"paused-us,omitempty"`
	Packets      *uint64 `json:"packets,omitempty"`
	Marked       *uint64 `json:"ecn-marked-packets,omitempty"`
	QueueDrops   *uint64 `json:"queue-dropped-packets,omitempty"`
	IngressDrops *uint64 `json:"ingress-dropped-packets,omitempty"`
	QueuePeak    *uint64 `json:"queue-peak-bytes,omitempty"`
	HeadroomPeak *uint64 `json:"headroom-peak-bytes,omitempty"`
	Storms       *uint64 `json:"storms-detected,omitempty"`
	Stormed      bool    `json:"stormed,omitempty"`
}

type pool struct {
	Peak         *uint64 `json:"peak-bytes,omitempty"`
	HeadroomPeak *uint64 `json:"headroom-peak-bytes,omitempty"`
}

// brief keeps four digits of a measurement: the rest is noise, which does not compress.
func brief(g telemetry.Gauge) telemetry.Gauge {
	g.Value, _ = strconv.ParseFloat(strconv.FormatFloat(g.Value, 'e', 3, 64), 64)
	return g
}

func fabricOf(s *telemetry.Snapshot, alarms explain.Alarms) map[string]any {
	ports, pools := map[string]fabricPort{}, map[string]pool{}
	for i := range s.Ports {
		ports[s.Ports[i].Name] = fabricPortOf(s, &s.Ports[i])
	}
	for _, p := range s.Pools {
		pools[p.Name] = pool{present(s.Value(p.Object, telemetry.PoolPeak)), present(s.Value(p.Object, telemetry.PoolHeadroomPeak))}
	}
	fabric := map[string]any{
		"version":      1,
		"freshness":    view.FreshnessOf(s, telemetry.KindPort, telemetry.KindQueue, telemetry.KindPriorityGroup, telemetry.KindPool),
		"health":       alarms.Health(),
		"alarms":       append([]explain.Alarm{}, alarms.Active[:min(len(alarms.Active), maxAlarms)]...),
		"ports":        ports,
		"pools":        pools,
		"chassis":      s.Chassis,
		"services":     append([]telemetry.Service{}, s.Services...),
		"bgp-sessions": append([]telemetry.BGPSession{}, s.BGP...),
		"ecmp":         s.Routing,
	}
	if s.PTP != nil {
		fabric["ptp"] = s.PTP
	}
	return fabric
}

func fabricPortOf(s *telemetry.Snapshot, port *telemetry.Port) fabricPort {
	count := func(object telemetry.Object, stat telemetry.Stat) *uint64 { return present(s.Value(object, stat)) }
	p := fabricPort{
		RxUtilisation: brief(s.Utilisation(port, telemetry.RxBytes)), TxUtilisation: brief(s.Utilisation(port, telemetry.TxBytes)),
		PreFECBER: brief(s.PreFECBER(port)), Uncorrectable: count(port.Object, telemetry.FECUncorrectable), Flaps: s.Link(port).Flaps,
	}
	p.GlobalPauses, _ = s.Value(port.Object, telemetry.RxGlobalPause)
	p.CNP = view.CNPOf(s, port)
	if p.CNP != nil {
		p.CNP.Rate = brief(p.CNP.Rate)
	}
	for priority := range port.Lossless.All() {
		l := lossless{
			Priority: priority, Paused: count(port.Object, telemetry.PauseMicros.For(priority)),
			PFCRx: count(port.Object, telemetry.PFCRx.For(priority)), PFCTx: count(port.Object, telemetry.PFCTx.For(priority)),
		}
		if q := port.Queue(priority); q != nil {
			l.Packets, l.Marked = count(q.Object, telemetry.QueuePackets), count(q.Object, telemetry.ECNMarkedPackets)
			l.QueueDrops, l.QueuePeak = count(q.Object, telemetry.QueueDroppedPackets), count(q.Object, telemetry.QueuePeak)
			stormed, _ := s.Value(q.Object, telemetry.WatchdogStormed)
			l.Storms, l.Stormed = count(q.Object, telemetry.WatchdogDetected), stormed == 1
		}
		if g := port.PriorityGroup(priority); g != nil {
			l.IngressDrops, l.HeadroomPeak = count(g.Object, telemetry.IngressDroppedPackets), count(g.Object, telemetry.HeadroomPeak)
		}
		p.Lossless = append(p.Lossless, l)
	}
	return p
}
