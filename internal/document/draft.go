package document

import (
	"cmp"
	"net/netip"

	"ucentral-agent/ars"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/feature"
	"ucentral-agent/internal/forwarding"
	"ucentral-agent/roce"
	"ucentral-agent/telemetry"
)

// draft is a translation under way. Its methods connect the sections that need each other's results.
type draft struct {
	*Translation
	feature.Input
	network network
	// peers has the planned neighbour of each port.
	peers map[string]string
}

var unitSection = feature.Section{Name: "unit", Translate: func(in feature.Input) []configdb.Rule {
	name := in.Root.Get("unit").Get("hostname")
	if !name.Present() {
		return nil
	}
	fields := configdb.Fields{"hostname": name.Match(hostname, "1 to 63 letters, digits, _, . or -")}
	return []configdb.Rule{configdb.Row(configdb.Metadata, fields, configdb.From(name, ""))}
}, Describe: func(facts *configdb.Facts) []feature.Part {
	return []feature.Part{{Path: "unit", Name: "the host name", Forms: []any{feature.Object{"hostname", facts.DB[configdb.Metadata]["hostname"]}}}}
}}

func (d *draft) readRoCE() (rules []configdb.Rule) {
	rules, d.RoCE = roce.Translate(d.Fabric, d.Facts)
	return rules
}

func (d *draft) readCabling() []configdb.Rule {
	d.Cabling, d.peers = readCables(d.Fabric.Get("cabling"), d.Sessions, d.RoCE, d.Facts)
	return nil
}

func (d *draft) readARS() (rules []configdb.Rule) {
	around := ars.Fabric{Role: d.Fabric.Get("role").OneOf("", "leaf", "spine"), Sessions: d.Sessions, Peers: d.peers}
	rules, d.ARS = ars.Translate(d.Fabric.Get("ars"), around, d.Facts)
	return rules
}

func (d *draft) readPinning() (rules []configdb.Rule) {
	if section := d.Fabric.Get("pinning"); section.Present() {
		rules, d.Pinned = forwarding.Pinning(section, d.network.subnets(), d.Sessions, d.Facts)
	}
	return rules
}

// readTelemetry lets its intervals go before those of metrics, where the gateway's schema allows nothing under a minute.
func (d *draft) readTelemetry() []configdb.Rule {
	rules, intervals := telemetry.Translate(d.Fabric.Get("telemetry"), d.Facts)
	d.StateInterval = cmp.Or(intervals.State, d.StateInterval)
	d.HealthInterval = cmp.Or(intervals.Health, d.HealthInterval)
	return rules
}

func (d *draft) readINT() []configdb.Rule {
	var loopback netip.Addr
	if d.network.underlay != nil {
		loopback = d.network.underlay.Loopback.Addr()
	}
	return telemetry.TranslateINT(d.Fabric.Get("int"), loopback, d.Facts)
}
