// Package tables is the one list of CONFIG_DB's tables, and what the rest of the agent derives from it.
package tables

import (
	"cmp"
	"slices"
	"strings"

	"ucentral-agent/ars"
	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/feature"
	"ucentral-agent/internal/forwarding"
	"ucentral-agent/internal/ports"
	"ucentral-agent/internal/services"
	"ucentral-agent/roce"
	"ucentral-agent/telemetry"
)

var all = slices.Concat(
	ports.Tables,
	services.Tables,
	roce.Tables,
	bgp.Tables,
	ars.Tables,
	forwarding.Tables,
	forwarding.StormTables,
	telemetry.Tables,
)

// Kinds is the tables as the planner needs them, and Proofs as the search for evidence does.
var Kinds, Proofs, byName = index()

func index() (*configdb.Kinds, map[string]evidence.Proof, map[string]*feature.Table) {
	var kinds []configdb.Kind
	proofs, byName := map[string]evidence.Proof{}, map[string]*feature.Table{}
	for i, table := range all {
		name := table.Kind.Name
		kinds = append(kinds, table.Kind)
		byName[name] = cmp.Or(byName[name], &all[i])
		if table.Check != nil {
			proof := proofs[name]
			proofs[name] = evidence.Proof{Checks: append(proof.Checks, table.Check), Compared: append(proof.Compared, strings.Fields(table.Compared)...)}
		}
	}
	return configdb.NewKinds(kinds), proofs, byName
}

// Bundled reports whether a table belongs in a support bundle. One that is not listed stays out, since it may hold the next vendor's secret.
func Bundled(name string) bool { return byName[name] != nil && !byName[name].Secret }

// Secret reports whether all values of a table are secret, and whether the names of its rows are.
func Secret(name string) (values, keys bool) {
	table := byName[name]
	return table != nil && table.Secret, table != nil && table.SecretKeys
}
