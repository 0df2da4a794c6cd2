package standin

import (
	"cmp"
	"net/netip"
	"strings"
)

// snoopingOrch follows SONiC's IGMP snooping design, which no community image has built.
type snoopingOrch struct {
	*daemon
	vlans *vlanOrch
	roles *portRoles

	settings     map[string]Snooping // by VLAN
	staticGroups map[Membership]bool
}

func (o *snoopingOrch) subscribe() {
	o.tasks.consume("CFG_L2MC_TABLE", o.onlyExtended(o.handleSnooping))
	o.tasks.consume("CFG_L2MC_STATIC_MEMBER_TABLE", o.onlyExtended(o.handleStaticMember))
}

func (o *snoopingOrch) onlyExtended(handle func(task) outcome) func(task) outcome {
	return func(t task) outcome {
		if o.extended {
			return handle(t)
		}
		if !t.deleted() {
			o.Fault(FaultUnmodelled, t.name(), "this image has no model for the row, which stops config reload")
		}
		return done
	}
}

func (o *snoopingOrch) handleSnooping(t task) outcome {
	if t.row["enabled"] != "true" {
		delete(o.settings, t.key)
		o.appl.remove("APP_L2MC_VLAN_TABLE:" + t.key)
		return done
	}
	if o.vlans.ids[t.key] == "" {
		return retry
	}
	o.settings[t.key] = Snooping{
		Querier: t.row["querier"] == "true", FastLeave: t.row["fast-leave"] == "true", Version: cmp.Or(number(t.row["version"]), 2),
		QueryMs: 1000 * cmp.Or(number(t.row["query-interval"]), 125), ResponseMs: 1000 * cmp.Or(number(t.row["query-max-response-time"]), 10),
		LastMemberMs: cmp.Or(number(t.row["last-member-query-interval"]), 1000),
	}
	o.appl.set("APP_L2MC_VLAN_TABLE:"+t.key, "NULL", "NULL")
	return done
}

func (o *snoopingOrch) handleStaticMember(t task) outcome {
	vlan, rest, _ := strings.Cut(t.key, "|")
	text, port, _ := strings.Cut(rest, "|")
	group, _ := netip.ParseAddr(text)
	switch member := (Membership{vlan, port, group}); {
	case t.deleted():
		delete(o.staticGroups, member)
	case !group.Is4() || !group.IsMulticast():
		return o.drop(t, "%q is not a group", text)
	case o.roles.byPort[port]["VLAN_MEMBER|"+vlan+"|"+port] == nil:
		return retry
	default:
		o.staticGroups[member] = true
	}
	return done
}
