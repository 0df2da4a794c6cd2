package standin

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"ucentral-agent/internal/lab/image"
)

// dynamicManager is buffermgrd in the dynamic model (swss cfgmgr/buffermgrdyn.cpp). It calculates headroom,
// by NVIDIA's scripts, and writes only APPL_DB and STATE_DB.
type dynamicManager struct {
	*daemon
	ports *portsOrch

	defaultThreshold string
	cable            map[string]string
	profiles         map[string]row               // configured ones
	groups           map[string]map[string]string // the configured profile, by port and BUFFER_PG key
	bound            map[string]string            // the profile in APPL_DB, by BUFFER_PG key
	calculated       map[string]row
	queues           map[string]string // the profile, by BUFFER_QUEUE key
}

func newDynamicManager(d *daemon, ports *portsOrch) *dynamicManager {
	m := &dynamicManager{
		daemon: d, ports: ports,
		cable: map[string]string{}, profiles: map[string]row{}, groups: map[string]map[string]string{},
		bound: map[string]string{}, calculated: map[string]row{}, queues: map[string]string{},
	}
	d.tasks.consume("DEFAULT_LOSSLESS_BUFFER_PARAMETER", m.handleDefaults)
	d.tasks.consume("CABLE_LENGTH", m.handleCables)
	d.tasks.consume("BUFFER_POOL", m.handlePool)
	d.tasks.consume("BUFFER_PROFILE", m.handleProfile)
	d.tasks.consume("BUFFER_PG", m.handleGroup)
	d.tasks.consume("BUFFER_QUEUE", m.handleQueue)
	d.state.merge("ASIC_TABLE|"+image.ASICName, image.ASICTable())
	return m
}

// poolsBecomeReady ends a boot. Profiles have waited for the pools until now, and all of them are passed on, even
// those that only give a threshold. The figures that such a profile lacks arrive empty.
func (m *dynamicManager) poolsBecomeReady() {
	for _, name := range sortedKeys(m.profiles) {
		if profile := m.profiles[name]; profile["headroom_type"] == "dynamic" {
			m.publish(applBufferProfile, name, row{
				"xon": profile["xon"], "xoff": profile["xoff"], "size": profile["size"], "pool": profile["pool"], "dynamic_th": profile["dynamic_th"],
			})
		}
	}
}

func (m *dynamicManager) handleQueue(t task) outcome {
	m.queues[t.key] = t.row["profile"]
	if t.deleted() {
		delete(m.queues, t.key)
	}
	return m.forwardUnchanged(t)
}

func (m *dynamicManager) isUp(key string) bool {
	name, _, _ := strings.Cut(key, "|")
	return m.ports.byName[name] != nil && m.ports.byName[name].up
}

// handleDefaults refreshes nothing: existing profiles keep the old threshold.
func (m *dynamicManager) handleDefaults(t task) outcome {
	m.defaultThreshold = cmp.Or(t.row["default_dynamic_th"], m.defaultThreshold)
	return done
}

func (m *dynamicManager) handleCables(t task) outcome {
	for _, port := range sortedKeys(t.row) {
		if m.cable[port] != t.row[port] {
			m.cable[port] = t.row[port]
			m.refreshPort(port)
		}
	}
	return done
}

func (m *dynamicManager) publish(table, key string, fields row) {
	if fields == nil {
		m.state.remove(table + "|" + key)
	} else {
		m.state.merge(table+"|"+key, fields)
	}
	m.forward(table, key, fields)
}

func (m *dynamicManager) handlePool(t task) outcome {
	fields := maps.Clone(t.row)
	if !t.deleted() && fields["size"] == "" {
		fields["size"] = strconv.Itoa(m.freeMemory())
	}
	m.publish(applBufferPool, t.key, fields)
	return done
}

// resizePool follows the headroom. It runs once for each wake-up, not for each row. A size below 0 is dropped, and the old one stays.
func (m *dynamicManager) resizePool(configured row) {
	current, free := m.appl.rows[applKey(applBufferPool, losslessPool)], m.freeMemory()
	if configured != nil && configured["size"] == "" && free > 0 && current["size"] != strconv.Itoa(free) {
		m.handlePool(task{key: losslessPool, row: configured})
	}
}

// width is the number of priority groups in a key such as Ethernet0|3-4.
func width(key string) int {
	_, indexes, _ := strings.Cut(key, "|")
	if low, high, isRange := strings.Cut(indexes, "-"); isRange {
		return number(high) - number(low) + 1
	}
	return 1
}

