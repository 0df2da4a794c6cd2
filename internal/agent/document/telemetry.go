package document

import (
	"cmp"
	"net/netip"

	"ucentral-agent/internal/bgp"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/telemetry/translate"
)

// addTelemetry adds the telemetry and int sections. The former's intervals go before those of metrics,
// where the gateway's schema allows nothing under a minute.
func (t *Translation) addTelemetry(fabric jsondoc.Value, underlay *bgp.Config, facts *configdb.Facts) {
	rules, intervals := translate.Telemetry(fabric.Get("telemetry"), facts)
	t.add(Telemetry, rules...)
	t.StateInterval, t.HealthInterval = cmp.Or(intervals.State, t.StateInterval), cmp.Or(intervals.Health, t.HealthInterval)
	var loopback netip.Addr
	if underlay != nil {
		loopback = underlay.Loopback.Addr()
	}
	t.add(INT, translate.INT(fabric.Get("int"), loopback, facts)...)
}
