package paths

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/weights"
)

// frrError is a vtysh that failed, as opposed to one whose answer is not the wanted one.
type frrError struct{ error }

// reconcile reads the sessions and routes, sets the weights that follow from them, and reads back.
// Each vtysh can take a second, so the control loop gets a step between them.
func (m *Manager) reconcile(ctx context.Context) error {
	summary, err := m.FRR.Summary(ctx)
	m.OnSessions(summary)
	if err != nil {
		return frrError{fmt.Errorf("FRR does not answer: %w", err)}
	}
	m.adapt(ctx)
	routes, err := readRoutes(ctx, m.Observer.Databases)
	if err != nil {
		return err
	}
	earlier := m.links
	if err := m.readLinks(ctx, summary, routes); err != nil {
		return err
	}
	if err := m.findEnds(ctx); err != nil {
		return err
	}
	m.running, err = m.FRR.Running(ctx)
	if err != nil {
		return frrError{err}
	}
	m.pointStation(ctx)
	m.noteGroups(routes)

	plan := m.plan()
	if wrote, err := m.write(ctx, plan); err != nil {
		return err
	} else if wrote {
		m.record(api.WeightChange{Time: time.Now(), Cause: causeStatic, Reason: explain(earlier, m.links)})
		return errNotYet
	}
	if m.intent.Paths.Mode == "" {
		return nil
	}
	if missing := m.running.Undeclared(plan); len(missing) > 0 {
		return fmt.Errorf("FRR has no route maps for %s", configdb.Brief(missing))
	}
	m.adapt(ctx)
	return m.readBack(ctx, m.plan(), groupRoutes(routes))
}

func (m *Manager) readLinks(ctx context.Context, summary frr.Summary, routes routeTable) error {
	negotiated, err := m.negotiatedSpeeds(ctx)
	if err != nil {
		return err
	}
	if m.intent.ARS {
		m.balanced, err = m.balancedPorts(ctx)
	} else {
		m.balanced = nil
	}
	if err != nil {
		return err
	}
	used := routes.ports()
	m.serving = routes.serving(m.intent.Paths.Links)
	m.links = []weights.Link{}
	for _, link := range m.intent.Paths.Links {
		session := summary.Sessions[link.Session()]
		m.links = append(m.links, weights.Link{
			Port: link.Port, Address: link.Address, Speed: cmp.Or(negotiated[link.Port], link.Speed), Up: session.Up(), Carries: used[link.Port], AS: session.RemoteAS,
			Send: cmp.Or(link.LocalWeight, weights.Full), Receive: cmp.Or(link.AdvertisedWeight, weights.Full),
		})
		if session.State != "" {
			m.flaps.Count(time.Now(), link.Port, session.Dropped)
		}
	}
	return nil
}

// negotiatedSpeeds leaves out ports of a fixed speed. orchagent writes STATE_DB's only when a link comes up, so it can be the earlier one.
func (m *Manager) negotiatedSpeeds(ctx context.Context) (map[string]int, error) {
	var configKeys, stateKeys []string
	for _, link := range m.intent.Paths.Links {
		configKeys, stateKeys = append(configKeys, "PORT|"+link.Port), append(stateKeys, "PORT_TABLE|"+link.Port)
	}
	config, err := m.Observer.Databases.Rows(ctx, configdb.ConfigDB, configKeys)
	if err != nil {
		return nil, err
	}
	states, err := m.Observer.Databases.Rows(ctx, configdb.StateDB, stateKeys)
	speeds := map[string]int{}
	for i, link := range m.intent.Paths.Links {
		speed, _ := strconv.Atoi(states[stateKeys[i]]["speed"])
		if config[configKeys[i]]["autoneg"] == "on" {
			speeds[link.Port] = max(speed, 0)
		}
	}
	return speeds, err
}

// balancedPorts returns the ports of the groups that have an ARS object in the ASIC.
func (m *Manager) balancedPorts(ctx context.Context) (map[string]bool, error) {
	groups, err := m.Observer.Groups(ctx)
	ports := map[string]bool{}
	for _, group := range groups {
		for _, port := range group.Ports {
			ports[port] = ports[port] || group.ARS != nil
		}
	}
	return ports, err
}

// pointStation adds the BMP target, which no bgp restart keeps. Without it all else still works.
func (m *Manager) pointStation(ctx context.Context) {
	if time.Now().Before(m.schedule.stationDue) {
		return
	}
	port := 0
	if m.station != nil && m.needed(m.intent) {
		port = m.station.Port()
	}
	err := m.configure(ctx, m.running.StationSteps(port))
	if errors.Is(err, errNotYet) {
		m.schedule.unsettled = true
		return
	}
	if frr.LacksBMP(err) {
		err, m.schedule.stationDue = errNoBMP, time.Now().Add(auditPause)
	}
	m.publish(func(s *shown) { s.stationProblem = err })
}

var errNoBMP = errors.New("bgpd runs without its BMP module; from SONiC 202411 on, enable the feature frr_bmp or bmp, and restart bgp")

