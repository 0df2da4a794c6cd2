// Package restore gives the switch again what SONiC has lost or missed although CONFIG_DB is right:
// a VRF's VNI, a pin, a session's next hop, the source address of routes, the effect of a filter. Only the writer calls it.
package restore

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/peers"
)

// Routing changes what SONiC does not pass on to FRR.
type Routing interface {
	RunningConfig(ctx context.Context) (frr.Config, error)
	Configure(ctx context.Context, steps []frr.Step) error
	Summary(ctx context.Context) (frr.Summary, error)
	RestoreHop(port string) error
}

// Restorer works on one switch.
type Restorer struct {
	Databases evidence.Databases
	Routing   Routing
	Write     func(context.Context, []configdb.Change) error
	Log       *alarms.Log

	// pinsWritten is when a pin was last written only to make SONiC read it again.
	pinsWritten time.Time
	// sourceComplaint is the last failure to set the source address that was logged.
	sourceComplaint string
}

// All restores whatever is missing of the rules that CONFIG_DB holds.
func (r *Restorer) All(ctx context.Context, live configdb.DB, rules []configdb.Rule) error {
	return errors.Join(r.restoreVNIs(ctx, live, rules), r.retryPins(ctx, live, rules), r.restoreHops(ctx, rules))
}

// configReader returns FRR's running configuration.
type configReader = func() (frr.Config, error)

// KeepFRR gives FRR what some rows need and SONiC does not pass on, once some changes have led to them.
// It reads FRR at most once, since each vtysh can take a second.
func (r *Restorer) KeepFRR(ctx context.Context, rows configdb.DB, changes []configdb.Change) {
	read := sync.OnceValues(func() (frr.Config, error) { return r.Routing.RunningConfig(ctx) })
	r.keepSource(ctx, read, rows)
	r.keepImportCheck(ctx, read, rows, changes)
}

// UnresolvedPorts returns the agent's BGP ports that orchagent leaves out of its routes for want of their next hop.
func UnresolvedPorts(ctx context.Context, databases evidence.Databases, rules []configdb.Rule) ([]string, error) {
	resolveKey := func(port string) string { return "NEIGH_RESOLVE_TABLE:" + port + ":" + frr.UnnumberedHop }
	ports := peers.Names(slices.DeleteFunc(peers.Wanted(rules), func(s peers.Session) bool { return s.Address.IsValid() }))
	keys := make([]string, len(ports))
	for i, port := range ports {
		keys[i] = resolveKey(port)
	}
	waiting, err := databases.Rows(ctx, configdb.ApplDB, keys)
	return slices.DeleteFunc(ports, func(port string) bool { return !waiting.Has(resolveKey(port)) }), err
}

// restoreHops gives each unresolved port its next hop again.
func (r *Restorer) restoreHops(ctx context.Context, rules []configdb.Rule) error {
	ports, err := UnresolvedPorts(ctx, r.Databases, rules)
	for _, port := range ports {
		failed := r.Routing.RestoreHop(port)
		if failed == nil { // otherwise the link is down, or status tells
			r.Log.Infof("restored the next hop of %s, which zebra had lost", port)
		}
	}
	return err
}

// rewritePause keeps a write that SONiC does not act on from being repeated at once, since each write asks for another look.
const rewritePause = 5 * time.Second

// retryPins writes again each pin that came before its next hop, as after a boot. aclorch tries a rule only when it is written.
func (r *Restorer) retryPins(ctx context.Context, live configdb.DB, rules []configdb.Rule) error {
	if time.Since(r.pinsWritten) < rewritePause {
		return nil
	}
	pins := map[string]configdb.Change{} // by key in STATE_DB
	for _, rule := range rules {
		if hop := rule.Set["REDIRECT_ACTION"]; hop != "" && live[rule.Keys[0]]["REDIRECT_ACTION"] == hop {
			key := evidence.StateKey(rule.Keys[0])
			pins[key] = configdb.Change{Key: rule.Keys[0], Old: configdb.Fields{"REDIRECT_ACTION": ""}, New: configdb.Fields{"REDIRECT_ACTION": hop}}
		}
	}
	if len(pins) == 0 {
		return nil
	}
	states, err := r.Databases.Rows(ctx, configdb.StateDB, slices.Collect(maps.Keys(pins)))
	maps.DeleteFunc(pins, func(key string, _ configdb.Change) bool { return states[key]["status"] != "Inactive" })
	if err != nil || len(pins) == 0 {
		return err
	}
	r.pinsWritten = time.Now()
	return r.Write(ctx, slices.Collect(maps.Values(pins)))
}
