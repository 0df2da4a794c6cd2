package configdb

import (
	"maps"
	"slices"
)

const noVNI = "0"

// unbindVNIs begins the plan by taking its VNI from each VRF that is to get another, or whose rows go, and returns
// the changes that remain. vrfmgrd ignores a change from one VNI to another, and FRR deletes no instance that has one.
func (p *Plan) unbindVNIs(target DB, changes []Change) []Change {
	going, concerned := map[string]bool{}, false
	for _, c := range changes {
		switch table := Table(c.Key); {
		case c.Old == nil:
		case table == "VXLAN_TUNNEL_MAP" && c.New == nil:
			going[c.Old["vni"]], concerned = true, true
		case table == "BGP_GLOBALS" && c.New == nil, table == "VRF" && (c.New == nil || c.Differs("vni")):
			going["VRF|"+Part(c.Key, 1)], concerned = true, true
		}
	}
	if !concerned {
		return changes
	}
	var first []Change
	for _, key := range p.live.Keys("VRF") {
		row := p.live[key]
		if vni := row["vni"]; vni == "" || vni == noVNI || (!going[key] && !going[vni]) {
			continue
		}
		unbound := row.with(Fields{"vni": noVNI}, nil)
		first = append(first, Change{key, row, unbound})
		changes = slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return c.Key == key })
		if !maps.Equal(unbound, target[key]) {
			changes = append(changes, Change{key, unbound, target[key]})
		}
	}
	p.addStage(first)
	return changes
}
