package cabling

import (
	"strings"
	"unicode"
)

// NewNeighbour takes the strings of an LLDP frame. They go on to logs and alarms, so they are kept short and plain.
func NewNeighbour(system, portID, portDescription string) Neighbour {
	return Neighbour{System: Plain(system), PortID: Plain(portID), PortDescription: Plain(portDescription)}
}

// Plain returns one of those strings as it is kept.
func Plain(text string) string {
	return strings.Join(strings.FieldsFunc(text[:min(len(text), 255)], func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}

// How much a neighbour says about a cable.
const (
	silent = iota
	nameless
	otherHost
	rightHost // on a port that cannot be compared
	otherPort
	asPlanned
)

func (c Cable) weigh(n Neighbour) int {
	switch host, port := c.compareHost(n), c.comparePort(n); {
	case n == Neighbour{}:
		return silent
	case host == unsure:
		return nameless
	case host == different:
		return otherHost
	case port == unsure:
		return rightHost
	case port == different:
		return otherPort
	}
	return asPlanned
}

// Choose returns the neighbour to judge a cable by, and the one to remember while its link stays up.
// A server can speak with several voices, of which the one that says most counts. A neighbour that was
// wrong earlier counts until something is heard that overrules it, since silence mends no cable.
func (c Cable) Choose(heard []Neighbour, wrongEarlier Neighbour) (chosen, wrong Neighbour) {
	for _, n := range heard {
		if c.weigh(n) > c.weigh(chosen) {
			chosen = n
		}
	}
	switch now, earlier := c.weigh(chosen), c.weigh(wrongEarlier); {
	case now == otherHost || now == otherPort:
		return chosen, chosen
	case (earlier == otherHost || earlier == otherPort) && now < earlier:
		return wrongEarlier, wrongEarlier
	}
	return chosen, Neighbour{}
}
