package rollout

import (
	"testing"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/inspect"
)

func TestWeightsAreJudgedOnceEveryNeighbourHasThem(t *testing.T) {
	plan := fabric.Read(
		fabric.File{Content: []byte("hostname,mac,role\nleaf,02:00:00:00:00:01,leaf\nspine,02:00:00:00:00:02,spine\n")},
		fabric.File{Content: []byte("device,port,peer,peer-port\nleaf,Ethernet0,spine,Ethernet0\n")})
	leaf, spine := plan.Find("leaf"), plan.Find("spine")
	seen := func(alarms ...api.Alarm) *inspect.Seen {
		return &inspect.Seen{Switches: map[*fabric.Device]*inspect.Switch{leaf: inspect.NewSwitch(api.Survey{Alarms: alarms})}}
	}
	for _, waiting := range []bool{true, false} {
		g := gate{before: seen(), now: seen(api.Alarm{Code: "weights-not-installed"}), waiting: map[*fabric.Device]bool{spine: waiting}}
		if found := g.alarms(leaf); (found == nil) != waiting {
			t.Errorf("with the spine waiting %t: %q", waiting, found)
		}
	}
}
