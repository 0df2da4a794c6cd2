package document

import (
	"slices"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/ptp"
)

// addPTP must come after the sections that make VLAN members, LAG members and NTP servers.
func (t *Translation) addPTP(fabric jsondoc.Value, facts *configdb.Facts) {
	if section := fabric.Get("ptp"); section.Present() {
		t.PTP = ptp.Read(section, configdb.Overlay(facts.DB, t.Rules), facts)
	}
}

// TakePTP replaces the ptp section, with its problems, by that of another translation of the same document.
func (t *Translation) TakePTP(from *Translation) {
	isPTP := func(p jsondoc.Problem) bool { return SectionOf(p.Path) == PTP }
	t.PTP, t.Problems = from.PTP, slices.DeleteFunc(slices.Clone(t.Problems), isPTP)
	for _, problem := range from.Problems {
		if isPTP(problem) {
			t.Problems = append(t.Problems, problem)
		}
	}
}
