// Package ptp checks the ptp section.
package ptp

import (
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/jsondoc"
)

// Config is a checked ptp section.
type Config struct{}

// Read checks the section. It returns nil if there is nothing to run.
func Read(section jsondoc.Value, _ *configdb.Facts) *Config {
	if section.Present() {
		section.Unsupported("this agent does not configure it")
	}
	return nil
}
