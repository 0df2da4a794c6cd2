package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ucentral-agent/internal/agent/store"
	"ucentral-agent/internal/bgp"
	"ucentral-agent/internal/configdb"
)

// bgp.service allows three starts in 20 minutes (StartLimitBurst, StartLimitIntervalSec).
// The last one is left for the operator.
const (
	startWindow  = 20 * time.Minute
	startsForUs  = 2
	startTimeout = 60 * time.Second
	fpmTimeout   = 10 * time.Second // zebra tries every 3 s
)

// bgpUnit returns what is known of the bgp container now. One that has started since the last
// note has read the mode that CONFIG_DB holds.
func (a *Agent) bgpUnit(ctx context.Context, live configdb.DB) store.BGPUnit {
	unit := a.now().notes.BGP
	started := a.host.UnitStart(ctx, "bgp")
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

func (a *Agent) noteBGP(unit store.BGPUnit) error {
	if noted := a.now().notes.BGP; noted.Mode == unit.Mode && noted.Owed == unit.Owed && slices.EqualFunc(noted.Starts, unit.Starts, time.Time.Equal) {
		return nil
	}
	return a.saveNotes(func(n *store.Notes) { n.BGP = unit })
}

// needsRestart reports whether bgp runs in another mode than the one that the agent is taking it to.
// A mode that someone else has set is never a reason.
func (a *Agent) needsRestart(ctx context.Context, live, target configdb.DB, wanted string, hadBGP bool) bool {
	noted, mode := a.now().notes.BGP, bgp.Mode(target)
	switch {
	case wanted != "" && mode != wanted, wanted == "" && !hadBGP && !noted.Owed:
		return false
	case bgp.Mode(live) == mode && (noted.Mode == "" || noted.Mode == mode):
		return false
	}
	return a.bgpUnit(ctx, live).Mode != mode
}

// watchBGPUnit notes restarts of bgp by others, so that a later hand edit of its mode is not taken for the running one.
func (a *Agent) watchBGPUnit(ctx context.Context, live configdb.DB) {
	if !a.now().state.Intent.Owned.Holds(configdb.BGPFamily) || time.Since(a.watching.unitSeen) < fullLook {
		return
	}
	a.watching.unitSeen = time.Now()
	if err := a.noteBGP(a.bgpUnit(ctx, live)); err != nil {
		a.log.Warn("cannot note the start of bgp", "error", err)
	}
}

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

// mayDropSessions returns an error if the restart into frrcfgd's mode would drop sessions of someone else's.
func (a *Agent) mayDropSessions(ctx context.Context, c *course, takeOver bool) error {
	if !c.restart || takeOver || c.wantedMode == "" {
		return nil
	}
	const remedy = `; set "take-over": true in third-party.fabric.bgp to accept that`
	summary, err := a.frr.Summary(ctx)
	if running, _ := a.redis.SWSSRunning(ctx); running && isFailure(err) && len(c.live.Keys("BGP_NEIGHBOR")) > 0 {
		return fmt.Errorf("unnumbered BGP needs one restart of bgp, and which sessions that would drop is unknown (%w)%s", err, remedy)
	}
	var established []string
	for peer, session := range summary.Sessions {
		if session.Established() && !a.now().state.Intent.Owned.Holds(configdb.NeighborKey(peer)) {
			established = append(established, peer)
		}
	}
	if slices.Sort(established); len(established) > 0 {
		return errors.New("unnumbered BGP needs one restart of bgp, which would drop the established sessions with " + configdb.Brief(established) + remedy)
	}
	return nil
}

// restartBGP restarts the container, which reads the mode that has just been written.
func (a *Agent) restartBGP(ctx context.Context, mode string) error {
	unit := a.now().notes.BGP
	if err := startAllowed(unit); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if _, err := a.host.Run(ctx, "systemctl", "restart", "bgp"); err != nil {
		if isFailure(err) { // systemd counts a failed start too
			unit.Starts = withStart(unit, mode, time.Now()).Starts
			err = errors.Join(err, a.noteBGP(unit))
		}
		return fmt.Errorf("bgp must restart to enter %s mode: %w", mode, err)
	}
	a.tell(severityInfo, "restarted bgp in %s mode", mode)
	started := a.host.UnitStart(ctx, "bgp")
	if started.IsZero() {
		started = time.Now()
	}
	if err := a.noteBGP(withStart(unit, mode, started)); err != nil {
		return err
	}
	if running, _ := a.redis.SWSSRunning(ctx); running {
		// The unit is active well before FRR answers. If it never does, the evidence says so.
		_, _ = poll(ctx, startTimeout, func() (bool, error) {
			_, err := a.frr.Summary(ctx)
			return !isFailure(err), nil
		})
		// A route that goes before zebra has connected stays in the ASIC, and holds its interface there.
		_, _ = poll(ctx, fpmTimeout, func() (bool, error) { return !a.frr.AwaitsFPM(ctx), nil })
	}
	return nil
}
