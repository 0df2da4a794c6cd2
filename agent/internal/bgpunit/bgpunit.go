// Package bgpunit knows in which mode the bgp container runs, and restarts it, since it reads its mode only when it starts.
// Only the writer calls it.
package bgpunit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/records"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/answer"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
)

// bgp.service allows three starts in 20 minutes (StartLimitBurst, StartLimitIntervalSec).
// A push leaves the last one to the operator. The way back is never refused: it has systemd forget the earlier starts.
const (
	startWindow  = 20 * time.Minute
	startsForUs  = 2
	startTimeout = 60 * time.Second
	retryPause   = time.Minute      // after a start for the way back that has failed
	fpmTimeout   = 10 * time.Second // zebra tries every 3 s
)

// watchPause is the least time between two questions to systemd that no change calls for.
const watchPause = 30 * time.Second

// maxUnseen bounds the changes of mode that are remembered while systemd does not answer.
const maxUnseen = 8

// Systemd starts units, and says when it did.
type Systemd interface {
	UnitStart(ctx context.Context, unit string) time.Time
	Systemctl(ctx context.Context, verb string, args ...string) ([]byte, error)
}

// Routing tells whether FRR is up.
type Routing interface {
	Summary(ctx context.Context) (frr.Summary, error)
	AwaitsFPM(ctx context.Context) bool
}

// Unit is the bgp container.
type Unit struct {
	Systemd   Systemd
	Routing   Routing
	Databases evidence.Databases
	Records   *records.Records
	Log       *alarms.Log
	Sleep     wait.Sleeper

	// seen is when Watch last asked systemd.
	seen time.Time
}

// now returns what is known of the bgp container now, and whether systemd has answered.
// One that has started since the last note has read the mode that CONFIG_DB held at that time.
func (u *Unit) now(ctx context.Context, live configdb.DB) (unit store.BGPUnit, answered bool) {
	unit = u.Records.Notes.BGP
	unit.Mode = cmp.Or(unit.Mode, bgp.Mode(live))
	started := u.Systemd.UnitStart(ctx, "bgp")
	if started.IsZero() {
		return unit, false
	}
	past := slices.IndexFunc(unit.Unseen, func(m store.PastMode) bool { return !started.After(m.Until) })
	switch {
	case started.Equal(unit.Started):
		unit.Unseen = nil
		return unit, true
	case past < 0:
		return withStart(unit, bgp.Mode(live), started), true
	}
	found := withStart(unit, unit.Unseen[past].Mode, started)
	found.Owed, found.Urgent = unit.Owed, unit.Urgent // that start came before the change of mode
	return found, true
}

// withUnseen adds that CONFIG_DB has held a mode until now.
func withUnseen(unit store.BGPUnit, mode string) store.BGPUnit {
	unseen := slices.Clone(unit.Unseen)
	if last := len(unseen) - 1; last >= 0 && unseen[last].Mode == mode {
		unseen = unseen[:last]
	}
	unseen = append(unseen, store.PastMode{Mode: mode, Until: time.Now()})
	unit.Unseen = unseen[max(len(unseen)-maxUnseen, 0):]
	return unit
}

func withStart(unit store.BGPUnit, mode string, started time.Time) store.BGPUnit {
	starts := append(slices.Clone(unit.Starts), started)
	return store.BGPUnit{Mode: mode, Started: started, Starts: starts[max(len(starts)-startsForUs, 0):]}
}

func (u *Unit) note(unit store.BGPUnit) error {
	noted := u.Records.Notes.BGP
	if noted.Mode == unit.Mode && noted.Owed == unit.Owed && noted.Urgent == unit.Urgent &&
		slices.EqualFunc(noted.Starts, unit.Starts, time.Time.Equal) && slices.Equal(noted.Unseen, unit.Unseen) {
		return nil
	}
	return u.Records.Remember(func(n *store.Notes) { n.BGP = unit })
}

// NeedsRestart reports whether bgp runs in another mode than the one that the agent is taking it to.
// A mode that someone else has set is never a reason. reloaded says that CONFIG_DB has been loaded anew, which restarts bgp.
func (u *Unit) NeedsRestart(ctx context.Context, live, target configdb.DB, wanted string, hadBGP, reloaded bool) bool {
	noted, mode := u.Records.Notes.BGP, bgp.Mode(target)
	inDoubt := noted.Owed && slices.ContainsFunc(noted.Unseen, func(m store.PastMode) bool { return m.Mode != mode })
	switch {
	case wanted != "" && mode != wanted, wanted == "" && !hadBGP && !noted.Owed:
		return false
	case bgp.Mode(live) == mode && (noted.Mode == "" || noted.Mode == mode) && !inDoubt:
		return false
	}
	unit, answered := u.now(ctx, live)
	stale := bgp.Mode(live) != mode && (reloaded || (wanted != "" && !u.watches()))
	return unit.Mode != mode || (!answered && (stale || inDoubt))
}

