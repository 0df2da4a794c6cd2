// Package ports translates port settings, VLANs with their gateways, and the role of each port.
package ports

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/internal/configdb"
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
}

// ReadSettings reads the standard ethernet section and then fabric.ports. It gives the ports in
// facts their new speed and MTU, which the other translators calculate with.
func ReadSettings(ethernet, fabricPorts jsondoc.Value, facts *configdb.Facts) *Settings {
	s := &Settings{facts: facts, byPort: map[*configdb.Port]map[string]setting{}}
	for _, entry := range ethernet.Items() {
		entry.Standard("select-ports", "name", "enabled", "speed", "duplex", "autoneg", "trunk-group", "lacp-config")
		if duplex := entry.Get("duplex"); duplex.OneOf("full", "full", "half") == "half" {
			duplex.Unsupported("SONiC has no setting for half duplex")
		}
		s.add(entry, linkSettings(entry, entry.Get("name")))
	}
	for _, entry := range fabricPorts.Items() {
		entry.Closed("select-ports", "enabled", "speed", "mtu", "fec", "autoneg", "description")
		mtu, fec := entry.Get("mtu"), entry.Get("fec")
		s.add(entry, append(linkSettings(entry, entry.Get("description")),
			// IPv6, and with it unnumbered BGP, stops below 1280.
			setting{field: "mtu", value: strconv.FormatInt(mtu.Int(1280, 9216, configdb.DefaultMTU), 10), at: mtu},
			setting{field: "fec", value: fec.OneOf("none", "rs", "fc", "none", "auto"), at: fec}))
	}
	for _, port := range facts.Ports.All {
		if mtu, ok := s.byPort[port]["mtu"]; ok {
			port.MTU, _ = strconv.Atoi(mtu.value)
		}
		port.Disabled = s.byPort[port]["admin_status"].value == "down"
		state := facts.State["PORT_TABLE|"+port.Name]
		if speed, ok := s.byPort[port]["speed"]; ok && s.check(port, speed, cmp.Or(state["supported_speeds"], ethernetSpeeds), "a speed in Mb/s") {
			port.Speed, _ = strconv.Atoi(speed.value)
		}
		if fec, ok := s.byPort[port]["fec"]; ok && state != nil {
			s.check(port, fec, supportedFECs(state), "a FEC mode")
		}
	}
	return s
}

// supportedFECs has auto only if the port lists it. Where the ASIC lacks that mode, orchagent drops the port's
// whole row, and at the next boot the port stays down.
func supportedFECs(state configdb.Fields) string {
	if listed := state["supported_fecs"]; listed != "" && listed != "N/A" {
		return listed
	}
	return "none,rs,fc"
}

func linkSettings(entry, description jsondoc.Value) []setting {
	enabled, speed, autoneg := entry.Get("enabled"), entry.Get("speed"), entry.Get("autoneg")
	return []setting{
		{field: "admin_status", value: choose(enabled.Bool(true), "up", "down"), at: enabled},
		{field: "speed", value: strconv.FormatInt(speed.Int(10, 1_600_000, 0), 10), at: speed},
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

// ethernetSpeeds stands in where the switch does not list a port's own.
const ethernetSpeeds = "10,100,1000,2500,5000,10000,20000,25000,40000,50000,100000,200000,400000,800000,1600000"

// check refuses a value that the port lacks: on many releases it would end orchagent. A running
// document is not refused for a port that a breakout has changed; the setting is left out.
func (s *Settings) check(port *configdb.Port, one setting, supported, what string) bool {
	if slices.Contains(strings.Split(supported, ","), one.value) || one.value == s.facts.DB["PORT|"+port.Name][one.field] {
		return true
	}
	if supported = strings.ReplaceAll(supported, ",", ", "); s.facts.Ports.Following() {
		one.at.Unsupported("left out on the ports that now have only %s", supported)
	} else {
		one.at.Expected(what + " that the selected ports have: " + supported)
	}
	delete(s.byPort[port], one.field)
	return false
}

// Rules returns the PORT rules. It is called last, since every port that any section names is brought up.
func (s *Settings) Rules() []configdb.Rule {
	var rules []configdb.Rule
	index := map[setting]int{}
	for _, port := range s.facts.Ports.All {
		selector, named := s.facts.Ports.NamedBy(port)
		if !named {
			continue
		}
		if _, stated := s.byPort[port]["admin_status"]; !stated {
			s.set(port, setting{"admin_status", "up", selector, "a port that the document names is brought up"})
		}
		for _, field := range []string{"admin_status", "speed", "mtu", "fec", "autoneg", "description"} {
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
