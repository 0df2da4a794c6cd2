// Package bgpunit knows in which mode the bgp container runs, and restarts it, since it reads its mode only when it starts.
// Only the writer calls it.
package bgpunit

import (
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

// now returns what is known of the bgp container now. One that has started since the last
// note has read the mode that CONFIG_DB holds.
func (u *Unit) now(ctx context.Context, live configdb.DB) store.BGPUnit {
	unit := u.Records.Notes.BGP
	started := u.Systemd.UnitStart(ctx, "bgp")
	if !started.IsZero() && !started.Equal(unit.Started) {
		return withStart(unit, bgp.Mode(live), started)
	}
	if unit.Mode == "" {
		unit.Mode = bgp.Mode(live)
	}
	return unit
}

func withStart(unit store.BGPUnit, mode string, started time.Time) store.BGPUnit {
	starts := append(slices.Clone(unit.Starts), started)
	return store.BGPUnit{Mode: mode, Started: started, Starts: starts[max(len(starts)-startsForUs, 0):]}
}

func (u *Unit) note(unit store.BGPUnit) error {
	if noted := u.Records.Notes.BGP; noted.Mode == unit.Mode && noted.Owed == unit.Owed && noted.Urgent == unit.Urgent && slices.EqualFunc(noted.Starts, unit.Starts, time.Time.Equal) {
		return nil
	}
	return u.Records.Remember(func(n *store.Notes) { n.BGP = unit })
}

// NeedsRestart reports whether bgp runs in another mode than the one that the agent is taking it to.
// A mode that someone else has set is never a reason.
func (u *Unit) NeedsRestart(ctx context.Context, live, target configdb.DB, wanted string, hadBGP bool) bool {
	noted, mode := u.Records.Notes.BGP, bgp.Mode(target)
	switch {
	case wanted != "" && mode != wanted, wanted == "" && !hadBGP && !noted.Owed:
		return false
	case bgp.Mode(live) == mode && (noted.Mode == "" || noted.Mode == mode):
		return false
	case wanted != "" && bgp.Mode(live) != mode && !u.watches() && u.Systemd.UnitStart(ctx, "bgp").IsZero():
		return true // the note may be stale, and systemd cannot say
	}
	return u.now(ctx, live).Mode != mode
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
	if started.IsZero() {
		started = time.Now()
	}
	u.noteOrWarn(withStart(unit, mode, started))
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
	return startAllowed(u.now(ctx, live))
}

// Prepare notes the running mode before the rows change it, and whether a restart is to follow.
func (u *Unit) Prepare(ctx context.Context, live configdb.DB, restart, wayBack bool) error {
	unit := u.now(ctx, live)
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
	unit.Starts = nil
	u.noteOrWarn(unit)
}

// Watch notes restarts by others, so that a later hand edit of the mode is not taken for the running one.
func (u *Unit) Watch(ctx context.Context, live configdb.DB) {
	if !u.watches() || time.Since(u.seen) < watchPause {
		return
	}
	u.seen = time.Now()
	u.noteOrWarn(u.now(ctx, live))
}

func (u *Unit) noteOrWarn(unit store.BGPUnit) {
	if err := u.note(unit); err != nil {
		u.Log.Warn("cannot note the state of bgp", "error", err)
	}
}
