package ars

import (
	_ "embed"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/feature"
)

//go:embed schema.json
var schema string

// Section describes ars in the document.
var Section = feature.Section{Name: "ars", Schema: schema, Available: func(facts *configdb.Facts) bool { return Unavailable(facts) == "" }}
