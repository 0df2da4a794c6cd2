package jsondoc

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func readYAML(t *testing.T, text string, report *Report) Value {
	t.Helper()
	converted, err := FromYAML([]byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	root, err := Parse(converted, report)
	if err != nil {
		t.Fatalf("%q became %q: %v", text, converted, err)
	}
	return root
}

func TestYAMLMeansWhatIsWritten(t *testing.T) {
	for text, want := range map[string]string{
		"a: [no, on, Y, 1-16, 010, 0x10, 1_000, 3:30, 2026-01-02, .inf, +1, 100G]":  `{"a": ["no", "on", "Y", "1-16", "010", "0x10", "1_000", "3:30", "2026-01-02", ".inf", "+1", "100G"]}`,
		"a: [1.10, -3, 18446744073709551617, True, false, ~, '1', !!str 2, 'null']": `{"a": [1.10, -3, 18446744073709551617, true, false, null, "1", "2", "null"]}`,
		"no: 1\n010: 2\n'<<': 3\nempty: # none yet":                                 `{"no": 1, "010": 2, "<<": 3, "empty": null}`,
		"---\r\na: \"<\\t>{\"\r\nb: >-\r\n  two\r\n  lines\r\n---\r\n":              `{"a": "<\t>{", "b": "two lines"}`,
		"a: &x {m: 1, n: 2}\nb: *x\nc: {<<: [{m: 3}, *x], o: {}, n: 4}":             `{"a": {"m": 1, "n": 2}, "b": {"m": 1, "n": 2}, "c": {"m": 3, "n": 4, "o": {}}}`,
	} {
		wanted, err := Parse([]byte(want), &Report{})
		if found := readYAML(t, text, &Report{}).Plain(); err != nil || !reflect.DeepEqual(found, wanted.Plain()) {
			t.Errorf("%q gives %v, %v", text, found, err)
		}
	}
}

func TestYAMLKeepsItsLines(t *testing.T) {
	report := &Report{}
	root := readYAML(t, "# a comment\nunit: &u\n  text: |\n    one\n    two\n  name: x\n\nlist:\n  - a: 1\n    b: 2\n  - 3\nagain: *u\n", report)
	for path, want := range map[string]int{"unit": 2, "unit.name": 6, "list": 8, "list[0]": 9, "list[0].b": 10, "list[1]": 11, "again.name": 12} {
		if line := root.At(path).Line(); line != want {
			t.Errorf("%s is on line %d, want %d", path, line, want)
		}
	}
	root.At("list[0].c").Required()
	if line := report.Problems[0].Line; line != 9 {
		t.Errorf("what line 9 lacks is reported on line %d", line)
	}
}

// bomb has nine levels, each of which uses the one before it nine times.
func bomb(first, form string) string {
	text := "l0: &l0 " + first + "\n"
	for level := 1; level < 10; level++ {
		text += fmt.Sprintf("l%d: &l%d "+form+"\n", level, level, strings.Repeat(fmt.Sprintf("*l%d,", level-1), 9))
	}
	return text
}

func nested(depth int) string {
	return "a: " + strings.Repeat("[", depth-1) + "1" + strings.Repeat("]", depth-1)
}

func TestBadYAMLIsRefusedWithItsLine(t *testing.T) {
	readYAML(t, nested(MaxDepth), &Report{})
	for _, c := range []struct{ text, want string }{
		{"a: b: c", "line 1: mapping values"},
		{"a:\n  b:\n    c: 1\n    d: 2\n   e: 3\nf: 4\n", "line 5: did not find expected key"},
		{"a:\n  b: 1\n\tc: 2\n", "line 3: found a tab character that violates indentation; the line has a tab"},
		{"a: 1\nb: [*]\n", "line 2: did not find expected alphabetic or numeric character; text that begins with * needs quotes"},
		{"a: 1\nb: 2\na: 3\n", `line 3: the key "a" is given twice, first on line 1`},
		{"a: 1\n---\nb: 2\n", "line 3: a second YAML document"},
		{"a: 1\nb: \xff\n", "line 2: invalid leading UTF-8"},
		{"# nothing\n", "line 1: the document is empty"},
		{"a: {password:hunter2}\n", "line 1: between { and } a key has no value"},
		{"a: {password: x,hunter2}\n", "line 1: between { and } a key has no value"},
		{"- hunter2\n", "line 1: expected keys with values"},
		{"a: 1\nb: {{ name }}\n", "line 2: expected a word as the key"},
		{"a: 1\nb: *hunter2\nc: 1\n", "line 2: YAML takes a * for an alias"},
		{"a: 1\nb: !hunter2\n", "line 2: YAML takes a ! for a tag"},
		{"a: 1\nb: &hunter2\n", "line 2: YAML takes a & for an anchor"},
		{"a: 1\nb: #hunter2\nc: 1\n", "line 2: YAML takes a # for a comment"},
		{"a: {<<: 1}", "line 1: << takes keys with values"},
		{"? " + strings.Repeat("k", maxKeyBytes+1) + "\n: 1", "line 1: the key is longer"},
		{nested(MaxDepth + 1), "line 1: the document is nested deeper"},
		{"a: &a [*a]", "line 1: the document is nested deeper"},
		{"a: &a {<<: *a}", "line 1: the document is nested deeper"},
		{bomb("1", "[%s]"), "line 7: with its aliases written out, the document has more than the limit of 250000 values"},
		{bomb("{a: 1}", "{<<: [%s]}"), "line 7: with its aliases written out"},
		{bomb(strings.Repeat("x", 10_000), "[%s]"), "line 4: as JSON, with its aliases written out, the document is larger"},
	} {
		_, err := FromYAML([]byte(c.text))
		if _, typed := errors.AsType[*YAMLError](err); !typed || !strings.HasPrefix(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q: %v, want %s", c.text, err, c.want)
		}
	}
}

func FuzzFromYAML(f *testing.F) {
	for _, seed := range []string{"a: &x {m: [1, no]}\nb:\n  <<: *x\n  n: |\n    text\n", "a:\n- 010\n- ? b\n  : c\n", "a: [\n", "{}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		converted, err := FromYAML(text)
		if err != nil {
			return
		}
		if root, err := Parse(converted, &Report{}); err != nil || !root.IsObject() {
			t.Errorf("%q became %q: %v", text, converted, err)
		}
	})
}
