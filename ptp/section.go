package ptp

import (
	_ "embed"
	"slices"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/feature"
)

//go:embed schema.json
var schema string

// Section describes ptp in the document.
var Section = feature.Section{Name: "ptp", Schema: schema, Available: func(facts *configdb.Facts) bool {
	return slices.Contains(facts.Timing.Programs, PTP4L)
}}
