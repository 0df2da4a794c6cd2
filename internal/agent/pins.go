package agent

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"ucentral-agent/internal/bgp/frr"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
)

// nextHops returns the link-local neighbour on each of the uplinks that is up. One that is down
// is forgotten, which removes its pins: the ASIC would go on sending their traffic there.
func (a *Agent) nextHops(ctx context.Context, uplinks []string, known map[string]string) (map[string]string, error) {
	if len(uplinks) == 0 {
		return nil, nil
	}
	neighbourKey := func(port string) string { return "NEIGH_TABLE:" + port + ":" + known[port] }
	var keys []string
	for _, port := range uplinks {
		keys = append(keys, "PORT_TABLE:"+port, neighbourKey(port))
	}
	rows, err := a.redis.Rows(ctx, redisdb.Appl, keys)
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
		neighbours, err = a.redis.Matching(ctx, redisdb.Appl, "NEIGH_TABLE:Ethernet*")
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

// retryPins writes again each pin that came before its next hop, as after a boot. aclorch tries a rule only when it is written.
func (a *Agent) retryPins(ctx context.Context, live configdb.DB) error {
	if time.Since(a.watching.pinsWritten) < rewritePause {
		return nil
	}
	pins := map[string]configdb.Change{} // by key in STATE_DB
	for _, rule := range a.now().state.Intent.Translation.Rules {
		if hop := rule.Set["REDIRECT_ACTION"]; hop != "" && live[rule.Keys[0]]["REDIRECT_ACTION"] == hop {
			key := strings.Replace(rule.Keys[0], "ACL_RULE", "ACL_RULE_TABLE", 1)
			pins[key] = configdb.Change{Key: rule.Keys[0], Old: configdb.Fields{"REDIRECT_ACTION": ""}, New: configdb.Fields{"REDIRECT_ACTION": hop}}
		}
	}
	if len(pins) == 0 {
		return nil
	}
	states, err := a.redis.Rows(ctx, redisdb.State, slices.Collect(maps.Keys(pins)))
	maps.DeleteFunc(pins, func(key string, _ configdb.Change) bool { return states[key]["status"] != "Inactive" })
	if err != nil || len(pins) == 0 {
		return err
	}
	a.watching.pinsWritten = time.Now()
	return a.write(ctx, slices.Collect(maps.Values(pins)))
}
