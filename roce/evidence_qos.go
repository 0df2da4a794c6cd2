package roce

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
)

// eachIndex runs a check on every queue or priority group that a binding's key covers. It passes a name such as Ethernet0:3.
func eachIndex(v *evidence.View, key, kind, objectKind string, check func(name string, object configdb.Fields) *evidence.Finding) *evidence.Finding {
	var first *evidence.Finding
	low, high := configdb.IndexRange(key)
	for port := range strings.SplitSeq(configdb.Part(key, 1), ",") {
		for index := low; index <= min(high, 63); index++ {
			name := port + ":" + strconv.Itoa(index)
			if id := v.ID(kind, name); id == "" {
				first = evidence.Worst(first, evidence.Unnamed(kind, name))
			} else {
				first = evidence.Worst(first, check(name, v.Object(objectKind, id)))
			}
		}
	}
	return first
}

// eachCalm is each for the settings that the watchdog replaces during a storm.
func eachCalm(v *evidence.View, key, kind, objectKind string, check func(configdb.Fields) *evidence.Finding) *evidence.Finding {
	return eachIndex(v, key, kind, objectKind, func(name string, object configdb.Fields) *evidence.Finding {
		finding := check(object)
		if finding == nil {
			return nil
		}
		return cmp.Or(duringStorm(v, name), finding)
	})
}

func checkQueue(v *evidence.View, c configdb.Change) *evidence.Finding {
	if !c.Differs("wred_profile") {
		return nil
	}
	wanted := v.Config["WRED_PROFILE|"+c.New["wred_profile"]]
	return eachIndex(v, c.Key, "QUEUE", "QUEUE", func(_ string, queue configdb.Fields) *evidence.Finding {
		id := queue["SAI_QUEUE_ATTR_WRED_PROFILE_ID"]
		switch profile := v.Object("WRED", id); {
		case wanted == nil && evidence.Bound(id):
			return evidence.Contradicted("the queue still has a WRED profile in ASIC_DB")
		case wanted == nil:
			return nil
		case profile == nil:
			return evidence.Contradicted("the queue has no WRED profile in ASIC_DB")
		default:
			return sameWRED(profile, wanted)
		}
	})
}

func sameWRED(profile, wanted configdb.Fields) (first *evidence.Finding) {
	for _, field := range slices.Sorted(maps.Keys(wanted)) {
		attribute, value := strings.ToUpper(strings.TrimPrefix(field, "wred_")), wanted[field]
		if field == "ecn" {
			attribute, value = "ECN_MARK_MODE", "SAI_ECN_MARK_MODE_"+strings.ToUpper(strings.TrimPrefix(value, "ecn_"))
		}
		first = cmp.Or(first, evidence.Differs(profile, "SAI_WRED_ATTR_"+attribute, value))
	}
	return first
}

// checkScheduler counts the scheduler groups that have its values, since ASIC_DB does not say which group serves which queue.
func checkScheduler(v *evidence.View, c configdb.Change) *evidence.Finding {
	if c.New["type"] == "" {
		return nil
	}
	alike := map[string]bool{}
	for id, found := range v.Objects("SCHEDULER") {
		if sameScheduler(found, c.New) {
			alike[id] = true
		}
	}
	if len(alike) == 0 {
		return evidence.Contradicted("ASIC_DB has no such scheduler")
	}
	if !v.Settled {
		return nil
	}
	wanted, found := 0, 0
	for _, key := range v.KeysOf("QUEUE") {
		scheduler := v.Config["SCHEDULER|"+v.Config[key]["scheduler"]]
		if maps.Equal(scheduler, c.New) && v.Config.Has("PORT|"+configdb.Part(key, 1)) {
			wanted++
		}
	}
	for _, group := range v.Objects("SCHEDULER_GROUP") {
		if alike[group["SAI_SCHEDULER_GROUP_ATTR_SCHEDULER_PROFILE_ID"]] {
			found++
		}
	}
	if found < wanted {
		return evidence.Contradicted("%d queues name such a scheduler, and ASIC_DB has it on %d", wanted, found)
	}
	return nil
}

func sameScheduler(found, wanted configdb.Fields) bool {
	const attribute = "SAI_SCHEDULER_ATTR_"
	meter := ""
	if wanted["meter_type"] != "" {
		meter = "SAI_METER_TYPE_" + strings.ToUpper(wanted["meter_type"])
	}
	return cmp.Or(
		evidence.Differs(found, attribute+"SCHEDULING_TYPE", "SAI_SCHEDULING_TYPE_"+wanted["type"]),
		evidence.Differs(found, attribute+"SCHEDULING_WEIGHT", wanted["weight"]),
		evidence.Differs(found, attribute+"METER_TYPE", meter),
		evidence.Differs(found, attribute+"MIN_BANDWIDTH_RATE", wanted["cir"]),
		evidence.Differs(found, attribute+"MAX_BANDWIDTH_RATE", wanted["pir"])) == nil
}

