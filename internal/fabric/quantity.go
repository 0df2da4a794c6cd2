package fabric

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxMetres = 120_000

var (
	amountAndUnit = regexp.MustCompile(`^([.,]?\d(?:[\d.,'’\p{Zs}]*\d)?(?:e[+-]?\d+)?)[\s\p{Zs}]*(\D*)$`)
	// One point or comma before three digits could mark thousands or a fraction.
	twoReadings = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	// groupings match the whole part and the fraction of a number with marks of thousands.
	groupings = []*regexp.Regexp{
		regexp.MustCompile(`^([1-9]\d{0,2}(?:['’\p{Zs}]\d{3})+)([.,]\d+)?$`),
		regexp.MustCompile(`^([1-9]\d{0,2}(?:,\d{3})+)(\.\d+)?$`),
		regexp.MustCompile(`^([1-9]\d{0,2}(?:\.\d{3})+)(,\d+)?$`),
	}
	speedUnit = regexp.MustCompile(`^(k|kilo|m|mega|g|gig|giga|t|tera|)(?:b|bits?|e|be)?(?:ps|s|sec|persecond)?$`)
)

// ungroup takes the marks of thousands out of a number.
func ungroup(number string) string {
	for _, pattern := range groupings {
		if match := pattern.FindStringSubmatch(number); match != nil {
			return bare(match[1]) + match[2]
		}
	}
	return number
}

// measure is a kind of quantity. Its unit may stand in the cell, in a column of its own or in the heading.
type measure struct {
	nouns   []string // that head its column
	example string   // of units, for messages
	// factor returns the size of a unit, or 0 for a word that is none.
	factor func(unit string) float64
	// value checks a number whose unit has that size. The size is 0 if no unit was given.
	value func(number string, factor float64) (int, error)
}

var (
	speeds  = &measure{[]string{"speed", "bandwidth"}, "Gb/s, Mb/s or kb/s", megabitsIn, speedOf}
	lengths = &measure{[]string{"length", "len", "distance"}, "m, cm, km, ft, in or mi", metresIn, lengthOf}
)

// ParseSpeed returns a port speed in Mb/s.
func ParseSpeed(text string) (int, error) { return speeds.parse(quantity{text: text}) }

// ParseLength returns a cable's length in metres. It rounds up, since too much headroom is the safe error.
func ParseLength(text string) (int, error) { return lengths.parse(quantity{text: text}) }

// quantity is a cell, with what the sheet says of its unit elsewhere.
type quantity struct {
	text          string
	unitCell      string
	headingUnit   string
	hasUnitColumn bool
}

func (m *measure) parse(q quantity) (int, error) {
	match := amountAndUnit.FindStringSubmatch(strings.ToLower(q.text))
	if match == nil {
		return m.value("", 0)
	}
	number, own := match[1], match[2]
	for _, unit := range []string{own, q.unitCell} {
		if unit != "" && m.factor(unit) == 0 {
			return 0, fmt.Errorf("cannot read the unit %.40q; expected one such as %s", unit, m.example)
		}
	}
	// A heading gives the unit of bare numbers only.
	unit := cmp.Or(own, q.headingUnit, q.unitCell)
	switch {
	case q.unitCell != "" && m.factor(unit) != m.factor(q.unitCell):
		return 0, fmt.Errorf("it has two units, %.40q and %.40q; leave one", unit, q.unitCell)
	case unit == "" && q.hasUnitColumn && m == lengths:
		return 0, fmt.Errorf("its unit cell is empty; expected one such as %s", m.example)
	}
	return m.value(number, m.factor(unit))
}

func amountOf(number string) float64 {
	amount, _ := strconv.ParseFloat(strings.Replace(ungroup(number), ",", ".", 1), 64) // 0 is no speed and no length
	return amount
}

func megabitsIn(unit string) float64 {
	unit = bare(unit)
	match := speedUnit.FindStringSubmatch(unit)
	switch {
	case match == nil:
		return 0
	case match[1] != "":
		return map[byte]float64{'k': 1e-3, 'm': 1, 'g': 1e3, 't': 1e6}[unit[0]]
	case strings.HasPrefix(unit, "b"):
		return 1e-6
	}
	return 0
}

func speedOf(number string, factor float64) (int, error) {
	factors := []float64{factor}
	if factor == 0 {
		// No Ethernet speed is another one's thousandfold, so a bare number has only one reading.
		factors = []float64{1, 1e3}
	}
	for _, factor := range factors {
		speed := math.Round(amountOf(number) * factor)
		if slices.Contains([]float64{10e3, 20e3, 25e3, 40e3, 50e3, 100e3, 200e3, 400e3, 800e3, 1600e3}, speed) {
			return int(speed), nil
		}
	}
	return 0, errors.New("expected an Ethernet speed from 10G to 1600G, such as 400G or 400000")
}

func metresIn(unit string) float64 {
	const foot, inch = 0.3048, 0.0254
	switch unit {
	case "'", "’", "′":
		return foot
	case `"`, "”", "″":
		return inch
	}
	switch strings.TrimSuffix(strings.Replace(bare(unit), "metre", "meter", 1), "s") {
	case "mm", "millimeter":
		return 0.001
	case "cm", "centimeter":
		return 0.01
	case "m", "mtr", "meter":
		return 1
	case "km", "kilometer":
		return 1000
	case "in", "inch", "inche":
		return inch
	case "ft", "foot", "feet":
		return foot
	case "yd", "yard":
		return 3 * foot
	case "mi", "mile":
		return 5280 * foot
	}
	return 0
}

func lengthOf(number string, factor float64) (int, error) {
	if twoReadings.MatchString(number) {
		return 0, errors.New("the mark could set off thousands or a fraction; write it without thousands separators, or with two decimals")
	}
	metres := math.Ceil(math.Round(amountOf(number)*cmp.Or(factor, 1)*1000) / 1000)
	if metres < 1 || metres > maxMetres {
		return 0, fmt.Errorf("expected a length above 0 and up to %d m, such as 5m or 2.5m", maxMetres)
	}
	return int(metres), nil
}

// quantityReader returns a reader of one column of quantities, whose units may be in another.
func quantityReader(index, unitIndex int) func(*row) int {
	byUnit := map[string]func(string) (int, error){}
	return func(r *row) int {
		m, unit := r.columns[index].measure, r.cells[unitIndex]
		parse := byUnit[unit]
		if parse == nil {
			q := quantity{unitCell: strings.Clone(unit), headingUnit: r.places[index].unit, hasUnitColumn: r.places[unitIndex].found}
			parse = remembering(func(text string) (int, error) {
				q.text = text
				return m.parse(q)
			})
			if unit == "" || m.factor(unit) != 0 {
				byUnit[q.unitCell] = parse
			}
		}
		value, _ := cell(r, index, parse)
		return value
	}
}
