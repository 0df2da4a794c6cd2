package sample

import (
	"math"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/telemetry"
)

// slowestPoll is the longest that still says well enough when its packets passed.
const slowestPoll = api.CountWindow / 2

// windows counts each port's packets in the overlapping windows that api.CountWindow describes.
type windows struct {
	polled time.Time // when syncd made the latest poll
	end    time.Time // of the last whole window
	// sent and received are by port.
	sent, received []counts
}

// counts has the whole windows, oldest first, and then the two under way. NaN stands for one that was not counted throughout.
type counts [api.CountWindows + 2]float64

// The windows under way, by what a packet's weight in them does.
const falling, rising = api.CountWindows, api.CountWindows + 1

// split shares a poll's packets out among the windows. They are taken to have passed evenly.
type split struct {
	// crossed says that the falling window ends within the poll. Only then does next, the window that begins there, get any.
	crossed               bool
	falling, rising, next float64
}

// splitOf takes a poll's start and end, as shares of api.CountWindow since the rising window began.
func splitOf(from, to float64, crossed bool) split {
	if !crossed {
		middle := min(max((from+to)/2, 0), 1)
		return split{falling: 1 - middle, rising: middle}
	}
	before := (1 - from) / (to - from)
	s := split{crossed: true, falling: before * (1 - from) / 2, next: (1 - before) * (to - 1) / 2}
	s.rising = 1 - s.falling - s.next
	return s
}

func (w *windows) count(s *telemetry.Snapshot, unbroken bool) {
	table := &s.Tables[telemetry.GroupPort]
	// A poll is read a little late, and never early. So the earliest of the readings, carried on by syncd's own clock, is nearest.
	const drift = 1.0002
	now := w.polled.Add(time.Duration(float64(table.Window) * drift))
	read := table.At.Round(0) // by the wall clock, which the neighbours share
	if !unbroken || table.Window > slowestPoll || read.Sub(now).Abs() > slowestPoll {
		*w = windows{polled: read, sent: uncounted(len(s.Ports)), received: uncounted(len(s.Ports))}
		return
	}
	if read.Before(now) {
		now = read
	}
	edge := now.Truncate(api.CountWindow)
	crossed := edge.After(w.polled) && edge.After(w.end)
	began := edge
	switch {
	case crossed:
		w.end, began = edge, edge.Add(-api.CountWindow)
	case w.end.After(edge): // the clock was set back
		began = w.end
	}
	since := func(t time.Time) float64 { return float64(t.Sub(began)) / float64(api.CountWindow) }
	shares := splitOf(since(w.polled), since(now), crossed)
	w.polled = now
	for i := range s.Ports {
		port := &s.Ports[i]
		// Only unicast counts, since ASICs differ on whether a PFC frame is a packet.
		w.sent[i].add(growth(s, port, telemetry.TxUnicast), shares)
		w.received[i].add(growth(s, port, telemetry.RxUnicast, telemetry.RxErrors, telemetry.RxDiscards), shares)
	}
}

func uncounted(ports int) []counts {
	all := make([]counts, ports)
	for i := range all {
		for window := range all[i] {
			all[i][window] = math.NaN()
		}
	}
	return all
}

func growth(s *telemetry.Snapshot, port *telemetry.Port, stats ...telemetry.Stat) (sum float64) {
	for _, stat := range stats {
		delta, known := s.Delta(port.Object, stat)
		if !known {
			return math.NaN()
		}
		sum += float64(delta)
	}
	return sum
}

func (c *counts) add(packets float64, shares split) {
	c[falling] += packets * shares.falling
	c[rising] += packets * shares.rising
	if shares.crossed {
		copy(c[:], c[1:])
		c[rising] = packets * shares.next
	}
}

// whole returns the windows since the last one that was not counted.
func (c *counts) whole() []uint64 {
	var packets []uint64
	for _, count := range c[:api.CountWindows] {
		if math.IsNaN(count) {
			packets = nil
		} else {
			packets = append(packets, uint64(math.Round(count)))
		}
	}
	return packets
}

func (w *windows) of(port int) (sent, received []uint64) {
	if port >= len(w.sent) {
		return nil, nil
	}
	return w.sent[port].whole(), w.received[port].whole()
}
