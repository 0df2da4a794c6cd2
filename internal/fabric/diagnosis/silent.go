package diagnosis

import (
	"math"
	"slices"
	"time"

	"ucentral-agent/internal/api"
)

// The two ends of a sound link do not count quite the same. They poll at different moments, so they share a burst out
// differently between two windows. That error does not grow with the number of windows, and a loss does.
const (
	// lightLoad is the least share of its speed that a link's error is measured against, since bursts come at full speed.
	lightLoad  = 0.3
	rocePacket = 4200 // bytes
	// leastLoss is the share of the packets that is never counted as lost, and leastSpread is added to every spread.
	leastLoss, leastSpread = 0.003, 0.003
	// spreads is how many times the error of one window must be missing in all.
	spreads = 4.6
)

// tally is one direction of a link between two switches that were seen.
type tally struct {
	port *port
	// sent and received are of the windows that both ends have counted, the latest first.
	sent, received []uint64
	// load and missing are shares of the speed, in the same order.
	load, missing [api.CountWindows]float64
	meanLoad      float64
	// own is missing without what the other links between the same two switches share, which comes from the switches' timing.
	own [api.CountWindows]float64
}

func count(p *port) *tally {
	if p.node.sample == nil || p.far.node.sample == nil {
		return nil
	}
	t, sent, received := &tally{port: p}, p.own.Sent, p.far.own.Received
	ahead := int(p.node.sample.WindowsEnd.Sub(p.far.node.sample.WindowsEnd) / api.CountWindow)
	for i, j := len(sent)-1-max(ahead, 0), len(received)-1-max(-ahead, 0); i >= 0 && j >= 0 && len(t.sent) < api.CountWindows; i, j = i-1, j-1 {
		t.sent, t.received = append(t.sent, sent[i]), append(t.received, received[j])
	}
	if len(t.sent) < 2 || slices.Max(t.sent) == 0 || p.own.Speed == 0 {
		return nil
	}
	atFullSpeed := float64(p.own.Speed) * 1e6 / 8 / rocePacket * api.CountWindow.Seconds()
	for i := range t.sent {
		out, in := float64(t.sent[i])/atFullSpeed, float64(t.received[i])/atFullSpeed
		t.load[i], t.missing[i] = max(out, in), out-in
	}
	t.meanLoad = sum(t.load[:]) / float64(len(t.sent))
	return t
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

// scale is what the link's errors are in proportion to.
func (t *tally) scale() float64 { return max(t.meanLoad, lightLoad) }

// weigh sets own. A link in the other direction has the same error of timing, with the other sign.
func (t *tally) weigh(parallel, opposite []*tally) {
	const doubt = 0.1 // a load with no error, so that links which are nearly idle say little
	for i := range t.sent {
		theirLoad, theyMiss := doubt-t.meanLoad, -t.missing[i]
		for _, other := range parallel {
			theirLoad, theyMiss = theirLoad+other.meanLoad, theyMiss+other.missing[i]
		}
		for _, other := range opposite {
			theirLoad, theyMiss = theirLoad+other.meanLoad, theyMiss-other.missing[i]
		}
		t.own[i] = t.missing[i] - t.meanLoad*theyMiss/theirLoad
	}
}

// lossIn tests for a steady loss in some of the latest windows, given the spread on other links.
// It returns how many times the error of one window is missing.
func (t *tally) lossIn(windows int, spread float64) float64 {
	load, lost := sum(t.load[:windows]), sum(t.own[:windows])
	if lost <= 0 || sum(t.own[:2]) <= lost/load*sum(t.load[:2])/4 {
		return 0 // there is none, or it has ended
	}
	// What such a loss leaves unexplained is the link's own error. It may carry a burstier job than the others do.
	var squares float64
	for i, rest := range t.own[:len(t.sent)] {
		if i < windows {
			rest -= lost / load * t.load[i]
		}
		squares += rest * rest
	}
	uneven := math.Sqrt(squares/float64(len(t.sent)-1)) / t.scale()
	// A loss on another link of the two switches shows in own, but not in missing.
	lost = min(lost, 2*sum(t.missing[:windows])) - leastLoss*load
	return lost / t.scale() / (leastSpread + math.Hypot(0.8*spread, 0.6*uneven))
}

// loss returns the strongest result of lossIn, and its number of windows.
func (t *tally) loss(spread float64) (strength float64, windows int) {
	for n := 2; n <= len(t.sent); n++ {
		found := t.lossIn(n, spread)
		if found > strength {
			strength, windows = found, n
		}
	}
	return strength, windows
}

// scatter sums up shortfalls, for their root mean square.
type scatter struct{ squares, windows float64 }

func (s scatter) with(t *tally, times float64) scatter {
	if t == nil {
		return s
	}
	for _, missing := range t.own {
		share := missing / t.scale()
		s.squares += times * share * share
	}
	s.windows += times * float64(len(t.sent))
	return s
}

// chancesAmong raises the limit with the number of busy links, each of which is one more chance of a large error.
func chancesAmong(links int) float64 {
	const few = 64
	return 1 + 0.08*math.Log(max(float64(links)/few, 1))
}

func (q *inquiry) findSilentLoss() {
	var all []*tally
	tallies, between := map[*port]*tally{}, map[[2]*node][]*tally{}
	for p := range q.eachPort {
		explained := q.dead[p] != nil || p.own.Flaps+p.far.own.Flaps > 0 || p.far.own.Errors.AtLeast(manyErrors)
		if t := count(p); t != nil && !explained {
			pair := [2]*node{p.node, p.far.node}
			all, tallies[p], between[pair] = append(all, t), t, append(between[pair], t)
		}
	}
	scatters := map[*node]scatter{}
	for _, t := range all {
		near, far := t.port.node, t.port.far.node
		t.weigh(between[[2]*node{near, far}], between[[2]*node{far, near}])
		scatters[near], scatters[far] = scatters[near].with(t, 1), scatters[far].with(t, 1)
	}
	limit := spreads * chancesAmong(len(all))
	named := map[*port]*finding{}
	for _, t := range all {
		p := t.port
		near, far := scatters[p.node], scatters[p.far.node]
		others := scatter{near.squares + far.squares, near.windows + far.windows}.with(t, -2).with(tallies[p.far], -2)
		spread := math.Sqrt(max(others.squares, 0) / max(others.windows, 1))
		strength, windows := t.loss(spread)
		if strength < limit {
			continue
		}
		f := named[p.far]
		if f == nil {
			f = q.add(SilentLoss, p, "The link from %s to %s loses packets that neither end counts as lost", p, p.far)
			f.Next = remotely(p.node, "sudo ucentral-agent drain", p.name)
			named[p] = f
		}
		f.weight += strength
		f.doubtful = f.weight < 2*limit
		var sent, received float64
		for i := range windows {
			sent, received = sent+float64(t.sent[i]), received+float64(t.received[i])
		}
		span := time.Duration(windows) * api.CountWindow
		f.cite("in about %s, %s sent %.0f packets and %s received %.0f: %s are missing", span, p, sent, p.far, received, percent(1-received/sent))
		f.cite("on the two switches' other links, the counts differ by about %s", percent(spread))
	}
}
