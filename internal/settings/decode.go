package settings

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

var (
	// offWords are the manual's "none" and "off", and what templates and YAML 1.1 tools make of them.
	offWords = []string{"none", "off", "false", "no", "disabled", "null"}
	onWords  = []string{"on", "true", "yes", "enabled"}
	// offByDefault are the settings that such a word turns off.
	offByDefault = []string{
		"server", "server-name", "serial", "upload-ca", "allow-commands", "metrics", "pause-unit",
		"gnmi", "gnmi.listen", "gnmi.cert", "gnmi.key", "gnmi.client-ca",
		"int", "int.listen", "int.sources", "int.udp-port", "int.dscp", "int.dscp-mask", "int.probe-marker", "int.source-only-words", "int.drop-reasons",
	}
	addresses = []string{"metrics", "int.listen", "gnmi.listen"}

	// "9.000" is nine thousand in much of the world, so only a single zero may follow the point.
	decimal     = regexp.MustCompile(`^([+-]?\d+)(\.0)?$`)
	timeInWords = regexp.MustCompile(`^([\d.]+) ?(?:(s|sec|secs|seconds?)?|(m|min|mins|minutes?))$`)
)

// meansDefault reports whether a word stands for a setting's default.
func meansDefault(name, text string) bool {
	word := strings.ToLower(strings.TrimSpace(text))
	return word == "" ||
		word == "default" && name != "vrf" || // that is a VRF's name
		slices.Contains(offWords, word) && slices.Contains(offByDefault, name)
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}

// decode sets a setting, or all below it, from whatever has one reading. It lists every problem, each with its key.
func decode(name string, node *yaml.Node, into reflect.Value) error {
	node = resolved(node)
	isScalar := node.Kind == yaml.ScalarNode
	if isNull(node) || isScalar && meansDefault(name, node.Value) {
		return nil
	}
	switch into.Kind() {
	case reflect.Struct, reflect.Map:
		return decodeSection(name, node, into)
	case reflect.Slice:
		return decodeList(name, node, into)
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return decode(name, node, into.Elem())
	}
	accepted, ok := setScalar(name, strings.TrimSpace(node.Value), into)
	if !ok || !isScalar {
		return expected(name, node, accepted)
	}
	return nil
}

func expected(name string, node *yaml.Node, accepted string) error {
	found := fmt.Sprintf("%.60q", node.Value)
	switch node.Kind {
	case yaml.MappingNode:
		found = "keys with values"
	case yaml.SequenceNode:
		found = "a list"
	}
	if name != "" {
		name += ": "
	}
	return fmt.Errorf("line %d: %sfound %s, expected %s", node.Line, name, found, accepted)
}

func decodeSection(name string, node *yaml.Node, into reflect.Value) error {
	fields := fieldsOf(into)
	known := strings.Join(slices.Sorted(maps.Keys(fields)), ", ")
	var members map[string]yaml.Node
	if node.Kind != yaml.MappingNode || node.Decode(&members) != nil { // the library follows <<
		switch {
		case into.Kind() == reflect.Map:
			return expected(name, node, "numbers with their names, such as {71: tail-drop}")
		case name == "":
			return expected(name, node, "keys with values, such as server: 192.0.2.1")
		}
		return expected(name, node, "off, or some of the keys "+known)
	}
	var problems []error
	inFileOrder := func(a, b string) int { return members[a].Line - members[b].Line }
	for _, key := range slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(members))), inFileOrder) {
		value, path := members[key], strings.TrimPrefix(name+"."+key, ".")
		switch {
		case into.Kind() == reflect.Map:
			problems = append(problems, decodeEntry(name, key, &value, into))
		case fields[key].IsValid():
			problems = append(problems, decode(path, &value, fields[key]))
		default:
			problems = append(problems, fmt.Errorf("line %d: there is no setting %.60q; known here: %s", keyLine(node, key, &value), path, known))
		}
	}
	return errors.Join(problems...)
}

// keyLine returns the line of a key, or that of its value if << brought it in.
func keyLine(section *yaml.Node, key string, value *yaml.Node) int {
	for i := 0; i < len(section.Content); i += 2 {
		if section.Content[i].Value == key {
			return section.Content[i].Line
		}
	}
	return value.Line
}

