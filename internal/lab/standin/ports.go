package standin

import (
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/internal/lab/image"
)

const (
	queuesPerPort = 8
	defaultMTU    = 9100
	// frameOverhead is the Ethernet header, FCS and VLAN tag that portsorch adds to the MTU.
	frameOverhead = 22
)

type port struct {
	name                                    string
	id                                      oid
	queues, schedulerGroups, priorityGroups [queuesPerPort]oid

	up         bool
	mtu, speed int
	lanes      int
	laneList   []string
	autoneg    bool
	advertised []int // none stands for all
	watchdog   []int // the queues named by pfcwd_sw_enable
	watch      *watch
	stormed    bool // its neighbour pauses it without end
}

// portsOrch is portmgrd and portsorch.
type portsOrch struct {
	*daemon
	roles        *portRoles
	lags         *lagOrch
	objects      *objectStore
	flexCounters *flexCounterOrch
	watchdog     *watchdogOrch
	dynamic      *dynamicManager // nil in the traditional model

	byName map[string]*port
}

// handlePort lets a field that is removed keep its value.
func (o *portsOrch) handlePort(t task) outcome {
	p := o.byName[t.key]
	if t.deleted() {
		return o.removePort(p)
	}
	if p == nil {
		if t.row["lanes"] == "" || t.row["speed"] == "" {
			return o.drop(t, "a new port needs lanes and a speed")
		}
		if holder := o.holderOf(t.row["lanes"]); holder != "" {
			return o.crash(t, "the ASIC cannot make a port on the lanes of %s", holder)
		}
		p = o.addPort(t.key, t.row["lanes"])
	}
	if t.row["fec"] == "auto" {
		return o.drop(t, "this ASIC has no automatic FEC, so the whole row is passed over")
	}
	mtu, speed := p.mtu, p.speed
	if text, has := t.row["mtu"]; has {
		mtu = number(text)
		if mtu < 68 || mtu > 9216 {
			return o.drop(t, "mtu %q is not 68-9216", text)
		}
	}
	if text, has := t.row["speed"]; has {
		speed = number(text)
		if !slices.Contains(image.Speeds(p.lanes), speed) {
			return o.drop(t, "speed %q is not supported", text)
		}
	}
	for _, r := range o.roles.byPort[p.name] {
		if imposed := o.lags.mtu[r.parent]; r.table == "PORTCHANNEL_MEMBER" && mtu != imposed {
			o.Notice(t.name(), "a member keeps the MTU of %s", r.parent)
			mtu = imposed
		}
	}
	p.mtu, p.speed = mtu, speed
	if status, has := t.row["admin_status"]; has {
		p.up = status == "up"
	}

	o.appl.merge("PORT_TABLE:"+p.name, t.row)
	o.appl.set("PORT_TABLE:"+p.name, "admin_status", upDown(p.up), "mtu", strconv.Itoa(p.mtu))
	o.state.set("PORT_TABLE|"+p.name, "admin_status", upDown(p.up), "mtu", strconv.Itoa(p.mtu), "speed", strconv.Itoa(p.speed))
	o.asic.program(p.id, "ADMIN_STATE", strconv.FormatBool(p.up), "SPEED", strconv.Itoa(p.speed), "MTU", strconv.Itoa(p.mtu+frameOverhead))
	if fec := t.row["fec"]; fec == "rs" || fec == "fc" || fec == "none" {
		o.asic.program(p.id, "FEC_MODE", "SAI_PORT_FEC_MODE_"+strings.ToUpper(fec))
	}
	if autoneg, has := t.row["autoneg"]; has {
		p.autoneg = autoneg == "on"
		o.asic.program(p.id, "AUTO_NEG_MODE", strconv.FormatBool(p.autoneg))
	}
	if list, has := t.row["adv_speeds"]; has {
		o.advertise(p, list)
	}
	if o.dynamic != nil {
		o.dynamic.refreshPort(p.name)
	}
	return done
}

func (o *portsOrch) advertise(p *port, list string) {
	p.advertised = nil
	if list == "all" {
		o.asic.program(p.id, "ADVERTISED_SPEED", "0:null")
		return
	}
	speeds := strings.Split(list, ",")
	slices.SortFunc(speeds, func(a, b string) int { return number(a) - number(b) })
	for _, speed := range speeds {
		p.advertised = append(p.advertised, number(speed))
	}
	o.asic.program(p.id, "ADVERTISED_SPEED", strconv.Itoa(len(speeds))+":"+strings.Join(speeds, ","))
}

// effectiveSpeed is what the dynamic buffer manager calculates with.
func (p *port) effectiveSpeed() int {
	switch {
	case !p.autoneg:
		return p.speed
	case len(p.advertised) > 0:
		return slices.Max(p.advertised)
	}
	return slices.Max(image.Speeds(p.lanes))
}

