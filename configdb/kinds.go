package configdb

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
)

// Kind describes one sort of row to the planner. The order of writing follows from it.
// It follows the leafrefs of SONiC's models, and what SONiC's daemons need beyond those.
type Kind struct {
	// Name is a table. Rows that differ from the rest of their table are named by a pattern, such as INTERFACE|*|*.
	Name string
	// IsName tells the name of one of these rows from whatever else can stand in its place in a reference.
	IsName func(name string) bool

	// Parents are the rows that a key refers to; $1 to $3 stand for its parts.
	Parents []string
	// Links are the rows that fields refer to; $v stands for the field's value.
	Links map[string]string
	// FieldsArePorts marks rows that have a field for each port.
	FieldsArePorts bool
	// PortList names a field with the ports that a row is bound to. The row is made again when one of them is.
	PortList string
	// After names kinds that SONiC needs first although no row refers to them.
	After []string

	// CreateOnly names fields that SONiC reads only when the row is made; "*" is all of them.
	CreateOnly []string
	// Defaults are written before their field is deleted, since deleting leaves the old value in force.
	Defaults Fields
	// OutlivesRow marks rows whose defaults must also be written before the whole row is deleted.
	OutlivesRow bool
	// Object is the SAI type of a row that others use by name, and that orchagent will not remove while they do.
	Object string
	// Lingers marks rows that are deleted last, once PFC or a session no longer relies on them.
	Lingers bool
	// GoesBeforeLink marks rows that a breakout deletes while their port is still up.
	GoesBeforeLink bool
	// Indivisible marks rows that mean nothing, or break their model, with only some of their fields.
	Indivisible bool
	// Permanent marks a single row that is never deleted.
	Permanent bool
	// StartsEmpty marks rows that are first written with no field.
	StartsEmpty bool
	// Standalone marks rows whose new values say nothing of the rows that refer to them.
	Standalone bool

	// Impact says what a change of the table does to traffic. Without it the change is hitless.
	Impact func(live DB, c Change) Impact
	// Caveat says what of a change SONiC cannot carry out, or returns "".
	Caveat func(c Change) string

	// The rest are for rules that the data above cannot express.

	// MoreDefaults returns the defaults that depend on the row.
	MoreDefaults func(c Change) Fields
	// Holds returns the old values that an updated row must keep until the end of the plan.
	Holds func(live DB, c Change) Fields
	// LastValues returns what a row must be given in a stage of its own before it is deleted, or nil.
	LastValues func(row Fields) Fields
	// AlsoRemakes returns other rows that must be made again with an update. remade says that its own row is.
	AlsoRemakes func(live DB, c Change, remade bool) []string
	// StaysPut marks rows that are not made again with what they refer to.
	StaysPut func(key string) bool
	// First returns a stage that must come before all others, and the changes that remain after it.
	First func(live, target DB, changes []Change) (stage, rest []Change)
	// Bracket returns a change to make before some others, and to take back after them. It returns none if that is needless.
	Bracket func(p *Plan, target DB, changes []Change) (opening Change, inside []Change)
}

// Kinds is every sort of row that the planner knows. A table that is not among them refers to nothing.
type Kinds struct {
	all     []*kind
	byTable map[string][]*kind // those with a pattern first
}

type kind struct {
	Kind
	// depth is the length of the longest chain of kinds that must come before it.
	depth int
}

// NewKinds indexes some descriptions. Of those with one name, the first counts.
func NewKinds(described []Kind) *Kinds {
	ks, byName := &Kinds{byTable: map[string][]*kind{}}, map[string]*kind{}
	for _, description := range described {
		if byName[description.Name] != nil {
			continue
		}
		k, table := &kind{Kind: description}, Table(description.Name)
		ks.all, byName[k.Name] = append(ks.all, k), k
		if table == k.Name {
			ks.byTable[table] = append(ks.byTable[table], k)
		} else {
			ks.byTable[table] = slices.Insert(ks.byTable[table], 0, k)
		}
	}
	var depth func(k *kind) int
	depth = func(k *kind) (longest int) {
		for _, name := range k.After {
			longest = max(longest, depth(cmp.Or(byName[name], unlisted))+1)
		}
		for _, template := range k.templates() {
			longest = max(longest, depth(ks.of(template))+1)
		}
		return longest
	}
	for _, k := range ks.all {
		k.depth = depth(k)
	}
	return ks
}

