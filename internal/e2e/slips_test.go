package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/testenv"
)

// member is one key of a decoded document.
type member struct {
	in   object
	key  string
	path string
	// around has the objects that the key could stray into: the one above it, and those beside it.
	around []object
}

func membersOf(value any, path string, above object) (all []member) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			all = append(all, membersOf(item, fmt.Sprintf("%s[%d]", path, i), above)...)
		}
	case object:
		keys := slices.Sorted(maps.Keys(value))
		for _, key := range keys {
			m := member{in: value, key: key, path: path + "." + key}
			if above != nil {
				m.around = append(m.around, above)
			}
			for _, other := range keys {
				if beside := firstObject(value[other]); other != key && beside != nil {
					m.around = append(m.around, beside)
				}
			}
			all = append(append(all, m), membersOf(value[key], m.path, value)...)
		}
	}
	return all
}

func firstObject(value any) object {
	if list, isList := value.([]any); isList && len(list) > 0 {
		value = list[0]
	}
	found, _ := value.(object)
	return found
}

// misspellings returns a key with a letter dropped, doubled, replaced or swapped, as a plural, and in other letter case and separators.
func (d dice) misspellings(key string) []string {
	i, j := d.IntN(len(key)), d.IntN(len(key)-1)
	return []string{
		key[:i] + key[i+1:], key[:i+1] + key[i:], key[:i] + "q" + key[i+1:], key[:j] + key[j+1:j+2] + key[j:j+1] + key[j+2:],
		key + "s", key + " ", strings.ToUpper(key[:1]) + key[1:], strings.ReplaceAll(key, "-", "_"), strings.ReplaceAll(key, "-", ""),
	}
}

// otherTypes returns a value as it might be mistyped. A list gives way to its item only if that loses no other.
func otherTypes(value any) []any {
	text, _ := json.Marshal(value)
	others := []any{[]any{value}, object{"value": value}, string(text)}
	switch value := value.(type) {
	case []any:
		if len(value) == 1 {
			others = append(others, value[0])
		}
		return append(others, true)
	case object:
		return append(others, true)
	case string:
		return []any{others[0], others[1], true}
	}
	return others
}

// TestNoSlipLosesARow misspells, moves and retypes each key of each example in turn.
func TestNoSlipLosesARow(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	check(t, image.Build(root, image.Spec{Flavour: image.Extended}))
	model := must(configdb.LoadModel(os.DirFS(filepath.Join(root, image.ModelDir))))(t)
	db := flatten(image.Factory(image.Spec{Flavour: image.Extended}))
	timing := &configdb.Timing{Programs: []string{"systemctl", "ptp4l"}, Ports: map[string]configdb.PortTiming{}}
	for _, port := range configdb.NewPorts(db, nil).All {
		timing.Ports[port.Name] = configdb.PortTiming{Software: true}
	}
	translate := func(value object) *document.Translation {
		facts := &configdb.Facts{DB: db, Ports: configdb.NewPorts(db, nil), Image: configdb.Image{Model: model}, Timing: timing}
		return document.Translate(must(json.Marshal(value))(t), facts)
	}
	schema := must(jsonschema.NewCompiler().Compile(testenv.Repo("docs/fabric.schema.json")))(t)
	tried := 0
	for n, file := range slices.Concat(files(t, testenv.Repo("examples/*.json")), files(t, testenv.Repo("examples/features/*.json"))) {
		d, example := newDice(n), must(jsonschema.UnmarshalJSON(bytes.NewReader(testenv.ReadFile(t, file))))(t).(object)
		fabric, whole := example["third-party"].(object)["fabric"], translate(example)
		if whole.Refused {
			t.Fatalf("%s: %v", file, whole.Problems)
		}
		rows := configdb.Overlay(db, whole.Rules)
		judge := func(m member, slip string) {
			tried++
			got := translate(example)
			if !got.Refused && (!configdb.Overlay(db, got.Rules).Equal(rows) || !reflect.DeepEqual(got.PTP, whole.PTP)) {
				t.Errorf("%s: %s %s is accepted with other rows; problems: %v", filepath.Base(file), m.path, slip, got.Problems)
			}
		}
		for _, m := range membersOf(example, "", nil) {
			value := m.in[m.key]
			for _, other := range otherTypes(value) {
				m.in[m.key] = other
				judge(m, fmt.Sprintf("as %.40v", other))
			}
			delete(m.in, m.key)
			for _, key := range d.misspellings(m.key) {
				if _, taken := m.in[key]; !taken && key != m.key {
					m.in[key] = value
					judge(m, "spelt "+key)
					delete(m.in, key)
				}
			}
			for _, into := range m.around {
				if _, taken := into[m.key]; taken {
					continue
				}
				into[m.key] = value
				// Where the schema has the key in its new place too, this is another document and no slip.
				inFabric := strings.HasPrefix(m.path, ".third-party.fabric.") && !reflect.DeepEqual(into, example["third-party"])
				if !inFabric || schema.Validate(fabric) != nil {
					judge(m, fmt.Sprint("moved beside ", slices.Sorted(maps.Keys(into))))
				}
				delete(into, m.key)
			}
			m.in[m.key] = value
		}
	}
	t.Logf("%d slips", tried)
}

// schemaKeys returns the keys that a JSON Schema has at one place.
func schemaKeys(root, node any) object {
	at, _ := node.(object)
	if ref, isRef := at["$ref"].(string); isRef {
		target := root
		for step := range strings.SplitSeq(strings.TrimPrefix(ref, "#/"), "/") {
			parent, _ := target.(object)
			target = parent[step]
		}
		return schemaKeys(root, target)
	}
	keys := object{}
	if at["items"] != nil {
		keys = schemaKeys(root, at["items"])
	}
	own, _ := at["properties"].(object)
	maps.Copy(keys, own)
	return keys
}

func TestNoKeyOfTIPsSchemasIsTakenForASlip(t *testing.T) {
	db := flatten(image.Factory(image.Spec{Ports: 2}))
	for _, name := range []string{"owgw-builtin-switch.schema.json", "ucentral.schema.pretty.json"} {
		root, tried := plainJSON(t, testenv.ReadFile(t, testenv.Reference(t, "data/ucentral/schemas", name))), 0
		var visit func(node any, wrap func(object) object, depth int)
		visit = func(node any, wrap func(object) object, depth int) {
			for key, child := range schemaKeys(root, node) {
				tried++
				text := must(json.Marshal(wrap(object{key: 1})))(t)
				problems := fmt.Sprint(document.Translate(text, &configdb.Facts{DB: db, Ports: configdb.NewPorts(db, nil)}).Problems)
				if regexp.MustCompile(`unknown key|wrong place|not a key`).MatchString(problems) {
					t.Errorf("%s: %s gives %s", name, text, problems)
				}
				if depth < 6 && !strings.Contains(problems, "does not configure it") {
					visit(child, func(inner object) object { return wrap(object{key: inner}) }, depth+1)
					visit(child, func(inner object) object { return wrap(object{key: []any{inner}}) }, depth+1)
				}
			}
		}
		visit(root, func(inner object) object { return inner }, 0)
		if tried < 100 {
			t.Errorf("%s: only %d keys were found", name, tried)
		}
	}
}
