package paths

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"

	"ucentral-agent/agent/internal/bmp"
	"ucentral-agent/bgp"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/weights"
	"ucentral-agent/telemetry"
)

const maxChanges = 64

// The causes of a change.
const (
	causeStatic    = "static"
	causeAdaptive  = "adaptive"
	causeNeighbour = "neighbour"
	causeRouting   = "routing"
)

// shown is what Run leaves for View. What it points to never changes.
type shown struct {
	commit         *store.State // that the verdict is about
	verdict        error
	failed         bool
	stationProblem error
	heard          api.Heard
	links          []weights.Link
	plan           weights.Plan
	readings       []weights.Reading
	routes         routeTable
	routeChanges   map[netip.Prefix]*api.WeightChange
	changes        []api.WeightChange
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

func (m *Manager) record(change api.WeightChange) {
	m.Log.Info("weights changed", "cause", change.Cause, "reason", change.Reason)
	m.localChange = change
	m.publish(func(s *shown) {
		s.changes = append(slices.Clone(s.changes[max(len(s.changes)+1-maxChanges, 0):]), change)
	})
}

func count(h *api.Heard, event bmp.Event) {
	h.Announced += event.Announced
	h.Withdrawn += event.Withdrawn
	switch event.Kind {
	case bmp.PeerUp:
		h.PeerUps++
	case bmp.PeerDown:
		h.PeerDowns++
	}
}

// View reads the groups from APPL_DB now.
func (m *Manager) View(ctx context.Context) (api.PathsView, error) {
	routes, err := readRoutes(ctx, m.Observer.Databases)
	if err != nil {
		return api.PathsView{}, err
	}
	intent, s := m.latest(), m.read()
	v := api.PathsView{
		Mode: cmp.Or(intent.Paths.Mode, "ecmp"), LocalWeights: intent.Paths.Local, Drained: intent.Drained, Quarantined: intent.Quarantined,
		Pinned: intent.Paths.Pins != nil, Groups: []api.GroupView{}, Links: []api.LinkView{}, Changes: append([]api.WeightChange{}, s.changes...),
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
		v.BMP = (&api.StationView{Connected: m.Watching(), Heard: s.heard})
		if s.stationProblem != nil {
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

func (s shown) groupView(g group, balanced map[string]bool, snapshot *telemetry.Snapshot) api.GroupView {
	view, shares := api.GroupView{ARS: true}, weights.Shares(g.weights)
	for _, prefix := range g.routes {
		view.Routes = append(view.Routes, prefix.String())
		change := s.routeChanges[prefix]
		if change != nil && maps.Equal(s.routes[prefix], g.weights) && (view.LastChange == nil || change.Time.After(view.LastChange.Time)) {
			view.LastChange = change
		}
	}
	for _, name := range portsOf(g.weights) {
		member := api.MemberView{Port: name, Weight: g.weights[name], Share: shares[name]}
		if port := snapshot.ByName[name]; port != nil {
			member.Load = snapshot.Utilisation(port, telemetry.TxBytes)
		}
		view.Members, view.ARS = append(view.Members, member), view.ARS && balanced[name]
	}
	return view
}

func (s shown) linkView(link weights.Link, adaptive bool) api.LinkView {
	view := api.LinkView{
		Port: link.Port, Speed: link.Speed, InService: link.Up && link.Carries,
		Advertised: s.plan[link.Port].Advertised, Behind: s.plan[link.Port].Behind,
		Out: api.LaneView{Level: link.Send}, In: api.LaneView{Level: link.Receive},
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
