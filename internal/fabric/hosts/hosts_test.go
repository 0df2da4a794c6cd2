package hosts

import (
	"fmt"
	"strings"
	"testing"

	"ucentral-agent/internal/fabric"
)

// roce is a piece for every port of every switch.
func roce(keys string) string { return "all: {fabric: {roce: [{select-ports: ['*'], " + keys + "}]}}" }

// separateRails gives the second leaf a spine of its own.
func (s site) separateRails() {
	s.add("inventory.csv", "spine-2,020000000002,spine,,,")
	s.replace("topology.csv", "spine-1,Ethernet4", "spine-2,Ethernet4")
}

func onRail2(keys string) string {
	piece := "{fabric: {roce: [{select-ports: ['*'], " + keys + "}]}}"
	return "switches: {leaf-2: " + piece + ", spine-2: " + piece + "}"
}

func TestValuesFollowTheDocuments(t *testing.T) {
	for name, c := range map[string]struct {
		pieces string
		want   []string
	}{
		"defaults":     {"", []string{"dscp=26\ntos=106\ncnp_dscp=48\nmtu=9000", "NCCL_IB_TC=106", "'nic1 10.10.1.2/25 10.10.1.1 3 6 5 false nic1'"}},
		"strict":       {"ssh: {}\nall: {strict: true, fabric: {ars: {mode: flowlet}}}", []string{"tos=106"}},
		"26 moved":     {roce("dscp-map: {26: 4}"), []string{"tos=106", "10.10.1.1 4 6 "}},
		"another DSCP": {roce("lossless-queues: [2], dscp-map: {45: 2}"), []string{"dscp=45\ntos=182", "NCCL_IB_TC=182", "10.10.1.1 2 6 "}},
		"other queues": {roce("lossless-queues: [5]"), []string{"dscp=40\ntos=162", "10.10.1.1 5 6 "}},
		"CNPs moved":   {roce("dscp-map: {48: 0, 4: 7}"), []string{"cnp_dscp=4\n", "10.10.1.1 3 7 "}},
		"narrow port":  {"switches: {leaf-2: {fabric: {ports: [{select-ports: [Ethernet68], mtu: 4500}]}}}", []string{"mtu=4500"}},
		"narrow VLAN":  {"ssh: {}\nrails: {2: {interfaces: [{name: rail-2, mtu: 5000}]}}", []string{"mtu=5000"}},
		"narrow uplinks": {"roles: {leaf: {fabric: {ports: [{select-ports: [uplinks], mtu: 1500}]}}, spine: {fabric: {ports: [{select-ports: [downlinks], mtu: 1500}]}}}",
			[]string{"mtu=1500"}},
		"tunnels": {"all: {fabric: {ports: [{select-ports: ['*'], mtu: 9000}], evpn: {mtu: 8900}}}\nrails: {1: {fabric: {evpn: {vnis: [{vlan: 101, vni: 10101, vrf: default}]}}}}",
			[]string{"mtu=8950"}},
		"routed":            {"servers: routed", []string{"'nic1 10.10.1.1/31 10.10.1.0 ", "'nic2 10.10.2.1/31 10.10.2.0 "}},
		"routed and pinned": {"servers: routed\npaths: pinned", []string{"'nic1 10.10.1.1/31 10.10.1.0 "}},
		"other gateway":     {"rails: {1: {interfaces: [{name: rail-1, ipv4: {subnet: [{prefix: 10.20.0.2/24}]}}]}}", []string{"'nic1 10.20.0.1/24 10.20.0.2 "}},
		"one LAG": {"rails: {1: {fabric: {lags: [{id: 1, select-ports: [Ethernet64]}]}}}",
			[]string{"'fabric1 10.10.1.2/25 10.10.1.1 3 6 5 false nic1'", "'nic2 "}},
		"RoCE on a LAG": {"rails: {1: {fabric: {lags: [{id: 1, select-ports: [Ethernet64]}], roce: [null, {select-ports: [uplinks, Ethernet68, PortChannel1]}]}}}",
			[]string{"'fabric1 10.10.1.2/25 10.10.1.1 3 6 5 false nic1'"}},
		"MCLAG": {mclag, []string{"links=(\n  'fabric1.101 10.10.1.3/25 10.10.1.1 3 6 5 false nic1 nic2'\n)"}},
		"names": {"hosts: {nic: thor, socket-interface: eno1, interfaces: {NIC1: ens1np0}, rdma-devices: {nic1: bnxt_re0, nic2: bnxt_re1}, " +
			"servers: {'gpu-[1]': {nic: dcb, interfaces: {nic2: ens2}}, gpu-2: {interfaces: {nic1: ens9}}}}",
			[]string{"kind='dcb'", "'ens1np0 10.10.1.2/25", "'ens2 10.10.2.2/25", "NCCL_IB_HCA==bnxt_re0,bnxt_re1", "NCCL_SOCKET_IFNAME==eno1"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, c.pieces)
			s.write()
			s.has("gpu-1/ucentral-roce", c.want...)
		})
	}
}

