package ports

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// platformSpeeds has the speeds that platform.json offers, by the lanes of the port that would have them.
type platformSpeeds map[string][]int

// breakoutPart is one part of a mode such as 1x200G[100G,40G](4)+4x50G(4): a number of ports, their speeds, and the lanes that they share.
// It follows portconfig.py in sonic-config-engine. Some platforms put the lanes before the further speeds.
var (
	breakoutPart  = regexp.MustCompile(`^\s*(\d{1,3})x([^(]*)(?:\((\d{1,3})\))?(.*)$`)
	breakoutSpeed = regexp.MustCompile(`(\d{1,6}(?:\.\d)?)(G?)`)
)

func readPlatform(text string) (platformSpeeds, error) {
	var file struct {
		Interfaces map[string]struct {
			Lanes string          `json:"lanes"`
			Modes json.RawMessage `json:"breakout_modes"`
		} `json:"interfaces"`
	}
	speeds := platformSpeeds{}
	if text == "" {
		return speeds, nil
	}
	if err := json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &file); err != nil {
		return speeds, err
	}
	for _, cage := range file.Interfaces {
		var modes map[string]json.RawMessage
		_ = json.Unmarshal(cage.Modes, &modes) // a cage whose modes have another form offers nothing
		for mode := range modes {
			speeds.add(mode, strings.Split(cage.Lanes, ","))
		}
	}
	return speeds, nil
}

func (all platformSpeeds) add(mode string, lanes []string) {
	for part := range strings.SplitSeq(mode, "+") {
		match := breakoutPart.FindStringSubmatch(part)
		if match == nil {
			return
		}
		ports, shared := number(match[1]), len(lanes)
		if match[3] != "" {
			shared = number(match[3])
		}
		if ports == 0 || shared < ports || shared > len(lanes) {
			return
		}
		speeds := breakoutSpeeds(match[2] + " " + match[4])
		for own := range slices.Chunk(lanes[:shared], shared/ports) {
			key := laneKey(own)
			all[key] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(all[key], speeds))))
		}
		lanes = lanes[shared:]
	}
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
