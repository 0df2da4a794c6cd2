package standin

import (
	"cmp"
	"strconv"
	"strings"
)

// vlanOrch is vlanmgrd, and the part of portsorch that keeps VLANs.
type vlanOrch struct {
	*daemon
	roles      *portRoles
	lags       *lagOrch
	interfaces *interfaceOrch
	overlay    *overlayOrch

	ids         map[string]oid
	bridgePorts map[string]oid
	// learned has the ports whose bridge port the FDB uses.
	learned map[string]bool
}

func (o *vlanOrch) subscribe() {
	o.tasks.consume("VLAN", o.handleVLAN)
	o.tasks.consume("VLAN_MEMBER", o.handleVLANMember)
}

func (o *vlanOrch) handleVLAN(t task) outcome {
	if t.deleted() {
		return o.remove(t.key)
	}
	digits, named := strings.CutPrefix(t.key, "Vlan")
	if id := number(digits); !named || id < 2 || id > 4094 {
		return o.drop(t, "not Vlan2 to Vlan4094")
	}
	if o.ids[t.key] == "" {
		o.ids[t.key] = o.asic.create("VLAN", "VLAN_ID", digits)
	}
	o.appl.set("VLAN_TABLE:"+t.key, "admin_status", cmp.Or(t.row["admin_status"], "up"), "mtu", cmp.Or(t.row["mtu"], strconv.Itoa(defaultMTU)))
	o.state.set("VLAN_TABLE|"+t.key, "state", "ok")
	if routed := o.interfaces.byName[t.key]; routed != nil {
		o.asic.program(routed.id, "MTU", o.mtu(t.key))
	}
	return done
}

// remove waits until the VLAN has no member, router interface or VNI.
func (o *vlanOrch) remove(name string) outcome {
	hasVNI := o.overlay.mapped(func(m vniMap) bool { return m.vlan == name })
	if hasVNI || o.roles.involve(name) || o.interfaces.byName[name] != nil {
		return retry
	}
	o.asic.destroy(o.ids[name])
	delete(o.ids, name)
	o.unpublish("VLAN_TABLE", name)
	return done
}

func (o *vlanOrch) mtu(name string) string { return o.appl.rows["VLAN_TABLE:"+name]["mtu"] }

func (o *vlanOrch) handleVLANMember(t task) outcome {
	vlan, portName, _ := strings.Cut(t.key, "|")
	if t.deleted() {
		return o.removeMember(t, portName)
	}
	mode, wanted := cmp.Or(t.row["tagging_mode"], "untagged"), role{parent: vlan}
	switch mode {
	case "untagged":
		wanted.untaggedIn = vlan
	case "tagged", "priority_tagged":
	default:
		return o.drop(t, "tagging_mode %q", mode)
	}
	if o.ids[vlan] == "" || o.lags.portOrLAG(portName) == "" {
		return retry
	}
	held := o.roles.take(t, portName, wanted)
	if held == nil {
		return retry
	}
	if held.objects != nil {
		// vlanmgrd skips a member that is already in STATE_DB (swss cfgmgr/vlanmgr.cpp).
		if held.untaggedIn != wanted.untaggedIn {
			return o.drop(t, "tagging_mode counts only when the member is created")
		}
		return done
	}
	if o.bridgePorts[portName] == "" {
		o.bridgePorts[portName] = o.asic.create("BRIDGE_PORT", "TYPE", "SAI_BRIDGE_PORT_TYPE_PORT", "PORT_ID", o.lags.portOrLAG(portName), "ADMIN_STATE", "true")
	}
	held.objects = []oid{o.asic.create("VLAN_MEMBER", "VLAN_ID", o.ids[vlan], "BRIDGE_PORT_ID", o.bridgePorts[portName],
		"VLAN_TAGGING_MODE", "SAI_VLAN_TAGGING_MODE_"+strings.ToUpper(mode))}
	o.appl.set(applKey("VLAN_MEMBER_TABLE", t.key), "tagging_mode", mode)
	o.state.set("VLAN_MEMBER_TABLE|"+t.key, "state", "ok")
	return done
}

// removeMember takes the bridge port with a port's last member. If the FDB still uses it, it is only shut (swss orchagent/portsorch.cpp).
func (o *vlanOrch) removeMember(t task, portName string) outcome {
	wasLast := len(o.roles.byPort[portName]) == 1 && o.roles.byPort[portName][t.name()] != nil
	if o.roles.removeMember(t, portName, "VLAN_MEMBER_TABLE") == retry {
		return retry
	}
	switch {
	case wasLast && o.learned[portName]:
		o.asic.program(o.bridgePorts[portName], "ADMIN_STATE", "false")
		delete(o.learned, portName)
	case wasLast:
		o.asic.destroy(o.bridgePorts[portName])
		delete(o.bridgePorts, portName)
	}
	return done
}
