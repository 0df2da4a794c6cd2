// Package roce turns a document's roce list into the QoS and buffer rows of a lossless fabric.
// docs/roce.md describes the calculation.
package roce

import (
	"strconv"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/jsondoc"
)

// namePrefix marks the objects that the agent makes.
const namePrefix = "roce_"

// translation is the state of one call of Translate.
type translation struct {
	section  jsondoc.Value
	facts    *configdb.Facts
	dynamic  bool
	stock    *stock
	table    headroomTable
	pool     pool
	asic     asic              // under the dynamic model
	selected map[string]*entry // by port name

	rules  []configdb.Rule
	taken  map[string]bool      // the keys of the objects made so far
	shared map[[2]string]string // the names given to objects that entries share, by table and plain name
}

// Translate returns the rows that third-party.fabric.roce asks for. It reports problems through section.
func Translate(section jsondoc.Value, facts *configdb.Facts) ([]configdb.Rule, Summary) {
	entries := readEntries(section, facts.Ports)
	if len(entries) == 0 {
		return nil, Summary{}
	}
	t := &translation{
		section: section, facts: facts, dynamic: facts.DB.DynamicBuffers(),
		stock: survey(facts.DB, len(facts.Ports.All)), table: parseTable(facts.Image.HeadroomTable),
		selected: make(map[string]*entry, len(facts.Ports.All)), taken: map[string]bool{}, shared: map[[2]string]string{},
	}
	if !t.readPool() {
		return nil, Summary{}
	}
	if t.table.unreadable != nil && !t.dynamic {
		section.Warn("the platform's pg_profile_lookup.ini has rows that cannot be read and are not used, on line %s", configdb.Brief(t.table.unreadable))
	}
	for _, e := range entries {
		for _, port := range e.ports {
			t.selected[port.Name] = e
		}
	}
	var budget Budget
	if t.dynamic { // the pool is what headroom leaves, and the thresholds follow from the pool
		t.asic = readASIC(facts)
		budget = t.dynamicBudget()
		t.pool.shared = budget.Shared
		if budget.Shared <= 0 {
			if !facts.Ports.Following() {
				return nil, Summary{}
			}
			t.pool.shared = t.pool.memory / 2 // a running document keeps its rows, and status shows the overcommitment
		}
	}
	var groups []*group
	for _, e := range entries {
		groups = append(groups, t.groupsOf(e)...)
		t.setCableLengths(e)
		t.bindMaps(e)
	}
	if !t.dynamic {
		budget = t.checkBudget(groups)
	}
	t.clearOverlaps(groups)
	for _, g := range groups {
		t.bindBuffers(g)
		t.bindQueues(g)
	}
	poll := t.armWatchdogs(entries)
	t.enableCounters()
	return t.rules, t.summarise(groups, budget, poll)
}

func (t *translation) portCount() int64 { return int64(len(t.facts.Ports.All)) }

func (t *translation) set(keys []string, fields configdb.Fields, origin configdb.Origin) {
	if len(keys) > 0 {
		t.rules = append(t.rules, configdb.Rule{Keys: keys, Set: fields, Origin: origin})
	}
}

// object makes a named row and returns its name. A name that someone else's row has is
// passed over: that row may have other users, and fields that can be neither changed nor removed.
func (t *translation) object(table, plain string, fields configdb.Fields, origin configdb.Origin) string {
	name := namePrefix + plain
	for n := 2; t.facts.DB.Has(configdb.Key(table, name)) || t.taken[configdb.Key(table, name)]; n++ {
		name = namePrefix + plain + "-" + strconv.Itoa(n)
	}
	key := configdb.Key(table, name)
	t.taken[key] = true
	t.set([]string{key}, fields, origin)
	return name
}

// sharedObject makes, the first time that it is asked for, an object that all entries may use.
func (t *translation) sharedObject(table, plain, formula string, fields func() configdb.Fields) string {
	id := [2]string{table, plain}
	if t.shared[id] == "" {
		t.shared[id] = t.object(table, plain, fields(), configdb.From(t.section, formula))
	}
	return t.shared[id]
}

func itoa(n int64) string { return strconv.FormatInt(n, 10) }

// number reads a figure from the switch's rows, and takes one that is absent or absurd for 0.
func number(text string) int64 {
	if text == "" {
		return 0
	}
	n, err := strconv.ParseInt(text, 10, 48)
	if err != nil {
		return 0
	}
	return n
}
