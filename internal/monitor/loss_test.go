package monitor

import (
	"fmt"
	"strings"
	"testing"

	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/switchtest"
	"ucentral-agent/telemetry"
)

// growth is what counters add each second, by object.
type growth map[string]map[telemetry.Stat]float64

func (r *rig) grow(g growth, factor float64) {
	for object, stats := range g {
		for stat, rate := range stats {
			r.Rate(object, stat, rate*factor)
		}
	}
}

// classify has one DSCP lead to queue 3.
func (r *rig) classify(dscp int) {
	r.Write(switchtest.Config, "DSCP_TO_TC_MAP|D", "0", "0", fmt.Sprint(dscp), "3")
	r.Write(switchtest.Config, "TC_TO_QUEUE_MAP|Q", "0", "0", "3", "3")
	for _, port := range r.Ports {
		r.Write(switchtest.Config, "PORT_QOS_MAP|"+port, "dscp_to_tc_map", "D", "tc_to_queue_map", "Q")
	}
}

func inQueueZero() growth {
	return growth{
		"Ethernet8":   {telemetry.TxUnicast: 11e6, telemetry.TxDiscards: 1e6},
		"Ethernet8:0": {telemetry.QueuePackets: 11e6, telemetry.QueueDroppedPackets: 1e6},
		"Ethernet8:3": {telemetry.QueuePackets: 0},
	}
}

type lossCase struct {
	growth growth
	edit   func(*rig)
	codes  string // of the alarms, in order of their findings
	says   string
}

func lossCases() map[string]lossCase {
	port := func(stats map[telemetry.Stat]float64) growth { return growth{"Ethernet8": stats} }
	type rates = map[telemetry.Stat]float64
	return map[string]lossCase{
		"RoCE in queue 0": {inQueueZero(), nil, "roce-in-lossy-queue", "Ethernet8 queue 0 drops traffic that is not in a lossless class; RoCE must carry DSCP 26 (ToS 106)"},
		"another map": {inQueueZero(), func(r *rig) {
			r.Write(switchtest.Config, "DSCP_TO_TC_MAP|D", "26", "0", "3", "3")
		}, "roce-in-lossy-queue", "DSCP 3: a ToS byte of 14"},
		"some servers in queue 0": {growth{"Ethernet8:0": {telemetry.QueuePackets: 4e6, telemetry.QueueDroppedPackets: 2e5}}, nil, "roce-in-lossy-queue", "queue 0 drops 200000"},
		"lossy on the way in":     {growth{"Ethernet8": {telemetry.RxDiscards: 1e5}, "Ethernet8:0": {telemetry.IngressDroppedPackets: 1e5}}, nil, "roce-in-lossy-queue", "priority group 0"},
		"a few lossy drops":       {growth{"Ethernet8": {telemetry.TxDiscards: 500}, "Ethernet8:0": {telemetry.QueuePackets: 1e4, telemetry.QueueDroppedPackets: 500}}, nil, "", ""},
		"nearly all discarded":    {port(rates{telemetry.RxUnicast: 7e6, telemetry.RxDiscards: 6.9e6}), nil, "port-discards", "99% of what it receives from gpu-2 eth2"},
		"discards in no queue":    {port(rates{telemetry.TxUnicast: 9e6, telemetry.TxDiscards: 1e6}), nil, "port-discards", "10% of what it should send"},
		"errors on the way out":   {port(rates{telemetry.TxErrors: 1e5}), nil, "port-discards", "100000 errors"},
		"stray discards":          {port(rates{telemetry.RxDiscards: 20}), nil, "", ""},
		"WRED drops":              {growth{"Ethernet8:3": {telemetry.WREDDroppedPackets: 900}}, nil, "lossless-drops", "WRED drops what it cannot mark"},

		"global pause":            {port(rates{telemetry.RxGlobalPause: 2e5}), nil, "pauses-ignored", "On gpu-2 eth2, turn global pause off"},
		"PFC on a lossy priority": {port(rates{telemetry.PFCRx.For(5): 2e4}), nil, "pauses-ignored", "put RoCE and PFC on priority 3, 4, and turn PFC off for priority 5"},
		"asymmetric PFC": {port(rates{telemetry.PFCRx.For(5): 2e4}), func(r *rig) {
			r.Write(switchtest.Config, "PORT|Ethernet8", "pfc_asym", "on")
		}, "", ""},
		"a stray pause": {port(rates{telemetry.RxGlobalPause: 1}), nil, "", ""},

		"oversize":              {port(rates{telemetry.RxErrors: 5000, telemetry.RxOversize: 5000}), nil, "oversize-frames", "over its MTU of 9100"},
		"oversize as discards":  {port(rates{telemetry.RxDiscards: 5e4, telemetry.RxOversize: 5e4}), nil, "oversize-frames", "over its MTU of 9100"},
		"oversize, and corrupt": {port(rates{telemetry.RxErrors: 5010, telemetry.RxOversize: 5000}), nil, "oversize-frames link-errors", "not held against the link"},
		"undersize":             {port(rates{telemetry.RxErrors: 70, telemetry.RxUndersize: 70}), nil, "undersize-frames", "under 64 bytes"},
		"good jumbo frames":     {port(rates{telemetry.RxUnicast: 7e6, telemetry.RxOversize: 7e6, telemetry.RxErrors: 3}), nil, "link-errors", "corrupt"},
	}
}

