package web

import (
	"math"
	"strings"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/telemetry"
)

// figures is what the map can be coloured by. One that no switch reports is absent.
type figures struct {
	Load   telemetry.Gauge `json:"load,omitzero"`
	Pauses telemetry.Gauge `json:"pauses,omitzero"`
	// Errors counts damaged frames and lossless drops, in packets a second.
	Errors telemetry.Gauge `json:"errors,omitzero"`
}

// include takes in a port, in both directions. Each figure is the worst of those included.
func (f *figures) include(port *api.PortSample) {
	raise(&f.Load, port.Rx, port.Tx)
	raise(&f.Pauses, port.Paused, port.Pausing)
	raise(&f.Errors, port.Errors, port.LosslessDrops)
}

func raise(worst *telemetry.Gauge, values ...telemetry.Gauge) {
	for _, value := range values {
		if value.Finite() && !worst.AtLeast(value.Value) {
			*worst = telemetry.Known(math.Round(value.Value*1000) / 1000)
		}
	}
}

// link is a cable, from one of its devices.
type link struct {
	Device   string `json:"device"`
	Port     string `json:"port"`
	Peer     string `json:"peer"`
	PeerPort string `json:"peer-port"`
	State    string `json:"state"`
	figures
}

func (v *view) link(near, far fabric.End) link {
	l := link{Device: near.Device.Name, Port: near.Port, Peer: far.Device.Name, PeerPort: far.Port, State: api.PortUnknown}
	for _, port := range []*api.PortSample{v.port(near), v.port(far)} {
		if port == nil {
			continue
		}
		l.include(port)
		if stateRank[port.State] > stateRank[l.State] {
			l.State = port.State
		}
	}
	return l
}

// stateRank says which end speaks for a link. A port that is shut explains why the other is down.
var stateRank = map[string]int{api.PortUp: 1, api.PortDown: 2, api.PortShut: 3}

// sample returns nil for a server, and for a switch that is unseen.
func (v *view) sample(device *fabric.Device) *api.Sample {
	if device.Role == fabric.Server || v.picture.WhyUnseen(device) != "" {
		return nil
	}
	return v.picture.Samples[device]
}

// port finds an end of a cable, which the plan may call by its alias.
func (v *view) port(end fabric.End) *api.PortSample {
	sample := v.sample(end.Device)
	if sample == nil {
		return nil
	}
	var aliased *api.PortSample
	for i := range sample.Ports {
		port := &sample.Ports[i]
		if strings.EqualFold(port.Name, end.Port) {
			return port
		}
		if strings.EqualFold(port.Alias, end.Port) {
			aliased = port
		}
	}
	return aliased
}
