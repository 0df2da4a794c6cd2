package roce

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

func TestDefaults(t *testing.T) {
	f := newFixture(32, 400000)
	r := f.accept(t, `[{"select-ports":["2"]}]`)
	r.wantRows(t, map[string]string{
		"PORT_QOS_MAP|Ethernet1": "dscp_to_tc_map=roce_dscp pfc_enable=3,4 pfc_to_queue_map=roce_pfc_queue pfcwd_sw_enable=3,4 " +
			"tc_to_pg_map=roce_tc_pg_34 tc_to_queue_map=roce_tc_queue",
		"TC_TO_PRIORITY_GROUP_MAP|roce_tc_pg_34": "0=0 1=0 2=0 3=3 4=4 5=0 6=0 7=0",
		"TC_TO_QUEUE_MAP|roce_tc_queue":          "0=0 1=1 2=2 3=3 4=4 5=5 6=6 7=7",
		"BUFFER_PG|Ethernet1|3-4":                "profile=roce_p2_400g_pgo",
		"BUFFER_PROFILE|roce_p2_400g_pgo":        "dynamic_th=0 pool=ingress_lossless_pool size=2000 xoff=300000 xon=2000 xon_offset=3000",
		"QUEUE|Ethernet1|0":                      "scheduler=roce_lossy",
		"QUEUE|Ethernet1|4":                      "scheduler=roce_lossless wred_profile=roce_p2_400g_ecn",
		"QUEUE|Ethernet1|6":                      "scheduler=roce_strict",
		"QUEUE|Ethernet1|7":                      "scheduler=roce_strict",
		"SCHEDULER|roce_strict":                  "type=STRICT",
		"PFC_WD|Ethernet1":                       "action=drop detection_time=200 restoration_time=200",
		"PFC_WD|GLOBAL":                          "POLL_INTERVAL=200",
		"FLEX_COUNTER_TABLE|PFCWD":               "FLEX_COUNTER_STATUS=enable",
		"FLEX_COUNTER_TABLE|WRED_ECN_QUEUE":      "",
	})
	if dscp := r.db["DSCP_TO_TC_MAP|roce_dscp"]; len(dscp) != 64 || dscp["26"] != "3" || dscp["48"] != "6" {
		t.Errorf("DSCP map: %v", dscp)
	}
	if cables := r.db["CABLE_LENGTH|AZURE"]; cables["Ethernet1"] != "0m" || cables["Ethernet0"] != "5m" {
		t.Errorf("cable lengths: %v", cables)
	}
	if len(r.problems) != 1 || r.count(jsondoc.Warning, "WRED_ECN_QUEUE") != 1 {
		t.Errorf("an image without models should give one warning: %v", r.problems)
	}
	for _, key := range changed(f.db, r.db) {
		if port := configdb.Part(key, 1); strings.HasPrefix(port, "Ethernet") && port != "Ethernet1" {
			t.Errorf("%s was touched", key)
		}
	}
	var stored Summary
	if text, _ := json.Marshal(r.Summary); json.Unmarshal(text, &stored) != nil || !reflect.DeepEqual(stored, r.Summary) {
		t.Errorf("the summary does not survive storage: %s", text)
	}
}

func TestNothingAskedNothingWritten(t *testing.T) {
	for _, text := range []string{`null`, `[]`} {
		if r := (&fixture{}).try(t, text); r.rules != nil || r.problems != nil || r.Hash != "" {
			t.Errorf("%s gave %+v", text, r)
		}
	}
}

func TestDynamicModel(t *testing.T) {
	f := newFixture(32, 400000)
	f.db[configdb.Metadata]["buffer_model"] = "dynamic"
	f.db["BUFFER_POOL|ingress_lossless_pool"] = configdb.Fields{"mode": "dynamic"}
	f.db["BUFFER_POOL|egress_lossless_pool"] = configdb.Fields{"size": "60000000"}
	f.db["DEFAULT_LOSSLESS_BUFFER_PARAMETER|AZURE"] = configdb.Fields{"default_dynamic_th": "-2"}
	r := f.accept(t, `[{"select-ports":"1","cable-length":"2.5m"}]`)
	r.wantRows(t, map[string]string{
		"BUFFER_PG|Ethernet0|3-4":         "profile=roce_p1_400g_pgd",
		"BUFFER_PROFILE|roce_p1_400g_pgd": "dynamic_th=-2 headroom_type=dynamic pool=ingress_lossless_pool size=0 xoff=0 xon=0",
	})
	if got := r.db["CABLE_LENGTH|AZURE"]["Ethernet0"]; got != "3m" || r.Budget.Shared != 60000000-r.Budget.committed() || r.Groups[0].XoffSource != sourceBuffermgrd {
		t.Errorf("cable %s, summary %+v", got, r.Summary)
	}
}

