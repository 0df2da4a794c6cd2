package jsondoc

import (
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Get returns the member of an object with the given key.
func (v Value) Get(key string) Value {
	if v.IsObject() {
		for _, child := range v.node.children {
			if child.key == key {
				return v.member(key, child)
			}
		}
	}
	return v.member(key, nil)
}

// At returns the value at a path as Path writes it.
func (v Value) At(path string) Value {
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' || r == '[' }) {
		index, err := strconv.Atoi(strings.TrimSuffix(step, "]"))
		if err == nil && v.IsList() && index >= 0 && index < len(v.node.children) {
			v = Value{v.node.children[index], v.path + "[" + step, v.report}
		} else {
			v = v.Get(step)
		}
	}
	return v
}

func (v Value) member(key string, n *node) Value {
	if len(key) > 60 || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' || r == '.' }) {
		key = quote(key)
	}
	if v.path != "" {
		key = v.path + "." + key
	}
	return Value{n, key, v.report}
}

// Members yields the keys and values of an object.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if !v.Present() {
			return
		}
		if !v.IsObject() {
			v.Expected("an object")
			return
		}
		for _, child := range v.node.children {
			if !yield(child.key, v.member(child.key, child)) {
				return
			}
		}
	}
}

// Closed checks an object of ours: any key but the known ones is an error.
func (v Value) Closed(known ...string) Value {
	for key, member := range v.Members() {
		if !slices.Contains(known, key) {
			member.Invalid("unknown key; did you mean %q? Accepted here: %s", nearest(key, known), strings.Join(known, ", "))
		}
	}
	return v
}

// Standard checks an object of the uCentral schema: any key but the served ones is unsupported.
func (v Value) Standard(served ...string) Value {
	for key, member := range v.Members() {
		empty := !member.Present() || (member.IsObject() && len(member.node.children) == 0)
		if !slices.Contains(served, key) && !member.Miscased(key, served...) && !empty {
			member.Unsupported("this agent does not configure it")
		}
	}
	return v
}

// Miscased records an error if key is a known one but for letter case or spaces around it.
// Leaving such a key out would take down what the operator meant to keep.
func (v Value) Miscased(key string, known ...string) bool {
	for _, name := range known {
		if key != name && strings.EqualFold(strings.TrimSpace(key), name) {
			v.Invalid("keys are case-sensitive; did you mean %q?", name)
			return true
		}
	}
	return false
}

// nearest returns the known key with the least edit distance from key.
func nearest(key string, known []string) string {
	key = strings.ToLower(key[:min(len(key), 60)])
	return slices.MinFunc(known, func(a, b string) int { return distance(key, a) - distance(key, b) })
}

func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			cost := diagonal
			if a[i] != b[j] {
				cost = 1 + min(diagonal, row[j], row[j+1])
			}
			diagonal, row[j+1] = row[j+1], cost
		}
	}
	return row[len(b)]
}
