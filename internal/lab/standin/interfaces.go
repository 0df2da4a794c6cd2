package standin

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

// removalTime is how long a port takes to lose a role. It makes a writer that does not wait lose the race every time.
const removalTime = 25 * time.Millisecond

// A role is a port's being routed, a VLAN member or a LAG member.
type role struct {
	row        string // the CONFIG_DB key that gave it
	table      string
	parent     string // the VLAN or LAG
	untaggedIn string
	objects    []oid
	// unseen marks a role whose row was gone before its state was published, so that no writer could have waited for it.
	unseen bool
}

type routerInterface struct {
	id        oid
	vrf       string
	linkLocal bool
	addresses []netip.Prefix
}

func (s *swss) consumeInterfaces() {
	s.consume("PORTCHANNEL", s.handleLAG)
	s.consume("PORTCHANNEL_MEMBER", s.handleLAGMember)
	s.consume("VLAN", s.handleVLAN)
	s.consume("VLAN_MEMBER", s.handleVLANMember)
	for _, table := range []string{"LOOPBACK_INTERFACE", "INTERFACE", "VLAN_INTERFACE", "PORTCHANNEL_INTERFACE"} {
		s.consume(table, s.handleInterface)
	}
}

// takeRole gives a port a role, unless it has one that excludes it.
func (s *swss) takeRole(t task, portName string, wanted role) *role {
	for name, held := range s.roles[portName] {
		tagged := t.table == "VLAN_MEMBER" && held.table == t.table && (held.untaggedIn == "" || wanted.untaggedIn == "")
		if name == t.name() || tagged {
			continue
		}
		if !held.unseen {
			s.Fault(FaultRoleChange, t.name(), "written before %q had left STATE_DB and ASIC_DB", name)
		}
		return nil
	}
	if held := s.roles[portName][t.name()]; held != nil {
		return held
	}
	if s.roles[portName] == nil {
		s.roles[portName] = map[string]*role{}
	}
	wanted.row, wanted.table = t.name(), t.table
	s.roles[portName][t.name()] = &wanted
	s.newRoles = append(s.newRoles, &wanted)
	return &wanted
}

func (s *swss) leaveRole(t task, portName string) outcome {
	held := s.roles[portName][t.name()]
	if held == nil {
		return done
	}
	if due := t.seen.Add(removalTime); time.Now().Before(due) {
		s.wake = due
		return retry
	}
	s.asic.destroy(held.objects...)
	delete(s.roles[portName], t.name())
	return done
}

// inUse reports whether a VLAN or LAG has members, a role of its own, a VNI or a router interface.
func (s *swss) inUse(name string) bool {
	for _, roles := range s.roles {
		for _, r := range roles {
			if r.parent == name {
				return true
			}
		}
	}
	return len(s.roles[name]) > 0 || s.interfaces[name] != nil || s.mapped(func(m vniMap) bool { return m.vlan == name })
}

func (s *swss) portOrLAG(name string) oid {
	if p := s.ports[name]; p != nil {
		return p.id
	}
	return s.lags[name]
}

func (s *swss) handleVLAN(t task) outcome {
	if t.deleted() {
		return s.removeParent(t, s.vlans, "VLAN_TABLE")
	}
	digits, named := strings.CutPrefix(t.key, "Vlan")
	if id := number(digits); !named || id < 2 || id > 4094 {
		return s.drop(t, "not Vlan2 to Vlan4094")
	}
	if s.vlans[t.key] == "" {
		s.vlans[t.key] = s.asic.create("VLAN", "VLAN_ID", digits)
	}
	s.appl.set("VLAN_TABLE:"+t.key, "admin_status", cmp.Or(t.row["admin_status"], "up"), "mtu", cmp.Or(t.row["mtu"], strconv.Itoa(defaultMTU)))
	s.state.set("VLAN_TABLE|"+t.key, "state", "ok")
	if routed := s.interfaces[t.key]; routed != nil {
		s.asic.program(routed.id, "MTU", s.vlanMTU(t.key))
	}
	return done
}

func (s *swss) vlanMTU(name string) string { return s.appl.rows["VLAN_TABLE:"+name]["mtu"] }

