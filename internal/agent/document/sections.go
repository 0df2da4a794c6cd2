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
	LAGs       = "lags"
	MCLAG      = "mclag"
	Multicast  = "multicast"
	EVPN       = "evpn"
	Hash       = "hash"
	Trimming   = "trimming"
	Pinning    = "pinning"
)

// AllSections returns the sections in the order in which status lists them.
func AllSections() []string {
	return []string{Unit, NTP, Log, Ports, LAGs, MCLAG, Interfaces, Multicast, Routes, RoCE, Trimming, BGP, EVPN, ARS, Hash, Pinning, Telemetry, INT, PTP}
}

// SectionOf returns the section that a document path belongs to.
func SectionOf(path string) string {
	if section := nestedSectionOf(path); section != "" {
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

// nestedSectionOf returns the section of a path that lies inside another top-level key, or "".
func nestedSectionOf(path string) string {
	switch {
	case strings.HasPrefix(path, "services.ntp"):
		return NTP
	case strings.HasPrefix(path, "services.log"):
		return Log
	case strings.HasPrefix(path, "globals.ipv4-blackhole"), strings.Contains(path, "].ipv4.gateway"):
		return Routes
	case strings.HasSuffix(path, "].trunk-group"), strings.Contains(path, "].lacp-config"):
		return LAGs
	case strings.HasPrefix(path, "unit.multicast"), strings.Contains(path, "].ipv4.multicast"):
		return Multicast
	}
	return ""
}

// Sections returns the sections that the document has, those with rows first.
func (t *Translation) Sections() []string {
	present := map[string]bool{PTP: t.PTP != nil}
	for _, rule := range t.Rules {
		present[rule.Section] = true
	}
	order := AllSections()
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
