package fabric

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"ucentral-agent/internal/configdb"
)

// The header must be this near the top, and no longer than this.
const (
	maxTitleLines  = 50
	maxHeaderBytes = 64 << 10
)

// File is a CSV file, and the name that messages call it by.
type File struct {
	Name    string
	Content []byte
}

// ReadFile reads a CSV file of a plan.
func ReadFile(path string) (File, error) {
	file, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return File{}, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileBytes>>20)
	}
	return File{path, content}, err
}

// column is a column's name, and its other headings in lower case without punctuation.
type column struct {
	name     string
	required bool
	also     string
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

// header is the line that names the columns.
type header struct {
	line      int
	separator rune
	headings  []string
	missing   []string // required columns
	body      []byte
}

func newCSVReader(text []byte, separator rune) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t' // it would swallow empty cells
	return reader
}

// findHeader returns the line and separator that give the most required columns.
func findHeader(text []byte, columns []column) header {
	var best header
	for line := 1; line <= maxTitleLines; line++ {
		var first []byte
		first, text, _ = bytes.Cut(text, []byte("\n"))
		for _, separator := range ",;\t|" {
			candidate := header{line: line, separator: separator, body: text}
			// A title need not be valid CSV.
			candidate.headings, _ = newCSVReader(first[:min(len(first), maxHeaderBytes)], separator).Read()
			for _, c := range columns {
				if c.required && !slices.ContainsFunc(candidate.headings, c.heads) {
					candidate.missing = append(candidate.missing, c.name)
				}
			}
			if len(candidate.missing) == 0 {
				return candidate
			}
			if best.line == 0 || len(candidate.missing) < len(best.missing) {
				best = candidate
			}
		}
	}
	return best
}

// row is one line of a sheet. Its cells are in the order of the columns asked for.
type row struct {
	plan    *Plan
	file    string
	line    int
	columns []column
	cells   []string
}

// cell parses one cell, and reports it if it is wrong. An empty optional cell gives the zero value.
func cell[T any](r *row, index int, parse func(string) (T, error)) (value T, ok bool) {
	c, text := r.columns[index], r.cells[index]
	if text == "" {
		if c.required {
			r.plan.problem(Unreadable, r.file, r.line, "the %s cell is empty", c.name)
		}
		return value, !c.required
	}
	parsed, err := parse(text)
	if err != nil {
		r.plan.problem(Unreadable, r.file, r.line, "%s %.80q: %v", c.name, text, err)
		return value, false
	}
	return parsed, true
}

func (p *Plan) lose(file string, line int, format string, args ...any) {
	p.unread = true
	p.problem(Unreadable, file, line, format, args...)
}

// readSheet visits each row that holds anything, up to a limit.
func (p *Plan) readSheet(file File, columns []column, limit int, visit func(*row)) {
	text, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), file.Content)
	if err != nil {
		p.lose(file.Name, 0, "%v", err)
		return
	}
	if bytes.ContainsRune(text, '\r') {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	if len(bytes.TrimSpace(text)) == 0 {
		p.lose(file.Name, 0, "the file is empty")
		return
	}
	h := findHeader(text, columns)
	places, ok := p.placeColumns(file.Name, h, columns)
	if !ok {
		return
	}
	r := &row{plan: p, file: file.Name, columns: columns, cells: make([]string, len(columns))}
	reader, rows := newCSVReader(h.body, h.separator), 0
	for {
		record, err := reader.Read()
		if malformed, is := errors.AsType[*csv.ParseError](err); is {
			p.lose(file.Name, h.line+malformed.StartLine, "%v", malformed.Err)
			continue
		} else if err != nil {
			break
		}
		for len(record) > 0 && strings.TrimSpace(record[len(record)-1]) == "" {
			record = record[:len(record)-1]
		}
		if len(record) == 0 || strings.HasPrefix(record[0], "# ") {
			continue
		}
		r.line, _ = reader.FieldPos(0)
		r.line += h.line
		if rows++; rows > limit {
			p.lose(file.Name, r.line, "more rows than the limit of %d", limit)
			return
		}
		if len(record) > len(h.headings) {
			p.lose(file.Name, r.line, "%d cells under %d headings; a cell that holds %q needs quotes", len(record), len(h.headings), h.separator)
			continue
		}
		for i, place := range places {
			if r.cells[i] = ""; place >= 0 && place < len(record) {
				r.cells[i] = strings.TrimSpace(record[place])
			}
		}
		visit(r)
	}
	if rows == 0 {
		p.lose(file.Name, h.line, "no rows below the header")
	}
}

// placeColumns returns where each column is in a row, or -1.
func (p *Plan) placeColumns(file string, h header, columns []column) (places []int, ok bool) {
	if len(h.missing) > 0 {
		p.lose(file, h.line, "no column named %s: expected a CSV file with a header such as %s", strings.Join(h.missing, ", "), headerLine(columns))
		return nil, false
	}
	places = slices.Repeat([]int{-1}, len(columns))
	var ignored []string
	for place, heading := range h.headings {
		switch i := slices.IndexFunc(columns, func(c column) bool { return c.heads(heading) }); {
		case i >= 0 && places[i] >= 0:
			p.lose(file, h.line, "both %.40q and %.40q are the %s column; rename one", h.headings[places[i]], heading, columns[i].name)
			return nil, false
		case i >= 0:
			places[i] = place
		case strings.TrimSpace(heading) != "":
			ignored = append(ignored, fmt.Sprintf("%.40q", heading))
		}
	}
	if len(ignored) > 0 {
		p.note("%s: columns that are not used: %s", file, configdb.Brief(ignored))
	}
	return places, true
}

func headerLine(columns []column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	return strings.Join(names, ",")
}
