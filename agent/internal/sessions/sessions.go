// Package sessions follows FRR's BGP sessions for telemetry, and checks the daemons and the BFD behind them.
package sessions

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"ucentral-agent/agent/internal/records"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/peers"
	"ucentral-agent/telemetry"
)

// Each look at the sessions is a vtysh, which on SONiC is a docker exec. So they are read
// seldom, and more often only for a while after something has changed. While the BMP station runs, they are not polled at all.
const (
	calmSessionLook = time.Minute
	busySessionLook = 10 * time.Second
	sessionsSettle  = 45 * time.Second
)

// Watcher holds the BGP sessions as last read.
type Watcher struct {
	Routing  frr.Client
	Snapshot func() *records.Snapshot
	// Streaming reports whether bgpd tells of its sessions by BMP.
	Streaming func() bool
	// OnCommit is called soon after each commit.
	OnCommit func()
	// OnChange is called after each commit too, and when a session has changed.
	OnChange func()
	// WereDown are the neighbours that had an alarm before this start, and so have been up.
	WereDown []string

	list        atomic.Pointer[[]telemetry.BGPSession]
	linkChanged atomic.Bool
	told        atomic.Pointer[frr.Summary]
}

// Take accepts the sessions as they were read after a BMP event.
func (w *Watcher) Take(summary frr.Summary) {
	if len(summary.Sessions) == 0 { // FRR may not have answered
		w.told.Store(nil)
	} else {
		w.told.Store(&summary)
	}
}

// LinkChanged says that a link has gone up or down.
func (w *Watcher) LinkChanged() { w.linkChanged.Store(true) }

// Latest returns the sessions.
func (w *Watcher) Latest() []telemetry.BGPSession {
	if list := w.list.Load(); list != nil {
		return *list
	}
	return nil
}

// readSessions is telemetry's one source of BGP sessions. Where FRR does not answer, no session is known to be up,
// and those that were down stay listed, so that its silence clears no alarm.
func (w *Watcher) readSessions(ctx context.Context) []telemetry.BGPSession {
	summary, err := w.summary(ctx)
	if err != nil {
		return slices.DeleteFunc(slices.Clone(w.Latest()), func(s telemetry.BGPSession) bool { return s.Established })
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

func (w *Watcher) summary(ctx context.Context) (frr.Summary, error) {
	if told := w.told.Load(); told != nil && w.Streaming() {
		return *told, nil
	}
	return w.Routing.Summary(ctx)
}

// Run keeps the sessions current until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	var read, changed time.Time
	committed, expected := w.Snapshot().State, map[string]bool{}
	for _, neighbor := range w.WereDown {
		expected[neighbor] = true
	}
	for wait.Sleep(ctx, time.Second) {
		k := w.Snapshot()
		if k.State != committed {
			committed, changed = k.State, time.Now()
			w.OnCommit()
			w.OnChange()
		}
		linkChanged := w.linkChanged.Swap(false)
		if linkChanged {
			changed = time.Now()
		}
		pause := calmSessionLook
		if read.Sub(changed) < sessionsSettle {
			pause = busySessionLook
		}
		if time.Since(read) < pause && !w.Streaming() {
			continue
		}
		sessions := w.readSessions(ctx)
		expected, read = markIdle(sessions, expected, committed.Intent.Translation.Rules), time.Now()
		if !slices.Equal(sessions, w.Latest()) {
			changed = read
			w.OnChange()
		}
		w.list.Store(&sessions)
	}
}

// markIdle spares an alarm for the neighbours that a factory preset leaves on every port. A session is
// expected if the document asks for it or it has been up. It returns those that have been up.
func markIdle(sessions []telemetry.BGPSession, beenUp map[string]bool, rules []configdb.Rule) map[string]bool {
	wanted, now := neighbors(rules), map[string]bool{}
	for i, s := range sessions {
		now[s.Neighbor] = s.Established || beenUp[s.Neighbor]
		sessions[i].Idle = s.Idle || !now[s.Neighbor] && !wanted[s.Neighbor]
	}
	return now
}

// neighbors returns those that a document's rules ask for.
func neighbors(rules []configdb.Rule) map[string]bool {
	wanted := map[string]bool{}
	for _, rule := range rules {
		for _, key := range rule.Keys {
			if configdb.Table(key) == "BGP_NEIGHBOR" && !rule.Aside {
				wanted[peers.Name(key)] = true
			}
		}
	}
	return wanted
}

// Unlisted counts the sessions that a document asks for, and of which FRR has not told.
func Unlisted(sessions []telemetry.BGPSession, rules []configdb.Rule) int {
	wanted := neighbors(rules)
	for _, s := range sessions {
		delete(wanted, s.Neighbor)
	}
	return len(wanted)
}
