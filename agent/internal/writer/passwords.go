package writer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/answer"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/peers"
	"ucentral-agent/internal/store"
)

// frrcfgd passes a row's auth_password on with a word that FRR refuses, and then writes the whole command to the syslog.
// So passwords are in no row: the writer gives them to FRR itself, after the rows and at every look.

// noteEarlierPasswords remembers what the switch's own groups and neighbours have in FRR, for the way back.
func (e *env) noteEarlierPasswords(ctx context.Context, next *store.Intent, base configdb.DB) error {
	sessions := slices.DeleteFunc(peers.In(base), peers.Session.ByBgpcfgd)
	names := peers.Names(sessions)
	for _, key := range base.Keys("BGP_PEER_GROUP") {
		names = append(names, configdb.Part(key, 2))
	}
	if len(names)+len(next.Translation.Passwords) == 0 {
		return nil
	}
	config, err := e.Routing.RunningConfig(ctx)
	found, running, earlier := config.Passwords(), &e.Records.State.Intent, map[string]string{}
	for _, name := range names {
		owed, isOwed := e.Records.Notes.OwedPasswords[name]
		switch {
		case isOwed:
			earlier[name] = owed
		case running.Translation.Passwords[name] != "":
			earlier[name] = running.Inputs.Passwords[name]
		case err != nil && next.Translation.Passwords[name] != "":
			return fmt.Errorf("what %s has in FRR cannot be read, so there would be no way back from a new password; %w", name, err)
		default: // FRR has none just after a start
			earlier[name] = cmp.Or(found[name], running.Inputs.Passwords[name])
		}
	}
	maps.DeleteFunc(earlier, func(_, password string) bool { return password == "" })
	next.Inputs.Passwords = earlier
	if err != nil && !maps.Equal(next.Translation.Passwords, running.Translation.Passwords) && len(sessions) > 0 {
		return fmt.Errorf("cannot tell whether a neighbour has a password of its own, which would win over its group's; %w", err)
	}
	return checkOwnPasswords(next, found)
}

// checkOwnPasswords refuses a group's password that one of its members would not use.
func checkOwnPasswords(next *store.Intent, found map[string]string) error {
	if len(next.Translation.Passwords) == 0 {
		return nil
	}
	for _, s := range peers.Steerable(next.Translation.Rules) {
		wanted := next.Translation.Passwords[s.Group]
		if wanted != "" && cmp.Or(found[s.Name], wanted) != wanted {
			return fmt.Errorf("in FRR, %s has a password of its own, which would win over that of %s; remove it in vtysh", s.Name, s.Group)
		}
	}
	return nil
}

// planPasswords ends a plan with a stage that names the groups whose password changes.
func (st *stages) planPasswords(c *change, goal *store.Intent) {
	current := &st.Records.State.Intent
	before := []*store.Intent{current}
	if undone := st.Records.Journal; undone != nil {
		current = &undone.Intent
		before = append(before, current)
	}
	c.passwords = goal.Passwords(before...).Owing(st.Records.Notes)
	maps.DeleteFunc(c.passwords.Leaving, func(group, _ string) bool { return !c.target.Has("BGP_PEER_GROUP|default|" + group) })
	wanted := maps.Clone(c.passwords.Leaving)
	maps.Copy(wanted, c.passwords.Set)
	maps.DeleteFunc(wanted, func(group, password string) bool {
		had := cmp.Or(current.Translation.Passwords[group], goal.Inputs.Passwords[group])
		return password == had || !c.target.Has("BGP_PEER_GROUP|default|"+group)
	})
	if len(wanted) > 0 {
		c.plan.Stages = append(c.plan.Stages, configdb.Stage{Passwords: slices.Sorted(maps.Keys(wanted))})
	}
}

// setPasswords waits for frrcfgd to have made the groups, as after a start of bgp.
func (st *stages) setPasswords(ctx context.Context, c *change, patience time.Duration) answer.Answer {
	if c.passwords.IsEmpty() {
		return answer.Good()
	}
	return st.sleep.Until(ctx, patience, func() answer.Answer {
		err := frr.SetPasswords(ctx, st.Routing, c.passwords.Wanted)
		if err != nil {
			return answer.Unknown("a group lacks its password, since %v", err)
		}
		return answer.Good()
	})
}

// forcePasswords notes those that it cannot take back, since the next look would no longer know of them.
func (st *stages) forcePasswords(ctx context.Context, c *change, patience time.Duration) {
	var owed map[string]string
	taken := st.setPasswords(ctx, c, patience)
	if !taken.Good() {
		owed = c.passwords.Leaving
	}
	if !maps.Equal(owed, st.Records.Notes.OwedPasswords) {
		_ = st.Records.Remember(func(n *store.Notes) { n.OwedPasswords = owed }) // the look ends with an alarm if the disk refuses
	}
}
