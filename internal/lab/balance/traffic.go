package balance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"ucentral-agent/internal/lab"
	"ucentral-agent/internal/lab/topology"
)

const (
	serverPort, firstClientPort = 5001, 10000
	// A small receive buffer keeps queues short and loses nothing, so that time depends on the paths and not on TCP's timeouts.
	segment, buffer = 1400, 4 << 10
	flowPatience    = 5 * time.Minute
)

// The patterns.
const (
	AllToAll = "all-to-all"
	Ring     = "ring"
	Long     = "long"
)

// load is a pattern's traffic: in each step, every flow carries its bytes, and all wait for the last.
type load struct {
	// reach is to how many of the following hosts each host sends, with so many flows to each.
	reach, flows, bytes, steps int
}

func (o Options) load(pattern string) load {
	switch pattern {
	case Ring: // a reduce-scatter and an all-gather
		return load{1, o.Flows, o.KiB << 10 / 2, 2 * (leaves - 1)}
	case Long:
		return load{leaves - 1, 4 * o.Flows, 2 * o.KiB << 10, 1}
	}
	return load{leaves - 1, o.Flows, o.KiB << 10, 1}
}

type flow struct{ from, to *net.TCPConn }

type flows []flow

func tune(_, _ string, raw syscall.RawConn) error {
	var problem error
	err := raw.Control(func(fd uintptr) {
		problem = errors.Join(
			unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEADDR, 1),
			unix.SetsockoptLinger(int(fd), unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}), // no TIME_WAIT: the ports are used again
			unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUF, buffer),
			unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_MAXSEG, segment),
			unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno"), // the one that any user may choose
		)
	})
	return errors.Join(err, problem)
}

// connect opens a load's flows. Their ports follow from the repeat, so every mode meets the same hash.
func connect(ctx context.Context, nics []topology.NIC, l load, repeat int) (all flows, err error) {
	for i, from := range nics {
		for step := 1; step <= l.reach; step++ {
			if err := all.add(ctx, from, nics[(i+step)%len(nics)], firstClientPort+repeat*l.flows, l.flows); err != nil {
				all.close()
				return nil, fmt.Errorf("connecting from %s: %w", from.End, err)
			}
		}
	}
	return all, nil
}

func (all *flows) add(ctx context.Context, from, to topology.NIC, firstPort, count int) error {
	address, config := netip.AddrPortFrom(to.Address.Addr(), serverPort).String(), net.ListenConfig{Control: tune}
	config.SetMultipathTCP(false)
	var listener net.Listener
	if err := lab.Enter(to.String(), func() (err error) {
		listener, err = config.Listen(ctx, "tcp4", address)
		return err
	}); err != nil {
		return err
	}
	defer listener.Close()
	return lab.Enter(from.String(), func() error {
		for i := range count {
			dialer := net.Dialer{Control: tune, Timeout: 10 * time.Second, LocalAddr: &net.TCPAddr{IP: from.Address.Addr().AsSlice(), Port: firstPort + i}}
			sender, err := dialer.DialContext(ctx, "tcp4", address)
			if err != nil {
				return err
			}
			receiver, err := listener.Accept()
			if err != nil {
				return errors.Join(err, sender.Close())
			}
			*all = append(*all, flow{sender.(*net.TCPConn), receiver.(*net.TCPConn)})
		}
		return nil
	})
}

func (all flows) close() {
	for _, f := range all {
		_, _ = f.from.Close(), f.to.Close()
	}
}

// transfer sends bytes over every flow at once, and returns the seconds that each took.
func (all flows) transfer(ctx context.Context, bytes int) ([]float64, error) {
	group, failed := errgroup.WithContext(ctx)
	stop := context.AfterFunc(failed, all.close)
	start, payload, seconds := time.Now(), make([]byte, bytes), make([]float64, len(all))
	finished := make(chan struct{}, len(all))
	for i, f := range all {
		_, _ = f.from.SetDeadline(start.Add(flowPatience)), f.to.SetDeadline(start.Add(flowPatience))
		group.Go(func() error {
			_, err := f.from.Write(payload)
			return err
		})
		group.Go(func() error {
			_, err := io.CopyN(io.Discard, f.to, int64(bytes))
			seconds[i] = time.Since(start).Seconds()
			if err == nil {
				finished <- struct{}{}
			}
			return err
		})
	}
	for range all {
		select {
		case <-finished:
		case <-failed.Done():
			return nil, errors.Join(ctx.Err(), group.Wait())
		}
	}
	stop()
	return seconds, group.Wait()
}

// flood keeps every flow busy while during runs.
func (all flows) flood(during func() error) error {
	var senders errgroup.Group
	payload := make([]byte, 64<<10)
	for _, f := range all {
		senders.Go(func() error {
			for {
				if _, err := f.from.Write(payload); err != nil {
					return err
				}
			}
		})
		senders.Go(func() error {
			_, err := io.Copy(io.Discard, f.to)
			return err
		})
	}
	err := during()
	all.close()
	_ = senders.Wait() // closing is what ends them
	return err
}
