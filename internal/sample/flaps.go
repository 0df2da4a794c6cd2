package sample

import (
	"maps"
	"slices"
	"time"

	"ucentral-agent/telemetry"
)

const (
	flapSpan = time.Minute
	maxFlaps = 99
)

// flaps has the latest changes of each link's state, by port.
type flaps map[string]*changes

type changes struct {
	total int
	times []time.Time
}

func (f *flaps) observe(s *telemetry.Snapshot) {
	if *f == nil {
		*f = flaps{}
	}
	if len(*f) > len(s.Ports) {
		maps.DeleteFunc(*f, func(name string, _ *changes) bool { return s.ByName[name] == nil })
	}
	for i := range s.Ports {
		name, total := s.Ports[i].Name, s.Link(&s.Ports[i]).Transitions
		c := (*f)[name]
		if c == nil {
			c = &changes{total: total}
			(*f)[name] = c
		}
		for range min(total-c.total, maxFlaps) {
			c.times = append(c.times, s.At)
		}
		c.total = total
		c.times = slices.Delete(c.times, 0, max(len(c.times)-maxFlaps, 0))
	}
}

func (f *flaps) of(port string, now time.Time) (count int) {
	for _, at := range (*f)[port].times {
		if now.Sub(at) <= flapSpan {
			count++
		}
	}
	return count
}