func decodeEntry(name, key string, node *yaml.Node, into reflect.Value) error {
	number := reflect.New(into.Type().Key()).Elem()
	if accepted, ok := setScalar(name, key, number); !ok {
		return expected(name, &yaml.Node{Line: node.Line, Value: key}, accepted)
	}
	if resolved(node).Kind != yaml.ScalarNode {
		return expected(name+"."+key, resolved(node), "a name")
	}
	if into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	into.SetMapIndex(number, reflect.ValueOf(resolved(node).Value))
	return nil
}

// decodeList takes a list, or one text with commas as `config set` does.
func decodeList(name string, node *yaml.Node, into reflect.Value) error {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	var texts []string
	for _, item := range items {
		if resolved(item).Kind != yaml.ScalarNode {
			return expected(name, resolved(item), "a list of words")
		}
		texts = append(texts, splitList(resolved(item).Value)...)
	}
	if len(texts) != 1 || !meansDefault(name, texts[0]) {
		into.Set(reflect.ValueOf(texts))
	}
	return nil
}

// setScalar also says what the setting accepts.
func setScalar(name, text string, into reflect.Value) (accepted string, ok bool) {
	word := strings.ToLower(text)
	switch {
	case into.Type() == reflect.TypeFor[time.Duration]():
		duration, err := parseDuration(word)
		into.SetInt(int64(duration))
		return "a time such as 30s or 1m", err == nil
	case into.Kind() == reflect.Bool:
		into.SetBool(word == "1" || word == "y" || slices.Contains(onWords, word))
		return "true or false", into.Bool() || word == "0" || word == "n" || word != "none" && slices.Contains(offWords, word)
	case into.CanInt():
		number, err := strconv.ParseInt(plainWhole(word), 0, 64)
		into.SetInt(number)
		return "a whole number", err == nil
	case into.CanUint():
		number, err := strconv.ParseUint(plainWhole(word), 0, 64)
		into.SetUint(number)
		return "a whole number of at most 64 bits", err == nil
	case into.CanFloat():
		number, err := strconv.ParseFloat(word, 64)
		into.SetFloat(number)
		return "a number such as 2.5", err == nil
	}
	return setText(name, text, into)
}

func setText(name, text string, into reflect.Value) (accepted string, ok bool) {
	word := strings.ToLower(text)
	isSwitch := slices.Contains(offWords, word) || slices.Contains(onWords, word)
	into.SetString(text)
	switch {
	case slices.Contains(addresses, name):
		if decimal.MatchString(text) {
			into.SetString(":" + text)
		}
		return `off, or an address and port such as ":9101"`, !isSwitch
	case name == "vrf":
		if word == "mgmt" || word == "default" {
			into.SetString(word)
		}
		// "none" could be no VRF or no choice.
		return "mgmt, default for no VRF, the name of another VRF, or nothing to follow the switch", !isSwitch
	case name == "server" || name == "server-name":
		return "none, or a host's name or address", !isSwitch
	case name == "cert" || name == "key" || name == "ca" || name == "upload-ca":
		return "the path of a PEM file", !isSwitch
	}
	return "one word or text", true
}

// plainWhole writes 026, 26.0 and 2.6e1 as 26. It leaves 0x1a to the parser.
func plainWhole(word string) string {
	if match := decimal.FindStringSubmatch(word); match != nil {
		word = match[1]
		for len(word) > 1 && word[0] == '0' {
			word = word[1:]
		}
		return word
	}
	number, err := strconv.ParseFloat(word, 64)
	if err == nil && strings.Contains(word, "e") && number == math.Trunc(number) && math.Abs(number) < 1<<53 {
		return strconv.FormatInt(int64(number), 10)
	}
	return word
}

// parseDuration takes a bare number for seconds, as documents do.
func parseDuration(word string) (time.Duration, error) {
	match := timeInWords.FindStringSubmatch(word)
	switch {
	case match == nil:
		return time.ParseDuration(word)
	case match[3] != "":
		return time.ParseDuration(match[1] + "m")
	}
	return time.ParseDuration(match[1] + "s")
}
