package monitor

import (
	"slices"
	"strings"
	"testing"

	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/switchtest"
	"ucentral-agent/internal/view"
	"ucentral-agent/telemetry"
)

// notify has DSCP 48 lead to queue 5, from which each port sends at its rate. A negative rate is no counter.
func (r *rig) notify(rates map[string]int) {
	r.Write(switchtest.Config, "DSCP_TO_TC_MAP|D", "0", "0", "48", "2")
	r.Write(switchtest.Config, "TC_TO_QUEUE_MAP|Q", "0", "0", "2", "5")
	r.Write(switchtest.Config, "PORT_QOS_MAP|global", "dscp_to_tc_map", "D")
	for _, port := range r.Ports {
		r.Write(switchtest.Config, "PORT_QOS_MAP|"+port, "tc_to_queue_map", "Q")
		r.Write(switchtest.Counters, "COUNTERS_QUEUE_NAME_MAP", port+":5", "oid:"+port)
	}
	seconds := 0
	r.eachTick = func() {
		seconds++
		for _, port := range r.Ports {
			if rates[port] >= 0 {
				r.Write(switchtest.Counters, "COUNTERS:oid:"+port, telemetry.QueuePackets.Info().Field, seconds*rates[port])
			}
		}
	}
}

func TestMarksThatDrawNoCNPs(t *testing.T) {
	for name, c := range map[string]struct {
		rates    map[string]int
		edit     func(*rig)
		severity explain.Severity
		unseen   bool
	}{
		"only BFD in the queue":      {rates: map[string]int{"Ethernet12": 4}, severity: explain.Warning},
		"CNPs leave by another port": {rates: map[string]int{"Ethernet20": 3000}},
		"one port has no counter":    {rates: map[string]int{"Ethernet20": -1}, unseen: true},
		"DSCP 48 shares the default queue": {unseen: true, edit: func(r *rig) {
			r.Write(switchtest.Config, "DSCP_TO_TC_MAP|D", "48", "0")
		}},
		"few marks": {edit: func(r *rig) {
			for _, port := range r.Ports {
				r.Rate(port+":3", telemetry.ECNMarkedPackets, 100)
			}
		}},
		"a spine": {severity: explain.Notice, edit: func(r *rig) {
			for _, port := range r.Ports {
				r.sessions = append(r.sessions, telemetry.BGPSession{Neighbor: port, Established: true})
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Rate("Ethernet8:3", telemetry.ECNMarkedPackets, 90_000)
			r.notify(c.rates)
			if c.edit != nil {
				c.edit(r)
			}
			r.run(40)
			report, found := r.monitor.Diagnose(explain.Alarms{}), explain.Finding{}
			if len(report.Findings) > 0 {
				found = report.Findings[0]
			}
			if found.Severity != c.severity || (c.severity != "" && (found.Code != explain.CNPsMissing || found.Resource != "Ethernet8")) {
				t.Errorf("found %+v", report.Findings)
			}
			if slices.ContainsFunc(report.Unseen, func(s string) bool { return strings.Contains(s, "CNPs") }) != c.unseen {
				t.Errorf("not seen: %q", report.Unseen)
			}
			for _, shown := range view.LosslessPorts(r.monitor.Snapshot()).CNPs {
				if shown.Queue != 5 || shown.Rate != telemetry.Known(float64(c.rates[shown.Port])) {
					t.Errorf("shown as %+v", shown)
				}
			}
		})
	}
}
