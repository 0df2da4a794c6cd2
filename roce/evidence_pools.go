package roce

import (
	"cmp"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
)

func checkPool(v *evidence.View, c configdb.Change) *evidence.Finding {
	const attribute = "SAI_BUFFER_POOL_ATTR_"
	pool := v.Object("BUFFER_POOL", v.ID("BUFFER_POOL", configdb.Part(c.Key, 1)))
	switch {
	case c.New == nil && pool != nil:
		// Going back would be worse: orchagent holds a new row behind a deletion that waits.
		return &evidence.Finding{Reason: "ASIC_DB still has the pool", Awaited: true}
	case c.New == nil:
		return nil
	case v.Config.DynamicBuffers() && !v.Settled: // buffermgrd passes a pool on only once it can calculate its size
		return nil
	case pool == nil:
		return evidence.Contradicted("ASIC_DB does not have the pool")
	}
	return cmp.Or(
		evidence.Differs(pool, attribute+"SIZE", c.New["size"]),
		evidence.Differs(pool, attribute+"XOFF_SIZE", c.New["xoff"]),
		evidence.Differs(pool, attribute+"TYPE", "SAI_BUFFER_POOL_TYPE_"+strings.ToUpper(c.New["type"])),
		evidence.Differs(pool, attribute+"THRESHOLD_MODE", "SAI_BUFFER_POOL_THRESHOLD_MODE_"+strings.ToUpper(c.New["mode"])))
}

// checkRetiredTemplate is the only check of a profile itself. Its values show through its users.
func checkRetiredTemplate(v *evidence.View, c configdb.Change) *evidence.Finding {
	if !isRetirement(c) || v.Row(configdb.ApplDB, evidence.ApplKey(c.Key))["size"] == c.New["size"] {
		return nil
	}
	return &evidence.Finding{Reason: "buffermgrd has not passed it on", Awaited: true}
}

// checkProfileList is for the profiles that are bound to a port as a whole. ASIC_DB has them as "2:oid,oid".
func checkProfileList(v *evidence.View, c configdb.Change) (first *evidence.Finding) {
	name := configdb.Part(c.Key, 1)
	if c.New == nil || isDown(v, name) {
		return checkBufferRemoved(v, c)
	}
	port := v.Object("PORT", v.ID("PORT", name))
	if port == nil {
		return evidence.Unnamed("PORT", name)
	}
	direction := strings.Split(configdb.Table(c.Key), "_")[2]
	_, list, _ := strings.Cut(port["SAI_PORT_ATTR_QOS_"+direction+"_BUFFER_PROFILE_LIST"], ":")
	ids, wanted := strings.Split(list, ","), strings.Split(c.New["profile_list"], ",")
	if len(ids) != len(wanted) {
		return evidence.Contradicted("the port has %d buffer profiles in ASIC_DB, not %d", len(ids), len(wanted))
	}
	for i, id := range ids {
		first = cmp.Or(first, sameProfile(v, id, v.Config["BUFFER_PROFILE|"+wanted[i]]))
	}
	return first
}

// checkCalculation is for the dynamic model's parameters. They reach no database, and buffermgrd calculates no headroom without them.
func checkCalculation(v *evidence.View, c configdb.Change) *evidence.Finding {
	if c.New == nil || !v.Settled {
		return nil
	}
	if evidence.Number(c.New["over_subscribe_ratio"]) > 0 && evidence.Number(v.Row(configdb.ApplDB, "BUFFER_POOL_TABLE:"+losslessPool)["xoff"]) == 0 {
		return evidence.Contradicted("buffermgrd has given %s no shared headroom", losslessPool)
	}
	for _, key := range v.KeysOf("BUFFER_PG") {
		profile := v.Config[key]["profile"]
		calculated := profile == "NULL" || v.Config["BUFFER_PROFILE|"+profile]["headroom_type"] == "dynamic"
		if port := configdb.Part(key, 1); calculated && !isDown(v, port) && cableLengthOf(v, port) != "0m" {
			return checkPriorityGroup(v, configdb.Change{Key: key, New: v.Config[key]})
		}
	}
	return evidence.Unknown("no port that is up has headroom calculated from it")
}