func TestPortsMayGoByTheirAliases(t *testing.T) {
	s := newSite(t, "servers: routed")
	s.replace("topology.csv", "Ethernet64", "etp17", "Ethernet68", "Eth1/18")
	s.write()
	s.has("gpu-2/netplan.yaml", "# rail 1, leaf-1 Eth1/18", "[10.10.1.3/31]")
}

func TestSeparateRailsMayDifferInPriorityButNotInDSCP(t *testing.T) {
	s := newSite(t, onRail2("lossless-queues: [5], dscp-map: {26: 5}"))
	s.separateRails()
	s.write()
	s.has("gpu-1/ucentral-roce", "10.10.1.1 3 6 ", "10.10.2.1 5 6 ")
	s.has("gpu-1/nccl.conf", "\nNCCL_IB_TC=106\n", "\nNCCL_CROSS_NIC=0\n")

	s.replace("fabric.yaml", ", dscp-map: {26: 5}", "")
	s.refused("topology.csv:5: no DSCP is lossless on leaf-2 Ethernet64 and also on leaf-1 Ethernet64")
}

func TestAFabricWithNoRightAnswerIsRefused(t *testing.T) {
	for name, c := range map[string]struct{ pieces, from, to, want string }{
		"no RoCE":      {pieces: "all: {fabric: {roce: null}}", want: "topology.csv:4: leaf-1 Ethernet64 is not lossless"},
		"lossy uplink": {pieces: "switches: {leaf-1: {fabric: {lossy-ports: [uplinks]}}, spine-1: {fabric: {lossy-ports: [Ethernet0]}}}", want: "leaf-1 Ethernet0 is not lossless"},
		"all lossy":    {pieces: "roles: {leaf: {fabric: {lossy-ports: [servers]}}}", want: "no server is cabled to a lossless port"},
		"no CNP class": {pieces: roce("dscp-map: {48-63: 0}"), want: "no DSCP is in class 6 or 7"},
		"adopted":      {pieces: "all: {fabric: {roce: [null, {select-ports: ['*'], adopt: true}]}}", want: "inventory.csv:3: leaf-1 adopts its own QoS maps"},
		"no gateway":   {pieces: "rails: {2: {interfaces: [{name: rail-2, ipv4: null}]}}", want: "gpu-1 nic2 can have no address: leaf-2 Ethernet64 has no IPv4 address"},
		"two gateways": {pieces: "rails: {2: {interfaces: [{name: rail-2, ipv4: {subnet: [{prefix: 10.7.0.1/24}, {prefix: 10.8.0.1/24}]}}]}}", want: "is in 2 subnets"},
		"full subnet":  {pieces: "rails: {2: {interfaces: [{name: rail-2, ipv4: {subnet: [{prefix: 10.7.0.1/30}]}}]}}", want: "no address left for gpu-2 nic2"},
		"LAG to two":   {pieces: "rails: {1: {fabric: {lags: [{id: 1, select-ports: [servers]}]}}}", want: "PortChannel1 of leaf-1 leads to both gpu-1 nic1 and gpu-2 nic1"},
		"split MCLAG":  {pieces: strings.Replace(mclag, "10.10.1.2/25", "10.10.1.2/24", 1), want: "no bond on gpu-1 suits both ends"},
		"a slash":      {from: "nic1", to: "Slot1/Port(1)", want: `"Slot1/Port(1)" cannot be a NIC's name in Linux`},
		"a number":     {from: "nic1", to: "1", want: `"1" cannot be a NIC's name in Linux`},
		"our folder":   {from: "gpu-2", to: "Slurm", want: "a server cannot be called Slurm"},
		"one name":     {pieces: "hosts: {interfaces: {nic1: nic2}}", want: "gpu-1 nic2 is called nic2, as is gpu-1 nic1"},
		"no such port": {pieces: "hosts: {rdma-devices: {nic3: mlx5_3}}", want: `fabric.yaml:5: hosts names the port "nic3"`},
		"no such host": {pieces: "hosts: {servers: {'gpu-[2-3]': {nic: thor}}}", want: `hosts.servers names "gpu-3", which is no server`},
		"a command":    {pieces: `hosts: {interfaces: {nic1: "a';id;'"}}`, want: "expected a NIC's name in Linux"},
		"a list":       {pieces: "hosts: {rdma-devices: {nic1: 'mlx5_0,mlx5_1'}}", want: "expected one RDMA device's name"},
		"a typo":       {pieces: "hosts: {interface: {nic1: ens1}}", want: "interface"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, c.pieces)
			s.replace("topology.csv", c.from, c.to)
			s.refused(c.want)
			if s.exists("out") || s.exists(fabric.AddressBookName) {
				t.Error("something was written")
			}
		})
	}
}

