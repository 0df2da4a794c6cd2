package document

import (
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// limit grows with the switch. A port with every feature on takes less than perPort.
type limit struct {
	what          string
	base, perPort int
}

var (
	rowLimit = limit{"rows", 50_000, 32}
	// entryLimit is lower since each entry makes rules of its own, where the ports of one selector share theirs.
	entryLimit = limit{"list entries", 20_000, 8}
)

// selectorKeys are the keys under which each entry of a list can select every port.
var selectorKeys = []string{"select-ports", "egress-ports", "port"}

// tally counts against a limit.
type tally struct {
	limit
	panel *configdb.Ports
	count int
}

func (t *tally) most() int { return t.base + t.perPort*len(t.panel.All) }

// add lets a document that already runs pass any limit: refusing that would stop every repair.
func (t *tally) add(more int) (fits bool) {
	t.count += more
	return t.count <= t.most() || t.panel.Following()
}

func (t *tally) refuse(at jsondoc.Value) {
	at.Invalid("with this, the document expands to more than the limit of %d %s (%d, and %d for each of the switch's %d ports)",
		t.most(), t.what, t.base, t.perPort, len(t.panel.All))
}

// checkExpansion refuses a document that is far too large, before any row is built.
// It counts the entries of lists, and takes each port that an entry selects for one row.
func checkExpansion(root jsondoc.Value, facts *configdb.Facts) (fits bool) {
	// A panel remembers what is selected on it, so this needs its own.
	e := &expansion{
		panel:   configdb.NewPorts(facts.DB, facts.Ports.Cages),
		rows:    tally{limit: rowLimit, panel: facts.Ports},
		entries: tally{limit: entryLimit, panel: facts.Ports},
	}
	for key := range strings.FieldsSeq(standardKeys[""].served) {
		section := root.Get(key)
		if key == thirdParty { // the rest of it is someone else's
			section = section.Get("fabric")
		}
		if !e.walk(key, section) {
			return false
		}
	}
	return true
}

type expansion struct {
	panel         *configdb.Ports
	rows, entries tally
}

func (e *expansion) walk(key string, v jsondoc.Value) (fits bool) {
	if slices.Contains(selectorKeys, key) {
		return e.selectors(v)
	}
	if !e.entries.add(v.Len()) {
		e.entries.refuse(v)
		return false
	}
	if v.IsList() {
		for _, item := range v.Items() {
			if !e.walk("", item) {
				return false
			}
		}
	}
	if v.IsObject() {
		for key, member := range v.Members() {
			if !e.walk(key, member) {
				return false
			}
		}
	}
	return true
}

func (e *expansion) selectors(v jsondoc.Value) (fits bool) {
	selected := e.panel.Select(v.Quiet()) // its section says what is wrong with it
	if !e.rows.add(max(len(selected), v.Len())) {
		e.rows.refuse(v)
		return false
	}
	return true
}

// checkRows holds the rules to the limit exactly, before they are laid over a database.
func checkRows(root jsondoc.Value, rules []configdb.Rule, facts *configdb.Facts) {
	count := tally{limit: rowLimit, panel: facts.Ports}
	keys := map[string]bool{}
	for _, rule := range rules {
		if rule.Aside { // those rows are the switch's own
			continue
		}
		before := len(keys)
		for _, key := range rule.Keys {
			keys[key] = true
		}
		if !count.add(len(keys) - before) {
			count.refuse(root.At(rule.Origin.Path))
			return
		}
	}
}
