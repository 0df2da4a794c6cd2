package roce

import (
	"fmt"
	"strings"
	"testing"

	"ucentral-agent/configdb"
)

func TestCountersAndHistoryFollowTheImage(t *testing.T) {
	model := stockModel(t)
	for name, c := range map[string]struct {
		image                   configdb.Image
		capable                 string
		marks, warning, history bool
	}{
		"202411, whose model names the groups": {configdb.Image{Model: model, Release: 202411, ASIC: "broadcom"}, "", false, true, false},
		"202505":                               {configdb.Image{Model: model, Release: 202505, ASIC: "broadcom"}, "true", true, false, false},
		"202511":                               {configdb.Image{Model: model, Release: 202511, ASIC: "broadcom"}, "true", true, false, true},
		"master":                               {configdb.Image{Model: model, ASIC: "broadcom"}, "", true, false, true},
		"an ASIC that has neither":             {configdb.Image{Model: model, Release: 202511, ASIC: "marvell-teralynx"}, "false", true, true, false},
		"an image with no model":               {configdb.Image{ASIC: "broadcom"}, "", false, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(2, 400000)
			f.image, f.state = c.image, configdb.DB{MarksCapability: {"isSupported": c.capable}}
			f.image.HeadroomTable = testTable
			r := f.accept(t, `[{"select-ports":"*"}]`)
			marks, history := r.db["FLEX_COUNTER_TABLE|WRED_ECN_QUEUE"] != nil, r.db["PFC_WD|Ethernet0"][historyField] == "enable"
			if warning := strings.Contains(fmt.Sprint(r.problems), "does not count ECN marks"); marks != c.marks || warning != c.warning || history != c.history {
				t.Errorf("marks %v, history %v, problems %v", marks, history, r.problems)
			}
		})
	}
}
