// Package dbfile reads the JSON files that hold a CONFIG_DB. It does no I/O.
package dbfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Rows holds each row's fields under "TABLE|key". A list is the field "name@", with commas.
type Rows map[string]map[string]string

// Load reads a config_db.json as sonic-cfggen loads it. It also reads the forms whose top-level keys are "TABLE|key":
// plain rows, and the output of sonic-db-dump, which `show techsupport` collects.
func Load(text []byte) (Rows, error) {
	r := reader{text: text, rows: Rows{}}
	return r.rows, r.read()
}

// Check is Load's error, or else names the first place at which Load would lose a part of the file or make text of it.
func Check(text []byte) error {
	r := reader{text: text, rows: Rows{}}
	err := r.read()
	return cmp.Or(err, r.flaw)
}

type reader struct {
	text []byte
	rows Rows
	flaw error // the first
}

// member is a value of an object, with its place in the file.
type member struct {
	name  string
	value json.RawMessage
	at    int
}

func (m member) isObject() bool { return m.value[0] == '{' }
func (m member) isNull() bool   { return m.value[0] == 'n' }

func (r *reader) errorAt(offset int, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", 1+bytes.Count(r.text[:offset], []byte("\n")), fmt.Sprintf(format, args...))
}

func (r *reader) flawAt(offset int, format string, args ...any) {
	if r.flaw == nil {
		r.flaw = r.errorAt(offset, format, args...)
	}
}

func (r *reader) read() error {
	root, err := r.root()
	if err != nil {
		return err
	}
	for _, top := range r.members(root) {
		if err := r.readTable(top); err != nil {
			return err
		}
	}
	return nil
}

// root checks the syntax of the whole file.
func (r *reader) root() (member, error) {
	var root member
	decoder := json.NewDecoder(bytes.NewReader(r.text))
	err := decoder.Decode(&root.value)
	if syntax, is := errors.AsType[*json.SyntaxError](err); is {
		return root, r.errorAt(max(int(syntax.Offset)-1, 0), "%v", err)
	}
	if err != nil {
		return root, r.errorAt(len(r.text), "the text ends before the JSON object does")
	}
	end := int(decoder.InputOffset())
	root.at = end - len(root.value)
	if rest := bytes.TrimLeft(r.text[end:], " \t\r\n"); len(rest) > 0 {
		return root, r.errorAt(len(r.text)-len(rest), "text follows the end of the JSON object, so SONiC would not load the file; make one object of it")
	}
	if !root.isObject() {
		return root, r.errorAt(root.at, "found %.40q, expected an object of tables", root.value)
	}
	if !utf8.Valid(r.text) {
		r.flawAt(bytes.IndexRune(r.text, utf8.RuneError), "the text is not UTF-8; save the file as that")
	}
	return root, nil
}

// members returns those of an object. Of two with one name the last counts, as in Python.
func (r *reader) members(object member) []member {
	var members []member
	places := map[string]int{}
	decoder := json.NewDecoder(bytes.NewReader(object.value))
	_, _ = decoder.Token() // root has checked the syntax
	for decoder.More() {
		var m member
		name, _ := decoder.Token()
		_ = decoder.Decode(&m.value)
		m.name, _ = name.(string)
		m.at = object.at + int(decoder.InputOffset()) - len(m.value)
		if place, repeated := places[m.name]; repeated {
			r.flawAt(m.at, "%.80q is given twice, and SONiC would drop the first; make one of the two", m.name)
			members[place] = m
			continue
		}
		places[m.name] = len(members)
		members = append(members, m)
	}
	return members
}

func (r *reader) readTable(table member) error {
	if table.isNull() { // SONiC deletes such a table or row
		return nil
	}
	if !table.isObject() {
		return r.errorAt(table.at, "the table %.80q is %.40q, expected an object", table.name, table.value)
	}
	members := r.members(table)
	kind, content := dumped(members)
	switch isRow := strings.Contains(table.name, "|"); {
	case kind == "hash" && isRow:
		r.readRow(table, r.members(content))
		return nil
	case kind == "string" && table.name == "CONFIG_DB_INITIALIZED": // `config save` leaves this mark out too
		return nil
	case kind != "":
		return r.errorAt(table.at, "the dumped key %.80q is not a row of CONFIG_DB; use the dump of that database, CONFIG_DB.json", table.name)
	case isRow:
		r.readRow(table, members)
		return nil
	}
	for _, row := range members {
		row.name = table.name + "|" + row.name
		switch {
		case row.isObject():
			r.readRow(row, r.members(row))
		case !row.isNull():
			return r.errorAt(row.at, "the row %.80q is %.40q, expected an object of fields", row.name, row.value)
		}
	}
	return nil
}

// dumped returns the Redis type and the value of a key that sonic-db-dump wrote, or "" for anything else.
func dumped(members []member) (kind string, value member) {
	expires := false
	for _, m := range members {
		switch m.name {
		case "type":
			_ = json.Unmarshal(m.value, &kind) // anything but text is no dump
		case "value":
			value = m
		case "ttl", "expireat":
			expires = true
		default:
			return "", value
		}
	}
	switch {
	case value.value == nil:
		return "", value
	case kind == "hash" && value.isObject():
		return kind, value
	case kind == "string", expires && slices.Contains([]string{"list", "set", "zset"}, kind):
		return kind, value
	}
	return "", value
}

// readRow follows typed_to_raw in sonic-swss-common's common/configdb.h.
func (r *reader) readRow(row member, members []member) {
	if r.rows[row.name] != nil {
		r.flawAt(row.at, "the row %.80q is given twice; make one of the two", row.name)
	}
	fields := make(map[string]string, len(members))
	for _, field := range members {
		name, items := field.name, []json.RawMessage{field.value}
		if field.value[0] == '[' {
			name, items = name+"@", nil
			_ = json.Unmarshal(field.value, &items)
		}
		texts := make([]string, len(items))
		for i, item := range items {
			var isScalar bool
			texts[i], isScalar = asText(item)
			if !isScalar {
				r.flawAt(field.at, "the field %.40q of %.80q holds %.40q, expected text or a list of texts; correct or remove it", field.name, row.name, item)
			}
		}
		if _, repeated := fields[name]; repeated {
			r.flawAt(field.at, "the list %.40q of %.80q is given twice; make one of the two", field.name, row.name)
		}
		fields[name] = strings.Join(texts, ",")
	}
	delete(fields, "NULL")
	r.rows[row.name] = fields
}

// asText is Python's str for a scalar. An object or list stays JSON.
func asText(value json.RawMessage) (text string, isScalar bool) {
	switch value[0] {
	case '"':
		_ = json.Unmarshal(value, &text)
		return text, true
	case 't':
		return "True", true
	case 'f':
		return "False", true
	case 'n':
		return "None", false
	case '{', '[':
		return string(value), false
	}
	if !bytes.ContainsAny(value, ".eE") {
		return string(value), true
	}
	number, _ := strconv.ParseFloat(string(value), 64)
	text = strconv.FormatFloat(number, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text, true
}
