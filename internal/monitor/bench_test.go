package monitor

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"ucentral-agent/internal/state"
	"ucentral-agent/internal/switchtest"
	"ucentral-agent/internal/testenv"
	"ucentral-agent/telemetry"
	"ucentral-agent/telemetry/prom"
)

const benchPorts = 512

type bench struct {
	*switchtest.Generated
	b       *testing.B
	monitor *Monitor
	client  *redis.Client
	polls   int
}

func newBench(b *testing.B) *bench {
	x := &bench{Generated: switchtest.Generate(b, benchPorts), b: b}
	x.monitor, x.client = New(Options{Root: x.Root}), x.Client(switchtest.Counters)
	b.Cleanup(x.monitor.collector.Close)
	for range 2 {
		x.pollAll()
		x.sweep()
	}
	return x
}

// pollAll stamps every group as polled, so that the next sweep is a full one.
func (x *bench) pollAll() {
	x.polls++
	for group := range telemetry.FirstDetail {
		x.client.HSet(x.b.Context(), "COUNTERS:TIME_STAMP", switchtest.StampField(group), int64(1e6+x.polls)*1e9)
	}
}

func (x *bench) sweep() {
	x.Now = x.Now.Add(time.Millisecond)
	x.monitor.step(x.b.Context(), x.Now)
	for group := range telemetry.FirstDetail {
		if s := x.monitor.Snapshot(); !s.Tables[group].At.Equal(x.Now) {
			x.b.Fatalf("%s was not swept: %s", group.Info().Name, s.Unreachable)
		}
	}
}

func (x *bench) redisCPU() time.Duration {
	var seconds float64
	info := x.client.InfoMap(x.b.Context(), "cpu").Val()["CPU"]
	for _, field := range []string{"used_cpu_sys", "used_cpu_user"} {
		part, err := strconv.ParseFloat(info[field], 64)
		if err != nil {
			x.b.Fatal(err)
		}
		seconds += part
	}
	return time.Duration(seconds * 1e9)
}

func spend(total *time.Duration, clock func() time.Duration, work func()) {
	start := clock()
	work()
	*total += clock() - start
}

func compare(b *testing.B, ours, theirs time.Duration, baseline string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()*1e3/float64(b.N), "sweep-ms")
	b.ReportMetric(theirs.Seconds()*1e3/float64(b.N), baseline+"-ms")
	b.ReportMetric(float64(ours)/float64(theirs), "x-"+baseline)
}

type hashRead struct {
	key    string
	fields []string
}

// sweptFields lists, for each object, the fields that a full sweep stores.
func (x *bench) sweptFields() []hashRead {
	var reads []hashRead
	s := x.monitor.Snapshot()
	for table, kind := range map[string]telemetry.Kind{"PORT": telemetry.KindPort, "QUEUE": telemetry.KindQueue, "PG": telemetry.KindPriorityGroup, "BUFFER_POOL": telemetry.KindPool} {
		for name, oid := range x.client.HGetAll(x.b.Context(), "COUNTERS_"+table+"_NAME_MAP").Val() {
			port, number, _ := strings.Cut(name, ":")
			index, _ := strconv.Atoi(number)
			read := hashRead{key: "COUNTERS:" + oid}
			for group := range telemetry.FirstDetail {
				info := group.Info()
				for stat := info.First; info.Kind == kind && stat < info.End; stat++ {
					if group == telemetry.GroupWatchdog && !s.ByName[port].Lossless.Has(index) ||
						group == telemetry.GroupPause && !s.ByName[port].Lossless.Has(int(stat-info.First)) {
						continue
					}
					read.fields = append(read.fields, stat.Info().Field)
				}
			}
			reads = append(reads, read)
		}
	}
	// In the order of their ids, as the sweep goes: a random order would cost Redis cache misses.
	slices.SortFunc(reads, func(a, b hashRead) int { return strings.Compare(a.key, b.key) })
	return reads
}

