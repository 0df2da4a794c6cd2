package configdb

import (
	"maps"
	"slices"
)

// Holding is what some rows held before the agent took them. Rows with the same past share one.
type Holding struct {
	Keys []string `json:"keys"`
	// Created says that the rows did not exist.
	Created bool `json:"created,omitempty"`
	// Aside says that the rows were removed whole, and Before is all of their fields.
	Aside bool `json:"aside,omitempty"`
	// Amended says that the rows are someone else's, and stay gone if they are deleted.
	Amended bool `json:"amended,omitempty"`
	// Whole says that the rows go back to just what they were, whatever they have by then.
	Whole bool `json:"whole,omitempty"`
	// Before has the earlier values of the fields taken; Added names those that had none.
	Before Fields   `json:"before,omitempty"`
	Added  []string `json:"added,omitempty"`
}

// Ownership is everything that the agent has taken.
type Ownership []Holding

// Baseline returns live as it would be without the agent. An interrupted change leaves two
// ownerships in force, the one before it and the one after; they agree wherever they overlap.
func (ks *Kinds) Baseline(live DB, holdings Ownership) DB {
	base := maps.Clone(live)
	for _, h := range holdings {
		for _, key := range h.Keys {
			row, exists := base[key]
			switch {
			case h.Whole && h.Created:
				delete(base, key)
			case h.Whole || (h.Aside && !h.Created):
				base[key] = Fields{}.With(h.Before, nil)
			case !exists && (h.Created || h.Amended || isPhysical(key)):
			case h.Created && len(h.Before) == 0 && onlyHas(row, h.Added):
				delete(base, key)
			default:
				base.put(key, row.With(h.Before, h.Added))
			}
		}
	}
	for again := true; again; {
		again = ks.dropDangling(base, live, holdings)
	}
	return base
}

func isPhysical(key string) bool { return Table(key) == "PORT" }

func onlyHas(row Fields, fields []string) bool {
	for field := range row {
		if !slices.Contains(fields, field) {
			return false
		}
	}
	return true
}

// dropDangling forgets remembered values that refer to something since removed, such as the
// address of a port that a breakout took away. It reports whether it found any.
func (ks *Kinds) dropDangling(base, live DB, holdings []Holding) (dropped bool) {
	for _, h := range holdings {
		if h.Created {
			continue
		}
		for _, key := range h.Keys {
			for field, referent := range ks.references(key, h.Before) {
				row, exists := base[key]
				_, hasField := row[field]
				switch {
				case !exists || base.Has(referent):
				case field == "" && !live.Has(key):
					delete(base, key)
					dropped = true
				case hasField:
					base.put(key, row.With(nil, []string{field}))
					dropped = true
				}
			}
		}
	}
	return dropped
}

// Take returns the ownership that follows from applying rules to base. earlier is the ownership
// that base was derived with: a row that the agent made stays its own when others add fields to it.
func Take(base DB, rules []Rule, earlier Ownership) Ownership {
	created := earlier.Created()
	var owned Ownership
	for i := range rules {
		rule := &rules[i]
		taken := slices.Concat(slices.Sorted(maps.Keys(rule.Set)), rule.Unset)
		alike := map[string]int{} // index in owned, by what the rows held
		var past []byte
		for n, key := range rule.Keys {
			row, exists := base[key]
			if rule.Aside || rule.Whole {
				taken = slices.Sorted(maps.Keys(row))
			}
			isNew := !rule.Amends && (!exists || (created[key] && !rule.Aside && !rule.Whole))
			past = appendPast(past[:0], isNew, row, taken)
			index, known := alike[string(past)]
			if !known {
				index = len(owned)
				alike[string(past)] = index
				owned = append(owned, newHolding(isNew, rule, row, taken))
			}
			if len(alike) == 1 { // the rows of a rule are mostly all alike, and can share its list
				owned[index].Keys = rule.Keys[: n+1 : n+1]
			} else {
				owned[index].Keys = append(owned[index].Keys, key)
			}
		}
	}
	return owned
}

func appendPast(past []byte, isNew bool, row Fields, taken []string) []byte {
	if isNew {
		past = append(past, 1)
	}
	for _, field := range taken {
		if value, ok := row[field]; ok {
			past = append(append(append(append(past, field...), 0), value...), 0)
		}
	}
	return past
}

func newHolding(isNew bool, rule *Rule, row Fields, taken []string) Holding {
	h := Holding{Created: isNew, Aside: rule.Aside, Amended: rule.Amends, Whole: rule.Whole, Before: Fields{}}
	for _, field := range taken {
		if value, ok := row[field]; ok {
			h.Before[field] = value
		} else {
			h.Added = append(h.Added, field)
		}
	}
	return h
}

// Created returns the keys of the rows that did not exist before the agent.
func (o Ownership) Created() map[string]bool {
	created := map[string]bool{}
	for _, h := range o {
		if h.Created && !h.Aside {
			for _, key := range h.Keys {
				created[key] = true
			}
		}
	}
	return created
}

// Holds reports whether the agent has taken any part of a row.
func (o Ownership) Holds(key string) bool {
	return slices.ContainsFunc(o, func(h Holding) bool { return !h.Aside && slices.Contains(h.Keys, key) })
}

// Knows returns a test of whether a row is among those taken or set aside.
func (o Ownership) Knows() func(key string) bool {
	known := map[string]bool{}
	for _, h := range o {
		for _, key := range h.Keys {
			known[key] = true
		}
	}
	return func(key string) bool { return known[key] }
}

// Extended returns the ownership with what another one adds. Where both remember a field, this one's memory counts.
func (o Ownership) Extended(other Ownership) Ownership {
	known := o.Knows()
	var added Ownership
	for _, h := range other {
		if h.Aside {
			h.Keys = slices.DeleteFunc(slices.Clone(h.Keys), known)
		}
		added = append(added, h)
	}
	return append(added, o...)
}

// Without returns the ownership with some rows forgotten.
func (o Ownership) Without(forgotten func(key string) bool) Ownership {
	rest := slices.Clone(o)
	for i, h := range rest {
		if slices.ContainsFunc(h.Keys, forgotten) {
			rest[i].Keys = slices.DeleteFunc(slices.Clone(h.Keys), forgotten)
		}
	}
	return rest
}

// Past returns what the agent remembers of one row: the values that it replaced or set aside.
func (o Ownership) Past(key string) (before Fields, created bool) {
	for _, h := range o {
		if slices.Contains(h.Keys, key) {
			before, created = before.With(h.Before, nil), h.Created
		}
	}
	return before, created
}
