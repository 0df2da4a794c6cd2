package configdb

import (
	"maps"
	"slices"
	"strings"
)

// Stage is a set of changes that may be written together. The next stage waits for evidence of it.
type Stage struct {
	Changes []Change
	// RestartBGP is a stage of its own, with no changes.
	RestartBGP bool
	// Passwords names the peer groups whose password changes. That is a stage of its own too, since no row holds one.
	Passwords []string
	// Removals counts, by SAI type, the objects that leave the ASIC once the changes have taken effect.
	Removals map[string]int
}

// Plan is the stages that take CONFIG_DB to its target, in order.
type Plan struct {
	PlanOptions
	Stages []Stage
	// Live is CONFIG_DB as the plan finds it.
	Live DB
	// Lifted holds the rows that are deleted only to be made again. They can have fields of
	// someone else's, so they must be on disk before the first write.
	Lifted DB
	// Standbys holds the copies that stand in for objects while those are made again.
	Standbys DB

	kinds *Kinds
}

// PlanOptions is what a plan needs to know beyond the rows.
type PlanOptions struct {
	// RestartBGP says that bgp runs in another mode than the target's.
	RestartBGP bool
	// Rules are those that the target follows. A plan may change their fields for a moment.
	Rules []Rule
	// Running has values that a daemon has kept in spite of a hand edit. Putting one back needs no new row.
	Running DB
	// InForce has, by row, what this switch uses where a field is absent. Such a value is written before its field is deleted.
	InForce DB
}

// Plan orders the changes from live to target by what refers to what.
func (ks *Kinds) Plan(live, target DB, changes []Change, options PlanOptions) *Plan {
	if lost := live.LostPorts(target); len(lost) > 0 {
		return ks.planBreakout(live, target, lost, options)
	}
	p := &Plan{PlanOptions: options, Live: live, Lifted: DB{}, Standbys: DB{}, kinds: ks}
	changes = p.releaseDeleted(target, changes)
	changes = p.reviveDeleted(target, changes)
	changes = p.lift(target, changes)
	for _, k := range ks.all {
		if k.First != nil {
			var stage []Change
			stage, changes = k.First(p.Live, target, changes)
			p.addStage(stage)
		}
	}
	p.addBracketed(target, changes)
	// The restart comes last, so that the container renders the rows as it starts. frrcfgd starts
	// well after bgpd answers, and takes the rows that it then finds for applied.
	if options.RestartBGP {
		p.Stages = append(p.Stages, Stage{RestartBGP: true})
	}
	return p
}

// addBracketed adds the changes. Those that need a bracket around them come last.
func (p *Plan) addBracketed(target DB, changes []Change) {
	for _, k := range p.kinds.all {
		if k.Bracket == nil {
			continue
		}
		opening, inside := k.Bracket(p, target, changes)
		if len(inside) == 0 {
			continue
		}
		isInside := map[string]bool{}
		for _, c := range inside {
			isInside[c.Key] = true
		}
		p.addBracketed(target, slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return isInside[c.Key] }))
		p.addStage([]Change{opening})
		p.add(inside)
		p.addStage([]Change{{opening.Key, opening.New, opening.Old}})
		return
	}
	p.add(changes)
}

// add appends stages in four rounds: rows that are in the way go, deepest first; rows are made
// and changed, shallowest first; rows that were still in use go; and fields are handed back.
func (p *Plan) add(changes []Change) {
	late := p.lateDeletions(changes)
	teardown, empty, build, cleanup := map[int][]Change{}, map[int][]Change{}, map[int][]Change{}, map[int][]Change{}
	var handBack []Change
	for _, c := range changes {
		k := p.kinds.of(c.Key)
		d := k.depth
		switch {
		case c.New == nil && k.OutlivesRow:
			reset := c.Old.With(p.defaultsOfRemoved(c), nil)
			if !maps.Equal(c.Old, reset) {
				cleanup[-d] = append(cleanup[-d], Change{c.Key, c.Old, reset})
			}
			handBack = append(handBack, Change{Key: c.Key, Old: reset})
		case c.New == nil && late[c.Key]:
			cleanup[-d] = append(cleanup[-d], c)
		case c.New == nil:
			teardown[-d] = append(teardown[-d], c)
		default:
			if interim := p.interim(c); interim != nil {
				handBack = append(handBack, Change{c.Key, interim, c.New})
				c.New = interim
				if maps.Equal(c.Old, interim) {
					continue
				}
			}
			if k.StartsEmpty && c.Old == nil && len(c.New) > 0 && !p.RestartBGP {
				empty[d] = append(empty[d], Change{Key: c.Key, New: Fields{}})
				c.Old = Fields{}
			}
			build[d] = append(build[d], c)
		}
	}
	p.addRound(teardown)
	for _, d := range slices.Sorted(maps.Keys(build)) {
		p.addStage(empty[d])
		p.addStage(build[d])
	}
	p.addRound(cleanup)
	p.addStage(handBack)
}

