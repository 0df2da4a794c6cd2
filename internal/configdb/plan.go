package configdb

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Stage is a set of changes that may be written together. The next stage waits for evidence of it.
type Stage struct {
	Changes []Change
	// RestartBGP is a stage of its own, with no changes.
	RestartBGP bool
	// Removals counts, by SAI type, the objects that leave the ASIC once the changes have taken effect.
	Removals map[string]int
}

// Plan is the stages that take CONFIG_DB to its target, in order.
type Plan struct {
	Stages []Stage
	// Lifted holds the rows that are deleted only to be made again. They can have fields of
	// someone else's, so they must be on disk before the first write.
	Lifted DB
	// Standbys holds the copies that stand in for objects while those are made again.
	Standbys DB

	live, inForce DB
	restartsBGP   bool
}

// PlanOptions is what a plan needs to know beyond the rows.
type PlanOptions struct {
	// RestartBGP says that bgp runs in another mode than the target's.
	RestartBGP bool
	// OwnsMaxPaths allows reinstalling routes, which briefly changes max_ebgp_paths.
	OwnsMaxPaths bool
	// RunningASN is FRR's own, if known. Putting it back after a hand edit that frrcfgd ignored resets nothing.
	RunningASN string
	// InForce has, by row, what this switch uses where a field is absent. Such a value is written before its field is deleted.
	InForce DB
}

// NewPlan orders the changes from live to target by what refers to what.
func NewPlan(live, target DB, changes []Change, options PlanOptions) *Plan {
	p := &Plan{Lifted: DB{}, Standbys: DB{}, live: live, inForce: options.InForce, restartsBGP: options.RestartBGP}
	changes = p.reviveGroups(target, p.releaseDeleted(target, changes))
	changes = p.unbindVNIs(target, p.lift(target, changes, options.RunningASN))
	changes = p.resetRouteMapDelay(changes)
	if !options.OwnsMaxPaths || !p.rebindsLiveGroups(target, changes) {
		p.add(changes)
	} else {
		p.addAroundNarrowRoutes(target, changes)
	}
	// The restart comes last, so that the container renders the rows as it starts. frrcfgd starts
	// well after bgpd answers, and takes the rows that it then finds for applied.
	if options.RestartBGP {
		p.Stages = append(p.Stages, Stage{RestartBGP: true})
	}
	return p
}

// resetRouteMapDelay begins the plan where the BGP instance goes. The delay is global to bgpd, and would outlast it.
func (p *Plan) resetRouteMapDelay(changes []Change) []Change {
	i := slices.IndexFunc(changes, func(c Change) bool { return c.Key == BGPGlobals && c.New == nil && c.Old[RouteMapDelay] != "" })
	if i < 0 {
		return changes
	}
	without := changes[i].Old.with(nil, []string{RouteMapDelay})
	p.addStage([]Change{{BGPGlobals, changes[i].Old, without}})
	changes = slices.Clone(changes)
	changes[i].Old = without
	return changes
}

// addAroundNarrowRoutes makes ARS take effect on ports that carry routes.
func (p *Plan) addAroundNarrowRoutes(target DB, changes []Change) {
	// A next-hop group gets ARS only when it is made. With one path per route no group is
	// left, and they all come back with the full width, while every session stays up.
	var ars, rest []Change
	for _, c := range changes {
		if strings.HasPrefix(c.Key, "ARS_") {
			ars = append(ars, c)
		} else {
			rest = append(rest, c)
		}
	}
	wide := target[BGPFamily]
	narrow := wide.with(Fields{MaxPaths: "1"}, nil)
	p.add(rest)
	p.addStage([]Change{{BGPFamily, wide, narrow}})
	p.add(ars)
	p.addStage([]Change{{BGPFamily, narrow, wide}})
}

// rebindsLiveGroups reports whether ARS changes on a port whose session outlives the plan.
func (p *Plan) rebindsLiveGroups(target DB, changes []Change) bool {
	return slices.ContainsFunc(changes, func(c Change) bool {
		port, isARS := strings.CutPrefix(c.Key, "ARS_INTERFACE|")
		if !isARS {
			return false
		}
		neighbor := NeighborKey(port)
		return p.live.Has(neighbor) && target.Has(neighbor) && !p.Lifted.Has(neighbor)
	})
}

