package inband

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"
)

// Age is the time since something was last reported. In JSON it is a number of seconds.
type Age time.Duration

// Duration returns the age as a duration.
func (a Age) Duration() time.Duration { return time.Duration(a) }

// MarshalJSON writes seconds, to the millisecond.
func (a Age) MarshalJSON() ([]byte, error) {
	return json.Marshal(float64(a.Duration().Milliseconds()) / 1000)
}

// UnmarshalJSON reads seconds.
func (a *Age) UnmarshalJSON(text []byte) error {
	var seconds float64
	err := json.Unmarshal(text, &seconds)
	*a = Age(time.Duration(seconds * float64(time.Second)).Round(time.Millisecond))
	return err
}

// Reading is a measured value. Mean and Peak cover the one to two seconds up to the newest sample.
type Reading struct {
	Last    float64 `json:"last"`
	Mean    float64 `json:"mean"`
	Peak    float64 `json:"peak"`
	Samples int     `json:"samples"`
	Age     Age     `json:"age-s"`
}

// Percentiles are latencies in nanoseconds, within 6.25%. A sample's weight halves every ten seconds.
type Percentiles struct {
	P50 uint32 `json:"p50"`
	P95 uint32 `json:"p95"`
	P99 uint32 `json:"p99"`
}

// Load is what the reports say about a queue or a port. A value that no report gave is nil.
type Load struct {
	QueueBytes  *Reading `json:"queue-bytes,omitempty"`
	LatencyNS   *Reading `json:"latency-ns,omitempty"`
	Utilisation *Reading `json:"utilisation,omitempty"` // 1 is a full link
	// Frozen says that the sender repeats one sequence number, so its figures may be of any age.
	Frozen bool `json:"frozen,omitempty"`
}

// Place names a switch and, where the reports do, its egress port and queue. The numbers are the device's own.
type Place struct {
	Node       uint32  `json:"node_id"`
	EgressPort *uint32 `json:"egress-port,omitempty"`
	Queue      *uint8  `json:"queue,omitempty"`
}

// Totals count from the receiver's start.
type Totals struct {
	Datagrams  uint64 `json:"datagrams"`
	Denied     uint64 `json:"denied"` // datagrams from outside the configured sources
	Reports    uint64 `json:"reports"`
	Malformed  uint64 `json:"malformed"`
	Incomplete uint64 `json:"incomplete"` // reports that lack part of their path
	Skipped    uint64 `json:"skipped"`    // datagrams missing from a sender's sequence
	Late       uint64 `json:"late"`       // skipped datagrams that came after all
	Lost       uint64 `json:"lost"`       // Skipped less Late
	Untracked  uint64 `json:"untracked"`  // samples that found their table full
	Drops      uint64 `json:"drops"`
	CNPs       uint64 `json:"cnps"`
	PFCFrames  uint64 `json:"pfc-frames"`
}

// HopView describes one egress queue of one switch.
type HopView struct {
	Place
	Load
	Reports     uint64       `json:"reports"`
	Congested   uint64       `json:"congested"`
	Percentiles *Percentiles `json:"latency-percentiles-ns,omitempty"`
	Age         Age          `json:"age-s"`
}

// PathView describes one sequence of switches. Its latency is the time spent inside them.
type PathView struct {
	Nodes       []uint32     `json:"nodes"`
	Packets     uint64       `json:"packets"`
	Percentiles *Percentiles `json:"latency-percentiles-ns,omitempty"`
	Age         Age          `json:"age-s"`
}

// QueuePairView describes RoCEv2 traffic to one destination queue pair. Its counts are of reports, not of all packets.
type QueuePairView struct {
	Source        string       `json:"source"`
	Destination   string       `json:"destination"`
	QueuePair     uint32       `json:"queue-pair"`
	Reports       uint64       `json:"reports"`
	CNPs          uint64       `json:"cnps"`
	ECNMarked     uint64       `json:"ecn-marked"`
	OutOfSequence uint64       `json:"out-of-sequence-naks"`
	Drops         uint64       `json:"drops"`
	Percentiles   *Percentiles `json:"latency-percentiles-ns,omitempty"`
	Age           Age          `json:"age-s"`
}

// DropView counts the packets dropped at one place for one reason.
type DropView struct {
	Place
	Reason     *uint8 `json:"reason,omitempty"`
	ReasonName string `json:"reason-name,omitempty"`
	Count      uint64 `json:"count"`
	Age        Age    `json:"age-s"`
}

