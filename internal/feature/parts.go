package feature

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"

	"ucentral-agent/configdb"
)

// Fabric begins the path of each part of third-party.fabric.
const Fabric = "third-party.fabric."

// Part is a piece of a document that describes rows which a switch has.
type Part struct {
	// Path is where it belongs. A path that ends with [] makes it an entry of a list.
	Path string
	// Name says what it describes, for the note that it has been left out.
	Name string
	// Forms are the ways to write it, the best first. The first that changes no row is used.
	Forms []any
}

// Note returns a part that only says why something is left out.
func Note(text string) Part { return Part{Name: text} }

// Object is a JSON object whose members keep their order: a key, its value, the next key, and so on.
// A member whose value is nil, "", 0 or empty is left out.
type Object []any

// With returns a copy with more members.
func (o Object) With(members ...any) Object { return slices.Concat(o, members) }

// MarshalJSON implements json.Marshaler.
func (o Object) MarshalJSON() ([]byte, error) {
	var members [][]byte
	for pair := range slices.Chunk(o, 2) {
		value, err := json.Marshal(pair[1])
		if err != nil {
			return nil, err
		}
		absent := slices.Contains([]string{"null", `""`, "[]", "{}"}, string(value)) || (string(value) == "0" && reflect.TypeOf(pair[1]).Kind() != reflect.Pointer)
		if !absent {
			key, _ := json.Marshal(pair[0])
			members = append(members, slices.Concat(key, []byte(":"), value))
		}
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), nil
}

// Number returns a field's value as a number, or 0.
func Number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// Flag returns whether a field has a value, or nil if it is absent.
func Flag(text, on string) any {
	if text == "" {
		return nil
	}
	return text == on
}

// Selectors returns the shortest select-ports for some ports and LAGs: whole cages by their numbers, and the rest by name.
func Selectors(panel *configdb.Ports, names []string) (selectors []string) {
	named, partial := map[string]bool{}, map[int]bool{}
	for _, name := range names {
		named[name] = true
		if panel.Lookup(name) == nil {
			selectors = append(selectors, name)
		}
	}
	for _, port := range panel.All {
		partial[port.Index] = partial[port.Index] || !named[port.Name]
	}
	var runs [][2]int
	for i, cage := range panel.Cages {
		switch last := len(runs) - 1; {
		case partial[cage]:
		case last >= 0 && runs[last][1] == i:
			runs[last][1]++
		default:
			runs = append(runs, [2]int{i + 1, i + 1})
		}
	}
	for _, run := range runs {
		text := strconv.Itoa(run[0])
		if run[1] > run[0] {
			text += "-" + strconv.Itoa(run[1])
		}
		selectors = append(selectors, text)
	}
	for _, port := range panel.All {
		if named[port.Name] && partial[port.Index] {
			selectors = append(selectors, port.Name)
		}
	}
	return selectors
}

// Alike gathers ports by a description, in the order in which each description first comes.
type Alike struct {
	Groups []PortGroup
	index  map[string]int
}

// PortGroup is the ports that share a description.
type PortGroup struct {
	Ports []string
	Forms []Object
}

// Add gives a port the forms of its description.
func (a *Alike) Add(port string, forms ...Object) {
	text, _ := json.Marshal(forms)
	i, known := a.index[string(text)]
	if !known {
		if a.index == nil {
			a.index = map[string]int{}
		}
		i, a.index[string(text)] = len(a.Groups), len(a.Groups)
		a.Groups = append(a.Groups, PortGroup{Forms: forms})
	}
	a.Groups[i].Ports = append(a.Groups[i].Ports, port)
}

// Parts returns an entry of a list for each group. what names the settings.
func (a *Alike) Parts(path, what string, panel *configdb.Ports) (parts []Part) {
	for _, group := range a.Groups {
		part := Part{Path: path, Name: what + " of " + configdb.Brief(group.Ports)}
		for _, form := range group.Forms {
			part.Forms = append(part.Forms, Object{"select-ports", Selectors(panel, group.Ports)}.With(form...))
		}
		parts = append(parts, part)
	}
	return parts
}
