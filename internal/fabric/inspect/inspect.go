// Package inspect holds what the switches say of themselves against the plan, and the two ends of each link against each other.
package inspect

import (
	"context"
	"strings"
	"sync"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/transport"
)

// readPatience is for a call that changes nothing. The gateway would wait two minutes for a switch that has just gone.
const readPatience = 30 * time.Second

// Switch is a survey that can be searched.
type Switch struct {
	api.Survey
	byName, byAlias map[string]*api.PortSurvey
	sessions        map[string][]api.SessionSurvey // by link
}

// NewSwitch indexes a survey.
func NewSwitch(survey api.Survey) *Switch {
	s := &Switch{Survey: survey, byName: map[string]*api.PortSurvey{}, byAlias: map[string]*api.PortSurvey{}, sessions: map[string][]api.SessionSurvey{}}
	for i := range s.Ports {
		port := &s.Ports[i]
		s.byName[strings.ToLower(port.Name)], s.byAlias[strings.ToLower(port.Alias)] = port, port
	}
	delete(s.byAlias, "")
	for _, session := range s.Sessions {
		s.sessions[session.Link] = append(s.sessions[session.Link], session)
	}
	return s
}

// Port returns the port that a plan calls by its name or its alias, or nil. So does a switch that has not been seen.
func (s *Switch) Port(word string) *api.PortSurvey {
	if s == nil {
		return nil
	}
	if port := s.byName[strings.ToLower(word)]; port != nil {
		return port
	}
	return s.byAlias[strings.ToLower(word)]
}

// PortByID returns the port that has some id in LLDP, where SONiC sends the alias. It may be nil.
func (s *Switch) PortByID(id string) *api.PortSurvey {
	if port := s.byAlias[strings.ToLower(id)]; port != nil {
		return port
	}
	return s.byName[strings.ToLower(id)]
}

// Session says whether the document wants a BGP session on a port, and whether any there is up.
func (s *Switch) Session(word string) (wanted, up bool) {
	if port := s.Port(word); port != nil {
		for _, session := range s.sessions[port.Name] {
			wanted, up = wanted || session.Wanted, up || session.Up
		}
	}
	return wanted, up
}

// Seen is the latest word from each switch.
type Seen struct {
	Switches map[*fabric.Device]*Switch
	// Silent has why the others gave none.
	Silent map[*fabric.Device]error
}

// NewSeen returns one that has heard nothing.
func NewSeen() *Seen { return &Seen{map[*fabric.Device]*Switch{}, map[*fabric.Device]error{}} }

// Ask has some switches survey themselves, through an operation that answers with a survey.
func (seen *Seen) Ask(ctx context.Context, way transport.Transport, switches []*fabric.Device, operation string, order api.Order) {
	var mu sync.Mutex
	transport.Each(switches, func(_ int, s *fabric.Device) {
		ctx, cancel := context.WithTimeout(ctx, readPatience)
		defer cancel()
		var survey api.Survey
		err := way.Call(ctx, s, operation, order, &survey)
		answer := NewSwitch(survey)

		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			seen.Silent[s] = err
			delete(seen.Switches, s)
		} else {
			seen.Switches[s] = answer
			delete(seen.Silent, s)
		}
	})
}

// Refresh asks some switches how they are now.
func (seen *Seen) Refresh(ctx context.Context, way transport.Transport, switches []*fabric.Device) {
	seen.Ask(ctx, way, switches, "survey", api.Order{})
}

// ByChassis returns the switches by the id under which their neighbours hear them. An id that two have leads to nil.
func (seen *Seen) ByChassis() map[string]*fabric.Device {
	switches := map[string]*fabric.Device{}
	for device, s := range seen.Switches {
		if _, taken := switches[s.Chassis]; taken {
			device = nil
		}
		switches[s.Chassis] = device
	}
	delete(switches, "")
	return switches
}
