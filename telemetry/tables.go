package telemetry

import (
	"ucentral-agent/configdb"
	"ucentral-agent/internal/feature"
)

// Tables describes the tables of counter polling and of the INT sender.
var Tables = []feature.Table{
	{
		Kind:  configdb.Kind{Name: "FLEX_COUNTER_TABLE", Defaults: configdb.Fields{"FLEX_COUNTER_STATUS": "disable"}, OutlivesRow: true},
		Check: checkCounterGroup, Compared: "FLEX_COUNTER_STATUS POLL_INTERVAL",
	},
	{Kind: configdb.Kind{Name: "DTEL"}},
	// dtelorch answers a write to a session by deleting its object, although events still use it.
	{Kind: configdb.Kind{Name: "DTEL_REPORT_SESSION", CreateOnly: []string{"*"}, Indivisible: true}},
	{Kind: configdb.Kind{Name: "DTEL_EVENT", Links: map[string]string{"EVENT_REPORT_SESSION": "DTEL_REPORT_SESSION|$v"}, Indivisible: true}},
	{Kind: configdb.Kind{Name: "DTEL_QUEUE_REPORT", Parents: []string{"PORT|$1"}, After: []string{"DTEL_EVENT"}, Indivisible: true}},
}
