package roce

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
)

func isDown(v *evidence.View, port string) bool {
	return v.Row(configdb.ApplDB, "PORT_TABLE:"+port)["admin_status"] != "up"
}

// checkBufferRemoved waits for a binding to leave APPL_DB. A port that is down may be given one of buffermgrd's own.
func checkBufferRemoved(v *evidence.View, c configdb.Change) *evidence.Finding {
	if c.New != nil || isDown(v, configdb.Part(c.Key, 1)) {
		return nil
	}
	return v.Presence(c, configdb.ApplDB, evidence.ApplKey(c.Key))
}

// sameProfile compares a buffer profile in the ASIC with a row.
func sameProfile(v *evidence.View, id string, wanted configdb.Fields) *evidence.Finding {
	const attribute = "SAI_BUFFER_PROFILE_ATTR_"
	profile := v.Object("BUFFER_PROFILE", id)
	if profile == nil {
		return evidence.Contradicted("it has no buffer profile in ASIC_DB")
	}
	const trim = "SAI_BUFFER_PROFILE_PACKET_ADMISSION_FAIL_ACTION_DROP_AND_TRIM"
	if trims := profile[attribute+"PACKET_ADMISSION_FAIL_ACTION"] == trim; trims != (wanted["packet_discard_action"] == "trim") {
		return evidence.Contradicted("its buffer profile in ASIC_DB has trimming %t", trims)
	}
	return cmp.Or(
		evidence.Differs(profile, attribute+"XOFF_TH", wanted["xoff"]),
		evidence.Differs(profile, attribute+"XON_TH", wanted["xon"]),
		evidence.Differs(profile, attribute+"XON_OFFSET_TH", wanted["xon_offset"]),
		evidence.Differs(profile, attribute+"RESERVED_BUFFER_SIZE", wanted["size"]),
		evidence.Differs(profile, attribute+"SHARED_DYNAMIC_TH", wanted["dynamic_th"]),
		evidence.Differs(profile, attribute+"SHARED_STATIC_TH", wanted["static_th"]),
		evidence.Differs(profile, attribute+"POOL_ID", v.ID("BUFFER_POOL", wanted["pool"])))
}

func checkBufferQueue(v *evidence.View, c configdb.Change) *evidence.Finding {
	wanted := v.Config["BUFFER_PROFILE|"+c.New["profile"]]
	if wanted == nil || isDown(v, configdb.Part(c.Key, 1)) {
		return checkBufferRemoved(v, c)
	}
	return eachCalm(v, c.Key, "QUEUE", "QUEUE", func(queue configdb.Fields) *evidence.Finding {
		return sameProfile(v, queue["SAI_QUEUE_ATTR_BUFFER_PROFILE_ID"], wanted)
	})
}

func checkPriorityGroup(v *evidence.View, c configdb.Change) *evidence.Finding {
	if c.New == nil || isDown(v, configdb.Part(c.Key, 1)) { // a port that is down gets no headroom
		return checkBufferRemoved(v, c)
	}
	wanted := v.Config["BUFFER_PROFILE|"+c.New["profile"]]
	if c.New["profile"] == "NULL" || wanted["headroom_type"] == "dynamic" {
		return checkCalculatedHeadroom(v, c.Key, wanted)
	}
	if wanted == nil { // one that buffermgrd makes
		return nil
	}
	return groupsHave(v, c.Key, wanted)
}

func groupsHave(v *evidence.View, key string, wanted configdb.Fields) *evidence.Finding {
	return eachCalm(v, key, "PG", "INGRESS_PRIORITY_GROUP", func(group configdb.Fields) *evidence.Finding {
		return sameProfile(v, group["SAI_INGRESS_PRIORITY_GROUP_ATTR_BUFFER_PROFILE"], wanted)
	})
}

