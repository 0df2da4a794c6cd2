package fabric

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"ucentral-agent/internal/testenv"
)

// BenchmarkScale runs design, generate and check as a user would, for 262,144 GPUs and for a tenth of that.
// Cost is the processes' CPU time, and memory the larger of their peak resident sizes.
func BenchmarkScale(b *testing.B) {
	const mostMiB, mostRatio = 2048, 30
	program := filepath.Join(b.TempDir(), "ucentral-fabric")
	if output, err := exec.Command("go", "build", "-o", program, testenv.Repo("cmd/ucentral-fabric")).CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	peakKiB := int64(0)
	run := func(gpus, documents int) (cost time.Duration) {
		dir := b.TempDir()
		for _, args := range [][]string{
			{"design", "--gpus", strconv.Itoa(gpus), "--rails", "8", "--radix", "128"},
			{"generate", "--out", "."},
			{"check"},
		} {
			command := exec.Command(program, args...)
			command.Dir = dir
			if output, err := command.CombinedOutput(); err != nil {
				b.Fatalf("%v\n%s", err, output)
			}
			cost += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
			peakKiB = max(peakKiB, command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
		}
		if written, _ := filepath.Glob(filepath.Join(dir, "*.json")); len(written) != documents {
			b.Fatalf("%d documents, want %d", len(written), documents)
		}
		return cost
	}
	var tenth, full time.Duration
	for b.Loop() {
		for range 3 {
			tenth += run(26_216, 8*(52+32))
			full += run(262_144, 6144)
		}
	}
	ratio := full.Seconds() / tenth.Seconds()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(full.Seconds()/float64(3*b.N), "cpu-s")
	b.ReportMetric(ratio, "x-a-tenth")
	b.ReportMetric(float64(peakKiB)/1024, "peak-MiB")
	if ratio > mostRatio || peakKiB > mostMiB<<10 {
		b.Errorf("%.1f times the cost of a tenth in %d MiB; the limits are %d and %d", ratio, peakKiB>>10, mostRatio, mostMiB)
	}
}
