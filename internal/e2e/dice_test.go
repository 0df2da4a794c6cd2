package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/testenv"
)

func (d dice) addServices(root, fabric object) {
	d.maybe(root, "services", object{
		"ntp": object{"servers": []string{pick(d, "192.0.2.7", "192.0.2.8")}}, "log": object{"host": pick(d, "192.0.2.7", "192.0.2.9")},
	})
	d.maybe(root, "globals", object{"ipv4-blackhole": []object{{"prefix": pick(d, "10.98.0.0/16", "10.99.0.0/16")}}})
	d.maybe(fabric, "telemetry", object{"poll-interval-ms": object{"queues": pick(d, 1000, 2000)}})
	d.maybe(fabric, "int", object{"source": "10.1.0.11", "collectors": []string{pick(d, "192.0.2.7", "192.0.2.8")}, "drops": d.IntN(2) > 0})
	role := pick(d, "grandmaster", "boundary")
	d.maybe(fabric, "ptp", object{
		"role": role, "profile": pick(d, "default", "G.8275.1"), "timestamping": "software",
		"ports": []object{{"select-ports": d.split(1)[0], "serve-only": role == "grandmaster"}},
	})
	d.maybe(fabric, "cabling", []object{{"port": 1, "peer": pick(d, "one", "two")}})
}

// addDualHoming deals the four ports after the first n to two LAGs, or leaves them single.
func (d dice) addDualHoming(root, fabric object, n, speed int) {
	order := d.Perm(4)
	port := func(i int) string { return fmt.Sprint(n + 1 + order[i]) }
	interfaces, settings := root["interfaces"].([]object), object{"select-ports": []string{fmt.Sprint(n+1, "-", n+4)}, "speed": speed}
	d.maybe(settings, "mtu", 4200)
	earlier, _ := fabric["ports"].([]object)
	fabric["ports"] = append(earlier, settings)
	fabric["roce"] = append(fabric["roce"].([]object), object{"select-ports": []string{port(0), port(1)}})
	d.maybe(fabric, "storm-control", []object{{"select-ports": []string{port(0)}, pick(d, "broadcast-kbps", "unknown-unicast-kbps"): pick(d, 1000, 80_000)}})
	servers := object{"vlan": object{"id": 300}, "ethernet": []object{{"select-ports": []string{port(0), port(1)}}}}
	servers["ipv4"] = object{"subnet": []object{{"prefix": "10.30.0.1/24"}}, "multicast": object{"igmp": object{
		"snooping-enable": d.IntN(4) > 0, "querier-enable": true, "version": 2 + d.IntN(2),
		"static-mcast-groups": []object{{"address": pick(d, "239.1.1.1", "239.1.1.2"), "egress-ports": []string{port(d.IntN(2))}}},
	}}}
	second := object{"ethernet": []object{{"select-ports": []string{port(2)}}}}
	if d.IntN(2) > 0 {
		second["vlan"] = object{"id": 301}
	} else {
		second["ipv4"] = object{"subnet": []object{{"prefix": "10.31.0.0/31"}}}
	}
	root["interfaces"] = append(interfaces, servers, second)
	if d.IntN(4) == 0 {
		return
	}
	root["ethernet"] = []object{{
		"select-ports": []string{port(0), port(1)}[:1+d.IntN(2)], "trunk-group": 1,
		"lacp-config": object{"lacp-enable": true, "lacp-timeout": pick(d, "short", "long")},
	}}
	lags := []object{{"id": 2 + d.IntN(2), "select-ports": []string{port(2), port(3)}, "min-links": 1 + d.IntN(2)}}
	if second["vlan"] != nil && d.IntN(4) > 0 {
		servers["ethernet"] = append(servers["ethernet"].([]object), object{"select-ports": []string{port(2)}, "vlan-tag": "tagged"})
		fabric["mclag"] = object{"domain": 1 + d.IntN(2), "source": "10.1.0.11", "peer": "10.1.0.12", "peer-link": port(2), "unique-ip-vlans": []int{300}}
		lags = append(lags, object{"id": 1, "mclag": true})
	}
	fabric["lags"] = lags
}

