package ports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// fecModes returns the modes that IEEE 802.3 has for a speed on so many lanes, the usual one first.
// Fire code (fc) is its clause 74, and Reed-Solomon (rs) its clauses 91, 108, 119 and 134.
func fecModes(speed, lanes int) []string {
	switch {
	case speed >= 200_000 || speed >= lanes*pam4Lane:
		return []string{"rs"}
	case speed >= 100_000:
		return []string{"rs", "none"}
	case speed == 25_000 || speed == 50_000:
		return []string{"rs", "fc", "none"}
	case speed >= 10_000:
		return []string{"none", "fc"}
	}
	return []string{"none"}
}

// supportedFECs has auto only if the port lists it. Where the ASIC lacks that mode, orchagent drops the port's
// whole row, and at the next boot the port stays down.
func supportedFECs(state configdb.Fields) []string {
	if listed := state["supported_fecs"]; listed != "" && listed != "N/A" {
		return strings.Split(listed, ",")
	}
	return []string{"none", "rs", "fc"}
}

// fitFEC makes the FEC go with the link's speed, which the port must have by now. The switch's own pair is never questioned.
func (s *Settings) fitFEC(port *configdb.Port) {
	row, lanes := s.row(port), port.Lanes
	if row["lanes"] == "" {
		lanes = 4 // these rule out the least
	}
	modes, was := fecModes(port.Speed, lanes), number(row["speed"])
	if one, stated := s.byPort[port]["fec"]; stated {
		if s.checkFECListed(port, one) && (one.value != row["fec"] || port.Speed != was || one.value == "auto") {
			s.checkFEC(port, one, modes)
			return
		}
	}
	speed, hasSpeed := s.byPort[port]["speed"]
	autoneg, hasAutoneg := s.byPort[port]["autoneg"]
	negotiates := s.negotiates(port)
	// Without the field a port has no FEC, unless its lanes need one.
	inherited := cmp.Or(row["fec"], choose(slices.Contains(fecModes(was, lanes), "none"), "none", "rs"))
	var cause jsondoc.Value
	switch {
	case s.facts.KeepsFormerDefaults():
		return
	case inherited == "auto" && !negotiates && hasAutoneg:
		cause = autoneg.at
	case negotiates && (inherited == "auto" || row["fec"] == ""):
		return
	case hasSpeed && port.Speed != was && !slices.Contains(modes, inherited):
		cause = speed.at
	default:
		return
	}
	supported := supportedFECs(s.state(port))
	if i := slices.IndexFunc(modes, func(mode string) bool { return slices.Contains(supported, mode) }); i >= 0 {
		s.set(port, setting{"fec", modes[i], cause, "the port's own FEC does not go with its new speed or autoneg"})
	}
}

// checkFECListed refuses a mode that the ASIC lacks. In a running document the setting is left out.
func (s *Settings) checkFECListed(port *configdb.Port, one setting) bool {
	supported := supportedFECs(s.state(port))
	if s.state(port) == nil || slices.Contains(supported, one.value) || one.value == s.row(port)["fec"] {
		return true
	}
	if list := strings.Join(supported, ", "); s.facts.Ports.Following() {
		one.at.Unsupported("left out on the ports that now have only %s", list)
	} else {
		one.at.Expected("a FEC mode that the selected ports have: " + list)
	}
	delete(s.byPort[port], "fec")
	return false
}

func (s *Settings) checkFEC(port *configdb.Port, one setting, modes []string) {
	takes := strings.Join(modes, " or ")
	switch {
	case one.value == "auto" && !s.negotiates(port):
		s.faults.add(port, one.at, s.facts.Ports.Object, `auto gives no FEC on %s, where autoneg is off; write "autoneg": true, or `+takes)
	case one.value != "auto" && port.Speed > 0 && !slices.Contains(modes, one.value):
		s.faults.add(port, one.at, s.facts.Ports.Object,
			fmt.Sprintf("found %q, but %%s would run at %d Mb/s on %s, which takes %s", one.value, port.Speed, countLanes(port), takes))
	}
}

// usualFEC stands in for a mode that the switch has not reported: SAI's default, unless the lanes cannot work without FEC.
func usualFEC(c configdb.Change) configdb.Fields {
	if c.Old["fec"] == "" || c.Old["fec"] == "auto" { // SAI's default is automatic already
		return nil
	}
	if number(c.New["speed"])/(strings.Count(c.New["lanes"], ",")+1) >= pam4Lane {
		return configdb.Fields{"fec": "rs"}
	}
	return configdb.Fields{"fec": "none"}
}
