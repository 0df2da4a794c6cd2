package configdb

import (
	"maps"
	"slices"
	"strings"
)

// Change takes one row from Old to New. A nil side means that the row does not exist.
type Change struct {
	Key      string
	Old, New Fields
}

// Diff returns the changes that make live into target, in no order.
func Diff(live, target DB) []Change {
	var changes []Change
	kept := 0
	for key, row := range target {
		old, exists := live[key]
		if exists {
			kept++
		}
		if !exists || !maps.Equal(old, row) {
			changes = append(changes, Change{key, old, row})
		}
	}
	if kept < len(live) {
		for key, old := range live {
			if !target.Has(key) {
				changes = append(changes, Change{Key: key, Old: old})
			}
		}
	}
	return changes
}

// Differs reports whether the change touches a field.
func (c Change) Differs(field string) bool {
	old, had := c.Old[field]
	value, has := c.New[field]
	return had != has || old != value
}

// Updates reports whether the change touches one of some fields of a row that exists.
func (c Change) Updates(fields ...string) bool {
	return c.Old != nil && slices.ContainsFunc(fields, c.Differs)
}

// DropsLink reports whether the change of a port's row takes its link down.
func (c Change) DropsLink() bool {
	return c.Updates("admin_status", "speed", "adv_speeds", "adv_speeds@", "fec", "autoneg")
}

// Fields returns the sorted names of the fields that the change touches.
func (c Change) Fields() []string {
	var fields []string
	for field := range c.Old.With(c.New, nil) {
		if c.Differs(field) {
			fields = append(fields, field)
		}
	}
	slices.Sort(fields)
	return fields
}

// The actions of an Edit.
const (
	Create = "create"
	Update = "update"
	Delete = "delete"
)

// Edit is a change as people and scripts read it: only the fields that differ.
type Edit struct {
	Action string `json:"action"`
	Key    string `json:"key"`
	Old    Fields `json:"old,omitempty"`
	New    Fields `json:"new,omitempty"`
	Impact Impact `json:"impact,omitempty"`
}

// Edit describes the change.
func (c Change) Edit() Edit {
	switch {
	case c.Old == nil:
		return Edit{Action: Create, Key: c.Key, New: c.New}
	case c.New == nil:
		return Edit{Action: Delete, Key: c.Key, Old: c.Old}
	}
	edit := Edit{Action: Update, Key: c.Key, Old: Fields{}, New: Fields{}}
	for _, field := range c.Fields() {
		if value, ok := c.Old[field]; ok {
			edit.Old[field] = value
		}
		if value, ok := c.New[field]; ok {
			edit.New[field] = value
		}
	}
	return edit
}

// SortChanges orders changes by key.
func SortChanges(changes []Change) {
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Key, b.Key) })
}

// Keep undoes, in target, the repair that each edit describes: the rows stay as they were found.
func Keep(target DB, repairs []Edit) {
	for _, edit := range repairs {
		row, wanted := target[edit.Key]
		switch {
		case edit.Action == Create:
			delete(target, edit.Key)
		case edit.Action == Delete && !wanted:
			target[edit.Key] = Fields{}.With(edit.Old, nil)
		case edit.Action == Update && wanted:
			target.put(edit.Key, row.With(nil, slices.Collect(maps.Keys(edit.New))).With(edit.Old, nil))
		}
	}
}

// WithUsers returns changes followed by one for each row that uses an updated object, as if it
// had just been bound: an object's new values show only through the rows that use it.
func (ks *Kinds) WithUsers(target DB, changes []Change) []Change {
	updated, updatedKinds := map[string]bool{}, map[*kind]bool{}
	for _, c := range changes {
		if c.Old != nil && c.New != nil && !ks.of(c.Key).Standalone {
			updated[c.Key], updatedKinds[ks.of(c.Key)] = true, true
		}
	}
	all := slices.Clone(changes)
	for key, referent := range ks.referrers(target, updatedKinds) {
		if updated[referent] {
			all = append(all, Change{Key: key, New: target[key]})
		}
	}
	return all
}