// SenderView describes one sequence of report datagrams.
type SenderView struct {
	Address    string  `json:"address"`
	Node       *uint32 `json:"node_id,omitempty"`
	HardwareID uint8   `json:"hardware-id"`
	Version    string  `json:"version"`
	Datagrams  uint64  `json:"datagrams"`
	Lost       uint64  `json:"lost"`
	Age        Age     `json:"age-s"`
}

// View is everything that was reported in the last 15 minutes. Hops are in order of place, senders of node;
// paths and queue pairs come slowest first, drops most frequent first.
type View struct {
	Totals      Totals          `json:"totals"`
	LastProblem string          `json:"last-problem,omitempty"`
	LastDenied  string          `json:"last-denied,omitempty"`
	Senders     []SenderView    `json:"senders"`
	Hops        []HopView       `json:"hops"`
	Paths       []PathView      `json:"paths"`
	QueuePairs  []QueuePairView `json:"queue-pairs"`
	Drops       []DropView      `json:"drops"`
}

// View returns the statistics for `show int`.
func (a *Aggregator) View() View {
	v := a.collect()
	slices.SortFunc(v.Senders, func(x, y SenderView) int {
		return cmp.Or(compareOptional(x.Node, y.Node), cmp.Compare(x.Address, y.Address), cmp.Compare(x.HardwareID, y.HardwareID))
	})
	slices.SortFunc(v.Hops, func(x, y HopView) int { return x.compare(y.Place) })
	slices.SortFunc(v.Paths, func(x, y PathView) int {
		return cmp.Or(slowerFirst(x.Percentiles, y.Percentiles), slices.Compare(x.Nodes, y.Nodes))
	})
	slices.SortFunc(v.QueuePairs, func(x, y QueuePairView) int {
		return cmp.Or(slowerFirst(x.Percentiles, y.Percentiles),
			cmp.Compare(x.Source, y.Source), cmp.Compare(x.Destination, y.Destination), cmp.Compare(x.QueuePair, y.QueuePair))
	})
	slices.SortFunc(v.Drops, func(x, y DropView) int {
		return cmp.Or(cmp.Compare(y.Count, x.Count), x.compare(y.Place), compareOptional(x.Reason, y.Reason))
	})
	return v
}

// Worst keeps the first rows of each table: of the hops those with the deepest queues, of the senders those that lost most.
func (v View) Worst(rows int) View {
	depth := func(h HopView) float64 { return cmp.Or(h.QueueBytes, &Reading{}).Peak }
	v.Hops = slices.SortedStableFunc(slices.Values(v.Hops), func(x, y HopView) int { return cmp.Compare(depth(y), depth(x)) })
	v.Senders = slices.SortedStableFunc(slices.Values(v.Senders), func(x, y SenderView) int { return cmp.Compare(y.Lost, x.Lost) })
	v.Senders, v.Hops, v.Paths = head(v.Senders, rows), head(v.Hops, rows), head(v.Paths, rows)
	v.QueuePairs, v.Drops = head(v.QueuePairs, rows), head(v.Drops, rows)
	return v
}

func head[T any](list []T, n int) []T { return append([]T{}, list[:min(n, len(list))]...) }

