package jsondoc

import (
	"fmt"
	"slices"
)

// Severity says what a problem does to the document.
type Severity string

// The severities.
const (
	Invalid     Severity = "invalid"     // refuses the whole document
	Unsupported Severity = "unsupported" // valid, but left out on this switch
	Pending     Severity = "pending"     // left out until the network supplies what it needs
	Warning     Severity = "warning"     // applied, with something that the operator should know
)

// Problem is one finding about one place in the document.
type Problem struct {
	Severity Severity `json:"severity"`
	Path     string   `json:"path"`
	Line     int      `json:"line,omitempty"`
	Reason   string   `json:"reason"`
	// Harmless marks an unsupported part that no row can depend on.
	Harmless bool `json:"-"`
}

// LeavesOut reports whether the switch differs from the document because of the problem. One that is pending and has no path is a held hand edit.
func (p Problem) LeavesOut() bool {
	return p.Severity == Invalid || p.Severity == Unsupported || (p.Severity == Pending && p.Path == "")
}

// Refuses reports whether the problem is an error.
func (p Problem) Refuses() bool { return p.Severity == Invalid }

func (p Problem) String() string {
	if p.Path == "" {
		return p.Reason
	}
	return p.Path + ": " + p.Reason
}

// maxProblems bounds each severity's list, so that a reply always fits in a frame.
const maxProblems = 500

// Report collects problems.
type Report struct {
	Problems []Problem
	counts   map[Severity]int
	seen     map[Problem]bool
}

// Full reports whether further problems of a severity would go unlisted.
func (r *Report) Full(severity Severity) bool { return r.counts[severity] > maxProblems }

// Add records a problem, unless it is there already.
func (r *Report) Add(p Problem) {
	if r.counts == nil {
		r.counts, r.seen = map[Severity]int{}, map[Problem]bool{}
	}
	if r.seen[p] || r.Full(p.Severity) {
		return
	}
	r.seen[p] = true
	r.counts[p.Severity]++
	if r.counts[p.Severity] > maxProblems {
		p = Problem{Severity: p.Severity, Reason: fmt.Sprintf("there are more; only the first %d are listed", maxProblems)}
	}
	r.Problems = append(r.Problems, p)
}

// Has reports whether any problem has the given severity.
func (r *Report) Has(severity Severity) bool { return r.counts[severity] > 0 }

// Invalid records an error at v, which refuses the document.
func (v Value) Invalid(format string, args ...any) { v.add(Invalid, format, args) }

// Unsupported records that this switch cannot serve what v asks for.
func (v Value) Unsupported(format string, args ...any) { v.add(Unsupported, format, args) }

// Ignored is Unsupported for a wish that stands alone: all else is configured as it would be without it.
func (v Value) Ignored(format string, args ...any) {
	v.report.Add(Problem{Severity: Unsupported, Path: v.path, Line: v.Line(), Reason: fmt.Sprintf(format, args...), Harmless: true})
}

// Pending records that what v asks for has to wait.
func (v Value) Pending(format string, args ...any) { v.add(Pending, format, args) }

// Warn records something to know about what v asks for.
func (v Value) Warn(format string, args ...any) { v.add(Warning, format, args) }

// Expected records an error that names the value found and what is accepted.
func (v Value) Expected(accepted string) { v.Invalid("found %s, expected %s", v.Found(), accepted) }

func (v Value) add(severity Severity, format string, args []any) {
	line := v.Line()
	if line == 0 && severity == Invalid {
		line = v.within
	}
	v.report.Add(Problem{Severity: severity, Path: v.path, Line: line, Reason: fmt.Sprintf(format, args...)})
}

// Summarise names the first problem of the first severity that has any. The gateway shows only this text.
func Summarise(problems []Problem, severities ...Severity) string {
	for _, severity := range severities {
		matching := slices.DeleteFunc(slices.Clone(problems), func(p Problem) bool { return p.Severity != severity })
		if len(matching) == 1 {
			return matching[0].String()
		}
		if len(matching) > 1 {
			return fmt.Sprintf("%s (and %d more)", matching[0], len(matching)-1)
		}
	}
	return ""
}
