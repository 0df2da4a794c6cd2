package ports

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// Rates of one lane, in Mb/s.
const (
	// pam4Lane is the slowest lane that cannot work without Reed-Solomon FEC.
	pam4Lane = 50_000
	// fastestLane is that of IEEE 802.3dj.
	fastestLane = 200_000
)

var ethernetSpeeds = []int{10, 100, 1000, 2500, 5000, 10_000, 20_000, 25_000, 40_000, 50_000, 100_000, 200_000, 400_000, 800_000, 1_600_000}

// advertised is the field with the speeds that a port offers. Loaded from a list in config_db.json, its name ends in @.
const advertised = "adv_speeds"

func (s *Settings) row(port *configdb.Port) configdb.Fields { return s.facts.DB["PORT|"+port.Name] }

func (s *Settings) state(port *configdb.Port) configdb.Fields {
	return s.facts.State["PORT_TABLE|"+port.Name]
}

// speedList reads speeds between commas. Words such as all and N/A give none.
func speedList(text string) (speeds []int) {
	for word := range strings.SplitSeq(text, ",") {
		if speed := number(word); speed > 0 {
			speeds = append(speeds, speed)
		}
	}
	slices.Sort(speeds)
	return speeds
}

// listedSpeeds returns a port's speeds as the ASIC or else the platform lists them, and which of the two it is. It may have none.
func (s *Settings) listedSpeeds(port *configdb.Port) (speeds []int, source string) {
	lanes := s.row(port)["lanes"]
	speeds = slices.DeleteFunc(speedList(s.state(port)["supported_speeds"]), func(speed int) bool {
		return lanes != "" && speed > port.Lanes*fastestLane
	})
	if len(speeds) > 0 {
		return speeds, byASIC
	}
	if s.platform == nil {
		s.platform, s.platformErr = readPlatform(s.facts.Image.Platform)
	}
	return s.platform[laneKey(strings.Split(lanes, ","))], "platform.json"
}

const byASIC = "STATE_DB"

// carriedSpeeds returns what Ethernet carries on a port's lanes. A port may leave some of them idle.
func (s *Settings) carriedSpeeds(port *configdb.Port) []int {
	if s.row(port)["lanes"] == "" {
		return ethernetSpeeds
	}
	lane := fastestLane
	if s.isServicePort(port) {
		lane = 25_000
	}
	return slices.DeleteFunc(slices.Clone(ethernetSpeeds), func(speed int) bool {
		return speed > port.Lanes*lane || (port.Lanes == 1 && (speed == 20_000 || speed == 40_000))
	})
}

// isServicePort tells the SFP cages beside a switch's wide ones from the legs of a breakout, which share their cage.
func (s *Settings) isServicePort(port *configdb.Port) bool {
	all, speed := s.facts.Ports.All, number(s.row(port)["speed"])
	return port.Lanes == 1 && speed > 0 && speed <= 10_000 &&
		slices.ContainsFunc(all, func(other *configdb.Port) bool { return other.Lanes > 1 }) &&
		!slices.ContainsFunc(all, func(other *configdb.Port) bool { return other != port && other.Index == port.Index })
}

// checkSpeed refuses a speed that the port lacks: on many releases it would end orchagent. A running
// document is not refused for a port that a breakout has changed; the setting is left out.
func (s *Settings) checkSpeed(port *configdb.Port) {
	one, stated := s.byPort[port]["speed"]
	if !stated || one.value == s.row(port)["speed"] {
		return
	}
	speed := number(one.value)
	possible, source := s.listedSpeeds(port)
	if len(possible) == 0 {
		possible, source = s.carriedSpeeds(port), "what Ethernet carries"
	}
	if s.platformErr != nil {
		one.at.Warn("the speed is checked only against the lanes, because the switch's platform.json cannot be read: %v", s.platformErr)
	}
	has := fmt.Sprintf("on %s, by %s: %s", countLanes(port), source, listSpeeds(possible))
	switch {
	case slices.Contains(possible, speed):
		return
	case !s.facts.Ports.Following():
		s.faults.add(port, one.at, jsondoc.Value.Invalid, "found "+one.value+", expected a speed in Mb/s that %s can have "+has)
	case source != byASIC && speed < slices.Max(possible): // the ASIC's list, which is gone while swss restarts, may have allowed it
		s.faults.add(port, one.at, jsondoc.Value.Warn, "is not among the speeds of %s "+has)
		return
	default:
		s.faults.add(port, one.at, jsondoc.Value.Unsupported, "left out on %s, which can now have only these speeds "+has)
	}
	delete(s.byPort[port], "speed")
}

func countLanes(port *configdb.Port) string {
	return strconv.Itoa(port.Lanes) + choose(port.Lanes == 1, " lane", " lanes")
}

func listSpeeds(speeds []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(speeds), "[]"), " ", ", ")
}

// negotiates reports whether the document or else the switch turns auto-negotiation on.
func (s *Settings) negotiates(port *configdb.Port) bool {
	if one, stated := s.byPort[port]["autoneg"]; stated {
		return one.value == "on"
	}
	return s.row(port)["autoneg"] == "on"
}

// linkSpeed returns the speed to calculate with. A port that negotiates ignores its speed field, so it is made to advertise the document's.
func (s *Settings) linkSpeed(port *configdb.Port) int {
	one, stated := s.byPort[port]["speed"]
	switch negotiates := s.negotiates(port) && !s.facts.KeepsFormerDefaults(); {
	case !stated && !negotiates:
		return port.Speed
	case !stated:
		return s.fastestAgreed(port)
	case !negotiates:
	case !s.facts.Image.Model.HasField("PORT|"+port.Name, advertised):
		s.faults.add(port, one.at, s.facts.Ports.Object,
			`with autoneg on, %s would ignore it, and this image cannot limit what a port advertises; write "autoneg": false, or leave the speed out`)
		return s.fastestAgreed(port)
	default:
		field := choose(s.row(port)[advertised+"@"] != "", advertised+"@", advertised)
		s.set(port, setting{field, one.value, one.at, "with autoneg on, the link's speed is the one that the port advertises"})
	}
	return number(one.value)
}

// fastestAgreed follows needRefreshPortDueToEffectiveSpeed in swss's buffermgrdyn.cpp.
// Where nothing lists the port's speeds, it takes the fastest that a port with as many lanes has on this switch.
func (s *Settings) fastestAgreed(port *configdb.Port) int {
	row := s.row(port)
	speeds := speedList(row[advertised] + "," + row[advertised+"@"])
	if len(speeds) == 0 {
		speeds, _ = s.listedSpeeds(port)
	}
	if len(speeds) > 0 {
		return slices.Max(speeds)
	}
	fastest := 0
	for _, other := range s.facts.Ports.All {
		if other.Lanes == port.Lanes {
			fastest = max(fastest, number(s.row(other)["speed"]))
		}
	}
	return fastest
}
