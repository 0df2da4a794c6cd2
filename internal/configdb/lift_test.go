package configdb

import (
	"maps"
	"testing"
)

func TestALAGThatIsMadeAgainFirstLeavesThePinningTable(t *testing.T) {
	const lag, foreign = "PORTCHANNEL|PortChannel1", "ACL_TABLE|DATA"
	live := DB{lag: {"min_links": "1"}, PinningTable: {"ports@": "PortChannel1"}, foreign: {"ports@": "PortChannel1"}}
	target := maps.Clone(live)
	target[lag] = Fields{"min_links": "2"}
	plan := NewPlan(live, target, Diff(live, target), PlanOptions{})
	if first := plan.Stages[0].Changes[0]; first.Key != PinningTable || first.New != nil || plan.Lifted.Has(foreign) {
		t.Errorf("stages: %+v", plan.Stages)
	}
}