// NeighborKey is the key of the unnumbered BGP neighbour on a port.
func NeighborKey(port string) string { return "BGP_NEIGHBOR|default|" + port }

// lift replaces each update that SONiC would ignore with a deletion and a creation, and
// does the same to the rows that hang on it.
func (p *Plan) lift(target DB, changes []Change, runningASN string) []Change {
	liftedKinds := map[string]bool{}
	lift := func(key string) bool {
		if p.Lifted.Has(key) || !p.live.Has(key) || !target.Has(key) {
			return false
		}
		p.Lifted[key], liftedKinds[kindName(key)] = p.live[key], true
		return true
	}
	for _, c := range changes {
		if c.Old == nil || c.New == nil || (c.Key == BGPGlobals && c.New["local_asn"] == runningASN) {
			continue
		}
		if slices.ContainsFunc(kindOf(c.Key).createOnly, func(field string) bool { return field == "*" || c.Differs(field) }) {
			lift(c.Key)
		}
		// FRR has dropped the members of a peer group that was deleted.
		if Table(c.Key) == peerGroups && len(c.Old) == 0 {
			for _, member := range usersOf(p.live, c.Key) {
				lift(member)
			}
		}
		// The watchdog learns its queues when its row is made.
		if port, ok := strings.CutPrefix(c.Key, "PORT_QOS_MAP|"); ok && c.Differs("pfcwd_sw_enable") {
			lift("PFC_WD|" + port)
		}
	}
	if len(p.Lifted) == 0 {
		return changes
	}
	if p.Lifted.Has(BGPGlobals) { // gone from FRR with the instance, though the model has no reference
		for _, key := range p.live.Keys("ROUTE_REDISTRIBUTE") {
			lift(key)
		}
	}
	for grew := true; grew; {
		grew = false
		for key, referent := range referrers(p.live, liftedKinds) {
			// orchagent keeps a LAG that an ACL is bound to. Someone else's table stays all the same, since its ports must stay filtered.
			filters := Table(key) == "ACL_TABLE" && key != PinningTable
			grew = (p.Lifted.Has(referent) && !filters && lift(key)) || grew
		}
	}
	changes = slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return p.Lifted.Has(c.Key) })
	for key, row := range p.Lifted {
		changes = append(changes, Change{Key: key, Old: row}, Change{Key: key, New: target[key]})
	}
	return changes
}

// add appends stages in four rounds: rows that are in the way go, deepest first; rows are made
// and changed, shallowest first; rows that were still in use go; and fields are handed back.
func (p *Plan) add(changes []Change) {
	late := p.lateDeletions(changes)
	depth := depths{}
	teardown, build, cleanup := map[int][]Change{}, map[int][]Change{}, map[int][]Change{}
	var handBack []Change
	for _, c := range changes {
		d := depth.of(kindName(c.Key))
		switch {
		case c.New == nil && kindOf(c.Key).outlivesRow:
			reset := c.Old.with(p.defaultsOfRemoved(c), nil)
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
				if c.New = interim; maps.Equal(c.Old, interim) {
					continue
				}
			}
			// frrcfgd remembers a deleted group's values, and skips them when they return. An empty row makes it forget.
			if Table(c.Key) == peerGroups && c.Old == nil && len(c.New) > 0 && !p.restartsBGP {
				build[2*d-1] = append(build[2*d-1], Change{Key: c.Key, New: Fields{}})
				c.Old = Fields{}
			}
			build[2*d] = append(build[2*d], c)
		}
	}
	p.addRound(teardown)
	p.addRound(build)
	p.addRound(cleanup)
	p.addStage(handBack)
}

func (p *Plan) addRound(round map[int][]Change) {
	for _, d := range slices.Sorted(maps.Keys(round)) {
		p.addStage(round[d])
	}
}

func (p *Plan) addStage(changes []Change) {
	if len(changes) > 0 {
		SortChanges(changes)
		p.Stages = append(p.Stages, Stage{Changes: changes})
	}
}

