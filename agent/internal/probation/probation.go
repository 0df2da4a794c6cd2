// Package probation judges whether the switch still works after a push has been written. It only reads, and only the writer calls it.
package probation

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"ucentral-agent/agent/internal/drift"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/answer"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/peers"
	"ucentral-agent/internal/ucentral"
)

// How long a broken session can go on looking established: BFD gives up after 3 x 300 ms.
const (
	settleWithBFD = 1500 * time.Millisecond
	longestSettle = 10 * time.Second
)

const frrHoldTime = "180"

// Routing is what probation needs of FRR.
type Routing interface {
	Summary(ctx context.Context) (frr.Summary, error)
	InstalledBGPRoutes(ctx context.Context) (int, error)
	Advertised(ctx context.Context, prefixes []string) ([]string, error)
}

// Judge watches one switch.
type Judge struct {
	Observer evidence.Observer
	Routing  Routing
	// Link is nil when the agent is standalone.
	Link  *ucentral.Client
	Sleep wait.Sleeper
	// Patience is the setting probation.
	Patience time.Duration

	// convergedBy is when the sessions that the way back has reset should be up again.
	convergedBy time.Time
	// bounced has the ports whose links it has taken down for a moment.
	bounced map[string]bool
}

// AwaitSessions waits until each session at risk has been seen up, late enough that it would have failed by then.
func (j *Judge) AwaitSessions(ctx context.Context, before *Reach) answer.Answer {
	if !before.AtRisk() {
		return answer.Good()
	}
	sessions := before.watched()
	before.patienceEnds = time.Now().Add(j.Patience)
	if !j.Sleep(ctx, settleTime(before.target, sessions)) {
		return answer.Of(context.Cause(ctx))
	}
	if len(sessions) == 0 {
		return answer.Good()
	}
	return j.Sleep.Until(ctx, time.Until(before.patienceEnds), func() answer.Answer {
		summary, err := j.Routing.Summary(ctx)
		if err != nil {
			return answer.Unknown("cannot tell whether the BGP sessions came back: %v", err)
		}
		shut := j.shutByHand(ctx, before)
		sessions = slices.DeleteFunc(sessions, func(s peers.Session) bool { return summary.Sessions[s.Name].Up() || shut[s.Name] })
		if len(sessions) == 0 {
			return answer.Good()
		}
		names, first := peers.Names(sessions), summary.Sessions[sessions[0].Name]
		return answer.Bad("the BGP sessions on %s were up and did not come back within %s (%s: %s%s)%s",
			configdb.Brief(names), j.Patience, names[0], first.Describe(), before.cause(sessions[0], first), before.lostWith(names))
	})
}

// cause says why a session is down, where that is known. A segment with a wrong signature is dropped in silence, so FRR cannot tell of that.
func (r *Reach) cause(s peers.Session, found frr.Session) string {
	switch {
	case found.State == frr.OverLimit:
		limit := r.target[configdb.Key("BGP_PEER_GROUP_AF|default", s.Group, s.Family())]["max_prefix_limit"]
		return ", since the neighbour sends more prefixes than the max-prefix of " + limit
	case slices.Contains(r.passwords, s.Group) && !found.Established():
		return ", most likely since the neighbour does not have the same password"
	}
	return ""
}

// shutByHand returns the sessions at risk that an operator has shut down meanwhile, and that are no longer wanted.
func (j *Judge) shutByHand(ctx context.Context, before *Reach) map[string]bool {
	sessions, shut := before.watched(), map[string]bool{}
	var keys []string
	for _, s := range sessions {
		keys = append(keys, s.Key, "PORT|"+s.Link)
	}
	rows, _ := j.Observer.Databases.Rows(ctx, configdb.ConfigDB, keys) // without them nothing is excused
	for _, s := range sessions {
		if drift.IsShut(rows[s.Key]) || drift.IsShut(rows["PORT|"+s.Link]) {
			shut[s.Name] = true
		}
	}
	return shut
}

func settleTime(target configdb.DB, sessions []peers.Session) time.Duration {
	settle := settleWithBFD
	for _, s := range sessions {
		settings := target[s.GroupKey()].With(target[s.Key], nil)
		if hold, _ := strconv.Atoi(cmp.Or(settings["holdtime"], frrHoldTime)); settings["bfd"] != "true" {
			settle = max(settle, time.Duration(hold+1)*time.Second)
		}
	}
	return min(settle, longestSettle)
}

// AwaitController waits until a new connection can be made. The open one proves nothing: a policy rule keeps it on the management port.
func (j *Judge) AwaitController(ctx context.Context) answer.Answer {
	const attempt = 5 * time.Second
	return j.Sleep.Until(ctx, j.Patience, func() answer.Answer {
		ctx, cancel := context.WithTimeout(ctx, attempt)
		defer cancel()
		if problem := j.Link.Config().Probe(ctx).Problem; problem != "" {
			return answer.Bad("the controller was connected, and with the new routes no connection to it can be made: %s", problem)
		}
		return answer.Good()
	})
}
