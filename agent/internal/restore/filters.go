package restore

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/peers"
)

// ApplyFilters makes FRR act on the prefix lists and limits that some changes have given it. target is CONFIG_DB after them.
// By itself it judges no route again when a list changes, and leaves a session shut although the limit that it passed has been raised.
func (r *Restorer) ApplyFilters(ctx context.Context, target configdb.DB, changes []configdb.Change) error {
	lists, refiltered, raised := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		switch configdb.Table(c.Key) {
		case "PREFIX":
			lists[configdb.Part(c.Key, 1)] = true
		case "BGP_PEER_GROUP_AF":
			if c.Old != nil && c.New != nil && isRaised(c.Old[prefixLimit], c.New[prefixLimit]) {
				raised[configdb.Part(c.Key, 2)] = true
			}
		}
	}
	if len(lists)+len(raised) == 0 {
		return nil
	}
	for _, key := range target.Keys("BGP_PEER_GROUP_AF") {
		if row := target[key]; configdb.Part(key, 1) == "default" && (lists[row["prefix_list_in"]] || lists[row["prefix_list_out"]]) {
			refiltered["do clear bgp "+frr.Family(configdb.Part(key, 3))+" peer-group "+configdb.Part(key, 2)+" soft"] = true
		}
	}
	commands := slices.Sorted(maps.Keys(refiltered))
	if len(raised) > 0 {
		summary, err := r.Routing.Summary(ctx)
		if err != nil {
			return err
		}
		for _, s := range peers.In(target) {
			if raised[s.Group] && summary.Sessions[s.Name].State == frr.OverLimit {
				commands = append(commands, "do clear bgp "+s.Name)
			}
		}
	}
	var steps []frr.Step
	for _, command := range commands {
		steps = append(steps, frr.Step{command})
	}
	return r.Routing.Configure(ctx, steps)
}

const prefixLimit = "max_prefix_limit"

func isRaised(before, after string) bool {
	old, _ := strconv.ParseUint(before, 10, 32)
	now, _ := strconv.ParseUint(after, 10, 32)
	return before != "" && (after == "" || now > old)
}
