package evidence

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"ucentral-agent/configdb"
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
func (o Observer) Groups(ctx context.Context) (groups []Group, err error) {
	v := o.newView(ctx, Question{})
	err = v.settle(func() { groups = v.Groups() })
	return groups, err
}

// Groups returns the ASIC's ECMP groups.
func (v *View) Groups() []Group { return Once(v, "ECMP groups", v.readGroups) }

// hopPorts returns the port of each next hop, and the ports of each group of them, by object id. A next hop on a VLAN or a LAG has the port "".
func (v *View) hopPorts() map[string][]string {
	names := map[string]string{}
	for name, id := range v.Row(configdb.CountersDB, "COUNTERS_PORT_NAME_MAP") {
		names[id] = name
	}
	ports := map[string][]string{}
	for id, hop := range v.Objects("NEXT_HOP") {
		routed := v.Object("ROUTER_INTERFACE", hop["SAI_NEXT_HOP_ATTR_ROUTER_INTERFACE_ID"])
		ports[id] = []string{names[routed["SAI_ROUTER_INTERFACE_ATTR_PORT_ID"]]}
	}
	for _, member := range v.Objects("NEXT_HOP_GROUP_MEMBER") {
		group := member["SAI_NEXT_HOP_GROUP_MEMBER_ATTR_NEXT_HOP_GROUP_ID"]
		ports[group] = append(ports[group], ports[member["SAI_NEXT_HOP_GROUP_MEMBER_ATTR_NEXT_HOP_ID"]]...)
	}
	return ports
}

func (v *View) readGroups() []Group {
	ports := v.hopPorts()
	groups := []Group{}
	for id, group := range v.Objects("NEXT_HOP_GROUP") {
		groups = append(groups, Group{ports[id], v.Object("ARS", group["SAI_NEXT_HOP_GROUP_ATTR_ARS_OBJECT_ID"])})
	}
	return groups
}

// Switch returns the attributes of the ASIC as a whole.
func (v *View) Switch() configdb.Fields {
	for _, attributes := range v.Objects("SWITCH") {
		return attributes
	}
	return nil
}

// LinkID returns the object id of a port or a LAG.
func (v *View) LinkID(name string) string {
	if strings.HasPrefix(name, configdb.LAGPrefix) {
		return v.ID("LAG", name)
	}
	return v.ID("PORT", name)
}

// RouterInterfaces returns the ASIC's router interfaces, by the id of their port, LAG or VLAN.
func (v *View) RouterInterfaces() configdb.DB {
	return Once(v, "router interfaces", func() configdb.DB {
		all := configdb.DB{}
		for _, routed := range v.Objects("ROUTER_INTERFACE") {
			under := cmp.Or(routed["SAI_ROUTER_INTERFACE_ATTR_PORT_ID"], routed["SAI_ROUTER_INTERFACE_ATTR_VLAN_ID"])
			if under != "" && routed["SAI_ROUTER_INTERFACE_ATTR_TYPE"] != "SAI_ROUTER_INTERFACE_TYPE_SUB_PORT" {
				all[under] = routed
			}
		}
		return all
	})
}
