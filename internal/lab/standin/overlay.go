package standin

import (
	"strings"
)

// overlayOrch is vxlanmgrd, vrfmgrd and their orchs.
type overlayOrch struct {
	*daemon
	vlans      *vlanOrch
	interfaces *interfaceOrch

	tunnels map[string]string // source addresses
	nvo     map[string]string // tunnels
	maps    map[string]vniMap
	vrfs    map[string]*vrf
}

type vniMap struct {
	tunnel, vlan, vni string
	id                oid
}

type vrf struct {
	id  oid
	vni int
}

func (o *overlayOrch) subscribe() {
	o.tasks.consume("VXLAN_TUNNEL", o.handleTunnel)
	o.tasks.consume("VXLAN_EVPN_NVO", o.handleNVO)
	o.tasks.consume("VXLAN_TUNNEL_MAP", o.handleVNIMap)
	o.tasks.consume("VRF", o.handleVRF)
}

func (o *overlayOrch) mapped(test func(vniMap) bool) bool {
	for _, m := range o.maps {
		if test(m) {
			return true
		}
	}
	return false
}

func (o *overlayOrch) handleTunnel(t task) outcome {
	switch source, exists := o.tunnels[t.key]; {
	case t.deleted() && (len(o.nvo) > 0 || o.mapped(func(m vniMap) bool { return m.tunnel == t.key })):
		return retry
	case t.deleted():
		delete(o.tunnels, t.key)
		o.appl.remove("VXLAN_TUNNEL_TABLE:" + t.key)
	case exists && source != t.row["src_ip"]:
		return o.drop(t, "the tunnel exists already")
	default:
		o.tunnels[t.key] = t.row["src_ip"]
		o.appl.merge("VXLAN_TUNNEL_TABLE:"+t.key, t.row)
	}
	return done
}

func (o *overlayOrch) handleNVO(t task) outcome {
	switch {
	case t.deleted() && o.mapped(func(m vniMap) bool { return m.tunnel == o.nvo[t.key] }):
		return retry
	case t.deleted():
		delete(o.nvo, t.key)
		o.appl.remove("VXLAN_EVPN_NVO_TABLE:" + t.key)
	case o.tunnels[t.row["source_vtep"]] == "":
		return retry
	case o.nvo[t.key] == "":
		o.nvo[t.key] = t.row["source_vtep"]
		o.appl.merge("VXLAN_EVPN_NVO_TABLE:"+t.key, t.row)
	}
	return done
}

func (o *overlayOrch) handleVNIMap(t task) outcome {
	tunnel, _, _ := strings.Cut(t.key, "|")
	wanted := vniMap{tunnel: tunnel, vlan: t.row["vlan"], vni: t.row["vni"]}
	switch existing, exists := o.maps[t.key]; {
	case t.deleted():
		o.asic.destroy(existing.id)
		delete(o.maps, t.key)
		o.appl.remove(applKey("VXLAN_TUNNEL_MAP_TABLE", t.key))
	case exists && existing.vlan == wanted.vlan && existing.vni == wanted.vni:
	case exists || o.mapped(func(m vniMap) bool { return m.vlan == wanted.vlan || m.vni == wanted.vni }):
		return o.drop(t, "the map, its VLAN or its VNI is there already")
	case o.tunnels[tunnel] == "" || o.vlans.ids[wanted.vlan] == "":
		return retry
	default:
		wanted.id = o.asic.create("TUNNEL_MAP_ENTRY", "TUNNEL_MAP_TYPE", "SAI_TUNNEL_MAP_TYPE_VNI_TO_VLAN_ID",
			"VNI_ID_KEY", wanted.vni, "VLAN_ID_VALUE", strings.TrimPrefix(wanted.vlan, "Vlan"))
		o.maps[t.key] = wanted
		o.appl.merge(applKey("VXLAN_TUNNEL_MAP_TABLE", t.key), t.row)
	}
	return done
}

// handleVRF keeps a VRF's tables. Linux gets no VRF, and so none of its addresses.
func (o *overlayOrch) handleVRF(t task) outcome {
	existing := o.vrfs[t.key]
	if t.deleted() {
		return o.removeVRF(t.key, existing)
	}
	if !o.numeric(t, "vni") {
		return done
	}
	if existing == nil {
		existing = &vrf{id: o.asic.create("VIRTUAL_ROUTER")}
		o.vrfs[t.key] = existing
		o.state.set("VRF_TABLE|"+t.key, "state", "ok")
		o.state.set("VRF_OBJECT_TABLE|"+t.key, "state", "ok")
	}
	vni := number(t.row["vni"])
	for name, other := range o.vrfs {
		if vni != 0 && other.vni != 0 && (name == t.key) != (other.vni == vni) {
			return o.drop(t, "%s is mapped to VNI %d already", name, other.vni)
		}
	}
	existing.vni = vni
	o.appl.set("VRF_TABLE:"+t.key, "NULL", "NULL")
	o.appl.merge("VRF_TABLE:"+t.key, t.row)
	return done
}

func (o *overlayOrch) removeVRF(name string, existing *vrf) outcome {
	for _, i := range o.interfaces.byName {
		if i.vrf == name {
			return retry
		}
	}
	if existing != nil {
		o.asic.destroy(existing.id)
	}
	delete(o.vrfs, name)
	o.unpublish("VRF_TABLE", name)
	o.state.remove("VRF_OBJECT_TABLE|" + name)
	return done
}
