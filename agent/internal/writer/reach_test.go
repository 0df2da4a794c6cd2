package writer_test

import (
	"testing"
	"time"

	"ucentral-agent/agent/internal/writer"
	"ucentral-agent/internal/api"
)

func TestAPushThatLosesReachRollsBackAndNamesIt(t *testing.T) {
	for pattern, bad := range map[string]leaf{
		"had routes to 10.10.2.0/25, and":                     {asn: otherLeafASN},
		"had routes to 10.10.2.0/25, and they":                {gateway: "10.10.2.1/25"},
		"did not come back.*no route to 10.10.2.0/25, 10.1.0": {asn: spineASN},
		"advertised 10.10.1.0/25, and no longer does":         {noServers: true},
	} {
		onVirtualTime(t, func(r *rig) {
			r.routed()
			r.says(r.apply(bad, api.Order{}).Text, "^rolled back: .*"+pattern)
			r.holds(leaf{})
			r.says(r.apply(bad, api.Order{}).Text, "^refused: this document was rolled back")
			r.says(r.apply(bad, api.Order{Retry: true, AcceptRouteLoss: true}).Text, "^applied")
		})
	}
}

func TestLosingEverySessionNeedsTheFlag(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		time.Sleep(20 * time.Minute) // or bgp could not restart
		plan, _ := r.agent.Plan(r.t.Context(), api.Order{Document: leaf{noBGP: true}.String()})
		r.says(plan, "true.*--accept-route-loss")
		r.says(r.apply(leaf{noBGP: true}, api.Order{}).Text, "^refused: .*no route to 10.10.2.0/25.*--accept-route-loss")
		r.holds(leaf{})
	})
}

func TestOneFailedLookDoesNotEndProbation(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		r.with(func() { r.vtyshFailures = 1 })
		r.says(r.apply(leaf{asn: spineASN}, api.Order{}).Text, "^rolled back")
	})
}

func TestAPushThatCannotBeJudgedNeedsAConfirmTimer(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		r.with(func() { r.programs = "failing" })
		r.says(r.apply(leaf{asn: "65111"}, api.Order{}).Text, "^refused: cannot tell.*--confirm")
		r.says(r.apply(leaf{asn: "65111"}, api.Order{Duration: time.Minute}), "^{applied.*cannot be judged")
	})
}

func TestAPassingFaultNeitherCommitsNorBans(t *testing.T) {
	for name, fault := range map[string]struct{ begin, end func(m *model) }{
		"Redis restarts": {func(m *model) { m.flush() }, (*model).load},
		"a reload":       {func(m *model) { m.reloading = true }, (*model).load},
		"a link fails":   {func(m *model) { m.linkDown[uplinks[0]] = true }, func(m *model) { clear(m.linkDown) }},
		"vtysh fails":    {func(m *model) { m.programs = "failing" }, func(m *model) { m.programs = "" }},
		"swss is slow":   {func(m *model) { m.swssStalled = true }, func(m *model) { m.swssStalled = false; m.changed(false) }},
	} {
		t.Run(name, func(t *testing.T) {
			onVirtualTime(t, func(r *rig) {
				r.routed()
				good := leaf{asn: "65111"}
				answer := r.meanwhile(good, api.Order{}, 50*time.Millisecond)
				r.with(func() { fault.begin(r.model) })
				r.says(answer(), "rolled back")
				r.with(func() { fault.end(r.model) })
				time.Sleep(time.Minute)
				r.holds(leaf{})
				r.says(r.apply(good, api.Order{}).Text, "^applied")
			})
		})
	}
}

func TestAPushThatWaitedTooLongIsRefusedAtOnce(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		arrived := time.Now()
		for _, name := range []string{"one", "two", "three"} {
			outcome := r.agent.Push(r.t.Context(), writer.Request{Text: leaf{name: name, asn: spineASN}.String(), Arrived: arrived})
			if !outcome.Failed() || time.Since(arrived) > 110*time.Second {
				t.Fatalf("%s after %s", outcome.Text, time.Since(arrived))
			}
		}
	})
}

func TestAPushRightAfterAnUndoIsStillJudged(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		r.apply(leaf{asn: "65111"}, api.Order{Duration: 3 * time.Second})
		time.Sleep(3500 * time.Millisecond) // the timer has just reset the sessions
		r.says(r.apply(leaf{asn: spineASN}, api.Order{}).Text, "^rolled back")
		r.says(r.apply(leaf{asn: otherLeafASN}, api.Order{}).Text, "^rolled back")
	})
}

func TestADocumentThatSilencesFRRTwiceIsRefused(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		for range 2 {
			answer := r.meanwhile(leaf{asn: "65111"}, api.Order{}, time.Second)
			r.with(func() { r.programs = "failing" })
			r.says(answer(), "^rolled back: cannot tell")
			r.with(func() { r.programs = "" })
			time.Sleep(time.Minute)
		}
		r.says(r.apply(leaf{asn: "65111"}, api.Order{}).Text, "^refused: this document was rolled back")
	})
}
