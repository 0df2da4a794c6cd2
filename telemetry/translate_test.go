package telemetry_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/testenv"
)

// dtelModel stands for a vendor's image, since SONiC publishes no model of DTEL.
func dtelModel(t *testing.T) *configdb.Model {
	var tables strings.Builder
	for table, fields := range map[string]string{
		"DTEL":                "SWITCH_ID POSTCARD DROP_REPORT QUEUE_REPORT",
		"DTEL_REPORT_SESSION": "SRC_IP DST_IP_LIST VRF TRUNCATE_SIZE UDP_DEST_PORT",
		"DTEL_EVENT":          "EVENT_REPORT_SESSION EVENT_DSCP_VALUE",
		"DTEL_QUEUE_REPORT":   "QUEUE_DEPTH_THRESHOLD REPORT_TAIL_DROP",
		"ACL_RULE":            "PRIORITY ETHER_TYPE IP_PROTOCOL L4_DST_PORT FLOW_OP FLOW_SAMPLE_PERCENT REPORT_ALL_PACKETS DROP_REPORT_ENABLE TAIL_DROP_REPORT_ENABLE",
	} {
		fmt.Fprintf(&tables, "container %s { list L { leaf %s; } }\n", table, strings.ReplaceAll(fields, " ", "; leaf "))
	}
	model, err := configdb.LoadModel(fstest.MapFS{"dtel.yang": {Data: []byte("module m { container m { " + tables.String() + " } }")}})
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func ports() configdb.DB {
	return configdb.DB{"PORT|Ethernet0": {"index": "1", "speed": "100000"}, "PORT|Ethernet4": {"index": "2", "speed": "100000"}}
}

func translate(model *configdb.Model, sections string) *document.Translation {
	facts := &configdb.Facts{DB: ports(), Ports: configdb.NewPorts(ports(), nil), Image: configdb.Image{Model: model}}
	return document.Translate([]byte(`{"metrics": {"statistics": {"interval": 120}, "health": {"interval": 90}},
		"third-party": {"fabric": {"version": 1, `+sections+`}}}`), facts)
}

const (
	wholeINT = `"int": {"source": "10.1.0.11", "collectors": ["10.9.0.2", "10.9.0.1"], "sample-percent": 5,
		"queues": {"select-ports": ["2"], "depth-threshold": 1000}}`
	wholeTelemetry = `"telemetry": {"state-interval": 5, "poll-interval-ms": {"ports": 500, "queues": 2000, "watermarks": 10000}}`
)

func TestINTBecomesDTELRowsWhereModelled(t *testing.T) {
	translation := translate(dtelModel(t), wholeINT)
	rows := configdb.Overlay(ports(), translation.Rules)
	for _, want := range [][3]string{
		{"DTEL|SWITCH_ID", "SWITCH_ID", "167837707"},
		{"DTEL|POSTCARD", "POSTCARD", "TRUE"},
		{"DTEL_REPORT_SESSION|UCENTRAL", "DST_IP_LIST", "10.9.0.1;10.9.0.2"},
		{"DTEL_REPORT_SESSION|UCENTRAL", "UDP_DEST_PORT", "32766"},
		{"DTEL_EVENT|EVENT_TYPE_DROP_REPORT", "EVENT_REPORT_SESSION", "UCENTRAL"},
		{"DTEL_QUEUE_REPORT|Ethernet4|4", "QUEUE_DEPTH_THRESHOLD", "1000"},
		{"DTEL_QUEUE_REPORT|Ethernet0|4", "QUEUE_DEPTH_THRESHOLD", ""},
		{"ACL_RULE|DTEL_FLOW_WATCHLIST|UCENTRAL", "FLOW_SAMPLE_PERCENT", "5"},
	} {
		if found := rows[want[0]][want[1]]; found != want[2] {
			t.Errorf("%s %s is %q, want %q; problems: %v", want[0], want[1], found, want[2], translation.Problems)
		}
	}
}

func TestSONiCsModelsTakePollIntervalsButNoINT(t *testing.T) {
	model, err := configdb.LoadModel(os.DirFS(testenv.Models(t, false)))
	if err != nil {
		t.Fatal(err)
	}
	translation := translate(model, wholeINT+","+wholeTelemetry)
	if p := translation.Problems; len(p) != 1 || p[0].Severity != jsondoc.Unsupported || p[0].Path != "third-party.fabric.int" {
		t.Errorf("problems %v", p)
	}
	rows := configdb.Overlay(configdb.DB{}, translation.Rules)
	if len(rows) != 7 || rows["FLEX_COUNTER_TABLE|WRED_ECN_QUEUE"]["POLL_INTERVAL"] != "2000" {
		t.Errorf("rows %v", rows)
	}
	testenv.CheckYANG(t, testenv.Models(t, false), rows.JSON())
	if translation.StateInterval != 5 || translation.HealthInterval != 90 {
		t.Errorf("intervals %d and %d", translation.StateInterval, translation.HealthInterval)
	}
}

func TestMistakesAreNamedOnEveryImage(t *testing.T) {
	for sections, path := range map[string]string{
		`"int": {"collectors": ["10.9.0.1"]}`:                                     "int.source",
		`"int": {"source": "10.1.0.1"}`:                                           "int.collectors",
		`"int": {"source": "10.1.0.1", "collectors": ["10.9.0.1/24"]}`:            "int.collectors[0]",
		`"int": {"source": "10.1.0.1", "collectors": ["10.9.0.1"], "drop": true}`: "int.drop",
		`"int": true`: "int",
		`"telemetry": {"poll-interval-ms": {"ports": 10}}`: "telemetry.poll-interval-ms.ports",
		`"telemetry": {"state-interval": 0}`:               "telemetry.state-interval",
	} {
		translation := translate(nil, sections)
		if wrong := translation.With(jsondoc.Invalid); !translation.Refused || wrong[0].Path != "third-party.fabric."+path {
			t.Errorf("%s: %v", sections, translation.Problems)
		}
	}
}

func TestSchemaTakesBothSections(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(testenv.Repo("docs/fabric.schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	for sections, valid := range map[string]bool{wholeINT + "," + wholeTelemetry: true, `"int": {}`: false, `"telemetry": {"interval": 1}`: false} {
		instance, _ := jsonschema.UnmarshalJSON(strings.NewReader(`{"version": 1, ` + sections + `}`))
		if err := schema.Validate(instance); (err == nil) != valid {
			t.Errorf("%s: %v", sections, err)
		}
	}
}
