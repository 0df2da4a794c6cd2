package jsondoc

import (
	"slices"
	"strconv"
)

// Exists reports whether the document has the place at all, if only with null or an empty list.
func (v Value) Exists() bool { return v.node != nil }

// Diff calls differs for each innermost place at which two documents differ. One of the two values may not exist.
func Diff(before, after Value, differs func(before, after Value)) {
	switch {
	case before.IsObject() && after.IsObject():
		diffObjects(before, after, differs)
	case before.IsList() && after.IsList():
		diffLists(before, after, differs)
	case !equal(before.node, after.node):
		differs(before, after)
	}
}

func (n *node) byKey() map[string]*node {
	members := make(map[string]*node, len(n.children))
	for _, child := range n.children {
		members[child.key] = child
	}
	return members
}

func diffObjects(before, after Value, differs func(before, after Value)) {
	earlier, later := before.node.byKey(), after.node.byKey()
	for _, child := range after.node.children {
		Diff(before.member(child.key, earlier[child.key]), after.member(child.key, child), differs)
	}
	for _, child := range before.node.children {
		if later[child.key] == nil {
			differs(before.member(child.key, child), after.member(child.key, nil))
		}
	}
}

// diffLists passes over the end that two lists share, so that one new entry does not change all that follow it.
func diffLists(before, after Value, differs func(before, after Value)) {
	earlier, later := before.node.children, after.node.children
	for len(earlier) > 0 && len(later) > 0 && equal(earlier[len(earlier)-1], later[len(later)-1]) {
		earlier, later = earlier[:len(earlier)-1], later[:len(later)-1]
	}
	for i := range max(len(earlier), len(later)) {
		Diff(before.item(i, earlier), after.item(i, later), differs)
	}
}

// item returns the place at an index of the list, with the value that some of its entries have there.
func (v Value) item(index int, entries []*node) Value {
	item := Value{path: v.path + "[" + strconv.Itoa(index) + "]", report: v.report}
	if index < len(entries) {
		item.node = entries[index]
	}
	return item
}

func equal(a, b *node) bool {
	switch {
	case a == nil || b == nil:
		return a == b
	case a.token != b.token || len(a.children) != len(b.children):
		return false
	case a.isObject():
		others := b.byKey()
		return !slices.ContainsFunc(a.children, func(child *node) bool { return !equal(child, others[child.key]) })
	}
	return slices.EqualFunc(a.children, b.children, equal)
}