var unlisted = &kind{}

func (k *kind) templates() []string {
	return slices.AppendSeq(slices.Clone(k.Parents), maps.Values(k.Links))
}

// of returns the kind of a key, or of a template of one.
func (ks *Kinds) of(key string) *kind {
	table := Table(key)
	for _, k := range ks.byTable[table] {
		if k.Name == table || k.Name == key || (strings.HasSuffix(k.Name, "*") && strings.Count(k.Name, "|") == strings.Count(key, "|")) {
			return k
		}
	}
	return unlisted
}

// Permanent reports whether a row stays even when nobody wants it.
func (ks *Kinds) Permanent(key string) bool { return ks.of(key).Permanent }

// PortOf returns the port that a row hangs on, or "". It follows the references, so no name can pass for a port by its spelling.
func (ks *Kinds) PortOf(key string) string {
	if isPhysical(key) {
		return Part(key, 1)
	}
	for _, template := range ks.of(key).Parents {
		if parent := fill(template, key, ""); ks.namesRow(parent) && ks.PortOf(parent) != "" {
			return ks.PortOf(parent)
		}
	}
	return ""
}

// references yields each row that a row refers to, with the field that does it ("" for the key).
func (ks *Kinds) references(key string, row Fields) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		k := ks.of(key)
		if k.FieldsArePorts {
			for port := range row {
				if !yield(port, "PORT|"+port) {
					return
				}
			}
		}
		for _, template := range k.Parents {
			if parent := fill(template, key, ""); ks.namesRow(parent) && !yield("", parent) {
				return
			}
		}
		for field, template := range k.Links {
			// NULL asks the dynamic buffer manager to calculate; brackets are the form of 202012 and older.
			for rest := row[field]; rest != "" && rest != "NULL" && rest[0] != '['; {
				var value string
				value, rest, _ = strings.Cut(rest, ",")
				if referent := fill(template, key, value); ks.namesRow(referent) && !yield(field, referent) {
					return
				}
			}
		}
	}
}

// namesRow reports whether a filled template is a key of its table.
func (ks *Kinds) namesRow(key string) bool {
	_, name, _ := strings.Cut(key, "|")
	isName := ks.of(key).IsName
	return isName == nil || isName(name)
}

func fill(template, key, value string) string {
	before, after, found := strings.Cut(template, "$")
	if !found {
		return template
	}
	part := value
	if after[0] != 'v' {
		part = Part(key, int(after[0]-'0'))
	}
	return before + part + fill(after[1:], key, value)
}

// referrers yields the references of those rows of db that can refer to one of the given kinds.
func (ks *Kinds) referrers(db DB, to map[*kind]bool) iter.Seq2[string, string] {
	from := map[*kind]bool{}
	for _, k := range ks.all {
		if slices.ContainsFunc(k.templates(), func(template string) bool { return to[ks.of(template)] }) {
			from[k] = true
		}
	}
	return func(yield func(string, string) bool) {
		if len(from) == 0 {
			return
		}
		for key, row := range db {
			if !from[ks.of(key)] {
				continue
			}
			for _, referent := range ks.references(key, row) {
				if !yield(key, referent) {
					return
				}
			}
		}
	}
}

// usersOf returns the keys of the rows that refer to one.
func (ks *Kinds) usersOf(db DB, key string) (users []string) {
	for user, referent := range ks.referrers(db, map[*kind]bool{ks.of(key): true}) {
		if referent == key {
			users = append(users, user)
		}
	}
	return users
}
