package roce

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"ucentral-agent/configdb"
)

// maxTableFigure is far above any switch's memory, and keeps interpolation from overflowing.
const maxTableFigure = 1 << 36

// tableRow is one line of pg_profile_lookup.ini.
type tableRow struct {
	line            int
	speed, metres   int64
	size, xon, xoff int64
	threshold       int64 // dynamic_th, or bytes where the pool is static; 0 if left out
	xonOffset       int64 // -1 if left out
}

// headroomTable is the platform's pg_profile_lookup.ini.
type headroomTable struct {
	bySpeed    map[int64][]tableRow // shortest cable first
	unreadable []string             // line numbers
}

func standardColumns() []string {
	return []string{"speed", "cable", "size", "xon", "xoff", "threshold", "xon_offset"}
}

// parseTable reads columns in the order that a header gives. Otherwise it does as buffermgrd
// (sonic-swss cfgmgr/buffermgr.cpp): columns go by position, and the last of two like rows wins.
func parseTable(text string) headroomTable {
	table := headroomTable{bySpeed: map[int64][]tableRow{}}
	columns := standardColumns()
	rows := map[[2]int64]tableRow{}
	for i, line := range strings.Split(strings.ToLower(strings.TrimPrefix(text, "\ufeff")), "\n") {
		if header := cells(strings.ReplaceAll(line, "#", " ")); isHeader(header) {
			columns = header
			continue
		}
		data, _, _ := strings.Cut(line, "#")
		values := cells(data)
		if row, ok := parseRow(values, columns); ok {
			row.line = i + 1
			rows[[2]int64{row.speed, row.metres}] = row
		} else if len(values) > 0 {
			table.unreadable = append(table.unreadable, strconv.Itoa(i+1))
		}
	}
	for _, row := range rows {
		table.bySpeed[row.speed] = append(table.bySpeed[row.speed], row)
	}
	for _, rows := range table.bySpeed {
		slices.SortFunc(rows, func(a, b tableRow) int { return cmp.Compare(a.metres, b.metres) })
	}
	return table
}

// exactly returns the row that buffermgrd would look up.
func (t headroomTable) exactly(speed, metres int64) (row tableRow, listed bool) {
	i := slices.IndexFunc(t.bySpeed[speed], func(row tableRow) bool { return row.metres == metres })
	if i < 0 {
		return row, false
	}
	return t.bySpeed[speed][i], true
}

// profile returns the one that buffermgrd makes of a row, for a pool whose mode is static or dynamic.
func (r tableRow) profile(mode string) configdb.Fields {
	fields := configdb.Fields{"pool": losslessPool, "size": itoa(r.size), "xon": itoa(r.xon), "xoff": itoa(r.xoff), mode + "_th": itoa(r.threshold)}
	if r.xonOffset >= 0 {
		fields["xon_offset"] = itoa(r.xonOffset)
	}
	return fields
}

func cells(line string) []string {
	return strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == ',' || r == ';' })
}

// isHeader tells a header from a comment that mentions columns: it names each needed one, and nothing else.
func isHeader(words []string) bool {
	known := standardColumns()
	if len(words) > len(known) || slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(known, word) }) {
		return false
	}
	return !slices.ContainsFunc(known[:5], func(needed string) bool { return !slices.Contains(words, needed) })
}

func parseRow(values, columns []string) (tableRow, bool) {
	row := tableRow{size: -1, xon: -1, xoff: -1, xonOffset: -1}
	targets := []*int64{&row.speed, &row.metres, &row.size, &row.xon, &row.xoff, &row.threshold, &row.xonOffset}
	known := standardColumns()
	for i, value := range values[:min(len(values), len(known))] {
		column := known[i] // a header may leave out the last columns, which buffermgrd reads all the same
		if i < len(columns) {
			column = columns[i]
		} else if slices.Contains(columns, column) {
			break
		}
		if column == "cable" {
			value = strings.TrimSuffix(value, "m")
		}
		n, err := strconv.ParseInt(value, 10, 64)
		if err != nil || n > maxTableFigure || (n < 0 && column != "threshold") {
			return row, false
		}
		*targets[slices.Index(known, column)] = n
	}
	return row, row.speed > 0 && row.metres > 0 && row.metres <= 10*maxCableMetres && min(row.size, row.xon, row.xoff) >= 0
}
