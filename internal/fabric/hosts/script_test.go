package hosts

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"ucentral-agent/internal/testenv"
)

// machine is gpu-1. Its links, addresses and routes are real, in a namespace. Its NICs are files, and testdata/nic.
type machine struct{ site }

func newMachine(s site, driver string) machine {
	s.write()
	m := machine{s}
	m.put("root/etc/nccl.conf", "# ours\n"+m.read("out/gpu-1/nccl.conf"))
	m.put("root/state/calls", "")
	for _, program := range []string{"dcb", "ethtool", "mlnx_qos", "bnxt_setupcc.sh", "systemctl"} {
		m.link("bin/"+program, testenv.Repo("internal/fabric/hosts/testdata/nic"))
	}
	m.put("network", "")
	var file struct {
		Network struct{ Ethernets map[string]ethernet }
	}
	if err := yaml.Unmarshal([]byte(m.read("out/gpu-1/netplan.yaml")), &file); err != nil {
		s.Fatal(err)
	}
	for name, e := range file.Network.Ethernets {
		m.add("network", e.commands(name))
		m.plug(name, driver, netip.MustParsePrefix(e.Addresses[0]).Addr().As4())
	}
	return m
}

type ethernet struct {
	MTU       int
	Addresses []string
	Routes    []struct{ To, Via, Table string }
	Policy    []struct{ From, Table string } `yaml:"routing-policy"`
}

// commands does with ip what netplan would.
func (e ethernet) commands(name string) string {
	text := fmt.Sprintf("link add name %s mtu %d up type veth peer name to-%[1]s\nlink set to-%[1]s up\naddress add %[3]s dev %[1]s\n", name, e.MTU, e.Addresses[0])
	for _, route := range e.Routes {
		if route.Via != "" {
			route.To += " via " + route.Via
		}
		text += fmt.Sprintf("route add %s dev %s table %s\n", route.To, name, route.Table)
	}
	return text + fmt.Sprintf("rule add from %s table %s", e.Policy[0].From, e.Policy[0].Table)
}

func (m machine) link(name, target string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(m.path(name)), 0o755), os.Symlink(target, m.path(name))); err != nil {
		m.Fatal(err)
	}
}

// plug makes the files of a NIC that has just booted.
func (m machine) plug(name, driver string, ip [4]byte) {
	net, device := "root/sys/class/net/"+name, "rdma_"+name
	port := "root/sys/class/infiniband/" + device + "/ports/1"
	gid := fmt.Sprintf("0000:0000:0000:0000:0000:ffff:%x:%x", ip[:2], ip[2:])
	m.link(net+"/device/driver", "../../bus/pci/drivers/"+driver)
	for path, text := range map[string]string{
		net + "/device/infiniband/" + device + "/uevent": "",
		net + "/ecn/roce_np/cnp_dscp":                    "4",
		net + "/ecn/roce_np/enable/4":                    "0",
		net + "/ecn/roce_rp/enable/4":                    "0",
		port + "/state":                                  "4: ACTIVE",
		port + "/gids/2":                                 gid,
		port + "/gids/3":                                 gid,
		port + "/gid_attrs/types/2":                      "IB/RoCE v1",
		port + "/gid_attrs/types/3":                      "RoCE v2",
	} {
		m.put(path, text+"\n")
	}
	m.put("root/sys/class/infiniband/"+device+"/tc/1/traffic_class", "")
	m.put("root/sys/kernel/config/rdma_cm/"+device+"/ports/1/default_roce_tos", "0\n")
	m.put("root/sys/kernel/config/bnxt_re/"+device+"/ports/1/cc/apply", "ecn status\t\t\t\t: Disabled\n")
	m.put("root/proc/sys/net/ipv4/conf/"+name+"/arp_ignore", "0\n")
}

// expect boots the machine, runs some commands on it and then the script, and returns the output.
func (m machine) expect(status int, first, verb string, texts ...string) string {
	m.Helper()
	boot := "hostname gpu-1.example.net && ip -batch network && " + first + " && out/gpu-1/ucentral-roce " + verb
	cmd := exec.Command(namespaces(m.T), "--map-root-user", "--net", "--uts", "sh", "-c", boot)
	cmd.Dir = m.dir
	cmd.Env = append(os.Environ(), "UCENTRAL_ROOT="+m.path("root"), "PATH="+m.path("bin")+":"+os.Getenv("PATH")+":/usr/sbin")
	output, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != status {
		m.Fatalf("%s: exit status %d, expected %d\n%s", verb, got, status, output)
	}
	m.holds(string(output), texts...)
	return string(output)
}

// oneNIC keeps the tests short, and moves RoCE off the defaults.
func oneNIC(t *testing.T, pieces string) site {
	s := newSite(t, roce("dscp-map: {26: 4}")+"\n"+pieces)
	s.replace("topology.csv", "leaf-2,Ethernet64,gpu-1,nic2,100G,5m\n", "")
	return s
}

