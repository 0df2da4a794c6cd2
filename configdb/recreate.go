package configdb

import (
	"maps"
	"slices"
	"strings"
)

// standbySuffix names the copy of an object that its users hold while it is made again.
const standbySuffix = "-tmp"

// DropStandbys takes out of target the copies that an interrupted plan has left of the rules' objects.
func (ks *Kinds) DropStandbys(target DB, rules []Rule) {
	for _, rule := range rules {
		if len(rule.Keys) != 1 || ks.of(rule.Keys[0]).Object == "" || !target.Has(rule.Keys[0]+standbySuffix) {
			continue
		}
		standby := rule.Keys[0] + standbySuffix
		for _, user := range ks.usersOf(target, standby) { // other people's rows were moved too
			for field, object := range ks.references(user, target[user]) {
				if object == standby {
					target[user] = target[user].With(Fields{field: Part(rule.Keys[0], 1)}, nil)
				}
			}
		}
		delete(target, standby)
	}
}

// releaseDeleted begins the plan where an object was deleted while in use, and returns the changes that remain.
//
// orchagent keeps such a deletion pending until the last user has gone, and the row's return waits behind it for ever.
// So the users first move to a copy, which changes no value in the ASIC, and come back once the object is made again.
func (p *Plan) releaseDeleted(target DB, changes []Change) []Change {
	missing, missingKinds := map[string]bool{}, map[*kind]bool{}
	for _, c := range changes {
		if c.Old == nil && p.kinds.of(c.Key).Object != "" {
			missing[c.Key], missingKinds[p.kinds.of(c.Key)] = true, true
		}
	}
	moved, removals := DB{}, map[string]int{}
	var copies []Change
	for user := range p.kinds.referrers(p.Live, missingKinds) {
		for field, object := range p.kinds.references(user, p.Live[user]) {
			if !missing[object] || field == "" {
				continue
			}
			if standby := object + standbySuffix; !moved.Has(standby) {
				moved[standby], p.Standbys[standby] = target[object], target[object]
				copies = append(copies, Change{standby, p.Live[standby], target[object]})
				removals[p.kinds.of(object).Object]++
			}
			if !moved.Has(user) {
				moved[user] = p.Live[user]
			}
			_, name, _ := strings.Cut(object, "|")
			moved[user] = moved[user].With(Fields{field: name + standbySuffix}, nil)
		}
	}
	if len(copies) == 0 {
		return changes
	}
	var users []Change
	after := maps.Clone(p.Live)
	for key, row := range moved {
		after[key] = row
		if p.kinds.of(key).Object == "" {
			users = append(users, Change{key, p.Live[key], row})
		}
	}
	SortChanges(users)
	p.addStage(copies)
	p.Stages = append(p.Stages, Stage{Changes: users, Removals: removals})
	p.Live = after
	return Diff(after, target)
}

// reviveDeleted begins the plan where a row that starts empty was deleted under its users, and returns the changes that remain.
// The row comes back first, since frrcfgd forgets a user's row only if FRR takes the commands that undo it.
func (p *Plan) reviveDeleted(target DB, changes []Change) []Change {
	var revived []Change
	for _, c := range changes {
		if c.Old == nil && p.kinds.of(c.Key).StartsEmpty && p.hasParents(c.Key) && len(p.kinds.usersOf(p.Live, c.Key)) > 0 {
			revived = append(revived, Change{Key: c.Key, New: Fields{}})
		}
	}
	if len(revived) == 0 {
		return changes
	}
	p.addStage(revived)
	p.Live = maps.Clone(p.Live)
	for _, c := range revived {
		p.Live[c.Key] = c.New
	}
	return Diff(p.Live, target)
}

func (p *Plan) hasParents(key string) bool {
	for _, parent := range p.kinds.references(key, nil) {
		if !p.Live.Has(parent) {
			return false
		}
	}
	return true
}

// remakes returns the rows that must be deleted and made again for an update to take effect.
func (p *Plan) remakes(c Change) (keys []string) {
	k := p.kinds.of(c.Key)
	remade := slices.ContainsFunc(k.CreateOnly, func(field string) bool {
		running, known := p.Running[c.Key][field]
		return field == "*" || (c.Differs(field) && (!known || running != c.New[field]))
	})
	if remade {
		keys = append(keys, c.Key)
	}
	if k.StartsEmpty && len(c.Old) == 0 { // its users were dropped with it
		keys = append(keys, p.kinds.usersOf(p.Live, c.Key)...)
	}
	if k.AlsoRemakes != nil {
		keys = append(keys, k.AlsoRemakes(p.Live, c, remade)...)
	}
	return keys
}

// lift replaces each update that SONiC would ignore with a deletion and a creation, and
// does the same to the rows that hang on it.
func (p *Plan) lift(target DB, changes []Change) []Change {
	var next []string
	for _, c := range changes {
		if c.Old != nil && c.New != nil {
			next = append(next, p.remakes(c)...)
		}
	}
	for len(next) > 0 {
		liftedKinds := map[*kind]bool{}
		for _, key := range next {
			if !p.Lifted.Has(key) && p.Live.Has(key) && target.Has(key) {
				p.Lifted[key], liftedKinds[p.kinds.of(key)] = p.Live[key], true
			}
		}
		next = nil
		for key, referent := range p.kinds.referrers(p.Live, liftedKinds) {
			if stays := p.kinds.of(key).StaysPut; p.Lifted.Has(referent) && (stays == nil || !stays(key)) {
				next = append(next, key)
			}
		}
	}
	if len(p.Lifted) == 0 {
		return changes
	}
	changes = slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return p.Lifted.Has(c.Key) })
	for key, row := range p.Lifted {
		changes = append(changes, Change{Key: key, Old: row}, Change{Key: key, New: target[key]})
	}
	return changes
}
