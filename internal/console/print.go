package console

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/redact"
)

// Printable keeps text from a document, a neighbour or CONFIG_DB from driving the terminal, and secrets out of it.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, redact.Text(text))
}

// Say prints a line.
func (c *Console) Say(format string, args ...any) {
	fmt.Fprintln(c.Out, Printable(fmt.Sprintf(format, args...)))
}

// Table prints rows in columns, under a header unless that is "". An empty cell shows as "-".
func (c *Console) Table(header string, rows [][]any) {
	w := tabwriter.NewWriter(c.Out, 0, 0, 2, ' ', 0)
	if header != "" && len(rows) > 0 {
		fmt.Fprintln(w, strings.ReplaceAll(header, " ", "\t"))
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.ReplaceAll(Printable(fmt.Sprint(cell)), "\n", "; ")
			if cells[i] == "" {
				cells[i] = "-"
			}
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush()
}

// Paragraph prints a table after an empty line, or nothing if it has no rows.
func (c *Console) Paragraph(header string, rows [][]any) {
	if len(rows) > 0 {
		c.Say("")
		c.Table(header, rows)
	}
}

// Warn prints a line on standard error.
func (c *Console) Warn(format string, args ...any) {
	fmt.Fprintln(c.Err, Printable(fmt.Sprintf(format, args...)))
}

func word(value string) string {
	if value == "" || strings.ContainsAny(value, " \n") {
		return strconv.Quote(value)
	}
	return value
}

// Fields shows a row on one line.
func Fields(row configdb.Fields) string {
	var pairs []string
	for _, name := range slices.SortedFunc(maps.Keys(row), CompareFields) {
		pairs = append(pairs, name+"="+word(row[name]))
	}
	return strings.Join(pairs, " ")
}

// CompareFields is alphabetical, but for the numbers and ports that some tables have as fields.
func CompareFields(a, b string) int {
	if strings.TrimRight(a, "0123456789") == strings.TrimRight(b, "0123456789") {
		return configdb.CompareNames(a, b)
	}
	return strings.Compare(a, b)
}

// Edits prints changes to rows.
func (c *Console) Edits(edits []configdb.Edit) {
	slices.SortStableFunc(edits, func(x, y configdb.Edit) int {
		if order := strings.Compare(configdb.Table(x.Key), configdb.Table(y.Key)); order != 0 {
			return order
		}
		return configdb.CompareNames(x.Key, y.Key)
	})
	for _, edit := range edits {
		sign, detail := "+", Fields(edit.New)
		switch edit.Action {
		case configdb.Delete:
			sign = "-"
		case configdb.Update:
			var parts []string
			for _, name := range (configdb.Change{Old: edit.Old, New: edit.New}).Fields() {
				parts = append(parts, name+": "+valueOf(edit.Old, name)+" -> "+valueOf(edit.New, name))
			}
			sign, detail = "~", strings.Join(parts, ", ")
		}
		if edit.Impact != "" && edit.Impact != configdb.Hitless {
			detail += "  [" + string(edit.Impact) + "]"
		}
		c.Say("%s", strings.TrimRight("  "+sign+" "+edit.Key+"  "+strings.TrimSpace(detail), " "))
	}
}

func valueOf(row configdb.Fields, name string) string {
	if value, ok := row[name]; ok {
		return word(value)
	}
	return "(none)"
}