func upDown(up bool) string {
	if up {
		return "up"
	}
	return "down"
}

// holderOf returns a port that has one of some lanes, or "".
func (o *portsOrch) holderOf(lanes string) string {
	for lane := range strings.SplitSeq(lanes, ",") {
		for name, p := range o.byName {
			if slices.Contains(p.laneList, lane) {
				return name
			}
		}
	}
	return ""
}

// hasBuffers reports whether bufferorch has bound a profile to one of a port's queues or priority groups.
func (o *portsOrch) hasBuffers(p *port) bool {
	for holder := range o.objects.references {
		if strings.HasPrefix(holder, applBufferPG+"|"+p.name+"|") || strings.HasPrefix(holder, applBufferQueue+"|"+p.name+"|") {
			return true
		}
	}
	return false
}

func (o *portsOrch) addPort(name, lanes string) *port {
	p := &port{name: name, mtu: defaultMTU, lanes: strings.Count(lanes, ",") + 1, laneList: strings.Split(lanes, ",")}
	p.id = o.asic.create("PORT", "HW_LANE_LIST", strconv.Itoa(p.lanes)+":"+lanes)
	for i := range queuesPerPort {
		p.queues[i] = o.asic.create("QUEUE", "TYPE", "SAI_QUEUE_TYPE_UNICAST", "INDEX", strconv.Itoa(i))
		p.schedulerGroups[i] = o.asic.create("SCHEDULER_GROUP")
		p.priorityGroups[i] = o.asic.create("INGRESS_PRIORITY_GROUP")
	}
	o.byName[name] = p

	var speeds []string
	for _, speed := range image.Speeds(p.lanes) {
		speeds = append(speeds, strconv.Itoa(speed))
	}
	o.state.set("PORT_TABLE|"+name, "state", "ok", "supported_speeds", strings.Join(speeds, ","), "supported_fecs", "none,rs,fc")
	o.state.set("BUFFER_MAX_PARAM_TABLE|"+name, "max_headroom_size", strconv.Itoa(image.MaxPortHeadroom),
		"max_priority_groups", strconv.Itoa(queuesPerPort), "max_queues", strconv.Itoa(queuesPerPort))
	o.counters.set("COUNTERS_PORT_NAME_MAP", name, p.id)
	o.flexCounters.mapPort(p)
	return p
}

// removePort waits, as portsorch does, until the port has no role and no buffer profile.
func (o *portsOrch) removePort(p *port) outcome {
	if p == nil {
		return done
	}
	if len(o.roles.byPort[p.name]) > 0 || o.hasBuffers(p) {
		return retry
	}
	o.watchdog.stop(p)
	for i := range queuesPerPort {
		name := p.name + ":" + strconv.Itoa(i)
		o.counters.unset("COUNTERS_QUEUE_NAME_MAP", name)
		o.counters.unset("COUNTERS_PG_NAME_MAP", name)
		for _, kind := range []string{"QUEUE_PORT", "QUEUE_INDEX", "QUEUE_TYPE", "PG_PORT", "PG_INDEX"} {
			o.counters.unset("COUNTERS_"+kind+"_MAP", p.queues[i], p.priorityGroups[i])
		}
		o.asic.destroy(p.queues[i], p.schedulerGroups[i], p.priorityGroups[i])
	}
	o.asic.destroy(p.id)
	o.counters.unset("COUNTERS_PORT_NAME_MAP", p.name)
	o.appl.remove("PORT_TABLE:" + p.name)
	o.state.remove("PORT_TABLE|" + p.name)
	o.state.remove("BUFFER_MAX_PARAM_TABLE|" + p.name)
	delete(o.byName, p.name)
	return done
}

func (o *portsOrch) followCarrier(carrier map[string]bool) {
	for name := range o.byName {
		o.appl.set("PORT_TABLE:"+name, "oper_status", upDown(carrier[name]))
		o.state.set("PORT_TABLE|"+name, "netdev_oper_status", upDown(carrier[name]))
	}
}

// indexRange reads a key such as Ethernet0|3-4. A nil port means that the task is over.
func (o *portsOrch) indexRange(t task) (p *port, first, last int) {
	name, indexes, _ := strings.Cut(t.key, "|")
	low, high, isRange := strings.Cut(indexes, "-")
	if !isRange {
		high = low
	}
	first, firstErr := strconv.Atoi(low)
	last, lastErr := strconv.Atoi(high)
	switch {
	case t.deleted() && o.objects.references[t.name()] == nil:
	case firstErr != nil || lastErr != nil:
		o.crash(t, "%q is not an index or a range", indexes)
	case isRange && first >= last || last >= queuesPerPort:
		o.drop(t, "%q is not a range of this port", indexes)
	case o.byName[name] == nil:
		o.objects.refer(t.name(), nil)
		o.drop(t, "no such port")
	default:
		return o.byName[name], first, last
	}
	return nil, 0, 0
}
