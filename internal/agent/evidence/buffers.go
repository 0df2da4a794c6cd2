package evidence

import (
	"cmp"
	"strconv"
	"strings"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
)

const losslessPool = "ingress_lossless_pool"

func (v *view) isDown(port string) bool {
	return v.row(redisdb.Appl, "PORT_TABLE:"+port)["admin_status"] != "up"
}

// bufferRemoved waits for a binding to leave APPL_DB. A port that is down may be given one of buffermgrd's own.
func (v *view) bufferRemoved(c configdb.Change) *Finding {
	if c.New != nil || v.isDown(configdb.Part(c.Key, 1)) {
		return nil
	}
	return v.presence(c, redisdb.Appl, applKey(c.Key))
}

// sameProfile compares a buffer profile in the ASIC with a row.
func (v *view) sameProfile(id string, wanted configdb.Fields) *Finding {
	const attribute = "SAI_BUFFER_PROFILE_ATTR_"
	profile := v.object("BUFFER_PROFILE", id)
	if profile == nil {
		return contradicted("it has no buffer profile in ASIC_DB")
	}
	const trim = "SAI_BUFFER_PROFILE_PACKET_ADMISSION_FAIL_ACTION_DROP_AND_TRIM"
	if trims := profile[attribute+"PACKET_ADMISSION_FAIL_ACTION"] == trim; trims != (wanted["packet_discard_action"] == "trim") {
		return contradicted("its buffer profile in ASIC_DB has trimming %t", trims)
	}
	return cmp.Or(
		differs(profile, attribute+"XOFF_TH", wanted["xoff"]),
		differs(profile, attribute+"XON_TH", wanted["xon"]),
		differs(profile, attribute+"XON_OFFSET_TH", wanted["xon_offset"]),
		differs(profile, attribute+"RESERVED_BUFFER_SIZE", wanted["size"]),
		differs(profile, attribute+"SHARED_DYNAMIC_TH", wanted["dynamic_th"]),
		differs(profile, attribute+"SHARED_STATIC_TH", wanted["static_th"]),
		differs(profile, attribute+"POOL_ID", v.id("BUFFER_POOL", wanted["pool"])))
}

func (v *view) bufferQueue(c configdb.Change) *Finding {
	wanted := v.Config["BUFFER_PROFILE|"+c.New["profile"]]
	if wanted == nil || v.isDown(configdb.Part(c.Key, 1)) {
		return v.bufferRemoved(c)
	}
	return v.eachCalm(c.Key, "QUEUE", "QUEUE", func(queue configdb.Fields) *Finding {
		return v.sameProfile(queue["SAI_QUEUE_ATTR_BUFFER_PROFILE_ID"], wanted)
	})
}

func (v *view) priorityGroup(c configdb.Change) *Finding {
	if c.New == nil || v.isDown(configdb.Part(c.Key, 1)) { // a port that is down gets no headroom
		return v.bufferRemoved(c)
	}
	wanted := v.Config["BUFFER_PROFILE|"+c.New["profile"]]
	if c.New["profile"] == "NULL" || wanted["headroom_type"] == "dynamic" {
		return v.calculatedHeadroom(c.Key, wanted)
	}
	if wanted == nil { // one that buffermgrd makes
		return nil
	}
	return v.groupsHave(c.Key, wanted)
}

func (v *view) groupsHave(key string, wanted configdb.Fields) *Finding {
	return v.eachCalm(key, "PG", "INGRESS_PRIORITY_GROUP", func(group configdb.Fields) *Finding {
		return v.sameProfile(group["SAI_INGRESS_PRIORITY_GROUP_ATTR_BUFFER_PROFILE"], wanted)
	})
}

// calculatedHeadroom checks a binding of the dynamic model. buffermgrd names a profile after its inputs,
// and keeps the old one without a word when the new one passes the port's limit.
func (v *view) calculatedHeadroom(key string, template configdb.Fields) *Finding {
	name := configdb.Part(key, 1)
	port, cable := v.Config["PORT|"+name], v.cableLength(name)
	if port == nil || cable == "" || cable == "0m" {
		return nil
	}
	profile := v.row(redisdb.Appl, applKey(key))["profile"]
	speed, rest, _ := strings.Cut(strings.TrimPrefix(profile, "pg_lossless_"), "_")
	inputs := cable
	if mtu := port["mtu"]; mtu != "" && mtu != strconv.Itoa(configdb.DefaultMTU) {
		inputs += "_mtu" + mtu
	}
	rest, found := strings.CutPrefix(rest, inputs+"_")
	if !found || strings.HasPrefix(rest, "mtu") || (speed != port["speed"] && port["autoneg"] != "on") {
		return contradicted("buffermgrd has bound %q, and no profile for %s_%s; the headroom may pass the port's limit", profile, port["speed"], inputs)
	}
	calculated := v.row(redisdb.Appl, "BUFFER_PROFILE_TABLE:"+profile)
	if threshold := template["dynamic_th"]; calculated["xoff"] == "" || (threshold != "" && calculated["dynamic_th"] != threshold) {
		return contradicted("buffermgrd's %s has xoff %q and dynamic_th %q", profile, calculated["xoff"], calculated["dynamic_th"])
	}
	return worst(v.groupsHave(key, calculated), v.overcommitted())
}

func (v *view) cableLength(port string) (length string) {
	for _, key := range v.keysOf("CABLE_LENGTH") {
		length = cmp.Or(v.Config[key][port], length)
	}
	return length
}

// cableLengths shows through the headroom of its ports.
func (v *view) cableLengths(c configdb.Change) (first *Finding) {
	for _, port := range c.Fields() {
		first = worst(first, v.headroomOf(port))
	}
	return first
}

// headroomOf checks a port's calculated headroom, which follows its speed, MTU and cable with no write to BUFFER_PG.
func (v *view) headroomOf(port string) (first *Finding) {
	if !v.Settled || !v.Config.DynamicBuffers() {
		return nil
	}
	if v.groupKeys == nil {
		v.groupKeys = map[string][]string{}
		for _, key := range v.keysOf("BUFFER_PG") {
			v.groupKeys[configdb.Part(key, 1)] = append(v.groupKeys[configdb.Part(key, 1)], key)
		}
	}
	for _, key := range v.groupKeys[port] {
		first = worst(first, v.priorityGroup(configdb.Change{Key: key, New: v.Config[key]}))
	}
	return first
}

// overcommitted adds up what the dynamic model has promised. Where headroom leaves nothing for
// the pool, buffermgrd leaves the pool as large as it was.
func (v *view) overcommitted() *Finding {
	if !v.Settled {
		return nil
	}
	if v.promised == 0 {
		pool := v.row(redisdb.Appl, "BUFFER_POOL_TABLE:"+losslessPool)
		v.promised = number(pool["size"]) + number(pool["xoff"])
		for _, key := range v.keysOf("BUFFER_PG") {
			low, high := configdb.IndexRange(key)
			profile := v.row(redisdb.Appl, applKey(key))["profile"]
			v.promised += (high - low + 1) * number(v.row(redisdb.Appl, "BUFFER_PROFILE_TABLE:"+profile)["size"])
		}
	}
	if memory := number(v.row(redisdb.State, "BUFFER_MAX_PARAM_TABLE|global")["mmu_size"]); memory > 0 && v.promised > memory {
		return contradicted("headroom and %s come to %d bytes, and the ASIC has %d", losslessPool, v.promised, memory)
	}
	return nil
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
