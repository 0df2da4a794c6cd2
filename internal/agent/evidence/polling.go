package evidence

import (
	"cmp"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
	"ucentral-agent/internal/telemetry"
)

const pollInterval, pollStatus = "POLL_INTERVAL", "FLEX_COUNTER_STATUS"

func (v *view) counterGroup(c configdb.Change) *Finding {
	key := configdb.Part(c.Key, 1)
	name := map[string]string{"WRED_ECN_PORT": "WRED_ECN_PORT_STAT_COUNTER"}[key] // switched on for SONiC's own tools
	for group := range telemetry.FirstDetail {
		if info := group.Info(); info.ConfigKey == key {
			name = info.SyncdName
		}
	}
	return cmp.Or(v.polled(name, c, pollStatus), v.polled(name, c, pollInterval))
}

// polled looks at what syncd uses. Another value is no refusal: after a boot, polling is held back for a while.
func (v *view) polled(group string, c configdb.Change, field string) *Finding {
	if c.New[field] == "" || !c.Differs(field) || v.row(redisdb.FlexCounter, "FLEX_COUNTER_GROUP_TABLE:"+group)[field] == c.New[field] {
		return nil
	}
	finding := unknown("FLEX_COUNTER_DB does not show %s %s", field, c.New[field])
	finding.Awaited = v.Config[c.Key][field] != c.New[field] // the value goes again, perhaps before swss has read it
	return finding
}
