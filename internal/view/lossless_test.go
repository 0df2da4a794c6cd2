package view

import (
	"testing"
	"time"

	"ucentral-agent/internal/switchtest"
	"ucentral-agent/telemetry"
	"ucentral-agent/telemetry/collect"
)

func TestPauseHistoryIsShown(t *testing.T) {
	sw := switchtest.New(t, 1)
	sw.Unsupport("", telemetry.PauseMicros.For(3))
	sw.Advance(time.Second)
	// The watchdog's script writes the time through Lua's tostring.
	sw.Write(switchtest.Counters, sw.Key("Ethernet0", telemetry.RxBytes), "EST_PORT_STAT_PFC_3_RECENT_PAUSE_TIMESTAMP", "1.8000000005e+15",
		"EST_PORT_STAT_PFC_3_RECENT_PAUSE_TIME_US", 400_000, "EST_PORT_STAT_PFC_3_RX_PAUSE_DURATION_US", 9_000_000)
	collector := collect.New(collect.Options{Root: sw.Root})
	defer collector.Close()
	collector.Poll(t.Context(), sw.Now)
	s, err := collector.Detail(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	shown, want := LosslessPorts(s).Priorities, PauseHistory{9_000_000, time.Unix(1_800_000_000, 5e8).UTC(), 400_000}
	if got := shown[0].History; got == nil || *got != want || shown[1].History != nil {
		t.Errorf("priority 3 has %+v, and priority 4 %+v", got, shown[1].History)
	}
}
