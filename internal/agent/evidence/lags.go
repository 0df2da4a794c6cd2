package evidence

import (
	"strings"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
)

// linkID returns the object id of a port or a LAG.
func (v *view) linkID(name string) string {
	if strings.HasPrefix(name, configdb.LAGPrefix) {
		return v.id("LAG", name)
	}
	return v.id("PORT", name)
}

// lag does not hold a LAG that is down against a push: that is up to the other end.
func (v *view) lag(c configdb.Change) *Finding {
	name := configdb.Part(c.Key, 1)
	applied := v.row(redisdb.Appl, "LAG_TABLE:"+name)
	switch finding := v.presence(c, redisdb.State, "LAG_TABLE|"+name); {
	case finding != nil || c.New == nil:
		return finding
	case c.New["mtu"] != "" && applied["mtu"] != c.New["mtu"]:
		return contradicted("APPL_DB has mtu %q, not %q", applied["mtu"], c.New["mtu"])
	case c.New["admin_status"] != "" && applied["admin_status"] != c.New["admin_status"]:
		return contradicted("APPL_DB has admin_status %q, not %q", applied["admin_status"], c.New["admin_status"])
	case c.New["admin_status"] == "up" && applied["oper_status"] != "up":
		return unknown("it is down: too few members have a link and an LACP partner")
	}
	return nil
}

func (v *view) lagMember(c configdb.Change) *Finding {
	lag, port := configdb.Part(c.Key, 1), configdb.Part(c.Key, 2)
	key := "LAG_MEMBER_TABLE:" + lag + ":" + port
	if finding := v.presence(c, redisdb.Appl, key); finding != nil {
		return finding
	}
	id, inASIC := v.id("PORT", port), false
	for _, member := range v.objects("LAG_MEMBER") {
		inASIC = inASIC || (member["SAI_LAG_MEMBER_ATTR_PORT_ID"] == id && member["SAI_LAG_MEMBER_ATTR_LAG_ID"] == v.linkID(lag))
	}
	switch {
	case c.New == nil && inASIC: // the port can take another role only once orchagent has taken it out as well
		return contradicted("ASIC_DB still has the LAG member")
	case c.New == nil || v.Config["PORTCHANNEL|"+lag]["admin_status"] != "up":
		return nil
	case v.row(redisdb.Appl, key)["status"] != "enabled":
		return unknown("LACP has not selected it, so it carries nothing")
	case id == "" || v.linkID(lag) == "":
		return unnamed("LAG", lag)
	case !inASIC:
		return contradicted("ASIC_DB does not have the LAG member")
	}
	return nil
}

func (v *view) mclag(c configdb.Change) *Finding {
	if c.New != nil && v.row(redisdb.State, "MCLAG_TABLE|"+configdb.Part(c.Key, 1))["oper_status"] != "up" {
		return unknown("iccpd has no session with %s", c.New["peer_ip"])
	}
	return nil
}
