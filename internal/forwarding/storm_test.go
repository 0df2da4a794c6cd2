package forwarding_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/jsondoc"
)

func translateStorm(t *testing.T, entries string) *document.Translation {
	const yang = "module m { container m { container PORT_STORM_CONTROL { list L { leaf kbps; } } } }"
	model, err := configdb.LoadModel(fstest.MapFS{"m.yang": {Data: []byte(yang)}})
	if err != nil {
		t.Fatal(err)
	}
	db := configdb.DB{"PORT|Ethernet0": {"index": "1"}, "PORT|Ethernet4": {"index": "2"}, "PORT|Ethernet8": {"index": "3"}}
	return document.Translate([]byte(`{"third-party": {"fabric": {"version": 1, "storm-control": [`+entries+`],
		"bgp": {"asn": 1, "loopback": "10.1.0.1/32", "peer-groups": [{"name": "UP", "select-ports": ["3"]}]}}}}`),
		&configdb.Facts{DB: db, Ports: configdb.NewPorts(db, nil), Image: configdb.Image{Model: model}})
}

func TestStormControlGivesEachPortAndTypeARow(t *testing.T) {
	got := translateStorm(t, `{"select-ports": ["1-2"], "broadcast-kbps": 1000}, {"select-ports": ["2"], "unknown-unicast-kbps": 8}`)
	want := configdb.DB{
		"PORT_STORM_CONTROL|Ethernet0|broadcast":       {"kbps": "1000"},
		"PORT_STORM_CONTROL|Ethernet4|broadcast":       {"kbps": "1000"},
		"PORT_STORM_CONTROL|Ethernet4|unknown-unicast": {"kbps": "8"},
	}
	if rows := configdb.Overlay(configdb.DB{}, got.Rules); !rows.Equal(want) {
		t.Errorf("rows %v, problems %v", rows, got.Problems)
	}
}

func TestStormControlRefusals(t *testing.T) {
	for entries, want := range map[string]string{
		`{"select-ports": ["3"], "broadcast-kbps": 1}`:                                                 "Ethernet8 has a BGP session",
		`{"select-ports": ["1"], "broadcast-kbps": 0}`:                                                 "broadcast-kbps: found 0",
		`{"select-ports": ["1"], "brodcast-kbps": 1}`:                                                  "broadcast-kbps",
		`{"select-ports": ["1"]}`:                                                                      "limits nothing",
		`{"select-ports": ["1"], "broadcast-kbps": 1}, {"select-ports": ["1-2"], "broadcast-kbps": 2}`: "on Ethernet0 already",
	} {
		if got := translateStorm(t, entries); !got.Refused || !strings.Contains(fmt.Sprint(got.With(jsondoc.Invalid)), want) {
			t.Errorf("%s: %v", entries, got.Problems)
		}
	}
}
