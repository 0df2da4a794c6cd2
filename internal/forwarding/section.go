package forwarding

import (
	_ "embed"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/feature"
)

//go:embed hash.schema.json
var hashSchema string

//go:embed trimming.schema.json
var trimmingSchema string

//go:embed pinning.schema.json
var pinningSchema string

// The sections of this package.
var (
	HashSection = feature.Section{
		Name: "hash", Schema: hashSchema,
		Available: func(facts *configdb.Facts) bool { return HashUnavailable(facts) == "" },
		Translate: func(in feature.Input) []configdb.Rule { return Hash(in.Fabric.Get("hash"), in.Sessions, in.Facts) },
	}
	TrimmingSection = feature.Section{
		Name: "trimming", Schema: trimmingSchema, BuildsOn: "roce",
		Available: func(facts *configdb.Facts) bool { return TrimmingUnavailable(facts) == "" },
		Translate: translateTrimming,
	}
	PinningSection = feature.Section{
		Name: "pinning", Schema: pinningSchema,
		Available: func(facts *configdb.Facts) bool { return PinningUnavailable(facts) == "" },
	}
)
