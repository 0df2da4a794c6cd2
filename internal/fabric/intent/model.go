package intent

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/tree"
	"ucentral-agent/internal/tables"
)

// model is a made-up switch that has some documents' ports and ample buffers. The sheets do not name a platform,
// so it shows what every switch would make of a document, and nothing that depends on the real one.
type model configdb.DB

var sonicName = regexp.MustCompile(`^Ethernet\d+$`)

func modelOf(documents ...tree.Object) model {
	speeds := map[string]int{}
	var names []string
	for _, d := range documents {
		for port, end := range portSettings(d) {
			if _, known := speeds[port]; !known && !strings.HasPrefix(port, strings.ToLower(configdb.LAGPrefix)) {
				names = append(names, end.name)
			}
			speeds[port], _ = strconv.Atoi(end.speed.value)
		}
	}
	slices.SortFunc(names, configdb.CompareNames)
	m := model{
		configdb.Metadata:                        {"hostname": "model"},
		"BUFFER_POOL|ingress_lossless_pool":      {"type": "ingress", "mode": "dynamic", "size": "1600000000", "xoff": "400000000"},
		"BUFFER_POOL|egress_lossless_pool":       {"type": "egress", "mode": "dynamic", "size": "2000000000"},
		"BUFFER_PROFILE|egress_lossless_profile": {"pool": "egress_lossless_pool", "size": "0", "dynamic_th": "7"},
	}
	lengths := configdb.Fields{}
	for i, word := range names {
		name, speed := word, speeds[strings.ToLower(word)]
		row := configdb.Fields{"index": strconv.Itoa(i), "admin_status": "up", "speed": "100000", "lanes": lanesFor(speed)}
		if !sonicName.MatchString(word) {
			name, row["alias"] = fmt.Sprint("Ethernet", 100_000+i), word
		}
		if speed != 0 {
			row["speed"] = strconv.Itoa(speed)
		}
		m["PORT|"+name], lengths[name] = row, "5m"
	}
	m["CABLE_LENGTH|AZURE"] = lengths
	return m
}

// lanesFor returns as many as leave the widest choice of FEC.
func lanesFor(speed int) string {
	switch {
	case speed >= 400_000:
		return "1,2,3,4,5,6,7,8"
	case speed == 50_000:
		return "1,2"
	case speed >= 40_000 || speed == 0:
		return "1,2,3,4"
	}
	return "1"
}

func (m model) translate(d tree.Object) *document.Translation {
	db := configdb.DB(m)
	// The model has its ports and pools already.
	d = d.Set(d.Object("third-party", "fabric").Without("breakout", "buffer-pools"), "third-party", "fabric")
	// A document that counts as running is only warned of what depends on the switch.
	panel := configdb.NewPorts(db, append([]int{}, configdb.NewPorts(db, nil).Cages...))
	return document.Translate(tree.Compact(d), &configdb.Facts{DB: db, Ports: panel})
}

// Impact returns what it would do to traffic to go from one document to another, or "" if that cannot be told without the switch.
func Impact(before, after tree.Object) configdb.Impact {
	m := modelOf(before, after)
	was, is := m.translate(before), m.translate(after)
	if was.Refused || is.Refused {
		return ""
	}
	live, target := configdb.Overlay(configdb.DB(m), was.Rules), configdb.Overlay(configdb.DB(m), is.Rules)
	options := configdb.PlanOptions{Rules: is.Rules, RestartBGP: bgp.Mode(live) != bgp.Mode(target)}
	impact := tables.Kinds.Plan(live, target, configdb.Diff(live, target), options).Impact()

	differs := func(key string) bool {
		return tree.Line(before.Get("third-party", "fabric", key)) != tree.Line(after.Get("third-party", "fabric", key))
	}
	switch {
	case impact == configdb.RestartsService || differs("ptp"):
		return configdb.RestartsService
	case differs("breakout") || fmt.Sprint(was.Passwords) != fmt.Sprint(is.Passwords):
		return configdb.ResetsSessions
	case impact != configdb.ResetsSessions && slices.ContainsFunc([]string{"ars", "buffer-pools", "trimming", "pinning", "int"}, differs):
		return "" // the model lacks those tables
	}
	return impact
}

// selected visits the ports of an entry. The first name is in lower case.
func selected(entry tree.Object, visit func(key, name string)) {
	for _, name := range tree.Words(entry.Get(fabric.SelectPorts)) {
		visit(strings.ToLower(name), name)
	}
}
