package paths

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/evidence"
)

// routeTable has the weight of each port of each IPv4 route in APPL_DB.
type routeTable map[netip.Prefix]map[string]int

// onLink is the next hop of a port's own subnet, which says nothing of where its session leads.
const onLink = "0.0.0.0"

// readRoutes follows fpmsyncd's rows (sonic-swss, fpmsyncd/routesync.cpp).
func readRoutes(ctx context.Context, redis evidence.Databases) (routeTable, error) {
	rows, err := redis.Matching(ctx, configdb.ApplDB, "ROUTE_TABLE:[0-9]*.*")
	if err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, row := range rows {
		if id := row["nexthop_group"]; id != "" {
			named["NEXTHOP_GROUP_TABLE:"+id] = true
		}
	}
	shared, err := redis.Rows(ctx, configdb.ApplDB, slices.Collect(maps.Keys(named)))
	routes, alike := routeTable{}, map[[2]string]map[string]int{}
	for key, row := range rows {
		text := strings.TrimPrefix(key, "ROUTE_TABLE:")
		if !strings.Contains(text, "/") {
			text += "/32"
		}
		if id := row["nexthop_group"]; id != "" {
			row = shared["NEXTHOP_GROUP_TABLE:"+id]
		}
		if prefix, err := netip.ParsePrefix(text); err == nil && row["ifname"] != "" && row["nexthop"] != onLink {
			hops := [2]string{row["ifname"], row["weight"]}
			if alike[hops] == nil {
				alike[hops] = parseHops(hops[0], hops[1])
			}
			routes[prefix] = alike[hops]
		}
	}
	return routes, err
}

func parseHops(ports, weights string) map[string]int {
	hops, values := map[string]int{}, strings.Split(weights, ",")
	for i, port := range strings.Split(ports, ",") {
		weight := 0
		if i < len(values) {
			weight, _ = strconv.Atoi(values[i])
		}
		hops[port] += max(weight, 1)
	}
	return hops
}

func (t routeTable) ports() map[string]bool {
	used := map[string]bool{}
	for _, hops := range t {
		for port := range hops {
			used[port] = true
		}
	}
	return used
}

// serving returns the links that lead to a subnet, since those to a drained neighbour still lead to its loopback.
// Where no link leads to one, host routes count.
func (t routeTable) serving(links []bgp.Link) map[string]bool {
	subnets := maps.Clone(t)
	maps.DeleteFunc(subnets, func(prefix netip.Prefix, _ map[string]int) bool { return prefix.IsSingleIP() })
	if used := subnets.ports(); slices.ContainsFunc(links, func(l bgp.Link) bool { return used[l.Port] }) {
		return used
	}
	return t.ports()
}

func portsOf(hops map[string]int) []string {
	return slices.SortedFunc(maps.Keys(hops), configdb.CompareNames)
}

// group is the routes that have the same next hops, of which there are several.
type group struct {
	weights map[string]int
	routes  []netip.Prefix
}

func groupRoutes(routes routeTable) []group {
	var groups []group
	index := map[string]int{}
	for _, prefix := range slices.SortedFunc(maps.Keys(routes), netip.Prefix.Compare) {
		hops := routes[prefix]
		if len(hops) < 2 {
			continue
		}
		key := fmt.Sprint(hops)
		if _, known := index[key]; !known {
			index[key] = len(groups)
			groups = append(groups, group{weights: hops})
		}
		groups[index[key]].routes = append(groups[index[key]].routes, prefix)
	}
	return groups
}

// maxSample bounds the routes that one look asks FRR about, unless there are more groups than that.
const maxSample = 32

// sample spreads over the routes of each group.
func sample(groups []group) []netip.Prefix {
	var prefixes []netip.Prefix
	for _, g := range groups {
		count := min(len(g.routes), max(maxSample/len(groups), 1))
		for i := range count {
			prefixes = append(prefixes, g.routes[i*len(g.routes)/count])
		}
	}
	return prefixes
}

// noteGroups remembers why each route last changed.
func (m *Manager) noteGroups(routes routeTable) {
	earlier := m.read()
	changes, moved := map[netip.Prefix]*api.WeightChange{}, false
	for _, g := range groupRoutes(routes) {
		if m.intent.Paths.Quarantine != nil {
			m.flaps.Group(portsOf(g.weights))
		}
		for _, prefix := range g.routes {
			changes[prefix] = earlier.routeChanges[prefix]
			if !maps.Equal(earlier.routes[prefix], g.weights) {
				changes[prefix], moved = m.explainRoute(earlier.routes[prefix], g.weights), true
			}
		}
	}
	m.publish(func(s *shown) { s.routes, s.routeChanges = routes, changes })
	if moved || len(changes) != len(earlier.routeChanges) {
		m.OnGroups()
	}
}

// explainRoute returns nil for a route that is seen for the first time.
func (m *Manager) explainRoute(before, after map[string]int) *api.WeightChange {
	if before == nil {
		return nil
	}
	only := func(hops, other map[string]int) []string {
		return slices.DeleteFunc(portsOf(hops), func(port string) bool { return other[port] > 0 })
	}
	change := &api.WeightChange{Time: time.Now(), Cause: causeRouting}
	switch left, joined := only(before, after), only(after, before); {
	case len(left) > 0:
		change.Reason = configdb.Brief(left) + " left the group"
	case len(joined) > 0:
		change.Reason = configdb.Brief(joined) + " joined the group"
	case m.intent.Paths.Local && time.Since(m.localChange.Time) < grace:
		*change = m.localChange
	default:
		change.Cause, change.Reason = causeNeighbour, "a neighbour advertised other bandwidths; its `show paths` says why"
	}
	return change
}

// Stranded returns the routes that have no way but through the given ports, and whether one of them lies within another route.
func Stranded(ctx context.Context, databases evidence.Databases, ports []string) (stranded []netip.Prefix, withinSubnet bool, err error) {
	routes, err := readRoutes(ctx, databases)
	for _, prefix := range slices.SortedFunc(maps.Keys(routes), netip.Prefix.Compare) {
		if !slices.ContainsFunc(portsOf(routes[prefix]), func(port string) bool { return !slices.Contains(ports, port) }) {
			stranded = append(stranded, prefix)
			for bits := 1; bits < prefix.Bits(); bits++ {
				withinSubnet = withinSubnet || routes[netip.PrefixFrom(prefix.Addr(), bits).Masked()] != nil
			}
		}
	}
	return stranded, withinSubnet, err
}
