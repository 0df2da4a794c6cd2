package hardware

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ReportPort is the UDP port on which the lab's agents take INT reports.
const ReportPort = 32766

const (
	reportPeriod = 100 * time.Millisecond
	// reportsPerDatagram keeps a datagram within an MTU of 1500.
	reportsPerDatagram = 48
	// unshapedRate stands for the speed of a veth, which has none: 100 Gb/s, in bytes a second.
	unshapedRate     = 12.5e9
	congestedBacklog = 32 << 10
	maxCollectors    = 64
)

func ownAgent() netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), ReportPort)
}

// SetCollectors takes a list, with commas, of self, neighbours, none, addresses and addresses with a port.
func (h *Hardware) SetCollectors(list string) error {
	var collectors []netip.AddrPort
	for word := range strings.SplitSeq(strings.ToLower(list), ",") {
		word = strings.TrimSpace(word)
		address, addressErr := netip.ParseAddr(word)
		withPort, portErr := netip.ParseAddrPort(word)
		switch {
		case word == "none":
		case word == "self":
			collectors = append(collectors, ownAgent())
		case word == "neighbours":
			for _, neighbour := range h.options.Neighbours {
				collectors = append(collectors, netip.AddrPortFrom(neighbour, ReportPort))
			}
		case addressErr == nil:
			collectors = append(collectors, netip.AddrPortFrom(address, ReportPort))
		case portErr == nil:
			collectors = append(collectors, withPort)
		default:
			return fmt.Errorf("%q is not self, neighbours, none or ADDRESS[:PORT]", word)
		}
	}
	slices.SortFunc(collectors, netip.AddrPort.Compare)
	collectors = slices.Compact(collectors)
	if len(collectors) > maxCollectors {
		return fmt.Errorf("a switch reports to at most %d collectors", maxCollectors)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.collectors = collectors
	return nil
}

// sender sends Telemetry Report v2.0 datagrams (p4.org, telemetry_report.mdk).
type sender struct {
	conn      *net.UDPConn
	node      uint32
	sequences map[netip.AddrPort]uint32
	before    map[string]wire
	beforeAt  time.Time
}

func newSender(loopback netip.Addr) (*sender, error) {
	conn, err := net.ListenUDP("udp", nil)
	address := loopback.As16()
	return &sender{conn: conn, node: binary.BigEndian.Uint32(address[12:]), sequences: map[netip.AddrPort]uint32{}}, err
}

func (s *sender) send(ports map[string]wire, now time.Time, collectors []netip.AddrPort) {
	for names := range slices.Chunk(slices.Sorted(maps.Keys(ports)), reportsPerDatagram) {
		datagram := binary.BigEndian.AppendUint32(make([]byte, 4), s.node)
		for _, name := range names {
			var sent float64
			if before, seen := s.before[name]; seen && ports[name].txBytes >= before.txBytes {
				sent = float64(ports[name].txBytes-before.txBytes) / now.Sub(s.beforeAt).Seconds()
			}
			datagram = appendReport(datagram, name, ports[name], sent)
		}
		for _, collector := range collectors {
			const version, sequenceMask = 2 << 28, 1<<22 - 1
			binary.BigEndian.PutUint32(datagram, version|s.sequences[collector]&sequenceMask)
			s.sequences[collector]++
			// A full queue on the way must not hold up the others. The collector counts what is lost.
			_ = s.conn.SetWriteDeadline(time.Now().Add(time.Millisecond))
			_, _ = s.conn.WriteToUDPAddrPort(datagram, collector)
		}
	}
	s.before, s.beforeAt = ports, now
}

// appendReport adds an INT report of one egress port, without an inner packet. sent is in bytes a second.
func appendReport(datagram []byte, name string, port wire, sent float64) []byte {
	const (
		intReport, reportWords, metadataWords = 1 << 4, 6, 4
		congestedFlag                         = 0x40
		portsLatencyQueueUtilisation          = 0x7100
		noIngress                             = 0xffff << 16
	)
	var flags byte
	if port.backlog >= congestedBacklog {
		flags = congestedFlag
	}
	number, _ := strconv.ParseUint(strings.TrimPrefix(name, "Ethernet"), 10, 16)
	rate := cmp.Or(float64(port.rate), unshapedRate)
	datagram = append(datagram, intReport, reportWords, metadataWords, flags)
	for _, word := range []uint32{
		portsLatencyQueueUtilisation << 16, 0,
		noIngress | uint32(number),
		uint32(min(float64(port.backlog)/rate*1e9, math.MaxUint32-1)),
		uint32(min(port.backlog, 1<<24-2)), // of queue 0
		uint32(min(math.Round(100*sent/rate), 100)),
	} {
		datagram = binary.BigEndian.AppendUint32(datagram, word)
	}
	return datagram
}
