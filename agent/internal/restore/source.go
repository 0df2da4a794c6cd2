package restore

import (
	"context"
	"slices"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/frr"
)

// An unnumbered port has no IPv4 address, so Linux would take any other, such as eth0's, as the source of what the switch
// sends through the fabric. bgpcfgd makes the loopback the source of BGP's routes. frrcfgd does not, so the agent does.

// SourceSteps returns what FRR lacks for the loopback of some rows to be that source.
// It returns none while Linux does not have the address, since it would refuse every route.
func SourceSteps(ctx context.Context, databases evidence.Databases, read configReader, rows configdb.DB) ([]frr.Step, error) {
	address := rows[configdb.BGPGlobals]["router_id"]
	key := "INTERFACE_TABLE|" + configdb.Part(bgp.Loopback, 1) + "|" + address + "/32"
	state, err := databases.Rows(ctx, configdb.StateDB, []string{key})
	if err != nil || state[key]["state"] != "ok" {
		return nil, err
	}
	running, err := read()
	if err != nil {
		return nil, err
	}
	return running.SourceSteps(address), nil
}

// keepSource gives FRR the source address of some rows. A failure shows in status, and the next look tries again.
func (r *Restorer) keepSource(ctx context.Context, read configReader, rows configdb.DB) {
	steps, _ := SourceSteps(ctx, r.Databases, read, rows)
	complaint := ""
	if err := r.Routing.Configure(ctx, steps); err != nil {
		complaint = err.Error()
		if complaint != r.sourceComplaint {
			r.Log.Warningf("cannot make the loopback the source of BGP's routes: %v", err)
		}
	}
	r.sourceComplaint = complaint
}

// DropSource comes before changes to the loopback's addresses, and before the end of the bgp section.
// Linux deletes the routes of a source that goes, and does not tell zebra. Binding the source anew brings them back.
func (r *Restorer) DropSource(ctx context.Context, changes []configdb.Change) {
	concerned := slices.ContainsFunc(changes, func(c configdb.Change) bool {
		table := configdb.Table(c.Key)
		isAddress := table == "LOOPBACK_INTERFACE" && configdb.Part(c.Key, 1) == configdb.Part(bgp.Loopback, 1)
		return isAddress || (c.Key == bgp.ImportPolicy && c.New == nil)
	})
	if !concerned {
		return
	}
	running, err := r.Routing.RunningConfig(ctx)
	if err != nil { // an FRR that does not answer has no routes to lose
		return
	}
	if err := r.Routing.Configure(ctx, running.NoSourceSteps()); err != nil {
		r.Log.Warningf("cannot take the source address off BGP's routes: %v", err)
	}
}
