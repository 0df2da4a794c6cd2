// Package roce turns a document's roce list into the QoS and buffer rows of a lossless fabric.
// It also describes those tables, and what shows that they took effect. It does no I/O. docs/roce.md describes the calculation.
package roce

import (
	"maps"
	"strconv"

	"ucentral-agent/configdb"
)

// namePrefix marks the objects that the agent makes.
const namePrefix = "roce_"

// ruleSet collects a translation's rules, and names the objects that they make.
type ruleSet struct {
	db    configdb.DB
	rules []configdb.Rule
	taken map[string]bool // the keys of the objects made so far
	// reuses lets a row that the switch has, with the very name and fields, stand for an object. An imported document so changes nothing.
	reuses bool
}

func (r *ruleSet) set(keys []string, fields configdb.Fields, origin configdb.Origin) {
	if len(keys) > 0 {
		r.rules = append(r.rules, configdb.Rule{Keys: keys, Set: fields, Origin: origin})
	}
}

// object makes a named row and returns its name. A name that someone else's row has is
// passed over: that row may have other users, and fields that can be neither changed nor removed.
func (r *ruleSet) object(table, plain string, fields configdb.Fields, origin configdb.Origin) string {
	name := namePrefix + plain
	isFree := func(key string) bool {
		return !r.taken[key] && (!r.db.Has(key) || (r.reuses && maps.Equal(r.db[key], fields)))
	}
	for n := 2; !isFree(configdb.Key(table, name)); n++ {
		name = namePrefix + plain + "-" + strconv.Itoa(n)
	}
	key := configdb.Key(table, name)
	r.taken[key] = true
	r.set([]string{key}, fields, origin)
	return name
}
