package explain

import (
	"fmt"
	"net"
	"strings"
	"time"

	"ucentral-agent/telemetry"
)

// memory is what the rules carry from one snapshot to the next.
type memory struct {
	ports    map[string]*portMemory
	pressure map[int]time.Time // by priority: since when this switch has been sending pauses
	powered  map[string]bool   // the PSUs that have been seen present
}

type portMemory struct {
	neighbor    telemetry.Neighbor // the last one heard, since LLDP expires on a broken link
	wasUp       bool
	transitions int
	flips       []time.Time
	errorPolls  []time.Time
	frames      frameErrors
	losses      losses
	stormedAt   time.Time
	congestedAt time.Time
	opticSerial string
	brightest   map[int]float64 // by lane, in dBm
}

// examination runs the rules on one snapshot.
type examination struct {
	*telemetry.Snapshot
	engine  *Engine
	found   []observation
	modules map[string]bool // the shared ones that have been judged, by their first port
}

func (x *examination) run() {
	x.checkHost()
	x.checkBGP()
	x.checkVisibility()
	if x.Unreachable != "" {
		return
	}
	var priorities telemetry.Priorities
	for i := range x.Ports {
		port := &x.Ports[i]
		priorities |= port.Lossless
		if neighbor, ok := x.Neighbors[port.Name]; ok {
			x.remembered(port).neighbor = neighbor
		}
		x.checkLink(port)
		x.checkOptic(port)
	}
	x.checkPauses(priorities)
	x.checkLosslessDrops()
	checkLosses(x)
	x.checkCNPs()
	x.checkMicrobursts()
	x.checkBalance()
	x.checkChassis()
	x.checkServices()
}

func (x *examination) report(o observation) { x.found = append(x.found, o) }

func (x *examination) remembered(port *telemetry.Port) *portMemory {
	m := x.engine.memory.ports[port.Name]
	if m == nil {
		m = &portMemory{}
		x.engine.memory.ports[port.Name] = m
	}
	return m
}

// standing reports whether a finding has been confirmed and has not ended.
func (x *examination) standing(code Code, subject string) bool {
	ep := x.engine.episodes[episodeKey{code, subject}]
	return ep != nil && ep.confirmed
}

// renewed keeps a finding on a port standing in its present words, while those are recent. Hundreds of ports
// may be in trouble at once, and writing about each at every poll would cost more than the sweep.
func (x *examination) renewed(code Code, subject string) bool {
	const recent = 5 * time.Second
	ep := x.engine.episodes[episodeKey{code, subject}]
	if ep == nil || !ep.confirmed || x.At.Sub(ep.described) >= recent {
		return false
	}
	ep.LastSeen = x.At
	return true
}

// neighbor names the far end of a port, or returns nothing.
func (x *examination) neighbor(port *telemetry.Port) string {
	n := x.remembered(port).neighbor
	// A server's lldpd identifies its port by MAC, and has the name in the description.
	if _, err := net.ParseMAC(n.PortID); err == nil && n.PortDescription != "" {
		n.PortID = n.PortDescription
	}
	return strings.TrimSpace(n.System + " " + n.PortID)
}

// farEnd names the far end of a port for use in a sentence.
func (x *examination) farEnd(port *telemetry.Port) string {
	if name := x.neighbor(port); name != "" {
		return name
	}
	return "the device on " + port.Name
}

// about starts a finding on a port.
func (x *examination) about(port *telemetry.Port, code Code, severity Severity) observation {
	return observation{Finding: Finding{Code: code, Severity: severity, Resource: port.Name, Ports: []string{port.Name}, Neighbor: x.neighbor(port)}}
}

// cite adds a line of evidence, and sums up what does not fit.
func (o *observation) cite(format string, args ...any) {
	switch {
	case len(o.Evidence) < maxListed:
		o.Evidence = append(o.Evidence, fmt.Sprintf(format, args...))
	case len(o.Evidence) == maxListed:
		o.Evidence = append(o.Evidence, "and more of the same")
	}
}

// full reports whether cite would add nothing, so that a rule need not prepare its figures.
func (o *observation) full() bool { return len(o.Evidence) > maxListed }

func portNames(ports []*telemetry.Port) []string {
	names := make([]string, len(ports))
	for i, port := range ports {
		names[i] = port.Name
	}
	return names
}
