package api

import (
	"slices"
	"time"

	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/planes"
	"ucentral-agent/telemetry"
)

// The spans of a sample.
const (
	// SampleSpan is the time over which its rates are averaged.
	SampleSpan = 5 * time.Second
	// SustainedSpan is that of the sustained load. It takes in several of a job's bursts and rests.
	SustainedSpan = 12 * time.Second
	// CountWindow is the time from one window of packet counts to the next. They begin at its multiples on the switch's
	// clock, so that the two ends of a link count over the same time. A packet's weight in a window rises from 0 to 1 for
	// this long, and then falls for as long while the next window's rises. With sharp edges, the ends would disagree on
	// the whole of a burst that came between their polls.
	CountWindow = 5 * time.Second
	// CountWindows is how many of them it has at most.
	CountWindows = 5
)

// Sample is what a switch adds to the picture of the whole fabric. It is part of each state that the controller gets.
type Sample struct {
	// Time is when the port counters were last polled.
	Time time.Time `json:"time"`
	// Stale says why the counters cannot be believed, or is "".
	Stale string `json:"stale,omitempty"`
	// WindowsEnd is the end of the last whole window of counts.
	WindowsEnd time.Time    `json:"windows-end,omitzero"`
	Ports      []PortSample `json:"ports"`
}

// The states of a port.
const (
	PortUp      = "up"
	PortDown    = "down"
	PortShut    = "shut"
	PortUnknown = "unknown"
)

// PortSample is one port. A figure that the switch does not count is absent.
type PortSample struct {
	Name  string `json:"name"`
	Alias string `json:"alias,omitempty"`
	// Speed is in Mb/s.
	Speed int `json:"speed,omitempty"`
	// State is up, down, shut or unknown.
	State string `json:"state"`
	// Flaps counts the changes of state in the last minute.
	Flaps int `json:"flaps,omitempty"`

	// Rx and Tx are shares of the speed. Lossy is the part of Tx that left from lossy queues.
	Rx    telemetry.Gauge `json:"rx,omitzero"`
	Tx    telemetry.Gauge `json:"tx,omitzero"`
	Lossy telemetry.Gauge `json:"lossy,omitzero"`
	// Sustained is Tx over SustainedSpan.
	Sustained telemetry.Gauge `json:"sustained,omitzero"`

	// Priority is the lossless priority that the next six are about: the one in most trouble, or else the busiest.
	Priority int `json:"priority,omitempty"`
	// Paused is the share of the time for which the neighbour pauses the port, and Pausing that for which the port pauses it.
	// Where they come from counts of PFC frames they are upper bounds.
	Paused  telemetry.Gauge `json:"paused,omitzero"`
	Pausing telemetry.Gauge `json:"pausing,omitzero"`
	// Untimed says that Paused, if it is more than zero, comes from such a count. Pausing always does.
	Untimed bool `json:"untimed,omitempty"`
	// Stormed says that the PFC watchdog is acting on the queue.
	Stormed bool `json:"stormed,omitempty"`
	// Queue is the egress queue's depth in bytes, and Marked the share of its packets that ECN marks.
	Queue  telemetry.Gauge `json:"queue,omitzero"`
	Marked telemetry.Gauge `json:"marked,omitzero"`

	// These are packets a second. Errors are frames that arrived damaged.
	LosslessDrops telemetry.Gauge `json:"lossless-drops,omitzero"`
	LossyDrops    telemetry.Gauge `json:"lossy-drops,omitzero"`
	Errors        telemetry.Gauge `json:"errors,omitzero"`

	// Sent and Received count the packets of each window, oldest first. Received includes those that were damaged or discarded.
	Sent     []uint64 `json:"sent,omitempty"`
	Received []uint64 `json:"received,omitempty"`
}

// Vitals is how a switch is doing as a whole.
type Vitals struct {
	// Health is the score, from 0 to 100.
	Health   int `json:"health"`
	Revision int `json:"revision"`
	// Sessions counts the BGP sessions that are meant to be up, and Established those of them that are.
	Sessions    int `json:"sessions"`
	Established int `json:"established"`
	// Alarms are the most urgent of those that stand and are not silenced.
	Alarms     []Alarm        `json:"alarms"`
	Placements []planes.Lease `json:"placements,omitempty"`
}

// NewVitals sums up a switch's alarms, without the silenced ones, and its sessions.
func NewVitals(revision int, alarms explain.Alarms, sessions []telemetry.BGPSession) Vitals {
	const maxAlarms = 64
	v := Vitals{Health: alarms.Health().Score, Revision: revision, Alarms: []Alarm{}}
	for _, session := range sessions {
		if session.Established {
			v.Established++
		}
		if session.Established || !session.Idle {
			v.Sessions++
		}
	}
	all := slices.Concat(alarms.Active, alarms.Faults)
	for _, a := range all[:min(len(all), maxAlarms)] {
		v.Alarms = append(v.Alarms, Alarm{Code: string(a.Code), Resource: a.Resource, Severity: string(a.Severity), Text: a.Summary, Since: a.Raised})
	}
	return v
}

// Reading is the answer to the operation sample: all that the picture of the fabric needs of a switch.
type Reading struct {
	Vitals
	Sample *Sample `json:"sample"`
}
