package configdb

import (
	"maps"
	"strings"
)

// standbySuffix names the copy of an object that its users hold while it is made again.
const standbySuffix = "-tmp"

// DropStandbys takes out of target the copies that an interrupted plan has left of the rules' objects.
func DropStandbys(target DB, rules []Rule) {
	for _, rule := range rules {
		if len(rule.Keys) != 1 || kindOf(rule.Keys[0]).object == "" || !target.Has(rule.Keys[0]+standbySuffix) {
			continue
		}
		standby := rule.Keys[0] + standbySuffix
		for _, user := range usersOf(target, standby) { // other people's rows were moved too
			for field, object := range references(user, target[user]) {
				if object == standby {
					target[user] = target[user].with(Fields{field: Part(rule.Keys[0], 1)}, nil)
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
	missing, missingKinds := map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		if c.Old == nil && kindOf(c.Key).object != "" {
			missing[c.Key], missingKinds[kindName(c.Key)] = true, true
		}
	}
	moved, removals := DB{}, map[string]int{}
	var copies []Change
	for user := range referrers(p.live, missingKinds) {
		for field, object := range references(user, p.live[user]) {
			if !missing[object] || field == "" {
				continue
			}
			if standby := object + standbySuffix; !moved.Has(standby) {
				moved[standby], p.Standbys[standby] = target[object], target[object]
				copies = append(copies, Change{standby, p.live[standby], target[object]})
				removals[kindOf(object).object]++
			}
			if !moved.Has(user) {
				moved[user] = p.live[user]
			}
			_, name, _ := strings.Cut(object, "|")
			moved[user] = moved[user].with(Fields{field: name + standbySuffix}, nil)
		}
	}
	if len(copies) == 0 {
		return changes
	}
	var users []Change
	after := maps.Clone(p.live)
	for key, row := range moved {
		after[key] = row
		if kindOf(key).object == "" {
			users = append(users, Change{key, p.live[key], row})
		}
	}
	SortChanges(users)
	p.addStage(copies)
	p.Stages = append(p.Stages, Stage{Changes: users, Removals: removals})
	p.live = after
	return Diff(after, target)
}

// reviveGroups begins the plan where a peer group was deleted under its members, and returns the changes that remain.
// The group comes back first, since frrcfgd forgets a member's row only if FRR takes the commands that undo it.
func (p *Plan) reviveGroups(target DB, changes []Change) []Change {
	var revived []Change
	for _, c := range changes {
		if c.Old == nil && Table(c.Key) == peerGroups && p.live.Has(BGPGlobals) && len(usersOf(p.live, c.Key)) > 0 {
			revived = append(revived, Change{Key: c.Key, New: Fields{}})
		}
	}
	if len(revived) == 0 {
		return changes
	}
	p.addStage(revived)
	p.live = maps.Clone(p.live)
	for _, c := range revived {
		p.live[c.Key] = c.New
	}
	return Diff(p.live, target)
}

// usersOf returns the keys of the rows that refer to one.
func usersOf(db DB, key string) (users []string) {
	for user, referent := range referrers(db, map[string]bool{kindName(key): true}) {
		if referent == key {
			users = append(users, user)
		}
	}
	return users
}
