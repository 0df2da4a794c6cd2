package document

import (
	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/roce"
)

// checkLossless refuses a document under which RoCE would not be lossless from end to end.
func (t *Translation) checkLossless(section jsondoc.Value, facts *configdb.Facts) {
	if len(t.RoCE.Groups) == 0 {
		return
	}
	for _, found := range t.Breaks(configdb.Overlay(facts.DB, t.Rules), *facts) {
		facts.Ports.Object(section, "%s", found)
	}
}

// Breaks returns the steps at which some rows, whoever wrote them, are not as lossless as the document says.
func (t *Translation) Breaks(rows configdb.DB, facts configdb.Facts) []roce.Break {
	facts.DB, facts.Ports = rows, configdb.NewPorts(rows, nil)
	return roce.Check(t.RoCE, t.Rules, &facts)
}
