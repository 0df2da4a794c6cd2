package evidence

import (
	"cmp"
	"strconv"
	"strings"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
)

// vlanID returns the object id of a VLAN such as Vlan101, or "".
func (v *view) vlanID(name string) string {
	if v.vlanIDs == nil {
		v.vlanIDs = map[string]string{}
		for id, vlan := range v.objects("VLAN") {
			v.vlanIDs["Vlan"+vlan["SAI_VLAN_ATTR_VLAN_ID"]] = id
		}
	}
	return v.vlanIDs[name]
}

// routerInterfaces returns the ASIC's router interfaces, by the id of their port, LAG or VLAN.
func (v *view) routerInterfaces() configdb.DB {
	if v.routed == nil {
		v.routed = configdb.DB{}
		for _, routed := range v.objects("ROUTER_INTERFACE") {
			under := cmp.Or(routed["SAI_ROUTER_INTERFACE_ATTR_PORT_ID"], routed["SAI_ROUTER_INTERFACE_ATTR_VLAN_ID"])
			if under != "" && routed["SAI_ROUTER_INTERFACE_ATTR_TYPE"] != "SAI_ROUTER_INTERFACE_TYPE_SUB_PORT" {
				v.routed[under] = routed
			}
		}
	}
	return v.routed
}

func (v *view) vlan(c configdb.Change) *Finding {
	if finding := v.presence(c, redisdb.State, stateKey(c.Key)); finding != nil || c.New == nil {
		return finding
	}
	id := v.vlanID(configdb.Part(c.Key, 1))
	if id == "" {
		return contradicted("ASIC_DB does not have the VLAN")
	}
	mtu := cmp.Or(c.New["mtu"], strconv.Itoa(configdb.DefaultMTU))
	switch routed := v.routerInterfaces()[id]; {
	case !c.Differs("mtu"):
		return nil
	case routed != nil:
		return differs(routed, "SAI_ROUTER_INTERFACE_ATTR_MTU", mtu)
	}
	return v.applied(applKey(c.Key), "mtu", mtu)
}

// vlanMember also waits for the ASIC when a member goes: only then can the port take another role.
func (v *view) vlanMember(c configdb.Change) *Finding {
	if finding := v.presence(c, redisdb.State, stateKey(c.Key)); finding != nil {
		return finding
	}
	if v.members == nil {
		v.members = map[[2]string]configdb.Fields{}
		for _, member := range v.objects("VLAN_MEMBER") {
			link := v.objects("BRIDGE_PORT")[member["SAI_VLAN_MEMBER_ATTR_BRIDGE_PORT_ID"]]["SAI_BRIDGE_PORT_ATTR_PORT_ID"]
			v.members[[2]string{member["SAI_VLAN_MEMBER_ATTR_VLAN_ID"], link}] = member
		}
	}
	link := v.linkID(configdb.Part(c.Key, 2))
	switch member := v.members[[2]string{v.vlanID(configdb.Part(c.Key, 1)), link}]; {
	case link == "":
		return unknownIf(c.New != nil, "COUNTERS_DB does not name the member, so it cannot be found in ASIC_DB")
	case c.New == nil && member != nil:
		return contradicted("ASIC_DB still has the VLAN member")
	case c.New == nil:
		return nil
	case member == nil:
		return contradicted("ASIC_DB does not have the VLAN member")
	default:
		mode := strings.ToUpper(cmp.Or(c.New["tagging_mode"], "untagged"))
		return differs(member, "SAI_VLAN_MEMBER_ATTR_VLAN_TAGGING_MODE", "SAI_VLAN_TAGGING_MODE_"+mode)
	}
}

func (v *view) routerInterface(c configdb.Change) *Finding {
	table, rest, _ := strings.Cut(c.Key, "|")
	name, address, isAddress := strings.Cut(rest, "|")
	finding := v.presence(c, redisdb.State, "INTERFACE_TABLE|"+rest)
	switch {
	case finding != nil || (isAddress && c.New == nil):
		return finding
	case isAddress:
		return v.ownAddress(address)
	case table != "LOOPBACK_INTERFACE": // which has no object in the ASIC
		finding = v.routedInASIC(name, c.New != nil)
	}
	if c.New == nil {
		return finding
	}
	if vrf := v.row(redisdb.State, "INTERFACE_TABLE|"+name)["vrf"]; c.Differs("vrf_name") && vrf != c.New["vrf_name"] {
		return contradicted("STATE_DB has it in the VRF %q, not %q", vrf, c.New["vrf_name"])
	}
	return worst(finding, v.applied("INTF_TABLE:"+name, "ipv6_use_link_local_only", c.New["ipv6_use_link_local_only"]))
}

func (v *view) routedInASIC(name string, wanted bool) *Finding {
	var id string
	if strings.HasPrefix(name, "Vlan") {
		id = v.vlanID(name)
	} else {
		id = v.linkID(name)
	}
	switch found := v.routerInterfaces().Has(id); {
	case id == "":
		return unknownIf(wanted, name+" cannot be found in ASIC_DB")
	case wanted && !found:
		return contradicted("ASIC_DB has no router interface on it")
	case !wanted && found:
		return contradicted("ASIC_DB still has a router interface on it")
	}
	return nil
}
