package sonic

import "ucentral-agent/configdb"

// The agent as SONiC's feature manager knows it.
const (
	FeatureKey = "FEATURE|ucentral"
	Unit       = "ucentral.service"
)

// FeatureRow returns the whole row: featured fails on one that lacks a field.
func FeatureRow(enabled bool) configdb.Fields {
	state := "disabled"
	if enabled {
		state = "enabled"
	}
	return configdb.Fields{
		"state": state, "auto_restart": "enabled", "delayed": "False",
		"has_global_scope": "True", "has_per_asic_scope": "False", "high_mem_alert": "disabled",
	}
}
