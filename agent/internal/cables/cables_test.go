package cables

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"ucentral-agent/agent/internal/records"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/fabric/cabling"
	"ucentral-agent/internal/store"
	"ucentral-agent/telemetry"
)

// moment is Ethernet0 at one time. It hears one system, or with "" none.
type moment struct {
	heard, oper, planned string
	transitions          int
}

type oneLink struct {
	evidence.Databases
	sync.Mutex
	now moment
}

func (l *oneLink) get() moment {
	l.Lock()
	defer l.Unlock()
	return l.now
}

func (l *oneLink) set(m moment) {
	l.Lock()
	defer l.Unlock()
	l.now = m
}

func (l *oneLink) Rows(context.Context, string, []string) (configdb.DB, error) {
	m := l.get()
	rows := configdb.DB{"PORT_TABLE:Ethernet0": {"oper_status": m.oper}}
	if m.heard != "" {
		rows["LLDP_ENTRY_TABLE:Ethernet0"] = configdb.Fields{"lldp_rem_sys_name": m.heard}
	}
	return rows, nil
}

func (l *oneLink) snapshot() *records.Snapshot {
	state := &store.State{}
	state.Intent.Translation.Cabling = []cabling.Cable{{Port: "Ethernet0", Peer: l.get().planned, ToSwitch: true}}
	return &records.Snapshot{State: state}
}

func (l *oneLink) counters() *telemetry.Snapshot {
	return &telemetry.Snapshot{
		Inventory: &telemetry.Inventory{ByName: map[string]*telemetry.Port{"Ethernet0": {}}},
		Links:     []telemetry.Link{{Transitions: l.get().transitions}},
	}
}

func TestWhatEndsACablingFault(t *testing.T) {
	for name, c := range map[string]struct {
		then moment
		want cabling.State
	}{
		"the entry ages out":           {moment{"", "up", "spine-1", 0}, cabling.WrongPeer},
		"the neighbour loses its name": {moment{"sonic", "up", "spine-1", 0}, cabling.WrongPeer},
		"swss restarts":                {moment{"", "", "spine-1", 0}, cabling.WrongPeer},
		"the right neighbour is heard": {moment{"spine-1", "up", "spine-1", 0}, cabling.Correct},
		"the link goes down":           {moment{"spine-2", "down", "spine-1", 1}, cabling.Unknown},
		"the link was down briefly":    {moment{"", "up", "spine-1", 2}, cabling.Unknown},
		"the plan is corrected":        {moment{"", "up", "spine-2", 0}, cabling.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				link := &oneLink{now: moment{"spine-2", "up", "spine-1", 0}}
				w := &Watcher{Databases: link, Snapshot: link.snapshot, Counters: link.counters}
				go w.Run(t.Context())
				time.Sleep(5 * time.Second)
				if len(w.Findings()) != 1 {
					t.Fatalf("at first: %+v", w.Findings())
				}
				link.set(c.then)
				for range 30 {
					time.Sleep(cablingInterval)
					view, err := w.View(t.Context())
					if err != nil || view.Cables[0].State != c.want || len(w.Findings()) != view.Wrong {
						t.Fatalf("want %s; %+v, %v, findings %+v", c.want, view, err, w.Findings())
					}
				}
			})
		})
	}
}
