package ports

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// The limits of an MTU. IPv6, and with it unnumbered BGP, stops below 1280.
const leastMTU, mostMTU = 1280, 9216

// raiseToVLANs lets the MTU of each VLAN reach those of its ports to which the document gives none.
func (s *Settings) raiseToVLANs(interfaces jsondoc.Value) {
	if s.facts.KeepsFormerDefaults() {
		return
	}
	for _, entry := range interfaces.Items() {
		at, vlan := entry.Get("mtu"), entry.Get("vlan").Quiet() // the VLAN's own translation says what is wrong with it
		if !at.Present() || vlan.Get("id").Int(2, 4094, 0) == 0 || vlan.Get("proto").OneOf("802.1q", "802.1q", "802.1ad") != "802.1q" {
			continue
		}
		mtu := int(at.Int(leastMTU, mostMTU, 0))
		for _, members := range entry.Get("ethernet").Items() {
			for _, port := range configdb.WholeLAGs(s.facts.Ports.Select(members.Get("select-ports"))) {
				earlier, has := s.byPort[port]["mtu"]
				if stated := has && earlier.formula == ""; !stated && mtu > port.MTU {
					s.set(port, setting{"mtu", strconv.Itoa(mtu), at, "a port carries the MTU of its VLAN"})
					port.MTU = mtu
				}
			}
		}
	}
}

// fitMTU gives a VLAN its MTU, which SONiC applies to the packets that are routed into it. Without one it takes that of its ports.
// Where those differ it moves no further than to the nearest of them, so that no packet is lost that got through before.
func (t *interfaces) fitMTU(vlan *VLAN) {
	at, key := vlan.At.Get("mtu"), "VLAN|"+vlan.Name
	found := cmp.Or(number(t.facts.DB[key]["mtu"]), configdb.DefaultMTU)
	vlan.MTU = int(at.Int(leastMTU, mostMTU, int64(found)))
	if len(vlan.Ports) == 0 || t.facts.KeepsFormerDefaults() {
		return
	}
	byMTU := func(a, b *configdb.Port) int { return a.MTU - b.MTU }
	narrow, wide := slices.MinFunc(vlan.Ports, byMTU), slices.MaxFunc(vlan.Ports, byMTU)
	if at.Present() {
		if narrow.MTU < vlan.MTU {
			at.Warn("%s has an MTU of %d, so longer packets do not reach it", narrow.Name, narrow.MTU)
		}
		return
	}
	vlan.MTU = min(max(found, narrow.MTU), wide.MTU)
	if vlan.MTU != found {
		t.Rules = append(t.Rules, configdb.Row(key, configdb.Fields{"mtu": strconv.Itoa(vlan.MTU)},
			configdb.From(vlan.At.Get("vlan"), "a VLAN without an mtu takes that of its ports")))
	}
	if narrow.MTU != wide.MTU && len(vlan.Subnets) > 0 {
		vlan.At.Get("vlan").Warn("%s has an MTU of %d and %s of %d, and packets of up to %d are routed to both; give them one MTU, or give the interface an mtu",
			narrow.Name, narrow.MTU, wide.Name, wide.MTU, vlan.MTU)
	}
}

// CheckPathMTU warns of an uplink that is narrower than a VLAN, and of someone else's VLAN that is narrower than its ports become.
// It changes neither: an uplink's MTU must match its neighbour's.
func (l Layout) CheckPathMTU(uplinks []*configdb.Port, roles *Roles, facts *configdb.Facts) {
	own := map[string]bool{}
	for _, vlan := range l.VLANs {
		own[vlan.Name] = true
	}
	for _, gateway := range l.InDefaultVRF() {
		vlan := l.vlanOf(gateway)
		i := slices.IndexFunc(uplinks, func(port *configdb.Port) bool { return vlan != nil && len(vlan.Ports) > 0 && port.MTU < vlan.MTU })
		if i >= 0 {
			vlan.At.Get("vlan").Warn("its MTU is %d, but the uplink %s has %d, so longer packets do not leave this switch; give both one mtu in ports",
				vlan.MTU, uplinks[i].Name, uplinks[i].MTU)
		}
	}
	for _, key := range facts.DB.Keys("VLAN_MEMBER") {
		name, port := configdb.Part(key, 1), facts.Ports.Lookup(configdb.Part(key, 2))
		if port == nil || own[name] || !facts.DB.Has("VLAN_INTERFACE|"+name) {
			continue
		}
		if role := roles.byPort[port.Name]; role != nil && role.contradicts("VLAN_MEMBER", key, facts.DB[key]) {
			continue
		}
		mtu := cmp.Or(number(facts.DB["VLAN|"+name]["mtu"]), configdb.DefaultMTU)
		raised := port.MTU > cmp.Or(number(facts.DB["PORT|"+port.Name]["mtu"]), configdb.DefaultMTU)
		if at, _ := facts.Ports.NamedBy(port); raised && port.MTU > mtu {
			at.Warn("%s, which the agent did not make, has an MTU of %d, so longer packets are not routed to its ports; list it in interfaces", name, mtu)
		}
	}
}

// TransitMTU returns the rules that let a packet of the tenants' size through the VLANs which carry their VRFs. overlay has the rows of those.
func (l Layout) TransitMTU(overlay []configdb.Rule) (rules []configdb.Rule) {
	mtu := configdb.DefaultMTU
	for _, gateway := range l.Gateways {
		if vlan := l.vlanOf(gateway); vlan != nil && gateway.VRF != "" {
			mtu = max(mtu, vlan.MTU)
		}
	}
	for _, rule := range overlay {
		if rule.Set["vlanid"] != "" && mtu > configdb.DefaultMTU {
			origin := configdb.Origin{Path: rule.Origin.Path, Line: rule.Origin.Line, Formula: "the VLAN of a VRF takes the largest MTU of the tenants' VLANs"}
			rules = append(rules, configdb.Rule{Keys: rule.Keys, Set: configdb.Fields{"mtu": strconv.Itoa(mtu)}, Origin: origin})
		}
	}
	return rules
}

// vlanOf returns nil for the address of a routed port.
func (l Layout) vlanOf(gateway Gateway) *VLAN {
	return l.VLANs[int64(number(strings.TrimPrefix(gateway.Interface, "VLAN_INTERFACE|Vlan")))]
}
