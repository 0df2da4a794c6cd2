package balance

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"strings"
	"testing"
	"time"

	"ucentral-agent/internal/lab/topology"
)

func TestReportHasMediansOfAllToAll(t *testing.T) {
	report := Report{Options: DefaultOptions()}
	for _, scenario := range []string{Congested, CongestedFar} {
		for mode, scale := range map[string]float64{ECMP: 4, Adaptive: 1} {
			samples := []Sample{{P95: 9 * scale, Utilisation: 0.1}, {P95: scale, Utilisation: 0.9}, {P95: 2 * scale, Utilisation: 0.5}}
			report.add(Trial{Scenario: scenario, Mode: mode, Series: []Series{newSeries(Ring, samples[:1]), newSeries(AllToAll, samples)}})
		}
	}
	runs, _ := json.Marshal(report.Runs)
	if want := `{"scenario":"congested","mode":"ecmp","p95_fct_s":8,"utilisation":0.5,"weight_changes":0}`; len(report.Runs) != 2 || !bytes.Contains(runs, []byte(want)) {
		t.Errorf("got %s", runs)
	}
	var table strings.Builder
	if err := report.Print(&table); err != nil || !strings.Contains(strings.Join(strings.Fields(table.String()), " "), "2.00 s 1.00-9.00 0.25 50%") || !strings.Contains(table.String(), "none in 15s") {
		t.Errorf("%v\n%s", err, table.String())
	}
	var plot struct {
		Bars []struct{} `xml:"rect"`
	}
	if err := xml.Unmarshal(report.SVG(), &plot); err != nil || len(plot.Bars) != 1+8 {
		t.Errorf("%v: %d rectangles", err, len(plot.Bars))
	}
}

func TestTheHashLimitIsSetByTheFullestLink(t *testing.T) {
	uplink := func(rate uint64) lane {
		return lane{Cable: topology.Cable{A: port(leaf(0), 0), B: port(spine(0), 0)}, rate: rate}
	}
	perfect, hashed := leastSeconds([]lane{uplink(100), uplink(25)}, []uint64{0, 0}, []uint64{burstBytes + 500, burstBytes + 500})
	if perfect != 8 || hashed != 20 {
		t.Errorf("got %g and %g", perfect, hashed)
	}
}

func TestChangesAreCountedInAnyMinute(t *testing.T) {
	var times []time.Time
	for _, second := range []int64{0, 50, 70, 100, 200} {
		times = append(times, time.Unix(second, 0))
	}
	if got := mostPerMinute(times); got != 3 {
		t.Errorf("got %d", got)
	}
}
