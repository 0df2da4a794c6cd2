package web

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/diagnosis"
	"ucentral-agent/internal/lab/fabricsim"
)

var fullSize = flag.Bool("full-size", false, "give the large fabric switches of 64 ports, which take longer to simulate")

func TestPage(t *testing.T) {
	browser := startChromium(t)
	for name, test := range map[string]func(*testing.T, context.Context){
		"cause and victims": causeAndVictims, "clicks and search": clicksAndSearch, "text stays text": textStaysText,
		"live": followsTheFabric, "three tiers": threeTiers, "1024 switches": largeFabric,
	} {
		t.Run(name, func(t *testing.T) { test(t, browser) })
	}
}

func switchNamed(name string) string { return fmt.Sprintf(`.switch[href="#device=%s"]`, name) }

func incident(seed uint64, kinds ...fabricsim.Kind) fabricsim.Scenario {
	return fabricsim.Scenario{Seed: seed, Incidents: kinds}
}

func causeAndVictims(t *testing.T, browser context.Context) {
	plan := design(t, 64, 2, 16)
	picture, truths := simulate(t, plan, incident(1, fabricsim.Incast))
	root := truths[0].Places[0]
	p := open(t, browser, showing(t, plan, picture))
	p.screenshot("incast")
	p.wantText("#verdict.bad", "cause")
	p.wantText("article .place", root.Switch+" "+root.Port)
	p.wantText(".callout", "incast")
	p.wantText(".group-name", "rail 1|rail 2")
	p.wantCount(".switch", len(plan.Switches))
	p.wantCount(".link, .nic", len(plan.Cables))

	victims := 0
	for _, cause := range diagnosis.Diagnose(plan, picture, nil).Causes {
		victims += len(cause.Victims)
	}
	if victims == 0 {
		t.Fatal("the incast has no victim")
	}
	p.wantCount(".trace.victim", victims)
	ringed := evaluate[bool](p, `(cell => [...document.querySelectorAll('.ring.cause')].map(ring => ring.getBBox())
		.some(ring => ring.x < cell.x && ring.y < cell.y && ring.x + ring.width > cell.x + cell.width && ring.y + ring.height > cell.y))
		(document.querySelector(%q).getBBox())`, switchNamed(root.Switch))
	if !ringed {
		t.Errorf("%s has no ring", root.Switch)
	}

	fills := map[string]bool{}
	for _, measure := range []string{"load", "errors", "pauses"} {
		p.click("button[value=" + measure + "]")
		fills[evaluate[string](p, `document.querySelector(%q).getAttribute('fill')`, switchNamed(root.Switch)+" rect")] = true
	}
	if len(fills) != 3 {
		t.Errorf("the three measures give the colours %v", fills)
	}
	p.screenshot("pauses")
}

func clicksAndSearch(t *testing.T, browser context.Context) {
	plan := design(t, 16, 2, 8)
	picture, _ := simulate(t, plan, incident(1))
	p := open(t, browser, showing(t, plan, picture))
	p.wantText("#verdict.good", "No cause")

	p.click(switchNamed("leaf-r1-2"))
	p.wantText("aside h2", "leaf-r1-2")
	p.wantCount("aside tbody tr", 8)
	p.screenshot("switch")

	p.click(`.link[href="#device=spine-2&port=Ethernet0"]`)
	p.wantText("aside .place", "spine-2 Ethernet0 – leaf-r1-1 Ethernet16")
	p.wantText("aside th", "spine-2|leaf-r1-1")
	p.screenshot("link")

	p.find("GPU-7")
	p.wantText("aside h2", "gpu-7")
	p.wantText("aside td a", "nic1|leaf-r1-2|nic2|leaf-r2-2")
	p.wantCount(".ring.selected", 4) // two leaves and two NICs
	p.screenshot("server")
	p.find("x")
	p.wantText("#matches", "no such name")
}

func textStaysText(t *testing.T, browser context.Context) {
	const markup = `<b id="markup">'&amp;</b>`
	plan := design(t, 16, 2, 8)
	for _, server := range plan.Servers {
		server.Name += markup
	}
	scenario := incident(1, fabricsim.Storm)
	scenario.SilentBystanders = 1
	picture, truths := simulate(t, plan, scenario)
	leaf := plan.Find(truths[0].Places[0].Switch)
	picture.Vitals = map[*fabric.Device]api.Vitals{leaf: {Alarms: []api.Alarm{{Code: "miscabled", Text: "LLDP says " + markup}}}}
	for device := range picture.Unseen {
		picture.Unseen[device] = "ssh says " + markup
	}
	p := open(t, browser, showing(t, plan, picture))
	p.wantText("aside .places", "ssh says "+markup)
	p.wantText("article .place", markup)
	p.wantText(".switch.unseen .figure", "unseen")
	p.wantCount(".switch.unseen", 1)
	p.wantCount("#markup", 0)
	p.screenshot("unseen")

	p.click(switchNamed(leaf.Name))
	p.wantText("aside .alarm", "LLDP says "+markup)
	p.wantCount("#markup", 0)
	refusal := evaluate[string](p, `try { document.createElement('p').innerHTML = 'text'; 'allowed' } catch (error) { error.message }`)
	if !strings.Contains(refusal, "TrustedHTML") {
		t.Errorf("making markup from text: %s", refusal)
	}
}

