package ports

import (
	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
)

// checkLAG does not hold a LAG that is down against a push: that is up to the other end.
func checkLAG(v *evidence.View, c configdb.Change) *evidence.Finding {
	name := configdb.Part(c.Key, 1)
	applied := v.Row(configdb.ApplDB, "LAG_TABLE:"+name)
	switch finding := v.Presence(c, configdb.StateDB, "LAG_TABLE|"+name); {
	case finding != nil || c.New == nil:
		return finding
	case c.New["mtu"] != "" && applied["mtu"] != c.New["mtu"]:
		return evidence.Contradicted("APPL_DB has mtu %q, not %q", applied["mtu"], c.New["mtu"])
	case c.New["admin_status"] != "" && applied["admin_status"] != c.New["admin_status"]:
		return evidence.Contradicted("APPL_DB has admin_status %q, not %q", applied["admin_status"], c.New["admin_status"])
	case c.New["admin_status"] == "up" && applied["oper_status"] != "up":
		return evidence.Unknown("it is down: too few members have a link and an LACP partner")
	}
	return nil
}

func checkLAGMember(v *evidence.View, c configdb.Change) *evidence.Finding {
	lag, port := configdb.Part(c.Key, 1), configdb.Part(c.Key, 2)
	key := "LAG_MEMBER_TABLE:" + lag + ":" + port
	if finding := v.Presence(c, configdb.ApplDB, key); finding != nil {
		return finding
	}
	id, inASIC := v.ID("PORT", port), false
	for _, member := range v.Objects("LAG_MEMBER") {
		inASIC = inASIC || (member["SAI_LAG_MEMBER_ATTR_PORT_ID"] == id && member["SAI_LAG_MEMBER_ATTR_LAG_ID"] == v.LinkID(lag))
	}
	switch {
	case c.New == nil && inASIC: // the port can take another role only once orchagent has taken it out as well
		return evidence.Contradicted("ASIC_DB still has the LAG member")
	case c.New == nil || v.Config["PORTCHANNEL|"+lag]["admin_status"] != "up":
		return nil
	case v.Row(configdb.ApplDB, key)["status"] != "enabled":
		return evidence.Unknown("LACP has not selected it, so it carries nothing")
	case id == "" || v.LinkID(lag) == "":
		return evidence.Unnamed("LAG", lag)
	case !inASIC:
		return evidence.Contradicted("ASIC_DB does not have the LAG member")
	}
	return nil
}

func checkMCLAG(v *evidence.View, c configdb.Change) *evidence.Finding {
	if c.New != nil && v.Row(configdb.StateDB, "MCLAG_TABLE|"+configdb.Part(c.Key, 1))["oper_status"] != "up" {
		return evidence.Unknown("iccpd has no session with %s", c.New["peer_ip"])
	}
	return nil
}