// completeRoCE gives each entry its queues, and marks the ports that are in none as lossy.
func (d dice) completeRoCE(fabric object, queueChoices [][]int) {
	lossy := strings.Fields("1 2 3 4 5 6 7 8 9 10 11 12")
	for _, entry := range fabric["roce"].([]object) {
		entry["lossless-queues"] = pick(d, queueChoices...)
		lossy = slices.DeleteFunc(lossy, func(port string) bool { return slices.Contains(entry["select-ports"].([]string), port) })
	}
	fabric["lossy-ports"] = lossy
}

func (d dice) addTenants(root, fabric object) {
	if fabric["bgp"] == nil || d.IntN(4) == 0 {
		return
	}
	vnis, evpn := d.Perm(3), object{"mtu": 4000}
	d.maybe(evpn, "vtep", pick(d, "10.1.1.1", "10.1.1.2"))
	stretched := object{"vlan": 400, "vni": 1000 + vnis[0]}
	d.maybe(evpn, "vnis", []object{stretched})
	d.maybe(evpn, "vrfs", []object{{
		"name": pick(d, "VrfRed", "VrfRed", "VrfBlue"), "vni": 1000 + vnis[1], "vlan": 3000 + d.IntN(2), "gateway-vlans": []int{400},
		"advertise-subnets": d.IntN(2) > 0,
	}})
	if evpn["vrfs"] == nil {
		stretched["vrf"] = "default"
	}
	root["interfaces"] = append(root["interfaces"].([]object), object{"vlan": object{"id": 400}, "ipv4": object{"subnet": []object{{"prefix": "10.40.0.1/24"}}}})
	fabric["evpn"] = evpn
}

func (d dice) addForwarding(fabric object, uplink string) {
	hash := object{pick(d, "ecmp", "lag"): pick(d, object{"fields": []string{"src-ip", "dst-ip"}}, object{"algorithm": "xor"}, object{"queue-pair": true})}
	d.maybe(hash, "device-type", pick(d, "ToRRouter", "SpineRouter"))
	d.maybe(fabric, "hash", hash)
	d.maybe(fabric, "trimming", object{"select-ports": d.split(1)[0], "queues": pick(d, []int{0}, []int{1}, []int{0, 1, 6}), "dscp": 46, "size": 128 << d.IntN(2)})
	if fabric["bgp"] != nil {
		d.maybe(fabric, "pinning", []object{{"source": pick(d, "10.30.0.2", "10.30.0.3"), "uplink": uplink}})
	}
}

// withDTEL adds to some models one that takes any DTEL row, since SONiC has none.
func withDTEL(t *testing.T, models string) string {
	var tables strings.Builder
	for _, table := range strings.Fields("DTEL DTEL_REPORT_SESSION DTEL_EVENT ACL_RULE") {
		fmt.Fprintf(&tables, "container %s { list rows { list fields; } } ", table)
	}
	testenv.WriteFile(t, filepath.Join(models, "zz-dtel.yang"), "module dtel { container dtel { "+tables.String()+"} }", 0o644)
	return models
}

// reportSwitchCapabilities says what an ASIC would that can do all that the models allow.
func (b *box) reportSwitchCapabilities() {
	row := map[string]string{"HASH|NATIVE_HASH_FIELD_LIST": "SRC_IP,DST_IP,IP_PROTOCOL,L4_SRC_PORT,L4_DST_PORT,RDMA_BTH_DEST_QP"}
	for _, what := range strings.Fields("ECMP_HASH LAG_HASH ECMP_HASH_ALGORITHM LAG_HASH_ALGORITHM SWITCH_TRIMMING") {
		row[what+"_CAPABLE"] = "true"
	}
	b.setState(configdb.SwitchCapability, row)
}
