package ports

import (
	_ "embed"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/feature"
)

//go:embed ports.schema.json
var portsSchema string

//go:embed breakout.schema.json
var breakoutSchema string

//go:embed lags.schema.json
var lagsSchema string

//go:embed mclag.schema.json
var mclagSchema string

// The sections of this package.
var (
	Section         = feature.Section{Name: "ports", Schema: portsSchema, Standard: []string{"ethernet"}, Describe: describeSettings}
	BreakoutSection = feature.Section{
		Name: "breakout", Schema: breakoutSchema,
		Available: func(facts *configdb.Facts) bool {
			return facts.Image.Platform != "" && len(facts.DB.Keys("BREAKOUT_CFG")) > 0
		},
	}
	LAGSection = feature.Section{
		Name: "lags", Schema: lagsSchema, Standard: []string{"ethernet.trunk-group", "ethernet.lacp-config"},
		Available: func(facts *configdb.Facts) bool { return facts.Image.Model.HasRow("PORTCHANNEL|any") },
		Announces: feature.IfModelled("PORTCHANNEL|any", "Link-Aggregation-LACP"),
		Describe:  describeLAGs,
	}
	MCLAGSection = feature.Section{
		Name: "mclag", Schema: mclagSchema,
		Available: func(facts *configdb.Facts) bool { return MCLAGUnavailable(facts) == "" },
	}
	InterfacesSection = feature.Section{Name: "interfaces", Describe: describeInterfaces, Announces: func(*configdb.Facts) []string {
		return []string{"VLAN", "Jumbo-Frames", "SVI-StaticIPv4", "Interface-StaticIPv4"}
	}}
	MulticastSection = feature.Section{
		Name: "multicast", Standard: []string{"unit.multicast", "interfaces.ipv4.multicast"},
		Available: func(facts *configdb.Facts) bool { return SnoopingUnavailable(facts) == "" },
		Announces: announceSnooping,
	}
)

func announceSnooping(facts *configdb.Facts) []string {
	if SnoopingUnavailable(facts) != "" {
		return nil
	}
	return []string{"Routing-IPv4-Multicast-IGMP-Snooping", "Routing-IPv4-Multicast-IGMP-Querier", "Routing-IPv4-Multicast-IGMP-Static"}
}
