// Package dcbx listens to LLDP frames for what SONiC's LLDP table leaves out: the PFC that NICs advertise,
// and all but the last of a port's neighbours. It sends nothing.
package dcbx

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/mdlayher/packet"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"ucentral-agent/internal/fabric/cabling"
	"ucentral-agent/telemetry/inband"
)

const (
	reopenDelay = 2 * time.Second
	// A port is read at most this often, so a flood overflows a small socket buffer and costs nothing more.
	frameGap    = 200 * time.Millisecond
	bufferBytes = 4096
	largestLLDP = 1500
	maxSenders  = 4 // on one port: a host, its NIC's firmware and its BMC may all speak
)

// Listener follows a set of ports. Its zero value follows none.
type Listener struct {
	readers sync.WaitGroup

	mu    sync.Mutex
	ports map[string]*port
}

type port struct {
	stop func()
	err  error // why it cannot be listened to

	senders []sender // the latest last

	advertiser string
	priorities []int
}

type sender struct {
	id      string
	says    cabling.Neighbour
	expires time.Time
}

// hear takes a frame's payload. A host's lldpd and its NIC's firmware may both speak, so only the one that advertised can withdraw.
// Its silence withdraws nothing, since LLDP frames get lost on their way to the CPU.
func (p *port) hear(payload []byte, now time.Time) {
	frame := inband.DecodeLLDP(payload)
	if frame == nil {
		return
	}
	id := frame.ChassisID + " " + frame.PortID
	if frame.PFC != nil {
		p.advertiser, p.priorities = id, append([]int{}, frame.PFC.Priorities...)
	} else if id == p.advertiser {
		p.priorities = nil
	}
	p.senders = slices.DeleteFunc(p.senders, func(s sender) bool { return s.id == id })
	if len(p.senders) == maxSenders {
		p.senders = slices.Delete(p.senders, 0, 1)
	}
	says := cabling.NewNeighbour(frame.SystemName, frame.PortID, frame.PortDescription)
	p.senders = append(p.senders, sender{id, says, now.Add(time.Duration(frame.TTL) * time.Second)})
}

func (p *port) forget() { p.senders, p.priorities = nil, nil }

func (p *port) neighbours(now time.Time) []cabling.Neighbour {
	var heard []cabling.Neighbour
	for _, s := range p.senders {
		if now.Before(s.expires) {
			heard = append(heard, s.says)
		}
	}
	return heard
}

// Follow makes the named devices the ones listened to, until ctx ends. What was heard on any other is forgotten.
func (l *Listener) Follow(ctx context.Context, names []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for name, p := range l.ports {
		if !slices.Contains(names, name) {
			p.stop()
			delete(l.ports, name)
		}
	}
	if l.ports == nil {
		l.ports = map[string]*port{}
	}
	for _, name := range names {
		if l.ports[name] == nil {
			ctx, stop := context.WithCancel(ctx)
			p := &port{stop: stop}
			l.ports[name] = p
			l.readers.Go(func() { l.keepReading(ctx, name, p) })
		}
	}
}

// Wait returns once every socket has been closed.
func (l *Listener) Wait() { l.readers.Wait() }

// Heard returns a port's neighbours, and the priorities that one of them advertises, or nil if none has a PFC configuration.
func (l *Listener) Heard(name string) ([]cabling.Neighbour, []int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p := l.ports[name]; p != nil {
		return p.neighbours(time.Now()), p.priorities, p.err
	}
	return nil, nil, nil
}

// Forget drops what was heard on a port, whose link has been down.
func (l *Listener) Forget(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p := l.ports[name]; p != nil {
		p.forget()
	}
}

func (l *Listener) locked(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

// keepReading opens the socket again after any error: SONiC makes its devices anew when swss restarts.
func (l *Listener) keepReading(ctx context.Context, name string, p *port) {
	for {
		err := l.read(ctx, name, p)
		l.locked(func() {
			p.forget()
			p.err = fmt.Errorf("listening on %s: %w", name, err)
		})
		select {
		case <-ctx.Done():
			return
		case <-time.After(reopenDelay):
		}
	}
}

func (l *Listener) read(ctx context.Context, name string, p *port) error {
	conn, err := open(name)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	l.locked(func() { p.err = nil })
	for payload := make([]byte, largestLLDP); ; time.Sleep(frameGap) {
		n, _, err := conn.ReadFrom(payload)
		if err != nil {
			return err
		}
		l.locked(func() { p.hear(payload[:n], time.Now()) })
	}
}

func open(name string) (*packet.Conn, error) {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return nil, err
	}
	index := link.Attrs().Index
	conn, err := packet.Listen(&net.Interface{Index: index, Name: name}, packet.Datagram, unix.ETH_P_LLDP, nil)
	if err != nil {
		return nil, err
	}
	var optionErr error
	raw, err := conn.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) {
			nearestBridge := unix.PacketMreq{Ifindex: int32(index), Type: unix.PACKET_MR_MULTICAST, Alen: 6, Address: [8]byte{0x01, 0x80, 0xc2, 0, 0, 0x0e}}
			optionErr = errors.Join(
				unix.SetsockoptPacketMreq(int(fd), unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP, &nearestBridge),
				unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUF, bufferBytes))
		})
	}
	err = errors.Join(err, optionErr)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}
