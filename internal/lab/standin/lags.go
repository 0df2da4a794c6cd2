package standin

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// lagOrch is teammgrd, and the part of portsorch that keeps LAGs.
type lagOrch struct {
	*daemon
	ports      *portsOrch
	roles      *portRoles
	interfaces *interfaceOrch
	acls       *aclOrch

	ids map[string]oid
	mtu map[string]int
}

func (o *lagOrch) subscribe() {
	o.tasks.consume("PORTCHANNEL", o.handleLAG)
	o.tasks.consume("PORTCHANNEL_MEMBER", o.handleLAGMember)
}

func (o *lagOrch) portOrLAG(name string) oid {
	if p := o.ports.byName[name]; p != nil {
		return p.id
	}
	return o.ids[name]
}

// handleLAG keeps a LAG's tables. Linux gets no bond, so it never comes up.
func (o *lagOrch) handleLAG(t task) outcome {
	if t.deleted() {
		return o.remove(t.key)
	}
	if o.ids[t.key] == "" {
		o.ids[t.key] = o.asic.create("LAG")
		o.counters.set("COUNTERS_LAG_NAME_MAP", t.key, o.ids[t.key])
	}
	o.mtu[t.key] = cmp.Or(number(t.row["mtu"]), defaultMTU)
	o.appl.set("LAG_TABLE:"+t.key, "admin_status", cmp.Or(t.row["admin_status"], "down"), "oper_status", "down",
		"mtu", cmp.Or(t.row["mtu"], strconv.Itoa(defaultMTU)))
	o.state.set("LAG_TABLE|"+t.key, "state", "ok")
	return done
}

// remove waits until the LAG has no member, role or router interface.
func (o *lagOrch) remove(name string) outcome {
	if o.roles.involve(name) || o.interfaces.byName[name] != nil {
		return retry
	}
	o.asic.destroy(o.ids[name])
	delete(o.ids, name)
	o.unpublish("LAG_TABLE", name)
	o.counters.unset("COUNTERS_LAG_NAME_MAP", name)
	return done
}

func (o *lagOrch) handleLAGMember(t task) outcome {
	lag, portName, _ := strings.Cut(t.key, "|")
	if t.deleted() {
		return o.roles.removeMember(t, portName, "LAG_MEMBER_TABLE")
	}
	if o.ids[lag] == "" || o.ports.byName[portName] == nil {
		return retry
	}
	for table, ports := range o.acls.ports {
		if slices.Contains(ports, portName) {
			return o.drop(t, "the port is bound to the ACL table %s", table)
		}
	}
	held := o.roles.take(t, portName, role{parent: lag})
	if held == nil {
		return retry
	}
	if held.objects == nil {
		held.objects = []oid{o.asic.create("LAG_MEMBER", "LAG_ID", o.ids[lag], "PORT_ID", o.ports.byName[portName].id)}
	}
	o.appl.set(applKey("LAG_MEMBER_TABLE", t.key), "status", "disabled")
	return done
}
