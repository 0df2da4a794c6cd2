package standin

import (
	"net/netip"
	"slices"
	"strings"
)

type routerInterface struct {
	id        oid
	vrf       string
	linkLocal bool
	addresses []netip.Prefix
}

// interfaceOrch is intfmgrd and intfsorch.
type interfaceOrch struct {
	*daemon
	roles   *portRoles
	vlans   *vlanOrch
	lags    *lagOrch
	overlay *overlayOrch

	byName map[string]*routerInterface
}

func (o *interfaceOrch) subscribe() {
	for _, table := range []string{"LOOPBACK_INTERFACE", "INTERFACE", "VLAN_INTERFACE", "PORTCHANNEL_INTERFACE"} {
		o.tasks.consume(table, o.handleInterface)
	}
}

func (o *interfaceOrch) handleInterface(t task) outcome {
	name, address, isAddress := strings.Cut(t.key, "|")
	existing := o.byName[name]
	switch {
	case isAddress:
		return o.handleAddress(t, existing, address)
	case t.deleted() && existing == nil:
		return done
	case t.deleted():
		if len(existing.addresses) > 0 || o.roles.leave(t, name) == retry {
			return retry
		}
		o.asic.destroy(existing.id)
		delete(o.byName, name)
		o.appl.remove("INTF_TABLE:" + name)
		o.state.remove("INTERFACE_TABLE|" + name)
		return done
	case existing == nil:
		existing = o.addInterface(t)
		if existing == nil {
			return retry
		}
	case existing.vrf != t.row["vrf_name"]:
		return o.drop(t, "vrf_name cannot change")
	}
	if mode, has := t.row["ipv6_use_link_local_only"]; has {
		existing.linkLocal = mode == "enable"
	}
	o.appl.merge("INTF_TABLE:"+name, t.row)
	o.state.set("INTERFACE_TABLE|"+name, "vrf", existing.vrf)
	return done
}

func (o *interfaceOrch) addInterface(t task) *routerInterface {
	created := &routerInterface{vrf: t.row["vrf_name"]}
	if created.vrf != "" && o.overlay.vrfs[created.vrf] == nil {
		return nil
	}
	switch t.table {
	case "LOOPBACK_INTERFACE":
	case "VLAN_INTERFACE":
		if o.vlans.ids[t.key] == "" {
			return nil
		}
		created.id = o.asic.create("ROUTER_INTERFACE", "VIRTUAL_ROUTER_ID", routerOID,
			"TYPE", "SAI_ROUTER_INTERFACE_TYPE_VLAN", "VLAN_ID", o.vlans.ids[t.key], "MTU", o.vlans.mtu(t.key))
	default:
		if o.lags.portOrLAG(t.key) == "" || o.roles.take(t, t.key, role{}) == nil {
			return nil
		}
		created.id = o.asic.create("ROUTER_INTERFACE", "VIRTUAL_ROUTER_ID", routerOID,
			"TYPE", "SAI_ROUTER_INTERFACE_TYPE_PORT", "PORT_ID", o.lags.portOrLAG(t.key))
	}
	o.byName[t.key] = created
	return created
}

func (o *interfaceOrch) handleAddress(t task, base *routerInterface, text string) outcome {
	address, err := netip.ParsePrefix(text)
	switch {
	case t.deleted():
		if base != nil {
			base.addresses = slices.DeleteFunc(base.addresses, func(a netip.Prefix) bool { return a == address })
			o.asic.remove(asicKey("ROUTE_ENTRY", o.ownRoute(address, base.vrf)))
		}
		o.appl.remove(applKey("INTF_TABLE", t.key))
		o.state.remove("INTERFACE_TABLE|" + t.key)
		return done
	case err != nil:
		return o.crash(t, "%q is not an address with a length", text)
	case base == nil:
		return retry
	case !slices.Contains(base.addresses, address):
		base.addresses = append(base.addresses, address)
	}
	o.asic.write("ROUTE_ENTRY", o.ownRoute(address, base.vrf), "PACKET_ACTION", "SAI_PACKET_ACTION_FORWARD")
	family := "IPv6"
	if address.Addr().Is4() {
		family = "IPv4"
	}
	o.appl.set(applKey("INTF_TABLE", t.key), "scope", "global", "family", family)
	o.state.set("INTERFACE_TABLE|"+t.key, "state", "ok")
	return done
}

// ownRoute names the route that hands the switch the packets for one of its addresses.
func (o *interfaceOrch) ownRoute(address netip.Prefix, vrf string) string {
	router := routerOID
	if tenant := o.overlay.vrfs[vrf]; tenant != nil {
		router = tenant.id
	}
	return routeEntry(netip.PrefixFrom(address.Addr(), address.Addr().BitLen()), router)
}

func (o *interfaceOrch) routed() map[string][]netip.Prefix {
	routed := map[string][]netip.Prefix{}
	for name, i := range o.byName {
		if o.lags.ids[name] == "" && i.vrf == "" {
			routed[name] = slices.Clone(i.addresses)
		}
	}
	return routed
}
