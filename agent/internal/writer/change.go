package writer

import (
	"context"
	"slices"
	"strconv"
	"time"

	"ucentral-agent/agent/internal/facts"
	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/linuxptp"
	"ucentral-agent/internal/peers"
	"ucentral-agent/internal/store"
	"ucentral-agent/internal/tables"
	"ucentral-agent/ptp"
)

// change is the way from one CONFIG_DB to another.
type change struct {
	reading
	target     configdb.DB
	changes    []configdb.Change
	dependents []configdb.Dependent
	plan       *configdb.Plan
	// clock is the PTP to end with, and clockSteps the daemons that this changes. leaveClock spares hand edits to them.
	clock      *ptp.Config
	clockSteps []linuxptp.Step
	leaveClock bool

	passwords store.Passwords

	// wantedMode is the one that the intent asks of bgp, or "" if it leaves the mode alone.
	wantedMode string
	// restart says that bgp must start again to read the target's mode, and notRestarted why it has not.
	restart      bool
	notRestarted error
	wayBack      bool
	// watched says that swss ran when the first row was written, so that its end is a verdict.
	watched   bool
	preparing time.Duration
	lastWrite time.Time
}

// goal is what a change is to reach.
type goal struct {
	intent *store.Intent
	// base is CONFIG_DB with leaving, the ownership that ends, undone.
	base    configdb.DB
	leaving configdb.Ownership
	kept    []configdb.Edit
	// repair marks the undoing of hand edits, which FRR may never have taken.
	repair bool
	// wayBack marks a return to what has been in force. Neither the disk nor systemd's limit on starts may stop it.
	wayBack bool
	// expired marks an intent that is to be rolled back next. A start of bgp is left owing, since that may undo the need.
	expired bool
}

// planChange plans the way to a goal. It writes nothing.
func (st *stages) planChange(ctx context.Context, s reading, g goal) (*change, error) {
	rules := g.intent.Translation.Rules
	c := &change{reading: s, target: configdb.Overlay(g.base, rules)}
	c.clock = g.intent.Translation.PTP
	c.clockSteps = st.Services.ClockSteps(g.intent.Translation.PTP)
	configdb.Keep(c.target, g.kept)
	c.spareHeldRoles(rules, g.kept)
	tables.Kinds.DropStandbys(c.target, rules)

	givenUp, options := g.leaving.Created(), configdb.PlanOptions{Rules: rules, InForce: facts.InForce(s.live, st.earlierFEC())}
	for _, rule := range rules {
		for _, key := range rule.Keys {
			delete(givenUp, key)
		}
	}
	var err error
	c.changes, c.dependents, err = tables.Kinds.Settle(s.live, c.target, givenUp)
	if err != nil {
		return nil, err
	}
	if g.repair && s.live[configdb.BGPGlobals]["local_asn"] != c.target[configdb.BGPGlobals]["local_asn"] {
		summary, _ := st.Routing.Summary(ctx)
		options.Running = configdb.DB{configdb.BGPGlobals: {"local_asn": strconv.FormatUint(uint64(summary.AS), 10)}}
	}
	c.wantedMode = bgp.ModeOf(rules)
	c.wayBack = g.wayBack
	c.restart = st.unit.NeedsRestart(ctx, s.live, c.target, c.wantedMode, g.leaving.Holds(configdb.BGPFamily), s.reloaded)
	options.RestartBGP = c.restart && !g.expired
	c.plan = tables.Kinds.Plan(s.live, c.target, c.changes, options)
	st.planPasswords(c, g.intent)
	return c, nil
}

var roleTables = []string{"INTERFACE", "VLAN_MEMBER", "PORTCHANNEL_MEMBER", "PORTCHANNEL_INTERFACE"}

// spareHeldRoles withdraws the claims on each port whose role has been taken away by a hand edit that is to stay.
func (c *change) spareHeldRoles(rules []configdb.Rule, kept []configdb.Edit) {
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

// skipsFRR reports whether FRR cannot show the rows: it is yet to start in their mode, or they are bgpcfgd's and only set aside or given back.
func (c *change) skipsFRR() bool {
	return c.restart || (!bgp.ReadsRows(bgp.Mode(c.target)) && !slices.ContainsFunc(peers.Wanted(c.plan.Rules), peers.Session.ByBgpcfgd))
}

// impact is the worst of the rows' and the clock's.
func (c *change) impact() configdb.Impact {
	if slices.ContainsFunc(c.clockSteps, func(s linuxptp.Step) bool { return s.Old != "" }) {
		return configdb.RestartsService
	}
	return c.plan.Impact()
}

// clockStages returns the stages that follow the rows, one for each daemon that changes.
func (c *change) clockStages() []api.StageView {
	var shown []api.StageView
	for _, step := range c.clockSteps {
		stage := api.StageView{Impact: configdb.RestartsService, Changes: step.Edits()}
		switch {
		case step.Old == "":
			stage.Impact, stage.Start = configdb.Hitless, step.Daemon
		case step.New == "":
			stage.Stop = step.Daemon
		default:
			stage.Restart = step.Daemon
		}
		shown = append(shown, stage)
	}
	return shown
}

func newRevision(next *store.State, who, action string, c *change) store.Revision {
	revision := store.Revision{
		Number: next.Revision, Time: time.Now(), Who: who, Action: action, Impact: c.impact(), Diff: []configdb.Edit{},
		UUID: next.Intent.Translation.UUID, Hash: next.Intent.Translation.Hash, Rollout: next.Intent.Translation.Rollout, Document: next.Intent.Document,
	}
	configdb.SortChanges(c.changes)
	for _, one := range c.changes {
		revision.Diff = append(revision.Diff, one.Edit())
	}
	for _, step := range c.clockSteps {
		revision.Diff = append(revision.Diff, step.Edits()...)
	}
	return revision
}

// earlierFEC returns the modes that the ports had before the agent.
func (st *stages) earlierFEC() map[string]string {
	if undone := st.Records.Journal; undone != nil && undone.Intent.Inputs.FEC != nil {
		return undone.Intent.Inputs.FEC
	}
	return st.Records.State.Intent.Inputs.FEC
}

// view is the change as plan shows it.
func (c *change) view() []api.StageView { return append(api.StagesOf(c.plan), c.clockStages()...) }
