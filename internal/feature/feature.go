// Package feature has the two descriptions that make up a feature: its section of the document, and its tables.
// A subject fills them in. The lists in the packages document and tables then make the feature known to all the rest.
package feature

import (
	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/jsondoc"
)

// Section describes one part of the document.
type Section struct {
	// Name is what status calls it. It is also its key in third-party.fabric, if it has one.
	Name string
	// Schema is its part of the JSON Schema of third-party.fabric: an object with "properties", and any "$defs" that they need.
	Schema string
	// Standard has the paths of the uCentral schema that belong to it, without list indices.
	Standard []string
	// BuildsOn names a section without whose rows it is left out.
	BuildsOn string
	// Available reports whether a switch can serve it. The controller is told so, among the capabilities.
	Available func(*configdb.Facts) bool
	// Announces returns what a switch serves of it, in the words of the capabilities schema.
	Announces func(*configdb.Facts) []string
	// Translate checks it and returns its rows. It is pure, and is called also where the document lacks the section.
	// It is nil for a section that the package document has to connect with others.
	Translate func(Input) []configdb.Rule
	// Describe is the way back, for import: it proposes the parts of a document that describe the rows in facts.
	Describe func(*configdb.Facts) []Part
}

// Input is all that a section is translated from.
type Input struct {
	// Root is the document, and Fabric its third-party.fabric.
	Root, Fabric jsondoc.Value
	Facts        *configdb.Facts
	// Sessions has the ports on which the document wants a BGP session.
	Sessions []*configdb.Port
	// Earlier has the rules of the network, and of the sections that come before this one in the list.
	Earlier []configdb.Rule
}

// IfModelled returns an Announces that gives some names where the image models a row.
func IfModelled(row string, names ...string) func(*configdb.Facts) []string {
	return func(facts *configdb.Facts) []string {
		if !facts.Image.Model.HasRow(row) {
			return nil
		}
		return names
	}
}

// Table describes one table of CONFIG_DB. A later description of the same table only adds its evidence.
type Table struct {
	// Kind says what its rows refer to, what SONiC takes only at creation, and what a change does to traffic.
	Kind configdb.Kind
	// Check looks for the effect of a row. Without it, a row is never more than written.
	Check evidence.Check
	// Compared lists, with spaces, the fields whose values Check compares.
	Compared string
	// Secret keeps the table out of the support bundle, and its values out of all output.
	// Single fields need no mark if they are named like a password or a key.
	Secret bool
	// SecretKeys says that the names of its rows are secret too.
	SecretKeys bool
}

// LossyIf is the impact of a change that may or may not cost packets.
func LossyIf(lossy bool) configdb.Impact {
	if lossy {
		return configdb.BrieflyLossy
	}
	return configdb.Hitless
}

// AlwaysLossy is the impact of rows that cost packets whenever they are written.
func AlwaysLossy(configdb.DB, configdb.Change) configdb.Impact { return configdb.BrieflyLossy }

// LossyToChange is the impact of rows that only their making leaves traffic alone.
func LossyToChange(_ configdb.DB, c configdb.Change) configdb.Impact { return LossyIf(c.Old != nil) }

// LossyToRemove is the impact of rows whose deletion costs packets.
func LossyToRemove(_ configdb.DB, c configdb.Change) configdb.Impact { return LossyIf(c.New == nil) }
