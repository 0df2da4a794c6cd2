package roce

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
)

// watchdogState returns what the watchdog has noted of a queue such as Ethernet0:3.
func watchdogState(v *evidence.View, queue string) configdb.Fields {
	if id := v.ID("QUEUE", queue); id != "" {
		return v.Row(configdb.CountersDB, "COUNTERS:"+id)
	}
	return nil
}

// duringStorm returns a finding while the watchdog mitigates a storm on a queue. It then takes the queue's PFC and buffers away,
// and holds back changes to them. That is an incident, and says nothing against the configuration.
func duringStorm(v *evidence.View, queue string) *evidence.Finding {
	if watchdogState(v, queue)["PFC_WD_STATUS"] != "stormed" {
		return nil
	}
	return evidence.Unknown("the watchdog is mitigating a storm on %s, whose settings show again once that ends", queue)
}

// checkWatchdog does not hold a watchdog that has not started against a push: some platforms run none.
func checkWatchdog(v *evidence.View, c configdb.Change) (first *evidence.Finding) {
	if c.Key == configdb.WatchdogGlobal {
		return v.Polled("PFC_WD", c, "POLL_INTERVAL")
	}
	port := configdb.Part(c.Key, 1)
	qos := v.Config["PORT_QOS_MAP|"+port]
	queues := cmp.Or(qos["pfcwd_sw_enable"], qos["pfc_enable"])
	if c.New == nil {
		queues = "0,1,2,3,4,5,6,7" // those of the row that is gone are not known
	}
	for _, queue := range priorities(queues) {
		state := watchdogState(v, fmt.Sprint(port, ":", queue))
		switch watched := state["PFC_WD_STATUS"] != ""; {
		case c.New == nil && watched:
			return evidence.Contradicted("the watchdog still runs on queue %d", queue)
		case c.New == nil:
		case !watched:
			first = evidence.Worst(first, evidence.Unknown("the watchdog has not started on queue %d", queue))
		default:
			first = evidence.Worst(first, sameWatchdog(v, state, c.New))
		}
	}
	return first
}

func sameWatchdog(v *evidence.View, state, wanted configdb.Fields) *evidence.Finding {
	action := cmp.Or(wanted["action"], "drop")
	if found := state["PFC_WD_ACTION"]; found != action {
		return evidence.Contradicted("the watchdog's action is %q, not %q", found, action)
	}
	for _, field := range []string{"detection_time", "restoration_time"} {
		microseconds := strconv.Itoa(1000 * evidence.Number(wanted[field]))
		if found := state["PFC_WD_"+strings.ToUpper(field)]; wanted[field] != "" && found != microseconds {
			return evidence.Contradicted("the watchdog's %s is %q µs, not %s", field, found, microseconds)
		}
	}
	if found := state["PFC_STAT_HISTORY"]; wanted[historyField] != "" && found != wanted[historyField] {
		return evidence.Contradicted("the watchdog's pause history is %q, not %q", found, wanted[historyField])
	}
	// Where the ASIC recovers from a deadlock itself, it has one action for all ports.
	const attribute = "SAI_SWITCH_ATTR_PFC_DLR_PACKET_ACTION"
	if whole := v.Switch(); whole[attribute] != "" {
		return evidence.Differs(whole, attribute, map[string]string{"drop": "SAI_PACKET_ACTION_DROP", "forward": "SAI_PACKET_ACTION_FORWARD"}[action])
	}
	return nil
}
