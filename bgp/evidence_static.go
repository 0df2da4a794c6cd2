package bgp

import (
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/frr"
)

// checkStaticRoute never contradicts: a route whose next hop is down, or that a better one hides, is rightly absent.
func checkStaticRoute(v *evidence.View, c configdb.Change) *evidence.Finding {
	prefix := configdb.Part(c.Key, 2)
	if c.New == nil && !v.Settled && v.Routes()[prefix] != nil {
		// A route that is still there when bgp restarts stays for good.
		return &evidence.Finding{Reason: "ASIC_DB still has the route", Awaited: true}
	}
	if c.New == nil || !v.Settled {
		return nil
	}
	installed := v.Row(configdb.ApplDB, "ROUTE_TABLE:"+strings.TrimSuffix(prefix, "/32"))
	hops, distances := strings.Split(c.New["nexthop"], ","), strings.Split(c.New["distance"], ",")
	inUse := slices.ContainsFunc(strings.Split(installed["nexthop"], ","), func(hop string) bool { return slices.Contains(hops, hop) })
	if c.New["blackhole"] == "true" {
		hops, inUse = []string{"blackhole"}, installed["blackhole"] == "true"
	}
	if !inUse || v.Routes()[prefix] == nil {
		return v.UnlessStopped(evidence.Unknown("ASIC_DB does not have the route; its next hop may be down"), frr.Zebra, frr.Staticd)
	}
	running, finding := v.FRRConfig(false)
	if finding != nil {
		return finding
	}
	for i, hop := range hops {
		line := "ip route " + prefix + " " + hop
		if Mode(v.Config) == Bgpcfgd {
			line += " tag 2" // bgpcfgd's mark of a route that is not advertised
		}
		if i < len(distances) && distances[i] != "0" && distances[i] != "1" { // 0 leaves FRR's default of 1
			line += " " + distances[i]
		}
		if !running[frr.Line{Text: line}] {
			return v.UnlessStopped(evidence.Unknown("FRR's configuration lacks %q", line), frr.Staticd)
		}
	}
	return nil
}
