package sonic

import (
	"net"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// A VRF is a device like any other to a socket, so lo stands in for one.
func TestDialBindsToTheVRF(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	for vrf, wanted := range map[VRF]string{"lo": "lo", "default": ""} {
		conn, err := vrf.Dial(t.Context(), "tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		socket, _ := conn.(*net.TCPConn).SyscallConn()
		_ = socket.Control(func(fd uintptr) {
			if found, err := unix.GetsockoptString(int(fd), unix.SOL_SOCKET, unix.SO_BINDTODEVICE); err != nil || found != wanted {
				t.Errorf("in VRF %s the socket is bound to %q (%v)", vrf, found, err)
			}
		})
		_ = conn.Close()
	}
}

// Binding to a missing device fails before anything is sent.
func TestNameServersAreAskedInTheVRFUnlessLocal(t *testing.T) {
	if _, err := VRF("absent").dialNameServer(t.Context(), "udp", "0.0.0.0:53"); err == nil || !strings.Contains(err.Error(), "entering VRF absent") {
		t.Errorf("got %v", err)
	}
	conn, err := VRF("absent").dialNameServer(t.Context(), "udp", "127.0.0.1:53")
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.Close()
}
