package frr

import (
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/vishvananda/netlink"
)

// UnnumberedHop is zebra's IPv4 name for the router at the far end of any unnumbered link.
const UnnumberedHop = "169.254.0.1"

// RestoreHop makes a port's entry for UnnumberedHop as zebra does, from the router that Linux hears there.
//
// zebra makes it only when it first hears the router. SONiC deletes it when the port stops being unnumbered,
// so after a rollback the session can be up while no route can use the port.
func (Client) RestoreHop(port string) error {
	link, err := netlink.LinkByName(port)
	if err != nil {
		return fmt.Errorf("%s: %w", port, err)
	}
	index := link.Attrs().Index
	heard, err := netlink.NeighList(index, netlink.FAMILY_V6)
	if err != nil {
		return fmt.Errorf("%s: %w", port, err)
	}
	routers := slices.DeleteFunc(heard, func(n netlink.Neigh) bool {
		return !n.IP.IsLinkLocalUnicast() || n.Flags&netlink.NTF_ROUTER == 0 || n.HardwareAddr == nil
	})
	if len(routers) != 1 {
		return errors.New(port + ": Linux does not hear exactly one router there")
	}
	return netlink.NeighSet(&netlink.Neigh{
		LinkIndex: index, IP: net.ParseIP(UnnumberedHop).To4(), HardwareAddr: routers[0].HardwareAddr, State: netlink.NUD_PERMANENT,
	})
}

// ForgetNeighbours deletes the link-local neighbours of a link that is no longer routed, UnnumberedHop among them.
func (Client) ForgetNeighbours(name string) error {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	neighbours, err := netlink.NeighList(link.Attrs().Index, netlink.FAMILY_ALL)
	for _, neighbour := range neighbours {
		if neighbour.IP.IsLinkLocalUnicast() {
			err = errors.Join(err, netlink.NeighDel(&neighbour))
		}
	}
	return err
}
