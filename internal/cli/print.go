package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/jsondoc"
)

// printable keeps text from a document, a neighbour or CONFIG_DB from driving the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.out, printable(fmt.Sprintf(format, args...)))
}

// table prints rows in columns, under a header unless that is "". An empty cell shows as "-".
func (a *app) table(header string, rows [][]any) {
	w := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
	if header != "" && len(rows) > 0 {
		fmt.Fprintln(w, strings.ReplaceAll(header, " ", "\t"))
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = strings.ReplaceAll(printable(fmt.Sprint(cell)), "\n", "; "); cells[i] == "" {
				cells[i] = "-"
			}
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush()
}

func (a *app) problems(problems []jsondoc.Problem) {
	for _, p := range problems {
		label := string(p.Severity)
		if p.Severity == jsondoc.Invalid {
			label = "error"
		}
		fmt.Fprintln(a.err, printable(label+": "+p.String()+onLine(p.Line)))
	}
}

// onLine names a line, unless it is the only one, as in all that the gateway sends.
func onLine(line int) string {
	if line <= 1 {
		return ""
	}
	return fmt.Sprintf(" (line %d)", line)
}

func clock(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05") }

func deadline(t time.Time) string {
	return fmt.Sprintf("%s (in %s)", clock(t), time.Until(t).Round(time.Second))
}

// optional shows a number that can be absent.
func optional[T any](value *T) any {
	if value == nil {
		return ""
	}
	return *value
}

func nonZero[T comparable](value T) any {
	if value == *new(T) {
		return ""
	}
	return value
}

func word(value string) string {
	if value == "" || strings.ContainsAny(value, " \n") {
		return strconv.Quote(value)
	}
	return value
}

func fields(row configdb.Fields) string {
	var pairs []string
	for _, name := range slices.SortedFunc(maps.Keys(row), compareFields) {
		pairs = append(pairs, name+"="+word(row[name]))
	}
	return strings.Join(pairs, " ")
}

// compareFields is alphabetical, but for the numbers and ports that some tables have as fields.
func compareFields(a, b string) int {
	if strings.TrimRight(a, "0123456789") == strings.TrimRight(b, "0123456789") {
		return configdb.CompareNames(a, b)
	}
	return strings.Compare(a, b)
}

func (a *app) edits(edits []configdb.Edit) {
	slices.SortStableFunc(edits, func(x, y configdb.Edit) int {
		if order := strings.Compare(configdb.Table(x.Key), configdb.Table(y.Key)); order != 0 {
			return order
		}
		return configdb.CompareNames(x.Key, y.Key)
	})
	for _, edit := range edits {
		sign, detail := "+", fields(edit.New)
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
		a.say("%s", strings.TrimRight("  "+sign+" "+edit.Key+"  "+strings.TrimSpace(detail), " "))
	}
}

func valueOf(row configdb.Fields, name string) string {
	if value, ok := row[name]; ok {
		return word(value)
	}
	return "(none)"
}

// portSpan shows a list of ports in a few words.
func portSpan(ports []string) string {
	if len(ports) <= 2 {
		return strings.Join(ports, ",")
	}
	return fmt.Sprintf("%s..%s (%d)", ports[0], ports[len(ports)-1], len(ports))
}
