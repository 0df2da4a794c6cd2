package collect

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/telemetry"
)

// A fabric has a route for each rail and loopback, which makes some thousands. A full Internet table is sampled.
const (
	maxRouteKeys  = 1 << 15
	maxECMPGroups = 512
	routeChunk    = 512
)

// readRouting groups the routes of APPL_DB by their next hops (sonic-swss, fpmsyncd/routesync.cpp).
func (c *Collector) readRouting(ctx context.Context) error {
	const table = "ROUTE_TABLE:"
	var prefixes []string
	complete, err := c.reader.Keys(ctx, configdb.ApplDB, table+"*", maxRouteKeys, func(key []byte) {
		prefixes = append(prefixes, strings.TrimPrefix(string(key), table))
	})
	if err != nil {
		return err
	}
	slices.Sort(prefixes)
	routing, index := telemetry.Routing{Truncated: !complete}, map[[3]string]int{}
	for chunk := range slices.Chunk(slices.Compact(prefixes), routeChunk) {
		routes, err := c.readNextHops(ctx, table, chunk)
		if err != nil {
			return err
		}
		for i, r := range routes {
			if !strings.Contains(r.raw("ifname"), ",") {
				continue
			}
			key := [3]string{r.raw("ifname"), r.raw("nexthop"), r.raw("weight")}
			if _, known := index[key]; !known {
				if len(index) == maxECMPGroups {
					routing.Truncated = true
					continue
				}
				index[key] = len(routing.Groups)
				routing.Groups = append(routing.Groups, telemetry.ECMPGroup{Members: nextHops(r), Example: chunk[i]})
			}
			routing.Groups[index[key]].Routes++
		}
	}
	c.working.Routing = routing
	return nil
}

// readNextHops returns each route's own row, or that of the group which it names.
func (c *Collector) readNextHops(ctx context.Context, table string, prefixes []string) ([]row, error) {
	routes, err := readRows(ctx, c.reader, configdb.ApplDB, table, prefixes, "ifname", "nexthop", "weight", "nexthop_group")
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(routes))
	for i, r := range routes {
		ids[i] = r.text("nexthop_group")
	}
	shared, err := readRows(ctx, c.reader, configdb.ApplDB, "NEXTHOP_GROUP_TABLE:", ids, "ifname", "nexthop", "weight")
	for i, r := range shared {
		if r.exists() {
			routes[i] = r
		}
	}
	return routes, err
}

func nextHops(r row) []telemetry.NextHop {
	addresses, weights := r.list("nexthop"), r.list("weight")
	var hops []telemetry.NextHop
	for i, name := range r.list("ifname") {
		hop := telemetry.NextHop{Interface: name, Weight: 1}
		if i < len(addresses) {
			hop.Address = addresses[i]
		}
		if i < len(weights) {
			if weight, err := strconv.Atoi(weights[i]); err == nil && weight > 0 {
				hop.Weight = weight
			}
		}
		hops = append(hops, hop)
	}
	slices.SortFunc(hops, func(a, b telemetry.NextHop) int {
		return cmp.Or(naturalOrder(a.Interface, b.Interface), cmp.Compare(a.Address, b.Address))
	})
	return hops
}
