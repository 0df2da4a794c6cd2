package status

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"ucentral-agent/agent/internal/restore"
	"ucentral-agent/agent/internal/sessions"
	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/bfd"
	"ucentral-agent/internal/bgpcfgd"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/firewall"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/peers"
	"ucentral-agent/internal/planes"
	"ucentral-agent/internal/store"
)

// unlessStopped returns the state of a section, or its cause if a daemon that its rules need is dead.
func (r *Reporter) unlessStopped(ctx context.Context, section api.Section, rules []configdb.Rule) api.Section {
	running, _ := r.Routing.Daemons(ctx) // without an answer the state stands
	stopped := running.Stopped(sessions.NeededDaemons(rules)...)
	if stopped == nil {
		return section
	}
	r.CheckRouting()
	return api.Section{State: api.Failed, Reason: stopped[0].Error()}
}

// onceRead asks FRR for its configuration at most once, since each vtysh can take a second.
type onceRead struct {
	evidence.Routing
	config func() (frr.Config, error)
}

func readOnce(ctx context.Context, routing evidence.Routing) onceRead {
	return onceRead{routing, sync.OnceValues(func() (frr.Config, error) { return routing.RunningConfig(ctx) })}
}

func (o onceRead) RunningConfig(context.Context) (frr.Config, error) { return o.config() }

// observeRouting follows BGP's routes to the ASIC, once FRR has the rows.
func (r *Reporter) observeRouting(ctx context.Context, observer evidence.Observer, live configdb.DB, rules []configdb.Rule, passwords store.Passwords) api.Section {
	summary, err := r.Routing.Summary(ctx)
	if err != nil {
		return unchecked(err.Error())
	}
	if section, lacking := observePasswords(ctx, observer, passwords, r.RequestRepair); lacking {
		return section
	}
	wanted, up, received := peers.Wanted(rules), 0, 0
	for _, s := range wanted {
		session := summary.Sessions[s.Name]
		if s.Family() == peers.IPv4 { // only those routes are followed
			received += session.Received
		}
		if session.Up() {
			up++
		}
		if session.State == frr.OverLimit {
			return api.Section{State: api.Failed, Reason: "FRR has shut the session with " + s.Name + ", which sent more prefixes than max-prefix allows"}
		}
	}
	unresolved, err := restore.UnresolvedPorts(ctx, r.Databases, rules)
	if err != nil {
		return unchecked(err.Error())
	}
	unresolved = slices.DeleteFunc(unresolved, func(port string) bool { return !summary.Sessions[port].Up() })
	if len(unresolved) > 0 {
		r.RequestRepair()
		return api.Section{State: api.Failed, Reason: "the ASIC has no next hop on " + configdb.Brief(unresolved) + ", so no route uses it"}
	}
	inASIC := sync.OnceValues(func() (map[string][]string, error) { return observer.BGPRoutes(ctx, live) })
	missing, err := observer.MissingRoutes(ctx, inASIC, received)
	switch {
	case err != nil:
		return unchecked(err.Error())
	case missing != nil && missing.Contradicted:
		return api.Section{State: api.Failed, Reason: missing.Reason}
	case missing != nil:
		return api.Section{State: api.Written, Reason: missing.Reason}
	}
	if section, lacking := r.observeBFD(ctx, live, peers.Names(wanted)); lacking {
		return section
	}
	steps, err := restore.SourceSteps(ctx, r.Databases, func() (frr.Config, error) { return observer.Routing.RunningConfig(ctx) }, live)
	if err != nil {
		return unchecked(err.Error())
	}
	if len(steps) > 0 && bgp.ModeOf(rules) != "" {
		r.RequestRepair()
		return api.Section{State: api.Written, Reason: "FRR does not make the loopback the source of the switch's own packets yet"}
	}
	reason := fmt.Sprintf("%d of %d sessions up", up, len(wanted))
	if bgp.Mode(live) == bgp.Bgpcfgd {
		return api.Section{State: api.Confirmed, Reason: reason + ", under bgpcfgd"}
	}
	if planes.InUse(live) {
		pinned := r.observePins(ctx, inASIC)
		if pinned.State != api.Confirmed {
			return pinned
		}
		reason += "; " + pinned.Reason
	}
	for _, ignored := range bgpcfgd.Features(live) {
		reason += "; frrcfgd ignores " + ignored.Rows()
	}
	return api.Section{State: api.Confirmed, Reason: reason}
}

// observePins follows each pinned route to its next hop in the ASIC. One that differs may be on its way, and its subnet still leads there.
func (r *Reporter) observePins(ctx context.Context, inASIC evidence.RouteReader) api.Section {
	view, err := r.Pins.ViewOf(ctx, inASIC)
	switch {
	case err != nil:
		return unchecked(err.Error())
	case view.Problem != "":
		return api.Section{State: api.Written, Reason: view.Problem}
	}
	held := 0
	for _, plane := range view.Planes {
		held += plane.InASIC
	}
	reason := fmt.Sprintf("%d pinned routes in the ASIC", held)
	if len(view.Unpinned) > 0 {
		reason += fmt.Sprintf("; %d of the servers' addresses are not pinned, such as %s", len(view.Unpinned), view.Unpinned[0])
	}
	return api.Section{State: api.Confirmed, Reason: reason}
}

// observePasswords returns the section's state, and true, unless FRR has them.
func observePasswords(ctx context.Context, observer evidence.Observer, passwords store.Passwords, requestRepair func()) (api.Section, bool) {
	if passwords.IsEmpty() {
		return api.Section{}, false
	}
	running, err := observer.Routing.RunningConfig(ctx)
	if err != nil {
		return unchecked(err.Error()), true
	}
	found := running.Passwords()
	wanted := passwords.Wanted(found)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if found[name] != wanted[name] {
			requestRepair()
			return api.Section{State: api.Failed, Reason: "in FRR, " + name + " does not have the password that it should"}, true
		}
	}
	return api.Section{}, false
}

// observeBFD returns the section's state, and true, unless each of some sessions that is up has the BFD that it should.
func (r *Reporter) observeBFD(ctx context.Context, live configdb.DB, own []string) (api.Section, bool) {
	wanted := slices.DeleteFunc(bfd.Sessions(live), func(port string) bool { return !slices.Contains(own, port) })
	found, err := bfd.Find(ctx, r.Routing, wanted)
	if err != nil {
		return unchecked(err.Error()), true
	}
	if len(found) == 0 {
		return api.Section{}, false
	}
	r.CheckRouting()
	var ports []string
	for _, session := range found {
		if session.State == found[0].State {
			ports = append(ports, session.Port)
		}
	}
	reason := fmt.Sprintf("BGP is up on %s, but its BFD is %s", configdb.Brief(ports), found[0].State)
	if cause := firewall.Read(live, r.Observer.Host.Version().Number()).DropsBFD(ports[0]); cause != "" {
		return api.Section{State: api.Failed, Reason: reason + "; " + cause}, true
	}
	return api.Section{State: api.Written, Reason: reason + "; if that lasts, " + found[0].Cause()}, true
}
