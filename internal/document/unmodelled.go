package document

import (
	"fmt"
	"slices"
	"strings"

	"ucentral-agent/ars"
	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/ports"
	"ucentral-agent/roce"
)

// fit drops each section that needs a table or field which the image does not
// model, since one such row can stop the next boot. Half a section would be worse than none,
// except in ports, whose fields stand alone.
func (t *Translation) fit(facts *configdb.Facts, report *jsondoc.Report) {
	lacking := map[string]bool{}
	t.Rules = slices.DeleteFunc(t.Rules, func(rule configdb.Rule) bool {
		missing := unmodelled(rule, facts.Image.Model)
		if missing == "" {
			return false
		}
		problem := problemAt(rule.Origin, jsondoc.Unsupported, "this image does not model %s", missing)
		switch {
		case rule.Section == ports.Section.Name:
		case rule.Section == roce.Section.Name && !facts.Ports.Following():
			problem.Severity = jsondoc.Invalid
			problem.Reason += ", so the ports would not be lossless; " + remedyForRoCE(missing)
		default:
			problem.Reason += ", so the " + rule.Section + " section is left out"
		}
		lacking[rule.Section] = rule.Section != ports.Section.Name
		report.Add(problem)
		return true
	})
	for _, s := range sections {
		lacking[s.Name] = lacking[s.Name] || lacking[s.BuildsOn]
	}
	t.Rules = slices.DeleteFunc(t.Rules, func(rule configdb.Rule) bool { return lacking[rule.Section] })
	if lacking[roce.Section.Name] {
		t.RoCE = roce.Summary{}
	}
	if lacking[bgp.Section.Name] {
		t.Paths = bgp.Paths{}
	}
	if lacking[ars.Section.Name] {
		t.ARS = ars.Summary{}
	}
}

func remedyForRoCE(missing string) string {
	if strings.HasPrefix(missing, "PFC_WD") {
		return `write "pfc": {"watchdog": false} to go without the watchdog, or install a newer image`
	}
	return "install a newer image"
}

func problemAt(origin configdb.Origin, severity jsondoc.Severity, format string, args ...any) jsondoc.Problem {
	return jsondoc.Problem{Severity: severity, Path: origin.Path, Line: origin.Line, Reason: fmt.Sprintf(format, args...)}
}

func unmodelled(rule configdb.Rule, model *configdb.Model) string {
	if rule.Aside {
		return ""
	}
	checked := ""
	for _, key := range rule.Keys {
		table := configdb.Table(key)
		if table == checked && model.IsList(table) {
			continue
		}
		if !model.HasRow(key) {
			return table
		}
		for field := range rule.Set {
			if table != checked && !model.HasField(key, field) {
				return table + " " + strings.TrimSuffix(field, "@")
			}
		}
		checked = table
	}
	return ""
}
