package tree

import (
	"encoding/json"
	"strings"
)

// Compact returns a value as JSON without spacing.
func Compact(value any) []byte { return writer{comma: ",", colon: ":"}.line(nil, value) }

// Line returns a value as JSON on one line.
func Line(value any) string { return string(spaced.line(nil, value)) }

// Text returns a document as people read it. Each entry of a list has one line, so that a change of plan makes a small diff.
func (o Object) Text() []byte { return append(spaced.block(nil, o, "\n"), '\n') }

type writer struct{ comma, colon string }

var spaced = writer{comma: ", ", colon: ": "}

func (w writer) line(out []byte, value any) []byte {
	switch value := value.(type) {
	case Object:
		return enclose(out, "{", w.comma, "}", value, func(out []byte, m Member) []byte { return w.line(w.key(out, m), m.Value) })
	case []any:
		return enclose(out, "[", w.comma, "]", value, w.line)
	case []string:
		return enclose(out, "[", w.comma, "]", value, quote)
	case string:
		return quote(out, value)
	}
	text, _ := json.Marshal(value) // it is a scalar
	return append(out, text...)
}

func (w writer) key(out []byte, m Member) []byte { return append(quote(out, m.Key), w.colon...) }

// block writes an object that holds others over several lines. newline has the indentation.
func (w writer) block(out []byte, value any, newline string) []byte {
	inner := newline + "  "
	switch value := value.(type) {
	case Object:
		if holdsObjects(value) {
			return enclose(out, "{"+inner, ","+inner, newline+"}", value, func(out []byte, m Member) []byte { return w.block(w.key(out, m), m.Value, inner) })
		}
	case []any:
		if holdsObjects(value) {
			return enclose(out, "["+inner, ","+inner, newline+"]", value, w.line)
		}
	}
	return w.line(out, value)
}

func holdsObjects(value any) bool {
	switch value := value.(type) {
	case Object:
		for _, m := range value {
			if _, is := m.Value.(Object); is || holdsObjects(m.Value) {
				return true
			}
		}
	case []any:
		for _, item := range value {
			if _, is := item.(Object); is {
				return true
			}
		}
	}
	return false
}

func enclose[T any](out []byte, opening, between, closing string, items []T, write func([]byte, T) []byte) []byte {
	out = append(out, opening...)
	for i, item := range items {
		if i > 0 {
			out = append(out, between...)
		}
		out = write(out, item)
	}
	return append(out, closing...)
}

func quote(out []byte, text string) []byte {
	// A large fabric has ten million names, none of which needs an escape.
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(out, '"'), text...), '"')
	}
	escaped, _ := json.Marshal(text) // any text encodes
	return append(out, escaped...)
}
