// Package roce turns a document's roce list into the QoS and buffer rows of a lossless fabric.
// It also describes those tables, and what shows that they took effect. It does no I/O. docs/roce.md describes the calculation.
package roce

import (
	"slices"
	"strconv"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// translation is the state of one call of Translate.
type translation struct {
	section  jsondoc.Value
	facts    *configdb.Facts
	dynamic  bool
	stock    *stock
	table    headroomTable
	pool     pool
	selected map[string]*entry // by port name

	ruleSet
	shared map[[2]string]string // the names given to objects that entries share, by table and plain name
	// sharedDSCP is the map of the first entry that has none of its own.
	sharedDSCP *dscpMap
	// tunes says that an entry which adopts changes something, and rearmed has those of them whose watchdog changes.
	tunes   bool
	rearmed []*entry
}

func newTranslation(facts *configdb.Facts) *translation {
	return &translation{
		facts: facts, dynamic: facts.DB.DynamicBuffers(),
		stock: survey(facts.DB, len(facts.Ports.All)), table: parseTable(facts.Image.HeadroomTable),
		shared:  map[[2]string]string{},
		ruleSet: ruleSet{db: facts.DB, taken: map[string]bool{}, reuses: !facts.KeepsFormerDefaults()},
	}
}

// Translate returns the rows that roce, lossy-ports and buffer-pools in third-party.fabric ask for. It reports problems through fabric.
func Translate(fabric jsondoc.Value, facts *configdb.Facts) ([]configdb.Rule, Summary) {
	section, pools := fabric.Get("roce"), fabric.Get("buffer-pools")
	var lossy []*configdb.Port
	if lossyPorts := fabric.Get("lossy-ports"); lossyPorts.Present() {
		lossy = configdb.WholeLAGs(facts.Ports.Select(lossyPorts))
	}
	entries := readEntries(section, lossy, facts.Ports)
	if len(entries) == 0 {
		if pools.Present() {
			pools.Invalid("the pools are for lossless ports, and there is no roce entry; add one, or remove them")
		}
		return nil, Summary{}
	}
	adopting := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return !e.adopts })
	entries = slices.DeleteFunc(entries, func(e *entry) bool { return e.adopts })
	selected := make(map[string]*entry, len(facts.Ports.All))
	for _, e := range entries {
		for _, port := range e.ports {
			selected[port.Name] = e
		}
	}
	base := &base{db: facts.DB}
	if len(entries) > 0 || pools.Present() {
		base = findBase(section, pools, facts, selected)
	}
	if base == nil {
		return nil, Summary{}
	}
	completed := *facts
	completed.DB = base.db
	t := newTranslation(&completed)
	t.section, t.selected = section, selected
	summary, ok := t.translate(entries, adopting)
	if !ok {
		return nil, Summary{}
	}
	summary.FromTemplates = base.fromTemplates
	if lossy != nil {
		summary.Lossy = configdb.Names(lossy)
	}
	return append(base.rules(t.rules), t.rules...), summary
}

func (t *translation) translate(entries, adopting []*entry) (summary Summary, ok bool) {
	var groups []*group
	var budget Budget
	var asked, mapped dscpSet
	if len(entries) > 0 {
		if !t.readPool() {
			return summary, false
		}
		asked, mapped = t.completeEntries(entries)
		groups, budget, ok = t.calculate(entries)
		if !ok {
			return summary, false
		}
	}
	kept, lossless := adoption{t}.adopt(adopting)
	poll := t.armWatchdogs(slices.Concat(entries, t.rearmed))
	if len(entries) > 0 || t.tunes {
		t.enableCounters()
	}
	summary = t.summarise(groups, kept, budget, poll)
	summary.DSCPs, summary.Mapped = (asked | lossless).members(), mapped.members()
	return summary, true
}

// calculate adds the maps, buffers and queues of the entries that do not adopt the switch's own.
func (t *translation) calculate(entries []*entry) (groups []*group, budget Budget, ok bool) {
	if t.table.unreadable != nil && !t.dynamic {
		t.section.Warn("the platform's pg_profile_lookup.ini has rows that cannot be read and are not used, on line %s", configdb.Brief(t.table.unreadable))
	}
	if t.dynamic { // the pool is what headroom leaves, and the thresholds follow from the pool
		budget = newDynamicModel(t.facts, t.stock, t.pool).budget(t.section, t.selected)
		t.pool.shared = budget.Shared
		if budget.Shared <= 0 {
			if !t.facts.Ports.Following() {
				return nil, budget, false
			}
			t.pool.shared = t.pool.memory / 2 // a running document keeps its rows, and status shows the overcommitment
		}
	}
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
	return groups, budget, true
}

// completeEntries takes from the switch what the entries leave to it. It returns the DSCPs that they themselves make lossless,
// and those of them that they name.
func (t *translation) completeEntries(entries []*entry) (asked, mapped dscpSet) {
	for _, e := range entries {
		own := e.losslessDSCPs()
		if own == 0 {
			t.facts.Ports.Object(e.place("dscp-map"), `no DSCP leads to a lossless queue (%s), so all traffic would be lossy; map RoCE's, such as "26": %d`,
				e.queues, e.queues.members()[0])
		}
		asked |= own
		mapped |= own & e.mapped
		if !t.facts.KeepsFormerDefaults() {
			t.keepLossless(e)
		}
		t.findLengths(e)
	}
	return asked, mapped
}

func (t *translation) portCount() int64 { return int64(len(t.facts.Ports.All)) }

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