func TestConnectXIsSetOnceAndThenHealthy(t *testing.T) {
	t.Parallel()
	m := newMachine(oneNIC(t, ""), "mlx5_core")
	// The driver reads this file back with words before the number, which a plain file does not.
	const trafficClass = "root/sys/class/infiniband/rdma_nic1/tc/1/traffic_class"
	m.expect(1, "true", "apply", "ToS of verbs: found 106, expected Global tclass=106", "1 wrong, 0 could not")
	m.put(trafficClass, "Global tclass="+m.read(trafficClass))
	m.expect(0, "true", "apply", "gpu-1: healthy", "nic1 DSCP of CNPs: 48")
	const calls = `ethtool -A nic1 rx off tx off
mlnx_qos -i nic1 --dcbx os --trust dscp --pfc 0,0,0,0,1,0,0,0 --cable_len 5
mlnx_qos -i nic1 --dscp2prio set,26,4
mlnx_qos -i nic1 --dscp2prio set,48,6
`
	if got := m.read("root/state/calls"); got != calls {
		t.Error(got)
	}
}

func TestThorIsSetByItsVendorsScript(t *testing.T) {
	t.Parallel()
	m := newMachine(oneNIC(t, ""), "bnxt_en")
	m.expect(0, "ln -s /bin/true bin/udevadm", "apply --wait", "rdma_nic1 ECN: Enabled", "rdma_nic1 ToS of RDMA-CM: 106")
	m.holds(m.read("root/state/calls"), "bnxt_setupcc.sh -d rdma_nic1 -i nic1 -m 3 -u 4 -s 26 -r 4 -p 48 -c 6\n")
}

func TestNICsInOneSubnetKeepTheirOwnRoutesAndARP(t *testing.T) {
	t.Parallel()
	s := newSite(t, "hosts: {nic: dcb, rdma-devices: {nic1: rdma_nic1, nic2: rdma_nic2}}")
	s.replace("topology.csv", "leaf-2,Ethernet64", "leaf-1,Ethernet60")
	m := newMachine(s, "ice")
	m.expect(3, "out/gpu-1/ucentral-roce apply", "check", "nic2 route to its subnet: dev nic2", "nic2 arp_ignore: 2",
		"UNKNOWN  nic1 ECN and CNPs: dcb has no say", "0 wrong, 2 could not be checked")
	m.holds(m.read("root/state/calls"), "dcb app replace dev nic2 dscp-prio 26:3 48:6\ndcb pfc set dev nic2 prio-pfc all:off 3:on\n")
}

func TestTheCheckFindsEachFaultAndChangesNothing(t *testing.T) {
	t.Parallel()
	m := newMachine(oneNIC(t, ""), "mlx5_core")
	m.put("root/etc/nccl.conf", "NCCL_IB_TC=0\n"+m.read("out/gpu-1/nccl.conf"))
	m.put("root/state/unit", "disabled")
	m.put("root/sys/class/infiniband/storage/ports/1/state", "4: ACTIVE\n")
	m.put("root/sys/class/infiniband/rdma_nic1/ports/1/gids/3", "")
	m.expect(1, "hostname gpu-2 && ip link set nic1 mtu 1500 && ip rule del table 1001 && ip route add default via 10.10.1.9 && ip address add 10.9.9.9/32 dev nic1", "check",
		"host name: found gpu-2", "service: found disabled", "MTU: found 1500", "address: found 10.10.1.2/25 10.9.9.9/32", "subnets: found via 10.10.1.9 dev nic1",
		"GID: found none", "global pause: found on off", "PFC priorities: found none, expected 4", "priority of DSCP 26: found none", "RDMA-CM: found 0",
		"DSCP of CNPs: found 4,", "ECN as sender: found 0", "NCCL_IB_TC: found 0,", "found rdma_nic1 storage, expected rdma_nic1")
	if calls := m.read("root/state/calls"); calls != "" {
		t.Error(calls)
	}
	m.expect(1, "rm -r root/sys/class/net/nic1", "check", "nic1: there is no such interface")
	m.expect(2, "true", "chek", "Usage")
}

func TestACheckThatCannotRunIsNotHealthy(t *testing.T) {
	t.Parallel()
	m := newMachine(oneNIC(t, "hosts: {nic: dcb}"), "veth")
	const configfs = "root/sys/kernel/config/rdma_cm/rdma_nic1"
	// The real dcb takes each command line, and a veth then has nothing to answer with.
	output := m.expect(3, "rm -r bin/dcb "+configfs, "apply", "UNKNOWN  nic1 PFC priorities", "UNKNOWN  nic1 priority of DSCP 26", "not healthy: 0 wrong, 4 could not be checked")
	if m.exists(configfs) {
		t.Error("the folder that it made in configfs is still there")
	}
	if strings.Contains(output, "Usage") || strings.Contains(output, "What is") || !strings.Contains(output, "not supported") {
		t.Error(output)
	}
}

func TestAnUnknownDriverIsLeftAlone(t *testing.T) {
	t.Parallel()
	m := newMachine(oneNIC(t, ""), "ice")
	m.expect(1, "true", "apply", "the driver 'ice' is not that of ConnectX or Thor")
	if calls := m.read("root/state/calls"); calls != "" {
		t.Error(calls)
	}
}
