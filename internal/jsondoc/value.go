package jsondoc

import (
	"encoding/json"
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Value is a cursor on one place in a document, which may be absent. Its readers return the
// fallback for an absent value, and also for a wrong one, after recording the problem.
type Value struct {
	node   *node
	path   string
	report *Report
	// within is the line of the nearest value around it, for an error about one that is absent.
	within int
}

// Path is the place as messages name it, such as third-party.fabric.roce[0].ecn.
func (v Value) Path() string { return v.path }

// Line is the line on which the value starts, or 0 if it is absent.
func (v Value) Line() int {
	if v.node == nil {
		return 0
	}
	return v.node.line
}

// Present reports whether the value is given. Null and an empty list count as absent,
// since the provisioning service drops them on the way.
func (v Value) Present() bool {
	return v.node != nil && v.node.token != nil && (!v.node.isArray() || len(v.node.children) > 0)
}

// Required records an error if the value is absent.
func (v Value) Required() Value {
	if !v.Present() {
		v.Invalid("is required")
	}
	return v
}

// IsList reports whether the value is a list.
func (v Value) IsList() bool { return v.node != nil && v.node.isArray() }

// IsObject reports whether the value is an object.
func (v Value) IsObject() bool { return v.node != nil && v.node.isObject() }

// IsEmpty reports whether the value is absent, or an object without members.
func (v Value) IsEmpty() bool { return !v.Present() || (v.IsObject() && len(v.node.children) == 0) }

// Len is the length of a list, and 0 for anything else.
func (v Value) Len() int {
	if !v.IsList() {
		return 0
	}
	return len(v.node.children)
}

// Quiet returns the same place, through which no problem reaches the document's report.
func (v Value) Quiet() Value { return Value{node: v.node, path: v.path, report: &Report{}} }

// Plain returns the value as maps, slices and scalars.
func (v Value) Plain() any {
	if v.node == nil {
		return nil
	}
	return v.node.plain()
}

// Found describes the value for a message.
func (v Value) Found() string {
	switch {
	case v.IsObject():
		return "an object"
	case v.IsList():
		return "a list"
	case !v.Present():
		return "nothing"
	}
	if text, ok := v.node.token.(string); ok {
		return quote(text)
	}
	return fmt.Sprintf("%.40v", v.node.token)
}

// quote makes a user's text short and safe for a terminal.
func quote(text string) string { return fmt.Sprintf("%.60q", text) }

// Items returns the members of a list.
func (v Value) Items() []Value {
	if !v.Present() {
		return nil
	}
	if !v.IsList() {
		v.Expected("a list")
		return nil
	}
	items := make([]Value, len(v.node.children))
	for i := range items {
		items[i] = v.item(i, v.node.children)
	}
	return items
}

// scalar returns a string or a number as text.
func (v Value) scalar() (string, bool) {
	switch token := v.node.token.(type) {
	case string:
		return token, true
	case json.Number:
		return token.String(), true
	}
	return "", false
}

// Text returns printable text of at most limit bytes. A number counts as its digits.
func (v Value) Text(limit int, fallback string) string {
	if !v.Present() {
		return fallback
	}
	text, ok := v.scalar()
	if !ok || len(text) > limit || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		v.Expected(fmt.Sprintf("printable text of at most %d bytes", limit))
		return fallback
	}
	return text
}

// Match returns text that matches pattern, or "". accepted describes the pattern.
func (v Value) Match(pattern *regexp.Regexp, accepted string) string {
	if !v.Present() {
		return ""
	}
	text, ok := v.scalar()
	text = strings.TrimSpace(text)
	if !ok || !pattern.MatchString(text) {
		v.Expected(accepted)
		return ""
	}
	return text
}

// Int returns a whole number from low to high. It may be quoted, or written like 5.0.
func (v Value) Int(low, high, fallback int64) int64 {
	if !v.Present() {
		return fallback
	}
	text, _ := v.scalar()
	whole, fraction, _ := strings.Cut(strings.TrimSpace(text), ".")
	number, err := strconv.ParseInt(whole, 10, 64)
	// "9.000" is nine thousand in much of the world, so only a single zero may follow the point.
	if err != nil || (fraction != "" && fraction != "0") || number < low || number > high {
		if high == math.MaxInt64 {
			v.Expected(fmt.Sprintf("a whole number of at least %d", low))
		} else {
			v.Expected(fmt.Sprintf("a whole number from %d to %d", low, high))
		}
		return fallback
	}
	return number
}

// Bool returns true or false.
func (v Value) Bool(fallback bool) bool {
	if !v.Present() {
		return fallback
	}
	value, ok := v.node.token.(bool)
	if !ok {
		v.Expected("true or false")
		return fallback
	}
	return value
}

// OneOf returns the choice that the value names, in any letter case.
func (v Value) OneOf(fallback string, choices ...string) string {
	if !v.Present() {
		return fallback
	}
	text, _ := v.scalar()
	for _, choice := range choices {
		if strings.EqualFold(strings.TrimSpace(text), choice) {
			return choice
		}
	}
	v.Expected("one of " + strings.Join(choices, ", "))
	return fallback
}

// IPv4 returns a unicast IPv4 address with its prefix length, which is 32 if left out.
// The result is not valid if the value is absent or wrong.
func (v Value) IPv4() netip.Prefix {
	if !v.Present() {
		return netip.Prefix{}
	}
	text, _ := v.scalar()
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "/") {
		text += "/32"
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil || !prefix.Addr().Is4() || !prefix.Addr().IsGlobalUnicast() || prefix.Bits() == 0 {
		v.Expected("a unicast IPv4 address and prefix length, such as 10.1.0.11/32")
		return netip.Prefix{}
	}
	return prefix
}
