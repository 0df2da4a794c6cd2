package standin

import (
	"strings"
)

// consumeACLs is as much of aclorch as says whether a rule is active. Linux applies none of them.
func (s *swss) consumeACLs() {
	s.aclPorts = map[string][]string{}
	s.consume("ACL_TABLE", s.handleACLTable)
	s.consume("ACL_RULE", s.handleACLRule)
}

func (s *swss) handleACLTable(t task) outcome {
	key := "ACL_TABLE_TABLE|" + t.key
	if t.deleted() {
		delete(s.aclPorts, t.key)
		s.state.remove(key)
		return done
	}
	ports := strings.Split(t.row["ports@"], ",")
	for _, port := range ports {
		for _, r := range s.roles[port] {
			if r.table == "PORTCHANNEL_MEMBER" {
				s.state.set(key, "status", "Inactive")
				return s.drop(t, "%s is a member of a LAG", port)
			}
		}
	}
	s.aclPorts[t.key] = ports
	s.state.set(key, "status", "Active")
	return done
}

// handleACLRule never tries again a rule whose next hop is not known when it arrives.
func (s *swss) handleACLRule(t task) outcome {
	table, _, _ := strings.Cut(t.key, "|")
	key, status := "ACL_RULE_TABLE|"+t.key, "Active"
	if t.deleted() {
		s.state.remove(key)
		return done
	}
	if s.aclPorts[table] == nil {
		return retry
	}
	if target, redirects := t.row["REDIRECT_ACTION"]; redirects {
		if address, port, _ := strings.Cut(target, "@"); s.appl.rows["NEIGH_TABLE:"+port+":"+address] == nil {
			status = "Inactive"
		}
		if !s.extended {
			s.Fault(FaultUnmodelled, t.name(), "this image has no model for REDIRECT_ACTION, which stops config reload")
		}
	}
	s.state.set(key, "status", status)
	return done
}
