package standin

import (
	"cmp"
	"maps"
	"net/netip"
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
	watchdog   []int // the queues named by pfcwd_sw_enable
	watch      *watch
	stormed    bool // its neighbour pauses it without end
}

// handlePort is portmgrd and portsorch. A field that is removed keeps its value.
func (s *swss) handlePort(t task) outcome {
	p := s.ports[t.key]
	if t.deleted() {
		return s.removePort(p)
	}
	if p == nil {
		if t.row["lanes"] == "" || t.row["speed"] == "" {
			return s.drop(t, "a new port needs lanes and a speed")
		}
		p = s.addPort(t.key, t.row["lanes"])
	}
	if t.row["fec"] == "auto" {
		return s.drop(t, "this ASIC has no automatic FEC, so the whole row is passed over")
	}
	mtu, speed := p.mtu, p.speed
	if text, has := t.row["mtu"]; has {
		if mtu = number(text); mtu < 68 || mtu > 9216 {
			return s.drop(t, "mtu %q is not 68-9216", text)
		}
	}
	if text, has := t.row["speed"]; has {
		if speed = number(text); !slices.Contains(image.Speeds(p.lanes), speed) {
			return s.drop(t, "speed %q is not supported", text)
		}
	}
	for _, r := range s.roles[p.name] {
		if imposed := s.lagMTU[r.parent]; r.table == "PORTCHANNEL_MEMBER" && mtu != imposed {
			s.Notice(t.name(), "a member keeps the MTU of %s", r.parent)
			mtu = imposed
		}
	}
	p.mtu, p.speed = mtu, speed
	if status, has := t.row["admin_status"]; has {
		p.up = status == "up"
	}

	s.appl.merge("PORT_TABLE:"+p.name, t.row)
	s.appl.set("PORT_TABLE:"+p.name, "admin_status", upDown(p.up), "mtu", strconv.Itoa(p.mtu))
	s.state.set("PORT_TABLE|"+p.name, "admin_status", upDown(p.up), "mtu", strconv.Itoa(p.mtu), "speed", strconv.Itoa(p.speed))
	s.asic.program(p.id, "ADMIN_STATE", strconv.FormatBool(p.up), "SPEED", strconv.Itoa(p.speed), "MTU", strconv.Itoa(p.mtu+frameOverhead))
	if fec := t.row["fec"]; fec == "rs" || fec == "fc" || fec == "none" {
		s.asic.program(p.id, "FEC_MODE", "SAI_PORT_FEC_MODE_"+strings.ToUpper(fec))
	}
	if autoneg, has := t.row["autoneg"]; has {
		s.asic.program(p.id, "AUTO_NEG_MODE", strconv.FormatBool(autoneg == "on"))
	}
	if s.dynamic != nil {
		s.dynamic.refreshPort(p.name)
	}
	return done
}

func upDown(up bool) string {
	if up {
		return "up"
	}
	return "down"
}

func (s *swss) addPort(name, lanes string) *port {
	p := &port{name: name, mtu: defaultMTU, lanes: strings.Count(lanes, ",") + 1}
	p.id = s.asic.create("PORT", "HW_LANE_LIST", strconv.Itoa(p.lanes)+":"+lanes)
	for i := range queuesPerPort {
		p.queues[i] = s.asic.create("QUEUE", "TYPE", "SAI_QUEUE_TYPE_UNICAST", "INDEX", strconv.Itoa(i))
		p.schedulerGroups[i] = s.asic.create("SCHEDULER_GROUP")
		p.priorityGroups[i] = s.asic.create("INGRESS_PRIORITY_GROUP")
	}
	s.ports[name] = p

	var speeds []string
	for _, speed := range image.Speeds(p.lanes) {
		speeds = append(speeds, strconv.Itoa(speed))
	}
	s.state.set("PORT_TABLE|"+name, "state", "ok", "supported_speeds", strings.Join(speeds, ","), "supported_fecs", "none,rs,fc")
	s.state.set("BUFFER_MAX_PARAM_TABLE|"+name, "max_headroom_size", strconv.Itoa(image.MaxPortHeadroom),
		"max_priority_groups", strconv.Itoa(queuesPerPort), "max_queues", strconv.Itoa(queuesPerPort))
	s.counters.set("COUNTERS_PORT_NAME_MAP", name, p.id)
	s.mapCounters(p)
	return p
}

