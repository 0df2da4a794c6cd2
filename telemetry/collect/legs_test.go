package collect

import (
	"fmt"
	"testing"

	"ucentral-agent/internal/switchtest"
)

func TestEachLegHasItsOwnLanes(t *testing.T) {
	type port struct{ lanes, subport string }
	twos := [3]port{{"0,1", "1"}, {"2,3", "2"}, {"6,7", "4"}}
	for name, c := range map[string]struct {
		ports       [3]port
		reported    int
		host, media string
		everyLeg    bool // has the readings, as before 202505
		want        string
	}{
		"DR4 as 4x100G":                  {twos, 8, "2", "1", false, "[[1] [2] [4]]"},
		"the same on an older image":     {twos, 8, "2", "1", true, "[[1] [2] [4]]"},
		"DR8 as 4x200G":                  {twos, 8, "2", "2", false, "[[1 2] [3 4] [7 8]]"},
		"only the media lanes are given": {twos, 8, "N/A", "1", false, "[[1] [2] [4]]"},
		"the counts of the whole module": {twos, 8, "8", "4", false, "[[1] [2] [4]]"},
		"QSFP28 with no subport":         {[3]port{{"0,1", ""}, {"2", ""}, {"3", ""}}, 4, "", "", true, "[[1 2] [3] [4]]"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			for i, name := range r.Ports {
				r.Write(switchtest.Config, "PORT|"+name, "index", 1, "lanes", c.ports[i].lanes, "subport", c.ports[i].subport)
				r.Write(switchtest.State, "TRANSCEIVER_INFO|"+name, "host_lane_count", c.host, "media_lane_count", c.media)
				r.DB(switchtest.State).Del(t.Context(), "TRANSCEIVER_DOM_SENSOR|"+name)
				for lane := 1; lane <= c.reported && (i == 0 || c.everyLeg); lane++ {
					r.Write(switchtest.State, "TRANSCEIVER_DOM_SENSOR|"+name, fmt.Sprint("rx", lane, "power"), lane)
				}
			}
			r.run(1)
			var got [3][]float64
			for i, name := range r.Ports {
				for _, lane := range r.last.Optics[name].Lanes {
					got[i] = append(got[i], lane.RxPower.Value)
				}
			}
			if fmt.Sprint(got) != c.want {
				t.Errorf("the legs have the lanes %v, want %s", got, c.want)
			}
		})
	}
}
