// Package rollouttest simulates the switches of a fabric, as far as a rollout sees them.
package rollouttest

import (
	"context"
	"encoding/json"
	"errors"
	"net/netip"
	"sync"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/transport"
	"ucentral-agent/internal/fabric/tree"
	"ucentral-agent/roce"
)

// The harm that a document does, which its unit.location names.
const (
	Refusal    = "refusal"
	Withdrawal = "withdrawal"
	NoSessions = "no-sessions"
	NoPFC      = "no-pfc"
	NewAlarm   = "new-alarm"
	Blindness  = "blindness"
	NoServers  = "no-servers"
	NoHeadroom = "no-headroom"
	// Endless never ends, and so gives no answer.
	Endless = "endless"
	// LostAnswer is applied, and the answer does not arrive.
	LostAnswer = "lost-answer"
)

type revision struct {
	text             []byte
	hash, mark, harm string
}

// Switch is one simulated switch.
type Switch struct {
	Gone  bool
	Image string
	// DrainedFor is the rollout that has drained it.
	DrainedFor string
	// history begins with the switch before the agent.
	history []revision
	before  api.Survey
}

func (s *Switch) running() revision { return s.history[len(s.history)-1] }

// Revision counts the changes that the switch has seen.
func (s *Switch) Revision() int { return len(s.history) - 1 }

// Hash is that of the running document.
func (s *Switch) Hash() string { return s.running().hash }

func (s *Switch) routes() bool { return s.Hash() != "" && s.running().harm != NoSessions && !s.Gone }

// Fleet is a transport to simulated switches.
type Fleet struct {
	Switches map[*fabric.Device]*Switch
	// Before is called ahead of each operation, by one goroutine at a time. It may be nil.
	Before func(s *fabric.Device, operation string)
	mu     sync.Mutex
}

// New returns the switches of a plan, in factory state and cabled as it says.
func New(plan *fabric.Plan) *Fleet {
	f := &Fleet{Switches: map[*fabric.Device]*Switch{}}
	for _, d := range plan.Switches {
		f.Switches[d] = &Switch{Image: "old", history: []revision{{}}}
	}
	return f
}

func (f *Fleet) reach(ctx context.Context, d *fabric.Device, operation string) error {
	if f.Before != nil {
		f.Before(d, operation)
	}
	if f.Switches[d].Gone {
		return errors.New("not connected")
	}
	return ctx.Err()
}

// Push implements transport.Transport.
func (f *Fleet) Push(ctx context.Context, d *fabric.Device, text []byte) transport.Answer {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.reach(ctx, d, "push"); err != nil {
		return transport.Answer{Outcome: transport.Failed, Text: err.Error()}
	}
	parsed, _ := tree.Parse(text) // a rollout sends only what it has read
	r := revision{text, document.Hash(text), tree.Word(parsed.Get("third-party", "fabric", "rollout")), tree.Word(parsed.Get("unit", "location"))}
	s := f.Switches[d]
	if r.harm == Refusal {
		return transport.Answer{Outcome: transport.Refused}
	}
	if r.hash != s.Hash() {
		s.history = append(s.history, r)
	}
	if r.harm == LostAnswer || r.harm == Endless {
		return transport.Answer{Outcome: transport.Unanswered}
	}
	return transport.Answer{Outcome: transport.Applied}
}

// Follow implements transport.Transport.
func (*Fleet) Follow(context.Context, *fabric.Device, api.EarlierRevision) error { return nil }

// Call implements transport.Transport.
func (f *Fleet) Call(ctx context.Context, d *fabric.Device, operation string, order api.Order, answer any) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.reach(ctx, d, operation); err != nil {
		return err
	}
	result := f.operate(d, operation, order)
	if answer == nil {
		return nil
	}
	text, err := json.Marshal(result)
	return errors.Join(err, json.Unmarshal(text, answer))
}

func (f *Fleet) operate(d *fabric.Device, operation string, order api.Order) any {
	s := f.Switches[d]
	if order.CheckOnly {
		return nil
	}
	switch operation {
	case "survey":
		return f.survey(d)
	case "rollout/begin":
		if s.before.Unfinished != order.Rollout {
			s.before = f.survey(d)
			s.before.Unfinished = order.Rollout
		}
		return s.before
	case "rollout/end":
		s.before = api.Survey{}
	case "rollout/previous":
		for number := s.Revision(); number > 0; number-- {
			if s.history[number].mark == order.Rollout {
				order.Number = number - 1
			}
		}
		fallthrough
	case "rollout/revision":
		return api.EarlierRevision{Number: order.Number, Hash: s.history[order.Number].hash, Document: s.history[order.Number].text}
	case "rollout/return":
		s.history = append(s.history, s.history[order.Number])
	case "rollout/drain":
		s.DrainedFor = order.Rollout
	case "rollout/undrain":
		s.DrainedFor = ""
	case api.Install:
		s.Image = order.URI
	}
	return nil
}

// farAway stands for all that a switch reaches through its uplinks.
var farAway = netip.MustParsePrefix("203.0.113.0/24")

func (f *Fleet) survey(d *fabric.Device) api.Survey {
	s := f.Switches[d]
	r := s.running()
	survey := api.Survey{
		MAC: d.MAC.String(), Chassis: d.MAC.String(), Image: s.Image, Rollout: r.mark, Unfinished: s.before.Unfinished,
		Drained: s.DrainedFor != "", DrainedFor: s.DrainedFor, Own: []netip.Prefix{d.Loopback},
		Status: api.Status{Revision: s.Revision(), DocumentHash: r.hash, Source: "controller"},
		Breaks: []roce.Break{{Ports: []string{"Ethernet400"}, Cause: "no headroom"}}, // one that no rollout has caused
	}
	switch r.harm {
	case NewAlarm:
		survey.Alarms = []api.Alarm{{Code: "pfc-storm"}}
	case Blindness:
		survey.Unknown = []string{"the routes"}
	case NoHeadroom:
		survey.Breaks = append(survey.Breaks, roce.Break{Ports: []string{"Ethernet0"}, Cause: "no headroom"})
	case Endless:
		survey.Status.Activity = "applying"
	}
	upwards := api.RouteGroup{Prefixes: []netip.Prefix{farAway}}
	for _, l := range d.Links() {
		port := api.PortSurvey{Name: l.Near.Port, Neighbour: api.Neighbour{Chassis: l.Far.Device.MAC.String(), System: l.Far.Device.Name, PortID: l.Far.Port}}
		if r.hash != "" && r.harm != NoPFC {
			port.Lossless = map[int]uint64{3: 0xff << 24}
		}
		peer := f.Switches[l.Far.Device]
		port.Up = peer != nil || r.harm != NoServers
		survey.Ports = append(survey.Ports, port)
		if peer == nil || r.hash == "" {
			continue
		}
		up := s.routes() && peer.routes()
		survey.Sessions = append(survey.Sessions, api.SessionSurvey{Name: port.Name, Link: port.Name, Wanted: true, Up: up})
		if up && peer.running().harm != Withdrawal {
			survey.Routes = append(survey.Routes, api.RouteGroup{Ports: []string{port.Name}, Prefixes: []netip.Prefix{l.Far.Device.Loopback}})
		}
		if up && l.Far.Device.Tier() > d.Tier() && peer.DrainedFor == "" {
			upwards.Ports = append(upwards.Ports, port.Name)
		}
	}
	if upwards.Ports != nil {
		survey.Routes = append(survey.Routes, upwards)
	}
	return survey
}
