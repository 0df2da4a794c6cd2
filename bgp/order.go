package bgp

import (
	"maps"
	"slices"

	"ucentral-agent/configdb"
)

const routeMapDelay = "route_map_process_delay"

const noVNI = "0"

// unbindVNIs begins the plan by taking its VNI from each VRF that is to get another, or whose rows go, and returns
// the changes that remain. vrfmgrd ignores a change from one VNI to another, and FRR deletes no instance that has one.
func unbindVNIs(live, target configdb.DB, changes []configdb.Change) (first, rest []configdb.Change) {
	going, concerned := map[string]bool{}, false
	for _, c := range changes {
		switch table := configdb.Table(c.Key); {
		case c.Old == nil:
		case table == "VXLAN_TUNNEL_MAP" && c.New == nil:
			going[c.Old["vni"]], concerned = true, true
		case table == "BGP_GLOBALS" && c.New == nil, table == "VRF" && (c.New == nil || c.Differs("vni")):
			going["VRF|"+configdb.Part(c.Key, 1)], concerned = true, true
		}
	}
	if !concerned {
		return nil, changes
	}
	for _, key := range live.Keys("VRF") {
		row := live[key]
		if vni := row["vni"]; vni == "" || vni == noVNI || (!going[key] && !going[vni]) {
			continue
		}
		unbound := row.With(configdb.Fields{"vni": noVNI}, nil)
		first = append(first, configdb.Change{Key: key, Old: row, New: unbound})
		changes = slices.DeleteFunc(slices.Clone(changes), func(c configdb.Change) bool { return c.Key == key })
		if !maps.Equal(unbound, target[key]) {
			changes = append(changes, configdb.Change{Key: key, Old: unbound, New: target[key]})
		}
	}
	return first, changes
}

// resetRouteMapDelay begins the plan where the BGP instance goes. The delay is global to bgpd, and would outlast it.
func resetRouteMapDelay(_, _ configdb.DB, changes []configdb.Change) (first, rest []configdb.Change) {
	i := slices.IndexFunc(changes, func(c configdb.Change) bool {
		return c.Key == configdb.BGPGlobals && c.New == nil && c.Old[routeMapDelay] != ""
	})
	if i < 0 {
		return nil, changes
	}
	rest = slices.Clone(changes)
	rest[i].Old = changes[i].Old.With(nil, []string{routeMapDelay})
	return []configdb.Change{{Key: configdb.BGPGlobals, Old: changes[i].Old, New: rest[i].Old}}, rest
}

// remakeRedistribution is needed because it leaves FRR with the instance, though the model has no reference.
func remakeRedistribution(live configdb.DB, c configdb.Change, remade bool) []string {
	if !remade || c.Key != configdb.BGPGlobals {
		return nil
	}
	return live.Keys("ROUTE_REDISTRIBUTE")
}
