package telemetry

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"
	"time"
)

func TestConstantsMatchTheCatalogue(t *testing.T) {
	for stat, field := range map[Stat]string{
		TxNonUnicast:          "SAI_PORT_STAT_IF_OUT_NON_UCAST_PKTS",
		Trimmed:               "SAI_PORT_STAT_TRIM_PACKETS",
		RxGlobalPause:         "SAI_PORT_STAT_PAUSE_RX_PKTS",
		PFCTx.For(3):          "SAI_PORT_STAT_PFC_3_TX_PKTS",
		PauseMicros.For(7):    "SAI_PORT_STAT_PFC_7_RX_PAUSE_DURATION_US",
		QueueDroppedBytes:     "SAI_QUEUE_STAT_DROPPED_BYTES",
		QueueDepth:            "SAI_QUEUE_STAT_CURR_OCCUPANCY_BYTES",
		IngressDroppedPackets: "SAI_INGRESS_PRIORITY_GROUP_STAT_DROPPED_PACKETS",
		PoolHeadroomPeak:      "SAI_BUFFER_POOL_STAT_XOFF_ROOM_WATERMARK_BYTES",
	} {
		if got := stat.Info().Field; got != field {
			t.Errorf("stat %d is %s, want %s", stat, got, field)
		}
	}
	named := map[string]bool{}
	for _, info := range stats {
		name := fmt.Sprint(groups[info.Group].Kind, " ", info.Name)
		if named[name] {
			t.Errorf("%s names two stats", info.Name)
		}
		named[name] = true
	}
}

func TestRate(t *testing.T) {
	pg := Object{Kind: KindPriorityGroup}
	for name, c := range map[string]struct {
		before, now uint64
		stale       bool
		want        Gauge
	}{
		"growth past 2^53": {before: 1 << 60, now: 1<<60 + 3, want: Known(1.5)},
		"idle":             {before: 7, now: 7, want: Known(0)},
		"reset":            {before: 7, now: 2},
		"appeared":         {before: Absent, now: 2},
		"vanished":         {before: 2, now: Absent},
		"stale":            {before: 1, now: 2, stale: true},
	} {
		var s Snapshot
		s.Tables[GroupIngressDrop] = Table{Values: []uint64{c.now}, Previous: []uint64{c.before}, Window: 2 * time.Second, Stale: c.stale}
		if got := s.Rate(pg, IngressDroppedPackets); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
		if _, ok := s.Value(Object{Kind: KindPort}, IngressDroppedPackets); ok {
			t.Errorf("%s: a port has a priority group's counter", name)
		}
	}
}

func TestJSONKeepsZeroAndLeavesOutTheRest(t *testing.T) {
	text, err := json.Marshal(OpticLane{Number: 1, RxPower: Known(math.Inf(-1)), TxPower: Known(0)})
	if want := `{"lane":1,"tx-power-dbm":0}`; err != nil || string(text) != want {
		t.Fatalf("got %s, %v; want %s", text, err, want)
	}
	var lane OpticLane
	if err := json.Unmarshal(text, &lane); err != nil || lane != (OpticLane{Number: 1, TxPower: Known(0)}) {
		t.Fatalf("read back %+v, %v", lane, err)
	}
}
