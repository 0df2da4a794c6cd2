package writer

import (
	"context"
	"errors"
	"maps"
	"slices"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/drift"
	"ucentral-agent/agent/internal/guard"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/tables"
)

// reading is CONFIG_DB at one moment.
type reading struct {
	live configdb.DB
	// whole is live with the rows put back that an interrupted plan had lifted.
	whole configdb.DB
	// loads counts the times that SONiC has loaded CONFIG_DB; reloaded says that the last one is not yet repaired.
	loads    int64
	reloaded bool
}

func (e *env) read(ctx context.Context) (reading, error) {
	live, err := e.Databases.ReadConfig(ctx)
	if err == nil {
		e.Records.Identify(live[configdb.Metadata]["mac"])
		err = e.Records.Damage
		e.Alarms.Set(alarms.State, err)
	}
	s := reading{live: live, whole: live, loads: e.loads.Load()}
	s.reloaded = s.loads != e.loadsHandled
	if err == nil && len(e.Records.Lifted) > 0 {
		s.whole = maps.Clone(e.Records.Lifted)
		maps.Copy(s.whole, live)
	}
	return s, err
}

// caughtUp records that the switch is at its intent, after whatever load the reading came from.
func (e *env) caughtUp(s reading) {
	e.loadsHandled, e.caughtUpOnce = s.loads, true
	if e.booting {
		e.booting = false
		if err := e.Services.Booted(); err != nil {
			e.Log.Warn("cannot note the boot", "error", err)
		}
	}
}

// holdings returns what the agent has to give back in a reading.
func (e *env) holdings(s reading) configdb.Ownership {
	owned := s.ownedBy(&e.Records.State.Intent)
	if (s.reloaded || !e.caughtUpOnce) && !e.saved.Current() {
		owned = slices.Concat(owned, e.loadedHoldings(s))
	}
	return owned
}

// ownedBy leaves out what a port held before its breakout, such as its speed, which does not fit the port of that name now.
func (s reading) ownedBy(intent *store.Intent) configdb.Ownership {
	return intent.Owned.Without(func(key string) bool {
		return configdb.Table(key) == "PORT" && intent.Remade(s.whole, configdb.Part(key, 1))
	})
}

// loadedHoldings returns what the agent holds of an earlier revision's rows, which a file saved before the last commit has brought back.
// It goes row by row, since a repair of them may have been cut short.
func (e *env) loadedHoldings(s reading) configdb.Ownership {
	last, err := e.Records.Store.Saved()
	if err != nil {
		e.Log.Warn("cannot tell which revision was loaded", "error", err)
		return nil
	}
	corrected, _ := e.corrections.Intent(last.Intent) // the file may have been put right since
	unlike := map[string]int{}
	for _, intent := range []*store.Intent{&last.Intent, &corrected} {
		for _, edit := range drift.Find(s.whole, intent, nil).Edits {
			unlike[edit.Key]++
		}
	}
	return s.ownedBy(&corrected).Without(func(key string) bool { return unlike[key] == 2 })
}

// maySave returns an error while CONFIG_DB may hold rows of the saved revision. A save would make the agent forget that they are its own.
func (e *env) maySave() error {
	if !e.caughtUpOnce || e.loads.Load() != e.loadsHandled {
		return errors.New("CONFIG_DB has been loaded anew, and is not repaired yet")
	}
	return nil
}

// deviations finds the drift in a reading. In a file just loaded, a port that is down as it was
// before the agent may simply never have been brought up, unless it is known to have been shut.
func (e *env) deviations(s reading) drift.Deviations {
	k := e.Records
	intent := &k.State.Intent
	return drift.Find(s.whole, intent, func(key string) bool {
		if !s.reloaded || configdb.Table(key) != "PORT" || slices.Contains(k.Notes.Shut, key) {
			return false
		}
		before, _ := intent.Owned.Past(key)
		return before["admin_status"] != "up"
	})
}

// keepOriginal writes, once, the configuration without the agent's rows. A purge deletes the state, which is the only other copy of what was set aside.
func (e *env) keepOriginal(s reading) error {
	owned := e.Records.State.Intent.Owned
	if len(owned) == 0 {
		return nil
	}
	return e.Services.KeepOriginal(func() configdb.DB { return tables.Kinds.Baseline(s.whole, owned) })
}

func (e *env) load() {
	e.Records.Load()
	e.Alarms.Set(alarms.State, e.Records.Damage)
}

// noticeBoot finds out whether this is the agent's first run since the switch booted.
func (e *env) noticeBoot() {
	e.saved.Open()
	e.booting = e.Services.Booting()
	if e.booting {
		e.loads.Add(1)
		e.unit.Booted()
	}
}

// foreignSessions protects those that the committed intent does not own.
func (e *env) foreignSessions() guard.Sessions {
	return guard.Sessions{Databases: e.Databases, Routing: e.Routing, Owned: e.Records.State.Intent.Owned}
}
