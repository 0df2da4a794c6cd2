package sonic

import (
	"context"
	"net"
	"net/netip"
)

// managementPort is SONiC's name for it on every platform.
const managementPort = "eth0"

// Listen opens a TCP address. One without a host, such as ":9101", is open on the management port and on loopback, and not to the fabric.
// Its sockets are bound to the devices, so an address from DHCP may change, and a server cannot reach it through a data port.
func Listen(ctx context.Context, address string) ([]net.Listener, error) {
	devices := []VRF{"default"}
	if host, _, _ := net.SplitHostPort(address); host == "" {
		devices = []VRF{"lo"}
		if _, err := net.InterfaceByName(managementPort); err == nil {
			devices = append(devices, managementPort)
		}
	}
	var listeners []net.Listener
	for _, device := range devices {
		listener, err := (&net.ListenConfig{Control: device.bind}).Listen(ctx, "tcp", address)
		if err != nil {
			for _, open := range listeners {
				_ = open.Close()
			}
			return nil, err
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

// ManagementSubnets returns the IPv4 subnets that the management port has now.
func ManagementSubnets() (subnets []netip.Prefix) {
	port, err := net.InterfaceByName(managementPort)
	if err != nil {
		return nil
	}
	addresses, _ := port.Addrs()
	for _, address := range addresses {
		if subnet, err := netip.ParsePrefix(address.String()); err == nil && subnet.Addr().Is4() {
			subnets = append(subnets, subnet)
		}
	}
	return subnets
}
