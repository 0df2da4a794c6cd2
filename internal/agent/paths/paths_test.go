package paths

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"ucentral-agent/internal/bgp"
	"ucentral-agent/internal/bgp/frr"
	"ucentral-agent/internal/bgp/weights"
	"ucentral-agent/internal/telemetry"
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
		if m.quarantine(t.Context()); quarantined != c.want {
			t.Errorf("with the other rail behind %v, quarantined is %t", c.toRail, quarantined)
		}
	}
}

// polls is a port's packets in successive polls of one second, after which time runs out.
type polls []uint64

func (polls) Snapshot() *telemetry.Snapshot { return nil }

func (p polls) Next(_ context.Context, after uint64) (*telemetry.Snapshot, error) {
	if int(after) == len(p) {
		return nil, context.DeadlineExceeded
	}
	port := &telemetry.Port{Object: telemetry.Object{Kind: telemetry.KindPort}}
	s := &telemetry.Snapshot{Seq: after + 1, Inventory: &telemetry.Inventory{ByName: map[string]*telemetry.Port{"Ethernet0": port}}}
	table := telemetry.Table{At: time.Now().Add(time.Duration(s.Seq) * time.Second), Window: time.Second}
	group := telemetry.TxUnicast.Group().Info()
	for range group.Width() {
		table.Values, table.Previous = append(table.Values, p[after]), append(table.Previous, 0)
	}
	s.Tables[telemetry.TxUnicast.Group()] = table
	return s, nil
}

func TestADrainIsSafeOnlyOnLiveQuietCounters(t *testing.T) {
	for want, source := range map[string]polls{
		"<nil>":                        {900, 4, 3},
		"still sends 900":              {4, 900, 4, 900},
		"not been quiet for long":      {900, 4},
		"may be frozen":                {0, 0, 0, 0},
		"has no fresh packet counters": {telemetry.Absent, telemetry.Absent},
		"have not been polled":         {},
	} {
		if got := fmt.Sprint(AwaitQuiet(t.Context(), source, []string{"Ethernet0"}, 50, time.Minute)); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
