package probation

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/answer"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/peers"
	"ucentral-agent/internal/planes"
	"ucentral-agent/internal/sonic"
)

const (
	// lookPatience is how long the look before a push is tried.
	lookPatience = 5 * time.Second
	// convergence is how long sessions and routes get to return after the way back.
	convergence = 15 * time.Second
)

// Reach is what worked before a push, is still wanted, and could be broken by it. What the push cannot affect
// is not held against it, since a neighbour may be taking a push of its own.
type Reach struct {
	live, target configdb.DB
	// own names the sessions of the running document and of the new one, and passwords the groups whose password changes.
	own, passwords []string
	// sessions has their names, routes the sessions that led to each prefix, and advertised the switch's own prefixes.
	sessions   []string
	routes     map[string][]string
	advertised []string
	// abandoned has the sessions that are up, if the target has no session at all.
	abandoned []string
	// lag is how many more routes FRR had installed than the ASIC held.
	lag int
	// patienceEnds is the end of probation, which the sessions and the routes share.
	patienceEnds time.Time
}

// AtRisk reports whether there is anything to judge.
func (r *Reach) AtRisk() bool { return len(r.sessions)+len(r.routes)+len(r.advertised) > 0 }

func (r *Reach) wanted() []peers.Session { return enabledSessions(r.target, r.own) }

// watched returns the sessions at risk, as the target has them.
func (r *Reach) watched() []peers.Session {
	return slices.DeleteFunc(r.wanted(), func(s peers.Session) bool { return !slices.Contains(r.sessions, s.Name) })
}

// TotalLoss returns an error if the target gives up every session. No probation could end well then.
func (r *Reach) TotalLoss() error {
	if len(r.abandoned) == 0 {
		return nil
	}
	return fmt.Errorf("the document leaves no BGP session, and those on %s are up%s", configdb.Brief(r.abandoned), r.lostWith(r.abandoned))
}

// lostWith ends a message with the routes that have no other way than some sessions.
func (r *Reach) lostWith(down []string) string {
	var lost []string
	for prefix, ports := range r.routes {
		if len(common(ports, down)) == len(ports) {
			lost = append(lost, prefix)
		}
	}
	if lost == nil {
		return ""
	}
	return "; without them there is no route to " + list(lost)
}

// list names subnets before loopbacks, since it may be cut short.
func list(prefixes []string) string {
	length := func(text string) int {
		prefix, _ := netip.ParsePrefix(text)
		return prefix.Bits()
	}
	slices.SortFunc(prefixes, func(a, b string) int {
		return cmp.Or(length(a)-length(b), configdb.CompareNames(a, b))
	})
	return configdb.Brief(prefixes)
}

func common(some, others []string) []string {
	return slices.DeleteFunc(slices.Clone(some), func(name string) bool { return !slices.Contains(others, name) })
}

// Before finds out what a plan puts at risk. On a switch that has no FRR, that is nothing. running has the rules in force.
func (j *Judge) Before(ctx context.Context, plan *configdb.Plan, target configdb.DB, running []configdb.Rule) (*Reach, answer.Answer) {
	reach := &Reach{live: plan.Live, target: target, own: peers.Names(slices.Concat(peers.Wanted(running), peers.Wanted(plan.Rules)))}
	for _, stage := range plan.Stages {
		reach.passwords = append(reach.passwords, stage.Passwords...)
	}
	configured := enabledSessions(plan.Live, reach.own)
	if len(configured) == 0 || !touchesRouting(plan, configured) {
		return reach, answer.Good()
	}
	j.awaitConvergence(ctx, configured)
	return reach, j.Sleep.Until(ctx, lookPatience, func() answer.Answer {
		summary, err := j.Routing.Summary(ctx)
		if err != nil && !sonic.Failed(err) {
			return answer.Good()
		}
		up := slices.DeleteFunc(slices.Clone(configured), func(s peers.Session) bool { return !summary.Sessions[s.Name].Up() })
		if err == nil && len(up) > 0 {
			err = j.note(ctx, reach, plan, up)
		}
		return answer.Of(err)
	})
}

// WentBack says that an undo has reset the sessions. A push that follows at once would otherwise find nothing to lose.
func (j *Judge) WentBack(changes []configdb.Change) {
	if time.Now().After(j.convergedBy) {
		j.bounced = map[string]bool{}
	}
	j.convergedBy = time.Now().Add(min(convergence, j.Patience))
	for _, c := range changes {
		if configdb.Table(c.Key) == "PORT" && c.DropsLink() {
			j.bounced[configdb.PortOf(c.Key)] = true
		}
	}
}

func (j *Judge) awaitConvergence(ctx context.Context, sessions []peers.Session) {
	if time.Now().After(j.convergedBy) {
		return
	}
	// A port with no cable is not waited for. One that cannot be read is.
	links, _ := j.Observer.Databases.Rows(ctx, configdb.ApplDB, linkKeys(sessions))
	sessions = slices.DeleteFunc(slices.Clone(sessions), func(s peers.Session) bool {
		return links[linkTable+s.Link]["oper_status"] == "down" && !j.bounced[s.Link]
	})
	j.Sleep.Until(ctx, time.Until(j.convergedBy), func() answer.Answer {
		summary, err := j.Routing.Summary(ctx)
		silent := slices.ContainsFunc(sessions, func(s peers.Session) bool { return summary.Sessions[s.Name].Received == 0 })
		if sonic.Failed(err) || (err == nil && silent) {
			return answer.Unknown("a session has not been seen to bring its routes")
		}
		return answer.Good()
	})
}