func followsTheFabric(t *testing.T, browser context.Context) {
	plan := design(t, 16, 2, 8)
	healthy, _ := simulate(t, plan, incident(1))
	broken, _ := simulate(t, plan, incident(1, fabricsim.LinkDown))
	var now atomic.Pointer[diagnosis.Picture]
	now.Store(healthy)
	look := func(context.Context) (*diagnosis.Picture, error) { return now.Load(), nil }
	p := open(t, browser, Handler(t.Context(), Options{Plan: plan, Look: look, Interval: 200 * time.Millisecond}))
	p.wantText("#verdict.good", "No cause")
	now.Store(broken)
	p.wantText("aside h3", "link-down")
	p.wantCount("#map .down", 1)
	now.Store(&diagnosis.Picture{})
	p.wantText("#verdict:not(.good)", "6 switches unseen")
	now.Store(healthy)
	p.wantText("#verdict.good", "No cause")
	p.server.Close()
	p.wantText("#warning", "does not answer")
	p.wantText("#verdict.unsure", "Unknown")
}

func threeTiers(t *testing.T, browser context.Context) {
	plan, err := fabricsim.DesignPods(64, 2, 8, 4)
	check(t, err)
	picture, _ := simulate(t, plan, incident(2, fabricsim.Incast, fabricsim.LinkErrors))
	p := open(t, browser, showing(t, plan, picture))
	p.screenshot("three-tiers")
	p.wantText(".tier", "Super-spines|Spines|Leaves")
	p.wantText(".group-name", "pod 3|pod 4|pod 1 · rail 1|pod 1 · rail 2")
	wantSwitchesApart(p, len(plan.Switches))
}

// wantSwitchesApart checks that every switch is on the map, large enough to click, and clear of the others.
func wantSwitchesApart(p tab, switches int) {
	p.t.Helper()
	clickable := evaluate[int](p, `(frame => {
		const boxes = [...document.querySelectorAll('.switch > rect')].map(cell => cell.getBoundingClientRect());
		const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
		return boxes.filter(a => a.width >= 9 && a.right <= frame.right && a.bottom <= frame.bottom && !boxes.some(b => overlap(a, b))).length;
	})(document.getElementById('map').getBoundingClientRect())`)
	if clickable != switches {
		p.t.Errorf("%d of %d switches can be clicked", clickable, switches)
	}
}

func largeFabric(t *testing.T, browser context.Context) {
	plan := design(t, 5504, 43, 16)
	if *fullSize {
		plan = design(t, 22016, 8, 64)
	}
	scenario := incident(3, fabricsim.Incast)
	scenario.SilentBystanders = 3
	picture, truths := simulate(t, plan, scenario)
	handler := showing(t, plan, picture)
	size := answer(handler, request("/api/overview")).Body.Len()
	t.Logf("%d switches and %d cables have an overview of %d kB", len(plan.Switches), len(plan.Cables), size/1000)
	if len(plan.Switches) < 1024 || size > 256_000 {
		t.Error("want at least 1,024 switches in at most 256 kB")
	}
	p := open(t, browser, handler)
	p.screenshot("large")
	wantSwitchesApart(p, len(plan.Switches))
	p.wantCount(".switch.unseen", 3)
	p.wantText("article .place", truths[0].Places[0].Switch)
	t.Logf("a redraw takes %.0f ms", evaluate[float64](p, `(start => {
		document.querySelector('button[value=pauses]').click();
		document.getElementById('map').getBBox();
		return performance.now() - start;
	})(performance.now())`))

	last := plan.Switches[len(plan.Switches)-1]
	p.click(switchNamed(last.Name))
	p.wantText("aside h2", last.Name)
	p.wantCount("aside tbody tr", len(last.Links()))
	p.screenshot("large-switch")
	server := plan.Servers[len(plan.Servers)/2]
	p.find(server.Name)
	p.wantText("aside h2", server.Name)
	p.wantCount(".ring.selected", len(server.Links()))
	p.screenshot("large-server")
}