func TestStaticPool(t *testing.T) {
	f := newFixture(4, 100000)
	f.pool()["mode"], f.image.HeadroomTable = "static", "100000 5m 3584 78400 98688 82880"
	r := f.accept(t, `[{"select-ports":"*","pfc":{"dynamic-th":1}}]`)
	r.wantRows(t, map[string]string{"BUFFER_PROFILE|roce_p1_100g_pgs": "pool=ingress_lossless_pool size=3584 static_th=82880 xoff=98688 xon=78400"})
	if r.count(jsondoc.Unsupported, "dynamic-th") != 1 || r.Groups[0].MaxTh > 82880 {
		t.Errorf("%+v %v", r.Groups, r.problems)
	}
}

func TestTuningTouchesLittle(t *testing.T) {
	const document = `[{"select-ports":"1-4"},{"select-ports":"5-8"%s}]`
	const wred, profile = "WRED_PROFILE|roce_p5_400g_ecn", "BUFFER_PROFILE|roce_p5_400g_pgo"
	f := newFixture(32, 400000)
	before := f.accept(t, fmt.Sprintf(document, ""))
	for tuning, want := range map[string][]string{
		`"ecn":{"min-th":200000}`:   {wred},
		`"ecn":{"max-th":2000000}`:  {wred},
		`"ecn":{"probability":50}`:  {wred},
		`"traffic-model":"latency"`: {wred},
		`"pfc":{"dynamic-th":-1}`:   {profile},
		`"cable-length":"100m"`:     {profile, wred},
	} {
		after := f.accept(t, fmt.Sprintf(document, ","+tuning))
		if got := changed(before.db, after.db); !slices.Equal(got, want) {
			t.Errorf("%s changed %v, want %v", tuning, got, want)
		}
		if after.Hash == before.Hash {
			t.Errorf("%s left the hash as it was", tuning)
		}
	}
}

func TestOtherEntriesRenameNothing(t *testing.T) {
	f := newFixture(32, 400000)
	const a, b = `{"select-ports":"9-12","dscp-map":{"26":4}}`, `{"select-ports":"1-4","dscp-map":{"10":3}}`
	alone, ab, ba := f.accept(t, "["+a+"]"), f.accept(t, "["+a+","+b+"]"), f.accept(t, "["+b+","+a+"]")
	if got := changed(ab.db, ba.db); len(got) > 0 || ab.Hash != ba.Hash {
		t.Errorf("reordering changed %v", got)
	}
	for _, key := range changed(f.db, alone.db) {
		if key != "CABLE_LENGTH|AZURE" && !maps.Equal(alone.db[key], ab.db[key]) {
			t.Errorf("another entry changed %s", key)
		}
	}
}

func TestSpeedChangeAndBreakoutLeaveOtherPortsAlone(t *testing.T) {
	const document = `[{"select-ports":["1-8"]}]`
	f := newFixture(32, 400000)
	f.cages = configdb.NewPorts(f.db, nil).Cages
	want := map[string]string{"BUFFER_PG|Ethernet1|3-4": "profile=roce_p1_400g_pgo"}

	f.db["PORT|Ethernet0"]["speed"] = "100000"
	r := f.accept(t, document)
	r.wantRows(t, want)
	if got := r.follow("BUFFER_PG|Ethernet0|3-4", "profile", "BUFFER_PROFILE")["xoff"]; got != "100000" {
		t.Errorf("xoff at the new speed is %s", got)
	}

	delete(f.db, "PORT|Ethernet0")
	f.accept(t, document).wantRows(t, want)
	if r := f.accept(t, `[{"select-ports":"1"}]`); r.rules != nil {
		t.Errorf("an empty cage gave %v", r.rules)
	}
}

