package services

import (
	"slices"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/feature"
)

func names(db configdb.DB, table string) (found []string) {
	for _, key := range db.Keys(table) {
		found = append(found, configdb.Part(key, 1))
	}
	slices.Sort(found)
	return found
}

func describeNTP(facts *configdb.Facts) []feature.Part {
	servers := names(facts.DB, "NTP_SERVER")
	if servers == nil {
		return nil
	}
	return []feature.Part{{Path: "services.ntp", Name: "the NTP servers", Forms: []any{feature.Object{"servers", servers}}}}
}

// describeLog takes the first server that a document can describe, since it has room for one.
func describeLog(facts *configdb.Facts) []feature.Part {
	part := feature.Part{Path: "services.log", Name: "the syslog servers"}
	for _, server := range names(facts.DB, "SYSLOG_SERVER") {
		row := facts.DB["SYSLOG_SERVER|"+server]
		priority := 0 // which is left out
		for n, severity := range severities {
			if severity == row["severity"] {
				priority = n
			}
		}
		part.Forms = append(part.Forms, feature.Object{"host", server, "port", feature.Number(row["port"]), "proto", row["protocol"], "priority", priority})
	}
	if part.Forms == nil {
		return nil
	}
	return []feature.Part{part}
}

// describeRoutes has the blackholes. Each interface describes the routes that lead through it.
func describeRoutes(facts *configdb.Facts) (parts []feature.Part) {
	for _, key := range slices.Sorted(slices.Values(facts.DB.Keys("STATIC_ROUTE"))) {
		if prefix := configdb.Part(key, 2); facts.DB[key]["blackhole"] == "true" && configdb.Part(key, 1) == "default" {
			parts = append(parts, feature.Part{Path: "globals.ipv4-blackhole[]", Name: key, Forms: []any{feature.Object{"prefix", prefix}}})
		}
	}
	return parts
}
