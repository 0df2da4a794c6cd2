package fabric

import (
	"slices"
	"strings"

	"ucentral-agent/configdb"
)

// Link is a cable as one of its devices sees it.
type Link struct {
	Near, Far End
	*Cable
}

// Links returns a device's cables in the order of its ports.
func (d *Device) Links() []Link {
	links := make([]Link, len(d.cables))
	for i, cable := range d.cables {
		near, far := cable.from(d)
		links[i] = Link{near, far, cable}
	}
	slices.SortFunc(links, func(a, b Link) int { return configdb.CompareNames(a.Near.Port, b.Near.Port) })
	return links
}

// Link returns the cable of an end that the plan has.
func (e End) Link() Link {
	links := e.Device.Links()
	return links[slices.IndexFunc(links, func(l Link) bool { return l.Near.is(e) })]
}

// linksTo returns those of the links that lead to devices of one role.
func (d *Device) linksTo(role string) []Link {
	return slices.DeleteFunc(d.Links(), func(l Link) bool { return l.Far.Device.Role != role })
}

// Tier counts upwards from the servers, which are in tier 0.
func (d *Device) Tier() int { return slices.Index(roles, d.Role) }

// Neighbours returns the devices that d is cabled to, each once.
func (d *Device) Neighbours() []*Device {
	var all []*Device
	seen := map[*Device]bool{}
	for _, cable := range d.cables {
		if _, far := cable.from(d); !seen[far.Device] {
			seen[far.Device] = true
			all = append(all, far.Device)
		}
	}
	return all
}

// Find returns the switch or server with a name, with or without its domain, or nil.
func (p *Plan) Find(name string) *Device {
	name = strings.ToLower(name)
	for _, candidate := range append([]string{name}, shorterNames(name)...) {
		if d := p.byName[candidate]; d != nil && (d.Role != Server || len(d.cables) > 0) {
			return d
		}
	}
	if called := p.names.called(name); len(called) == 1 {
		return called[0]
	}
	p.indexServers.Do(func() {
		p.byShorterName = map[string][]*Device{}
		for _, server := range p.Servers {
			for _, shorter := range shorterNames(strings.ToLower(server.Name)) {
				p.byShorterName[shorter] = append(p.byShorterName[shorter], server)
			}
		}
	})
	if called := p.byShorterName[name]; len(called) == 1 {
		return called[0]
	}
	return nil
}
