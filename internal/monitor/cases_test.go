package monitor

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/switchtest"
	"ucentral-agent/internal/testenv"
)

// loadArista gives a generated switch the QoS rows of a real one.
func loadArista(t *testing.T, sw *switchtest.Generated) {
	files, _ := filepath.Glob(filepath.Join(testenv.Reference(t, "data/sonic/configs"), "*arista*.json"))
	if len(files) == 0 {
		t.Fatal("the reference has no configuration of an Arista switch")
	}
	var tables map[string]map[string]map[string]any
	if err := json.Unmarshal(testenv.ReadFile(t, files[0]), &tables); err != nil {
		t.Fatal(err)
	}
	pipe := sw.Client(switchtest.Config).Pipeline()
	for table, rows := range tables {
		for key, fields := range rows {
			for field, value := range fields {
				pipe.HSet(t.Context(), table+"|"+key, field, fmt.Sprint(value))
			}
		}
	}
	if _, err := pipe.Exec(t.Context()); err != nil {
		t.Fatal(err)
	}
}

// Here only the ports have a time stamp, and the queues grow each second although they are said to be polled every ten.
func TestReportedFaultsOnAGeneratedSwitch(t *testing.T) {
	for name, says := range map[string]string{
		"roce-in-lossy-queue":      "Ethernet8 queue 0 drops traffic that is not in a lossless class; RoCE must carry DSCP 3 (ToS 14)",
		"pause-that-nobody-obeys":  "Ethernet8 does not obey the global pause frames of peer2",
		"oversize-blamed-on-cable": "over its MTU of 9100",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rows, err := csv.NewReader(bytes.NewReader(testenv.ReadFile(t, testenv.Reference(t, "cases", name, "growth.csv")))).ReadAll()
			if err != nil {
				t.Fatal(err)
			}
			sw, ctx := switchtest.Generate(t, 4), t.Context()
			loadArista(t, sw)
			m, counters := New(Options{Root: sw.Root}), sw.Client(switchtest.Counters)
			defer m.collector.Close()
			for range 45 {
				m.step(ctx, sw.Now)
				for _, row := range rows[1:] {
					names := map[bool]string{false: "COUNTERS_PORT_NAME_MAP", true: "COUNTERS_QUEUE_NAME_MAP"}[strings.Contains(row[0], ":")]
					growth, _ := strconv.ParseInt(row[2], 10, 64)
					counters.HIncrBy(ctx, "COUNTERS:"+counters.HGet(ctx, names, row[0]).Val(), row[1], growth)
				}
				counters.HIncrBy(ctx, "COUNTERS:TIME_STAMP", "PORT_STAT_COUNTER_Port_Counter_time_stamp", 1e9)
				sw.Now = sw.Now.Add(time.Second)
			}
			report := m.Diagnose(explain.Alarms{})
			if !strings.Contains(report.Verdict, says) || len(m.Alarms().Cleared) > 0 || report.Health.Score != 90 {
				t.Errorf("want a verdict with %q, got %+v", says, report)
			}
		})
	}
}
