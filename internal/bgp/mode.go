package bgp

import "ucentral-agent/internal/configdb"

// The daemons that can configure FRR from CONFIG_DB, as Mode names them.
const (
	Bgpcfgd = "bgpcfgd"
	Frrcfgd = "frrcfgd"
)

// Mode names the daemon that the bgp container starts with under this database, and how it configures FRR.
func Mode(db configdb.DB) string {
	metadata := db[configdb.Metadata]
	if metadata["frr_mgmt_framework_config"] != "true" {
		return Bgpcfgd
	}
	if mode := metadata["docker_routing_config_mode"]; mode != "unified" {
		return "frrcfgd, not unified"
	}
	return Frrcfgd
}
