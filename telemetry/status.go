package telemetry

import "time"

// Link is the state of a port.
type Link struct {
	Alias       string
	Description string
	Admin       string // up or down; empty when unknown
	Oper        string // up or down; empty when unknown
	Speed       int    // Mb/s; 0 when unknown
	Lanes       int
	MTU         int
	Flaps       Gauge // SONiC's flap_count
	Transitions int   // changes between up and down since the agent started
}

// Up reports whether the link carries traffic.
func (l Link) Up() bool { return l.Oper == "up" }

// Share returns the part of the link's speed that a rate in bytes per second takes.
func (l Link) Share(bytesPerSecond Gauge) Gauge {
	if l.Speed == 0 {
		return Gauge{}
	}
	return bytesPerSecond.Times(8 / (float64(l.Speed) * 1e6))
}

// LinkEvent is a port going up or down.
type LinkEvent struct {
	At   time.Time `json:"time"`
	Port string    `json:"port"`
	Up   bool      `json:"up"`
}

// Optic is a plugged transceiver.
type Optic struct {
	Type        string       `json:"type,omitempty"`
	Vendor      string       `json:"vendor,omitempty"`
	Model       string       `json:"model,omitempty"`
	Serial      string       `json:"serial,omitempty"`
	Revision    string       `json:"revision,omitempty"`
	Temperature Gauge        `json:"temperature-celsius,omitzero"`
	Voltage     Gauge        `json:"voltage-volts,omitzero"`
	Lanes       []OpticLane  `json:"lanes,omitempty"`       // those of this port that report anything
	SharedFrom  string       `json:"module-port,omitempty"` // the first port of the module, if it serves several
	Limits      OpticsLimits `json:"limits,omitzero"`
}

// UnlitDBm is the power below which a lane is unused by a breakout, or its far end is off.
const UnlitDBm = -30

// OpticLane is one optical channel.
type OpticLane struct {
	Number  int   `json:"lane"` // from 1
	RxPower Gauge `json:"rx-power-dbm,omitzero"`
	TxPower Gauge `json:"tx-power-dbm,omitzero"`
	TxBias  Gauge `json:"tx-bias-ma,omitzero"`
	NoLight bool  `json:"no-light,omitempty"` // RxPower is -Inf
}

// OpticsLimits are a module's own thresholds, in the units of what they limit.
type OpticsLimits struct {
	Temperature Limits `json:"temperature-celsius,omitzero"`
	Voltage     Limits `json:"voltage-volts,omitzero"`
	RxPower     Limits `json:"rx-power-dbm,omitzero"`
	TxPower     Limits `json:"tx-power-dbm,omitzero"`
	TxBias      Limits `json:"tx-bias-ma,omitzero"`
}

// Limits are the four thresholds of one measurement.
type Limits struct {
	LowAlarm    Gauge `json:"low-alarm,omitzero"`
	LowWarning  Gauge `json:"low-warning,omitzero"`
	HighWarning Gauge `json:"high-warning,omitzero"`
	HighAlarm   Gauge `json:"high-alarm,omitzero"`
}

// Neighbor is what LLDP heard on a port. The neighbour chose these strings; they hold no control characters.
type Neighbor struct {
	System          string   `json:"system,omitempty"`
	Description     string   `json:"description,omitempty"`
	ChassisID       string   `json:"chassis-id,omitempty"`
	PortID          string   `json:"port-id,omitempty"`
	PortDescription string   `json:"port-description,omitempty"`
	Addresses       []string `json:"management-addresses,omitempty"`
}

// Smoothed holds the figures that SONiC itself derives for a port and prints in its own tools.
// Its rates lag and do not survive a reset.
type Smoothed struct {
	RxBytes       Gauge `json:"rx-bytes-per-second,omitzero"`
	TxBytes       Gauge `json:"tx-bytes-per-second,omitzero"`
	RxPackets     Gauge `json:"rx-packets-per-second,omitzero"`
	TxPackets     Gauge `json:"tx-packets-per-second,omitzero"`
	PreFECBER     Gauge `json:"pre-fec-ber,omitzero"`
	PreFECBERMax  Gauge `json:"pre-fec-ber-max,omitzero"`
	PostFECBER    Gauge `json:"post-fec-ber,omitzero"`
	FrameLoss     Gauge `json:"frame-loss-ratio,omitzero"`
	Predicted     Gauge `json:"predicted-frame-loss-ratio,omitzero"`
	PredictionFit Gauge `json:"prediction-r-squared,omitzero"`
	MaxSymbols    Gauge `json:"fec-max-symbol-errors,omitzero"` // in one codeword; -1 for none
}

