package ports

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
)

// cage is one entry of the interfaces in platform.json.
type cage struct {
	parent string
	index  string
	lanes  []string
	// modes has the aliases of each mode's ports.
	modes map[string][]string
}

// leg is a port that a mode makes.
type leg struct {
	name, alias string
	lanes       []string
	// offset is that of its first lane in the cage.
	offset int
	// speeds has the default first.
	speeds []int
}

// breakoutPart is one part of a mode such as 1x200G[100G,40G](4)+4x50G(4): a number of ports, their speeds, and the lanes that they share.
// It follows portconfig.py in sonic-config-engine. Some platforms put the lanes before the further speeds.
var (
	breakoutPart  = regexp.MustCompile(`^\s*(\d{1,3})x([^(]*)(?:\((\d{1,3})\))?(.*)$`)
	breakoutSpeed = regexp.MustCompile(`(\d{1,6}(?:\.\d)?)(G?)`)
)

// readCages returns them in the order of their parents' names.
func readCages(text string) ([]*cage, error) {
	var file struct {
		Interfaces map[string]struct {
			Lanes string          `json:"lanes"`
			Index json.RawMessage `json:"index"`
			Modes json.RawMessage `json:"breakout_modes"`
		} `json:"interfaces"`
	}
	if text == "" {
		return nil, nil
	}
	if err := json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &file); err != nil {
		return nil, err
	}
	var cages []*cage
	for parent, entry := range file.Interfaces {
		index, _, _ := strings.Cut(strings.Trim(string(entry.Index), `"`), ",")
		c := &cage{parent: parent, index: strings.TrimSpace(index), lanes: split(entry.Lanes)}
		_ = json.Unmarshal(entry.Modes, &c.modes) // a cage whose modes have another form offers nothing
		cages = append(cages, c)
	}
	slices.SortFunc(cages, func(a, b *cage) int { return configdb.CompareNames(a.parent, b.parent) })
	return cages, nil
}

// legs returns the ports of a mode, or none if it makes no sense on the cage's lanes.
func (c *cage) legs(mode string) (legs []leg) {
	first, offset := number(strings.TrimPrefix(c.parent, "Ethernet")), 0
	for part := range strings.SplitSeq(mode, "+") {
		match := breakoutPart.FindStringSubmatch(part)
		if match == nil {
			return nil
		}
		ports, shared := number(match[1]), len(c.lanes)
		if match[3] != "" {
			shared = number(match[3])
		}
		speeds := breakoutSpeeds(match[2] + " " + match[4])
		if ports == 0 || shared < ports || offset+shared > len(c.lanes) || len(speeds) == 0 {
			return nil
		}
		for range ports {
			l := leg{name: "Ethernet" + strconv.Itoa(first+offset), lanes: c.lanes[offset : offset+shared/ports], offset: offset, speeds: speeds}
			l.alias = l.name
			if aliases := c.modes[mode]; len(legs) < len(aliases) {
				l.alias = aliases[len(legs)]
			}
			legs = append(legs, l)
			offset += len(l.lanes)
		}
	}
	return legs
}

// allLegs returns the ports of every mode.
func (c *cage) allLegs() (legs []leg) {
	for mode := range c.modes {
		legs = append(legs, c.legs(mode)...)
	}
	return legs
}

// platformSpeeds has the speeds that platform.json offers, by the lanes of the port that would have them.
type platformSpeeds map[string][]int

func readPlatform(text string) (platformSpeeds, error) {
	cages, err := readCages(text)
	all := platformSpeeds{}
	for _, c := range cages {
		for _, l := range c.allLegs() {
			key := laneKey(l.lanes)
			all[key] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(all[key], l.speeds))))
		}
	}
	return all, err
}

func breakoutSpeeds(text string) (speeds []int) {
	for _, match := range breakoutSpeed.FindAllStringSubmatch(text, -1) {
		speed, _ := strconv.ParseFloat(match[1], 64)
		if match[2] == "G" {
			speed *= 1000
		}
		speeds = append(speeds, int(speed))
	}
	return speeds
}

// laneKey does not depend on the order or the spacing of the lanes.
func laneKey(lanes []string) string {
	names := strings.Fields(strings.Join(lanes, " "))
	slices.Sort(names)
	return strings.Join(names, ",")
}

// number is 0 for text that is none.
func number(text string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(text))
	return n
}
