package document

import (
	"maps"
	"slices"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/services"
	"ucentral-agent/roce"
)

// Corrector puts right the rows that an earlier agent stored, and that are known to crash or mislead SONiC.
// All other rows wait for the next push.
type Corrector struct {
	Release int
	// Frrcfgd says that frrcfgd configures FRR from the rows.
	Frrcfgd bool
	// NoAutoFEC says that the ports do not list the FEC mode auto. orchagent then drops a row that has it.
	NoAutoFEC bool
}

// Row returns a row as it must be, and whether that differs.
func (c Corrector) Row(key string, row configdb.Fields) (configdb.Fields, bool) {
	var fix configdb.Fields
	switch table := configdb.Table(key); {
	case table == "BUFFER_PROFILE":
		fix = roce.CorrectTemplate(row)
	case table == "PORT" && row["fec"] == "auto" && c.NoAutoFEC:
		row = maps.Clone(row)
		delete(row, "fec")
		return row, true
	case key == configdb.Metadata:
		fix = bgp.CorrectMode(row, c.Release)
	case table == "STATIC_ROUTE" && c.Frrcfgd:
		fix = services.CorrectRoute(row)
	}
	if fix == nil {
		return row, false
	}
	corrected := maps.Clone(row)
	maps.Copy(corrected, fix)
	return corrected, true
}

// Rules returns the rules as they must be, the keys that they change, and the ownership of the fields that they add.
func (c Corrector) Rules(stored []configdb.Rule) (rules []configdb.Rule, keys []string, added configdb.Ownership) {
	rules = stored
	for i, rule := range stored {
		row, differs := c.Row(rule.Keys[0], rule.Set)
		if !differs {
			continue
		}
		if keys == nil {
			rules = slices.Clone(stored)
		}
		rules[i].Set = row
		keys = append(keys, rule.Keys...)
		fields := slices.DeleteFunc(slices.Sorted(maps.Keys(row)), func(field string) bool { return rule.Set[field] != "" })
		if len(fields) > 0 {
			added = append(added, configdb.Holding{Keys: rule.Keys, Created: true, Added: fields})
		}
	}
	return rules, keys, added
}
