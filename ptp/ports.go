package ptp

import (
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

const (
	maxMasters = 8
	// maxAsymmetry is in nanoseconds: 200 km of fibre.
	maxAsymmetry = 1_000_000
)

// port is one port of the clock.
type port struct {
	name string
	// serveOnly keeps the port from ever taking time from its neighbour.
	serveOnly     bool
	localPriority int64
	asymmetry     int64
	masters       []netip.Addr
}

// readPorts lists the ports in front-panel order, so that the order of selectors restarts nothing.
func (c *clock) readPorts(panel *configdb.Ports, toServers map[string]bool) {
	list, chosen := c.section.Get("ports").Required(), map[*configdb.Port]port{}
	for _, entry := range list.Items() {
		entry.Closed("select-ports", "serve-only", "local-priority", "delay-asymmetry-ns", "masters")
		p := port{
			serveOnly:     entry.Get("serve-only").Bool(c.role == Grandmaster),
			localPriority: c.profile.localPriority(entry.Get("local-priority")),
			asymmetry:     entry.Get("delay-asymmetry-ns").Int(-maxAsymmetry, maxAsymmetry, 0),
			masters:       c.readMasters(entry.Get("masters")),
		}
		selected := panel.Select(entry.Get("select-ports"))
		hasMasters := entry.Get("masters").Present()
		// A server must not become the fabric's grandmaster by announcing a better clock.
		guarded := c.role == Boundary && !hasMasters && !entry.Get("serve-only").Present()
		servesOnly := func(candidate *configdb.Port) bool { return p.serveOnly || (guarded && toServers[candidate.Name]) }
		follows := slices.ContainsFunc(selected, func(candidate *configdb.Port) bool { return !servesOnly(candidate) })
		switch {
		case c.role == Grandmaster && !p.serveOnly:
			entry.Get("serve-only").Invalid("a grandmaster follows no other clock; use the role boundary")
		case hasMasters && !c.profile.unicast:
			entry.Get("masters").Invalid("applies only to the G.8275.2 profile")
		case hasMasters && p.serveOnly:
			entry.Get("masters").Invalid("a port that only serves has no masters")
		case !hasMasters && follows && c.profile.unicast:
			entry.Get("masters").Invalid(`is required in G.8275.2, unless the ports are "serve-only"`)
		}
		for _, candidate := range selected {
			if _, twice := chosen[candidate]; twice {
				entry.Get("select-ports").Invalid("%s is in an earlier entry too", candidate.Name)
			}
			own := p
			own.name, own.serveOnly = candidate.Name, servesOnly(candidate)
			chosen[candidate] = own
		}
	}
	for _, candidate := range panel.All {
		if p, found := chosen[candidate]; found {
			c.ports = append(c.ports, p)
		}
	}
	switch {
	case len(c.ports) == 0 || panel.Following(): // a breakout must not refuse a running document
	case c.role == Ordinary && len(c.ports) > 1:
		list.Invalid("an ordinary clock has one port, and this selects %d; use the role boundary", len(c.ports))
	case c.role != Grandmaster && !c.canFollow():
		list.Invalid(`every port only serves, so the clock could follow no grandmaster; write "serve-only": false for the ports that lead to one`)
	}
}

func (c *clock) canFollow() bool {
	return slices.ContainsFunc(c.ports, func(p port) bool { return !p.serveOnly })
}

func (c *clock) readMasters(list jsondoc.Value) []netip.Addr {
	var masters []netip.Addr
	for _, item := range list.Items() {
		address, err := netip.ParseAddr(strings.TrimSpace(item.Text(64, "")))
		usable := address.IsGlobalUnicast() || address.IsLinkLocalUnicast()
		if err != nil || !usable || address.Zone() != "" || address.Is4In6() || address.Is6() != (c.transport == ipv6) {
			item.Expected("a unicast address of the transport, which is " + c.transport)
		} else if !slices.Contains(masters, address) {
			masters = append(masters, address)
		}
		if len(masters) > maxMasters {
			list.Invalid("a port has at most %d masters", maxMasters)
			break
		}
	}
	return masters
}

// fitPorts settles the source of time stamps, and leaves out the ports that cannot serve. One ptp4l has one source for all.
func (c *clock) fitPorts() {
	list := c.section.Get("ports")
	leaveOut := func(report func(string, ...any), why string, unfit func(name string) bool) {
		var names []string
		c.ports = slices.DeleteFunc(c.ports, func(p port) bool {
			if unfit(p.name) {
				names = append(names, p.name)
			}
			return unfit(p.name)
		})
		if len(names) > 0 {
			report("%s: %s", configdb.Brief(names), why)
		}
	}
	leaveOut(list.Pending, "Linux has no such device yet", func(name string) bool {
		_, seen := c.timing.Ports[name]
		return !seen
	})
	if c.transport != layer2 {
		members := map[string]bool{}
		for _, key := range slices.Concat(c.target.Keys("VLAN_MEMBER"), c.target.Keys("PORTCHANNEL_MEMBER")) {
			members[configdb.Part(key, 2)] = true
		}
		leaveOut(list.Unsupported, "a member of a VLAN or LAG receives no IP of its own, so it needs the transport l2", func(name string) bool { return members[name] })
	}

	phc := ""
	for _, p := range slices.Backward(c.ports) {
		if own := c.timing.Ports[p.name].PHC; own != "" {
			phc = own
		}
	}
	if c.timestamping == Software || (c.timestamping == auto && phc == "") {
		c.timestamping = Software
		leaveOut(list.Unsupported, "the driver gives no software time stamps", func(name string) bool { return !c.timing.Ports[name].Software })
	} else {
		c.timestamping = Hardware
		leaveOut(list.Unsupported, `the driver gives no hardware time stamps ("timestamping": "software" measures without them)`,
			func(name string) bool { return c.timing.Ports[name].PHC == "" })
		leaveOut(list.Unsupported, "stamped by another hardware clock than the first port's "+phc, func(name string) bool { return c.timing.Ports[name].PHC != phc })
	}
	if len(c.ports) > 0 && c.role != Grandmaster && !c.canFollow() {
		list.Unsupported("no port is left by which to follow a grandmaster, so the clock would serve a time of its own")
		c.ports = nil
	}
}
