// Package view shapes snapshots for the command line. What the switch does not have is left out, never 0.
package view

import (
	"cmp"
	"slices"
	"time"

	"ucentral-agent/internal/explain"
	"ucentral-agent/telemetry"
)

// Freshness says how far a view can be trusted.
type Freshness struct {
	At          time.Time `json:"time,omitzero"`
	Unreachable string    `json:"unreachable,omitempty"`
	Stale       []string  `json:"stale,omitempty"` // the counter groups whose values are old
}

// FreshnessOf judges the counters of some kinds of object.
func FreshnessOf(s *telemetry.Snapshot, kinds ...telemetry.Kind) Freshness {
	f := Freshness{At: s.At, Unreachable: s.Unreachable}
	for group := range telemetry.FirstDetail {
		if table := &s.Tables[group]; table.Stale && slices.Contains(kinds, group.Info().Kind) && !table.Empty() {
			f.Stale = append(f.Stale, group.Info().Name)
		}
	}
	return f
}

// Counters are totals and levels under the names of telemetry.StatInfo.
type Counters map[string]uint64

func countersOf(s *telemetry.Snapshot, object telemetry.Object) Counters {
	counters := Counters{}
	for group := range telemetry.GroupCount {
		info := group.Info()
		for stat := info.First; info.Kind == object.Kind && stat < info.End; stat++ {
			if value, ok := s.Value(object, stat); ok {
				counters[stat.Info().Name] = value
			}
		}
	}
	return counters
}

// Rates are a port's traffic in the latest poll. Utilisation runs from 0 to 1.
type Rates struct {
	RxBits        telemetry.Gauge `json:"rx-bits-per-second,omitzero"`
	TxBits        telemetry.Gauge `json:"tx-bits-per-second,omitzero"`
	RxUtilisation telemetry.Gauge `json:"rx-utilisation,omitzero"`
	TxUtilisation telemetry.Gauge `json:"tx-utilisation,omitzero"`
	PreFECBER     telemetry.Gauge `json:"pre-fec-ber,omitzero"`
}

func ratesOf(s *telemetry.Snapshot, port *telemetry.Port) Rates {
	return Rates{
		RxBits: s.Rate(port.Object, telemetry.RxBytes).Times(8), TxBits: s.Rate(port.Object, telemetry.TxBytes).Times(8),
		RxUtilisation: s.Utilisation(port, telemetry.RxBytes), TxUtilisation: s.Utilisation(port, telemetry.TxBytes),
		PreFECBER: s.PreFECBER(port),
	}
}

// Lossless is one lossless priority of a port in the latest polls.
type Lossless struct {
	Priority int             `json:"priority"`
	PFCRx    telemetry.Gauge `json:"pfc-rx-per-second,omitzero"`
	PFCTx    telemetry.Gauge `json:"pfc-tx-per-second,omitzero"`
	Paused   telemetry.Gauge `json:"paused-ratio,omitzero"`
	Marks    telemetry.Gauge `json:"ecn-marks-per-second,omitzero"`
	Stormed  bool            `json:"stormed,omitempty"`
}

func losslessOf(s *telemetry.Snapshot, port *telemetry.Port) []Lossless {
	var all []Lossless
	for priority := range port.Lossless.All() {
		l := Lossless{
			Priority: priority, Paused: s.Paused(port, priority),
			PFCRx: s.Rate(port.Object, telemetry.PFCRx.For(priority)), PFCTx: s.Rate(port.Object, telemetry.PFCTx.For(priority)),
		}
		if queue := port.Queue(priority); queue != nil {
			stormed, _ := s.Value(queue.Object, telemetry.WatchdogStormed)
			l.Marks, l.Stormed = s.Rate(queue.Object, telemetry.ECNMarkedPackets), stormed == 1
		}
		all = append(all, l)
	}
	return all
}

// PortList is "show ports".
type PortList struct {
	Freshness
	Ports []Port `json:"ports"`
}

