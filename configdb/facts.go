package configdb

import (
	"maps"
	"slices"
)

// Facts is all that a translator may know about the switch.
type Facts struct {
	// DB is CONFIG_DB as it would be without the agent, so that a translation never depends on an earlier one.
	DB    DB
	Ports *Ports
	Image Image
	// State holds STATE_DB's capability rows, by their keys there. It is nil where there is no
	// STATE_DB to ask, and then the models alone decide.
	State DB
	// Learned is what the running network has shown.
	Learned Learned
	// Timing is nil where there is no running switch to ask.
	Timing *Timing
	// Established has the neighbours of the BGP sessions that are up. It is nil where FRR was not asked.
	Established map[string]bool
	// Former is set while the running document is one that was pushed under the former defaults.
	Former *Former
	// EarlyMarking is set while the running document is one that was pushed under the former, lower ECN thresholds.
	EarlyMarking bool
	// Running has the rules in force. They are only for a choice that cannot be made anew without harm.
	Running []Rule
	// Predecessors has the ports that the document's breakout makes, each with the one that had its first lane, or "".
	// DB and Ports then show the switch after that breakout.
	Predecessors map[string]string
}

// Former is what a document did under the defaults of the first release: it took a cable for 5 m, replaced the whole DSCP map,
// followed any port's clock, and brought up every port that it named.
type Former struct {
	// BroughtUp has the ports that the document keeps up.
	BroughtUp map[string]bool
}

// KeepsFormerDefaults reports whether that very document is being translated again. Its rows change only with a push.
func (f *Facts) KeepsFormerDefaults() bool { return f.Former != nil && f.Ports.Following() }

// SwitchCapability is the row of STATE_DB in which orchagent says what the ASIC can do.
const SwitchCapability = "SWITCH_CAPABILITY|switch"

// Image is what the installed SONiC image says about itself.
type Image struct {
	Model *Model
	// RouteCapacity returns how many IPv4 routes the ASIC holds, or 0 if SONiC has not said. It is nil but for a push to a running switch.
	RouteCapacity func() int
	// HeadroomTable is the text of the platform's pg_profile_lookup.ini, or "".
	HeadroomTable string
	// Templates renders the HwSKU's buffer and QoS templates for a switch that has some rows, and may be nil.
	// It is called only if that switch has no buffer pools. Its error goes on from "this switch has no buffer pools, and".
	Templates func(DB) (DB, error)
	// Platform is the text of the platform's platform.json, or "".
	Platform string
	// Release is the branch, such as 202411. It is 0 for master and when unknown.
	Release int
	// ASIC is the vendor, as asic_type names it, or "" when unknown.
	ASIC string
	// FRR is the running one's major, minor and patch number, or zeros when unknown.
	FRR [3]int
}

// Learned is what has been found out from the running network. What ARS uses only grows, so a link that flaps keeps its place.
type Learned struct {
	// Routes gives the ports that lead to each destination.
	Routes map[string][]string `json:"routes,omitempty"`
	// Neighbours gives the AS number heard on each port.
	Neighbours map[string]uint32 `json:"neighbours,omitempty"`
	// NextHops gives the neighbour's link-local address on each uplink that has pins and is up.
	NextHops map[string]string `json:"next-hops,omitempty"`
}

// Equal reports whether two states of knowledge are the same.
func (l Learned) Equal(other Learned) bool {
	return maps.EqualFunc(l.Routes, other.Routes, slices.Equal) && maps.Equal(l.Neighbours, other.Neighbours) && maps.Equal(l.NextHops, other.NextHops)
}

// Timing is what the switch has for keeping time.
type Timing struct {
	// Programs are those that are installed, of the ones that PTP and SyncE need.
	Programs []string `json:"programs,omitempty"`
	// Ports has each port whose Linux device has been seen. They are asked only where ptp4l is installed.
	Ports map[string]PortTiming `json:"ports,omitempty"`
}

// PortTiming is what a port's driver says that it can do.
type PortTiming struct {
	Software bool `json:"software,omitempty"`
	// PHC names the hardware clock that stamps the port's packets, such as ptp0, or is "".
	PHC string `json:"phc,omitempty"`
	// DPLL is the oscillator that the port's recovered frequency can drive, if any.
	DPLL DPLL `json:"dpll,omitzero"`
	// DPLLError says why the kernel would not tell.
	DPLLError string `json:"dpll-error,omitempty"`
}

// DPLL identifies a device of Linux's DPLL subsystem.
type DPLL struct {
	Module  string `json:"module"`
	ClockID uint64 `json:"clock-id,string"`
}
