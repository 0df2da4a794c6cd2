package api

import (
	"net/netip"

	"ucentral-agent/internal/planes"
)

// PinsView is the switch's pinned paths, as BGP and the ASIC have them now.
type PinsView struct {
	Planes []PlaneView `json:"planes"`
	Hosts  []HostView  `json:"hosts"`
	// Problem is the first thing that is not as the document and the placements ask.
	Problem string `json:"problem,omitempty"`
	// Unpinned has the neighbours in the hosts' subnets that the document does not name. Their traffic is hashed.
	Unpinned   []netip.Addr   `json:"unpinned,omitempty"`
	Placements []planes.Lease `json:"placements,omitempty"`
}

// PlaneView is one plane.
type PlaneView struct {
	Plane int      `json:"plane"`
	Ports []string `json:"ports"`
	// Routes counts the other switches' hosts that BGP has in it, and InASIC those whose one next hop in the ASIC is on one of its ports.
	Routes int `json:"routes"`
	InASIC int `json:"in-asic"`
}

// HostView is one of the switch's own hosts.
type HostView struct {
	Address netip.Addr `json:"address"`
	// Plane is the one that it is to be in now, and Static the document's.
	Plane  int `json:"plane"`
	Static int `json:"static-plane"`
	// Advertised says that BGP has it in that plane.
	Advertised bool `json:"advertised"`
}

// Placing is what a leaf tells `ucentral-fabric place`.
type Placing struct {
	// Pins is nil if its document has none.
	Pins *planes.Pins `json:"pins"`
	// Idle has the planes whose link is down or drained.
	Idle       []int             `json:"idle,omitempty"`
	Placements planes.Placements `json:"placements"`
}

// NextHops is the ASIC's route to an address.
type NextHops struct {
	// Route is "" if BGP has given it none.
	Route string   `json:"route"`
	Ports []string `json:"ports"`
	// Aliases are the same ports' other names, unless a port of the switch has that as its own.
	Aliases []string `json:"aliases,omitempty"`
}
