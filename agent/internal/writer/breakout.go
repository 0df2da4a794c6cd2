package writer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/answer"
	"ucentral-agent/internal/evidence"
)

// portPatience is how long `config interface breakout` gives a port to leave the ASIC.
const portPatience = time.Minute

// writePorts writes a stage that may delete or make ports. Even the way back stops where an old port does not leave the ASIC:
// a new one on its lanes would end orchagent.
func (st *stages) writePorts(ctx context.Context, changes []configdb.Change) error {
	var deleted []string
	made := map[string][]string{} // the lanes of a new port, by each of them
	for _, c := range changes {
		switch {
		case configdb.Table(c.Key) != "PORT":
		case c.New == nil:
			deleted = append(deleted, configdb.Part(c.Key, 1))
		case c.Old == nil:
			lanes := strings.Split(strings.ReplaceAll(c.New["lanes"], " ", ""), ",")
			for _, lane := range lanes {
				made[lane] = lanes
			}
		}
	}
	if len(deleted)+len(made) == 0 {
		return st.write(ctx, changes)
	}
	ids, err := st.Observer.PortIDs(ctx) // orchagent forgets a name before the port has gone
	if err != nil {
		return err
	}
	// This matters after a restart, when the ids are lost.
	if err := st.awaitPorts(ctx, func(asic configdb.DB) answer.Answer { return lanesFree(asic, made) }); err != nil {
		return err
	}
	if err := st.write(ctx, changes); err != nil {
		return err
	}
	return st.awaitPorts(ctx, func(asic configdb.DB) answer.Answer {
		staying := slices.DeleteFunc(slices.Clone(deleted), func(port string) bool { return !asic.Has(ids[port]) })
		if len(staying) > 0 {
			return answer.Bad("ASIC_DB still has %s, so orchagent has something that uses it; its log says what", configdb.Brief(staying))
		}
		return answer.Good()
	})
}

// lanesFree passes over a port that has just the lanes wanted: that is one which never left, and gets its row back.
func lanesFree(asic configdb.DB, made map[string][]string) answer.Answer {
	for _, port := range asic {
		lanes := slices.Sorted(slices.Values(evidence.Lanes(port)))
		for _, lane := range lanes {
			if made[lane] != nil && !slices.Equal(lanes, slices.Sorted(slices.Values(made[lane]))) {
				return answer.Bad("ASIC_DB still has a port on the lanes %s", strings.Join(lanes, ","))
			}
		}
	}
	return answer.Good()
}

func (st *stages) awaitPorts(ctx context.Context, look func(asic configdb.DB) answer.Answer) error {
	found := st.sleep.Until(ctx, portPatience, func() answer.Answer {
		running, err := st.Databases.SWSSRunning(ctx)
		if !running { // it starts from CONFIG_DB
			return answer.Of(err)
		}
		asic, err := st.Observer.Ports(ctx)
		return answer.Of(err).Then(func() answer.Answer { return look(asic) })
	})
	if found.Bad() {
		return &stuckPortError{found.Err()}
	}
	return found.Err()
}

// stuckPortError reports a port that does not leave the ASIC. That is a verdict, not a failure to write.
type stuckPortError struct{ error }

// awaitHandBreakout returns an error while one of the document's cages is empty, as it is half way through SONiC's command.
// That is about to make ports of its own, and the agent's would be on the same lanes.
func (r *repairer) awaitHandBreakout(s reading, rules []configdb.Rule) error {
	for _, rule := range rules {
		if len(rule.Keys) != 1 || configdb.Table(rule.Keys[0]) != "BREAKOUT_CFG" {
			continue
		}
		parent := configdb.Part(rule.Keys[0], 1)
		if s.whole.Has("PORT|" + parent) {
			continue
		}
		r.emptySince = cmp.Or(r.emptySince, time.Now())
		if time.Since(r.emptySince) > portPatience+shortPatience {
			return nil
		}
		return fmt.Errorf("%s is gone, so a breakout by hand may be under way", parent)
	}
	r.emptySince = time.Time{}
	return nil
}

// withoutRemade leaves out the shutdowns of ports that the way to target deletes. An interrupted plan may have shut those itself.
func withoutRemade(kept []configdb.Edit, live, target configdb.DB) []configdb.Edit {
	lost := configdb.KeysOf("PORT", live.LostPorts(target))
	return slices.DeleteFunc(slices.Clone(kept), func(edit configdb.Edit) bool { return slices.Contains(lost, edit.Key) })
}
