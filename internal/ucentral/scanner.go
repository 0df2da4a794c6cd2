package ucentral

import (
	"bytes"
	"encoding/json"
)

// scanner finds where JSON values begin and end. encoding/json cannot do this job: it gives nothing back from a
// message that is cut short or nested too deeply, and such a message must still be refused by its id.
type scanner struct {
	text []byte
	at   int
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) atEnd() bool { return s.peek() == 0 && s.at == len(s.text) }

// object calls member for each key. It must consume the value, and say whether it could.
func (s *scanner) object(member func(key string) bool) bool {
	if !s.take('{') {
		return false
	}
	if s.take('}') {
		return true
	}
	for {
		key, ok := s.key()
		if !ok || !s.take(':') || !member(key) {
			return false
		}
		if !s.take(',') {
			return s.take('}')
		}
	}
}

func (s *scanner) key() (key string, ok bool) {
	if s.peek() != '"' {
		return "", false
	}
	quoted, _, ok := s.value()
	if !ok || bytes.IndexByte(quoted, '\\') >= 0 {
		return key, ok && json.Unmarshal(quoted, &key) == nil
	}
	return string(quoted[1 : len(quoted)-1]), true
}

// value consumes one value, and returns it with its depth of nesting. It checks only that quotes and brackets close.
func (s *scanner) value() (value []byte, nesting int, ok bool) {
	first := s.peek()
	start := s.at
	switch first {
	case '"':
		ok = s.skipString()
	case '{', '[':
		nesting, ok = s.skipBrackets()
	default:
		length := bytes.IndexAny(s.text[start:], ",}] \n\t\r")
		ok = length > 0
		s.at += max(length, 0)
	}
	return s.text[start:s.at], nesting, ok
}

func (s *scanner) skipString() bool {
	for i := s.at + 1; i < len(s.text); i++ {
		switch s.text[i] {
		case '\\':
			i++
		case '"':
			s.at = i + 1
			return true
		}
	}
	return false
}

func (s *scanner) skipBrackets() (deepest int, ok bool) {
	for depth := 0; s.at < len(s.text); {
		switch s.text[s.at] {
		case '"':
			if !s.skipString() {
				return deepest, false
			}
			continue
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			depth--
		}
		s.at++
		if depth == 0 {
			return deepest, true
		}
	}
	return deepest, false
}
