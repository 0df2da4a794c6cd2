package settings

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"ucentral-agent/internal/atomicfile"
	"ucentral-agent/internal/sonic"
)

// Setting is a new value for one setting. Dots in its name lead into a section, commas in its value separate
// the items of a list, and the empty value or a word for the default brings that back.
type Setting struct{ Name, Value string }

// Save edits the settings file and keeps its comments. It writes only a file that would load, and
// reports whether anything changed.
func Save(host sonic.Host, changes ...Setting) (changed bool, err error) {
	path := host.Path(filePath)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return false, err
	}
	unlock, err := sonic.Lock(filepath.Join(filepath.Dir(path), ".lock"))
	if err != nil {
		return false, fmt.Errorf("cannot change %s now: %w", path, err)
	}
	defer unlock()
	before, err := readFile(path)
	if err != nil {
		return false, err
	}
	text := before
	for _, change := range changes {
		text, err = withSetting(text, change)
		if err != nil {
			return false, fmt.Errorf("%s is not set, and %s is unchanged: %w", change.Name, path, err)
		}
	}
	if bytes.Equal(text, before) {
		return false, nil
	}
	mode := os.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	return true, atomicfile.Write(path, text, mode)
}

func withSetting(text []byte, change Setting) ([]byte, error) {
	documents, err := parseYAML(text)
	if err != nil {
		return nil, err
	}
	if len(documents) > 1 {
		return nil, fmt.Errorf("line %d: what follows this --- would be lost; remove it", documents[1].Line)
	}
	if len(documents) == 0 || isNull(documents[0].Content[0]) { // nothing but comments, which need a key to cling to
		return withSetting(bytes.TrimLeft(append(slices.Clip(text), "\nversion: 1\n"...), "\n"), change)
	}
	if meansDefault(change.Name, change.Value) {
		change.Value = ""
	}
	wanted, err := settingNode(change)
	if err != nil {
		return nil, err
	}
	file := documents[0]
	node, section := file.Content[0], ""
	for name := range strings.SplitSeq(change.Name, ".") {
		if node.Kind == yaml.ScalarNode && meansDefault(section, node.Value) {
			node.Style, node.Tag = 0, "!!null"
		}
		section = strings.TrimPrefix(section+"."+name, ".")
		if err := checkSection(file, node); err != nil {
			return nil, err
		}
		if member(node, name) == nil && change.Value == "" {
			return text, nil
		}
		if isNull(node) {
			node.Kind, node.Tag, node.Value = yaml.MappingNode, "", ""
		}
		if member(node, name) == nil {
			node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: name}, &yaml.Node{Kind: yaml.MappingNode})
		}
		node = member(node, name)
	}
	if node.Kind == yaml.ScalarNode && wanted.Kind == yaml.ScalarNode && node.Value == wanted.Value {
		return text, nil
	}
	if err := checkReplaceable(file, node); err != nil {
		return nil, err
	}
	node.Kind, node.Style, node.Tag, node.Value, node.Content = wanted.Kind, wanted.Style, "", wanted.Value, wanted.Content

	var edited bytes.Buffer
	encoder := yaml.NewEncoder(&edited)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(file), encoder.Close()); err != nil {
		return nil, err
	}
	_, err = parseSettings(edited.Bytes())
	return edited.Bytes(), err
}

// settingNode returns the YAML of a value, in the shape that its setting has.
func settingNode(change Setting) (*yaml.Node, error) {
	field, err := (&Settings{}).field(change.Name)
	switch {
	case err != nil:
		return nil, err
	case change.Value != "" && (field.Kind() == reflect.Struct || field.Kind() == reflect.Map):
		return nil, fmt.Errorf("%s has several parts: set one as %s.NAME, or edit the file", change.Name, change.Name)
	case change.Value == "" || field.Kind() != reflect.Slice:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: change.Value}, nil
	}
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, item := range splitList(change.Value) {
		list.Content = append(list.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: item})
	}
	return list, nil
}

// Lookup returns the value in force of one setting as YAML, or all of them for the empty name.
func (s *Settings) Lookup(path string) (*yaml.Node, error) {
	s = s.inForce(s.INT.Enabled() || strings.HasPrefix(path, "int."))
	node := &yaml.Node{}
	if path == "" {
		return node, node.Encode(s)
	}
	field, err := s.field(path)
	if err != nil {
		return nil, err
	}
	return node, node.Encode(field.Interface())
}

func (s *Settings) field(path string) (reflect.Value, error) {
	value := reflect.ValueOf(*s)
	for name := range strings.SplitSeq(path, ".") {
		fields := fieldsOf(value)
		value = fields[name]
		if !value.IsValid() {
			return value, fmt.Errorf("there is no setting %q; known here: %s", path, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
	}
	return value, nil
}

// fieldsOf returns the fields of a section by their names in YAML.
func fieldsOf(section reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for i := 0; section.Kind() == reflect.Struct && i < section.NumField(); i++ {
		if name, option, _ := strings.Cut(section.Type().Field(i).Tag.Get("yaml"), ","); option == "inline" {
			maps.Copy(fields, fieldsOf(section.Field(i)))
		} else if name != "" && name != "-" {
			fields[name] = section.Field(i)
		}
	}
	return fields
}

func member(mapping *yaml.Node, name string) *yaml.Node {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return mapping.Content[i+1]
		}
	}
	return nil
}
