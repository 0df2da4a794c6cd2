package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

func inventoryColumns() []column {
	return []column{
		{name: "hostname", required: true, also: "host name switch device"},
		{name: "mac", required: true, also: "macaddress basemac"},
		{name: "role", required: true, also: "devicerole"},
		{name: "rail"},
		{name: "asn", also: "as asnumber bgpasn"},
		{name: "loopback", also: "loopback0 loopbackip loopbackaddress"},
		{name: "vlan", also: "vlanid"},
		{name: "gateway", also: "gatewayip gatewayaddress"},
		{name: "pod"},
		{name: "address", also: "managementaddress managementip mgmtaddress mgmtip"},
	}
}

// usualInventoryColumns counts those that design always writes.
const usualInventoryColumns = 8

// The columns of the topology. Design always writes those before breakoutColumn.
const (
	deviceColumn = iota
	portColumn
	peerColumn
	peerPortColumn
	speedColumn
	lengthColumn
	breakoutColumn
	peerBreakoutColumn
	peerSpeedColumn
	speedUnitColumn
	lengthUnitColumn
)

// topologyColumns also knows the headings of NetBox's cable table and import format (netbox/dcim/tables/cables.py).
func topologyColumns() []column {
	return []column{
		deviceColumn:       {name: "device", required: true, also: "switch hostname devicea sidea sideadevice"},
		portColumn:         {name: "port", required: true, also: "interface terminationa sideaname"},
		peerColumn:         {name: "peer", required: true, also: "peerdevice deviceb sideb sidebdevice"},
		peerPortColumn:     {name: "peer-port", required: true, also: "peerinterface terminationb sidebname"},
		speedColumn:        {name: "speed", measure: speeds},
		lengthColumn:       {name: "length", measure: lengths},
		breakoutColumn:     {name: "breakout", also: "breakoutmode"},
		peerBreakoutColumn: {name: "peer-breakout", also: "peerbreakoutmode"},
		peerSpeedColumn:    {name: "peer-speed", measure: speeds},
		speedUnitColumn:    {name: "speed-unit", unitsOf: speeds, also: "unitofspeed"},
		lengthUnitColumn:   {name: "length-unit", unitsOf: lengths, also: "unitoflength"},
	}
}

// ReadInventory reads the switches alone.
func ReadInventory(inventory File) *Plan {
	p := &Plan{inventory: inventory.Name, byName: map[string]*Device{}}
	macs := map[string]*Device{}
	p.readSheet(inventory, inventoryColumns(), MaxSwitches, func(r *row) {
		s, whole := readSwitch(r)
		if !whole {
			p.unread = true
			return
		}
		if other := p.byName[strings.ToLower(s.Name)]; other != nil {
			p.switchProblem(Duplicate, s, "%s is already listed on line %d", s.Name, other.line)
			return
		}
		if other := macs[string(s.MAC)]; other != nil && s.MAC != nil {
			p.switchProblem(Duplicate, s, "%s has the MAC %s, as does %s on line %d", s.Name, s.MAC, other.Name, other.line)
		}
		s.index = len(p.Switches)
		p.Switches, p.byName[strings.ToLower(s.Name)], macs[string(s.MAC)] = append(p.Switches, s), s, s
	})
	p.indexSwitches()
	placeInPods(p)
	return p
}

// readSwitch reports whether the row says enough to place the switch in the fabric.
func readSwitch(r *row) (*Device, bool) {
	s := &Device{line: r.line, Rail: noRail}
	var named, cast bool
	s.Name, named = cell(r, 0, parseHost)
	s.MAC, _ = cell(r, 1, ParseMAC)
	s.Role, cast = cell(r, 2, ParseRole)
	rail, railed := cell(r, 3, whole("rail", 0, maxRail))
	if railed && r.cells[3] != "" {
		s.Rail = int(rail)
	}
	asn, _ := cell(r, 4, parseASN)
	s.Loopback, _ = cell(r, 5, parseLoopback)
	vlan, _ := cell(r, 6, whole("vlan", 2, maxVLAN))
	s.Gateway, _ = cell(r, 7, parseGateway)
	s.ASN, s.VLAN = uint32(asn), int(vlan)
	s.Pod, s.Address = podName(r.cells[8]), strings.Clone(r.cells[9])
	return s, named && cast && railed
}

// Read reads both files. It reports cells that are wrong and ports that are used twice; Check does the rest.
func Read(inventory, topology File) *Plan {
	p := ReadInventory(inventory)
	p.topology = topology.Name
	// With a switch lost, its cables would pass for a server's.
	switchesKnown := p.Whole()
	device, port := remembering(p.device), remembering(parsePort)
	speed, peerSpeed := quantityReader(speedColumn, speedUnitColumn), quantityReader(peerSpeedColumn, speedUnitColumn)
	length, breakout := quantityReader(lengthColumn, lengthUnitColumn), remembering(parseBreakout)
	management := newManagement()
	p.readSheet(topology, topologyColumns(), maxCableRows, func(r *row) {
		a, _ := device(r.cells[deviceColumn]) // a management cable's cells need not be readable
		b, _ := device(r.cells[peerColumn])
		if management.takes(r, a, b) {
			return
		}
		c := &Cable{line: r.line}
		c.A.Device, _ = cell(r, deviceColumn, device)
		c.A.Port, _ = cell(r, portColumn, port)
		c.B.Device, _ = cell(r, peerColumn, device)
		c.B.Port, _ = cell(r, peerPortColumn, port)
		c.A.Breakout, _ = cell(r, breakoutColumn, breakout)
		c.B.Breakout, _ = cell(r, peerBreakoutColumn, breakout)
		c.Speed, c.Metres = speed(r), length(r)
		if atPeer := peerSpeed(r); differ(c.Speed, atPeer) {
			p.cableProblem(Mismatch, c, "unequal speeds at the link's ends: %s and %s", gigabits(c.Speed), gigabits(atPeer))
		} else {
			c.Speed = cmp.Or(c.Speed, atPeer)
		}
		if c.A.Device == nil || c.B.Device == nil || c.A.Port == "" || c.B.Port == "" {
			p.unread = true
		} else if switchesKnown {
			p.connect(c)
		}
	})
	if switchesKnown {
		management.finish(p)
	}
	p.joinServers()
	p.Servers = slices.DeleteFunc(p.Servers, func(s *Device) bool { return len(s.cables) == 0 })
	p.checkServerNames()
	p.checkPorts()
	p.sortProblems()
	return p
}

