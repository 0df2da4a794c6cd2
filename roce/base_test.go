package roce

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// factoryFixture has two ports and nothing else. Its templates have the habits that vendors' have.
func factoryFixture() *fixture {
	f := newFixture(2, 100000)
	maps.DeleteFunc(f.db, func(key string, _ configdb.Fields) bool { return configdb.IsQoS(configdb.Table(key)) })
	f.image.Templates = func(configdb.DB) (configdb.DB, error) {
		return configdb.DB{
			losslessPoolKey:                             {"size": "80000000", "xoff": "20000000", "mode": "dynamic", "type": "ingress"},
			"BUFFER_PROFILE|ingress_lossy_profile":      {"pool": "[BUFFER_POOL|ingress_lossless_pool]", "size": "0", "mode": "static"},
			"BUFFER_PROFILE|egress_lossless_profile":    {"pool": "ingress_lossless_pool", "size": "0"},
			"BUFFER_PROFILE|orphan":                     {"pool": "absent", "size": "0"},
			"BUFFER_PG|Ethernet0,Ethernet1,Ethernet9|0": {"profile": "[BUFFER_PROFILE|ingress_lossy_profile]"},
			"BUFFER_QUEUE|Ethernet0|0-2":                {"profile": "orphan"},
			"CABLE_LENGTH|AZURE":                        {"Ethernet0": "300m", "Ethernet1": "300m", "Ethernet9": "300m"},
			"PORT_QOS_MAP|Ethernet1":                    {"pfc_enable": "3,4"},
			"FEATURE|bgp":                               {"state": "disabled"},
		}, nil
	}
	return f
}

func withPools(pools string) string {
	return `{"third-party": {"fabric": {"roce": [{"select-ports": ["Ethernet0"], "cable-length": "5m"}], "buffer-pools": ` + pools + `}}}`
}

const (
	onePort   = `[{"select-ports": ["Ethernet0"], "cable-length": "5m"}]`
	somePools = `{"ingress": {"size": 40000000, "xoff": 8000000}, "egress": {"size": 48000000}}`
)

func TestTheBaseOfAPush(t *testing.T) {
	for name, c := range map[string]struct {
		own      configdb.DB
		asic     string
		document string
		want     configdb.DB // a nil row must be absent
	}{
		"templates are put in the form that swss and the models take": {document: onePort, want: configdb.DB{
			"BUFFER_PROFILE|ingress_lossy_profile": {"pool": losslessPool, "size": "0"},
			"BUFFER_PG|Ethernet1|0":                {"profile": "ingress_lossy_profile"},
			"BUFFER_PG|Ethernet9|0":                nil, "BUFFER_PROFILE|orphan": nil, "BUFFER_QUEUE|Ethernet0|0-2": nil, "FEATURE|bgp": nil,
		}},
		"a port in no entry is not left to buffermgrd": {document: onePort, want: configdb.DB{
			"CABLE_LENGTH|AZURE":      {"Ethernet0": "0m", "Ethernet1": "0m"},
			"BUFFER_PG|Ethernet1|3-4": {"profile": "pg_lossless_100000_300m_profile"},
			"BUFFER_PROFILE|pg_lossless_100000_300m_profile": {
				"pool": losslessPool, "size": "2000", "xon": "2000", "xoff": "200000", "dynamic_th": "0", "xon_offset": "3000",
			},
		}},
		"the switch's own length stays": {own: configdb.DB{"CABLE_LENGTH|MINE": {"Ethernet1": "5m"}}, document: onePort, want: configdb.DB{
			"BUFFER_PG|Ethernet1|3-4": {"profile": "pg_lossless_100000_5m_profile"},
		}},
		"the template gives the lengths that the switch lacks": {own: configdb.DB{"CABLE_LENGTH|AZURE": {"Ethernet0": "5m"}}, document: onePort, want: configdb.DB{
			"BUFFER_PG|Ethernet1|3-4": {"profile": "pg_lossless_100000_300m_profile"},
		}},
		"the switch's own QoS stays": {own: configdb.DB{"QUEUE|Ethernet1|0": {"scheduler": "mine"}}, document: onePort, want: configdb.DB{
			"PORT_QOS_MAP|Ethernet1": nil, "BUFFER_PG|Ethernet1|0": {"profile": "ingress_lossy_profile"},
		}},
		"stated pools take the place of the templates": {document: withPools(somePools), asic: "mellanox", want: configdb.DB{
			losslessPoolKey:                                     {"size": "40000000", "xoff": "8000000", "mode": "dynamic", "type": "ingress"},
			"BUFFER_QUEUE|Ethernet0|3-4":                        {"profile": "egress_lossless_profile"},
			"PFC_PRIORITY_TO_PRIORITY_GROUP_MAP|roce_pfc_pg_34": {"3": "3", "4": "4"},
			"PORT_QOS_MAP|Ethernet1":                            nil,
		}},
		"stated pools keep the mode of the switch's": {
			own: configdb.DB{"BUFFER_POOL|" + egressPool: {"size": "1", "mode": "static", "type": "egress"}}, document: withPools(somePools),
			want: configdb.DB{"BUFFER_PROFILE|egress_lossless_profile": {"pool": egressPool, "size": "0", "static_th": "48000000"}},
		},
		"the switch's old references are mended": {
			own:      configdb.DB{losslessPoolKey: {"size": "80000000"}, "BUFFER_PROFILE|p": {"pool": "[BUFFER_POOL|ingress_lossless_pool]"}},
			document: onePort, want: configdb.DB{"BUFFER_PROFILE|p": {"pool": losslessPool}, "BUFFER_PROFILE|ingress_lossy_profile": nil},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := factoryFixture()
			maps.Copy(f.db, c.own)
			f.image.ASIC = c.asic
			r := f.try(t, c.document)
			if refusals := r.of(jsondoc.Invalid); refusals != nil {
				t.Fatal(refusals)
			}
			rows := r.db
			for key, want := range c.want {
				if !maps.Equal(rows[key], want) || rows.Has(key) != (want != nil) {
					t.Errorf("%s is %v, want %v", key, rows[key], want)
				}
			}
		})
	}
}

