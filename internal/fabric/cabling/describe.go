package cabling

import (
	"strings"
	"unicode"
)

// Describe returns a description for a port. SONiC advertises a port by its alias and its description (lldpmgrd),
// so this is how the far end learns what the plan calls it.
func Describe(port, peer, peerPort string) string { return port + " to " + peer + " " + peerPort }

// described returns the port's name from a description that is only that, as lldpd's default is, or that Describe wrote.
func described(description string) (port, meantFor string) {
	switch words := strings.Fields(description); {
	case len(words) == 1:
		return words[0], ""
	case len(words) == 4 && words[1] == "to":
		return words[0], words[2] + " " + words[3]
	}
	return "", ""
}

// alike reports whether two names follow one scheme, so that different names mean different ports.
func alike(a, b string) bool {
	stem := func(name string) string {
		return name[:max(strings.IndexFunc(name, unicode.IsDigit), 0)]
	}
	return stem(a) != "" && strings.EqualFold(stem(a), stem(b)) && strings.Count(a, "/") == strings.Count(b, "/")
}
