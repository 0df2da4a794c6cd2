// Package jsondoc reads a JSON document through cursors that remember their path and line,
// and collects every problem that the readers find instead of stopping at the first.
// It also turns YAML into such a document, and compares two of them.
package jsondoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Limits of a document.
const (
	MaxBytes  = 4 << 20
	MaxDepth  = 64
	MaxValues = 250_000 // keeps the tree near 30 MiB; a 512-port document has a few thousand
)

var errTooLarge = fmt.Errorf("the document is larger than the limit of %d bytes", MaxBytes)

// node is one JSON value. A scalar holds its token; an array or object holds its opening delimiter.
type node struct {
	token    json.Token
	key      string // its name in the parent object
	line     int
	children []*node
}

type parser struct {
	text    []byte
	decoder *json.Decoder
	counted int64 // offset up to which line has been counted
	line    int
	values  int
}

// Parse reads text as one JSON value. Problems found through the returned cursor go to report.
func Parse(text []byte, report *Report) (Value, error) {
	if len(text) > MaxBytes {
		return Value{}, errTooLarge
	}
	p := parser{text: text, decoder: json.NewDecoder(bytes.NewReader(text)), line: 1}
	p.decoder.UseNumber()
	root, err := p.value(1)
	if err == nil && len(bytes.TrimSpace(text[p.decoder.InputOffset():])) > 0 {
		err = errors.New("text follows the end of the document")
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the text ends before the document does")
	}
	if err != nil {
		return Value{}, fmt.Errorf("line %d: %w", p.currentLine(), err)
	}
	return Value{node: root, report: report}, nil
}

func (p *parser) currentLine() int {
	offset := p.decoder.InputOffset()
	p.line += bytes.Count(p.text[p.counted:offset], []byte{'\n'})
	p.counted = offset
	return p.line
}

func (p *parser) value(depth int) (*node, error) {
	token, err := p.decoder.Token()
	if err != nil {
		return nil, err
	}
	p.values++
	if p.values > MaxValues {
		return nil, fmt.Errorf("the document has more than the limit of %d values", MaxValues)
	}
	n := &node{token: token, line: p.currentLine()}
	if _, nested := token.(json.Delim); !nested {
		return n, nil
	}
	if depth > MaxDepth {
		return nil, fmt.Errorf("the document is nested deeper than the limit of %d", MaxDepth)
	}
	seen := map[string]bool{}
	for p.decoder.More() {
		var key string
		if n.isObject() {
			name, err := p.decoder.Token()
			if err != nil {
				return nil, err
			}
			key, _ = name.(string)
			if seen[key] {
				return nil, fmt.Errorf("the key %s is given twice", quote(key))
			}
			seen[key] = true
		}
		child, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		child.key = key
		n.children = append(n.children, child)
	}
	_, err = p.decoder.Token()
	return n, err
}

func (n *node) isObject() bool { return n.token == json.Delim('{') }
func (n *node) isArray() bool  { return n.token == json.Delim('[') }

func (n *node) plain() any {
	switch {
	case n.isObject():
		object := make(map[string]any, len(n.children))
		for _, child := range n.children {
			object[child.key] = child.plain()
		}
		return object
	case n.isArray():
		array := make([]any, len(n.children))
		for i, child := range n.children {
			array[i] = child.plain()
		}
		return array
	}
	return n.token
}