func (m *dynamicManager) portsUsing(profile string) []string {
	var ports []string
	for _, port := range sortedKeys(m.groups) {
		for _, name := range m.groups[port] {
			if name == profile {
				ports = append(ports, port)
				break
			}
		}
	}
	return ports
}

func (m *dynamicManager) handleProfile(t task) outcome {
	users := m.portsUsing(t.key)
	if t.deleted() {
		if len(users) > 0 {
			return retry
		}
		if m.profiles[t.key]["headroom_type"] != "dynamic" { // even if a boot has passed it on
			m.publish(applBufferProfile, t.key, nil)
		}
		delete(m.profiles, t.key)
		return done
	}
	if !m.numeric(t, "size", "xon", "xon_offset", "xoff", "dynamic_th", "static_th") {
		return done
	}
	// Fields accumulate: removing one is ignored.
	profile := row{}
	maps.Copy(profile, m.profiles[t.key])
	maps.Copy(profile, t.row)
	m.profiles[t.key] = profile
	if profile["headroom_type"] != "dynamic" {
		m.publish(applBufferProfile, t.key, profile)
	}
	for _, port := range users {
		m.refreshPort(port)
	}
	return done
}

func (m *dynamicManager) handleGroup(t task) outcome {
	port, _, _ := strings.Cut(t.key, "|")
	if t.deleted() {
		delete(m.groups[port], t.key)
		m.rebind(t.key, "")
		return done
	}
	profile := cmp.Or(t.row["profile"], "NULL")
	if profile != "NULL" && m.profiles[profile] == nil {
		return retry
	}
	if m.groups[port] == nil {
		m.groups[port] = map[string]string{}
	}
	m.groups[port][t.key] = profile
	m.refreshPort(port)
	return done
}

func (m *dynamicManager) refreshPort(name string) {
	p := m.ports.byName[name]
	if p == nil {
		return
	}
	for _, key := range sortedKeys(m.groups[name]) {
		wanted := m.groups[name][key]
		fields := m.profiles[wanted]
		if wanted == "NULL" || fields["headroom_type"] == "dynamic" {
			wanted, fields = m.calculate(p, cmp.Or(fields["dynamic_th"], m.defaultThreshold))
		}
		switch lossless := fields["xoff"] != ""; {
		case fields == nil || lossless && !p.up:
			wanted = ""
		case lossless && m.passesLimit(name, key, number(fields["size"])):
			m.Notice("BUFFER_PG|"+key, "dropped: %q exceeds the port's headroom limit", wanted)
			continue
		case m.profiles[wanted] == nil && m.calculated[wanted] == nil:
			m.calculated[wanted] = fields
			m.publish(applBufferProfile, wanted, fields)
		}
		m.rebind(key, wanted)
	}
}

// calculate gives no profile for a cable of unknown or zero length.
func (m *dynamicManager) calculate(p *port, threshold string) (name string, fields row) {
	cable := m.cable[p.name]
	metres := number(strings.TrimSuffix(cable, "m"))
	if metres <= 0 {
		return "", nil
	}
	name = fmt.Sprintf("pg_lossless_%d_%s", p.effectiveSpeed(), cable)
	if p.mtu != defaultMTU {
		name += "_mtu" + strconv.Itoa(p.mtu)
	}
	if threshold != m.defaultThreshold {
		name += "_th" + threshold
	}
	xoff := scriptXoff(p.effectiveSpeed(), metres, p.mtu)
	return name + "_profile", row{
		"pool": losslessPool, "dynamic_th": cmp.Or(threshold, "0"), "xon": strconv.Itoa(image.PipelineBytes),
		"xoff": strconv.Itoa(xoff), "size": strconv.Itoa(image.PipelineBytes + xoff),
	}
}

// rebind points a key in APPL_DB at a profile, or at none, and releases a calculated profile that falls out of use.
func (m *dynamicManager) rebind(key, profile string) {
	earlier := m.bound[key]
	switch profile {
	case earlier:
		return
	case "":
		delete(m.bound, key)
		m.forward(applBufferPG, key, nil)
	default:
		m.bound[key] = profile
		m.forward(applBufferPG, key, row{"profile": profile})
	}
	for _, name := range m.bound {
		if name == earlier {
			return
		}
	}
	if m.calculated[earlier] != nil {
		delete(m.calculated, earlier)
		m.publish(applBufferProfile, earlier, nil)
	}
}
