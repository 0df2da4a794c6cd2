package document

import (
	"slices"

	"ucentral-agent/internal/bgp"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/forwarding"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/ports"
)

// network is what the sections that give ports their roles come to.
type network struct {
	ports.Layout
	underlay *bgp.Config
	overlay  *bgp.EVPN
}

// addNetwork adds the sections that give ports their roles and addresses, and sets aside what contradicts them.
func (t *Translation) addNetwork(root, fabric jsondoc.Value, lags *ports.LAGs, facts *configdb.Facts) network {
	roles, overlay := ports.NewRoles(), bgp.ReadEVPN(fabric.Get("evpn"))
	t.add(LAGs, lags.Rules(roles)...)
	n := network{overlay: overlay, Layout: ports.Interfaces(root.Get("interfaces"), overlay.VRFs(), facts, roles)}
	t.add(Interfaces, n.Rules...)
	t.add(Multicast, ports.Multicast(root.Get("unit").Get("multicast"), root.Get("interfaces"), n.VLANs, facts)...)
	addresses := n.InDefaultVRF()
	t.addServices(root, fabric, addresses, facts)

	if n.underlay = bgp.Read(fabric.Get("bgp"), facts); n.underlay != nil {
		addresses = t.addUnderlay(n.underlay, addresses, roles, facts)
	}
	if overlay != nil {
		addresses = t.addOverlay(n, addresses, facts)
	}
	t.add(MCLAG, lags.MCLAG(fabric.Get("mclag"), n.VLANs, addresses)...)
	t.add(LAGs, lags.BesideHandMade(roles)...)
	for _, claim := range roles.Claims(facts.DB, addresses) {
		t.add(SectionOf(claim.Origin.Path), claim)
	}
	ports.CheckAddresses(facts.DB, t.Rules, addresses)
	return n
}

// addUnderlay adds the bgp section, and returns the switch's addresses with the loopback among them.
func (t *Translation) addUnderlay(underlay *bgp.Config, gateways []ports.Gateway, roles *ports.Roles, facts *configdb.Facts) []ports.Gateway {
	t.TakeOver, t.Paths = underlay.TakeOver, underlay.Paths()
	subnets := make([]bgp.Subnet, len(gateways))
	for i, gateway := range gateways {
		subnets[i] = bgp.Subnet{Prefix: gateway.Prefix, At: gateway.At}
	}
	t.add(BGP, ports.DefaultVRF([]string{bgp.Loopback}, configdb.From(underlay.LoopbackAt, ""))...)
	for _, group := range underlay.Groups {
		names := configdb.Names(group.Ports)
		roles.Routed(names, group.PortsAt)
		t.add(BGP, ports.DefaultVRF(configdb.KeysOf("INTERFACE", names), configdb.From(group.PortsAt, ""))...)
	}
	t.add(BGP, underlay.Rules(subnets, facts)...)
	if !underlay.Loopback.IsValid() {
		return gateways
	}
	return append(gateways, ports.Gateway{Prefix: underlay.Loopback, Interface: bgp.Loopback, At: underlay.LoopbackAt})
}

// addOverlay adds the evpn section, and returns the switch's addresses with its own among them.
// The tenants' gateways belong to it: without their VRFs they would route between tenants.
func (t *Translation) addOverlay(n network, addresses []ports.Gateway, facts *configdb.Facts) []ports.Gateway {
	overlay, segments := n.overlay, map[int64]bgp.Segment{}
	for id, vlan := range n.VLANs {
		segments[id] = bgp.Segment{Name: vlan.Name, Ports: vlan.Ports, Subnets: vlan.Subnets}
	}
	rules := overlay.Rules(n.underlay, segments, facts)
	if len(rules) == 0 {
		return addresses
	}
	t.add(EVPN, slices.Concat(rules, n.TenantRules)...)
	if overlay.VTEP.IsValid() && overlay.VTEP != n.underlay.Loopback {
		addresses = append(addresses, ports.Gateway{Prefix: overlay.VTEP, Interface: bgp.VTEPInterface, At: overlay.VTEPAt})
	}
	return append(addresses, slices.DeleteFunc(slices.Clone(n.Gateways), func(g ports.Gateway) bool { return g.VRF == "" })...)
}

// addForwarding adds hash, trimming and pinning. Trimming builds on the buffers of the sections before it.
func (t *Translation) addForwarding(fabric jsondoc.Value, n network, facts *configdb.Facts) {
	t.add(Hash, forwarding.Hash(fabric.Get("hash"), n.underlay.Ports(), facts)...)
	if section := fabric.Get("trimming"); section.Present() {
		t.add(Trimming, forwarding.Trimming(section, configdb.Overlay(facts.DB, t.Rules), facts)...)
	}
	if section := fabric.Get("pinning"); section.Present() {
		var rules []configdb.Rule
		rules, t.Pinned = forwarding.Pinning(section, n.subnets(), n.underlay.Ports(), facts)
		t.add(Pinning, rules...)
	}
}

// subnets returns those of the default VRF.
func (n network) subnets() []forwarding.Subnet {
	tenantVLANs := map[string][]string{} // by link
	for _, id := range n.overlay.VLANs() {
		if vlan := n.VLANs[id]; vlan != nil {
			for _, link := range vlan.Links {
				tenantVLANs[link] = append(tenantVLANs[link], vlan.Name)
			}
		}
	}
	var subnets []forwarding.Subnet
	for _, gateway := range n.InDefaultVRF() {
		isOther := func(vlan string) bool { return vlan != configdb.Part(gateway.Interface, 1) }
		shared := slices.DeleteFunc(slices.Clone(gateway.Links), func(link string) bool { return !slices.ContainsFunc(tenantVLANs[link], isOther) })
		subnets = append(subnets, forwarding.Subnet{Prefix: gateway.Prefix, Links: gateway.Links, WithTenants: shared})
	}
	return subnets
}
