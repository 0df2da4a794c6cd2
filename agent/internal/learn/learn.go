// Package learn finds the ports of the ARS instances that are named by destination or by neighbour, and the next hops of pins.
// It only reads; the writer turns its findings into rows.
package learn

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"ucentral-agent/agent/internal/records"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/ars"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/store"
)

const (
	learnInterval = 500 * time.Millisecond
	// Routes cost a few reads, and are looked at for ever; vtysh is a docker exec, and is asked ever more rarely.
	longestRoutePause = 2 * time.Second
	longestVtyshPause = 30 * time.Second
)

// Learner watches one switch.
type Learner struct {
	Databases evidence.Databases
	Routing   frr.Client
	Snapshot  func() *records.Snapshot
	// Report hands the writer what has been learned for the intent of one state.
	Report func(context.Context, *store.State, configdb.Learned)
}

// Run works until ctx ends.
// Acting on a finding reinstalls routes, so it waits until two looks agree: sessions come up in bursts.
func (l Learner) Run(ctx context.Context) {
	var state *store.State
	var previous configdb.Learned
	for pause := learnInterval; ; {
		for waited := time.Duration(0); waited < pause && (waited == 0 || state == l.Snapshot().State); waited += learnInterval {
			if !wait.Sleep(ctx, learnInterval) {
				return
			}
		}
		if current := l.Snapshot().State; current != state {
			state, pause = current, learnInterval
			if t := &current.Intent.Translation; len(t.ARS.Heard) > 0 && len(t.ARS.Unplaced)+len(t.Pinned) == 0 {
				pause = longestVtyshPause
			}
		}
		summary, pinned, known := state.Intent.Translation.ARS, state.Intent.Translation.Pinned, state.Intent.Inputs.Learned
		seen, err := l.observeFabric(ctx, summary, known)
		if err == nil {
			seen.NextHops, err = l.nextHops(ctx, pinned, known.NextHops)
		}
		switch {
		case err != nil || seen.Equal(known):
			pause = min(pause*5/4, longestVtyshPause)
			if len(summary.Unplaced)+len(summary.Heard) == 0 || len(pinned) > 0 {
				pause = min(pause, longestRoutePause)
			}
		case seen.Equal(previous):
			l.Report(ctx, state, seen)
			pause = longestRoutePause
		default:
			pause = learnInterval
		}
		previous = seen
	}
}

func (l Learner) observeFabric(ctx context.Context, summary ars.Summary, known configdb.Learned) (configdb.Learned, error) {
	routes := map[string][]string{}
	for _, instance := range summary.Instances {
		if destination, err := netip.ParsePrefix(instance.Destination); err == nil {
			routes[instance.Destination], err = l.routePorts(ctx, destination)
			if err != nil {
				return known, err
			}
		}
	}
	seen := configdb.Learned{Routes: ars.LearnRoutes(known.Routes, routes), Neighbours: map[string]uint32{}}
	maps.Copy(seen.Neighbours, known.Neighbours)
	asked := slices.Concat(summary.Unplaced, summary.Heard)
	if len(asked) == 0 {
		return seen, nil
	}
	sessions, err := l.Routing.Summary(ctx)
	for port, session := range sessions.Sessions {
		if session.Up() && slices.Contains(asked, port) {
			seen.Neighbours[port] = session.RemoteAS
		}
	}
	return seen, err
}

// routePorts returns the ports of the longest route that covers a destination. The default route does not count.
func (l Learner) routePorts(ctx context.Context, destination netip.Prefix) ([]string, error) {
	keys := []string{"ROUTE_TABLE:" + destination.String()}
	if destination.IsSingleIP() { // fpmsyncd writes a host route without its length
		keys = append(keys, "ROUTE_TABLE:"+destination.Addr().String())
	}
	routes, err := l.Databases.Rows(ctx, configdb.ApplDB, keys)
	if err == nil && len(routes) == 0 {
		for bits := destination.Bits() - 1; bits > 0; bits-- {
			keys = append(keys, "ROUTE_TABLE:"+netip.PrefixFrom(destination.Addr(), bits).Masked().String())
		}
		routes, err = l.Databases.Rows(ctx, configdb.ApplDB, keys)
	}
	best := slices.IndexFunc(keys, routes.Has)
	if best < 0 {
		return nil, err
	}
	route := routes[keys[best]]
	if id := route["nexthop_group"]; id != "" {
		groups, err := l.Databases.Rows(ctx, configdb.ApplDB, []string{"NEXTHOP_GROUP_TABLE:" + id})
		route = groups["NEXTHOP_GROUP_TABLE:"+id]
		if err != nil {
			return nil, err
		}
	}
	ports := slices.DeleteFunc(strings.Split(route["ifname"], ","), func(name string) bool { return !strings.HasPrefix(name, "Ethernet") })
	slices.Sort(ports)
	return slices.Compact(ports), nil
}

// nextHops returns the link-local neighbour on each of the uplinks that is up. One that is down
// is forgotten, which removes its pins: the ASIC would go on sending their traffic there.
func (l Learner) nextHops(ctx context.Context, uplinks []string, known map[string]string) (map[string]string, error) {
	if len(uplinks) == 0 {
		return nil, nil
	}
	neighbourKey := func(port string) string { return "NEIGH_TABLE:" + port + ":" + known[port] }
	var keys []string
	for _, port := range uplinks {
		keys = append(keys, "PORT_TABLE:"+port, neighbourKey(port))
	}
	rows, err := l.Databases.Rows(ctx, configdb.ApplDB, keys)
	if err != nil {
		return known, err
	}
	hops, sought := map[string]string{}, map[string]bool{}
	for _, port := range uplinks {
		if up := rows["PORT_TABLE:"+port]["oper_status"] == "up"; up && rows.Has(neighbourKey(port)) {
			hops[port] = known[port]
		} else if up {
			sought[port] = true
		}
	}
	var neighbours configdb.DB
	if len(sought) > 0 {
		neighbours, err = l.Databases.Matching(ctx, configdb.ApplDB, "NEIGH_TABLE:Ethernet*")
	}
	// neighsyncd misses an IPv6 neighbour that Linux knew before the port became routed. FRR's IPv4 name for it then serves.
	for _, key := range slices.Sorted(maps.Keys(neighbours)) {
		port, address, _ := strings.Cut(strings.TrimPrefix(key, "NEIGH_TABLE:"), ":")
		if sought[port] && (address == frr.UnnumberedHop || strings.HasPrefix(address, "fe80:")) {
			hops[port] = address
		}
	}
	return hops, err
}
