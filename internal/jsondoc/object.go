package jsondoc

import (
	"cmp"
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
			v = v.item(index, v.node.children)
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
	return Value{node: n, path: key, report: v.report, within: cmp.Or(v.Line(), v.within)}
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

// NearMiss returns the known key that key is likely to be a slip for, or "".
func NearMiss(key string, known []string) string {
	meant := nearest(key, known)
	allowed := min(1+len(meant)/6, 2)
	if distance(plainKey(key), meant) > allowed {
		return ""
	}
	return meant
}

// plainKey drops the differences of letter case, of spaces around a key and of the separator within it.
func plainKey(key string) string {
	key = strings.ToLower(strings.TrimSpace(key[:min(len(key), 60)]))
	return strings.NewReplacer("_", "-", " ", "-").Replace(key)
}

// nearest returns the known key with the least edit distance from key.
func nearest(key string, known []string) string {
	key = plainKey(key)
	return slices.MinFunc(known, func(a, b string) int { return distance(key, a) - distance(key, b) })
}

// distance counts the characters to add, drop, replace or swap with a neighbour in order to make a into b.
func distance(a, b string) int {
	var older, previous []int
	for i := range len(a) + 1 {
		row := make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = previous[j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				row[j] = 1 + min(older[j-2], previous[j], row[j-1])
			default:
				row[j] = 1 + min(previous[j-1], previous[j], row[j-1])
			}
		}
		older, previous = previous, row
	}
	return previous[len(b)]
}
