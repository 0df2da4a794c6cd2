package roce

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/testenv"
)

// The expected figures come from a list that was drawn up from the tables without this package's parser.
func TestXoffIsTheVendors(t *testing.T) {
	records, err := csv.NewReader(bytes.NewReader(testenv.ReadFile(t, testenv.Reference(t, "data/sonic/headroom_ratios.csv")))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	rows, raised := map[string]int{}, 0
	for _, record := range records[1:] {
		platform, gbps, metres, want, wire := record[0], number(record[1]), record[2], number(record[3]), number(record[4])
		f := newFixture(4, int(gbps*1000))
		f.image.HeadroomTable = platformTable(t, platform)
		r := f.accept(t, `[{"select-ports":"*","cable-length":"`+metres+`m"}]`)
		warnings := 0
		if 2*want < wire {
			want, warnings = wire, 1
			raised++
		}
		got := r.follow("BUFFER_PG|Ethernet0|3-4", "profile", "BUFFER_PROFILE")["xoff"]
		if got != itoa(want) || r.count(jsondoc.Warning, "pg_profile_lookup.ini") != warnings {
			t.Errorf("%s %dG %sm: xoff %s, want %d; %v", platform, gbps, metres, got, want, r.problems)
		}
		rows[platform]++
	}
	for platform, want := range rows {
		got := 0
		for _, parsed := range parseTable(platformTable(t, platform)).bySpeed {
			got += len(parsed)
		}
		if got != want {
			t.Errorf("%s: read %d rows, want %d", platform, got, want)
		}
	}
	if len(rows) != 10 || raised != 5 {
		t.Errorf("%d platforms and %d raised rows, want 10 and 5", len(rows), raised)
	}
}

func TestRenderedConfigurationsAreValidYANG(t *testing.T) {
	model := stockModel(t)
	documents := map[string]string{
		"leaf":  string(testenv.ReadFile(t, testenv.Repo("examples/leaf-1.json"))),
		"spine": string(testenv.ReadFile(t, testenv.Repo("examples/spine-1.json"))),
		"overrides": `[{"select-ports":"1-4","lossless-queues":[2,5],"dscp-map":{"26":2},"pfc":{"watchdog":{"detection-time-ms":100}}},
			{"select-ports":"5-8","lossless-queues":[3],"ecn":{"enabled":false},"pfc":{"watchdog":false}},{"select-ports":"9-32"}]`,
	}
	for platform, buffers := range map[string]string{
		"arista-7050cx3-32x100g": "traditional", "dell-z9332f-32x400g": "traditional",
		"marvell-tl10-64x800g": "traditional", "nvidia-sn5600-64x800g": "dynamic",
	} {
		db, err := configdb.ParseJSON(testenv.ReadFile(t, testenv.Reference(t, fmt.Sprintf("data/sonic/configs/rendered-%s-%s.json", platform, buffers))))
		if err != nil {
			t.Fatal(err)
		}
		for name, document := range documents {
			t.Run(platform+"/"+name, func(t *testing.T) {
				t.Parallel()
				f := fixture{db: db, image: configdb.Image{Model: model, HeadroomTable: platformTable(t, platform)}}
				r := f.accept(t, document)
				if len(r.problems) != r.count(jsondoc.Warning, "stays lossless, but on priority") {
					t.Errorf("problems: %v", r.problems)
				}
				if len(r.db.Keys("PFC_WD")) < 29 || !r.db.Has("FLEX_COUNTER_TABLE|WRED_ECN_QUEUE") {
					t.Error("the watchdog or the ECN counters are missing")
				}
				testenv.CheckYANG(t, testenv.Models(t, false), r.db.JSON())
			})
		}
	}
}

// docs/roce.md quotes these, as what real buffers leave of the default.
func TestThresholdsOnVendorsBuffers(t *testing.T) {
	for _, c := range []struct {
		platform, buffers, incast string
		minTh, maxTh              int64
	}{
		{"arista-7050cx3-32x100g", "traditional", "low", 887808, 4194304},
		{"arista-7050cx3-32x100g", "traditional", "medium", 863232, 4194304},
		{"arista-7050cx3-32x100g", "traditional", "high", 739328, 1726464},
		{"dell-z9332f-32x400g", "traditional", "low", 1031168, 7692288},
		{"dell-z9332f-32x400g", "traditional", "medium", 1031168, 5598208},
		{"dell-z9332f-32x400g", "traditional", "high", 932864, 2177024},
		{"marvell-tl10-64x800g", "traditional", "low", 1338368, 15385600},
		{"marvell-tl10-64x800g", "traditional", "medium", 1318912, 15385600},
		{"marvell-tl10-64x800g", "traditional", "high", 1208320, 4835328},
		{"nvidia-sn5600-64x800g", "dynamic", "low", 956416, 15385600},
		{"nvidia-sn5600-64x800g", "dynamic", "medium", 942080, 12630016},
		{"nvidia-sn5600-64x800g", "dynamic", "high", 864256, 3508224},
	} {
		db, err := configdb.ParseJSON(testenv.ReadFile(t, testenv.Reference(t, fmt.Sprintf("data/sonic/configs/rendered-%s-%s.json", c.platform, c.buffers))))
		if err != nil {
			t.Fatal(err)
		}
		f := fixture{db: db, image: configdb.Image{HeadroomTable: platformTable(t, c.platform)}}
		g := f.accept(t, `[{"select-ports":"1-32","cable-length":"40m","incast-level":"`+c.incast+`"}]`).Groups[0]
		if g.MinTh != c.minTh || g.MaxTh != c.maxTh {
			t.Errorf("want %+v, got %d and %d", c, g.MinTh, g.MaxTh)
		}
	}
}

func TestConfigurationsOfRealSwitches(t *testing.T) {
	for _, name := range []string{"upstream-s6000-traditional.json", "upstream-msn4700-dynamic-raw.json"} {
		db, err := configdb.ParseJSON(testenv.ReadFile(t, testenv.Reference(t, "data/sonic/configs", name)))
		if err != nil {
			t.Fatal(err)
		}
		r := (&fixture{db: db}).accept(t, `[{"select-ports":"*","cable-length":"5m"}]`)
		for _, port := range configdb.NewPorts(db, nil).All {
			if profile := r.db["BUFFER_PG|"+port.Name+"|3-4"]["profile"]; !strings.HasPrefix(profile, namePrefix) || !r.db.Has("BUFFER_PROFILE|"+profile) {
				t.Errorf("%s: %s is bound to %q", name, port.Name, profile)
			}
		}
	}
}
