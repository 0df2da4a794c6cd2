package bgp

import (
	_ "embed"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/feature"
)

//go:embed schema.json
var schema string

//go:embed evpn.schema.json
var evpnSchema string

// The sections of the underlay and of the overlay.
var (
	Section = feature.Section{
		Name: "bgp", Schema: schema, Describe: describe,
		Available: func(facts *configdb.Facts) bool { return facts.Image.Model.HasRow(configdb.BGPGlobals) },
	}
	EVPNSection = feature.Section{
		Name: "evpn", Schema: evpnSchema, BuildsOn: Section.Name,
		Available: func(facts *configdb.Facts) bool { return evpnUnavailable(facts) == "" },
	}
)
