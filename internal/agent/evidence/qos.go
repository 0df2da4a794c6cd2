package evidence

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/internal/configdb"
)

// each runs a check on every queue or priority group that a binding's key covers. It passes a name such as Ethernet0:3.
func (v *view) each(key, kind, objectKind string, check func(name string, object configdb.Fields) *Finding) *Finding {
	var first *Finding
	low, high := configdb.IndexRange(key)
	for port := range strings.SplitSeq(configdb.Part(key, 1), ",") {
		for index := low; index <= min(high, 63); index++ {
			name := port + ":" + strconv.Itoa(index)
			if id := v.id(kind, name); id == "" {
				first = worst(first, unnamed(kind, name))
			} else {
				first = worst(first, check(name, v.object(objectKind, id)))
			}
		}
	}
	return first
}

// eachCalm is each for the settings that the watchdog replaces during a storm.
func (v *view) eachCalm(key, kind, objectKind string, check func(configdb.Fields) *Finding) *Finding {
	return v.each(key, kind, objectKind, func(name string, object configdb.Fields) *Finding {
		finding := check(object)
		if finding == nil {
			return nil
		}
		return cmp.Or(v.storm(name), finding)
	})
}

func (v *view) queue(c configdb.Change) *Finding {
	if !c.Differs("wred_profile") {
		return nil
	}
	wanted := v.Config["WRED_PROFILE|"+c.New["wred_profile"]]
	return v.each(c.Key, "QUEUE", "QUEUE", func(_ string, queue configdb.Fields) *Finding {
		id := queue["SAI_QUEUE_ATTR_WRED_PROFILE_ID"]
		switch profile := v.object("WRED", id); {
		case wanted == nil && bound(id):
			return contradicted("the queue still has a WRED profile in ASIC_DB")
		case wanted == nil:
			return nil
		case profile == nil:
			return contradicted("the queue has no WRED profile in ASIC_DB")
		default:
			return sameWRED(profile, wanted)
		}
	})
}

func sameWRED(profile, wanted configdb.Fields) (first *Finding) {
	for _, field := range slices.Sorted(maps.Keys(wanted)) {
		attribute, value := strings.ToUpper(strings.TrimPrefix(field, "wred_")), wanted[field]
		if field == "ecn" {
			attribute, value = "ECN_MARK_MODE", "SAI_ECN_MARK_MODE_"+strings.ToUpper(strings.TrimPrefix(value, "ecn_"))
		}
		first = cmp.Or(first, differs(profile, "SAI_WRED_ATTR_"+attribute, value))
	}
	return first
}

// scheduler counts the scheduler groups that have its values, since ASIC_DB does not say which group serves which queue.
func (v *view) scheduler(c configdb.Change) *Finding {
	if c.New["type"] == "" {
		return nil
	}
	alike := map[string]bool{}
	for id, found := range v.objects("SCHEDULER") {
		if differs(found, "SAI_SCHEDULER_ATTR_SCHEDULING_TYPE", "SAI_SCHEDULING_TYPE_"+c.New["type"]) == nil &&
			differs(found, "SAI_SCHEDULER_ATTR_SCHEDULING_WEIGHT", c.New["weight"]) == nil {
			alike[id] = true
		}
	}
	if len(alike) == 0 {
		return contradicted("ASIC_DB has no such scheduler")
	}
	if !v.Settled {
		return nil
	}
	wanted, found := 0, 0
	for _, key := range v.keysOf("QUEUE") {
		scheduler := v.Config["SCHEDULER|"+v.Config[key]["scheduler"]]
		if scheduler["type"] == c.New["type"] && scheduler["weight"] == c.New["weight"] && v.Config.Has("PORT|"+configdb.Part(key, 1)) {
			wanted++
		}
	}
	for _, group := range v.objects("SCHEDULER_GROUP") {
		if alike[group["SAI_SCHEDULER_GROUP_ATTR_SCHEDULER_PROFILE_ID"]] {
			found++
		}
	}
	if found < wanted {
		return contradicted("%d queues name such a scheduler, and ASIC_DB has it on %d", wanted, found)
	}
	return nil
}

// qosMap ties a field of PORT_QOS_MAP to its table, its port attribute, and the members of SAI's entries that it uses.
type qosMap struct{ field, table, attribute, from, to string }

var qosMaps = []qosMap{
	{"dscp_to_tc_map", "DSCP_TO_TC_MAP", "SAI_PORT_ATTR_QOS_DSCP_TO_TC_MAP", "dscp", "tc"},
	{"tc_to_queue_map", "TC_TO_QUEUE_MAP", "SAI_PORT_ATTR_QOS_TC_TO_QUEUE_MAP", "tc", "qidx"},
	{"tc_to_pg_map", "TC_TO_PRIORITY_GROUP_MAP", "SAI_PORT_ATTR_QOS_TC_TO_PRIORITY_GROUP_MAP", "tc", "pg"},
	{"pfc_to_queue_map", "MAP_PFC_PRIORITY_TO_QUEUE", "SAI_PORT_ATTR_QOS_PFC_PRIORITY_TO_QUEUE_MAP", "prio", "qidx"},
	{"pfc_to_pg_map", "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP", "SAI_PORT_ATTR_QOS_PFC_PRIORITY_TO_PRIORITY_GROUP_MAP", "prio", "pg"},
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
	found := number(port[attribute])
	for priority := range 8 {
		if (found^mask)&(1<<priority) != 0 {
			wrong := contradicted("ASIC_DB has %s %d, not %d", attribute, found, mask)
			first = worst(first, cmp.Or(v.storm(name+":"+strconv.Itoa(priority)), wrong))
		}
	}
	return first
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
