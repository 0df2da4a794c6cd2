package telemetry

import (
	"slices"
	"strconv"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// Intervals are the seconds between reports to the controller, and 0 where the section names none.
type Intervals struct{ State, Health int64 }

// Translate translates the telemetry section.
func Translate(section jsondoc.Value, facts *configdb.Facts) ([]configdb.Rule, Intervals) {
	const day, tenMinutes = 86400, 600_000
	section.Closed("state-interval", "health-interval", "poll-interval-ms")
	polling := section.Get("poll-interval-ms").Closed("ports", "queues", "watermarks")
	var rules []configdb.Rule
	// Marks are compared with packets sent, so their groups share one interval.
	for _, kind := range []struct {
		key    string
		lowest int64
		groups []string
	}{
		{"ports", 100, []string{"PORT"}},
		{"queues", 1000, []string{"QUEUE", "WRED_ECN_QUEUE", "PG_DROP"}},
		{"watermarks", 1000, []string{"QUEUE_WATERMARK", "PG_WATERMARK", "BUFFER_POOL_WATERMARK"}},
	} {
		value := polling.Get(kind.key)
		if interval := value.Int(kind.lowest, tenMinutes, 0); interval != 0 {
			keys := slices.DeleteFunc(configdb.KeysOf("FLEX_COUNTER_TABLE", kind.groups), func(key string) bool {
				return !facts.Image.Model.HasField(key, "POLL_INTERVAL")
			})
			if len(keys) == 0 {
				value.Ignored("this image does not model the poll interval of these counters")
			}
			rules = append(rules, configdb.Rule{
				Keys: keys, Origin: configdb.From(value, "how often syncd polls these counters"),
				Set: configdb.Fields{"POLL_INTERVAL": strconv.FormatInt(interval, 10)},
			})
		}
	}
	return rules, Intervals{section.Get("state-interval").Int(1, day, 0), section.Get("health-interval").Int(1, day, 0)}
}
