package console

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/redact"
)

// ShownError ends a command with exitFailed after it has said why in its own words. Only --json prints the reason.
type ShownError struct {
	Reason string
	// Problems is a list, or nil where the command's result has them.
	Problems any
}

func (e ShownError) Error() string { return e.Reason }

// FailIf returns err, or else fails a command that has shown its result.
func FailIf(failed bool, reason string, err error) error {
	if err == nil && failed {
		return ShownError{Reason: reason}
	}
	return err
}

// asksForJSON reads a command line that was too wrong for its flags to be read.
func asksForJSON(args []string) (asks bool) {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	for _, arg := range args {
		if value, hasValue := strings.CutPrefix(arg, "--json="); hasValue {
			asks, _ = strconv.ParseBool(value)
		}
		asks = asks || arg == "--json"
	}
	return asks
}

// failureJSON returns the one object that a failed command prints: its result with the error in front, or the error alone.
// The latter is one line, so that it also ends the commands that print an object on each line.
func failureJSON(err error, result []byte) []byte {
	failure := struct {
		Error    string `json:"error"`
		Problems any    `json:"problems,omitempty"`
	}{Error: err.Error()}
	if shown, is := errors.AsType[ShownError](err); is {
		failure.Problems = shown.Problems
	}
	if unread, is := errors.AsType[*jsondoc.YAMLError](err); is {
		failure.Problems = []jsondoc.Problem{{Severity: jsondoc.Invalid, Line: unread.Line, Reason: unread.Reason}}
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(failure) // it holds only text and numbers
	alone := bytes.TrimSpace(redact.JSON(text.Bytes()))
	members, isObject := bytes.CutPrefix(result, []byte("{\n"))
	if !isObject {
		return append(alone, '\n')
	}
	var joined bytes.Buffer
	_ = json.Indent(&joined, slices.Concat(alone[:len(alone)-1], []byte(","), members), "", "  ") // both halves are JSON
	return joined.Bytes()
}

// IsBareFailure reports whether a command's JSON holds an error and no result.
func IsBareFailure(printed []byte) bool { return bytes.HasPrefix(printed, []byte(`{"error":`)) }
