// Package sample condenses the monitor's snapshots into what a switch adds to the picture of the whole fabric. It only reads.
package sample

import (
	"context"
	"fmt"
	"sync"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/telemetry"
)

// Watcher follows the snapshots. It keeps a few tables, which the snapshots share, and works out a sample only when asked.
// Its zero value is ready for use, also from several goroutines.
type Watcher struct {
	mu     sync.Mutex
	latest *telemetry.Snapshot
	// The groups that are polled about every second.
	ports, pauses, watchdog span
	// sustained is the ports' group over a longer time.
	sustained span
	windows   windows
	flaps     flaps
}

// Run follows a source until ctx ends.
func (w *Watcher) Run(ctx context.Context, source telemetry.Source) {
	for seq := uint64(0); ; {
		s, err := source.Next(ctx, seq)
		if err != nil {
			return
		}
		w.Observe(s)
		seq = s.Seq
	}
}

// Observe takes the next snapshot.
func (w *Watcher) Observe(s *telemetry.Snapshot) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.latest != nil && !sameRows(w.latest.Inventory, s.Inventory) {
		w.ports, w.pauses, w.watchdog, w.sustained, w.windows = span{}, span{}, span{}, span{}, windows{}
	}
	w.latest = s
	w.flaps.observe(s)
	w.pauses.extend(&s.Tables[telemetry.GroupPause], api.SampleSpan)
	w.watchdog.extend(&s.Tables[telemetry.GroupWatchdog], api.SampleSpan)
	w.sustained.extend(&s.Tables[telemetry.GroupPort], api.SustainedSpan)
	polled, unbroken := w.ports.extend(&s.Tables[telemetry.GroupPort], api.SampleSpan)
	if polled {
		w.windows.count(s, unbroken)
	}
}

// sameRows reports whether each port's counters have stayed in their place.
func sameRows(a, b *telemetry.Inventory) bool {
	if len(a.Ports) != len(b.Ports) {
		return false
	}
	for i := 0; a != b && i < len(a.Ports); i++ {
		if a.Ports[i].Name != b.Ports[i].Name || len(a.Ports[i].Queues) != len(b.Ports[i].Queues) {
			return false
		}
	}
	return true
}

// Sample describes the last few seconds.
func (w *Watcher) Sample() *api.Sample {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.latest == nil {
		return &api.Sample{Stale: "its agent has only just started", Ports: []api.PortSample{}}
	}
	mean, long := *w.latest, *w.latest
	w.sustained.widen(&long.Tables[telemetry.GroupPort])
	w.ports.widen(&mean.Tables[telemetry.GroupPort])
	w.pauses.widen(&mean.Tables[telemetry.GroupPause])
	w.watchdog.widen(&mean.Tables[telemetry.GroupWatchdog])
	sample := &api.Sample{
		Time: mean.Tables[telemetry.GroupPort].At.Round(time.Millisecond).UTC(), Stale: staleness(&mean),
		WindowsEnd: w.windows.end.UTC(), Ports: make([]api.PortSample, len(mean.Ports)),
	}
	for i := range mean.Ports {
		port := &mean.Ports[i]
		p := portOf(&mean, port)
		if p.Tx.Valid {
			p.Sustained = long.Utilisation(port, telemetry.TxBytes)
			roundShare(&p.Sustained)
		}
		p.Flaps = w.flaps.of(port.Name, mean.At)
		p.Sent, p.Received = w.windows.of(i)
		sample.Ports[i] = p
	}
	return sample
}

func staleness(s *telemetry.Snapshot) string {
	ports := &s.Tables[telemetry.GroupPort]
	switch {
	case s.Unreachable != "":
		return "its database cannot be read: " + s.Unreachable
	case ports.Disabled:
		return "its port counters are not polled"
	case ports.Empty():
		return "it has no port counters"
	case ports.Stale:
		return fmt.Sprintf("its port counters stopped %s ago", s.At.Sub(ports.At).Round(time.Second))
	case ports.Previous == nil || ports.Window <= 0:
		return "its port counters have no rates yet"
	}
	return ""
}
