// Package state builds the "state" object of the uCentral protocol.
package state

import (
	"bytes"
	"compress/zlib"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/explain"
	"ucentral-agent/telemetry"
)

// budget bounds the compressed object. In base64 that is 200,000 bytes, of the 256,000 that older gateways take.
const budget = 150_000

// Options add what the snapshot does not know.
type Options struct {
	// Uplinks are the ports listed under "upstream". When nil, they are those that multipath routes use.
	Uplinks []string
	// Sample is the last part to be left out.
	Sample *api.Sample
	// Extra is merged into third-party.fabric.
	Extra map[string]any
}

type document struct {
	Version    int                       `json:"version"`
	Unit       unit                      `json:"unit"`
	Links      sides[*link]              `json:"link-state"`
	Peers      sides[[]peer]             `json:"lldp-peers,omitzero"`
	ThirdParty map[string]map[string]any `json:"third-party"`
}

type sides[T any] struct {
	Upstream   map[string]T `json:"upstream,omitempty"`
	Downstream map[string]T `json:"downstream,omitempty"`
}

func (s *sides[T]) put(upstream bool, port string, value T) {
	side := &s.Downstream
	if upstream {
		side = &s.Upstream
	}
	if *side == nil {
		*side = map[string]T{}
	}
	(*side)[port] = value
}

type unit struct {
	LocalTime   int64           `json:"localtime,omitempty"`
	Uptime      telemetry.Gauge `json:"uptime,omitzero"`
	Load        []float64       `json:"load,omitempty"`
	CPULoad     []float64       `json:"cpu_load,omitempty"`
	Memory      memory          `json:"memory,omitzero"`
	Temperature []float64       `json:"temperature,omitempty"`
}

type memory struct {
	Total    telemetry.Gauge `json:"total,omitzero"`
	Free     telemetry.Gauge `json:"free,omitzero"`
	Cached   telemetry.Gauge `json:"cached,omitzero"`
	Buffered telemetry.Gauge `json:"buffered,omitzero"`
}

type link struct {
	Carrier     *bool        `json:"carrier,omitempty"`
	Speed       int          `json:"speed,omitempty"`
	Duplex      string       `json:"duplex,omitempty"`
	Counters    linkCounters `json:"counters,omitzero"`
	Transceiver *transceiver `json:"transceiver-info,omitempty"`
}

type linkCounters struct {
	RxBytes   *uint64 `json:"rx_bytes,omitempty"`
	RxPackets *uint64 `json:"rx_packets,omitempty"`
	RxErrors  *uint64 `json:"rx_error,omitempty"`
	RxDropped *uint64 `json:"rx_dropped,omitempty"`
	TxBytes   *uint64 `json:"tx_bytes,omitempty"`
	TxPackets *uint64 `json:"tx_packets,omitempty"`
	TxErrors  *uint64 `json:"tx_error,omitempty"`
	TxDropped *uint64 `json:"tx_dropped,omitempty"`
	Multicast *uint64 `json:"multicast,omitempty"`
}

type transceiver struct {
	Vendor      string          `json:"vendor-name,omitempty"`
	FormFactor  string          `json:"form-factor,omitempty"`
	Model       string          `json:"part-number,omitempty"`
	Serial      string          `json:"serial-number,omitempty"`
	Revision    string          `json:"revision,omitempty"`
	Temperature telemetry.Gauge `json:"temperature,omitzero"`
	TxPower     telemetry.Gauge `json:"tx-optical-power,omitzero"`
	RxPower     telemetry.Gauge `json:"rx-optical-power,omitzero"`
}

type peer struct {
	MAC         string     `json:"mac,omitempty"`
	Port        string     `json:"port"`
	Description string     `json:"description,omitempty"`
	Addresses   []string   `json:"management_ips,omitempty"`
	Remote      remotePort `json:"lldp-remote-port-info,omitzero"`
}

type remotePort struct {
	ID     string `json:"lldp-remote-port-id,omitempty"`
	System string `json:"lldp-remote-sys-name,omitempty"`
}