func differ(a, b int) bool { return a != 0 && b != 0 && a != b }

// device finds a switch, or else takes the name for a server's.
func (p *Plan) device(text string) (*Device, error) {
	name, err := parseHost(text)
	if err != nil {
		return nil, err
	}
	key := strings.ToLower(name)
	if known := p.byName[key]; known != nil {
		return known, nil
	}
	switch called := p.names.called(key); {
	case len(called) == 1:
		return called[0], nil
	case len(called) > 1:
		return nil, fmt.Errorf("that could be %s or %s; write the whole name", called[0].Name, called[1].Name)
	}
	if s := p.names.misspelt(name); s != nil {
		return nil, fmt.Errorf("that looks like the switch %s (%s:%d); spell it as the inventory does", s.Name, p.inventory, s.line)
	}
	p.byName[key] = &Device{Name: name, Role: Server}
	p.Servers = append(p.Servers, p.byName[key])
	return p.byName[key], nil
}

func (p *Plan) connect(c *Cable) {
	a, b := c.A.Device, c.B.Device
	if a == b {
		p.cableProblem(Mismatch, c, "both ends are on %s", a.Name)
		return
	}
	for _, d := range []*Device{a, b} {
		near, far := c.from(d)
		// The switch would read these as front-panel numbers, which LLDP does not carry.
		if d.Role != Server && strings.Trim(near.Port, "0123456789-") == "" && (far.Device.Role != Server || strings.Contains(near.Port, "-")) {
			p.cableProblem(Unreadable, c, "port %q of %s: give its name or alias, such as Ethernet0 or etp1", near.Port, d.Name)
		}
		if d.Role == Server && near.Breakout != "" {
			p.cableProblem(Mismatch, c, "%s is a server's, and only a switch's port has a breakout mode", near)
		}
		if !fitsBreakout(near.Breakout, c.Speed) {
			p.cableProblem(Mismatch, c, "%s is broken out as %s, and its cable runs at %s", near, near.Breakout, gigabits(c.Speed))
		}
		d.line = cmp.Or(d.line, c.line)
		d.cables = append(d.cables, c)
	}
	p.Cables = append(p.Cables, c)
}

// checkPorts merges a link that is listed twice, and reports any other second use of a port.
func (p *Plan) checkPorts() {
	repeated := func(c *Cable) bool { return c.line == 0 }
	lower := remembering(func(port string) (string, error) { return strings.ToLower(port), nil })
	users := map[string]*Cable{}
	for _, d := range slices.Concat(p.Switches, p.Servers) {
		for _, c := range d.cables {
			near, far := c.from(d)
			port, _ := lower(near.Port)
			first := users[port]
			if repeated(c) {
				continue
			} else if first == nil {
				users[port] = c
			} else if _, firstFar := first.from(d); far.is(firstFar) {
				p.merge(first, c)
			} else {
				p.cableProblem(Duplicate, c, "%s is used twice: here for %s, and on line %d for %s", near, far, first.line, firstFar)
			}
		}
		if len(users) > maxPorts {
			p.lose(p.topology, d.cables[0].line, "%s has %d ports, more than the limit of %d", d.Name, len(users), maxPorts)
			users = map[string]*Cable{}
		}
		clear(users)
		d.cables = slices.DeleteFunc(d.cables, repeated)
	}
	p.Cables = slices.DeleteFunc(p.Cables, repeated)
}

func (p *Plan) merge(first, again *Cable) {
	if differ(first.Speed, again.Speed) {
		p.cableProblem(Mismatch, again, "unequal speeds at the ends of %s to %s: %s here, and %s on line %d",
			again.A, again.B, gigabits(again.Speed), gigabits(first.Speed), first.line)
	}
	if differ(first.Metres, again.Metres) {
		p.cableProblem(Mismatch, again, "the cable from %s to %s is %dm here, and %dm on line %d", again.A, again.B, again.Metres, first.Metres, first.line)
	}
	for _, end := range []*End{&first.A, &first.B} {
		other, _ := again.from(end.Device)
		if end.Breakout != "" && other.Breakout != "" && end.Breakout != other.Breakout {
			p.cableProblem(Mismatch, again, "%s is broken out as %s here, and as %s on line %d", other, other.Breakout, end.Breakout, first.line)
		}
		end.Breakout = cmp.Or(end.Breakout, other.Breakout)
	}
	first.Speed, first.Metres, again.line = cmp.Or(first.Speed, again.Speed), cmp.Or(first.Metres, again.Metres), 0
}
