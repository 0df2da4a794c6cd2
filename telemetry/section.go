package telemetry

import (
	_ "embed"

	"ucentral-agent/internal/feature"
)

//go:embed schema.json
var schema string

//go:embed int.schema.json
var intSchema string

// The sections of the reports and counters, and of the INT sender.
var (
	Section    = feature.Section{Name: "telemetry", Schema: schema}
	INTSection = feature.Section{Name: "int", Schema: intSchema}
)
