package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/redact"
)

// printable keeps text from a document, a neighbour or CONFIG_DB from driving the terminal, and secrets out of it.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, redact.Text(text))
}

// printer writes a command's output, as text or as JSON.
type printer struct {
	json     bool
	out, err io.Writer
	// manyLines says that the command has read a document of more than one line.
	manyLines bool
}

func (p *printer) say(format string, args ...any) {
	fmt.Fprintln(p.out, printable(fmt.Sprintf(format, args...)))
}

// table prints rows in columns, under a header unless that is "". An empty cell shows as "-".
func (p *printer) table(header string, rows [][]any) {
	w := tabwriter.NewWriter(p.out, 0, 0, 2, ' ', 0)
	if header != "" && len(rows) > 0 {
		fmt.Fprintln(w, strings.ReplaceAll(header, " ", "\t"))
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.ReplaceAll(printable(fmt.Sprint(cell)), "\n", "; ")
			if cells[i] == "" {
				cells[i] = "-"
			}
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush()
}

// paragraph prints a table after an empty line, or nothing if it has no rows.
func (p *printer) paragraph(header string, rows [][]any) {
	if len(rows) > 0 {
		p.say("")
		p.table(header, rows)
	}
}

func (p *printer) warn(format string, args ...any) {
	fmt.Fprintln(p.err, printable(fmt.Sprintf(format, args...)))
}

func (p *printer) problems(problems []jsondoc.Problem) {
	for _, problem := range problems {
		label := string(problem.Severity)
		if problem.Severity == jsondoc.Invalid {
			label = "error"
		}
		fmt.Fprintln(p.err, printable(label+": "+problem.String()+p.onLine(problem.Line)))
	}
}

// onLine names a line, unless it is the only one, as in all that the gateway sends.
func (p *printer) onLine(line int) string {
	if line == 0 || (line == 1 && !p.manyLines) {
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

func (p *printer) edits(edits []configdb.Edit) {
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
		p.say("%s", strings.TrimRight("  "+sign+" "+edit.Key+"  "+strings.TrimSpace(detail), " "))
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