func TestNICsOnLossyPortsAreLeftOut(t *testing.T) {
	s := newSite(t, "switches: {leaf-1: {fabric: {lossy-ports: [Ethernet68]}}, leaf-2: {fabric: {lossy-ports: ['*']}}, spine-1: {fabric: {lossy-ports: [Ethernet4]}}}")
	s.holds(s.write(), "are left out: gpu-1 nic2, gpu-2 nic1, gpu-2 nic2")
	if s.exists("out/gpu-2") || strings.Contains(s.read("out/gpu-1/netplan.yaml"), "nic2") {
		t.Error("a lossy NIC has settings")
	}
}

func TestANewServerRenumbersNoOther(t *testing.T) {
	for _, servers := range []string{"vlan", "routed"} {
		s := newSite(t, "servers: "+servers)
		s.write()
		before := s.read("out/gpu-1/netplan.yaml") + s.read("out/gpu-2/netplan.yaml")
		s.add("topology.csv", "leaf-1,Ethernet60,gpu-0,nic1,100G,5m")
		s.write()
		if after := s.read("out/gpu-1/netplan.yaml") + s.read("out/gpu-2/netplan.yaml"); after != before {
			t.Errorf("%s\nbecame\n%s", before, after)
		}
		s.has("gpu-0/netplan.yaml", map[string]string{"vlan": "[10.10.1.4/25]", "routed": "[10.10.1.5/31]"}[servers])
	}
}

func TestPinnedPathsAreForTheServersAddresses(t *testing.T) {
	s := newSite(t, "paths: pinned\nswitches: {leaf-2: {fabric: {lossy-ports: [Ethernet68]}}}")
	// The pins number NICs by port, which puts this one last.
	s.replace("topology.csv", "leaf-1,Ethernet64", "leaf-1,Ethernet72")
	s.write()
	s.has("gpu-1/netplan.yaml", "[10.10.1.3/25]")
	s.holds(s.read(fabric.AddressBookName), `"nic2": "10.10.2.3"`)

	s.add("fabric.yaml", "rails: {1: {interfaces: [{name: rail-1, ipv4: {subnet: [{prefix: 10.20.0.1/24}]}}]}}")
	s.refused("the path of gpu-1 nic1 is pinned for 10.10.1.3, which is no free address in the subnet 10.20.0.0/24")
}

func TestAddressesCanBeChosenInTheRecord(t *testing.T) {
	s := newSite(t, "")
	s.put(fabric.AddressBookName, `{"format": 1, "servers": {"gpu-2": {"nic1": "10.10.1.2", "nic2": "10.99.0.7"}}}`)
	s.holds(s.write(), "get a new address: gpu-2 nic2")
	s.has("gpu-2/netplan.yaml", "[10.10.1.2/25]", "[10.10.2.3/25]")
	s.has("gpu-1/netplan.yaml", "[10.10.1.3/25]")

	s.replace(fabric.AddressBookName, "10.10.1.3", "10.10.1.1")
	s.refused("gpu-1 nic1 has 10.10.1.1, as does a switch or another NIC")
	s.replace(fabric.AddressBookName, `"format": 1`, `"format": 2`)
	s.refused("found format 2, expected 1")
}

