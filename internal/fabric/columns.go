package fabric

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"ucentral-agent/configdb"
)

var (
	// qualifier is a word that adds nothing to the heading of a quantity.
	qualifier = regexp.MustCompile(`^(cable|link|fiber|fibre|port|interface|total)`)
	unitNoun  = regexp.MustCompile(`^(units?|uom|unitofmeasure(ment)?)$`)
	bracketed = regexp.MustCompile(`^([^(\[]*)[(\[](.*)[)\]]\s*$`)
)

// column is a column's name, and its other headings in lower case without punctuation.
type column struct {
	name     string
	required bool
	also     string
	measure  *measure // of a column of quantities, whose heading may give their unit
	unitsOf  *measure // of a column of units
}

func (c column) heads(heading string) bool {
	return bare(heading) == bare(c.name) || slices.Contains(strings.Fields(c.also), bare(heading))
}

func bare(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}

// afterNoun returns what follows the quantity's name in a heading: "ft" for "Cable length (ft)".
func (c column) afterNoun(heading string, m *measure) (rest string, found bool) {
	text := qualifier.ReplaceAllString(bare(heading), "")
	if strings.HasPrefix(c.name, "peer-") {
		text, found = strings.CutPrefix(text, "peer")
		if !found {
			return "", false
		}
	}
	for _, noun := range m.nouns {
		if rest, found := strings.CutPrefix(text, noun); found {
			return rest, true
		}
	}
	return "", false
}

// fits reports whether a heading is the column's, and returns the unit that it gives.
func (c column) fits(heading string) (unit string, fits bool) {
	if c.unitsOf != nil {
		rest, found := c.afterNoun(heading, c.unitsOf)
		return "", c.heads(heading) || found && unitNoun.MatchString(rest)
	}
	if c.measure == nil {
		return "", c.heads(heading)
	}
	rest, found := c.afterNoun(heading, c.measure)
	units := []string{rest, strings.TrimPrefix(rest, "in")}
	if match := bracketed.FindStringSubmatch(heading); match != nil && rest == "" {
		units = []string{match[2]} // a sign, such as ' for feet
	}
	for _, unit := range units {
		if found && (unit == "" || c.measure.factor(unit) != 0) {
			return unit, true
		}
	}
	return "", false
}

// place is where a column is in a sheet.
type place struct {
	found bool
	index int
	unit  string // from the heading
}

// placeColumns finds each column in the header.
func (p *Plan) placeColumns(file string, h header, columns []column) (places []place, ok bool) {
	if len(h.missing) > 0 {
		p.lose(file, h.line, "no column named %s: expected a CSV file with a header such as %s", strings.Join(h.missing, ", "), headerLine(columns))
		return nil, false
	}
	places = make([]place, len(columns))
	var ignored []string
	for index, heading := range h.headings {
		i, unit := columnOf(h.headings, index, columns)
		switch {
		case i >= 0 && places[i].found:
			p.lose(file, h.line, "both %.40q and %.40q are the %s column; rename one", h.headings[places[i].index], heading, columns[i].name)
			return nil, false
		case i >= 0:
			places[i] = place{true, index, unit}
		case strings.TrimSpace(heading) != "":
			ignored = append(ignored, heading)
		}
	}
	for n, heading := range ignored {
		for i, c := range columns {
			if !places[i].found && c.hasUnknownUnit(heading) {
				p.lose(file, h.line, "cannot read the unit in the heading %.40q: expected one such as %s; rename the column if it does not hold the %s",
					heading, c.measure.example, c.name)
				return nil, false
			}
		}
		ignored[n] = fmt.Sprintf("%.40q", heading)
	}
	if len(ignored) > 0 {
		p.note("%s: columns that are not used: %s", file, configdb.Brief(ignored))
	}
	return places, true
}

// hasUnknownUnit reports whether a heading that fits no column starts with the name of this one's quantity.
func (c column) hasUnknownUnit(heading string) bool {
	if c.measure == nil {
		return false
	}
	rest, _ := c.afterNoun(heading, c.measure)
	words := strings.FieldsFunc(heading, func(r rune) bool { return !unicode.IsLetter(r) })
	isNoun := func(word string) bool { return slices.Contains(c.measure.nouns, strings.ToLower(word)) }
	return rest != "" && slices.ContainsFunc(words, isNoun)
}

// columnOf returns the column that one of the headings names, or -1.
func columnOf(headings []string, index int, columns []column) (i int, unit string) {
	heading := headings[index]
	if unitNoun.MatchString(bare(heading)) {
		// A bare "Unit" is that of the quantity to its left, or else of the one to its right. Elsewhere it is a place in a rack.
		for _, beside := range []int{index - 1, index + 1} {
			for _, c := range columns {
				if c.measure == nil || beside < 0 || beside == len(headings) {
					continue
				}
				if _, fits := c.fits(headings[beside]); fits {
					return slices.IndexFunc(columns, func(units column) bool { return units.unitsOf == c.measure }), ""
				}
			}
		}
	}
	for i, c := range columns {
		if unit, fits := c.fits(heading); fits {
			return i, unit
		}
	}
	return -1, ""
}

// headerLine names the columns, but for those of units.
func headerLine(columns []column) string {
	var names []string
	for _, c := range columns {
		if c.unitsOf == nil {
			names = append(names, c.name)
		}
	}
	return strings.Join(names, ",")
}
