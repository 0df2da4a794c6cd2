package roce

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

const (
	// formerMetres is what the first release took every cable for.
	formerMetres = 5
	// longestStockMetres is the longest cable of SONiC's templates.
	longestStockMetres = 300
)

func lengthText(metres int64) string { return itoa(metres) + "m" }

// readMetres returns 0 if no length is given. It rounds up, since SONiC takes whole metres and too much headroom is the safe error.
func readMetres(v jsondoc.Value, length *regexp.Regexp) int64 {
	const (
		afterError = 1 // causes no further one
		accepted   = `a length above 0 and up to 120000 m, such as "5m" or "2.5m"`
	)
	if !v.Present() {
		return 0
	}
	parts := length.FindStringSubmatch(v.Match(length, accepted))
	if parts == nil {
		return afterError
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // the pattern admits only numbers
	metres := int64(math.Ceil(number))
	if strings.EqualFold(parts[2], "km") {
		metres = int64(math.Round(number * 1000))
	}
	if metres < 1 || metres > maxCableMetres {
		v.Expected(accepted)
		return afterError
	}
	return metres
}

// cableMetres returns the length that the switch has for a port, or 0.
func (s *stock) cableMetres(db configdb.DB, port string) (metres int64) {
	for _, key := range s.cableKeys {
		metres = cmp.Or(number(strings.TrimSuffix(db[key][port], "m")), metres)
	}
	return max(0, min(metres, 10*maxCableMetres))
}

// findLengths gives each of an entry's ports the document's length, or else the switch's own.
func (t *translation) findLengths(e *entry) {
	if e.metres == 0 && t.facts.KeepsFormerDefaults() {
		e.metres = formerMetres
	}
	e.lengths = make(map[string]int64, len(e.ports))
	var unknown []string
	for _, port := range e.ports {
		metres := e.metres
		if metres == 0 {
			metres = t.stock.cableMetres(t.facts.DB, port.Name)
		}
		if metres == 0 {
			unknown = append(unknown, port.Name)
			metres = longestStockMetres // for a running document, whose port a breakout has just made
		}
		e.lengths[port.Name] = metres
	}
	if unknown != nil {
		t.facts.Ports.Object(e.at.Get("cable-length"), `is missing, and the switch's CABLE_LENGTH has no length for %s; headroom depends on it, so write it, such as "5m"`,
			configdb.Brief(unknown))
	}
}

// setCableLengths writes into whichever row already holds each port, as buffermgrd reads them all.
func (t *translation) setCableLengths(e *entry) {
	why := "0m keeps buffermgrd from rebinding the lossless priority groups; the real length is in the headroom profile"
	if t.dynamic {
		why = "the real length, rounded up to a metre, from which buffermgrd calculates headroom"
	}
	keys := t.stock.cableKeys
	if len(keys) == 0 {
		keys = []string{"CABLE_LENGTH|AZURE"} // the name that SONiC's own tools use
	}
	rows := map[string]configdb.Fields{}
	for _, port := range e.ports {
		length := "0m"
		if t.dynamic {
			length = lengthText(e.lengths[port.Name])
		}
		if t.dynamic && e.metres == 0 && t.stock.cableMetres(t.facts.DB, port.Name) > 0 {
			continue // it stays the operator's, and buffermgrd follows it
		}
		holders := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return t.facts.DB[key][port.Name] == "" })
		if len(holders) == 0 {
			holders = keys[:1]
		}
		for _, key := range holders {
			if rows[key] == nil {
				rows[key] = make(configdb.Fields, len(e.ports))
			}
			rows[key][port.Name] = length
		}
	}
	origin := configdb.From(e.place("cable-length"), why)
	origin.Inputs = map[string]string{"cable-length": "the switch's own"}
	if e.metres > 0 {
		origin.Inputs["cable-length"] = lengthText(e.metres)
	}
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		t.set([]string{key}, rows[key], origin)
	}
}
