package roce

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/configdb"
)

func TestOtherLosslessQueues(t *testing.T) {
	f := newFixture(4, 400000)
	f.db["PORT_QOS_MAP|Ethernet0"]["pfc_to_pg_map"], f.db["PORT_QOS_MAP|Ethernet1"]["pfc_to_pg_map"] = "AZURE", "AZURE"
	f.db["PFC_PRIORITY_TO_PRIORITY_GROUP_MAP|AZURE"] = configdb.Fields{"3": "3", "4": "4"}
	r := f.accept(t, `[{"select-ports":"1","lossless-queues":[5,2]},{"select-ports":"2","lossless-queues":[3],"ecn":{"enabled":false}}]`)
	r.wantRows(t, map[string]string{
		"BUFFER_PG|Ethernet0|2":         "profile=roce_p1_400g_pgo",
		"BUFFER_PG|Ethernet0|5":         "profile=roce_p1_400g_pgo",
		"BUFFER_PG|Ethernet0|3-4":       "",
		"BUFFER_QUEUE|Ethernet0|0-2":    "",
		"BUFFER_QUEUE|Ethernet0|0-1":    "profile=egress_lossy_profile",
		"BUFFER_QUEUE|Ethernet0|2":      "profile=egress_lossless_profile",
		"BUFFER_QUEUE|Ethernet0|3-4":    "profile=egress_lossy_profile",
		"BUFFER_QUEUE|Ethernet0|6":      "profile=egress_lossy_profile",
		"BUFFER_PG|Ethernet1|3":         "profile=roce_p2_400g_pgo",
		"BUFFER_PG|Ethernet1|4":         "",
		"BUFFER_QUEUE|Ethernet1|4":      "profile=egress_lossy_profile",
		"QUEUE|Ethernet1|3":             "scheduler=roce_lossless",
		"WRED_PROFILE|roce_p2_400g_ecn": "",
	})
	if got := r.follow("PORT_QOS_MAP|Ethernet0", "pfc_to_pg_map", "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP"); !maps.Equal(got, configdb.Fields{"2": "2", "5": "5"}) {
		t.Errorf("the pause map is %v", got)
	}
	if got := r.db["PORT_QOS_MAP|Ethernet1"]["pfc_to_pg_map"]; got != "AZURE" {
		t.Errorf("a pause map that served was replaced by %q", got)
	}
}

// effective says what each port's queue is given, field by field, whichever key gives it.
func effective(t *testing.T, db configdb.DB) map[string]string {
	t.Helper()
	values, keys := map[string]string{}, map[string]string{}
	for _, table := range []string{"BUFFER_PG", "BUFFER_QUEUE", "QUEUE", "PORT_QOS_MAP"} {
		for _, key := range db.Keys(table) {
			first, last, _ := parseRange(configdb.Part(key, 2), lastQueue)
			for port := range strings.SplitSeq(configdb.Part(key, 1), ",") {
				for n := first; n <= last; n++ {
					object := fmt.Sprint(port, " ", table, " ", n)
					if keys[object] != "" {
						t.Errorf("%s and %s overlap", keys[object], key)
					}
					keys[object] = key
					for field, value := range db[key] {
						values[object+" "+field] = value
					}
				}
			}
		}
	}
	return values
}

// reshaped has rows with random ranges, some of them shared by all three ports.
func reshaped(random *rand.Rand) *fixture {
	f := newFixture(3, 400000)
	maps.DeleteFunc(f.db, func(key string, _ configdb.Fields) bool {
		return strings.Contains(key, "|Ethernet") && configdb.Table(key) != "PORT"
	})
	f.db["PORT_QOS_MAP|Ethernet0,Ethernet1,Ethernet2"] = configdb.Fields{"pfc_enable": "3", "dot1p_to_tc_map": "theirs"}
	for _, table := range []string{"BUFFER_PG", "BUFFER_QUEUE", "QUEUE"} {
		for first := 0; first < 10; {
			last := first + random.IntN(4)
			fields := configdb.Fields{"profile": fmt.Sprint("theirs", first)}
			if table == "QUEUE" {
				fields = configdb.Fields{"scheduler": fmt.Sprint("theirs", first), "wred_profile": fmt.Sprint("theirs", first)}
			}
			owners := []string{"Ethernet0,Ethernet1,Ethernet2"}
			if random.IntN(2) == 0 {
				owners = strings.Split(owners[0], ",")
			}
			for _, key := range configdb.KeysOf(table, owners, span(first, last).runs()[0]) {
				f.db[key] = fields
			}
			first = last + 1
		}
	}
	return f
}

func TestOverlapsGoAndTheRestStays(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		f, lossless := reshaped(random), []int{1 + random.IntN(5), 1 + random.IntN(5)}
		document := fmt.Sprintf(`[{"select-ports":"1-2","lossless-queues":[%d,%d]}]`, lossless[0], lossless[1])
		r := f.accept(t, document)
		after := effective(t, r.db)
		for place, was := range effective(t, f.db) {
			words := strings.Fields(place)
			queue, field := int(number(words[2])), words[3]
			ours := words[0] != "Ethernet2" && (slices.Contains(lossless, queue) || field == "pfc_enable" || (field == "scheduler" && queue < 8))
			if now := after[place]; now == "" || ours == (now == was) && field != "pfc_enable" {
				t.Fatalf("%s: %s was %q and is %q", document, place, was, now)
			}
		}
		if again := f.accept(t, document); !reflect.DeepEqual(r, again) {
			t.Fatalf("%s: two translations differ", document)
		}
	}
}
