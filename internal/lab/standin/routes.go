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

// routeOrch is fpmsyncd, neighsyncd and routeorch.
type routeOrch struct {
	*daemon
	interfaces *interfaceOrch
	ars        *arsOrch

	programmed routeState
	neighbours map[neighbour]bool
}

// routeState is what one set of routes needs in the ASIC.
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

func (o *routeOrch) followRoutes(routes map[netip.Prefix][]NextHop) {
	earlier, now := o.programmed, newRouteState()
	for _, prefix := range slices.SortedFunc(maps.Keys(routes), netip.Prefix.Compare) {
		hops := slices.SortedFunc(slices.Values(routes[prefix]), func(a, b NextHop) int {
			return cmp.Or(cmp.Compare(a.Device, b.Device), a.Address.Compare(b.Address))
		})
		o.passWeights(hops)
		if prefix.IsSingleIP() && !hops[0].Address.IsValid() {
			continue // one of the switch's own addresses, whose route intfsorch keeps
		}
		now.prefixes[prefix] = true
		o.publishRoute(prefix, hops)
		if target := o.routeTarget(hops, earlier, now); target != "" {
			o.asic.write("ROUTE_ENTRY", routeEntry(prefix, routerOID), "NEXT_HOP_ID", target)
		} else {
			o.asic.remove(asicKey("ROUTE_ENTRY", routeEntry(prefix, routerOID)))
		}
	}
	for prefix := range earlier.prefixes {
		if !now.prefixes[prefix] {
			o.appl.remove(applRouteKey(prefix))
			o.asic.remove(asicKey("ROUTE_ENTRY", routeEntry(prefix, routerOID)))
		}
	}
	for key, group := range earlier.groups {
		if now.groups[key] != nil {
			continue
		}
		o.asic.destroy(append(group.members, group.id)...)
		if group.ars != nil {
			group.ars.users--
			o.ars.release(group.ars)
		}
	}
	for n, id := range earlier.nextHops {
		if now.nextHops[n] == "" {
			o.asic.destroy(id)
		}
	}
	o.programmed = now
	o.followNeighbours()
}

// passWeights turns Linux's weights into those that fpmsyncd writes. From 202405 on zebra sends them as netlink has them, less one,
// and fpmsyncd only makes a 0 into 1. Until then zebra's older module sends them as they are.
func (o *routeOrch) passWeights(hops []NextHop) {
	if o.imageRelease < 202405 {
		return
	}
	for i := range hops {
		hops[i].Weight = max(hops[i].Weight-1, 1)
	}
}

// followNeighbours keeps each next hop's neighbour for as long as its link is up and routed, as Linux does.
func (o *routeOrch) followNeighbours() {
	for n := range o.programmed.nextHops {
		o.neighbours[n] = true
	}
	for n := range o.neighbours {
		if i := o.interfaces.byName[n.device]; i == nil || o.appl.rows["PORT_TABLE:"+n.device]["oper_status"] == "down" {
			o.appl.remove(n.applKey())
			delete(o.neighbours, n)
		} else {
			o.appl.set(n.applKey(), "family", map[bool]string{true: "IPv4", false: "IPv6"}[n.address.Is4()])
		}
	}
}

func (o *routeOrch) publishRoute(prefix netip.Prefix, hops []NextHop) {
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
	o.appl.set(applRouteKey(prefix), "protocol", protocol,
		"nexthop", strings.Join(addresses, ","), "ifname", strings.Join(devices, ","), "weight", strings.Join(weights, ","))
}

// routeTarget returns the interface, next hop or group for a route, or "" if it cannot reach the ASIC.
func (o *routeOrch) routeTarget(hops []NextHop, earlier, now routeState) oid {
	// neighsyncd discards a link-local neighbour unless its interface has ipv6_use_link_local_only.
	hops = slices.DeleteFunc(hops, func(hop NextHop) bool {
		i := o.interfaces.byName[hop.Device]
		return i == nil || hop.Address.IsLinkLocalUnicast() && !i.linkLocal
	})
	if len(hops) == 0 {
		return ""
	}
	if !hops[0].Address.IsValid() {
		return o.interfaces.byName[hops[0].Device].id
	}
	ids := make([]oid, len(hops))
	var key strings.Builder
	for i, hop := range hops {
		n := neighbour{hop.Address, hop.Device, o.interfaces.byName[hop.Device].id}
		ids[i] = cmp.Or(now.nextHops[n], earlier.nextHops[n])
		if ids[i] == "" {
			ids[i] = o.asic.create("NEXT_HOP", "TYPE", "SAI_NEXT_HOP_TYPE_IP", "IP", hop.Address.String(), "ROUTER_INTERFACE_ID", n.via)
		}
		now.nextHops[n] = ids[i]
		fmt.Fprintf(&key, "%s*%d,", ids[i], hop.Weight)
	}
	if len(hops) == 1 {
		return ids[0]
	}
	group := cmp.Or(now.groups[key.String()], earlier.groups[key.String()])
	if group == nil {
		group = o.createGroup(hops, ids)
	}
	now.groups[key.String()] = group
	return group.id
}

// createGroup is the only moment at which a group can get ARS.
func (o *routeOrch) createGroup(hops []NextHop, ids []oid) *nextHopGroup {
	group := &nextHopGroup{
		id:  o.asic.create("NEXT_HOP_GROUP", "TYPE", "SAI_NEXT_HOP_GROUP_TYPE_DYNAMIC_UNORDERED_ECMP"),
		ars: o.ars.objectFor(hops),
	}
	if group.ars != nil {
		group.ars.users++
		o.asic.program(group.id, "ARS_OBJECT_ID", group.ars.id)
	}
	for i, hop := range hops {
		group.members = append(group.members, o.asic.create("NEXT_HOP_GROUP_MEMBER",
			"NEXT_HOP_GROUP_ID", group.id, "NEXT_HOP_ID", ids[i], "WEIGHT", strconv.Itoa(hop.Weight)))
	}
	return group
}
