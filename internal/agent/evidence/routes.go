package evidence

import (
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/internal/bgp"
	"ucentral-agent/internal/bgp/frr"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
)

// route is an IPv4 or IPv6 entry of the ASIC's table.
type route struct {
	router string // the virtual router's id
	target string // a next hop, a group of them, a router interface or the CPU's port
}

// routes returns the ASIC's routes, by prefix.
func (v *view) routes() map[string][]route {
	if v.routeIndex == nil {
		v.routeIndex = map[string][]route{}
		for key, attributes := range v.objects("ROUTE_ENTRY") {
			var entry struct{ Dest, VR string }
			if json.Unmarshal([]byte(key), &entry) == nil {
				v.routeIndex[entry.Dest] = append(v.routeIndex[entry.Dest], route{entry.VR, attributes["SAI_ROUTE_ENTRY_ATTR_NEXT_HOP_ID"]})
			}
		}
	}
	return v.routeIndex
}

// MissingRoutes returns a finding if BGP has chosen routes that the ASIC does not hold. Sessions prove nothing of that:
// zebra, fpmsyncd and orchagent lie between. The routes are counted, since listing them costs FRR seconds in a large fabric.
func (o Observer) MissingRoutes(ctx context.Context, config configdb.DB, received int) (*Finding, error) {
	chosen, err := frr.Client{Host: o.Host}.InstalledBGPRoutes(ctx)
	if err == nil && chosen == 0 && received > 0 {
		return unknown("BGP has received %d prefixes, and zebra has installed none", received), nil
	}
	if err != nil || chosen == 0 {
		return nil, err
	}
	v, held := o.newView(ctx, Question{Config: config}), 0
	err = v.settle(func() { held = v.countBGPRoutes() })
	if err != nil || held >= chosen {
		return nil, err
	}
	finding := unknown("BGP has chosen %d routes, and ASIC_DB has %d of them; see fpmsyncd and orchagent in the syslog", chosen, held)
	finding.Contradicted = held == 0 // a few can be on their way
	return finding, nil
}

// countBGPRoutes counts the default VRF's IPv4 routes that lead to a neighbour, and that are not static.
func (v *view) countBGPRoutes() (count int) {
	router := v.defaultRouter()
	hops, groups := v.objects("NEXT_HOP"), v.objects("NEXT_HOP_GROUP")
	for prefix, routes := range v.routes() {
		if strings.Contains(prefix, ":") || v.Config.Has("STATIC_ROUTE|default|"+prefix) || v.Config.Has("STATIC_ROUTE|"+prefix) {
			continue
		}
		if slices.ContainsFunc(routes, func(r route) bool { return r.router == router && (hops.Has(r.target) || groups.Has(r.target)) }) {
			count++
		}
	}
	return count
}

// defaultRouter returns the id of the default VRF, which is that of the ports with a session.
func (v *view) defaultRouter() string {
	for _, key := range v.Config.Keys("BGP_NEIGHBOR") {
		if port := configdb.PortOf(key); key == configdb.NeighborKey(port) {
			if routed := v.routerInterfaces()[v.id("PORT", port)]; routed != nil {
				return routed["SAI_ROUTER_INTERFACE_ATTR_VIRTUAL_ROUTER_ID"]
			}
		}
	}
	return ""
}

// ownAddress looks for the route by which the ASIC hands the switch the packets for one of its addresses.
func (v *view) ownAddress(text string) *Finding {
	address, err := netip.ParsePrefix(text)
	if err != nil || !v.Settled {
		return nil
	}
	if host := netip.PrefixFrom(address.Addr(), address.Addr().BitLen()); v.routes()[host.String()] == nil {
		return contradicted("ASIC_DB has no route to %s", host)
	}
	return nil
}

// staticRoute never contradicts: a route whose next hop is down, or that a better one hides, is rightly absent.
func (v *view) staticRoute(c configdb.Change) *Finding {
	prefix := configdb.Part(c.Key, 2)
	if c.New == nil && !v.Settled && v.routes()[prefix] != nil {
		// A route that is still there when bgp restarts stays for good.
		return &Finding{Reason: "ASIC_DB still has the route", Awaited: true}
	}
	if c.New == nil || !v.Settled {
		return nil
	}
	installed := v.row(redisdb.Appl, "ROUTE_TABLE:"+strings.TrimSuffix(prefix, "/32"))
	hops, distances := strings.Split(c.New["nexthop"], ","), strings.Split(c.New["distance"], ",")
	inUse := slices.ContainsFunc(strings.Split(installed["nexthop"], ","), func(hop string) bool { return slices.Contains(hops, hop) })
	if c.New["blackhole"] == "true" {
		hops, inUse = []string{"blackhole"}, installed["blackhole"] == "true"
	}
	if !inUse || v.routes()[prefix] == nil {
		return unknown("ASIC_DB does not have the route; its next hop may be down")
	}
	running, finding := v.frrConfig(false)
	if finding != nil {
		return unknown("%s", finding.Reason)
	}
	for i, hop := range hops {
		line := "ip route " + prefix + " " + hop
		if bgp.Mode(v.Config) == bgp.Bgpcfgd {
			line += " tag 2" // bgpcfgd's mark of a route that is not advertised
		}
		if i < len(distances) && distances[i] != "0" && distances[i] != "1" { // 0 leaves FRR's default of 1
			line += " " + distances[i]
		}
		if !running[frr.Line{Text: line}] {
			return unknown("FRR's configuration lacks %q", line)
		}
	}
	return nil
}
