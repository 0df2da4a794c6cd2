// Package tree holds a document while it is being put together: JSON whose members keep their order, and the line that they came from.
// A tree is never changed in place, so trees share their parts.
package tree

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/internal/jsondoc"
)

// Object is a JSON object. A value is an Object, a []any, a []string, nil or a scalar.
type Object []Member

// Member is one key of an object.
type Member struct {
	Key   string
	Value any
	// Line is that of the user's file, or 0 for what was generated.
	Line int
}

// Of makes an object of a key, its value, the next key, and so on.
func Of(pairs ...any) Object {
	o := make(Object, len(pairs)/2)
	for i := range o {
		key, _ := pairs[2*i].(string)
		o[i] = Member{Key: key, Value: pairs[2*i+1]}
	}
	return o
}

// From copies a part of a parsed document.
func From(v jsondoc.Value) any {
	switch {
	case v.IsObject():
		o := Object{}
		for key, member := range v.Members() {
			o = append(o, Member{key, From(member), member.Line()})
		}
		return o
	case v.IsList():
		items := []any{}
		for _, item := range v.Items() {
			items = append(items, From(item))
		}
		return items
	}
	return v.Plain()
}

// Parse reads a JSON object.
func Parse(text []byte) (Object, error) {
	report := &jsondoc.Report{}
	root, err := jsondoc.Parse(text, report)
	switch {
	case err != nil:
		return nil, err
	case len(report.Problems) > 0:
		return nil, errors.New(report.Problems[0].String())
	case !root.IsObject():
		return nil, errors.New("expected a JSON object")
	}
	o, _ := From(root).(Object)
	return o, nil
}

// Find returns the member with a key, or one without a key or a value.
func (o Object) Find(key string) Member {
	for _, m := range o {
		if m.Key == key {
			return m
		}
	}
	return Member{}
}

// Get returns the value at the end of some keys, or nil.
func (o Object) Get(keys ...string) any {
	var value any = o
	for _, key := range keys {
		inner, _ := value.(Object)
		value = inner.Find(key).Value
	}
	return value
}

// Object is Get for an object.
func (o Object) Object(keys ...string) Object {
	inner, _ := o.Get(keys...).(Object)
	return inner
}

// Entries is Get for a list of objects.
func (o Object) Entries(keys ...string) (entries []Object) {
	items, _ := o.Get(keys...).([]any)
	for _, item := range items {
		if entry, is := item.(Object); is {
			entries = append(entries, entry)
		}
	}
	return entries
}

// With returns a copy that has a member, in the place of any with its key.
func (o Object) With(m Member) Object {
	i := slices.IndexFunc(o, func(other Member) bool { return other.Key == m.Key })
	if i < 0 {
		return append(slices.Clip(o), m)
	}
	return slices.Concat(o[:i], Object{m}, o[i+1:])
}

// Set returns a copy with a value at the end of some keys.
func (o Object) Set(value any, keys ...string) Object {
	if len(keys) > 1 {
		value = o.Object(keys[0]).Set(value, keys[1:]...)
	}
	return o.With(Member{Key: keys[0], Value: value})
}

// Without returns a copy that lacks some keys.
func (o Object) Without(keys ...string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return slices.Contains(keys, m.Key) })
}

// Words returns a scalar, or the scalars of a list, as text.
func Words(value any) []string {
	switch value := value.(type) {
	case nil:
		return nil
	case []string:
		return value
	case []any:
		words := make([]string, len(value))
		for i, item := range value {
			words[i] = Word(item)
		}
		return words
	}
	return []string{Word(value)}
}

// Word returns text without its quotes, nil as "", and anything else as JSON.
func Word(value any) string {
	if text, is := value.(string); is || value == nil {
		return text
	}
	return string(Compact(value))
}

// LineOf returns the line that best accounts for a place, given as jsondoc writes its paths. It is 0 if all there was generated.
func (o Object) LineOf(path string) (line int) {
	var value any = o
	for _, step := range strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		var next any
		switch here := value.(type) {
		case Object:
			member := here.Find(step)
			next = member.Value
			if member.Line != 0 {
				line = member.Line
			}
		case []any:
			if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(here) {
				next = here[i]
			}
		}
		if next == nil {
			break
		}
		value = next
	}
	if inner := FirstLine(value); inner != 0 {
		return inner
	}
	return line
}

// FirstLine returns the line of the first member within a value that has one.
func FirstLine(value any) int {
	switch value := value.(type) {
	case Object:
		for _, m := range value {
			if m.Line != 0 {
				return m.Line
			}
			if line := FirstLine(m.Value); line != 0 {
				return line
			}
		}
	case []any:
		for _, item := range value {
			if line := FirstLine(item); line != 0 {
				return line
			}
		}
	}
	return 0
}
