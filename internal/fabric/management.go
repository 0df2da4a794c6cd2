package fabric

import (
	"regexp"
	"slices"
)

var (
	// managementPort matches the usual names of management, console, BMC and power ports, without their punctuation.
	managementPort = regexp.MustCompile(`^(dedicated|redundant|rj45|usb)?(` +
		`(oob|eth)?(mgmt|mgt|management)(eth|ethernet|lan|rj45)?|oob|oobm|ma|me|fxp|` +
		`con|cons|console|serial|com|aux|rs232|tty(s|usb)?|usb|` +
		`bmc|ipmi|i?drac|ilo|ilom|cimc|imm|xcc|irmc|ibmc|` +
		`ps|psu|pem|pwr|power(supply|inlet|outlet|input|feed)?|pdu|inlet|outlet` +
		`)(port|lan|nic|eth|mgmt|usb)?(\d*|\d*[ab]\d*)$`)
	// managementDevice matches the usual names of what such ports are cabled to.
	managementDevice = regexp.MustCompile(`(?i)(^|[^a-z])(oob|mgmt|mgt|management|ipmi|bmc|console|pdu|ups)(sw|switch)?([^a-z]|$)`)
)

// portKind is what a port's name says about its cable.
type portKind int

const (
	dataPort portKind = iota
	outOfBandPort
	// eth0 is SONiC's management port, but on a server it may be any NIC.
	eth0Port
)

func kindOfPort(name string) (portKind, error) {
	name = bare(name)
	switch {
	case name == "eth0":
		return eth0Port, nil
	case managementPort.MatchString(name):
		return outOfBandPort, nil
	}
	return dataPort, nil
}

// management sorts out the cables that an inventory tool exports beside the fabric's.
type management struct {
	kindOf func(port string) (portKind, error)
	links  []managementLink
	// strays are the rows with no switch of the inventory. They are judged once all devices are known.
	strays      []stray
	rows, first int // that were passed over
}

// managementLink is a cable from a management port of one device to an ordinary port of another.
type managementLink struct {
	managed, by *Device
	line        int
}

type stray struct {
	a, b string
	line int
	slow bool
}

func newManagement() *management {
	return &management{kindOf: remembering(kindOfPort)}
}

func (m *management) passOver(line int) {
	if m.rows == 0 || line < m.first {
		m.first = line
	}
	m.rows++
}

// takes reports whether a row is not a cable of the fabric. The devices are nil where their names cannot be read.
func (m *management) takes(r *row, a, b *Device) bool {
	outOfBand := func(d *Device, port string) bool {
		kind, _ := m.kindOf(port)
		return kind == outOfBandPort || kind == eth0Port && d != nil && d.Role != Server
	}
	atA, atB := outOfBand(a, r.cells[portColumn]), outOfBand(b, r.cells[peerPortColumn])
	switch {
	case atA && atB:
	case atA:
		m.links = append(m.links, managementLink{a, b, r.line})
	case atB:
		m.links = append(m.links, managementLink{b, a, r.line})
	case a != nil && b != nil && a.Role == Server && b.Role == Server:
		m.strays = append(m.strays, stray{a.Name, b.Name, r.line, isSlow(r)})
		return true
	default:
		return false
	}
	m.passOver(r.line)
	return true
}

// managers returns the devices that the fabric's own management ports lead to, each with such a cable's line.
func (m *management) managers() map[string]int {
	lines := map[string]int{}
	for _, link := range slices.Backward(m.links) {
		if link.managed != nil && link.by != nil && len(link.managed.cables) > 0 {
			lines[link.by.Name] = link.line
		}
	}
	return lines
}

var slowSpeed = regexp.MustCompile(`^(1g|1000m?|100m)(b|e|be|bps|bs|baset)?$`)

// isSlow reports whether a row has a speed that only management networks use.
func isSlow(r *row) bool { return slowSpeed.MatchString(bare(r.cells[speedColumn])) }

// finish judges the rows that had to wait, and notes what was passed over.
func (m *management) finish(p *Plan) {
	managers := m.managers()
	manages := func(name string) bool { return managers[name] != 0 || managementDevice.MatchString(name) }
	for _, s := range m.strays {
		if s.slow || slices.ContainsFunc([]string{s.a, s.b}, manages) {
			m.passOver(s.line)
		} else {
			p.problem(Mismatch, p.topology, s.line, "neither %s nor %s is in the inventory", s.a, s.b)
		}
	}
	for _, server := range p.Servers {
		if line := managers[server.Name]; line != 0 && len(server.cables) > 0 {
			p.cableProblem(Mismatch, server.cables[0], "%s has a management cable on line %d, so it is not taken for a GPU server; "+
				"remove this row, or that one if it is a server", server.Name, line)
		}
	}
	if m.rows > 0 {
		p.note("%s:%d: passed over %s of management, console, BMC or power cables", p.topology, m.first, Plural(m.rows, "row"))
	}
}