// removePort waits, as portsorch does, until the port has no role.
func (s *swss) removePort(p *port) outcome {
	if p == nil {
		return done
	}
	if len(s.roles[p.name]) > 0 {
		return retry
	}
	s.stopWatchdog(p)
	for i := range queuesPerPort {
		name := p.name + ":" + strconv.Itoa(i)
		s.counters.unset("COUNTERS_QUEUE_NAME_MAP", name)
		s.counters.unset("COUNTERS_PG_NAME_MAP", name)
		for _, kind := range []string{"QUEUE_PORT", "QUEUE_INDEX", "QUEUE_TYPE", "PG_PORT", "PG_INDEX"} {
			s.counters.unset("COUNTERS_"+kind+"_MAP", p.queues[i], p.priorityGroups[i])
		}
		s.asic.destroy(p.queues[i], p.schedulerGroups[i], p.priorityGroups[i])
	}
	s.asic.destroy(p.id)
	s.counters.unset("COUNTERS_PORT_NAME_MAP", p.name)
	s.appl.remove("PORT_TABLE:" + p.name)
	s.state.remove("PORT_TABLE|" + p.name)
	s.state.remove("BUFFER_MAX_PARAM_TABLE|" + p.name)
	delete(s.ports, p.name)
	return done
}

const flexGroup = "FLEX_COUNTER_GROUP_TABLE:"

// syncdGroup returns syncd's name for a row of FLEX_COUNTER_TABLE.
func syncdGroup(key string) string {
	if key == "PFCWD" {
		return "PFC_WD"
	}
	return key + "_STAT_COUNTER"
}

// handleCounterGroup is flexcounterorch: the queue and PG maps appear once one of their groups is enabled, and then stay.
func (s *swss) handleCounterGroup(t task) outcome {
	s.flex.merge(flexGroup+syncdGroup(t.key), t.row)
	kind := map[string]string{
		"QUEUE": "QUEUE", "QUEUE_WATERMARK": "QUEUE", "WRED_ECN_QUEUE": "QUEUE", "PG_WATERMARK": "PG", "PG_DROP": "PG",
	}[t.key]
	if kind != "" && t.row["FLEX_COUNTER_STATUS"] == "enable" && !s.counterMaps[kind] {
		s.counterMaps[kind] = true
		for _, p := range s.ports {
			s.mapCounters(p)
		}
	}
	return done
}

func (s *swss) mapCounters(p *port) {
	for kind, ids := range map[string][queuesPerPort]oid{"QUEUE": p.queues, "PG": p.priorityGroups} {
		if !s.counterMaps[kind] {
			continue
		}
		for i, id := range ids {
			s.counters.set("COUNTERS_"+kind+"_NAME_MAP", p.name+":"+strconv.Itoa(i), id)
			s.counters.set("COUNTERS_"+kind+"_PORT_MAP", id, p.id)
			s.counters.set("COUNTERS_"+kind+"_INDEX_MAP", id, strconv.Itoa(i))
			if kind == "QUEUE" {
				s.counters.set("COUNTERS_QUEUE_TYPE_MAP", id, "SAI_QUEUE_TYPE_UNICAST")
			}
		}
	}
}

// network returns what the managers want of Linux. A port in cut has lost its cable.
func (s *swss) network(cut map[string]bool) Network {
	network := Network{Hostname: cmp.Or(s.hostname, "sonic"), Ports: map[string]Port{}, VLANs: map[string]bool{}, Routed: s.routed()}
	for name, p := range s.ports {
		device := Port{Up: p.up && !cut[name], MTU: p.mtu}
		for _, r := range s.roles[name] {
			device.VLAN = cmp.Or(device.VLAN, r.untaggedIn)
		}
		network.Ports[name] = device
	}
	for name := range s.vlans {
		network.VLANs[name] = true
	}
	network.Tunnels, network.Snooping, network.Groups = map[string]Tunnel{}, maps.Clone(s.snooping), map[Membership]bool{}
	for _, m := range s.overlay.maps {
		if source, err := netip.ParseAddr(s.overlay.tunnels[m.tunnel]); err == nil {
			network.Tunnels[m.vlan] = Tunnel{number(m.vni), source}
		}
	}
	for m := range s.staticGroups {
		if _, snoops := s.snooping[m.VLAN]; snoops && network.Ports[m.Port].VLAN == m.VLAN && network.Ports[m.Port].Up {
			network.Groups[m] = true
		}
	}
	return network
}

func (s *swss) followCarrier(carrier map[string]bool) {
	for name := range s.ports {
		s.appl.set("PORT_TABLE:"+name, "oper_status", upDown(carrier[name]))
		s.state.set("PORT_TABLE|"+name, "netdev_oper_status", upDown(carrier[name]))
	}
}
