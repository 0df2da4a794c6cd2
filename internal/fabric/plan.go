// Package fabric turns an inventory and a cabling plan into checked switch documents, and designs and draws such plans.
package fabric

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
)

// Limits of a plan.
const (
	MaxSwitches  = 1 << 15
	maxCableRows = 1 << 21
	maxPorts     = 512 // of one device
	maxRail      = 255
	maxProblems  = 10_000 // listed; the rest are counted
)

// The roles of a device. A server is any device that the inventory does not list.
const (
	Server     = "server"
	Leaf       = "leaf"
	Spine      = "spine"
	SuperSpine = "super-spine"
)

// roles is in the order of the tiers.
var roles = []string{Server, Leaf, Spine, SuperSpine}

const noRail = -1

// Device is a switch of the inventory, or a server.
type Device struct {
	Name     string
	Role     string
	MAC      net.HardwareAddr
	Rail     int
	Pod      string // of a leaf or spine, in a fabric of three tiers
	ASN      uint32
	VLAN     int
	Loopback netip.Prefix
	Gateway  netip.Prefix
	// Address is where ssh reaches it, as the inventory spells that. It may be "".
	Address string

	line     int // of the inventory; for a server, of its first cable
	index    int // in Plan.Switches or Plan.Servers
	cables   []*Cable
	slots    map[string]int // see RoutedAddress
	planeSet *PlaneSet
}

// Serial returns the name that uCentral knows a switch by.
func (d *Device) Serial() string { return fmt.Sprintf("%x", []byte(d.MAC)) }

// End is one end of a cable.
type End struct {
	Device *Device
	Port   string
	// Breakout is the mode of the port's cage, or "" to leave that as it is.
	Breakout string
}

func (e End) String() string { return e.Device.Name + " " + e.Port }

func (e End) is(other End) bool {
	return e.Device == other.Device && strings.EqualFold(e.Port, other.Port)
}

// Cable is one link of the plan.
type Cable struct {
	A, B   End
	Speed  int // Mb/s; 0 if not given
	Metres int // rounded up; 0 if not given

	line    int // 0 once it has proved to repeat another
	plane   int
	address *netip.Prefix // a pointer, since most cables of a large plan have none
}

// from returns the cable's ends, starting with the one on d.
func (c *Cable) from(d *Device) (near, far End) {
	if c.A.Device == d {
		return c.A, c.B
	}
	return c.B, c.A
}

// peers visits the cables from d to devices of one role.
func (d *Device) peers(role string) func(yield func(*Cable, *Device) bool) {
	return func(yield func(*Cable, *Device) bool) {
		for _, cable := range d.cables {
			if _, far := cable.from(d); far.Device.Role == role && !yield(cable, far.Device) {
				return
			}
		}
	}
}

func (d *Device) count(role string) (cables int) {
	for range d.peers(role) {
		cables++
	}
	return cables
}

// Kind classifies a problem.
type Kind string

// The kinds of problem. Only Oversubscription and RailPattern can be accepted.
const (
	Unreadable       Kind = "unreadable"
	Duplicate        Kind = "duplicate"
	Addressing       Kind = "addressing"
	Mismatch         Kind = "mismatch"
	Shape            Kind = "shape"
	Oversubscription Kind = "oversubscription"
	RailPattern      Kind = "rail-pattern"
)

// Problem is something wrong with a plan.
type Problem struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
	Kind Kind   `json:"kind"`
	Text string `json:"text"`
}

func (p Problem) Error() string {
	if p.Line == 0 {
		return p.File + ": " + p.Text
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Text)
}

// Plan is a fabric as its two files describe it.
type Plan struct {
	Switches []*Device
	Servers  []*Device
	Cables   []*Cable
	// Pinned says that the intent has pinned paths.
	Pinned bool

	// Problems keep documents from being written; Unlisted counts those past the limit. Notes are only worth knowing.
	Problems []Problem
	Unlisted int
	Notes    []string

	inventory, topology string // the files' names
	byName              map[string]*Device
	names               switchNames
	unread              bool // a row or a whole file was lost
	routed              bool // each NIC has a /31
	accepted            map[Kind]int
	// byShorterName has the servers that the topology gives a domain. Find makes it when it is first needed.
	byShorterName map[string][]*Device
	indexServers  sync.Once
}

// Whole reports whether every row was read. The shape of a plan with rows missing means nothing.
func (p *Plan) Whole() bool { return !p.unread }

func (p *Plan) problem(kind Kind, file string, line int, format string, args ...any) {
	if _, accepted := p.accepted[kind]; accepted {
		p.accepted[kind]++
	} else if len(p.Problems) < maxProblems {
		p.Problems = append(p.Problems, Problem{file, line, kind, fmt.Sprintf(format, args...)})
	} else {
		p.Unlisted++
	}
}

// Report adds a problem that was found in a switch's document.
func (p *Plan) Report(kind Kind, file string, line int, text string) {
	p.problem(kind, file, line, "%s", text)
}

// Line returns the switch's row of the inventory.
func (d *Device) Line() int { return d.line }

// Line returns the cable's row of the topology.
func (c *Cable) Line() int { return c.line }

func (p *Plan) switchProblem(kind Kind, s *Device, format string, args ...any) {
	p.problem(kind, p.inventory, s.line, format, args...)
}

func (p *Plan) cableProblem(kind Kind, c *Cable, format string, args ...any) {
	p.problem(kind, p.topology, c.line, format, args...)
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func (p *Plan) sortProblems() {
	slices.SortStableFunc(p.Problems, func(a, b Problem) int { return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line) })
}

func (p *Plan) withRole(role string) []*Device {
	return slices.DeleteFunc(slices.Clone(p.Switches), func(s *Device) bool { return s.Role != role })
}

// tally finds the commonest of some values. Of equals, the first to reach that count wins.
type tally[T comparable] struct {
	counts    map[T]int
	commonest T
}

func (t *tally[T]) add(value T) {
	if t.counts == nil {
		t.counts, t.commonest = map[T]int{}, value
	}
	t.counts[value]++
	if t.counts[value] > t.counts[t.commonest] {
		t.commonest = value
	}
}

// Plural counts a noun.
func Plural(n int, noun string) string {
	switch {
	case n == 1:
	case noun == Leaf:
		noun = "leaves"
	case noun == "switch":
		noun = "switches"
	default:
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func gigabits(speed int) string { return fmt.Sprintf("%gG", float64(speed)/1000) }
