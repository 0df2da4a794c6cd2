package evidence

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
)

// watchdogState returns what the watchdog has noted of a queue such as Ethernet0:3.
func (v *view) watchdogState(queue string) configdb.Fields {
	if id := v.id("QUEUE", queue); id != "" {
		return v.row(redisdb.Counters, "COUNTERS:"+id)
	}
	return nil
}

// storm returns a finding while the watchdog mitigates a storm on a queue. It then takes the queue's PFC and buffers away,
// and holds back changes to them. That is an incident, and says nothing against the configuration.
func (v *view) storm(queue string) *Finding {
	if v.watchdogState(queue)["PFC_WD_STATUS"] != "stormed" {
		return nil
	}
	return unknown("the watchdog is mitigating a storm on %s, whose settings show again once that ends", queue)
}

// watchdog does not hold a watchdog that has not started against a push: some platforms run none.
func (v *view) watchdog(c configdb.Change) (first *Finding) {
	if c.Key == configdb.WatchdogGlobal {
		return v.polled("PFC_WD", c, pollInterval)
	}
	port := configdb.Part(c.Key, 1)
	qos := v.Config["PORT_QOS_MAP|"+port]
	queues := cmp.Or(qos["pfcwd_sw_enable"], qos["pfc_enable"])
	if c.New == nil {
		queues = "0,1,2,3,4,5,6,7" // those of the row that is gone are not known
	}
	for _, queue := range priorities(queues) {
		state := v.watchdogState(fmt.Sprint(port, ":", queue))
		switch watched := state["PFC_WD_STATUS"] != ""; {
		case c.New == nil && watched:
			return contradicted("the watchdog still runs on queue %d", queue)
		case c.New == nil:
		case !watched:
			first = worst(first, unknown("the watchdog has not started on queue %d", queue))
		default:
			first = worst(first, v.sameWatchdog(state, c.New))
		}
	}
	return first
}

func (v *view) sameWatchdog(state, wanted configdb.Fields) *Finding {
	action := cmp.Or(wanted["action"], "drop")
	if found := state["PFC_WD_ACTION"]; found != action {
		return contradicted("the watchdog's action is %q, not %q", found, action)
	}
	for _, field := range []string{"detection_time", "restoration_time"} {
		microseconds := strconv.Itoa(1000 * number(wanted[field]))
		if found := state["PFC_WD_"+strings.ToUpper(field)]; wanted[field] != "" && found != microseconds {
			return contradicted("the watchdog's %s is %q µs, not %s", field, found, microseconds)
		}
	}
	// Where the ASIC recovers from a deadlock itself, it has one action for all ports.
	const attribute = "SAI_SWITCH_ATTR_PFC_DLR_PACKET_ACTION"
	if whole := v.theSwitch(); whole[attribute] != "" {
		return differs(whole, attribute, map[string]string{"drop": "SAI_PACKET_ACTION_DROP", "forward": "SAI_PACKET_ACTION_FORWARD"}[action])
	}
	return nil
}