// checkCalculatedHeadroom checks a binding of the dynamic model. buffermgrd names a profile after its inputs,
// and keeps the old one without a word when the new one passes the port's limit.
func checkCalculatedHeadroom(v *evidence.View, key string, template configdb.Fields) *evidence.Finding {
	name := configdb.Part(key, 1)
	port, cable := v.Config["PORT|"+name], cableLengthOf(v, name)
	if port == nil || cable == "" || cable == "0m" {
		return nil
	}
	profile := v.Row(configdb.ApplDB, evidence.ApplKey(key))["profile"]
	speed, rest, _ := strings.Cut(strings.TrimPrefix(profile, "pg_lossless_"), "_")
	inputs := cable
	if mtu := port["mtu"]; mtu != "" && mtu != strconv.Itoa(configdb.DefaultMTU) {
		inputs += "_mtu" + mtu
	}
	rest, found := strings.CutPrefix(rest, inputs+"_")
	if !found || strings.HasPrefix(rest, "mtu") || (speed != port["speed"] && port["autoneg"] != "on") {
		return evidence.Contradicted("buffermgrd has bound %q, and no profile for %s_%s; the headroom may pass the port's limit", profile, port["speed"], inputs)
	}
	calculated := v.Row(configdb.ApplDB, "BUFFER_PROFILE_TABLE:"+profile)
	if threshold := template["dynamic_th"]; calculated["xoff"] == "" || (threshold != "" && calculated["dynamic_th"] != threshold) {
		return evidence.Contradicted("buffermgrd's %s has xoff %q and dynamic_th %q", profile, calculated["xoff"], calculated["dynamic_th"])
	}
	return evidence.Worst(groupsHave(v, key, calculated), checkCommitment(v))
}

func cableLengthOf(v *evidence.View, port string) (length string) {
	for _, key := range v.KeysOf("CABLE_LENGTH") {
		length = cmp.Or(v.Config[key][port], length)
	}
	return length
}

// checkCableLengths shows through the headroom of its ports.
func checkCableLengths(v *evidence.View, c configdb.Change) (first *evidence.Finding) {
	for _, port := range c.Fields() {
		first = evidence.Worst(first, checkHeadroomOf(v, port))
	}
	return first
}

// checkHeadroomOf checks a port's calculated headroom, which follows its speed, MTU and cable with no write to BUFFER_PG.
func checkHeadroomOf(v *evidence.View, port string) (first *evidence.Finding) {
	if !v.Settled || !v.Config.DynamicBuffers() {
		return nil
	}
	groupKeys := evidence.Once(v, "priority groups by port", func() map[string][]string {
		keys := map[string][]string{}
		for _, key := range v.KeysOf("BUFFER_PG") {
			keys[configdb.Part(key, 1)] = append(keys[configdb.Part(key, 1)], key)
		}
		return keys
	})
	for _, key := range groupKeys[port] {
		first = evidence.Worst(first, checkPriorityGroup(v, configdb.Change{Key: key, New: v.Config[key]}))
	}
	return first
}

// checkCommitment adds up what the dynamic model has promised. Where headroom leaves nothing for
// the pool, buffermgrd leaves the pool as large as it was.
func checkCommitment(v *evidence.View) *evidence.Finding {
	if !v.Settled {
		return nil
	}
	promised := evidence.Once(v, "bytes of buffer", func() int {
		pool := v.Row(configdb.ApplDB, "BUFFER_POOL_TABLE:"+losslessPool)
		sum := evidence.Number(pool["size"]) + evidence.Number(pool["xoff"])
		for _, key := range v.KeysOf("BUFFER_PG") {
			low, high := configdb.IndexRange(key)
			profile := v.Row(configdb.ApplDB, evidence.ApplKey(key))["profile"]
			sum += (high - low + 1) * evidence.Number(v.Row(configdb.ApplDB, "BUFFER_PROFILE_TABLE:"+profile)["size"])
		}
		return sum
	})
	if memory := evidence.Number(v.Row(configdb.StateDB, "BUFFER_MAX_PARAM_TABLE|global")["mmu_size"]); memory > 0 && promised > memory {
		return evidence.Contradicted("headroom and %s come to %d bytes, and the ASIC has %d", losslessPool, promised, memory)
	}
	return nil
}

// checkPortHeadroom is for a port's own row, whose speed, MTU and state the headroom follows.
func checkPortHeadroom(v *evidence.View, c configdb.Change) *evidence.Finding {
	if !slices.ContainsFunc([]string{"speed", "mtu", "admin_status"}, c.Differs) {
		return nil
	}
	return checkHeadroomOf(v, configdb.Part(c.Key, 1))
}

// WithoutHandedBackHeadroom leaves out the priority groups of ports that have their cable length back. buffermgrd
// has bound those for the port's present speed, and the remembered profile can be that of another.
func WithoutHandedBackHeadroom(changes []configdb.Change) []configdb.Change {
	handedBack := map[string]bool{}
	for _, c := range changes {
		if configdb.Table(c.Key) == "CABLE_LENGTH" {
			for port, length := range c.Old {
				handedBack[port] = length == "0m" && c.Differs(port)
			}
		}
	}
	return slices.DeleteFunc(changes, func(c configdb.Change) bool {
		return configdb.Table(c.Key) == "BUFFER_PG" && handedBack[configdb.PortOf(c.Key)]
	})
}
