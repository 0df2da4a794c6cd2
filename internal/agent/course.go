package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"ucentral-agent/internal/agent/evidence"
	"ucentral-agent/internal/agent/store"
	"ucentral-agent/internal/bgp"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/ptp"
	"ucentral-agent/internal/ptp/linuxptp"
	"ucentral-agent/internal/sonic"
)

// course is the way from one CONFIG_DB to another.
type course struct {
	scene
	target     configdb.DB
	changes    []configdb.Change
	dependents []configdb.Dependent
	plan       *configdb.Plan
	// clock is the PTP to end with, and clockSteps the daemons that this changes. leaveClock spares hand edits to them.
	clock      *ptp.Config
	clockSteps []linuxptp.Step
	leaveClock bool

	// wantedMode is the one that the intent asks of bgp, or "" if it has no bgp section.
	wantedMode string
	// restart says that bgp must start again to read the target's mode, and notRestarted why it has not.
	restart      bool
	notRestarted error
	// watched says that swss ran when the first row was written, so that its end is a verdict.
	watched   bool
	preparing time.Duration
	lastWrite time.Time
}

// heading is where a course is to lead.
type heading struct {
	intent *store.Intent
	// base is CONFIG_DB with leaving, the ownership that ends, undone.
	base    configdb.DB
	leaving configdb.Ownership
	kept    []configdb.Edit
	// repair marks the undoing of hand edits, which FRR may never have taken.
	repair bool
}

// chart plans the way to a heading. It writes nothing.
func (a *Agent) chart(ctx context.Context, s scene, h heading) (*course, error) {
	rules := h.intent.Translation.Rules
	c := &course{scene: s, target: configdb.Overlay(h.base, rules)}
	c.clock, c.clockSteps = h.intent.Translation.PTP, linuxptp.Steps(a.host, h.intent.Translation.PTP)
	configdb.Keep(c.target, h.kept)
	c.spareHeldRoles(rules, h.kept)
	configdb.DropStandbys(c.target, rules)

	givenUp, options := h.leaving.Created(), configdb.PlanOptions{InForce: a.valuesInForce(s.live)}
	for _, rule := range rules {
		for _, key := range rule.Keys {
			delete(givenUp, key)
		}
		options.OwnsMaxPaths = options.OwnsMaxPaths || rule.Set[configdb.MaxPaths] != ""
	}
	var err error
	if c.changes, c.dependents, err = configdb.Settle(s.live, c.target, givenUp); err != nil {
		return nil, err
	}
	if h.repair && s.live[configdb.BGPGlobals]["local_asn"] != c.target[configdb.BGPGlobals]["local_asn"] {
		summary, _ := a.frr.Summary(ctx)
		options.RunningASN = strconv.FormatUint(uint64(summary.AS), 10)
	}
	c.wantedMode = bgp.ModeOf(rules)
	c.restart = a.needsRestart(ctx, s.live, c.target, c.wantedMode, h.leaving.Holds(configdb.BGPFamily))
	options.RestartBGP = c.restart
	c.plan = configdb.NewPlan(s.live, c.target, c.changes, options)
	return c, nil
}

var roleTables = []string{"INTERFACE", "VLAN_MEMBER", "PORTCHANNEL_MEMBER", "PORTCHANNEL_INTERFACE"}

// spareHeldRoles withdraws the claims on each port whose role has been taken away by a hand edit that is to stay.
func (c *course) spareHeldRoles(rules []configdb.Rule, kept []configdb.Edit) {
	held := map[string]bool{}
	for _, edit := range kept {
		if table := configdb.Table(edit.Key); edit.Action == configdb.Create && slices.Contains(roleTables, table) {
			held[configdb.LinkOf(edit.Key)] = true
		}
	}
	for _, rule := range rules {
		for i := 0; rule.Aside && len(held) > 0 && i < len(rule.Keys); i++ {
			if key := rule.Keys[i]; held[configdb.LinkOf(key)] && c.live.Has(key) {
				c.target[key] = c.live[key]
			}
		}
	}
}

// skipsFRR reports whether FRR cannot show the rows. Only frrcfgd acts on them, once it runs.
func (c *course) skipsFRR() bool { return c.restart || !bgp.ReadsRows(bgp.Mode(c.target)) }

// verdictError reports that the switch did not take a change, as opposed to a passing fault.
type verdictError struct{ cause string }

func (e *verdictError) Error() string { return e.cause }

// sail writes a course, a stage at a time. A strict one stops at the first stage that does not
// take. The others lead to a configuration that has been in force, and go on regardless.
func (a *Agent) sail(ctx context.Context, c *course, strict bool) error {
	if err := a.prepare(ctx, c); err != nil {
		return err
	}
	a.paths.AwaitCommands()
	if strict {
		c.watched, _ = a.redis.SWSSRunning(ctx)
	}
	patience := a.settings.EvidenceTimeout
	for _, stage := range c.plan.Stages {
		var err error
		if stage.RestartBGP {
			c.notRestarted = a.restartBGP(ctx, bgp.Mode(c.target))
			if strict && isFailure(c.notRestarted) {
				return &verdictError{c.notRestarted.Error()}
			}
			c.restart = c.notRestarted != nil
			continue
		}
		if err := a.writeStage(ctx, stage); err != nil {
			return err
		}
		c.lastWrite = time.Now()
		err = a.await(ctx, c, evidence.Question{Changes: stage.Changes}, patience)
		if _, judged := errors.AsType[*verdictError](err); judged && !strict {
			a.log.Warn("going on without evidence", "error", err)
			patience = time.Second // whatever is stuck would hold up every later stage as long
		} else if err != nil {
			return err
		}
	}
	if !strict && !c.leaveClock { // a push tries its clock only once the rows have passed
		a.keepClock(ctx, c)
	}
	a.alarms.set(alarmRestart, c.notRestarted)
	if unit := a.now().notes.BGP; unit.Owed && !c.restart {
		if unit.Owed = false; a.noteBGP(unit) != nil {
			a.log.Warn("cannot note that bgp needs no restart")
		}
	}
	return a.setLifted(nil)
}

