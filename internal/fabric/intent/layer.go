package intent

import (
	"path"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/tree"
)

// lossyPorts is the one list of ports that has another key than select-ports.
const lossyPorts = "lossy-ports"

// PortGroups are the words that select ports by what they are cabled to.
var PortGroups = []string{"uplinks", "downlinks", "servers"}

// InGroup reports whether one of those words selects a link's port.
func InGroup(word string, l fabric.Link) bool {
	switch word {
	case "uplinks":
		return l.Far.Device.Tier() > l.Near.Device.Tier()
	case "downlinks":
		return l.Far.Device.Tier() < l.Near.Device.Tier()
	}
	return word == "servers" && l.Far.Device.Role == fabric.Server
}

// selector is one item of a piece's select-ports.
type selector struct {
	line int
	word string
}

// layer lays pieces over one switch's document.
type layer struct {
	links []fabric.Link
	// matched, unless nil, notes for each selector whether it has found a port on any switch.
	matched map[selector]bool
	// literal keeps a selector that matches no cabled port, for the switch to resolve.
	literal bool
}

// merge returns base as a patch changes it.
func (l layer) merge(base, patch any) any {
	switch patch := patch.(type) {
	case tree.Object:
		merged, _ := base.(tree.Object)
		return l.mergeObject(merged, patch)
	case []any:
		merged, _ := base.([]any)
		return l.mergeList(merged, patch)
	}
	return patch
}

func (l layer) mergeObject(base, patch tree.Object) tree.Object {
	merged := append(tree.Object{}, base...)
	for _, m := range patch {
		switch {
		case m.Value == nil:
			merged = merged.Without(m.Key)
			continue
		case m.Key == fabric.SelectPorts || m.Key == lossyPorts:
			m.Value = l.ports(m)
		default:
			m.Value = l.merge(merged.Get(m.Key), m.Value)
		}
		merged = merged.With(m)
	}
	return merged
}

// mergeList goes entry by entry if each says which one it means. Any other list replaces the earlier one, as does one that begins with null.
func (l layer) mergeList(base, patch []any) []any {
	if len(patch) > 0 && patch[0] == nil {
		l.literal, base, patch = true, nil, patch[1:]
	}
	byEntry := len(patch) > 0 && len(base) > 0 && !slices.ContainsFunc(patch, func(item any) bool {
		entry, _ := item.(tree.Object)
		return entry.Get(fabric.SelectPorts) == nil && entry.Get("name") == nil
	})
	merged := []any{}
	if byEntry {
		merged = append(merged, base...)
	}
	for _, item := range patch {
		entry, _ := item.(tree.Object)
		selecting := entry.Find(fabric.SelectPorts)
		switch {
		case selecting.Value != nil && len(l.ports(selecting)) == 0: // it is for other switches
		case !byEntry:
			merged = append(merged, l.merge(nil, item))
		case selecting.Value != nil:
			merged = l.mergeOnPorts(merged, entry.Without(fabric.SelectPorts), l.ports(selecting))
		default:
			merged = l.mergeByName(merged, entry)
		}
	}
	return merged
}

func (l layer) mergeByName(list []any, patch tree.Object) []any {
	for i, item := range list {
		if entry, _ := item.(tree.Object); tree.Word(entry.Get("name")) == tree.Word(patch.Get("name")) {
			list[i] = l.mergeObject(entry, patch)
			return list
		}
	}
	return append(list, l.mergeObject(nil, patch))
}

// mergeOnPorts splits each entry that has some of the ports, and changes only that part.
func (l layer) mergeOnPorts(list []any, patch tree.Object, ports []string) (merged []any) {
	chosen, covered := map[string]bool{}, map[string]bool{}
	for _, port := range ports {
		chosen[strings.ToLower(port)] = true
	}
	for _, item := range list {
		entry, _ := item.(tree.Object)
		var inside, outside []string
		for _, port := range tree.Words(entry.Get(fabric.SelectPorts)) {
			if chosen[strings.ToLower(port)] {
				inside, covered[strings.ToLower(port)] = append(inside, port), true
			} else {
				outside = append(outside, port)
			}
		}
		if inside == nil {
			merged = append(merged, item)
			continue
		}
		if outside != nil {
			merged = append(merged, entry.Set(outside, fabric.SelectPorts))
		}
		merged = addEntry(merged, l.mergeObject(entry.Without(fabric.SelectPorts), patch), inside)
	}
	rest := slices.DeleteFunc(slices.Clone(ports), func(port string) bool { return covered[strings.ToLower(port)] })
	if len(rest) > 0 {
		merged = addEntry(merged, l.mergeObject(nil, patch), rest)
	}
	return merged
}

// addEntry gives the ports to an entry that has the same settings, if there is one: an ASIC holds few profiles.
func addEntry(list []any, settings tree.Object, ports []string) []any {
	for i, item := range list {
		entry, _ := item.(tree.Object)
		if earlier, selects := entry.Get(fabric.SelectPorts).([]string); selects && tree.Line(entry.Without(fabric.SelectPorts)) == tree.Line(settings) {
			list[i] = settings.Set(slices.SortedFunc(slices.Values(slices.Concat(earlier, ports)), configdb.CompareNames), fabric.SelectPorts)
			return list
		}
	}
	return append(list, settings.Set(ports, fabric.SelectPorts))
}

// ports resolves a list of selectors to the names that the topology has.
func (l layer) ports(selectors tree.Member) []string {
	ports, taken := []string{}, make([]bool, len(l.links))
	for _, word := range tree.Words(selectors.Value) {
		pattern, found := strings.ToLower(strings.TrimSpace(word)), false
		for i, link := range l.links {
			if InGroup(pattern, link) || matches(pattern, link.Near.Port) {
				taken[i], found = true, true
			}
		}
		unresolved := l.literal && !slices.Contains(PortGroups, pattern) || strings.HasPrefix(pattern, strings.ToLower(configdb.LAGPrefix))
		if !found && unresolved {
			ports = append(ports, word)
		}
		if key := (selector{selectors.Line, word}); l.matched != nil {
			l.matched[key] = l.matched[key] || found || unresolved
		}
	}
	for i, link := range l.links {
		if taken[i] {
			ports = append(ports, link.Near.Port)
		}
	}
	return ports
}

func matches(pattern, port string) bool {
	if !strings.ContainsAny(pattern, "*?") {
		return strings.EqualFold(pattern, port)
	}
	// A slash is a separator to path.Match, and a part of some ports' names.
	found, _ := path.Match(strings.ReplaceAll(pattern, "/", " "), strings.ReplaceAll(strings.ToLower(port), "/", " "))
	return found
}
