package document

import (
	"slices"
	"strings"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/forwarding"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/ports"
	"ucentral-agent/internal/services"
)

// network is what the sections that give ports their roles come to.
type network struct {
	ports.Layout
	underlay *bgp.Config
	overlay  *bgp.EVPN
	roles    *ports.Roles
}

// addNetwork adds the sections that give ports their roles and addresses, and sets aside what contradicts them.
func (t *Translation) addNetwork(root, fabric jsondoc.Value, lags *ports.LAGs, facts *configdb.Facts) network {
	roles, overlay := ports.NewRoles(), bgp.ReadEVPN(fabric.Get("evpn"))
	t.add(ports.LAGSection.Name, lags.Rules(roles)...)
	n := network{overlay: overlay, roles: roles, Layout: ports.Interfaces(root.Get("interfaces"), overlay.VRFs(), facts, roles)}
	t.add(ports.InterfacesSection.Name, n.Rules...)
	t.add(ports.MulticastSection.Name, ports.Multicast(root.Get("unit").Get("multicast"), root.Get("interfaces"), n.VLANs, facts)...)
	addresses := n.InDefaultVRF()
	n.underlay = bgp.Read(fabric.Get("bgp"), t.Rules, facts)
	t.TakeOver = bgp.TakesOver(fabric.Get("bgp"))
	underlay := n.underlayRules(addresses, facts)
	t.addRoutes(root, addresses, bgp.ModeOf(underlay) != "", facts)

	if n.underlay != nil {
		addresses = t.addUnderlay(n.underlay, underlay, addresses, roles)
	}
	if overlay != nil {
		addresses = t.addOverlay(n, addresses, facts)
	}
	t.add(ports.MCLAGSection.Name, lags.MCLAG(fabric.Get("mclag"), n.VLANs, addresses)...)
	t.add(ports.LAGSection.Name, lags.BesideHandMade(roles)...)
	for _, claim := range roles.Claims(facts.DB, addresses) {
		t.add(SectionOf(claim.Origin.Path), claim)
	}
	t.add(ports.Section.Name, roles.SwitchportModes(facts)...)
	roles.CheckExclusive(facts)
	ports.CheckAddresses(facts.DB, t.Rules, addresses)
	n.CheckPathMTU(n.underlay.Ports(), roles, facts)
	return n
}

func (n network) underlayRules(gateways []ports.Gateway, facts *configdb.Facts) []configdb.Rule {
	if n.underlay == nil {
		return nil
	}
	subnets := make([]bgp.Subnet, len(gateways))
	for i, gateway := range gateways {
		subnets[i] = bgp.Subnet{Prefix: gateway.Prefix, Row: gateway.Key(), At: gateway.At}
	}
	return n.underlay.Rules(subnets, n.overlay != nil, facts)
}

// addUnderlay adds the bgp section, and returns the switch's addresses with the loopback among them.
func (t *Translation) addUnderlay(underlay *bgp.Config, rules []configdb.Rule, gateways []ports.Gateway, roles *ports.Roles) []ports.Gateway {
	t.Paths, t.Passwords = underlay.Paths(), underlay.Passwords
	t.add(bgp.Section.Name, ports.DefaultVRF([]string{bgp.Loopback}, configdb.From(underlay.LoopbackAt, ""))...)
	for _, group := range underlay.Groups {
		names := configdb.Names(group.Ports)
		roles.Routed(names, group.PortsAt)
		t.add(bgp.Section.Name, ports.DefaultVRF(configdb.KeysOf("INTERFACE", names), configdb.From(group.PortsAt, ""))...)
	}
	t.add(bgp.Section.Name, rules...)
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
		for _, gateway := range n.Gateways {
			if gateway.VRF != "" && n.underlay != nil {
				gateway.At.Unsupported("belongs in %s, which is left out", gateway.VRF)
			}
		}
		return addresses
	}
	t.add(bgp.EVPNSection.Name, slices.Concat(rules, n.TransitMTU(rules), n.TenantRules)...)
	if overlay.VTEP.IsValid() && overlay.VTEP != n.underlay.Loopback {
		addresses = append(addresses, ports.Gateway{Prefix: overlay.VTEP, Interface: bgp.VTEPInterface, At: overlay.VTEPAt})
	}
	return append(addresses, slices.DeleteFunc(slices.Clone(n.Gateways), func(g ports.Gateway) bool { return g.VRF == "" })...)
}

// subnets returns the IPv4 ones of the default VRF.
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
		if gateway.Prefix.Addr().Is6() {
			continue
		}
		isOther := func(vlan string) bool { return vlan != configdb.Part(gateway.Interface, 1) }
		shared := slices.DeleteFunc(slices.Clone(gateway.Links), func(link string) bool { return !slices.ContainsFunc(tenantVLANs[link], isOther) })
		subnets = append(subnets, forwarding.Subnet{Prefix: gateway.Prefix, Links: gateway.Links, WithTenants: shared})
	}
	return subnets
}

// Claims returns the rules that set aside what contradicts a running document in another database than the one that it was translated for.
// running are its rules: a section that they lack claims nothing.
func Claims(text []byte, running []configdb.Rule, facts *configdb.Facts) []configdb.Rule {
	t, report := &Translation{}, &jsondoc.Report{}
	root, err := jsondoc.Parse(text, report)
	if err != nil {
		return nil
	}
	t.translate(root, brokenOut(facts, running), report)
	sections := map[string]bool{}
	for _, rule := range running {
		sections[rule.Section] = true
	}
	return slices.DeleteFunc(t.Rules, func(rule configdb.Rule) bool {
		return !rule.Aside || !sections[rule.Section] || rule.Section == forwarding.TrimmingSection.Name
	})
}

func (t *Translation) addRoutes(root jsondoc.Value, addresses []ports.Gateway, toFrrcfgd bool, facts *configdb.Facts) {
	subnets := services.Subnets{}
	for _, address := range addresses {
		entry, _, _ := strings.Cut(address.At.Path(), ".")
		subnets[entry] = append(subnets[entry], address.Prefix)
	}
	frrcfgd := toFrrcfgd || bgp.Mode(facts.DB) != bgp.Bgpcfgd
	t.add(services.RoutesSection.Name, services.Routes(root.Get("globals"), root.Get("interfaces"), subnets, frrcfgd)...)
}