const linkTable = "PORT_TABLE:"

func linkKeys(sessions []peers.Session) (keys []string) {
	for _, s := range sessions {
		keys = append(keys, linkTable+s.Link)
	}
	return keys
}

// Recovered says whether what a push lost has come back with its undo. If not, the push may not have been the cause.
func (j *Judge) Recovered(ctx context.Context, before *Reach) answer.Answer {
	undone, brief := *before, *j
	undone.target, brief.Patience = before.live, min(convergence, j.Patience)
	return brief.AwaitSessions(ctx, &undone).Then(func() answer.Answer { return brief.AwaitRoutes(ctx, &undone) })
}

// note fills in a reach, given the sessions that are up.
func (j *Judge) note(ctx context.Context, reach *Reach, plan *configdb.Plan, sessions []peers.Session) error {
	held, installed, err := j.routes(ctx, plan.Live)
	if err != nil {
		return err
	}
	advertised, err := j.Routing.Advertised(ctx, common(networks(plan.Live), networks(reach.target)))
	if err != nil {
		return err
	}
	bySession(held, sessions)
	up, wanted, endangered := peers.Names(sessions), peers.Names(reach.wanted()), bgp.Endangered(plan, sessions)
	kept, taken := common(up, wanted), newSubnets(plan.Live, reach.target)
	reach.sessions, reach.advertised, reach.lag = common(endangered, kept), advertised, installed-len(held)
	if len(wanted) == 0 {
		reach.abandoned = up
	}
	var pinned map[string]bool
	if planes.InUse(plan.Live) || planes.InUse(reach.target) {
		pinned = planes.Refinements(held)
	}
	maps.DeleteFunc(held, func(prefix string, ports []string) bool {
		safe := len(common(ports, endangered)) < len(ports)
		// To remove some sessions and keep others is to do without the routes that only those had.
		givenUp := len(kept) > 0 && len(common(ports, kept)) == 0
		return evidence.IsStatic(reach.target, prefix) || pinned[prefix] || (!slices.Contains(taken, prefix) && (safe || givenUp))
	})
	reach.routes = held
	return nil
}

// routes returns BGP's routes in the ASIC, and how many FRR has installed.
func (j *Judge) routes(ctx context.Context, config configdb.DB) (held map[string][]string, installed int, err error) {
	running, err := j.Observer.Databases.SWSSRunning(ctx)
	if err == nil && !running {
		err = evidence.ErrNoSWSS
	}
	if err == nil {
		installed, err = j.Routing.InstalledBGPRoutes(ctx)
	}
	if err == nil {
		held, err = j.Observer.BGPRoutes(ctx, config)
	}
	return held, installed, err
}

// AwaitRoutes waits until the routes are back in the ASIC, and the switch's own prefixes are advertised again. It follows AwaitSessions.
func (j *Judge) AwaitRoutes(ctx context.Context, before *Reach) answer.Answer {
	if len(before.routes)+len(before.advertised) == 0 {
		return answer.Good()
	}
	patience := max(time.Until(before.patienceEnds), min(j.Patience, longestSettle))
	return j.Sleep.Until(ctx, patience, func() answer.Answer {
		shut := j.shutByHand(ctx, before)
		if len(shut) > 0 && len(shut) == len(before.wanted()) {
			return answer.Good()
		}
		return j.lookAtRoutes(ctx, before, shut).Then(func() answer.Answer { return j.lookAtOwnPrefixes(ctx, before) })
	})
}

func (j *Judge) lookAtRoutes(ctx context.Context, before *Reach, shut map[string]bool) answer.Answer {
	held, installed, err := j.routes(ctx, before.target)
	if err != nil {
		return answer.Unknown("cannot tell whether the routes came back: %v", err)
	}
	var wanted int
	var lost []string
	for prefix, ports := range before.routes {
		if !slices.ContainsFunc(ports, func(port string) bool { return !shut[port] }) {
			continue
		}
		wanted++
		if held[prefix] == nil {
			lost = append(lost, prefix)
		}
	}
	switch lag := installed - len(held); {
	case lost != nil && lag > before.lag:
		return answer.Unknown("the routes to %s are not in the ASIC, but swss has yet to take %d of FRR's", list(lost), lag)
	case lost != nil:
		return answer.Bad("the switch had routes to %s, and they did not come back within %s", list(lost), j.Patience)
	case installed < wanted:
		return answer.Unknown("FRR has only %d of the %d routes, and swss has yet to follow it", installed, wanted)
	}
	return answer.Good()
}

func (j *Judge) lookAtOwnPrefixes(ctx context.Context, before *Reach) answer.Answer {
	advertised, err := j.Routing.Advertised(ctx, before.advertised)
	if err != nil {
		return answer.Unknown("cannot tell whether the switch's own prefixes are advertised: %v", err)
	}
	silent := slices.DeleteFunc(slices.Clone(before.advertised), func(prefix string) bool { return slices.Contains(advertised, prefix) })
	if len(silent) > 0 {
		return answer.Bad("the switch advertised %s, and no longer does", list(silent))
	}
	return answer.Good()
}
