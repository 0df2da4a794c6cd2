package kernel

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os/exec"
	"strings"

	"github.com/vishvananda/netlink"

	"ucentral-agent/internal/lab/standin"
)

// largestMTU is a tunnel's, so that only the ports limit a packet, as in an ASIC.
const largestMTU = 9216

// bridgeTool is not on the PATH of a user other than root.
const bridgeTool = "/sbin/bridge"

// addBridge makes a VLAN. Not every kernel has 802.1Q, so each is a plain bridge of its untagged members.
func (k *Kernel) addBridge(name string) error {
	attributes := netlink.NewLinkAttrs()
	attributes.Name, attributes.HardwareAddr, attributes.Flags = name, k.mac, net.FlagUp
	return k.netlink.LinkAdd(&netlink.Bridge{LinkAttrs: attributes, MulticastSnooping: new(false)})
}

// addLoopback makes a bridge with no port, since not every kernel has dummy devices. One that is given a MAC loses its carrier.
func (k *Kernel) addLoopback(name string) error {
	attributes := netlink.NewLinkAttrs()
	attributes.Name, attributes.Flags = name, net.FlagUp
	return k.netlink.LinkAdd(&netlink.Bridge{LinkAttrs: attributes})
}

func tunnelDevice(vlan string) string { return "vtep-" + strings.TrimPrefix(vlan, "Vlan") }

// batch runs commands of ip or bridge, which have settings that the netlink library lacks.
func batch(program string, commands []string) error {
	if len(commands) == 0 {
		return nil
	}
	command := exec.Command(program, "-force", "-batch", "-")
	command.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, output)
	}
	return nil
}

// applyTunnels gives each stretched VLAN a VXLAN device that learns only from FRR, as vxlanmgrd does.
func applyTunnels(old, wanted standin.Network) error {
	var commands []string
	for vlan, tunnel := range old.Tunnels {
		if wanted.Tunnels[vlan] != tunnel {
			commands = append(commands, "link delete "+tunnelDevice(vlan))
		}
	}
	for vlan, tunnel := range wanted.Tunnels {
		if device := tunnelDevice(vlan); old.Tunnels[vlan] != tunnel {
			commands = append(commands,
				fmt.Sprintf("link add %s mtu %d master %s type vxlan id %d local %s dstport 4789 nolearning", device, largestMTU, vlan, tunnel.VNI, tunnel.Source),
				"link set "+device+" type bridge_slave learning off", "link set "+device+" up")
		}
	}
	return batch("ip", commands)
}

// applySnooping has the bridges snoop. Linux's times are in hundredths of a second, and it has no IGMPv1.
func applySnooping(old, wanted standin.Network) error {
	var links []string
	for vlan := range wanted.VLANs {
		s, snoops := wanted.Snooping[vlan]
		if s == old.Snooping[vlan] {
			continue
		}
		links = append(links, "link set "+vlan+" type bridge mcast_querier 0 mcast_snooping 0")
		if snoops {
			links = append(links, fmt.Sprintf("link set %s type bridge mcast_snooping 1 mcast_igmp_version %d mcast_query_interval %d mcast_startup_query_interval %d "+
				"mcast_query_response_interval %d mcast_last_member_interval %d mcast_membership_interval %d",
				vlan, max(s.Version, 2), s.QueryMs/10, s.QueryMs/40, s.ResponseMs/10, s.LastMemberMs/10, (2*s.QueryMs+s.ResponseMs)/10))
		}
		if s.Querier {
			links = append(links, "link set "+vlan+" type bridge mcast_querier 1")
		}
	}
	for name, port := range wanted.Ports {
		if fast := wanted.Snooping[port.VLAN].FastLeave; port.VLAN != "" && fast != (old.Ports[name].VLAN == port.VLAN && old.Snooping[port.VLAN].FastLeave) {
			links = append(links, "link set "+name+" type bridge_slave fastleave "+map[bool]string{true: "on", false: "off"}[fast])
		}
	}
	if len(links) == 0 && maps.Equal(old.Groups, wanted.Groups) {
		return nil
	}
	// Linux drops some entries by itself, and a server may have joined others, so all are made anew.
	_ = batch(bridgeTool, append(groupCommands("del", old), groupCommands("del", wanted)...))
	return errors.Join(batch("ip", links), batch(bridgeTool, groupCommands("add", wanted)))
}

func groupCommands(verb string, network standin.Network) []string {
	var commands []string
	for m := range network.Groups {
		commands = append(commands, fmt.Sprintf("mdb %s dev %s port %s grp %s permanent", verb, m.VLAN, m.Port, m.Group))
	}
	return commands
}
