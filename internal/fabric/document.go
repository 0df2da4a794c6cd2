package fabric

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/fabric/tree"
)

// factoryType is the device type that every switch starts with.
const factoryType = "LeafRouter"

// Style is what the two files do not say. It is the same for every switch.
type Style struct {
	MTU          int
	ARS          string // a mode, or off
	IncastLevel  string
	TrafficModel string
	// LeafType and SpineType are SONiC's device types, which give the hash seeds. "" leaves a switch's own.
	LeafType, SpineType string
	// Routed gives each NIC a /31, in place of a VLAN for the leaf.
	Routed bool
	// Weights is the mode of bgp.wcmp, or "" for plain ECMP.
	Weights string
	// Pinned gives each NIC one path, which leaves ARS nothing to balance.
	Pinned bool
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
	switch role {
	case Leaf:
		return s.LeafType, s.SpineType
	case Spine:
		return s.SpineType, s.LeafType
	}
	return "", ""
}

// SelectPorts is the key by which an entry of a document names its ports.
const SelectPorts = "select-ports"

// Document returns a switch's document. It does not depend on the order of the rows.
func Document(s *Device, style Style) tree.Object {
	links := s.Links()
	// The agent knows two roles, and a super-spine is a spine to it.
	fabric := tree.Of("version", 1, "role", roles[min(s.Tier(), 2)])
	add := func(key string, value any) { fabric = append(fabric, tree.Member{Key: key, Value: value}) }

	if modes := entriesBy(links, func(l Link) string { return l.Near.Breakout }, breakoutEntry); modes != nil {
		add("breakout", modes)
	}
	if groups := entriesBy(links, func(l Link) int { return l.Far.Device.Tier() }, peerGroupEntry); groups != nil {
		bgp := tree.Of("asn", s.ASN, "loopback", s.Loopback.String(), "peer-groups", groups)
		if style.Weights != "" {
			bgp = bgp.Set(style.Weights, "wcmp", "mode")
		}
		if s.planeSet != nil {
			bgp = bgp.Set(pinnedSection(s), "pinned")
		}
		add("bgp", bgp)
	}
	if ars := arsSection(s, links, style.ARS); ars != nil && !style.Pinned {
		add("ars", ars)
	}
	if own, peer := style.types(s.Role); own != "" {
		add("hash", tree.Of("device-type", own, "peer-device-type", cmp.Or(peer, factoryType)))
	}
	add("roce", entriesBy(links, func(l Link) int { return l.Metres }, style.roceEntry))
	add("ports", entriesBy(links, func(l Link) int { return l.Speed }, style.portsEntry))
	add("describe-ports", true)
	cabling := make([]any, len(links))
	for i, l := range links {
		cabling[i] = tree.Object{{Key: "port", Value: l.Near.Port}, {Key: "peer", Value: l.Far.Device.Name}, {Key: "peer-port", Value: l.Far.Port}}
	}
	add("cabling", cabling)

	// The gateway wants a uuid, and replaces it with its own.
	document := tree.Of("uuid", 1, "unit", tree.Of("hostname", s.Name))
	if interfaces := serverInterfaces(s, links, style); interfaces != nil {
		document = document.Set(interfaces, "interfaces")
	}
	if style.Routed && s.planeSet != nil && s.Gateway.IsValid() {
		// A pinned leaf advertises a NIC also while its link is down. By a default route, its packets would go back to the spine and loop.
		document = document.Set([]any{tree.Of("prefix", s.Gateway.Masked().String())}, "globals", "ipv4-blackhole")
	}
	return document.Set(fabric, "third-party", "fabric")
}

// entriesBy returns an entry for the ports of each key. settings returns nil for ports that need none.
func entriesBy[K cmp.Ordered](links []Link, key func(Link) K, settings func(K) tree.Object) (entries []any) {
	ports := map[K][]string{}
	for _, l := range links {
		ports[key(l)] = append(ports[key(l)], l.Near.Port)
	}
	for _, k := range slices.Sorted(maps.Keys(ports)) {
		if entry := settings(k); entry != nil {
			entries = append(entries, entry.Set(ports[k], SelectPorts))
		}
	}
	return entries
}

func breakoutEntry(mode string) tree.Object {
	if mode == "" {
		return nil
	}
	return tree.Of("mode", mode)
}

func peerGroupEntry(peerTier int) tree.Object {
	if peerTier == 0 {
		return nil
	}
	return tree.Of("name", []string{1: "LEAVES", "SPINES", "SUPER_SPINES"}[peerTier], "bfd", true)
}

func (s Style) roceEntry(metres int) tree.Object {
	entry := tree.Of("incast-level", s.IncastLevel, "traffic-model", s.TrafficModel)
	if metres == 0 { // the switch's own length counts
		return entry
	}
	return append(tree.Of("cable-length", fmt.Sprint(metres, "m")), entry...)
}

func (s Style) portsEntry(speed int) tree.Object {
	if speed == 0 {
		return tree.Of("mtu", s.MTU)
	}
	return tree.Of("mtu", s.MTU, "speed", speed)
}

func serverInterfaces(leaf *Device, links []Link, style Style) (interfaces []any) {
	addressed := func(prefix string) tree.Object {
		return tree.Of("addressing", "static", "subnet", []any{tree.Of("prefix", prefix)})
	}
	var ports []string
	for _, l := range links {
		if l.Far.Device.Role == Server {
			ports = append(ports, l.Near.Port)
		}
	}
	if ports != nil && !style.Routed {
		return []any{tree.Of("name", fmt.Sprint("rail-", leaf.Rail), "role", "downstream", "vlan", tree.Of("id", leaf.VLAN),
			"ipv4", addressed(leaf.Gateway.String()), "ethernet", []any{tree.Of("vlan-tag", "un-tagged", SelectPorts, ports)})}
	}
	for _, port := range ports {
		interfaces = append(interfaces, tree.Of("name", port, "role", "downstream",
			"ipv4", addressed(leaf.RoutedAddress(port).String()), "ethernet", []any{tree.Of(SelectPorts, []string{port})}))
	}
	return interfaces
}

// arsSection returns nil if no route of the switch has several next hops, so that ARS has nothing to balance.
func arsSection(s *Device, links []Link, mode string) tree.Object {
	// The ports of one ECMP group lead upwards, to one leaf, or into one pod.
	var ways []string
	portsOf, threeTiers := map[string][]string{}, false
	for _, l := range links {
		way, peer := "", l.Far.Device
		switch {
		case peer.Role == Server:
			continue
		case peer.Role == Leaf:
			way = "to " + peer.Name
		case s.Role == SuperSpine:
			way = "into " + peer.Pod
		}
		if portsOf[way] == nil {
			ways = append(ways, way)
		}
		portsOf[way] = append(portsOf[way], l.Near.Port)
		threeTiers = threeTiers || s.Role == SuperSpine || peer.Role == SuperSpine
	}
	var instances []any
	for _, way := range ways {
		if ports := portsOf[way]; len(ports) > 1 {
			instances = append(instances, tree.Of("name", fmt.Sprint("paths-", len(instances)+1), SelectPorts, ports))
		}
	}
	switch {
	case mode == "off" || instances == nil:
		return nil
	case threeTiers: // the agent finds the instances by itself only in two tiers
		return tree.Of("mode", mode, "instances", instances)
	}
	return tree.Of("mode", mode)
}
