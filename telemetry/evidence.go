package telemetry

import (
	"cmp"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
)

func checkCounterGroup(v *evidence.View, c configdb.Change) *evidence.Finding {
	key := configdb.Part(c.Key, 1)
	name := map[string]string{"WRED_ECN_PORT": "WRED_ECN_PORT_STAT_COUNTER"}[key] // switched on for SONiC's own tools
	for group := range FirstDetail {
		if info := group.Info(); info.ConfigKey == key {
			name = info.SyncdName
		}
	}
	return cmp.Or(v.Polled(name, c, "FLEX_COUNTER_STATUS"), v.Polled(name, c, "POLL_INTERVAL"))
}
