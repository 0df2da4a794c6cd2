package probation

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/peers"
)

// silentSwitch has a session that has brought routes on Ethernet0, and no other.
type silentSwitch struct {
	evidence.Databases
	Routing
	links configdb.DB
}

func (s silentSwitch) Rows(context.Context, string, []string) (configdb.DB, error) {
	return s.links, nil
}

func (silentSwitch) Summary(context.Context) (frr.Summary, error) {
	return frr.Summary{Sessions: map[string]frr.Session{"Ethernet0": {Received: 1}}}, nil
}

func TestAfterAnUndoOnlySessionsThatCanReturnAreAwaited(t *testing.T) {
	newSpeed := []configdb.Change{{Key: "PORT|Ethernet4", Old: configdb.Fields{"speed": "40000"}, New: configdb.Fields{"speed": "100000"}}}
	for name, c := range map[string]struct {
		link  string
		undo  []configdb.Change
		waits bool
	}{
		"no cable":                {"down", nil, false},
		"a link":                  {"up", nil, true},
		"no reading":              {"", nil, true},
		"a link the undo bounced": {"down", newSpeed, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := silentSwitch{links: configdb.DB{"PORT_TABLE:Ethernet4": {"oper_status": c.link}}}
			judge := Judge{Observer: evidence.Observer{Databases: s}, Routing: s, Sleep: wait.Sleep, Patience: time.Minute}
			start := time.Now()
			judge.WentBack(c.undo)
			judge.awaitConvergence(t.Context(), []peers.Session{{Name: "Ethernet0", Link: "Ethernet0"}, {Name: "Ethernet4", Link: "Ethernet4"}})
			if waited := time.Since(start); (waited >= convergence) != c.waits {
				t.Errorf("%s: waited %s", name, waited)
			}
		})
	}
}
