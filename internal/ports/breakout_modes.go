package ports

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// choice is the mode that the document gives one cage.
type choice struct {
	*cage
	mode string
	at   jsondoc.Value
}

// cageFinder resolves the selectors of the breakout list, which may name ports that do not exist yet.
type cageFinder struct {
	facts *configdb.Facts
	// The keys are in lower case, and those of the ports of every mode.
	byName  map[string]*cage
	byAlias map[string][]*cage
	byLane  map[string]*cage
}

func newCageFinder(cages []*cage, facts *configdb.Facts) cageFinder {
	f := cageFinder{facts: facts, byName: map[string]*cage{}, byAlias: map[string][]*cage{}, byLane: map[string]*cage{}}
	for _, c := range cages {
		for _, lane := range c.lanes {
			f.byLane[lane] = c
		}
		for _, l := range c.allLegs() {
			f.byName[strings.ToLower(l.name)] = c
			if alias := strings.ToLower(l.alias); !slices.Contains(f.byAlias[alias], c) {
				f.byAlias[alias] = append(f.byAlias[alias], c)
			}
		}
	}
	for _, c := range cages { // a mode that a cage lists in vain can reach into the names of the next
		f.byName[strings.ToLower(c.parent)] = c
	}
	return f
}

// readChoices returns one for each cage that the list selects without an error.
func readChoices(list jsondoc.Value, facts *configdb.Facts) (choices []choice) {
	entries := list.Items()
	if len(entries) == 0 {
		return nil
	}
	cages, err := readCages(facts.Image.Platform)
	switch {
	case err != nil:
		list.Invalid("found %s, but the switch's platform.json, which has the modes, cannot be read: %v", list.Found(), err)
		return nil
	case len(cages) == 0:
		list.Invalid("found %s, but this switch has no platform.json with breakout_modes, so no mode is accepted; "+
			"remove the key, or away from the switch name the HwSKU's folder with --hwsku", list.Found())
		return nil
	}
	finder, chosen := newCageFinder(cages, facts), map[*cage]choice{}
	for _, entry := range entries {
		entry.Closed("select-ports", "mode")
		at := entry.Get("mode").Required()
		wanted, refused := at.Text(64, ""), map[string]bool{}
		for _, selector := range selectorsOf(entry) {
			for _, c := range finder.find(selector) {
				mode, earlier := c.match(wanted), chosen[c]
				switch offered := strings.Join(slices.Sorted(maps.Keys(c.modes)), ", "); {
				case wanted == "" && !at.Present():
				case mode == "" && !refused[offered]:
					refused[offered] = true // the cages of a switch are mostly alike
					at.Expected("exactly one of the modes that platform.json has for " + c.parent + ": " + offered)
				case mode == "" || !finder.fits(selector, c, mode):
				case earlier.cage == nil:
					chosen[c] = choice{c, mode, at}
					choices = append(choices, chosen[c])
				case earlier.mode != mode:
					at.Invalid("found %s for the cage of %s, which %s makes %s; a cage has one mode", at.Found(), c.parent, earlier.at.Path(), earlier.mode)
				}
			}
		}
	}
	facts.Ports.CheckReadings()
	return choices
}

func selectorsOf(entry jsondoc.Value) []jsondoc.Value {
	selectors := entry.Get("select-ports").Required()
	if selectors.Present() && !selectors.IsList() {
		return []jsondoc.Value{selectors}
	}
	return selectors.Items()
}

func wordOf(selector jsondoc.Value) string {
	return strings.ToLower(strings.TrimSpace(selector.Quiet().Text(128, "")))
}

// find lets a name win over an alias, as the panel does.
func (f cageFinder) find(selector jsondoc.Value) (cages []*cage) {
	word := wordOf(selector)
	present := f.facts.Ports.Lookup(word)
	switch named, aliased := f.byName[word], f.byAlias[word]; {
	case named != nil && (present == nil || !strings.EqualFold(present.Name, word)):
		return []*cage{named}
	case present == nil && len(aliased) == 1:
		return aliased
	case present == nil && len(aliased) > 1:
		selector.Invalid("%s is an alias in the cages of both %s and %s; use front-panel numbers, or only names", selector.Found(), aliased[0].parent, aliased[1].parent)
		return nil
	}
	for _, port := range f.facts.Ports.Select(selector) {
		lane, _, _ := strings.Cut(f.facts.DB["PORT|"+port.Name]["lanes"], ",")
		c := f.byLane[strings.TrimSpace(lane)]
		if c == nil || len(c.modes) == 0 {
			selector.Invalid("%s selects %s, for whose lanes platform.json has no breakout_modes; select only cages that have some", selector.Found(), port.Name)
			return nil
		}
		cages = append(cages, c)
	}
	return slices.Compact(cages)
}

// fits refuses a port that only another mode would make.
func (f cageFinder) fits(selector jsondoc.Value, c *cage, mode string) bool {
	word, legs := wordOf(selector), c.legs(mode)
	isNamed := func(l leg) bool { return strings.EqualFold(l.name, word) || strings.EqualFold(l.alias, word) }
	ofOtherMode := slices.ContainsFunc(c.allLegs(), func(l leg) bool { return l.offset > 0 && isNamed(l) })
	if !ofOtherMode || slices.ContainsFunc(legs, isNamed) || f.facts.Ports.Lookup(word) != nil {
		return true
	}
	var names []string
	for _, l := range legs {
		names = append(names, l.name)
	}
	selector.Expected("a port that " + mode + " makes: " + strings.Join(names, ", "))
	return false
}

// What a document may leave out of a mode: nothing but spaces, the further speeds, or the count of lanes too.
var omissions = []*regexp.Regexp{regexp.MustCompile(`\s`), regexp.MustCompile(`\s|\[.*?\]`), regexp.MustCompile(`\s|\[.*?\]|\(\d+\)`)}

// match returns the one mode that a document's text stands for, or "".
func (c *cage) match(text string) string {
	text = strings.Join(strings.Fields(text), "")
	for _, omitted := range omissions {
		var found []string
		for mode := range c.modes {
			if strings.EqualFold(omitted.ReplaceAllString(mode, ""), text) && c.legs(mode) != nil {
				found = append(found, mode)
			}
		}
		if len(found) == 1 {
			return found[0]
		}
	}
	return ""
}
