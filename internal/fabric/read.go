package fabric

import (
	"cmp"
	"slices"
	"strings"
)

func inventoryColumns() []column {
	return []column{
		{"hostname", true, "host name switch device"}, {"mac", true, "macaddress basemac"}, {"role", true, ""}, {"rail", false, ""},
		{"asn", false, "as asnumber bgpasn"}, {"loopback", false, "loopback0 loopbackip loopbackaddress"},
		{"vlan", false, "vlanid"}, {"gateway", false, "gatewayip gatewayaddress"},
	}
}

// topologyColumns ends with the one that design does not write.
func topologyColumns() []column {
	return []column{
		{"device", true, "switch hostname"}, {"port", true, "interface"}, {"peer", true, "peerdevice"}, {"peer-port", true, "peerinterface"},
		{"speed", false, "speedg speedgbs speedgbps speedmbs speedmbps"},
		{"length", false, "lengthm lengthmeters lengthmetres cablelength cablelengthm cablelengthmeters cablelengthmetres"}, {"peer-speed", false, ""},
	}
}

// ReadInventory reads the switches alone.
func ReadInventory(inventory File) *Plan {
	p := &Plan{inventory: inventory.Name, byName: map[string]*Device{}}
	macs := map[string]*Device{}
	p.readSheet(inventory, inventoryColumns(), maxSwitches, func(r *row) {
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
	return p
}

// readSwitch reports whether the row says enough to place the switch in the fabric.
func readSwitch(r *row) (*Device, bool) {
	s := &Device{line: r.line, Rail: noRail}
	var named, cast bool
	s.Name, named = cell(r, 0, parseHost)
	s.MAC, _ = cell(r, 1, parseMAC)
	s.Role, cast = cell(r, 2, parseRole)
	rail, railed := cell(r, 3, whole("rail", 0, maxRail))
	if railed && r.cells[3] != "" {
		s.Rail = int(rail)
	}
	asn, _ := cell(r, 4, parseASN)
	s.Loopback, _ = cell(r, 5, parseLoopback)
	vlan, _ := cell(r, 6, whole("vlan", 2, maxVLAN))
	s.Gateway, _ = cell(r, 7, parseGateway)
	s.ASN, s.VLAN = uint32(asn), int(vlan)
	return s, named && cast && railed
}

// Read reads both files. It reports cells that are wrong and ports that are used twice; Check does the rest.
func Read(inventory, topology File) *Plan {
	p := ReadInventory(inventory)
	p.topology = topology.Name
	// With a switch lost, its cables would pass for a server's.
	switchesKnown := p.Whole()
	device, port := remembering(p.device), remembering(parsePort)
	speed, length := remembering(ParseSpeed), remembering(ParseLength)
	p.readSheet(topology, topologyColumns(), maxCableRows, func(r *row) {
		c := &Cable{line: r.line}
		c.A.Device, _ = cell(r, 0, device)
		c.A.Port, _ = cell(r, 1, port)
		c.B.Device, _ = cell(r, 2, device)
		c.B.Port, _ = cell(r, 3, port)
		c.Speed, _ = cell(r, 4, speed)
		c.Metres, _ = cell(r, 5, length)
		if peerSpeed, _ := cell(r, 6, speed); differ(c.Speed, peerSpeed) {
			p.cableProblem(Mismatch, c, "unequal speeds at the link's ends: %s and %s", gigabits(c.Speed), gigabits(peerSpeed))
		} else {
			c.Speed = cmp.Or(c.Speed, peerSpeed)
		}
		if c.A.Device == nil || c.B.Device == nil || c.A.Port == "" || c.B.Port == "" {
			p.unread = true
		} else if switchesKnown {
			p.connect(c)
		}
	})
	p.Servers = slices.DeleteFunc(p.Servers, func(s *Device) bool { return len(s.cables) == 0 })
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
	if p.byName[key] == nil {
		p.byName[key] = &Device{Name: name, Role: Server}
		p.Servers = append(p.Servers, p.byName[key])
	}
	return p.byName[key], nil
}

func (p *Plan) connect(c *Cable) {
	a, b := c.A.Device, c.B.Device
	switch {
	case a.Role == Server && b.Role == Server:
		p.cableProblem(Mismatch, c, "neither %s nor %s is in the inventory", a.Name, b.Name)
		return
	case a == b:
		p.cableProblem(Mismatch, c, "both ends are on %s", a.Name)
		return
	}
	for _, d := range []*Device{a, b} {
		near, far := c.from(d)
		// The switch would read these as front-panel numbers, which LLDP does not carry.
		if d.Role != Server && strings.Trim(near.Port, "0123456789-") == "" && (far.Device.Role != Server || strings.Contains(near.Port, "-")) {
			p.cableProblem(Unreadable, c, "port %q of %s: give its name or alias, such as Ethernet0 or etp1", near.Port, d.Name)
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
	first.Speed, first.Metres, again.line = cmp.Or(first.Speed, again.Speed), cmp.Or(first.Metres, again.Metres), 0
}
