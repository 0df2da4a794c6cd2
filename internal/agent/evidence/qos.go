package evidence

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
)

// each runs a check on every queue or priority group that a binding's key covers.
func (v *view) each(key, kind, objectKind string, check func(configdb.Fields) *Finding) *Finding {
	var first *Finding
	low, high := configdb.IndexRange(key)
	for port := range strings.SplitSeq(configdb.Part(key, 1), ",") {
		for index := low; index <= min(high, 63); index++ {
			name := port + ":" + strconv.Itoa(index)
			if id := v.id(kind, name); id == "" {
				first = cmp.Or(first, unnamed(kind, name))
			} else {
				first = cmp.Or(first, check(v.object(objectKind, id)))
			}
		}
	}
	return first
}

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

func (v *view) priorityGroup(c configdb.Change) *Finding {
	if c.New == nil || v.isDown(configdb.Part(c.Key, 1)) { // a port that is down gets no headroom
		return v.bufferRemoved(c)
	}
	wanted := v.Config["BUFFER_PROFILE|"+c.New["profile"]]
	if wanted == nil { // left to buffermgrd
		return nil
	}
	return v.each(c.Key, "PG", "INGRESS_PRIORITY_GROUP", func(group configdb.Fields) *Finding {
		profile := v.object("BUFFER_PROFILE", group["SAI_INGRESS_PRIORITY_GROUP_ATTR_BUFFER_PROFILE"])
		if profile == nil {
			return contradicted("the priority group has no buffer profile in ASIC_DB")
		}
		return cmp.Or(
			differs(profile, "SAI_BUFFER_PROFILE_ATTR_XOFF_TH", wanted["xoff"]),
			differs(profile, "SAI_BUFFER_PROFILE_ATTR_SHARED_DYNAMIC_TH", wanted["dynamic_th"]))
	})
}

func (v *view) queue(c configdb.Change) *Finding {
	if !c.Differs("wred_profile") {
		return nil
	}
	wanted := v.Config["WRED_PROFILE|"+c.New["wred_profile"]]
	return v.each(c.Key, "QUEUE", "QUEUE", func(queue configdb.Fields) *Finding {
		id := queue["SAI_QUEUE_ATTR_WRED_PROFILE_ID"]
		switch profile := v.object("WRED", id); {
		case wanted == nil && bound(id):
			return contradicted("the queue still has a WRED profile in ASIC_DB")
		case wanted == nil:
			return nil
		case profile == nil:
			return contradicted("the queue has no WRED profile in ASIC_DB")
		default:
			return cmp.Or(
				differs(profile, "SAI_WRED_ATTR_GREEN_MIN_THRESHOLD", wanted["green_min_threshold"]),
				differs(profile, "SAI_WRED_ATTR_GREEN_MAX_THRESHOLD", wanted["green_max_threshold"]),
				differs(profile, "SAI_WRED_ATTR_GREEN_DROP_PROBABILITY", wanted["green_drop_probability"]))
		}
	})
}

// scheduler looks only for the object: ASIC_DB does not say which group serves which queue.
func (v *view) scheduler(c configdb.Change) *Finding {
	if c.New["type"] == "" {
		return nil
	}
	for _, found := range v.objects("SCHEDULER") {
		if differs(found, "SAI_SCHEDULER_ATTR_SCHEDULING_TYPE", "SAI_SCHEDULING_TYPE_"+c.New["type"]) == nil &&
			differs(found, "SAI_SCHEDULER_ATTR_SCHEDULING_WEIGHT", c.New["weight"]) == nil {
			return nil
		}
	}
	return contradicted("ASIC_DB has no such scheduler")
}

// qosMap ties a field of PORT_QOS_MAP to its table, its port attribute, and the members of SAI's entries that it uses.
type qosMap struct{ field, table, attribute, from, to string }

var qosMaps = []qosMap{
	{"dscp_to_tc_map", "DSCP_TO_TC_MAP", "SAI_PORT_ATTR_QOS_DSCP_TO_TC_MAP", "dscp", "tc"},
	{"tc_to_queue_map", "TC_TO_QUEUE_MAP", "SAI_PORT_ATTR_QOS_TC_TO_QUEUE_MAP", "tc", "qidx"},
	{"tc_to_pg_map", "TC_TO_PRIORITY_GROUP_MAP", "SAI_PORT_ATTR_QOS_TC_TO_PRIORITY_GROUP_MAP", "tc", "pg"},
	{"pfc_to_queue_map", "MAP_PFC_PRIORITY_TO_QUEUE", "SAI_PORT_ATTR_QOS_PFC_PRIORITY_TO_QUEUE_MAP", "prio", "qidx"},
}

func (v *view) portQoS(c configdb.Change) *Finding {
	name := configdb.Part(c.Key, 1)
	if !v.Config.Has("PORT|" + name) {
		return nil
	}
	port := v.object("PORT", v.id("PORT", name))
	if port == nil {
		return unnamed("PORT", name)
	}
	var first *Finding
	for _, m := range qosMaps {
		if key := m.table + "|" + c.New[m.field]; c.Differs(m.field) && v.Config.Has(key) && !v.holds(port[m.attribute], key, m) {
			first = cmp.Or(first, contradicted("%s in ASIC_DB is not %s", m.attribute, key))
		}
	}
	if !c.Differs("pfc_enable") {
		return first
	}
	mask, attribute := 0, "SAI_PORT_ATTR_PRIORITY_FLOW_CONTROL"
	for _, priority := range priorities(c.New["pfc_enable"]) {
		mask |= 1 << priority
	}
	if v.Config["PORT|"+name]["pfc_asym"] == "on" {
		attribute += "_TX"
	}
	if mask == 0 && port[attribute] == "" {
		return first
	}
	return cmp.Or(first, differs(port, attribute, strconv.Itoa(mask)))
}

func priorities(list string) []uint64 {
	var numbers []uint64
	for text := range strings.SplitSeq(list, ",") {
		if number, err := strconv.ParseUint(text, 10, 3); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// holds reports whether an ASIC map has every entry of a configured one.
func (v *view) holds(id, key string, m qosMap) bool {
	found, known := v.mapFound[[2]string{id, key}]
	if known {
		return found
	}
	var content struct {
		List []struct{ Key, Value map[string]any }
	}
	found = json.Unmarshal([]byte(v.object("QOS_MAP", id)["SAI_QOS_MAP_ATTR_MAP_TO_VALUE_LIST"]), &content) == nil
	entries := map[string]string{}
	for _, entry := range content.List {
		entries[fmt.Sprint(entry.Key[m.from])] = fmt.Sprint(entry.Value[m.to])
	}
	for from, to := range v.Config[key] {
		found = found && entries[from] == to
	}
	v.mapFound[[2]string{id, key}] = found
	return found
}

// watchdog never contradicts a new row: some platforms run no watchdog, and the fabric works without.
func (v *view) watchdog(c configdb.Change) *Finding {
	port := configdb.Part(c.Key, 1)
	for _, priority := range priorities(v.Config["PORT_QOS_MAP|"+port]["pfcwd_sw_enable"]) {
		id := v.id("QUEUE", fmt.Sprint(port, ":", priority))
		switch watched := id != "" && v.row(redisdb.Counters, "COUNTERS:"+id)["PFC_WD_STATUS"] != ""; {
		case c.New != nil && !watched:
			return unknown("the watchdog has not started on queue %d", priority)
		case c.New == nil && watched:
			return contradicted("the watchdog still runs on queue %d", priority)
		}
	}
	return nil
}