// configure sends FRR some steps, unless the rows are changing: a command would bring back a route map or an instance that is being removed.
func (m *Manager) configure(ctx context.Context, steps []frr.Step) error {
	if len(steps) == 0 {
		return nil
	}
	if m.latest().Writing {
		return errNotYet
	}
	sent, err := m.Configure(ctx, m.intent.Commit, steps)
	if !sent {
		return errNotYet
	}
	return err
}

// plan returns the weights for the links as last read, at the loop's levels.
func (m *Manager) plan() weights.Plan {
	if m.intent.Paths.Mode == "" {
		return nil
	}
	links := slices.Clone(m.links)
	for i := range links {
		l := &links[i]
		l.Send = min(l.Send, m.loop.Level(weights.Lane{Port: l.Port}))
		l.Receive = min(l.Receive, m.loop.Level(weights.Lane{Port: l.Port, Inbound: true}))
	}
	plan := weights.NewPlan(links, m.intent.Paths.Local)
	m.publish(func(s *shown) { s.links, s.plan = links, plan })
	return plan
}

// write sends FRR the difference from its configuration as last read. The next look checks it.
func (m *Manager) write(ctx context.Context, plan weights.Plan) (wrote bool, err error) {
	steps, next := m.running.Towards(plan)
	if len(steps) == 0 {
		return false, nil
	}
	defer m.lookSoon()
	err = m.configure(ctx, steps)
	if errors.Is(err, errNotYet) {
		return false, err
	}
	if err != nil {
		m.Log.Debug("FRR refused the weights", "error", err)
		return false, frrError{errors.New("FRR refused the weights: " + tail(err.Error()))}
	}
	m.running = next
	return true, nil
}

// tail drops the commands with which an error of vtysh begins.
func tail(text string) string {
	const most = 240
	if len(text) <= most {
		return text
	}
	return "..." + strings.ToValidUTF8(text[len(text)-most:], "")
}

// explain says why static weights had to be written.
func explain(before, after []weights.Link) string {
	var reasons []string
	for _, now := range after {
		i := slices.IndexFunc(before, func(l weights.Link) bool { return l.Port == now.Port })
		if i < 0 {
			return "the links' speeds were applied"
		}
		switch was := before[i]; {
		case was.Speed != now.Speed:
			reasons = append(reasons, fmt.Sprintf("%s runs at %d Mb/s", now.Port, now.Speed))
		case was.Up && was.Carries && (!now.Up || !now.Carries):
			reasons = append(reasons, now.Port+" is down or drained")
		case now.Up && now.Carries && (!was.Up || !was.Carries):
			reasons = append(reasons, now.Port+" is in service")
		case was.Send != now.Send || was.Receive != now.Receive:
			reasons = append(reasons, "the document weights "+now.Port)
		}
	}
	return cmp.Or(configdb.Brief(reasons), "FRR's weights were not the wanted ones")
}

// readBack checks some routes of each group all the way: BGP's bandwidths, zebra's weights, APPL_DB's.
func (m *Manager) readBack(ctx context.Context, plan weights.Plan, groups []group) error {
	inFRR, err := m.FRR.Routes(ctx, sample(groups))
	if err != nil {
		return frrError{err}
	}
	for _, g := range groups {
		for _, prefix := range g.routes {
			if route, sampled := inFRR[prefix]; sampled && len(route.Bandwidths) > 0 {
				if err := verify(plan, route, g.weights); err != nil {
					return fmt.Errorf("the weights of %s did not take: %w", prefix, err)
				}
			}
		}
	}
	return nil
}

func verify(plan weights.Plan, route frr.Route, appl map[string]int) error {
	wanted := maps.Clone(route.Bandwidths)
	for port, policy := range plan {
		if bandwidth, numbered := wanted[policy.Address]; numbered {
			delete(wanted, policy.Address)
			wanted[port] = bandwidth
		}
	}
	var bare []string
	for _, port := range slices.Sorted(maps.Keys(wanted)) {
		if policy := plan[port]; policy.Overrides || wanted[port] == 0 {
			wanted[port] = policy.Local
		}
		if wanted[port] == 0 {
			bare = append(bare, port)
		}
	}
	if len(bare) > 0 {
		return fmt.Errorf("no bandwidth is advertised on %s, so all paths weigh the same; the neighbour needs wcmp too", configdb.Brief(bare))
	}
	if err := weights.Compare(wanted, route.Weights); err != nil {
		return fmt.Errorf("FRR %w", err)
	}
	// The two roundings add up, so what the ASIC gets is held against what is wanted.
	err := weights.Compare(wanted, appl)
	switch {
	case err == nil:
		return nil
	case weights.LessOne(route.Weights, appl):
		return fmt.Errorf("APPL_DB %w, since fpmsyncd gets each of zebra's weights less one, and these are too small for that; "+
			"use fewer paths, closer weights, or SONiC 202411 or later", err)
	}
	return fmt.Errorf("APPL_DB %w", err)
}
