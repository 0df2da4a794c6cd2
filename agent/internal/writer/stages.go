package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/answer"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/tables"
	"ucentral-agent/roce"
)

// stages plans changes and writes them.
type stages struct {
	*env
	// clockComplaint is the last failure to steer PTP that was logged.
	clockComplaint string
	// failedRestart is why bgp still runs in the mode that the way back has left.
	failedRestart error
}

// try writes a push, a stage at a time, and stops at the first stage that is not seen to take effect.
// The error is a failure to write.
func (st *stages) try(ctx context.Context, c *change) (answer.Answer, error) {
	err := st.prepare(ctx, c)
	if err == nil {
		c.watched, err = st.Databases.SWSSRunning(ctx)
	}
	if err != nil {
		return answer.Answer{}, err
	}
	st.restorer.DropSource(ctx, c.changes)
	for _, stage := range c.plan.Stages {
		if stage.RestartBGP {
			st.restartBGP(ctx, c)
		}
		if sonic.Failed(c.notRestarted) {
			return answer.Bad("%v", c.notRestarted), nil
		}
		err := st.writeStage(ctx, c, stage)
		if stuck, isStuck := errors.AsType[*stuckPortError](err); isStuck {
			return answer.Bad("%v", stuck), nil
		}
		if err != nil {
			return answer.Answer{}, err
		}
		if err := st.restorer.PassOnVNIs(ctx, c.live, stage.Changes); err != nil {
			return answer.Bad("%v", err), nil
		}
		if taken := st.await(ctx, c, evidence.Question{Changes: stage.Changes}, st.Settings.EvidenceTimeout); !taken.Good() {
			return taken, nil
		}
	}
	st.noteRestart(c)
	st.keepFRR(ctx, c)
	if err := st.applyFilters(ctx, c); err != nil {
		return answer.Unknown("FRR cannot be made to apply the new filters: %v", err), nil
	}
	return st.setPasswords(ctx, c, st.Settings.EvidenceTimeout), nil
}

// force writes a change that leads to a configuration which has been in force. It goes on without evidence, and without the disk.
func (st *stages) force(ctx context.Context, c *change) error {
	if deletes(c.plan) {
		if err := st.checkRoom(ctx, c.plan, 0); err != nil {
			return err
		}
	}
	if err := st.prepare(ctx, c); err != nil {
		st.Log.Warn("going on without the disk", "error", err)
	}
	st.restorer.DropSource(ctx, c.changes)
	patience := st.Settings.EvidenceTimeout
	for _, stage := range c.plan.Stages {
		if stage.RestartBGP {
			st.restartBGP(ctx, c)
		}
		if err := st.writeStage(ctx, c, stage); err != nil {
			return err
		}
		_ = st.restorer.PassOnVNIs(ctx, c.live, stage.Changes) // the next look tries again
		limited, cancel := context.WithTimeout(ctx, patience)  // or a program that hangs would outlast the patience
		taken := st.await(limited, c, evidence.Question{Changes: stage.Changes}, patience)
		cancel()
		if !taken.Good() {
			st.Log.Warn("going on without evidence", "error", taken.Reason())
			patience = time.Second // whatever is stuck would hold up every later stage as long
		}
	}
	if !c.leaveClock {
		st.keepClock(ctx, c)
	}
	wentBackByLoad := c.wayBack && c.reloaded // which resets the sessions, and may leave no row to write
	if impact := c.plan.Impact(); impact == configdb.ResetsSessions || impact == configdb.RestartsService || wentBackByLoad {
		st.probation.WentBack(c.changes)
	}
	st.noteRestart(c)
	st.keepFRR(ctx, c)
	if err := st.applyFilters(ctx, c); err != nil {
		st.Log.Warn("FRR may still use the earlier filters", "error", err)
	}
	if len(c.plan.Stages) == 0 {
		patience = 0
	}
	st.forcePasswords(ctx, c, patience) // status tells of a failure, and the next look tries again
	_ = st.Records.SetLifted(nil)       // the next look tries again
	return nil
}

// keepFRR ends every change and every look, since a start of bgp loses the source address, and can lose the pinned hosts.
func (st *stages) keepFRR(ctx context.Context, c *change) {
	if c.wantedMode != "" && !c.skipsFRR() {
		st.restorer.KeepFRR(ctx, c.target, c.changes)
	}
}

func (st *stages) applyFilters(ctx context.Context, c *change) error {
	if c.plan.RestartBGP || c.skipsFRR() { // a start applies them all
		return nil
	}
	return st.restorer.ApplyFilters(ctx, c.target, c.changes)
}

func (st *stages) restartBGP(ctx context.Context, c *change) {
	c.notRestarted = st.unit.Restart(ctx, bgp.Mode(c.target), c.wayBack)
	c.restart = c.notRestarted != nil
}

func (st *stages) noteRestart(c *change) {
	st.Alarms.Set(alarms.Restart, c.notRestarted)
	st.failedRestart = nil
	if sonic.Failed(c.notRestarted) && st.Records.Notes.BGP.Urgent {
		st.failedRestart = c.notRestarted
	}
	if !c.restart {
		st.unit.Settled()
	}
}

func deletes(plan *configdb.Plan) bool {
	return slices.ContainsFunc(plan.Stages, func(stage configdb.Stage) bool {
		return slices.ContainsFunc(stage.Changes, func(c configdb.Change) bool { return c.New == nil })
	})
}

// undoRoom is the memory that Redis must have left after a push, for the undo and for swss's copies.
const undoRoom = 1 << 20

