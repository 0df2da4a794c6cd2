package paths

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	"ucentral-agent/internal/bgp"
	"ucentral-agent/internal/bgp/bmp"
	"ucentral-agent/internal/bgp/weights"
	"ucentral-agent/internal/telemetry"
)

const maxChanges = 64

// The causes of a change.
const (
	causeStatic    = "static"
	causeAdaptive  = "adaptive"
	causeNeighbour = "neighbour"
	causeRouting   = "routing"
)

// Change is a change of weights, and why it was made.
type Change struct {
	Time   time.Time `json:"time"`
	Cause  string    `json:"cause"`
	Reason string    `json:"reason"`
}

// shown is what Run leaves for View. What it points to never changes.
type shown struct {
	commit         any // that the verdict is about
	verdict        error
	failed         bool
	stationProblem error
	heard          Heard
	links          []weights.Link
	plan           weights.Plan
	readings       []weights.Reading
	routes         routeTable
	routeChanges   map[netip.Prefix]*Change
	changes        []Change
}

func (m *Manager) publish(change func(*shown)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.shown)
}

func (m *Manager) read() shown {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.shown
}

func (m *Manager) record(change Change) {
	m.Log.Info("weights changed", "cause", change.Cause, "reason", change.Reason)
	m.localChange = change
	m.publish(func(s *shown) {
		s.changes = append(slices.Clone(s.changes[max(len(s.changes)+1-maxChanges, 0):]), change)
	})
}

// Heard counts what the BMP station has been told.
type Heard struct {
	PeerUps   int `json:"peer-ups"`
	PeerDowns int `json:"peer-downs"`
	Announced int `json:"routes-announced"`
	Withdrawn int `json:"routes-withdrawn"`
}

func (h *Heard) count(event bmp.Event) {
	h.Announced += event.Announced
	h.Withdrawn += event.Withdrawn
	switch event.Kind {
	case bmp.PeerUp:
		h.PeerUps++
	case bmp.PeerDown:
		h.PeerDowns++
	}
}

// View is the switch's paths.
type View struct {
	// Mode is ecmp, static or adaptive, and State is none, confirmed, pending or failed.
	Mode   string `json:"mode"`
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
	// LocalWeights says that FRR can weight this switch's own ports.
	LocalWeights bool                 `json:"local-weights"`
	BMP          *StationView         `json:"bmp,omitempty"`
	Drained      bgp.Drain            `json:"drained"`
	Quarantined  map[string]time.Time `json:"quarantined,omitempty"`
	Groups       []GroupView          `json:"groups"`
	Links        []LinkView           `json:"links"`
	// Changes are this switch's own, oldest first.
	Changes []Change `json:"changes"`
}

// StationView is the BMP station.
type StationView struct {
	Connected bool   `json:"connected"`
	Problem   string `json:"problem,omitempty"`
	Heard
}

// GroupView is an ECMP group of APPL_DB.
type GroupView struct {
	Routes     []string     `json:"routes"`
	ARS        bool         `json:"ars,omitempty"`
	Members    []MemberView `json:"members"`
	LastChange *Change      `json:"last-change,omitempty"`
}

// MemberView is one path of a group. Its load is the whole port's, as a share of its speed.
type MemberView struct {
	Port   string          `json:"port"`
	Weight int             `json:"weight"`
	Share  float64         `json:"share"`
	Load   telemetry.Gauge `json:"load,omitzero"`
}

// LinkView is what this switch makes of one port.
type LinkView struct {
	Port       string         `json:"port"`
	Speed      int            `json:"speed"`
	InService  bool           `json:"in-service"`
	Advertised int            `json:"advertised"`
	Behind     map[uint32]int `json:"advertised-by-as,omitempty"`
	Out        LaneView       `json:"out"`
	In         LaneView       `json:"in"`
}

// LaneView is one direction of a link. The queue is absent without fresh telemetry.
type LaneView struct {
	Level      int             `json:"level"`
	QueueBytes telemetry.Gauge `json:"queue-bytes,omitzero"`
}

// View reads the groups from APPL_DB now.
func (m *Manager) View(ctx context.Context) (View, error) {
	routes, err := readRoutes(ctx, m.Observer.Redis)
	if err != nil {
		return View{}, err
	}
	intent, s := m.Intent(), m.read()
	v := View{
		Mode: cmp.Or(intent.Paths.Mode, "ecmp"), LocalWeights: intent.Paths.Local, Drained: intent.Drained, Quarantined: intent.Quarantined,
		Groups: []GroupView{}, Links: []LinkView{}, Changes: append([]Change{}, s.changes...),
	}
	if s.commit != intent.Commit {
		s.verdict = cmp.Or(s.verdict, errNotYet)
	}
	switch {
	case intent.Paths.Mode == "":
		v.State, s.links = "none", nil
	case s.verdict == nil:
		v.State = "confirmed"
	case s.failed:
		v.State, v.Reason = "failed", s.verdict.Error()
	default:
		v.State, v.Reason = "pending", s.verdict.Error()
	}
	if m.needed(intent) {
		if v.BMP = (&StationView{Connected: m.Watching(), Heard: s.heard}); s.stationProblem != nil {
			v.BMP.Problem = s.stationProblem.Error()
		}
	}
	var balanced map[string]bool
	if intent.ARS {
		balanced, err = m.balancedPorts(ctx)
	}
	for _, g := range groupRoutes(routes) {
		v.Groups = append(v.Groups, s.groupView(g, balanced, m.Snapshot()))
	}
	for _, link := range s.links {
		v.Links = append(v.Links, s.linkView(link, intent.Paths.Mode == bgp.Adaptive))
	}
	return v, err
}

func (s shown) groupView(g group, balanced map[string]bool, snapshot *telemetry.Snapshot) GroupView {
	view, shares := GroupView{ARS: true}, weights.Shares(g.weights)
	for _, prefix := range g.routes {
		view.Routes = append(view.Routes, prefix.String())
		change := s.routeChanges[prefix]
		if change != nil && maps.Equal(s.routes[prefix], g.weights) && (view.LastChange == nil || change.Time.After(view.LastChange.Time)) {
			view.LastChange = change
		}
	}
	for _, name := range portsOf(g.weights) {
		member := MemberView{Port: name, Weight: g.weights[name], Share: shares[name]}
		if port := snapshot.ByName[name]; port != nil {
			member.Load = snapshot.Utilisation(port, telemetry.TxBytes)
		}
		view.Members, view.ARS = append(view.Members, member), view.ARS && balanced[name]
	}
	return view
}

func (s shown) linkView(link weights.Link, adaptive bool) LinkView {
	view := LinkView{
		Port: link.Port, Speed: link.Speed, InService: link.Up && link.Carries,
		Advertised: s.plan[link.Port].Advertised, Behind: s.plan[link.Port].Behind,
		Out: LaneView{Level: link.Send}, In: LaneView{Level: link.Receive},
	}
	for _, r := range s.readings {
		if lane := &view.Out; adaptive && r.Port == link.Port && r.HasQueue {
			if r.Inbound {
				lane = &view.In
			}
			lane.QueueBytes = telemetry.Known(r.QueueBytes)
		}
	}
	return view
}
