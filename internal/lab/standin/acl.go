package standin

import (
	"strings"
)

// aclOrch is as much of aclorch as says whether a rule is active. Linux applies none of them.
type aclOrch struct {
	*daemon
	roles *portRoles

	ports map[string][]string // by table
}

func (o *aclOrch) subscribe() {
	o.tasks.consume("ACL_TABLE", o.handleACLTable)
	o.tasks.consume("ACL_RULE", o.handleACLRule)
}

func (o *aclOrch) handleACLTable(t task) outcome {
	key := "ACL_TABLE_TABLE|" + t.key
	if t.deleted() {
		delete(o.ports, t.key)
		o.state.remove(key)
		return done
	}
	ports := strings.Split(t.row["ports@"], ",")
	for _, port := range ports {
		for _, r := range o.roles.byPort[port] {
			if r.table == "PORTCHANNEL_MEMBER" {
				o.state.set(key, "status", "Inactive")
				return o.drop(t, "%s is a member of a LAG", port)
			}
		}
	}
	o.ports[t.key] = ports
	o.state.set(key, "status", "Active")
	return done
}

// handleACLRule never tries again a rule whose next hop is not known when it arrives.
func (o *aclOrch) handleACLRule(t task) outcome {
	table, _, _ := strings.Cut(t.key, "|")
	key, status := "ACL_RULE_TABLE|"+t.key, "Active"
	if t.deleted() {
		o.state.remove(key)
		return done
	}
	if o.ports[table] == nil {
		return retry
	}
	if target, redirects := t.row["REDIRECT_ACTION"]; redirects {
		if address, port, _ := strings.Cut(target, "@"); o.appl.rows["NEIGH_TABLE:"+port+":"+address] == nil {
			status = "Inactive"
		}
		if !o.extended {
			o.Fault(FaultUnmodelled, t.name(), "this image has no model for REDIRECT_ACTION, which stops config reload")
		}
	}
	o.state.set(key, "status", status)
	return done
}
