// Package schema finds what the agent takes in a document, and the gateway's REST API refuses.
//
// The limits are those of DefaultSWITCHSchema in src/framework/ConfigurationValidator.cpp (wlan-cloud-ucentralgw 4.2.2),
// for the standard keys that the agent serves. That schema leaves third-party open.
package schema

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"ucentral-agent/internal/jsondoc"
)

// limit is what the gateway accepts at a path, in which [] stands for every entry of a list.
type limit struct {
	path string
	kind
	// instead names the key that takes what this one cannot.
	instead string
}

type kind struct {
	accepts  func(value any) bool
	accepted string
}

func limits() []limit {
	const ports = "third-party.fabric.ports[]"
	return []limit{
		{"uuid", whole(0, math.MaxInt64), ""},
		{"unit.hostname", text(), ""},
		{"ethernet[].select-ports[]", text(), ""},
		{"ethernet[].speed", oneOf("10", "100", "1000", "2500", "5000", "10000", "25000", "100000"), ports + ".speed"},
		{"ethernet[].duplex", oneOf(`"half"`, `"full"`), ""},
		{"interfaces[].name", text(), ""},
		{"interfaces[].role", oneOf(`"upstream"`, `"downstream"`), ""},
		{"interfaces[].mtu", whole(1280, 1500), ports + ".mtu, and leave a VLAN at SONiC's 9100"},
		{"interfaces[].vlan.id", whole(0, 4050), ""},
		{"interfaces[].vlan.proto", oneOf(`"802.1ad"`, `"802.1q"`), ""},
		{"interfaces[].ethernet[].select-ports[]", text(), ""},
		{"interfaces[].ethernet[].vlan-tag", oneOf(`"tagged"`, `"un-tagged"`, `"auto"`), ""},
		{"interfaces[].ipv4.addressing", oneOf(`"dynamic"`, `"static"`, `"none"`), ""},
		{"interfaces[].ipv4.gateway[].metric", number(), ""},
		{"interfaces[].ipv4.multicast.igmp.version", oneOf("1", "2", "3"), ""},
		{"interfaces[].ipv4.multicast.igmp.query-interval", whole(0, math.MaxInt64), ""},
		{"interfaces[].ipv4.multicast.igmp.last-member-query-interval", whole(0, math.MaxInt64), ""},
		{"interfaces[].ipv4.multicast.igmp.max-response-time", whole(0, math.MaxInt64), ""},
		{"services.log.port", whole(100, 65535), ""},
		{"services.log.proto", oneOf(`"tcp"`, `"udp"`), ""},
		{"services.log.priority", whole(0, math.MaxInt64), ""},
		{"metrics.statistics.interval", whole(60, math.MaxInt64), "third-party.fabric.telemetry.state-interval"},
		{"metrics.statistics.types[]", oneOf(`"ssids"`, `"lldp"`, `"clients"`, `"tid-stats"`), ""},
		{"metrics.health.interval", whole(60, math.MaxInt64), "third-party.fabric.telemetry.health-interval"},
	}
}

// Check returns a warning for each value that the gateway refuses. What is not a document at all is left to others.
func Check(document []byte) []jsondoc.Problem { return check(document, false) }

// CheckWithUUID also warns of a missing uuid, which the gateway needs although it replaces it.
func CheckWithUUID(document []byte) []jsondoc.Problem { return check(document, true) }

func check(document []byte, needUUID bool) []jsondoc.Problem {
	report := &jsondoc.Report{}
	root, err := jsondoc.Parse(document, report)
	if err != nil || !root.IsObject() {
		return nil
	}
	if needUUID && !root.Get("uuid").Present() {
		root.Get("uuid").Warn("is missing, and the gateway takes no document without one; `ucentral-fabric push` adds it")
	}
	for _, limit := range limits() {
		limit.check(root, strings.Split(limit.path, "."))
	}
	return slices.DeleteFunc(report.Problems, func(p jsondoc.Problem) bool { return p.Severity != jsondoc.Warning })
}

func (l limit) check(value jsondoc.Value, rest []string) {
	switch {
	case !value.Present():
	case len(rest) > 0:
		key, isList := strings.CutSuffix(rest[0], "[]")
		members := []jsondoc.Value{value.Get(key)}
		if isList {
			members = members[0].Items()
		}
		for _, member := range members {
			l.check(member, rest[1:])
		}
	case l.accepts(value.Plain()):
	case l.instead != "":
		value.Warn("the gateway refuses %s, and takes only %s; use %s", value.Found(), l.accepted, l.instead)
	default:
		value.Warn("the gateway refuses %s, and takes only %s", value.Found(), l.accepted)
	}
}

func text() kind {
	return kind{func(value any) bool { _, is := value.(string); return is }, "text in quotes"}
}

func number() kind {
	return kind{func(value any) bool { _, is := value.(json.Number); return is }, "a number without quotes"}
}

func whole(low, high float64) kind {
	accepted := fmt.Sprintf("a number from %.0f to %.0f", low, high)
	if high == math.MaxInt64 {
		accepted = fmt.Sprintf("a number of at least %.0f", low)
	}
	return kind{func(value any) bool {
		digits, _ := value.(json.Number)
		found, err := digits.Float64()
		return err == nil && found == math.Trunc(found) && found >= low && found <= high
	}, accepted}
}

// oneOf takes its choices as JSON.
func oneOf(choices ...string) kind {
	return kind{func(value any) bool {
		encoded, _ := json.Marshal(value) // it was JSON a moment ago
		return slices.Contains(choices, strings.TrimSuffix(string(encoded), ".0"))
	}, strings.Join(choices, ", ")}
}
