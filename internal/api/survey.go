package api

import (
	"encoding/json"
	"net/netip"
	"time"

	"ucentral-agent/roce"
)

// Survey is what ucentral-fabric needs to know of a switch in order to check its cables, audit it and judge a rollout.
type Survey struct {
	Hostname string `json:"hostname"`
	MAC      string `json:"mac"`
	// Chassis is the id by which its neighbours hear it in LLDP.
	Chassis string `json:"chassis"`
	Image   string `json:"image"`
	Status  Status `json:"status"`
	// Rollout is the mark of the running revision, and Committed its time.
	Rollout   string    `json:"rollout,omitempty"`
	Committed time.Time `json:"committed,omitzero"`
	// Unfinished is the rollout that has begun here and not ended.
	Unfinished string `json:"unfinished,omitempty"`
	// Edited says that hand edits are in place.
	Edited bool `json:"edited,omitempty"`
	// Drained is about the whole switch. DrainedFor is the rollout that has drained it, or "" if an operator has.
	Drained    bool   `json:"drained,omitempty"`
	DrainedFor string `json:"drained-for,omitempty"`
	// Installing says that an image is being installed, and InstallFailure why the last one was not.
	Installing     bool   `json:"installing,omitempty"`
	InstallFailure string `json:"install-failure,omitempty"`

	// Alarms leaves out those that are silenced.
	Alarms   []Alarm         `json:"alarms"`
	Ports    []PortSurvey    `json:"ports"`
	Sessions []SessionSurvey `json:"sessions"`
	// Routes are BGP's in the ASIC, and Own the prefixes that the switch is to advertise.
	Routes []RouteGroup   `json:"routes"`
	Own    []netip.Prefix `json:"own"`
	Breaks []roce.Break   `json:"lossless-breaks,omitempty"`
	// Unknown says what could not be looked at.
	Unknown []string `json:"unknown,omitempty"`
}

// PortSurvey is one port, as it runs.
type PortSurvey struct {
	Name  string `json:"name"`
	Alias string `json:"alias,omitempty"`
	// Number is that on the front panel.
	Number int    `json:"number"`
	Up     bool   `json:"up,omitempty"`
	Speed  int    `json:"speed"`
	MTU    int    `json:"mtu"`
	FEC    string `json:"fec,omitempty"`
	// CableLength is the one that its headroom is for.
	CableLength string `json:"cable-length,omitempty"`
	// Lossless has, for each priority with PFC, the DSCPs that it pauses and is paused for. Bit n stands for DSCP n.
	Lossless map[int]uint64 `json:"lossless,omitempty"`
	// Marking has those of the priorities whose queue marks ECN.
	Marking   []int     `json:"ecn,omitempty"`
	Neighbour Neighbour `json:"neighbour,omitzero"`
}

// Neighbour is what LLDP has heard on a port. The far end chose these strings.
type Neighbour struct {
	Chassis         string `json:"chassis,omitempty"`
	System          string `json:"system,omitempty"`
	PortID          string `json:"port-id,omitempty"`
	PortDescription string `json:"port-description,omitempty"`
}

// SessionSurvey is one BGP session of CONFIG_DB.
type SessionSurvey struct {
	// Name is its port, or its neighbour's address. Link is the port, LAG or VLAN that it runs on.
	Name string `json:"name"`
	Link string `json:"link,omitempty"`
	Up   bool   `json:"up,omitempty"`
	// Wanted says that the running document asks for it.
	Wanted bool `json:"wanted,omitempty"`
}

// RouteGroup is the addresses that some ports lead to. Prefixes that adjoin are joined.
type RouteGroup struct {
	Ports    []string       `json:"ports"`
	Prefixes []netip.Prefix `json:"prefixes,omitempty"`
	// Default says that the default route leads there too. Among the prefixes it would hide all others.
	Default bool `json:"default,omitempty"`
}

// EarlierRevision is one that a switch can go back to. Number 0 is the switch before the agent.
type EarlierRevision struct {
	Number int    `json:"revision"`
	Hash   string `json:"hash,omitempty"`
	// Document is without its secrets.
	Document json.RawMessage `json:"document,omitempty"`
}
