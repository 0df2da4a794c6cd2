// Package bgpcfgd knows what an operator can ask of SONiC's default BGP manager, and frrcfgd ignores. It does no I/O.
// The source is sonic-buildimage, src/sonic-bgpcfgd/bgpcfgd/main.py, and bgpd.main.conf.j2 in docker-fpm-frr.
package bgpcfgd

import (
	"strings"

	"ucentral-agent/configdb"
)

// State is the row that TSA, TSB, idf_isolation and `config bgp device-global` write.
const State = "BGP_DEVICE_GLOBAL|STATE"

const tsaField, idfField = "tsa_enabled", "idf_isolation_state"

// Isolation is how an operator has taken the switch out of service.
type Isolation struct {
	// Reason names the row, the command that wrote it and those that end it. It is "" for a switch in service.
	Reason string
	// Undo is the fields that put the switch back in service.
	Undo configdb.Fields
}

// Isolated reports whether the switch is out of service.
func (i Isolation) Isolated() bool { return i.Reason != "" }

// ReadIsolation looks at a CONFIG_DB.
func ReadIsolation(db configdb.DB) Isolation {
	var found, commands []string
	row, undo := db[State], configdb.Fields{}
	if row[tsaField] == "true" {
		found, commands = append(found, tsaField+" true"), append(commands, "`TSB`")
		undo[tsaField] = "false"
	}
	if strings.HasPrefix(row[idfField], "isolated") {
		found, commands = append(found, idfField+" "+row[idfField]), append(commands, "`idf_isolation unisolated`")
		undo[idfField] = "unisolated"
	}
	if found == nil {
		return Isolation{}
	}
	reason := State + " has " + strings.Join(found, " and ") + ", so the switch is drained, until `ucentral-agent undrain` or " + strings.Join(commands, " and ")
	return Isolation{Reason: reason, Undo: undo}
}

// Feature is something that bgpcfgd does for some rows.
type Feature struct {
	Name string
	Keys []string
	// Off is the value that turns it off in a row which must stay. It is nil where the rows go whole.
	Off configdb.Fields
	// Policy says that it decides which routes are taken or given. The others are sessions.
	Policy bool
}

// Weights is the name of the feature that a document's wcmp replaces.
const Weights = "weighted ECMP"

// Features returns those that a CONFIG_DB asks for.
func Features(db configdb.DB) (found []Feature) {
	for _, table := range []struct {
		name, feature string
		policy        bool
	}{
		{"BGP_ALLOWED_PREFIXES", "allow lists", true},
		{"BGP_AGGREGATE_ADDRESS", "aggregates", true},
		{"PREFIX_LIST", "prefix lists", true},
		{"BGP_PEER_RANGE", "dynamic neighbours", false},
		{"BGP_MONITORS", "monitors", false},
		{"BGP_SENTINELS", "sentinels", false},
	} {
		if keys := db.Keys(table.name); len(keys) > 0 {
			found = append(found, Feature{Name: table.feature, Keys: keys, Policy: table.policy})
		}
	}
	if db[State]["wcmp_enabled"] == "true" {
		found = append(found, Feature{Name: Weights, Keys: []string{State}, Off: configdb.Fields{"wcmp_enabled": "false"}, Policy: true})
	}
	if db["BGP_BBR|all"]["status"] == "enabled" {
		found = append(found, Feature{Name: "bounce-back routing", Keys: []string{"BGP_BBR|all"}, Policy: true})
	}
	return found
}

// Rows names the feature's rows, and its field if it has one.
func (f Feature) Rows() string {
	rows := configdb.Brief(f.Keys)
	for field := range f.Off {
		rows += " " + field
	}
	return rows
}