// Port is one row of "show ports".
type Port struct {
	Name        string             `json:"name"`
	Alias       string             `json:"alias,omitempty"`
	Description string             `json:"description,omitempty"`
	Admin       string             `json:"admin-status,omitempty"`
	Oper        string             `json:"oper-status,omitempty"`
	Speed       int                `json:"speed,omitempty"` // Mb/s
	MTU         int                `json:"mtu,omitempty"`
	Flaps       telemetry.Gauge    `json:"flaps,omitzero"`
	Neighbor    telemetry.Neighbor `json:"neighbor,omitzero"`
	Rates
	Lossless []Lossless         `json:"lossless,omitempty"`
	Counters Counters           `json:"counters"` // with rx-packets and tx-packets
	Smoothed telemetry.Smoothed `json:"sonic-rates,omitzero"`
}

// Ports shows the named ports, or all.
func Ports(s *telemetry.Snapshot, names ...string) (PortList, error) {
	ports, err := choose(s, names)
	list := PortList{Freshness: FreshnessOf(s, telemetry.KindPort), Ports: []Port{}}
	for _, port := range ports {
		link, counters := s.Link(port), countersOf(s, port.Object)
		if packets, ok := s.Packets(port, telemetry.RxUnicast); ok {
			counters["rx-packets"] = packets
		}
		if packets, ok := s.Packets(port, telemetry.TxUnicast); ok {
			counters["tx-packets"] = packets
		}
		list.Ports = append(list.Ports, Port{
			Name: port.Name, Alias: link.Alias, Description: link.Description, Admin: link.Admin, Oper: link.Oper,
			Speed: link.Speed, MTU: link.MTU, Flaps: link.Flaps, Neighbor: s.Neighbors[port.Name],
			Rates: ratesOf(s, port), Lossless: losslessOf(s, port), Counters: counters, Smoothed: s.Smoothed[port.Name],
		})
	}
	return list, err
}

// BufferList is "show buffers".
type BufferList struct {
	Freshness
	Pools          []Pool   `json:"pools"`
	Queues         []Buffer `json:"queues"`
	PriorityGroups []Buffer `json:"priority-groups"`
}

// Pool is a shared buffer pool.
type Pool struct {
	Name     string   `json:"name"`
	Counters Counters `json:"counters"`
}

// Buffer is a queue or a priority group.
type Buffer struct {
	Port     string         `json:"port"`
	Index    int            `json:"index"`
	Type     string         `json:"type,omitempty"`
	Lossless bool           `json:"lossless"`
	ECN      *telemetry.ECN `json:"ecn,omitempty"`
	Counters Counters       `json:"counters"`
}

// Buffers shows all buffers of the named ports. Without names it leaves out lossy buffers that were never used.
func Buffers(s *telemetry.Snapshot, names ...string) (BufferList, error) {
	ports, err := choose(s, names)
	list := BufferList{
		Freshness: FreshnessOf(s, telemetry.KindQueue, telemetry.KindPriorityGroup, telemetry.KindPool),
		Pools:     []Pool{}, Queues: []Buffer{}, PriorityGroups: []Buffer{},
	}
	for _, pool := range s.Pools {
		list.Pools = append(list.Pools, Pool{Name: pool.Name, Counters: countersOf(s, pool.Object)})
	}
	add := func(to *[]Buffer, port *telemetry.Port, object telemetry.Object, b Buffer) {
		b.Port, b.Lossless, b.Counters = port.Name, port.Lossless.Has(b.Index), countersOf(s, object)
		shown := b.Lossless || len(names) > 0
		for _, value := range b.Counters {
			shown = shown || value > 0
		}
		if shown {
			*to = append(*to, b)
		}
	}
	for _, port := range ports {
		for _, queue := range port.Queues {
			add(&list.Queues, port, queue.Object, Buffer{Index: queue.Index, Type: queue.Type, ECN: queue.ECN})
		}
		for _, group := range port.PriorityGroups {
			add(&list.PriorityGroups, port, group.Object, Buffer{Index: group.Index})
		}
	}
	return list, err
}