func (a *Aggregator) collect() View {
	now := a.lock()
	defer a.mu.Unlock()
	v := View{Totals: a.totals, Senders: []SenderView{}, Hops: []HopView{}, Paths: []PathView{}, QueuePairs: []QueuePairView{}, Drops: []DropView{}}
	v.Totals.Lost = a.totals.Skipped - a.totals.Late
	v.Totals.Untracked = a.hops.untracked + a.paths.untracked + a.queuePairs.untracked + a.drops.untracked + a.senders.untracked
	if a.lastError != nil {
		v.LastProblem = a.lastError.Error()
	}
	if a.lastDenied.IsValid() {
		v.LastDenied = a.lastDenied.String()
	}
	for s, age := range a.senders.recent(now) {
		v.Senders = append(v.Senders, SenderView{
			Address: s.address.String(), Node: optional(s.origin.node, s.origin.nodeKnown), HardwareID: s.origin.hardware,
			Version: s.origin.versionName(), Datagrams: s.datagrams, Lost: s.skipped - s.late, Age: Age(age),
		})
	}
	for s, age := range a.hops.recent(now) {
		v.Hops = append(v.Hops, HopView{
			Place: s.place.view(), Load: a.load(s, now), Reports: s.reports, Congested: s.congested,
			Percentiles: s.latencies.percentiles(), Age: Age(age),
		})
	}
	for s, age := range a.paths.recent(now) {
		v.Paths = append(v.Paths, PathView{
			Nodes: slices.Clone(s.nodes[:s.length]), Packets: s.packets, Percentiles: s.latencies.percentiles(), Age: Age(age),
		})
	}
	for s, age := range a.queuePairs.recent(now) {
		v.QueuePairs = append(v.QueuePairs, QueuePairView{
			Source: s.source.String(), Destination: s.destination.String(), QueuePair: s.number,
			Reports: s.reports, CNPs: s.cnps, ECNMarked: s.ecnMarked, OutOfSequence: s.outOfSequence, Drops: s.drops,
			Percentiles: s.latencies.percentiles(), Age: Age(age),
		})
	}
	for s, age := range a.drops.recent(now) {
		drop := DropView{Place: s.place.view(), Count: s.count, Age: Age(age)}
		if s.reasonKnown {
			drop.Reason, drop.ReasonName = new(s.reason), a.config.dropReasons[int(s.reason)]
		}
		v.Drops = append(v.Drops, drop)
	}
	return v
}

// Port is an egress port of a switch, by the numbers that its reports use.
type Port struct{ Node, Egress uint32 }

// Loads returns the load of each egress port that was reported within maxAge. Older readings are left out,
// and so are frozen ones.
// Where a port has several queues, its depth and latency are those of the worst, and its utilisation is the newest.
func (a *Aggregator) Loads(maxAge time.Duration) map[Port]Load {
	now := a.lock()
	defer a.mu.Unlock()
	choose := func(held, other *Reading, better func(held, other *Reading) bool) *Reading {
		if other != nil && other.Age.Duration() <= maxAge && (held == nil || better(held, other)) {
			return other
		}
		return held
	}
	worse := func(held, other *Reading) bool { return other.Mean > held.Mean }
	newer := func(held, other *Reading) bool { return other.Age < held.Age }
	loads := map[Port]Load{}
	for s, age := range a.hops.recent(now) {
		if s.place.has&hasPorts == 0 || age > maxAge {
			continue
		}
		port := Port{s.place.node, s.place.port}
		held, queue := loads[port], a.load(s, now)
		if queue.Frozen {
			queue = Load{Frozen: true}
		}
		loads[port] = Load{
			Frozen:      held.Frozen || queue.Frozen,
			QueueBytes:  choose(held.QueueBytes, queue.QueueBytes, worse),
			LatencyNS:   choose(held.LatencyNS, queue.LatencyNS, worse),
			Utilisation: choose(held.Utilisation, queue.Utilisation, newer),
		}
	}
	return loads
}

func (a *Aggregator) load(s *hopStats, now time.Duration) Load {
	return Load{
		Frozen:      s.frozen,
		QueueBytes:  s.pastDepth.reading(s.depth, now, a.config.queueUnit, 1),
		LatencyNS:   s.pastLatency.reading(s.latency, now, 1, 1),
		Utilisation: s.pastUtilisation.reading(s.utilisation, now, 1, a.config.utilisationScale),
	}
}

func (o *origin) versionName() string { return [...]string{"0.5", "1.0", "2.0"}[o.version] }

func (p place) view() Place {
	return Place{Node: p.node, EgressPort: optional(p.port, p.has&hasPorts != 0), Queue: optional(p.queue, p.has&hasQueue != 0)}
}

func (p Place) compare(other Place) int {
	return cmp.Or(cmp.Compare(p.Node, other.Node), compareOptional(p.EgressPort, other.EgressPort), compareOptional(p.Queue, other.Queue))
}

func optional[T any](value T, known bool) *T {
	if !known {
		return nil
	}
	return &value
}

// compareOptional puts absent values first.
func compareOptional[T uint8 | uint32](x, y *T) int {
	rank := func(value *T) int64 {
		if value == nil {
			return -1
		}
		return int64(*value)
	}
	return cmp.Compare(rank(x), rank(y))
}

func slowerFirst(x, y *Percentiles) int {
	none := &Percentiles{}
	return cmp.Compare(cmp.Or(y, none).P99, cmp.Or(x, none).P99)
}
