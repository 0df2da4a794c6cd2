package drift

import (
	"slices"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
)

// A row that needs this many repairs within fightWindow has another writer, and is left to it.
const (
	fightRepairs = 5
	fightWindow  = time.Minute
)

// Watch is what is remembered of hand edits between two looks.
type Watch struct {
	// reported has the edits that are still in place and have been reported.
	reported map[string]bool
	// repairs has the times of the latest repairs of each row.
	repairs map[string][]time.Time
}

// Fresh returns the hand edits that have not been reported, and takes them as reported.
func (w *Watch) Fresh(found Deviations, now time.Time) (fresh []api.Drift) {
	present := map[string]bool{}
	for _, repair := range slices.Concat(found.Shut, found.Edits) {
		for _, d := range Describe(repair, now) {
			present[d.String()] = true
			if !w.reported[d.String()] {
				fresh = append(fresh, d)
			}
		}
	}
	w.reported = present
	return fresh
}

// EndFights lets every row be repaired again.
func (w *Watch) EndFights() { w.repairs = nil }

// Fighting reports whether a row has been given up to another writer.
func (w *Watch) Fighting(key string) bool { return len(w.repairs[key]) >= fightRepairs }

// Repaired counts the repairs just made. A fight is over when its row is right without one.
func (w *Watch) Repaired(edits, contested []configdb.Edit, now time.Time) {
	repairs := map[string][]time.Time{}
	for key, times := range w.repairs {
		times = slices.DeleteFunc(slices.Clone(times), func(t time.Time) bool { return now.Sub(t) > fightWindow })
		if len(times) > 0 {
			repairs[key] = times
		}
	}
	for _, edit := range contested {
		repairs[edit.Key] = w.repairs[edit.Key]
	}
	for _, edit := range edits {
		repairs[edit.Key] = append(repairs[edit.Key], now)
		for _, d := range Describe(edit, now) {
			delete(w.reported, d.String()) // the same edit again is news
		}
	}
	w.repairs = repairs
}
