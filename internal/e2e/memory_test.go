package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab/controller"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/switchtest"
	"ucentral-agent/internal/testenv"
	"ucentral-agent/internal/view"
)

// countingBox is a switch with synthetic counters and SONiC's models, and a leaf's document for it.
func countingBox(b *testing.B, ports int) (*switchtest.Generated, *box, string) {
	counters := switchtest.Generate(b, ports)
	factory, document := bigSwitch(b, ports)
	box := newBox(b, counters.Root, counters.Client(switchtest.Config))
	box.load(factory)
	platform, host := b.TempDir(), sonic.Host(box.root)
	check(b, image.Build(platform, image.Spec{}))
	for link, target := range map[string]string{
		host.Path(sonic.ModelDir): testenv.Models(b, true), host.HWSKUDir(factory): filepath.Dir(filepath.Join(platform, image.HeadroomTable)),
	} {
		check(b, os.MkdirAll(filepath.Dir(link), 0o755))
		check(b, os.Symlink(target, link))
	}
	box.reportARSCapability()
	check(b, counters.Client(switchtest.Appl).Del(b.Context(), "PORT_TABLE:PortInitDone").Err()) // no swss will give evidence
	counters.Shake()
	return counters, box, document
}

func pushDocument(b *testing.B, gateway *controller.Controller, document string) {
	if status := must(gateway.Push(b.Context(), serial, []byte(document)))(b).Status; status.Error != 0 {
		b.Fatal(status)
	}
}

func reportMemory(b *testing.B, name string, found, limit float64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(found, name)
	if found > limit {
		b.Errorf("%s is %.1f, over the limit of %.0f", name, found, limit)
	}
}

// BenchmarkIdleDaemon is the highest resident size of a connected, configured daemon that follows 64 ports for 20 s.
func BenchmarkIdleDaemon(b *testing.B) {
	for b.Loop() {
		counters, box, document := countingBox(b, 64)
		pushDocument(b, box.connect(), document)
		var highest float64
		for second := range 25 {
			counters.Shake()
			time.Sleep(time.Second)
			if second >= 5 {
				highest = max(highest, box.memory("VmRSS"))
			}
		}
		reportMemory(b, "idle-RSS-MiB", highest, 40)
	}
}

// buildHastened builds the agent with one change: its monitor takes the time from the date of a file.
func buildHastened(b *testing.B) string {
	const realClock = "m.step(ctx, polled)"
	dir, source := b.TempDir(), testenv.Repo("internal/monitor/monitor.go")
	text := string(testenv.ReadFile(b, source))
	if !strings.Contains(text, realClock) {
		b.Fatal("the monitor reads its clock in another way")
	}
	text = strings.NewReplacer(realClock, `clock, _ := os.Stat(m.options.Root + "/clock"); m.step(ctx, clock.ModTime())`, "import (", `import ("os"`).Replace(text)
	changed, overlay, binary := filepath.Join(dir, "monitor.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "ucentral-agent")
	testenv.WriteFile(b, changed, text, 0o644)
	testenv.WriteFile(b, overlay, string(must(json.Marshal(map[string]any{"Replace": map[string]string{source: changed}}))(b)), 0o644)
	build := exec.Command("go", "build", "-tags=grpcnotrace", "-ldflags=-s -w", "-overlay", overlay, "-o", binary, "./cmd/ucentral-agent")
	build.Dir, build.Stderr = testenv.Repo(), os.Stderr
	check(b, build.Run())
	return binary
}

// BenchmarkFullDaemon fills the recorder of a connected, configured daemon with 16 hastened minutes of noise on 512 ports.
// The result is its peak resident size over the last minutes, in which it is scraped, reports its state and diagnoses.
func BenchmarkFullDaemon(b *testing.B) {
	const longSteps, seconds = 90, 76
	binary := buildHastened(b)
	for b.Loop() {
		counters, box, document := countingBox(b, 512)
		address := freeAddress(b)
		box.binary, box.settings = binary, fmt.Sprintf("metrics: %q", address)
		box.file("clock", "")
		clock := filepath.Join(box.root, "clock")
		check(b, os.Chtimes(clock, counters.Now, counters.Now))
		gateway := box.connect()
		pushDocument(b, gateway, document)
		b.ReportMetric(box.memory("VmHWM"), "push-peak-RSS-MiB")
		errorRatio := func() float64 { // changes with each poll
			return must(call[view.OpticList](box, "show/optics", api.Order{Ports: []string{"Ethernet0"}}))(b).Optics[0].PreFECBER.Value
		}
		for step := range longSteps + seconds {
			if step < longSteps {
				counters.Now = counters.Now.Add(9 * time.Second)
			} else if step == longSteps {
				check(b, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", box.process.Process.Pid), []byte("5"), 0)) // resets VmHWM
			}
			before, next := errorRatio(), counters.Now.Add(time.Second)
			check(b, os.Chtimes(clock, next, next))
			counters.Shake()
			for tries := 0; errorRatio() == before && tries < 100; tries++ { // a lost poll shows in the count of frames
				time.Sleep(20 * time.Millisecond)
			}
			if step%15 == 0 {
				scrape(b, address)
			}
			if step%30 == 5 {
				states := len(gateway.Notifications(serial, "state"))
				must(gateway.Command(b.Context(), serial, "request", map[string]any{"message": "state"}))(b)
				must(gateway.WaitNotification(b.Context(), serial, "state", states))(b)
				must(call[json.RawMessage](box, "diagnose", api.Order{}))(b)
			}
		}
		reportMemory(b, "peak-RSS-MiB", box.memory("VmHWM"), 64)
		recording := must(call[api.Recording](box, "debug/recording", api.Order{Ports: []string{"Ethernet0"}}))(b)
		if times := recording.Ports[0].Times; len(times) < 130 || counters.Now.Sub(times[0]) < 14*time.Minute {
			b.Fatalf("the recorder holds only %d frames, at %.1f MiB", len(times), box.memory("VmHWM"))
		}
	}
}
