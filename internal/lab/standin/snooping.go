package standin

import (
	"cmp"
	"net/netip"
	"strings"
)

// consumeSnooping follows SONiC's IGMP snooping design, which no community image has built.
func (s *swss) consumeSnooping() {
	s.snooping, s.staticGroups = map[string]Snooping{}, map[Membership]bool{}
	s.consume("CFG_L2MC_TABLE", s.onlyExtended(s.handleSnooping))
	s.consume("CFG_L2MC_STATIC_MEMBER_TABLE", s.onlyExtended(s.handleStaticMember))
}

func (s *swss) onlyExtended(handle func(task) outcome) func(task) outcome {
	return func(t task) outcome {
		if s.extended {
			return handle(t)
		}
		if !t.deleted() {
			s.Fault(FaultUnmodelled, t.name(), "this image has no model for the row, which stops config reload")
		}
		return done
	}
}

func (s *swss) handleSnooping(t task) outcome {
	if t.row["enabled"] != "true" {
		delete(s.snooping, t.key)
		s.appl.remove("APP_L2MC_VLAN_TABLE:" + t.key)
		return done
	}
	if s.vlans[t.key] == "" {
		return retry
	}
	s.snooping[t.key] = Snooping{
		Querier: t.row["querier"] == "true", FastLeave: t.row["fast-leave"] == "true", Version: cmp.Or(number(t.row["version"]), 2),
		QueryMs: 1000 * cmp.Or(number(t.row["query-interval"]), 125), ResponseMs: 1000 * cmp.Or(number(t.row["query-max-response-time"]), 10),
		LastMemberMs: cmp.Or(number(t.row["last-member-query-interval"]), 1000),
	}
	s.appl.set("APP_L2MC_VLAN_TABLE:"+t.key, "NULL", "NULL")
	return done
}

func (s *swss) handleStaticMember(t task) outcome {
	vlan, rest, _ := strings.Cut(t.key, "|")
	text, port, _ := strings.Cut(rest, "|")
	group, _ := netip.ParseAddr(text)
	switch member := (Membership{vlan, port, group}); {
	case t.deleted():
		delete(s.staticGroups, member)
	case !group.Is4() || !group.IsMulticast():
		return s.drop(t, "%q is not a group", text)
	case s.roles[port]["VLAN_MEMBER|"+vlan+"|"+port] == nil:
		return retry
	default:
		s.staticGroups[member] = true
	}
	return done
}
