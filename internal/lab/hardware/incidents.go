package hardware

import (
	"maps"
	"time"
)

// Kind is a simulated trouble.
type Kind int

// The kinds. All but FanFailure strike a port.
const (
	Storm Kind = iota
	Incast
	DyingOptic
	CNPLoss
	FanFailure
)

type cause struct {
	kind Kind
	part string
}

// causes is what shapes the simulated figures.
type causes struct {
	active map[cause]time.Time // since when
	load   float64             // the share of the line rate that a simulated job takes at its peaks
}

// Set begins or ends a trouble of a port or a fan.
func (h *Hardware) Set(kind Kind, part string, active bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if key := (cause{kind, part}); !active {
		delete(h.causes.active, key)
	} else if !h.causes.has(kind, part) {
		h.causes.active[key] = time.Now()
	}
}

// SetLoad has every port that is up carry a simulated training job, at a share of its speed from 0 to 1.
func (h *Hardware) SetLoad(share float64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.causes.load = share
}

func (h *Hardware) currentCauses() causes {
	h.mu.Lock()
	defer h.mu.Unlock()
	return causes{maps.Clone(h.causes.active), h.causes.load}
}

func (c causes) has(kind Kind, part string) bool {
	_, active := c.active[cause{kind, part}]
	return active
}

// lightLost is how many dB a port's first lane has faded.
func (c causes) lightLost(port string, now time.Time) float64 {
	const perSecond, most = 2, 8.5
	if since, dying := c.active[cause{DyingOptic, port}]; dying {
		return min(max(now.Sub(since).Seconds(), 0)*perSecond, most)
	}
	return 0
}
