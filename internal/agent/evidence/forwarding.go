package evidence

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
	"ucentral-agent/internal/forwarding"
)

func (v *view) theSwitch() configdb.Fields {
	for _, attributes := range v.objects("SWITCH") {
		return attributes
	}
	return nil
}

// hash has nothing to wait for when a setting goes, since the ASIC keeps it.
func (v *view) hash(c configdb.Change) *Finding {
	var first *Finding
	for _, field := range c.Fields() {
		kind, value := strings.ToUpper(strings.Split(field, "_")[0]), c.New[field]
		switch {
		case value == "":
		case strings.HasSuffix(field, "_algorithm"):
			first = cmp.Or(first, differs(v.theSwitch(), "SAI_SWITCH_ATTR_"+kind+"_DEFAULT_HASH_ALGORITHM", "SAI_HASH_ALGORITHM_"+value))
		case !v.hashesOn(value):
			first = cmp.Or(first, contradicted("no hash object in ASIC_DB has the fields %s", value))
		}
	}
	return first
}

// hashesOn looks at every hash object, since ASIC_DB does not say which of the ASIC's own serves ECMP.
func (v *view) hashesOn(fields string) bool {
	wanted := slices.Sorted(strings.SplitSeq(fields, ","))
	for _, hash := range v.objects("HASH") {
		_, list, _ := strings.Cut(hash["SAI_HASH_ATTR_NATIVE_HASH_FIELD_LIST"], ":") // a count comes first
		if slices.Equal(wanted, slices.Sorted(strings.SplitSeq(strings.ReplaceAll(list, "SAI_NATIVE_HASH_FIELD_", ""), ","))) {
			return true
		}
	}
	return false
}

func (v *view) hashSeed(c configdb.Change) *Finding {
	if !c.Differs("type") {
		return nil
	}
	if seed := strconv.Itoa(forwarding.SeedOf(c.New["type"])); v.theSwitch()["SAI_SWITCH_ATTR_ECMP_DEFAULT_HASH_SEED"] != seed {
		return unknown("the hash seed becomes %s when swss next starts", seed)
	}
	return nil
}

func (v *view) trimming(c configdb.Change) *Finding {
	const attribute = "SAI_SWITCH_ATTR_PACKET_TRIM_"
	asic, queue := v.theSwitch(), c.New["queue_index"]
	mode := "STATIC"
	switch queue {
	case "":
		return nil
	case "dynamic":
		mode, queue = "DYNAMIC", ""
	}
	return cmp.Or(
		differs(asic, attribute+"SIZE", c.New["size"]),
		differs(asic, attribute+"DSCP_VALUE", strings.TrimSuffix(c.New["dscp_value"], "from-tc")),
		differs(asic, attribute+"QUEUE_RESOLUTION_MODE", "SAI_PACKET_TRIM_QUEUE_RESOLUTION_MODE_"+mode),
		differs(asic, attribute+"QUEUE_INDEX", queue))
}

func (v *view) acl(c configdb.Change) *Finding {
	key := stateKey(c.Key)
	if hop, port, _ := strings.Cut(c.New["REDIRECT_ACTION"], "@"); port != "" && v.row(redisdb.Appl, "NEIGH_TABLE:"+port+":"+hop) == nil {
		return unknown("its next hop has gone")
	}
	if status := v.row(redisdb.State, key)["status"]; c.New != nil && status != "" && status != "Active" {
		return contradicted("STATE_DB calls it %s", status)
	}
	return v.presence(c, redisdb.State, key)
}
