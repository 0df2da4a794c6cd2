package paths

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/weights"
	"ucentral-agent/telemetry"
	"ucentral-agent/telemetry/inband"
)

// How old a queue's depth, and a rate, may be and still describe the link now.
const freshQueue, freshRate = 400 * time.Millisecond, 3 * time.Second

// adapt runs one step of the control loop.
func (m *Manager) adapt(ctx context.Context) {
	if m.intent.Paths.Mode != bgp.Adaptive {
		return
	}
	now := time.Now()
	readings := m.readings(now)
	m.publish(func(s *shown) { s.readings = readings })
	m.OnReports(m.judgeReports(now, readings))
	moves := m.loop.Step(now, readings)
	if len(moves) == 0 {
		return
	}
	var reasons []string
	for _, move := range moves {
		reasons = append(reasons, fmt.Sprintf("traffic %s gets %d%% of its weight: %s", move.Lane, move.Level, move.Reason))
	}
	// A leaf whose FRR cannot weight its own ports has nothing to write for its outbound lanes.
	wrote, err := m.write(ctx, m.plan())
	if err != nil {
		m.Log.Warn("cannot change the weights yet", "error", err)
	}
	if wrote || err != nil {
		m.record(api.WeightChange{Time: now, Cause: causeAdaptive, Reason: configdb.Brief(reasons)})
	}
}

// findEnds works out which reports are about which lane.
func (m *Manager) findEnds(ctx context.Context) error {
	m.ends = map[weights.Lane]inband.Port{}
	if m.intent.Paths.Mode != bgp.Adaptive || m.INT == nil {
		return nil
	}
	// An id changes only with a new session, and FRR's answer is long.
	if ups := m.read().heard.PeerUps; m.routerIDs == nil || ups != m.peerUps || !m.Watching() {
		ids, err := m.FRR.RouterIDs(ctx)
		if err != nil {
			return frrError{err}
		}
		m.routerIDs, m.peerUps = ids, ups
	}
	peerPorts := map[string]string{}
	for _, cable := range m.intent.Cabling {
		peerPorts[cable.Port] = cable.PeerPort
	}
	for _, link := range m.intent.Paths.Links {
		if own := cmp.Or(link.Own, bgp.UsualINTPort(m.intent.Paths.RouterID, link.Port)); own != nil {
			m.ends[weights.Lane{Port: link.Port}] = inband.Port(*own)
		}
		if peer := cmp.Or(link.Peer, bgp.UsualINTPort(m.routerIDs[link.Session()], peerPorts[link.Port])); peer != nil {
			m.ends[weights.Lane{Port: link.Port, Inbound: true}] = inband.Port(*peer)
		}
	}
	return nil
}

func (m *Manager) readings(now time.Time) []weights.Reading {
	var loads map[inband.Port]inband.Load
	if m.INT != nil {
		loads = m.INT.Loads(freshQueue)
	}
	snapshot := m.Snapshot()
	readings := make([]weights.Reading, 0, 2*len(m.links))
	for _, link := range m.links {
		for _, inbound := range []bool{false, true} {
			r := weights.Reading{Lane: weights.Lane{Port: link.Port, Inbound: inbound}, AS: link.AS, Exempt: !link.Up || m.balanced[link.Port]}
			uncounted := readCounters(&r, snapshot, now)
			if end, known := m.ends[r.Lane]; known {
				readINT(&r, loads[end], uncounted, now)
			}
			readings = append(readings, r)
		}
	}
	return readings
}

// readCounters takes the rate in either direction, and the depth of the queues that the PFC watchdog polls.
// It reports whether the switch has no byte counter for the lane at all.
func readCounters(r *weights.Reading, s *telemetry.Snapshot, now time.Time) (uncounted bool) {
	port, bytes := s.ByName[r.Port], telemetry.TxBytes
	if port == nil || s.Unreachable != "" {
		return false
	}
	if r.Inbound {
		bytes = telemetry.RxBytes
	}
	_, counted := s.Value(port.Object, bytes)
	uncounted = !counted && !s.Tables[bytes.Group()].At.IsZero()
	if load, table := s.Utilisation(port, bytes), &s.Tables[bytes.Group()]; load.Valid && now.Sub(table.At) < freshRate {
		r.Utilisation, r.MeasuredFrom = load.Value, table.At.Add(-table.Window)
	}
	if table := &s.Tables[telemetry.QueueDepth.Group()]; r.Inbound || table.Stale || now.Sub(table.At) > freshRate {
		return uncounted
	}
	for _, queue := range port.Queues {
		if depth, known := s.Value(queue.Object, telemetry.QueueDepth); known {
			r.HasQueue, r.QueueBytes = true, max(r.QueueBytes, float64(depth))
		}
	}
	return uncounted
}

// readINT adds the reports about a lane. Their utilisation stands in only for counters that do not
// exist, never for late ones: rates are compared with each other, and a device chooses its own scale.
func readINT(r *weights.Reading, load inband.Load, uncounted bool, now time.Time) {
	if load.QueueBytes != nil {
		r.HasQueue, r.QueueBytes = true, load.QueueBytes.Last
	}
	if load.LatencyNS != nil {
		r.HasQueue, r.Latency = true, time.Duration(load.LatencyNS.Last)
	}
	if load.Utilisation != nil && uncounted {
		r.Utilisation, r.MeasuredFrom = load.Utilisation.Mean, now.Add(-2*time.Second) // the longest that a mean covers
	}
}

// quarantine drains one flapping uplink, or releases one.
func (m *Manager) quarantine(ctx context.Context) {
	q, now := m.intent.Paths.Quarantine, time.Now()
	if q == nil || m.intent.Writing || len(m.links) == 0 {
		return
	}
	serving := map[string]bool{}
	for _, link := range m.links {
		_, held := m.intent.Quarantined[link.Port]
		if link.Up && m.serving[link.Port] && !held && slices.Contains(q.Ports, link.Port) && !slices.Contains(m.intent.Drained.Ports, link.Port) {
			serving[link.Port] = true
		}
	}
	for _, port := range q.Ports {
		since, held := m.intent.Quarantined[port]
		var why string
		switch {
		case held && len(serving) < q.MinUplinks && slices.ContainsFunc(m.links, func(l weights.Link) bool { return l.Port == port && l.Up }):
			why = fmt.Sprintf("fewer than %d other uplinks are in service", q.MinUplinks)
		case held && now.Sub(since) >= q.Hold && now.Sub(m.flaps.Last(port)) >= q.Hold:
			why = fmt.Sprintf("its session has not dropped for %s", q.Hold)
		case !held && m.flaps.Flapping(now, *q, port) && m.flaps.Spared(*q, port, func(other string) bool { return serving[other] }):
			why = fmt.Sprintf("its session dropped %d times within %s", q.Flaps, q.Window)
		default:
			continue
		}
		if err := m.Quarantine(ctx, port, !held, why); err != nil {
			m.Log.Warn("cannot change the quarantine", "port", port, "error", err)
		} else {
			m.flaps.Forgive(port)
		}
		return
	}
}
