package standin

import (
	"cmp"
	"strconv"
	"strings"
)

// arsState is arsorch as sonic-swss pull request 3597 proposes it, defects included.
type arsState struct {
	profileName string
	profileID   oid
	profile     row
	objects     map[string]*object // users counts next-hop groups
	interfaces  map[string]row
}

func (s *swss) consumeARS() {
	s.ars = arsState{objects: map[string]*object{}, interfaces: map[string]row{}}
	if !s.hasARS {
		for _, table := range []string{"ARS_OBJECT", "ARS_PROFILE", "ARS_INTERFACE", "ARS_NEXTHOP"} {
			s.consume(table, func(t task) outcome {
				if !t.deleted() {
					s.Fault(FaultUnmodelled, t.name(), "this image has no ARS: the row is inert and stops config reload")
				}
				return done
			})
		}
		return
	}
	for _, capability := range []string{
		"SWITCH|SAI_SWITCH_ATTR_ARS_PROFILE", "PORT|SAI_PORT_ATTR_ARS_ENABLE", "NEXT_HOP_GROUP|SAI_NEXT_HOP_GROUP_ATTR_ARS_OBJECT_ID",
		"ARS|SAI_ARS_ATTR_MODE", "ARS|SAI_ARS_ATTR_IDLE_TIME",
	} {
		s.state.set("ARS_CAPABILITY_TABLE|SAI_OBJECT_TYPE_"+capability, "create", "true", "set", "true", "get", "true")
	}
	s.consume("ARS_OBJECT", s.handleARSObject)
	s.consume("ARS_PROFILE", s.handleARSProfile)
	s.consume("ARS_INTERFACE", s.handleARSInterface)
}

func (s *swss) handleARSProfile(t task) outcome {
	a := &s.ars
	switch {
	case t.deleted() && t.key != a.profileName:
		return done
	case t.deleted():
		if len(a.interfaces) > 0 {
			s.Fault(FaultHang, t.name(), "deleted while ARS_INTERFACE rows exist")
		}
		s.asic.program(switchOID, "ARS_PROFILE", nullOID)
		s.asic.destroy(a.profileID)
		s.state.remove("ARS_PROFILE_TABLE|" + t.key)
		a.profileName, a.profileID, a.profile = "", "", nil
		return done
	case a.profileName != "" && a.profileName != t.key:
		return s.drop(t, "there is a profile already")
	}
	// The code reads sample_interval, where the model says sampling_interval.
	known := strings.Fields("algorithm ars_nhg_path_selector_mode ars_lag_path_selector_mode default_ars_object ipv4_enable ipv6_enable " +
		"max_flows sample_interval past_load_min_value past_load_max_value past_load_weight future_load_min_value " +
		"future_load_max_value future_load_weight current_load_min_value current_load_max_value")
	if field, found := unknownField(t.row, known...); found {
		s.Fault(FaultUnparsed, t.name(), "parsing ends at %q, and the fields after it are lost", field)
		return done
	}
	if a.profileID == "" {
		a.profileID = s.asic.create("ARS_PROFILE", "ALGO", "SAI_ARS_PROFILE_ALGO_EWMA")
	}
	a.profileName, a.profile = t.key, t.row
	s.asic.program(a.profileID, copied(t.row, "ipv4_enable", "ENABLE_IPV4", "ipv6_enable", "ENABLE_IPV6")...)
	s.asic.program(switchOID, "ARS_PROFILE", a.profileID)
	s.state.set("ARS_PROFILE_TABLE|"+t.key, "max_ecmp_groups", "4096", "max_ecmp_members_per_group", "256")
	return done
}

func (s *swss) handleARSObject(t task) outcome {
	existing := s.ars.objects[t.key]
	if t.deleted() {
		if existing != nil {
			delete(s.ars.objects, t.key)
			existing.pendingRemove = true
			s.releaseARS(existing)
		}
		return done
	}
	if !s.numeric(t, "flowlet_idle_time", "max_flows") {
		return done
	}
	mode := map[string]string{"per_flowlet_quality": "FLOWLET_QUALITY", "per_packet_quality": "PER_PACKET_QUALITY"}[cmp.Or(t.row["assign_mode"], "per_flowlet_quality")]
	if mode == "" {
		return s.drop(t, "unknown assign_mode")
	}
	attributes := append(copied(t.row, "flowlet_idle_time", "IDLE_TIME", "max_flows", "MAX_FLOWS"), "MODE", "SAI_ARS_MODE_"+mode)
	if existing == nil {
		existing = &object{id: s.asic.create("ARS", "IDLE_TIME", "256", "MAX_FLOWS", "512")}
		s.ars.objects[t.key] = existing
	}
	s.asic.program(existing.id, attributes...)
	return done
}

// releaseARS destroys a deleted object once no group uses it. Until then those groups stay adaptive.
func (s *swss) releaseARS(o *object) {
	if o.pendingRemove && o.users == 0 {
		s.asic.destroy(o.id)
	}
}

func (s *swss) handleARSInterface(t task) outcome {
	p, earlier := s.ports[t.key], s.ars.interfaces[t.key]
	if t.deleted() {
		delete(s.ars.interfaces, t.key)
		if p != nil {
			s.asic.program(p.id, "ARS_ENABLE", "false")
		}
		return done
	}
	if p == nil {
		return s.drop(t, "no such port")
	}
	if !s.numeric(t, "scaling_factor") {
		return done
	}
	if earlier != nil && !t.repeat && earlier["scaling_factor"] == t.row["scaling_factor"] {
		return s.crash(t, "rewritten with an unchanged scaling_factor, which erases the task twice")
	}
	s.ars.interfaces[t.key] = t.row
	s.asic.program(p.id, "ARS_ENABLE", "true", "ARS_PORT_LOAD_SCALING_FACTOR", cmp.Or(t.row["scaling_factor"], strconv.Itoa(p.speed/10000)))
	return done
}

// arsFor returns the object for a group that is being created: the one that all its ports name.
func (s *swss) arsFor(hops []NextHop) *object {
	profile := s.ars.profile
	if profile["ipv4_enable"] != "true" && profile["ipv6_enable"] != "true" {
		return nil
	}
	switch cmp.Or(profile["ars_nhg_path_selector_mode"], "interface") {
	case "global":
		return s.ars.objects[profile["default_ars_object"]]
	case "interface":
		name := s.ars.interfaces[hops[0].Device]["ars_obj_name"]
		for _, hop := range hops {
			if s.ars.interfaces[hop.Device]["ars_obj_name"] != name {
				return nil
			}
		}
		return s.ars.objects[name]
	}
	// Next-hop mode looks the default VRF up under a name that the model does not allow.
	return nil
}
