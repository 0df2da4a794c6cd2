package weights

import (
	"slices"
	"time"
)

// Quarantine says when a flapping uplink is drained.
type Quarantine struct {
	Ports []string `json:"ports"`
	// An uplink whose session drops Flaps times within Window is drained, until it has not for Hold.
	Flaps  int           `json:"flaps"`
	Window time.Duration `json:"window"`
	Hold   time.Duration `json:"hold"`
	// MinUplinks is how many others must stay in service.
	MinUplinks int `json:"min-uplinks"`
}

// Flaps remembers when sessions dropped, and which ports have shared an ECMP group. Its zero value is ready.
type Flaps struct {
	counts   map[string]int
	times    map[string][]time.Time
	siblings map[string]map[string]bool
}

// maxFlaps is the most that a document may ask to count.
const maxFlaps = 100

// Count takes FRR's running count of a session's drops.
func (f *Flaps) Count(now time.Time, port string, dropped int) {
	if f.counts == nil {
		f.counts, f.times = map[string]int{}, map[string][]time.Time{}
	}
	// The first count is history, and one that fell is a restart of bgp.
	if before, known := f.counts[port]; known && dropped > before {
		times := slices.Concat(f.times[port], slices.Repeat([]time.Time{now}, min(dropped-before, maxFlaps)))
		f.times[port] = times[max(len(times)-maxFlaps, 0):]
	}
	f.counts[port] = dropped
}

// Group notes ports that lead to one destination.
func (f *Flaps) Group(ports []string) {
	if f.siblings == nil {
		f.siblings = map[string]map[string]bool{}
	}
	for _, port := range ports {
		if f.siblings[port] == nil {
			f.siblings[port] = map[string]bool{}
		}
		for _, other := range ports {
			f.siblings[port][other] = other != port
		}
	}
}

// Last returns when a port's session last dropped, or the zero time.
func (f *Flaps) Last(port string) time.Time {
	if times := f.times[port]; len(times) > 0 {
		return times[len(times)-1]
	}
	return time.Time{}
}

// Forgive forgets a port's drops.
func (f *Flaps) Forgive(port string) { delete(f.times, port) }

// Flapping reports whether a port is one of the uplinks, and has dropped often enough.
func (f *Flaps) Flapping(now time.Time, q Quarantine, port string) bool {
	times := f.times[port]
	return len(times) >= q.Flaps && now.Sub(times[len(times)-q.Flaps]) <= q.Window && slices.Contains(q.Ports, port)
}

// Spared reports whether enough uplinks in service lead where a port does. A server's link shares no group, so it never is.
func (f *Flaps) Spared(q Quarantine, port string, inService func(port string) bool) bool {
	others := 0
	for _, other := range q.Ports {
		if f.siblings[port][other] && inService(other) {
			others++
		}
	}
	return others >= q.MinUplinks
}
