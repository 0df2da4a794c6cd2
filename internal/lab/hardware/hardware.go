// Package hardware plays what a switch's ASIC and platform report: syncd's counters, pmon's sensors and INT.
// Traffic and queues are read from Linux. What Linux lacks is simulated, and shaped by incidents.
package hardware

import (
	"context"
	"net/netip"
	"sync"
	"time"
)

// Options says which switch to play.
type Options struct {
	Root string
	// Loopback is the switch's planned address, which read as a number is its INT node id.
	Loopback netip.Addr
	// Neighbours are the loopbacks of the switches that it is cabled to.
	Neighbours []netip.Addr
	// Cables are those to other switches, by port.
	Cables map[string]Cable
}

// Hardware is the ASIC and the platform of the switch in whose network namespace the process runs.
type Hardware struct {
	options Options

	mu         sync.Mutex
	causes     causes
	collectors []netip.AddrPort
}

// New returns healthy hardware that reports INT to its own agent.
func New(options Options) *Hardware {
	return &Hardware{options: options, causes: causes{active: map[cause]time.Time{}}, collectors: []netip.AddrPort{ownAgent()}}
}

// Run reports until ctx ends.
func (h *Hardware) Run(ctx context.Context) error {
	wires, err := openWires()
	if err != nil {
		return err
	}
	defer wires.close()
	sender, err := newSender(h.options.Loopback)
	if err != nil {
		return err
	}
	defer sender.conn.Close()
	samples := make(chan map[string]wire, 1)
	var polling sync.WaitGroup
	defer polling.Wait()
	// Redis may be busy for minutes, and INT does not wait for it.
	polling.Go(func() { h.poll(ctx, samples) })

	tick := time.NewTicker(reportPeriod)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-tick.C:
		}
		ports, err := wires.read()
		if err != nil {
			continue // a dump is interrupted when a device comes or goes
		}
		h.mu.Lock()
		collectors := h.collectors
		h.mu.Unlock()
		sender.send(ports, time.Now(), collectors)
		select {
		case samples <- ports:
		default:
		}
	}
}
