// Package evidence looks for the effect of CONFIG_DB rows in ASIC_DB, STATE_DB and FRR.
// Nothing in SONiC acknowledges a write, so this is the only way to know that one took effect.
// It only reads. What to look for is in each table's description.
package evidence

import (
	"context"
	"errors"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/sonic"
)

// Databases reads SONiC's Redis.
type Databases interface {
	Rows(ctx context.Context, db string, keys []string) (configdb.DB, error)
	Matching(ctx context.Context, db, pattern string) (configdb.DB, error)
	SWSSRunning(ctx context.Context) (bool, error)
}

// Routing reads FRR.
type Routing interface {
	RunningConfig(ctx context.Context) (frr.Config, error)
	BGPConfig(ctx context.Context) (frr.Config, error)
	VNIs(ctx context.Context) (map[string]string, error)
	InstalledBGPRoutes(ctx context.Context) (int, error)
	Daemons(ctx context.Context) (frr.Daemons, error)
}

// Check returns nil if the switch shows a change.
type Check func(*View, configdb.Change) *Finding

// ThroughUsers is the check of objects that have no name in ASIC_DB. The check of each row that uses one compares its values.
func ThroughUsers(*View, configdb.Change) *Finding { return nil }

// EveryField stands for all fields of a row.
const EveryField = "*"

// Proof is what shows that a table's rows took effect.
type Proof struct {
	Checks []Check
	// Compared has the fields whose values the checks compare. Any other field leaves its row unconfirmed.
	Compared []string
}

// Observer looks at one switch.
type Observer struct {
	Databases Databases
	Routing   Routing
	Host      sonic.Host
	// Proofs is by table.
	Proofs map[string]Proof
}

// Question is a set of changes whose effect is looked for.
type Question struct {
	Changes []configdb.Change
	// Config is the CONFIG_DB in which their references are resolved.
	Config configdb.DB
	// Settled says that nothing more is to be written, so the ECMP groups must have their ARS.
	Settled bool
	// SkipFRR says that bgp runs in the wrong mode, and cannot show the rows yet.
	SkipFRR bool
}

// ErrNoSWSS reports that there is nobody to give evidence.
var ErrNoSWSS = errors.New("swss is not running")

// Check returns a finding for each change whose effect is not seen.
func (o Observer) Check(ctx context.Context, q Question) ([]Finding, error) {
	running, err := o.Databases.SWSSRunning(ctx)
	if err != nil {
		return nil, err
	}
	if !running {
		return nil, ErrNoSWSS
	}
	v := o.newView(ctx, q)
	var findings []Finding
	err = v.settle(func() {
		findings = findings[:0]
		for _, change := range q.Changes {
			if finding := v.check(change); finding != nil {
				finding.Key = change.Key
				findings = append(findings, *finding)
			}
		}
	})
	return findings, err
}

func (v *View) check(c configdb.Change) (finding *Finding) {
	proof, known := v.observer.Proofs[configdb.Table(c.Key)]
	if !known {
		return UnknownIf(c.New != nil, "nothing on the switch shows this row")
	}
	for _, check := range proof.Checks {
		finding = Worst(finding, check(v, c))
	}
	if finding != nil || !v.Settled || slices.Contains(proof.Compared, EveryField) {
		return finding
	}
	unseen := slices.DeleteFunc(c.Fields(), func(field string) bool {
		_, written := c.New[field]
		return !written || slices.Contains(proof.Compared, field)
	})
	return UnknownIf(len(unseen) > 0, "nothing on the switch shows its "+strings.ReplaceAll(strings.Join(unseen, ", "), "@", ""))
}
