package restore

import (
	"context"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/frr"
)

// SONiC does not get a VRF's layer-3 VNI to FRR, so the agent does. No boot template has it. And frrcfgd
// sends a changed one to zebra, which from FRR 10 (SONiC 202411) on takes it only from mgmtd.

// restoreVNIs gives FRR the VNIs that a start of bgp has lost.
func (r *Restorer) restoreVNIs(ctx context.Context, live configdb.DB, rules []configdb.Rule) error {
	wanted := map[string]string{}
	for _, rule := range rules {
		key, vni := rule.Keys[0], rule.Set["vni"]
		if configdb.Table(key) == "VRF" && vni != "" && live[key]["vni"] == vni { // a hand edit that is to stay is not undone
			wanted[configdb.Part(key, 1)] = vni
		}
	}
	return r.setVNIs(ctx, wanted)
}

// PassOnVNIs gives FRR the VNIs of the VRFs that a stage has changed.
func (r *Restorer) PassOnVNIs(ctx context.Context, live configdb.DB, changes []configdb.Change) error {
	wanted := map[string]string{}
	for _, change := range changes {
		if configdb.Table(change.Key) == "VRF" && change.Differs("vni") {
			wanted[configdb.Part(change.Key, 1)] = change.New["vni"]
		}
	}
	if !bgp.ReadsRows(bgp.Mode(live)) {
		return nil
	}
	return r.setVNIs(ctx, wanted)
}

func (r *Restorer) setVNIs(ctx context.Context, byVRF map[string]string) error {
	if len(byVRF) == 0 {
		return nil
	}
	steps := r.vniSteps(ctx, byVRF)
	err := r.Routing.Configure(ctx, steps)
	if err != nil && len(r.vniSteps(ctx, byVRF)) == 0 { // an older frrcfgd came first
		return nil
	}
	return err
}

// vniSteps returns none if FRR does not answer, which status reports.
func (r *Restorer) vniSteps(ctx context.Context, byVRF map[string]string) []frr.Step {
	running, err := r.Routing.RunningConfig(ctx)
	if err != nil {
		return nil
	}
	return running.VNISteps(byVRF)
}
