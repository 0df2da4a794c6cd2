package containers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"

	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/sonicdb"
	"ucentral-agent/internal/lab/standin"
)

const laneMapPath, saiProfilePath = "/etc/sonic/lanemap.ini", "/etc/sonic/sai.profile"

const saiProfile = `SAI_VS_SWITCH_TYPE=SAI_VS_SWITCH_TYPE_BCM56850
SAI_VS_HOSTIF_USE_TAP_DEVICE=true
SAI_VS_USE_CONFIGURED_SPEED_AS_OPER_SPEED=true
SAI_VS_INTERFACE_LANE_MAP_FILE=` + laneMapPath + "\n"

// cableEnd names the veth of the port with an index. syncd makes the Ethernet devices as taps, and copies frames between the two.
func cableEnd(index int) string { return fmt.Sprint("eth", index+1) }

// preparePorts hands each port's cable to the virtual SAI.
func preparePorts(spec image.Spec) error {
	var laneMap strings.Builder
	for i, port := range spec.PortNames() {
		if err := handOver(port, cableEnd(i)); err != nil {
			return fmt.Errorf("%s: %w", port, err)
		}
		fmt.Fprintf(&laneMap, "%s:%s\n", cableEnd(i), image.Lanes(i))
	}
	return errors.Join(os.WriteFile(laneMapPath, []byte(laneMap.String()), 0o644), os.WriteFile(saiProfilePath, []byte(saiProfile), 0o644))
}

func handOver(port, name string) error {
	link, err := netlink.LinkByName(port)
	if _, uncabled := errors.AsType[netlink.LinkNotFoundError](err); uncabled {
		link, err = addVeth(port, "unplugged"+strings.TrimPrefix(name, "eth"))
	}
	if err != nil {
		return err
	}
	// Only the tap may answer for the port.
	return errors.Join(netlink.LinkSetName(link, name), netlink.LinkSetARPOff(link),
		os.WriteFile("/proc/sys/net/ipv6/conf/"+name+"/disable_ipv6", []byte("1"), 0o644))
}

func addVeth(name, peer string) (netlink.Link, error) {
	attributes := netlink.NewLinkAttrs()
	attributes.Name, attributes.NumTxQueues, attributes.NumRxQueues = name, 1, 1
	veth := netlink.NewVeth(attributes)
	veth.PeerName = peer
	return veth, netlink.LinkAdd(veth)
}

// removeDevices deletes what the managers made, and takes the cables' ends down, as a loss of power would.
func removeDevices() error {
	links, err := netlink.LinkList()
	for _, link := range links {
		switch name := link.Attrs().Name; {
		case name == "lo" || name == "eth0" || strings.HasPrefix(name, "unplugged"):
		case strings.HasPrefix(name, "eth"):
			err = errors.Join(err, netlink.LinkSetDown(link))
		default:
			_ = netlink.LinkDel(link) // a veth goes with its peer
		}
	}
	return err
}

// SetCable pulls a port's cable or plugs it in again.
func (c *Containers) SetCable(_ context.Context, port string, plugged bool) error {
	index := slices.Index(c.options.Spec.PortNames(), port)
	if index < 0 {
		return standin.ErrNoPort
	}
	link, err := netlink.LinkByName(cableEnd(index))
	if err != nil {
		return err
	}
	if plugged {
		return netlink.LinkSetUp(link)
	}
	return netlink.LinkSetDown(link)
}

// SetStorm uses the switch that the watchdog's scripts have for tests. They run only on a port with pause counters.
func (c *Containers) SetStorm(ctx context.Context, port string, begin bool) error {
	counters := c.dial(sonicdb.Counters)
	defer counters.Close()
	portID, queueID := counters.HGet(ctx, "COUNTERS_PORT_NAME_MAP", port).Val(), counters.HGet(ctx, "COUNTERS_QUEUE_NAME_MAP", port+":3").Val()
	if portID == "" || queueID == "" {
		return standin.ErrNoPort
	}
	pipe := counters.Pipeline()
	pipe.HSet(ctx, "COUNTERS:"+portID, "SAI_PORT_STAT_PFC_3_RX_PAUSE_DURATION", 0, "SAI_PORT_STAT_PFC_3_RX_PAUSE_DURATION_US", 0)
	pipe.HSet(ctx, "COUNTERS:"+queueID, "DEBUG_STORM", map[bool]string{true: "enabled", false: "disabled"}[begin])
	_, err := pipe.Exec(ctx)
	return err
}
