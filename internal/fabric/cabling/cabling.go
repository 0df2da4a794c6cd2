// Package cabling compares a switch's planned cables with what its neighbours say by LLDP.
package cabling

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Cable is what the document plans for one port.
type Cable struct {
	Port     string `json:"port"`
	Peer     string `json:"peer"`
	PeerPort string `json:"peer-port,omitempty"`
	// ToSwitch is set if the port runs BGP. PeerAlias is then the peer's port's alias, were the peer of our platform.
	ToSwitch  bool   `json:"to-switch,omitempty"`
	PeerAlias string `json:"peer-alias,omitempty"`
	// PeerPortIs says what PeerPort is on our own platform. It is empty for a word that we have no port for.
	PeerPortIs Reading `json:"peer-port-is,omitempty"`
	// TwoReadings is set if PeerPort is here the name of one port and the alias of another, as on Arista's 7050QX.
	TwoReadings bool `json:"two-readings,omitempty"`
	// Lossless lists our PFC priorities on the port.
	Lossless []int `json:"lossless,omitempty"`
}

// Reading is a way to call a port.
type Reading string

// The readings.
const (
	AsName  Reading = "name"
	AsAlias Reading = "alias"
)

// Neighbour is what has been heard on a port. The far end chose these strings.
type Neighbour struct {
	System          string `json:"system,omitempty"`
	PortID          string `json:"port-id,omitempty"`
	PortDescription string `json:"port-description,omitempty"`
}

// Link is what is known of a port now.
type Link struct {
	Down      bool
	Neighbour Neighbour
	PFC       []int // nil unless the neighbour advertises DCBX
}

// State is the verdict on a cable.
type State string

// The states. Those after Unknown are faults.
const (
	Correct     State = "correct"
	Unknown     State = "unknown"
	Swapped     State = "swapped"
	WrongRail   State = "wrong-rail"
	WrongPeer   State = "wrong-peer"
	WrongPort   State = "wrong-port"
	PFCMismatch State = "pfc-mismatch"
)

// Verdict is the result for one port.
type Verdict struct {
	Port        string    `json:"port"`
	Peer        string    `json:"peer"`
	PeerPort    string    `json:"peer-port,omitempty"`
	Found       Neighbour `json:"found,omitzero"`
	PFC         []int     `json:"dcbx-pfc,omitzero"`
	State       State     `json:"state"`
	SwappedWith string    `json:"swapped-with,omitempty"`
	Text        string    `json:"text,omitempty"`
}

// Fault reports whether the cable is known to be wrong.
func (v Verdict) Fault() bool { return v.State != Correct && v.State != Unknown }

// Planned names the planned far end.
func (v Verdict) Planned() string { return strings.TrimSpace(v.Peer + " " + v.PeerPort) }

// Heard names the actual far end, in the plan's style where the neighbour offers that.
func (v Verdict) Heard() string {
	port := v.Found.PortID
	// Hosts give a MAC as the id, and the interface's name as the description.
	name, _ := described(v.Found.PortDescription)
	plannedByID := v.State == Correct && strings.EqualFold(port, v.PeerPort)
	if alike(name, v.PeerPort) && !plannedByID || (name != "" && strings.Count(port, ":") == 5) {
		port = name
	}
	return strings.TrimSpace(v.Found.System + " " + port)
}

// answer is a comparison that may be impossible.
type answer int

const (
	unsure answer = iota
	same
	different
)

func (c Cable) compareHost(n Neighbour) answer {
	// One of the two may carry a domain.
	within := func(long, short string) bool {
		return strings.HasPrefix(strings.ToLower(long)+".", strings.ToLower(short)+".")
	}
	switch {
	case n.System == "":
		return unsure
	case within(n.System, c.Peer) || within(c.Peer, n.System):
		return same
	case within(n.System, "sonic") || within(n.System, "localhost"): // it has not been given its name yet
		return unsure
	}
	return different
}

func (c Cable) comparePort(n Neighbour) answer {
	// SONiC gives the alias as the id, so an id that equals a planned name may still be another port's.
	name, meantFor := described(n.PortDescription)
	byID := strings.EqualFold(n.PortID, c.PeerPort)
	switch {
	case c.PeerPort == "", c.PeerPortIs == AsAlias && byID:
		return same
	case c.PeerPortIs == AsAlias && c.TwoReadings && alike(n.PortID, c.PeerPort):
		return different
	case strings.EqualFold(name, c.PeerPort):
		return same
	case alike(name, c.PeerPort) && (!byID || c.PeerPortIs == AsName || meantFor != ""):
		return different
	case byID && c.TwoReadings:
		return different
	case byID:
		return same
	case c.PeerAlias != "" && strings.EqualFold(n.PortID, c.PeerAlias):
		return same
	case alike(n.PortID, c.PeerPort) || alike(n.PortID, c.PeerAlias):
		return different
	}
	return unsure
}

