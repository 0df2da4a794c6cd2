package ars

import (
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/feature"
)

// Tables describes the tables of the proposed ARS model.
var Tables = []feature.Table{
	{Kind: configdb.Kind{Name: "ARS_OBJECT"}, Check: evidence.ThroughUsers, Compared: "assign_mode flowlet_idle_time"},
	// The selector mode shows in which groups have an ARS object, which each interface's check compares.
	{
		Kind:  configdb.Kind{Name: "ARS_PROFILE", Links: map[string]string{"default_ars_object": "ARS_OBJECT|$v"}},
		Check: checkProfile, Compared: "algorithm ars_nhg_path_selector_mode ipv4_enable",
	},
	// orchagent crashes when an interface row is rewritten, and hangs when the profile goes before it.
	{
		Kind: configdb.Kind{
			Name: "ARS_INTERFACE", Parents: []string{"PORT|$1"}, Links: map[string]string{"ars_obj_name": "ARS_OBJECT|$v"},
			After: []string{"ARS_PROFILE"}, CreateOnly: []string{"*"}, Bracket: narrowRoutes,
		},
		Check: checkPort, Compared: "ars_obj_name scaling_factor",
	},
}

// narrowRoutes makes ARS take effect on ports whose session outlives the plan. A next-hop group gets ARS only when it is made.
// With one path per route no group is left, and they all come back with the full width, while every session stays up.
func narrowRoutes(p *configdb.Plan, target configdb.DB, changes []configdb.Change) (opening configdb.Change, inside []configdb.Change) {
	ownsWidth := slices.ContainsFunc(p.Rules, func(rule configdb.Rule) bool { return rule.Set[configdb.MaxPaths] != "" })
	rebinds := slices.ContainsFunc(changes, func(c configdb.Change) bool {
		port, isInterface := strings.CutPrefix(c.Key, "ARS_INTERFACE|")
		if !isInterface {
			return false
		}
		neighbor := configdb.NeighborKey(port)
		return p.Live.Has(neighbor) && target.Has(neighbor) && !p.Lifted.Has(neighbor)
	})
	if !ownsWidth || !rebinds {
		return opening, nil
	}
	wide := target[configdb.BGPFamily]
	opening = configdb.Change{Key: configdb.BGPFamily, Old: wide, New: wide.With(configdb.Fields{configdb.MaxPaths: "1"}, nil)}
	return opening, slices.DeleteFunc(slices.Clone(changes), func(c configdb.Change) bool { return !strings.HasPrefix(c.Key, "ARS_") })
}
