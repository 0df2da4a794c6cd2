package standin

import (
	"strconv"
)

const flexGroup = "FLEX_COUNTER_GROUP_TABLE:"

// flexCounterOrch is flexcounterorch.
type flexCounterOrch struct {
	*daemon
	ports *portsOrch

	mapped map[string]bool // the kinds of object that COUNTERS_DB has maps for
}

// syncdGroup returns syncd's name for a row of FLEX_COUNTER_TABLE.
func syncdGroup(key string) string {
	if key == "PFCWD" {
		return "PFC_WD"
	}
	return key + "_STAT_COUNTER"
}

// handleCounterGroup makes the queue and PG maps once one of their groups is enabled. Then they stay.
func (o *flexCounterOrch) handleCounterGroup(t task) outcome {
	o.flex.merge(flexGroup+syncdGroup(t.key), t.row)
	kind := map[string]string{
		"QUEUE": "QUEUE", "QUEUE_WATERMARK": "QUEUE", "WRED_ECN_QUEUE": "QUEUE", "PG_WATERMARK": "PG", "PG_DROP": "PG",
	}[t.key]
	if kind != "" && t.row["FLEX_COUNTER_STATUS"] == "enable" && !o.mapped[kind] {
		o.mapped[kind] = true
		for _, p := range o.ports.byName {
			o.mapPort(p)
		}
	}
	return done
}

func (o *flexCounterOrch) mapPort(p *port) {
	for kind, ids := range map[string][queuesPerPort]oid{"QUEUE": p.queues, "PG": p.priorityGroups} {
		if !o.mapped[kind] {
			continue
		}
		for i, id := range ids {
			o.counters.set("COUNTERS_"+kind+"_NAME_MAP", p.name+":"+strconv.Itoa(i), id)
			o.counters.set("COUNTERS_"+kind+"_PORT_MAP", id, p.id)
			o.counters.set("COUNTERS_"+kind+"_INDEX_MAP", id, strconv.Itoa(i))
			if kind == "QUEUE" {
				o.counters.set("COUNTERS_QUEUE_TYPE_MAP", id, "SAI_QUEUE_TYPE_UNICAST")
			}
		}
	}
}
