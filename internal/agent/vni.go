package agent

import (
	"context"
	"time"

	"ucentral-agent/internal/configdb"
)

// rewritePause keeps a write that SONiC does not act on from being repeated at once, since each write asks for another look.
const rewritePause = 5 * time.Second

// restoreVNIs writes again each layer-3 VNI that zebra lacks. Neither the boot templates nor frrcfgd's replay pass a VRF's
// VNI on, so every start of bgp loses it. Only a write to the row does.
func (a *Agent) restoreVNIs(ctx context.Context) error {
	wanted := configdb.DB{}
	for _, rule := range a.now().state.Intent.Translation.Rules {
		if key := rule.Keys[0]; configdb.Table(key) == "VRF" && rule.Set["vni"] != "" {
			wanted[key] = rule.Set
		}
	}
	if len(wanted) == 0 || time.Since(a.watching.vnisWritten) < rewritePause {
		return nil
	}
	running, err := a.frr.RunningConfig(ctx)
	if err != nil {
		return nil //nolint:nilerr // status reports an FRR that does not answer
	}
	live, err := a.configRows(ctx, wanted.Keys("VRF"))
	if err != nil {
		return err
	}
	var changes []configdb.Change
	for key, row := range wanted {
		// A hand edit that is to stay is not undone this way.
		if live[key]["vni"] == row["vni"] && !running.HasVNI(configdb.Part(key, 1), row["vni"]) {
			changes = append(changes, configdb.Change{Key: key, Old: configdb.Fields{"vni": "0"}, New: row})
		}
	}
	if len(changes) == 0 {
		return nil
	}
	a.watching.vnisWritten = time.Now()
	return a.write(ctx, changes)
}
