package collect

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"ucentral-agent/telemetry"
)

type cpuTimes struct{ busy, total float64 }

// readHost reads /proc under the root. What cannot be read stays absent, and diagnose says so.
func (c *Collector) readHost() {
	read := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(c.options.Root, "/proc", name))
		return string(text)
	}
	host := parseMemory(read("meminfo"))
	if uptime := leadingNumbers(read("uptime"), 1); uptime != nil {
		host.Uptime = telemetry.Known(uptime[0])
	}
	host.Load = leadingNumbers(read("loadavg"), 3)
	times := parseCPUTimes(read("stat"))
	host.CPU, c.cpu = busyShares(c.cpu, times), times
	c.working.Host = host
}

// leadingNumbers returns the first count words of text as numbers, or nil.
func leadingNumbers(text string, count int) []float64 {
	words := strings.Fields(text)
	if len(words) < count {
		return nil
	}
	numbers := make([]float64, count)
	for i := range numbers {
		var err error
		numbers[i], err = strconv.ParseFloat(words[i], 64)
		if err != nil || !(numbers[i] >= 0 && numbers[i] < 1e20) {
			return nil
		}
	}
	return numbers
}

func parseMemory(meminfo string) telemetry.Host {
	var host telemetry.Host
	wanted := map[string]*telemetry.Gauge{
		"MemTotal": &host.MemoryTotal, "MemFree": &host.MemoryFree, "MemAvailable": &host.MemoryAvailable,
		"Cached": &host.MemoryCached, "Buffers": &host.MemoryBuffered,
	}
	for line := range strings.Lines(meminfo) {
		name, rest, _ := strings.Cut(line, ":")
		if gauge := wanted[name]; gauge != nil {
			if kib := leadingNumbers(rest, 1); kib != nil {
				*gauge = telemetry.Known(kib[0] * 1024)
			}
		}
	}
	return host
}

// parseCPUTimes reads the columns user, nice, system, idle, iowait, irq, softirq and steal (proc_stat(5)).
func parseCPUTimes(stat string) []cpuTimes {
	var all []cpuTimes
	for line := range strings.Lines(stat) {
		name, rest, _ := strings.Cut(line, " ")
		if !strings.HasPrefix(name, "cpu") {
			break
		}
		if t := leadingNumbers(rest, 8); t != nil {
			busy := t[0] + t[1] + t[2] + t[5] + t[6] + t[7]
			all = append(all, cpuTimes{busy: busy, total: busy + t[3] + t[4]})
		}
	}
	return all
}

func busyShares(before, now []cpuTimes) []float64 {
	if len(before) != len(now) {
		return nil
	}
	var shares []float64
	for i := range now {
		elapsed := now[i].total - before[i].total
		if elapsed <= 0 {
			return nil
		}
		shares = append(shares, min(max((now[i].busy-before[i].busy)/elapsed, 0), 1))
	}
	return shares
}
