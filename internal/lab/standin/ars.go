package standin

import (
	"cmp"
	"strconv"
	"strings"
)

// arsOrch is arsorch as sonic-swss pull request 3597 proposes it, defects included.
type arsOrch struct {
	*daemon
	ports *portsOrch

	profileName string
	profileID   oid
	profile     row
	objects     map[string]*object // users counts next-hop groups
	interfaces  map[string]row
}

func (o *arsOrch) subscribe() {
	if !o.hasARS {
		for _, table := range []string{"ARS_OBJECT", "ARS_PROFILE", "ARS_INTERFACE", "ARS_NEXTHOP"} {
			o.tasks.consume(table, func(t task) outcome {
				if !t.deleted() {
					o.Fault(FaultUnmodelled, t.name(), "this image has no ARS: the row is inert and stops config reload")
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
		o.state.set("ARS_CAPABILITY_TABLE|SAI_OBJECT_TYPE_"+capability, "create", "true", "set", "true", "get", "true")
	}
	o.tasks.consume("ARS_OBJECT", o.handleARSObject)
	o.tasks.consume("ARS_PROFILE", o.handleARSProfile)
	o.tasks.consume("ARS_INTERFACE", o.handleARSInterface)
}

func (o *arsOrch) handleARSProfile(t task) outcome {
	switch {
	case t.deleted() && t.key != o.profileName:
		return done
	case t.deleted():
		if len(o.interfaces) > 0 {
			o.Fault(FaultHang, t.name(), "deleted while ARS_INTERFACE rows exist")
		}
		o.asic.program(switchOID, "ARS_PROFILE", nullOID)
		o.asic.destroy(o.profileID)
		o.state.remove("ARS_PROFILE_TABLE|" + t.key)
		o.profileName, o.profileID, o.profile = "", "", nil
		return done
	case o.profileName != "" && o.profileName != t.key:
		return o.drop(t, "there is a profile already")
	}
	// The code reads sample_interval, where the model says sampling_interval.
	known := strings.Fields("algorithm ars_nhg_path_selector_mode ars_lag_path_selector_mode default_ars_object ipv4_enable ipv6_enable " +
		"max_flows sample_interval past_load_min_value past_load_max_value past_load_weight future_load_min_value " +
		"future_load_max_value future_load_weight current_load_min_value current_load_max_value")
	if field, found := unknownField(t.row, known...); found {
		o.Fault(FaultUnparsed, t.name(), "parsing ends at %q, and the fields after it are lost", field)
		return done
	}
	if o.profileID == "" {
		o.profileID = o.asic.create("ARS_PROFILE", "ALGO", "SAI_ARS_PROFILE_ALGO_EWMA")
	}
	o.profileName, o.profile = t.key, t.row
	o.asic.program(o.profileID, copied(t.row, "ipv4_enable", "ENABLE_IPV4", "ipv6_enable", "ENABLE_IPV6")...)
	o.asic.program(switchOID, "ARS_PROFILE", o.profileID)
	o.state.set("ARS_PROFILE_TABLE|"+t.key, "max_ecmp_groups", "4096", "max_ecmp_members_per_group", "256")
	return done
}

func (o *arsOrch) handleARSObject(t task) outcome {
	existing := o.objects[t.key]
	if t.deleted() {
		if existing != nil {
			delete(o.objects, t.key)
			existing.pendingRemove = true
			o.release(existing)
		}
		return done
	}
	if !o.numeric(t, "flowlet_idle_time", "max_flows") {
		return done
	}
	mode := map[string]string{"per_flowlet_quality": "FLOWLET_QUALITY", "per_packet_quality": "PER_PACKET_QUALITY"}[cmp.Or(t.row["assign_mode"], "per_flowlet_quality")]
	if mode == "" {
		return o.drop(t, "unknown assign_mode")
	}
	attributes := append(copied(t.row, "flowlet_idle_time", "IDLE_TIME", "max_flows", "MAX_FLOWS"), "MODE", "SAI_ARS_MODE_"+mode)
	if existing == nil {
		existing = &object{id: o.asic.create("ARS", "IDLE_TIME", "256", "MAX_FLOWS", "512")}
		o.objects[t.key] = existing
	}
	o.asic.program(existing.id, attributes...)
	return done
}

// release destroys a deleted object once no group uses it. Until then those groups stay adaptive.
func (o *arsOrch) release(target *object) {
	if target.pendingRemove && target.users == 0 {
		o.asic.destroy(target.id)
	}
}

func (o *arsOrch) handleARSInterface(t task) outcome {
	p, earlier := o.ports.byName[t.key], o.interfaces[t.key]
	if t.deleted() {
		delete(o.interfaces, t.key)
		if p != nil {
			o.asic.program(p.id, "ARS_ENABLE", "false")
		}
		return done
	}
	if p == nil {
		return o.drop(t, "no such port")
	}
	if !o.numeric(t, "scaling_factor") {
		return done
	}
	if earlier != nil && !t.repeat && earlier["scaling_factor"] == t.row["scaling_factor"] {
		return o.crash(t, "rewritten with an unchanged scaling_factor, which erases the task twice")
	}
	o.interfaces[t.key] = t.row
	o.asic.program(p.id, "ARS_ENABLE", "true", "ARS_PORT_LOAD_SCALING_FACTOR", cmp.Or(t.row["scaling_factor"], strconv.Itoa(p.speed/10000)))
	return done
}

// objectFor returns the object for a group that is being created: the one that all its ports name.
func (o *arsOrch) objectFor(hops []NextHop) *object {
	profile := o.profile
	if profile["ipv4_enable"] != "true" && profile["ipv6_enable"] != "true" {
		return nil
	}
	switch cmp.Or(profile["ars_nhg_path_selector_mode"], "interface") {
	case "global":
		return o.objects[profile["default_ars_object"]]
	case "interface":
		name := o.interfaces[hops[0].Device]["ars_obj_name"]
		for _, hop := range hops {
			if o.interfaces[hop.Device]["ars_obj_name"] != name {
				return nil
			}
		}
		return o.objects[name]
	}
	// Next-hop mode looks the default VRF up under a name that the model does not allow.
	return nil
}