// Build returns the state object. Should it not fit in a frame even when compressed, parts are
// left out, the least needed first, and third-party.fabric.omitted names them.
func Build(s *telemetry.Snapshot, alarms explain.Alarms, options Options) (json.RawMessage, error) {
	fabric := fabricOf(s, alarms)
	maps.Copy(fabric, options.Extra)
	if options.Sample != nil {
		fabric["sample"] = options.Sample
	}
	d := document{Version: 1, Unit: unitOf(s), ThirdParty: map[string]map[string]any{"fabric": fabric}}
	uplinks := uplinksOf(s, options.Uplinks)
	for i := range s.Ports {
		port := &s.Ports[i]
		d.Links.put(uplinks[port.Name], port.Name, linkOf(s, port))
		if n, ok := s.Neighbors[port.Name]; ok {
			d.Peers.put(uplinks[port.Name], port.Name, []peer{{
				MAC: n.ChassisID, Port: port.Name, Description: n.Description, Addresses: n.Addresses, Remote: remotePort{n.PortID, n.System},
			}})
		}
	}
	var omitted []string
	for _, part := range []string{"ecmp", "lldp-peers", "ports", "link-state", "sample", ""} {
		text, err := json.Marshal(d)
		if err != nil || fits(text) {
			return text, err
		}
		switch part {
		case "lldp-peers":
			d.Peers = sides[[]peer]{}
		case "link-state":
			d.Links = sides[*link]{}
		default:
			delete(fabric, part)
		}
		omitted = append(omitted, part)
		fabric["omitted"] = omitted
	}
	return nil, fmt.Errorf("the state exceeds %d compressed bytes even without its ports", budget)
}

func fits(text []byte) bool {
	if len(text) <= budget {
		return true
	}
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write(text) // writing to memory cannot fail
	_ = w.Close()
	return packed.Len() <= budget
}

func uplinksOf(s *telemetry.Snapshot, given []string) map[string]bool {
	uplinks := map[string]bool{}
	for _, name := range given {
		uplinks[name] = true
	}
	if given == nil {
		for _, group := range s.Routing.Groups {
			for _, hop := range group.Members {
				uplinks[hop.Interface] = true
			}
		}
	}
	return uplinks
}

func unitOf(s *telemetry.Snapshot) unit {
	h := s.Host
	u := unit{Uptime: h.Uptime, Load: h.Load, Memory: memory{h.MemoryTotal, h.MemoryFree, h.MemoryCached, h.MemoryBuffered}}
	u.Uptime.Value = math.Floor(u.Uptime.Value)
	if !s.At.IsZero() {
		u.LocalTime = s.At.Unix()
	}
	for _, busy := range h.CPU {
		u.CPULoad = append(u.CPULoad, math.Round(100*busy))
	}
	var readings []float64
	var sum float64
	for _, sensor := range s.Chassis.Sensors {
		if sensor.Temperature.Valid {
			readings, sum = append(readings, sensor.Temperature.Value), sum+sensor.Temperature.Value
		}
	}
	if len(readings) > 0 {
		u.Temperature = []float64{math.Round(10*sum/float64(len(readings))) / 10, slices.Max(readings)}
	}
	return u
}

func present(value uint64, ok bool) *uint64 {
	if !ok {
		return nil
	}
	return new(value)
}

func linkOf(s *telemetry.Snapshot, port *telemetry.Port) *link {
	count := func(stat telemetry.Stat) *uint64 { return present(s.Value(port.Object, stat)) }
	state := s.Link(port)
	l := &link{Speed: state.Speed, Counters: linkCounters{
		RxBytes: count(telemetry.RxBytes), RxPackets: present(s.Packets(port, telemetry.RxUnicast)),
		RxErrors: count(telemetry.RxErrors), RxDropped: count(telemetry.RxDiscards),
		TxBytes: count(telemetry.TxBytes), TxPackets: present(s.Packets(port, telemetry.TxUnicast)),
		TxErrors: count(telemetry.TxErrors), TxDropped: count(telemetry.TxDiscards),
		Multicast: count(telemetry.RxMulticast),
	}}
	if state.Oper != "" {
		l.Carrier = new(state.Up())
	}
	if state.Up() && state.Speed >= 10_000 {
		l.Duplex = "full" // Ethernet has no half duplex from 10 Gb/s on
	}
	if optic := s.Optics[port.Name]; optic != nil {
		t := &transceiver{
			Vendor: optic.Vendor, FormFactor: optic.Type, Model: optic.Model, Serial: optic.Serial, Revision: optic.Revision,
			Temperature: brief(optic.Temperature),
		}
		for _, lane := range optic.Lanes {
			t.RxPower, t.TxPower = weaker(t.RxPower, lane.RxPower), weaker(t.TxPower, lane.TxPower)
		}
		l.Transceiver = t
	}
	return l
}

// weaker finds the weakest lit lane, since the schema has room for one.
func weaker(weakest, lane telemetry.Gauge) telemetry.Gauge {
	if lane.AtLeast(telemetry.UnlitDBm) && !weakest.Below(lane.Value) {
		return brief(lane)
	}
	return weakest
}