// OpticList is "show optics".
type OpticList struct {
	Freshness
	Optics []Optic `json:"optics"`
}

// Optic is one port's cage.
type Optic struct {
	Port    string `json:"port"`
	Present bool   `json:"present"`
	telemetry.Optic
	PreFECBER telemetry.Gauge `json:"pre-fec-ber,omitzero"`
}

// Optics shows the cages of the named ports, or of all.
func Optics(s *telemetry.Snapshot, names ...string) (OpticList, error) {
	ports, err := choose(s, names)
	list := OpticList{Freshness: FreshnessOf(s), Optics: []Optic{}}
	for _, port := range ports {
		row := Optic{Port: port.Name, PreFECBER: s.PreFECBER(port)}
		if optic := s.Optics[port.Name]; optic != nil {
			row.Present, row.Optic = true, *optic
		}
		list.Optics = append(list.Optics, row)
	}
	return list, err
}

// Live is what Top needs of a monitor.
type Live interface {
	Snapshot() *telemetry.Snapshot
	Alarms() explain.Alarms
	Trend(port string, polls int) explain.Trend
}

// Screen is one frame of "top".
type Screen struct {
	Freshness
	Hostname   string          `json:"hostname,omitempty"`
	Health     int             `json:"health"`
	Alarms     []explain.Alarm `json:"alarms"`
	Host       telemetry.Host  `json:"host"`
	PortsUp    int             `json:"ports-up"`
	PortsTotal int             `json:"ports-total"`
	Ports      []Row           `json:"ports"`
}

// Row is one port of "top".
type Row struct {
	Name     string `json:"name"`
	Oper     string `json:"oper-status,omitempty"`
	Speed    int    `json:"speed,omitempty"`
	Neighbor string `json:"neighbor,omitempty"`
	Alarmed  bool   `json:"alarmed,omitempty"`
	Rates
	Lossless []Lossless    `json:"lossless,omitempty"`
	Trend    explain.Trend `json:"trend"`
}

// Top shows at most rows ports, those with alarms first and then the busiest, each with its latest polls.
func Top(live Live, rows, polls int) Screen {
	s, alarms := live.Snapshot(), live.Alarms()
	screen := Screen{
		Freshness: FreshnessOf(s, telemetry.KindPort, telemetry.KindQueue), Hostname: s.Hostname,
		Health: alarms.Health().Score, Alarms: alarms.Active, Host: s.Host, PortsTotal: len(s.Ports), Ports: []Row{},
	}
	for i := range s.Ports {
		port := &s.Ports[i]
		link := s.Link(port)
		if link.Up() {
			screen.PortsUp++
		}
		screen.Ports = append(screen.Ports, Row{
			Name: port.Name, Oper: link.Oper, Speed: link.Speed, Neighbor: s.Neighbors[port.Name].System, Rates: ratesOf(s, port),
			Alarmed: slices.ContainsFunc(alarms.Active, func(a explain.Alarm) bool { return a.Resource == port.Name }),
		})
	}
	slices.SortStableFunc(screen.Ports, func(a, b Row) int {
		switch {
		case a.Alarmed && b.Alarmed:
			return 0
		case a.Alarmed:
			return -1
		case b.Alarmed:
			return 1
		}
		return cmp.Compare(max(b.RxBits.Value, b.TxBits.Value), max(a.RxBits.Value, a.TxBits.Value))
	})
	screen.Ports = screen.Ports[:min(max(rows, 0), len(screen.Ports))]
	for i := range screen.Ports {
		row := &screen.Ports[i]
		row.Lossless, row.Trend = losslessOf(s, s.ByName[row.Name]), live.Trend(row.Name, polls)
	}
	return screen
}
