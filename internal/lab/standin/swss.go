package standin

import (
	"cmp"
	"maps"
	"net/netip"
	"strconv"

	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/sonicdb"
)

// swss is the swss container: its daemons, each with its own state. A restart throws it away.
type swss struct {
	*daemon
	hostname string

	roles        portRoles
	objects      objectStore
	ports        portsOrch
	flexCounters flexCounterOrch
	global       switchOrch
	overlay      overlayOrch
	lags         lagOrch
	vlans        vlanOrch
	interfaces   interfaceOrch
	snooping     snoopingOrch
	acls         aclOrch
	policers     policerOrch
	buffers      bufferOrch
	ars          arsOrch
	qos          qosOrch
	watchdog     watchdogOrch
	routes       routeOrch

	// One of the two runs.
	traditional *traditionalManager
	dynamic     *dynamicManager
}

// newSwss starts the daemons from a configuration. Tables are read in the order of their subscriptions.
func newSwss(r *Record, spec image.Spec, extended bool, headroom headroomTable, config sonicdb.Config) *swss {
	s := wireSwss(newDaemon(r, spec, extended))
	s.tasks.consume("DEVICE_METADATA", s.handleMetadata)
	s.tasks.consume("PORT", s.ports.handlePort)
	s.tasks.consume("FLEX_COUNTER_TABLE", s.flexCounters.handleCounterGroup)
	s.global.subscribe(config)
	s.overlay.subscribe()
	s.lags.subscribe()
	s.vlans.subscribe()
	s.interfaces.subscribe()
	s.snooping.subscribe()
	s.acls.subscribe()
	s.policers.subscribe()
	if config["DEVICE_METADATA"]["localhost"]["buffer_model"] == "dynamic" {
		s.dynamic = newDynamicManager(s.daemon, &s.ports)
		s.ports.dynamic = s.dynamic
	} else {
		s.traditional = newTraditionalManager(s.daemon, headroom)
	}
	s.buffers.subscribe()
	s.ars.subscribe()

	s.load(config, s.tasks.tables)
	if s.dynamic != nil {
		s.dynamic.poolsBecomeReady()
	}
	s.qos.bootBindings = s.tasks.waitingIn(applBufferPG, applBufferQueue)
	buffersAndBefore := len(s.tasks.tables)
	s.qos.subscribe()
	s.load(config, s.tasks.tables[buffersAndBefore:])

	s.appl.set("PORT_TABLE:PortConfigDone", "count", strconv.Itoa(len(s.ports.byName)))
	s.appl.set(portInitDone, "lanes", "0")
	return s
}

// wireSwss gives each daemon its empty state, and the other daemons that it consults.
func wireSwss(d *daemon) *swss {
	s := &swss{daemon: d}
	s.roles = portRoles{daemon: d, byPort: map[string]map[string]*role{}}
	s.objects = objectStore{daemon: d, byName: map[string]*object{}, references: map[string]map[string]*object{}}
	s.ports = portsOrch{
		daemon: d, roles: &s.roles, lags: &s.lags, objects: &s.objects, flexCounters: &s.flexCounters, watchdog: &s.watchdog,
		byName: map[string]*port{},
	}
	s.flexCounters = flexCounterOrch{daemon: d, ports: &s.ports, mapped: map[string]bool{}}
	s.global = switchOrch{daemon: d, given: map[string]bool{}}
	s.overlay = overlayOrch{
		daemon: d, vlans: &s.vlans, interfaces: &s.interfaces,
		tunnels: map[string]string{}, nvo: map[string]string{}, maps: map[string]vniMap{}, vrfs: map[string]*vrf{},
	}
	s.lags = lagOrch{
		daemon: d, ports: &s.ports, roles: &s.roles, interfaces: &s.interfaces, acls: &s.acls,
		ids: map[string]oid{}, mtu: map[string]int{},
	}
	s.vlans = vlanOrch{
		daemon: d, roles: &s.roles, lags: &s.lags, interfaces: &s.interfaces, overlay: &s.overlay,
		ids: map[string]oid{}, bridgePorts: map[string]oid{}, learned: map[string]bool{},
	}
	s.interfaces = interfaceOrch{
		daemon: d, roles: &s.roles, vlans: &s.vlans, lags: &s.lags, overlay: &s.overlay,
		byName: map[string]*routerInterface{},
	}
	s.snooping = snoopingOrch{
		daemon: d, vlans: &s.vlans, roles: &s.roles,
		settings: map[string]Snooping{}, staticGroups: map[Membership]bool{},
	}
	s.policers = policerOrch{daemon: d, ports: &s.ports, policers: map[string]oid{}}
	s.acls = aclOrch{daemon: d, roles: &s.roles, ports: map[string][]string{}}
	s.buffers = bufferOrch{daemon: d, ports: &s.ports, objects: &s.objects}
	s.ars = arsOrch{daemon: d, ports: &s.ports, objects: map[string]*object{}, interfaces: map[string]row{}}
	s.qos = qosOrch{daemon: d, ports: &s.ports, objects: &s.objects, watchdog: &s.watchdog}
	s.watchdog = watchdogOrch{daemon: d, ports: &s.ports}
	s.routes = routeOrch{
		daemon: d, interfaces: &s.interfaces, ars: &s.ars,
		programmed: newRouteState(), neighbours: map[neighbour]bool{},
	}
	return s
}

const portInitDone = "PORT_TABLE:PortInitDone"

func (s *swss) load(config sonicdb.Config, tables []string) {
	for _, table := range tables {
		for _, key := range config.Keys(table) {
			s.deliver(task{table: table, key: key, row: config[table][key]})
		}
	}
	s.tasks.settle()
}

// deliver hands a CONFIG_DB row to its subscribers.
func (s *swss) deliver(t task) {
	if s.traditional != nil {
		s.traditional.watch(t)
	}
	s.tasks.enqueue(t)
}

func (s *swss) handleMetadata(t task) outcome {
	if name := t.row["hostname"]; t.key == "localhost" && name != "" {
		s.hostname = name
	}
	return done
}

// network returns what the managers want of Linux. A port in cut has lost its cable.
func (s *swss) network(cut map[string]bool) Network {
	network := Network{Hostname: cmp.Or(s.hostname, "sonic"), Ports: map[string]Port{}, VLANs: map[string]bool{}, Routed: s.interfaces.routed()}
	for name, p := range s.ports.byName {
		device := Port{Up: p.up && !cut[name], MTU: p.mtu}
		for _, r := range s.roles.byPort[name] {
			device.VLAN = cmp.Or(device.VLAN, r.untaggedIn)
		}
		network.Ports[name] = device
	}
	for name := range s.vlans.ids {
		network.VLANs[name] = true
	}
	network.Tunnels, network.Snooping, network.Groups = map[string]Tunnel{}, maps.Clone(s.snooping.settings), map[Membership]bool{}
	for _, m := range s.overlay.maps {
		if source, err := netip.ParseAddr(s.overlay.tunnels[m.tunnel]); err == nil {
			network.Tunnels[m.vlan] = Tunnel{number(m.vni), source}
		}
	}
	for m := range s.snooping.staticGroups {
		if _, snoops := s.snooping.settings[m.VLAN]; snoops && network.Ports[m.Port].VLAN == m.VLAN && network.Ports[m.Port].Up {
			network.Groups[m] = true
		}
	}
	return network
}
