package view

import (
	"fmt"
	"strings"

	"ucentral-agent/telemetry"
)

// UnknownPortError reports a name that is neither a port nor an alias.
type UnknownPortError struct{ Name string }

func (e *UnknownPortError) Error() string { return fmt.Sprintf("this switch has no port %q", e.Name) }

// Find returns the ports with some names or aliases, in any letter case. As in a document, a word that is
// the name of one port and the alias of another stays a name among names, and is refused beside an alias.
func Find(s *telemetry.Snapshot, words ...string) ([]*telemetry.Port, error) {
	var ports []*telemetry.Port
	var unclear error
	usesAliases := false
	for _, word := range words {
		named, aliased := readings(s, word)
		switch {
		case named != nil && len(aliased) > 0:
			unclear = fmt.Errorf("%q can mean %s by name, or %s by alias; use only names", word, named.Name, aliased[0].Name)
		case named != nil:
		case len(aliased) == 0:
			return nil, &UnknownPortError{word}
		case len(aliased) > 1:
			return nil, fmt.Errorf("%q is the alias of both %s and %s; use a name", word, aliased[0].Name, aliased[1].Name)
		default:
			named, usesAliases = aliased[0], true
		}
		ports = append(ports, named)
	}
	if usesAliases && unclear != nil {
		return nil, unclear
	}
	return ports, nil
}

// readings returns the port that has a word as its name, and the others that have it as their alias.
func readings(s *telemetry.Snapshot, word string) (named *telemetry.Port, aliased []*telemetry.Port) {
	for i := range s.Ports {
		switch port := &s.Ports[i]; {
		case strings.EqualFold(port.Name, word):
			named = port
		case word != "" && strings.EqualFold(s.Link(port).Alias, word):
			aliased = append(aliased, port)
		}
	}
	return named, aliased
}

// choose returns the named ports, or all.
func choose(s *telemetry.Snapshot, names []string) (ports []*telemetry.Port, err error) {
	if len(names) > 0 {
		return Find(s, names...)
	}
	for i := range s.Ports {
		ports = append(ports, &s.Ports[i])
	}
	return ports, nil
}
