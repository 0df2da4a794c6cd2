package paths

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"ucentral-agent/agent/internal/bmp"
	"ucentral-agent/agent/internal/records"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
)

// applRoutes is an APPL_DB with nothing but routes.
type applRoutes struct {
	evidence.Databases
	rows configdb.DB
}

func (a applRoutes) Matching(context.Context, string, string) (configdb.DB, error) {
	return a.rows, nil
}
func (applRoutes) Rows(context.Context, string, []string) (configdb.DB, error) { return nil, nil }

func TestWithoutBMPOnlyAChangeOfRoutesRunsVtyshEarly(t *testing.T) {
	host := sonic.Host(t.TempDir())
	vtysh := host.Path("usr/bin/vtysh")
	script := "#!/bin/sh\ncase $2 in *running*) echo router bgp 65101;; *) echo {};; esac"
	station, err := bmp.Listen()
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(vtysh), 0o755), os.WriteFile(vtysh, []byte(script), 0o755)); err != nil {
		t.Fatal(err)
	}
	go station.Run(t.Context(), func(bmp.Event) {})
	routes, snapshot, tries := configdb.DB{"ROUTE_TABLE:10.10.2.0/25": {"ifname": "Ethernet0,Ethernet4"}}, &records.Snapshot{State: &store.State{}}, 0
	m := New(Options{
		FRR: frr.Client{Host: host}, Observer: evidence.Observer{Databases: applRoutes{rows: routes}}, Log: slog.New(slog.DiscardHandler), AlwaysBMP: true,
		Records: func() *records.Snapshot { return snapshot }, OnSessions: func(frr.Summary) {}, OnGroups: func() {}, OnVerdict: func(error) {},
		Configure: func(context.Context, *store.State, []frr.Step) (bool, error) {
			tries++
			return true, errors.New("% [BGP] Unknown command: bmp targets ucentral")
		},
	})
	m.station = station
	if err := errors.Join(m.look(t.Context()), m.look(t.Context())); err != nil || tries != 1 || !errors.Is(m.read().stationProblem, errNoBMP) {
		t.Fatalf("%d tries of BMP: %v, %v", tries, m.read().stationProblem, err)
	}
	planned := m.schedule.due
	if pause := planned.Sub(m.schedule.last); pause != time.Minute {
		t.Errorf("the next look is after %s", pause)
	}
	for _, c := range []struct {
		ports string
		early bool
	}{{"Ethernet0,Ethernet4", false}, {"Ethernet0", true}} {
		routes["ROUTE_TABLE:10.10.2.0/25"]["ifname"] = c.ports
		m.schedule.polled, m.schedule.last = time.Time{}, time.Time{}
		m.pollRoutes(t.Context())
		if early := m.schedule.due.Before(planned); early != c.early {
			t.Errorf("with a route over %s, early is %v", c.ports, early)
		}
	}
}