// watches reports whether Watch keeps the note up to date.
func (u *Unit) watches() bool { return u.Records.State.Intent.Owned.Holds(configdb.BGPFamily) }

// startAllowed returns an error if a start now would be the last that systemd allows.
func startAllowed(unit store.BGPUnit) error {
	if len(unit.Starts) < startsForUs {
		return nil
	}
	if free := unit.Starts[0].Add(startWindow); time.Now().Before(free) {
		return fmt.Errorf("bgp must restart to change its mode, but has started twice in 20 minutes, and the agent leaves the third start to you; it can restart bgp from %s",
			free.UTC().Format("15:04:05 MST"))
	}
	return nil
}

// Restart restarts the container, which reads the mode that has just been written.
func (u *Unit) Restart(ctx context.Context, mode string, wayBack bool) error {
	unit := u.Records.Notes.BGP
	rested := len(unit.Starts) == 0 || time.Since(unit.Starts[len(unit.Starts)-1]) > retryPause
	if wayBack || (unit.Urgent && rested) {
		_, _ = u.Systemd.Systemctl(ctx, "reset-failed", "bgp") // the restart says so if this was needed
	} else if err := startAllowed(unit); err != nil {
		return err
	}
	if _, err := u.Systemd.Systemctl(ctx, "restart", "bgp"); err != nil {
		if sonic.Failed(err) { // systemd counts a failed start too
			unit.Starts = withStart(unit, mode, time.Now()).Starts
			u.noteOrWarn(unit)
		}
		return fmt.Errorf("bgp must restart to enter %s mode: %w", mode, err)
	}
	u.Log.Infof("restarted bgp in %s mode", mode)
	started := u.Systemd.UnitStart(ctx, "bgp")
	unit = withStart(unit, mode, cmp.Or(started, time.Now()))
	if started.IsZero() { // or the true time would pass for a later start
		unit = withUnseen(unit, mode)
	}
	u.noteOrWarn(unit)
	if running, _ := u.Databases.SWSSRunning(ctx); running {
		u.awaitFRR(ctx)
	}
	return nil
}

// awaitFRR is needed because the unit is active well before FRR answers. If it never does, the evidence says so.
func (u *Unit) awaitFRR(ctx context.Context) {
	u.Sleep.Until(ctx, startTimeout, func() answer.Answer {
		if _, err := u.Routing.Summary(ctx); sonic.Failed(err) {
			return answer.Of(err)
		}
		return answer.Good()
	})
	// A route that goes before zebra has connected stays in the ASIC, and holds its interface there.
	u.Sleep.Until(ctx, fpmTimeout, func() answer.Answer {
		if u.Routing.AwaitsFPM(ctx) {
			return answer.Bad("zebra has not connected to fpmsyncd")
		}
		return answer.Good()
	})
}

// MayRestart returns an error if a start now would be the last that systemd allows.
func (u *Unit) MayRestart(ctx context.Context, live configdb.DB) error {
	unit, _ := u.now(ctx, live)
	return startAllowed(unit)
}

// Prepare notes the running mode before the rows change it, and whether a restart is to follow.
func (u *Unit) Prepare(ctx context.Context, live, target configdb.DB, restart, wayBack bool) error {
	unit, answered := u.now(ctx, live)
	if !answered && bgp.Mode(live) != bgp.Mode(target) {
		unit = withUnseen(unit, bgp.Mode(live))
	}
	unit.Owed, unit.Urgent = restart, restart && (wayBack || unit.Urgent)
	return u.note(unit)
}

// Settled notes that no restart is owed.
func (u *Unit) Settled() {
	unit := u.Records.Notes.BGP
	unit.Owed, unit.Urgent = false, false
	u.noteOrWarn(unit)
}

// Booted forgets the starts, since systemd counts from the boot.
func (u *Unit) Booted() {
	unit := u.Records.Notes.BGP
	unit.Starts, unit.Unseen = nil, nil
	u.noteOrWarn(unit)
}

// Watch notes restarts by others, so that a later hand edit of the mode is not taken for the running one.
func (u *Unit) Watch(ctx context.Context, live configdb.DB) {
	if !u.watches() || time.Since(u.seen) < watchPause {
		return
	}
	u.seen = time.Now()
	unit, _ := u.now(ctx, live)
	u.noteOrWarn(unit)
}

func (u *Unit) noteOrWarn(unit store.BGPUnit) {
	if err := u.note(unit); err != nil {
		u.Log.Warn("cannot note the state of bgp", "error", err)
	}
}
