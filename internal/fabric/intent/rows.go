package intent

import (
	"errors"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/fabric/tree"
	"ucentral-agent/internal/jsondoc"
)

// Rows returns the CONFIG_DB of a model of a switch that has taken a document. A port has the document's name for it, or that as its alias.
// The model lacks the tables that some images do, such as those of MCLAG and ARS.
func Rows(document tree.Object) (configdb.DB, error) {
	m := modelOf(document)
	translation := m.translate(document.Without("strict"))
	if faults := translation.With(jsondoc.Invalid); len(faults) > 0 {
		return nil, errors.New(faults[0].String())
	}
	return configdb.Overlay(configdb.DB(m), translation.Rules), nil
}
