package document

import (
	"slices"
	"strings"

	"ucentral-agent/internal/jsondoc"
)

// The sections that have rows, as status names them.
const (
	Unit       = "unit"
	Ports      = "ports"
	Interfaces = "interfaces"
	RoCE       = "roce"
	BGP        = "bgp"
	ARS        = "ars"
	Routes     = "routes"
	NTP        = "ntp"
	Log        = "log"
	Telemetry  = "telemetry"
	INT        = "int"
	PTP        = "ptp"
)

// SectionOf returns the section that a document path belongs to.
func SectionOf(path string) string {
	if section := serviceSectionOf(path); section != "" {
		return section
	}
	path = strings.TrimPrefix(path, "third-party.fabric.")
	if end := strings.IndexAny(path, ".["); end >= 0 {
		path = path[:end]
	}
	if path == "ethernet" {
		return Ports
	}
	return path
}

// Sections returns the sections that the document has, those with rows first.
func (t *Translation) Sections() []string {
	present := map[string]bool{PTP: t.PTP != nil}
	for _, rule := range t.Rules {
		present[rule.Section] = true
	}
	order := []string{Unit, NTP, Log, Ports, Interfaces, Routes, RoCE, BGP, ARS, Telemetry, INT, PTP}
	for _, problem := range t.Problems {
		if section := SectionOf(problem.Path); section != "" && !present[section] {
			present[section] = true
			if !slices.Contains(order, section) {
				order = append(order, section)
			}
		}
	}
	return slices.DeleteFunc(order, func(section string) bool { return !present[section] })
}

// With returns the problems of the given severities.
func (t *Translation) With(severities ...jsondoc.Severity) []jsondoc.Problem {
	return slices.DeleteFunc(slices.Clone(t.Problems), func(p jsondoc.Problem) bool { return !slices.Contains(severities, p.Severity) })
}
