package sonic

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"
)

// ManagementVRF is SONiC's name for the VRF of the management port.
const ManagementVRF = "mgmt"

// VRF is where the agent's connections start: a VRF's name, "default", or "" for the management VRF whenever
// the switch has one.
type VRF string

// Device returns the Linux device that sockets are bound to now, or "" for none.
func (v VRF) Device() string {
	switch v {
	case "default":
		return ""
	case "":
		if _, err := net.InterfaceByName(ManagementVRF); err != nil {
			return ""
		}
		return ManagementVRF
	}
	return string(v)
}

// Dial connects within the VRF, and asks DNS there too.
func (v VRF) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Control: v.bind, Resolver: &net.Resolver{PreferGo: true, Dial: v.dialNameServer}}
	return dialer.DialContext(ctx, network, address)
}

func (v VRF) dialNameServer(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Control: v.bind}
	// A cache on the switch itself listens in the default VRF.
	if server, err := netip.ParseAddrPort(address); err == nil && server.Addr().IsLoopback() {
		dialer.Control = nil
	}
	return dialer.DialContext(ctx, network, address)
}

func (v VRF) bind(_, _ string, socket syscall.RawConn) error {
	device := v.Device()
	if device == "" {
		return nil
	}
	var bindErr error
	err := socket.Control(func(fd uintptr) { bindErr = syscall.BindToDevice(int(fd), device) })
	err = errors.Join(err, bindErr)
	if err != nil {
		return fmt.Errorf("entering VRF %s: %w", device, err)
	}
	return nil
}
