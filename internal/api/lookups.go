package api

import "ucentral-agent/telemetry"

// Names is what shell completion offers.
type Names struct {
	Ports []string `json:"ports"`
	Codes []string `json:"codes"`
	// Silenced has the ports and codes that are.
	Silenced []string `json:"silenced"`
}

// Found is where something is plugged in.
type Found struct {
	Matches  []Match `json:"matches"`
	Unlisted int     `json:"unlisted-matches,omitempty"`
	// Unknown says what could not be searched, and why.
	Unknown []string `json:"unknown"`
}

// Match is one port, and what points to it.
type Match struct {
	// Port is a VLAN or another interface where the switch does not know the port behind it.
	Port       string `json:"port"`
	Alias      string `json:"alias,omitempty"`
	FrontPanel int    `json:"front-panel,omitempty"`
	// State is up, down or unknown.
	State string `json:"state"`
	// Neighbor is what LLDP hears there.
	Neighbor string   `json:"neighbor,omitempty"`
	Evidence []string `json:"evidence"`
}

// SystemView is the switch as a machine. What cannot be read is absent, and Unknown says why.
type SystemView struct {
	Hostname string `json:"hostname,omitempty"`
	Platform string `json:"platform,omitempty"`
	HwSKU    string `json:"hwsku,omitempty"`
	ASIC     string `json:"asic,omitempty"`
	Image    string `json:"image,omitempty"`
	Agent    string `json:"agent"`
	telemetry.Host
	Disks []Disk `json:"disks,omitempty"`
	telemetry.Chassis
	ASICTables []ASICTable `json:"asic-tables,omitempty"`
	Unknown    []string    `json:"unknown"`
}

// Disk is a file system.
type Disk struct {
	Path  string `json:"path"`
	Total uint64 `json:"total-bytes"`
	Used  uint64 `json:"used-bytes"`
	// Available leaves out what is kept for root.
	Available uint64 `json:"available-bytes"`
	ReadOnly  bool   `json:"read-only,omitempty"`
}

// ASICTable counts the entries of one of the ASIC's tables.
type ASICTable struct {
	Name      string  `json:"name"`
	Used      *uint64 `json:"used,omitempty"`
	Available *uint64 `json:"available,omitempty"`
}
