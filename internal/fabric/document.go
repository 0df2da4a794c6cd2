package fabric

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/fabric/cabling"
)

const (
	// factoryType is the device type that every switch starts with.
	factoryType = "LeafRouter"
	// The gateway does not resume a short write, and larger configurations have been seen to stall.
	maxDocumentBytes = 100_000
)

// Style is what the two files do not say. It is the same for every switch.
type Style struct {
	MTU          int
	ARS          string // a mode, or off
	IncastLevel  string
	TrafficModel string
	// LeafType and SpineType are SONiC's device types, which give the hash seeds. "" leaves a switch's own.
	LeafType, SpineType string
}

// DefaultStyle returns the agent's own defaults, with flowlet ARS.
func DefaultStyle() Style {
	return Style{MTU: configdb.DefaultMTU, ARS: "flowlet", IncastLevel: "low", TrafficModel: "balance"}
}

// Check refuses what every switch would.
func (s Style) Check() error {
	for _, choice := range [][]string{
		{"ARS mode", s.ARS, "flowlet", "packet-spray", "off"},
		{"incast level", s.IncastLevel, "low", "medium", "high"},
		{"traffic model", s.TrafficModel, "throughput", "latency", "balance"},
		{"leaf type", cmp.Or(s.LeafType, factoryType), "ToRRouter", "LeafRouter", "SpineRouter"},
		{"spine type", cmp.Or(s.SpineType, factoryType), "ToRRouter", "LeafRouter", "SpineRouter"},
	} {
		if !slices.Contains(choice[2:], choice[1]) {
			return fmt.Errorf("%s %q: expected one of %s", choice[0], choice[1], strings.Join(choice[2:], ", "))
		}
	}
	if s.MTU < 1280 || s.MTU > 9216 {
		return fmt.Errorf("MTU %d: expected 1280 to 9216", s.MTU)
	}
	return nil
}

// types returns the device type of a role, and that of the other tier.
func (s Style) types(role string) (own, peer string) {
	if role == Leaf {
		return s.LeafType, s.SpineType
	}
	return s.SpineType, s.LeafType
}

// Document returns a switch's document. It has a line for each port, so that a change of plan makes a small diff,
// and does not depend on the order of the rows. No name needs escaping: reading admits none that would.
func Document(s *Device, style Style) []byte {
	cables := slices.SortedFunc(slices.Values(s.cables), func(a, b *Cable) int {
		x, _ := a.from(s)
		y, _ := b.from(s)
		return configdb.CompareNames(x.Port, y.Port)
	})
	var ports, neighbours, all, toServers, toSwitches []string
	byLength, bySpeed := map[int][]string{}, map[int][]string{}
	for _, cable := range cables {
		near, far := cable.from(s)
		ports = append(ports, `{"select-ports": ["`+near.Port+`"], "description": "`+cabling.Describe(near.Port, far.Device.Name, far.Port)+`"}`)
		neighbours = append(neighbours, `{"port": "`+near.Port+`", "peer": "`+far.Device.Name+`", "peer-port": "`+far.Port+`"}`)
		byLength[cable.Metres] = append(byLength[cable.Metres], near.Port)
		bySpeed[cable.Speed] = append(bySpeed[cable.Speed], near.Port)
		all = append(all, near.Port)
		if far.Device.Role == Server {
			toServers = append(toServers, near.Port)
		} else {
			toSwitches = append(toSwitches, near.Port)
		}
	}
	var links, roce []string
	for _, speed := range slices.Sorted(maps.Keys(bySpeed)) {
		settings := fmt.Sprintf(`"mtu": %d`, style.MTU)
		if speed != 0 {
			settings += fmt.Sprintf(`, "speed": %d`, speed)
		}
		links = append(links, selecting(settings, bySpeed[speed]))
	}
	for _, metres := range slices.Sorted(maps.Keys(byLength)) {
		settings := fmt.Sprintf(`"incast-level": %q, "traffic-model": %q`, style.IncastLevel, style.TrafficModel)
		if metres != 0 { // otherwise the switch's own length counts
			settings = fmt.Sprintf(`"cable-length": "%dm", %s`, metres, settings)
		}
		roce = append(roce, selecting(settings, byLength[metres]))
	}

	out := bytes.NewBuffer(make([]byte, 0, 1024+256*len(all)))
	// The gateway wants a uuid, and replaces it with its own.
	fmt.Fprintf(out, "{\n  \"uuid\": 1,\n  \"unit\": {\"hostname\": %q},\n", s.Name)
	if len(toServers) > 0 {
		fmt.Fprintf(out, `  "interfaces": [
    {
      "name": "rail-%d",
      "role": "downstream",
      "vlan": {"id": %d},
      "ipv4": {"addressing": "static", "subnet": [{"prefix": "%s"}]},
      "ethernet": [%s]
    }
  ],
`, s.Rail, s.VLAN, s.Gateway, selecting(`"vlan-tag": "un-tagged"`, toServers))
	}
	fmt.Fprintf(out, "  \"third-party\": {\n    \"fabric\": {\n      \"version\": 1,\n      \"role\": %q", s.Role)
	if len(toSwitches) > 0 {
		group := map[string]string{Leaf: "SPINES", Spine: "LEAVES"}[s.Role]
		fmt.Fprintf(out, `,
      "bgp": {
        "asn": %d,
        "loopback": "%s",
        "peer-groups": [%s]
      }`, s.ASN, s.Loopback, selecting(fmt.Sprintf(`"name": %q, "bfd": true`, group), toSwitches))
		if style.ARS != "off" && s.hasChoice() {
			fmt.Fprintf(out, ",\n      \"ars\": {\"mode\": %q}", style.ARS)
		}
	}
	if own, peer := style.types(s.Role); own != "" {
		fmt.Fprintf(out, ",\n      \"hash\": {\"device-type\": %q, \"peer-device-type\": %q}", own, cmp.Or(peer, factoryType))
	}
	writeList(out, "roce", roce)
	writeList(out, "ports", append(links, ports...))
	writeList(out, "cabling", neighbours)
	out.WriteString("\n    }\n  }\n}\n")
	return out.Bytes()
}

// hasChoice reports whether any route of the switch has several next hops. If none has, ARS has nothing to balance.
func (d *Device) hasChoice() bool {
	leaves := map[*Device]bool{}
	for _, leaf := range d.peers(Leaf) {
		leaves[leaf] = true
	}
	return d.count(Spine) > 1 || d.count(Leaf) > len(leaves)
}

func selecting(settings string, ports []string) string {
	return "{" + settings + `, "select-ports": ["` + strings.Join(ports, `", "`) + `"]}`
}

func writeList(out *bytes.Buffer, key string, entries []string) {
	fmt.Fprintf(out, ",\n      %q: [", key)
	for i, entry := range entries {
		if i > 0 {
			out.WriteByte(',')
		}
		out.WriteString("\n        ")
		out.WriteString(entry)
	}
	out.WriteString("\n      ]")
}
