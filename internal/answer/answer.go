// Package answer has the three results of a look at the switch: good, bad and unknown.
// Unknown never commits a push, clears an alarm, calls a drain safe or counts as healthy.
package answer

import (
	"cmp"
	"errors"
	"fmt"
)

type kind int

const (
	unknown kind = iota
	bad
	good
)

// Answer is what one look at the switch has found. The zero Answer is unknown.
// It has no test for "not bad", so a caller can go on only where it has asked for Good.
type Answer struct {
	kind   kind
	reason string
}

// Good says that the switch was seen to be as wanted.
func Good() Answer { return Answer{kind: good} }

// Bad says that the switch was seen to be otherwise.
func Bad(format string, args ...any) Answer { return Answer{bad, fmt.Sprintf(format, args...)} }

// Unknown says that the look has failed.
func Unknown(format string, args ...any) Answer { return Answer{unknown, fmt.Sprintf(format, args...)} }

// Of is Unknown for a call that has failed, and Good for one that has not.
func Of(err error) Answer {
	if err != nil {
		return Unknown("%v", err)
	}
	return Good()
}

// Good reports whether the switch was seen to be as wanted.
func (a Answer) Good() bool { return a.kind == good }

// Bad reports whether the switch was seen to be otherwise. An answer that is neither is unknown.
func (a Answer) Bad() bool { return a.kind == bad }

// Reason says what was seen, or why nothing was.
func (a Answer) Reason() string { return a.reason }

// Err returns nil only for a good answer.
func (a Answer) Err() error {
	if a.Good() {
		return nil
	}
	return errors.New(cmp.Or(a.reason, "the switch was not looked at"))
}

// Then returns this answer unless it is good, and otherwise that of a further look.
func (a Answer) Then(next func() Answer) Answer {
	if !a.Good() {
		return a
	}
	return next()
}
