package evidence

import (
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
	"ucentral-agent/internal/telemetry"
)

// pollInterval looks at what syncd uses. Another value is no refusal: after a boot, polling is held back for a while.
func (v *view) pollInterval(c configdb.Change) *Finding {
	const field = "POLL_INTERVAL"
	if c.New[field] == "" || !c.Differs(field) {
		return nil
	}
	for group := range telemetry.FirstDetail {
		info := group.Info()
		if info.ConfigKey == configdb.Part(c.Key, 1) && v.row(redisdb.FlexCounter, "FLEX_COUNTER_GROUP_TABLE:"+info.SyncdName)[field] != c.New[field] {
			return unknown("FLEX_COUNTER_DB does not show an interval of %s ms", c.New[field])
		}
	}
	return nil
}
