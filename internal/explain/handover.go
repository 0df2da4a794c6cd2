package explain

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// inheritFor is how long after a restart an earlier finding may take to show again. The slowest rules need two polls of 10 s, and then 10 s more.
const inheritFor = time.Minute

// Handover is what an engine knows that the switch cannot tell it again. It lets the next one go on after a restart of the agent.
type Handover struct {
	Ports   map[string]PortHandover `json:"ports"`
	Powered map[string]bool         `json:"powered"`
	// Findings are those that stand, and Alarms those that have been announced, by cause.
	Findings []FindingHandover `json:"findings"`
	Alarms   map[string]Alarm  `json:"alarms"`
}

// PortHandover is the past that a port is judged by.
type PortHandover struct {
	WasUp       bool            `json:"was-up,omitempty"`
	Flips       []time.Time     `json:"flips,omitempty"`
	OpticSerial string          `json:"optic-serial,omitempty"`
	Brightest   map[int]float64 `json:"brightest,omitempty"`
}

// FindingHandover identifies a finding.
type FindingHandover struct {
	Code    Code      `json:"code"`
	Subject string    `json:"subject"`
	Since   time.Time `json:"since"`
}

// inheritance is what the last engine had standing, and this one has not seen yet.
type inheritance struct {
	until  time.Time // zero before the first look at the switch
	since  map[episodeKey]time.Time
	alarms map[string]Alarm
}

// Handover returns what the next engine needs.
func (e *Engine) Handover() Handover {
	e.mu.RLock()
	defer e.mu.RUnlock()
	h := Handover{Ports: map[string]PortHandover{}, Powered: maps.Clone(e.memory.powered), Alarms: map[string]Alarm{}}
	for name, m := range e.memory.ports {
		h.Ports[name] = PortHandover{m.wasUp, slices.Clone(m.flips), m.opticSerial, maps.Clone(m.brightest)}
	}
	for key, since := range e.inherited.since {
		h.Findings = append(h.Findings, FindingHandover{key.code, key.subject, since})
	}
	for key, ep := range e.episodes {
		if ep.confirmed {
			h.Findings = append(h.Findings, FindingHandover{key.code, key.subject, ep.Since})
		}
	}
	slices.SortFunc(h.Findings, func(a, b FindingHandover) int {
		return cmp.Or(cmp.Compare(a.Code, b.Code), strings.Compare(a.Subject, b.Subject))
	})
	maps.Copy(h.Alarms, e.inherited.alarms)
	for cause, alarm := range e.alarms {
		h.Alarms[cause] = *alarm
	}
	return h
}

// TakeOver goes on from an earlier engine. Call it before the first snapshot.
// A finding that shows again counts at once, and keeps its age and its alarm's id. An alarm that does not is cleared.
func (e *Engine) TakeOver(h Handover) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for name, p := range h.Ports {
		flips := p.Flips[max(len(p.Flips)-flapTransitions, 0):]
		e.memory.ports[name] = &portMemory{wasUp: p.WasUp, flips: flips, opticSerial: p.OpticSerial, brightest: p.Brightest}
	}
	maps.Copy(e.memory.powered, h.Powered)
	e.inherited = inheritance{since: map[episodeKey]time.Time{}, alarms: h.Alarms}
	for _, f := range h.Findings {
		e.inherited.since[episodeKey{f.Code, f.Subject}] = f.Since
	}
}

// lapse returns the clearing of the alarms whose causes have not shown again in time. That time runs only while the switch can be read.
func (i *inheritance) lapse(now time.Time, blind bool) []Alarm {
	if i.until.IsZero() || blind {
		i.until = now.Add(inheritFor)
	}
	if now.Before(i.until) {
		return nil
	}
	var cleared []Alarm
	for _, alarm := range i.alarms {
		alarm.Cleared = now
		cleared = append(cleared, alarm)
	}
	i.since, i.alarms = nil, nil
	return cleared
}
