package paths

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/weights"
)

func TestReadBackNamesWhereWeightsAreLost(t *testing.T) {
	pair := func(a, b int) map[string]int { return map[string]int{"Ethernet0": a, "Ethernet4": b} }
	local := weights.Plan{"Ethernet0": {Local: 100}, "Ethernet4": {Local: 25, Overrides: true}}
	for _, c := range []struct {
		plan             weights.Plan
		bgp, zebra, appl map[string]int
		want             string
	}{
		{nil, pair(100, 25), pair(80, 20), pair(80, 20), "<nil>"},
		{nil, pair(100, 0), pair(1, 1), pair(1, 1), "no bandwidth is advertised on Ethernet4"},
		{nil, pair(100, 25), pair(1, 1), pair(1, 1), "FRR gives Ethernet4 50.0% of the traffic, not 20.0%"},
		{nil, pair(100, 25), pair(80, 20), pair(1, 1), "APPL_DB gives Ethernet4 50.0%"},
		{nil, pair(100, 25), pair(80, 20), pair(79, 19), "<nil>"},
		{nil, pair(100, 50), pair(2, 1), pair(1, 1), "APPL_DB gives Ethernet4 50.0% of the traffic, not 33.3%, since fpmsyncd gets each of zebra's weights less one"},
		{nil, pair(100, 14), pair(6, 1), pair(5, 1), "APPL_DB gives Ethernet4 16.7% of the traffic, not 12.3%, since fpmsyncd"},
		{nil, pair(100, 25), pair(3, 1), pair(2, 1), "FRR gives Ethernet4 25.0%"},
		{nil, pair(100, 25), pair(4, 1), pair(3, 1), "APPL_DB gives Ethernet4 25.0% of the traffic, not 20.0%, since fpmsyncd"},
		{local, pair(100, 25), pair(255, 63), pair(255, 63), "<nil>"},
		{local, pair(100, 100), pair(1, 1), pair(1, 1), "FRR gives Ethernet4 50.0%"},
	} {
		if got := fmt.Sprint(verify(c.plan, frr.Route{Bandwidths: c.bgp, Weights: c.zebra}, c.appl)); !strings.HasPrefix(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestQuarantineCountsNoUplinkToADrainedSpine(t *testing.T) {
	ports := []string{"Ethernet0", "Ethernet4", "Ethernet8"}
	for _, c := range []struct {
		toRail map[string]int
		want   bool
	}{
		{map[string]int{"Ethernet4": 1, "Ethernet8": 1}, true},
		{map[string]int{"Ethernet4": 1}, false},
		{nil, true},
	} {
		quarantined := false
		m := New(Options{Quarantine: func(context.Context, string, bool, string) error { quarantined = true; return nil }})
		m.intent.Paths.Quarantine = &weights.Quarantine{Ports: ports, Flaps: 2, Window: time.Hour, MinUplinks: 2}
		routes := routeTable{netip.MustParsePrefix("10.10.1.0/25"): {"Vlan101": 1}, netip.MustParsePrefix("10.10.2.0/25"): c.toRail}
		for i, port := range ports {
			routes[netip.MustParsePrefix(fmt.Sprintf("10.1.0.%d/32", i))] = map[string]int{port: 1}
			m.links, m.intent.Paths.Links = append(m.links, weights.Link{Port: port, Up: true}), append(m.intent.Paths.Links, bgp.Link{Port: port})
		}
		m.serving = routes.serving(m.intent.Paths.Links)
		m.flaps.Group(ports)
		m.flaps.Count(time.Now(), "Ethernet0", 0)
		m.flaps.Count(time.Now(), "Ethernet0", 2)
		m.quarantine(t.Context())
		if quarantined != c.want {
			t.Errorf("with the other rail behind %v, quarantined is %t", c.toRail, quarantined)
		}
	}
}

// fixedRows answers for every database from one set of rows.
type fixedRows struct {
	evidence.Databases
	rows configdb.DB
}

func (f fixedRows) Rows(context.Context, string, []string) (configdb.DB, error) { return f.rows, nil }

func TestOnlyANegotiatingPortTakesItsSpeedFromTheState(t *testing.T) {
	m := New(Options{Observer: evidence.Observer{Databases: fixedRows{rows: configdb.DB{
		"PORT|Ethernet0": {"autoneg": "on"}, "PORT_TABLE|Ethernet0": {"speed": "40000"},
		"PORT|Ethernet4": {}, "PORT_TABLE|Ethernet4": {"speed": "40000"},
	}}}})
	m.intent.Paths.Links = []bgp.Link{{Port: "Ethernet0", Speed: 100000}, {Port: "Ethernet4", Speed: 100000}}
	err := m.readLinks(t.Context(), frr.Summary{}, nil)
	if err != nil || m.links[0].Speed != 40000 || m.links[1].Speed != 100000 {
		t.Errorf("%+v, %v", m.links, err)
	}
}
