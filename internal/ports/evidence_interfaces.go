package ports

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
)

// vlanID returns the object id of a VLAN such as Vlan101, or "".
func vlanID(v *evidence.View, name string) string {
	return evidence.Once(v, "VLANs by name", func() map[string]string {
		ids := map[string]string{}
		for id, vlan := range v.Objects("VLAN") {
			ids["Vlan"+vlan["SAI_VLAN_ATTR_VLAN_ID"]] = id
		}
		return ids
	})[name]
}

func checkVLAN(v *evidence.View, c configdb.Change) *evidence.Finding {
	if finding := v.Presence(c, configdb.StateDB, evidence.StateKey(c.Key)); finding != nil || c.New == nil {
		return finding
	}
	id := vlanID(v, configdb.Part(c.Key, 1))
	if id == "" {
		return evidence.Contradicted("ASIC_DB does not have the VLAN")
	}
	mtu := cmp.Or(c.New["mtu"], strconv.Itoa(configdb.DefaultMTU))
	switch routed := v.RouterInterfaces()[id]; {
	case !c.Differs("mtu"):
		return nil
	case routed != nil:
		return evidence.Differs(routed, "SAI_ROUTER_INTERFACE_ATTR_MTU", mtu)
	}
	return v.Applied(evidence.ApplKey(c.Key), "mtu", mtu)
}

// checkVLANMember also waits for the ASIC when a member goes: only then can the port take another role.
func checkVLANMember(v *evidence.View, c configdb.Change) *evidence.Finding {
	if finding := v.Presence(c, configdb.StateDB, evidence.StateKey(c.Key)); finding != nil {
		return finding
	}
	members := evidence.Once(v, "members by VLAN and link", func() map[[2]string]configdb.Fields {
		members := map[[2]string]configdb.Fields{}
		for _, member := range v.Objects("VLAN_MEMBER") {
			link := v.Objects("BRIDGE_PORT")[member["SAI_VLAN_MEMBER_ATTR_BRIDGE_PORT_ID"]]["SAI_BRIDGE_PORT_ATTR_PORT_ID"]
			members[[2]string{member["SAI_VLAN_MEMBER_ATTR_VLAN_ID"], link}] = member
		}
		return members
	})
	link := v.LinkID(configdb.Part(c.Key, 2))
	switch member := members[[2]string{vlanID(v, configdb.Part(c.Key, 1)), link}]; {
	case link == "":
		return evidence.UnknownIf(c.New != nil, "COUNTERS_DB does not name the member, so it cannot be found in ASIC_DB")
	case c.New == nil && member != nil:
		return evidence.Contradicted("ASIC_DB still has the VLAN member")
	case c.New == nil:
		return nil
	case member == nil:
		return evidence.Contradicted("ASIC_DB does not have the VLAN member")
	case v.Objects("BRIDGE_PORT")[member["SAI_VLAN_MEMBER_ATTR_BRIDGE_PORT_ID"]]["SAI_BRIDGE_PORT_ATTR_ADMIN_STATE"] == "false":
		// orchagent shuts a bridge port to remove it, which fails while learned addresses use it. The next member then gets it as it is.
		return evidence.Contradicted("its bridge port is shut in ASIC_DB").Needing(evidence.Remake)
	default:
		mode := strings.ToUpper(cmp.Or(c.New["tagging_mode"], "untagged"))
		return evidence.Differs(member, "SAI_VLAN_MEMBER_ATTR_VLAN_TAGGING_MODE", "SAI_VLAN_TAGGING_MODE_"+mode)
	}
}

func checkRouterInterface(v *evidence.View, c configdb.Change) *evidence.Finding {
	table, rest, _ := strings.Cut(c.Key, "|")
	name, address, isAddress := strings.Cut(rest, "|")
	finding := v.Presence(c, configdb.StateDB, "INTERFACE_TABLE|"+rest)
	switch {
	case finding != nil || (isAddress && c.New == nil):
		return finding
	case isAddress:
		return ownAddress(v, address)
	case table != "LOOPBACK_INTERFACE": // which has no object in the ASIC
		finding = routedInASIC(v, name, c.New != nil)
	}
	if c.New == nil {
		return finding
	}
	if vrf := v.Row(configdb.StateDB, "INTERFACE_TABLE|"+name)["vrf"]; c.Differs("vrf_name") && vrf != c.New["vrf_name"] {
		return evidence.Contradicted("STATE_DB has it in the VRF %q, not %q", vrf, c.New["vrf_name"])
	}
	return evidence.Worst(finding, v.Applied("INTF_TABLE:"+name, "ipv6_use_link_local_only", c.New["ipv6_use_link_local_only"]))
}

func routedInASIC(v *evidence.View, name string, wanted bool) *evidence.Finding {
	var id string
	if strings.HasPrefix(name, "Vlan") {
		id = vlanID(v, name)
	} else {
		id = v.LinkID(name)
	}
	switch found := v.RouterInterfaces().Has(id); {
	case id == "":
		return evidence.UnknownIf(wanted, name+" cannot be found in ASIC_DB")
	case wanted && !found:
		return evidence.Contradicted("ASIC_DB has no router interface on it")
	case !wanted && found:
		// intfmgrd deletes the link-local neighbours that it knows of. One that zebra or neighsyncd adds just then holds the interface for good.
		return evidence.Contradicted("ASIC_DB still has a router interface on it").Needing(evidence.ForgetNeighbours)
	}
	return nil
}

// ownAddress looks for the route by which the ASIC hands the switch the packets for one of its addresses.
func ownAddress(v *evidence.View, text string) *evidence.Finding {
	address, err := netip.ParsePrefix(text)
	if err != nil || !v.Settled {
		return nil
	}
	if host := netip.PrefixFrom(address.Addr(), address.Addr().BitLen()); v.Routes()[host.String()] == nil {
		return evidence.Contradicted("ASIC_DB has no route to %s", host)
	}
	return nil
}

func checkSnooping(v *evidence.View, c configdb.Change) *evidence.Finding {
	return evidence.UnknownIf(c.New != nil, "no public table shows that the ASIC snoops")
}
