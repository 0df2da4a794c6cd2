package diagnosis

import (
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/telemetry"
)

func storm(r *rig) { r.pause(1, "gpu-3", "leaf-2", "spine-1", "leaf-1", "gpu-1") }

const stormFound = "pfc-storm leaf-1>gpu-1 [spine-1>leaf-1 leaf-2>spine-1 leaf-2>gpu-3]"

type scene struct {
	arrange func(*rig)
	want    string
}

func play(t *testing.T, scenes map[string]scene) {
	for name, s := range scenes {
		r := newRig(t, 3, 2, 2)
		s.arrange(r)
		report := r.diagnose()
		if got := brief(report); got != s.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, s.want)
		}
		for _, cause := range report.Causes {
			if cause.Summary == "" || len(cause.Evidence) == 0 || cause.Next == "" || cause.Port == "" {
				t.Errorf("%s: %+v", name, cause)
			}
		}
	}
}

func TestPausesAreFollowedToTheirRoot(t *testing.T) {
	play(t, map[string]scene{
		"healthy and busy":       {func(*rig) {}, ""},
		"storm":                  {storm, stormFound},
		"through an unseen hop":  {func(r *rig) { storm(r); r.silence("spine-1") }, stormFound},
		"to an unseen leaf":      {func(r *rig) { storm(r); r.silence("leaf-1") }, "unseen-switch leaf-1>spine-1 [spine-1>leaf-1 leaf-2>spine-1 leaf-2>gpu-3]"},
		"held by the watchdog":   {func(r *rig) { r.port("leaf-1", "gpu-1").Stormed = true }, "pfc-storm leaf-1>gpu-1"},
		"a victim's watchdog":    {func(r *rig) { storm(r); r.port("spine-1", "leaf-1").Stormed = true }, stormFound},
		"a switch's own storm":   {func(r *rig) { r.pause(1, "leaf-1", "spine-2") }, "pfc-storm spine-2>leaf-1 [leaf-1>spine-2]"},
		"slow receiver":          {func(r *rig) { r.pause(0.7, "spine-1", "leaf-1", "gpu-2") }, "slow-receiver leaf-1>gpu-2 [spine-1>leaf-1]"},
		"an upper bound is none": {func(r *rig) { r.port("leaf-1", "gpu-1").Paused = known(0.6) }, ""},
		"two storms that cross": {
			func(r *rig) {
				r.pause(1, "leaf-2", "spine-1", "leaf-1", "gpu-1")
				r.pause(1, "leaf-1", "spine-1", "leaf-2", "gpu-3")
			},
			"pfc-storm leaf-1>gpu-1 [spine-1>leaf-1 leaf-2>spine-1]; pfc-storm leaf-2>gpu-3 [spine-1>leaf-2 leaf-1>spine-1]",
		},
		"deadlock": {
			func(r *rig) {
				r.pause(1, "leaf-1", "spine-1", "leaf-2", "spine-2", "leaf-1")
				r.pause(1, "leaf-3", "spine-1")
			},
			"pfc-deadlock leaf-2>spine-1 [leaf-2>spine-2 spine-2>leaf-1 leaf-1>spine-1 spine-1>leaf-2 leaf-3>spine-1]",
		},
	})
}

