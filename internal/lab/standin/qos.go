package standin

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A mapKind is one of the QoS map tables, with its SAI type and the members of sai_qos_map_params_t that it fills.
type mapKind struct {
	table, field, sai string
	from, to          string
}

func mapKinds() []mapKind {
	return []mapKind{
		{"DSCP_TO_TC_MAP", "dscp_to_tc_map", "DSCP_TO_TC", "dscp", "tc"},
		{"TC_TO_QUEUE_MAP", "tc_to_queue_map", "TC_TO_QUEUE", "tc", "qidx"},
		{"TC_TO_PRIORITY_GROUP_MAP", "tc_to_pg_map", "TC_TO_PRIORITY_GROUP", "tc", "pg"},
		{"MAP_PFC_PRIORITY_TO_QUEUE", "pfc_to_queue_map", "PFC_PRIORITY_TO_QUEUE", "prio", "qidx"},
		{"PFC_PRIORITY_TO_PRIORITY_GROUP_MAP", "pfc_to_pg_map", "PFC_PRIORITY_TO_PRIORITY_GROUP", "prio", "pg"},
	}
}

// qosOrch is qosorch. It also holds back pfcwdorch's rows until the ports are ready.
type qosOrch struct {
	*daemon
	ports    *portsOrch
	objects  *objectStore
	watchdog *watchdogOrch

	bootBindings []task // the buffer bindings of the boot configuration that still wait
}

func (o *qosOrch) subscribe() {
	consume := func(table string, handle func(task) outcome) {
		o.tasks.consume(table, func(t task) outcome {
			if !o.portsReady() {
				return retry
			}
			return handle(t)
		})
	}
	for _, kind := range mapKinds() {
		consume(kind.table, o.objects.handle(func(t task, existing *object) outcome { return o.setMap(t, existing, kind) }))
	}
	consume("SCHEDULER", o.objects.handle(o.setScheduler))
	consume("WRED_PROFILE", o.objects.handle(o.setWRED))
	consume("QUEUE", o.handleQueue)
	consume("PORT_QOS_MAP", o.handlePortQoS)
	consume("PFC_WD", o.watchdog.handle)
}

// portsReady is false while a buffer binding of the boot configuration dangles.
func (o *qosOrch) portsReady() bool {
	o.bootBindings = slices.DeleteFunc(o.bootBindings, func(t task) bool { return !o.tasks.holds(t) })
	return len(o.bootBindings) == 0
}

func (o *qosOrch) setMap(t task, existing *object, kind mapKind) outcome {
	// The form is sairedis's (meta/SaiSerialize.cpp).
	params := func(member string, value int) map[string]any {
		all := map[string]any{"color": "SAI_PACKET_COLOR_GREEN", "dot1p": 0, "dscp": 0, "fc": 0, "mpls_exp": 0, "pg": 0, "prio": 0, "qidx": 0, "tc": 0}
		all[member] = value
		return all
	}
	var list []map[string]any
	for _, field := range sortedKeys(t.row) {
		from, fromErr := strconv.Atoi(field)
		to, toErr := strconv.Atoi(t.row[field])
		if fromErr != nil || toErr != nil {
			return o.crash(t, "%q=%q is not a pair of numbers", field, t.row[field])
		}
		list = append(list, map[string]any{"key": params(kind.from, from), "value": params(kind.to, to)})
	}
	text, _ := json.Marshal(map[string]any{"count": len(list), "list": list})
	return o.objects.store(t, existing, "QOS_MAP", []string{"TYPE", "SAI_QOS_MAP_TYPE_" + kind.sai, "MAP_TO_VALUE_LIST", string(text)})
}

// copied returns the attributes for those fields that a row has; names pairs each field with its attribute.
func copied(r row, names ...string) []string {
	var attributes []string
	for pair := range slices.Chunk(names, 2) {
		if value, has := r[pair[0]]; has {
			attributes = append(attributes, pair[1], value)
		}
	}
	return attributes
}

func (o *qosOrch) setScheduler(t task, existing *object) outcome {
	if field, found := unknownField(t.row, "type", "weight", "meter_type", "cir", "cbs", "pir", "pbs"); found {
		return o.drop(t, "unknown field %q", field)
	}
	if !o.numeric(t, "weight", "cir", "cbs", "pir", "pbs") {
		return done
	}
	attributes := copied(t.row, "weight", "SCHEDULING_WEIGHT", "cir", "MIN_BANDWIDTH_RATE", "cbs", "MIN_BANDWIDTH_BURST_RATE",
		"pir", "MAX_BANDWIDTH_RATE", "pbs", "MAX_BANDWIDTH_BURST_RATE")
	if kind, has := t.row["type"]; has {
		if kind != "DWRR" && kind != "WRR" && kind != "STRICT" {
			return o.drop(t, "unknown type %q", kind)
		}
		attributes = append(attributes, "SCHEDULING_TYPE", "SAI_SCHEDULING_TYPE_"+kind)
	}
	if meter, has := t.row["meter_type"]; has {
		if meter != "bytes" && meter != "packets" {
			return o.crash(t, "unknown meter_type %q", meter)
		}
		attributes = append(attributes, "METER_TYPE", "SAI_METER_TYPE_"+strings.ToUpper(meter))
	}
	return o.objects.store(t, existing, "SCHEDULER", attributes)
}

