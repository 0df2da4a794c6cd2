// Package balance measures how ECMP, static and adaptive weights share real TCP flows among shaped links.
package balance

import (
	"encoding/json"
	"fmt"
	"net/netip"

	"ucentral-agent/internal/lab/topology"
)

const (
	leaves, spines, linksPerSpine = 3, 2, 2
	// The ports' speeds in Mb/s. The links are shaped to rates in the same ratio.
	fullSpeed, quarterSpeed = 400_000, 100_000
)

func leaf(i int) string  { return fmt.Sprint("leaf-", i+1) }
func spine(i int) string { return fmt.Sprint("spine-", i+1) }

func port(device string, i int) topology.End {
	return topology.End{Device: device, Port: fmt.Sprint("Ethernet", 4*i)}
}

// Fabric returns three leaves, each with one NIC and two links to each of two spines.
func Fabric() topology.Fabric {
	var f topology.Fabric
	prefix := func(second, third, fourth, bits int) netip.Prefix {
		return netip.PrefixFrom(netip.AddrFrom4([4]byte{10, byte(second), byte(third), byte(fourth)}), bits)
	}
	for s := range spines {
		f.Switches = append(f.Switches, topology.Switch{
			Name: spine(s), MAC: fmt.Sprintf("02:00:00:00:00:0%d", s+1), Role: "spine", ASN: 65000, Loopback: prefix(1, 0, s+1, 32),
		})
	}
	for l := range leaves {
		f.Switches = append(f.Switches, topology.Switch{
			Name: leaf(l), MAC: fmt.Sprintf("02:00:00:00:00:1%d", l+1), Role: "leaf", ASN: uint32(65101 + l),
			Loopback: prefix(1, 0, 11+l, 32), Gateway: prefix(10, l+1, 1, 25),
		})
		for uplink := range spines * linksPerSpine {
			far := port(spine(uplink/linksPerSpine), l*linksPerSpine+uplink%linksPerSpine)
			f.Cables = append(f.Cables, topology.Cable{A: port(leaf(l), uplink), B: far, Speed: fullSpeed})
		}
		nic := topology.End{Device: fmt.Sprint("gpu-", l+1), Port: "nic1"}
		f.Cables = append(f.Cables, topology.Cable{A: port(leaf(l), spines*linksPerSpine), B: nic, Speed: fullSpeed})
	}
	return f
}

// The modes.
const (
	ECMP     = "ecmp"
	Static   = "static"
	Adaptive = "adaptive"
)

// The scenarios.
const (
	Healthy      = "healthy"
	Uneven       = "uneven"
	Congested    = "congested"
	CongestedFar = "congested-far"
)

// scenario is what is wrong with the first cable, which joins leaf-1 and spine-1.
type scenario struct {
	// slowed has the ends that send at a quarter of the rate, and declared says that their speed shows it.
	slowed   []topology.End
	declared bool
	// reacting has the switches whose route to the leaf must change, to take traffic off the link.
	reacting []string
	leaf     string
}

func scenarioNamed(name string) scenario {
	near, far := port(leaf(0), 0), port(spine(0), 0)
	return map[string]scenario{
		Uneven:       {slowed: []topology.End{near, far}, declared: true},
		Congested:    {slowed: []topology.End{near}, reacting: []string{leaf(0)}, leaf: leaf(1)},
		CongestedFar: {slowed: []topology.End{far}, reacting: []string{spine(0), leaf(1), leaf(2)}, leaf: leaf(0)},
	}[name]
}

type object = map[string]any

// document has no BFD: the lab has no queue for control traffic, which waits behind the flows.
func document(f topology.Fabric, s topology.Switch, wrong scenario, mode string) ([]byte, error) {
	var uplinks []string
	var ports, cabling []object
	for _, cable := range f.Uplinks(s.Name) {
		speed := fullSpeed
		if wrong.declared && (cable.A == wrong.slowed[0] || cable.B == wrong.slowed[0]) {
			speed = quarterSpeed
		}
		uplinks = append(uplinks, cable.A.Port)
		ports = append(ports, object{"select-ports": []string{cable.A.Port}, "speed": speed})
		cabling = append(cabling, object{"port": cable.A.Port, "peer": cable.B.Device, "peer-port": cable.B.Port})
	}
	bgp := object{"asn": s.ASN, "loopback": s.Loopback, "peer-groups": []object{{"name": "FABRIC", "select-ports": uplinks, "keepalive": 1, "hold-time": 5}}}
	if mode != ECMP {
		bgp["wcmp"] = object{"mode": mode}
	}
	whole := object{"third-party": object{"fabric": object{"version": 1, "role": s.Role, "ports": ports, "cabling": cabling, "bgp": bgp}}}
	if s.Gateway.IsValid() {
		whole["interfaces"] = []object{{
			"vlan":     object{"id": 100},
			"ethernet": []object{{"select-ports": []string{port(s.Name, len(uplinks)).Port}, "vlan-tag": "un-tagged"}},
			"ipv4":     object{"subnet": []object{{"prefix": s.Gateway}}},
		}}
	}
	return json.Marshal(whole)
}