// handleLAG keeps a LAG's tables. Linux gets no bond, so it never comes up.
func (s *swss) handleLAG(t task) outcome {
	if t.deleted() {
		result := s.removeParent(t, s.lags, "LAG_TABLE")
		if result == done {
			s.counters.unset("COUNTERS_LAG_NAME_MAP", t.key)
		}
		return result
	}
	if s.lags[t.key] == "" {
		s.lags[t.key] = s.asic.create("LAG")
		s.counters.set("COUNTERS_LAG_NAME_MAP", t.key, s.lags[t.key])
	}
	s.lagMTU[t.key] = cmp.Or(number(t.row["mtu"]), defaultMTU)
	s.appl.set("LAG_TABLE:"+t.key, "admin_status", cmp.Or(t.row["admin_status"], "down"), "oper_status", "down",
		"mtu", cmp.Or(t.row["mtu"], strconv.Itoa(defaultMTU)))
	s.state.set("LAG_TABLE|"+t.key, "state", "ok")
	return done
}

func (s *swss) removeParent(t task, ids map[string]oid, table string) outcome {
	if s.inUse(t.key) {
		return retry
	}
	s.asic.destroy(ids[t.key])
	delete(ids, t.key)
	s.unpublish(table, t.key)
	return done
}

func (s *swss) unpublish(table, key string) {
	s.appl.remove(applKey(table, key))
	s.state.remove(table + "|" + key)
}

func (s *swss) removeMember(t task, portName, table string) outcome {
	if s.leaveRole(t, portName) == retry {
		return retry
	}
	s.unpublish(table, t.key)
	return done
}

func (s *swss) handleVLANMember(t task) outcome {
	vlan, portName, _ := strings.Cut(t.key, "|")
	if t.deleted() {
		return s.removeMember(t, portName, "VLAN_MEMBER_TABLE")
	}
	mode, wanted := cmp.Or(t.row["tagging_mode"], "untagged"), role{parent: vlan}
	switch mode {
	case "untagged":
		wanted.untaggedIn = vlan
	case "tagged", "priority_tagged":
	default:
		return s.drop(t, "tagging_mode %q", mode)
	}
	if s.vlans[vlan] == "" || s.portOrLAG(portName) == "" {
		return retry
	}
	held := s.takeRole(t, portName, wanted)
	if held == nil {
		return retry
	}
	if held.objects != nil {
		// vlanmgrd skips a member that is already in STATE_DB (swss cfgmgr/vlanmgr.cpp).
		if held.untaggedIn != wanted.untaggedIn {
			return s.drop(t, "tagging_mode counts only when the member is created")
		}
		return done
	}
	bridgePort := s.asic.create("BRIDGE_PORT", "TYPE", "SAI_BRIDGE_PORT_TYPE_PORT", "PORT_ID", s.portOrLAG(portName))
	held.objects = []oid{bridgePort, s.asic.create("VLAN_MEMBER", "VLAN_ID", s.vlans[vlan], "BRIDGE_PORT_ID", bridgePort,
		"VLAN_TAGGING_MODE", "SAI_VLAN_TAGGING_MODE_"+strings.ToUpper(mode))}
	s.appl.set(applKey("VLAN_MEMBER_TABLE", t.key), "tagging_mode", mode)
	s.state.set("VLAN_MEMBER_TABLE|"+t.key, "state", "ok")
	return done
}

func (s *swss) handleLAGMember(t task) outcome {
	lag, portName, _ := strings.Cut(t.key, "|")
	if t.deleted() {
		return s.removeMember(t, portName, "LAG_MEMBER_TABLE")
	}
	if s.lags[lag] == "" || s.ports[portName] == nil {
		return retry
	}
	for table, ports := range s.aclPorts {
		if slices.Contains(ports, portName) {
			return s.drop(t, "the port is bound to the ACL table %s", table)
		}
	}
	held := s.takeRole(t, portName, role{parent: lag})
	if held == nil {
		return retry
	}
	if held.objects == nil {
		held.objects = []oid{s.asic.create("LAG_MEMBER", "LAG_ID", s.lags[lag], "PORT_ID", s.ports[portName].id)}
	}
	s.appl.set(applKey("LAG_MEMBER_TABLE", t.key), "status", "disabled")
	return done
}