func (p *Plan) addRound(round map[int][]Change) {
	for _, d := range slices.Sorted(maps.Keys(round)) {
		p.addStage(p.giveLastValues(round[d]))
		p.addStage(round[d])
	}
}

// giveLastValues returns the changes that must come before some deletions, and has those start from their result.
func (p *Plan) giveLastValues(changes []Change) (before []Change) {
	for i, c := range changes {
		lastValues := p.kinds.of(c.Key).LastValues
		if c.New != nil || lastValues == nil {
			continue
		}
		if last := lastValues(c.Old); last != nil {
			changes[i].Old = c.Old.With(last, nil)
			before = append(before, Change{c.Key, c.Old, changes[i].Old})
		}
	}
	return before
}

func (p *Plan) addStage(changes []Change) {
	if len(changes) > 0 {
		SortChanges(changes)
		p.Stages = append(p.Stages, Stage{Changes: changes})
	}
}

// defaults returns what the switch uses for the fields of a row that it does not find there.
func (p *Plan) defaults(c Change) Fields {
	k := p.kinds.of(c.Key)
	values := k.Defaults
	if k.MoreDefaults != nil {
		values = values.With(k.MoreDefaults(c), nil)
	}
	if own := p.InForce[c.Key]; own != nil {
		values = values.With(own, nil)
	}
	return values
}

// defaultsOfRemoved returns the defaults of the fields that a change removes, or nil if it removes none that has another value.
func (p *Plan) defaultsOfRemoved(c Change) (values Fields) {
	for field, value := range p.defaults(c) {
		if _, has := c.New[field]; !has && c.Differs(field) && c.Old[field] != value {
			values = values.With(Fields{field: value}, nil)
		}
	}
	return values
}

// interim returns what a row must hold until the end of the plan, or nil if it can go straight to c.New.
func (p *Plan) interim(c Change) Fields {
	held := p.defaultsOfRemoved(c)
	if holds := p.kinds.of(c.Key).Holds; holds != nil {
		held = holds(p.Live, c).With(held, nil)
	}
	if len(held) == 0 {
		return nil
	}
	return c.New.With(held, nil)
}

// lateDeletions returns the deleted rows that must outlast the updates.
func (p *Plan) lateDeletions(changes []Change) map[string]bool {
	deleted, made := DB{}, map[string][]string{}
	for _, c := range changes {
		switch {
		case c.New == nil && !p.Lifted.Has(c.Key):
			deleted[c.Key] = c.Old
		case c.Old == nil && p.kinds.of(c.Key).Lingers && PortOf(c.Key) != "":
			made[PortOf(c.Key)] = append(made[PortOf(c.Key)], c.Key)
		}
	}
	late := map[string]bool{}
	var keep func(key string, row Fields)
	keep = func(key string, row Fields) {
		for _, referent := range p.kinds.references(key, row) {
			if deleted.Has(referent) && !late[referent] {
				late[referent] = true
				keep(referent, deleted[referent])
			}
		}
	}
	lateKinds := map[*kind]bool{}
	for key, row := range deleted {
		lateKinds[p.kinds.of(key)] = true
		overlapped := slices.ContainsFunc(made[PortOf(key)], func(other string) bool { return overlap(key, other) })
		if p.kinds.of(key).Lingers && !overlapped && !strings.Contains(key, ",") {
			late[key] = true
			keep(key, row)
		}
	}
	for key, referent := range p.kinds.referrers(p.Live, lateKinds) {
		if deleted.Has(referent) && !deleted.Has(key) && !p.Lifted.Has(key) {
			keep(key, p.Live[key])
		}
	}
	return late
}

// overlap reports whether two bindings of a port cover a common queue or priority group.
// Deleting either would then unbind it, whatever the other says.
func overlap(a, b string) bool {
	aLow, aHigh := IndexRange(a)
	bLow, bHigh := IndexRange(b)
	return Table(a) == Table(b) && aLow <= bHigh && bLow <= aHigh
}

// Writes counts the rows that the plan writes.
func (p *Plan) Writes() int {
	total := 0
	for _, stage := range p.Stages {
		total += len(stage.Changes)
	}
	return total
}