// Chassis is the hardware around the ASIC.
type Chassis struct {
	Fans    []Fan    `json:"fans,omitempty"`
	PSUs    []PSU    `json:"psus,omitempty"`
	Sensors []Sensor `json:"temperatures,omitempty"`
}

// Condition is the state of a part: one of the constants, or empty when SONiC does not say.
type Condition string

// The conditions of a part.
const (
	Working Condition = "ok"
	Failed  Condition = "failed"
	Missing Condition = "absent"
)

// Fan is one rotor.
type Fan struct {
	Name      string    `json:"name"`
	Condition Condition `json:"condition,omitempty"`
	Speed     Gauge     `json:"speed-percent,omitzero"`
	Target    Gauge     `json:"target-percent,omitzero"`
}

// PSU is one power supply.
type PSU struct {
	Name        string    `json:"name"`
	Condition   Condition `json:"condition,omitempty"`
	Voltage     Gauge     `json:"voltage-volts,omitzero"`
	Current     Gauge     `json:"current-amperes,omitzero"`
	Power       Gauge     `json:"power-watts,omitzero"`
	Temperature Gauge     `json:"temperature-celsius,omitzero"`
}

// Sensor is one thermometer.
type Sensor struct {
	Name        string `json:"name"`
	Temperature Gauge  `json:"temperature-celsius,omitzero"`
	High        Gauge  `json:"high-celsius,omitzero"`
	Critical    Gauge  `json:"critical-celsius,omitzero"`
}

// Service is one of SONiC's services.
type Service struct {
	Name   string `json:"name"`
	Up     bool   `json:"up"`
	Reason string `json:"reason,omitempty"`
	// Skipped marks a service that is not meant to run on this switch.
	Skipped bool `json:"skipped,omitempty"`
}

// Host is the switch's own computer. Memory is in bytes.
type Host struct {
	Uptime          Gauge     `json:"uptime-seconds,omitzero"`
	Load            []float64 `json:"load,omitempty"`     // over 1, 5 and 15 minutes
	CPU             []float64 `json:"cpu-busy,omitempty"` // from 0 to 1: all cores together, then each
	MemoryTotal     Gauge     `json:"memory-total-bytes,omitzero"`
	MemoryFree      Gauge     `json:"memory-free-bytes,omitzero"`
	MemoryAvailable Gauge     `json:"memory-available-bytes,omitzero"`
	MemoryCached    Gauge     `json:"memory-cached-bytes,omitzero"`
	MemoryBuffered  Gauge     `json:"memory-buffered-bytes,omitzero"`
}

// Routing lists the multipath groups that the routing stack asked for.
type Routing struct {
	Groups    []ECMPGroup `json:"groups,omitempty"`
	Truncated bool        `json:"truncated,omitempty"` // there are more routes than were read
}

// ECMPGroup is a set of weighted next hops, with the routes that use it.
type ECMPGroup struct {
	Members []NextHop `json:"members"`
	Routes  int       `json:"routes"`
	Example string    `json:"example-route"`
}

// NextHop is one path of a group.
type NextHop struct {
	Interface string `json:"interface"`
	Address   string `json:"address,omitempty"`
	Weight    int    `json:"weight"`
}

// BGPSession is the state of one peering.
type BGPSession struct {
	Neighbor    string `json:"neighbor"` // an address, or the port of an unnumbered session
	ASN         uint32 `json:"asn,omitempty"`
	State       string `json:"state,omitempty"`
	Established bool   `json:"established"`
	// Idle marks a session that is not meant to be up.
	Idle     bool  `json:"idle,omitempty"`
	Prefixes Gauge `json:"prefixes-received,omitzero"`
}

// Change is a change of configuration.
type Change struct {
	At      time.Time `json:"time"`
	Summary string    `json:"summary"`
}
