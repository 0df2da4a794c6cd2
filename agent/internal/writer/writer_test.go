package writer_test

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/store"
)

func TestRequestsAreTakenWhileAPushWaits(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		answer := r.meanwhile(leaf{asn: spineASN}, api.Order{Who: "root"}, 5*time.Second)
		done, _ := r.agent.Hold(r.t.Context(), api.Order{Duration: time.Hour})
		r.says(done.Text, "^hold set")
		r.says(r.agent.Snapshot().Activity, "^apply by root$")
		answer()
	})
}

func TestAHandEditIsRepaired(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		r.with(func() {
			r.config["PORT|Ethernet0"] = r.config["PORT|Ethernet0"].With(configdb.Fields{"mtu": "1500"}, nil)
			r.changed(false)
		})
		time.Sleep(2 * time.Second)
		r.holds(leaf{})
		r.says(r.agent.Snapshot().Drift, `mtu: "9000" became "1500"`)
	})
}

func TestAPushThatWasKilledIsUndone(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		r.meanwhile(leaf{asn: "65111"}, api.Order{}, time.Second)
		r.kill()
		r.start()
		time.Sleep(time.Second)
		r.holds(leaf{})
	})
}

func TestFRRGetsNoCommandForAnEarlierCommit(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		earlier := r.agent.Snapshot().State
		r.routed()
		for commit, want := range map[*store.State]bool{earlier: false, r.agent.Snapshot().State: true} {
			if sent, _ := r.agent.ConfigureFRR(r.t.Context(), commit, nil); sent != want {
				t.Errorf("for revision %d, sent is %t", commit.Revision, sent)
			}
		}
	})
}

func TestMissingNotesAreDamage(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		_, _ = r.agent.Drain(r.t.Context(), "root", nil)
		r.kill()
		r.with(func() { delete(r.files, "notes.json") })
		r.start()
		time.Sleep(time.Minute)
		r.says(r.alarms(), "state-damaged:critical")
		r.says(r.differences(rowsOf(leaf{}.String(), bgp.Drain{Switch: true})), `^\[\]$`)
	})
}

func TestAnotherSwitchsStateIsAdoptedOnlyOnPurpose(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		r.kill()
		other := factory()
		other[configdb.Metadata]["mac"] = "02:00:00:00:00:12"
		r.with(func() { r.config = maps.Clone(other) })
		r.start()
		time.Sleep(time.Minute)
		r.says(r.differences(other), `^\[\]$`)
		r.says(r.apply(leaf{}, api.Order{}).Text, "^refused: .*belongs to the switch with the base MAC 02:00:00:00:00:11.*delete /state/switch.json")
		r.with(func() { delete(r.files, "switch.json") })
		time.Sleep(time.Minute)
		r.says(r.differences(other), "BGP_NEIGHBOR")
	})
}

func TestAFailedSaveIsNoPlainSuccess(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.with(func() { r.unsavable = true })
		outcome := r.apply(leaf{}, api.Order{})
		r.says(fmt.Sprint(outcome.Unsaved, outcome.Text), "^trueapplied.*NOT saved")
		time.Sleep(time.Hour)
		r.says(r.alarms(), "^save-failed:warning $")
		r.with(func() { r.unsavable = false })
		time.Sleep(time.Minute)
		r.says(r.alarms(), "^$")
		r.says(r.differences(r.saved), `^\[\]$`)
	})
}

func TestANeighbourThatHoldsARouterInterfaceIsDeleted(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		time.Sleep(20 * time.Minute) // until bgp may restart
		r.with(func() { r.strayNeighbour = "Ethernet4" })
		r.says(r.apply(leaf{noBGP: true}, api.Order{AcceptRouteLoss: true}).Text, "^applied")
	})
}
