package monitor

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/switchtest"
	"ucentral-agent/internal/view"
	"ucentral-agent/telemetry"
)

func TestRunServesConsumersWhileItSweeps(t *testing.T) {
	sw := switchtest.New(t, 3)
	sw.Write(switchtest.Config, "FLEX_COUNTER_TABLE|PORT", "POLL_INTERVAL", 100)
	sw.Load("Ethernet8", 0.9, 0.1)
	m := New(Options{Root: sw.Root})
	if empty := m.Snapshot(); empty.Seq != 0 || len(view.Top(m, 5, 5).Ports) != 0 || len(m.Diagnose(explain.Alarms{}).Findings) != 0 {
		t.Fatalf("before Run: %+v", empty)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { m.Run(ctx) })

	var source telemetry.Source = m
	for seq := uint64(0); ; {
		sw.Advance(time.Second)
		s, err := source.Next(ctx, seq)
		if err != nil || s.Seq <= seq {
			t.Fatalf("after %d came %+v, %v", seq, s, err)
		}
		seq = s.Seq
		m.Refresh()
		if _, err := m.Detail(ctx); err != nil {
			t.Fatal(err)
		}
		top := view.Top(m, 2, 4)
		if len(top.Ports) != 2 || top.PortsUp != 3 {
			t.Fatalf("top %+v", top)
		}
		if busiest := top.Ports[0]; len(busiest.Trend.Rx) == 4 && busiest.Name == "Ethernet8" && busiest.RxUtilisation.AtLeast(0.89) {
			break
		}
	}
	cancel()
	if _, err := m.Next(ctx, 1<<60); !errors.Is(err, context.Canceled) {
		t.Errorf("Next ended with %v", err)
	}
}
