package services

import (
	"ucentral-agent/configdb"
	"ucentral-agent/internal/feature"
)

// The sections of this package.
var (
	NTPSection = feature.Section{
		Name: "ntp", Standard: []string{"services.ntp"},
		Announces: feature.IfModelled("NTP_SERVER|any", "Service-NTP", "Service-NTP-Client"),
		Translate: translateNTP, Describe: describeNTP,
	}
	LogSection = feature.Section{
		Name: "log", Standard: []string{"services.log"},
		Announces: feature.IfModelled("SYSLOG_SERVER|any", "Service-Syslog"),
		Translate: func(in feature.Input) []configdb.Rule { return Log(in.Root.Get("services").Get("log"), in.Facts) },
		Describe:  describeLog,
	}
	RoutesSection = feature.Section{
		Name: "routes", Standard: []string{"globals.ipv4-blackhole", "interfaces.ipv4.gateway"},
		Announces: feature.IfModelled("STATIC_ROUTE|default|0.0.0.0/0", "Routing-IPv4-Nexthop", "Routing-IPv4-Route-Blackhole"),
		Describe:  describeRoutes,
	}
)