// qosMap ties a field of PORT_QOS_MAP to its table, its port attribute, and the members of SAI's entries that it uses.
type qosMap struct{ field, table, attribute, from, to string }

var qosMaps = []qosMap{
	{"dscp_to_tc_map", "DSCP_TO_TC_MAP", "SAI_PORT_ATTR_QOS_DSCP_TO_TC_MAP", "dscp", "tc"},
	{"tc_to_queue_map", "TC_TO_QUEUE_MAP", "SAI_PORT_ATTR_QOS_TC_TO_QUEUE_MAP", "tc", "qidx"},
	{"tc_to_pg_map", "TC_TO_PRIORITY_GROUP_MAP", "SAI_PORT_ATTR_QOS_TC_TO_PRIORITY_GROUP_MAP", "tc", "pg"},
	{"pfc_to_queue_map", "MAP_PFC_PRIORITY_TO_QUEUE", "SAI_PORT_ATTR_QOS_PFC_PRIORITY_TO_QUEUE_MAP", "prio", "qidx"},
	{"pfc_to_pg_map", "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP", "SAI_PORT_ATTR_QOS_PFC_PRIORITY_TO_PRIORITY_GROUP_MAP", "prio", "pg"},
	{"dot1p_to_tc_map", "DOT1P_TO_TC_MAP", "SAI_PORT_ATTR_QOS_DOT1P_TO_TC_MAP", "dot1p", "tc"},
	{"tc_to_dscp_map", "TC_TO_DSCP_MAP", "SAI_PORT_ATTR_QOS_TC_AND_COLOR_TO_DSCP_MAP", "tc", "dscp"},
}

func checkPortQoS(v *evidence.View, c configdb.Change) *evidence.Finding {
	name := configdb.Part(c.Key, 1)
	if name == "global" {
		return checkSwitchMap(v, c)
	}
	if !v.Config.Has("PORT|" + name) {
		return nil
	}
	port := v.Object("PORT", v.ID("PORT", name))
	if port == nil {
		return evidence.Unnamed("PORT", name)
	}
	var first *evidence.Finding
	for _, m := range qosMaps {
		if key := m.table + "|" + c.New[m.field]; c.Differs(m.field) && v.Config.Has(key) && !holdsMap(v, port[m.attribute], key, m) {
			first = cmp.Or(first, evidence.Contradicted("%s in ASIC_DB is not %s", m.attribute, key))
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
	found := evidence.Number(port[attribute])
	for priority := range 8 {
		if (found^mask)&(1<<priority) != 0 {
			wrong := evidence.Contradicted("ASIC_DB has %s %d, not %d", attribute, found, mask)
			first = evidence.Worst(first, cmp.Or(duringStorm(v, name+":"+strconv.Itoa(priority)), wrong))
		}
	}
	return first
}

// checkSwitchMap is for the switch's own DSCP map. orchagent passes over it where the ASIC has none.
func checkSwitchMap(v *evidence.View, c configdb.Change) *evidence.Finding {
	id, key := v.Switch()["SAI_SWITCH_ATTR_QOS_DSCP_TO_TC_MAP"], "DSCP_TO_TC_MAP|"+c.New["dscp_to_tc_map"]
	switch {
	case !v.Config.Has(key):
		return nil
	case !evidence.Bound(id):
		return evidence.Unknown("the switch has no DSCP map of its own in ASIC_DB")
	case !holdsMap(v, id, key, qosMaps[0]):
		return evidence.Contradicted("the switch's DSCP map in ASIC_DB is not %s", key)
	}
	return nil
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

// holdsMap reports whether an ASIC map has every entry of a configured one.
func holdsMap(v *evidence.View, id, key string, m qosMap) bool {
	mapFound := evidence.Once(v, "maps compared", func() map[[2]string]bool { return map[[2]string]bool{} })
	found, known := mapFound[[2]string{id, key}]
	if known {
		return found
	}
	var content struct {
		List []struct{ Key, Value map[string]any }
	}
	found = json.Unmarshal([]byte(v.Object("QOS_MAP", id)["SAI_QOS_MAP_ATTR_MAP_TO_VALUE_LIST"]), &content) == nil
	entries := map[string]string{}
	for _, entry := range content.List {
		entries[fmt.Sprint(entry.Key[m.from])] = fmt.Sprint(entry.Value[m.to])
	}
	for from, to := range v.Config[key] {
		found = found && entries[from] == to
	}
	mapFound[[2]string{id, key}] = found
	return found
}
