package intent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/tree"
	"ucentral-agent/internal/redact"
)

// Change is one setting that differs between two documents, however their lists divide the ports.
type Change struct {
	// Path is as a piece would write it, without the places in lists.
	Path  string   `json:"path"`
	Ports []string `json:"ports,omitempty"`
	// Old and New are "" where the setting is absent.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
}

func (c Change) String() string {
	where := c.Path
	if c.Ports != nil {
		where += " on " + configdb.Brief(c.Ports)
	}
	switch {
	case c.Old == "":
		return fmt.Sprintf("+ %s: %s", where, c.New)
	case c.New == "":
		return fmt.Sprintf("- %s: %s", where, c.Old)
	}
	return fmt.Sprintf("~ %s: %s -> %s", where, c.Old, c.New)
}

// place is a setting, of one port or of none.
type place struct{ path, port string }

// Changes lists what differs. It shows no secret.
func Changes(before, after tree.Object) []Change {
	was, is := flatten(before), flatten(after)
	shownWas, shownIs := flatten(Redacted(before)), flatten(Redacted(after))
	places := maps.Clone(was)
	maps.Copy(places, is)
	ports := map[[3]string][]string{}
	for at := range places {
		if was[at] != is[at] {
			key := [3]string{at.path, shownWas[at], shownIs[at]}
			ports[key] = append(ports[key], at.port)
		}
	}
	changes := []Change{}
	for key, names := range ports {
		slices.SortFunc(names, configdb.CompareNames)
		if names[0] == "" {
			names = nil
		}
		changes = append(changes, Change{key[0], names, key[1], key[2]})
	}
	slices.SortFunc(changes, func(a, b Change) int {
		// The cables come last, since each has a line of its own.
		isCable := func(c Change) int { return strings.Count(c.Path, "fabric.cabling") }
		return cmp.Or(isCable(a)-isCable(b), strings.Compare(a.Path, b.Path), slices.CompareFunc(a.Ports, b.Ports, configdb.CompareNames))
	})
	return changes
}

// Redacted returns a document as a switch shows it.
func Redacted(document tree.Object) tree.Object {
	clean, _ := tree.Parse(redact.Message(tree.Compact(document))) // it was a document a moment ago
	return clean
}

func flatten(document tree.Object) map[place]string {
	settings := map[place]string{}
	var walk func(at place, value any)
	walk = func(at place, value any) {
		switch value := value.(type) {
		case nil:
		case tree.Object:
			for _, m := range value {
				walk(place{strings.TrimPrefix(at.path+"."+m.Key, "."), at.port}, m.Value)
			}
		case []any:
			walkList(at, value, walk, settings)
		default:
			settings[at] = tree.Line(value)
		}
	}
	own := document.Object("third-party", "fabric").Without("rollout")
	walk(place{}, document.Without("uuid").Set(document.Object("third-party").Without("fabric"), "third-party").Set(own, "fabric"))
	return settings
}

func walkList(at place, items []any, walk func(place, any), settings map[place]string) {
	for i, item := range items {
		entry, isEntry := item.(tree.Object)
		switch {
		case !isEntry:
			settings[at] = tree.Line(items)
			return
		case at.path == "fabric.cabling":
			far := tree.Word(entry.Get("peer")) + " " + tree.Word(entry.Get("peer-port"))
			settings[place{at.path, tree.Word(entry.Get("port"))}] = strings.TrimSpace(far)
		case entry.Get(fabric.SelectPorts) != nil:
			rest := entry.Without(fabric.SelectPorts)
			if len(rest) == 0 {
				rest = tree.Of("selected", true)
			}
			selected(entry, func(_, port string) { walk(place{at.path, port}, rest) })
		default:
			name := cmp.Or(tree.Word(entry.Get("name")), tree.Word(entry.Get("address")), fmt.Sprint(i))
			walk(place{at.path + "[" + name + "]", at.port}, entry.Without("name"))
		}
	}
}
