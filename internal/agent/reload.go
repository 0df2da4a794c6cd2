package agent

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"ucentral-agent/internal/agent/store"
	"ucentral-agent/internal/configdb"
)

// bootMarker is in /run, so it is gone after a boot. It is made once the switch is back at its intent.
const bootMarker = runDir + "/booted"

// saveRetry is the pause before a failed `config save` is tried again.
const saveRetry = 5 * time.Minute

// noticeBoot finds out whether this is the agent's first run since the switch booted.
func (a *Agent) noticeBoot() {
	if saved, err := a.store.Saved(); err == nil {
		a.watching.savedRevision = saved.Revision
	}
	if _, err := os.Stat(a.host.Path(bootMarker)); err == nil {
		return
	}
	a.loads.Add(1)
	a.watching.booting = true
	unit := a.now().notes.BGP
	unit.Starts = nil // systemd counts from the boot
	if err := a.noteBGP(unit); err != nil {
		a.log.Warn("cannot note the boot", "error", err)
	}
}

func (a *Agent) configChanged(reloaded bool) {
	if reloaded {
		a.loads.Add(1)
	}
	a.poke()
}

// caughtUp records that the switch is at its intent, after whatever load the scene came from.
func (a *Agent) caughtUp(s scene) {
	if a.watching.loadsHandled = s.loads; a.watching.booting {
		a.watching.booting = false
		if err := os.WriteFile(a.host.Path(bootMarker), nil, 0o644); err != nil {
			a.log.Warn("cannot note the boot", "error", err)
		}
	}
}

// holdings returns what the agent has to give back in a scene.
func (a *Agent) holdings(s scene) configdb.Ownership {
	state := a.now().state
	owned := state.Intent.Owned
	// A file that was saved before the last commit brings back the rows of its own revision.
	if s.reloaded && a.watching.savedRevision != state.Revision {
		saved, err := a.store.Saved()
		corrected, _ := a.corrected(saved.Intent) // the file may have been put right since
		switch {
		case err != nil:
			a.log.Warn("cannot tell which revision was loaded", "error", err)
		case len(findDrift(s.whole, &corrected, nil).edits) == 0:
			owned = slices.Concat(owned, corrected.Owned)
		case len(findDrift(s.whole, &saved.Intent, nil).edits) == 0:
			owned = slices.Concat(owned, saved.Intent.Owned)
		}
	}
	// What a port held before its breakout, such as its speed, does not fit the port of that name now.
	return owned.Without(func(key string) bool {
		return configdb.Table(key) == "PORT" && remade(s.whole, &state.Intent, configdb.Part(key, 1))
	})
}

func remade(live configdb.DB, intent *store.Intent, port string) bool {
	return live["PORT|"+port]["lanes"] != intent.Inputs.Lanes[port]
}

// deviations finds the drift in a scene. In a file just loaded, a port that is down as it was
// before the agent may simply never have been brought up, unless it is known to have been shut.
func (a *Agent) deviations(s scene) deviations {
	k := a.now()
	intent := &k.state.Intent
	return findDrift(s.whole, intent, func(key string) bool {
		if !s.reloaded || configdb.Table(key) != "PORT" || slices.Contains(k.notes.Shut, key) {
			return false
		}
		before, _ := intent.Owned.Past(key)
		return before["admin_status"] != "up"
	})
}

// saveConfig makes a commit survive a cold boot even without the agent.
func (a *Agent) saveConfig(ctx context.Context) error {
	if !a.settings.ConfigSave {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
	defer cancel()
	// In the middle of a reload, the file would be replaced with half a database.
	err := a.redis.Ready(ctx)
	if err == nil {
		_, err = a.host.Run(ctx, "config", "save", "-y")
	}
	if err != nil {
		a.watching.saveFailed = time.Now()
		return fmt.Errorf("the configuration was not saved to config_db.json: %w", err)
	}
	a.watching.savedRevision = a.now().state.Revision
	return a.store.MarkSaved()
}

// noticeSave notes a `config save` that someone else has run under the state that is about to be replaced.
func (a *Agent) noticeSave() {
	file, err := os.Stat(a.host.Path("etc/sonic/config_db.json"))
	if revision := a.now().state.Revision; err == nil && revision != a.watching.savedRevision && file.ModTime().After(a.store.Committed()) {
		if a.store.MarkSaved() == nil {
			a.watching.savedRevision = revision
		}
	}
}

// saveIfOwed makes up for a save that a crash or a failure prevented, and saves after a timed rollback.
func (a *Agent) saveIfOwed(ctx context.Context) {
	state := a.now().state
	if state.Unconfirmed != nil || state.Revision == a.watching.savedRevision || time.Since(a.watching.saveFailed) < saveRetry {
		return
	}
	if err := a.saveConfig(ctx); isFailure(err) {
		a.tell(severityWarning, "%v", err)
	}
}