func (c Cable) leadsTo(link Link) bool {
	return !link.Down && c.compareHost(link.Neighbour) == same && c.comparePort(link.Neighbour) == same
}

// Check returns a verdict for each cable, in order.
func Check(cables []Cable, links map[string]Link) []Verdict {
	verdicts := make([]Verdict, len(cables))
	for i, c := range cables {
		link := links[c.Port]
		v := Verdict{Port: c.Port, Peer: c.Peer, PeerPort: c.PeerPort, State: Unknown}
		if !link.Down { // lldpd may keep a neighbour for a while
			v.Found, v.PFC = link.Neighbour, link.PFC
		}
		switch host := c.compareHost(v.Found); {
		case link.Down:
			v.Text = "the link is down"
		case v.Found == Neighbour{}:
			v.Text = "no LLDP neighbour"
		case c.leadsTo(link):
			v.State = Correct
		case host == unsure:
			v.Text = "the neighbour gives no name of its own"
		case host == same && c.comparePort(v.Found) == unsure:
			v.Text = "the right peer, but it does not name its ports as the plan does"
		default:
			v.explain(c, cables, links)
		}
		// A NIC may use fewer priorities than we offer, but on any other its traffic is lossy.
		foreign := slices.ContainsFunc(v.PFC, func(priority int) bool { return !slices.Contains(c.Lossless, priority) })
		if !v.Fault() && v.PFC != nil && len(c.Lossless) > 0 && (foreign || len(v.PFC) == 0) {
			v.State = PFCMismatch
			v.Text = fmt.Sprintf("%s on %s advertises PFC on %s, but the switch is lossless on %s",
				cmp.Or(v.Heard(), "the NIC"), c.Port, priorities(v.PFC), priorities(c.Lossless))
		}
		verdicts[i] = v
	}
	return verdicts
}

// explain says what is wrong with a cable that leads to the wrong place.
func (v *Verdict) explain(c Cable, cables []Cable, links map[string]Link) {
	v.State, v.Text = WrongPeer, fmt.Sprintf("%s leads to %s, not to %s", c.Port, v.Heard(), v.Planned())
	if c.TwoReadings && strings.EqualFold(v.Heard(), v.Planned()) {
		v.Text = fmt.Sprintf("%s leads to the wrong one of the two ports of %s that have %s as their name or their alias", c.Port, c.Peer, c.PeerPort)
	}
	for _, other := range cables {
		if other.leadsTo(links[c.Port]) && c.leadsTo(links[other.Port]) && !other.leadsTo(links[other.Port]) {
			v.State, v.SwappedWith = Swapped, other.Port
			v.Text = fmt.Sprintf("the cables of %s and %s are swapped: %s", c.Port, other.Port, v.Text)
			return
		}
	}
	if i := slices.IndexFunc(cables, func(other Cable) bool { return other.leadsTo(links[c.Port]) }); i >= 0 {
		v.Text += "; that cable belongs in " + cables[i].Port
		return
	}
	// A leaf is on one rail, so it takes the same NIC of every server.
	onThisRail := slices.ContainsFunc(cables, func(other Cable) bool { return !other.ToSwitch && other.comparePort(v.Found) == same })
	_, meantFor := described(v.Found.PortDescription)
	switch {
	case !c.ToSwitch && c.PeerPortIs == "" && meantFor == "" && !onThisRail && c.comparePort(v.Found) == different:
		v.State, v.Text = WrongRail, fmt.Sprintf("%s is on the wrong rail: %s is planned for %s", v.Heard(), c.Port, v.Planned())
	case c.compareHost(v.Found) == same:
		v.State = WrongPort
	}
	if meantFor != "" {
		v.Text += "; that port is planned for " + meantFor
	}
}

func priorities(list []int) string {
	if len(list) == 0 {
		return "no priority"
	}
	return "priority " + strings.ReplaceAll(strings.Trim(fmt.Sprint(list), "[]"), " ", " and ")
}
