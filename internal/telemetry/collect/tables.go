package collect

import (
	"context"
	"slices"
	"strings"

	"ucentral-agent/internal/configdb/redisdb"
	"ucentral-agent/internal/telemetry"
)

type groupValues [telemetry.GroupCount][]uint64

// tableReader reads groups with one HMGET an object, however many of the groups share its hash.
type tableReader struct {
	reader    *redisdb.CounterReader
	objects   *objects
	links     []telemetry.Link
	pauseUnit PauseUnit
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
	quanta        bool
}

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
	var requests [1 << telemetry.PriorityCount]*request
	requestOf := func(row int) *request {
		var set telemetry.Priorities
		if lossless != nil {
			set = lossless[row]
		}
		if requests[set] == nil {
			requests[set] = t.newRequest(groups, set, values)
		}
		return requests[set]
	}
	return t.reader.Fields(ctx, redisdb.Counters, table+":", oids, func(row int) *redisdb.CounterFields {
		if oids[row] == "" {
			return nil
		}
		return requestOf(row).fields
	}, func(row, field int, text []byte) {
		to := &requestOf(row).targets[field]
		if cell := &to.values[row*to.width+to.column]; *cell == telemetry.Absent {
			*cell = t.parse(to, row, text)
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
	if !to.quanta || value == telemetry.Absent {
		return value
	}
	if row >= len(t.links) || t.links[row].Speed == 0 {
		return telemetry.Absent
	}
	const bitsPerQuantum = 512
	return uint64(float64(value) * bitsPerQuantum / float64(t.links[row].Speed))
}

func (t tableReader) newRequest(groups []telemetry.Group, lossless telemetry.Priorities, values *groupValues) *request {
	var r request
	var names []string
	for _, group := range groups {
		info := group.Info()
		for column := range info.Width() {
			stat := info.First + telemetry.Stat(column)
			ask := func(field string, quanta bool) {
				names = append(names, field)
				r.targets = append(r.targets, target{values[group], info.Width(), column, stat, quanta})
			}
			// Only the watchdog polls its two groups, and only for lossless priorities.
			if group == telemetry.GroupWatchdog && lossless == 0 || group == telemetry.GroupPause && !lossless.Has(column) {
				continue
			}
			field := stat.Info().Field
			ask(field, false)
			if group == telemetry.GroupPause {
				ask("EST"+strings.TrimPrefix(field, "SAI"), false) // Broadcom's estimate
				if t.pauseUnit != "" {
					ask(strings.TrimSuffix(field, "_US"), t.pauseUnit == PauseQuanta)
				}
			}
		}
	}
	r.fields = redisdb.NewCounterFields(names...)
	return &r
}