func (o *qosOrch) setWRED(t task, existing *object) outcome {
	attributes, known := []string{"WEIGHT", "0"}, []string{"ecn"}
	for _, colour := range []string{"green", "yellow", "red"} {
		sai := strings.ToUpper(colour)
		enable, low, high, chance := "wred_"+colour+"_enable", colour+"_min_threshold", colour+"_max_threshold", colour+"_drop_probability"
		known = append(known, enable, low, high, chance)
		if !o.numeric(t, low, high, chance) {
			return done
		}
		if max(number(t.row[low]), number(t.row[high])) > math.MaxInt32 {
			return o.crash(t, "a %s threshold is 2^31 or more", colour)
		}
		if value, has := t.row[enable]; has && value != "true" && value != "false" {
			return o.drop(t, "%s=%q is neither true nor false", enable, value)
		}
		finalLow, finalHigh := t.row[low], t.row[high]
		if existing != nil {
			finalLow = cmp.Or(finalLow, o.asic.get(existing.id, sai+"_MIN_THRESHOLD"))
			finalHigh = cmp.Or(finalHigh, o.asic.get(existing.id, sai+"_MAX_THRESHOLD"))
		}
		if number(finalLow) > number(finalHigh) {
			return o.drop(t, "%s exceeds %s", low, high)
		}
		attributes = append(attributes, copied(t.row, enable, sai+"_ENABLE", low, sai+"_MIN_THRESHOLD",
			high, sai+"_MAX_THRESHOLD", chance, sai+"_DROP_PROBABILITY")...)
	}
	if mode, has := t.row["ecn"]; has {
		modes := strings.Fields("ecn_none ecn_green ecn_yellow ecn_red ecn_green_yellow ecn_green_red ecn_yellow_red ecn_all")
		if !slices.Contains(modes, mode) {
			return o.crash(t, "unknown ecn %q", mode)
		}
		attributes = append(attributes, "ECN_MARK_MODE", "SAI_ECN_MARK_MODE_"+strings.ToUpper(strings.TrimPrefix(mode, "ecn_")))
	}
	if field, found := unknownField(t.row, known...); found {
		return o.drop(t, "unknown field %q", field)
	}
	return o.objects.store(t, existing, "WRED", attributes)
}

// handleQueue acts on each queue of its range, whatever other keys say about the same queues.
func (o *qosOrch) handleQueue(t task) outcome {
	p, first, last := o.ports.indexRange(t)
	if p == nil {
		return done
	}
	targets, result := o.objects.resolve(t, map[string]string{"scheduler": "SCHEDULER", "wred_profile": "WRED_PROFILE"})
	if targets == nil {
		return result
	}
	earlier := o.objects.refer(t.name(), targets)
	for i := first; i <= last; i++ {
		o.asic.bind(p.schedulerGroups[i], "SCHEDULER_PROFILE_ID", earlier["scheduler"], targets["scheduler"])
		o.asic.bind(p.queues[i], "WRED_PROFILE_ID", earlier["wred_profile"], targets["wred_profile"])
	}
	return done
}

func (o *qosOrch) handlePortQoS(t task) outcome {
	kinds, p := mapKinds(), o.ports.byName[t.key]
	id := switchOID
	switch {
	case t.key == "global":
		kinds = kinds[:1]
	case p != nil:
		id = p.id
	case t.deleted():
		o.objects.refer(t.name(), nil)
		return done
	default:
		return o.drop(t, "no such port")
	}
	tables := map[string]string{}
	for _, kind := range kinds {
		tables[kind.field] = kind.table
	}
	targets, result := o.objects.resolve(t, tables)
	if targets == nil {
		return result
	}
	lossless, losslessOK := priorities(t.row["pfc_enable"])
	watched, watchedOK := priorities(t.row["pfcwd_sw_enable"])
	if !losslessOK || !watchedOK {
		return o.crash(t, "pfc_enable and pfcwd_sw_enable must list priorities, such as 3,4")
	}
	earlier := o.objects.refer(t.name(), targets)
	for _, kind := range kinds {
		o.asic.bind(id, "QOS_"+kind.sai+"_MAP", earlier[kind.field], targets[kind.field])
	}
	if p != nil {
		mask := 0
		for _, priority := range lossless {
			mask |= 1 << priority
		}
		o.asic.program(id, "PRIORITY_FLOW_CONTROL", strconv.Itoa(mask))
		p.watchdog = watched
	}
	return done
}

func priorities(list string) (sorted []int, ok bool) {
	if list == "" {
		return nil, true
	}
	for text := range strings.SplitSeq(list, ",") {
		priority, err := strconv.Atoi(text)
		if err != nil || priority < 0 || priority >= queuesPerPort {
			return nil, false
		}
		sorted = append(sorted, priority)
	}
	slices.Sort(sorted)
	return sorted, true
}