// defaults returns what the switch uses for the fields of a row that it does not find there.
func (p *Plan) defaults(c Change) Fields {
	values := kindOf(c.Key).defaults
	if isPhysical(c.Key) && c.Old["fec"] != "" && c.Old["fec"] != "auto" { // SAI's default is automatic already
		values = values.with(Fields{"fec": usualFEC(c.New)}, nil)
	}
	if own := p.inForce[c.Key]; own != nil {
		values = values.with(own, nil)
	}
	return values
}

// defaultsOfRemoved returns the defaults of the fields that a change removes, or nil if it removes none that has another value.
func (p *Plan) defaultsOfRemoved(c Change) (values Fields) {
	for field, value := range p.defaults(c) {
		if _, has := c.New[field]; !has && c.Differs(field) && c.Old[field] != value {
			values = values.with(Fields{field: value}, nil)
		}
	}
	return values
}

// usualFEC stands in for a mode that the switch has not reported: SAI's default, unless the lanes cannot work without FEC.
func usualFEC(port Fields) string {
	const pam4Lane = 50_000
	if number(port["speed"], 0)/(strings.Count(port["lanes"], ",")+1) >= pam4Lane {
		return "rs"
	}
	return "none"
}

// interim returns what a row must hold until the end of the plan, or nil if it can go straight to c.New.
func (p *Plan) interim(c Change) Fields {
	held := p.defaultsOfRemoved(c)
	// orchagent reads these rows no further than a field that has gone, so the others get their old values first.
	if table := Table(c.Key); table == "SWITCH_HASH" || table == "SWITCH_TRIMMING" {
		for field, value := range c.Old {
			if _, has := c.New[field]; !has && held[field] == "" {
				held = held.with(Fields{field: value}, nil)
			}
		}
	}
	// With its real length back, buffermgrd binds the port itself, and must have the last word.
	if Table(c.Key) == "CABLE_LENGTH" && !p.live.DynamicBuffers() {
		for port, length := range c.Old {
			if length == "0m" && c.Differs(port) {
				if held == nil {
					held = Fields{}
				}
				held[port] = length
			}
		}
	}
	if held == nil {
		return nil
	}
	return c.New.with(held, nil)
}

// lateDeletions returns the deleted rows that must outlast the updates.
func (p *Plan) lateDeletions(changes []Change) map[string]bool {
	deleted, made := DB{}, map[string][]string{}
	for _, c := range changes {
		switch {
		case c.New == nil && !p.Lifted.Has(c.Key):
			deleted[c.Key] = c.Old
		case c.Old == nil && kindOf(c.Key).lingers:
			made[PortOf(c.Key)] = append(made[PortOf(c.Key)], c.Key)
		}
	}
	late := map[string]bool{}
	var keep func(key string, row Fields)
	keep = func(key string, row Fields) {
		for _, referent := range references(key, row) {
			if deleted.Has(referent) && !late[referent] {
				late[referent] = true
				keep(referent, deleted[referent])
			}
		}
	}
	lateKinds := map[string]bool{}
	for key, row := range deleted {
		lateKinds[kindName(key)] = true
		overlapped := slices.ContainsFunc(made[PortOf(key)], func(other string) bool { return overlap(key, other) })
		if kindOf(key).lingers && !overlapped && !strings.Contains(key, ",") {
			late[key] = true
			keep(key, row)
		}
	}
	for key, referent := range referrers(p.live, lateKinds) {
		if deleted.Has(referent) && !deleted.Has(key) && !p.Lifted.Has(key) {
			keep(key, p.live[key])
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

// IndexRange returns the queues or priority groups that a key such as BUFFER_PG|Ethernet0|3-4 covers.
func IndexRange(key string) (low, high int) {
	from, to, _ := strings.Cut(Part(key, 2), "-")
	low, _ = strconv.Atoi(from)
	return low, number(to, low)
}

// Writes counts the rows that the plan writes.
func (p *Plan) Writes() int {
	total := 0
	for _, stage := range p.Stages {
		total += len(stage.Changes)
	}
	return total
}
