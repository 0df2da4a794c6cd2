package sessions

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/records"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/bfd"
	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/firewall"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/store"
)

// BFDDown is the code of the finding about a session without the BFD that the document asks for.
const BFDDown explain.Code = "bfd-down"

const (
	// The daemons start one after another, and BFD follows its session by a second or two.
	daemonDelay, bfdDelay = 10 * time.Second, 15 * time.Second
	// troubledLook is the pause while something is wrong, and the least one.
	troubledLook = 5 * time.Second
)

// Checker looks for what the list of sessions hides: a daemon of FRR that is dead, and BFD that is not at work.
// Where bfdd has lost a session, it asks the writer to bring that back.
type Checker struct {
	Routing interface {
		bfd.Routing
		Daemons(ctx context.Context) (frr.Daemons, error)
	}
	Snapshot func() *records.Snapshot
	// Firewall reads the switch's own.
	Firewall func(context.Context) (firewall.Firewall, error)
	Alarms   *alarms.Set
	// Configure has the writer send FRR some steps, unless another state has been committed since.
	Configure func(ctx context.Context, commit *store.State, steps []frr.Step) (sent bool, err error)

	asked    atomic.Bool
	findings atomic.Pointer[[]explain.Finding]
	// stopped and unprotected say since when each daemon and each port has been so.
	stopped, unprotected map[string]time.Time
}

// NeededDaemons returns those of FRR that some rules rest on. Every SONiC switch runs the first two.
func NeededDaemons(rules []configdb.Rule) []string {
	needed := []string{frr.BGPD, frr.Zebra}
	if slices.ContainsFunc(rules, func(rule configdb.Rule) bool { return rule.Section == bgp.Section.Name && rule.Set["bfd"] == "true" }) {
		needed = append(needed, frr.BFDD)
	}
	if slices.ContainsFunc(rules, func(rule configdb.Rule) bool { return !rule.Aside && configdb.Table(rule.Keys[0]) == "STATIC_ROUTE" }) {
		needed = append(needed, frr.Staticd)
	}
	return needed
}

// LookSoon says that a session has changed, or that something seems wrong. Any goroutine may call it.
func (c *Checker) LookSoon() { c.asked.Store(true) }

// Findings returns the sessions that lack their BFD.
func (c *Checker) Findings() []explain.Finding {
	if findings := c.findings.Load(); findings != nil {
		return *findings
	}
	return nil
}

// Run works until ctx ends.
func (c *Checker) Run(ctx context.Context) {
	var looked time.Time
	for wait.Sleep(ctx, troubledLook) {
		k := c.Snapshot()
		troubled := len(c.stopped)+len(c.unprotected) > 0
		if k.Activity != "" || (!troubled && !c.asked.Load() && time.Since(looked) < calmSessionLook) {
			continue
		}
		c.asked.Store(false)
		looked = time.Now()
		c.checkDaemons(ctx, k.State.Intent.Translation.Rules)
		c.checkBFD(ctx, k.State)
	}
}

// checkDaemons clears nothing while vtysh does not answer. A container that is down has the alarm of its service.
func (c *Checker) checkDaemons(ctx context.Context, rules []configdb.Rule) {
	running, err := c.Routing.Daemons(ctx)
	if err != nil {
		return
	}
	since, texts := map[string]time.Time{}, map[string]string{}
	for _, stopped := range running.Stopped(NeededDaemons(rules)...) {
		since[stopped.Daemon] = firstSeen(c.stopped, stopped.Daemon)
		if time.Since(since[stopped.Daemon]) >= daemonDelay {
			texts[stopped.Daemon] = stopped.Error()
		}
	}
	c.stopped = since
	c.Alarms.Replace(alarms.Daemon, texts)
}

// checkBFD also clears nothing without an answer.
func (c *Checker) checkBFD(ctx context.Context, state *store.State) {
	rules := slices.DeleteFunc(slices.Clone(state.Intent.Translation.Rules), func(rule configdb.Rule) bool { return rule.Section != bgp.Section.Name })
	rows := configdb.Overlay(configdb.DB{}, rules)
	found, err := bfd.Find(ctx, c.Routing, bfd.Sessions(rows))
	if err != nil {
		return
	}
	var chain firewall.Firewall
	if len(found) > 0 {
		chain, _ = c.Firewall(ctx) // without it, the likely causes are named
	}
	since := map[string]time.Time{}
	var findings []explain.Finding
	for _, session := range found {
		since[session.Port] = firstSeen(c.unprotected, session.Port)
		if time.Since(since[session.Port]) >= bfdDelay {
			findings = append(findings, describe(session, rows, chain))
		}
	}
	c.unprotected = since
	c.findings.Store(&findings)
	if steps := bfdSteps(found, rows); steps != nil {
		_, _ = c.Configure(ctx, state, steps) // the finding tells if it does not help
	}
}

// bfdSteps repeats the bfd line of each group that has a session which bfdd lacks. FRR 10.4 loses one now and then
// as the session comes up. The line changes nothing, resets nothing, and makes bgpd hand bfdd every member again.
func bfdSteps(found []bfd.Unprotected, rows configdb.DB) (steps []frr.Step) {
	router, repeated := "router bgp "+rows[configdb.BGPGlobals]["local_asn"], map[string]bool{}
	for _, session := range found {
		group := rows[configdb.NeighborKey(session.Port)]["peer_group_name"]
		if session.State == bfd.Missing && group != "" && !repeated[group] {
			steps, repeated[group] = append(steps, frr.Step{router, "neighbor " + group + " bfd", "exit"}), true
		}
	}
	return steps
}

func firstSeen(earlier map[string]time.Time, name string) time.Time {
	if since, known := earlier[name]; known {
		return since
	}
	return time.Now()
}

func describe(session bfd.Unprotected, rows configdb.DB, chain firewall.Firewall) explain.Finding {
	group := rows["BGP_PEER_GROUP|default|"+rows[configdb.NeighborKey(session.Port)]["peer_group_name"]]
	next := "Most likely " + session.Cause() + "."
	if cause := chain.DropsBFD(session.Port); cause != "" {
		next = cause + "; " + firewall.AdmitBFD + "."
	}
	return explain.Finding{
		Code: BFDDown, Severity: explain.Warning, Resource: session.Port, Ports: []string{session.Port}, NextStep: next,
		Summary: "BFD does not protect the BGP session on " + session.Port,
		Evidence: []string{
			"the session is established, and its BFD is " + session.State,
			fmt.Sprintf("a silent failure takes %s s to notice, not 0.9", group["holdtime"]),
		},
	}
}
