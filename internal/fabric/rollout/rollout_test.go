package rollout

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/rollout/rollouttest"
	"ucentral-agent/internal/fabric/transport"
	"ucentral-agent/internal/fabric/tree"
)

func designed(n fabric.Needs) (*fabric.Plan, error) {
	n.Speed, n.UplinkSpeed, n.Lanes, n.UplinkMetres, n.ServerMetres = 100_000, 100_000, 4, 40, 5
	design, err := fabric.NewDesign(n)
	if err != nil {
		return nil, err
	}
	var inventory, topology bytes.Buffer
	err = design.Write(&inventory, &topology)
	plan := fabric.Read(fabric.File{Content: inventory.Bytes()}, fabric.File{Content: topology.Bytes()})
	plan.Assign(fabric.DefaultPools(), nil)
	plan.Check()
	return plan, err
}

// site is four leaves and two spines that run their first documents. It needs virtual time.
type site struct {
	*rollouttest.Fleet
	t    *testing.T
	plan *fabric.Plan
}

func onSite(t *testing.T, test func(s site)) {
	synctest.Test(t, func(t *testing.T) {
		plan, err := designed(fabric.Needs{GPUs: 8, Rails: 4, Radix: 4})
		if err != nil {
			t.Fatal(err)
		}
		s := site{rollouttest.New(plan), t, plan}
		s.expect(s.push(s.t.Context(), "first", ""), "", "map[applied:6]")
		test(s)
	})
}

func (s site) run(accept ...Risk) *Run {
	return New(s.plan, s.Fleet, Options{
		Switches: s.plan.Switches, Targets: s.plan.Switches, Wave: 2, Settle: time.Second, Patience: time.Minute, Accept: accept, Progress: func(string) {},
	})
}

// push changes every switch. The one that is named gets the location, and so the harm that it stands for.
func (s site) push(ctx context.Context, location, name string, accept ...Risk) Report {
	push := Push{Run: s.run(accept...), Documents: func(d *fabric.Device) (tree.Object, error) {
		text := "after " + location
		if d.Name == name {
			text = location
		}
		return fabric.Document(d, fabric.DefaultStyle()).Set(text, "unit", "location"), nil
	}}
	return push.Go(ctx)
}

func (s site) upgrade(ctx context.Context) Report {
	return (&Upgrade{Run: s.run(), URL: "new", Version: "new", InstallTime: time.Minute}).Go(ctx)
}

func (s site) expect(report Report, stopped, outcomes string) {
	s.t.Helper()
	said := report.Stopped + strings.Join(report.Problems, "\n")
	if !strings.Contains(said, stopped) || stopped == "" && said != "" || outcomes != "" && fmt.Sprint(report.Outcomes) != outcomes {
		s.t.Fatalf("got %v and %q, want %s and %q", report.Outcomes, said, outcomes, stopped)
	}
}

func (s site) hashes() (all []string) {
	for _, d := range s.plan.Switches {
		all = append(all, s.Switches[d].Hash())
	}
	return all
}

func TestHarmInAnyWaveUndoesAllWaves(t *testing.T) {
	for harm, want := range map[string]string{
		rollouttest.Refusal: "refused", rollouttest.LostAnswer: "unanswered", rollouttest.Withdrawal: "has lost its routes", rollouttest.NoSessions: "has no BGP session",
		rollouttest.NoPFC: "no longer lossless", rollouttest.NewAlarm: "new alarm pfc-storm", rollouttest.Blindness: "cannot tell the routes",
		rollouttest.NoHeadroom: "Ethernet0: no headroom",
	} {
		for name, untouched := range map[string]int{"leaf-1": 5, "leaf-4": 2, "spine-2": 0} {
			onSite(t, func(s site) {
				before := s.hashes()
				report := s.push(s.t.Context(), harm, name)
				s.expect(report, want, "")
				if !slices.Equal(s.hashes(), before) || report.Outcomes[NotSent] != untouched || slices.ContainsFunc(report.Switches, func(r *Result) bool { return r.Changed }) {
					t.Errorf("%s on %s: %v, %s", harm, name, report.Outcomes, report.Stopped)
				}
			})
		}
	}
}

func TestARiskIsTakenOnlyByItsOwnName(t *testing.T) {
	onSite(t, func(s site) {
		s.expect(s.push(s.t.Context(), rollouttest.Withdrawal, "leaf-1", Lossy), "has lost its routes", "")
		s.expect(s.push(s.t.Context(), rollouttest.Withdrawal, "leaf-1", RouteLoss), "", "map[applied:6]")
	})
}

