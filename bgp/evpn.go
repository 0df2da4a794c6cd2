package bgp

import (
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

const (
	// vxlanOverhead is the inner Ethernet header, and the outer IPv4, UDP and VXLAN headers.
	vxlanOverhead = 50
	largestMTU    = 9216
	// vxlanmgrd names a device vtep-<VLAN id>, which must fit Linux's 15 characters.
	tunnel, overlay = "VXLAN_TUNNEL|vtep", "VXLAN_EVPN_NVO|nvo"
	// VTEPInterface carries a tunnel address that is not the switch's own, as an MCLAG pair shares.
	VTEPInterface = "LOOPBACK_INTERFACE|Loopback1"
	evpnFamily    = "l2vpn_evpn"
)

var vrfName = regexp.MustCompile(`^Vrf[A-Za-z0-9_-]{1,12}$`)

// Segment is a VLAN of the document's interfaces.
type Segment struct {
	Name    string
	Ports   []*configdb.Port
	Subnets []netip.Prefix
}

// EVPN is a checked evpn section.
type EVPN struct {
	// VTEP is not valid where the tunnels start at the loopback.
	VTEP   netip.Prefix
	VTEPAt jsondoc.Value

	vrfs     []vrf
	mappings []mapping
	at       jsondoc.Value
}

// mapping joins a VLAN to a VNI.
type mapping struct {
	vlan, vni int64
	at        jsondoc.Value
}

func (m mapping) vlanName() string { return "Vlan" + strconv.FormatInt(m.vlan, 10) }

func (m mapping) key() string {
	return fmt.Sprintf("VXLAN_TUNNEL_MAP|%s|map_%d_%s", configdb.Part(tunnel, 1), m.vni, m.vlanName())
}

// vrf is a tenant's routing table. Its mapping is the layer-3 VNI, on a VLAN of its own.
type vrf struct {
	mapping
	name     string
	gateways []jsondoc.Value
}

// evpnUnavailable says why this switch cannot run EVPN, or returns "".
func evpnUnavailable(facts *configdb.Facts) string {
	if !facts.Image.Model.HasRow(overlay) || !facts.Image.Model.HasField(configdb.BGPFamily, "advertise-all-vni") {
		return "this image does not model VXLAN_EVPN_NVO and advertise-all-vni"
	}
	return ""
}

// ReadEVPN checks the section. It returns nil if there is none.
func ReadEVPN(section jsondoc.Value) *EVPN {
	if !section.Present() {
		return nil
	}
	section.Closed("vtep", "mtu", "vnis", "vrfs")
	e := &EVPN{VTEP: section.Get("vtep").IPv4(), VTEPAt: section.Get("vtep"), at: section}
	if e.VTEP.IsValid() && !e.VTEP.IsSingleIP() {
		e.VTEPAt.Expected("a /32")
	}
	used := map[string]jsondoc.Value{}
	once := func(at jsondoc.Value, what string) {
		if earlier, taken := used[what]; taken && at.Present() {
			at.Invalid("%s is used already, by %s", what, earlier.Path())
		}
		used[what] = at
	}
	read := func(entry jsondoc.Value) mapping {
		m := mapping{entry.Get("vlan").Required().Int(2, 4094, 0), entry.Get("vni").Required().Int(1, 1<<24-1, 0), entry}
		once(entry.Get("vlan"), m.vlanName())
		once(entry.Get("vni"), fmt.Sprint("VNI ", m.vni))
		return m
	}
	for _, entry := range section.Get("vnis").Items() {
		e.mappings = append(e.mappings, read(entry.Closed("vlan", "vni", "vrf")))
	}
	for _, entry := range section.Get("vrfs").Items() {
		entry.Closed("name", "vni", "vlan", "gateway-vlans", "advertise-subnets")
		name := entry.Get("name").Required()
		v := vrf{read(entry), name.Match(vrfName, "Vrf followed by 1 to 12 letters, digits, _ or -"), entry.Get("gateway-vlans").Items()}
		once(name, "the name "+v.name)
		for _, item := range v.gateways {
			once(item, fmt.Sprint("the gateway of VLAN ", item.Int(2, 4094, 0)))
		}
		e.vrfs = append(e.vrfs, v)
	}
	return e
}

// VRFs returns the VRF that each tenant's VLAN is routed in, by VLAN id.
func (e *EVPN) VRFs() map[int64]string {
	byVLAN := map[int64]string{}
	for i := 0; e != nil && i < len(e.vrfs); i++ {
		for _, item := range e.vrfs[i].gateways {
			byVLAN[item.Int(2, 4094, 0)] = e.vrfs[i].name
		}
	}
	return byVLAN
}

// VLANs returns the ids of the tenants' VLANs.
func (e *EVPN) VLANs() []int64 {
	ids := slices.Collect(maps.Keys(e.VRFs()))
	for i := 0; e != nil && i < len(e.mappings); i++ {
		ids = append(ids, e.mappings[i].vlan)
	}
	return ids
}

// Rules returns the rows of the overlay, or none if this switch cannot serve it. segments are by VLAN id.
func (e *EVPN) Rules(underlay *Config, segments map[int64]Segment, facts *configdb.Facts) []configdb.Rule {
	if underlay == nil {
		e.at.Invalid("needs third-party.fabric.bgp, whose sessions carry it")
		return nil
	}
	e.checkMTU(underlay, e.checkSegments(segments), facts.Ports)
	if why := evpnUnavailable(facts); why != "" {
		e.at.Unsupported("%s, so no VLAN is stretched, and gateways that belong in a VRF are left out", why)
		return nil
	}
	e.checkIsolation(segments, facts)
	origin := configdb.From(e.at, "")
	var rules []configdb.Rule
	if underlay.adopts { // which may have no group of the agent's, and so not its route maps
		rules = underlay.policies()
	}
	for _, group := range underlay.Groups {
		if !slices.Contains(group.families(), ipv4Family) {
			continue
		}
		rules = append(rules, configdb.Row(group.familyKey(evpnFamily), configdb.Fields{
			"admin_status": activation(facts.Image.Release), "route_map_in@": importMap, "route_map_out@": exportMap,
		}, origin))
		rules = append(rules, group.familyOverrides(evpnFamily, nil, facts)...)
	}
	if activation(facts.Image.Release) != "up" {
		e.at.Warn(againstTheModel, "EVPN", "from 202505 on they agree")
	}
	mappings := slices.Clone(e.mappings)
	for _, v := range e.vrfs {
		mappings, rules = append(mappings, v.mapping), append(rules, v.rules(underlay, segments, facts)...)
	}
	if len(mappings) == 0 { // a spine only passes the routes on
		return rules
	}
	source := underlay.Loopback
	if e.VTEP.IsValid() && e.VTEP != source {
		source = e.VTEP
		at := configdb.From(e.VTEPAt, "a tunnel address that is not the loopback's is put on Loopback1, and advertised")
		rules = append(rules, configdb.Rule{Keys: []string{VTEPInterface, configdb.Key(VTEPInterface, source.String()), network("default", source)}, Origin: at})
	}
	rules = append(rules,
		configdb.Row(tunnel, configdb.Fields{"src_ip": source.Addr().String()}, origin),
		configdb.Row(overlay, configdb.Fields{"source_vtep": configdb.Part(tunnel, 1)}, origin),
		configdb.Row("BGP_GLOBALS_AF|default|"+evpnFamily, configdb.Fields{"advertise-all-vni": "true"}, origin))
	for _, m := range mappings {
		rules = append(rules, configdb.Row(m.key(), configdb.Fields{"vlan": m.vlanName(), "vni": strconv.FormatInt(m.vni, 10)}, configdb.From(m.at, "")))
	}
	e.checkHandMade(mappings, source != underlay.Loopback, facts)
	return rules
}

func (v vrf) rules(underlay *Config, segments map[int64]Segment, facts *configdb.Facts) []configdb.Rule {
	origin, transit := configdb.From(v.at, ""), configdb.From(v.at.Get("vlan"), "SONiC carries a layer-3 VNI on a VLAN of its own")
	rules := []configdb.Rule{
		configdb.Row("VRF|"+v.name, configdb.Fields{"vni": strconv.FormatInt(v.vni, 10)}, origin),
		configdb.Row("VLAN|"+v.vlanName(), configdb.Fields{"vlanid": strconv.FormatInt(v.vlan, 10)}, transit),
		configdb.Row("VLAN_INTERFACE|"+v.vlanName(), configdb.Fields{"vrf_name": v.name}, transit),
		configdb.Row("BGP_GLOBALS|"+v.name, configdb.Fields{
			"local_asn": strconv.FormatInt(underlay.ASN, 10), "router_id": underlay.Loopback.Addr().String(), "load_balance_mp_relax": "true",
		}, origin),
	}
	if facts.DB.Has("VLAN|"+v.vlanName()) && !facts.DB.Has(v.key()) {
		facts.Ports.Object(v.at.Get("vlan"), "the switch has %s already, and the VRF's VNI needs a VLAN that nothing else uses", v.vlanName())
	}
	wish, family := v.at.Get("advertise-subnets"), configdb.Key("BGP_GLOBALS_AF", v.name, evpnFamily)
	if !wish.Bool(false) {
		return rules
	}
	if facts.Image.Model == nil || !facts.Image.Model.HasField(family, "advertise-ipv4-unicast") {
		wish.Ignored("this image does not model advertise-ipv4-unicast, so no type-5 route is sent; each server is reached by its own type-2 route")
		return rules
	}
	subnets := configdb.Rule{Origin: configdb.From(wish, "")}
	for _, item := range v.gateways {
		for _, subnet := range segments[item.Int(2, 4094, 0)].Subnets {
			subnets.Keys = append(subnets.Keys, network(v.name, subnet))
		}
	}
	return append(rules, subnets, configdb.Row(family, configdb.Fields{"advertise-ipv4-unicast": "true"}, subnets.Origin))
}
