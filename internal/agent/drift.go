package agent

import (
	"fmt"
	"slices"
	"time"

	"ucentral-agent/internal/agent/store"
	"ucentral-agent/internal/configdb"
)

const (
	driftHistory = 100
	// A row that needs this many repairs within fightWindow has another writer, and is left to it.
	fightRepairs = 5
	fightWindow  = time.Minute
)

// Drift is one hand edit of an owned field.
type Drift struct {
	Time  time.Time `json:"time"`
	Key   string    `json:"key"`
	Field string    `json:"field,omitempty"`
	// Old is the agent's value and New the editor's. Either is null where the field is absent.
	Old *string `json:"old"`
	New *string `json:"new"`
	// Change is changed, deleted or added; without a field, it is of the whole row.
	Change string `json:"change"`
}

func (d Drift) String() string {
	if d.Field == "" {
		return fmt.Sprintf("%s was %s", d.Key, d.Change)
	}
	show := func(value *string) string {
		if value == nil {
			return "nothing"
		}
		return fmt.Sprintf("%.80q", *value)
	}
	return fmt.Sprintf("%s %s: %s became %s", d.Key, d.Field, show(d.Old), show(d.New))
}

// deviations are the repairs that would bring CONFIG_DB back to an intent.
type deviations struct {
	edits []configdb.Edit
	// shut are those that would bring up what an operator has shut down.
	shut []configdb.Edit
	// replaced says that none of the agent's rows is there: another configuration has been loaded.
	replaced bool
}

func isShut(row configdb.Fields) bool {
	return row["admin_status"] == "down" || row["admin_status"] == "false"
}

// findDrift compares live with an intent. neverUp, if given, excuses a row that is down from being shut by hand.
func findDrift(live configdb.DB, intent *store.Intent, neverUp func(key string) bool) deviations {
	var found deviations
	if len(intent.Translation.Rules) == 0 {
		return found
	}
	created := intent.Owned.Created()
	delete(created, configdb.WatchdogGlobal)
	found.replaced = len(created) > 0
	for key := range created {
		found.replaced = found.replaced && !live.Has(key)
	}
	changes := configdb.Diff(live, configdb.Overlay(live, intent.Translation.Rules))
	configdb.SortChanges(changes)
	for _, c := range changes {
		port := configdb.PortOf(c.Key)
		if port != "" && !live.Has("PORT|"+port) {
			continue // taken away by a breakout
		}
		// A port that a breakout has made anew, like one in a loaded file, is down because nobody has brought it up.
		table := configdb.Table(c.Key)
		wouldStart := (table == "PORT" || table == "PORTCHANNEL" || table == "BGP_NEIGHBOR") && isShut(c.Old) && c.New != nil && !isShut(c.New)
		if wouldStart && !found.replaced && !remade(live, intent, port) && (neverUp == nil || !neverUp(c.Key)) {
			shut := configdb.Edit{Action: configdb.Update, Key: c.Key, Old: configdb.Fields{"admin_status": c.Old["admin_status"]}, New: configdb.Fields{"admin_status": "up"}}
			found.shut = append(found.shut, shut)
			rest := configdb.DB{c.Key: c.New}
			configdb.Keep(rest, []configdb.Edit{shut})
			c.New = rest[c.Key]
		}
		if c.Old == nil || c.New == nil || len(c.Fields()) > 0 {
			found.edits = append(found.edits, c.Edit())
		}
	}
	return found
}

// describe turns a repair into the hand edits that call for it.
func describe(repair configdb.Edit, now time.Time) []Drift {
	switch repair.Action {
	case configdb.Create:
		return []Drift{{Time: now, Key: repair.Key, Change: "deleted"}}
	case configdb.Delete:
		return []Drift{{Time: now, Key: repair.Key, Change: "added"}}
	}
	var edits []Drift
	for _, field := range (configdb.Change{Old: repair.Old, New: repair.New}).Fields() {
		d := Drift{Time: now, Key: repair.Key, Field: field, Change: "changed"}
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

// driftWatch is what the agent remembers of hand edits between two looks.
type driftWatch struct {
	// reported has the edits that are still in place and have been reported.
	reported map[string]bool
	// repairs has the times of the latest repairs of each row.
	repairs map[string][]time.Time
	// booting is set until the switch is back at its intent after a boot.
	booting      bool
	loadsHandled int64
	// savedRevision is the one in config_db.json, and saveFailed when saving last failed.
	savedRevision int
	saveFailed    time.Time
	// unitSeen is when systemd was last asked about bgp.
	unitSeen time.Time
	// These say when a VNI or a pin was last written only to make SONiC read it again.
	vnisWritten, pinsWritten time.Time
}

// fighting reports whether a row has been given up to another writer.
func (w *driftWatch) fighting(key string) bool { return len(w.repairs[key]) >= fightRepairs }

// repaired counts the repairs just made. A fight is over when its row is right without one.
func (w *driftWatch) repaired(edits, contested []configdb.Edit, now time.Time) {
	repairs := map[string][]time.Time{}
	for key, times := range w.repairs {
		if times = slices.DeleteFunc(slices.Clone(times), func(t time.Time) bool { return now.Sub(t) > fightWindow }); len(times) > 0 {
			repairs[key] = times
		}
	}
	for _, edit := range contested {
		repairs[edit.Key] = w.repairs[edit.Key]
	}
	for _, edit := range edits {
		repairs[edit.Key] = append(repairs[edit.Key], now)
		for _, d := range describe(edit, now) {
			delete(w.reported, d.String()) // the same edit again is news
		}
	}
	w.repairs = repairs
}

// reportDrift logs the hand edits that are new, and raises the alarms for shutdowns.
func (a *Agent) reportDrift(found deviations) {
	var fresh []Drift
	present, now := map[string]bool{}, time.Now()
	for _, repair := range slices.Concat(found.shut, found.edits) {
		for _, d := range describe(repair, now) {
			if present[d.String()] = true; !a.watching.reported[d.String()] {
				fresh = append(fresh, d)
			}
		}
	}
	a.watching.reported = present
	if shut := keysOf(found.shut); !slices.Equal(shut, a.now().notes.Shut) {
		if err := a.saveNotes(func(n *store.Notes) { n.Shut = shut }); err != nil {
			a.log.Warn("cannot note what is shut down", "error", err)
		}
	}
	a.alarms.replace(alarmShut, alarmTexts(found.shut, "is shut down by hand; the agent leaves it down until you start it up"))
	if len(fresh) == 0 {
		return
	}
	a.update(func(k *known) {
		all := slices.Concat(k.drift, fresh)
		k.drift = slices.Clone(all[max(len(all)-driftHistory, 0):])
	})
	lines := make([]string, len(fresh))
	for i, d := range fresh {
		lines[i] = d.String()
	}
	a.tell(severityWarning, "edited outside the agent: %s", configdb.Brief(lines))
}

func alarmTexts(edits []configdb.Edit, text string) map[string]string {
	texts := map[string]string{}
	for _, edit := range edits {
		texts[edit.Key] = edit.Key + " " + text
	}
	return texts
}
