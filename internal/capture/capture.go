// Package capture records the packets of a Linux interface as a pcap file. On a switch those are the packets to
// and from its CPU: what the ASIC forwards never reaches Linux.
package capture

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
	"golang.org/x/sys/unix"
)

const (
	snapLength = 1 << 16
	// The sizes of pcap's headers.
	fileHeader, packetHeader = 24, 16
)

// Limits end a capture, whichever is reached first. Packets may be 0, for any number.
type Limits struct {
	Duration time.Duration
	Packets  int
	Bytes    int
}

// Source is an interface that is being listened to.
type Source struct{ socket *os.File }

// Open starts listening. It does not make the interface promiscuous.
func Open(name string) (*Source, error) {
	device, err := net.InterfaceByName(name)
	if err != nil {
		return nil, fmt.Errorf("this switch has no interface %.32q; use a name such as Ethernet0 or eth0", name)
	}
	// Protocol 0 receives nothing until bind, so no packet of another interface slips in.
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("capturing needs root: %w", err)
	}
	all := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	if err := unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: all, Ifindex: device.Index}); err != nil {
		return nil, errors.Join(fmt.Errorf("listening on %s: %w", name, err), unix.Close(fd))
	}
	return &Source{os.NewFile(uintptr(fd), name)}, nil
}

// Close stops listening.
func (s *Source) Close() { _ = s.socket.Close() }

// Record writes packets until a limit is reached or ctx ends, and returns how many.
func (s *Source) Record(ctx context.Context, out io.Writer, limits Limits) (packets int, err error) {
	ctx, cancel := context.WithTimeout(ctx, limits.Duration)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = s.socket.SetReadDeadline(time.Now()) })()
	file := pcapgo.NewWriter(out)
	if err := file.WriteFileHeader(snapLength, layers.LinkTypeEthernet); err != nil {
		return 0, err
	}
	frame, room := make([]byte, snapLength), limits.Bytes-fileHeader
	for ; limits.Packets == 0 || packets < limits.Packets; packets++ {
		size, err := s.socket.Read(frame)
		room -= packetHeader + size
		if errors.Is(err, os.ErrDeadlineExceeded) || room < 0 {
			break
		}
		if err == nil {
			err = file.WritePacket(gopacket.CaptureInfo{Timestamp: time.Now(), CaptureLength: size, Length: size}, frame[:size])
		}
		if err != nil {
			return packets, err
		}
	}
	return packets, nil
}
