package configdb

import (
	"maps"
	"slices"
	"strings"
)

// LostPorts returns the names of the ports that go on the way to target. One that gets other lanes is among them:
// the ASIC takes lanes only when it makes a port.
func (db DB) LostPorts(target DB) (names []string) {
	for _, key := range db.Keys("PORT") {
		if !target.Has(key) || target[key]["lanes"] != db[key]["lanes"] {
			names = append(names, Part(key, 1))
		}
	}
	return names
}

// planBreakout takes the steps of breakOutPort in sonic-utilities' config/config_mgmt.py. The lost ports are shut,
// their rows go, and then they do. What is left is an ordinary plan, which makes the new ports before their rows.
func (ks *Kinds) planBreakout(live, target DB, lost []string, options PlanOptions) *Plan {
	first, rest := &Plan{kinds: ks}, maps.Clone(live)
	ports := KeysOf("PORT", lost)
	going := ks.restingOn(live, ports)

	early := slices.DeleteFunc(slices.Collect(maps.Keys(going)), func(key string) bool { return !ks.of(key).GoesBeforeLink })
	first.tearDown(rest, ks.restingOn(live, early))
	first.shut(rest, ports)
	first.tearDown(rest, going)

	p := ks.Plan(rest, target, Diff(rest, target), options)
	p.Stages, p.Live = slices.Concat(first.Stages, p.Stages), live
	for key := range going {
		if target.Has(key) {
			p.Lifted[key] = live[key]
		}
	}
	return p
}

// shut adds the stage that shuts some ports, and does the same in db.
func (p *Plan) shut(db DB, ports []string) {
	var changes []Change
	for _, key := range ports {
		if row := db[key]; row["admin_status"] == "up" {
			db[key] = row.With(Fields{"admin_status": "down"}, nil)
			changes = append(changes, Change{key, row, db[key]})
		}
	}
	p.addStage(changes)
}

// tearDown adds the stages that delete some rows, deepest first, and takes them out of db.
func (p *Plan) tearDown(db DB, keys map[string]bool) {
	round := map[int][]Change{}
	for key := range keys {
		if depth := p.kinds.of(key).depth; db.Has(key) {
			round[-depth] = append(round[-depth], Change{Key: key, Old: db[key]})
			delete(db, key)
		}
	}
	p.addRound(round)
}

// restingOn returns some keys, and those of the rows that refer to them directly or through others.
func (ks *Kinds) restingOn(db DB, keys []string) map[string]bool {
	found := map[string]bool{}
	for _, key := range keys {
		found[key] = true
	}
	for before := 0; before < len(found); {
		before = len(found)
		for key, row := range db {
			if !found[key] && ks.restsOn(key, row, found) {
				found[key] = true
			}
		}
	}
	return found
}

func (ks *Kinds) restsOn(key string, row Fields, others map[string]bool) bool {
	k := ks.of(key)
	if k.FieldsArePorts || (k.StaysPut != nil && k.StaysPut(key)) {
		return false
	}
	for _, referent := range ks.references(key, row) {
		if others[referent] {
			return true
		}
	}
	bound := KeysOf("PORT", strings.Split(row[k.PortList], ","))
	return slices.ContainsFunc(bound, func(port string) bool { return others[port] })
}

// dropWithPorts takes out of target what rests on the ports that it lacks. Such a port cannot stay for the sake of a row,
// since other ports take its lanes. It returns those rows, except QoS bindings, which buffermgrd and `config qos reload` make unasked.
func (ks *Kinds) dropWithPorts(live, target DB) (dropped []Dependent) {
	gone := slices.DeleteFunc(live.LostPorts(target), func(port string) bool { return target.Has("PORT|" + port) })
	if len(gone) == 0 {
		return nil
	}
	for key := range ks.restingOn(target, KeysOf("PORT", gone)) {
		port := ks.PortOf(key)
		if !target.Has(key) || port == "" {
			continue
		}
		delete(target, key)
		if live.Has(key) && !IsQoS(Table(key)) {
			dropped = append(dropped, Dependent{Key: key, Needs: "PORT|" + port, Dropped: true})
		}
	}
	for key, row := range target {
		if ks.of(key).FieldsArePorts {
			target.put(key, row.With(nil, gone))
		}
	}
	return dropped
}
