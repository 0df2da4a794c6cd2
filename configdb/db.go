// Package configdb is CONFIG_DB as data: rows, facts about the switch, who owns which field,
// and the staged plan that takes one database to another. It does no I/O of its own on Redis.
// It knows what a port is, and learns of every other table from the Kinds that it is given.
package configdb

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"ucentral-agent/internal/dbfile"
)

// Fields is one row as Redis holds it (a list is "name@" with commas), without the NULL placeholder.
// Fields are shared between databases, so they are never changed in place.
type Fields map[string]string

// DB is a CONFIG_DB, keyed by "TABLE|key".
type DB map[string]Fields

// Has reports whether the row exists.
func (db DB) Has(key string) bool {
	_, ok := db[key]
	return ok
}

// Keys returns the sorted keys of one table. It walks the whole database, so call it once, not per port.
func (db DB) Keys(table string) []string {
	var keys []string
	prefix := table + "|"
	for key := range db {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// DynamicBuffers reports whether buffermgrd calculates headroom itself.
func (db DB) DynamicBuffers() bool { return db[Metadata]["buffer_model"] == "dynamic" }

// HasManagementVRF reports whether the management port has a routing table of its own.
func (db DB) HasManagementVRF() bool {
	return db["MGMT_VRF_CONFIG|vrf_global"]["mgmtVrfEnabled"] == "true"
}

// ParseJSON reads a config_db.json as SONiC loads it, or the raw or dumped form whose top-level keys are "TABLE|key".
func ParseJSON(text []byte) (DB, error) {
	rows, err := dbfile.Load(text)
	if err != nil {
		return nil, err
	}
	db := make(DB, len(rows))
	for key, fields := range rows {
		db[key] = fields
	}
	return db, nil
}

// JSON returns the database as `config save` writes it.
func (db DB) JSON() []byte {
	tables := map[string]map[string]map[string]any{}
	for key, fields := range db {
		table, name, _ := strings.Cut(key, "|")
		row := make(map[string]any, len(fields))
		for field, value := range fields {
			if list, isList := strings.CutSuffix(field, "@"); isList {
				row[list] = strings.Split(value, ",")
			} else {
				row[field] = value
			}
		}
		if tables[table] == nil {
			tables[table] = map[string]map[string]any{}
		}
		tables[table][name] = row
	}
	text, _ := json.MarshalIndent(tables, "", "    ") // maps of strings always encode
	return append(text, '\n')
}

// Equal reports whether two databases hold the same rows.
func (db DB) Equal(other DB) bool { return maps.EqualFunc(db, other, maps.Equal) }

// With returns a copy of the row with some fields set and others removed.
func (f Fields) With(set Fields, unset []string) Fields {
	if len(f) == 0 && len(unset) == 0 && set != nil {
		return set
	}
	row := make(Fields, len(f)+len(set))
	maps.Copy(row, f)
	maps.Copy(row, set)
	for _, field := range unset {
		delete(row, field)
	}
	return row
}
