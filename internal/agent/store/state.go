package store

import (
	"time"

	"ucentral-agent/internal/agent/document"
	"ucentral-agent/internal/bgp"
	"ucentral-agent/internal/configdb"
)

// Intent is a document, the rows that it wants, and what those rows held before.
// The zero Intent wants and owns nothing.
type Intent struct {
	Document    string               `json:"document"`
	Translation document.Translation `json:"translation"`
	Inputs      Inputs               `json:"inputs"`
	Owned       configdb.Ownership   `json:"owned"`
}

// Inputs is what an intent was translated from. It is translated again only when they change,
// so a newer agent leaves the rows as they are.
type Inputs struct {
	Agent string `json:"agent"`
	Image string `json:"image"`
	// Ports is a hash of the ports and their speeds.
	Ports string `json:"ports"`
	// Lanes tells a port from the one of the same name that a breakout makes.
	Lanes      map[string]string `json:"lanes"`
	Cages      []int             `json:"cages"`
	ARSCapable bool              `json:"ars-capable"`
	Learned    configdb.Learned  `json:"learned"`
	// FEC is the mode that each port without a fec field was in before the agent, where the switch reported it.
	FEC map[string]string `json:"fec,omitempty"`
	// Capabilities is the ASIC's row of them.
	Capabilities configdb.Fields `json:"capabilities,omitempty"`
	FRR          [3]int          `json:"frr,omitzero"`
	Drain        bgp.Drain       `json:"drain,omitzero"`
	Timing       configdb.Timing `json:"timing,omitzero"`
}

// State is the committed configuration.
type State struct {
	Revision int    `json:"revision"`
	Intent   Intent `json:"intent"`
	// ControllerUUID and ControllerHash are of the last document that the controller pushed.
	ControllerUUID uint64 `json:"controller-uuid"`
	ControllerHash string `json:"controller-hash"`
	// Unconfirmed is set from `apply --confirm` until `confirm`.
	Unconfirmed *Unconfirmed `json:"unconfirmed,omitempty"`
	// Kept is the hand edits that the change to this state leaves in place, and that undoing it must leave too.
	Kept []configdb.Edit `json:"kept,omitempty"`
	// Down is the ports that were down before that change, and so were not shut during it.
	Down []string `json:"down,omitempty"`
}

// Unconfirmed is what to go back to, and when.
type Unconfirmed struct {
	Deadline time.Time `json:"deadline"`
	Previous Intent    `json:"previous"`
}

// Notes is what the agent remembers apart from the configuration.
type Notes struct {
	HoldUntil  time.Time    `json:"hold-until,omitzero"`
	RolledBack []RolledBack `json:"rolled-back,omitempty"`
	BGP        BGPUnit      `json:"bgp"`
	// Shut is the rows that are shut down by hand.
	Shut []string `json:"shut,omitempty"`
	// Drain is the operator's. Quarantined has the ports that the agent has drained, and since when.
	Drain       bgp.Drain            `json:"drain,omitzero"`
	Quarantined map[string]time.Time `json:"quarantined,omitempty"`
}

// RolledBack is a document that failed its probation, and is refused until it is retried.
type RolledBack struct {
	Hash  string    `json:"hash"`
	Time  time.Time `json:"time"`
	Cause string    `json:"cause"`
	// Unjudged is set while the document is on probation, and stays if the agent does not live to see the end.
	Unjudged bool `json:"unjudged,omitempty"`
}

// BGPUnit is what is known of the bgp container, which reads its mode only when it starts.
type BGPUnit struct {
	Mode string `json:"mode,omitempty"`
	// Started is systemd's time of the start that Mode belongs to.
	Started time.Time `json:"started,omitzero"`
	// Starts are the latest starts, which systemd limits.
	Starts []time.Time `json:"starts,omitempty"`
	// Owed says that the agent has begun to change the mode, and bgp has not started since.
	Owed bool `json:"owed,omitempty"`
}
