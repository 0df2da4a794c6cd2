package standin

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/internal/lab/image"
)

// stormQueue is the one that the lab's storms strike.
const stormQueue = 3

// watch is pfcwdorch's entry for one port.
type watch struct {
	queues []int
	// action is the first that the port was given. A later one reaches only COUNTERS_DB.
	action string
	// mitigating is set from a storm's detection to its end. stuck says that the end will not be noticed.
	mitigating, stuck bool
	// displaced is the queue's own buffer profile, while it has the watchdog's empty one.
	displaced oid
}

// watchdogOrch is pfcwdorch.
type watchdogOrch struct {
	*daemon
	ports *portsOrch

	zeroProfile oid // made at the first storm that drops
}

// recoversDeadlocks reports whether the ASIC does that itself, with one action for the whole switch.
func (d *daemon) recoversDeadlocks() bool { return d.vendor == image.Broadcom }

// handle starts the watchdog on the queues that pfcwd_sw_enable names at that moment.
func (o *watchdogOrch) handle(t task) outcome {
	p := o.ports.byName[t.key]
	switch {
	case t.key == "GLOBAL" && t.deleted():
		return o.crash(t, "the row was deleted")
	case t.key == "GLOBAL":
		if o.numeric(t, "POLL_INTERVAL") {
			o.flex.set(flexGroup+"PFC_WD", copied(t.row, "POLL_INTERVAL", "POLL_INTERVAL")...)
		}
		return done
	case t.deleted():
		if p != nil {
			o.stop(p)
		}
		return done
	case p == nil:
		return o.drop(t, "no such port")
	}
	action := cmp.Or(t.row["action"], "drop")
	detection, restoration := number(t.row["detection_time"]), number(t.row["restoration_time"])
	if field, found := unknownField(t.row, "action", "detection_time", "restoration_time", "pfc_stat_history"); found {
		return o.drop(t, "unknown field %q", field)
	}
	if detection < 100 || detection > 5000 || t.row["restoration_time"] != "" && (restoration < 100 || restoration > 60000) ||
		!slices.Contains([]string{"drop", "forward", "alert"}, action) {
		return o.drop(t, "a time or the action is out of range")
	}
	if o.recoversDeadlocks() && !o.takeSwitchAction(action) {
		return o.drop(t, "the switch's action is not %s", action)
	}
	if len(p.watchdog) == 0 {
		return retry
	}
	o.start(t, p, action)
	for _, queue := range p.watch.queues {
		o.counters.set("COUNTERS:"+p.queues[queue], "PFC_WD_STATUS", "operational", "PFC_WD_ACTION", action,
			"PFC_WD_DETECTION_TIME", strconv.Itoa(detection*1000), "PFC_WD_RESTORATION_TIME", strconv.Itoa(restoration*1000),
			"PFC_STAT_HISTORY", cmp.Or(t.row["pfc_stat_history"], "disable"))
	}
	o.followStorm(p)
	return done
}

// takeSwitchAction lets the first port that is watched choose for all.
func (o *watchdogOrch) takeSwitchAction(action string) bool {
	for _, p := range o.ports.byName {
		if p.watch != nil {
			return p.watch.action == action
		}
	}
	o.asic.program(switchOID, "PFC_DLR_PACKET_ACTION", "SAI_PACKET_ACTION_"+strings.ToUpper(action))
	return true
}

func (o *watchdogOrch) start(t task, p *port, action string) {
	if p.watch == nil {
		p.watch = &watch{action: action}
	}
	p.watch.queues = p.watchdog
	if p.watch.action != action {
		o.Fault(FaultIgnored, t.name(), "COUNTERS_DB says %s, and the watchdog goes on with %s", action, p.watch.action)
	}
	if p.watch.mitigating {
		p.watch.stuck = true
		o.Fault(FaultIgnored, t.name(), "rewritten during a storm, whose end now goes unnoticed")
	}
}

func (o *watchdogOrch) stop(p *port) {
	if p.watch != nil && p.watch.mitigating {
		o.mitigate(p, false)
	}
	p.watch = nil
	for _, queue := range p.queues {
		o.counters.remove("COUNTERS:" + queue)
	}
}

// followStorm starts or ends the mitigation on a port.
func (o *watchdogOrch) followStorm(p *port) {
	if w := p.watch; w != nil && !w.stuck && slices.Contains(w.queues, stormQueue) && w.mitigating != p.stormed {
		o.mitigate(p, p.stormed)
	}
}

// mitigate is what pfcactionhandler does to the ASIC, or undoes.
func (o *watchdogOrch) mitigate(p *port, begin bool) {
	w, queue := p.watch, p.queues[stormQueue]
	w.mitigating = begin
	o.counters.set("COUNTERS:"+queue, "PFC_WD_STATUS", map[bool]string{true: "stormed", false: "operational"}[begin])
	if o.recoversDeadlocks() || w.action == "alert" {
		return
	}
	mask := number(o.asic.get(p.id, "PRIORITY_FLOW_CONTROL")) | 1<<stormQueue
	if begin {
		mask &^= 1 << stormQueue
	}
	o.asic.program(p.id, "PRIORITY_FLOW_CONTROL", strconv.Itoa(mask))
	switch {
	case w.action != "drop":
	case begin:
		w.displaced = cmp.Or(o.asic.get(queue, "BUFFER_PROFILE_ID"), nullOID)
		o.asic.program(queue, "BUFFER_PROFILE_ID", o.emptyProfile())
	default:
		o.asic.program(queue, "BUFFER_PROFILE_ID", w.displaced)
		w.displaced = ""
	}
}

func (o *watchdogOrch) emptyProfile() oid {
	if o.zeroProfile == "" {
		o.zeroProfile = o.asic.create("BUFFER_PROFILE", "RESERVED_BUFFER_SIZE", "0", "SHARED_DYNAMIC_TH", "-8")
	}
	return o.zeroProfile
}

// locks reports whether bufferorch must hold back a change to some of a port's queues.
func (p *port) locks(first, last int) bool {
	return p.watch != nil && p.watch.displaced != "" && first <= stormQueue && stormQueue <= last
}
