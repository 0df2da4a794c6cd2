package sample

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/switchtest"
	"ucentral-agent/telemetry"
	"ucentral-agent/telemetry/collect"
)

// rig is a watcher on a simulated switch, in virtual time.
type rig struct {
	*switchtest.Switch
	t         *testing.T
	collector *collect.Collector
	watcher   Watcher
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{Switch: switchtest.New(t, 3), t: t}
	r.collector = collect.New(collect.Options{Root: r.Root})
	t.Cleanup(r.collector.Close)
	return r
}

func (r *rig) run(seconds int) {
	for range seconds {
		r.poll(0)
	}
}

// poll lets a second pass, and reads its poll late.
func (r *rig) poll(late time.Duration) {
	r.Advance(time.Second)
	if s := r.collector.Poll(r.t.Context(), r.Now.Add(late)); s != nil {
		r.watcher.Observe(s)
	}
}

func (r *rig) port(i int) api.PortSample { return r.watcher.Sample().Ports[i] }

func TestRatesAreMeansOverTheSpan(t *testing.T) {
	r := newRig(t)
	r.run(12)
	r.Load("Ethernet4", 0.6, 0.1)
	r.Rate("Ethernet4", telemetry.PauseMicros.For(4), 1e6)
	r.Rate("Ethernet4", telemetry.RxErrors, 1000)
	r.run(2)
	p := r.port(1)
	if p.Alias != "etp2" || p.State != api.PortUp || p.Rx.Value != 0.6 || p.Tx.Value != 0.4 || p.Priority != 4 || p.Paused.Value != 0.4 || p.Untimed || p.Errors.Value != 400 {
		t.Errorf("after 2 s of 5: %+v", p)
	}
	if before := r.port(0).Tx.Value; math.Abs(p.Sustained.Value-(10*before+2*0.1)/12) > 0.001 {
		t.Errorf("after 2 s of 12, with %v before: %+v", before, p.Sustained)
	}
	if calm := r.port(0); calm.Priority != 3 || calm.Pausing.Value != 0.01 || calm.Marked.Value != 0.004 || calm.Queue.Value != 20_000 {
		t.Errorf("a calm port: %+v", calm)
	}
}

func TestQueuesAreSummedByClass(t *testing.T) {
	r := newRig(t)
	r.Rate("Ethernet0:0", telemetry.QueueBytes, 0.25*switchtest.LineRate)
	r.Rate("Ethernet0:0", telemetry.QueueDroppedPackets, 700)
	r.Rate("Ethernet0:3", telemetry.QueueDroppedPackets, 20)
	r.Rate("Ethernet0:4", telemetry.IngressDroppedPackets, 30)
	r.Set("Ethernet0:4", telemetry.WatchdogStormed, 1)
	r.run(22)
	if p := r.port(0); p.Lossy.Value != 0.25 || p.LossyDrops.Value != 700 || p.LosslessDrops.Value != 50 || !p.Stormed || p.Priority != 4 {
		t.Errorf("%+v", p)
	}
}

func TestWhatIsNotCountedIsAbsent(t *testing.T) {
	r := newRig(t)
	r.Unsupport("", telemetry.ECNMarkedPackets)
	r.Unsupport("", telemetry.RxDiscards)
	r.Unsupport("", telemetry.PauseMicros.For(3))
	r.Rate("Ethernet0", telemetry.PFCRx.For(3), 6000)
	r.run(45)
	if p := r.port(0); p.Marked.Valid || p.Received != nil || len(p.Sent) != api.CountWindows || p.Paused.Value != 0.503 || !p.Untimed {
		t.Errorf("%+v", p)
	}
}

func TestWindowsFollowTheClockAndNotTheReading(t *testing.T) {
	r := newRig(t)
	r.Now = r.Now.Add(300 * time.Millisecond)
	r.Rate("Ethernet0", telemetry.TxUnicast, 1e6)
	r.Rate("Ethernet0", telemetry.RxUnicast, 9e5)
	r.Rate("Ethernet0", telemetry.RxErrors, 1e5)
	for i := range 45 {
		r.poll(time.Duration(i%3) * 100 * time.Millisecond)
	}
	p := r.port(0)
	wrong := func(packets uint64) bool { return math.Abs(float64(packets)-5e6) > 500 }
	if len(p.Sent) != api.CountWindows || slices.ContainsFunc(p.Sent, wrong) || !slices.Equal(p.Sent, p.Received) {
		t.Errorf("sent %v and received %v", p.Sent, p.Received)
	}
	if end := r.watcher.Sample().WindowsEnd; !end.Equal(r.Now.Truncate(api.CountWindow)) {
		t.Errorf("the windows end at %s", end)
	}

	r.Set("Ethernet0", telemetry.TxUnicast, 0)
	r.run(10)
	if sent := r.port(0).Sent; sent != nil {
		t.Errorf("across a reset, sent %v", sent)
	}
}

func TestABurstIsSharedBetweenTwoWindows(t *testing.T) {
	r := newRig(t)
	r.Rate("Ethernet0", telemetry.TxUnicast, 0)
	r.Now = r.Now.Truncate(api.CountWindow).Add(api.CountWindow + 500*time.Millisecond)
	r.run(21)
	for _, burst := range []struct {
		name string
		want []uint64
	}{
		{"from 1.5 to 2.5 s after an edge", []uint64{600_000, 400_000, 0}},
		{"half on each side of an edge", []uint64{25_000, 950_000, 25_000}},
	} {
		r.Rate("Ethernet0", telemetry.TxUnicast, 1e6)
		r.run(1)
		r.Rate("Ethernet0", telemetry.TxUnicast, 0)
		r.run(14)
		sent := r.port(0).Sent
		if !slices.Equal(sent[len(sent)-3:], burst.want) {
			t.Errorf("%s: sent %v, want it to end with %v", burst.name, sent, burst.want)
		}
		r.run(3)
	}
}

func TestFlapsAreThoseOfTheLastMinute(t *testing.T) {
	r := newRig(t)
	r.run(3)
	for i, state := range []string{"down", "up", "down"} {
		r.Write(switchtest.Appl, "PORT_TABLE:Ethernet8", "oper_status", state, "flap_count", i+2)
		r.run(4)
	}
	if p := r.port(2); p.Flaps != 3 || p.State != api.PortDown {
		t.Errorf("%+v", p)
	}
	r.run(60)
	if p := r.port(2); p.Flaps != 0 {
		t.Errorf("a minute later: %+v", p)
	}
}

func TestCountersThatCannotBeBelievedAreStale(t *testing.T) {
	r := newRig(t)
	for _, step := range []struct {
		seconds int
		stale   string
	}{{0, "just started"}, {1, "no rates yet"}} {
		r.run(step.seconds)
		if stale := r.watcher.Sample().Stale; !strings.Contains(stale, step.stale) {
			t.Errorf("want %q, got %q", step.stale, stale)
		}
	}
	r.run(3)
	if stale := r.watcher.Sample().Stale; stale != "" {
		t.Errorf("while polled: %s", stale)
	}
	r.NextPoll[telemetry.GroupPort] = r.Now.Add(time.Hour)
	r.run(10)
	if sample := r.watcher.Sample(); !strings.Contains(sample.Stale, "stopped") || sample.Ports[0].Tx.Valid {
		t.Errorf("after syncd stopped: %+v", sample)
	}
}
