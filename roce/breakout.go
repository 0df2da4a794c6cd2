package roce

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// Breakout is the ports that a document replaces. SONiC leaves the new ones with no QoS or buffer row.
type Breakout struct {
	At jsondoc.Value
	// Predecessors has the old port of each new one, and Removed the old ports whose names go.
	Predecessors map[string]string
	Removed      []string
}

// bindings has the QoS and buffer rows of each port, by its name and then by their keys as that port alone would have them.
type bindings map[string]configdb.DB

func bindingsIn(db configdb.DB) bindings {
	all := bindings{}
	for key, row := range db {
		if !isByPort(key) && (configdb.Table(key) != "PFC_WD" || key == watchdogGlobal) {
			continue
		}
		for port := range strings.SplitSeq(configdb.Part(key, 1), ",") {
			if all[port] == nil {
				all[port] = configdb.DB{}
			}
			all[port][keyFor(key, port)] = row
		}
	}
	return all
}

// keyFor returns the key of a binding on another port.
func keyFor(key, port string) string {
	return strings.Replace(key, "|"+configdb.Part(key, 1), "|"+port, 1)
}

// lacking returns a donor's rows as a port would have them, of the tables in which that has none of its own.
func lacking(port string, own, donor configdb.DB) configdb.DB {
	has, rows := map[string]bool{}, configdb.DB{}
	for key := range own {
		has[configdb.Table(key)] = true
	}
	for key, row := range donor {
		if !has[configdb.Table(key)] {
			rows[keyFor(key, port)] = row
		}
	}
	return rows
}

// isForOneSpeed recognises the headroom that the traditional buffermgrd binds.
func isForOneSpeed(key string, row configdb.Fields) bool {
	return configdb.Table(key) == "BUFFER_PG" && strings.HasPrefix(row["profile"], "pg_lossless_")
}

// Inherit returns the rules that hand the old ports' QoS and buffer rows to the new ones. facts is the switch before the breakout.
func (split Breakout) Inherit(facts *configdb.Facts) []configdb.Rule {
	if len(split.Predecessors) == 0 {
		return nil
	}
	bound, b := bindingsIn(facts.DB), &base{db: facts.DB, additions: map[string]addition{}}
	var usual string // for a cage that a breakout by hand has left bare
	for _, port := range facts.Ports.All {
		if len(bound[port.Name]) > len(bound[usual]) {
			usual = port.Name
		}
	}
	aside := configdb.Rule{Aside: true, Origin: configdb.From(split.At, "it belongs to a port that the breakout replaces")}
	for _, port := range split.Removed {
		aside.Keys = slices.AppendSeq(aside.Keys, maps.Keys(bound[port]))
	}
	origin := new(configdb.From(split.At, "a new port gets the QoS and buffer rows of the one that had its lanes"))
	for port, predecessor := range split.Predecessors {
		var own configdb.DB
		if facts.DB.Has("PORT|" + port) {
			own = bound[port]
		}
		donor := bound[predecessor]
		if len(donor) == 0 {
			donor = bound[usual]
		}
		rows := lacking(port, own, donor)
		maps.Copy(rows, own) // taken too, so that they are remembered for the way back
		for key, row := range rows {
			if !isForOneSpeed(key, row) {
				b.set(key, row, origin)
			} else if own.Has(key) {
				aside.Keys = append(aside.Keys, key)
			}
		}
	}
	slices.Sort(aside.Keys)
	return slices.Concat([]configdb.Rule{aside}, b.rules(nil), split.inheritLengths(facts.DB))
}

func (split Breakout) inheritLengths(db configdb.DB) (rules []configdb.Rule) {
	for _, key := range db.Keys("CABLE_LENGTH") {
		rule := configdb.Row(key, configdb.Fields{}, configdb.From(split.At, "a new port gets the cable length of the one that had its lanes"))
		for port, predecessor := range split.Predecessors {
			if length := db[key][predecessor]; length != "" {
				rule.Set[port] = length
			}
		}
		rule.Unset = slices.DeleteFunc(slices.Clone(split.Removed), func(port string) bool { return db[key][port] == "" })
		if len(rule.Set)+len(rule.Unset) > 0 {
			rules = append(rules, rule)
		}
	}
	return rules
}

// Bind gives headroom to the new ports that the earlier rules leave to the traditional buffermgrd.
// Rows of its own making would outlast the ports.
func (split Breakout) Bind(earlier []configdb.Rule, facts *configdb.Facts) []configdb.Rule {
	if len(split.Predecessors) == 0 || facts.DB.DynamicBuffers() {
		return nil
	}
	b := &base{db: configdb.Overlay(facts.DB, earlier), additions: map[string]addition{}}
	if !b.db.Has(losslessPoolKey) {
		return nil
	}
	b.bindHeadroom(split.At, facts, "breakout", func(port string) bool {
		_, made := split.Predecessors[port]
		return made
	})
	return b.rules(nil)
}

// extendToNewPorts adds to a template's rows. Many templates list their ports themselves, and so know none that a breakout makes.
func extendToNewPorts(rendered configdb.DB, predecessors map[string]string) configdb.DB {
	if len(predecessors) == 0 {
		return rendered
	}
	bound, rows := bindingsIn(rendered), maps.Clone(rendered)
	for port, predecessor := range predecessors {
		maps.Copy(rows, lacking(port, bound[port], bound[predecessor]))
		for _, key := range rendered.Keys("CABLE_LENGTH") {
			if length := cmp.Or(rendered[key][port], rendered[key][predecessor]); length != "" {
				rows[key] = rows[key].With(configdb.Fields{port: length}, nil)
			}
		}
	}
	return rows
}
