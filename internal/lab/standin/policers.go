package standin

import (
	"strconv"
	"strings"
)

// policerOrch is policerorch's storm control. Linux applies none of it.
type policerOrch struct {
	*daemon
	ports *portsOrch

	policers map[string]oid // by key
}

func (o *policerOrch) subscribe() { o.tasks.consume("PORT_STORM_CONTROL", o.handleStormControl) }

func (o *policerOrch) handleStormControl(t task) outcome {
	name, traffic, _ := strings.Cut(t.key, "|")
	kind := map[string]string{"broadcast": "BROADCAST", "unknown-unicast": "FLOOD", "unknown-multicast": "MULTICAST"}[traffic]
	port := o.ports.byName[name]
	if port == nil || kind == "" {
		return o.drop(t, "there is no such port or storm type")
	}
	attribute := kind + "_STORM_CONTROL_POLICER_ID"
	if t.deleted() {
		o.asic.program(port.id, attribute, nullOID)
		o.asic.destroy(o.policers[t.key])
		delete(o.policers, t.key)
		return done
	}
	kbps, err := strconv.Atoi(t.row["kbps"])
	if err != nil {
		return o.drop(t, "kbps is missing")
	}
	if o.policers[t.key] == "" {
		o.policers[t.key] = o.asic.create("POLICER", "METER_TYPE", "SAI_METER_TYPE_BYTES", "MODE", "SAI_POLICER_MODE_STORM_CONTROL")
	}
	o.asic.program(o.policers[t.key], "CIR", strconv.Itoa(kbps*1000/8))
	o.asic.program(port.id, attribute, o.policers[t.key])
	return done
}
