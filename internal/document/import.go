package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/feature"
	"ucentral-agent/internal/jsondoc"
)

// Import returns a document that describes the rows in facts, and notes on what it leaves as it is.
// Each section proposes its parts. The whole is then translated, and any part that would change a row gives way
// to its next form, or is left out. So the result is known to change nothing, whatever the sections overlook.
func Import(facts configdb.Facts) (text []byte, notes []string, err error) {
	fresh := func() *configdb.Facts { // a translation marks the ports
		facts.Ports = configdb.NewPorts(facts.DB, nil)
		return &facts
	}
	var parts []*part
	for _, s := range sections {
		if s.Describe != nil {
			for _, described := range s.Describe(fresh()) {
				parts = append(parts, &part{Part: described})
			}
		}
	}
	for {
		text, err = assemble(parts)
		if err != nil {
			return nil, nil, err
		}
		t := Translate(text, fresh())
		faults := t.faults(facts.DB)
		if len(faults) == 0 {
			return text, slices.Concat(omissions(parts), untouched(facts.DB, t.Rules)), nil
		}
		if !giveWay(parts, faults) {
			return nil, nil, errors.New("no document describes this switch: " + faults[0].String())
		}
	}
}

// part is one that is being tried.
type part struct {
	feature.Part
	// at is its path in the document as last assembled, and cause why its last form was given up.
	at, cause string
}

// tree is an object of the document that is being put together.
type tree struct {
	keys     []string
	children map[string]any
}

func (t *tree) put(key string, value any) {
	if t.children[key] == nil {
		t.keys = append(t.keys, key)
	}
	t.children[key] = value
}

func (t *tree) descend(path []string) *tree {
	for _, key := range path {
		if t.children[key] == nil {
			t.put(key, &tree{children: map[string]any{}})
		}
		t, _ = t.children[key].(*tree)
	}
	return t
}

func (t *tree) MarshalJSON() ([]byte, error) {
	var members feature.Object
	for _, key := range t.keys {
		members = append(members, key, t.children[key])
	}
	return members.MarshalJSON()
}

func assemble(parts []*part) ([]byte, error) {
	root := &tree{children: map[string]any{}}
	standardFirst := slices.Clone(parts)
	slices.SortStableFunc(standardFirst, func(a, b *part) int {
		return strings.Count(a.Path, feature.Fabric) - strings.Count(b.Path, feature.Fabric)
	})
	fabric := &tree{children: map[string]any{}}
	fabric.put("version", 1)
	for _, p := range standardFirst {
		p.at = p.Path
		if len(p.Forms) == 0 {
			p.at = ""
			continue
		}
		parent := root
		path, inFabric := strings.CutPrefix(p.Path, feature.Fabric)
		if inFabric {
			parent = fabric
		}
		path, isEntry := strings.CutSuffix(path, "[]")
		keys := strings.Split(path, ".")
		parent, key, value := parent.descend(keys[:len(keys)-1]), keys[len(keys)-1], p.Forms[0]
		if isEntry {
			list, _ := parent.children[key].([]any)
			p.at = fmt.Sprintf("%s[%d]", strings.TrimSuffix(p.Path, "[]"), len(list))
			list = append(list, value)
			value = list
		}
		parent.put(key, value)
	}
	root.descend([]string{thirdParty}).put("fabric", fabric)
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(root)
	return text.Bytes(), err
}

// faults returns what keeps a translation from describing db: its errors, what it leaves out, and the rules that change a row.
func (t *Translation) faults(db configdb.DB) []jsondoc.Problem {
	faults := t.With(jsondoc.Invalid, jsondoc.Unsupported)
	changed := map[string]bool{}
	for _, c := range configdb.Diff(db, configdb.Overlay(db, t.Rules)) {
		changed[c.Key] = true
	}
	for _, rule := range t.Rules {
		for _, key := range rule.Keys {
			if !changed[key] {
				continue
			}
			row, alone := configdb.DB{}, rule
			alone.Keys = []string{key}
			if db.Has(key) {
				row[key] = db[key]
			}
			if changes := configdb.Diff(row, configdb.Overlay(row, []configdb.Rule{alone})); len(changes) > 0 {
				reason := "a document would change " + strings.TrimSpace(key+" "+strings.Join(changes[0].Fields(), ", "))
				faults = append(faults, jsondoc.Problem{Path: rule.Origin.Path, Reason: reason})
				break
			}
		}
	}
	return faults
}

// giveWay moves each part that has a fault on to its next form. It reports whether there was one.
func giveWay(parts []*part, faults []jsondoc.Problem) bool {
	within := func(path, outer string) bool {
		rest, found := strings.CutPrefix(path, outer)
		return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
	}
	// A fault of a whole list can follow from one entry's, so the entries' own come first.
	for _, blames := range []func(p *part, path string) bool{
		func(p *part, path string) bool { return within(path, p.at) },
		func(p *part, path string) bool { return within(p.at, path) },
	} {
		moved := false
		for _, p := range parts {
			i := slices.IndexFunc(faults, func(fault jsondoc.Problem) bool { return p.at != "" && blames(p, fault.Path) })
			if i >= 0 {
				p.Forms, p.cause, moved = p.Forms[1:], faults[i].Reason, true
			}
		}
		if moved {
			return true
		}
	}
	return false
}

func omissions(parts []*part) (notes []string) {
	for _, p := range parts {
		switch {
		case len(p.Forms) > 0:
		case p.cause == "":
			notes = append(notes, p.Name)
		default:
			notes = append(notes, p.Name+": left out, since "+p.cause)
		}
	}
	return notes
}

// untouched names, by table, the rows that no rule does, and the routing settings that no rule has of the other rows.
func untouched(db configdb.DB, rules []configdb.Rule) (notes []string) {
	wanted := (&Translation{Rules: rules}).wantedRows()
	rows, fields := map[string][]string{}, map[string][]string{}
	for key, row := range db {
		table, name, _ := strings.Cut(key, "|")
		if !wanted.Has(key) {
			rows[table] = append(rows[table], name)
		} else if strings.HasPrefix(table, "BGP_") {
			fields[table] = slices.AppendSeq(fields[table], maps.Keys(row.With(nil, slices.Collect(maps.Keys(wanted[key])))))
		}
	}
	for _, table := range slices.Sorted(maps.Keys(fields)) {
		if names := slices.Compact(slices.Sorted(slices.Values(fields[table]))); names != nil {
			notes = append(notes, table+": these fields stay as they are: "+strings.ReplaceAll(strings.Join(names, ", "), "@", ""))
		}
	}
	// Only counted, since the name of a row can be a secret.
	var counts []string
	for _, table := range slices.Sorted(maps.Keys(rows)) {
		counts = append(counts, fmt.Sprintf("%s (%d)", table, len(rows[table])))
	}
	if counts != nil {
		notes = append(notes, "rows that the document does not have, and that stay as they are: "+strings.Join(counts, ", "))
	}
	return notes
}