func TestLossOnARoCEPort(t *testing.T) {
	for name, c := range lossCases() {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.classify(26)
			if c.edit != nil {
				c.edit(r)
			}
			r.run(3)
			r.grow(c.growth, 1)
			r.run(40)
			report := r.monitor.Diagnose(explain.Alarms{})
			var codes []string
			for _, f := range report.Findings {
				codes = append(codes, string(f.Code))
				if f.Resource != "Ethernet8" {
					t.Errorf("%s is on %s", f.Code, f.Resource)
				}
			}
			if strings.Join(codes, " ") != c.codes || len(r.announced) != len(codes) || !strings.Contains(fmt.Sprint(report.Findings), c.says) {
				t.Errorf("want %q, saying %q; found %+v, announced %+v", c.codes, c.says, report.Findings, r.announced)
			}
			if c.codes == "" || strings.Contains(c.codes, "link-errors") {
				return
			}
			r.grow(c.growth, 0)
			r.run(36)
			if alarms := r.monitor.Alarms(); len(alarms.Active) > 0 {
				t.Errorf("after the loss: %+v", alarms.Active)
			}
		})
	}
}

// Broadcom's pause history counts the whole poll as paused if a single frame came in it.
func TestPauseHistoryIsOnlyAnUpperBound(t *testing.T) {
	for name, c := range map[string]struct {
		frames, estimate float64
		code             explain.Code
	}{
		"everyday pauses":            {120, 1, ""},
		"a busy link":                {24_000, 1, explain.Backpressure},
		"bursts in few of the polls": {24_000, 0.05, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r, paused, total := newRig(t), telemetry.PauseMicros.For(3), 0.0
			r.Unsupport("", paused)
			r.Rate("Ethernet8", telemetry.PFCRx.For(3), c.frames)
			r.eachTick = func() {
				total += c.estimate * 1e6
				r.Write(switchtest.Counters, r.Key("Ethernet8", paused), "EST_PORT_STAT_PFC_3_RX_PAUSE_DURATION_US", int(total))
			}
			r.run(12)
			var code explain.Code
			if findings := r.monitor.Diagnose(explain.Alarms{}).Findings; len(findings) > 0 {
				code = findings[0].Code
			}
			if code != c.code || len(r.announced) > 0 {
				t.Errorf("found %q, want %q; announced %+v", code, c.code, r.announced)
			}
		})
	}
}
