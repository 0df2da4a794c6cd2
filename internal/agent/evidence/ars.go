package evidence

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
)

// Group is an ECMP group in ASIC_DB.
type Group struct {
	Ports []string
	// ARS is the attributes of its ARS object, or nil under plain ECMP.
	ARS configdb.Fields
}

// Within reports whether every port of the group passes a test.
func (g Group) Within(test func(port string) bool) bool {
	return len(g.Ports) > 0 && !slices.ContainsFunc(g.Ports, func(port string) bool { return !test(port) })
}

// Groups returns the ASIC's ECMP groups.
func (o Observer) Groups(ctx context.Context) ([]Group, error) {
	v := o.newView(ctx, Question{})
	err := v.settle(func() { v.ecmpGroups() })
	return v.groups, err
}

func (v *view) ecmpGroups() []Group {
	if v.groups != nil {
		return v.groups
	}
	names := map[string]string{}
	for name, id := range v.row(redisdb.Counters, "COUNTERS_PORT_NAME_MAP") {
		names[id] = name
	}
	ports := map[string][]string{}
	for _, member := range v.objects("NEXT_HOP_GROUP_MEMBER") {
		hop := v.object("NEXT_HOP", member["SAI_NEXT_HOP_GROUP_MEMBER_ATTR_NEXT_HOP_ID"])
		routed := v.object("ROUTER_INTERFACE", hop["SAI_NEXT_HOP_ATTR_ROUTER_INTERFACE_ID"])
		group := member["SAI_NEXT_HOP_GROUP_MEMBER_ATTR_NEXT_HOP_GROUP_ID"]
		ports[group] = append(ports[group], names[routed["SAI_ROUTER_INTERFACE_ATTR_PORT_ID"]])
	}
	v.groups = []Group{}
	for id, group := range v.objects("NEXT_HOP_GROUP") {
		v.groups = append(v.groups, Group{ports[id], v.object("ARS", group["SAI_NEXT_HOP_GROUP_ATTR_ARS_OBJECT_ID"])})
	}
	return v.groups
}

// groupsGone looks for the effect of allowing one path per route.
func (v *view) groupsGone() *Finding {
	for _, group := range v.ecmpGroups() {
		if group.Within(func(port string) bool { return v.Config.Has(configdb.NeighborKey(port)) }) {
			return contradicted("ASIC_DB still has an ECMP group on %s", configdb.Brief(group.Ports))
		}
	}
	return nil
}

func (v *view) arsProfile(c configdb.Change) *Finding {
	if finding := v.presence(c, redisdb.State, "ARS_PROFILE_TABLE|"+configdb.Part(c.Key, 1)); finding != nil || c.New == nil {
		return finding
	}
	profile := v.object("ARS_PROFILE", v.theSwitch()["SAI_SWITCH_ATTR_ARS_PROFILE"])
	if profile == nil {
		return contradicted("the switch has no ARS profile in ASIC_DB")
	}
	return cmp.Or(
		ifSettable(profile, "SAI_ARS_PROFILE_ATTR_ALGO", "SAI_ARS_PROFILE_ALGO_"+strings.ToUpper(cmp.Or(c.New["algorithm"], "ewma"))),
		ifSettable(profile, "SAI_ARS_PROFILE_ATTR_ENABLE_IPV4", c.New["ipv4_enable"]))
}

// ifSettable compares an attribute that arsorch passes over where the ASIC lacks it.
func ifSettable(object configdb.Fields, attribute, wanted string) *Finding {
	if wanted != "" && object[attribute] == "" {
		return unknown("ASIC_DB does not show %s", attribute)
	}
	return differs(object, attribute, wanted)
}

func (v *view) arsPort(c configdb.Change) *Finding {
	name := configdb.Part(c.Key, 1)
	port := v.object("PORT", v.id("PORT", name))
	switch enabled := port["SAI_PORT_ATTR_ARS_ENABLE"] == "true"; {
	case port == nil:
		return unnamed("PORT", name)
	case enabled != (c.New != nil):
		return contradicted("ASIC_DB has SAI_PORT_ATTR_ARS_ENABLE %t", enabled)
	case c.New == nil || !v.Settled:
		return nil
	}
	return worst(ifSettable(port, "SAI_PORT_ATTR_ARS_PORT_LOAD_SCALING_FACTOR", c.New["scaling_factor"]), v.arsGroups(name, c.New["ars_obj_name"]))
}

// arsGroups looks for an ARS object on the ECMP groups that a port is in.
func (v *view) arsGroups(name, object string) *Finding {
	wanted := v.Config["ARS_OBJECT|"+object]
	finding := unknown("no ECMP group uses the port yet")
	for _, group := range v.ecmpGroups() {
		// orchagent balances a group only if all of its ports name the same object.
		if !slices.Contains(group.Ports, name) || !group.Within(func(port string) bool { return v.Config["ARS_INTERFACE|"+port]["ars_obj_name"] == object }) {
			continue
		}
		if group.ARS == nil {
			finding = contradicted("the ECMP group on %s has no ARS object, so it is hashed", configdb.Brief(group.Ports))
			finding.Contradicted = v.Config.Has(configdb.NeighborKey(name)) // others' groups are not reinstalled
			return finding
		}
		mode := "SAI_ARS_MODE_" + strings.ToUpper(strings.Replace(wanted["assign_mode"], "per_flowlet", "flowlet", 1))
		finding = differs(group.ARS, "SAI_ARS_ATTR_MODE", mode)
		if wanted["assign_mode"] == "per_flowlet_quality" {
			finding = cmp.Or(finding, differs(group.ARS, "SAI_ARS_ATTR_IDLE_TIME", wanted["flowlet_idle_time"]))
		}
		if finding != nil {
			break
		}
	}
	return finding
}
