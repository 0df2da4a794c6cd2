package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/switchtest"
	"ucentral-agent/internal/testenv"
)

const (
	comparedPorts = 512
	scrapeSeconds = 15
	// maxCPURatio is the most that the agent may take of what the exporter takes, each with its share of Redis.
	maxCPURatio = 0.2
)

// BenchmarkCPUBesideExporter compares a minute of the daemon with the same minute of vinted/sonic-exporter.
// Each reads a switch of its own. A third switch, which nobody reads, shows what the counters' writes alone cost Redis.
func BenchmarkCPUBesideExporter(b *testing.B) {
	binary := os.Getenv("SONIC_EXPORTER")
	if binary == "" {
		// The testing package shows a benchmark's reason for skipping only under -v.
		fmt.Println(b.Name(), "is skipped: set SONIC_EXPORTER to the binary of vinted/sonic-exporter")
		b.SkipNow()
	}
	for b.Loop() {
		compareCPU(b, binary)
	}
}

func compareCPU(b *testing.B, exporterBinary string) {
	ours, box, document := countingBox(b, comparedPorts)
	theirs, _, _ := countingBox(b, comparedPorts)
	unread, _, _ := countingBox(b, comparedPorts)
	agentAddress, exporterAddress := freeAddress(b), freeAddress(b)
	box.settings = fmt.Sprintf("metrics: %q", agentAddress)
	pushDocument(b, box.connect(), document)
	testenv.Eventually(b, func() error { return scrapeWhole(agentAddress) })
	exporter := startExporter(b, exporterBinary, theirs.Socket, exporterAddress)

	clock := time.NewTicker(time.Second)
	defer clock.Stop()
	var polls []time.Time
	run := func(seconds int) {
		var scrapes errgroup.Group
		for second := range seconds {
			if second%scrapeSeconds == 0 {
				scrapes.Go(func() error { return scrapeWhole(agentAddress) })
				scrapes.Go(func() error { return scrapeWhole(exporterAddress) })
			}
			ours.Shake()
			polls = append(polls, time.Now())
			theirs.Shake()
			unread.Shake()
			<-clock.C
		}
		check(b, scrapes.Wait())
	}
	measure := func() (agent, peer cpuUse) {
		writes := redisSeconds(b, unread)
		agent = cpuUse{own: processSeconds(b, box.process), redis: redisSeconds(b, ours) - writes}
		peer = cpuUse{own: processSeconds(b, exporter), redis: redisSeconds(b, theirs) - writes}
		return agent, peer
	}

	run(scrapeSeconds) // starting up is not part of the minute
	agentBefore, peerBefore := measure()
	run(60)
	agent, peer := measure()
	agent, peer = agent.since(agentBefore), peer.since(peerBefore)

	ratio := agent.total() / peer.total()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(agent.own, "agent-s")
	b.ReportMetric(agent.redis, "agent-redis-s")
	b.ReportMetric(peer.own, "exporter-s")
	b.ReportMetric(peer.redis, "exporter-redis-s")
	b.ReportMetric(ratio, "x-exporter")
	requireFollowed(b, box, polls)
	if ratio > maxCPURatio {
		b.Errorf("the agent took %v and the exporter %v: a ratio of %.2f, over the limit of %.1f", agent, peer, ratio, maxCPURatio)
	}
}

// cpuUse is the seconds of CPU that a program has taken, and that it has made Redis take.
type cpuUse struct{ own, redis float64 }

func (u cpuUse) since(before cpuUse) cpuUse {
	return cpuUse{own: u.own - before.own, redis: u.redis - before.redis}
}

func (u cpuUse) total() float64 { return u.own + u.redis }

func (u cpuUse) String() string { return fmt.Sprintf("%.2f s + %.2f s of Redis", u.own, u.redis) }

// processSeconds adds up utime, stime and those of the children that have ended (proc_pid_stat(5)).
func processSeconds(b *testing.B, process *exec.Cmd) float64 {
	const ticksPerSecond = 100
	stat := testenv.ReadFile(b, fmt.Sprintf("/proc/%d/stat", process.Process.Pid))
	afterName := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	var ticks float64
	for _, field := range afterName[11:15] {
		ticks += must(strconv.ParseFloat(string(field), 64))(b)
	}
	return ticks / ticksPerSecond
}

func redisSeconds(b *testing.B, sw *switchtest.Generated) float64 {
	info := must(sw.Client(switchtest.Counters).InfoMap(b.Context(), "cpu").Result())(b)["CPU"]
	user := must(strconv.ParseFloat(info["used_cpu_user"], 64))(b)
	system := must(strconv.ParseFloat(info["used_cpu_sys"], 64))(b)
	return user + system
}

// requireFollowed keeps an agent that skips polls from looking cheap.
func requireFollowed(b *testing.B, box *box, polls []time.Time) {
	const mayMiss = 3
	from := time.Now().Add(-45 * time.Second) // the recorder merges older polls
	recording := must(call[api.Recording](box, "debug/recording", api.Order{Ports: []string{"Ethernet0"}}))(b)
	made, seen := countAfter(polls, from), countAfter(recording.Ports[0].Times, from)
	if seen < made-mayMiss {
		b.Errorf("the agent followed only %d of the last %d polls", seen, made)
	}
}

func countAfter(times []time.Time, from time.Time) (count int) {
	for _, at := range times {
		if at.After(from) {
			count++
		}
	}
	return count
}

// startExporter leaves every setting at its default, but for where it reads and listens.
func startExporter(b *testing.B, binary, redisSocket, address string) *exec.Cmd {
	exporter := exec.Command(binary, "--web.listen-address", address)
	exporter.Env = append(os.Environ(), "REDIS_NETWORK=unix", "REDIS_ADDRESS="+redisSocket)
	exporter.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(b, exporter.Start())
	b.Cleanup(func() {
		_ = exporter.Process.Kill()
		_ = exporter.Wait()
	})
	testenv.Eventually(b, func() error {
		response, err := http.Get("http://" + address)
		if err != nil {
			return err
		}
		return response.Body.Close()
	})
	return exporter
}

var failedCollector = regexp.MustCompile(`(?m)^sonic_\w+_collector_success 0$`)

// scrapeWhole asks for a compressed page, as Prometheus does. A program that gave up half way would look cheap.
func scrapeWhole(address string) error {
	const fewestSeries = 100 * comparedPorts
	response, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if failed := failedCollector.Find(page); failed != nil {
		return fmt.Errorf("%s reports %s", address, failed)
	}
	if lines := bytes.Count(page, []byte("\n")); lines < fewestSeries {
		return fmt.Errorf("%s served only %d lines", address, lines)
	}
	return nil
}
