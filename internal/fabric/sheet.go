package fabric

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxTitleLines is how near the top the header must be.
	maxTitleLines = 50
	// maxRowBytes bounds what one row costs: the CSV reader takes about 80 bytes for each cell, even an empty one.
	maxRowBytes = 64 << 10
)

// header is the line that names the columns.
type header struct {
	line      int
	separator rune
	headings  []string
	missing   []string // required columns
	body      []byte
}

func newCSVReader(text io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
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
			candidate.headings, _ = newCSVReader(bytes.NewReader(first[:min(len(first), maxRowBytes)]), separator).Read()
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
	places  []place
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
	r := &row{plan: p, file: file.Name, columns: columns, places: places, cells: make([]string, len(columns))}
	body := &io.LimitedReader{R: bytes.NewReader(h.body)}
	reader, rows := newCSVReader(body, h.separator), 0
	for {
		start := reader.InputOffset()
		body.N = 2 * maxRowBytes // the reader looks ahead
		record, err := reader.Read()
		if reader.InputOffset()-start > maxRowBytes {
			line := h.line + 1 + bytes.Count(h.body[:start], []byte("\n"))
			p.lose(file.Name, line, "the row is longer than the limit of %d KiB; is a quote left open?", maxRowBytes>>10)
			return
		}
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
		rows++
		if rows > limit {
			p.lose(file.Name, r.line, "more rows than the limit of %d", limit)
			return
		}
		if len(record) > len(h.headings) {
			p.lose(file.Name, r.line, "%d cells under %d headings; a cell that holds %q needs quotes", len(record), len(h.headings), h.separator)
			continue
		}
		for i, place := range places {
			r.cells[i] = ""
			if place.found && place.index < len(record) {
				r.cells[i] = strings.TrimSpace(record[place.index])
			}
		}
		visit(r)
	}
	if rows == 0 {
		p.lose(file.Name, h.line, "no rows below the header")
	}
}
