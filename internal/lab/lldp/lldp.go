// Package lldp plays lldpd for the lab's switches and NICs, with real frames. It shares no code with the agent.
package lldp

import (
	"encoding/binary"
	"net"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"golang.org/x/sys/unix"
)

// Interval is the time between frames. It is far shorter than lldpd's 30 s, and stands in for its burst when a link comes up.
const Interval = time.Second

const lifetime = 20 * time.Second

// Identity is what a port says of itself.
type Identity struct {
	Chassis     net.HardwareAddr
	System      string
	PortID      layers.LLDPPortID
	Description string
	PFC         *uint8 // the enabled priorities, as bits; nil for no DCBX
}

func (id Identity) payload() ([]byte, error) {
	frame := layers.LinkLayerDiscovery{
		ChassisID: layers.LLDPChassisID{Subtype: layers.LLDPChassisIDSubTypeMACAddr, ID: id.Chassis},
		PortID:    id.PortID, TTL: uint16(lifetime.Seconds()),
	}
	add := func(kind layers.LLDPTLVType, value []byte) {
		value = value[:min(len(value), 255)]
		frame.Values = append(frame.Values, layers.LinkLayerDiscoveryValue{Type: kind, Length: uint16(len(value)), Value: value})
	}
	add(layers.LLDPTLVSysName, []byte(id.System))
	add(layers.LLDPTLVPortDescription, []byte(id.Description))
	if id.PFC != nil { // IEEE 802.1Q, D.2.10: not willing, and capable of 8 classes
		add(layers.LLDPTLVOrgSpecific, []byte{0x00, 0x80, 0xc2, 11, 8, *id.PFC})
	}
	buffer := gopacket.NewSerializeBuffer()
	err := frame.SerializeTo(buffer, gopacket.SerializeOptions{})
	return buffer.Bytes(), err
}

// Socket reaches every device of the network namespace in which it was opened.
type Socket int

func etherType() uint16 {
	return binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_LLDP))
}

// Open returns a socket that never blocks. It lasts as long as the process.
func Open() (Socket, error) {
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, int(etherType()))
	return Socket(fd), err
}

// Send sends one frame to the nearest-bridge address.
func (s Socket) Send(device int, id Identity) error {
	payload, err := id.payload()
	if err != nil {
		return err
	}
	return unix.Sendto(int(s), payload, 0, &unix.SockaddrLinklayer{Protocol: etherType(), Ifindex: device, Halen: 6, Addr: [8]byte{0x01, 0x80, 0xc2, 0, 0, 0x0e}})
}

// drain visits the frames that have arrived.
func (s Socket) drain(visit func(device int, frame *layers.LinkLayerDiscovery, info *layers.LinkLayerDiscoveryInfo)) {
	payload := make([]byte, 1500)
	for {
		n, from, err := unix.Recvfrom(int(s), payload, 0)
		if err != nil {
			return
		}
		decoded := gopacket.NewPacket(payload[:n], layers.LayerTypeLinkLayerDiscovery, gopacket.Default)
		frame, _ := decoded.Layer(layers.LayerTypeLinkLayerDiscovery).(*layers.LinkLayerDiscovery)
		info, _ := decoded.Layer(layers.LayerTypeLinkLayerDiscoveryInfo).(*layers.LinkLayerDiscoveryInfo)
		if link, ok := from.(*unix.SockaddrLinklayer); ok && frame != nil && info != nil {
			visit(link.Ifindex, frame, info)
		}
	}
}
