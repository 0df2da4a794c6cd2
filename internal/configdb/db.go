// Package configdb is CONFIG_DB as data: rows, facts about the switch, who owns which field,
// and the staged plan that takes one database to another. It does no I/O of its own on Redis.
package configdb

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Metadata is the row that describes the switch.
const Metadata = "DEVICE_METADATA|localhost"

// Fields is one row as Redis holds it (a list is "name@" with commas), without the NULL placeholder.
// Fields are shared between databases, so they are never changed in place.
type Fields map[string]string

// DB is a CONFIG_DB, keyed by "TABLE|key".
type DB map[string]Fields

// Key joins a table and the parts of a key.
func Key(parts ...string) string { return strings.Join(parts, "|") }

// Table returns the table of a key.
func Table(key string) string {
	table, _, _ := strings.Cut(key, "|")
	return table
}

// Part returns the n-th part of a key (the table is part 0), or "".
func Part(key string, n int) string {
	for range n {
		_, key, _ = strings.Cut(key, "|")
	}
	return Table(key)
}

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

// ParseJSON reads a config_db.json, or the raw form whose top-level keys are "TABLE|key".
func ParseJSON(text []byte) (DB, error) {
	var tables map[string]map[string]any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&tables); err != nil {
		return nil, err
	}
	db := DB{}
	for table, rows := range tables {
		if strings.Contains(table, "|") {
			db[table] = parseRow(rows)
			continue
		}
		for name, row := range rows {
			fields, ok := row.(map[string]any)
			if !ok {
				return nil, fmt.Errorf("%s|%s is not an object", table, name)
			}
			db[Key(table, name)] = parseRow(fields)
		}
	}
	return db, nil
}

func parseRow(row map[string]any) Fields {
	fields := make(Fields, len(row))
	for name, value := range row {
		list, isList := value.([]any)
		if !isList {
			fields[name] = fmt.Sprint(value)
			continue
		}
		members := make([]string, len(list))
		for i, member := range list {
			members[i] = fmt.Sprint(member)
		}
		fields[name+"@"] = strings.Join(members, ",")
	}
	delete(fields, "NULL")
	return fields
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

// with returns a copy of the row with some fields set and others removed.
func (f Fields) with(set Fields, unset []string) Fields {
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