func TestNames(t *testing.T) {
	f := newFixture(512, 1600000)
	f.db["PORT|Ethernet511"]["index"] = "510"
	f.db["WRED_PROFILE|roce_p511_2_1600g_ecn"] = configdb.Fields{"ecn": "ecn_none"}
	r := f.accept(t, `[{"select-ports":"Ethernet510"},{"select-ports":"Ethernet511"}]`)
	r.wantRows(t, map[string]string{
		"WRED_PROFILE|roce_p511_2_1600g_ecn": "ecn=ecn_none",
		"QUEUE|Ethernet511|3":                "scheduler=roce_lossless wred_profile=roce_p511_2_1600g_ecn-2",
		"QUEUE|Ethernet510|3":                "scheduler=roce_lossless wred_profile=roce_p511_1600g_ecn",
	})
	name32 := regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,31}$`)
	for _, key := range changed(f.db, r.db) {
		if !name32.MatchString(configdb.Part(key, 1)) {
			t.Errorf("%s is not a valid name", key)
		}
	}

	// orchagent would keep the old xon_offset of a profile that merely lost the field.
	f = newFixture(4, 100000)
	f.image.HeadroomTable = "100000 5m 1 1 90000 0 7\n100000 40m 1 1 99000 0"
	short, long := f.accept(t, `[{"select-ports":"1"}]`), f.accept(t, `[{"select-ports":"1","cable-length":40}]`)
	if key := "BUFFER_PG|Ethernet0|3-4"; maps.Equal(short.db[key], long.db[key]) {
		t.Errorf("profiles with and without xon_offset are both %v", short.db[key])
	}
}

func TestHashIgnoresWording(t *testing.T) {
	want := newFixture(8, 400000).accept(t, `[{"select-ports":"1-8"}]`).Hash
	if !regexp.MustCompile(`^[0-9a-f]{8}$`).MatchString(want) {
		t.Errorf("hash %q", want)
	}
	renamed := newFixture(0, 0)
	renamed.db["DSCP_TO_TC_MAP|roce_dscp"] = configdb.Fields{"0": "0"}
	for i := range 8 {
		renamed.db[fmt.Sprint("PORT|Ethernet", 8*i)] = configdb.Fields{"index": fmt.Sprint(i + 1), "speed": "400000"}
		renamed.db["CABLE_LENGTH|AZURE"][fmt.Sprint("Ethernet", 8*i)] = "5m"
	}
	for _, text := range []string{
		`[{"select-ports":"*","cable-length":5}]`,
		`[{"select-ports":["5-8"],"cable-length":" 5 M"},{"select-ports":[1,2,"3-4"],"cable-length":"4.5 metres"}]`,
		`[{"select-ports":"*","incast-level":"LOW","lossless-queues":[4,3],"dscp-map":{"24 - 31":3},"ecn":{"probability":10},"pfc":{"dynamic-th":0,"watchdog":true}}]`,
	} {
		if got := renamed.accept(t, text).Hash; got != want {
			t.Errorf("%s has the hash %s, want %s", text, got, want)
		}
	}
	for _, odd := range []string{`"dscp-map":{"0":1}`, `"pfc":{"watchdog":false}`, `"ecn":{"enabled":false}`, `"lossless-queues":3`} {
		if renamed.accept(t, `[{"select-ports":"1-7"},{"select-ports":"8",`+odd+`}]`).Hash == want {
			t.Errorf("%s on one port does not stand out", odd)
		}
	}
}

func TestWatchdog(t *testing.T) {
	for name, c := range map[string]struct {
		ports            int
		rows             configdb.DB
		given, own, poll string
	}{
		"by port count":       {512, nil, `true`, "action=drop detection_time=3200 restoration_time=3200", "POLL_INTERVAL=1000"},
		"tuned":               {64, nil, `{"action":"alert","detection-time-ms":150}`, "action=alert detection_time=150 restoration_time=400", "POLL_INTERVAL=150"},
		"slower own interval": {8, configdb.DB{watchdogGlobal: {"POLL_INTERVAL": "600"}}, `{}`, "action=drop detection_time=600 restoration_time=600", "POLL_INTERVAL=600"},
		"faster own interval": {64, configdb.DB{watchdogGlobal: {"POLL_INTERVAL": "100"}}, `null`, "action=drop detection_time=400 restoration_time=400", "POLL_INTERVAL=100"},
		"another port's row":  {64, configdb.DB{"PFC_WD|Ethernet9": {"detection_time": "300", "restoration_time": "250"}}, `true`, "action=drop detection_time=400 restoration_time=400", "POLL_INTERVAL=250"},
		"off":                 {8, configdb.DB{"PFC_WD|Ethernet0": {"detection_time": "300"}}, `false`, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(c.ports, 400000)
			maps.Copy(f.db, c.rows)
			f.accept(t, `[{"select-ports":"1","pfc":{"watchdog":`+c.given+`}}]`).wantRows(t, map[string]string{"PFC_WD|Ethernet0": c.own, watchdogGlobal: c.poll})
		})
	}
}

func TestEachCauseIsOneProblem(t *testing.T) {
	f := newFixture(32, 400000)
	for member, want := range map[string]string{
		`"cable_length":"5m"`:                         `roce[0].cable_length: unknown key; did you mean "cable-length"`,
		`"cable-length":"0m"`:                         `roce[0].cable-length: found "0m"`,
		`"cable-length":"2,5m"`:                       `roce[0].cable-length: found "2,5m"`,
		`"cable-length":"1.000m"`:                     `roce[0].cable-length: found "1.000m"`,
		`"cable-length":"10ft"`:                       `roce[0].cable-length: found "10ft"`,
		`"cable-length":"120km"`:                      `roce[0].cable-length: 400G over 120000m needs`,
		`"incast-level":"huge"`:                       `low, medium, high`,
		`"ecn":true`:                                  `roce[0].ecn: found true`,
		`"ecn":{"min-th":300000,"max-th":200000}`:     `roce[0].ecn.max-th: found 200000`,
		`"ecn":{"max-th":2147483648}`:                 `to 2147483647`,
		`"ecn":{"max-th":10000}`:                      `set min-th too`,
		`"ecn":{"min-th":50000000}`:                   `set max-th too`,
		`"ecn":{"min-th":400}`:                        `at least 18200 bytes`,
		`"ecn":{"probability":0}`:                     `from 1 to 100`,
		`"pfc":{"dynamic-th":8}`:                      `from -8 to 7`,
		`"pfc":{"watchdog":"on"}`:                     `true, false or an object`,
		`"pfc":{"watchdog":{"detection-time-ms":50}}`: `from 100 to 5000`,
		`"lossless-queues":[2,3,4]`:                   `at most two`,
		`"lossless-queues":[6]`:                       `from 1 to 5`,
		`"dscp-map":{"64":3}`:                         `roce[0].dscp-map.64`,
		`"dscp-map":{"24-31":3,"26":4}`:               `DSCP 26 is given both`,
		`"ecn":{}},{"select-ports":["9-20","21-32"]`:  `roce[1].select-ports: Ethernet8, Ethernet9, Ethernet10 and 21 more: also selected by third-party.fabric.roce[0]`,
		`"ecn":{}},{"cable-length":"5m"`:              `roce[1].select-ports: is required`,
	} {
		r := f.try(t, `[{"select-ports":"*",`+member+`}]`)
		if len(r.of(jsondoc.Invalid)) != 1 || r.count(jsondoc.Invalid, want) != 1 {
			t.Errorf("%s gave %q, want %q", member, r.of(jsondoc.Invalid), want)
		}
	}
	if r := f.try(t, `[7,{"select-ports":"99","cable-length":"x","ecn":{"probability":101}}]`); len(r.of(jsondoc.Invalid)) != 4 {
		t.Errorf("want all four errors at once, got %q", r.of(jsondoc.Invalid))
	}
}

func TestBudget(t *testing.T) {
	const own = "400000 5m 1300000 20000 1280000 0"
	for name, c := range map[string]struct {
		prepare  func(*fixture)
		member   string
		severity jsondoc.Severity
		want     string
	}{
		"no pool":   {func(f *fixture) { delete(f.db, "BUFFER_POOL|ingress_lossless_pool") }, ``, jsondoc.Invalid, "has no buffer pools"},
		"no size":   {func(f *fixture) { delete(f.pool(), "size") }, ``, jsondoc.Invalid, "no shared buffer"},
		"no speed":  {func(f *fixture) { delete(f.db["PORT|Ethernet3"], "speed") }, ``, jsondoc.Invalid, "Ethernet3: the speed is not known"},
		"too much":  {func(f *fixture) { f.image.HeadroomTable = own; delete(f.pool(), "xoff") }, ``, jsondoc.Invalid, "83200000 of 80000000 bytes"},
		"tiny pool": {func(f *fixture) { f.pool()["size"] = "20500000" }, ``, jsondoc.Invalid, "below two frames"},
		"port's limit": {func(f *fixture) {
			f.state = configdb.DB{"BUFFER_MAX_PARAM_TABLE|Ethernet1": {"max_headroom_size": "3000"}}
		}, ``, jsondoc.Invalid, "Ethernet1: 400G over 5m reserves 4000"},
		"small shared": {func(f *fixture) { f.pool()["xoff"] = "2000000" }, `,"incast-level":"high"`, jsondoc.Invalid, "10 × 300000"},
		"little room": {func(f *fixture) {
			f.image.HeadroomTable, f.state = own, configdb.DB{"BUFFER_MAX_PARAM_TABLE|global": {"mmu_size": "100000000"}}
			delete(f.pool(), "xoff")
		}, ``, jsondoc.Invalid, "pass the 20000000 bytes"},
		"over the cap": {func(*fixture) {}, `,"ecn":{"max-th":40000000}`, jsondoc.Warning, "above the 30000000 bytes"},
		"no table":     {func(f *fixture) { f.image.HeadroomTable = "" }, ``, jsondoc.Warning, "unverified"},
		"odd row":      {func(f *fixture) { f.image.HeadroomTable += "400000 40m x\n" }, ``, jsondoc.Warning, "on line 6"},
		"all lossy":    {func(*fixture) {}, `,"dscp-map":{"0-63":0}`, jsondoc.Invalid, "all traffic would be lossy"},
	} {
		f := newFixture(32, 400000)
		c.prepare(f)
		r := f.try(t, `[{"select-ports":"*"`+c.member+`}]`)
		if r.count(c.severity, c.want) != 1 || (c.severity == jsondoc.Warning && r.of(jsondoc.Invalid) != nil) {
			t.Errorf("%s: want one %s problem with %q, got %v", name, c.severity, c.want, r.problems)
		}
	}
	got := newFixture(32, 400000).accept(t, `[{"select-ports":"1-8"}]`).Budget
	want := Budget{Memory: 80000000, Shared: 60000000, SharedHeadroom: 20000000, PriorityGroups: 16, Headroom: 16 * 300000, Reserved: 16 * 2000, ReservedElsewhere: 48 * 1000}
	if got != want {
		t.Errorf("budget %+v, want %+v", got, want)
	}
}

// BenchmarkTranslate also reports its time as a multiple of one copy of the database's map.
func BenchmarkTranslate(b *testing.B) {
	for _, ports := range []int{64, 512} {
		b.Run(fmt.Sprint(ports), func(b *testing.B) {
			f := newFixture(ports, 100000)
			fabric, err := jsondoc.Parse(fmt.Appendf(nil, `{"roce":[{"select-ports":"1-32","cable-length":"40m"},{"select-ports":"33-%d"}]}`, ports), &jsondoc.Report{})
			if err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for range b.N {
				b.StopTimer()
				facts := &configdb.Facts{DB: f.db, Image: f.image, Ports: configdb.NewPorts(f.db, nil)}
				b.StartTimer()
				Translate(fabric, facts)
			}
			translating := b.Elapsed()
			b.StopTimer()
			start := time.Now()
			for range b.N {
				maps.Copy(make(configdb.DB, len(f.db)), f.db)
			}
			b.ReportMetric(float64(translating)/float64(time.Since(start)), "copies")
		})
	}
}
