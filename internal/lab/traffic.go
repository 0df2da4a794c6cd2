package lab

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"ucentral-agent/internal/lab/topology"
)

const (
	// flowsPerRail differ in their source ports, so that ECMP spreads them over the links.
	flowsPerRail = 32
	packetPause  = 10 * time.Millisecond
	// lostAfter is far more than a busy machine delays a packet.
	lostAfter   = 2 * time.Second
	trafficPort = 4791
)

// Traffic counts the packets of a brownfield lab, whose rails each send to the next.
type Traffic struct {
	Delivered int `json:"delivered"`
	Lost      int `json:"lost"`
}

// traffic sends numbered datagrams, and notes which arrive.
type traffic struct {
	mu     sync.Mutex
	counts Traffic
	next   uint64
	// flying has the time at which each packet left that has not arrived.
	flying map[uint64]time.Time
}

// startTraffic returns once packets flow without loss, and counts from then on. A fabric with one rail has none.
func startTraffic(ctx context.Context, networks *wiring, fabric topology.Fabric) (*traffic, error) {
	t := &traffic{flying: map[uint64]time.Time{}}
	nics := slices.CompactFunc(fabric.NICs(), func(a, b topology.NIC) bool { return a.Leaf == b.Leaf })
	if len(nics) < 2 {
		return t, nil
	}
	for i, nic := range nics {
		var sockets []*net.UDPConn
		err := networks.enter(nic.String(), func() error {
			for port := trafficPort; port <= trafficPort+flowsPerRail; port++ {
				socket, err := net.ListenUDP("udp4", &net.UDPAddr{Port: port})
				if err != nil {
					return err
				}
				sockets = append(sockets, socket)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		go t.receive(sockets[0])
		go t.send(ctx, sockets[1:], netip.AddrPortFrom(nics[(i+1)%len(nics)].Address.Addr(), trafficPort))
	}
	return t, Poll(ctx, time.Minute, func() error {
		t.restart()
		time.Sleep(flowsPerRail * packetPause * 2)
		if seen := t.settled(); seen.Lost > 0 || seen.Delivered == 0 {
			return errors.New("packets are lost between the rails")
		}
		return nil
	})
}

func (t *traffic) send(ctx context.Context, flows []*net.UDPConn, to netip.AddrPort) {
	for i := 0; ctx.Err() == nil; i++ {
		t.mu.Lock()
		t.next++
		number := t.next
		t.flying[number] = time.Now()
		t.expire()
		t.mu.Unlock()
		_, _ = flows[i%len(flows)].WriteToUDPAddrPort(binary.BigEndian.AppendUint64(nil, number), to) // one that is not sent is lost
		time.Sleep(packetPause)
	}
}

func (t *traffic) receive(socket *net.UDPConn) {
	for packet := make([]byte, 8); ; {
		_, err := socket.Read(packet)
		if err != nil {
			return
		}
		t.mu.Lock()
		if number := binary.BigEndian.Uint64(packet); !t.flying[number].IsZero() {
			delete(t.flying, number)
			t.counts.Delivered++
		}
		t.mu.Unlock()
	}
}

func (t *traffic) expire() {
	before := len(t.flying)
	maps.DeleteFunc(t.flying, func(_ uint64, sent time.Time) bool { return time.Since(sent) > lostAfter })
	t.counts.Lost += before - len(t.flying)
}

func (t *traffic) restart() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts = Traffic{}
	clear(t.flying)
}

// settled returns the counts once every packet sent so far has arrived or is lost.
func (t *traffic) settled() Traffic {
	for asked := time.Now(); ; time.Sleep(packetPause) {
		t.mu.Lock()
		t.expire()
		counts, waiting := t.counts, slices.ContainsFunc(slices.Collect(maps.Values(t.flying)), asked.After)
		t.mu.Unlock()
		if !waiting {
			return counts
		}
	}
}
