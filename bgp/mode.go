package bgp

import (
	"strings"

	"ucentral-agent/configdb"
)

// The ways in which the bgp container configures FRR, as Mode names them.
const (
	Bgpcfgd = "bgpcfgd"
	// Frrcfgd renders one frr.conf at boot, and Separated a file for each daemon.
	Frrcfgd   = "frrcfgd"
	Separated = "separated frrcfgd"
	// Split leaves FRR's files to the operator.
	Split = "split frrcfgd"
)

const frrcfgdField, modeField = "frr_mgmt_framework_config", "docker_routing_config_mode"

// Mode names the daemon that the bgp container starts with under this database, and how it configures FRR.
func Mode(db configdb.DB) string {
	switch metadata := db[configdb.Metadata]; {
	case metadata[frrcfgdField] != "true":
		return Bgpcfgd
	case metadata[modeField] == "unified":
		return Frrcfgd
	case strings.HasPrefix(metadata[modeField], "split"):
		return Split
	}
	return Separated
}

// ReadsRows reports whether FRR follows the agent's rows in a mode.
func ReadsRows(mode string) bool { return mode == Frrcfgd || mode == Separated }

// ModeFor returns the mode that the agent needs on a release.
func ModeFor(release int) string { return Mode(configdb.DB{configdb.Metadata: modeFields(release)}) }

// ModeOf returns the mode that some rules ask for, or "" if they have no bgp section.
func ModeOf(rules []configdb.Rule) string {
	for _, rule := range rules {
		if rule.Set[frrcfgdField] != "" {
			return Mode(configdb.DB{configdb.Metadata: rule.Set})
		}
	}
	return ""
}

// modeFields chooses unified only where it works. Up to 202405 its boot template stops at a missing include,
// and on 202411 it lacks the lines that send routes to the ASIC (sonic-buildimage issues 20019 and 21034).
func modeFields(release int) configdb.Fields {
	if release != 0 && release <= 202411 {
		return configdb.Fields{frrcfgdField: "true", modeField: "separated"}
	}
	return configdb.Fields{frrcfgdField: "true", modeField: "unified"}
}

// CorrectMode returns what a stored row needs if it asks for unified on a release where that does not work.
func CorrectMode(row configdb.Fields, release int) configdb.Fields {
	if row[frrcfgdField] != "true" || row[modeField] != "unified" || ModeFor(release) == Frrcfgd {
		return nil
	}
	return modeFields(release)
}
