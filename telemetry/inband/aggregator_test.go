package inband

import (
	"bytes"
	"encoding/json"
	"math"
	"net/netip"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"pgregory.net/rapid"
)

var sender = netip.MustParseAddr("10.1.0.1")

func testAggregator(t testing.TB, settings Settings) *Aggregator {
	t.Helper()
	settings.Sources = []string{"10.1.0.0/24"}
	a, err := NewAggregator(settings)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func wantJSON(t *testing.T, value any, want string) {
	t.Helper()
	if got, err := json.Marshal(value); err != nil || string(got) != want {
		t.Errorf("error %v\n got %s\nwant %s", err, got, want)
	}
}

func TestViewOfStackedReports(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := testAggregator(t, Settings{QueueUnitBytes: 80, LatencyUnitNS: 2, UtilisationFullScale: 1000})
		a.Add(sender, stackedReport(1, 7, measured{1, 10, 3, 1, 100, 200}, measured{2, 20, 3, 2, 0, 0}))
		a.Add(sender, stackedReport(4, 7, measured{1, 10, 3, 5, 50, 400}, measured{2, 20, 3, 2, 0, 0}))
		time.Sleep(1500 * time.Millisecond)
		v := a.View()
		wantJSON(t, v.Hops[0], `{"node_id":1,"egress-port":10,"queue":3,`+
			`"queue-bytes":{"last":4000,"mean":6000,"peak":8000,"samples":2,"age-s":1.5},`+
			`"latency-ns":{"last":10,"mean":6,"peak":10,"samples":2,"age-s":1.5},`+
			`"utilisation":{"last":0.4,"mean":0.3,"peak":0.4,"samples":2,"age-s":1.5},`+
			`"reports":2,"congested":0,"latency-percentiles-ns":{"p50":2,"p95":10,"p99":10},"age-s":1.5}`)
		wantJSON(t, v.Paths, `[{"nodes":[1,2],"packets":2,"latency-percentiles-ns":{"p50":6,"p95":14,"p99":14},"age-s":1.5}]`)
		wantJSON(t, v.QueuePairs, `[{"source":"10.10.1.1","destination":"10.10.2.2","queue-pair":7,"reports":2,"cnps":0,"ecn-marked":0,`+
			`"out-of-sequence-naks":0,"drops":0,"latency-percentiles-ns":{"p50":6,"p95":14,"p99":14},"age-s":1.5}]`)
		wantJSON(t, v.Senders, `[{"address":"10.1.0.1","node_id":2,"hardware-id":0,"version":"2.0","datagrams":2,"lost":2,"age-s":1.5}]`)

		var again View
		text, _ := json.Marshal(v)
		if err := json.Unmarshal(text, &again); err != nil || !reflect.DeepEqual(again, v) {
			t.Errorf("the view changed on its way through JSON: %v", err)
		}
		time.Sleep(forgetAfter)
		v = a.View()
		if len(v.Hops)+len(v.Paths)+len(v.QueuePairs) != 0 || v.Totals.Reports != 2 {
			t.Errorf("after a long silence: %+v", v)
		}
	})
}

func TestDropsAndCongestionSignals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := testAggregator(t, Settings{DropReasons: map[int]string{71: "queue full"}})
		drop := unhex("20000001 00000003 14ff02c0 40010000 00000000 00050006 03470000", ipHeader(0, 17), roceWrite)
		a.Add(sender, drop)
		a.Add(sender, drop)
		a.Add(sender, unhex("20000001 00000009 04ff00a0", ipHeader(0, 6), tcp, "10070000", twoHops))
		a.Add(sender, carried(ipHeader(0, 17), "0000 12b7 0028 0000 8100ffff 40000123 00000000"))
		a.Add(sender, carried("4503 0000 0001 0000 4011 0000 0a0a0101 0a0a0202 c001 12b7 0000 0000 1100ffff 00000123 00000001 60000001"))
		a.Add(sender, unhex("14000080 00000003 00000007 00001000", pfcFrame))
		v := a.View()
		wantJSON(t, v.Drops, `[{"node_id":3,"egress-port":6,"queue":3,"reason":71,"reason-name":"queue full","count":2,"age-s":0},`+
			`{"node_id":9,"count":1,"age-s":0}]`)
		wantJSON(t, v.QueuePairs, `[{"source":"10.10.1.1","destination":"10.10.2.2","queue-pair":291,"reports":4,"cnps":1,"ecn-marked":1,`+
			`"out-of-sequence-naks":1,"drops":2,"age-s":0}]`)
		wantJSON(t, v.Hops[len(v.Hops)-1], `{"node_id":3,"egress-port":6,"queue":3,"reports":2,"congested":2,"age-s":0}`)
		if want := (Totals{Datagrams: 6, Reports: 6, Drops: 3, CNPs: 1, PFCFrames: 1}); v.Totals != want || len(v.Paths) != 0 {
			t.Errorf("totals %+v, want %+v; paths %v", v.Totals, want, v.Paths)
		}
	})
}

func TestPostcardsAreJoinedInPathOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := testAggregator(t, Settings{})
		a.Add(sender, postcard(1, 62, measured{node: 4, latency: 3}))
		a.Add(sender, postcard(2, 63, measured{node: 102, latency: 8}))
		a.Add(sender, postcard(1, 64, measured{node: 7, latency: 1}))
		a.Add(sender, postcard(2, 64, measured{node: 7, latency: 1}))
		a.Add(sender, postcard(1, 63, measured{node: 101, latency: 2}))
		a.Add(sender, postcard(1, 63, measured{node: 101, latency: 2}))
		a.Add(sender, postcard(2, 62, measured{node: 4, latency: 3}))
		a.Add(sender, postcard(3, 64, measured{node: 7}))
		time.Sleep(time.Second)
		v := a.View()
		wantJSON(t, v.Paths, `[{"nodes":[7,102,4],"packets":1,"latency-percentiles-ns":{"p50":12,"p95":12,"p99":12},"age-s":1},`+
			`{"nodes":[7,101,4],"packets":1,"latency-percentiles-ns":{"p50":6,"p95":6,"p99":6},"age-s":1}]`)
		wantJSON(t, v.QueuePairs[0].Percentiles, `{"p50":6,"p95":12,"p99":12}`)
	})
}

func TestTooManyPostcardsAreSampledAsWholePaths(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := testAggregator(t, Settings{})
		const packets = 10000
		for psn := range packets {
			for node := range 3 {
				a.Add(sender, postcard(psn, 64-node, measured{node: node}))
				time.Sleep(10 * time.Microsecond)
			}
		}
		time.Sleep(time.Second)
		if paths := a.View().Paths; len(paths) != 1 || len(paths[0].Nodes) != 3 || paths[0].Packets >= packets {
			t.Errorf("paths %+v", paths)
		}
	})
}

func TestLoadsTakeTheWorstFreshQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := testAggregator(t, Settings{})
		a.Add(sender, postcard(1, 64, measured{1, 10, 0, 9000, 9000, 90}))
		a.Add(sender, postcard(2, 64, measured{1, 11, 3, 9000, 9000, 90}))
		a.Add(sender, postcard(3, 64, measured{1, 10, 3, 9000, 9000, 90}))
		time.Sleep(5 * time.Second)
		a.Add(sender, postcard(4, 64, measured{1, 10, 3, 700, 4000, 80}))
		time.Sleep(time.Second)
		a.Add(sender, postcard(5, 64, measured{1, 10, 4, 800, 10, 20}))
		loads := a.Loads(3 * time.Second)
		wantJSON(t, loads[Port{Node: 1, Egress: 10}], `{"queue-bytes":{"last":4000,"mean":4000,"peak":4000,"samples":1,"age-s":1},`+
			`"latency-ns":{"last":800,"mean":800,"peak":800,"samples":1,"age-s":0},`+
			`"utilisation":{"last":0.2,"mean":0.2,"peak":0.2,"samples":1,"age-s":0}}`)
		if len(loads) != 1 {
			t.Errorf("a stale port is among %v", loads)
		}
	})
}

func TestTheWorstSenderLostMost(t *testing.T) {
	if worst := (View{Senders: []SenderView{{}, {Lost: 9}, {Lost: 1}}}).Worst(1); worst.Senders[0].Lost != 9 {
		t.Errorf("got %+v", worst.Senders)
	}
}

func TestLostReports(t *testing.T) {
	const top = 1<<22 - 1
	for name, c := range map[string]struct {
		numbers []int
		lost    uint64
	}{
		"in order":           {[]int{5, 6, 7}, 0},
		"a gap":              {[]int{5, 6, 10}, 3},
		"reordered":          {[]int{5, 8, 6, 7}, 0},
		"duplicated":         {[]int{5, 8, 6, 6, 8, 4}, 1},
		"a gap at the wrap":  {[]int{top - 1, top, 1}, 1},
		"a restart":          {[]int{5000, 0, 1, 3}, 1},
		"a restart far away": {[]int{3_000_000, 0, 1}, 0},
	} {
		a := testAggregator(t, Settings{})
		for _, number := range c.numbers {
			a.Add(sender, postcard(number, 64, measured{node: 1}))
			a.Add(sender, postcard(77, 64, measured{node: 2}))
		}
		if v := a.View(); v.Totals.Lost != c.lost || v.Senders[0].Lost != c.lost {
			t.Errorf("%s: lost %d, want %d", name, v.Totals.Lost, c.lost)
		}
	}
}

