package bgp

import (
	"slices"
	"strconv"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// checkHandMade objects to rows of someone else's that SONiC cannot have beside the overlay's.
func (e *EVPN) checkHandMade(mappings []mapping, ownVTEP bool, facts *configdb.Facts) {
	ours, byVNI := map[string]bool{tunnel: true, overlay: true}, map[string]mapping{}
	for _, m := range mappings {
		ours[m.key()], byVNI[strconv.FormatInt(m.vni, 10)] = true, m
	}
	for _, v := range e.vrfs {
		ours["VRF|"+v.name] = true
	}
	for _, key := range facts.DB.Keys("VRF") {
		if m, taken := byVNI[facts.DB[key]["vni"]]; taken && !ours[key] {
			facts.Ports.Object(m.at.Get("vni"), "%s, which the agent did not write, has this VNI", key)
		}
	}
	if name := facts.DB[VTEPInterface]["vrf_name"]; ownVTEP && name != "" {
		facts.Ports.Object(e.VTEPAt, "goes on Loopback1, which is in %s and not in the default VRF", name)
	}
	foreign := slices.Concat(facts.DB.Keys(configdb.Table(tunnel)), facts.DB.Keys(configdb.Table(overlay)), facts.DB.Keys("VXLAN_TUNNEL_MAP"))
	foreign = slices.DeleteFunc(foreign, func(key string) bool { return ours[key] })
	if len(foreign) > 0 {
		facts.Ports.Object(e.at, "SONiC has one VTEP, and the agent did not write %s; remove those rows first", configdb.Brief(foreign))
	}
}

// checkSegments returns the tenants' port with the largest MTU, or nil.
func (e *EVPN) checkSegments(segments map[int64]Segment) (widest *configdb.Port) {
	find := func(at jsondoc.Value) (Segment, bool) {
		id := at.Int(2, 4094, 0)
		segment, defined := segments[id]
		if !defined && id != 0 {
			at.Expected("a VLAN that interfaces defines")
		}
		for _, port := range segment.Ports {
			if widest == nil || port.MTU > widest.MTU {
				widest = port
			}
		}
		return segment, defined
	}
	for _, m := range e.mappings {
		find(m.at.Get("vlan"))
	}
	for _, v := range e.vrfs {
		if _, defined := segments[v.vlan]; defined {
			v.at.Get("vlan").Expected("a VLAN that nothing else uses, to carry the VRF's VNI")
		}
		for _, item := range v.gateways {
			if segment, defined := find(item); defined && len(segment.Subnets) == 0 {
				item.Invalid("%s has no address to put in the VRF", segment.Name)
			}
		}
	}
	return widest
}

// checkIsolation refuses a stretched VLAN whose gateway is in the default VRF, unless the document says so.
func (e *EVPN) checkIsolation(segments map[int64]Segment, facts *configdb.Facts) {
	vrfs := e.VRFs()
	for _, m := range e.mappings {
		asked := m.at.Get("vrf").OneOf("", "default") != ""
		byHand, routed := facts.DB["VLAN_INTERFACE|"+m.vlanName()]
		inDefault := vrfs[m.vlan] == "" && (len(segments[m.vlan].Subnets) > 0 || (routed && byHand["vrf_name"] == ""))
		if asked && vrfs[m.vlan] != "" {
			m.at.Get("vrf").Invalid("found %s, but vrfs puts the gateway of %s in %s; remove one of the two", m.at.Get("vrf").Found(), m.vlanName(), vrfs[m.vlan])
		}
		if inDefault && !asked {
			facts.Ports.Object(m.at, `%s has its gateway in the default VRF, through which its servers would reach every other subnet there; `+
				`list it in the gateway-vlans of one of vrfs, or write "vrf": "default" here to share that VRF`, m.vlanName())
		}
	}
}

// checkMTU refuses fabric ports that would drop a tenant's full-sized packet once it is wrapped.
func (e *EVPN) checkMTU(underlay *Config, widest *configdb.Port, panel *configdb.Ports) {
	inner, whose := int(e.at.Get("mtu").Int(1280, 9216, 0)), "the tenants"
	if inner == 0 && widest != nil {
		inner, whose = widest.MTU, widest.Name
	} else if inner == 0 {
		inner, whose = largestMTU-vxlanOverhead, "the tenants, which with no tenant port here may be the largest that a leaf can send"
	}
	narrow := slices.DeleteFunc(underlay.Ports(), func(port *configdb.Port) bool { return port.MTU >= inner+vxlanOverhead })
	if len(narrow) > 0 {
		panel.Object(e.at, "VXLAN adds %d bytes to the MTU of %s, %d, so %s must have at least %d, not %d; raise it, or give the servers' real MTU as evpn.mtu",
			vxlanOverhead, whose, inner, configdb.Brief(configdb.Names(narrow)), inner+vxlanOverhead, narrow[0].MTU)
	}
}
