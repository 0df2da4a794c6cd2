package document

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/ports"
	"ucentral-agent/roce"
)

// translateOnNewPorts reads the breakout first. The other sections then see the switch as if it had always had the new ports,
// and their rules are laid over the breakout's.
func (t *Translation) translateOnNewPorts(root jsondoc.Value, facts *configdb.Facts, report *jsondoc.Report) {
	list := root.At(fabricPath).Get(ports.BreakoutSection.Name)
	breakout := ports.ReadBreakout(list, facts)
	t.add(ports.BreakoutSection.Name, breakout.Rules...)
	qos := roce.Breakout{At: list, Predecessors: breakout.Predecessors, Removed: breakout.Removed}
	t.add(ports.BreakoutSection.Name, qos.Inherit(facts)...)
	first := t.Rules
	if len(first) > 0 {
		facts = breakout.Apply(facts, first)
	}
	t.Rules, t.Lanes = nil, breakout.Lanes
	t.translate(root, facts, report)
	t.Rules = append(first, t.Rules...)
}

func (d *draft) bindNewPorts() []configdb.Rule {
	return roce.Breakout{At: d.Fabric.Get(ports.BreakoutSection.Name), Predecessors: d.Facts.Predecessors}.Bind(d.Earlier, d.Facts)
}

// Replaces reports whether the document's breakout makes a port, or rules out one of that name.
func (t *Translation) Replaces(port string) bool { return t.portRule(port) != nil }

func (t *Translation) portRule(port string) *configdb.Rule {
	for i := range t.Rules {
		if rule := &t.Rules[i]; rule.Whole && slices.Contains(rule.Keys, "PORT|"+port) {
			return rule
		}
	}
	return nil
}

// brokenOut returns the facts of a switch once it has the ports that some rules make.
func brokenOut(facts *configdb.Facts, rules []configdb.Rule) *configdb.Facts {
	rules = slices.DeleteFunc(slices.Clone(rules), func(rule configdb.Rule) bool { return rule.Section != ports.BreakoutSection.Name })
	if len(rules) == 0 {
		return facts
	}
	return ports.Breakout{}.Apply(facts, rules)
}

// Stranded refuses to delete a port, or to make it anew on other lanes, while someone else's row names it.
// It looks at every table, since one that the agent does not know can hold a port in the ASIC too.
func (t *Translation) Stranded(running *Translation, live, target configdb.DB) (problems []jsondoc.Problem) {
	lost := map[string]bool{}
	for _, port := range live.LostPorts(target) {
		lost[port] = true
	}
	if len(lost) == 0 {
		return nil
	}
	wanted, given := t.wantedRows(), running.wantedRows()
	for _, key := range slices.Sorted(maps.Keys(target)) {
		if !live.Has(key) || followsPort(key) {
			continue
		}
		for field, port := range portsNamed(key, target[key]) {
			ours := wanted[key][field] != "" || given[key][field] != "" || (field == "" && (wanted.Has(key) || given.Has(key)))
			if !lost[port] || ours {
				continue
			}
			origin := configdb.Origin{Path: fabricPath + "." + ports.BreakoutSection.Name}
			if rule := t.portRule(port); rule != nil {
				origin = rule.Origin
			}
			problems = append(problems, problemAt(origin, jsondoc.Invalid,
				"the cage's new mode would delete %s, but %s, which the agent did not write, depends on it; remove that first, or keep the mode", port, key))
			break
		}
	}
	return problems
}

// followsPort reports whether a row comes and goes with its port. One that several ports share cannot.
func followsPort(key string) bool {
	table := configdb.Table(key)
	return table == "PORT" || table == "BREAKOUT_CFG" || (configdb.IsQoS(table) && !strings.Contains(key, ","))
}

// portsNamed yields the words of a row that may be ports, each with its field, or with "" for the key.
func portsNamed(key string, row configdb.Fields) iter.Seq2[string, string] {
	return func(yield func(field, port string) bool) {
		lists := row.With(configdb.Fields{"": strings.ReplaceAll(key, "|", ",")}, []string{"description"})
		if configdb.Table(key) == "DEVICE_NEIGHBOR" {
			delete(lists, "port") // the far end's
		}
		for _, field := range slices.Sorted(maps.Keys(lists)) {
			for word := range strings.SplitSeq(lists[field], ",") {
				if !yield(field, ports.LinkUnder(strings.TrimSpace(word))) {
					return
				}
			}
		}
	}
}