func TestWhatOthersAddLaterTakesNoRowAway(t *testing.T) {
	for _, document := range []string{onePort, withPools(somePools)} {
		for key, added := range (configdb.DB{
			losslessPoolKey: {"percentage": "50"}, "QUEUE|Ethernet1|7": {"scheduler": "mine"}, "BUFFER_PG|Ethernet1|6": {"profile": "mine"},
		}) {
			f := factoryFixture()
			first := f.try(t, document)
			f.db[key], f.running = added, first.rules
			want := maps.Clone(first.db)
			want[key] = want[key].With(added, nil)
			for _, change := range configdb.Diff(want, f.try(t, document).db) {
				t.Errorf("after an edit of %s: %v", key, change.Edit())
			}
		}
	}
}

func TestNoBaseIsGuessed(t *testing.T) {
	for want, c := range map[string]struct {
		own      configdb.DB
		document string
	}{
		`and its HwSKU has none; state the pools`:                   {document: onePort},
		`has buffer pools, but no ingress_lossless_pool; state the`: {own: configdb.DB{"BUFFER_POOL|lossy": {"size": "1"}}, document: onePort},
		`the pool takes 48000000 bytes, and the ASIC has 45000000`:  {document: withPools(somePools)},
		`buffer-pools.ingress.size`:                                 {document: withPools(`{"ingress": {"size": 40}, "egress": {"size": 4000000}}`)},
		`there is no roce entry`:                                    {document: `{"third-party": {"fabric": {"buffer-pools": ` + somePools + `}}}`},
	} {
		f := factoryFixture()
		maps.Copy(f.db, c.own)
		f.state = configdb.DB{"BUFFER_MAX_PARAM_TABLE|global": {"mmu_size": "45000000"}}
		f.image.Templates = func(configdb.DB) (configdb.DB, error) { return nil, errors.New("its HwSKU has none") }
		if got := jsondoc.Summarise(f.try(t, c.document).problems, jsondoc.Invalid); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSpectrumsPoolExcludesItsHeadroom(t *testing.T) {
	for asic, want := range map[string]int64{"broadcom": 60000000, "mellanox": 80000000} {
		f := newFixture(2, 100000)
		f.image.ASIC = asic
		if got := f.accept(t, onePort).Budget.Shared; got != want {
			t.Errorf("%s: the shared buffer is %d, want %d", asic, got, want)
		}
	}
}

func TestAnOldReferenceIsNotLossless(t *testing.T) {
	f := newFixture(2, 100000)
	r := f.accept(t, onePort)
	rows := r.db
	rows["BUFFER_PROFILE|egress_lossless_profile"] = configdb.Fields{"pool": "[BUFFER_POOL|egress_lossless_pool]"}
	breaks := Check(r.Summary, r.rules, &configdb.Facts{DB: rows, Ports: configdb.NewPorts(rows, nil)})
	if len(breaks) != 1 || !strings.Contains(breaks[0].Cause, "[BUFFER_POOL|egress_lossless_pool] in this old form") {
		t.Errorf("got %v", breaks)
	}
}
