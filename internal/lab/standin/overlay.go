package standin

import (
	"strings"
)

// overlayState is vxlanmgrd, vrfmgrd and their orchs.
type overlayState struct {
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

func (s *swss) consumeOverlay() {
	s.overlay = overlayState{tunnels: map[string]string{}, nvo: map[string]string{}, maps: map[string]vniMap{}, vrfs: map[string]*vrf{}}
	s.consume("VXLAN_TUNNEL", s.handleTunnel)
	s.consume("VXLAN_EVPN_NVO", s.handleNVO)
	s.consume("VXLAN_TUNNEL_MAP", s.handleVNIMap)
	s.consume("VRF", s.handleVRF)
}

func (s *swss) mapped(test func(vniMap) bool) bool {
	for _, m := range s.overlay.maps {
		if test(m) {
			return true
		}
	}
	return false
}

func (s *swss) handleTunnel(t task) outcome {
	switch source, exists := s.overlay.tunnels[t.key]; {
	case t.deleted() && (len(s.overlay.nvo) > 0 || s.mapped(func(m vniMap) bool { return m.tunnel == t.key })):
		return retry
	case t.deleted():
		delete(s.overlay.tunnels, t.key)
		s.appl.remove("VXLAN_TUNNEL_TABLE:" + t.key)
	case exists && source != t.row["src_ip"]:
		return s.drop(t, "the tunnel exists already")
	default:
		s.overlay.tunnels[t.key] = t.row["src_ip"]
		s.appl.merge("VXLAN_TUNNEL_TABLE:"+t.key, t.row)
	}
	return done
}

func (s *swss) handleNVO(t task) outcome {
	switch {
	case t.deleted() && s.mapped(func(m vniMap) bool { return m.tunnel == s.overlay.nvo[t.key] }):
		return retry
	case t.deleted():
		delete(s.overlay.nvo, t.key)
		s.appl.remove("VXLAN_EVPN_NVO_TABLE:" + t.key)
	case s.overlay.tunnels[t.row["source_vtep"]] == "":
		return retry
	case s.overlay.nvo[t.key] == "":
		s.overlay.nvo[t.key] = t.row["source_vtep"]
		s.appl.merge("VXLAN_EVPN_NVO_TABLE:"+t.key, t.row)
	}
	return done
}

func (s *swss) handleVNIMap(t task) outcome {
	tunnel, _, _ := strings.Cut(t.key, "|")
	wanted := vniMap{tunnel: tunnel, vlan: t.row["vlan"], vni: t.row["vni"]}
	switch existing, exists := s.overlay.maps[t.key]; {
	case t.deleted():
		s.asic.destroy(existing.id)
		delete(s.overlay.maps, t.key)
		s.appl.remove(applKey("VXLAN_TUNNEL_MAP_TABLE", t.key))
	case exists && existing.vlan == wanted.vlan && existing.vni == wanted.vni:
	case exists || s.mapped(func(m vniMap) bool { return m.vlan == wanted.vlan || m.vni == wanted.vni }):
		return s.drop(t, "the map, its VLAN or its VNI is there already")
	case s.overlay.tunnels[tunnel] == "" || s.vlans[wanted.vlan] == "":
		return retry
	default:
		wanted.id = s.asic.create("TUNNEL_MAP_ENTRY", "TUNNEL_MAP_TYPE", "SAI_TUNNEL_MAP_TYPE_VNI_TO_VLAN_ID",
			"VNI_ID_KEY", wanted.vni, "VLAN_ID_VALUE", strings.TrimPrefix(wanted.vlan, "Vlan"))
		s.overlay.maps[t.key] = wanted
		s.appl.merge(applKey("VXLAN_TUNNEL_MAP_TABLE", t.key), t.row)
	}
	return done
}

// handleVRF keeps a VRF's tables. Linux gets no VRF, and so none of its addresses.
func (s *swss) handleVRF(t task) outcome {
	existing := s.overlay.vrfs[t.key]
	if t.deleted() {
		return s.removeVRF(t.key, existing)
	}
	if !s.numeric(t, "vni") {
		return done
	}
	if existing == nil {
		existing = &vrf{id: s.asic.create("VIRTUAL_ROUTER")}
		s.overlay.vrfs[t.key] = existing
		s.state.set("VRF_TABLE|"+t.key, "state", "ok")
		s.state.set("VRF_OBJECT_TABLE|"+t.key, "state", "ok")
	}
	vni := number(t.row["vni"])
	for name, other := range s.overlay.vrfs {
		if vni != 0 && other.vni != 0 && (name == t.key) != (other.vni == vni) {
			return s.drop(t, "%s is mapped to VNI %d already", name, other.vni)
		}
	}
	existing.vni = vni
	s.appl.set("VRF_TABLE:"+t.key, "NULL", "NULL")
	s.appl.merge("VRF_TABLE:"+t.key, t.row)
	return done
}

func (s *swss) removeVRF(name string, existing *vrf) outcome {
	for _, i := range s.interfaces {
		if i.vrf == name {
			return retry
		}
	}
	if existing != nil {
		s.asic.destroy(existing.id)
	}
	delete(s.overlay.vrfs, name)
	s.unpublish("VRF_TABLE", name)
	s.state.remove("VRF_OBJECT_TABLE|" + name)
	return done
}
