package agent

import (
	"context"
	"slices"

	"ucentral-agent/internal/bgp/frr"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
)

// unresolvedPorts returns the agent's BGP ports that orchagent leaves out of its routes for want of their next hop.
func (a *Agent) unresolvedPorts(ctx context.Context) ([]string, error) {
	resolveKey := func(port string) string { return "NEIGH_RESOLVE_TABLE:" + port + ":" + frr.UnnumberedHop }
	var ports, keys []string
	for _, rule := range a.now().state.Intent.Translation.Rules {
		for i := 0; rule.Set["peer_group_name"] != "" && i < len(rule.Keys); i++ {
			port := configdb.PortOf(rule.Keys[i])
			ports, keys = append(ports, port), append(keys, resolveKey(port))
		}
	}
	if ports == nil {
		return nil, nil
	}
	waiting, err := a.redis.Rows(ctx, redisdb.Appl, keys)
	return slices.DeleteFunc(ports, func(port string) bool { return !waiting.Has(resolveKey(port)) }), err
}

// restoreHops gives each unresolved port its next hop again.
func (a *Agent) restoreHops(ctx context.Context) error {
	ports, err := a.unresolvedPorts(ctx)
	for _, port := range ports {
		if frr.RestoreHop(port) == nil { // otherwise the link is down, or status tells
			a.tell(severityInfo, "restored the next hop of %s, which zebra had lost", port)
		}
	}
	return err
}
