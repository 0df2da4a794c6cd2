package api

import (
	"net/netip"
	"ucentral-agent/ars"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/fabric/cabling"
	"ucentral-agent/internal/view"
	"ucentral-agent/roce"
	"ucentral-agent/telemetry"
	"ucentral-agent/telemetry/inband"
)

// RoCEView is the lossless settings in force, and what the lossless priorities are doing.
type RoCEView struct {
	Section
	roce.Summary
	Live view.LosslessList `json:"live"`
}

// BGPView is the underlay's sessions.
type BGPView struct {
	Section
	ASN      string        `json:"asn,omitempty"`
	RouterID string        `json:"router-id,omitempty"`
	Sessions []SessionView `json:"sessions"`
}

// Imported is a document that describes the switch, and what it leaves as it is.
type Imported struct {
	Document string   `json:"document"`
	Notes    []string `json:"notes"`
}

// SessionView is one wanted session, as FRR has it.
type SessionView struct {
	Port string `json:"port"`
	// Address is that of a numbered neighbour.
	Address  netip.Addr `json:"address,omitzero"`
	Group    string     `json:"group"`
	State    string     `json:"state"`
	BFD      string     `json:"bfd,omitempty"`
	Peer     string     `json:"peer,omitempty"`
	RemoteAS uint32     `json:"remote-as,omitempty"`
	Uptime   string     `json:"uptime,omitempty"`
	// Received and Sent count prefixes, and are absent unless the session is established.
	Received *int `json:"prefixes-received,omitempty"`
	Sent     *int `json:"prefixes-sent,omitempty"`
}

// ARSView is the adaptive routing instances.
type ARSView struct {
	Section
	Instances []InstanceView `json:"instances"`
}

// InstanceView is an instance, with the ASIC's ECMP groups on its ports and how many of them ARS balances.
type InstanceView struct {
	ars.Instance
	Groups   int `json:"groups"`
	Balanced int `json:"balanced"`
}

// Explanation says why a row is as it is.
type Explanation struct {
	Key      string `json:"key"`
	Revision int    `json:"revision"`
	// Live is the row now, and Before what the agent replaced or set aside.
	Live    configdb.Fields `json:"live"`
	Before  configdb.Fields `json:"before"`
	Created bool            `json:"created"`
	Reasons []Reason        `json:"reasons"`
	Budget  *roce.Budget    `json:"budget,omitempty"`
}

// Reason is one place in the document that shapes a row.
type Reason struct {
	configdb.Origin
	Section string `json:"section"`
	// Text is the start of that part of the document; the gateway sends the whole of it as one line.
	Text  string          `json:"text,omitempty"`
	Set   configdb.Fields `json:"set,omitempty"`
	Unset []string        `json:"unset,omitempty"`
	Aside bool            `json:"aside,omitempty"`
}

// LosslessCheck is what the end-to-end check finds in the rows that run.
type LosslessCheck struct {
	// Ports counts those that the running document makes lossless.
	Ports  int          `json:"ports"`
	Breaks []roce.Break `json:"breaks"`
}

// INTView is the document's int section, and what the receiver has heard.
type INTView struct {
	Section
	// Listen is "" where the receiver is off, and Problem says why it cannot listen.
	Listen  string `json:"listen,omitempty"`
	Problem string `json:"problem,omitempty"`
	*inband.View
}

// AlarmsView is every alarm of the switch, and its score.
type AlarmsView struct {
	Health explain.Health `json:"health"`
	explain.Alarms
	Silences explain.Silences `json:"silences"`
}

// Recording is what the flight recorder holds: the frozen incidents, and the past of the ports asked for.
type Recording struct {
	Incidents []explain.Incident `json:"incidents"`
	Ports     []explain.History  `json:"ports"`
}

// CablingView is the plan beside what LLDP says.
type CablingView struct {
	Correct int               `json:"correct"`
	Wrong   int               `json:"wrong"`
	Unknown int               `json:"unknown"`
	Cables  []cabling.Verdict `json:"cables"`
	// DCBXProblem says why some NIC's PFC cannot be checked.
	DCBXProblem string `json:"dcbx-problem,omitempty"`
}

// PTPView is the clock, and what the switch's ports could do for one.
type PTPView struct {
	Section
	*telemetry.PTP
	// Daemons are those that the document runs.
	Daemons []string `json:"daemons"`
	// Drivers says of each port what its driver offers: its hardware clock, software, or none. It is empty without linuxptp.
	Drivers map[string]string `json:"driver-timestamps"`
}

// MaxRecordedPorts bounds one Recording, in which a port takes about 30 kB.
const MaxRecordedPorts = 64