func TestPercentilesMatchSortedSamples(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Uint32(), 1, 300).Draw(t, "values")
		var h histogram
		for _, value := range values {
			h.add(value, 0)
		}
		slices.Sort(values)
		p := h.percentiles()
		for percent, got := range map[int]uint32{50: p.P50, 95: p.P95, 99: p.P99} {
			if exact := float64(values[(len(values)*percent+99)/100-1]); math.Abs(float64(got)-exact) > exact/16 {
				t.Fatalf("P%d is %d, want %.0f", percent, got, exact)
			}
		}
	})
}

func TestPercentilesFollowTheRecentPast(t *testing.T) {
	var h histogram
	for i := range 200_000 { // enough to fill a bucket several times
		h.add(uint32(5+i%10/9*10), 0)
	}
	wantJSON(t, h.percentiles(), `{"p50":5,"p95":15,"p99":15}`)
	h.add(9, 16*halfLife)
	wantJSON(t, h.percentiles(), `{"p50":9,"p95":9,"p99":9}`)
}

func TestAFloodOfNewKeysCostsNoMemoryAndNoLiveEntry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		a, buffers := testAggregator(t, Settings{}), newBatch(nil)
		for n := range 20_000 {
			a.Add(sender, stackedReport(1, n, measured{node: n}, measured{node: n + 1}))
		}
		runtime.GC()
		runtime.ReadMemStats(&after)
		runtime.KeepAlive(buffers)
		if held := int64(after.HeapAlloc - before.HeapAlloc); held > 4<<20 {
			t.Errorf("%d bytes are held", held)
		}
		if v := a.View(); len(v.Hops) != hopSlots || v.Hops[0].Node != 0 || v.Totals.Untracked == 0 {
			t.Errorf("%d hops, the first of node %d; totals %+v", len(v.Hops), v.Hops[0].Node, v.Totals)
		}
		time.Sleep(idleAfter)
		a.Add(sender, postcard(1, 64, measured{node: 1 << 20, depth: 5}))
		if hops := a.View().Hops; hops[len(hops)-1].Node != 1<<20 || hops[len(hops)-1].Reports != 1 {
			t.Errorf("no idle entry gave way: %+v", hops[len(hops)-1])
		}
	})
}

func TestTableAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tested, lastSeen, now := newTable[uint64](4), map[uint64]time.Duration{}, time.Duration(0)
		for range 100 {
			key := rapid.Uint64Range(0, 3).Draw(t, "high")<<8 | rapid.Uint64Range(14, 17).Draw(t, "low") // crowded around the wrap
			now += time.Duration(rapid.IntRange(0, 4).Draw(t, "seconds")) * time.Second
			seen, known := lastSeen[key]
			live := known && now-seen < idleAfter
			value, fresh := tested.touch(key, now)
			if live && fresh || !fresh && *value != key || fresh && value != nil && *value != 0 {
				t.Fatalf("key %d, live %t: got %v, fresh %t", key, live, value, fresh)
			}
			if value != nil {
				*value, lastSeen[key] = key, now
			}
		}
	})
}

func TestMetrics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := testAggregator(t, Settings{})
		for _, v := range allVectors() {
			a.Add(sender, v.datagram)
		}
		a.Add(sender, stackedReport(1, 7, measured{11, 10, 3, 5, 100, 25}, measured{12, 20, 3, 2, 0, 0}))
		scrape := func() string {
			var text bytes.Buffer
			if err := a.WriteMetrics(&text); err != nil {
				t.Fatal(err)
			}
			if problems, err := promlint.New(bytes.NewReader(text.Bytes())).Lint(); err != nil || len(problems) > 0 {
				t.Errorf("lint: %v, %v", problems, err)
			}
			return text.String()
		}
		text := scrape()
		for _, line := range []string{
			`ucentral_int_hop_queue_bytes{node="11",egress_port="10",queue="3"} 100`,
			`ucentral_int_hop_utilisation_ratio{node="11",egress_port="10",queue="3"} 0.25`,
			`ucentral_int_path_latency_seconds{path="11-12",percentile="99"} 0.000000007`,
			`ucentral_int_hop_drops_total{node="3",egress_port="6",queue="3",reason="71"} 2`,
		} {
			if !strings.Contains(text, line+"\n") {
				t.Errorf("no line %s", line)
			}
		}
		time.Sleep(2 * time.Minute)
		text = scrape()
		if strings.Contains(text, "hop_queue_bytes") || !strings.Contains(text, `hop_age_seconds{node="99"} 120`) {
			t.Errorf("after two silent minutes:\n%s", text)
		}
	})
}
