package sample

import (
	"math"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/telemetry"
)

// slowestPoll is the longest that still says well enough on which side of a window's edge its packets fell.
const slowestPoll = api.CountWindow / 4

// windows counts each port's packets between multiples of api.CountWindow.
type windows struct {
	polled time.Time // when syncd made the latest poll
	end    time.Time // of the last whole window
	// sent and received are by port.
	sent, received []counts
}

// counts has the whole windows, oldest first, and then the one under way. NaN stands for one that was not counted throughout.
type counts [api.CountWindows + 1]float64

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
	var after float64 // the share of the poll that lies in the next window
	edge := now.Truncate(api.CountWindow)
	crossed := edge.After(w.polled) && edge.After(w.end)
	if crossed {
		w.end, after = edge, min(float64(now.Sub(edge))/float64(table.Window), 1)
	}
	w.polled = now
	for i := range s.Ports {
		port := &s.Ports[i]
		// Only unicast counts, since ASICs differ on whether a PFC frame is a packet.
		w.sent[i].add(growth(s, port, telemetry.TxUnicast), crossed, after)
		w.received[i].add(growth(s, port, telemetry.RxUnicast, telemetry.RxErrors, telemetry.RxDiscards), crossed, after)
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

func (c *counts) add(packets float64, crossed bool, after float64) {
	c[api.CountWindows] += packets * (1 - after)
	if crossed {
		copy(c[:], c[1:])
		c[api.CountWindows] = packets * after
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
