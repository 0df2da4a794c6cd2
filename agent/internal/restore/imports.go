package restore

import (
	"context"
	"slices"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/planes"
)

// keepImportCheck gives FRR the import check of some rows, once some changes have led to them. Pinned hosts need it off.
// The boot template cannot turn it off, and frrcfgd replays no row in the routing mode of 202411 and older.
// And where the field is deleted, frrcfgd turns the check off, although FRR's default is on.
func (r *Restorer) keepImportCheck(ctx context.Context, read configReader, rows configdb.DB, changes []configdb.Change) {
	globals := rows[configdb.BGPGlobals]
	off := planes.InUse(rows) && globals[planes.ImportCheck] == "false"
	deleted := slices.ContainsFunc(changes, func(c configdb.Change) bool {
		return c.Key == configdb.BGPGlobals && c.Old[planes.ImportCheck] != "" && globals[planes.ImportCheck] == ""
	})
	if !off && !deleted {
		return
	}
	running, err := read()
	if err == nil {
		err = r.Routing.Configure(ctx, running.ImportCheckSteps(globals["local_asn"], deleted))
	}
	if err != nil && deleted { // or else status tells, and the next look tries again
		r.Log.Warningf("until bgp restarts, FRR advertises networks that have no route, since its import check cannot be turned on: %v", err)
	}
}
