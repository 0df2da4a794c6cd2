package collect

import (
	"context"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/telemetry"
)

type groupValues [telemetry.GroupCount][]uint64

// tableReader reads groups with one HMGET an object, however many of the groups share its hash.
type tableReader struct {
	reader    *redisdb.CounterReader
	objects   *objects
	links     []telemetry.Link
	pauseUnit PauseUnit
	// quiet marks the ports whose rare counters are left out. It may be nil.
	quiet []bool
	// estimated receives, for each port, whether its pause time is an estimate.
	estimated []bool
}

// request is what is asked of every object that has the same lossless priorities.
type request struct {
	fields  *redisdb.CounterFields
	targets []target
}

// target says where one field's value goes.
type target struct {
	values        []uint64
	width, column int
	stat          telemetry.Stat
	form          form
}

// form is how a field writes its value.
type form uint8

const (
	asCount form = iota
	asQuanta
	asEstimate
	asFloat
)

func (t tableReader) read(ctx context.Context, groups []telemetry.Group) (*groupValues, error) {
	type hash struct {
		kind  telemetry.Kind
		table string
	}
	values, sharing := &groupValues{}, map[hash][]telemetry.Group{}
	var order []hash
	for _, group := range groups {
		info := group.Info()
		values[group] = slices.Repeat([]uint64{telemetry.Absent}, len(t.objects.oids[info.Kind])*info.Width())
		h := hash{info.Kind, info.Table}
		if sharing[h] == nil {
			order = append(order, h)
		}
		sharing[h] = append(sharing[h], group)
	}
	for _, h := range order {
		if err := t.readHashes(ctx, h.kind, h.table, sharing[h], values); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (t tableReader) readHashes(ctx context.Context, kind telemetry.Kind, table string, groups []telemetry.Group, values *groupValues) error {
	oids, lossless := t.objects.oids[kind], t.objects.lossless[kind]
	var usual, reduced [1 << telemetry.PriorityCount]*request
	requestOf := func(row int) *request {
		var set telemetry.Priorities
		if lossless != nil {
			set = lossless[row]
		}
		requests, quiet := &usual, kind == telemetry.KindPort && t.quiet != nil && t.quiet[row]
		if quiet {
			requests = &reduced
		}
		if requests[set] == nil {
			requests[set] = t.newRequest(groups, set, quiet, values)
		}
		return requests[set]
	}
	return t.reader.Fields(ctx, configdb.CountersDB, table+":", oids, func(row int) *redisdb.CounterFields {
		if oids[row] == "" {
			return nil
		}
		return requestOf(row).fields
	}, func(row, field int, text []byte) {
		to := &requestOf(row).targets[field]
		if cell := &to.values[row*to.width+to.column]; *cell == telemetry.Absent {
			*cell = t.parse(to, row, text)
			if to.form == asEstimate {
				t.estimated[row] = true
			}
		}
	})
}

func (t tableReader) parse(to *target, row int, text []byte) uint64 {
	if to.stat == telemetry.WatchdogStormed {
		switch string(text) {
		case "stormed":
			return 1
		case "operational":
			return 0
		}
		return telemetry.Absent
	}
	value := parseCounter(text)
	if to.form == asFloat && value == telemetry.Absent {
		return parseFloatCounter(text)
	}
	if to.form != asQuanta || value == telemetry.Absent {
		return value
	}
	if row >= len(t.links) || t.links[row].Speed == 0 {
		return telemetry.Absent
	}
	const bitsPerQuantum = 512
	return uint64(float64(value) * bitsPerQuantum / float64(t.links[row].Speed))
}

func (t tableReader) newRequest(groups []telemetry.Group, lossless telemetry.Priorities, quiet bool, values *groupValues) *request {
	var r request
	var names []string
	for _, group := range groups {
		info := group.Info()
		for column := range info.Width() {
			stat := info.First + telemetry.Stat(column)
			ask := func(field string, form form) {
				names = append(names, field)
				r.targets = append(r.targets, target{values[group], info.Width(), column, stat, form})
			}
			// Only the watchdog polls its two groups, and only for lossless priorities.
			if group == telemetry.GroupWatchdog && lossless == 0 || group == telemetry.GroupPause && !lossless.Has(column) {
				continue
			}
			// Of the fields that are asked for one stat, the first that has a value counts.
			switch field := stat.Info().Field; {
			case quiet && slices.Contains(rareStats[:], stat):
			case group == telemetry.GroupPause:
				ask(field, asCount)
				switch t.pauseUnit {
				case PauseMicroseconds:
					ask(strings.TrimSuffix(field, "_US"), asCount)
				case PauseQuanta:
					ask(strings.TrimSuffix(field, "_US"), asQuanta)
				}
				ask("EST"+strings.TrimPrefix(field, "SAI"), asEstimate)
			case strings.HasPrefix(field, "EST"):
				// The pause history estimates only what the ASIC does not count (sonic-swss, pfc_detect_broadcom.lua).
				ask("SAI"+strings.TrimPrefix(field, "EST"), asCount)
				ask(field, asFloat)
			default:
				ask(field, asCount)
			}
		}
	}
	r.fields = redisdb.NewCounterFields(names...)
	return &r
}
