package dbfile

import (
	"fmt"
	"strings"
	"testing"
)

func TestFilesAreReadAsSONiCReadsThem(t *testing.T) {
	for text, want := range map[string]string{
		`{"PORT": {"E0": {"mtu": 9100, "on": true, "w": 1.50, "l": ["a", "b"]}, "E4": null}, "VLAN": null}`: "map[PORT|E0:map[l@:a,b mtu:9100 on:True w:1.5]]",
		`{"VLAN|Vlan2": {"NULL": "NULL"}, "ACL_TABLE|a": {"type": "L3"}}`:                                   "map[ACL_TABLE|a:map[type:L3] VLAN|Vlan2:map[]]",
		`{"CONFIG_DB_INITIALIZED": {"expireat": 1.5, "ttl": -0.001, "type": "string", "value": "1"},
		  "ACL_TABLE|a": {"ttl": -0.001, "type": "hash", "value": {"type": "L3", "ports@": "E0,E4"}},
		  "INTERFACE|E0": {"type": "hash", "value": {"NULL": "NULL"}}}`: "map[ACL_TABLE|a:map[ports@:E0,E4 type:L3] INTERFACE|E0:map[]]",
	} {
		rows, err := Load([]byte(text))
		if fmt.Sprint(rows) != want || err != nil || Check([]byte(text)) != nil {
			t.Errorf("%s is %v, with %v and %v", text, rows, err, Check([]byte(text)))
		}
	}
}

func TestWhatWouldBeLostIsNamedWithItsLine(t *testing.T) {
	for _, c := range []struct{ text, want, loaded string }{
		{"{\"PORT\": {}}\n\n{\"VLAN\": {}}", "line 3: text follows", ""},
		{"{\"PORT\": {},\n}", "line 2: invalid character '}'", ""},
		{"{\"PORT\": {\n", "line 2: the text ends", ""},
		{"null", "line 1: found \"null\"", ""},
		{"{\"PORT\":\n[]}", `line 2: the table "PORT"`, ""},
		{"{\"PORT\": {\n\"E0\": \"up\"}}", `line 2: the row "PORT|E0"`, ""},
		{`{"PORT_TABLE:E0": {"type": "hash", "value": {}}}`, "not a row of CONFIG_DB", ""},
		{"{\"PORT\": {\"E0\": {\n\"d\": null}}}", `line 2: the field "d" of "PORT|E0" holds "null"`, "map[PORT|E0:map[d:None]]"},
		{`{"T": {"k": {"l": ["a", null]}}}`, `the field "l"`, "map[T|k:map[l@:a,None]]"},
		{`{"asic0": {"PORT": {"E0": {}}}}`, `the field "E0" of "asic0|PORT"`, "map[asic0|PORT:map[E0:{}]]"},
		{"{\"T\": {\"a\": {}},\n\"T\": {\"b\": {}}}", `line 2: "T" is given twice`, "map[T|b:map[]]"},
		{`{"T": {"a": {"f": "1", "f": "2"}}}`, `"f" is given twice`, "map[T|a:map[f:2]]"},
		{`{"T": {"a": {}}, "T|a": {}}`, `the row "T|a" is given twice`, "map[T|a:map[]]"},
		{"{\"T\": {\"a\":\n{\"f\": \"\xe9\"}}}", "line 2: the text is not UTF-8", "map[T|a:map[f:\ufffd]]"},
	} {
		if err := Check([]byte(c.text)); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %s", c.text, err, c.want)
		}
		// A switch boots from some of these, so its own file must still open.
		rows, err := Load([]byte(c.text))
		if (err != nil) != (c.loaded == "") || err == nil && fmt.Sprint(rows) != c.loaded {
			t.Errorf("%s loads as %v, %v", c.text, rows, err)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(`{"T": {"k": {"a": [1.0, null], "b": {}}}, "T|j": {"ttl": 1, "type": "hash", "value": {"x": true}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Load([]byte(text)); err != nil && Check([]byte(text)) == nil {
			t.Errorf("passes the check, but does not load: %v", err)
		}
	})
}
