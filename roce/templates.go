package roce

import (
	"maps"
	"slices"
	"strings"

	"ucentral-agent/configdb"
)

// links has the fields that refer to other rows, by table. Its keys are all the tables that a template may fill.
var links = func() map[string]map[string]string {
	all := map[string]map[string]string{}
	for _, table := range Tables {
		if name := table.Kind.Name; name != "PORT" && !strings.HasPrefix(name, "PFC_WD") {
			all[name] = table.Kind.Links
		}
	}
	return all
}()

// bareNames turns [BUFFER_PROFILE|a],[BUFFER_PROFILE|b] into a,b.
func bareNames(value string) string {
	names := strings.Split(value, ",")
	for i, name := range names {
		if _, bare, old := strings.Cut(name, "|"); old && strings.HasPrefix(name, "[") {
			names[i] = strings.TrimSuffix(bare, "]")
		}
	}
	return strings.Join(names, ",")
}

// usableRows returns a template's output in the form that orchagent and the image's models take.
// What the switch has configured itself stays: a port's bindings and length, and all of QoS.
func usableRows(rendered configdb.DB, taken map[string]bool, facts *configdb.Facts) configdb.DB {
	rows := configdb.DB{}
	for _, key := range slices.Sorted(maps.Keys(rendered)) {
		table := configdb.Table(key)
		if _, known := links[table]; !known || (taken[qosSettings] && !isAboutBuffers(table)) {
			continue
		}
		fields := modelledFields(key, rendered[key], facts)
		if table == "CABLE_LENGTH" {
			maps.DeleteFunc(fields, func(port, _ string) bool { return taken[configdb.Key(table, port)] || !facts.DB.Has("PORT|"+port) })
		}
		for _, single := range keysByPort(key, facts.DB) {
			if !taken[configdb.Key(table, configdb.Part(single, 1))] {
				rows[single] = rows[single].With(fields, nil)
			}
		}
	}
	for again := true; again; {
		again = dropDangling(rows, facts.DB)
	}
	return rows
}

const qosSettings = "QoS"

// ownSettings returns what the base leaves to the switch. A row that someone adds later takes away nothing that runs.
func (b *base) ownSettings() map[string]bool {
	own, made := settingsIn(b.db), settingsIn(b.made)
	maps.DeleteFunc(own, func(setting string, _ bool) bool { return made[setting] && !strings.HasPrefix(setting, "CABLE_LENGTH") })
	return own
}

// settingsIn marks each table and port that some rows have settings for, and qosSettings if they have any for QoS.
func settingsIn(db configdb.DB) map[string]bool {
	taken := map[string]bool{}
	for key, row := range db {
		switch table := configdb.Table(key); {
		case table == "CABLE_LENGTH":
			for port := range row {
				taken[configdb.Key(table, port)] = true
			}
		case table == "PORT_QOS_MAP" || table == "QUEUE":
			taken[qosSettings] = true
		case isByPort(key):
			for port := range strings.SplitSeq(configdb.Part(key, 1), ",") {
				taken[configdb.Key(table, port)] = true
			}
		}
	}
	return taken
}

func isAboutBuffers(table string) bool {
	return strings.Contains(table, "BUFFER_") || table == "CABLE_LENGTH" || table == "LOSSLESS_TRAFFIC_PATTERN"
}

func isByPort(key string) bool {
	switch table := configdb.Table(key); table {
	case "BUFFER_PG", "BUFFER_QUEUE", "QUEUE", "PORT_QOS_MAP":
		return configdb.Part(key, 1) != "global" && configdb.Part(key, 1) != "CPU"
	default:
		return strings.HasSuffix(table, "_PROFILE_LIST")
	}
}

// keysByPort splits a key that lists ports, which the models forbid, and passes over ports that the switch lacks.
func keysByPort(key string, db configdb.DB) (keys []string) {
	if !isByPort(key) {
		return []string{key}
	}
	list := configdb.Part(key, 1)
	for port := range strings.SplitSeq(list, ",") {
		if db.Has("PORT|" + port) {
			keys = append(keys, strings.Replace(key, "|"+list, "|"+port, 1))
		}
	}
	return keys
}

// neverModelled has the fields that vendors' templates are known to write and that no model has, for when the models are not at hand.
var neverModelled = map[string]string{"BUFFER_PROFILE": "mode", "DEFAULT_LOSSLESS_BUFFER_PARAMETER": "max_headroom_size"}

// modelledFields leaves out what would stop `config reload`.
func modelledFields(key string, row configdb.Fields, facts *configdb.Facts) configdb.Fields {
	fields := configdb.Fields{}
	for field, value := range row {
		if facts.Image.Model.HasField(key, field) && neverModelled[configdb.Table(key)] != field {
			fields[field] = bareNames(value)
		}
	}
	return fields
}

// dropDangling removes the fields that name a row which nobody has, since orchagent would wait for it for ever, and rows with no field.
func dropDangling(rows, own configdb.DB) (dropped bool) {
	for key, row := range rows {
		for field, template := range links[configdb.Table(key)] {
			missing := func(name string) bool {
				referent := strings.Replace(template, "$v", name, 1)
				return !rows.Has(referent) && !own.Has(referent)
			}
			if value := row[field]; value != "" && value != "NULL" && slices.ContainsFunc(strings.Split(value, ","), missing) {
				row = without(row, field)
				rows[key], dropped = row, true
			}
		}
		if len(row) == 0 || (configdb.Table(key) == "BUFFER_PROFILE" && row["pool"] == "") {
			delete(rows, key)
			dropped = true
		}
	}
	return dropped
}