func TestALeafThatLosesItsServersIsUndone(t *testing.T) {
	onSite(t, func(s site) {
		s.expect(s.push(s.t.Context(), rollouttest.NoServers, "leaf-1"), "leaf-1 has lost its link", "map[not-sent:5 undone:1]")
	})
}

func TestABusySwitchIsNotCalledUndone(t *testing.T) {
	onSite(t, func(s site) {
		s.expect(s.push(s.t.Context(), rollouttest.Endless, "leaf-1"), "leaf-1 COULD NOT BE UNDONE", "")
	})
}

func TestAnUndoEndsSoonWhenTheGatewayIsGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plan, err := designed(fabric.Needs{GPUs: 1024, Rails: 8, Radix: 16})
		if err != nil {
			t.Fatal(err)
		}
		s := site{rollouttest.New(plan), t, plan}
		push := Push{Run: s.run(), Documents: func(d *fabric.Device) (tree.Object, error) { return fabric.Document(d, fabric.DefaultStyle()), nil }}
		push.Wave = 64
		var lost time.Time
		s.Before = func(d *fabric.Device, _ string) {
			if lost.IsZero() && d.Role != fabric.Leaf && s.Switches[d].Hash() != "" {
				lost = time.Now()
			}
			s.Switches[d].Gone = !lost.IsZero()
		}
		report := push.Go(t.Context())
		s.expect(report, "COULD NOT BE UNDONE", "")
		if waited := time.Since(lost); report.Outcomes[transport.Applied] < 128 || waited > 3*longestPush {
			t.Errorf("%v after %s of virtual time", report.Outcomes, waited)
		}
	})
}

func TestADocumentCannotSwitchOffTheProof(t *testing.T) {
	onSite(t, func(s site) {
		push := Push{Run: s.run(), Documents: func(d *fabric.Device) (tree.Object, error) {
			return fabric.Document(d, fabric.DefaultStyle()).Set(rollouttest.Withdrawal, "unit", "location").Set(true, "third-party", "fabric", "accept-route-loss"), nil
		}}
		s.expect(push.Go(s.t.Context()), "has lost its routes", "")
	})
}

func TestAResumedRollbackStillUndoesItsFirstWaves(t *testing.T) {
	onSite(t, func(s site) {
		s.expect(s.push(s.t.Context(), rollouttest.NewAlarm, ""), "", "")
		second := s.hashes()
		ctx, cancel := context.WithCancel(s.t.Context())
		defer cancel()
		s.Before = func(d *fabric.Device, operation string) {
			if d.Role == fabric.Spine && operation == "rollout/return" {
				cancel()
			}
		}
		s.expect(s.run().Rollback(ctx), "interrupted", "")
		s.Before = func(d *fabric.Device, operation string) {
			s.Switches[d].Gone = d.Role == fabric.Spine && operation == "rollout/return"
		}
		s.expect(s.run().Rollback(s.t.Context()), "the fabric is as it was", "")
		if !slices.Equal(s.hashes(), second) {
			t.Error("it is not")
		}
	})
}

func TestWhatWasWrongBeforeStopsNothing(t *testing.T) {
	onSite(t, func(s site) {
		s.expect(s.push(s.t.Context(), rollouttest.NoPFC, "leaf-2", Lossy), "", "map[applied:6]")
		push := Push{Run: s.run(), Documents: func(d *fabric.Device) (tree.Object, error) { return fabric.Document(d, fabric.DefaultStyle()), nil }}
		push.Targets = []*fabric.Device{s.plan.Find("spine-1")}
		s.expect(push.Go(s.t.Context()), "", "map[applied:1]")
	})
}

func TestAnUnseenSwitchIsNeverGoodNews(t *testing.T) {
	onSite(t, func(s site) {
		spine := s.Switches[s.plan.Find("spine-2")]
		spine.Gone = true
		s.expect(s.push(s.t.Context(), "second", ""), "1 switch cannot be seen", "map[failed:1 not-sent:5]")

		spine.Gone = false
		s.Before = func(_ *fabric.Device, operation string) { spine.Gone = spine.Gone || operation == "push" }
		s.expect(s.push(s.t.Context(), "second", ""), "1 switch undone, but the fabric has not recovered", "map[not-sent:5 undone:1]")
	})
}

