package writer

import (
	"context"
	"slices"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/answer"
	"ucentral-agent/internal/evidence"
)

// unblock helps SONiC with the rows that it will not take by itself.
func (st *stages) unblock(ctx context.Context, q evidence.Question, findings []evidence.Finding) error {
	stuck := configdb.DB{}
	for _, finding := range findings {
		switch finding.Remedy {
		case evidence.Remake:
			stuck[finding.Key] = q.Config[finding.Key]
		case evidence.ForgetNeighbours:
			_ = st.Routing.ForgetNeighbours(configdb.Part(finding.Key, 1)) // the finding stands if this fails
		}
	}
	if len(stuck) > 0 && !q.Settled { // once settled, the question also has other people's rows
		return st.remake(ctx, q, stuck)
	}
	return st.rebind(ctx, q)
}

// remake deletes rows and writes them again. It waits in between, or orchagent would see only the second step.
func (st *stages) remake(ctx context.Context, q evidence.Question, rows configdb.DB) error {
	q.Changes = configdb.Diff(rows, nil)
	if err := st.write(ctx, q.Changes); err != nil {
		return err
	}
	st.sleep.Until(ctx, shortPatience, func() answer.Answer {
		findings, err := st.Observer.Check(ctx, q)
		return answer.Of(err).Then(func() answer.Answer { return evidence.Judge(findings) })
	})
	return st.write(context.WithoutCancel(ctx), configdb.Diff(nil, rows))
}

// awaitRemovals lets swss finish removing the rows that an undo is to make again.
// An address that comes back before its interface has gone keeps that removal pending for ever.
func (st *stages) awaitRemovals(ctx context.Context, c *change) {
	q := evidence.Question{Config: c.live, SkipFRR: true}
	for _, change := range c.changes {
		if change.Old == nil {
			q.Changes = append(q.Changes, configdb.Change{Key: change.Key, Old: change.New})
		}
	}
	if len(q.Changes) == 0 {
		return
	}
	st.sleep.Until(ctx, shortPatience, func() answer.Answer {
		findings, _ := st.Observer.Check(ctx, q) // the way back does not wait for a switch that cannot be read
		if evidence.Judge(findings).Bad() {
			return answer.Bad("swss still has the rows")
		}
		return answer.Good()
	})
}

// rebind writes or deletes a headroom binding again if buffermgrd, still handling an older event, has made its own.
func (st *stages) rebind(ctx context.Context, q evidence.Question) error {
	keys, wanted := ownBindings(q)
	live, err := st.Databases.Rows(ctx, configdb.ConfigDB, keys)
	if replaced := configdb.Diff(live, wanted); err == nil && len(replaced) > 0 {
		return st.write(ctx, replaced)
	}
	return err
}

// ownBindings returns the changed headroom bindings that buffermgrd must leave alone, and those of them that are to exist.
// Where a port is to have a real length, buffermgrd may be right to make a deleted one again.
func ownBindings(q evidence.Question) (keys []string, wanted configdb.DB) {
	wanted = configdb.DB{}
	lengths := q.Config.Keys("CABLE_LENGTH")
	for _, c := range q.Changes {
		if configdb.Table(c.Key) != "BUFFER_PG" {
			continue
		}
		isHeld := slices.ContainsFunc(lengths, func(key string) bool { return q.Config[key][configdb.PortOf(c.Key)] == "0m" })
		if c.New != nil {
			wanted[c.Key] = c.New
		}
		if c.New != nil || isHeld {
			keys = append(keys, c.Key)
		}
	}
	return keys, wanted
}