// BenchmarkRedisCost compares Redis's CPU for a full sweep with that for a bare HMGET of the same fields in batches of 128.
func BenchmarkRedisCost(b *testing.B) {
	x := newBench(b)
	reads := x.sweptFields()
	var ours, bare time.Duration
	for b.Loop() {
		x.pollAll()
		spend(&ours, x.redisCPU, x.sweep)
		spend(&bare, x.redisCPU, func() {
			for batch := range slices.Chunk(reads, 128) {
				pipe := x.client.Pipeline()
				for _, read := range batch {
					pipe.HMGet(b.Context(), read.key, read.fields...)
				}
				if _, err := pipe.Exec(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	compare(b, ours, bare, "hmget")
}

type sink struct{ io.Writer }

func (sink) Header() http.Header { return http.Header{} }
func (sink) WriteHeader(int)     {}

func scrape(handler http.Handler, into io.Writer, encoding string) {
	request := httptest.NewRequest(http.MethodGet, "/metrics", nil)
	request.Header.Set("Accept-Encoding", encoding)
	handler.ServeHTTP(sink{into}, request)
}

// BenchmarkMemory fills the recorder with noisy counters in a process of its own, which is also scraped every 15 s
// and builds a state every minute. Its baseline is that process's resident size before the monitor starts.
func BenchmarkMemory(b *testing.B) {
	for _, ports := range []int{64, benchPorts} {
		b.Run(fmt.Sprint(ports, "-ports"), func(b *testing.B) {
			for b.Loop() {
				measureMemory(b, switchtest.Generate(b, ports))
			}
		})
	}
}

func measureMemory(b *testing.B, sw *switchtest.Generated) {
	const seconds = 16 * 60
	child := exec.Command(os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), "MONITOR_ROOT="+sw.Root), os.Stderr
	ticks, errIn := child.StdinPipe()
	replies, errOut := child.StdoutPipe()
	if err := errors.Join(errIn, errOut, child.Start()); err != nil {
		b.Fatal(err)
	}
	lines := bufio.NewScanner(replies)
	await := func() {
		if !lines.Scan() {
			b.Fatal("the monitor's process ended")
		}
	}
	mib := func(field string) float64 {
		status := testenv.ReadFile(b, fmt.Sprintf("/proc/%d/status", child.Process.Pid))
		kib, _ := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status)[1]), 64)
		return kib / 1024
	}
	await()
	empty := mib("VmRSS")
	for range seconds {
		sw.Shake()
		fmt.Fprintln(ticks, sw.Now.Unix())
		await()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(mib("VmHWM"), "peak-rss-MiB")
	b.ReportMetric(mib("VmHWM")-empty, "added-MiB")
	b.ReportMetric(mib("VmHWM")/empty, "x-empty")
	if err := errors.Join(ticks.Close(), child.Wait()); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(100*(child.ProcessState.UserTime()+child.ProcessState.SystemTime()).Seconds()/seconds, "%-of-a-core")
}

func TestMain(m *testing.M) {
	if root := os.Getenv("MONITOR_ROOT"); root == "" {
		goleak.VerifyTestMain(m)
	} else if err := followTicks(root); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// followTicks runs a monitor in the virtual seconds that come on standard input, and answers each.
func followTicks(root string) error {
	fmt.Println()
	m := New(Options{Root: root})
	handler := handlerOf(m)
	for ticks := bufio.NewScanner(os.Stdin); ticks.Scan(); fmt.Println() {
		second, err := strconv.ParseInt(ticks.Text(), 10, 64)
		if err != nil {
			return err
		}
		for tenth := range int64(10) {
			m.step(context.Background(), time.Unix(second, tenth*1e8))
		}
		if second%15 == 0 {
			scrape(handler, io.Discard, "gzip")
		}
		if second%60 == 0 {
			if _, err := state.Build(m.Snapshot(), m.Alarms(), state.Options{}); err != nil {
				return err
			}
		}
	}
	if frames := len(m.History("Ethernet0", time.Hour).Times); frames < 135 {
		return fmt.Errorf("the recorder holds only %d frames", frames)
	}
	return nil
}

func handlerOf(m *Monitor) http.Handler {
	return prom.Handler(func(context.Context) prom.Scrape { return prom.Scrape{Source: m} })
}
