package configdb

import (
	"maps"
	"strings"
)

// Overlay returns db as the rules want it.
func Overlay(db DB, rules []Rule) DB {
	result := maps.Clone(db)
	for i := range rules {
		rule := &rules[i]
		var from, to Fields // the rows of one rule are mostly alike, and can share their result
		for _, key := range rule.Keys {
			row, exists := result[key]
			switch {
			case rule.Aside:
				delete(result, key)
			case rule.Whole:
				result[key] = rule.Set
			case exists && rule.metBy(row):
			case exists || (rule.makesRow() && !isPhysical(key)):
				if to == nil || !maps.Equal(row, from) {
					from, to = row, row.With(rule.Set, rule.Unset)
				}
				result.put(key, to)
			}
		}
	}
	return result
}

func (r *Rule) metBy(row Fields) bool {
	for field, value := range r.Set {
		if found, ok := row[field]; !ok || found != value {
			return false
		}
	}
	for _, field := range r.Unset {
		if _, ok := row[field]; ok {
			return false
		}
	}
	return true
}

// put stores a row. An empty one is dropped from the QoS and buffer tables, whose C++ readers
// would take the NULL placeholder for a field.
func (db DB) put(key string, row Fields) {
	if len(row) == 0 && IsQoS(Table(key)) {
		delete(db, key)
		return
	}
	db[key] = row
}

// IsQoS reports whether a table is about buffers, queues or their counters.
func IsQoS(table string) bool {
	switch table {
	case "QUEUE", "SCHEDULER", "WRED_PROFILE", "CABLE_LENGTH", "PFC_WD", "MAP_PFC_PRIORITY_TO_QUEUE", "FLEX_COUNTER_TABLE":
		return true
	}
	return strings.HasPrefix(table, "BUFFER_") || (strings.HasSuffix(table, "_MAP") && table != "ROUTE_MAP")
}
