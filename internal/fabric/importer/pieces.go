package importer

import (
	"bytes"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/cabling"
	"ucentral-agent/internal/fabric/intent"
	"ucentral-agent/internal/fabric/tree"
	"ucentral-agent/internal/redact"
)

// eachSelection returns a value in which change has rewritten each list of ports.
func eachSelection(value any, change func([]string) []string) any {
	switch value := value.(type) {
	case tree.Object:
		rewritten := slices.Clone(value)
		for i, m := range value {
			if m.Key == fabric.SelectPorts || m.Key == "lossy-ports" {
				rewritten[i].Value = change(tree.Words(m.Value))
			} else {
				rewritten[i].Value = eachSelection(m.Value, change)
			}
		}
		return rewritten
	case []any:
		rewritten := make([]any, len(value))
		for i, item := range value {
			rewritten[i] = eachSelection(item, change)
		}
		return rewritten
	}
	return value
}

// withNames has a document call every port by its name, as the sheets do.
func (s *Running) withNames(document tree.Object) tree.Object {
	named, _ := eachSelection(document, func(words []string) (names []string) {
		for _, word := range words {
			names = append(names, s.resolve(word)...)
		}
		slices.SortFunc(names, configdb.CompareNames)
		return slices.Compact(names)
	}).(tree.Object)
	return named
}

func (s *Running) resolve(word string) (names []string) {
	if port := s.Port(word); port != nil {
		return []string{port.Name}
	}
	from, to, isRange := strings.Cut(word, "-")
	first, _ := strconv.Atoi(from)
	last, _ := strconv.Atoi(to)
	if !isRange {
		last = first
	}
	for _, port := range s.Ports {
		byName, _ := path.Match(strings.ToLower(word), strings.ToLower(port.Name))
		byAlias, _ := path.Match(strings.ToLower(word), strings.ToLower(port.Alias))
		if byName || byAlias || first <= port.Number && port.Number <= last {
			names = append(names, port.Name)
		}
	}
	if names == nil { // it is a LAG
		return []string{word}
	}
	return names
}

// pieceOf returns what turns a switch's generated document into its running one. The cabling plan stays the sheets'.
func (s *Running) pieceOf(device *fabric.Device) tree.Object {
	links, generated := device.Links(), fabric.Document(device, fabric.DefaultStyle())
	own := withoutDescriptions(s.Document.Object("third-party", "fabric"), links).Without("rollout", "accept-route-loss")
	own = own.Set(1, "version").Set(generated.Get("third-party", "fabric", "cabling"), "cabling")
	piece := patchOf(generated.Without("uuid"), s.Document.Without("uuid").Set(own, "third-party", "fabric"))

	// A word for the ports goes on fitting when cables are added, and fits other switches too.
	piece, _ = eachSelection(piece, func(names []string) []string {
		for _, word := range []string{"servers", "uplinks", "downlinks"} {
			var group []string
			for _, l := range links {
				if intent.InGroup(word, l) {
					group = append(group, l.Near.Port)
				}
			}
			rest := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(group, name) })
			if len(group) > 0 && len(rest)+len(group) == len(names) {
				names = append([]string{word}, rest...)
			}
		}
		return names
	}).(tree.Object)
	if others := piece.Object("third-party"); others != nil {
		piece = piece.Without("third-party")
		if len(others.Without("fabric")) > 0 {
			piece = piece.Set(others.Without("fabric"), "third-party")
		}
		if others.Get("fabric") != nil {
			piece = piece.Set(others.Get("fabric"), "fabric")
		}
	}
	return piece
}

// withoutDescriptions puts describe-ports in the place of the entries that only say what it would.
func withoutDescriptions(own tree.Object, links []fabric.Link) tree.Object {
	derived := map[string]bool{}
	for _, l := range links {
		derived[canonical(tree.Of(fabric.SelectPorts, []string{l.Near.Port}, "description", cabling.Describe(l.Near.Port, l.Far.Device.Name, l.Far.Port)))] = true
	}
	entries, _ := own.Get("ports").([]any)
	kept := slices.DeleteFunc(slices.Clone(entries), func(entry any) bool { return derived[canonical(entry)] })
	if len(entries)-len(kept) < len(links) || len(links) == 0 {
		return own
	}
	return own.Set(kept, "ports").Set(true, "describe-ports")
}

func patchOf(base, wanted tree.Object) tree.Object {
	patch := tree.Object{}
	for _, m := range wanted {
		was := base.Get(m.Key)
		inner, isObject := m.Value.(tree.Object)
		entries, _ := m.Value.([]any)
		switch {
		case canonical(was) == canonical(m.Value):
		case isObject:
			patch = patch.Set(patchOf(base.Object(m.Key), inner), m.Key)
		case len(wanted.Entries(m.Key)) > 0: // null first, so that it replaces the list, and may name ports that have no cable
			patch = patch.Set(append([]any{nil}, entries...), m.Key)
		default:
			patch = patch.Set(m.Value, m.Key)
		}
	}
	for _, m := range base {
		if wanted.Find(m.Key).Key == "" {
			patch = patch.Set(nil, m.Key)
		}
	}
	return patch
}