func TestCongestionIsToldApart(t *testing.T) {
	incast := func(r *rig) {
		r.congest("leaf-1", "gpu-1")
		r.pause(0.6, "spine-1", "leaf-1")
	}
	// uplinks gives leaf-1 a load on each of its two, and lets no server fill one alone.
	uplinks := func(r *rig, first, second float64, marked telemetry.Gauge) {
		r.port("leaf-1", "spine-1").Tx, r.port("leaf-1", "spine-2").Tx = known(first), known(second)
		r.port("leaf-1", "spine-1").Marked = marked
		r.port("leaf-1", "gpu-1").Rx, r.port("leaf-1", "gpu-2").Rx = known(first/2), known(first/2)
	}
	bursts := func(r *rig, sustained float64) {
		r.congest("leaf-1", "gpu-1")
		r.port("leaf-1", "gpu-1").Tx, r.port("leaf-1", "gpu-1").Sustained = known(0.9), known(sustained)
	}
	rests := func(r *rig, untimed bool) {
		incast(r)
		r.pause(0.75, "spine-1", "leaf-1")
		r.port("leaf-1", "gpu-1").Tx, r.port("spine-1", "leaf-1").Untimed = known(0.78), untimed
	}
	play(t, map[string]scene{
		"incast between rests": {func(r *rig) { rests(r, false) }, "incast leaf-1>gpu-1 [spine-1>leaf-1]"},
		"bursts of PFC frames": {func(r *rig) { rests(r, true) }, ""},
		"PFC frames and no burst": {
			func(r *rig) { r.pause(0.75, "spine-1", "leaf-1"); r.port("spine-1", "leaf-1").Untimed = true },
			"slow-receiver leaf-1>spine-1 [spine-1>leaf-1]",
		},
		"bursts close together":   {func(r *rig) { bursts(r, 0.7) }, ""},
		"bursts without rest":     {func(r *rig) { bursts(r, 0.85) }, "ecn-congestion leaf-1>gpu-1"},
		"imbalance between rests": {func(r *rig) { uplinks(r, 0.5, 0.08, known(0.2)) }, "ecmp-imbalance leaf-1>spine-1"},
		"a chance collision":      {func(r *rig) { uplinks(r, 0.5, 0.2, known(0.2)) }, ""},
		"imbalance with no marks": {func(r *rig) { uplinks(r, 0.7, 0.05, telemetry.Gauge{}) }, "ecmp-imbalance leaf-1>spine-1"},
		"one flow with no marks":  {func(r *rig) { uplinks(r, 0.7, 0, telemetry.Gauge{}); r.port("leaf-1", "gpu-1").Rx = known(0.7) }, ""},
		"incast":                  {incast, "incast leaf-1>gpu-1 [spine-1>leaf-1]"},
		"with no ECN counters":    {func(r *rig) { incast(r); r.port("leaf-1", "gpu-1").Marked = telemetry.Gauge{} }, "incast leaf-1>gpu-1 [spine-1>leaf-1]"},
		"ECN alone":               {func(r *rig) { r.congest("leaf-1", "gpu-1") }, "ecn-congestion leaf-1>gpu-1"},
		"a marked burst":          {func(r *rig) { r.congest("leaf-1", "gpu-1"); r.port("leaf-1", "gpu-1").Tx = known(0.4) }, ""},
		"imbalance":               {func(r *rig) { r.congest("leaf-1", "spine-2"); r.port("leaf-1", "spine-1").Tx = known(0.3) }, "ecmp-imbalance leaf-1>spine-2"},
		"all uplinks full":        {func(r *rig) { r.congest("leaf-1", "spine-1"); r.congest("leaf-1", "spine-2") }, "ecn-congestion leaf-1>spine-1"},
		"after a lost uplink":     {func(r *rig) { r.cut("leaf-1", "spine-1"); r.congest("leaf-1", "spine-2") }, "link-down spine-1>leaf-1 [leaf-1>spine-2]"},
		"a storm comes first":     {func(r *rig) { r.congest("leaf-3", "gpu-5"); storm(r) }, stormFound + "; ecn-congestion leaf-3>gpu-5"},
	})
}

func TestAnImbalanceOfPinnedPathsIsNotBlamedOnECMP(t *testing.T) {
	r := newRig(t, 3, 2, 2)
	r.plan.Pinned = true
	r.congest("leaf-1", "spine-2")
	r.port("leaf-1", "spine-1").Tx = known(0.3)
	causes := r.diagnose().Causes
	if len(causes) != 1 || !strings.Contains(causes[0].Summary, "their job needs placing") || !strings.Contains(causes[0].Next, "show pins") {
		t.Errorf("%+v", causes)
	}
}

func TestLossIsFoundOnItsLink(t *testing.T) {
	play(t, map[string]scene{
		"dead cable": {func(r *rig) { r.cut("leaf-1", "spine-1") }, "link-down spine-1>leaf-1"},
		"shut port":  {func(r *rig) { r.cut("leaf-1", "spine-1"); r.port("leaf-1", "spine-1").State = api.PortShut }, "link-down leaf-1>spine-1"},
		"flapping":   {func(r *rig) { r.port("leaf-1", "spine-1").Flaps, r.port("spine-1", "leaf-1").Flaps = 9, 9 }, "link-down spine-1>leaf-1"},
		"dead spine": {
			func(r *rig) {
				r.cut("leaf-1", "spine-2")
				r.cut("leaf-2", "spine-2")
				r.cut("leaf-3", "spine-2")
				r.silence("spine-2")
			},
			"unseen-switch spine-2>leaf-1",
		},
		"dirty link": {func(r *rig) {
			r.port("leaf-1", "spine-1").Errors, r.port("spine-1", "leaf-1").Errors = known(900), known(30)
		}, "link-errors leaf-1>spine-1"},
		"silent loss": {
			func(r *rig) { r.port("spine-1", "leaf-2").Received = []uint64{55e6, 56e6, 55e6, 54e6, 53e6} }, "silent-loss leaf-2>spine-1",
		},
		"a burst at a window's edge": {func(r *rig) { r.port("spine-1", "leaf-2").Received = []uint64{55e6, 56e6, 55e6, 61e6, 50e6} }, ""},
		"a small loss that lasts": {
			func(r *rig) { r.port("spine-1", "leaf-2").Received = []uint64{54.5e6, 55.5e6, 54.5e6, 55.5e6, 54.5e6} }, "silent-loss leaf-2>spine-1",
		},
		"a loss that has ended": {func(r *rig) { r.port("spine-1", "leaf-2").Received = []uint64{50e6, 51e6, 50e6, 56e6, 55e6} }, ""},
		"a switch that is a window ahead": {
			func(r *rig) {
				sample := r.picture.Samples[r.plan.Find("spine-1")]
				sample.WindowsEnd = sample.WindowsEnd.Add(api.CountWindow)
				for i := range sample.Ports {
					sample.Ports[i].Sent, sample.Ports[i].Received = []uint64{56e6, 55e6, 56e6, 55e6, 5e6}, []uint64{56e6, 55e6, 56e6, 55e6, 5e6}
				}
			}, "",
		},
		"lossy class": {
			func(r *rig) {
				r.port("spine-1", "leaf-1").Lossy, r.port("leaf-1", "gpu-2").Lossy = known(0.9), known(0.9)
			}, "roce-in-lossy-queue leaf-1>gpu-2",
		},
		"lossless drops": {func(r *rig) { r.port("leaf-3", "spine-1").LosslessDrops = known(40) }, "lossless-drops leaf-3>spine-1"},
	})
}

