package roce

import (
	"maps"
	"slices"
	"strings"

	"ucentral-agent/internal/configdb"
)

// bindBuffers gives a group's lossless priority groups their headroom, and its lossless queues their egress profile.
func (t *translation) bindBuffers(g *group) {
	runs := g.queues.runs()
	t.set(indexedKeys("BUFFER_PG", g.names, runs), configdb.Fields{"profile": t.bufferProfile(g)},
		g.origin(configdb.From(g.at, "lossless priority groups "+g.queues.String()+" take the headroom profile of their entry and speed"), nil))

	byProfile := map[string][]string{}
	var zeroed []string
	for _, port := range g.names {
		profile := t.stock.losslessEgress(port)
		byProfile[profile] = append(byProfile[profile], port)
		if isZeroProfile(profileAt(t.stock.priorityGroups[port], 0)) || isZeroProfile(profileAt(t.stock.bufferQueues[port], 0)) {
			zeroed = append(zeroed, port)
		}
	}
	for _, profile := range slices.Sorted(maps.Keys(byProfile)) {
		if profile == "" {
			t.section.Warn("this switch has no egress_lossless_profile, so lossless queues keep the egress buffers that they have")
			continue
		}
		t.set(indexedKeys("BUFFER_QUEUE", byProfile[profile], runs), configdb.Fields{"profile": profile},
			configdb.From(g.at, "lossless queues "+g.queues.String()+" take the platform's lossless egress profile"))
	}
	if zeroed != nil {
		g.at.Warn("%s: the platform's template took the buffers of these ports for unused (zero profiles), and they may drop traffic until it is rendered with them in use", configdb.Brief(zeroed))
	}
}

// bindQueues schedules all eight queues, since weights mean something only beside each other.
func (t *translation) bindQueues(g *group) {
	scheduler := func(name, why string, fields configdb.Fields) configdb.Fields {
		return configdb.Fields{"scheduler": t.sharedObject("SCHEDULER", name, why, func() configdb.Fields { return fields })}
	}
	const weights = "round robin with SONiC's stock weights: 15 for a lossless queue, 14 for a lossy one"
	lossless := configdb.Rule{
		Keys:   indexedKeys("QUEUE", g.names, g.queues.singles()),
		Set:    scheduler("lossless", weights, configdb.Fields{"type": "DWRR", "weight": "15"}),
		Origin: configdb.From(g.at, "lossless queues "+g.queues.String()+" mark ECN by the profile of their entry and speed"),
	}
	if g.ecn {
		lossless.Set["wred_profile"] = t.ecnProfile(g)
	} else {
		lossless.Unset, lossless.Origin = []string{"wred_profile"}, configdb.From(g.place("ecn", "enabled"), "PFC without ECN: the lossless queues have no WRED profile")
	}
	t.rules = append(t.rules, lossless)

	const strict = "queues 6 (congestion notifications, DSCP 48) and 7 (control) are served first"
	t.set(indexedKeys("QUEUE", g.names, span(6, 7).singles()), scheduler("strict", strict, configdb.Fields{"type": "STRICT"}), configdb.From(g.at, strict))
	t.set(indexedKeys("QUEUE", g.names, (span(0, 5)&^g.queues).singles()),
		scheduler("lossy", weights, configdb.Fields{"type": "DWRR", "weight": "14"}), configdb.From(g.at, "lossy queues share what the strict ones leave"))
}

// bindMaps classifies an entry's traffic and turns PFC on.
func (t *translation) bindMaps(e *entry) {
	suffix := strings.Join(e.queues.singles(), "")
	identity := func() configdb.Fields { return mapFields(span(0, 7), func(n int) int { return n }) }
	fields := configdb.Fields{
		"dscp_to_tc_map":   t.dscpObject(e),
		"tc_to_queue_map":  t.sharedObject("TC_TO_QUEUE_MAP", "tc_queue", "queue = traffic class", identity),
		"pfc_to_queue_map": t.sharedObject("MAP_PFC_PRIORITY_TO_QUEUE", "pfc_queue", "a pause for priority n stops queue n", identity),
		"tc_to_pg_map": t.sharedObject("TC_TO_PRIORITY_GROUP_MAP", "tc_pg_"+suffix,
			"each lossless class has its own priority group; the others share group 0, the one that every platform gives a lossy buffer", e.priorityGroupMap),
		"pfc_enable": e.queues.String(),
	}
	if t.modelsWatchdogQueues() {
		fields["pfcwd_sw_enable"] = e.queues.String()
	}
	names := configdb.Names(e.ports)
	t.set(configdb.KeysOf("PORT_QOS_MAP", names), fields, configdb.From(e.at, "classify by DSCP, with PFC on priorities "+e.queues.String()))

	if names = slices.DeleteFunc(names, func(port string) bool { return !t.needsPauseMap(e, port) }); len(names) > 0 {
		const why = "the port's own map of PFC priorities to priority groups lacks a lossless priority"
		name := t.sharedObject("PFC_PRIORITY_TO_PRIORITY_GROUP_MAP", "pfc_pg_"+suffix, why, func() configdb.Fields {
			return mapFields(e.queues, func(n int) int { return n })
		})
		t.set(configdb.KeysOf("PORT_QOS_MAP", names), configdb.Fields{"pfc_to_pg_map": name}, configdb.From(e.place("lossless-queues"), why))
	}
}