// threeTiers has two pods with awkward names. The first has two racks, and in one of those a server lacks a NIC.
func threeTiers(t *testing.T) site {
	s := newSite(t, "")
	s.put("inventory.csv", `hostname,mac,role,rail,pod
top,020000000001,super-spine,,
spine-a,020000000002,spine,,$(id) A;
spine-b,020000000003,spine,,$(id) A'
`)
	s.put("topology.csv", "device,port,peer,peer-port\nspine-a,Ethernet0,top,Ethernet0\nspine-b,Ethernet0,top,Ethernet4\n")
	for i, pod := range []string{"A;", "A;", "A;", "A;", "A'", "A'"} {
		s.add("inventory.csv", fmt.Sprintf("leaf-%d,02000000001%[1]d,leaf,%d,$(id) %s", i+1, i%2+1, pod))
		s.add("topology.csv", fmt.Sprintf("leaf-%d,Ethernet0,spine-%c,Ethernet%d", i+1, 'a'+i/4, 4*i+4))
	}
	s.add("topology.csv", `leaf-1,Ethernet8,GPU-1,nic1
leaf-2,Ethernet8,GPU-1,nic2
leaf-2,Ethernet12,gpu-2,nic2
leaf-3,Ethernet8,gpu-3,nic1
leaf-4,Ethernet8,gpu-3,nic2
leaf-5,Ethernet8,gpu-4,nic1
leaf-6,Ethernet8,gpu-4,nic2
leaf-5,Ethernet12,gpu_x,nic1
leaf-6,Ethernet12,gpu_x,nic2`)
	return s
}

func TestSchedulersSeeRacksAndPods(t *testing.T) {
	s := threeTiers(t)
	s.holds(s.write(), "get no labels: gpu_x")
	s.has("slurm/topology.conf", `
SwitchName=leaf-1 Nodes=GPU-1,gpu-2
SwitchName=leaf-3 Nodes=gpu-3
SwitchName=leaf-5 Nodes=gpu-4,gpu_x
SwitchName=pod--id-a Switches=leaf-1,leaf-3
SwitchName=pod--id-a.2 Switches=leaf-5
SwitchName=fabric Switches=pod--id-a,pod--id-a.2
`)
	s.has("kubernetes/label-nodes",
		" nodes gpu-1 gpu-2 fabric.topograph.run/tier-0=leaf-1 fabric.topograph.run/tier-1=pod--id-a fabric.topograph.run/tier-2=fabric ",
		" nodes gpu-4 fabric.topograph.run/tier-0=leaf-5 fabric.topograph.run/tier-1=pod--id-a.2 ")
}

func TestServersThatNoCableJoinsShareNoSwitch(t *testing.T) {
	s := newSite(t, "")
	s.separateRails()
	s.replace("topology.csv", "leaf-2,Ethernet64,gpu-1,nic2,100G,5m\n", "", "leaf-1,Ethernet68,gpu-2,nic1,100G,5m\n", "")
	s.write()
	s.has("slurm/topology.conf", "SwitchName=fabric Switches=leaf-1\nSwitchName=fabric.2 Switches=leaf-2\n")
}

func TestGroupNamesAreLabelValuesAndUnique(t *testing.T) {
	names, long := namer{}, strings.Repeat("x", 63)
	for _, c := range [][2]string{{"a", "a"}, {"a.2", "a.2"}, {"a_", "a.3"}, {long, long[:55]}, {long, long[:55] + ".2"}} {
		if got := names.take(c[0]); got != c[1] {
			t.Errorf("%s became %s, not %s", c[0], got, c[1])
		}
	}
}

// The third NIC's address in the VLAN is that of its own port once it is routed.
func TestRoutingTheServersRenumbersThem(t *testing.T) {
	s := newSite(t, "")
	s.add("topology.csv", "leaf-1,Ethernet72,gpu-3,nic1,100G,5m\nleaf-2,Ethernet72,gpu-3,nic2,100G,5m")
	s.write()
	s.add("fabric.yaml", "servers: routed")
	s.holds(s.write(), "get a new address")
	s.has("gpu-3/netplan.yaml", "10.10.1.5/31")
}
