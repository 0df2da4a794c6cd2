package roce

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

func handMade() *fixture {
	f := newFixture(2, 100000)
	f.db["WRED_PROFILE|AZURE_LOSSLESS"] = configdb.Fields{
		"ecn": "ecn_all", "wred_green_enable": "true", "green_min_threshold": "100000", "green_max_threshold": "900000", "green_drop_probability": "5",
	}
	f.db["PFC_WD|Ethernet0"] = configdb.Fields{"action": "forward", "detection_time": "400", "restoration_time": "600"}
	f.db[watchdogGlobal] = configdb.Fields{"POLL_INTERVAL": "200"}
	return f
}

func adopting(members string) string {
	return `[{"select-ports": ["Ethernet0"], "adopt": true` + members + `}]`
}

func TestAnEntryThatAdoptsChangesOnlyWhatItStates(t *testing.T) {
	for members, want := range map[string]string{
		``: "",
		`, "lossless-queues": [3, 4], "cable-length": "5m", "ecn": {"min-th": 100000}, "pfc": {"watchdog": {"detection-time-ms": 400}}`: "",
		`, "ecn": {"probability": 9}`:                       "QUEUE|Ethernet0|3 QUEUE|Ethernet0|4 WRED_PROFILE|roce_p1_ecn",
		`, "ecn": {"enabled": false}`:                       "QUEUE|Ethernet0|3 QUEUE|Ethernet0|4",
		`, "pfc": {"watchdog": {"detection-time-ms": 300}}`: "PFC_WD|Ethernet0",
		`, "pfc": {"watchdog": false}`:                      "PFC_WD|Ethernet0",
	} {
		var changed []string
		for _, c := range configdb.Diff(handMade().db, handMade().accept(t, adopting(members)).db) {
			if configdb.Table(c.Key) != "FLEX_COUNTER_TABLE" || want == "" {
				changed = append(changed, c.Key)
			}
		}
		slices.Sort(changed)
		if found := strings.Join(changed, " "); found != want {
			t.Errorf("%s: changes %q, want %q", members, found, want)
		}
	}
}

func TestATunedSettingKeepsTheSwitchsOtherValues(t *testing.T) {
	r := handMade().accept(t, adopting(`, "ecn": {"min-th": 200000}, "pfc": {"watchdog": {"detection-time-ms": 300}}`))
	for key, want := range map[string]string{
		"WRED_PROFILE|roce_p1_ecn":    "map[ecn:ecn_all green_drop_probability:5 green_max_threshold:900000 green_min_threshold:200000 wred_green_enable:true]",
		"WRED_PROFILE|AZURE_LOSSLESS": fmt.Sprint(handMade().db["WRED_PROFILE|AZURE_LOSSLESS"]),
		"PFC_WD|Ethernet0":            "map[action:forward detection_time:300 restoration_time:600]",
	} {
		if found := fmt.Sprint(r.db[key]); found != want {
			t.Errorf("%s is %s, want %s", key, found, want)
		}
	}
}

func TestWhatAnEntryThatAdoptsCannotDoIsRefused(t *testing.T) {
	for members, want := range map[string]string{
		`, "cable-length": "40m"`:      "is for 5m",
		`, "lossless-queues": [3]`:     "has PFC on 3,4, not on 3",
		`, "dscp-map": {"26": 3}`:      "dscp-map: an entry that adopts keeps",
		`, "pfc": {"dynamic-th": -1}`:  "dynamic-th: an entry that adopts keeps",
		`, "ecn": {"min-th": 1000000}`: "min-th would be 1000000 and max-th 900000",
	} {
		if found := jsondoc.Summarise(handMade().try(t, adopting(members)).problems, jsondoc.Invalid); !strings.Contains(found, want) {
			t.Errorf("%s: got %q, want %q", members, found, want)
		}
	}
}
