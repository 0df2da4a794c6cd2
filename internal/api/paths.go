package api

import (
	"time"

	"ucentral-agent/bgp"
	"ucentral-agent/telemetry"
)

// PathsView is the switch's paths.
type PathsView struct {
	// Mode is ecmp, static or adaptive, and State is none, confirmed, pending or failed.
	Mode   string `json:"mode"`
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
	// Pinned says that the groups carry only what has no pinned route.
	Pinned bool `json:"pinned,omitempty"`
	// LocalWeights says that FRR can weight this switch's own ports.
	LocalWeights bool                 `json:"local-weights"`
	BMP          *StationView         `json:"bmp,omitempty"`
	Drained      bgp.Drain            `json:"drained"`
	Quarantined  map[string]time.Time `json:"quarantined,omitempty"`
	Groups       []GroupView          `json:"groups"`
	Links        []LinkView           `json:"links"`
	// Changes are this switch's own, oldest first.
	Changes []WeightChange `json:"changes"`
}

// StationView is the BMP station.
type StationView struct {
	Connected bool   `json:"connected"`
	Problem   string `json:"problem,omitempty"`
	Heard
}

// Heard counts what the BMP station has been told.
type Heard struct {
	PeerUps   int `json:"peer-ups"`
	PeerDowns int `json:"peer-downs"`
	Announced int `json:"routes-announced"`
	Withdrawn int `json:"routes-withdrawn"`
}

// GroupView is an ECMP group of APPL_DB.
type GroupView struct {
	Routes     []string      `json:"routes"`
	ARS        bool          `json:"ars,omitempty"`
	Members    []MemberView  `json:"members"`
	LastChange *WeightChange `json:"last-change,omitempty"`
}

// MemberView is one path of a group. Its load is the whole port's, as a share of its speed.
type MemberView struct {
	Port   string          `json:"port"`
	Weight int             `json:"weight"`
	Share  float64         `json:"share"`
	Load   telemetry.Gauge `json:"load,omitzero"`
}

// LinkView is what this switch makes of one port.
type LinkView struct {
	Port       string         `json:"port"`
	Speed      int            `json:"speed"`
	InService  bool           `json:"in-service"`
	Advertised int            `json:"advertised"`
	Behind     map[uint32]int `json:"advertised-by-as,omitempty"`
	Out        LaneView       `json:"out"`
	In         LaneView       `json:"in"`
}

// LaneView is one direction of a link. The queue is absent without fresh telemetry.
type LaneView struct {
	Level      int             `json:"level"`
	QueueBytes telemetry.Gauge `json:"queue-bytes,omitzero"`
}

// WeightChange is a change of weights, and why it was made.
type WeightChange struct {
	Time   time.Time `json:"time"`
	Cause  string    `json:"cause"`
	Reason string    `json:"reason"`
}
