package gnmi

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"ucentral-agent/telemetry"
)

const sweptAt, polledAt = 2000, 1990 // Unix seconds

// testSwitch has a value for every leaf. Ports have queues and priority groups 0 to 7, and each counter holds
// 1000 times its row plus its stat's number.
func testSwitch(portCount int) *snapshot {
	known := telemetry.Known
	limits := telemetry.Limits{LowAlarm: known(-9), LowWarning: known(-7), HighWarning: known(3), HighAlarm: known(5)}
	s := &snapshot{
		At:        time.Unix(sweptAt, 0),
		Inventory: &telemetry.Inventory{Hostname: "leaf-1", Pools: []telemetry.Pool{{Object: telemetry.Object{Kind: telemetry.KindPool}, Name: "lossless"}}},
		Optics: map[string]*telemetry.Optic{"Ethernet0": {
			Vendor: "vendor", Model: "model", Serial: "serial", Revision: "A", Temperature: known(41.26), Voltage: known(3.3),
			Lanes: []telemetry.OpticLane{
				{Number: 1, RxPower: known(-2.346), TxPower: known(1), TxBias: known(7.5)},
				{Number: 2, RxPower: known(math.Inf(-1)), NoLight: true},
			},
			Limits: telemetry.OpticsLimits{Temperature: limits, Voltage: limits, RxPower: limits, TxPower: limits, TxBias: limits},
		}},
		Neighbors: map[string]telemetry.Neighbor{"Ethernet0": {System: "spine\xff1", Description: "d", ChassisID: "c", PortID: "p", PortDescription: "pd"}},
		Chassis: telemetry.Chassis{
			Fans:    []telemetry.Fan{{Name: "fan1", Condition: telemetry.Failed, Speed: known(0)}},
			PSUs:    []telemetry.PSU{{Name: "PSU 1", Condition: telemetry.Working, Voltage: known(12), Current: known(10), Power: known(120), Temperature: known(30)}},
			Sensors: []telemetry.Sensor{{Name: "ASIC", Temperature: known(60)}},
		},
		Services: []telemetry.Service{{Name: "swss", Up: true}},
		Routing: telemetry.Routing{Groups: []telemetry.ECMPGroup{{
			Example: "10.2.0.0/24", Routes: 3, Members: []telemetry.NextHop{{Interface: "Ethernet0", Address: "fe80::1", Weight: 4}},
		}}},
		BGP: []telemetry.BGPSession{
			{Neighbor: "Ethernet0", ASN: 4200000001, State: "Established", Established: true, Prefixes: known(6)},
			{Neighbor: "10.0.0.1", ASN: 65001, State: "Active"},
		},
		PTP: &telemetry.PTP{
			Role: "boundary", Profile: "default", Timestamping: "hardware", Identity: "020000.fffe.000011", Grandmaster: "020000.fffe.000001",
			Steps: known(1), Offset: known(-7), PathDelay: known(210), Ports: []telemetry.PTPPort{{Name: "Ethernet0", State: "SLAVE"}},
		},
		Host: telemetry.Host{CPU: []float64{0.25, 0.5}, MemoryTotal: known(8e9), MemoryFree: known(1e9), MemoryAvailable: known(4e9)},
	}
	for n := range portCount {
		port := telemetry.Port{Object: telemetry.Object{Kind: telemetry.KindPort, Row: n}, Name: fmt.Sprint("Ethernet", 8*n), Lossless: 1 << 3}
		for index := range 8 {
			port.Queues = append(port.Queues, telemetry.Queue{Object: telemetry.Object{Kind: telemetry.KindQueue, Row: 8*n + index}, Index: index, Type: "unicast"})
			port.PriorityGroups = append(port.PriorityGroups, telemetry.PriorityGroup{Object: telemetry.Object{Kind: telemetry.KindPriorityGroup, Row: 8*n + index}, Index: index})
		}
		port.Queues[6].CNP = true
		port.Queues[3].ECN = &telemetry.ECN{Min: 100, Max: 900}
		s.Ports = append(s.Ports, port)
		s.Links = append(s.Links, telemetry.Link{Description: "uplink", Admin: "up", Oper: "up", Speed: 400_000, Lanes: 8, MTU: 9100, Flaps: known(2)})
	}
	for group := range telemetry.FirstDetail {
		info, table := group.Info(), &s.Tables[group]
		for row := range 8 * portCount {
			for stat := info.First; stat < info.End; stat++ {
				table.Values = append(table.Values, cell(row, stat))
			}
		}
		table.At, table.Window, table.Previous = time.Unix(polledAt, 0), time.Second, make([]uint64, len(table.Values))
	}
	return s
}

func cell(row int, stat telemetry.Stat) uint64 { return uint64(1000*row + int(stat)) }

func setFirstRow(s *snapshot, stat telemetry.Stat, to uint64) {
	info, table := stat.Group().Info(), &s.Tables[stat.Group()]
	table.Values = slices.Clone(table.Values)
	table.Values[stat-info.First] = to
}

// testSource hands out the snapshots that a test publishes.
type testSource struct {
	mu      sync.Mutex
	latest  *snapshot
	changed chan struct{}
}

func newSource() *testSource { return &testSource{latest: &snapshot{}, changed: make(chan struct{})} }

func sourceOf(s *snapshot) *testSource {
	source := newSource()
	source.publish(s)
	return source
}

func (t *testSource) publish(s *snapshot) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.Seq, t.latest = t.latest.Seq+1, s
	close(t.changed)
	t.changed = make(chan struct{})
}

// change publishes an edited copy of the latest snapshot.
func (t *testSource) change(edit func(*snapshot)) {
	next := *t.Snapshot()
	next.Links = slices.Clone(next.Links)
	edit(&next)
	t.publish(&next)
}

func (t *testSource) Snapshot() *snapshot {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.latest
}

func (t *testSource) Next(ctx context.Context, after uint64) (*snapshot, error) {
	for {
		t.mu.Lock()
		latest, changed := t.latest, t.changed
		t.mu.Unlock()
		if latest.Seq > after {
			return latest, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
