package evidence

import (
	"cmp"
	"strconv"
	"strings"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
)

// frameOverhead is what orchagent adds to a port's MTU: the Ethernet header, a VLAN tag and the FCS.
const frameOverhead = 22

func (v *view) port(c configdb.Change) *Finding {
	name := configdb.Part(c.Key, 1)
	applied := v.row(redisdb.Appl, "PORT_TABLE:"+name)
	asic := v.object("PORT", v.id("PORT", name))
	wanted := func(field string) bool { return c.Differs(field) && c.New[field] != "" }
	for _, field := range []string{"admin_status", "speed", "mtu"} {
		if wanted(field) && applied[field] != c.New[field] {
			return contradicted("APPL_DB has %s %q, not %q", field, applied[field], c.New[field])
		}
	}
	if asic == nil {
		return unnamed("PORT", name)
	}
	if up := c.New["admin_status"] == "up"; wanted("admin_status") && up != (asic["SAI_PORT_ATTR_ADMIN_STATE"] == "true") {
		return differs(asic, "SAI_PORT_ATTR_ADMIN_STATE", strconv.FormatBool(up))
	}
	// An attribute that was never set is absent, and a negotiated speed is not set at all.
	var speed, mtu *Finding
	if wanted("speed") && asic["SAI_PORT_ATTR_SPEED"] != "" && c.New["autoneg"] != "on" {
		speed = differs(asic, "SAI_PORT_ATTR_SPEED", c.New["speed"])
	}
	if size, _ := strconv.Atoi(c.New["mtu"]); wanted("mtu") && asic["SAI_PORT_ATTR_MTU"] != "" && c.New["macsec"] == "" {
		mtu = differs(asic, "SAI_PORT_ATTR_MTU", strconv.Itoa(size+frameOverhead))
	}
	var fec *Finding
	if mode := c.New["fec"]; wanted("fec") && mode != "auto" {
		if fec = differs(asic, "SAI_PORT_ATTR_FEC_MODE", "SAI_PORT_FEC_MODE_"+strings.ToUpper(mode)); asic["SAI_PORT_ATTR_FEC_MODE"] == "" {
			fec = unknown("ASIC_DB does not show the FEC mode")
		}
	}
	return cmp.Or(speed, mtu, fec)
}

func (v *view) vlan(c configdb.Change) *Finding {
	if finding := v.presence(c, redisdb.State, stateKey(c.Key)); finding != nil || c.New != nil || configdb.Table(c.Key) == "VLAN" {
		return finding
	}
	// The port can take another role only once orchagent has taken it out of the VLAN as well.
	vlan, port := strings.TrimPrefix(configdb.Part(c.Key, 1), "Vlan"), v.linkID(configdb.Part(c.Key, 2))
	for _, member := range v.objects("VLAN_MEMBER") {
		if port != "" && v.objects("BRIDGE_PORT")[member["SAI_VLAN_MEMBER_ATTR_BRIDGE_PORT_ID"]]["SAI_BRIDGE_PORT_ATTR_PORT_ID"] == port &&
			v.objects("VLAN")[member["SAI_VLAN_MEMBER_ATTR_VLAN_ID"]]["SAI_VLAN_ATTR_VLAN_ID"] == vlan {
			return contradicted("ASIC_DB still has the VLAN member")
		}
	}
	return nil
}

func (v *view) routerInterface(c configdb.Change) *Finding {
	table, rest, _ := strings.Cut(c.Key, "|")
	if finding := v.presence(c, redisdb.State, "INTERFACE_TABLE|"+rest); finding != nil || (table != "INTERFACE" && table != "PORTCHANNEL_INTERFACE") || strings.Contains(rest, "|") {
		return finding
	}
	port, found := v.linkID(rest), false
	if port == "" && table != "INTERFACE" {
		return nil // the LAG has gone as well
	} else if port == "" {
		return unnamed("PORT", rest)
	}
	for _, routed := range v.objects("ROUTER_INTERFACE") {
		found = found || (routed["SAI_ROUTER_INTERFACE_ATTR_PORT_ID"] == port && routed["SAI_ROUTER_INTERFACE_ATTR_TYPE"] != "SAI_ROUTER_INTERFACE_TYPE_SUB_PORT")
	}
	switch {
	case c.New != nil && !found:
		return contradicted("ASIC_DB has no router interface on the port")
	case c.New == nil && found:
		return contradicted("ASIC_DB still has a router interface on the port")
	}
	return nil
}
