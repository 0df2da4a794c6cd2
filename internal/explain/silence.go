package explain

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// MaxSilence is the longest that a silence lasts.
const MaxSilence = 7 * 24 * time.Hour

// Silence keeps the alarms of one port, or of one code, from being sent for a while.
type Silence struct {
	Port   string    `json:"port,omitempty"`
	Code   Code      `json:"code,omitempty"`
	Who    string    `json:"who"`
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since"`
	Until  time.Time `json:"until"`
}

// Subject is the port or the code.
func (s Silence) Subject() string { return cmp.Or(s.Port, string(s.Code)) }

// covers also takes a resource that is one of the port's rows, such as PORT|Ethernet0.
func (s Silence) covers(p part) bool {
	if s.Port == "" {
		return s.Code == p.code
	}
	return s.Port == p.port || slices.Contains(strings.Split(p.resource, "|"), s.Port)
}

// Silences is a list of them.
type Silences []Silence

// At returns those in force at some time. A clock that is set back cannot stretch one past MaxSilence.
func (all Silences) At(now time.Time) Silences {
	return slices.DeleteFunc(append(Silences{}, all...), func(s Silence) bool {
		left := s.Until.Sub(now)
		return left <= 0 || left > MaxSilence
	})
}

// Of returns the silence that holds back an alarm, or nil.
// An alarm is not held back once it also stands for trouble elsewhere, or for worse, such as the heat that follows a silenced fan.
func (all Silences) Of(alarm Alarm) *Silence {
	covering := func(p part) int { return slices.IndexFunc(all, func(s Silence) bool { return s.covers(p) }) }
	own := part{code: alarm.Code, resource: alarm.Resource}
	for _, p := range alarm.parts {
		isElsewhere := p.resource != alarm.Resource
		if !isElsewhere {
			own.port = max(own.port, p.port) // whatever their order
		}
		if (isElsewhere || p.critical) && covering(p) < 0 {
			return nil
		}
	}
	if i := covering(own); i >= 0 {
		return &all[i]
	}
	return nil
}

// part is a finding, as far as a silence looks at it.
type part struct {
	code           Code
	resource, port string
	critical       bool
}

func (e *Engine) partsByCause() map[string][]part {
	parts := map[string][]part{}
	for _, ep := range e.episodes {
		if !ep.alarming() {
			continue
		}
		p := part{code: ep.Code, resource: ep.Resource, critical: ep.Severity == Critical}
		if len(ep.Ports) > 0 {
			p.port = ep.Ports[0]
		}
		parts[ep.cause] = append(parts[ep.cause], p)
		if ep.Code == LossyTraffic { // one finding stands for the loss on all of its ports
			for _, port := range ep.Ports {
				parts[ep.cause] = append(parts[ep.cause], part{code: ep.Code, resource: port})
			}
		}
	}
	return parts
}

func (a Alarm) with(parts []part) Alarm {
	a.parts = parts
	return a
}

// Under returns the alarms with those marked that some silences hold back.
func (a Alarms) Under(silences Silences) Alarms {
	a.Active, a.Faults = slices.Clone(a.Active), slices.Clone(a.Faults)
	for _, list := range [][]Alarm{a.Active, a.Faults} {
		for i := range list {
			list[i].Silenced = silences.Of(list[i])
		}
	}
	return a
}

// Unsilenced returns the alarms without those that are marked. This is what leaves the switch.
func (a Alarms) Unsilenced() Alarms {
	isSilenced := func(alarm Alarm) bool { return alarm.Silenced != nil }
	a.Active = slices.DeleteFunc(slices.Clone(a.Active), isSilenced)
	a.Faults = slices.DeleteFunc(slices.Clone(a.Faults), isSilenced)
	return a
}