func TestWhatIsNotSeenIsNotHealthy(t *testing.T) {
	for name, blind := range map[string]func(*rig){
		"silent":    func(r *rig) { r.silence("leaf-2") },
		"absent":    func(r *rig) { delete(r.picture.Samples, r.plan.Find("leaf-2")) },
		"stale":     func(r *rig) { r.picture.Samples[r.plan.Find("leaf-2")].Stale = "its counters stopped" },
		"lost port": func(r *rig) { r.port("leaf-2", "gpu-3").Alias = "etp99" },
	} {
		r := newRig(t, 3, 2, 2)
		blind(r)
		report := r.diagnose()
		if unseen := slices.Concat(report.Unseen, report.Gaps); report.Healthy() || len(report.Causes) > 0 || len(unseen) != 1 || unseen[0].Switch != "leaf-2" {
			t.Errorf("%s: %+v", name, report)
		}
	}
}

func TestAJobSeesOnlyItsPaths(t *testing.T) {
	r := newRig(t, 3, 2, 2)
	storm(r)
	r.cut("leaf-3", "spine-2")
	r.silence("leaf-3")
	if report := r.diagnose("gpu-4", "gpu-2"); brief(report) != "pfc-storm leaf-1>gpu-1 [spine-1>leaf-1 leaf-2>spine-1]" || len(report.Unseen) > 0 {
		t.Errorf("a job that another's storm holds up: %s, %v", brief(report), report.Unseen)
	}
	r = newRig(t, 3, 2, 2)
	r.cut("leaf-1", "spine-2")
	if report := r.diagnose("gpu-1", "gpu-2"); !report.Healthy() {
		t.Errorf("a job within one leaf: %s", brief(report))
	}
}

func TestNamesCannotBreakOutOfTheNextCommand(t *testing.T) {
	if got := remotely(&node{Device: &fabric.Device{Name: "a;b"}}, "ethtool -S", "$(c)"); got != `ssh 'a;b' ethtool -S ''\''$(c)'\'''` {
		t.Error(got)
	}
}

// BenchmarkAt1024Switches decodes and diagnoses the samples of 98,304 ports, in a storm.
func BenchmarkAt1024Switches(b *testing.B) {
	const leaves, spines, servers = 512, 512, 64
	inventory, topology := []string{"hostname,mac,role,rail"}, []string{"device,port,peer,peer-port,speed"}
	for i := range leaves {
		inventory = append(inventory, fmt.Sprintf("leaf-%d,02:00:00:01:%02x:%02x,leaf,1", i, i/256, i%256), fmt.Sprintf("spine-%d,02:00:00:02:%02x:%02x,spine,", i, i/256, i%256))
		for n := range servers {
			topology = append(topology, fmt.Sprintf("leaf-%d,etp%d,spine-%d,etp%d,400G", i, n+1, (i+n)%spines, n+1), fmt.Sprintf("leaf-%d,etp%d,gpu-%d,nic1,400G", i, servers+n+1, i*servers+n))
		}
	}
	r := rigOf(b, inventory, topology)
	r.pause(1, "leaf-0", "gpu-0")
	for _, spine := range r.plan.Find("leaf-0").Neighbours() {
		for _, leaf := range spine.Neighbours() {
			if leaf.Name != "leaf-0" && spine.Role == fabric.Spine {
				r.pause(1, leaf.Name, spine.Name, "leaf-0")
			}
		}
	}
	texts := map[*fabric.Device][]byte{}
	for d, sample := range r.picture.Samples {
		texts[d], _ = json.Marshal(sample)
	}
	r.picture = nil
	for b.Loop() {
		picture := &Picture{Samples: map[*fabric.Device]*api.Sample{}}
		for d, text := range texts {
			picture.Samples[d] = &api.Sample{}
			if err := json.Unmarshal(text, picture.Samples[d]); err != nil {
				b.Fatal(err)
			}
		}
		if report := Diagnose(r.plan, picture, nil); len(report.Causes) != 1 || !strings.HasPrefix(brief(report), "pfc-storm leaf-0>gpu-0") {
			b.Fatalf("%d causes", len(report.Causes))
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys>>20), "peak-MiB")
}