// portMapFields lists what bindMaps sets on a port.
func (t *translation) portMapFields(e *entry, port string) []string {
	fields := []string{"dscp_to_tc_map", "tc_to_queue_map", "pfc_to_queue_map", "tc_to_pg_map", "pfc_enable"}
	if t.modelsWatchdogQueues() {
		fields = append(fields, "pfcwd_sw_enable")
	}
	if t.needsPauseMap(e, port) {
		fields = append(fields, "pfc_to_pg_map")
	}
	return fields
}

// modelsWatchdogQueues is false on releases whose watchdog still follows pfc_enable.
func (t *translation) modelsWatchdogQueues() bool {
	return t.facts.Image.Model.HasField("PORT_QOS_MAP|port", "pfcwd_sw_enable")
}

// needsPauseMap is never true of a port without such a map: only some ASICs take one.
func (t *translation) needsPauseMap(e *entry, port string) bool {
	name := t.facts.DB["PORT_QOS_MAP|"+port]["pfc_to_pg_map"]
	if shared := t.stock.portMaps[port]; name == "" && shared != nil {
		name = shared[0].fields["pfc_to_pg_map"]
	}
	if name == "" {
		return false
	}
	groups := t.facts.DB["PFC_PRIORITY_TO_PRIORITY_GROUP_MAP|"+name]
	return slices.ContainsFunc(e.queues.singles(), func(priority string) bool { return groups[priority] != priority })
}

func (e *entry) priorityGroupMap() configdb.Fields {
	return mapFields(span(0, 7), func(class int) int {
		if e.queues.has(class) {
			return class
		}
		return 0
	})
}

// dscpObject shares the default map between entries, since an ASIC holds few maps.
func (t *translation) dscpObject(e *entry) string {
	const formula = "traffic class = DSCP / 8"
	fields := func() configdb.Fields { return mapFields(span(0, 63), func(dscp int) int { return e.dscp[dscp] }) }
	if e.dscp == defaultDSCPMap() {
		return t.sharedObject("DSCP_TO_TC_MAP", "dscp", formula, fields)
	}
	return t.object("DSCP_TO_TC_MAP", e.anchor+"_dscp", fields(), configdb.From(e.place("dscp-map"), formula+", except where dscp-map says otherwise"))
}

func mapFields(keys queueSet, value func(int) int) configdb.Fields {
	fields := make(configdb.Fields, keys.count())
	for _, n := range keys.members() {
		fields[itoa(int64(n))] = itoa(int64(value(n)))
	}
	return fields
}

// setCableLengths writes into whichever row already holds each port, as buffermgrd reads them all.
func (t *translation) setCableLengths(e *entry) {
	length, why := "0m", "0m keeps buffermgrd from rebinding the lossless priority groups; the real length is in the headroom profile"
	if t.dynamic {
		length, why = e.cableLength(), "the real length, rounded up to a metre, from which buffermgrd calculates headroom"
	}
	keys := t.stock.cableKeys
	if len(keys) == 0 {
		keys = []string{"CABLE_LENGTH|AZURE"} // the name that SONiC's own tools use
	}
	rows := map[string]configdb.Fields{}
	for _, port := range e.ports {
		holders := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return t.facts.DB[key][port.Name] == "" })
		if len(holders) == 0 {
			holders = keys[:1]
		}
		for _, key := range holders {
			if rows[key] == nil {
				rows[key] = make(configdb.Fields, len(e.ports))
			}
			rows[key][port.Name] = length
		}
	}
	origin := configdb.From(e.place("cable-length"), why)
	origin.Inputs = map[string]string{"cable-length": e.cableLength()}
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		t.set([]string{key}, rows[key], origin)
	}
}

func (t *translation) enableCounters() {
	var keys, unmodelled []string
	for _, name := range []string{"PORT", "QUEUE", "QUEUE_WATERMARK", "PG_WATERMARK", "PG_DROP", "PFCWD", "WRED_ECN_QUEUE", "WRED_ECN_PORT"} {
		if key := configdb.Key("FLEX_COUNTER_TABLE", name); t.facts.Image.Model.HasField(key, "FLEX_COUNTER_STATUS") {
			keys = append(keys, key)
		} else {
			unmodelled = append(unmodelled, name)
		}
	}
	t.set(keys, configdb.Fields{"FLEX_COUNTER_STATUS": "enable"},
		configdb.From(t.section, "counts pauses, marks and drops, runs the watchdog, and publishes the queue and priority group ids by which a change is confirmed"))
	if unmodelled != nil {
		t.section.Warn("this image does not model the counter groups %s, so they are not switched on", strings.Join(unmodelled, ", "))
	}
}

func indexedKeys(table string, ports, indices []string) []string {
	keys := make([]string, 0, len(ports)*len(indices))
	for _, port := range ports {
		for _, index := range indices {
			keys = append(keys, table+"|"+port+"|"+index)
		}
	}
	return keys
}
