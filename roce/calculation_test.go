package roce

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"ucentral-agent/configdb"
)

func TestWorkedExamples(t *testing.T) {
	for _, c := range []struct {
		gbps, metres  int
		incast, model string
		shared, ports int
		wire, xoff    int64
		dynamicTh     int
		minTh, maxTh  int64
		// These stay in force for a document that an earlier version took.
		earlyMin, earlyMax int64
	}{
		{100, 5, "low", "balance", 31090432, 32, 44868, 135168, 0, 942080, 4194304, 102400, 409600},
		{100, 300, "high", "throughput", 31090432, 32, 82115, 246784, -3, 777216, 1726464, 502784, 1726464},
		{400, 5, "low", "latency", 39193724, 32, 79466, 238592, 0, 204800, 819200, 204800, 819200},
		{400, 5, "low", "throughput", 39193724, 32, 79466, 238592, 0, 1186816, 13122560, 819200, 3276800},
		{400, 100, "medium", "balance", 39193724, 32, 127446, 382976, -1, 1152000, 7838720, 601088, 2404352},
		{800, 40, "low", "balance", 87052702, 64, 175265, 526336, 0, 1338368, 15385600, 961536, 3846144},
		{800, 300, "high", "throughput", 87052702, 64, 437891, 1313792, -3, 1208320, 4835328, 1208320, 4833280},
	} {
		f := newFixture(c.ports, c.gbps*1000)
		f.image.HeadroomTable, f.pool()["size"] = "", fmt.Sprint(c.shared+20000000)
		f.earlyMarking = true // which a push does not heed
		document := fmt.Sprintf(`[{"select-ports":"*","cable-length":%d,"incast-level":%q,"traffic-model":%q}]`, c.metres, c.incast, c.model)
		r := f.accept(t, document)
		g, wire := r.Groups[0], link{int64(c.gbps) * 1000, int64(c.metres), 9100}.wireBytes()
		if wire != c.wire || g.Xoff != c.xoff || g.DynamicTh != c.dynamicTh || g.MinTh != c.minTh || g.MaxTh != c.maxTh {
			t.Errorf("want %+v, got W %d and %+v", c, wire, g)
		}
		wred := r.follow("QUEUE|Ethernet0|3", "wred_profile", "WRED_PROFILE")
		probability := map[string]string{"latency": "20", "balance": "10", "throughput": "5"}[c.model]
		if len(wred) != 13 || wred["red_min_threshold"] != itoa(c.minTh) || wred["green_max_threshold"] != itoa(c.maxTh) || wred["yellow_drop_probability"] != probability {
			t.Errorf("want %+v, got %v", c, wred)
		}
		f.cages = configdb.NewPorts(f.db, nil).Cages
		if running := f.accept(t, document).Groups[0]; running.MinTh != c.earlyMin || running.MaxTh != c.earlyMax {
			t.Errorf("want %+v, got %+v for the running document", c, running)
		}
	}
}

func TestOneGivenThresholdMovesTheOther(t *testing.T) {
	for given, want := range map[string][2]int64{
		`"min-th":409600`:  {409600, 1638400},
		`"max-th":409600`:  {204800, 409600},
		`"max-th":20000`:   {18432, 20000},
		`"max-th":9000000`: {1048576, 9000000},
	} {
		g := newFixture(32, 100000).accept(t, `[{"select-ports":"*","ecn":{`+given+`}}]`).Groups[0]
		if got := [2]int64{g.MinTh, g.MaxTh}; got != want {
			t.Errorf("%s gives %v, want %v", given, got, want)
		}
	}
}

