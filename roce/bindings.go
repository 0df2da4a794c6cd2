package roce

import (
	"maps"
	"slices"
	"strings"

	"ucentral-agent/configdb"
)

// bindBuffers gives a group's lossless priority groups their headroom, and its lossless queues their egress profile.
func (t *translation) bindBuffers(g *group) {
	runs := g.queues.runs()
	t.set(indexedKeys("BUFFER_PG", g.names, runs), configdb.Fields{"profile": t.bufferProfile(g)},
		g.origin(configdb.From(g.at, "lossless priority groups "+g.queues.String()+" take the headroom profile of their entry and speed"), nil))

	byProfile := map[string][]string{}
	for _, port := range g.names {
		profile := t.stock.losslessEgress(port)
		byProfile[profile] = append(byProfile[profile], port)
	}
	for _, profile := range slices.Sorted(maps.Keys(byProfile)) {
		if profile == "" {
			t.section.Warn("this switch has no egress_lossless_profile, so lossless queues keep the egress buffers that they have")
			continue
		}
		t.set(indexedKeys("BUFFER_QUEUE", byProfile[profile], runs), configdb.Fields{"profile": profile},
			configdb.From(g.at, "lossless queues "+g.queues.String()+" take the platform's lossless egress profile"))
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

	names = slices.DeleteFunc(names, func(port string) bool { return !t.needsPauseMap(e, port) })
	if len(names) > 0 {
		const why = "the port has no map of PFC priorities to priority groups with each lossless priority"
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

// needsPauseMap is true of a port without such a map only on the ASICs that SONiC's qos_config.j2 gives one.
func (t *translation) needsPauseMap(e *entry, port string) bool {
	name := t.facts.DB["PORT_QOS_MAP|"+port]["pfc_to_pg_map"]
	if shared := t.stock.portMaps[port]; name == "" && shared != nil {
		name = shared[0].fields["pfc_to_pg_map"]
	}
	if name == "" {
		asic := t.facts.Image.ASIC
		return t.stock.mapsOf(port) == nil && (asic == "mellanox" || asic == "barefoot")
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
	const formula = "traffic class = DSCP / 8, and what the switch had lossless stays so"
	fields := func() configdb.Fields { return mapFields(span(0, 63), func(dscp int) int { return e.dscp[dscp] }) }
	if t.sharedDSCP == nil && !e.remaps {
		t.sharedDSCP = &e.dscp
	}
	if t.sharedDSCP != nil && e.dscp == *t.sharedDSCP {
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

func indexedKeys(table string, ports, indices []string) []string {
	keys := make([]string, 0, len(ports)*len(indices))
	for _, port := range ports {
		for _, index := range indices {
			keys = append(keys, table+"|"+port+"|"+index)
		}
	}
	return keys
}