// isFailure reports whether a program ran and failed. One that is missing is only reported.
func isFailure(err error) bool {
	_, missing := errors.AsType[*sonic.MissingError](err)
	return err != nil && !missing
}

// prepare puts on disk what the next start would need to know, should this one end half way.
func (a *Agent) prepare(ctx context.Context, c *course) error {
	if c.restart || bgp.Mode(c.live) != bgp.Mode(c.target) {
		unit, start := a.bgpUnit(ctx, c.live), time.Now()
		unit.Owed = c.restart
		if err := a.noteBGP(unit); err != nil {
			return err
		}
		c.preparing = time.Since(start)
	}
	if len(c.plan.Lifted) == 0 {
		return nil
	}
	lifted := maps.Clone(c.plan.Lifted)
	maps.Copy(lifted, a.lifted)
	return a.setLifted(lifted)
}

func (a *Agent) setLifted(rows configdb.DB) error {
	if len(rows) == 0 && len(a.lifted) == 0 {
		return nil
	}
	if err := a.store.SaveLifted(rows); err != nil {
		return err
	}
	a.lifted = rows
	return nil
}

// shortPatience is for what may never show: an object that did not reach the ASIC cannot be seen to leave it.
const shortPatience = 5 * time.Second

// writeStage writes a stage, and waits for the objects that it frees to leave the ASIC.
func (a *Agent) writeStage(ctx context.Context, stage configdb.Stage) error {
	before, err := a.observer.Objects(ctx, stage.Removals)
	if err != nil {
		return err
	}
	if err := a.write(ctx, stage.Changes); err != nil {
		return err
	}
	if !before.Lost(nil, stage.Removals) { // there is no swss to hold them
		return nil
	}
	_, err = poll(ctx, shortPatience, func() (bool, error) {
		now, err := a.observer.Objects(ctx, stage.Removals)
		return before.Lost(now, stage.Removals), err
	})
	return err
}

// write writes changes unless SONiC is reloading or warm booting, which cannot then begin meanwhile.
func (a *Agent) write(ctx context.Context, changes []configdb.Change) error {
	unlock, err := a.host.LockReload()
	if err != nil {
		return err
	}
	defer unlock()
	if err := a.redis.Ready(ctx); err != nil {
		return err
	}
	return a.redis.Write(ctx, changes)
}

// await waits until the switch contradicts none of the changes. Without swss there is nothing to wait for.
func (a *Agent) await(ctx context.Context, c *course, q evidence.Question, patience time.Duration) error {
	q.Config, q.SkipFRR = c.target, c.skipsFRR()
	if len(c.plan.Standbys) > 0 {
		q.Config = maps.Clone(c.target)
		maps.Copy(q.Config, c.plan.Standbys)
	}
	var against []evidence.Finding
	start := time.Now()
	_, err := poll(ctx, patience, func() (bool, error) {
		findings, err := a.observer.Check(ctx, q)
		if errors.Is(err, evidence.ErrNoSWSS) {
			if !c.watched {
				against = nil
				return true, nil
			}
			// A row that has ended orchagent must not be committed, and saved for the next boot.
			return false, cmp.Or(a.redis.Ready(ctx), error(&verdictError{"swss stopped while the rows were being written"}))
		}
		early := time.Since(start) < shortPatience && slices.ContainsFunc(findings, func(f evidence.Finding) bool { return f.Awaited })
		against = slices.DeleteFunc(findings, func(f evidence.Finding) bool { return !f.Contradicted })
		if err != nil || len(against) == 0 {
			return !early, err
		}
		return false, errors.Join(a.redis.Ready(ctx), a.rebind(ctx, q.Changes))
	})
	if err != nil || len(against) == 0 {
		return err
	}
	cause := "the switch did not take " + against[0].String()
	if len(against) > 1 {
		cause += fmt.Sprintf(" (and %d more rows)", len(against)-1)
	}
	return &verdictError{cause}
}

// rebind writes a headroom binding again if buffermgrd, still handling an older event, has replaced it.
func (a *Agent) rebind(ctx context.Context, changes []configdb.Change) error {
	wanted := configdb.DB{}
	for _, c := range changes {
		if configdb.Table(c.Key) == "BUFFER_PG" && c.New != nil {
			wanted[c.Key] = c.New
		}
	}
	live, err := a.configRows(ctx, slices.Collect(maps.Keys(wanted)))
	if replaced := configdb.Diff(live, wanted); err == nil && len(replaced) > 0 {
		return a.write(ctx, replaced)
	}
	return err
}

// poll calls done, less and less often, until it holds or patience runs out. It stops a moment
// before ctx's deadline, so that running out of time reads as not done and not as a fault.
func poll(ctx context.Context, patience time.Duration, done func() (bool, error)) (bool, error) {
	if deadline, limited := ctx.Deadline(); limited {
		patience = min(patience, time.Until(deadline)-5*time.Second)
	}
	for start, pause := time.Now(), 10*time.Millisecond; ; pause = min(pause*3/2, 500*time.Millisecond) {
		if ok, err := done(); ok || err != nil || time.Since(start) > patience {
			return ok, err
		}
		if !sleep(ctx, pause) {
			return false, ctx.Err()
		}
	}
}