// interrupted runs some work again and again on fresh sites, ending it a few calls later each time, and then lets it resume.
func interrupted(t *testing.T, prepare func(site), work func(site, context.Context) Report, judge func(site)) {
	for calls, cut := 1, true; cut; calls += 3 {
		onSite(t, func(s site) {
			prepare(s)
			ctx, cancel := context.WithCancel(s.t.Context())
			defer cancel()
			left := calls
			s.Before = func(*fabric.Device, string) {
				left--
				if left == 0 {
					cancel()
				}
			}
			report := work(s, ctx)
			cut = ctx.Err() != nil
			if report.Stopped != "" {
				s.expect(work(s, s.t.Context()), "", "")
			}
			judge(s)
		})
	}
}

func (s site) expectRevision(want int) {
	for d, found := range s.Switches {
		if found.Revision() != want {
			s.t.Fatalf("%s is at revision %d, want %d", d.Name, found.Revision(), want)
		}
	}
}

func TestAPushResumesFromAnyPoint(t *testing.T) {
	interrupted(t, func(site) {}, func(s site, ctx context.Context) Report { return s.push(ctx, "second", "") }, func(s site) { s.expectRevision(2) })
}

func TestAResumedPushStillUndoesItsFirstWaves(t *testing.T) {
	onSite(t, func(s site) {
		before := s.hashes()
		ctx, cancel := context.WithCancel(s.t.Context())
		defer cancel()
		// The harm is done, and nobody has seen it yet.
		s.Before = func(*fabric.Device, string) {
			if s.Switches[s.plan.Find("spine-1")].Revision() == 2 {
				cancel()
			}
		}
		s.expect(s.push(ctx, rollouttest.Withdrawal, "spine-1"), "interrupted", "")
		s.expect(s.push(s.t.Context(), rollouttest.Withdrawal, "spine-1"), "has lost its routes", "map[not-sent:1 undone:5]")
		if !slices.Equal(s.hashes(), before) {
			t.Error("the fabric is not as it was")
		}
	})
}

func TestARollbackResumesAndGoesBackOnlyOnce(t *testing.T) {
	var second []string
	interrupted(t, func(s site) {
		s.push(s.t.Context(), "second", "")
		second = s.hashes()
		s.push(s.t.Context(), "third", "")
	}, func(s site, ctx context.Context) Report { return s.run().Rollback(ctx) }, func(s site) {
		if !slices.Equal(s.hashes(), second) {
			s.t.Fatal("the switches do not run the second documents")
		}
	})
}

func TestTheFirstPushIsRolledBackOnlyOnPurpose(t *testing.T) {
	onSite(t, func(s site) {
		s.expect(s.run().Rollback(s.t.Context()), "out of the fabric", "map[refused:6]")
		s.expectRevision(1)
	})
}

func TestAnUpgradeResumesAndAlwaysLeavesASpine(t *testing.T) {
	interrupted(t, func(site) {}, func(s site, ctx context.Context) Report {
		cut := s.Before
		defer func() { s.Before = cut }()
		s.Before = func(d *fabric.Device, operation string) {
			cut(d, operation)
			if s.Switches[s.plan.Find("spine-1")].DrainedFor != "" && s.Switches[s.plan.Find("spine-2")].DrainedFor != "" {
				s.t.Error("both spines are drained")
			}
		}
		return s.upgrade(ctx)
	}, func(s site) {
		for d, found := range s.Switches {
			if found.Image != "new" || found.DrainedFor != "" {
				s.t.Fatalf("%s: %+v", d.Name, found)
			}
		}
	})
}

func TestASwitchThatDoesNotComeBackEndsAnUpgrade(t *testing.T) {
	onSite(t, func(s site) {
		s.Before = func(d *fabric.Device, _ string) { s.Switches[d].Gone = s.Switches[d].Image == "new" }
		s.expect(s.upgrade(s.t.Context()), "stopped at the canary", "map[not-sent:5 unanswered:1]")
	})
}

func TestTheLastSpineIsNotUpgradedUnasked(t *testing.T) {
	onSite(t, func(s site) {
		s.push(s.t.Context(), rollouttest.NoSessions, "spine-1", RouteLoss)
		report := s.upgrade(s.t.Context())
		s.expect(report, "would not take the upgrade", "map[not-sent:5 refused:1]")
		refused := slices.IndexFunc(report.Switches, func(r *Result) bool { return r.Outcome == transport.Refused })
		if !strings.Contains(report.Switches[refused].Text, "the last spine of leaf-1") {
			t.Error(report.Switches[refused])
		}
	})
}
