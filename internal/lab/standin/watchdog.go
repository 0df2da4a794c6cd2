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

// recoversDeadlocks reports whether the ASIC does that itself, with one action for the whole switch.
func (s *swss) recoversDeadlocks() bool { return s.vendor == image.Broadcom }

// handleWatchdog starts the watchdog on the queues that pfcwd_sw_enable names at that moment.
func (s *swss) handleWatchdog(t task) outcome {
	p := s.ports[t.key]
	switch {
	case t.key == "GLOBAL" && t.deleted():
		return s.crash(t, "the row was deleted")
	case t.key == "GLOBAL":
		if s.numeric(t, "POLL_INTERVAL") {
			s.flex.set(flexGroup+"PFC_WD", copied(t.row, "POLL_INTERVAL", "POLL_INTERVAL")...)
		}
		return done
	case t.deleted():
		if p != nil {
			s.stopWatchdog(p)
		}
		return done
	case p == nil:
		return s.drop(t, "no such port")
	}
	action := cmp.Or(t.row["action"], "drop")
	detection, restoration := number(t.row["detection_time"]), number(t.row["restoration_time"])
	if field, found := unknownField(t.row, "action", "detection_time", "restoration_time", "pfc_stat_history"); found {
		return s.drop(t, "unknown field %q", field)
	}
	if detection < 100 || detection > 5000 || t.row["restoration_time"] != "" && (restoration < 100 || restoration > 60000) ||
		!slices.Contains([]string{"drop", "forward", "alert"}, action) {
		return s.drop(t, "a time or the action is out of range")
	}
	if s.recoversDeadlocks() && !s.takeSwitchAction(action) {
		return s.drop(t, "the switch's action is not %s", action)
	}
	if len(p.watchdog) == 0 {
		return retry
	}
	s.startWatchdog(t, p, action)
	for _, queue := range p.watch.queues {
		s.counters.set("COUNTERS:"+p.queues[queue], "PFC_WD_STATUS", "operational", "PFC_WD_ACTION", action,
			"PFC_WD_DETECTION_TIME", strconv.Itoa(detection*1000), "PFC_WD_RESTORATION_TIME", strconv.Itoa(restoration*1000))
	}
	s.followStorm(p)
	return done
}

// takeSwitchAction lets the first port that is watched choose for all.
func (s *swss) takeSwitchAction(action string) bool {
	for _, p := range s.ports {
		if p.watch != nil {
			return p.watch.action == action
		}
	}
	s.asic.program(switchOID, "PFC_DLR_PACKET_ACTION", "SAI_PACKET_ACTION_"+strings.ToUpper(action))
	return true
}

func (s *swss) startWatchdog(t task, p *port, action string) {
	if p.watch == nil {
		p.watch = &watch{action: action}
	}
	p.watch.queues = p.watchdog
	if p.watch.action != action {
		s.Fault(FaultIgnored, t.name(), "COUNTERS_DB says %s, and the watchdog goes on with %s", action, p.watch.action)
	}
	if p.watch.mitigating {
		p.watch.stuck = true
		s.Fault(FaultIgnored, t.name(), "rewritten during a storm, whose end now goes unnoticed")
	}
}

func (s *swss) stopWatchdog(p *port) {
	if p.watch != nil && p.watch.mitigating {
		s.mitigate(p, false)
	}
	p.watch = nil
	for _, queue := range p.queues {
		s.counters.remove("COUNTERS:" + queue)
	}
}

// followStorm starts or ends the mitigation on a port.
func (s *swss) followStorm(p *port) {
	if w := p.watch; w != nil && !w.stuck && slices.Contains(w.queues, stormQueue) && w.mitigating != p.stormed {
		s.mitigate(p, p.stormed)
	}
}

// mitigate is what pfcactionhandler does to the ASIC, or undoes.
func (s *swss) mitigate(p *port, begin bool) {
	w, queue := p.watch, p.queues[stormQueue]
	w.mitigating = begin
	s.counters.set("COUNTERS:"+queue, "PFC_WD_STATUS", map[bool]string{true: "stormed", false: "operational"}[begin])
	if s.recoversDeadlocks() || w.action == "alert" {
		return
	}
	mask := number(s.asic.get(p.id, "PRIORITY_FLOW_CONTROL")) | 1<<stormQueue
	if begin {
		mask &^= 1 << stormQueue
	}
	s.asic.program(p.id, "PRIORITY_FLOW_CONTROL", strconv.Itoa(mask))
	switch {
	case w.action != "drop":
	case begin:
		w.displaced = cmp.Or(s.asic.get(queue, "BUFFER_PROFILE_ID"), nullOID)
		s.asic.program(queue, "BUFFER_PROFILE_ID", s.emptyProfile())
	default:
		s.asic.program(queue, "BUFFER_PROFILE_ID", w.displaced)
		w.displaced = ""
	}
}

func (s *swss) emptyProfile() oid {
	if s.zeroProfile == "" {
		s.zeroProfile = s.asic.create("BUFFER_PROFILE", "RESERVED_BUFFER_SIZE", "0", "SHARED_DYNAMIC_TH", "-8")
	}
	return s.zeroProfile
}

// locks reports whether bufferorch must hold back a change to some of a port's queues.
func (p *port) locks(first, last int) bool {
	return p.watch != nil && p.watch.displaced != "" && first <= stormQueue && stormQueue <= last
}
