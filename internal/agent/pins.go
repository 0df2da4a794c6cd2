package agent

import (
	"context"
	"maps"
	"slices"
	"strings"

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
		neighbours, err = a.redis.Matching(ctx, redisdb.Appl, "NEIGH_TABLE:Ethernet*:fe80:*")
	}
	for _, key := range slices.Sorted(maps.Keys(neighbours)) {
		if port, address, _ := strings.Cut(strings.TrimPrefix(key, "NEIGH_TABLE:"), ":"); sought[port] {
			hops[port] = address
		}
	}
	return hops, err
}
