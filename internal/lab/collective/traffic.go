package collective

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sync/errgroup"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/placement"
	"ucentral-agent/internal/lab"
)

// The packets are UDP datagrams of RoCE's largest size. No acknowledgement shares the links with them: a sender is held back
// by its own NIC's queue, and the switches' queues are deep enough to lose nothing.
const (
	payload = 4096
	// frame adds the headers of UDP, IPv4 and Ethernet, which the shaper counts.
	frame                = payload + 8 + 20 + 14
	rocePort, firstPort  = 4791, 20000
	socketBuffer         = 4 << 20
	patiencePerIdealTime = 20
)

// host is one NIC's sockets, and what it is to send and to receive in a round of one packet for each flow.
type host struct {
	name    string
	in, out *net.UDPConn
	to      []netip.AddrPort
	awaited int
}

type hosts map[*fabric.Cable]*host

// open binds the sockets of some flows. Their ports follow from the draw, so every mode meets the same hash.
func open(flows []placement.Flow, draw int) (hosts, error) {
	all := hosts{}
	for _, f := range flows {
		err := errors.Join(all.add(f.From, draw), all.add(f.To, draw))
		if err != nil {
			all.close()
			return nil, err
		}
		all[f.From.Cable].to = append(all[f.From.Cable].to, netip.AddrPortFrom(f.To.Address().Addr(), rocePort))
		all[f.To.Cable].awaited++
	}
	return all, nil
}

func (all hosts) add(nic placement.NIC, draw int) error {
	if all[nic.Cable] != nil {
		return nil
	}
	h := &host{name: nic.Near.Device.Name + "/" + nic.Near.Port}
	all[nic.Cable] = h
	return lab.Enter(h.name, func() (err error) {
		address := nic.Address().Addr().AsSlice()
		h.in, err = net.ListenUDP("udp4", &net.UDPAddr{IP: address, Port: rocePort})
		if err == nil {
			h.out, err = net.ListenUDP("udp4", &net.UDPAddr{IP: address, Port: firstPort + draw})
		}
		if err != nil {
			return err
		}
		return h.in.SetReadBuffer(socketBuffer)
	})
}

func (all hosts) close() {
	for _, h := range all {
		if h.out != nil {
			_, _ = h.in.Close(), h.out.Close()
		}
	}
}

// transfer sends some packets over every flow at once, and returns the time until the slowest flow's last one has arrived.
func (all hosts) transfer(ctx context.Context, packets int, patience time.Duration) (time.Duration, error) {
	stop := context.AfterFunc(ctx, all.close)
	defer stop()
	var group errgroup.Group
	begin, deadline := make(chan struct{}), time.Now().Add(patience)
	for _, h := range all {
		_, _ = h.in.SetDeadline(deadline), h.out.SetDeadline(deadline)
		group.Go(func() error { return h.receive(packets * h.awaited) })
		group.Go(func() error {
			<-begin
			return h.send(packets)
		})
	}
	start := time.Now()
	close(begin)
	err := group.Wait()
	return time.Since(start), err
}

func (h *host) send(rounds int) error {
	packet := make([]byte, payload)
	for range rounds {
		for _, to := range h.to {
			_, err := h.out.WriteToUDPAddrPort(packet, to)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *host) receive(packets int) error {
	packet := make([]byte, payload)
	for got := range packets {
		_, err := h.in.Read(packet)
		if err != nil {
			return fmt.Errorf("%s got %d of %d packets, as it may on a busy machine: %w", h.name, got, packets, err)
		}
	}
	return nil
}
