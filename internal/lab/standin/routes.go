package standin

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// routeState is fpmsyncd, neighsyncd and routeorch.
type routeState struct {
	prefixes map[netip.Prefix]bool
	nextHops map[neighbour]oid
	groups   map[string]*nextHopGroup // by their next hops and weights
}

type neighbour struct {
	address netip.Addr
	device  string
	via     oid // the router interface
}

func (n neighbour) applKey() string { return "NEIGH_TABLE:" + n.device + ":" + n.address.String() }

type nextHopGroup struct {
	id      oid
	members []oid
	ars     *object
}

func newRouteState() routeState {
	return routeState{prefixes: map[netip.Prefix]bool{}, nextHops: map[neighbour]oid{}, groups: map[string]*nextHopGroup{}}
}

func applRouteKey(prefix netip.Prefix) string {
	if prefix.IsSingleIP() {
		return "ROUTE_TABLE:" + prefix.Addr().String()
	}
	return "ROUTE_TABLE:" + prefix.String()
}

func routeEntry(prefix netip.Prefix, router oid) string {
	return fmt.Sprintf(`{"dest":%q,"switch_id":%q,"vr":%q}`, prefix, switchOID, router)
}

func (s *swss) followRoutes(routes map[netip.Prefix][]NextHop) {
	earlier, now := s.routing, newRouteState()
	for _, prefix := range slices.SortedFunc(maps.Keys(routes), netip.Prefix.Compare) {
		hops := slices.SortedFunc(slices.Values(routes[prefix]), func(a, b NextHop) int {
			return cmp.Or(cmp.Compare(a.Device, b.Device), a.Address.Compare(b.Address))
		})
		if prefix.IsSingleIP() && !hops[0].Address.IsValid() {
			continue // one of the switch's own addresses, whose route intfsorch keeps
		}
		now.prefixes[prefix] = true
		s.publishRoute(prefix, hops)
		if target := s.routeTarget(hops, earlier, now); target != "" {
			s.asic.write("ROUTE_ENTRY", routeEntry(prefix, routerOID), "NEXT_HOP_ID", target)
		} else {
			s.asic.remove(asicKey("ROUTE_ENTRY", routeEntry(prefix, routerOID)))
		}
	}
	for prefix := range earlier.prefixes {
		if !now.prefixes[prefix] {
			s.appl.remove(applRouteKey(prefix))
			s.asic.remove(asicKey("ROUTE_ENTRY", routeEntry(prefix, routerOID)))
		}
	}
	for key, group := range earlier.groups {
		if now.groups[key] != nil {
			continue
		}
		s.asic.destroy(append(group.members, group.id)...)
		if group.ars != nil {
			group.ars.users--
			s.releaseARS(group.ars)
		}
	}
	for n, id := range earlier.nextHops {
		if now.nextHops[n] == "" {
			s.asic.destroy(id)
		}
	}
	s.routing = now
	s.followNeighbours()
}

// followNeighbours keeps each next hop's neighbour for as long as its link is up and routed, as Linux does.
func (s *swss) followNeighbours() {
	for n := range s.routing.nextHops {
		s.neighbours[n] = true
	}
	for n := range s.neighbours {
		if i := s.interfaces[n.device]; i == nil || s.appl.rows["PORT_TABLE:"+n.device]["oper_status"] == "down" {
			s.appl.remove(n.applKey())
			delete(s.neighbours, n)
		} else {
			s.appl.set(n.applKey(), "family", map[bool]string{true: "IPv4", false: "IPv6"}[n.address.Is4()])
		}
	}
}

func (s *swss) publishRoute(prefix netip.Prefix, hops []NextHop) {
	var addresses, devices, weights []string
	for _, hop := range hops {
		addresses = append(addresses, cmp.Or(hop.Address, netip.IPv4Unspecified()).String())
		devices = append(devices, hop.Device)
		weights = append(weights, strconv.Itoa(hop.Weight))
	}
	protocol := "bgp"
	if !hops[0].Address.IsValid() {
		protocol = "kernel"
	}
	s.appl.set(applRouteKey(prefix), "protocol", protocol,
		"nexthop", strings.Join(addresses, ","), "ifname", strings.Join(devices, ","), "weight", strings.Join(weights, ","))
}

// routeTarget returns the interface, next hop or group for a route, or "" if it cannot reach the ASIC.
func (s *swss) routeTarget(hops []NextHop, earlier, now routeState) oid {
	// neighsyncd discards a link-local neighbour unless its interface has ipv6_use_link_local_only.
	hops = slices.DeleteFunc(hops, func(hop NextHop) bool {
		i := s.interfaces[hop.Device]
		return i == nil || hop.Address.IsLinkLocalUnicast() && !i.linkLocal
	})
	if len(hops) == 0 {
		return ""
	}
	if !hops[0].Address.IsValid() {
		return s.interfaces[hops[0].Device].id
	}
	ids := make([]oid, len(hops))
	var key strings.Builder
	for i, hop := range hops {
		n := neighbour{hop.Address, hop.Device, s.interfaces[hop.Device].id}
		if ids[i] = cmp.Or(now.nextHops[n], earlier.nextHops[n]); ids[i] == "" {
			ids[i] = s.asic.create("NEXT_HOP", "TYPE", "SAI_NEXT_HOP_TYPE_IP", "IP", hop.Address.String(), "ROUTER_INTERFACE_ID", n.via)
		}
		now.nextHops[n] = ids[i]
		fmt.Fprintf(&key, "%s*%d,", ids[i], hop.Weight)
	}
	if len(hops) == 1 {
		return ids[0]
	}
	group := cmp.Or(now.groups[key.String()], earlier.groups[key.String()])
	if group == nil {
		group = s.createGroup(hops, ids)
	}
	now.groups[key.String()] = group
	return group.id
}

// createGroup is the only moment at which a group can get ARS.
func (s *swss) createGroup(hops []NextHop, ids []oid) *nextHopGroup {
	group := &nextHopGroup{
		id:  s.asic.create("NEXT_HOP_GROUP", "TYPE", "SAI_NEXT_HOP_GROUP_TYPE_DYNAMIC_UNORDERED_ECMP"),
		ars: s.arsFor(hops),
	}
	if group.ars != nil {
		group.ars.users++
		s.asic.program(group.id, "ARS_OBJECT_ID", group.ars.id)
	}
	for i, hop := range hops {
		group.members = append(group.members, s.asic.create("NEXT_HOP_GROUP_MEMBER",
			"NEXT_HOP_GROUP_ID", group.id, "NEXT_HOP_ID", ids[i], "WEIGHT", strconv.Itoa(hop.Weight)))
	}
	return group
}
