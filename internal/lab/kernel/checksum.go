package kernel

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ComputeChecksums stops a device from leaving TCP's and UDP's checksums to hardware. A veth has none,
// which does no harm until a program copies its frames, as the virtual SAI does.
func ComputeChecksums(device string) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	off := &struct{ command, value uint32 }{command: unix.ETHTOOL_STXCSUM}
	request := struct {
		name [unix.IFNAMSIZ]byte
		data unsafe.Pointer
		_    [16]byte // the rest of struct ifreq
	}{data: unsafe.Pointer(off)}
	copy(request.name[:unix.IFNAMSIZ-1], device)
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(socket), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request)))
	if errno != 0 {
		return fmt.Errorf("%s: switching off checksum offload: %w", device, errno)
	}
	return nil
}
