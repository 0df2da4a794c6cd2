package roce

import (
	"strings"

	"ucentral-agent/configdb"
)

// MarksCapability is the row of STATE_DB in which orchagent says whether the ASIC counts ECN marks.
const MarksCapability = "QUEUE_COUNTER_CAPABILITIES|WRED_ECN_QUEUE_ECN_MARKED_PKT_COUNTER"

// firstECNCounters is the release whose orchagent first polls the WRED_ECN groups (sonic-swss orchagent/flexcounterorch.cpp).
// The models of earlier ones name them already.
const firstECNCounters = 202505

func (t *translation) enableCounters() {
	image, groups := t.facts.Image, []string{"PORT", "QUEUE", "QUEUE_WATERMARK", "PG_WATERMARK", "PG_DROP", "PFCWD"}
	if image.Release != 0 && image.Release < firstECNCounters {
		t.section.Warn("SONiC %d does not count ECN marks, so WRED_ECN_QUEUE and WRED_ECN_PORT are not switched on; ECN itself works, and its counters need %d or later",
			image.Release, firstECNCounters)
	} else {
		groups = append(groups, "WRED_ECN_QUEUE", "WRED_ECN_PORT")
	}
	var keys, unmodelled []string
	for _, name := range groups {
		if key := configdb.Key("FLEX_COUNTER_TABLE", name); image.Model.HasField(key, "FLEX_COUNTER_STATUS") {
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
	if t.facts.State[MarksCapability]["isSupported"] == "false" {
		t.section.Warn("this ASIC does not count ECN marks; ECN itself works")
	}
}
