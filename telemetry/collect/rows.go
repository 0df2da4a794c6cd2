package collect

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/telemetry"
)

// maxText keeps one talkative neighbour or module from filling a frame. LLDP's own strings end at 255 bytes.
const maxText = 255

// row holds some fields of one hash.
type row struct {
	names  []string
	values []string
}

// readRows reads the same fields of the hashes table+key, and skips an empty key.
func readRows(ctx context.Context, reader *redisdb.CounterReader, db, table string, keys []string, names ...string) ([]row, error) {
	rows, fields := make([]row, len(keys)), redisdb.NewCounterFields(names...)
	err := reader.Fields(ctx, db, table, keys, func(i int) *redisdb.CounterFields {
		if keys[i] == "" {
			return nil
		}
		return fields
	}, func(i, field int, value []byte) {
		if rows[i].values == nil {
			rows[i] = row{names: names, values: make([]string, len(names))}
		}
		rows[i].values[field] = string(value)
	})
	return rows, err
}

func (r row) exists() bool { return r.values != nil }

func (r row) raw(name string) string {
	if !r.exists() {
		return ""
	}
	return r.values[slices.Index(r.names, name)]
}

// text returns a field, or nothing for the ways in which SONiC's daemons spell "unknown".
func (r row) text(name string) string {
	value := strings.TrimSpace(r.raw(name))
	if value == "N/A" || value == "None" || value == "-" {
		return ""
	}
	return strings.Map(func(c rune) rune {
		if !unicode.IsPrint(c) {
			return ' ' // a neighbour's name must not steer a terminal
		}
		return c
	}, value[:min(len(value), maxText)])
}

func (r row) is(name, value string) bool { return strings.EqualFold(r.text(name), value) }

// gauge returns a finite number.
func (r row) gauge(name string) telemetry.Gauge {
	if g := r.power(name); g.Finite() {
		return g
	}
	return telemetry.Gauge{}
}

// power returns a number that may also be -inf, which is no light in dBm.
func (r row) power(name string) telemetry.Gauge {
	text := r.text(name)
	if text == "" {
		return telemetry.Gauge{}
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 1) {
		return telemetry.Gauge{}
	}
	return telemetry.Known(value)
}

// whole returns a field that cannot be 0, or 0. That covers the speed 4294967295 of a virtual switch.
func (r row) whole(name string) int {
	value, err := strconv.ParseInt(r.text(name), 10, 32)
	if err != nil {
		return 0
	}
	return max(int(value), 0)
}

func (r row) list(name string) []string {
	if r.raw(name) == "" {
		return nil
	}
	return strings.Split(r.raw(name), ",")
}

// parseCounter is strconv.ParseUint without the conversion to a string.
func parseCounter(text []byte) uint64 {
	if len(text) == 0 {
		return telemetry.Absent
	}
	var value uint64
	for _, c := range text {
		digit := uint64(c - '0')
		if digit > 9 || value > (math.MaxUint64-digit)/10 {
			return telemetry.Absent
		}
		value = value*10 + digit
	}
	return value
}

// parseFloatCounter reads a large number as Lua's tostring writes it: 1.7987654321235e+15.
func parseFloatCounter(text []byte) uint64 {
	value, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !(value >= 0 && value < math.MaxInt64) {
		return telemetry.Absent
	}
	return uint64(value)
}

// naturalOrder puts Ethernet4 before Ethernet12.
func naturalOrder(a, b string) int {
	stemA, stemB := strings.TrimRight(a, "0123456789"), strings.TrimRight(b, "0123456789")
	return cmp.Or(cmp.Compare(stemA, stemB), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

func sortedNames(names []string) []string {
	slices.SortFunc(names, naturalOrder)
	return slices.Compact(names)
}

// maxScannedKeys bounds one discovery in a database that also holds routes, neighbours and MAC addresses.
const maxScannedKeys = 1 << 18

// listTables finds the keys of some tables in one pass, and returns them without their table's prefix.
func listTables(ctx context.Context, reader *redisdb.CounterReader, db string, prefixes ...string) (map[string][]string, error) {
	found := map[string][]string{}
	_, err := reader.Keys(ctx, db, "*", maxScannedKeys, func(key []byte) {
		for _, prefix := range prefixes {
			if len(key) > len(prefix) && string(key[:len(prefix)]) == prefix {
				found[prefix] = append(found[prefix], string(key[len(prefix):]))
			}
		}
	})
	for prefix, names := range found {
		found[prefix] = sortedNames(names)
	}
	return found, err
}
