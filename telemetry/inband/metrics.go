package inband

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// gaugeLifetime is how long a silent queue's last readings are still exported. Its age is exported for longer.
const gaugeLifetime = time.Minute

// WriteMetrics writes the statistics in Prometheus's text format. Labels hold only numbers, and the tables bound
// how many there are; flows and queue pairs are never labels.
func (a *Aggregator) WriteMetrics(w io.Writer) error {
	v := a.View()
	m := metrics{out: bufio.NewWriter(w)}
	for _, total := range []struct {
		name, help string
		value      uint64
	}{
		{"datagrams", "Datagrams received.", v.Totals.Datagrams},
		{"denied_datagrams", "Datagrams from outside the configured sources.", v.Totals.Denied},
		{"skipped_datagrams", "Datagrams missing from a sender's sequence. Less the late ones, these were lost.", v.Totals.Skipped},
		{"late_datagrams", "Skipped datagrams that came after all.", v.Totals.Late},
		{"reports", "Reports decoded.", v.Totals.Reports},
		{"malformed_reports", "Reports that could not be decoded.", v.Totals.Malformed},
		{"incomplete_reports", "Reports that lack part of their path.", v.Totals.Incomplete},
		{"untracked_samples", "Samples that found their table full.", v.Totals.Untracked},
		{"drop_reports", "Reports of a dropped packet.", v.Totals.Drops},
		{"cnp_reports", "Reports of a congestion notification packet.", v.Totals.CNPs},
		{"pfc_reports", "Reports of a PFC frame.", v.Totals.PFCFrames},
	} {
		m.family(total.name+"_total", "counter", total.help)
		m.sample("", float64(total.value))
	}
	m.hops(v.Hops)
	m.paths(v.Paths)
	m.family("hop_drops_total", "counter", "Reported drops, by the device's reason code.")
	for _, drop := range v.Drops {
		m.sample(drop.labels()+label("reason", drop.Reason), float64(drop.Count))
	}
	return m.out.Flush()
}

// metrics writes one family after another, and leaves out those without a sample.
type metrics struct {
	out           *bufio.Writer
	name, heading string
}

func (m *metrics) family(name, kind, help string) {
	m.name = "ucentral_int_" + name
	m.heading = fmt.Sprintf("# HELP %[1]s %s\n# TYPE %[1]s %[3]s\n", m.name, help, kind)
}

func (m *metrics) sample(labels string, value float64) {
	if labels != "" {
		labels = "{" + labels + "}"
	}
	fmt.Fprintf(m.out, "%s%s%s %s\n", m.heading, m.name, labels, strconv.FormatFloat(value, 'f', -1, 64))
	m.heading = ""
}

func (m *metrics) percentiles(labels string, p *Percentiles, age Age) {
	if p != nil && age.Duration() <= gaugeLifetime {
		m.sample(labels+`,percentile="50"`, float64(p.P50)/1e9)
		m.sample(labels+`,percentile="95"`, float64(p.P95)/1e9)
		m.sample(labels+`,percentile="99"`, float64(p.P99)/1e9)
	}
}

func (m *metrics) hops(hops []HopView) {
	each := func(name, kind, help string, write func(labels string, h *HopView)) {
		m.family(name, kind, help)
		for i := range hops {
			write(hops[i].labels(), &hops[i])
		}
	}
	fresh := func(r *Reading) bool { return r != nil && r.Age.Duration() <= gaugeLifetime }
	each("hop_reports_total", "counter", "Reports that name this egress queue.", func(labels string, h *HopView) {
		m.sample(labels, float64(h.Reports))
	})
	each("hop_congested_reports_total", "counter", "Reports that call this queue congested.", func(labels string, h *HopView) {
		m.sample(labels, float64(h.Congested))
	})
	each("hop_age_seconds", "gauge", "Time since this queue was last reported.", func(labels string, h *HopView) {
		m.sample(labels, h.Age.Duration().Seconds())
	})
	each("hop_latency_seconds", "gauge", "Recent time that packets spent in the switch.", func(labels string, h *HopView) {
		m.percentiles(labels, h.Percentiles, h.Age)
	})
	each("hop_queue_bytes", "gauge", "Mean queue depth over the last reported seconds.", func(labels string, h *HopView) {
		if fresh(h.QueueBytes) {
			m.sample(labels, h.QueueBytes.Mean)
		}
	})
	each("hop_queue_peak_bytes", "gauge", "Greatest queue depth over the last reported seconds.", func(labels string, h *HopView) {
		if fresh(h.QueueBytes) {
			m.sample(labels, h.QueueBytes.Peak)
		}
	})
	each("hop_utilisation_ratio", "gauge", "Mean utilisation of the egress port.", func(labels string, h *HopView) {
		if fresh(h.Utilisation) {
			m.sample(labels, h.Utilisation.Mean)
		}
	})
}

func (m *metrics) paths(paths []PathView) {
	labels := func(p PathView) string { return `path="` + joinNumbers(p.Nodes, "-") + `"` }
	m.family("path_packets_total", "counter", "Reported packets that took this sequence of switches.")
	for _, p := range paths {
		m.sample(labels(p), float64(p.Packets))
	}
	m.family("path_latency_seconds", "gauge", "Recent time that packets spent in the switches of this path.")
	for _, p := range paths {
		m.percentiles(labels(p), p.Percentiles, p.Age)
	}
}

func (p Place) labels() string {
	return fmt.Sprintf(`node="%d"%s%s`, p.Node, label("egress_port", p.EgressPort), label("queue", p.Queue))
}

func label[T uint8 | uint32](name string, value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprintf(`,%s="%d"`, name, *value)
}

func joinNumbers[T int | uint32](numbers []T, separator string) string {
	words := make([]string, len(numbers))
	for i, number := range numbers {
		words[i] = strconv.FormatInt(int64(number), 10)
	}
	return strings.Join(words, separator)
}
