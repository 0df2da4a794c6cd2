package agent

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"ucentral-agent/internal/bgp/frr"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/telemetry"
)

// Each look at the sessions is a vtysh, which on SONiC is a docker exec. So they are read
// seldom, and more often only for a while after something has changed. While the BMP station runs, they are not polled at all.
const (
	calmSessionLook = time.Minute
	busySessionLook = 10 * time.Second
	sessionsSettle  = 45 * time.Second
)

// sessionWatch holds the BGP sessions as last read.
type sessionWatch struct {
	list    atomic.Pointer[[]telemetry.BGPSession]
	stirred atomic.Bool                 // a link has gone up or down
	told    atomic.Pointer[frr.Summary] // as read after the latest BMP event
}

func (a *Agent) takeSessions(summary frr.Summary) { a.sessions.told.Store(&summary) }

func (w *sessionWatch) latest() []telemetry.BGPSession {
	if list := w.list.Load(); list != nil {
		return *list
	}
	return nil
}

// readSessions is telemetry's one source of BGP sessions. Where FRR does not answer, none is known.
func (a *Agent) readSessions(ctx context.Context) []telemetry.BGPSession {
	var summary frr.Summary
	if told := a.sessions.told.Load(); told != nil && a.paths.Watching() {
		summary = *told
	} else {
		summary, _ = a.frr.Summary(ctx)
	}
	var sessions []telemetry.BGPSession
	for _, neighbor := range slices.SortedFunc(maps.Keys(summary.Sessions), configdb.CompareNames) {
		s := summary.Sessions[neighbor]
		session := telemetry.BGPSession{Neighbor: neighbor, ASN: s.RemoteAS, State: s.Describe(), Established: s.Up(), Idle: s.PeerState == "Admin"}
		if s.Established() {
			session.Prefixes = telemetry.Known(float64(s.Received))
		}
		sessions = append(sessions, session)
	}
	return sessions
}

// followSessions keeps the sessions current, and tells the monitor and the controller link of each commit.
func (a *Agent) followSessions(ctx context.Context) {
	var read, changed time.Time
	committed, expected := a.now().state, map[string]bool{}
	for sleep(ctx, time.Second) {
		k := a.now()
		if k.state != committed {
			committed, changed = k.state, time.Now()
			if a.monitor.Refresh(); a.link != nil {
				a.link.IntervalsChanged()
			}
		}
		if a.sessions.stirred.Swap(false) {
			changed = time.Now()
		}
		pause := calmSessionLook
		if read.Sub(changed) < sessionsSettle {
			pause = busySessionLook
		}
		if time.Since(read) < pause && !a.paths.Watching() {
			continue
		}
		sessions := a.readSessions(ctx)
		expected, read = markIdle(sessions, expected, committed.Intent.Translation.Rules), time.Now()
		if !slices.Equal(sessions, a.sessions.latest()) {
			changed = read
		}
		a.sessions.list.Store(&sessions)
	}
}

// markIdle spares an alarm for the neighbours that a factory preset leaves on every port. A session is
// expected if the document asks for it or it has been up. It returns those that have been up.
func markIdle(sessions []telemetry.BGPSession, beenUp map[string]bool, rules []configdb.Rule) map[string]bool {
	wanted, now := map[string]bool{}, map[string]bool{}
	for _, rule := range rules {
		for _, key := range rule.Keys {
			if configdb.Table(key) == "BGP_NEIGHBOR" && !rule.Aside {
				wanted[configdb.PortOf(key)] = true
			}
		}
	}
	for i, s := range sessions {
		now[s.Neighbor] = s.Established || beenUp[s.Neighbor]
		sessions[i].Idle = s.Idle || !now[s.Neighbor] && !wanted[s.Neighbor]
	}
	return now
}
