// Package drift finds hand edits of the rows that the agent owns, and remembers them. It does no I/O.
package drift

import (
	"maps"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/tables"
)

// Deviations are the repairs that would bring CONFIG_DB back to an intent.
type Deviations struct {
	Edits []configdb.Edit
	// Shut are those that would bring up what an operator has shut down.
	Shut []configdb.Edit
	// Replaced says that none of the agent's rows is there: another configuration has been loaded.
	Replaced bool
}

// IsShut reports whether a port, a LAG or a neighbour is shut down.
func IsShut(row configdb.Fields) bool {
	return row["admin_status"] == "down" || row["admin_status"] == "false"
}

// Find compares live with an intent. neverUp, if given, excuses a row that is down from being shut by hand.
func Find(live configdb.DB, intent *store.Intent, neverUp func(key string) bool) Deviations {
	var found Deviations
	if len(intent.Translation.Rules) == 0 {
		return found
	}
	created := intent.Owned.Created()
	maps.DeleteFunc(created, func(key string, _ bool) bool { return tables.Kinds.Permanent(key) })
	found.Replaced = len(created) > 0
	for key := range created {
		found.Replaced = found.Replaced && !live.Has(key)
	}
	changes := configdb.Diff(live, configdb.Overlay(live, intent.Translation.Rules))
	configdb.SortChanges(changes)
	for _, c := range changes {
		port := tables.Kinds.PortOf(c.Key)
		if port != "" && !live.Has("PORT|"+port) && c.Key != "PORT|"+port {
			continue // taken away by a breakout
		}
		// A port that a breakout has made anew, like one in a loaded file, is down because nobody has brought it up.
		table := configdb.Table(c.Key)
		wouldStart := (table == "PORT" || table == "PORTCHANNEL" || table == "BGP_NEIGHBOR") && IsShut(c.Old) && c.New != nil && !IsShut(c.New)
		if wouldStart && !found.Replaced && !intent.Remade(live, port) && !c.Differs("lanes") && (neverUp == nil || !neverUp(c.Key)) {
			shut := configdb.Edit{Action: configdb.Update, Key: c.Key, Old: configdb.Fields{"admin_status": c.Old["admin_status"]}, New: configdb.Fields{"admin_status": "up"}}
			found.Shut = append(found.Shut, shut)
			rest := configdb.DB{c.Key: c.New}
			configdb.Keep(rest, []configdb.Edit{shut})
			c.New = rest[c.Key]
		}
		if c.Old == nil || c.New == nil || len(c.Fields()) > 0 {
			found.Edits = append(found.Edits, c.Edit())
		}
	}
	return found
}

// Describe turns a repair into the hand edits that call for it.
func Describe(repair configdb.Edit, now time.Time) []api.Drift {
	switch repair.Action {
	case configdb.Create:
		return []api.Drift{{Time: now, Key: repair.Key, Change: "deleted"}}
	case configdb.Delete:
		return []api.Drift{{Time: now, Key: repair.Key, Change: "added"}}
	}
	var edits []api.Drift
	for _, field := range (configdb.Change{Old: repair.Old, New: repair.New}).Fields() {
		d := api.Drift{Time: now, Key: repair.Key, Field: field, Change: "changed"}
		if wanted, ok := repair.New[field]; ok {
			d.Old = &wanted
		} else {
			d.Change = "added"
		}
		if found, ok := repair.Old[field]; ok {
			d.New = &found
		} else {
			d.Change = "deleted"
		}
		edits = append(edits, d)
	}
	return edits
}

// Keys returns the rows of some edits.
func Keys(edits []configdb.Edit) []string {
	keys := make([]string, len(edits))
	for i, edit := range edits {
		keys[i] = edit.Key
	}
	return keys
}