func TestHeadroomRules(t *testing.T) {
	table := parseTable(`
		100000 10m  120000 20000 100000 0
		100000 110m 220000 20000 200000 0
		200000 10m  2000   2000  300000 0
		200000 110m 2000   2000  100000 0
		400000 10m  36000  18000 18000  0
		50000  10m  51000  18000 50000  0`)
	for name, c := range map[string]struct {
		speed, metres int64
		shared        bool
		xoff, size    int64
		source        string
	}{
		"exact":                     {100000, 110, false, 200000, 220000, sourceTable},
		"below the first row":       {100000, 1, false, 100000, 120000, sourceTable},
		"between":                   {100000, 60, false, 150528, 170528, sourceInterpolated},
		"beyond":                    {100000, 902, false, 500736, 520736, sourceExtrapolated},
		"falling":                   {200000, 60, true, 200704, 2000, sourceInterpolated},
		"placeholder":               {400000, 5, false, 79466, 97466, sourceRaised},
		"size without xon":          {50000, 802, false, 200704, 201704, sourceExtrapolated},
		"no speed":                  {800000, 40, false, 526336, 544768, sourceFormula},
		"no speed, shared headroom": {800000, 40, true, 526336, 18432, sourceFormula},
	} {
		if h := headroomFor(link{c.speed, c.metres, 9100}, table, c.shared); h.xoff != c.xoff || h.size != c.size || h.source != c.source {
			t.Errorf("%s: got %+v, want %+v", name, h, c)
		}
	}
}

func TestThresholdsOutsideTheModelsRange(t *testing.T) {
	for threshold, want := range map[string]int{"82880": 0, "-12": -8, "-2": -2, "": 0} {
		f := newFixture(4, 100000)
		f.image.HeadroomTable = "100000 5m 1 1 90000 " + threshold
		if got := f.accept(t, `[{"select-ports":"*"}]`).Groups[0].DynamicTh; got != want {
			t.Errorf("a table's threshold of %q gives %d, want %d", threshold, got, want)
		}
	}
}

func TestTablesAsWritten(t *testing.T) {
	want := []tableRow{{0, 100000, 5, 1, 2, 3, -4, 5}, {0, 100000, 40, 6, 7, 8, 0, -1}}
	const clean = "100000 5m 1 2 3 -4 5\n100000 40m 6 7 8 0\n"
	for name, text := range map[string]string{
		"no header":     clean,
		"tabs and CRLF": strings.NewReplacer(" ", "\t", "\n", "\r\n").Replace(clean),
		"commas":        "# speed, cable, size, xon, xoff, threshold\n" + strings.ReplaceAll(clean, " ", ", "),
		"mark and case": "\ufeff" + strings.ToUpper(clean),
		"comments":      "# xoff and xon by speed, cable and size\n\n  # 100000 1m 9 9 9 0\n" + strings.ReplaceAll(clean, "\n", " # tested\n"),
		"another order": "#cable speed xoff xon size threshold xon_offset\n5m 100000 3 2 1 -4 5\n40m 100000 8 7 6 0",
		"bare header":   "Speed Cable Size Xon Xoff Threshold\n" + clean,
		"the last wins": "100000 40m 9 9 9 9 9\n" + clean,
	} {
		table := parseTable(text)
		for i := range table.bySpeed[100000] {
			table.bySpeed[100000][i].line = 0
		}
		if !reflect.DeepEqual(table, headroomTable{bySpeed: map[int64][]tableRow{100000: want}}) {
			t.Errorf("%s: %+v", name, table)
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add(testTable, uint32(100))
	f.Add("# xoff speed cable size xon\r\n68719476736,100000,1200000m,0,0\n0 100000 1 0 0", uint32(119999))
	f.Fuzz(func(t *testing.T, text string, metres uint32) {
		table := parseTable(text)
		for speed, rows := range table.bySpeed {
			for i := 1; i < len(rows); i++ {
				if rows[i-1].metres >= rows[i].metres {
					t.Fatalf("rows out of order: %+v", rows)
				}
			}
			l := link{min(speed, maxSpeed), 1 + int64(metres%maxCableMetres), 9100}
			if h := headroomFor(l, table, metres%2 == 0); 2*h.xoff < l.wireBytes() || h.size < 0 || h.xon < 0 {
				t.Fatalf("%+v gives %+v", l, h)
			}
		}
	})
}
