package services

import (
	"ucentral-agent/configdb"
	"ucentral-agent/internal/feature"
)

// Tables describes the tables of the host's services.
var Tables = []feature.Table{
	{Kind: configdb.Kind{Name: "DEVICE_METADATA"}, Check: checkHostname, Compared: "hostname"},
	{Kind: configdb.Kind{Name: "NTP"}},
	{Kind: configdb.Kind{Name: "NTP_SERVER"}, Check: checkNTPServer},
	{Kind: configdb.Kind{Name: "SYSLOG_SERVER"}, Check: checkSyslogServer},

	// The agent never writes these, but a bug report needs them.
	{Kind: configdb.Kind{Name: "CRM"}},
	{Kind: configdb.Kind{Name: "DEVICE_NEIGHBOR"}},
	{Kind: configdb.Kind{Name: "DEVICE_NEIGHBOR_METADATA"}},
	{Kind: configdb.Kind{Name: "MGMT_PORT"}},
	{Kind: configdb.Kind{Name: "VERSIONS"}},

	// The agent never writes these, but they are in any whole CONFIG_DB that it shows.
	{Kind: configdb.Kind{Name: "NTP_KEY"}, Secret: true},
	{Kind: configdb.Kind{Name: "SNMP_COMMUNITY"}, Secret: true, SecretKeys: true},
}
