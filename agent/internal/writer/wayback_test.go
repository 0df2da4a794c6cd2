package writer_test

import (
	"testing"
	"time"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
)

var diskFaults = map[string]func(m *model){"full": (*model).fill, "read-only": func(m *model) { m.readOnly = true }}

func TestTheUndoNeedsNoDisk(t *testing.T) {
	for name, fault := range diskFaults {
		t.Run(name, func(t *testing.T) {
			onVirtualTime(t, func(r *rig) {
				r.routed()
				answer := r.meanwhile(leaf{asn: otherLeafASN}, api.Order{}, 5*time.Second)
				r.with(func() { fault(r.model) })
				r.says(answer(), "^rolled back.*10.10.2.0/25")
				r.holds(leaf{})
				time.Sleep(time.Second)
				r.says(r.alarms(), "disk-low")
			})
		})
	}
}

func TestExpiryNeedsNoDiskAndIsFinal(t *testing.T) {
	for name, fault := range diskFaults {
		t.Run(name, func(t *testing.T) {
			onVirtualTime(t, func(r *rig) {
				r.routed()
				r.says(r.apply(leaf{asn: "65111"}, api.Order{Duration: 8 * time.Second}).Text, "^applied")
				r.with(func() { fault(r.model) })
				time.Sleep(9 * time.Second)
				for range 2 {
					r.holds(leaf{})
					_, err := r.agent.Confirm(r.t.Context(), api.Order{})
					r.says(err, "no change is waiting|rollback is under way")
					r.kill()
					r.start()
				}
			})
		})
	}
}

func TestALateConfirmIsRefusedWhileTheRollbackIsStuck(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		r.apply(leaf{asn: "65111"}, api.Order{Duration: 8 * time.Second})
		r.with(func() { r.noMemory = true })
		time.Sleep(9 * time.Second)
		r.says(r.alarms(), "undo-stuck:critical")
		r.holds(leaf{asn: "65111"}) // no row was deleted that could not be made again
		_, err := r.agent.Confirm(r.t.Context(), api.Order{})
		r.says(err, "rollback is under way")
		r.says(r.apply(leaf{asn: "65111"}, api.Order{}).Text, "^refused: .*being rolled back")
		r.with(func() { r.noMemory = false })
		time.Sleep(5 * time.Second)
		r.holds(leaf{})
		r.says(r.alarms(), "^push-rolled-back:warning $")
	})
}

func TestAStuckUndoIsCritical(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		answer := r.meanwhile(leaf{asn: spineASN}, api.Order{}, 5*time.Second)
		r.with(func() { r.redisDown = true })
		r.says(answer(), "^being rolled back")
		r.says(r.alarms(), "undo-stuck:critical")
	})
}

func TestTheTimeToConfirmStartsAtTheCommit(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		if left := time.Until(r.apply(leaf{asn: "65111"}, api.Order{Duration: 8 * time.Second}).ConfirmBy); left < 7900*time.Millisecond {
			t.Errorf("%s are left", left)
		}
	})
}

func TestTheConfirmTimerWaitsForNothing(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		r.apply(leaf{mtu: 4000}, api.Order{Duration: 8 * time.Second})
		r.with(func() { r.programs = "hung" })
		r.meanwhile(leaf{mtu: 4000, asn: "65111"}, api.Order{}, 9*time.Second)
		r.holds(leaf{})
	})
}

func TestTheConfirmTimerRunsDuringAPause(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		r.apply(leaf{mtu: 4000}, api.Order{Duration: 8 * time.Second})
		resume, _ := r.agent.Pause(r.t.Context(), "rebooting")
		defer resume()
		time.Sleep(10 * time.Second)
		r.holds(leaf{})
	})
}

func TestTheFirstPushCanBeUndoneAtOnce(t *testing.T) {
	for name, back := range map[string]func(r *rig){
		"timer":    func(*rig) { time.Sleep(time.Minute) },
		"rollback": func(r *rig) { _, _ = r.agent.Rollback(r.t.Context(), api.Order{Back: 1}) },
		"release":  func(r *rig) { _, _ = r.agent.Release(r.t.Context(), api.Order{}) },
	} {
		onVirtualTime(t, func(r *rig) {
			r.says(r.apply(leaf{}, api.Order{Duration: 30 * time.Second}).Text, "^applied")
			time.Sleep(10 * time.Second)
			r.with(r.startBGP) // someone else takes systemd's last start
			back(r)
			if found := r.differences(factory()); found != nil || r.mode != bgp.Bgpcfgd {
				t.Errorf("after the %s bgp runs %s, and the rows differ by %v", name, r.mode, found)
			}
		})
	}
}

func TestARollbackDuringAPushUndoesThatPushAlone(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		r.apply(leaf{name: "second"}, api.Order{})
		answer, typed := r.meanwhile(leaf{asn: spineASN}, api.Order{}, 5*time.Second), time.Now()
		outcome, _ := r.agent.Rollback(r.t.Context(), api.Order{Back: 1, Who: "root"})
		r.says(outcome.Text, "revision 2 is in force")
		r.says(answer(), "^rolled back: root asked for a rollback")
		r.holds(leaf{name: "second"})
		if time.Since(typed) > time.Second {
			t.Errorf("it took %s", time.Since(typed))
		}
	})
}

func TestARollbackCountsAPushThatHasWrittenNothingYet(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		r.apply(leaf{name: "second"}, api.Order{})
		r.with(func() { r.vtyshFailures = 10 })
		r.meanwhile(leaf{asn: "65111"}, api.Order{}, 100*time.Millisecond)
		_, _ = r.agent.Rollback(r.t.Context(), api.Order{Back: 1})
		r.holds(leaf{name: "second"})
	})
}

func TestARollbackDoesNotBringBackWhatHasExpiredMeanwhile(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		end := r.apply(leaf{mtu: 4000}, api.Order{Duration: 8 * time.Second}).ConfirmBy
		r.meanwhile(leaf{mtu: 4000, asn: spineASN}, api.Order{}, time.Until(end)-10*time.Millisecond)
		_, _ = r.agent.Rollback(r.t.Context(), api.Order{Back: 1})
		time.Sleep(time.Minute)
		r.holds(leaf{})
	})
}

func TestAFullDiskStopsNeitherRollbackNorRepair(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		r.apply(leaf{mtu: 4000}, api.Order{})
		r.with(func() {
			r.fill()
			delete(r.config, configdb.BGPGlobals)
			r.changed(false)
		})
		time.Sleep(time.Minute)
		r.holds(leaf{mtu: 4000})
		r.says(r.alarms(), "disk-low")
		r.says(r.apply(leaf{mtu: 5000}, api.Order{}).Text, "^refused: cannot write the journal")
		outcome, _ := r.agent.Rollback(r.t.Context(), api.Order{Back: 1})
		r.says(outcome.Text, "^applied")
		r.holds(leaf{})
	})
}

func TestNoRowIsDeletedThatRedisCouldNotTakeAgain(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		r.with(func() { r.noMemory = true })
		r.says(r.apply(leaf{asn: "65111"}, api.Order{}).Text, "^refused: .*maxmemory")
		r.holds(leaf{})
	})
}
