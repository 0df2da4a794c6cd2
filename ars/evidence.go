package ars

import (
	"cmp"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
)

func checkProfile(v *evidence.View, c configdb.Change) *evidence.Finding {
	if finding := v.Presence(c, configdb.StateDB, "ARS_PROFILE_TABLE|"+configdb.Part(c.Key, 1)); finding != nil || c.New == nil {
		return finding
	}
	profile := v.Object("ARS_PROFILE", v.Switch()["SAI_SWITCH_ATTR_ARS_PROFILE"])
	if profile == nil {
		return evidence.Contradicted("the switch has no ARS profile in ASIC_DB")
	}
	return cmp.Or(
		ifSettable(profile, "SAI_ARS_PROFILE_ATTR_ALGO", "SAI_ARS_PROFILE_ALGO_"+strings.ToUpper(cmp.Or(c.New["algorithm"], "ewma"))),
		ifSettable(profile, "SAI_ARS_PROFILE_ATTR_ENABLE_IPV4", c.New["ipv4_enable"]))
}

// ifSettable compares an attribute that arsorch passes over where the ASIC lacks it.
func ifSettable(object configdb.Fields, attribute, wanted string) *evidence.Finding {
	if wanted != "" && object[attribute] == "" {
		return evidence.Unknown("ASIC_DB does not show %s", attribute)
	}
	return evidence.Differs(object, attribute, wanted)
}

func checkPort(v *evidence.View, c configdb.Change) *evidence.Finding {
	name := configdb.Part(c.Key, 1)
	port := v.Object("PORT", v.ID("PORT", name))
	switch enabled := port["SAI_PORT_ATTR_ARS_ENABLE"] == "true"; {
	case port == nil:
		return evidence.Unnamed("PORT", name)
	case enabled != (c.New != nil):
		return evidence.Contradicted("ASIC_DB has SAI_PORT_ATTR_ARS_ENABLE %t", enabled)
	case c.New == nil || !v.Settled:
		return nil
	}
	return evidence.Worst(ifSettable(port, "SAI_PORT_ATTR_ARS_PORT_LOAD_SCALING_FACTOR", c.New["scaling_factor"]), arsGroups(v, name, c.New["ars_obj_name"]))
}

// arsGroups looks for an ARS object on the ECMP groups that a port is in.
func arsGroups(v *evidence.View, name, object string) *evidence.Finding {
	wanted := v.Config["ARS_OBJECT|"+object]
	finding := evidence.Unknown("no ECMP group uses the port yet")
	for _, group := range v.Groups() {
		// orchagent balances a group only if all of its ports name the same object.
		if !slices.Contains(group.Ports, name) || !group.Within(func(port string) bool { return v.Config["ARS_INTERFACE|"+port]["ars_obj_name"] == object }) {
			continue
		}
		if group.ARS == nil {
			finding = evidence.Contradicted("the ECMP group on %s has no ARS object, so it is hashed", configdb.Brief(group.Ports))
			finding.Contradicted = v.Config.Has(configdb.NeighborKey(name)) // others' groups are not reinstalled
			return finding
		}
		mode := "SAI_ARS_MODE_" + strings.ToUpper(strings.Replace(wanted["assign_mode"], "per_flowlet", "flowlet", 1))
		finding = evidence.Differs(group.ARS, "SAI_ARS_ATTR_MODE", mode)
		if wanted["assign_mode"] == "per_flowlet_quality" {
			finding = cmp.Or(finding, evidence.Differs(group.ARS, "SAI_ARS_ATTR_IDLE_TIME", wanted["flowlet_idle_time"]))
		}
		if finding != nil {
			break
		}
	}
	return finding
}
