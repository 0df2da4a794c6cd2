package frr

import (
	"errors"
	"net"
	"runtime"
	"slices"
	"testing"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"ucentral-agent/internal/testenv"
)

func TestTheHopIsRestoredFromTheRouterOfTheLinkAndForgottenWithIt(t *testing.T) {
	runtime.LockOSThread() // never unlocked, so the thread ends with its namespace
	namespace, err := netns.New()
	if err != nil {
		testenv.Missing(t, "the right to make a network namespace")
	}
	defer namespace.Close()
	port := &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "Ethernet0"}, PeerName: "far"}
	if err := errors.Join(netlink.LinkAdd(port), netlink.LinkSetUp(port)); err != nil {
		t.Fatal(err)
	}
	hear := func(address string, last byte, flags int) error {
		return netlink.NeighAdd(&netlink.Neigh{
			LinkIndex: port.Index, IP: net.ParseIP(address), HardwareAddr: net.HardwareAddr{2, 0, 0, 0, 0, last}, State: netlink.NUD_STALE, Flags: flags,
		})
	}
	if err := hear("fe80::9", 9, 0); err != nil || (Client{}).RestoreHop("Ethernet0") == nil {
		t.Fatalf("a host was taken for the router (%v)", err)
	}
	if err := errors.Join(hear("fe80::1", 1, netlink.NTF_ROUTER), (Client{}).RestoreHop("Ethernet0")); err != nil {
		t.Fatal(err)
	}
	made, err := netlink.NeighList(port.Index, netlink.FAMILY_V4)
	if err != nil || len(made) != 1 || made[0].String() != UnnumberedHop+" 02:00:00:00:00:01" || made[0].State != netlink.NUD_PERMANENT {
		t.Errorf("%+v, %v", made, err)
	}

	if err := errors.Join(hear("2001:db8::1", 2, 0), (Client{}).ForgetNeighbours("Ethernet0")); err != nil {
		t.Fatal(err)
	}
	left, err := netlink.NeighList(port.Index, netlink.FAMILY_ALL)
	left = slices.DeleteFunc(left, func(n netlink.Neigh) bool { return n.IP.IsMulticast() })
	if err != nil || len(left) != 1 || left[0].IP.String() != "2001:db8::1" {
		t.Errorf("%+v, %v", left, err)
	}
}
