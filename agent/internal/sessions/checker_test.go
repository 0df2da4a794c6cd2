package sessions

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/records"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/firewall"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/store"
)

// router has one session, on Ethernet0, whose group asks for BFD.
type router struct {
	mu                 sync.Mutex
	dead, session, bfd string
	silent             error
	// typed has the commands that it has been sent.
	typed []string
}

func (r *router) change(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *router) Daemons(context.Context) (running frr.Daemons, err error) {
	r.change(func() {
		running, err = slices.DeleteFunc(frr.Daemons{"zebra", "bgpd", "staticd", "bfdd"}, func(name string) bool { return name == r.dead }), r.silent
	})
	return running, err
}

func (r *router) BFD(context.Context) (states map[string]string, err error) {
	r.change(func() { states, err = map[string]string{"Ethernet0": r.bfd}, r.silent })
	return states, err
}

func (r *router) Summary(context.Context) (summary frr.Summary, err error) {
	r.change(func() { summary.Sessions = map[string]frr.Session{"Ethernet0": {State: r.session}} })
	return summary, nil
}

// check runs a checker on virtual time. told waits for its slowest verdict, and returns its alarms and findings.
func check(t *testing.T, r *router, test func(t *testing.T, told func() string)) {
	synctest.Test(t, func(t *testing.T) {
		state := &store.State{}
		state.Intent.Translation.Rules = []configdb.Rule{
			{Section: "bgp", Keys: []string{"BGP_PEER_GROUP|default|UP"}, Set: configdb.Fields{"bfd": "true", "holdtime": "9"}},
			{Section: "bgp", Keys: []string{"BGP_NEIGHBOR|default|Ethernet0"}, Set: configdb.Fields{"peer_group_name": "UP"}},
			{Section: "bgp", Keys: []string{configdb.BGPGlobals}, Set: configdb.Fields{"local_asn": "65001"}},
			{Section: "routes", Keys: []string{"STATIC_ROUTE|default|0.0.0.0/0"}},
		}
		c := &Checker{
			Routing: r, Snapshot: func() *records.Snapshot { return &records.Snapshot{State: state} },
			Firewall: func(context.Context) (firewall.Firewall, error) { return firewall.Firewall{}, nil },
			Configure: func(_ context.Context, _ *store.State, steps []frr.Step) (bool, error) {
				r.change(func() { r.typed = slices.Concat(steps...) })
				return true, nil
			},
			Alarms: &alarms.Set{Log: &alarms.Log{Logger: slog.New(slog.DiscardHandler)}},
		}
		go c.Run(t.Context())
		test(t, func() (text string) {
			time.Sleep(90 * time.Second)
			for _, alarm := range c.Alarms.List() {
				text += alarm.Severity + ": " + alarm.Text
			}
			for _, f := range c.Findings() {
				text += fmt.Sprint(f.Code, " ", f.Resource, " ", f.Evidence, " ", f.NextStep)
			}
			return text
		})
	})
}

func TestWhatIsNotAtWorkIsToldUntilItIsSeenToWork(t *testing.T) {
	for _, c := range []struct{ dead, bfd, want string }{
		{"bgpd", "up", "critical: bgpd is not running"},
		{"zebra", "up", "critical: zebra is not running"},
		{"bfdd", "up", "critical: bfdd is not running"},
		{"staticd", "up", "critical: staticd is not running"},
		{"", "down", "its BFD is down a silent failure takes 9 s to notice, not 0.9] Most likely the neighbour has no BFD"},
		{"", "init", "the neighbour does not hear this switch"},
		{"", "shutdown", "bfd-down Ethernet0 [the session is established, and its BFD is shutdown"},
		{"", "", "its BFD is missing"},
	} {
		r := &router{session: "Established", bfd: "up"}
		check(t, r, func(t *testing.T, told func() string) {
			if got := told(); got != "" {
				t.Errorf("on a healthy switch: %s", got)
			}
			for _, fault := range []func(){
				func() { r.dead, r.bfd = c.dead, c.bfd },
				func() { r.dead, r.bfd, r.silent = "", "up", errors.New("vtysh hangs") },
			} {
				r.change(fault)
				if got := told(); !strings.Contains(got, c.want) {
					t.Errorf("got %q, want %q", got, c.want)
				}
			}
			r.change(func() { r.silent = nil })
			if got := told(); got != "" {
				t.Errorf("once mended: %s", got)
			}
		})
	}
}

func TestASessionThatIsDownNeedsNoBFD(t *testing.T) {
	check(t, &router{session: "Idle", bfd: "down"}, func(t *testing.T, told func() string) {
		if got := told(); got != "" {
			t.Error(got)
		}
	})
}

func TestASessionThatBFDDLacksIsGivenToItAgain(t *testing.T) {
	for state, want := range map[string]string{"": "router bgp 65001; neighbor UP bfd; exit", "down": "", "up": ""} {
		r := &router{session: "Established", bfd: state}
		check(t, r, func(t *testing.T, told func() string) {
			told()
			r.change(func() {
				if got := strings.Join(r.typed, "; "); got != want {
					t.Errorf("with BFD %q, FRR was sent %q", state, got)
				}
			})
		})
	}
}
