package agent

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"ucentral-agent/internal/agent/store"
	"ucentral-agent/internal/ars"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
)

const (
	learnInterval = 500 * time.Millisecond
	// Routes cost a few reads, and are looked at for ever; vtysh is a docker exec, and is asked ever more rarely.
	longestRoutePause = 2 * time.Second
	longestVtyshPause = 30 * time.Second
)

// lesson is knowledge for the intent of one state; any later commit has taken it in, or outdated it.
type lesson struct {
	state   *store.State
	learned configdb.Learned
}

func (a *Agent) learned() configdb.Learned {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.lesson.state == a.known.state {
		return a.lesson.learned
	}
	return a.known.state.Intent.Inputs.Learned
}

// learn finds the ports of the ARS instances that are named by destination or by neighbour, and the next hops of pins.
// Acting on that reinstalls routes, so it waits until two looks agree: sessions come up in bursts.
func (a *Agent) learn(ctx context.Context) {
	var state *store.State
	var previous configdb.Learned
	for pause := learnInterval; ; {
		for waited := time.Duration(0); waited < pause && (waited == 0 || state == a.now().state); waited += learnInterval {
			if !sleep(ctx, learnInterval) {
				return
			}
		}
		if current := a.now().state; current != state {
			state, pause = current, learnInterval
			if t := &current.Intent.Translation; len(t.ARS.Heard) > 0 && len(t.ARS.Unplaced)+len(t.Pinned) == 0 {
				pause = longestVtyshPause
			}
		}
		summary, pinned, known := state.Intent.Translation.ARS, state.Intent.Translation.Pinned, state.Intent.Inputs.Learned
		seen, err := a.observeFabric(ctx, summary, known)
		if err == nil {
			seen.NextHops, err = a.nextHops(ctx, pinned, known.NextHops)
		}
		switch {
		case err != nil || seen.Equal(known):
			if pause = min(pause*5/4, longestVtyshPause); len(summary.Unplaced)+len(summary.Heard) == 0 || len(pinned) > 0 {
				pause = min(pause, longestRoutePause)
			}
		case seen.Equal(previous):
			a.mu.Lock()
			a.lesson = lesson{state, seen}
			a.mu.Unlock()
			a.poke()
			pause = longestRoutePause
		default:
			pause = learnInterval
		}
		previous = seen
	}
}

func (a *Agent) observeFabric(ctx context.Context, summary ars.Summary, known configdb.Learned) (configdb.Learned, error) {
	routes := map[string][]string{}
	for _, instance := range summary.Instances {
		if destination, err := netip.ParsePrefix(instance.Destination); err == nil {
			if routes[instance.Destination], err = a.routePorts(ctx, destination); err != nil {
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
	sessions, err := a.frr.Summary(ctx)
	for port, session := range sessions.Sessions {
		if session.Up() && slices.Contains(asked, port) {
			seen.Neighbours[port] = session.RemoteAS
		}
	}
	return seen, err
}

// routePorts returns the ports of the longest route that covers a destination. The default route does not count.
func (a *Agent) routePorts(ctx context.Context, destination netip.Prefix) ([]string, error) {
	keys := []string{"ROUTE_TABLE:" + destination.String()}
	if destination.IsSingleIP() { // fpmsyncd writes a host route without its length
		keys = append(keys, "ROUTE_TABLE:"+destination.Addr().String())
	}
	routes, err := a.redis.Rows(ctx, redisdb.Appl, keys)
	if err == nil && len(routes) == 0 {
		for bits := destination.Bits() - 1; bits > 0; bits-- {
			keys = append(keys, "ROUTE_TABLE:"+netip.PrefixFrom(destination.Addr(), bits).Masked().String())
		}
		routes, err = a.redis.Rows(ctx, redisdb.Appl, keys)
	}
	best := slices.IndexFunc(keys, routes.Has)
	if best < 0 {
		return nil, err
	}
	route := routes[keys[best]]
	if id := route["nexthop_group"]; id != "" {
		groups, err := a.redis.Rows(ctx, redisdb.Appl, []string{"NEXTHOP_GROUP_TABLE:" + id})
		if route = groups["NEXTHOP_GROUP_TABLE:"+id]; err != nil {
			return nil, err
		}
	}
	ports := slices.DeleteFunc(strings.Split(route["ifname"], ","), func(name string) bool { return !strings.HasPrefix(name, "Ethernet") })
	slices.Sort(ports)
	return slices.Compact(ports), nil
}
