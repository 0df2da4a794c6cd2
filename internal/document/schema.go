package document

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"maps"
	"slices"
	"sync"
)

// commonSchema has what belongs to no section, and the definitions that several share.
//
//go:embed schema.json
var commonSchema string

// schema is a JSON Schema, as far as its parts have to be put together.
type schema struct {
	Dialect              string                     `json:"$schema"`
	Title                string                     `json:"title"`
	Description          string                     `json:"description"`
	Type                 string                     `json:"type"`
	Required             []string                   `json:"required"`
	AdditionalProperties bool                       `json:"additionalProperties"`
	Properties           map[string]json.RawMessage `json:"properties"`
	Definitions          map[string]json.RawMessage `json:"$defs"`
}

// fabricSchema returns the schema of third-party.fabric.
func fabricSchema() (whole schema) {
	parts := []string{commonSchema}
	for _, s := range sections {
		parts = append(parts, cmp.Or(s.Schema, "{}"))
	}
	for _, part := range parts {
		if err := json.Unmarshal([]byte(part), &whole); err != nil { // it adds to the maps
			panic("a section's schema is not JSON: " + err.Error())
		}
	}
	return whole
}

// fabricKeys returns the keys of third-party.fabric.
var fabricKeys = sync.OnceValue(func() []string { return slices.Sorted(maps.Keys(fabricSchema().Properties)) })
