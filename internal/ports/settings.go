// Package ports translates port settings, VLANs with their gateways, and the role of each port.
package ports

import (
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// setting is one value of one PORT field, and the place that asks for it.
type setting struct {
	field, value string
	at           jsondoc.Value
	formula      string
}

// Settings collects what a document says of each port. A later entry overrides an earlier one.
type Settings struct {
	facts  *configdb.Facts
	byPort map[*configdb.Port]map[string]setting
	faults faults
	// platform is read when a port first needs it.
	platform    platformSpeeds
	platformErr error
}

// ReadSettings reads the standard ethernet section and then fabric.ports. It gives the ports in
// facts the speed of their link and their new MTU, which the other translators calculate with.
func ReadSettings(ethernet, fabricPorts, interfaces jsondoc.Value, facts *configdb.Facts) *Settings {
	s := &Settings{facts: facts, byPort: map[*configdb.Port]map[string]setting{}}
	for _, entry := range ethernet.Items() {
		if duplex := entry.Get("duplex"); duplex.OneOf("full", "full", "half") == "half" {
			duplex.Ignored("SONiC has no setting for half duplex")
		}
		s.add(entry, linkSettings(entry, entry.Get("name")))
	}
	for _, entry := range fabricPorts.Items() {
		entry.Closed("select-ports", "enabled", "speed", "mtu", "fec", "autoneg", "description")
		mtu, fec := entry.Get("mtu"), entry.Get("fec")
		s.add(entry, append(linkSettings(entry, entry.Get("description")),
			setting{field: "mtu", value: strconv.FormatInt(mtu.Int(leastMTU, mostMTU, configdb.DefaultMTU), 10), at: mtu},
			setting{field: "fec", value: fec.OneOf("none", "rs", "fc", "none", "auto"), at: fec}))
	}
	for _, port := range facts.Ports.All {
		if mtu, ok := s.byPort[port]["mtu"]; ok {
			port.MTU = number(mtu.value)
		}
		s.checkSpeed(port)
		port.Speed = s.linkSpeed(port)
		s.fitFEC(port)
	}
	s.faults.report()
	s.raiseToVLANs(interfaces)
	return s
}

func linkSettings(entry, description jsondoc.Value) []setting {
	enabled, speed, autoneg := entry.Get("enabled"), entry.Get("speed"), entry.Get("autoneg")
	return []setting{
		{field: "admin_status", value: choose(enabled.Bool(true), "up", "down"), at: enabled},
		{field: "speed", value: strconv.FormatInt(readSpeed(speed), 10), at: speed},
		{field: "autoneg", value: choose(autoneg.Bool(false), "on", "off"), at: autoneg},
		{field: "description", value: description.Text(255, ""), at: description},
	}
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func (s *Settings) add(entry jsondoc.Value, settings []setting) {
	for _, port := range s.facts.Ports.Select(entry.Get("select-ports")) {
		for _, one := range settings {
			if one.at.Present() && (one.field != "speed" || one.value != "0") {
				s.set(port, one)
			}
		}
	}
}

func (s *Settings) set(port *configdb.Port, one setting) {
	if s.byPort[port] == nil {
		s.byPort[port] = map[string]setting{}
	}
	s.byPort[port][one.field] = one
}

// Describe gives a port a description, unless the document states one.
func (s *Settings) Describe(name, text string, at jsondoc.Value) {
	port := s.facts.Ports.Lookup(name)
	if _, stated := s.byPort[port]["description"]; !stated {
		s.set(port, setting{field: "description", value: strings.TrimSpace(text), at: at})
	}
}

// BringUp decides the admin state of each port whose document does not state it. Only a role brings a port up:
// a section that tunes or watches it leaves it as it is.
func (s *Settings) BringUp(roles *Roles) {
	for _, port := range s.facts.Ports.All {
		_, stated := s.byPort[port]["admin_status"]
		switch role := roles.byPort[port.Name]; {
		case stated:
		case role != nil:
			s.set(port, setting{"admin_status", "up", role.at, "a port that the document gives a role is brought up"})
		case s.facts.KeepsFormerDefaults() && s.facts.Former.BroughtUp[port.Name]:
			port.Up = true // Rules finds the place that names it
		}
		if state, decided := s.byPort[port]["admin_status"]; decided {
			port.Up = state.value == "up"
		}
	}
}

// keepUp deals with a port that an earlier version brought up only because the document names it. Giving it back could shut it.
func (s *Settings) keepUp(port *configdb.Port, selector jsondoc.Value) {
	switch {
	case s.facts.KeepsFormerDefaults():
		s.set(port, setting{"admin_status", "up", selector, "an earlier version brought up every port that the document names"})
	case !port.Up:
		selector.Invalid(`%s is up only because an earlier version brought up every port that a document names; give it "enabled": true or false in ports`, port.Name)
	}
}

// Rules returns the PORT rules. It is called last, when every section has named its ports.
func (s *Settings) Rules() []configdb.Rule {
	var rules []configdb.Rule
	index := map[setting]int{}
	for _, port := range s.facts.Ports.All {
		selector, named := s.facts.Ports.NamedBy(port)
		if !named {
			continue
		}
		if _, decided := s.byPort[port]["admin_status"]; !decided && s.facts.Former != nil && s.facts.Former.BroughtUp[port.Name] {
			s.keepUp(port, selector)
		}
		for _, field := range []string{"admin_status", "speed", advertised, advertised + "@", "mtu", "fec", "autoneg", "description"} {
			one, ok := s.byPort[port][field]
			if !ok {
				continue
			}
			if _, known := index[one]; !known {
				index[one] = len(rules)
				rules = append(rules, configdb.Rule{Set: configdb.Fields{field: one.value}, Origin: configdb.From(one.at, one.formula)})
			}
			rule := &rules[index[one]]
			rule.Keys = append(rule.Keys, "PORT|"+port.Name)
		}
	}
	return rules
}
