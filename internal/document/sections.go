package document

import (
	"slices"
	"strings"

	"ucentral-agent/ars"
	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/feature"
	"ucentral-agent/internal/forwarding"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/ports"
	"ucentral-agent/internal/services"
	"ucentral-agent/ptp"
	"ucentral-agent/roce"
	"ucentral-agent/telemetry"
)

// sections is the one list of them, in the order in which they are translated and status shows them.
var sections = []section{
	{Section: unitSection},
	{Section: services.NTPSection},
	{Section: services.LogSection},
	{Section: ports.Section},
	{Section: ports.LAGSection},
	{Section: ports.MCLAGSection},
	{Section: ports.InterfacesSection},
	{Section: ports.MulticastSection},
	{Section: services.RoutesSection},
	{Section: roce.Section, connect: (*draft).readRoCE},
	{Section: ports.BreakoutSection, connect: (*draft).bindNewPorts}, // the rest of it comes before all sections
	{Section: forwarding.TrimmingSection},
	{Section: bgp.Section},
	{Section: bgp.EVPNSection},
	{Section: cablingSection, connect: (*draft).readCabling},
	{Section: ars.Section, connect: (*draft).readARS},
	{Section: forwarding.HashSection},
	{Section: forwarding.PinningSection, connect: (*draft).readPinning},
	{Section: forwarding.StormSection},
	{Section: telemetry.Section, connect: (*draft).readTelemetry},
	{Section: telemetry.INTSection, connect: (*draft).readINT},
	{Section: ptp.Section, connect: (*draft).readPTP},
}

type section struct {
	feature.Section
	// connect translates a section that needs more of the others than their rows, or leaves more than rows.
	connect func(*draft) []configdb.Rule
}

// AllSections returns the names in the list.
func AllSections() (names []string) {
	for _, s := range sections {
		names = append(names, s.Name)
	}
	return names
}

// SectionOf returns the section that a document path belongs to.
func SectionOf(path string) string {
	path = listIndex.ReplaceAllString(path, "")
	name, longest := subject(strings.TrimPrefix(path, fabricPath+".")), 0
	for _, s := range sections {
		for _, standard := range s.Standard {
			if strings.HasPrefix(path+".", standard+".") && len(standard) > longest {
				name, longest = s.Name, len(standard)
			}
		}
	}
	return name
}

// Served returns, by section, whether a switch can serve it, and what it serves in the words of the capabilities schema.
func Served(facts *configdb.Facts) (available map[string]bool, announced []string) {
	available = map[string]bool{}
	for _, s := range sections {
		if s.Available != nil {
			available[s.Name] = s.Available(facts)
		}
		if s.Announces != nil {
			announced = append(announced, s.Announces(facts)...)
		}
	}
	return available, announced
}

// Sections returns the sections that the document has, those with rows first.
func (t *Translation) Sections() []string {
	present := map[string]bool{ptp.Section.Name: t.PTP != nil}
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
