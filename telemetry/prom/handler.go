// Package prom serves snapshots in Prometheus's text format. It streams straight from
// the shared snapshot, since a registry would build 100,000 objects for each scrape of a large switch.
package prom

import (
	"bufio"
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"ucentral-agent/internal/explain"
	"ucentral-agent/telemetry"
)

const (
	maxScrapes    = 4
	scrapeTimeout = 30 * time.Second
)

// Source is what the handler needs of a monitor.
type Source interface {
	Snapshot() *telemetry.Snapshot
	Alarms() explain.Alarms
}

// Family is a metric of the caller's own. It is a counter if its name ends in _total.
type Family struct {
	Name, Help string
	Samples    []Sample
}

// Sample is one series of a family.
type Sample struct {
	Labels []string // names and values in turn
	Value  float64
}

// Single returns a family with one series.
func Single(name, help string, value float64, labels ...string) Family {
	return Family{name, help, []Sample{{labels, value}}}
}

// Scrape is what one request is answered with.
type Scrape struct {
	Source
	Families []Family
	// More, unless nil, writes further metrics in the text format.
	More func(io.Writer) error
}

// Handler serves what prepare returns for each request.
func Handler(prepare func(context.Context) Scrape) http.Handler {
	slots := make(chan struct{}, maxScrapes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		default:
			http.Error(w, "too many scrapes at once", http.StatusServiceUnavailable)
			return
		}
		scrape := prepare(r.Context())
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(scrapeTimeout))
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		var body io.Writer = w
		if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
			w.Header().Set("Content-Encoding", "gzip")
			packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			defer packed.Close()
			body = packed
		}
		// A write fails only when the scraper has gone, and then there is nobody to tell.
		p := newPage(body, scrape.Snapshot())
		p.writeCounters()
		p.writeState()
		p.writePTP()
		p.writeHealth(scrape.Alarms())
		for _, family := range scrape.Families {
			p.family(family.Name, family.Help)
			for _, sample := range family.Samples {
				p.gauge(p.labels(sample.Labels...), telemetry.Known(sample.Value))
			}
		}
		if scrape.More != nil {
			_ = scrape.More(p.out)
		}
		_ = p.out.Flush()
	})
}

// page writes one scrape.
type page struct {
	*telemetry.Snapshot
	out     *bufio.Writer
	escaper *strings.Replacer
	devices []string // each port's label, by row

	name, help string
	headed     bool
	line       []byte
}

func newPage(w io.Writer, s *telemetry.Snapshot) *page {
	p := &page{Snapshot: s, out: bufio.NewWriterSize(w, 64<<10), escaper: strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)}
	for _, port := range s.Ports {
		p.devices = append(p.devices, p.labels("device", port.Name))
	}
	return p
}

// labels formats pairs of names and values.
func (p *page) labels(pairs ...string) string {
	var text strings.Builder
	for i := 0; i < len(pairs); i += 2 {
		if i > 0 {
			text.WriteByte(',')
		}
		text.WriteString(pairs[i] + `="` + p.escaper.Replace(strings.ToValidUTF8(pairs[i+1], "?")) + `"`)
	}
	return text.String()
}

// family starts a metric, which is a counter if its name ends in _total. One without samples is left out.
func (p *page) family(name, help string) { p.name, p.help, p.headed = name, help, false }

// open starts a sample with labels and, unless key is empty, one more that is a number.
func (p *page) open(labels, key string, index int) []byte {
	if !p.headed {
		kind := "gauge"
		if strings.HasSuffix(p.name, "_total") {
			kind = "counter"
		}
		_, _ = p.out.WriteString("# HELP " + p.name + " " + p.help + "\n# TYPE " + p.name + " " + kind + "\n")
		p.headed = true
	}
	line := p.line[:0]
	line = append(line, p.name...)
	if labels == "" {
		return append(line, ' ')
	}
	line = append(append(line, '{'), labels...)
	if key != "" {
		line = append(append(append(line, ','), key...), '=', '"')
		line = append(strconv.AppendInt(line, int64(index), 10), '"')
	}
	return append(line, '}', ' ')
}

func (p *page) close(line []byte) {
	line = append(line, '\n')
	_, _ = p.out.Write(line)
	p.line = line
}

// stat writes a counter with all its 64 bits, if the switch has it.
func (p *page) stat(labels, key string, index int, object telemetry.Object, stat telemetry.Stat) {
	if value, ok := p.Value(object, stat); ok {
		p.close(strconv.AppendUint(p.open(labels, key, index), value, 10))
	}
}

func (p *page) indexed(labels, key string, index int, g telemetry.Gauge) {
	if g.Valid {
		p.close(strconv.AppendFloat(p.open(labels, key, index), g.Value, 'g', -1, 64))
	}
}

func (p *page) gauge(labels string, g telemetry.Gauge) { p.indexed(labels, "", 0, g) }

func (p *page) flag(labels string, set bool) {
	digit := byte('0')
	if set {
		digit = '1'
	}
	p.close(append(p.open(labels, "", 0), digit))
}
