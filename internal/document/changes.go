package document

import (
	"encoding/json"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/ports"
	"ucentral-agent/internal/redact"
)

// maxChanges bounds the list of them.
const maxChanges = 200

// Change is one place at which a document differs from the running one.
type Change struct {
	Action string `json:"action"`
	Path   string `json:"path"`
	// Line is that of the new document.
	Line int `json:"line,omitempty"`
	// Old and New are given where one plain value of the agent's own sections replaces another.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
}

// Changes is how a document differs from the running one.
type Changes struct {
	Listed   []Change `json:"document-changes"`
	Unlisted int      `json:"unlisted-document-changes,omitempty"`
}

// Count is how many there are.
func (c Changes) Count() int { return len(c.Listed) + c.Unlisted }

// Compare lists what tells two good documents' hashes apart. running is "" where there is none.
func Compare(running, next string) Changes {
	before, after := parsed([]byte(running)), parsed([]byte(next))
	shownBefore, shownAfter := parsed(redact.Message([]byte(running))), parsed(redact.Message([]byte(next)))
	changes := Changes{Listed: []Change{}}
	var note func(was, is jsondoc.Value)
	note = func(was, is jsondoc.Value) {
		path := is.Path()
		switch {
		case path == "uuid" || path == rolloutPath || was.Path() == rolloutPath || sameSpeed(was, is):
		case !was.Exists() && is.IsObject() && !is.IsEmpty() && (path == "" || path == thirdParty || path == fabricPath):
			for key, section := range is.Members() {
				note(was.Get(key), section)
			}
		case len(changes.Listed) == maxChanges:
			changes.Unlisted++
		default:
			change := changeOf(was, is)
			// Whoever may plan may not read the whole document, whose other parts could hold anything.
			if change.Action == configdb.Update && (strings.HasPrefix(path, fabricPath+".") || strings.HasPrefix(path, "metrics.")) {
				change.Old, change.New = shownBefore.At(path).Found(), shownAfter.At(path).Found()
			}
			changes.Listed = append(changes.Listed, change)
		}
	}
	jsondoc.Diff(before, after, note)
	return changes
}

// BesideRows lists what a good document asks for that no row holds, and that a config_db.json therefore cannot show.
func BesideRows(text string) Changes {
	root, changes := parsed([]byte(text)), Changes{Listed: []Change{}}
	for _, path := range []string{
		"metrics.statistics.interval", "metrics.health.interval",
		fabricPath + ".telemetry.state-interval", fabricPath + ".telemetry.health-interval",
		fabricPath + ".cabling", fabricPath + ".ptp", fabricPath + ".bgp.wcmp", fabricPath + ".bgp.quarantine",
	} {
		if part := root.At(path); part.Present() {
			changes.Listed = append(changes.Listed, changeOf(jsondoc.Value{}, part))
		}
	}
	return changes
}

// parsed returns a value that does not exist for a text that is no document.
func parsed(text []byte) jsondoc.Value {
	root, _ := jsondoc.Parse(text, &jsondoc.Report{})
	return root
}

func changeOf(was, is jsondoc.Value) Change {
	change := Change{Action: configdb.Update, Path: is.Path(), Line: is.Line()}
	switch {
	case !was.Exists():
		change.Action = configdb.Create
	case !is.Exists():
		change.Action = configdb.Delete
	}
	return change
}

func sameSpeed(was, is jsondoc.Value) bool {
	isPortList := strings.HasPrefix(is.Path(), "ethernet[") || strings.HasPrefix(is.Path(), fabricPath+".ports[")
	if !isPortList || !strings.HasSuffix(is.Path(), "].speed") {
		return false
	}
	speed, isNumber := inMegabits(is.Plain()).(json.Number)
	return isNumber && inMegabits(was.Plain()) == speed
}

// inMegabits returns a speed that has a unit as the number that it stands for, and anything else as it is.
func inMegabits(speed any) any {
	text, _ := speed.(string)
	if megabits, hasUnit := ports.Megabits(text); hasUnit {
		return json.Number(strconv.FormatInt(megabits, 10))
	}
	return speed
}

// dropSpeedUnits gives 100G the hash of 100000.
func dropSpeedUnits(content map[string]any) {
	others, _ := content[thirdParty].(map[string]any)
	fabric, _ := others["fabric"].(map[string]any)
	for _, list := range []any{content["ethernet"], fabric["ports"]} {
		entries, _ := list.([]any)
		for _, entry := range entries {
			if keys, _ := entry.(map[string]any); keys["speed"] != nil {
				keys["speed"] = inMegabits(keys["speed"])
			}
		}
	}
}
