package roce

import (
	_ "embed"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/feature"
)

//go:embed schema.json
var schema string

// Section describes roce, lossy-ports and buffer-pools in the document.
var Section = feature.Section{Name: "roce", Schema: schema, Describe: describe, Available: func(facts *configdb.Facts) bool {
	return facts.Image.Model.HasRow("PORT_QOS_MAP|Ethernet0")
}}
