package cli

import (
	"fmt"
	"strings"
	"time"

	"ucentral-agent/internal/console"
	"ucentral-agent/internal/jsondoc"
)

// printer writes a command's output, as text or as JSON.
type printer struct {
	console.Console
	// manyLines says that the command has read a document of more than one line.
	manyLines bool
}

func (p *printer) problems(problems []jsondoc.Problem) {
	for _, problem := range problems {
		label := string(problem.Severity)
		if problem.Severity == jsondoc.Invalid {
			label = "error"
		}
		fmt.Fprintln(p.Err, console.Printable(label+": "+problem.String()+p.onLine(problem.Line)))
	}
}

// onLine names a line, unless it is the only one, as in all that the gateway sends.
func (p *printer) onLine(line int) string {
	if line == 0 || (line == 1 && !p.manyLines) {
		return ""
	}
	return fmt.Sprintf(" (line %d)", line)
}

func clock(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05") }

func deadline(t time.Time) string {
	return fmt.Sprintf("%s (in %s)", clock(t), time.Until(t).Round(time.Second))
}

// optional shows a number that can be absent.
func optional[T any](value *T) any {
	if value == nil {
		return ""
	}
	return *value
}

func nonZero[T comparable](value T) any {
	if value == *new(T) {
		return ""
	}
	return value
}

// portSpan shows a list of ports in a few words.
func portSpan(ports []string) string {
	if len(ports) <= 2 {
		return strings.Join(ports, ",")
	}
	return fmt.Sprintf("%s..%s (%d)", ports[0], ports[len(ports)-1], len(ports))
}
