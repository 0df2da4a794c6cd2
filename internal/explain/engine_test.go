package explain

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"ucentral-agent/telemetry"
)

// The rules are tested on a simulated switch in package monitor.

func TestCompactKeepsAnyMagnitude(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		value := math.Pow(10, 36*random.Float64()-16)
		if got := pack(telemetry.Known(value)).unpack(); !got.Valid || math.Abs(got.Value/value-1) > 0.002 {
			t.Fatalf("%g came back as %v", value, got)
		}
	}
	if pack(telemetry.Gauge{}).unpack().Valid || pack(telemetry.Known(0)).unpack() != telemetry.Known(0) {
		t.Error("absent and zero are mixed up")
	}
}

func TestHealthCapsEachCode(t *testing.T) {
	var alarms Alarms
	for range 30 {
		alarms.Active = append(alarms.Active, Alarm{Code: LinkDown, Severity: Warning})
	}
	if h := alarms.Health(); h.Score != 80 || len(h.Reasons) != 1 || h.Reasons[0].Alarms != 30 {
		t.Errorf("30 links down: %+v", h)
	}
	for _, code := range []Code{PFCStorm, PFCStorm, LosslessDrops} {
		alarms.Active = append(alarms.Active, Alarm{Code: code, Severity: Critical})
	}
	if h := alarms.Health(); h.Score != 0 {
		t.Errorf("and three critical alarms: %+v", h)
	}
}

func inventoryOf(first, count int) *telemetry.Inventory {
	inventory := &telemetry.Inventory{Ports: make([]telemetry.Port, count), ByName: map[string]*telemetry.Port{}}
	for row := range inventory.Ports {
		port := &inventory.Ports[row]
		port.Object, port.Name = telemetry.Object{Kind: telemetry.KindPort, Row: row}, "Ethernet"+strconv.Itoa(first+row)
		inventory.ByName[port.Name] = port
	}
	return inventory
}

func TestRecorderStaysBoundedAndFollowsNamesThroughABreakout(t *testing.T) {
	engine, now, inventory := New(0), time.Unix(1_800_000_000, 0), inventoryOf(0, 512)
	for poll := range 1000 {
		if poll == 905 {
			inventory = inventoryOf(5, 500)
		}
		now = now.Add(100 * time.Millisecond)
		s := &telemetry.Snapshot{At: now, Inventory: inventory, Links: make([]telemetry.Link, len(inventory.Ports))}
		s.Tables[telemetry.GroupPort].At, s.Links[inventory.ByName["Ethernet7"].Row].Oper = now, "down"
		engine.recorder.record(s)
		engine.snapshot = s
	}
	held := 0
	for _, f := range engine.recorder.fine {
		held += 2 * len(f.mean)
	}
	if held > fineBudget*105/100 {
		t.Errorf("single polls take %d bytes", held)
	}
	h := engine.History("Ethernet7", time.Hour)
	for i, down := range h.Series["link-down"].Mean {
		if down != telemetry.Known(1) || i > 0 && (!h.Times[i].After(h.Times[i-1]) || h.Times[i].Sub(h.Times[i-1]) > coarseStep) {
			t.Fatalf("frame %d at %s holds %v", i, h.Times[i], down)
		}
	}
	if len(h.Series) != 1 || now.Sub(h.Times[0]) < 90*time.Second {
		t.Errorf("%d series from %s ago", len(h.Series), now.Sub(h.Times[0]))
	}
}
