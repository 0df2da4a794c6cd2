package forwarding

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
)

// checkHash has nothing to wait for when a setting goes, since the ASIC keeps it.
func checkHash(v *evidence.View, c configdb.Change) *evidence.Finding {
	var first *evidence.Finding
	for _, field := range c.Fields() {
		kind, value := strings.ToUpper(strings.Split(field, "_")[0]), c.New[field]
		switch {
		case value == "":
		case strings.HasSuffix(field, "_algorithm"):
			first = cmp.Or(first, evidence.Differs(v.Switch(), "SAI_SWITCH_ATTR_"+kind+"_DEFAULT_HASH_ALGORITHM", "SAI_HASH_ALGORITHM_"+value))
		case !hashesOn(v, value):
			first = cmp.Or(first, evidence.Contradicted("no hash object in ASIC_DB has the fields %s", value))
		}
	}
	return first
}

// hashesOn looks at every hash object, since ASIC_DB does not say which of the ASIC's own serves ECMP.
func hashesOn(v *evidence.View, fields string) bool {
	wanted := slices.Sorted(strings.SplitSeq(fields, ","))
	for _, hash := range v.Objects("HASH") {
		_, list, _ := strings.Cut(hash["SAI_HASH_ATTR_NATIVE_HASH_FIELD_LIST"], ":") // a count comes first
		if slices.Equal(wanted, slices.Sorted(strings.SplitSeq(strings.ReplaceAll(list, "SAI_NATIVE_HASH_FIELD_", ""), ","))) {
			return true
		}
	}
	return false
}

func checkHashSeed(v *evidence.View, c configdb.Change) *evidence.Finding {
	if !c.Differs("type") {
		return nil
	}
	if seed := strconv.Itoa(SeedOf(c.New["type"])); v.Switch()["SAI_SWITCH_ATTR_ECMP_DEFAULT_HASH_SEED"] != seed {
		return evidence.Unknown("the hash seed becomes %s when swss next starts", seed)
	}
	return nil
}

func checkTrimming(v *evidence.View, c configdb.Change) *evidence.Finding {
	const attribute = "SAI_SWITCH_ATTR_PACKET_TRIM_"
	asic, queue := v.Switch(), c.New["queue_index"]
	mode := "STATIC"
	switch queue {
	case "":
		return nil
	case "dynamic":
		mode, queue = "DYNAMIC", ""
	}
	return cmp.Or(
		evidence.Differs(asic, attribute+"SIZE", c.New["size"]),
		evidence.Differs(asic, attribute+"DSCP_VALUE", strings.TrimSuffix(c.New["dscp_value"], "from-tc")),
		evidence.Differs(asic, attribute+"QUEUE_RESOLUTION_MODE", "SAI_PACKET_TRIM_QUEUE_RESOLUTION_MODE_"+mode),
		evidence.Differs(asic, attribute+"QUEUE_INDEX", queue))
}

func checkACL(v *evidence.View, c configdb.Change) *evidence.Finding {
	key := evidence.StateKey(c.Key)
	if hop, port, _ := strings.Cut(c.New["REDIRECT_ACTION"], "@"); port != "" && v.Row(configdb.ApplDB, "NEIGH_TABLE:"+port+":"+hop) == nil {
		return evidence.Unknown("its next hop has gone")
	}
	if status := v.Row(configdb.StateDB, key)["status"]; c.New != nil && status != "" && status != "Active" {
		return evidence.Contradicted("STATE_DB calls it %s", status)
	}
	return v.Presence(c, configdb.StateDB, key)
}