// checkRoom returns an error unless Redis will take a plan's rows and have some bytes to spare.
// At its limit it still deletes, so a row that is to be made again would be lost.
func (st *stages) checkRoom(ctx context.Context, plan *configdb.Plan, spare int64) error {
	const perRow = 512
	need := spare
	for _, stage := range plan.Stages {
		for _, c := range stage.Changes {
			if c.New != nil {
				need += perRow
			}
		}
	}
	if need == 0 {
		return nil
	}
	room, err := st.Databases.Room(ctx)
	if err == nil && room < need {
		err = fmt.Errorf("the change needs %d kB of memory in Redis, which has %d kB left below its maxmemory", need/1000+1, max(room, 0)/1000)
	}
	return err
}

// prepare puts on disk what the next start would need to know, should this one end half way.
func (st *stages) prepare(ctx context.Context, c *change) (err error) {
	if c.restart || bgp.Mode(c.live) != bgp.Mode(c.target) {
		start := time.Now()
		err = st.unit.Prepare(ctx, c.live, c.target, c.restart, c.wayBack)
		c.preparing = time.Since(start)
	}
	if len(c.plan.Lifted) == 0 {
		return err
	}
	lifted := maps.Clone(c.plan.Lifted)
	maps.Copy(lifted, st.Records.Lifted)
	return cmp.Or(err, st.Records.SetLifted(lifted))
}

// shortPatience is for what may never show: an object that did not reach the ASIC cannot be seen to leave it.
const shortPatience = 5 * time.Second

// writeStage writes a stage's rows, and waits for the objects that it frees to leave the ASIC.
func (st *stages) writeStage(ctx context.Context, c *change, stage configdb.Stage) error {
	if len(stage.Changes) == 0 {
		return nil
	}
	before, err := st.Observer.Objects(ctx, stage.Removals)
	if err != nil {
		return err
	}
	if err := st.writePorts(ctx, stage.Changes); err != nil {
		return err
	}
	c.lastWrite = time.Now()
	if !before.Lost(nil, stage.Removals) { // there is no swss to hold them
		return nil
	}
	st.sleep.Until(ctx, shortPatience, func() answer.Answer {
		now, err := st.Observer.Objects(ctx, stage.Removals)
		if err == nil && !before.Lost(now, stage.Removals) {
			return answer.Bad("the objects are still in the ASIC")
		}
		return answer.Of(err)
	})
	return nil
}

// write writes changes unless SONiC is reloading or warm booting, which cannot then begin meanwhile.
func (st *stages) write(ctx context.Context, changes []configdb.Change) error {
	unlock, err := st.Services.LockReload()
	if err != nil {
		return err
	}
	defer unlock()
	if err := st.Databases.Ready(ctx); err != nil {
		return err
	}
	return st.Databases.Write(ctx, changes)
}

// await waits until the switch shows the changes. If swss was not running before them, there is nothing to wait for.
func (st *stages) await(ctx context.Context, c *change, q evidence.Question, patience time.Duration) answer.Answer {
	if len(q.Changes) == 0 {
		return answer.Good()
	}
	q.Config, q.SkipFRR = c.target, c.skipsFRR()
	if len(c.plan.Standbys) > 0 {
		q.Config = maps.Clone(c.target)
		maps.Copy(q.Config, c.plan.Standbys)
	}
	start, swssEnded := time.Now(), false
	found := st.sleep.Until(ctx, patience, func() answer.Answer {
		findings, err := st.Observer.Check(ctx, q)
		swssEnded = errors.Is(err, evidence.ErrNoSWSS)
		if swssEnded {
			return answer.Good() // there is nothing more to wait for
		}
		taken := answer.Of(err).Then(func() answer.Answer { return evidence.Judge(findings) })
		if taken.Bad() {
			return answer.Of(st.unblock(ctx, q, findings)).Then(func() answer.Answer { return answer.Bad("the switch did not take %s", taken.Reason()) })
		}
		early := time.Since(start) < min(shortPatience, patience) && slices.ContainsFunc(findings, func(f evidence.Finding) bool { return f.Awaited })
		if taken.Good() && early {
			return answer.Unknown("%s", findings[0])
		}
		return taken
	})
	if swssEnded && c.watched { // a row that has ended orchagent must not be committed, and saved for the next boot
		return answer.Bad("swss stopped while the rows were being written")
	}
	return found
}

// keepClock steers the daemons to a configuration that has been in force. A failure shows in status, and the next look tries again.
func (st *stages) keepClock(ctx context.Context, c *change) {
	complaint := ""
	if err := st.Services.SteerClock(ctx, c.clock); err != nil {
		complaint = err.Error()
		if complaint != st.clockComplaint {
			st.Log.Warningf("cannot bring PTP in line: %v", err)
		}
	} else if len(c.clockSteps) > 0 {
		st.Log.Info("brought PTP in line", "daemons", len(c.clockSteps))
	}
	st.clockComplaint = complaint
}

// awaitSettled waits for what shows only once all rows are written.
func (st *stages) awaitSettled(ctx context.Context, c *change) answer.Answer {
	changes := roce.WithoutHandedBackHeadroom(tables.Kinds.WithUsers(c.target, c.changes))
	return st.await(ctx, c, evidence.Question{Changes: changes, Settled: true}, st.Settings.EvidenceTimeout)
}

// tryClock waits for the daemons that a push changes to come up as asked.
func (st *stages) tryClock(ctx context.Context, c *change) answer.Answer {
	if len(c.clockSteps) == 0 {
		return answer.Good()
	}
	if err := st.Services.SteerClock(ctx, c.clock); err != nil {
		return answer.Bad("%v", err)
	}
	if c.clock == nil {
		return answer.Good()
	}
	return st.Services.AwaitClock(ctx, c.clock, st.sleep, st.Settings.EvidenceTimeout)
}