// canonical is the same for values that differ only in the order of their keys and entries.
func canonical(value any) string {
	var parts []string
	switch value := value.(type) {
	case tree.Object:
		for _, m := range value {
			parts = append(parts, m.Key+"="+canonical(m.Value))
		}
	case []any:
		for _, item := range value {
			parts = append(parts, canonical(item))
		}
	default:
		return tree.Line(value)
	}
	slices.Sort(parts)
	return fmt.Sprint(parts)
}

// share moves into one piece the sections that some switches' pieces all have alike.
func share(pieces map[*Running]tree.Object, switches []*Running) tree.Object {
	shared := tree.Object{}
	if len(switches) < 2 {
		return shared
	}
	first := pieces[switches[0]]
	for _, m := range first {
		paths := [][]string{{m.Key}}
		if m.Key == "fabric" {
			paths = nil
			for _, section := range first.Object("fabric") {
				paths = append(paths, []string{m.Key, section.Key})
			}
		}
		for _, keys := range paths {
			last := keys[len(keys)-1]
			find := func(s *Running) tree.Member { return pieces[s].Object(keys[:len(keys)-1]...).Find(last) }
			wanted := find(switches[0])
			if slices.ContainsFunc(switches, func(s *Running) bool { return find(s).Key == "" || tree.Line(find(s).Value) != tree.Line(wanted.Value) }) {
				continue
			}
			shared = shared.Set(wanted.Value, keys...)
			for _, s := range switches {
				pieces[s] = without(pieces[s], keys)
			}
		}
	}
	return shared
}

func without(piece tree.Object, keys []string) tree.Object {
	if len(keys) > 1 {
		if rest := piece.Object(keys[0]).Without(keys[1]); len(rest) > 0 {
			return piece.Set(rest, keys[0])
		}
	}
	return piece.Without(keys[0])
}

func intentOf(switches []*Running, plan *fabric.Plan, in *intent.Intent, files *Files) []byte {
	root := tree.Of("version", 1, "inventory", in.Inventory, "topology", in.Topology).With(transportOf(in))
	var accepted []string
	for _, problem := range plan.Problems {
		if kind := string(problem.Kind); (problem.Kind == fabric.Oversubscription || problem.Kind == fabric.RailPattern) && !slices.Contains(accepted, kind) {
			accepted = append(accepted, kind)
		}
	}
	if accepted != nil {
		root = root.Set(accepted, "accept")
	}
	pieces := map[*Running]tree.Object{}
	for _, s := range switches {
		pieces[s] = s.pieceOf(plan.Find(s.name))
	}
	put := func(piece tree.Object, keys ...string) {
		if len(piece) > 0 {
			root = root.Set(piece, keys...)
		}
	}
	put(share(pieces, switches), "all")
	for _, role := range []string{fabric.Leaf, fabric.Spine, fabric.SuperSpine} {
		put(share(pieces, slices.DeleteFunc(slices.Clone(switches), func(s *Running) bool { return s.role != role })), "roles", role)
	}
	var own tree.Object
	for _, s := range switches {
		if len(pieces[s]) > 0 {
			own = append(own, tree.Member{Key: s.name, Value: pieces[s]})
		}
	}
	put(own, "switches")

	text := yaml(nil, root, "")
	if bytes.Contains(text, []byte(redact.Mark)) {
		files.Notes = append(files.Notes, "a switch never shows a secret, so put each in the place of its "+redact.Mark)
	}
	return text
}

func transportOf(in *intent.Intent) tree.Member {
	if in.SSH != nil {
		ssh := tree.Of("sudo", in.SSH.Sudo)
		if in.SSH.User != "" {
			ssh = ssh.Set(in.SSH.User, "user")
		}
		if in.SSH.Port != 0 {
			ssh = ssh.Set(in.SSH.Port, "port")
		}
		return tree.Member{Key: "ssh", Value: ssh}
	}
	gateway := tree.Of("url", in.Gateway.URL)
	if ca, err := filepath.Abs(in.Gateway.CA); in.Gateway.CA != "" && err == nil {
		gateway = gateway.Set(ca, "ca")
	}
	if in.Gateway.APIKey {
		gateway = gateway.Set(true, "api-key")
	}
	return tree.Member{Key: "gateway", Value: gateway}
}

var plainKey = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)

// yaml writes objects as blocks, and all else as JSON, which YAML includes.
func yaml(out []byte, o tree.Object, indent string) []byte {
	for _, m := range o {
		key := m.Key
		if !plainKey.MatchString(key) {
			key = tree.Line(key)
		}
		out = fmt.Appendf(out, "%s%s:", indent, key)
		entries, _ := m.Value.([]any)
		switch inner, _ := m.Value.(tree.Object); {
		case len(inner) > 0:
			out = yaml(append(out, '\n'), inner, indent+"  ")
		case len(o.Entries(m.Key)) > 0:
			out = append(out, '\n')
			for _, entry := range entries {
				out = fmt.Appendf(out, "%s  - %s\n", indent, tree.Line(entry))
			}
		default:
			out = fmt.Appendf(out, " %s\n", tree.Line(m.Value))
		}
	}
	return out
}
