package bgp

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/peers"
)

// maxFilter is one entry for each subnet of a large fabric's leaves.
const maxFilter = 4096

// filter is the prefixes that may pass, sorted.
type filter []prefixRange

// prefixRange is a prefix, and those within it that are up to a length.
type prefixRange struct {
	prefix  netip.Prefix
	longest int
}

func readFilter(list jsondoc.Value) (f filter) {
	items := list.Items()
	if list.IsList() && len(items) == 0 {
		list.Invalid("is empty, which could mean everything or nothing; remove the key to let every prefix pass, or name those that may")
	}
	if len(items) > maxFilter {
		list.Invalid("has %d entries, and the limit is %d", len(items), maxFilter)
		return nil
	}
	for _, item := range items {
		at := item
		if item.IsObject() {
			at = item.Closed("prefix", "le").Get("prefix")
		}
		prefix := readNetwork(at.Required())
		if !prefix.IsValid() {
			continue
		}
		r := prefixRange{prefix, prefix.Bits()}
		if item.IsObject() {
			r.longest = int(item.Get("le").Int(int64(prefix.Bits()), int64(prefix.Addr().BitLen()), int64(prefix.Bits())))
		}
		f = append(f, r)
	}
	return f.sorted()
}

func (f filter) sorted() filter {
	slices.SortFunc(f, func(a, b prefixRange) int { return cmp.Or(a.prefix.Compare(b.prefix), a.longest-b.longest) })
	return slices.Compact(f)
}

func readNetwork(at jsondoc.Value) netip.Prefix {
	prefix, err := netip.ParsePrefix(strings.TrimSpace(at.Text(64, "")))
	if err == nil && prefix == prefix.Masked() && !prefix.Addr().Is4In6() {
		return prefix
	}
	if at.Present() {
		at.Expected("an IPv4 or IPv6 network, such as 10.10.0.0/16")
	}
	return netip.Prefix{}
}

// of returns the entries of one address family.
func (f filter) of(family string) filter {
	return slices.DeleteFunc(slices.Clone(f), func(r prefixRange) bool { return peers.Family(r.prefix.Addr()) != family })
}

// String is as FRR prints it.
func (r prefixRange) String() string {
	if r.longest > r.prefix.Bits() {
		return fmt.Sprint(r.prefix, " le ", r.longest)
	}
	return r.prefix.String()
}

// key has no sequence number: the entries only permit, so their order does not count, and a new one moves no other.
func (r prefixRange) key(list string) string {
	lengths := "exact"
	if r.longest > r.prefix.Bits() {
		lengths = fmt.Sprintf("%d..%d", r.prefix.Bits(), r.longest)
	}
	return configdb.Key("PREFIX", list, r.prefix.String(), lengths)
}

// parsePrefixKey reads the key of an entry, with or without a sequence number. shortest is the least length that it matches.
func parsePrefixKey(key string) (r prefixRange, shortest int, ok bool) {
	parts := strings.Split(key, "|")
	if len(parts) < 4 {
		return r, 0, false
	}
	prefix, err := netip.ParsePrefix(parts[len(parts)-2])
	r, shortest = prefixRange{prefix.Masked(), prefix.Bits()}, prefix.Bits()
	if lengths := parts[len(parts)-1]; err == nil && lengths != "exact" {
		_, err = fmt.Sscanf(lengths, "%d..%d", &shortest, &r.longest)
	}
	return r, shortest, err == nil
}

// storedFilter returns one of the switch's own prefix lists, and its rows. ok is false if a document cannot say the same.
func storedFilter(db configdb.DB, list string) (f filter, keys []string, ok bool) {
	if list == "" {
		return nil, nil, false
	}
	keys = slices.DeleteFunc(db.Keys("PREFIX"), func(key string) bool { return configdb.Part(key, 1) != list })
	for _, key := range keys {
		r, shortest, readable := parsePrefixKey(key)
		denies := db[key]["action"] == "deny"
		if readable && denies && len(keys) == 1 { // it lets nothing pass
			continue
		}
		if !readable || denies || shortest > r.prefix.Bits() {
			return nil, nil, false
		}
		f = append(f, r)
	}
	return f.sorted(), keys, len(keys) > 0
}

// direction is one of a group's two filters.
type direction struct {
	key, field, suffix string
	filter             filter
}

func (g Group) directions() []direction {
	return []direction{{"accept", "prefix_list_in", "IN", g.accept}, {"advertise", "prefix_list_out", "OUT", g.advertise}}
}

// limits returns the fields that the document gives one of a group's families, and the rules of the lists that they name.
// They are prefix lists and not route maps, so the maps of a drain and of the weights go on top of them.
func (g Group) limits(family string, db configdb.DB) (fields configdb.Fields, rules []configdb.Rule) {
	fields = configdb.Fields{}
	if g.maxPrefix > 0 {
		fields["max_prefix_limit"] = fmt.Sprint(g.maxPrefix)
		if onlyWarns(db[g.familyKey(family)]) {
			g.at.Get("max-prefix").Invalid("%s has max_prefix_warning_only, with which FRR would keep no limit; remove that field", g.familyKey(family))
		}
	}
	for _, d := range g.directions() {
		if d.filter == nil {
			continue
		}
		wanted, origin := d.filter.of(family), configdb.From(g.at.Get(d.key), "")
		list := db[g.familyKey(family)][d.field]
		found, keys, readable := storedFilter(db, list)
		if readable && slices.Equal(found, wanted) {
			origin.Formula = "the switch's own list says the same"
			rules = append(rules, configdb.Row("PREFIX_SET|"+list, nil, origin), configdb.Rule{Keys: keys, Origin: origin})
		} else {
			var made []configdb.Rule
			list, made = wanted.rules("UC_"+g.Name+"_"+d.suffix, family, origin, db)
			rules = append(rules, made...)
		}
		fields[d.field] = list
	}
	return fields, rules
}

func onlyWarns(family configdb.Fields) bool { return family["max_prefix_warning_only"] == "true" }

// rules makes the list, and returns its name.
func (f filter) rules(name, family string, origin configdb.Origin, db configdb.DB) (list string, rules []configdb.Rule) {
	mode, everything := "IPv4", prefixRange{netip.MustParsePrefix("0.0.0.0/0"), 32}
	if family == peers.IPv6 {
		mode, everything = "IPv6", prefixRange{netip.MustParsePrefix("::/0"), 128}
	}
	entries := configdb.Rule{Set: configdb.Fields{"action": "permit"}, Origin: origin}
	if len(f) == 0 { // under another name, since this entry would hide any that were added after it
		name, f, entries.Set["action"] = name+"_NONE", filter{everything}, "deny"
	}
	list = name + "_" + mode[2:]
	for db.Has("PREFIX_SET|" + list) { // someone else's entries would stay in it
		list += "_"
	}
	for _, r := range f {
		entries.Keys = append(entries.Keys, r.key(list))
	}
	return list, []configdb.Rule{configdb.Row("PREFIX_SET|"+list, configdb.Fields{"mode": mode}, origin), entries}
}