// handleInterface is intfmgrd and intfsorch.
func (s *swss) handleInterface(t task) outcome {
	name, address, isAddress := strings.Cut(t.key, "|")
	existing := s.interfaces[name]
	switch {
	case isAddress:
		return s.handleAddress(t, existing, address)
	case t.deleted() && existing == nil:
		return done
	case t.deleted():
		if len(existing.addresses) > 0 || s.leaveRole(t, name) == retry {
			return retry
		}
		s.asic.destroy(existing.id)
		delete(s.interfaces, name)
		s.appl.remove("INTF_TABLE:" + name)
		s.state.remove("INTERFACE_TABLE|" + name)
		return done
	case existing == nil:
		if existing = s.addInterface(t); existing == nil {
			return retry
		}
	case existing.vrf != t.row["vrf_name"]:
		return s.drop(t, "vrf_name cannot change")
	}
	if mode, has := t.row["ipv6_use_link_local_only"]; has {
		existing.linkLocal = mode == "enable"
	}
	s.appl.merge("INTF_TABLE:"+name, t.row)
	s.state.set("INTERFACE_TABLE|"+name, "vrf", existing.vrf)
	return done
}

func (s *swss) addInterface(t task) *routerInterface {
	created := &routerInterface{vrf: t.row["vrf_name"]}
	if created.vrf != "" && s.overlay.vrfs[created.vrf] == nil {
		return nil
	}
	switch t.table {
	case "LOOPBACK_INTERFACE":
	case "VLAN_INTERFACE":
		if s.vlans[t.key] == "" {
			return nil
		}
		created.id = s.asic.create("ROUTER_INTERFACE", "VIRTUAL_ROUTER_ID", routerOID,
			"TYPE", "SAI_ROUTER_INTERFACE_TYPE_VLAN", "VLAN_ID", s.vlans[t.key], "MTU", s.vlanMTU(t.key))
	default:
		if s.portOrLAG(t.key) == "" || s.takeRole(t, t.key, role{}) == nil {
			return nil
		}
		created.id = s.asic.create("ROUTER_INTERFACE", "VIRTUAL_ROUTER_ID", routerOID,
			"TYPE", "SAI_ROUTER_INTERFACE_TYPE_PORT", "PORT_ID", s.portOrLAG(t.key))
	}
	s.interfaces[t.key] = created
	return created
}

func (s *swss) handleAddress(t task, base *routerInterface, text string) outcome {
	address, err := netip.ParsePrefix(text)
	switch {
	case t.deleted():
		if base != nil {
			base.addresses = slices.DeleteFunc(base.addresses, func(a netip.Prefix) bool { return a == address })
			s.asic.remove(asicKey("ROUTE_ENTRY", s.ownRoute(address, base.vrf)))
		}
		s.appl.remove(applKey("INTF_TABLE", t.key))
		s.state.remove("INTERFACE_TABLE|" + t.key)
		return done
	case err != nil:
		return s.crash(t, "%q is not an address with a length", text)
	case base == nil:
		return retry
	case !slices.Contains(base.addresses, address):
		base.addresses = append(base.addresses, address)
	}
	s.asic.write("ROUTE_ENTRY", s.ownRoute(address, base.vrf), "PACKET_ACTION", "SAI_PACKET_ACTION_FORWARD")
	family := "IPv6"
	if address.Addr().Is4() {
		family = "IPv4"
	}
	s.appl.set(applKey("INTF_TABLE", t.key), "scope", "global", "family", family)
	s.state.set("INTERFACE_TABLE|"+t.key, "state", "ok")
	return done
}

// ownRoute names the route that hands the switch the packets for one of its addresses.
func (s *swss) ownRoute(address netip.Prefix, vrf string) string {
	router := routerOID
	if tenant := s.overlay.vrfs[vrf]; tenant != nil {
		router = tenant.id
	}
	return routeEntry(netip.PrefixFrom(address.Addr(), address.Addr().BitLen()), router)
}

func (s *swss) routed() map[string][]netip.Prefix {
	routed := map[string][]netip.Prefix{}
	for name, i := range s.interfaces {
		if s.lags[name] == "" && i.vrf == "" {
			routed[name] = slices.Clone(i.addresses)
		}
	}
	return routed
}
